//! Rules for changes of width and type.

use super::bitwise::drop_masked_half;
use super::{NO_FLAGS, Simplifier};
use rivus_ir_cfg::analysis::{is_non_negative, possible_bits};
use rivus_ir_cfg::{Emit, Flags, Inst, IntCond, Op, Type, Value};

pub(super) fn extend(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let &Inst { op, ty, args: [narrow, ..], .. } = inst;
    let inner = s.dfg[narrow];
    let x = inner.args[0];
    match (op, inner.op) {
        (_, Op::ZExt) | (Op::SExt, Op::SExt) => Some(s.cast(inner.op, ty, x)),
        (Op::SExt, _) if is_non_negative(s.dfg, narrow) => Some(s.cast(Op::ZExt, ty, narrow)),
        // A small scale on the outside can become part of an address.
        (Op::SExt, Op::Shl) if ty == Type::I64 && s.has(Flags::NSW, narrow) => {
            let count = s.dfg.const_bits(inner.args[1]).filter(|&count| count <= 3)?;
            let wide = s.cast(op, ty, x);
            Some(s.apply(Op::Shl, Flags::NSW, wide, count))
        }
        // Dropping bits that are clear changes nothing.
        (Op::ZExt, Op::Trunc) if possible_bits(s.dfg, x) <= inner.ty.mask() => Some(s.resize(Op::ZExt, ty, x)),
        (Op::ZExt, Op::Trunc) if s.dfg.ty(x) == ty => Some(s.apply(Op::And, NO_FLAGS, x, inner.ty.mask())),
        _ => None,
    }
}

pub(super) fn truncate(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let &Inst { ty, args: [wide, ..], .. } = inst;
    let inner = s.dfg[wide];
    let [x, y, _] = inner.args;
    let is_widened = |s: &Simplifier<'_>, value: Value| match s.dfg[value].op {
        Op::ZExt | Op::SExt => s.dfg.ty(s.dfg[value].args[0]) == ty,
        op => op == Op::Const,
    };
    match inner.op {
        Op::ZExt | Op::SExt | Op::Trunc => Some(s.resize(inner.op, ty, x)),
        Op::And if s.dfg.const_bits(y).is_some_and(|mask| mask & ty.mask() == ty.mask()) => {
            Some(s.cast(Op::Trunc, ty, x))
        }
        Op::Or if let Some(half) = drop_masked_half(s, wide, ty.mask()) => Some(s.cast(Op::Trunc, ty, half)),
        _ if ty == Type::Bool => (possible_bits(s.dfg, wide) <= 1).then(|| s.icmp_imm(IntCond::Ne, wide, 0)),
        // C widens small operands first; the low bits of the result do not depend on that.
        Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor if is_widened(s, x) && is_widened(s, y) => {
            let [x, y] = [x, y].map(|operand| s.cast(Op::Trunc, ty, operand));
            Some(s.binary(inner.op, x, y))
        }
        _ => super::bytes::unpack(s, inst),
    }
}

pub(super) fn bitcast(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let operand = inst.args[0];
    if s.dfg.ty(operand) == inst.ty {
        return Some(operand);
    }
    let [original, ..] = s.operands(Op::Bitcast, operand)?;
    Some(s.bitcast(inst.ty, original))
}
