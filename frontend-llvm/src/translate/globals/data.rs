//! Initialisers, as bytes and relocations.

use crate::error::{Result, refuse};
use crate::records::{Body, Cast, Instruction, Opcode, Operand, Shape, TypeId, Types, Val};
use crate::translate::exactly;
use crate::translate::memory::addresses::walk_indices;
use crate::translate::numbers::casts::check_cast;
use cranelift_entity::EntitySet;
use rivus_ir_cfg::{Data, DataRelocation, Label, Op, Symbol};

/// How far into a variable anything but zeros may be.
const MAX_INITIALISED: u64 = 1 << 30;

/// Why a table that [`Folder::absolute_table`] has rewritten cannot be used freely.
pub const MISUSED_TABLE: &str = "unsupported use of a table of relative addresses outside `llvm.load.relative`";

/// What stands for the address of a label in a function that numbers its labels. It is never null.
pub fn label_number(label: Label) -> i64 {
    i64::from(label.as_u32()) + 1
}

/// A scalar that is known by the time the program is loaded.
#[derive(Clone, Copy)]
pub enum Number {
    Bits(u128),
    Address { symbol: Symbol, label: Option<Label>, addend: i64 },
}

/// Evaluates constants.
pub struct Folder<'a> {
    pub types: &'a Types,
    pub body: &'a Body,
    pub numbered_labels: &'a mut EntitySet<Symbol>,
}

impl Folder<'_> {
    /// Writes a constant. Offsets rise from call to call.
    pub fn write(&mut self, data: &mut Data, offset: u64, constant: &Operand) -> Result<()> {
        let body = self.body;
        match (constant.value, self.types[constant.ty].shape) {
            (Val::Zero | Val::Undef, _) => Ok(()),
            (Val::Bytes(bytes), _) => put(data, offset, bytes.of(&body.bytes)),
            (Val::Aggregate(_), Shape::Vector { element, .. }) if element.bits() % 8 != 0 => {
                refuse!("unsupported initialiser of type `{}`", self.types.name(constant.ty))
            }
            (Val::Aggregate(members), _) => (0..).zip(members.of(&body.members)).try_for_each(|(index, member)| {
                let place = self.types.member(constant.ty, index).expect("a constant fits its type");
                self.write(data, offset + place.offset, member)
            }),
            _ => match self.fold(constant)? {
                Number::Bits(bits) => put(data, offset, &bits.to_le_bytes()[..constant.ty.bits().div_ceil(8) as usize]),
                Number::Address { symbol, label, addend } => {
                    if label.is_some() {
                        check_reach(offset)?;
                    }
                    data.relocations.push(DataRelocation { offset, symbol, label, addend });
                    Ok(())
                }
            },
        }
    }

    /// If each `i32` of an array is the distance from `table` to a symbol, the table of those symbols' addresses.
    pub fn absolute_table(&mut self, table: Symbol, array: &Operand) -> Option<Data> {
        let body = self.body;
        let (Val::Aggregate(entries), Shape::Array { element: TypeId::I32, len: len @ 1.. }) =
            (array.value, self.types[array.ty].shape)
        else {
            return None;
        };
        let relocation = |(offset, entry)| {
            let distance = &body.expression_operands(entry, Opcode::Cast(Cast::Trunc))?[0];
            let [to, from] = exactly(body.expression_operands(distance, Opcode::IntBinary(Op::Sub))?);
            match (self.fold(to).ok()?, self.fold(from).ok()?) {
                (
                    Number::Address { symbol, label: None, addend },
                    Number::Address { symbol: base, label: None, addend: 0 },
                ) if base == table => Some(DataRelocation { offset, symbol, label: None, addend }),
                _ => None,
            }
        };
        let relocations = (0..).step_by(8).zip(entries.of(&body.members)).map(relocation).collect::<Option<_>>()?;
        Some(Data { size: 8 * len, read_only: true, bytes: Vec::new(), relocations })
    }

    pub fn fold(&mut self, constant: &Operand) -> Result<Number> {
        match constant.value {
            _ if !constant.ty.is_scalar() => {
                refuse!("unsupported constant expression of type `{}`", self.types.name(constant.ty))
            }
            Val::Global(symbol) => Ok(Number::Address { symbol, label: None, addend: 0 }),
            Val::BlockAddress(symbol, label) => Ok(Number::Address { symbol, label: Some(label), addend: 0 }),
            Val::Expression(index) => {
                let expression = &self.body.expressions[index as usize];
                match self.expression(expression).map_err(|fault| fault.at(expression.position))? {
                    Number::Bits(bits) => Ok(Number::Bits(constant.ty.truncate(bits))),
                    address => Ok(address),
                }
            }
            _ => Ok(Number::Bits(self.body.number(constant).unwrap_or(0))),
        }
    }

    fn expression(&mut self, expression: &Instruction) -> Result<Number> {
        use Number::{Address, Bits};
        let operands = expression.operands.of(&self.body.members);
        let folded = match expression.opcode {
            Opcode::GetElementPtr { source } => {
                let mut all_constant = true;
                let offset = walk_indices(self.types, self.body, source, operands, |_, _| {
                    all_constant = false;
                    Ok(())
                })?;
                Some(self.fold(&operands[0])?.plus(offset as u128)).filter(|_| all_constant)
            }
            Opcode::Cast(cast) => {
                let [operand] = exactly(operands);
                check_cast(self.types, cast, operand.ty, expression.ty)?;

                match (cast, self.fold(operand)?) {
                    (Cast::SExt, Bits(bits)) => Some(Bits(operand.ty.sign_extend(bits) as u128)),
                    (Cast::ZExt | Cast::Trunc | Cast::Bitcast | Cast::PtrToInt | Cast::IntToPtr, bits @ Bits(_)) => {
                        Some(bits)
                    }
                    (Cast::Bitcast | Cast::PtrToInt | Cast::IntToPtr, address) => {
                        Some(address).filter(|_| expression.ty.is_pointer() || expression.ty == TypeId::I64)
                    }
                    _ => None,
                }
            }
            Opcode::IntBinary(op) if expression.ty.is_int() => {
                let [left, right] = exactly(operands);
                match (op, self.fold(left)?, self.fold(right)?) {
                    (Op::Add, number, Bits(bits)) | (Op::Add, Bits(bits), number) => Some(number.plus(bits)),
                    (Op::Sub, number, Bits(bits)) => Some(number.plus(bits.wrapping_neg())),
                    (Op::Sub, left @ Address { .. }, right) => {
                        self.distance(left, right).map(|bytes| Bits(bytes as u128))
                    }
                    (Op::Mul, Bits(left), Bits(right)) => Some(Bits(left.wrapping_mul(right))),
                    (Op::And, Bits(left), Bits(right)) => Some(Bits(left & right)),
                    (Op::Or, Bits(left), Bits(right)) => Some(Bits(left | right)),
                    (Op::Xor, Bits(left), Bits(right)) => Some(Bits(left ^ right)),
                    _ => None,
                }
            }
            _ => None,
        };
        match folded {
            Some(number) => Ok(number),
            None => refuse!("unsupported constant expression in data: it is neither a number nor a 64-bit address"),
        }
    }

    /// The difference of two addresses in one symbol.
    fn distance(&mut self, left: Number, right: Number) -> Option<i64> {
        let (Number::Address { symbol, label, addend }, Number::Address { symbol: other, label: base, addend: less }) =
            (left, right)
        else {
            return None;
        };
        if symbol != other || label.is_some() != base.is_some() {
            return None;
        } else if label.is_some() {
            self.numbered_labels.insert(symbol);
        }
        Some((label.map_or(0, label_number) - base.map_or(0, label_number)).wrapping_add(addend).wrapping_sub(less))
    }
}

impl Number {
    fn plus(self, more: u128) -> Number {
        match self {
            Number::Bits(bits) => Number::Bits(bits.wrapping_add(more)),
            Number::Address { symbol, label, addend } => {
                Number::Address { symbol, label, addend: addend.wrapping_add(more as i64) }
            }
        }
    }
}

/// Zeros at the end of the data are left implied.
fn put(data: &mut Data, offset: u64, bytes: &[u8]) -> Result<()> {
    if bytes.iter().any(|&byte| byte != 0) {
        check_reach(offset)?;
        data.bytes.resize(offset as usize, 0);
        data.bytes.extend_from_slice(bytes);
    }
    Ok(())
}

fn check_reach(offset: u64) -> Result<()> {
    if offset >= MAX_INITIALISED {
        refuse!("this initialiser is larger than the limit of 1 GiB");
    }
    Ok(())
}
