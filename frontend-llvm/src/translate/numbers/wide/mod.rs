//! Integers of more than 128 bits, as limbs. Clang makes them for long runs of bit-fields, for overflow checks on mixed
//! 128-bit operands and for `_BitInt`.

mod derived;

use crate::error::{Result, refuse};
use crate::records::{LIMB_BITS, Operand};
use crate::translate::Translator;
use crate::translate::numbers::bits::Bits;
use rivus_ir_cfg::{Emit, IntCond, Op, Type, Value, Values};

/// A product is straight-line code, which grows with the square of the width.
const WIDEST_PRODUCT: u32 = 2048;

impl Translator<'_> {
    pub fn wide_binary(&mut self, op: Op, [left, right]: &[Operand; 2]) -> Result<Values> {
        let (left, right) = (self.bits(left)?, self.bits(right)?);
        match op {
            Op::Shl | Op::LShr | Op::AShr => Ok(self.wide_shift(op, left, right.pieces[0]).pieces),
            _ => Ok(self.wide_arithmetic(op, left, &right)?.pieces),
        }
    }

    /// The limbs of a wrapped sum, difference or product, and then whether it wrapped.
    pub fn wide_overflowing(&mut self, op: Op, signed: bool, [left, right]: &[Operand; 2]) -> Result<Values> {
        let (left, right) = (self.bits(left)?, self.bits(right)?);
        let (len, enough) = (left.len, if op == Op::Mul { 2 * left.len } else { left.len + 1 });
        let [left, right] = [left, right].map(|operand| self.limbs(&operand, 0, enough, signed));
        let exact = self.wide_arithmetic(op, left, &right)?;
        let mut wrapped = self.limbs(&exact, 0, len, false);
        let restored = self.limbs(&wrapped, 0, enough, signed);
        wrapped.pieces.push(self.wide_compare(IntCond::Ne, &restored, &exact));
        Ok(wrapped.pieces)
    }

    /// The highest limb that differs decides.
    pub fn wide_compare(&mut self, cond: IntCond, left: &Bits, right: &Bits) -> Value {
        let unsigned = match cond {
            IntCond::Slt => IntCond::Ult,
            IntCond::Sle => IntCond::Ule,
            IntCond::Sgt => IntCond::Ugt,
            IntCond::Sge => IntCond::Uge,
            _ => cond,
        };
        let mut answer = self.icmp(unsigned, left.pieces[0], right.pieces[0]);
        for (index, width) in limb_widths(left.len).enumerate().skip(1) {
            let cond = if index + 1 == left.pieces.len() { cond } else { unsigned };
            let here = self.int_compare(cond, width, left.pieces[index], right.pieces[index]);
            let ties = self.icmp(IntCond::Eq, left.pieces[index], right.pieces[index]);
            answer = self.select(ties, answer, here);
        }
        answer
    }

    /// The integer of `len` bits that starts at a bit. Past the end of `bits` it has zeros, or copies of the sign.
    pub fn limbs(&mut self, bits: &Bits, start: i64, len: u32, signed: bool) -> Bits {
        let sign = signed.then(|| self.bit_field(bits, i64::from(bits.len) - 1, 1));
        let mut pieces = Values::new();
        for (low, width) in (start..).step_by(LIMB_BITS as usize).zip(limb_widths(len)) {
            let mut limb = self.bit_field(bits, low, width);
            let inside = (i64::from(bits.len) - low).max(0);
            if let Some(sign) = sign.filter(|_| inside < width.into()) {
                let [ones, zero] = [u128::MAX << inside, 0].map(|fill| self.int_constant(width, fill));
                let fill = self.select(sign, ones, zero);
                limb = self.binary(Op::Or, limb, fill);
            }
            pieces.push(limb);
        }
        Bits { pieces, stride: LIMB_BITS, len }
    }

    fn wide_arithmetic(&mut self, op: Op, mut left: Bits, right: &Bits) -> Result<Bits> {
        let limbs = left.pieces.iter_mut().zip(&right.pieces);
        match op {
            Op::And | Op::Or | Op::Xor => limbs.for_each(|(limb, &other)| *limb = self.binary(op, *limb, other)),
            Op::Add | Op::Sub => {
                let mut carry = self.dfg_mut().bool(false);
                for ((limb, &other), width) in limbs.zip(limb_widths(right.len)) {
                    let carried = self.int_resize(carry, 1, width, false);
                    let (partial, first) = self.overflowing(op, false, width, *limb, other);
                    let (total, second) = self.overflowing(op, false, width, partial, carried);
                    (*limb, carry) = (total, self.binary(Op::Or, first, second));
                }
            }
            Op::Mul if right.len <= WIDEST_PRODUCT => return Ok(self.wide_product(&left, right)),
            Op::Mul => refuse!("unsupported product of more than {WIDEST_PRODUCT} bits"),
            _ => refuse!("unsupported constant expression `{op}` on integers wider than 128 bits"),
        }
        Ok(left)
    }

    /// Long multiplication. A product of two limbs, plus two more, fits 128 bits.
    fn wide_product(&mut self, left: &Bits, right: &Bits) -> Bits {
        let double = |t: &mut Self, limb| t.cast(Op::ZExt, Type::I128, limb);
        let mut sums = Values::from_elem(self.int(Type::I64, 0), left.pieces.len());
        for (row, &factor) in left.pieces.iter().enumerate() {
            let (factor, mut carry) = (double(self, factor), self.int(Type::I128, 0));
            for (sum, &limb) in sums[row..].iter_mut().zip(&right.pieces) {
                let (limb, earlier) = (double(self, limb), double(self, *sum));
                let product = self.binary(Op::Mul, factor, limb);
                let total = [earlier, carry].into_iter().fold(product, |total, more| self.binary(Op::Add, total, more));
                (*sum, carry) = (self.narrow(total, LIMB_BITS), self.binary_imm(Op::LShr, total, LIMB_BITS.into()));
            }
        }
        let len = LIMB_BITS * sums.len() as u32;
        self.limbs(&Bits { pieces: sums, stride: LIMB_BITS, len }, 0, left.len, false)
    }

    /// Each bit of a variable count chooses whether to shift by a constant.
    fn wide_shift(&mut self, op: Op, mut value: Bits, count: Value) -> Bits {
        let by_constant = |t: &mut Self, value: &Bits, count: i64| {
            t.limbs(value, if op == Op::Shl { -count } else { count }, value.len, op == Op::AShr)
        };
        if let Some(count) = self.dfg().const_bits(count) {
            return by_constant(self, &value, count.min(value.len.into()) as i64);
        }
        for distance in (0..=(value.len - 1).ilog2()).map(|bit| 1 << bit) {
            let (shifted, bit) = (by_constant(self, &value, distance), self.binary_imm(Op::And, count, distance));
            let is_set = self.icmp_imm(IntCond::Ne, bit, 0);
            value = self.wide_select(is_set, &shifted, value);
        }
        value
    }

    fn wide_select(&mut self, cond: Value, if_true: &Bits, mut if_false: Bits) -> Bits {
        let limbs = if_false.pieces.iter_mut().zip(&if_true.pieces);
        limbs.for_each(|(limb, &other)| *limb = self.select(cond, other, *limb));
        if_false
    }
}

fn limb_widths(len: u32) -> impl Iterator<Item = u32> {
    (0..len).step_by(LIMB_BITS as usize).map(move |low| (len - low).min(LIMB_BITS))
}
