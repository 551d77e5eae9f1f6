//! Values as strings of bits, which is how vectors are cast and packed, and how wide integers are computed.

use super::Translator;
use super::integers::container;
use crate::error::{Result, refuse};
use crate::records::{LIMB_BITS, Operand, TypeId, Val};
use rivus_ir_cfg::{Emit, IntCond, Op, Value, Values};

/// Integers of one width, lowest first. The last may be narrower. Outside them, all bits are zero.
pub struct Bits {
    pub pieces: Values,
    pub stride: u32,
    pub len: u32,
}

impl Translator<'_> {
    /// The bits of a scalar, a vector or a wide integer.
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

    /// Sets every bit of `parts` from `first` on if `bits` is negative. They are zero before.
    pub fn fill_with_sign(&mut self, bits: &Bits, parts: &mut [Value], ty: TypeId, first: u32) {
        let sign = self.bit_field(bits, i64::from(bits.len) - 1, 1);
        for (part, limb) in parts.iter_mut().zip(self.types.members(ty)) {
            let (width, below) = (limb.ty.bits(), first.saturating_sub(limb.first_part * LIMB_BITS));
            if below < width {
                let (ones, zero) = (self.int_constant(width, u128::MAX << below), self.int_constant(width, 0));
                let fill = self.select(sign, ones, zero);
                *part = self.binary(Op::Or, *part, fill);
            }
        }
    }

    /// What bit-fields and simple arithmetic need of integers of more than 128 bits.
    pub fn wide_binary(&mut self, op: Op, [left, right]: &[Operand; 2]) -> Result<Values> {
        let (mut parts, others) = (self.parts(left)?, self.parts(right)?);
        match op {
            Op::And | Op::Or | Op::Xor => {
                parts.iter_mut().zip(others).for_each(|(part, other)| *part = self.binary(op, *part, other));
            }
            Op::Add | Op::Sub => {
                let mut carry = self.dfg_mut().bool(false);
                for ((part, other), limb) in parts.iter_mut().zip(others).zip(self.types.members(left.ty)) {
                    let width = limb.ty.bits();
                    let carried = self.int_resize(carry, 1, width, false);
                    let (partial, first) = self.overflowing(op, false, width, *part, other);
                    let (total, second) = self.overflowing(op, false, width, partial, carried);
                    (*part, carry) = (total, self.binary(Op::Or, first, second));
                }
            }
            Op::Shl | Op::LShr | Op::AShr if matches!(right.value, Val::Aggregate(_) | Val::Zero) => {
                let bits = self.bits_of(left.ty, parts);
                let count = self.dfg().const_bits(others[0]).unwrap_or(0).min(bits.len.into()) as u32;
                parts = self.parts_from(&bits, if op == Op::Shl { -i64::from(count) } else { count.into() }, left.ty);
                if op == Op::AShr {
                    self.fill_with_sign(&bits, &mut parts, left.ty, bits.len - count);
                }
            }
            _ => refuse!("unsupported `{op}` of integers wider than 128 bits"),
        }
        Ok(parts)
    }

    /// The highest limb that differs decides.
    pub fn wide_compare(&mut self, cond: IntCond, [left, right]: &[Operand; 2]) -> Result<Value> {
        let (lefts, rights) = (self.parts(left)?, self.parts(right)?);
        let unsigned = match cond {
            IntCond::Slt => IntCond::Ult,
            IntCond::Sle => IntCond::Ule,
            IntCond::Sgt => IntCond::Ugt,
            IntCond::Sge => IntCond::Uge,
            _ => cond,
        };
        let mut answer = self.icmp(unsigned, lefts[0], rights[0]);
        for (index, limb) in self.types.members(left.ty).enumerate().skip(1) {
            let cond = if index + 1 == lefts.len() { cond } else { unsigned };
            let here = self.int_compare(cond, limb.ty.bits(), lefts[index], rights[index]);
            let ties = self.icmp(IntCond::Eq, lefts[index], rights[index]);
            answer = self.select(ties, answer, here);
        }
        Ok(answer)
    }
}
