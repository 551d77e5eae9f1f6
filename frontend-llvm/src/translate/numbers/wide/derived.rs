//! Division, conversions and intrinsics, in terms of the basic arithmetic on limbs.

use super::limb_widths;
use crate::error::{Result, refuse};
use crate::records::{LIMB_BITS, Operand, TypeId};
use crate::translate::intrinsics::Action;
use crate::translate::numbers::bits::Bits;
use crate::translate::{Translator, exactly};
use rivus_ir_cfg::{Edge, Emit, FloatCond, IntCond, Op, Terminator, Type, Value, Values};

impl Translator<'_> {
    /// A loop that finds one bit of the quotient at a time.
    pub fn wide_division(&mut self, op: Op, operands: &[Operand; 2]) -> Result<Values> {
        let signed = matches!(op, Op::SDiv | Op::SRem);
        let (left, left_sign) = self.bits(&operands[0]).and_then(|bits| self.magnitude(bits, signed))?;
        let (right, right_sign) = self.bits(&operands[1]).and_then(|bits| self.magnitude(bits, signed))?;
        let (len, zero) = (left.len, self.wide_constant(left.len, 0));
        let (step, done) = (self.function.add_block(), self.function.add_block());
        let first = [&left.pieces[..], &zero.pieces, &[self.int(Type::I32, len.into())]].concat();
        self.terminate(Terminator::jump(step, &first));

        // The dividend's bits leave for the remainder at the top, and the quotient's come in at the bottom.
        self.block = step;
        let params: Values = first.iter().map(|&it| self.function.add_param(step, self.function.dfg.ty(it))).collect();
        let [quotient, remainder] = [0, 1].map(|half| Bits {
            pieces: Values::from_slice(&params[half * zero.pieces.len()..][..zero.pieces.len()]),
            ..zero
        });
        let next_bit = self.sign_of(&quotient);
        let remainder = self.shift_in(&remainder, next_bit);
        let fits = self.wide_compare(IntCond::Uge, &remainder, &right);
        let reduced = self.wide_arithmetic(Op::Sub, remainder.clone(), &right)?;
        let (quotient, remainder) = (self.shift_in(&quotient, fits), self.wide_select(fits, &reduced, remainder));
        let steps_left = self.binary_imm(Op::Sub, params[params.len() - 1], 1);
        let cond = self.icmp_imm(IntCond::Eq, steps_left, 0);
        let again = Edge::new(step, &[&quotient.pieces[..], &remainder.pieces, &[steps_left]].concat());
        self.terminate(Terminator::Branch { cond, edges: [Edge::new(done, &[]), again] });

        self.block = done;
        let (result, sign) = match op {
            Op::SDiv | Op::UDiv => (quotient, self.binary(Op::Xor, left_sign, right_sign)),
            _ => (remainder, left_sign),
        };
        Ok(self.negate_if(sign, result)?.pieces)
    }

    /// Rounds the top 128 bits, of which the last says whether any below is set, and scales that exactly.
    pub fn wide_to_float(&mut self, operand: &Operand, signed: bool, to: TypeId) -> Result<Value> {
        let (value, sign) = self.bits(operand).and_then(|bits| self.magnitude(bits, signed))?;
        let (zeros, spare) = (self.wide_count(Op::Clz, &value), self.int(Type::I64, i64::from(value.len) - 128));
        let zeros = self.extreme(IntCond::Ult, 64, zeros, spare);
        let (raised, exponent) = (self.wide_shift(Op::Shl, value.clone(), zeros), self.binary(Op::Sub, spare, zeros));
        let (rest, zero) = (self.limbs(&raised, 0, value.len - 128, false), self.wide_constant(value.len - 128, 0));
        let is_inexact = self.wide_compare(IntCond::Ne, &rest, &zero);
        let top = self.bit_field(&raised, i64::from(value.len) - 128, 128);
        let sticky = self.cast(Op::ZExt, Type::I128, is_inexact);
        let (top, two) = (self.binary(Op::Or, top, sticky), self.int(Type::I32, 2));
        let [mut float, mut factor] = [top, two].map(|int| self.cast(Op::UToF, to.held_in(), int));
        for bit in 0..=value.len.ilog2() {
            let is_set = self.binary_imm(Op::And, exponent, 1 << bit);
            let (is_set, scaled) = (self.icmp_imm(IntCond::Ne, is_set, 0), self.binary(Op::FMul, float, factor));
            (float, factor) = (self.select(is_set, scaled, float), self.binary(Op::FMul, factor, factor));
        }
        let negated = self.unary(Op::FNeg, float);
        Ok(self.select(sign, negated, float))
    }

    /// Takes one limb after another off the top, in a format where each step is exact.
    pub fn float_to_wide(&mut self, operand: &Operand, len: u32) -> Result<Values> {
        const BIAS: i64 = 16383;
        let (mut value, ty) = (self.scalar(operand)?, if operand.ty == TypeId::FP128 { Type::F128 } else { Type::F80 });
        if operand.ty.held_in() != ty {
            value = self.cast(Op::FConvert, ty, value);
        }
        let power = |t: &mut Self, exponent: i64| {
            let biased = (BIAS + exponent) as u128;
            t.dfg_mut().constant(ty, if ty == Type::F80 { biased << 64 | 1 << 63 } else { biased << 112 })
        };
        let (mut result, zero) = (self.wide_constant(len, 0), self.int(ty, 0));
        let (sign, mut rest) = (self.fcmp(FloatCond::Olt, value, zero), self.unary(Op::FAbs, value));
        for (index, limb) in result.pieces.iter_mut().enumerate().take((BIAS / 64 + 1) as usize).rev() {
            let [down, up] = [-64, 64].map(|bits| power(self, bits * index as i64));
            let scaled = self.binary(Op::FMul, rest, down);
            let digit = self.cast(Op::FToU, Type::I64, scaled);
            let taken = self.cast(Op::UToF, ty, digit);
            let taken = self.binary(Op::FMul, taken, up);
            rest = self.binary(Op::FSub, rest, taken);
            *limb = self.int_resize(digit, 64, LIMB_BITS.min(len - LIMB_BITS * index as u32), false);
        }
        Ok(self.negate_if(sign, result)?.pieces)
    }

    pub fn wide_intrinsic(&mut self, action: Action, result: TypeId, args: &[Operand]) -> Result<Values> {
        let value = self.bits(&args[0])?;
        let len = value.len;
        let bits = match action {
            Action::Overflowing { op, signed } => return self.wide_overflowing(op, signed, exactly(args)),
            Action::Abs => self.magnitude(value, true)?.0,
            Action::Count(op) => {
                Bits { pieces: Values::from_elem(self.wide_count(op, &value), 1), stride: 64, len: 64 }
            }
            Action::Extreme(cond) => {
                let other = self.bits(&args[1])?;
                let wins = self.wide_compare(cond, &value, &other);
                self.wide_select(wins, &value, other)
            }
            Action::ThreeWayCompare { signed } => {
                let other = self.bits(&args[1])?;
                let [above, below] = [(&value, &other), (&other, &value)].map(|(a, b)| {
                    let holds = self.wide_compare(if signed { IntCond::Sgt } else { IntCond::Ugt }, a, b);
                    self.int_resize(holds, 1, result.bits(), false)
                });
                return Ok(Values::from_elem(self.wrapping(Op::Sub, result.bits(), above, below), 1));
            }
            Action::Saturating { op, signed } => {
                let mut pieces = self.wide_overflowing(op, signed, exactly(args))?;
                let overflows = pieces.pop().expect("the flag follows the limbs");
                let mut bound = self.wide_constant(len, if op == Op::Add || signed { -1 } else { 0 });
                if signed {
                    let (greatest, sign) = (self.limbs(&bound, 1, len, false), self.sign_of(&value));
                    let least = self.wide_arithmetic(Op::Xor, bound, &greatest)?;
                    bound = self.wide_select(sign, &least, greatest);
                }
                self.wide_select(overflows, &bound, Bits { pieces, ..value })
            }
            Action::Bswap if !len.is_multiple_of(16) => refuse!("`bswap` needs an even number of bytes"),
            Action::Bswap | Action::BitReverse => {
                let mut pieces = Values::new();
                for low in (0..len).step_by(64) {
                    let field = self.bit_field(&value, i64::from(len) - 64 - i64::from(low), 64);
                    pieces.push(self.reverse(64, action == Action::BitReverse, field));
                }
                Bits { pieces, stride: 64, len: len.next_multiple_of(64) }
            }
            Action::FunnelShift { left } => {
                let (low, counts) = (self.bits(&args[1])?, self.bits(&args[2])?);
                let mut count = self.int(Type::I64, 0);
                for start in (0..len).step_by(32).rev() {
                    let (digit, raised) =
                        (self.bit_field(&counts, start.into(), 32), self.binary_imm(Op::Shl, count, 32));
                    let digit = self.cast(Op::ZExt, Type::I64, digit);
                    let sum = self.binary(Op::Or, raised, digit);
                    count = self.binary_imm(Op::URem, sum, len.into());
                }
                let (high, low) =
                    (self.limbs(&value, -i64::from(len), 2 * len, false), self.limbs(&low, 0, 2 * len, false));
                let both = self.wide_arithmetic(Op::Or, high, &low)?;
                let shifted = self.wide_shift(if left { Op::Shl } else { Op::LShr }, both, count);
                self.limbs(&shifted, if left { len.into() } else { 0 }, len, false)
            }
            _ => unreachable!("the table gives no other action a wide integer"),
        };
        Ok(self.parts_from(&bits, 0, result))
    }

    /// The number of ones, or of leading or trailing zeros, as an `i64`.
    fn wide_count(&mut self, op: Op, value: &Bits) -> Value {
        let mut limbs: Vec<_> = value.pieces.iter().copied().zip(limb_widths(value.len)).collect();
        if op == Op::Ctz {
            limbs.reverse();
        }
        let none = self.int(Type::I64, 0);
        limbs.into_iter().fold(none, |beyond, (limb, width)| {
            let limb = self.int_resize(limb, width, 64, false);
            // The last limb may be narrow, and the bits that widen it are not counted.
            let stop = if op == Op::Ctz && width < 64 { self.binary_imm(Op::Or, limb, 1 << width) } else { limb };
            let own = self.unary(op, stop);
            let own = if op == Op::Clz { self.binary_imm(Op::Sub, own, (64 - width).into()) } else { own };
            let (sum, is_zero) = (self.binary(Op::Add, own, beyond), self.icmp_imm(IntCond::Eq, limb, 0));
            if op == Op::Popcnt { sum } else { self.select(is_zero, sum, own) }
        })
    }

    /// All zeros or all ones.
    fn wide_constant(&mut self, len: u32, fill: i128) -> Bits {
        let pieces = limb_widths(len).map(|width| self.int_constant(width, fill as u128)).collect();
        Bits { pieces, stride: LIMB_BITS, len }
    }

    fn sign_of(&mut self, value: &Bits) -> Value {
        self.bit_field(value, i64::from(value.len) - 1, 1)
    }

    /// Doubles a value, and adds a `bool`.
    fn shift_in(&mut self, value: &Bits, bit: Value) -> Bits {
        let (mut doubled, bit) = (self.limbs(value, -1, value.len, false), self.cast(Op::ZExt, Type::I64, bit));
        doubled.pieces[0] = self.binary(Op::Or, doubled.pieces[0], bit);
        doubled
    }

    /// The absolute value, and whether that differs.
    fn magnitude(&mut self, value: Bits, signed: bool) -> Result<(Bits, Value)> {
        let sign = if signed { self.sign_of(&value) } else { self.dfg_mut().bool(false) };
        Ok((self.negate_if(sign, value)?, sign))
    }

    fn negate_if(&mut self, cond: Value, value: Bits) -> Result<Bits> {
        if self.dfg().const_bits(cond) == Some(0) {
            return Ok(value);
        }
        let zero = self.wide_constant(value.len, 0);
        let negated = self.wide_arithmetic(Op::Sub, zero, &value)?;
        Ok(self.wide_select(cond, &negated, value))
    }
}
