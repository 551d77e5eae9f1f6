//! Stack slots, addresses, loads and stores.

use super::bits::Bits;
use super::integers::{container, is_ordinary};
use super::values::one;
use super::vectors::lanes_of;
use super::{Translator, require_type};
use crate::error::{Result, refuse};
use crate::records::{Body, Instruction, Operand, Shape, TypeData, TypeId, Types, Val};
use rivus_ir_cfg::{Block, Emit, Flags, Inst, Op, SlotData, Type, Value, Values};

/// Checks the operands of a `getelementptr`, and gives the offset that its constant indices add up to.
/// Each other index goes to `variable`, with its stride.
#[inline]
pub fn walk_indices(
    types: &Types,
    body: &Body,
    source: TypeId,
    operands: &[Operand],
    mut variable: impl FnMut(&Operand, u64) -> Result<()>,
) -> Result<i64> {
    require_type(types, types.lane(operands[0].ty).is_pointer(), "a pointer", operands[0].ty)?;
    types.check_sized(source)?;
    let (mut offset, mut shape) = (0i64, Shape::Array { element: source, len: 0 });
    for index in &operands[1..] {
        require_type(types, types.lane(index.ty).is_int(), "an integer index", index.ty)?;
        let known = match index.value {
            Val::Aggregate(lanes) => {
                let lanes = lanes.of(&body.members);
                body.signed(&lanes[0]).filter(|_| lanes.iter().all(|lane| *lane == lanes[0]))
            }
            Val::Zero => Some(0),
            _ => body.signed(index),
        };
        match shape {
            Shape::Array { element, .. } | Shape::Vector { element, .. } => {
                let TypeData { mut size, shape: inner, .. } = types[element];
                if let Shape::Vector { .. } = shape {
                    // Lanes have no padding between them.
                    size = element.bits().div_ceil(8).into();
                }
                match known {
                    Some(known) => offset = offset.wrapping_add((known as i64).wrapping_mul(size as i64)),
                    None => variable(index, size)?,
                }
                shape = inner;
            }
            Shape::Struct { fields, .. } => {
                let Some(field) = known.and_then(|known| types.fields(fields).get(usize::try_from(known).ok()?)) else {
                    refuse!("an index into a struct must be the number of one of its fields");
                };
                (offset, shape) = (offset.wrapping_add(field.offset as i64), types[field.ty].shape);
            }
            _ => refuse!("`getelementptr` has too many indices for `{}`", types.name(source)),
        }
    }
    Ok(offset)
}

impl Translator<'_> {
    pub fn alloca(&mut self, element: TypeId, align: u32, count: &Operand) -> Result<Value> {
        let layout = self.types.check_sized(element)?;
        let align = if align == 0 { layout.align } else { align };
        require_type(self.types, count.ty.is_int(), "an integer", count.ty)?;
        let fixed_size = self.body.number(count).and_then(|count| count.checked_mul(layout.size.into()));
        if let (Some(Ok(size)), Block::ENTRY) = (fixed_size.map(i32::try_from), self.source) {
            let slot = self.dfg_mut().slots.push(SlotData { size: size as u32, align });
            return Ok(self.dfg_mut().slot_addr(slot, 0));
        }
        let count = self.int64(count, false)?;
        let size = self.scale(count, layout.size, Flags::empty());
        Ok(self.emit(Inst::new(Op::Alloca, Type::Ptr, &[size]).with_imm(align.into())))
    }

    /// The constant part is added last, where a load or a store can absorb it.
    #[inline]
    pub fn element_address(&mut self, gep: &Instruction, source: TypeId, operands: &[Operand]) -> Result<Values> {
        let (types, body, flags) = (self.types, self.body, gep.flags & Flags::NSW);
        if !gep.ty.is_pointer() {
            return self.element_addresses(types[gep.ty].parts, source, operands);
        }
        require_type(types, operands[0].ty == gep.ty, "a pointer", operands[0].ty)?;
        let mut address = self.scalar(&operands[0])?;
        let offset = walk_indices(types, body, source, operands, |index, stride| {
            let index = self.int64(index, true)?;
            address = self.add_scaled(address, index, stride, flags);
            Ok(())
        })?;
        Ok(one(self.ptr_offset(address, offset)))
    }

    fn element_addresses(&mut self, count: u32, source: TypeId, operands: &[Operand]) -> Result<Values> {
        let (types, body) = (self.types, self.body);
        for operand in operands {
            let fits = operand.ty.is_scalar() || types.lanes(operand.ty) == Some(count);
            require_type(types, fits, "vectors of one length", operand.ty)?;
        }
        require_type(types, types.lane(operands[0].ty) == TypeId::PTR, "a plain pointer", operands[0].ty)?;
        let mut addresses = self.lanes(&operands[0], count)?;
        let offset = walk_indices(types, body, source, operands, |indices, stride| {
            for (address, index) in addresses.iter_mut().zip(self.lanes(indices, count)?) {
                let index = self.int_resize(index, types.lane(indices.ty).bits(), 64, true);
                *address = self.add_scaled(*address, index, stride, Flags::empty());
            }
            Ok(())
        })?;
        Ok(addresses.iter().map(|&address| self.ptr_offset(address, offset)).collect())
    }

    fn add_scaled(&mut self, address: Value, index: Value, stride: u64, flags: Flags) -> Value {
        let bytes = self.scale(index, stride, flags);
        self.binary(Op::PtrAdd, address, bytes)
    }

    fn scale(&mut self, count: Value, stride: u64, flags: Flags) -> Value {
        let (op, by) = match stride {
            1 => return count,
            _ if stride.is_power_of_two() => (Op::Shl, stride.ilog2().into()),
            _ => (Op::Mul, stride as i64),
        };
        let by = self.int(Type::I64, by);
        self.int_binary(op, 64, flags, count, by)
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
