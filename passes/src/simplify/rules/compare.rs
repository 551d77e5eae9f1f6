//! Rules for integer and pointer comparisons.

use super::Simplifier;
use crate::analysis::possible_bits;
use rivus_ir_cfg::{Emit, Inst, IntCond, Linkage, Op, Type, Value};

pub(super) fn icmp(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let (cond, [x, y, _]) = (inst.int_cond(), inst.args);
    if x == y {
        return Some(s.dfg.bool(cond.holds(Type::I8, 0, 0)));
    }
    match (s.dfg.ty(x), s.constant(y)) {
        (Type::Ptr, Some(0)) => against_null(s, cond, x),
        (Type::Ptr, _) => None,
        (Type::Bool, Some(constant)) => Some(if (constant == 1) == (cond == IntCond::Eq) { x } else { s.not(x) }),
        (_, Some(constant)) => by_range(s, cond, x, constant).or_else(|| against_constant(s, cond, x, constant)),
        (_, None) => both_extended(s, cond, x, y),
    }
}

/// The start of an object is not null, unless the linker may find no definition.
fn against_null(s: &mut Simplifier<'_>, cond: IntCond, x: Value) -> Option<Value> {
    let address = &s.dfg[x];
    let exists = address.op == Op::SlotAddr
        || address.symbol_of(Op::SymbolAddr).is_some_and(|symbol| s.symbols[symbol].linkage != Linkage::Weak);
    (exists && address.offset() == 0 && cond.is_equality()).then(|| s.dfg.bool(cond == IntCond::Ne))
}

/// The outcome, if it is the same for every value that `x` can have.
fn by_range(s: &mut Simplifier<'_>, cond: IntCond, x: Value, constant: u128) -> Option<Value> {
    let (ty, possible) = (s.dfg.ty(x), possible_bits(s.dfg, x));
    if cond.is_equality() {
        return (constant & !possible != 0).then(|| s.dfg.bool(cond == IntCond::Ne));
    }
    let sign = 1 << (ty.bits() - 1);
    let (least, greatest) = if cond.is_signed() { (possible & sign, possible & !sign) } else { (0, possible) };
    let outcome = cond.holds(ty, least, constant);
    (outcome == cond.holds(ty, greatest, constant)).then(|| s.dfg.bool(outcome))
}

fn against_constant(s: &mut Simplifier<'_>, cond: IntCond, x: Value, constant: u128) -> Option<Value> {
    let Inst { op, ty, args: [a, b, c], .. } = s.dfg[x];
    match (cond, constant) {
        (IntCond::Ugt, 0) | (IntCond::Uge, 1) => return Some(s.icmp_imm(IntCond::Ne, x, 0)),
        (IntCond::Ule, 0) | (IntCond::Ult, 1) => return Some(s.icmp_imm(IntCond::Eq, x, 0)),
        _ => {}
    }
    match op {
        Op::ZExt | Op::SExt if s.dfg.ty(a) == Type::Bool => two_values(
            s,
            a,
            [if op == Op::ZExt { 1 } else { ty.mask() }, 0].map(|value| cond.holds(ty, value, constant)),
        ),
        Op::Select => {
            let values = [s.dfg.const_bits(b)?, s.dfg.const_bits(c)?];
            two_values(s, a, values.map(|value| cond.holds(ty, value, constant)))
        }
        Op::ZExt | Op::SExt => {
            let narrow = s.dfg.ty(a);
            let widened =
                if op == Op::ZExt { constant & narrow.mask() } else { narrow.signed(constant) as u128 & ty.mask() };
            let constant = (widened == constant).then(|| s.dfg.constant(narrow, constant))?;
            Some(s.icmp(narrowed(cond, op), a, constant))
        }
        Op::Sub | Op::Xor if constant == 0 && cond.is_equality() => Some(s.icmp(cond, a, b)),
        Op::Bitcast if constant == 0 && cond.is_equality() && s.dfg.ty(a) == Type::Ptr => Some(s.icmp_imm(cond, a, 0)),
        _ => None,
    }
}

/// The boolean that is `outcomes[0]` if `cond` holds, and `outcomes[1]` otherwise.
fn two_values(s: &mut Simplifier<'_>, cond: Value, outcomes: [bool; 2]) -> Option<Value> {
    let [if_true, if_false] = outcomes.map(|outcome| s.dfg.bool(outcome));
    Some(s.select(cond, if_true, if_false))
}

fn both_extended(s: &mut Simplifier<'_>, cond: IntCond, x: Value, y: Value) -> Option<Value> {
    let op = Some(s.dfg[x].op).filter(|op| matches!(op, Op::ZExt | Op::SExt))?;
    let (a, [b, ..]) = (s.dfg[x].args[0], s.operands(op, y)?);
    (s.dfg.ty(a) == s.dfg.ty(b) && s.dfg.ty(a) != Type::Bool).then(|| s.icmp(narrowed(cond, op), a, b))
}

/// The condition for two operands before they were extended.
fn narrowed(cond: IntCond, extension: Op) -> IntCond {
    match (extension, cond) {
        (Op::ZExt, IntCond::Slt) => IntCond::Ult,
        (Op::ZExt, IntCond::Sle) => IntCond::Ule,
        (Op::ZExt, IntCond::Sgt) => IntCond::Ugt,
        (Op::ZExt, IntCond::Sge) => IntCond::Uge,
        _ => cond,
    }
}
