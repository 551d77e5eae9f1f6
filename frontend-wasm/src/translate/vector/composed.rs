//! The vector instructions that take several operations of the IR.

use crate::translate::function::Translator;
use crate::translate::numeric::float_bits;
use rivus_ir_cfg::Lanes::{self, *};
use rivus_ir_cfg::{Emit, EmitVector, FloatCond, IntCond, Op, Value};

/// From here on an `f64` has no fraction, and its low bits count in ones.
const TWO_TO_52: f64 = (1u64 << 52) as f64;
const TWO_TO_31: f64 = (1u64 << 31) as f64;

#[derive(Clone, Copy)]
pub enum Half {
    Low,
    High,
}

impl Translator<'_> {
    /// The minimum or maximum that passes a NaN on, and puts -0 below +0.
    pub fn extremum(&mut self, op: Op, lanes: Lanes, a: Value, b: Value) -> Value {
        // The two orders differ only for zeros of both signs, and for NaNs.
        let (one, other) = (self.on_lanes(op, lanes, &[a, b]), self.on_lanes(op, lanes, &[b, a]));
        let ordered = self.binary(if op == Op::VFMin { Op::Or } else { Op::And }, one, other);
        let (is_nan, nan) = (self.vfcmp(lanes, FloatCond::Uno, a, b), self.on_lanes(Op::VAdd, lanes, &[a, b]));
        self.vselect(is_nan, nan, ordered)
    }

    /// Half of the lanes, twice as wide.
    pub fn extend(&mut self, lanes: Lanes, half: Half, extend: Op, x: Value) -> Value {
        let (count, first) = (lanes.count(), half as usize * lanes.count() / 2);
        if extend == Op::ZExt {
            let zero = self.vector_constant(0);
            return self.shuffle_lanes(lanes, x, zero, |lane| lane % 2 * count + first + lane / 2);
        }
        let low = if first == 0 { x } else { self.shuffle_lanes(I64x2, x, x, |_| 1) };
        self.on_lanes(Op::VSExt, lanes, &[low])
    }

    pub(super) fn multiply_extended(&mut self, lanes: Lanes, half: Half, extend: Op) {
        let (op, extend) = match (lanes, extend) {
            (I32x4, Op::SExt) => (Op::VSMulHalves, Op::ZExt),
            (I32x4, _) => (Op::VUMulHalves, Op::ZExt),
            _ => (Op::VMul, extend),
        };
        self.apply(|this, operands: [Value; 2]| {
            let operands = operands.map(|operand| this.extend(lanes, half, extend, operand));
            this.on_lanes(op, Lanes::int(2 * lanes.bytes()), &operands)
        });
    }

    /// The sum of the halves of each lane, which `shift` extends.
    pub(super) fn add_pairs(&mut self, lanes: Lanes, shift: Op) {
        self.apply(|this, [x]| {
            let raised = this.shift_lanes(Op::VShl, lanes, x, lanes.bits() / 2);
            let halves = [raised, x].map(|half| this.shift_lanes(shift, lanes, half, lanes.bits() / 2));
            this.on_lanes(Op::VAdd, lanes, &halves)
        });
    }

    /// Adds neighbouring fields of 1, 2 and 4 bits.
    pub(super) fn count_bits(&mut self, x: Value) -> Value {
        [(1, 0x55), (2, 0x33), (4, 0x0f)].into_iter().fold(x, |counts, (width, mask)| {
            let upper = self.shift_lanes(Op::VLShr, I16x8, counts, width);
            let fields = [counts, upper].map(|field| self.mask_lanes(Op::And, I8x16, field, mask));
            self.on_lanes(Op::VAdd, I8x16, &fields)
        })
    }

    /// `(a * b + 0x4000) >> 15`, with saturation.
    pub(super) fn multiply_fractions(&mut self, a: Value, b: Value) -> Value {
        let [low, high] = [Op::VMul, Op::VSMulHi].map(|op| self.on_lanes(op, I16x8, &[a, b]));
        let (top_bits, zero) = (self.shift_lanes(Op::VLShr, I16x8, low, 14), self.vector_constant(0));
        let rounded = self.on_lanes(Op::VAverage, I16x8, &[top_bits, zero]);
        let doubled = self.shift_lanes(Op::VShl, I16x8, high, 1);
        let product = self.on_lanes(Op::VAdd, I16x8, &[doubled, rounded]);
        // Only -1 times -1 overflows, and nothing else gives -1.
        let least = self.vector_constant(I16x8.splat(0x8000));
        let overflowed = self.vicmp(I16x8, IntCond::Eq, product, least);
        self.binary(Op::Xor, product, overflowed)
    }

    /// Both halves convert exactly, so only the sum rounds.
    pub(super) fn unsigned_to_singles(&mut self, x: Value) -> Value {
        let halves = [self.mask_lanes(Op::And, I32x4, x, 0xffff), self.shift_lanes(Op::VLShr, I32x4, x, 16)];
        let [low, high] = halves.map(|half| self.on_lanes(Op::VSToF, F32x4, &[half]));
        let high = self.with_number(Op::VMul, F32x4, high, 65536.0);
        self.on_lanes(Op::VAdd, F32x4, &[high, low])
    }

    pub(super) fn unsigned_to_doubles(&mut self, x: Value) -> Value {
        let wide = self.extend(I32x4, Half::Low, Op::ZExt, x);
        let biased = self.mask_lanes(Op::Or, I64x2, wide, TWO_TO_52.to_bits().into());
        self.with_number(Op::VSub, F64x2, biased, TWO_TO_52)
    }

    pub(super) fn singles_to_signed(&mut self, x: Value) -> Value {
        let numbers = self.zero_for_nan(F32x4, x);
        let (converted, is_high) = (self.on_lanes(Op::VFToS, F32x4, &[numbers]), self.at_least(x, TWO_TO_31));
        // What did not fit is the least integer, whose complement is the greatest.
        self.binary(Op::Xor, converted, is_high)
    }

    pub(super) fn singles_to_unsigned(&mut self, x: Value) -> Value {
        let x = self.with_number(Op::VFMax, F32x4, x, 0.0);
        let excess = self.with_number(Op::VSub, F32x4, x, TWO_TO_31);
        let [low, excess] = [x, excess].map(|part| self.on_lanes(Op::VFToS, F32x4, &[part]));
        // From 2^31 on, `low` is that one bit.
        let is_large = self.at_least(x, TWO_TO_31);
        let (excess, is_too_large) = (self.binary(Op::And, excess, is_large), self.at_least(x, 2.0 * TWO_TO_31));
        let converted = self.binary(Op::Or, low, excess);
        self.binary(Op::Or, converted, is_too_large)
    }

    pub(super) fn doubles_to_signed(&mut self, x: Value) -> Value {
        let numbers = self.zero_for_nan(F64x2, x);
        let limited = self.with_number(Op::VFMin, F64x2, numbers, i32::MAX.into());
        self.on_lanes(Op::VFToS, F64x2, &[limited])
    }

    pub(super) fn doubles_to_unsigned(&mut self, x: Value) -> Value {
        let x = self.with_number(Op::VFMax, F64x2, x, 0.0);
        let x = self.with_number(Op::VFMin, F64x2, x, u32::MAX.into());
        let whole = self.on_lanes(Op::VTrunc, F64x2, &[x]);
        let (biased, zero) = (self.with_number(Op::VAdd, F64x2, whole, TWO_TO_52), self.vector_constant(0));
        self.shuffle_lanes(I32x4, biased, zero, |lane| 2 * lane)
    }

    fn zero_for_nan(&mut self, lanes: Lanes, x: Value) -> Value {
        let is_number = self.vfcmp(lanes, FloatCond::Ord, x, x);
        self.binary(Op::And, x, is_number)
    }

    fn at_least(&mut self, singles: Value, limit: f64) -> Value {
        let limit = self.numbers(F32x4, limit);
        self.vfcmp(F32x4, FloatCond::Oge, singles, limit)
    }

    fn with_number(&mut self, op: Op, lanes: Lanes, x: Value, number: f64) -> Value {
        let numbers = self.numbers(lanes, number);
        self.on_lanes(op, lanes, &[x, numbers])
    }

    fn numbers(&mut self, lanes: Lanes, number: f64) -> Value {
        self.vector_constant(lanes.splat(float_bits(lanes.ty(), number)))
    }
}
