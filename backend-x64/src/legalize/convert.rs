//! Conversions that involve an unsigned, narrow or wide integer, or a float that the processor lacks.

use super::expander::Expander;
use rivus_ir_cfg::{Emit, FloatCond, Inst, IntCond, Op, Routine, Type, Value};

const TWO_TO_THE_63: f32 = (1u64 << 63) as f32;

impl Expander<'_> {
    pub(super) fn float_to_float(&mut self, inst: Inst) -> Value {
        use Type::*;
        let source = inst.args[0];
        let routine = match (self.ty(source), inst.ty) {
            (from, to) if from == to => return source,
            (F16, F32) => Routine::F16ToF32,
            (F16, wider) => {
                let single = self.cast(Op::FConvert, F32, source);
                return self.cast(Op::FConvert, wider, single);
            }
            (F32, F16) => Routine::F32ToF16,
            (F64, F16) => Routine::F64ToF16,
            (F80, F16) => Routine::F80ToF16,
            (F128, F16) => Routine::F128ToF16,
            (F32, F128) => Routine::F32ToF128,
            (F64, F128) => Routine::F64ToF128,
            (F80, F128) => Routine::F80ToF128,
            (F128, F32) => Routine::F128ToF32,
            (F128, F64) => Routine::F128ToF64,
            (F128, F80) => Routine::F128ToF80,
            (from, to) => unreachable!("converting {from} to {to} is legal"),
        };
        self.call_routine(routine, inst.ty, &[source])
    }

    pub(super) fn int_to_float(&mut self, inst: Inst) -> Value {
        use Routine::*;
        let (source, signed) = (inst.args[0], inst.op == Op::SToF);
        match (self.ty(source), inst.ty) {
            (_, Type::F16) => {
                // Every integer that `f32` must round is too large for `f16` anyway.
                let single = self.cast(inst.op, Type::F32, source);
                self.cast(Op::FConvert, Type::F16, single)
            }
            (Type::I128, float) => {
                let routines = match signed {
                    true => [I128ToF32, I128ToF64, I128ToF80, I128ToF128],
                    false => [U128ToF32, U128ToF64, U128ToF80, U128ToF128],
                };
                self.call_routine(routine_for(float, routines), float, &[source])
            }
            (_, Type::F128) => {
                let word = self.widen(signed, Type::I64, source);
                self.call_routine(if signed { I64ToF128 } else { U64ToF128 }, Type::F128, &[word])
            }
            (Type::I64, float) => self.u64_to_float(float, source),
            (int, float) => {
                let word = self.widen(signed, word_wider_than(int), source);
                self.cast(Op::SToF, float, word)
            }
        }
    }

    pub(super) fn float_to_int(&mut self, inst: Inst) -> Value {
        use Routine::*;
        let (source, signed) = (inst.args[0], inst.op == Op::FToS);
        let result = match (self.ty(source), inst.ty) {
            (Type::F16, int) => {
                let single = self.cast(Op::FConvert, Type::F32, source);
                self.cast(inst.op, int, single)
            }
            (float, Type::I128) => {
                let routines = match signed {
                    true => [F32ToI128, F64ToI128, F80ToI128, F128ToI128],
                    false => [F32ToU128, F64ToU128, F80ToU128, F128ToU128],
                };
                self.call_routine(routine_for(float, routines), Type::I128, &[source])
            }
            (Type::F128, _) => self.call_routine(if signed { F128ToI64 } else { F128ToU64 }, Type::I64, &[source]),
            (_, Type::I64) => self.float_to_u64(source),
            (_, int) => self.cast(Op::FToS, word_wider_than(int), source),
        };
        self.resize(Op::ZExt, inst.ty, result)
    }

    fn u64_to_float(&mut self, ty: Type, source: Value) -> Value {
        let is_large = self.icmp_imm(IntCond::Slt, source, 0);
        if ty == Type::F80 {
            let wrapped = self.cast(Op::SToF, ty, source);
            let lost = self.select_float(ty, is_large, 2.0 * TWO_TO_THE_63, 0.0);
            return self.binary(Op::FAdd, wrapped, lost);
        }
        // A large number is halved first. Keeping its lowest bit makes it round the same way.
        let half = self.shift(Op::LShr, source, 1);
        let odd = self.binary_imm(Op::And, source, 1);
        let half = self.binary(Op::Or, half, odd);
        let small = self.select(is_large, half, source);
        let float = self.cast(Op::SToF, ty, small);
        let scale = self.select_float(ty, is_large, 2.0, 1.0);
        self.binary(Op::FMul, float, scale)
    }

    fn float_to_u64(&mut self, source: Value) -> Value {
        let ty = self.ty(source);
        let limit = self.float_constant(ty, TWO_TO_THE_63);
        let is_large = self.fcmp(FloatCond::Oge, source, limit);
        let excess = self.select_float(ty, is_large, TWO_TO_THE_63, 0.0);
        let small = self.binary(Op::FSub, source, excess);
        let low_bits = self.cast(Op::FToS, Type::I64, small);
        let top_bit = self.cast(Op::ZExt, Type::I64, is_large);
        let top_bit = self.shift(Op::Shl, top_bit, 63);
        self.binary(Op::Xor, low_bits, top_bit)
    }

    /// Chooses between two constants as integers, since only those have a conditional move.
    fn select_float(&mut self, ty: Type, cond: Value, if_true: f32, if_false: f32) -> Value {
        let (int, float) = if ty == Type::F32 { (Type::I32, ty) } else { (Type::I64, Type::F64) };
        let [if_true, if_false] = [if_true, if_false].map(|number| self.constant(int, bits_of(float, number)));
        let bits = self.select(cond, if_true, if_false);
        let chosen = self.bitcast(float, bits);
        if float == ty { chosen } else { self.cast(Op::FConvert, ty, chosen) }
    }

    fn float_constant(&mut self, ty: Type, number: f32) -> Value {
        if ty == Type::F80 {
            let double = self.float_constant(Type::F64, number);
            return self.cast(Op::FConvert, ty, double);
        }
        self.constant(ty, bits_of(ty, number))
    }
}

fn bits_of(ty: Type, number: f32) -> u128 {
    if ty == Type::F32 { number.to_bits().into() } else { f64::from(number).to_bits().into() }
}

/// A signed word that holds every value, signed or not, of a type of at most 32 bits.
fn word_wider_than(ty: Type) -> Type {
    if ty == Type::I32 { Type::I64 } else { Type::I32 }
}

fn routine_for(float: Type, [single, double, extended, quad]: [Routine; 4]) -> Routine {
    match float {
        Type::F32 => single,
        Type::F64 => double,
        Type::F80 => extended,
        _ => quad,
    }
}
