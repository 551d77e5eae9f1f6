//! Functions of the maths library that take a few instructions on `float` and `double`.
//!
//! They may raise other exceptions than the library does, so code that can see those keeps its calls.

use super::Action;
use crate::error::Result;
use crate::records::{Operand, Traits, TypeId};
use crate::translate::{Translator, exactly};
use rivus_ir_cfg::{Emit, FloatCond, Op, Type, Value, Values};

/// The classes of `llvm.is.fpclass`.
const NAN: u128 = 0b00_0000_0011;
const INFINITE: u128 = 0b10_0000_0100;
const FINITE: u128 = 0b01_1111_1000;

impl Translator<'_> {
    /// The result of an intrinsic, if it has such a form.
    pub(super) fn short_form(&mut self, action: Action, result: TypeId, args: &[Operand]) -> Result<Option<Values>> {
        let is_plain = matches!(self.types.lane(args[0].ty), TypeId::FLOAT | TypeId::DOUBLE);
        let first = [&args[0]];
        let lanes = match action {
            _ if !is_plain || self.traits.contains(Traits::STRICT_FP) => return Ok(None),
            Action::Library(name @ ("fmin" | "fmax")) => {
                let cond = if name == "fmin" { FloatCond::Olt } else { FloatCond::Ogt };
                self.lanewise(result, exactly(args).each_ref(), |t, [a, b]| extreme_number(t, cond, a, b))
            }
            Action::Library("round") => self.lanewise(result, first, |t, [value]| round_half_away(t, value)),
            Action::Library("rint") => self.lanewise(result, first, |t, [value]| round_by_mode(t, value)),
            Action::IsFpClass if self.types.lane(result) == TypeId::I1 => {
                let Some(cond) = comparison_with_infinity(self.immediate(&args[1])?) else { return Ok(None) };
                self.lanewise(result, first, |t, [value]| {
                    let (size, infinity) = (t.unary(Op::FAbs, value), like(t, value, f64::INFINITY));
                    t.fcmp(cond, size, infinity)
                })
            }
            _ => return Ok(None),
        };
        lanes.map(Some)
    }
}

/// A constant with the type of another float.
fn like(code: &mut impl Emit, other: Value, number: f64) -> Value {
    if code.dfg().ty(other) == Type::F32 { code.f32(number as f32) } else { code.f64(number) }
}

/// The lesser or the greater of two, where a NaN is chosen only if both are one.
fn extreme_number(code: &mut impl Emit, cond: FloatCond, a: Value, b: Value) -> Value {
    let is_number = |value: Value| {
        let (dfg, sign) = (code.dfg(), 1 << (code.dfg().ty(value).bits() - 1));
        let infinity =
            if dfg.ty(value) == Type::F32 { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits() };
        dfg.const_bits(value).is_some_and(|bits| bits & !sign <= infinity.into())
    };
    let (a, b) = if is_number(b) { (b, a) } else { (a, b) };
    let needs_test = !is_number(a);
    let is_better = code.fcmp(cond, b, a);
    let extreme = code.select(is_better, b, a);
    if !needs_test {
        return extreme;
    }
    let is_nan = code.fcmp(FloatCond::Uno, a, a);
    code.select(is_nan, b, extreme)
}

/// Adding just under a half reaches the next integer from exactly half way, since the sum is rounded.
fn round_half_away(code: &mut impl Emit, value: Value) -> Value {
    let is_single = code.dfg().ty(value) == Type::F32;
    let almost_half = like(code, value, if is_single { 0.5f32.next_down().into() } else { 0.5f64.next_down() });
    let bias = code.binary(Op::FCopysign, almost_half, value);
    let sum = code.binary(Op::FAdd, value, bias);
    code.unary(Op::FTrunc, sum)
}

/// Floats from some power of two on have no fraction, so adding that one rounds as the processor's mode says.
fn round_by_mode(code: &mut impl Emit, value: Value) -> Value {
    let is_single = code.dfg().ty(value) == Type::F32;
    let whole = like(code, value, 1.0 / if is_single { f32::EPSILON.into() } else { f64::EPSILON });
    let (bias, size) = (code.binary(Op::FCopysign, whole, value), code.unary(Op::FAbs, value));
    let sum = code.binary(Op::FAdd, value, bias);
    let rounded = code.binary(Op::FSub, sum, bias);
    let signed = code.binary(Op::FCopysign, rounded, value);
    let has_fraction = code.fcmp(FloatCond::Olt, size, whole);
    code.select(has_fraction, signed, value)
}

/// How the magnitude of a float compares with infinity just if it is in these classes.
fn comparison_with_infinity(classes: u128) -> Option<FloatCond> {
    use FloatCond::*;
    let tests = [
        (NAN, Uno),
        (INFINITE, Oeq),
        (FINITE, Olt),
        (INFINITE | FINITE, Ord),
        (NAN | FINITE, Une),
        (NAN | INFINITE, Uge),
    ];
    tests.into_iter().find_map(|(known, cond)| (known == classes).then_some(cond))
}
