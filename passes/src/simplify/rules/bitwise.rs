//! Rules for logic, shifts and rotations.

use super::bytes::reassemble;
use super::{NO_FLAGS, Simplifier};
use rivus_ir_cfg::analysis::{is_non_negative, possible_bits};
use rivus_ir_cfg::{Emit, Flags, Inst, Op, Type, Value};

pub(super) fn logic(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let &Inst { op, ty, args: [x, y, _], .. } = inst;
    if let Some(constant) = s.constant(y) {
        return logic_with_constant(s, op, x, constant);
    }
    if x == y {
        return Some(if op == Op::Xor { s.int(ty, 0) } else { x });
    }
    // Two widened booleans are combined as booleans.
    if let (Some([a, ..]), Some([b, ..])) = (s.operands(Op::ZExt, x), s.operands(Op::ZExt, y))
        && (s.dfg.ty(a), s.dfg.ty(b)) == (Type::Bool, Type::Bool)
    {
        let narrow = s.binary(op, a, b);
        return Some(s.cast(Op::ZExt, ty, narrow));
    }
    (op == Op::Or).then(|| rotation(s, x, y).or_else(|| rotation(s, y, x)).or_else(|| reassemble(s, inst)))?
}

fn logic_with_constant(s: &mut Simplifier<'_>, op: Op, x: Value, constant: u128) -> Option<Value> {
    let ty = s.dfg.ty(x);
    if let Some((x, first)) = s.with_constant(op, x) {
        let combined = match op {
            Op::And => first & constant,
            Op::Or => first | constant,
            _ => first ^ constant,
        };
        return Some(s.apply(op, NO_FLAGS, x, combined));
    }
    let inner = s.dfg[x];
    match op {
        Op::And => match possible_bits(s.dfg, x) {
            possible if possible & constant == 0 => Some(s.int(ty, 0)),
            possible if possible & !constant == 0 => Some(x),
            _ => drop_masked_half(s, x, constant).map(|half| s.apply(Op::And, NO_FLAGS, half, constant)),
        },
        _ if constant == 0 => Some(x),
        Op::Or if constant == ty.mask() => Some(s.int(ty, -1)),
        Op::Xor if inner.op == Op::Icmp => Some(s.icmp(inner.int_cond().inverse(), inner.args[0], inner.args[1])),
        Op::Xor if inner.op == Op::Fcmp => Some(s.fcmp(inner.float_cond().inverse(), inner.args[0], inner.args[1])),
        _ => None,
    }
}

/// For `a | b` of which only the bits of `mask` matter, the one operand that has any of them.
pub(super) fn drop_masked_half(s: &Simplifier<'_>, value: Value, mask: u128) -> Option<Value> {
    let [a, b, _] = s.operands(Op::Or, value)?;
    [(a, b), (b, a)].into_iter().find(|&(_, other)| possible_bits(s.dfg, other) & mask == 0).map(|(half, _)| half)
}

/// `(x << n) | (x >> (width - n))` is a rotation, also with the counts the other way round.
fn rotation(s: &mut Simplifier<'_>, high: Value, low: Value) -> Option<Value> {
    let ([x, left, _], [same, right, _]) = (s.operands(Op::Shl, high)?, s.operands(Op::LShr, low)?);
    let width = u128::from(s.dfg.ty(x).bits());
    let unmasked = |count: Value| {
        s.with_constant(Op::And, count).filter(|&(_, mask)| mask == width - 1).map_or(count, |(count, _)| count)
    };
    let complements = |count: Value, other: Value| match (s.dfg.const_bits(count), s.dfg.const_bits(other)) {
        (Some(count), Some(other)) => count.wrapping_add(other) % width == 0,
        _ => s.operands(Op::Sub, unmasked(other)).is_some_and(|[whole, part, _]| {
            unmasked(part) == unmasked(count) && s.dfg.const_bits(whole).is_some_and(|whole| whole % width == 0)
        }),
    };
    let (op, count) = match x == same {
        true if complements(left, right) => (Op::Rotl, left),
        true if complements(right, left) => (Op::Rotr, right),
        _ => return None,
    };
    Some(s.binary(op, x, count))
}

pub(super) fn shift(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let &Inst { op, ty, args: [x, y, _], .. } = inst;
    let width = u128::from(ty.bits());
    if op == Op::AShr && is_non_negative(s.dfg, x) {
        return Some(s.emit(Inst::new(Op::LShr, ty, &[x, y]).with_flags(inst.flags)));
    }
    let Some(count) = s.constant(y) else {
        // The operation masks its count anyway.
        let (count, _) = s.with_constant(Op::And, y).filter(|(_, mask)| mask & (width - 1) == width - 1)?;
        return Some(s.binary(op, x, count));
    };
    if count == 0 {
        return Some(x);
    }
    if count >= width {
        return Some(s.apply(op, NO_FLAGS, x, count % width));
    }
    if let Some((x, first)) = s.with_constant(op, x) {
        return Some(match op {
            Op::Shl | Op::LShr if first + count >= width => s.int(ty, 0),
            Op::AShr => s.apply(op, NO_FLAGS, x, (first + count).min(width - 1)),
            _ => s.apply(op, NO_FLAGS, x, first + count),
        });
    }

    let undone = |inner: Op| s.with_constant(inner, x).filter(|&(_, first)| first == count).map(|(x, _)| x);
    match op {
        Op::Shl => {
            let original = undone(Op::LShr).or_else(|| undone(Op::AShr))?;
            Some(if s.has(Flags::EXACT, x) {
                original
            } else {
                s.apply(Op::And, NO_FLAGS, original, ty.mask() << count)
            })
        }
        Op::AShr => undone(Op::Shl).filter(|_| s.has(Flags::NSW, x)),
        Op::LShr if possible_bits(s.dfg, x) >> count == 0 => Some(s.int(ty, 0)),
        Op::LShr => match undone(Op::Shl) {
            Some(original) if s.has(Flags::NUW, x) => Some(original),
            Some(original) => Some(s.apply(Op::And, NO_FLAGS, original, ty.mask() >> count)),
            None => drop_masked_half(s, x, ty.mask() << count).map(|half| s.apply(op, NO_FLAGS, half, count)),
        },
        _ => None,
    }
}
