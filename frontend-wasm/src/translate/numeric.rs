//! Arithmetic on scalars.

use super::emitter::Sandboxed;
use super::function::Translator;
use crate::Trap;
use rivus_ir_cfg::{Emit, EmitVector, FloatCond, IntCond, Lanes, Op, Type, Value};
use wasmparser::Operator;

impl Translator<'_> {
    /// Translates a numeric instruction, and says whether it is one.
    #[inline]
    pub fn numeric(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        use Type::*;
        match *operator {
            I32Const { value } => self.apply(|this, []| this.int(I32, value.into())),
            I64Const { value } => self.apply(|this, []| this.int(I64, value)),
            F32Const { value } => self.apply(|this, []| this.dfg_mut().constant(F32, value.bits().into())),
            F64Const { value } => self.apply(|this, []| this.dfg_mut().constant(F64, value.bits().into())),

            I32Eqz | I64Eqz => self.is_zero(),
            I32Eq | I64Eq => self.compare(IntCond::Eq),
            I32Ne | I64Ne => self.compare(IntCond::Ne),
            I32LtS | I64LtS => self.compare(IntCond::Slt),
            I32LtU | I64LtU => self.compare(IntCond::Ult),
            I32GtS | I64GtS => self.compare(IntCond::Sgt),
            I32GtU | I64GtU => self.compare(IntCond::Ugt),
            I32LeS | I64LeS => self.compare(IntCond::Sle),
            I32LeU | I64LeU => self.compare(IntCond::Ule),
            I32GeS | I64GeS => self.compare(IntCond::Sge),
            I32GeU | I64GeU => self.compare(IntCond::Uge),
            F32Eq | F64Eq => self.compare_floats(FloatCond::Oeq),
            F32Ne | F64Ne => self.compare_floats(FloatCond::Une),
            F32Lt | F64Lt => self.compare_floats(FloatCond::Olt),
            F32Gt | F64Gt => self.compare_floats(FloatCond::Ogt),
            F32Le | F64Le => self.compare_floats(FloatCond::Ole),
            F32Ge | F64Ge => self.compare_floats(FloatCond::Oge),

            I32Clz | I64Clz => self.on_one(Op::Clz),
            I32Ctz | I64Ctz => self.on_one(Op::Ctz),
            I32Popcnt | I64Popcnt => self.on_one(Op::Popcnt),
            I32Add | I64Add => self.on_two(Op::Add),
            I32Sub | I64Sub => self.on_two(Op::Sub),
            I32Mul | I64Mul => self.on_two(Op::Mul),
            I32Xor | I64Xor => self.on_two(Op::Xor),
            I32Shl | I64Shl => self.on_two(Op::Shl),
            I32ShrS | I64ShrS => self.on_two(Op::AShr),
            I32ShrU | I64ShrU => self.on_two(Op::LShr),
            I32Rotl | I64Rotl => self.on_two(Op::Rotl),
            I32Rotr | I64Rotr => self.on_two(Op::Rotr),
            I32And | I64And => self.logic(Op::And),
            I32Or | I64Or => self.logic(Op::Or),
            I32DivS | I64DivS => self.divide(Op::SDiv),
            I32DivU | I64DivU => self.divide(Op::UDiv),
            I32RemS | I64RemS => self.divide(Op::SRem),
            I32RemU | I64RemU => self.divide(Op::URem),

            F32Abs | F64Abs => self.on_one(Op::FAbs),
            F32Neg | F64Neg => self.on_one(Op::FNeg),
            F32Ceil | F64Ceil => self.on_one(Op::FCeil),
            F32Floor | F64Floor => self.on_one(Op::FFloor),
            F32Trunc | F64Trunc => self.on_one(Op::FTrunc),
            F32Sqrt | F64Sqrt => self.on_one(Op::FSqrt),
            F32Add | F64Add => self.on_two(Op::FAdd),
            F32Sub | F64Sub => self.on_two(Op::FSub),
            F32Mul | F64Mul => self.on_two(Op::FMul),
            F32Div | F64Div => self.on_two(Op::FDiv),
            F32Copysign | F64Copysign => self.on_two(Op::FCopysign),
            F32Nearest | F64Nearest => self.in_lanes(|this, lanes, [x]| this.on_lanes(Op::VNearest, lanes, &[x])),
            F32Min | F64Min => self.in_lanes(|this, lanes, [a, b]| this.extremum(Op::VFMin, lanes, a, b)),
            F32Max | F64Max => self.in_lanes(|this, lanes, [a, b]| this.extremum(Op::VFMax, lanes, a, b)),

            I32WrapI64 => self.convert(Op::Trunc, I32),
            I64ExtendI32S => self.convert(Op::SExt, I64),
            I64ExtendI32U => self.convert(Op::ZExt, I64),
            I32Extend8S | I64Extend8S => self.extend_low_bits(I8),
            I32Extend16S | I64Extend16S => self.extend_low_bits(I16),
            I64Extend32S => self.extend_low_bits(I32),
            I32TruncF32S | I32TruncF64S => self.truncate(Op::FToS, I32),
            I32TruncF32U | I32TruncF64U => self.truncate(Op::FToU, I32),
            I64TruncF32S | I64TruncF64S => self.truncate(Op::FToS, I64),
            I64TruncF32U | I64TruncF64U => self.truncate(Op::FToU, I64),
            I32TruncSatF32S | I32TruncSatF64S => self.saturate(Op::FToS, I32),
            I32TruncSatF32U | I32TruncSatF64U => self.saturate(Op::FToU, I32),
            I64TruncSatF32S | I64TruncSatF64S => self.saturate(Op::FToS, I64),
            I64TruncSatF32U | I64TruncSatF64U => self.saturate(Op::FToU, I64),
            F32ConvertI32S | F32ConvertI64S => self.convert(Op::SToF, F32),
            F32ConvertI32U | F32ConvertI64U => self.convert(Op::UToF, F32),
            F64ConvertI32S | F64ConvertI64S => self.convert(Op::SToF, F64),
            F64ConvertI32U | F64ConvertI64U => self.convert(Op::UToF, F64),
            F32DemoteF64 => self.convert(Op::FConvert, F32),
            F64PromoteF32 => self.convert(Op::FConvert, F64),
            I32ReinterpretF32 => self.convert(Op::Bitcast, I32),
            I64ReinterpretF64 => self.convert(Op::Bitcast, I64),
            F32ReinterpretI32 => self.convert(Op::Bitcast, F32),
            F64ReinterpretI64 => self.convert(Op::Bitcast, F64),
            _ => return false,
        }
        true
    }

    fn on_one(&mut self, op: Op) {
        self.apply(|this, [x]| this.unary(op, x));
    }

    pub fn on_two(&mut self, op: Op) {
        self.apply(|this, [a, b]| {
            let is_reversed = op.is_commutative() && this.dfg()[a].op == Op::Const;
            if is_reversed { this.binary(op, b, a) } else { this.binary(op, a, b) }
        });
    }

    fn convert(&mut self, op: Op, ty: Type) {
        self.apply(|this, [x]| this.cast(op, ty, x));
    }

    fn compare(&mut self, cond: IntCond) {
        self.apply(|this, [a, b]| this.icmp(cond, a, b));
    }

    fn compare_floats(&mut self, cond: FloatCond) {
        self.apply(|this, [a, b]| this.fcmp(cond, a, b));
    }

    fn is_zero(&mut self) {
        let value = self.stack.pop().expect("the instruction is valid");
        let result = match self.dfg().ty(value) {
            Type::Bool => self.binary_imm(Op::Xor, value, 1),
            _ => self.icmp_imm(IntCond::Eq, value, 0),
        };
        self.stack.push(result);
    }

    /// Two conditions make a condition.
    fn logic(&mut self, op: Op) {
        match self.stack[..] {
            [.., a, b] if [a, b].iter().all(|&operand| self.dfg().ty(operand) == Type::Bool) => {
                self.stack.truncate(self.stack.len() - 2);
                self.apply(|this, []| this.binary(op, a, b));
            }
            _ => self.on_two(op),
        }
    }

    fn extend_low_bits(&mut self, low: Type) {
        self.apply(|this, [x]| {
            let bits = this.cast(Op::Trunc, low, x);
            this.cast(Op::SExt, this.dfg().ty(x), bits)
        });
    }

    fn divide(&mut self, op: Op) {
        let [dividend, mut divisor] = self.pop();
        let (ty, known) = (self.dfg().ty(divisor), self.dfg().const_i64(divisor));
        if matches!(known, None | Some(0)) {
            let is_zero = self.icmp_imm(IntCond::Eq, divisor, 0);
            self.builder.trap_if(is_zero, Trap::DivideByZero);
        }
        if matches!(known, None | Some(-1)) && matches!(op, Op::SDiv | Op::SRem) {
            let negates = self.icmp_imm(IntCond::Eq, divisor, -1);
            if op == Op::SDiv {
                let is_least = self.icmp_imm(IntCond::Eq, dividend, 1 << (ty.bits() - 1));
                let overflows = self.binary(Op::And, negates, is_least);
                self.builder.trap_if(overflows, Trap::IntegerOverflow);
            } else {
                // The remainder is zero either way, but by 1 the division cannot overflow.
                let one = self.int(ty, 1);
                divisor = self.select(negates, one, divisor);
            }
        }
        self.apply(|this, []| this.binary(op, dividend, divisor));
    }

    /// Computes with vectors what only they have an operation for.
    fn in_lanes<const N: usize>(&mut self, compute: impl FnOnce(&mut Self, Lanes, [Value; N]) -> Value) {
        self.apply(|this, scalars: [Value; N]| {
            let lanes = Lanes::of(this.dfg().ty(scalars[0])).expect("each scalar type has lanes");
            let vectors = scalars.map(|scalar| this.on_lanes(Op::Splat, lanes, &[scalar]));
            let result = compute(this, lanes, vectors);
            this.extract_lane(lanes, result, 0)
        });
    }

    fn truncate(&mut self, op: Op, ty: Type) {
        self.apply(|this, [x]| {
            let is_nan = this.fcmp(FloatCond::Uno, x, x);
            this.builder.trap_if(is_nan, Trap::InvalidConversion);
            for is_beyond in this.beyond_range(op, ty, x) {
                this.builder.trap_if(is_beyond, Trap::IntegerOverflow);
            }
            this.cast(op, ty, x)
        });
    }

    fn saturate(&mut self, op: Op, ty: Type) {
        self.apply(|this, [x]| {
            let least = if op == Op::FToS { 1 << (ty.bits() - 1) } else { 0 };
            let ([is_low, is_high], is_nan) = (this.beyond_range(op, ty, x), this.fcmp(FloatCond::Uno, x, x));
            let converted = this.cast(op, ty, x);
            [(is_low, least), (is_high, !least), (is_nan, 0)].into_iter().fold(converted, |result, (cond, limit)| {
                let limit = this.int(ty, limit);
                this.select(cond, limit, result)
            })
        });
    }

    /// Whether a float, rounded towards zero, is too low and whether it is too high for an integer type.
    fn beyond_range(&mut self, op: Op, ty: Type, x: Value) -> [Value; 2] {
        let float = self.dfg().ty(x);
        let high = (1u128 << (ty.bits() - u32::from(op == Op::FToS))) as f64;
        let low = match (op, float, ty) {
            (Op::FToU, ..) => (FloatCond::Ole, -1.0),
            (_, Type::F64, Type::I32) => (FloatCond::Ole, -high - 1.0),
            // The next float below the least integer is more than 1 away from it.
            _ => (FloatCond::Olt, -high),
        };
        [low, (FloatCond::Oge, high)].map(|(cond, limit)| {
            let limit = self.dfg_mut().constant(float, float_bits(float, limit));
            self.fcmp(cond, x, limit)
        })
    }
}

/// The bits of a number that the type holds exactly.
pub fn float_bits(ty: Type, number: f64) -> u128 {
    if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits().into() }
}
