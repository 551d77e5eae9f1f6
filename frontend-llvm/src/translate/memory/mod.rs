//! Stack slots, loads and stores.

pub mod addresses;
mod atomics;

use super::numbers::bits::Bits;
use super::numbers::integers::{container, is_ordinary};
use super::values::one;
use super::vectors::lanes_of;
use super::{Translator, require_type};
use crate::error::Result;
use crate::records::{Instruction, Operand, TypeId};
use rivus_ir_cfg::{Block, Emit, Flags, Inst, Op, SlotData, Type, Value, Values};

impl Translator<'_> {
    pub fn alloca(&mut self, element: TypeId, align: u32, count: &Operand) -> Result<Value> {
        let layout = self.types.check_sized(element)?;
        let align = if align == 0 { layout.align } else { align };
        require_type(self.types, count.ty.is_int(), "an integer", count.ty)?;
        let fixed_size = self.body.number(count).and_then(|count| count.checked_mul(layout.size.into()));
        if let (Some(Ok(size)), Block::ENTRY) = (fixed_size.map(i32::try_from), self.source) {
            return Ok(self.new_slot(size as u32, align));
        }
        let count = self.int64(count, false)?;
        let size = self.scale(count, layout.size, Flags::empty());
        Ok(self.emit(Inst::new(Op::Alloca, Type::Ptr, &[size]).with_imm(align.into())))
    }

    /// The address of a new stack slot.
    pub fn new_slot(&mut self, size: u32, align: u32) -> Value {
        let slot = self.dfg_mut().slots.push(SlotData { size, align });
        self.dfg_mut().slot_addr(slot, 0)
    }

    /// The same for what has to go through memory. `size` is a power of two.
    pub fn temporary(&mut self, size: u32) -> Value {
        self.new_slot(size, size.min(16))
    }

    #[inline]
    pub fn load_instruction(&mut self, load: &Instruction, address: &Operand) -> Result<Values> {
        let address = self.accessed(address)?;
        if load.flags.is_empty() && fits_one_access(load.ty) {
            return Ok(one(self.load(load.ty.held_in(), address, 0, load.flags)));
        } else if load.flags.ordering().is_some() {
            return self.atomic_load(load.ty, address, load.flags).map(one);
        }
        let mut parts = Values::new();
        self.load_parts(address, 0, load.ty, load.flags, &mut parts);
        Ok(parts)
    }

    #[inline]
    pub fn store_instruction(&mut self, store: &Instruction, [stored, address]: &[Operand; 2]) -> Result<()> {
        let address = self.accessed(address)?;
        if store.flags.is_empty() && fits_one_access(stored.ty) {
            let value = self.scalar(stored)?;
            self.store(address, 0, value, store.flags);
        } else if store.flags.ordering().is_some() {
            self.atomic_store(address, stored, store.flags)?;
        } else {
            let parts = self.parts(stored)?;
            self.store_parts(address, 0, stored.ty, &parts, store.flags);
        }
        Ok(())
    }

    pub fn load_parts(&mut self, base: Value, offset: u64, ty: TypeId, flags: Flags, parts: &mut Values) {
        if fits_one_access(ty) {
            let address = self.ptr_offset(base, offset as i64);
            parts.push(self.load(ty.held_in(), address, 0, flags));
        } else if ty.is_int() {
            parts.push(self.load_odd(base, offset, ty.bits(), flags));
        } else if let Some(len) = self.packed_bits(ty) {
            let bytes = (0..len.div_ceil(8)).map(|index| self.load_odd(base, offset + u64::from(index), 8, flags));
            let bits = Bits { pieces: bytes.collect(), stride: 8, len: len.next_multiple_of(8) };
            parts.extend(self.parts_from(&bits, 0, ty));
        } else if lanes_of(self.types, ty).is_some() {
            let vector = self.load_vector(base, offset, ty, flags);
            parts.extend(self.unpack_lanes(&vector, ty));
        } else {
            self.types
                .members(ty)
                .for_each(|member| self.load_parts(base, offset + member.offset, member.ty, flags, parts));
        }
    }

    pub fn store_parts(&mut self, base: Value, offset: u64, ty: TypeId, parts: &[Value], flags: Flags) {
        if fits_one_access(ty) {
            let address = self.ptr_offset(base, offset as i64);
            self.store(address, 0, parts[0], flags);
        } else if let Some(len) = ty.is_int().then(|| ty.bits()).or(self.packed_bits(ty)) {
            let bits = self.bits_of(ty, Values::from_slice(&parts[..self.types[ty].parts as usize]));
            for (start, width) in accesses(len) {
                let piece = self.bit_field(&bits, start.into(), width);
                self.store_parts(base, offset + u64::from(start / 8), TypeId::int(width), &[piece], flags);
            }
        } else if let Some(lanes) = lanes_of(self.types, ty) {
            let vector = self.pack_lanes(lanes, &parts[..self.types[ty].parts as usize]);
            self.store_vector(base, offset, &vector, flags);
        } else {
            for member in self.types.members(ty) {
                self.store_parts(base, offset + member.offset, member.ty, &parts[member.first_part as usize..], flags);
            }
        }
    }

    fn load_odd(&mut self, base: Value, offset: u64, bits: u32, flags: Flags) -> Value {
        let mut whole = Value::NONE;
        for (start, width) in accesses(bits) {
            let address = self.ptr_offset(base, (offset + u64::from(start / 8)) as i64);
            let piece = self.load(container(width), address, 0, flags);
            let piece = self.resize(Op::ZExt, container(bits), piece);
            whole = if start == 0 {
                piece
            } else {
                let raised = self.binary_imm(Op::Shl, piece, start.into());
                self.binary(Op::Or, whole, raised)
            };
        }
        if bits.is_multiple_of(8) { whole } else { self.narrow(whole, bits) }
    }

    /// The width of a vector whose lanes share bytes.
    fn packed_bits(&self, ty: TypeId) -> Option<u32> {
        self.types.lanes(ty).filter(|_| !self.types.lane(ty).bits().is_multiple_of(8)).and(self.types.bits(ty))
    }
}

#[inline]
pub fn fits_one_access(ty: TypeId) -> bool {
    ty.is_scalar() && (!ty.is_int() || is_ordinary(ty.bits()))
}

/// The start and width, in bits, of accesses that cover exactly the bytes of so many bits.
fn accesses(bits: u32) -> impl Iterator<Item = (u32, u32)> {
    let (mut start, end) = (0, bits.next_multiple_of(8));
    std::iter::from_fn(move || {
        let width = 1 << (end - start).min(64).checked_ilog2()?;
        start += width;
        Some((start - width, width))
    })
}
