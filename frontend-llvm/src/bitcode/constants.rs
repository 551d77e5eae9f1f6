//! Constants. They may name later ones, so most are kept as records and are spelled out at each use.

use super::Reader;
use super::globals::Declaration;
use super::instructions::{binary_opcode, cast_opcode, comparison_opcode};
use super::stream::{Block, Fields, damaged, look_up, signed, unknown_record};
use super::types::TypeTable;
use crate::error::{Fault, Result, refuse};
use crate::records::{Assembly, Global, MAX_NESTING, Opcode, Operand, Shape, Span, TypeId, Val};
use indexmap::IndexSet;
use rivus_ir_cfg::{Label, Symbol};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// The most members that one initialiser or function may spell out. A few records that share members can have more.
const MAX_MEMBERS: usize = 1 << 26;

/// For each function, the blocks whose addresses are taken, in the order of their labels.
pub type TakenLabels = FxHashMap<Symbol, IndexSet<u64, FxBuildHasher>>;

#[derive(Default)]
pub struct Constants {
    entries: Vec<Constant>,
    fields: Vec<u64>,
}

#[derive(Clone, Copy)]
enum Constant {
    Plain(Operand),
    /// An intrinsic or a reserved variable.
    WithoutAddress(Global),
    Record {
        ty: TypeId,
        code: u64,
        fields: Span,
    },
    /// Its type, which has this number, is one that Rivus lacks.
    Refused(u64),
}

impl Constants {
    pub fn of_globals(declarations: &[Declaration]) -> Constants {
        let mut entries = vec![Constant::WithoutAddress(Global::Reserved); declarations.len()];
        for declaration in declarations {
            entries[declaration.value] = match declaration.global {
                Global::Symbol(symbol) => Constant::Plain(Operand { ty: TypeId::PTR, value: Val::Global(symbol) }),
                other => Constant::WithoutAddress(other),
            };
        }
        Constants { entries, fields: Vec::new() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.fields.clear();
    }

    pub fn read(&mut self, block: Block, types: &TypeTable) -> Result<()> {
        let mut current = Ok(TypeId::I32);
        block.for_each_record(|code, mut fields, _| {
            let plain = |ty, value| Constant::Plain(Operand { ty, value });
            self.entries.push(match (code, current) {
                (record::SET_TYPE, _) => return fields.next().map(|id| current = types.plain(id).map_err(|_| id)),
                (_, Err(id)) => Constant::Refused(id),
                (record::NULL, Ok(ty)) => plain(ty, Val::Zero),
                (record::UNDEF | record::POISON, Ok(ty)) => plain(ty, Val::Undef),
                (record::INTEGER, Ok(ty)) if ty.is_int() => plain(ty, Val::Int(signed(fields.next()?))),
                (_, Ok(ty)) => {
                    let start = self.fields.len();
                    self.fields.extend_from_slice(fields.0);
                    Constant::Record { ty, code, fields: Span::since(start, &self.fields) }
                }
            });
            Ok(())
        })
    }
}

impl Reader<'_> {
    /// The constant that is the value with this number, and its table.
    #[inline]
    fn entry(&self, id: u64) -> Result<(Constant, &Constants)> {
        let (table, index) = match id.checked_sub(self.tables.constants.len() as u64) {
            None => (&self.tables.constants, id),
            Some(own) => (&self.constants, own.wrapping_sub(self.body.param_count as u64)),
        };
        Ok((*look_up(&table.entries, index, "constant")?, table))
    }

    /// `nesting` is the number of constants around it.
    #[inline]
    pub(super) fn constant(&mut self, id: u64, nesting: u32) -> Result<Operand> {
        match self.entry(id)? {
            (Constant::Plain(operand), _) => Ok(operand),
            (Constant::Record { ty, code, fields }, table) => {
                let fields: SmallVec<[u64; 16]> = fields.of(&table.fields).into();
                Ok(Operand { ty, value: self.spell_out(ty, code, Fields(&fields), nesting + 1)? })
            }
            (Constant::WithoutAddress(_), _) => refuse!("an intrinsic or a reserved variable has no address"),
            (Constant::Refused(ty), _) => Err(self.tables.types.plain(ty).expect_err("it was refused before")),
        }
    }

    pub(super) fn typed_constant(&mut self, id: u64, ty: TypeId, nesting: u32) -> Result<Operand> {
        self.types.check_sized(ty)?;
        self.constant(id, nesting).and_then(|constant| self.require_type(constant, ty))
    }

    /// An integer constant, if the value is one.
    pub(super) fn small_number(&self, id: u64) -> Option<i64> {
        match self.entry(id).ok()?.0 {
            Constant::Plain(Operand { value: Val::Int(value), .. }) => Some(value),
            Constant::Plain(Operand { value: Val::Zero, .. }) => Some(0),
            _ => None,
        }
    }

    /// An intrinsic or inline assembly, if the value is one. Only a call can use these.
    pub(super) fn special_callee(&mut self, id: u64) -> Result<Option<Val>> {
        let fields = match self.entry(id)? {
            (Constant::WithoutAddress(Global::Intrinsic(index)), _) => return Ok(Some(Val::Intrinsic(index))),
            (Constant::Record { code: record::ASSEMBLY, fields, .. }, table) => fields.of(&table.fields).to_vec(),
            _ => return Ok(None),
        };
        let mut fields = Fields(&fields);
        let [_, flags] = fields.take()?;
        let [has_effects, _, is_intel, unwinds] = [1, 2, 4, 8].map(|flag| flags & flag != 0);
        if unwinds {
            refuse!("unsupported inline assembly that unwinds");
        }
        let mut string = || fields.next().and_then(|len| fields.slice(len)).map(|text| self.add_bytes(text, &[]));
        let (template, constraints) = (string()?, string()?);
        Ok(Some(self.body.add_assembly(Assembly { template, constraints, has_effects, is_intel })))
    }

    fn spell_out(&mut self, ty: TypeId, code: u64, mut fields: Fields, nesting: u32) -> Result<Val> {
        use record::*;
        if nesting > MAX_NESTING {
            refuse!("a constant contains itself, or nests deeper than the limit of {MAX_NESTING}");
        } else if self.body.members.len() > MAX_MEMBERS || self.body.bytes.len() > i32::MAX as usize {
            refuse!("constants have more members than the limit of {MAX_MEMBERS}, or more than 2 GiB of strings");
        }
        let shape = self.types.check_sized(ty)?.shape;
        let misfit = |reader: &Self| damaged(format_args!("a constant is not a `{}`", reader.types.name(ty)));
        match code {
            INTEGER | WIDE_INTEGER | FLOAT if let Shape::Vector { element, len } = shape => {
                let lane = Operand { ty: element, value: self.spell_out(element, code, fields, nesting)? };
                Ok(Val::Aggregate(self.body.add_members(std::iter::repeat_n(lane, len as usize))))
            }
            INTEGER if ty.is_int() => Ok(Val::Int(signed(fields.next()?))),
            WIDE_INTEGER if ty.is_int() => {
                let [low, high] = fields.optional().map(|word| u128::from(signed(word) as u64));
                Ok(self.body.add_wide(high << 64 | low))
            }
            WIDE_INTEGER if self.types.is_wide_int(ty) => {
                let words = fields.0.iter().map(|&word| signed(word)).chain(std::iter::repeat(0));
                Ok(self.body.add_limbs(&self.types, ty, words))
            }
            FLOAT if ty.is_any_float() => {
                let [first, second] = fields.optional().map(u128::from);
                Ok(self.body.add_wide(if ty == TypeId::X86_FP80 {
                    first << 16 | second & 0xffff
                } else {
                    second << 64 | first
                }))
            }
            STRING | C_STRING => {
                let end: &[u8] = if code == C_STRING { &[0] } else { &[] };
                let fits = shape == Shape::Array { element: TypeId::I8, len: (fields.0.len() + end.len()) as u64 };
                if fits { Ok(Val::Bytes(self.add_bytes(fields.0, end))) } else { Err(misfit(self)) }
            }
            AGGREGATE | NUMBERS if ty.is_scalar() || self.types.member_count(ty) != fields.0.len() as u64 => {
                Err(misfit(self))
            }
            NUMBERS => {
                let (Shape::Array { element, .. } | Shape::Vector { element, .. }) = shape else {
                    return Err(misfit(self));
                };
                let numbers = fields.0.iter().map(|&bits| Operand { ty: element, value: Val::Int(bits as i64) });
                let fits = element.is_scalar() && element.bits() <= 64;
                if fits { Ok(Val::Aggregate(self.body.add_members(numbers))) } else { Err(misfit(self)) }
            }
            AGGREGATE => {
                let member = |(index, &id)| {
                    let member = self.types.member(ty, index).expect("it has that many members");
                    self.typed_constant(id, member.ty, nesting)
                };
                let members: SmallVec<[Operand; 8]> = (0..).zip(fields.0).map(member).collect::<Result<_>>()?;
                Ok(Val::Aggregate(self.body.add_members(members)))
            }
            SAME_ADDRESS | ADDRESS_WITHOUT_CHECKS | BLOCK_ADDRESS if ty == TypeId::PTR => {
                match self.constant(fields.take::<2>()?[1], nesting)?.value {
                    Val::Global(symbol) if code == BLOCK_ADDRESS => self.block_address(symbol, fields.next()?),
                    global @ Val::Global(_) => Ok(global),
                    _ => Err(misfit(self)),
                }
            }
            INTEGER | WIDE_INTEGER | FLOAT | ASSEMBLY => Err(misfit(self)),
            _ => self.expression(ty, code, fields, nesting),
        }
    }

    /// Data is read first and numbers its labels; the function goes on from there.
    fn block_address(&mut self, function: Symbol, block: u64) -> Result<Val> {
        if self.function.is_some_and(|current| current != function) {
            refuse!("unsupported `blockaddress` of another function");
        }
        let (label, _) = self.taken_labels.entry(function).or_default().insert_full(block);
        Ok(Val::BlockAddress(function, Label::from_u32(label as u32)))
    }

    fn expression(&mut self, ty: TypeId, code: u64, mut fields: Fields, nesting: u32) -> Result<Val> {
        use record::*;
        let (opcode, ids): (Opcode, SmallVec<[u64; 4]>) = match code {
            BINARY => (binary_opcode(fields.next()?, self.types.lane(ty))?, fields.slice(2)?.into()),
            CAST => (cast_opcode(fields.next()?)?, fields.slice(2)?[1..].into()),
            SELECT => (Opcode::Select, fields.slice(3)?.into()),
            COMPARISON => {
                fields.take().and_then(|[_, a, b, cond]| Ok((comparison_opcode(cond)?, [a, b][..].into())))?
            }
            PLAIN_ADDRESS | INBOUNDS_ADDRESS | ADDRESS | ADDRESS_WITH_INDEX | ADDRESS_WITH_RANGE => {
                let source = self.tables.types.plain(fields.next()?)?;
                // The later kinds of record have a field of promises.
                fields.slice((!matches!(code, PLAIN_ADDRESS | INBOUNDS_ADDRESS)).into())?;
                if code == ADDRESS_WITH_RANGE {
                    fields.next().and_then(|width| fields.skip_range(width))?;
                }
                (Opcode::GetElementPtr { source }, fields.0.iter().copied().skip(1).step_by(2).collect())
            }
            _ => return unknown_record(code, "the constants"),
        };
        let operand = |&id: &u64| {
            let operand = self.constant(id, nesting)?;
            self.types.check_first_class(operand.ty).map(|()| operand)
        };
        let operands: SmallVec<[Operand; 4]> = ids.iter().map(operand).collect::<Result<_>>()?;
        self.types.check_first_class(ty)?;
        let given = match opcode {
            Opcode::Cast(_) => Some(ty),
            _ => self.types.of_expression(opcode, &operands)?,
        };
        if given != Some(ty) {
            return Err(damaged("a constant expression cannot take its operands"));
        }
        let operands = self.body.add_members(operands);
        Ok(self.body.add_expression(opcode, ty, operands, self.position))
    }

    #[inline]
    pub(super) fn require_type(&self, operand: Operand, ty: TypeId) -> Result<Operand> {
        if operand.ty == ty { Ok(operand) } else { Err(self.misused(operand.ty, ty)) }
    }

    #[cold]
    pub(super) fn misused(&self, actual: TypeId, used_as: TypeId) -> Fault {
        let [actual, used_as] = [actual, used_as].map(|ty| self.types.name(ty));
        damaged(format_args!("a value has type `{actual}`, but is used as `{used_as}`"))
    }

    fn add_bytes(&mut self, fields: &[u64], end: &[u8]) -> Span {
        let start = self.body.bytes.len();
        self.body.bytes.extend(fields.iter().map(|&field| field as u8).chain(end.iter().copied()));
        Span::since(start, &self.body.bytes)
    }
}

mod record {
    pub const SET_TYPE: u64 = 1;
    pub const NULL: u64 = 2;
    pub const UNDEF: u64 = 3;
    pub const INTEGER: u64 = 4;
    pub const WIDE_INTEGER: u64 = 5;
    pub const FLOAT: u64 = 6;
    pub const AGGREGATE: u64 = 7;
    pub const STRING: u64 = 8;
    pub const C_STRING: u64 = 9;
    pub const BINARY: u64 = 10;
    pub const CAST: u64 = 11;
    pub const PLAIN_ADDRESS: u64 = 12;
    pub const SELECT: u64 = 13;
    pub const COMPARISON: u64 = 17;
    pub const INBOUNDS_ADDRESS: u64 = 20;
    pub const BLOCK_ADDRESS: u64 = 21;
    pub const NUMBERS: u64 = 22;
    pub const ADDRESS_WITH_INDEX: u64 = 24;
    pub const POISON: u64 = 26;
    /// `dso_local_equivalent`.
    pub const SAME_ADDRESS: u64 = 27;
    /// `no_cfi`.
    pub const ADDRESS_WITHOUT_CHECKS: u64 = 29;
    pub const ASSEMBLY: u64 = 30;
    pub const ADDRESS_WITH_RANGE: u64 = 31;
    pub const ADDRESS: u64 = 32;
}
