//! Floating-point arithmetic that the processor lacks.

use super::expander::Expander;
use rivus_ir_cfg::{Emit, FloatCond, Inst, IntCond, Op, Routine, Type, Value, Values};

impl Expander<'_> {
    pub(super) fn float_arithmetic(&mut self, inst: Inst) -> Value {
        let operands = &inst.args[..inst.op.arity()];
        if inst.ty == Type::F16 {
            // `f32` has more than twice the precision, so rounding twice does no harm.
            let singles: Values = operands.iter().map(|&half| self.cast(Op::FConvert, Type::F32, half)).collect();
            let single = self.emit(Inst::new(inst.op, Type::F32, &singles));
            return self.cast(Op::FConvert, Type::F16, single);
        }
        let routine = match (inst.op, inst.ty) {
            (Op::FRem, Type::F32) => Routine::RemF32,
            (Op::FRem, Type::F64) => Routine::RemF64,
            (Op::FRem, Type::F80) => Routine::RemF80,
            (Op::FFloor, Type::F80) => Routine::FloorF80,
            (Op::FCeil, Type::F80) => Routine::CeilF80,
            (Op::FTrunc, Type::F80) => Routine::TruncF80,
            (Op::FAdd, Type::F128) => Routine::AddF128,
            (Op::FSub, Type::F128) => Routine::SubF128,
            (Op::FMul, Type::F128) => Routine::MulF128,
            (Op::FDiv, Type::F128) => Routine::DivF128,
            (Op::FRem, Type::F128) => Routine::RemF128,
            (Op::FSqrt, Type::F128) => Routine::SqrtF128,
            (Op::FFloor, Type::F128) => Routine::FloorF128,
            (Op::FCeil, Type::F128) => Routine::CeilF128,
            (Op::FTrunc, Type::F128) => Routine::TruncF128,
            (op, ty) => unreachable!("{op} is legal on {ty}"),
        };
        self.call_routine(routine, inst.ty, operands)
    }

    /// Changes the sign bit of an `f16` or `f128` directly.
    pub(super) fn soft_sign_operation(&mut self, inst: Inst) -> Value {
        let ty = if inst.ty == Type::F16 { Type::I16 } else { Type::V128 };
        let sign_bit = 1 << (ty.bits() - 1);
        let [sign_mask, magnitude_mask] = [sign_bit, !sign_bit].map(|bits| self.constant(ty, bits));
        let bits = self.bitcast(ty, inst.args[0]);
        let result = match inst.op {
            Op::FNeg => self.binary(Op::Xor, bits, sign_mask),
            Op::FAbs => self.binary(Op::And, bits, magnitude_mask),
            _ => {
                let magnitude = self.binary(Op::And, bits, magnitude_mask);
                let other = self.bitcast(ty, inst.args[1]);
                let sign = self.binary(Op::And, other, sign_mask);
                self.binary(Op::Or, magnitude, sign)
            }
        };
        self.bitcast(inst.ty, result)
    }

    pub(super) fn extended_copysign(&mut self, inst: Inst) -> Value {
        // Narrowing keeps the sign of every value, and brings it to where integer operations can see it.
        let double = self.cast(Op::FConvert, Type::F64, inst.args[1]);
        let bits = self.bitcast(Type::I64, double);
        let is_negative = self.icmp_imm(IntCond::Slt, bits, 0);
        let positive = self.unary(Op::FAbs, inst.args[0]);
        let negative = self.unary(Op::FNeg, positive);
        self.select(is_negative, negative, positive)
    }

    pub(super) fn soft_compare(&mut self, inst: Inst) -> Value {
        let [left, right, _] = inst.args;
        let cond = inst.float_cond();
        if self.ty(left) == Type::F16 {
            let [left, right] = [left, right].map(|half| self.cast(Op::FConvert, Type::F32, half));
            return self.fcmp(cond, left, right);
        }
        // Each routine answers for NaN so that its ordered conditions fail, and their inverses hold.
        let is_unordered = cond >= FloatCond::Uno;
        let (routine, test) = match if is_unordered { cond.inverse() } else { cond } {
            FloatCond::Oeq => (Routine::EqF128, IntCond::Eq),
            FloatCond::Ogt => (Routine::GeF128, IntCond::Sgt),
            FloatCond::Oge => (Routine::GeF128, IntCond::Sge),
            FloatCond::Olt => (Routine::LeF128, IntCond::Slt),
            FloatCond::Ole => (Routine::LeF128, IntCond::Sle),
            FloatCond::Ord => (Routine::UnorderedF128, IntCond::Eq),
            FloatCond::One => {
                let (op, parts) = match is_unordered {
                    true => (Op::And, [FloatCond::Ule, FloatCond::Uge]),
                    false => (Op::Or, [FloatCond::Olt, FloatCond::Ogt]),
                };
                let [first, second] = parts.map(|part| self.fcmp(part, left, right));
                return self.binary(op, first, second);
            }
            _ => return self.dfg_mut().bool(is_unordered),
        };
        let order = self.call_routine(routine, Type::I32, &[left, right]);
        self.icmp_imm(if is_unordered { test.inverse() } else { test }, order, 0)
    }
}
