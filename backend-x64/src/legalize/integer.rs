//! Integer operations that x86 has only for words.

use super::expander::Expander;
use rivus_ir_cfg::{Emit, Inst, IntCond, Op, Type, Value};

impl Expander<'_> {
    pub(super) fn narrow_bit_operation(&mut self, inst: Inst) -> Value {
        let (operand, bits) = (inst.args[0], i64::from(inst.ty.bits()));
        if inst.op == Op::Bswap {
            return if inst.ty == Type::I8 { operand } else { self.binary_imm(Op::Rotl, operand, 8) };
        }
        let mut word = self.widen(false, Type::I32, operand);
        if inst.op == Op::Ctz {
            word = self.binary_imm(Op::Or, word, 1 << bits);
        }
        let mut count = self.emit(Inst::new(inst.op, Type::I32, &[word]).with_flags(inst.flags));
        if inst.op == Op::Clz {
            count = self.binary_imm(Op::Sub, count, 32 - bits);
        }
        self.cast(Op::Trunc, inst.ty, count)
    }

    pub(super) fn multiply_high(&mut self, inst: Inst) -> Value {
        let [left, right, _] = inst.args;
        let signed = inst.op == Op::SMulHi;
        if inst.ty != Type::I128 {
            let [left, right] = [left, right].map(|operand| self.widen(signed, Type::I32, operand));
            let product = self.binary(Op::Mul, left, right);
            let high = self.shift(Op::LShr, product, inst.ty.bits());
            return self.cast(Op::Trunc, inst.ty, high);
        }
        let mut high = self.wide_unsigned_high(left, right);
        if signed {
            // Read as unsigned, a negative factor is 2^128 too large, which adds the other factor to the upper half.
            for (factor, other) in [(left, right), (right, left)] {
                let sign = self.shift(Op::AShr, factor, 127);
                let excess = self.binary(Op::And, sign, other);
                high = self.binary(Op::Sub, high, excess);
            }
        }
        high
    }

    pub(super) fn multiply_overflows(&mut self, inst: Inst) -> Value {
        let [left, right, _] = inst.args;
        if inst.op == Op::UMulOverflows {
            let high = self.binary(Op::UMulHi, left, right);
            return self.icmp_imm(IntCond::Ne, high, 0);
        }
        let high = self.binary(Op::SMulHi, left, right);
        let low = self.binary(Op::Mul, left, right);
        let sign = self.shift(Op::AShr, low, self.ty(left).bits() - 1);
        self.icmp(IntCond::Ne, high, sign)
    }

    /// Long multiplication with two 64-bit digits. No sum here can overflow.
    fn wide_unsigned_high(&mut self, left: Value, right: Value) -> Value {
        let [left_low, left_high] = self.digits(left);
        let [right_low, right_high] = self.digits(right);
        let lowest = self.binary(Op::Mul, left_low, right_low);
        let carry = self.shift(Op::LShr, lowest, 64);
        let first = self.multiply_add(left_high, right_low, carry);
        let [first_low, first_carry] = self.digits(first);
        let second = self.multiply_add(left_low, right_high, first_low);
        let second_carry = self.shift(Op::LShr, second, 64);
        let highest = self.multiply_add(left_high, right_high, first_carry);
        self.binary(Op::Add, highest, second_carry)
    }

    fn digits(&mut self, value: Value) -> [Value; 2] {
        let mask = self.constant(Type::I128, u64::MAX.into());
        [self.binary(Op::And, value, mask), self.shift(Op::LShr, value, 64)]
    }

    fn multiply_add(&mut self, left: Value, right: Value, addend: Value) -> Value {
        let product = self.binary(Op::Mul, left, right);
        self.binary(Op::Add, product, addend)
    }
}
