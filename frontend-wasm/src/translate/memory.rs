//! Loads, stores and the other instructions on memory.

use super::Bulk;
use super::emitter::Sandboxed;
use super::function::Translator;
use crate::contract::{FIRST_CHECKED_OFFSET, Service, header};
use crate::{PAGE_SIZE, Trap};
use rivus_ir_cfg::{Emit, EmitVector, IntCond, Lanes, Op, Type, Value};
use smallvec::SmallVec;
use wasmparser::{MemArg, Operator};

/// A copy or a fill of a constant length up to this becomes loads and stores.
const LONGEST_INLINE: u128 = 128;

impl Translator<'_> {
    /// Translates a scalar instruction on memory, and says whether it is one.
    #[inline]
    pub fn memory(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        use Type::*;
        match *operator {
            I32Load { memarg } => self.load_whole(memarg, I32),
            I64Load { memarg } => self.load_whole(memarg, I64),
            F32Load { memarg } => self.load_whole(memarg, F32),
            F64Load { memarg } => self.load_whole(memarg, F64),
            I32Load8S { memarg } => self.load_as(memarg, I8, Op::SExt, I32),
            I32Load8U { memarg } => self.load_as(memarg, I8, Op::ZExt, I32),
            I32Load16S { memarg } => self.load_as(memarg, I16, Op::SExt, I32),
            I32Load16U { memarg } => self.load_as(memarg, I16, Op::ZExt, I32),
            I64Load8S { memarg } => self.load_as(memarg, I8, Op::SExt, I64),
            I64Load8U { memarg } => self.load_as(memarg, I8, Op::ZExt, I64),
            I64Load16S { memarg } => self.load_as(memarg, I16, Op::SExt, I64),
            I64Load16U { memarg } => self.load_as(memarg, I16, Op::ZExt, I64),
            I64Load32S { memarg } => self.load_as(memarg, I32, Op::SExt, I64),
            I64Load32U { memarg } => self.load_as(memarg, I32, Op::ZExt, I64),
            I32Store { memarg } | I64Store32 { memarg } => self.store_as(memarg, I32),
            I32Store8 { memarg } | I64Store8 { memarg } => self.store_as(memarg, I8),
            I32Store16 { memarg } | I64Store16 { memarg } => self.store_as(memarg, I16),
            I64Store { memarg } => self.store_as(memarg, I64),
            F32Store { memarg } => self.store_as(memarg, F32),
            F64Store { memarg } => self.store_as(memarg, F64),

            MemorySize { .. } => self.apply(|this, []| {
                let bytes = this.builder.header_load(I64, header!(size));
                let pages = this.binary_imm(Op::LShr, bytes, PAGE_SIZE.ilog2().into());
                this.cast(Op::Trunc, I32, pages)
            }),
            MemoryGrow { .. } => self.serve(Service::MemoryGrow, &[], 1, &[I32]),
            MemoryInit { data_index, .. } => self.serve(Service::MemoryInit, &[data_index], 3, &[]),
            DataDrop { data_index } => self.serve(Service::DataDrop, &[data_index], 0, &[]),
            MemoryCopy { .. } => self.copy(),
            MemoryFill { .. } => self.fill(),
            _ => return false,
        }
        true
    }

    #[inline]
    pub fn read(&mut self, memarg: MemArg, ty: Type, index: Value) -> Value {
        let (index, offset) = self.place(memarg, index);
        self.segment_load(ty, index, offset)
    }

    #[inline]
    pub fn write(&mut self, memarg: MemArg, index: Value, value: Value) {
        let (index, offset) = self.place(memarg, index);
        self.segment_store(index, offset, value);
    }

    pub fn store_as(&mut self, memarg: MemArg, stored: Type) {
        let [index, value] = self.pop();
        let value = self.resize(Op::ZExt, stored, value);
        self.write(memarg, index, value);
    }

    #[inline]
    pub fn load_whole(&mut self, memarg: MemArg, ty: Type) {
        self.apply(|this, [index]| this.read(memarg, ty, index));
    }

    fn load_as(&mut self, memarg: MemArg, stored: Type, extend: Op, ty: Type) {
        self.apply(|this, [index]| {
            let value = this.read(memarg, stored, index);
            this.cast(extend, ty, value)
        });
    }

    /// An index and an offset that cannot reach past the addresses that are kept for the memory.
    #[inline]
    fn place(&mut self, memarg: MemArg, index: Value) -> (Value, i32) {
        if memarg.offset < FIRST_CHECKED_OFFSET {
            return (index, memarg.offset as i32);
        }
        let wraps = self.icmp_imm(IntCond::Ugt, index, i64::from(u32::MAX) - memarg.offset as i64);
        self.builder.trap_if(wraps, Trap::MemoryOutOfBounds);
        (self.binary_imm(Op::Add, index, memarg.offset as i64), 0)
    }

    fn copy(&mut self) {
        let Some((ty, offsets)) = self.pieces() else { return self.call_helper(Bulk::Copy) };
        let [to, from, _] = self.pop();
        // The ranges may overlap, so all is read before any is written.
        let values: SmallVec<[Value; 8]> = offsets.iter().map(|&offset| self.segment_load(ty, from, offset)).collect();
        offsets.into_iter().zip(values).for_each(|(offset, value)| self.segment_store(to, offset, value));
    }

    fn fill(&mut self) {
        let Some((ty, offsets)) = self.pieces() else { return self.call_helper(Bulk::Fill) };
        let [to, byte, _] = self.pop();
        let value = match self.dfg().const_bits(byte) {
            Some(byte) => self.dfg_mut().constant(ty, Lanes::I8x16.splat(byte)),
            None => {
                let byte = self.cast(Op::Trunc, Type::I8, byte);
                let vector = self.on_lanes(Op::Splat, Lanes::I8x16, &[byte]);
                Lanes::of(ty).map_or(vector, |lanes| self.extract_lane(lanes, vector, 0))
            }
        };
        offsets.into_iter().for_each(|offset| self.segment_store(to, offset, value));
    }

    /// The accesses that cover the length on top of the stack, if it is a small constant. The last byte comes first,
    /// so that nothing is written unless all can be.
    fn pieces(&self) -> Option<(Type, SmallVec<[i32; 8]>)> {
        let length =
            self.dfg().const_bits(*self.stack.last()?).filter(|length| (1..=LONGEST_INLINE).contains(length))?;
        let ty = [Type::I8, Type::I16, Type::I32, Type::I64, Type::V128][length.ilog2().min(4) as usize];
        let last = length as i32 - ty.bytes() as i32;
        Some((ty, [last].into_iter().chain((0..last).step_by(ty.bytes() as usize)).collect()))
    }

    fn call_helper(&mut self, bulk: Bulk) {
        let helper = self.declarations.bulk.expect("the module has a memory")[bulk as usize];
        let helper = self.dfg_mut().symbol_addr(helper, 0);
        self.call_with_stack(helper, &self.declarations.bulk_signature);
    }
}
