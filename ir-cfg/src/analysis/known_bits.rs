//! Which bits of an integer can be set.

use crate::{Dfg, Inst, IntCond, Op, Value};

/// How far back the operands of operands are followed.
const DEPTH: u32 = 3;

/// A mask of the bits of an integer or `bool` that may be set. It is also an upper bound of the unsigned value.
#[inline]
pub fn possible_bits(dfg: &Dfg, value: Value) -> u128 {
    search(dfg, value, DEPTH)
}

/// Whether an integer's sign bit is known to be clear.
pub fn is_non_negative(dfg: &Dfg, value: Value) -> bool {
    possible_bits(dfg, value) >> (dfg.ty(value).bits() - 1) == 0
}

/// The outcome of comparing an integer with a constant, if it is the same for all the bits that the integer can have.
pub fn compare_by_bits(dfg: &Dfg, cond: IntCond, value: Value, constant: u128) -> Option<bool> {
    let (ty, possible) = (dfg.ty(value), possible_bits(dfg, value));
    if cond.is_equality() {
        return (constant & !possible != 0).then_some(cond == IntCond::Ne);
    }
    let sign = 1 << (ty.bits() - 1);
    let (least, greatest) = if cond.is_signed() { (possible & sign, possible & !sign) } else { (0, possible) };
    let outcome = cond.holds(ty, least, constant);
    (outcome == cond.holds(ty, greatest, constant)).then_some(outcome)
}

fn search(dfg: &Dfg, value: Value, depth: u32) -> u128 {
    match dfg[value].op {
        Op::ZExt | Op::Const if depth == 0 => possible_bits_given(dfg, value, |operand| dfg.ty(operand).mask()),
        _ if depth == 0 => dfg.ty(value).mask(),
        _ => possible_bits_given(dfg, value, |operand| search(dfg, operand, depth - 1)),
    }
}

/// [`possible_bits`], where `bits` gives those of the operands.
#[inline]
pub fn possible_bits_given(dfg: &Dfg, value: Value, bits: impl Fn(Value) -> u128) -> u128 {
    let &Inst { op, ty, args: [first, second, third], .. } = &dfg[value];
    let count = || dfg.const_bits(second).map(|count| count as u32 % ty.bits());
    let up_to = |bound: u128| u128::MAX.checked_shr(bound.leading_zeros()).unwrap_or(0);
    let mask = match op {
        Op::Const => dfg.const_bits(value),
        Op::ZExt | Op::Trunc => Some(bits(first)),
        Op::And => Some(bits(first) & bits(second)),
        Op::Or | Op::Xor => Some(bits(first) | bits(second)),
        Op::Select => Some(bits(second) | bits(third)),
        Op::Shl => count().map(|count| bits(first) << count),
        Op::LShr => Some(count().map_or_else(|| up_to(bits(first)), |count| bits(first) >> count)),
        Op::Add => bits(first).checked_add(bits(second)).map(up_to),
        Op::Mul => bits(first).checked_mul(bits(second)).map(up_to),
        Op::UDiv => Some(up_to(bits(first))),
        Op::URem => Some(up_to(bits(second))),
        Op::Clz | Op::Ctz | Op::Popcnt => Some(up_to(ty.bits().into())),
        _ => None,
    };
    mask.unwrap_or(u128::MAX) & ty.mask()
}
