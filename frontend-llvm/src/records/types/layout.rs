//! The sizes and alignments of types on x86-64, and the offsets of fields.

use super::{LIMB_BITS, Shape, TypeData, TypeId, Types};
use crate::error::{Result, refuse};
use crate::records::{MAX_NESTING, Span};

/// The sum of two sizes below this, with padding, cannot overflow.
const MAX_SIZE: u64 = 1 << 62;

impl TypeData {
    /// One that is still to be laid out.
    pub(super) fn pending(shape: Shape) -> TypeData {
        TypeData { shape, size: 0, align: 0, parts: 0, depth: 0 }
    }

    /// The layout of a type whose id is fixed.
    pub(super) fn fixed(ty: TypeId, i128_align: u32) -> TypeData {
        if !ty.is_scalar() {
            return TypeData { depth: 1, ..TypeData::pending(Shape::Unsized) };
        }
        let size = ty.held_in().bytes().next_power_of_two();
        let align = if ty.is_int() { size.min(i128_align) } else { size };
        TypeData { shape: Shape::Scalar, size: size.into(), align, parts: 1, depth: 1 }
    }
}

impl Types {
    /// Lays out a type and its members, unless that is done. `nesting` is the number of types around it.
    pub(super) fn lay_out(&mut self, ty: TypeId, nesting: u32) -> Result<TypeData> {
        let mut data = self[ty];
        if nesting + data.depth > MAX_NESTING {
            refuse!("a type contains itself, or nests deeper than the limit of {MAX_NESTING}");
        } else if data.depth != 0 {
            return Ok(data);
        }
        match data.shape {
            Shape::Scalar | Shape::Unsized => {}
            Shape::WideInt { bits } => {
                data.align = self[TypeId::int(128)].align;
                data.size = bits.div_ceil(8).next_multiple_of(data.align).into();
                data.parts = bits.div_ceil(LIMB_BITS);
            }
            Shape::Vector { element, len } => {
                data.align = (element.bits() * len).div_ceil(8).next_power_of_two();
                (data.size, data.parts) = (data.align.into(), len);
            }
            Shape::Array { element, len } => {
                let element = self.lay_out(element, nesting + 1)?;
                data = TypeData { shape: data.shape, size: element.size.saturating_mul(len), ..element };
                data.parts = element.parts.saturating_mul(len.try_into().unwrap_or(u32::MAX));
            }
            Shape::Struct { fields, packed } => data = self.lay_out_fields(fields, packed, nesting + 1)?,
        }
        if data.size >= MAX_SIZE {
            refuse!("the type `{}` is too large", self.name(ty));
        }
        data.depth += 1;
        self.table[ty.0 as usize] = data;
        Ok(data)
    }

    /// Gives the struct the depth of its deepest field.
    fn lay_out_fields(&mut self, fields: Span, packed: bool, nesting: u32) -> Result<TypeData> {
        let mut data = TypeData { align: 1, ..TypeData::pending(Shape::Struct { fields, packed }) };
        let mut is_sized = true;
        for index in fields.start as usize..fields.end as usize {
            let field = self.lay_out(self.fields[index].ty, nesting)?;
            let align = if packed { 1 } else { field.align.max(1) };
            let offset = data.size.min(MAX_SIZE).next_multiple_of(align.into());
            (self.fields[index].offset, self.fields[index].first_part) = (offset, data.parts);
            data.size = offset + field.size;
            data.align = data.align.max(align);
            data.parts = data.parts.saturating_add(field.parts);
            data.depth = data.depth.max(field.depth);
            is_sized &= field.align != 0;
        }
        data.size = data.size.next_multiple_of(data.align.into());
        Ok(TypeData { align: if is_sized { data.align } else { 0 }, ..data })
    }
}
