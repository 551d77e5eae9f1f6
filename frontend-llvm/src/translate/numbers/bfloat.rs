//! `bfloat`, which is the upper half of a `float`. That has more than twice its precision, so computing in it and
//! rounding again does no harm.

use crate::error::{Result, refuse};
use crate::records::{Cast, Instruction, Opcode, Operand, TypeId};
use crate::translate::{Translator, exactly};
use rivus_ir_cfg::{Emit, FloatCond, Op, Type, Value, Values};

impl Translator<'_> {
    pub fn bfloat_instruction(&mut self, instruction: &Instruction, operands: &[Operand]) -> Result<Values> {
        if instruction.opcode == Opcode::FNeg {
            // The sign is where that of an `f16` is.
            return self.lanewise(instruction.ty, [&operands[0]], |t, [value]| t.unary(Op::FNeg, value));
        }
        self.lanewise(instruction.ty, exactly(operands).each_ref(), |t, pair| {
            let [a, b] = pair.map(|value| t.widen_bfloat(value));
            match instruction.opcode {
                Opcode::Fcmp(cond) => t.fcmp(cond, a, b),
                Opcode::FloatBinary(op) => {
                    let single = t.binary(op, a, b);
                    t.round_to_bfloat(single)
                }
                _ => unreachable!("nothing else computes with floats"),
            }
        })
    }

    pub fn bfloat_cast(&mut self, cast: Cast, operand: &Operand, result: TypeId) -> Result<Values> {
        let (from, to) = (self.types.lane(operand.ty), self.types.lane(result));
        if !from.is_scalar() || !to.is_scalar() || from.is_int() && from.bits() > 64 {
            refuse!("unsupported conversion between `bfloat` and so wide an integer");
        }
        self.lanewise(result, [operand], |t, [value]| {
            if from == TypeId::BFLOAT {
                let single = t.widen_bfloat(value);
                return if to == TypeId::FLOAT { single } else { t.convert(cast, single, TypeId::FLOAT, to) };
            }
            let exact = if from.is_int() { t.convert(cast, value, from, TypeId::X86_FP80) } else { value };
            let single = if from == TypeId::FLOAT { exact } else { t.round_to_odd(exact) };
            t.round_to_bfloat(single)
        })
    }

    fn widen_bfloat(&mut self, value: Value) -> Value {
        let bits = self.as_integer(value);
        let bits = self.cast(Op::ZExt, Type::I32, bits);
        let bits = self.binary_imm(Op::Shl, bits, 16);
        self.bitcast(Type::F32, bits)
    }

    /// To nearest, ties to even. A NaN becomes quiet.
    fn round_to_bfloat(&mut self, single: Value) -> Value {
        const QUIET: i64 = 0x40;
        let bits = self.as_integer(single);
        let upper = self.binary_imm(Op::LShr, bits, 16);
        let (odd, raised) = (self.binary_imm(Op::And, upper, 1), self.binary_imm(Op::Add, bits, 0x7fff));
        let raised = self.binary(Op::Add, raised, odd);
        let (rounded, quiet) = (self.binary_imm(Op::LShr, raised, 16), self.binary_imm(Op::Or, upper, QUIET));
        let is_nan = self.fcmp(FloatCond::Uno, single, single);
        let chosen = self.select(is_nan, quiet, rounded);
        let half = self.cast(Op::Trunc, Type::I16, chosen);
        self.bitcast(Type::F16, half)
    }

    /// Narrows to a `float` whose last bit is set if anything was lost, so that the next rounding sees no false tie.
    fn round_to_odd(&mut self, wide: Value) -> Value {
        let nearest = self.cast(Op::FConvert, Type::F32, wide);
        let back = self.cast(Op::FConvert, self.dfg().ty(wide), nearest);
        let [wanted, got] = [wide, back].map(|value| self.unary(Op::FAbs, value));
        let [is_above, is_inexact] = [FloatCond::Ogt, FloatCond::One].map(|cond| {
            let holds = self.fcmp(cond, got, wanted);
            self.cast(Op::ZExt, Type::I32, holds)
        });
        let bits = self.as_integer(nearest);
        let truncated = self.binary(Op::Sub, bits, is_above);
        let odd = self.binary(Op::Or, truncated, is_inexact);
        self.bitcast(Type::F32, odd)
    }
}
