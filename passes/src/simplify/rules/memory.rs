//! Rules for loads, stores, copies and fills.

use super::{NO_FLAGS, Simplifier};
use crate::analysis::{Base, Location};
use crate::simplify::memory::Note;
use rivus_ir_cfg::{Data, Emit, EmitVector, Inst, Lanes, Op, SymbolKind, Symbols, Type, Value};

#[inline]
pub(super) fn load(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    if !s.memory.has_copies() || !inst.flags.is_plain() {
        return constant(s, inst);
    }
    match original_of(s, &s.aliasing.accessed_by(s.dfg, inst)) {
        Some(original) => Some(s.load(inst.ty, original, 0, NO_FLAGS)),
        None => constant(s, inst),
    }
}

/// Where some bytes of a slot were copied from, if they are unchanged in both places. Reading them there may leave the
/// copy without a use.
fn original_of(s: &mut Simplifier<'_>, read: &Location) -> Option<Value> {
    let (read, index) = match read.base {
        Base::Pointer(sum) => {
            let [start, index, _] = s.operands(Op::PtrAdd, sum)?;
            (s.aliasing.location(s.dfg, start, 0, 0), Some((index, read.offset)))
        }
        _ => (*read, None),
    };
    let Base::Slot(slot) = read.base else { return None };
    let Note { value: copy, written_before } = s.memory.copies.get(&slot, &s.scopes)?;
    let [to, from, length] = s.dfg[copy].args;
    let [target, source] = [to, from].map(|start| s.aliasing.range(s.dfg, start, length));
    // An index may lead anywhere in the slot.
    let needed = if index.is_some() { read.first_bytes(s.dfg.slots[slot].size) } else { read };
    let is_unchanged = |location| s.memory.is_unchanged(location, written_before);
    if !target.covers(&needed) || !is_unchanged(&needed) || !is_unchanged(&source) {
        return None;
    }
    let start = s.ptr_offset(from, read.offset - target.offset + index.map_or(0, |(_, offset)| offset));
    Some(index.map_or(start, |(index, _)| s.binary(Op::PtrAdd, start, index)))
}

/// Drops a store of nothing in particular, and splits that of a vector which was made only to be stored.
/// The value that it gives is unused.
#[inline]
pub(super) fn store(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let ([address, value, _], stored) = (inst.args, &s.dfg[inst.args[1]]);
    let is_half = |inst: &Inst| inst.op == Op::InsertLane && inst.lanes() == Lanes::I64x2;
    let is_scalars =
        |inst: &Inst| is_half(inst) && (is_half(&s.dfg[inst.args[0]]) || s.constant(inst.args[0]).is_some());
    if !inst.flags.is_plain() || stored.op != Op::Undef && !is_scalars(stored) {
        return None;
    }
    if stored.op != Op::Undef {
        for (lane, offset) in [inst.offset(), inst.offset().checked_add(8)?].into_iter().enumerate() {
            let half = s.extract_lane(Lanes::I64x2, value, lane);
            s.store(address, offset, half, NO_FLAGS);
        }
    }
    Some(value)
}

/// Reads half of a vector from where it was loaded, if it is still there.
pub(super) fn lane_of_load(s: &mut Simplifier<'_>, extract: &Inst) -> Option<Value> {
    let load = Some(s.dfg[extract.args[0]]).filter(|load| load.flags.is_plain() && extract.lanes() == Lanes::I64x2)?;
    s.contents(&s.aliasing.accessed_by(s.dfg, &load)).filter(|&current| current == extract.args[0])?;
    Some(s.load(Type::I64, load.args[0], load.offset().checked_add(8 * extract.lane() as i32)?, NO_FLAGS))
}

/// The data object that an address is in, if neither the program nor the linker can change it.
#[inline]
pub(super) fn constant_data<'a>(symbols: &'a Symbols, address: &Inst) -> Option<&'a Data> {
    let symbol = &symbols[address.symbol_of(Op::SymbolAddr)?];
    let SymbolKind::Data(data) = &symbol.kind else { return None };
    (data.read_only && symbol.is_definitive()).then_some(data)
}

/// Reads a constant data object.
#[inline]
fn constant(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let address = &s.dfg[inst.args[0]];
    let data = constant_data(s.symbols, address)?;
    let start = u64::try_from(i64::from(address.offset()) + i64::from(inst.offset())).ok()?;
    let end = start + u64::from(inst.ty.bytes());
    if !inst.flags.is_plain() || end > data.size || inst.ty == Type::V256 {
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

/// Turns a copy or fill of 1, 2, 4 or 8 bytes into a store, drops one of none, and makes a copy of a
/// copy from the original. The value that it gives is unused.
pub(super) fn block(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let [destination, source, length] = inst.args;
    if inst.op != Op::MemSet && s.memory.has_copies() && inst.flags.is_plain() {
        let [written, read] = [destination, source].map(|start| s.aliasing.range(s.dfg, start, length));
        if let Some(original) = original_of(s, &read) {
            let may_overlap = written.may_overlap(&s.aliasing.range(s.dfg, original, length));
            let op = if may_overlap { Op::MemMove } else { Op::MemCopy };
            return Some(s.emit(Inst::new(op, Type::Void, &[destination, original, length])));
        }
    }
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
