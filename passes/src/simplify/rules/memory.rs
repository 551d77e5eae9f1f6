//! Rules for loads of constants, and for copies and fills that fit a register.

use super::{NO_FLAGS, Simplifier};
use rivus_ir_cfg::{Emit, Inst, Op, SymbolKind, Type, Value};

/// Reads a constant data object.
#[inline]
pub(super) fn load(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let address = &s.dfg[inst.args[0]];
    let symbol = &s.symbols[address.symbol_of(Op::SymbolAddr)?];
    let SymbolKind::Data(data) = &symbol.kind else { return None };
    let start = u64::try_from(i64::from(address.offset()) + i64::from(inst.offset())).ok()?;
    let end = start + u64::from(inst.ty.bytes());
    if !data.read_only || !symbol.is_definitive() || !inst.flags.is_plain() || end > data.size || inst.ty == Type::V256
    {
        return None;
    }

    let first_relocation = data.relocations.partition_point(|relocation| relocation.offset + 8 <= start);
    if let Some(relocation) = data.relocations.get(first_relocation).filter(|relocation| relocation.offset < end) {
        let is_whole = relocation.offset == start && inst.ty == Type::Ptr && relocation.label.is_none();
        let addend = i32::try_from(relocation.addend).ok().filter(|_| is_whole)?;
        return Some(s.dfg.symbol_addr(relocation.symbol, addend));
    }
    let bytes = (start..end).rev().map(|offset| data.bytes.get(offset as usize).copied().unwrap_or(0));
    Some(s.dfg.constant(inst.ty, bytes.fold(0, |bits, byte| bits << 8 | u128::from(byte))))
}

/// Turns a copy or fill of 1, 2, 4 or 8 bytes into a store, and drops one of none. The value that it gives is unused.
pub(super) fn block(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let [destination, source, length] = inst.args;
    let bytes = s.dfg.const_bits(length).filter(|&bytes| bytes <= 8 && inst.flags.is_plain())?;
    if bytes > 0 {
        let ty = Type::int(bytes as u32 * 8)?;
        let value = match inst.op {
            Op::MemSet => s.dfg.constant(ty, u128::from_le_bytes([s.dfg.const_bits(source)? as u8; 16])),
            _ => s.load(ty, source, 0, NO_FLAGS),
        };
        s.store(destination, 0, value, NO_FLAGS);
    }
    Some(length)
}
