//! `getelementptr`.

use crate::error::{Result, refuse};
use crate::records::{Body, Instruction, Operand, Shape, TypeData, TypeId, Types, Val};
use crate::translate::values::one;
use crate::translate::{Translator, require_type};
use rivus_ir_cfg::{Emit, Flags, Op, Type, Value, Values};

impl Translator<'_> {
    /// The constant part is added last, where a load or a store can absorb it.
    #[inline]
    pub fn element_address(&mut self, gep: &Instruction, source: TypeId, operands: &[Operand]) -> Result<Values> {
        let (types, body, flags) = (self.types, self.body, gep.flags & Flags::NSW);
        if !gep.ty.is_pointer() {
            return self.element_addresses(types[gep.ty].parts, source, operands);
        }
        require_type(types, operands[0].ty == gep.ty, "a pointer", operands[0].ty)?;
        let mut address = self.scalar(&operands[0])?;
        let offset = walk_indices(types, body, source, operands, |index, stride| {
            let index = self.int64(index, true)?;
            address = self.add_scaled(address, index, stride, flags);
            Ok(())
        })?;
        Ok(one(self.ptr_offset(address, offset)))
    }

    fn element_addresses(&mut self, count: u32, source: TypeId, operands: &[Operand]) -> Result<Values> {
        let (types, body) = (self.types, self.body);
        for operand in operands {
            let fits = operand.ty.is_scalar() || types.lanes(operand.ty) == Some(count);
            require_type(types, fits, "vectors of one length", operand.ty)?;
        }
        require_type(types, types.lane(operands[0].ty) == TypeId::PTR, "a plain pointer", operands[0].ty)?;
        let mut addresses = self.lanes(&operands[0], count)?;
        let offset = walk_indices(types, body, source, operands, |indices, stride| {
            for (address, index) in addresses.iter_mut().zip(self.lanes(indices, count)?) {
                let index = self.int_resize(index, types.lane(indices.ty).bits(), 64, true);
                *address = self.add_scaled(*address, index, stride, Flags::empty());
            }
            Ok(())
        })?;
        Ok(addresses.iter().map(|&address| self.ptr_offset(address, offset)).collect())
    }

    fn add_scaled(&mut self, address: Value, index: Value, stride: u64, flags: Flags) -> Value {
        let bytes = self.scale(index, stride, flags);
        self.binary(Op::PtrAdd, address, bytes)
    }

    pub(super) fn scale(&mut self, count: Value, stride: u64, flags: Flags) -> Value {
        let (op, by) = match stride {
            1 => return count,
            _ if stride.is_power_of_two() => (Op::Shl, stride.ilog2().into()),
            _ => (Op::Mul, stride as i64),
        };
        let by = self.int(Type::I64, by);
        self.int_binary(op, 64, flags, count, by)
    }
}

/// Checks the operands of a `getelementptr`, and gives the offset that its constant indices add up to.
/// Each other index goes to `variable`, with its stride.
#[inline]
pub fn walk_indices(
    types: &Types,
    body: &Body,
    source: TypeId,
    operands: &[Operand],
    mut variable: impl FnMut(&Operand, u64) -> Result<()>,
) -> Result<i64> {
    require_type(types, types.lane(operands[0].ty).is_pointer(), "a pointer", operands[0].ty)?;
    types.check_sized(source)?;
    let (mut offset, mut shape) = (0i64, Shape::Array { element: source, len: 0 });
    for index in &operands[1..] {
        require_type(types, types.lane(index.ty).is_int(), "an integer index", index.ty)?;
        let known = match index.value {
            Val::Aggregate(lanes) => {
                let lanes = lanes.of(&body.members);
                body.signed(&lanes[0]).filter(|_| lanes.iter().all(|lane| *lane == lanes[0]))
            }
            Val::Zero => Some(0),
            _ => body.signed(index),
        };
        match shape {
            Shape::Array { element, .. } | Shape::Vector { element, .. } => {
                let TypeData { mut size, shape: inner, .. } = types[element];
                if let Shape::Vector { .. } = shape {
                    // Lanes have no padding between them.
                    size = element.bits().div_ceil(8).into();
                }
                match known {
                    Some(known) => offset = offset.wrapping_add((known as i64).wrapping_mul(size as i64)),
                    None => variable(index, size)?,
                }
                shape = inner;
            }
            Shape::Struct { fields, .. } => {
                let Some(field) = known.and_then(|known| types.fields(fields).get(usize::try_from(known).ok()?)) else {
                    refuse!("an index into a struct must be the number of one of its fields");
                };
                (offset, shape) = (offset.wrapping_add(field.offset as i64), types[field.ty].shape);
            }
            _ => refuse!("`getelementptr` has too many indices for `{}`", types.name(source)),
        }
    }
    Ok(offset)
}
