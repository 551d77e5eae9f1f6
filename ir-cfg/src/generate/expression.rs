//! Expressions. None is poison or fails, though a `select` may discard a part that is poison.

use super::body::{Body, SUM};
use super::{Features, WINDOW, interesting_bits};
use crate::Op::*;
use crate::{Emit, Flags, FloatCond, Inst, IntCond, Op, Type, Value, eval};

impl Body<'_> {
    pub fn expression(&mut self, ty: Type, depth: u32) -> Value {
        if depth == 0 || self.plan.one_in(5) {
            return self.operand(ty);
        }
        let value = match ty {
            _ if self.plan.one_in(12) => {
                let cond = self.expression(Type::Bool, depth - 1);
                let (a, b) = (self.expression(ty, depth - 1), self.expression(ty, depth - 1));
                self.select(cond, a, b)
            }
            _ if self.plan.one_in(50) => {
                let (op, operand) = (self.plan.pick(&[Freeze, Opaque]), self.expression(ty, depth - 1));
                self.unary(op, operand)
            }
            Type::Bool => self.condition(depth - 1),
            Type::Ptr => self.pointer(WINDOW, true),
            // Not every pattern of bits is an x87 number.
            _ if ty != Type::F80 && self.plan.one_in(6) => self.load_somewhere(ty),
            _ if self.plan.has(Features::VECTORS)
                && self.plan.one_in(10)
                && let Some(scalar) = self.scalar_of_vector(ty, depth - 1) =>
            {
                scalar
            }
            _ if ty.is_int() => self.integer(ty, depth - 1),
            _ if ty.is_float() => self.float(ty, depth - 1),
            _ => self.vector(depth - 1),
        };
        self.available.push(value);
        value
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        if !ty.is_float() {
            let bits = interesting_bits(&mut self.plan.rng, ty);
            return self.function.dfg.constant(ty, bits);
        }
        let random = (self.plan.rng.f64() - 0.5) * 1000.0;
        let number = self.plan.pick(&[0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 1e10, f64::INFINITY, f64::NAN, random, random]);
        self.float_constant(ty, number)
    }

    /// An integer that is less than `limit`.
    pub fn below(&mut self, ty: Type, limit: u32) -> Value {
        let value = self.operand(ty);
        let (op, operand) = if limit.is_power_of_two() { (And, limit - 1) } else { (URem, limit) };
        self.binary_imm(op, value, operand.into())
    }

    /// An `i64` that depends on all that a value means.
    pub fn digest(&mut self, value: Value) -> Value {
        match self.ty(value) {
            Type::Ptr => self.load(Type::I64, value, 0, Flags::empty()),
            Type::I128 => {
                let upper = self.binary_imm(LShr, value, 63);
                let both = self.binary(Add, upper, value);
                self.cast(Trunc, Type::I64, both)
            }
            Type::F80 => {
                let wider = self.cast(FConvert, Type::F128, value);
                self.digest(wider)
            }
            ty if ty.is_int() || ty == Type::Bool => {
                let extend = self.plan.pick(&[ZExt, SExt]);
                self.resize(extend, Type::I64, value)
            }
            ty => {
                let value = self.without_nan(value);
                let bits = self.bitcast(Type::int(ty.bits()).expect("an integer is as wide"), value);
                self.digest(bits)
            }
        }
    }

    /// Replaces a NaN, whose bits are unspecified, by a number.
    pub fn without_nan(&mut self, value: Value) -> Value {
        if !self.ty(value).is_float() {
            return value;
        }
        let (is_nan, number) = (self.fcmp(FloatCond::Uno, value, value), self.float_constant(self.ty(value), 7.0));
        self.select(is_nan, number, value)
    }

    fn float_constant(&mut self, ty: Type, number: f64) -> Value {
        let converted = eval(&Inst::new(FConvert, ty, &[]), Type::F64, &[number.to_bits().into()]);
        self.function.dfg.constant(ty, converted.bits().expect("floats convert"))
    }

    /// A variable, a constant, or something that was computed before, perhaps computed again.
    fn operand(&mut self, ty: Type) -> Value {
        let all = self.variables.iter().chain(self.available.iter().rev().take(8)).chain(&self.counters);
        let fitting: Vec<Value> = all.copied().filter(|&value| self.ty(value) == ty).collect();
        match self.plan.rng.choice(fitting) {
            _ if ty != Type::Ptr && self.plan.one_in(8) => self.constant(ty),
            Some(value) => {
                let inst = self.function.dfg[value];
                let is_repeatable = inst.op.arity() > 0 && inst.op != Result && !inst.effects().is_ordered();
                if is_repeatable && self.plan.one_in(4) { self.emit(inst) } else { value }
            }
            None if ty == Type::Ptr => self.pointer(WINDOW, true),
            None if ty == Type::Bool => self.cast(Trunc, ty, self.variables[SUM]),
            None if ty.is_int() => self.resize(SExt, ty, self.variables[SUM]),
            None => self.constant(ty),
        }
    }

    fn right_operand(&mut self, ty: Type, depth: u32) -> Value {
        if self.plan.one_in(3) { self.constant(ty) } else { self.expression(ty, depth) }
    }

    fn operation(&mut self, ops: &[Op], ty: Type, depth: u32) -> Value {
        let (op, left) = (self.plan.pick(ops), self.expression(ty, depth));
        if op.arity() == 1 {
            return self.unary(op, left);
        }
        let right = self.right_operand(ty, depth);
        if self.plan.one_in(8) { self.binary(op, right, left) } else { self.binary(op, left, right) }
    }

    fn condition(&mut self, depth: u32) -> Value {
        let ty = self.plan.int_type();
        match self.plan.rng.u32(0..16) {
            0..=1 => self.operation(&[And, Or, Xor], Type::Bool, depth),
            2 => {
                let operands = [self.expression(ty, depth), self.right_operand(ty, depth)];
                let op = self.plan.pick(&[SMulOverflows, UMulOverflows]);
                self.emit(Inst::new(op, Type::Bool, &operands))
            }
            3 => {
                let ty = self.plan.pick(&[Type::Bool, Type::Ptr]);
                let (cond, a, b) = (self.plan.pick(&[IntCond::Eq, IntCond::Ne]), self.operand(ty), self.operand(ty));
                self.icmp(cond, a, b)
            }
            4..=6 if let Some(ty) = self.plan.float_type() => {
                let (cond, a, b) =
                    (self.plan.pick(FloatCond::ALL), self.expression(ty, depth), self.right_operand(ty, depth));
                self.fcmp(cond, a, b)
            }
            7..=9 => {
                let (value, mask) = (self.expression(ty, depth), 1 << self.plan.rng.u32(0..8));
                let (bit, cond) = (self.binary_imm(And, value, mask), self.plan.pick(&[IntCond::Eq, IntCond::Ne]));
                self.icmp_imm(cond, bit, 0)
            }
            _ => {
                let (cond, a, b) =
                    (self.plan.pick(IntCond::ALL), self.expression(ty, depth), self.right_operand(ty, depth));
                self.icmp(cond, a, b)
            }
        }
    }

    fn integer(&mut self, ty: Type, depth: u32) -> Value {
        match self.plan.rng.u32(0..20) {
            0..=2 => self.operation(&[Shl, Shl, LShr, LShr, AShr, Rotl, Rotr], ty, depth),
            3 => self.operation(&[SMulHi, UMulHi, Clz, Ctz, Popcnt, Bswap], ty, depth),
            4..=5 => self.division(ty, depth),
            6..=7 => self.promise(ty, depth),
            8..=10 => {
                let from = if self.plan.one_in(5) { Type::Bool } else { self.plan.int_type() };
                let (extend, operand) = (self.plan.pick(&[ZExt, SExt]), self.expression(from, depth));
                self.resize(extend, ty, operand)
            }
            11 if let Some(from) = self.plan.float_type() => {
                let (op, operand) = (self.plan.pick(&[FToS, FToU]), self.expression(from, depth));
                let magnitude = self.unary(FAbs, operand);
                let limit = self.float_constant(from, 2f64.powi(ty.bits() as i32 - i32::from(op == FToS)));
                let fits = self.fcmp(FloatCond::Olt, magnitude, limit);
                let (converted, other) =
                    (self.cast(op, ty, if op == FToS { operand } else { magnitude }), self.constant(ty));
                self.select(fits, converted, other)
            }
            12 if ty == Type::I32 && self.plan.one_in(3) => {
                let from = self.plan.pick(&[Type::I8, Type::I16, Type::I32, Type::I64]);
                let operands = [self.expression(from, depth), self.expression(ty, depth)];
                self.emit(Inst::new(Crc32, ty, &operands))
            }
            _ => self.operation(&[Add, Add, Sub, Mul, And, Or, Xor], ty, depth),
        }
    }

    fn division(&mut self, ty: Type, depth: u32) -> Value {
        let (op, dividend) = (self.plan.pick(&[SDiv, UDiv, SRem, URem]), self.expression(ty, depth));
        let divisor = self.right_operand(ty, depth);
        let divisor = match self.function.dfg.const_bits(divisor) {
            Some(bits) if bits != 0 && bits != ty.mask() => divisor,
            _ => {
                let not_minus_one = self.binary_imm(And, divisor, -3);
                self.binary_imm(Or, not_minus_one, 1)
            }
        };
        self.binary(op, dividend, divisor)
    }

    /// An operation with a flag, whose promise is either kept or tested.
    fn promise(&mut self, ty: Type, depth: u32) -> Value {
        let (a, b) = (self.expression(ty, depth), self.right_operand(ty, depth));
        let flagged =
            |body: &mut Self, op, operands: &[Value], flags| body.emit(Inst::new(op, ty, operands).with_flags(flags));
        let (is_broken, result) = match self.plan.rng.u32(0..6) {
            0 => (self.emit(Inst::new(SMulOverflows, Type::Bool, &[a, b])), flagged(self, Mul, &[a, b], Flags::NSW)),
            1 => (self.icmp(IntCond::Ult, a, b), flagged(self, Sub, &[a, b], Flags::NUW)),
            2 => {
                let op = self.plan.pick(&[Clz, Ctz]);
                (self.icmp_imm(IntCond::Eq, a, 0), flagged(self, op, &[a], Flags::NONZERO))
            }
            3 => {
                let (op, operand) = self.plan.pick(&[(LShr, 2), (AShr, 2), (SDiv, 4), (UDiv, 4)]);
                let operands = [self.binary_imm(And, a, -4), self.int(ty, operand)];
                return flagged(self, op, &operands, Flags::EXACT);
            }
            _ => {
                let halves = [a, b].map(|operand| self.binary_imm(AShr, operand, i64::from(ty.bits() / 2)));
                let op = self.plan.pick(&[Add, Sub, Mul]);
                return flagged(self, op, &halves, Flags::NSW);
            }
        };
        // The same operation without the promise must not be merged into the one with it.
        let fallback =
            if self.plan.rng.bool() { b } else { self.emit(self.function.dfg[result].with_flags(Flags::empty())) };
        self.select(is_broken, fallback, result)
    }

    fn float(&mut self, ty: Type, depth: u32) -> Value {
        match self.plan.rng.u32(0..16) {
            0..=3 => {
                let from = self.plan.int_type();
                let (op, operand) = (self.plan.pick(&[SToF, UToF]), self.expression(from, depth));
                self.cast(op, ty, operand)
            }
            4..=5 if let Some(from) = self.plan.float_type().filter(|&from| from != ty) => {
                let operand = self.expression(from, depth);
                self.cast(FConvert, ty, operand)
            }
            6 => {
                let (magnitude, sign) = (self.expression(ty, depth), self.right_operand(ty, depth));
                let sign = self.without_nan(sign);
                self.binary(FCopysign, magnitude, sign)
            }
            7 if let Some(from) = Type::int(ty.bits()) => {
                let bits = self.expression(from, depth);
                self.bitcast(ty, bits)
            }
            8..=10 => self.operation(&[FNeg, FAbs, FSqrt, FFloor, FCeil, FTrunc, FRem], ty, depth),
            _ => self.operation(&[FAdd, FSub, FMul, FDiv], ty, depth),
        }
    }
}
