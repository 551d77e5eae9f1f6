//! Rules for `select`.

use super::{Simplifier, negated};
use rivus_ir_cfg::{Emit, Inst, IntCond, Op, Type, Value};

pub(super) fn select(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let &Inst { ty, args: [cond, x, y], .. } = inst;
    if let Some(known) = s.constant(cond) {
        return Some(if known == 1 { x } else { y });
    }
    if x == y {
        return Some(x);
    }
    if let Some(opposite) = negated(s.dfg, cond) {
        return Some(s.select(opposite, y, x));
    }
    // Where the two are equal it does not matter which is taken. Equal pointers may still be of different objects.
    let test = &s.dfg[cond];
    if test.op == Op::Icmp
        && test.int_cond().is_equality()
        && ty != Type::Ptr
        && [[x, y], [y, x]].contains(&[test.args[0], test.args[1]])
    {
        return Some(if test.int_cond() == IntCond::Eq { y } else { x });
    }

    if ty != Type::Bool && !ty.is_int() {
        return None;
    }
    match (s.dfg.const_bits(x), s.dfg.const_bits(y)) {
        (Some(1), Some(0)) => Some(s.resize(Op::ZExt, ty, cond)),
        (Some(0), Some(1)) => {
            let opposite = s.not(cond);
            Some(s.resize(Op::ZExt, ty, opposite))
        }
        // `and` and `or` would pass on poison from the side that is not chosen, unless it is frozen.
        (None, Some(0)) if ty == Type::Bool => {
            let x = s.unary(Op::Freeze, x);
            Some(s.binary(Op::And, cond, x))
        }
        (Some(1), None) if ty == Type::Bool => {
            let y = s.unary(Op::Freeze, y);
            Some(s.binary(Op::Or, cond, y))
        }
        // `cond ? y + 1 : y`
        _ if s.with_constant(Op::Add, x) == Some((y, 1)) => {
            let step = s.cast(Op::ZExt, ty, cond);
            Some(s.binary(Op::Add, y, step))
        }
        _ => None,
    }
}
