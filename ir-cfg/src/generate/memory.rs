//! Objects and accesses. Every byte is written before it is used, and every access is within bounds.

use super::body::Body;
use super::control::MAX_TRIPS;
use super::{Features, WINDOW};
use crate::{AtomicOrdering, Emit, Flags, Inst, Op, RmwOp, SlotData, Symbol, Type, Value};

/// A global or a stack slot, aligned to 16 bytes.
#[derive(Clone, Copy)]
pub(super) struct Object {
    address: Value,
    size: u32,
    writable: bool,
    /// Whether its address is only used for accesses at constant offsets, which lets it be split into values.
    private: bool,
}

impl Body<'_> {
    pub fn add_objects(&mut self, function_size: u32) {
        for global in self.plan.globals.clone() {
            let address = match self.plan.module.symbols[global.symbol].thread_local {
                true => self.thread_addr(global.symbol),
                false => self.function.dfg.symbol_addr(global.symbol, 0),
            };
            self.objects.push(Object { address, size: global.size, writable: global.writable, private: false });
        }
        for _ in 0..self.plan.rng.u32(0..=function_size.min(4)) {
            let size = self.plan.pick(&[4, 8, 16, 16, 24, 32, 64]);
            let address = self.new_slot(size);
            self.initialise(address, size);
            let private = size < WINDOW || self.plan.rng.bool();
            self.objects.push(Object { address, size, writable: true, private });
        }
    }

    pub fn new_slot(&mut self, size: u32) -> Value {
        let slot = self.function.dfg.slots.push(SlotData { size, align: 16 });
        self.function.dfg.slot_addr(slot, 0)
    }

    fn initialise(&mut self, address: Value, size: u32) {
        match (self.plan.rng.u32(0..3), self.object(size, false, true)) {
            (0, _) => {
                let byte = self.expression(Type::I8, 0);
                self.block_operation(Op::MemSet, address, byte, size);
            }
            (1, Some(source)) => self.block_operation(Op::MemCopy, address, source.address, size),
            _ => {
                let ty = if size == 4 { Type::I32 } else { self.plan.pick(&[Type::I32, Type::I64]) };
                for offset in (0..size as i32).step_by(ty.bytes() as usize) {
                    let value = self.expression(ty, 0);
                    self.store(address, offset, value, Flags::empty());
                }
            }
        }
    }

    /// Mixes the contents of some slots into the checksum, and those of every global if asked.
    pub fn observe_objects(&mut self, globals_too: bool) {
        for (index, object) in self.objects.clone().into_iter().enumerate() {
            let is_global = index < self.plan.globals.len();
            let is_observed = if is_global { globals_too && object.writable } else { self.plan.rng.bool() };
            if is_observed {
                let ty = if object.size == 4 { Type::I32 } else { Type::I64 };
                for offset in (0..object.size as i32).step_by(8) {
                    let word = self.load(ty, object.address, offset, Flags::empty());
                    self.observe(word);
                }
            }
        }
    }

    pub fn memory_statement(&mut self) {
        match self.plan.rng.u32(0..17) {
            0..=1 => self.block_statement(),
            2 if self.plan.has(Features::ATOMICS) => self.atomic_statement(),
            3 if self.plan.has(Features::ALLOCA) => self.alloca_statement(),
            4 => self.round_trip(),
            5..=6 => self.update_in_place(),
            7 => self.sometimes_written_slot(),
            8 => self.partly_written_copy(),
            9..=10 => self.aliased_accesses(),
            11 => self.assembled_bytes(),
            _ => {
                let ty = Some(self.plan.data_type()).filter(|&ty| ty != Type::Bool).unwrap_or(Type::I8);
                let value = self.right_hand_side(ty);
                self.store_somewhere(value);
            }
        }
    }

    /// A value that waits in a slot of its own during a call. This also lets a pointer or an x87 number into memory.
    fn round_trip(&mut self) {
        let ty = Some(self.plan.any_type()).filter(|&ty| ty != Type::Bool).unwrap_or(Type::Ptr);
        let (cell, value) = (self.new_slot(ty.bytes()), self.expression(ty, 1));
        self.store(cell, 0, value, Flags::empty());
        self.call_statement();
        let loaded = self.load(ty, cell, 0, Flags::empty());
        self.keep(loaded);
    }

    /// A load, an operation and a store to the same place, which a machine may do in one instruction.
    fn update_in_place(&mut self) {
        let ty = self.plan.int_type();
        let ((address, offset), operand) = (self.place(ty, true), self.expression(ty, 1));
        let op = self.plan.pick(&[Op::Add, Op::Sub, Op::Xor, Op::Or]);
        let old = self.load(ty, address, offset, Flags::empty());
        let new = self.binary(op, old, operand);
        self.store(address, offset, new, Flags::empty());
    }

    /// An access, a store through another pointer that often overlaps it, and a load of the first place.
    fn aliased_accesses(&mut self) {
        let (known, other, cond) =
            (self.expression(Type::Ptr, 1), self.expression(Type::Ptr, 0), self.expression(Type::Bool, 0));
        let mut pointers = [known, self.select(cond, known, other)];
        self.plan.rng.shuffle(&mut pointers);
        let (ty, offset) = (self.plan.pick(&[Type::I16, Type::I32, Type::I64]), self.plan.pick(&[0, 4]));
        let (first, second) = (self.right_hand_side(ty), self.right_hand_side(Type::I32));
        self.store(pointers[0], offset, first, Flags::empty());
        let overlapping = self.plan.rng.i32(1..6);
        self.store(pointers[1], overlapping, second, Flags::empty());
        let loaded = self.load(ty, pointers[0], offset, Flags::empty());
        self.observe(loaded);
    }

    /// An integer that is put together from bytes in either order, with now and then a stray one or a write between.
    fn assembled_bytes(&mut self) {
        let (ty, address) = (self.plan.pick(&[Type::I32, Type::I64]), self.expression(Type::Ptr, 0));
        let (count, is_reversed) = (self.plan.pick(&[2, 3, 4, ty.bytes()]) as i32, self.plan.rng.bool());
        let mut whole = self.int(ty, 0);
        for index in 0..count {
            let offset = if self.plan.one_in(20) {
                9
            } else if is_reversed {
                count - index
            } else {
                index
            };
            let byte = self.load(Type::I8, address, offset, Flags::empty());
            if self.plan.one_in(10) {
                let other = self.constant(Type::I8);
                self.store(address, offset, other, Flags::empty());
            }
            let wide = self.cast(Op::ZExt, ty, byte);
            let placed = self.binary_imm(Op::Shl, wide, i64::from(index) * 8);
            whole = self.binary(Op::Or, whole, placed);
        }
        self.keep(whole);
    }

    /// A slot that is written and used under one condition, and so is undefined on some paths in between.
    fn sometimes_written_slot(&mut self) {
        let (ty, cond) = (self.plan.int_type(), self.expression(Type::Bool, 1));
        let cell = self.new_slot(ty.bytes());
        self.only_if(cond, |body| {
            let value = body.right_hand_side(ty);
            body.store(cell, 0, value, Flags::empty());
        });
        self.call_statement();
        let early = self.plan.rng.bool().then(|| self.load(ty, cell, 0, Flags::empty()));
        self.only_if(cond, |body| {
            let value = early.unwrap_or_else(|| body.load(ty, cell, 0, Flags::empty()));
            body.keep(value);
        });
    }

    /// A struct that is copied whole, as bytes or as one integer, though only one of its fields is written.
    fn partly_written_copy(&mut self) {
        let (whole, field) = (self.plan.pick(&[Type::I32, Type::I64]), self.plan.pick(&[Type::I8, Type::I16]));
        let (original, copy) = (self.new_slot(whole.bytes()), self.new_slot(whole.bytes()));
        let (offset, value) =
            (self.plan.rng.u32(0..=whole.bytes() - field.bytes()) as i32, self.right_hand_side(field));
        self.store(original, offset, value, Flags::empty());
        if self.plan.rng.bool() {
            self.block_operation(Op::MemCopy, copy, original, whole.bytes());
        } else {
            let bits = self.load(whole, original, 0, Flags::empty());
            self.store(copy, 0, bits, Flags::empty());
        }
        let loaded = self.load(field, copy, offset, Flags::empty());
        self.keep(loaded);
    }

    fn right_hand_side(&mut self, ty: Type) -> Value {
        if self.plan.one_in(4) { self.constant(ty) } else { self.expression(ty, 2) }
    }

    pub fn load_somewhere(&mut self, ty: Type) -> Value {
        let (address, offset) = self.place(ty, false);
        self.load(ty, address, offset, Flags::empty())
    }

    pub fn store_somewhere(&mut self, value: Value) {
        let (value, (address, offset)) = (self.without_nan(value), self.place(self.ty(value), true));
        self.store(address, offset, value, Flags::empty());
    }

    pub fn load_from_table(&mut self, table: Symbol, entries: u32) -> Value {
        let (table, index) = (self.function.dfg.symbol_addr(table, 0), self.below(Type::I64, entries));
        let offset = self.binary_imm(Op::Shl, index, 3);
        let address = self.binary(Op::PtrAdd, table, offset);
        self.load(Type::Ptr, address, 0, Flags::empty())
    }

    /// A pointer to `size` bytes, no more than [`WINDOW`], of an object that is not private.
    pub fn pointer(&mut self, size: u32, writable: bool) -> Value {
        let object = self.object(size, writable, false).expect("the first global fits");
        let scale = self.plan.pick(&[1, 2, 4, 8]);
        let positions = (object.size - size) / scale + 1;
        let index = match self.plan.rng.choice(&self.counters) {
            Some(&counter) if positions >= MAX_TRIPS => self.resize(Op::SExt, Type::I64, counter),
            _ if positions > 1 && self.plan.rng.bool() => self.below(Type::I64, positions),
            _ => {
                let offset = self.plan.rng.u32(0..positions) * scale;
                return self.ptr_offset(object.address, offset.into());
            }
        };
        let offset = self.binary_imm(Op::Mul, index, scale.into());
        self.binary(Op::PtrAdd, object.address, offset)
    }

    fn object(&mut self, size: u32, writable: bool, may_be_private: bool) -> Option<Object> {
        let fits = |it: &&Object| it.size >= size && (it.writable || !writable) && (may_be_private || !it.private);
        self.plan.rng.choice(self.objects.iter().filter(fits).copied().collect::<Vec<_>>())
    }

    /// An address and an offset for an access.
    fn place(&mut self, ty: Type, writable: bool) -> (Value, i32) {
        let size = ty.bytes();
        let (address, room) = match self.plan.rng.u32(0..6) {
            0 => (self.pointer(size, writable), size),
            1..=2 => (self.expression(Type::Ptr, 0), WINDOW),
            _ => self.object(size, writable, true).map(|it| (it.address, it.size)).expect("the first global fits"),
        };
        let step = if self.plan.one_in(8) { 1 } else { size };
        let offset = self.plan.rng.u32(0..=(room - size) / step) * step;
        if self.plan.rng.bool() { (address, offset as i32) } else { (self.ptr_offset(address, offset.into()), 0) }
    }

    fn block_operation(&mut self, op: Op, to: Value, from: Value, length: u32) {
        let length = self.int(Type::I64, length.into());
        self.emit(Inst::new(op, Type::Void, &[to, from, length]));
    }

    fn block_statement(&mut self) {
        let [target, source] = [true, false].map(|writable| self.object(1, writable, true).expect("a global fits"));
        let most = target.size.min(source.size);
        let any = self.plan.rng.u32(0..=most);
        let length = self.plan.pick(&[any, most, most, 4]);
        let [to, from] = [target, source].map(|object| {
            let offset = self.plan.rng.u32(0..=object.size - length) & !self.plan.pick(&[0, 3, 7]);
            self.ptr_offset(object.address, offset.into())
        });
        let (op, from) = match self.plan.rng.u32(0..4) {
            0 => (Op::MemSet, self.right_hand_side(Type::I8)),
            1..=2 if target.address != source.address => (Op::MemCopy, from),
            _ => (Op::MemMove, from),
        };
        let is_variable = !target.private && !source.private && self.plan.one_in(3);
        let length = if is_variable { self.below(Type::I64, length + 1) } else { self.int(Type::I64, length.into()) };
        self.emit(Inst::new(op, Type::Void, &[to, from, length]));
    }

    fn atomic_statement(&mut self) {
        let (ty, address) = (self.plan.int_type(), self.object(WINDOW, true, false).expect("a global fits").address);
        let (atomic, operand) = (Flags::atomic(AtomicOrdering::SeqCst), self.expression(ty, 1));
        let access = self.plan.pick(&[atomic, Flags::atomic(AtomicOrdering::Relaxed), Flags::VOLATILE]);
        let inst = match self.plan.rng.u32(0..6) {
            0 => return self.store(address, 0, operand, access),
            1 => {
                self.emit(Inst::new(Op::Fence, Type::Void, &[]).with_flags(atomic));
                return;
            }
            2 => Inst::new(Op::Load, ty, &[address]).with_flags(access),
            3 => {
                let expected =
                    if self.plan.rng.bool() { self.load(ty, address, 0, Flags::empty()) } else { self.constant(ty) };
                Inst::new(Op::Cmpxchg, ty, &[address, expected, operand]).with_flags(atomic)
            }
            _ => Inst::new(Op::AtomicRmw, ty, &[address, operand])
                .with_imm(self.plan.pick(RmwOp::ALL) as u64)
                .with_flags(atomic),
        };
        let old = self.emit(inst);
        self.keep(old);
    }

    fn alloca_statement(&mut self) {
        let saved = self.plan.rng.bool().then(|| self.emit(Inst::new(Op::StackSave, Type::Ptr, &[])));
        let (last, byte) = (self.below(Type::I64, 100), self.expression(Type::I8, 1));
        let (size, align) = (self.binary_imm(Op::Add, last, 1), self.plan.pick(&[1, 16, 64]));
        let array = self.emit(Inst::new(Op::Alloca, Type::Ptr, &[size]).with_imm(align));
        self.emit(Inst::new(Op::MemSet, Type::Void, &[array, byte, size]));
        self.call_statement();
        let address = self.binary(Op::PtrAdd, array, last);
        let loaded = self.load(Type::I8, address, 0, Flags::VOLATILE);
        self.observe(loaded);
        if let Some(saved) = saved {
            self.emit(Inst::new(Op::StackRestore, Type::Void, &[saved]));
        }
    }
}
