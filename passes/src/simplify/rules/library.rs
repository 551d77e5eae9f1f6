//! Recognises calls of the C library, and has the rules for those that only read.

use super::memory::constant_data;
use super::{NO_FLAGS, Simplifier};
use rivus_ir_cfg::{Emit, Flags, Inst, IntCond, Op, Type, Value};

/// Longer strings are left to `strlen`, so that many calls on one string take linear time.
const LONGEST_MEASURED: usize = 4096;

/// The name of the function that a call leads to, unless this module defines it or the call must stay.
#[inline]
pub(super) fn callee_name<'a>(s: &Simplifier<'a>, call: &Inst) -> Option<&'a str> {
    let callee = &s.symbols[s.dfg.direct_callee_of(call)?];
    (!callee.defined && !call.flags.contains(Flags::MUST_TAIL)).then(|| callee.name())
}

/// The same, if the call only reads. `no_inline` marks one that may not be taken for the library's.
#[inline]
fn reader_name<'a>(s: &Simplifier<'a>, call: &Inst) -> Option<&'a str> {
    if call.flags & (Flags::READ_ONLY | Flags::NO_INLINE) == Flags::READ_ONLY { callee_name(s, call) } else { None }
}

/// `strlen` of a constant. Inlining makes many, such as one for each literal that becomes a `std::string`.
#[inline]
pub(super) fn constant_length(s: &mut Simplifier<'_>, call: &Inst) -> Option<Value> {
    let ("strlen", &[_, string], Type::I64) = (reader_name(s, call)?, s.dfg.args_of(call), call.ty) else {
        return None;
    };
    let data = constant_data(s.symbols, &s.dfg[string]).filter(|data| data.relocations.is_empty())?;
    let start = u64::try_from(s.dfg[string].offset()).ok()?;
    let is_end = |offset: u64| data.bytes.get(offset as usize).is_none_or(|&byte| byte == 0);
    let length = (start..data.size).take(LONGEST_MEASURED + 1).position(is_end)?;
    Some(s.int(Type::I64, length as i64))
}

/// Whether `memcmp` has found a few bytes equal, as a comparison of integers.
pub(super) fn short_comparison(s: &mut Simplifier<'_>, cond: IntCond, call: Value) -> Option<Value> {
    let &[function, left, right, length] = s.dfg.args(call) else { return None };
    let length = s.dfg.const_i64(length).filter(|length| (1..=16).contains(length))? as i32;
    let is_standard = matches!(reader_name(s, &s.dfg[call])?, "memcmp" | "bcmp");
    let key = [function, left, right, s.dfg.args(call)[3]];
    let written_before = s.memory.calls.get(&key, &s.scopes).filter(|latest| latest.value == call)?.written_before;
    let is_current =
        |start| s.memory.is_unchanged(&s.aliasing.location(s.dfg, start, 0, length as u32), written_before);
    let reads = |start| s.dfg.ty(start) == Type::Ptr && is_current(start);
    if !is_standard || !reads(left) || !reads(right) {
        return None;
    }
    // Two words, which may overlap.
    let ty = Type::int(8 << length.min(8).ilog2())?;
    let [low, high] = [0, length - ty.bytes() as i32].map(|offset| {
        let [left, right] = [left, right].map(|start| s.load(ty, start, offset, NO_FLAGS));
        s.binary(Op::Xor, left, right)
    });
    let difference = s.binary(Op::Or, low, high);
    Some(s.icmp_imm(cond, difference, 0))
}
