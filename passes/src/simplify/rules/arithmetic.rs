//! Rules for sums, products and quotients.

use super::{NO_FLAGS, Simplifier};
use rivus_ir_cfg::analysis::is_non_negative;
use rivus_ir_cfg::{Emit, Flags, Inst, Op, Type, Value};

pub(super) fn ring(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    match (inst.op, s.constant(y)) {
        (Op::Add | Op::Sub, Some(0)) | (Op::Mul, Some(1)) => Some(x),
        (Op::Add, Some(addend)) => add_constant(s, inst, addend),
        (Op::Add, None) => add(s, x, y).or_else(|| add(s, y, x)),
        (Op::Sub, Some(subtrahend)) => {
            // The least number is its own negation, so subtracting it wraps where adding it does not.
            let negation = subtrahend.wrapping_neg() & inst.ty.mask();
            let flags = if negation == subtrahend { NO_FLAGS } else { inst.flags & Flags::NSW };
            Some(s.apply(Op::Add, flags, x, negation))
        }
        (Op::Sub, None) => subtract(s, inst.ty, x, y),
        (_, Some(factor)) => multiply_constant(s, inst, factor),
        (_, None) => None,
    }
}

/// `(x + a) + b = x + (a + b)` and `(a - x) + b = (a + b) - x`.
fn add_constant(s: &mut Simplifier<'_>, inst: &Inst, addend: u128) -> Option<Value> {
    let (ty, inner) = (inst.ty, inst.args[0]);
    if let Some((x, first)) = s.with_constant(Op::Add, inner) {
        let sum = first.wrapping_add(addend);
        let is_exact = ty.signed(first).checked_add(ty.signed(addend)) == Some(ty.signed(sum));
        let flags = if is_exact { inst.flags & s.dfg[inner].flags & Flags::NSW } else { NO_FLAGS };
        return Some(s.apply(Op::Add, flags, x, sum));
    }
    let [minuend, x, _] = s.operands(Op::Sub, inner)?;
    let minuend = s.dfg.constant(ty, s.dfg.const_bits(minuend)?.wrapping_add(addend));
    Some(s.binary(Op::Sub, minuend, x))
}

/// `x + (y - x) = y` and `x + (0 - y) = x - y`.
fn add(s: &mut Simplifier<'_>, x: Value, difference: Value) -> Option<Value> {
    let [minuend, subtrahend, _] = s.operands(Op::Sub, difference)?;
    if subtrahend == x {
        return Some(minuend);
    }
    (s.dfg.const_bits(minuend)? == 0).then(|| s.binary(Op::Sub, x, subtrahend))
}

fn subtract(s: &mut Simplifier<'_>, ty: Type, x: Value, y: Value) -> Option<Value> {
    if x == y {
        return Some(s.int(ty, 0));
    }
    // (y + z) - y = z
    match s.operands(Op::Add, x) {
        Some([a, z, _] | [z, a, _]) if a == y => return Some(z),
        _ => {}
    }
    // x - (x + z) = 0 - z
    if let Some([a, z, _]) = s.operands(Op::Add, y)
        && a == x
    {
        let zero = s.int(ty, 0);
        return Some(s.binary(Op::Sub, zero, z));
    }
    // x - (x - z) = z, x - (0 - z) = x + z and (a - b) - (a - z) = z - b
    match (s.operands(Op::Sub, x), s.operands(Op::Sub, y)) {
        (_, Some([a, z, _])) if a == x => return Some(z),
        (_, Some([zero, z, _])) if s.dfg.const_bits(zero) == Some(0) => return Some(s.binary(Op::Add, x, z)),
        (Some([a, b, _]), Some([same, z, _])) if a == same => return Some(s.binary(Op::Sub, z, b)),
        _ => {}
    }
    let [end, start] = super::address::offsets_from_one_base(s, x, y)?;
    Some(s.binary(Op::Sub, end, start))
}

fn multiply_constant(s: &mut Simplifier<'_>, inst: &Inst, factor: u128) -> Option<Value> {
    let (ty, x) = (inst.ty, inst.args[0]);
    if factor == 0 {
        Some(s.int(ty, 0))
    } else if factor == ty.mask() {
        let zero = s.int(ty, 0);
        Some(s.binary(Op::Sub, zero, x))
    } else if factor.is_power_of_two() {
        let flags = if ty.signed(factor) > 0 { inst.flags } else { NO_FLAGS };
        Some(s.apply(Op::Shl, flags, x, factor.ilog2().into()))
    } else {
        let (x, first) = s.with_constant(Op::Mul, x)?;
        Some(s.apply(Op::Mul, NO_FLAGS, x, first.wrapping_mul(factor)))
    }
}

pub(super) fn division(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    if matches!(inst.op, Op::SDiv | Op::SRem) && is_non_negative(s.dfg, y) && is_non_negative(s.dfg, x) {
        let unsigned = if inst.op == Op::SDiv { Op::UDiv } else { Op::URem };
        return Some(s.emit(Inst::new(unsigned, inst.ty, &[x, y]).with_flags(inst.flags)));
    }
    let divisor = s.dfg.const_bits(y).filter(|divisor| divisor.is_power_of_two())?;
    let (shift, exact) = (u128::from(divisor.ilog2()), inst.flags & Flags::EXACT);
    match inst.op {
        Op::UDiv => Some(s.apply(Op::LShr, exact, x, shift)),
        Op::URem => Some(s.apply(Op::And, NO_FLAGS, x, divisor - 1)),
        Op::SDiv if shift == 0 || !exact.is_empty() && inst.ty.signed(divisor) > 0 => {
            Some(s.apply(Op::AShr, exact, x, shift))
        }
        Op::SRem if shift == 0 => Some(s.int(inst.ty, 0)),
        _ => None,
    }
}

/// Only what is exact for every operand, apart from the sign of a NaN.
pub(super) fn float(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    match inst.op {
        Op::FNeg => s.operands(Op::FNeg, x).map(|[x, ..]| x),
        Op::FSub => opposite(s, y).map(|y| s.binary(Op::FAdd, x, y)),
        Op::FAdd => [(x, y), (y, x)].into_iter().find_map(|(x, y)| opposite(s, y).map(|y| s.binary(Op::FSub, x, y))),
        // Dividing by a power of two is multiplying by its inverse, if that is a normal number too.
        Op::FDiv => {
            let (fraction_bits, bias) = match inst.ty {
                Type::F32 => (23, 127),
                Type::F64 => (52, 1023),
                _ => return None,
            };
            let divisor = s.dfg.const_bits(y).filter(|divisor| divisor.trailing_zeros() >= fraction_bits)?;
            let exponent = Some(divisor >> fraction_bits).filter(|exponent| (1..2 * bias).contains(exponent))?;
            Some(s.apply(Op::FMul, NO_FLAGS, x, (2 * bias - exponent) << fraction_bits))
        }
        _ => None,
    }
}

/// For `-a` or `-a * b`, the same without the sign.
fn opposite(s: &mut Simplifier<'_>, value: Value) -> Option<Value> {
    let negated = |value: Value| s.operands(Op::FNeg, value).map(|[plain, ..]| plain);
    let Some([a, b, _]) = s.operands(Op::FMul, value) else { return negated(value) };
    let (a, b) = negated(a).zip(Some(b)).or(Some(a).zip(negated(b)))?;
    Some(s.binary(Op::FMul, a, b))
}
