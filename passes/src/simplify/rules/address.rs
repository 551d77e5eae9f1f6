//! Rules for addresses. They move constants outwards, where a load or store takes them as its offset.

use super::{NO_FLAGS, Simplifier};
use rivus_ir_cfg::{Dfg, Emit, Flags, Inst, Op, Type, Value};

/// Moves a constant that is added to the address of a load or store into its offset.
#[inline]
pub(super) fn absorb_offset(dfg: &mut Dfg, access: &mut Inst) -> bool {
    let address = &dfg[access.args[0]];
    if address.op == Op::PtrAdd
        && let Some(constant) = dfg.const_i64(address.args[1])
        && let Ok(offset) = constant.saturating_add(access.offset().into()).try_into()
    {
        access.args[0] = address.args[0];
        access.set_offset(offset);
        return true;
    }
    false
}

pub(super) fn ptr_add(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let [base, offset, _] = inst.args;
    let displaced = s.with_constant(Op::PtrAdd, base).map(|(base, constant)| (base, constant as i64));
    if let Some(constant) = s.constant(offset).map(|constant| constant as i64) {
        return match displaced {
            _ if constant == 0 => Some(base),
            Some((base, first)) => Some(s.ptr_offset(base, first.wrapping_add(constant))),
            None => s.dfg.offset_leaf(base, constant),
        };
    }
    let (base, offset, constant) = match displaced {
        Some((base, constant)) => (base, offset, constant),
        None => without_constant(s, offset).map(|(offset, constant)| (base, offset, constant))?,
    };
    let indexed = s.binary(Op::PtrAdd, base, offset);
    Some(s.ptr_offset(indexed, constant))
}

/// Splits an offset such as `(i + 1) * 8` into a variable part and a small constant.
fn without_constant(s: &mut Simplifier<'_>, offset: Value) -> Option<(Value, i64)> {
    let scaling = [Op::Shl, Op::Mul].into_iter().find_map(|op| Some((op, s.with_constant(op, offset)?)));
    let (index, factor) = match scaling {
        Some((Op::Shl, (index, count))) => (index, 1i64 << (count % 64)),
        Some((_, (index, factor))) => (index, factor as i64),
        None => (offset, 1),
    };
    // A sum that does not wrap can be extended term by term.
    let (extension, sum, promise) = match s.dfg[index] {
        Inst { op: Op::SExt, args: [sum, ..], .. } => (Op::SExt, sum, Flags::NSW),
        Inst { op: Op::ZExt, args: [sum, ..], .. } => (Op::ZExt, sum, Flags::NUW),
        _ => (Op::SExt, index, NO_FLAGS),
    };
    let (term, addend) = s.with_constant(Op::Add, sum).filter(|_| s.has(promise, sum))?;
    let addend = if extension == Op::SExt { s.dfg.ty(sum).signed(addend) } else { addend as i128 };
    let constant = i32::try_from(addend * i128::from(factor)).ok()?;

    let term = s.resize(extension, Type::I64, term);
    Some((s.binary_imm(Op::Mul, term, factor), constant.into()))
}

/// How far two pointers, or the bits of two, are past one base.
pub(super) fn offsets_from_one_base(s: &mut Simplifier<'_>, x: Value, y: Value) -> Option<[Value; 2]> {
    let pointer = |value: Value| {
        Some(s.operands(Op::Bitcast, value).map_or(value, |[inner, ..]| inner)).filter(|&it| s.dfg.ty(it) == Type::Ptr)
    };
    let (x, y) = (pointer(x)?, pointer(y)?);
    let (first, second) = (s.dfg[x], s.dfg[y]);
    let start = |leaf: &Inst| (leaf.op, leaf.imm >> 32);
    Some(match (s.operands(Op::PtrAdd, x), s.operands(Op::PtrAdd, y)) {
        (Some([base, offset, _]), _) if base == y => [offset, s.int(Type::I64, 0)],
        (_, Some([base, offset, _])) if base == x => [s.int(Type::I64, 0), offset],
        (Some([base, first, _]), Some([same, second, _])) if base == same => [first, second],
        _ if matches!(first.op, Op::SymbolAddr | Op::SlotAddr) && start(&first) == start(&second) => {
            [first, second].map(|leaf| s.int(Type::I64, leaf.offset().into()))
        }
        _ => return None,
    })
}
