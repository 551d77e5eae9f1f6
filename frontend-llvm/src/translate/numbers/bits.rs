//! Values as strings of bits, which is how vectors are cast and packed.

use super::integers::container;
use crate::error::Result;
use crate::records::{LIMB_BITS, Operand, TypeId};
use crate::translate::Translator;
use rivus_ir_cfg::{Emit, Op, Value, Values};

/// Integers of one width, lowest first. The last may be narrower. Outside them, all bits are zero.
#[derive(Clone)]
pub struct Bits {
    pub pieces: Values,
    pub stride: u32,
    pub len: u32,
}

impl Translator<'_> {
    /// The bits of a scalar, a vector or a wide integer.
    pub fn bits(&mut self, operand: &Operand) -> Result<Bits> {
        self.parts(operand).map(|parts| self.bits_of(operand.ty, parts))
    }

    /// The same, from its parts.
    pub fn bits_of(&mut self, ty: TypeId, mut parts: Values) -> Bits {
        let lane = self.types.lane(ty);
        if lane.is_scalar() && !lane.is_int() {
            parts.iter_mut().for_each(|part| *part = self.bitcast(container(lane.bits()), *part));
        }
        let stride = if lane.is_scalar() { lane.bits() } else { LIMB_BITS };
        Bits { pieces: parts, stride, len: self.types.bits(ty).unwrap_or(0) }
    }

    /// The parts of the value of a type that starts at a bit.
    pub fn parts_from(&mut self, bits: &Bits, mut start: i64, ty: TypeId) -> Values {
        let mut parts = Values::new();
        self.types.for_each_part(ty, &mut |part| {
            let field = self.bit_field(bits, start, part.bits());
            parts.push(self.bitcast(part.held_in(), field));
            start += i64::from(part.bits());
        });
        parts
    }

    /// The integer of `width` bits that starts at a bit.
    pub fn bit_field(&mut self, bits: &Bits, start: i64, width: u32) -> Value {
        let (stride, end) = (i64::from(bits.stride), start + i64::from(width));
        let mut field = None;
        for index in (start.max(0) / stride..bits.pieces.len() as i64).take_while(|index| index * stride < end) {
            let low = index * stride;
            let (mut piece, piece_bits) = (bits.pieces[index as usize], bits.stride.min(bits.len - low as u32));
            if start >= low + i64::from(piece_bits) {
                break;
            } else if low < start {
                piece = self.binary_imm(Op::LShr, piece, start - low);
            }
            piece = self.int_resize(piece, piece_bits, width, false);
            if low > start {
                let count = self.int_constant(width, (low - start) as u128);
                piece = self.wrapping(Op::Shl, width, piece, count);
            }
            field = Some(field.map_or(piece, |lower| self.binary(Op::Or, lower, piece)));
        }
        field.unwrap_or_else(|| self.int_constant(width, 0))
    }
}
