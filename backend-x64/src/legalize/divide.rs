//! Division and remainder: by constants without dividing, narrow ones in 32 bits, and wide ones through routines.
//!
//! The multipliers are those of Granlund and Montgomery ("Division by Invariant Integers using Multiplication", 1994).

use super::expander::Expander;
use rivus_ir_cfg::{Emit, Flags, Inst, IntCond, Op, Routine, Type, Value};

impl Expander<'_> {
    pub(super) fn divide(&mut self, inst: Inst) -> Value {
        let signed = matches!(inst.op, Op::SDiv | Op::SRem);
        let ty = if inst.ty.bits() < 32 { Type::I32 } else { inst.ty };
        let [dividend, divisor] = [0, 1].map(|index| self.widen(signed, ty, inst.args[index]));
        let constant = self.dfg().const_bits(divisor).filter(|&bits| bits != 0);
        let result = match constant.and_then(|bits| self.divide_by_constant(&inst, dividend, bits)) {
            Some(result) => result,
            None if ty == Type::I128 => {
                let routine = match inst.op {
                    Op::SDiv => Routine::SDivI128,
                    Op::UDiv => Routine::UDivI128,
                    Op::SRem => Routine::SRemI128,
                    _ => Routine::URemI128,
                };
                self.call_routine(routine, ty, &[dividend, divisor])
            }
            None => self.binary(inst.op, dividend, divisor),
        };
        self.resize(Op::ZExt, inst.ty, result)
    }

    /// `dividend` and `divisor` are the operands of `inst`, extended to at least 32 bits.
    fn divide_by_constant(&mut self, inst: &Inst, dividend: Value, divisor: u128) -> Option<Value> {
        let ty = self.ty(dividend);
        if inst.op == Op::URem && divisor.is_power_of_two() {
            let mask = self.constant(ty, divisor - 1);
            return Some(self.binary(Op::And, dividend, mask));
        }
        let signed = matches!(inst.op, Op::SDiv | Op::SRem);
        let negative = signed && ty.signed(divisor) < 0;
        let magnitude = if negative { ty.signed(divisor).unsigned_abs() } else { divisor };
        let is_remainder = matches!(inst.op, Op::SRem | Op::URem);

        let quotient = if inst.flags.contains(Flags::EXACT) && !is_remainder {
            self.exact_quotient(signed, dividend, magnitude)
        } else if magnitude.is_power_of_two() {
            self.shifted_quotient(signed, dividend, magnitude.ilog2())
        } else if ty == Type::I128 {
            return None;
        } else if signed {
            self.signed_quotient(dividend, magnitude)
        } else {
            self.unsigned_quotient(dividend, magnitude, inst.ty.bits())
        };

        Some(if is_remainder {
            // The sign of the divisor does not change a remainder.
            let multiple = self.multiply_by(quotient, magnitude);
            self.binary(Op::Sub, dividend, multiple)
        } else if negative {
            self.negate(quotient)
        } else {
            quotient
        })
    }

    fn multiply_by(&mut self, value: Value, factor: u128) -> Value {
        if factor.is_power_of_two() {
            return self.shift(Op::Shl, value, factor.ilog2());
        }
        let factor = self.constant(self.ty(value), factor);
        self.binary(Op::Mul, value, factor)
    }

    /// With no remainder, dividing by an odd number is multiplying by its inverse modulo the word size.
    fn exact_quotient(&mut self, signed: bool, dividend: Value, divisor: u128) -> Value {
        let twos = divisor.trailing_zeros();
        let odd = divisor >> twos;
        // An odd number is its own inverse modulo 8, and each of Newton's steps doubles the bits that are right.
        let inverse = (0..6).fold(odd, |guess, _| guess.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(guess))));
        let shifted = self.shift(if signed { Op::AShr } else { Op::LShr }, dividend, twos);
        self.multiply_by(shifted, inverse & self.ty(dividend).mask())
    }

    fn shifted_quotient(&mut self, signed: bool, dividend: Value, count: u32) -> Value {
        if !signed || count == 0 {
            return self.shift(Op::LShr, dividend, count);
        }
        // A shift rounds down, so a negative dividend first gets the divisor less one.
        let bits = self.ty(dividend).bits();
        let sign = if count == 1 { dividend } else { self.shift(Op::AShr, dividend, bits - 1) };
        let bias = self.shift(Op::LShr, sign, bits - count);
        let biased = self.binary(Op::Add, dividend, bias);
        self.shift(Op::AShr, biased, count)
    }

    fn signed_quotient(&mut self, dividend: Value, divisor: u128) -> Value {
        let ty = self.ty(dividend);
        let Reciprocal { multiplier, shift } = Reciprocal::new(divisor, ty.bits() - 1, ty.bits());
        let factor = self.constant(Type::I64, multiplier);
        let floor = if ty == Type::I32 {
            let wide = self.cast(Op::SExt, Type::I64, dividend);
            let product = self.binary(Op::Mul, wide, factor);
            let shifted = self.shift(Op::AShr, product, shift);
            self.cast(Op::Trunc, ty, shifted)
        } else {
            let mut high = self.binary(Op::SMulHi, dividend, factor);
            if multiplier >> 63 != 0 {
                // The factor was read as 2^64 less than it is.
                high = self.binary(Op::Add, high, dividend);
            }
            self.shift(Op::AShr, high, shift - 64)
        };
        let is_negative = self.shift(Op::LShr, dividend, ty.bits() - 1);
        self.binary(Op::Add, floor, is_negative)
    }

    /// The dividend is less than `2^bits`.
    fn unsigned_quotient(&mut self, dividend: Value, divisor: u128, bits: u32) -> Value {
        let ty = self.ty(dividend);
        if divisor >> (bits - 1) != 0 {
            let divisor = self.constant(ty, divisor);
            let fits_once = self.icmp(IntCond::Uge, dividend, divisor);
            return self.cast(Op::ZExt, ty, fits_once);
        }
        let Reciprocal { multiplier, shift } = Reciprocal::new(divisor, bits, ty.bits());
        if ty == Type::I32 {
            let wide = self.cast(Op::ZExt, Type::I64, dividend);
            let quotient = if multiplier >> 32 == 0 {
                let product = self.multiply_by(wide, multiplier);
                self.shift(Op::LShr, product, shift)
            } else {
                self.high_product(wide, multiplier << (64 - shift))
            };
            self.cast(Op::Trunc, ty, quotient)
        } else if multiplier >> 64 == 0 {
            let high = self.high_product(dividend, multiplier);
            self.shift(Op::LShr, high, shift - 64)
        } else if let twos @ 1.. = divisor.trailing_zeros() {
            let smaller = self.shift(Op::LShr, dividend, twos);
            self.unsigned_quotient(smaller, divisor >> twos, bits - twos)
        } else {
            // The multiplier's 65th bit adds the dividend. Averaging keeps that sum from overflowing.
            let high = self.high_product(dividend, multiplier);
            let difference = self.binary(Op::Sub, dividend, high);
            let half = self.shift(Op::LShr, difference, 1);
            let average = self.binary(Op::Add, half, high);
            self.shift(Op::LShr, average, shift - 65)
        }
    }

    fn high_product(&mut self, value: Value, factor: u128) -> Value {
        let factor = self.constant(Type::I64, factor);
        self.binary(Op::UMulHi, value, factor)
    }
}

/// `multiplier / 2^shift`, which is just above the reciprocal of a divisor.
struct Reciprocal {
    multiplier: u128,
    shift: u32,
}

impl Reciprocal {
    /// The shortest that is good for dividends up to `2^bits`, for a divisor below 2^63 that is not a power of two.
    fn new(divisor: u128, bits: u32, least_shift: u32) -> Reciprocal {
        (least_shift..128)
            .map(|shift| Reciprocal { multiplier: (1 << shift) / divisor + 1, shift })
            .find(|&Reciprocal { multiplier, shift }| multiplier * divisor - (1 << shift) <= 1 << (shift - bits))
            .expect("the error is below the divisor, so a shift of `bits` plus its length is enough")
    }
}
