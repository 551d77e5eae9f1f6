//! Turns an integer that is put together from neighbouring bytes into one load, with a byte swap if need be.

use super::{NO_FLAGS, Simplifier};
use rivus_ir_cfg::{Emit, Inst, Op, Type, Value};

/// How deep the shifts and `or`s may nest.
const DEPTH: u32 = 10;

/// For each byte of a value, lowest first, its offset from a common address; `None` for a zero.
type Bytes = [Option<i32>; 8];

pub(super) fn combine_loads(s: &mut Simplifier<'_>, or: &Inst) -> Option<Value> {
    if or.ty.bits() > 64 || !or.ty.is_int() {
        return None;
    }
    let mut address = None;
    let bytes = trace(s, or, &mut address, DEPTH)?;
    let first = bytes.iter().position(Option::is_some)?;
    let count = bytes[first..].iter().take_while(|byte| byte.is_some()).count();
    let ty = Type::int(count as u32 * 8).filter(|_| count > 1 && bytes[first + count..].iter().all(Option::is_none))?;

    let run = || bytes[first..first + count].iter().flatten().map(|&offset| i64::from(offset));
    let steps_by = |step: i64| run().zip(run().skip(1)).all(|(offset, next)| next - offset == step);
    let is_swapped = steps_by(-1);
    if !is_swapped && !steps_by(1) {
        return None;
    }
    let loaded = s.load(ty, address?, run().min()? as i32, NO_FLAGS);
    let ordered = if is_swapped { s.unary(Op::Bswap, loaded) } else { loaded };
    let widened = s.resize(Op::ZExt, or.ty, ordered);
    Some(s.binary_imm(Op::Shl, widened, first as i64 * 8))
}

/// Where the bytes of a value come from, if all are zero or still in memory near one address.
fn trace(s: &Simplifier<'_>, inst: &Inst, address: &mut Option<Value>, depth: u32) -> Option<Bytes> {
    let size = inst.ty.bytes() as usize;
    let mut operand = |index: usize| {
        let value = inst.args[index];
        let inner = &s.dfg[value];
        let is_current = || s.contents(&s.aliasing.accessed_by(s.dfg, inner)) == Some(value);
        let is_traceable =
            depth > 0 && inner.ty.is_int() && (inner.op != Op::Load || inner.flags.is_plain() && is_current());
        is_traceable.then(|| trace(s, inner, address, depth - 1))?
    };
    let mut bytes = [None; 8];
    match inst.op {
        Op::ZExt => bytes = operand(0)?,
        Op::Shl => {
            let shift = s.dfg.const_bits(inst.args[1]).filter(|bits| bits % 8 == 0 && *bits < inst.ty.bits().into())?
                as usize
                / 8;
            bytes[shift..size].copy_from_slice(&operand(0)?[..size - shift]);
        }
        Op::Bswap => {
            bytes = operand(0)?;
            bytes[..size].reverse();
        }
        Op::Or => {
            bytes = operand(1)?;
            for (byte, other) in bytes.iter_mut().zip(operand(0)?) {
                if byte.is_some() && other.is_some() {
                    return None;
                }
                *byte = byte.or(other);
            }
        }
        Op::Load if *address.get_or_insert(inst.args[0]) == inst.args[0] => {
            for (index, byte) in (0..).zip(&mut bytes[..size]) {
                *byte = Some(inst.offset().checked_add(index)?);
            }
        }
        _ => return None,
    }
    Some(bytes)
}
