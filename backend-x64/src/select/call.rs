//! Calls, returns, and the arrival of arguments.

use super::abi::{Convention, INT_ARGUMENTS, Location, WINDOWS_ARGUMENTS, XMM_ARGUMENTS, stack_align};
use super::prepare::STACK_ALIGN;
use super::{Selector, class_of};
use crate::frame::PAGE;
use crate::legalize::Unsupported;
use crate::mir::{Alu, Class, Inst, Op as M, Operand, Place, Reg, RegSet, Size};
use rivus_ir_cfg::{
    self as ir, AbiParam, Attributes, CallingConvention, Flags, Op, Passing, SlotData, SourceLoc, Type, Value,
};
use smallvec::SmallVec;

/// Pairs of a virtual register and the real one that it must be in.
pub(super) type Pins = SmallVec<[(Reg, Reg); 8]>;

/// The registers of a call's results, where they are needed.
pub(super) struct Results {
    regs: SmallVec<[Reg; 2]>,
    /// Several `result` instructions may pick the same one.
    copies: SmallVec<[Inst; 1]>,
}

/// Larger structs are copied by `rep movsb`.
const MAX_UNROLLED_COPY: u32 = 256;
/// Where the vector registers start in the area that `va_arg` reads.
const XMM_SAVE_OFFSET: u32 = 8 * INT_ARGUMENTS.len() as u32;

impl Selector<'_> {
    pub(super) fn receive_arguments(&mut self) {
        let mut defs = Pins::new();
        for (&param, &location) in self.function.params().iter().zip(&self.convention.params) {
            if let Location::Reg(reg) = location {
                defs.push((self.facts[param].reg, reg));
            }
        }
        let saves = self.save_variable_arguments();
        defs.extend_from_slice(&self.variable_arguments);
        self.save_upper_halves(&self.convention.params.clone());
        self.emit_constrained(Inst::bare(M::Arguments), &[], &defs, RegSet::EMPTY);
        self.out.code.insts.extend(saves);

        for (index, (&param, abi)) in self.function.params().iter().zip(&self.function.signature.params).enumerate() {
            let dst = self.facts[param].reg;
            match (self.convention.params[index], abi.passing) {
                _ if dst.is_none() => {}
                (Location::Stack(offset), Passing::ByValue { .. }) => {
                    self.emit(Inst::bare(M::Lea).dst(dst).rm(on_stack(Place::Incoming, offset)));
                }
                (Location::Stack(offset), _) => self.load(abi.ty, dst, on_stack(Place::Incoming, offset)),
                (Location::Upper(number), _) => self.load_upper_half(dst, number),
                _ => {}
            }
        }
    }

    /// The stores that put variable arguments where `va_arg` reads them, if it is used.
    fn save_variable_arguments(&mut self) -> SmallVec<[Inst; 16]> {
        let Some(area) = self.register_save_area else { return SmallVec::new() };
        let is_windows = self.function.signature.convention == CallingConvention::Windows;
        let mut saves = SmallVec::new();
        for reg in self.convention.spare_registers(&self.function.signature) {
            let ints = if is_windows { &WINDOWS_ARGUMENTS[..] } else { &INT_ARGUMENTS };
            let (class, offset) = match ints.iter().position(|&int| int == reg) {
                Some(index) => (Class::Int64, 8 * index as u32),
                // Windows has a copy of each float in a general register.
                None if is_windows => continue,
                None => (Class::Vector, XMM_SAVE_OFFSET + 16 * u32::from(reg.number())),
            };
            saves.push(Inst::spill(class, area.plus(offset as i32), self.variable_argument(reg)));
        }
        saves
    }

    /// What a register held when the function was entered.
    fn variable_argument(&mut self, reg: Reg) -> Reg {
        if let Some(&(value, _)) = self.variable_arguments.iter().find(|(_, known)| *known == reg) {
            return value;
        }
        let value = self.out.new_virtual(if reg.is_xmm() { Class::Vector } else { Class::Int64 });
        self.variable_arguments.push((value, reg));
        value
    }

    pub(super) fn select_va_start(&mut self, inst: &ir::Inst) {
        let list = self.address(inst.args[0], 0);
        if self.function.signature.convention == CallingConvention::Windows {
            let area = *self.register_save_area.insert(on_stack(Place::Incoming, 0));
            let first = area.plus(8 * self.convention.params.len() as i32);
            let address = self.temporary(Class::Int64, Inst::bare(M::Lea).rm(first));
            return self.emit(Inst::bare(M::Store).rm(list).src(address));
        }
        let saved = *self.register_save_area.get_or_insert_with(|| {
            self.out.slots.push(SlotData { size: XMM_SAVE_OFFSET + 16 * XMM_ARGUMENTS, align: 16 });
            Operand::at(Place::Slot, self.out.slots.len() as u32 - 1, 0)
        });
        let Convention { int_registers, xmm_registers, param_bytes, .. } = self.convention;
        for (field, offset) in [(0, 8 * int_registers), (4, XMM_SAVE_OFFSET + 16 * xmm_registers)] {
            self.emit(Inst::new(M::StoreImm, Size::S32).rm(list.plus(field)).imm(offset as i32));
        }
        for (field, area) in [(8, on_stack(Place::Incoming, param_bytes)), (16, saved)] {
            let address = self.temporary(Class::Int64, Inst::bare(M::Lea).rm(area));
            self.emit(Inst::bare(M::Store).rm(list.plus(field)).src(address));
        }
    }

    pub(super) fn select_return(&mut self, results: &[Value]) {
        let signature = &self.function.signature;
        let mut uses = Pins::new();
        // Backwards, so that the first `f80` ends up on top.
        for (index, (&result, abi)) in results.iter().zip(&signature.results).enumerate().rev() {
            let location = self.convention.results[index];
            self.pass(result, abi, location, Place::Incoming, &mut uses);
        }
        if let Some(index) = signature.params.iter().position(|param| param.passing == Passing::StructReturn)
            && uses.iter().all(|&(_, reg)| reg != Reg::RAX)
        {
            uses.push((self.reg(self.function.params()[index]), Reg::RAX));
        }
        self.emit_constrained(Inst::bare(M::Return), &uses, &[], RegSet::EMPTY);
    }

    pub(super) fn select_call(&mut self, call: Value) -> Result<(), Unsupported> {
        let inst = &self.dfg[call];
        let signature = self.dfg.signature(inst);
        let convention = Convention::of(signature);
        if signature.variadic && convention.callee_bytes > convention.param_bytes {
            return Err(unsupported(inst.loc, "a variadic call with this many results"));
        }
        self.out.outgoing_bytes = self.out.outgoing_bytes.max(convention.stack_bytes);

        // After a `longjmp`, callee-saved registers are as they were at the `setjmp`, but their owners have moved on.
        let clobbers = if inst.flags.contains(Flags::RETURNS_TWICE) { RegSet::ALL } else { RegSet::CALLER_SAVED };
        let mut results = self.claim_results(call);
        self.align_stack(call)?;
        let (callee, uses) = self.pass_arguments(inst, &convention, Place::Outgoing);
        if signature.has_live_values() {
            self.save_live_values(inst, &convention, &mut results.regs[..signature.returned().len()]);
        }
        let transfer = Inst::bare(M::Call).rm(callee);
        if signature.handler().is_none() {
            self.receive_results(call, &convention, results, transfer, &uses, clobbers);
        } else {
            // Its arms receive the results, and must still find those that are in the upper halves of registers.
            let keeps_upper_halves = convention.results.iter().any(|location| matches!(location, Location::Upper(_)));
            let size = if keeps_upper_halves { Size::S128 } else { transfer.size };
            self.emit_constrained(Inst { size, ..transfer }, &uses, &[], clobbers);
        }
        Ok(())
    }

    /// Takes the results of a call from among those that are wanted.
    pub(super) fn claim_results(&mut self, call: Value) -> Results {
        let count = self.dfg.signature(&self.dfg[call]).results.len();
        let mut results = Results { regs: smallvec::smallvec![Reg::NONE; count], copies: SmallVec::new() };
        if let [only] = &mut results.regs[..] {
            *only = self.facts[call].reg;
        }
        for wanted in self.wanted_results.remove(&call).unwrap_or_default() {
            let (first, reg) = (&mut results.regs[self.dfg[wanted].result_index()], self.facts[wanted].reg);
            if first.is_none() {
                *first = reg;
            } else {
                results.copies.push(Inst::copy(class_of(self.dfg.ty(wanted)), reg, *first));
            }
        }
        results
    }

    /// Emits the instruction at which the results of a call arrive, and what must follow it.
    pub(super) fn receive_results(
        &mut self,
        call: Value,
        convention: &Convention,
        results: Results,
        arrival: Inst,
        uses: &[(Reg, Reg)],
        clobbers: RegSet,
    ) {
        let signature = self.dfg.signature(&self.dfg[call]);
        let in_reg = |(&value, location): (&Reg, &Location)| match *location {
            Location::Reg(reg) => Some((value, reg)),
            _ => None,
        };
        let defs: Pins = results.regs.iter().zip(&convention.results).filter_map(in_reg).collect();
        self.save_upper_halves(&convention.results);
        self.emit_constrained(arrival, uses, &defs, clobbers);
        for ((dst, &location), abi) in results.regs.into_iter().zip(&convention.results).zip(&signature.results) {
            match location {
                Location::X87 => self.pop_x87(Type::F80, dst),
                Location::Upper(number) if dst.is_some() => self.load_upper_half(dst, number),
                Location::Stack(offset) if dst.is_some() => self.load(abi.ty, dst, on_stack(Place::Outgoing, offset)),
                _ => {}
            }
        }
        if stack_align(signature) > STACK_ALIGN {
            let old_stack = self.old_stack(call);
            self.emit(Inst::bare(M::RestoreStack).src(old_stack));
        }
        self.out.code.insts.extend(results.copies);
    }

    fn old_stack(&mut self, call: Value) -> Reg {
        *self.old_stacks.entry(call).or_insert_with(|| self.out.new_virtual(Class::Int64))
    }

    /// Lowers the stack pointer, and with it the arguments' area, for a call that needs more than the usual alignment.
    fn align_stack(&mut self, value: Value) -> Result<(), Unsupported> {
        let call = &self.dfg[value];
        let align = stack_align(self.dfg.signature(call));
        if align == STACK_ALIGN {
            return Ok(());
        } else if align >= PAGE {
            // Such a step could pass a guard page.
            return Err(unsupported(call.loc, "a by-value argument that is aligned to a page or more"));
        }
        // The frame may end almost a page below the last place that was touched.
        self.emit(Inst::new(M::CmpImm, Size::S8).rm(on_stack(Place::Outgoing, 0)));
        let old = self.old_stack(value);
        self.emit(Inst::bare(M::SaveStack).dst(old));
        let mask = self.int_constant(u64::from(align).wrapping_neg());
        let aligned = self.temporary(Class::Int64, Inst::bare(M::Alu(Alu::And)).src(old).rm(mask));
        self.emit(Inst::bare(M::RestoreStack).src(aligned));
        Ok(())
    }

    /// The position of the call that ends a block, if it can be a jump in place of returning `results`.
    pub(super) fn tail_call(&self, insts: &[Value], results: &[Value]) -> Result<Option<usize>, Unsupported> {
        let Some(position) = insts.iter().rposition(|&inst| self.dfg[inst].op != Op::Result) else { return Ok(None) };
        let (call, inst) = (insts[position], &self.dfg[insts[position]]);
        let is_required = inst.flags.contains(Flags::MUST_TAIL);
        let keeps_frame = self.symbols[self.function.symbol].attributes().contains(Attributes::NO_TAIL_CALLS);
        if inst.op != Op::Call || !(is_required || (self.settings.optimize && !keeps_frame)) {
            return Ok(None);
        }
        let (own, signature) = (&self.function.signature, self.dfg.signature(inst));
        let convention = Convention::of(signature);
        let in_memory = |param: &AbiParam| matches!(param.passing, Passing::ByValue { .. });
        if is_required {
            let results_move = convention.results != self.convention.results;
            if convention.param_bytes > self.convention.param_bytes || results_move {
                return Err(unsupported(inst.loc, "a guaranteed tail call that needs more stack than its caller"));
            } else if own.convention != signature.convention || self.out.also_preserved.contains(Reg::R10) {
                // The epilogue would restore the registers that hold the arguments.
                return Err(unsupported(inst.loc, "a guaranteed tail call in this calling convention"));
            }
            return Ok(Some(position));
        }

        let is_result = |(index, &value): (usize, &Value)| {
            let picked = &self.dfg[value];
            value == call || (picked.op == Op::Result && picked.args[0] == call && picked.result_index() == index)
        };
        let returns_the_same = if results.is_empty() {
            !convention.results.contains(&Location::X87)
        } else {
            own.results.iter().map(|it| it.bare()).eq(signature.results.iter().map(|it| it.bare()))
                && results.iter().enumerate().all(is_result)
        };
        let needs_frame = self.facts.frame_escapes
            || convention.stack_bytes > 0
            || own.convention != CallingConvention::SystemV
            || own.params.iter().any(|param| in_memory(param) || param.passing == Passing::StructReturn);
        Ok((returns_the_same && !needs_frame).then_some(position))
    }

    pub(super) fn select_tail_call(&mut self, call: Value) {
        let inst = &self.dfg[call];
        let (callee, uses) = self.pass_arguments(inst, &Convention::of(self.dfg.signature(inst)), Place::Incoming);
        self.emit_constrained(Inst::bare(M::TailCall).rm(callee), &uses, &[], RegSet::EMPTY);
    }

    /// Stores the arguments that go on the stack. Gives the callee, and what must be in registers.
    fn pass_arguments(&mut self, call: &ir::Inst, convention: &Convention, area: Place) -> (Operand, Pins) {
        let signature = self.dfg.signature(call);
        let (&callee, args) = self.dfg.args_of(call).split_first().expect("a call has a callee");
        let args = args[..signature.passed_counts().0].iter().zip(&signature.params).zip(&convention.params);
        // A tail call overwrites its caller's arguments, so it reads all its structs before it writes anything.
        let mut structs: SmallVec<[_; 2]> = SmallVec::new();
        let is_staged = |abi: &AbiParam| area == Place::Incoming && matches!(abi.passing, Passing::ByValue { .. });
        for ((&arg, abi), &location) in args.clone().filter(|((_, abi), _)| is_staged(abi)) {
            structs.extend(self.stage_struct(arg, abi, location));
        }
        structs.into_iter().for_each(|(to, from, size)| self.copy_struct(to, from, size));
        let mut uses = Pins::new();
        for ((&arg, abi), &location) in args.filter(|((_, abi), _)| !is_staged(abi)) {
            self.pass(arg, abi, location, area, &mut uses);
        }
        if call.flags.contains(Flags::MUST_TAIL) && signature.forwards_from(&self.function.signature) {
            // Those on the stack stay where they are. `al` counts the vector registers.
            for reg in convention.spare_registers(signature).into_iter().chain([Reg::RAX]) {
                uses.push((self.variable_argument(reg), reg));
            }
        } else if signature.variadic && signature.convention == CallingConvention::Windows {
            for (value, xmm) in uses.clone().into_iter().filter(|(_, reg)| reg.is_xmm()) {
                let bits = self.temporary(Class::Int64, Inst::bare(M::FromXmm).src(value));
                uses.push((bits, WINDOWS_ARGUMENTS[usize::from(xmm.number())]));
            }
        } else if signature.variadic {
            uses.push((self.int_constant(convention.xmm_registers.into()), Reg::RAX));
        }
        let target = &self.dfg[callee];
        let operand = match target.op {
            Op::SymbolAddr if target.offset() == 0 => Operand::at(Place::Symbol, target.symbol().as_u32(), 0),
            Op::RuntimeAddr => Operand::at(Place::Routine, target.routine() as u32, 0),
            _ => {
                uses.push((self.reg(callee), Reg::R11));
                Operand::at(Place::Callee, Reg::R11.index() as u32, signature.untracked.into())
            }
        };
        (operand, uses)
    }

    /// Copies a struct that a tail call passes into the frame, unless it is in its place already. Gives that place, the
    /// copy and the size.
    fn stage_struct(&mut self, value: Value, abi: &AbiParam, location: Location) -> Option<(Operand, Operand, u32)> {
        let (Passing::ByValue { size, .. }, Location::Stack(offset)) = (abi.passing, location) else { return None };
        let own = self.function.params().iter().position(|&param| param == value);
        let is_in_place = |index: usize| {
            self.convention.params[index] == location && self.function.signature.params[index].passing == abi.passing
        };
        if own.is_some_and(is_in_place) {
            return None;
        }
        self.out.slots.push(SlotData { size, align: 8 });
        let (copy, from) = (Operand::at(Place::Slot, self.out.slots.len() as u32 - 1, 0), self.address(value, 0));
        self.copy_struct(copy, from, size);
        Some((on_stack(Place::Incoming, offset), copy, size))
    }

    fn pass(&mut self, value: Value, abi: &AbiParam, location: Location, area: Place, uses: &mut Pins) {
        let extended = match abi.passing {
            Passing::ZeroExtend | Passing::SignExtend => Some(self.extended(value, abi.passing == Passing::SignExtend)),
            Passing::ZeroExtend64 => Some(self.clean(value)),
            _ => None,
        };
        match (location, abi.passing, extended) {
            (Location::Reg(reg), ..) => uses.push((extended.unwrap_or_else(|| self.reg(value)), reg)),
            (Location::X87, ..) => self.push_x87(value),
            (Location::Upper(number), ..) => {
                let place = self.upper_half(number);
                self.store(place, value);
                self.emit(Inst::bare(M::FillUpper(number)).rm(place));
            }
            (Location::Stack(offset), Passing::ByValue { size, .. }, _) => {
                let from = self.address(value, 0);
                self.copy_struct(on_stack(area, offset), from, size);
            }
            (Location::Stack(offset), _, Some(reg)) => {
                self.emit(Inst::bare(M::Store).rm(on_stack(area, offset)).src(reg))
            }
            (Location::Stack(offset), _, None) => self.store(on_stack(area, offset), value),
        }
    }

    fn save_upper_halves(&mut self, locations: &[Location]) {
        for &location in locations {
            if let Location::Upper(number) = location {
                let place = self.upper_half(number);
                self.emit(Inst::bare(M::SaveUpper(number)).rm(place));
            }
        }
    }

    fn load_upper_half(&mut self, dst: Reg, number: u8) {
        let place = self.upper_half(number);
        self.load(Type::V128, dst, place);
    }

    /// The memory through which the upper half of a `ymm` register is filled and saved.
    fn upper_half(&mut self, number: u8) -> Operand {
        let slot = *self.upper_halves_slot.get_or_insert_with(|| {
            self.out.slots.push(SlotData { size: 16 * XMM_ARGUMENTS, align: 16 });
            self.out.slots.len() as u32 - 1
        });
        Operand::at(Place::Slot, slot, 16 * i32::from(number))
    }

    fn copy_struct(&mut self, to: Operand, from: Operand, size: u32) {
        if size > MAX_UNROLLED_COPY {
            let [to, from] = [to, from].map(|place| self.temporary(Class::Int64, Inst::bare(M::Lea).rm(place)));
            let uses = [(to, Reg::RDI), (from, Reg::RSI), (self.int_constant(size.into()), Reg::RCX)];
            let clobbers = RegSet::of(&[Reg::RDI, Reg::RSI, Reg::RCX]);
            return self.emit_constrained(Inst::bare(M::CopyBytes), &uses, &[], clobbers);
        }
        let mut done = 0;
        for ty in [Type::V128, Type::I64, Type::I32, Type::I16, Type::I8] {
            while size - done >= ty.bytes() {
                let piece = self.out.new_virtual(class_of(ty));
                self.load(ty, piece, from.plus(done as i32));
                let store = if ty == Type::V128 { M::FloatStore } else { M::Store };
                self.emit(Inst::new(store, super::size_of(ty)).rm(to.plus(done as i32)).src(piece));
                done += ty.bytes();
            }
        }
    }
}

fn unsupported(loc: SourceLoc, what: &'static str) -> Unsupported {
    Unsupported::new(what, loc)
}

pub(super) fn on_stack(area: Place, offset: u32) -> Operand {
    Operand::at(area, 0, offset as i32)
}
