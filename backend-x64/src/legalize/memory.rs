//! Copying and filling memory: small constant lengths as loads and stores, and the rest as calls.

use super::expander::Expander;
use rivus_ir_cfg::{Emit, Flags, Inst, Op, Routine, Type, Value};
use smallvec::SmallVec;

/// The most full-width stores that replace a call. A move needs a register for each.
const MAX_MOVE_STORES: u32 = 8;
const MAX_STORES: u32 = 16;

/// The offset and type of each access.
type Pieces = SmallVec<[(i32, Type); MAX_STORES as usize]>;

impl Expander<'_> {
    pub(super) fn copy_memory(&mut self, inst: Inst) -> Value {
        let [destination, source, _] = inst.args;
        let may_overlap = inst.op == Op::MemMove;
        let Some(pieces) = self.pieces(&inst, Type::V128, if may_overlap { MAX_MOVE_STORES } else { MAX_STORES })
        else {
            return self.call_routine(
                if may_overlap { Routine::MemMove } else { Routine::MemCopy },
                Type::Ptr,
                &inst.args,
            );
        };
        for batch in pieces.chunks(if may_overlap { usize::MAX } else { 1 }) {
            let loaded: SmallVec<[Value; MAX_MOVE_STORES as usize]> =
                batch.iter().map(|&(offset, ty)| self.load(ty, source, offset, Flags::empty())).collect();
            for (&(offset, _), value) in batch.iter().zip(loaded) {
                self.store(destination, offset, value, Flags::empty());
            }
        }
        Value::NONE
    }

    pub(super) fn fill_memory(&mut self, inst: Inst) -> Value {
        const ONE_IN_EACH_BYTE: u128 = u128::MAX / 0xff;
        let [destination, byte, length] = inst.args;
        let known = self.dfg().const_bits(byte);
        let Some(pieces) = self.pieces(&inst, if known.is_some() { Type::V128 } else { Type::I64 }, MAX_STORES) else {
            let byte = self.widen(false, Type::I32, byte);
            return self.call_routine(Routine::MemSet, Type::Ptr, &[destination, byte, length]);
        };
        let mut pattern = None;
        for (offset, ty) in pieces {
            let value = match known {
                Some(byte) => self.constant(ty, byte * ONE_IN_EACH_BYTE),
                None => {
                    let pattern = *pattern.get_or_insert_with(|| {
                        let word = self.widen(false, Type::I64, byte);
                        self.binary_imm(Op::Mul, word, ONE_IN_EACH_BYTE as i64)
                    });
                    self.resize(Op::ZExt, ty, pattern)
                }
            };
            self.store(destination, offset, value, Flags::empty());
        }
        Value::NONE
    }

    /// Covers the instruction's length with at most `limit` accesses, of which the last may overlap the one before.
    fn pieces(&self, inst: &Inst, widest: Type, limit: u32) -> Option<Pieces> {
        let length = u32::try_from(self.dfg().const_bits(inst.args[2])?).ok()?;
        if length > limit * widest.bytes() || !inst.flags.is_plain() {
            return None;
        }
        let mut pieces = Pieces::new();
        let mut done = 0;
        while done < length {
            let size = (length - done).next_power_of_two().min(widest.bytes()).min(1 << length.ilog2());
            let offset = done.min(length - size);
            pieces.push((offset as i32, Type::int(size * 8).filter(|_| size < widest.bytes()).unwrap_or(widest)));
            done = offset + size;
        }
        Some(pieces)
    }
}
