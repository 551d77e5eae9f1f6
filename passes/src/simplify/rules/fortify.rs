//! Rules for what `_FORTIFY_SOURCE` makes of the C library's functions: calls that also take the size of their target.

use super::Simplifier;
use rivus_ir_cfg::{Emit, Inst, Op, Type, Value};

/// The room that is left in a slot, or in data that the linker cannot replace.
pub(super) fn object_size(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let start = s.aliasing.location(s.dfg, inst.args[0], 0, 0);
    let size = s.aliasing.size_of(s.dfg, start.base)?;
    let left = u64::try_from(start.offset).map_or(0, |offset| size.saturating_sub(offset));
    Some(s.dfg.constant(Type::I64, left.into()))
}

/// Turns a checked copy or fill whose check cannot fail into a plain one.
pub(super) fn checked_call(s: &mut Simplifier<'_>, call: &Inst, name: &str) -> Option<Value> {
    let &[_, destination, source, length, room] = s.dfg.args_of(call) else { return None };
    let room = s.dfg.const_i64(room)? as u64;
    let (op, source_type) = match name {
        "__memcpy_chk" => (Op::MemCopy, Type::Ptr),
        "__memmove_chk" => (Op::MemMove, Type::Ptr),
        "__memset_chk" => (Op::MemSet, Type::I32),
        _ => return None,
    };
    let passed = s.dfg.signature(call).params.iter().map(|param| param.ty);
    let is_as_in_c = passed.eq([Type::Ptr, source_type, Type::I64, Type::I64]) && call.ty == Type::Ptr;
    let fits = room == u64::MAX || s.dfg.const_i64(length).is_some_and(|length| length as u64 <= room);
    if !is_as_in_c || s.dfg.signature(call).has_live_values() || !fits {
        return None;
    }
    let source = if op == Op::MemSet { s.cast(Op::Trunc, Type::I8, source) } else { source };
    s.emit(Inst::new(op, Type::Void, &[destination, source, length]));
    Some(destination)
}
