//! Rules that follow single bytes through shifts, masks and `or`s.
//!
//! C puts integers together from neighbouring bytes of memory. Rust packs small structs into integers to pass them, and
//! takes them apart again.

use super::{NO_FLAGS, Simplifier};
use rivus_ir_cfg::{Dfg, Emit, Inst, Op, Type, Value};

/// The most instructions that one search looks through.
const BUDGET: u32 = 32;

/// For each byte of an integer, lowest first, the value and the byte of it that it is; `None` for a zero.
type Bytes = [Option<(Value, usize)>; 8];

/// An `or` of bytes that lie side by side in one value, or in memory.
pub(super) fn reassemble(s: &mut Simplifier<'_>, or: &Inst) -> Option<Value> {
    let bytes = trace(s.dfg, or, &mut { BUDGET })?;
    let first = bytes.iter().position(Option::is_some)?;
    let count = bytes[first..].iter().take_while(|byte| byte.is_some()).count();
    let ty = Type::int(count as u32 * 8).filter(|_| bytes[first + count..].iter().all(Option::is_none))?;
    let run = &bytes[first..first + count];
    let whole = one_load(s, run, ty).or_else(|| part_of_one_value(s, run, ty))?;
    let widened = s.resize(Op::ZExt, or.ty, whole);
    Some(s.binary_imm(Op::Shl, widened, first as i64 * 8))
}

/// A `trunc` that takes out of an integer what was packed into it.
pub(super) fn unpack(s: &mut Simplifier<'_>, trunc: &Inst) -> Option<Value> {
    let packed = s.with_constant(Op::LShr, trunc.args[0]).map_or(trunc.args[0], |(packed, _)| packed);
    if !matches!(s.dfg[packed].op, Op::Or | Op::Shl) {
        return None;
    }
    let bytes = trace(s.dfg, trunc, &mut { BUDGET })?;
    bytes[0].filter(|&(source, _)| source != packed)?;
    part_of_one_value(s, &bytes[..trunc.ty.bytes() as usize], trunc.ty)
}

fn part_of_one_value(s: &mut Simplifier<'_>, run: &[Option<(Value, usize)>], ty: Type) -> Option<Value> {
    let (source, lowest) = run[0]?;
    (lowest..).zip(run).all(|(index, &byte)| byte == Some((source, index))).then(|| {
        let shifted = s.binary_imm(Op::LShr, source, lowest as i64 * 8);
        s.resize(Op::ZExt, ty, shifted)
    })
}

/// Loads bytes that several loads have read and that are still in memory, with a byte swap if need be.
fn one_load(s: &mut Simplifier<'_>, run: &[Option<(Value, usize)>], ty: Type) -> Option<Value> {
    let first = run[0]?.0;
    let (address, mut offsets) = (s.dfg[first].args[0], [0; 8]);
    for (&(source, index), offset) in run.iter().flatten().zip(&mut offsets) {
        let load =
            Some(&s.dfg[source]).filter(|it| it.op == Op::Load && it.flags.is_plain() && it.args[0] == address)?;
        s.contents(&s.aliasing.accessed_by(s.dfg, load)).filter(|&current| current == source)?;
        *offset = i64::from(load.offset()) + index as i64;
    }
    let offsets = &offsets[..run.len()];
    let steps_by = |step: i64| offsets.windows(2).all(|pair| pair[1] - pair[0] == step);
    if run.iter().flatten().all(|&(source, _)| source == first) && steps_by(1) || !steps_by(1) && !steps_by(-1) {
        return None;
    }
    let loaded = s.load(ty, address, (*offsets.iter().min()?).try_into().ok()?, NO_FLAGS);
    Some(if steps_by(1) { loaded } else { s.unary(Op::Bswap, loaded) })
}

/// Where the bytes of an instruction's result come from, if it only moves whole bytes.
fn trace(dfg: &Dfg, inst: &Inst, budget: &mut u32) -> Option<Bytes> {
    let is_traced = |ty: Type| ty.is_int() && ty.bits() <= 64;
    let moves_bytes = matches!(inst.op, Op::ZExt | Op::Trunc | Op::Shl | Op::LShr | Op::And | Op::Or | Op::Bswap);
    if !moves_bytes || !is_traced(inst.ty) || !is_traced(dfg.ty(inst.args[0])) {
        return None;
    }
    *budget = budget.checked_sub(1)?;
    let size = inst.ty.bytes() as usize;
    let mut operand = |index: usize| {
        let value = inst.args[index];
        let own = |byte: usize| (byte < dfg.ty(value).bytes() as usize).then_some((value, byte));
        trace(dfg, &dfg[value], budget).unwrap_or_else(|| std::array::from_fn(own))
    };
    let shift = || dfg.const_bits(inst.args[1]).filter(|&bits| bits % 8 == 0 && bits < inst.ty.bits().into());
    let mut bytes = [None; 8];
    match inst.op {
        Op::Shl => {
            let shift = shift()? as usize / 8;
            bytes[shift..size].copy_from_slice(&operand(0)[..size - shift]);
        }
        Op::LShr => {
            let shift = shift()? as usize / 8;
            bytes[..size - shift].copy_from_slice(&operand(0)[shift..size]);
        }
        Op::And => {
            let mask = dfg.const_bits(inst.args[1])?.to_le_bytes();
            mask.iter().all(|byte| matches!(byte, 0 | 0xff)).then_some(())?;
            bytes = operand(0);
            bytes.iter_mut().zip(mask).for_each(|(byte, mask)| *byte = byte.filter(|_| mask != 0));
        }
        Op::Or => {
            bytes = operand(1);
            for (byte, other) in bytes.iter_mut().zip(operand(0)) {
                *byte = if byte.is_some() && other.is_some() { return None } else { byte.or(other) };
            }
        }
        _ => bytes[..size].copy_from_slice(&operand(0)[..size]),
    }
    if inst.op == Op::Bswap {
        bytes[..size].reverse();
    }
    Some(bytes)
}
