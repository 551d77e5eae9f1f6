//! Calls: how their arguments get to where the [convention](abi) wants them, and how their results come back.

pub(super) mod abi;
mod callee;
pub(super) mod catching;
mod live;
mod tail;

use super::{Selector, class_of};
use crate::Unsupported;
use crate::layout::frame::PAGE;
use crate::mir::{Alu, Class, Inst, Op as M, Operand, Place, Reg, RegSet, Sign, Size};
use abi::{Convention, Location, STACK_ALIGN, WINDOWS_ARGUMENTS, XMM_ARGUMENTS, stack_align};
use rivus_ir_cfg::{self as ir, AbiParam, CallingConvention, Flags, Op, Passing, SlotData, Type, Value};
use smallvec::SmallVec;

/// Pairs of a virtual register and the real one that it must be in.
pub(super) type Pins = SmallVec<[(Reg, Reg); 8]>;

/// The registers of a call's results, where they are needed.
struct Results {
    regs: SmallVec<[Reg; 2]>,
    /// Several `result` instructions may pick the same one.
    copies: SmallVec<[Inst; 1]>,
}

/// Larger structs are copied by `rep movsb`.
const MAX_UNROLLED_COPY: u32 = 256;

impl Selector<'_> {
    pub(super) fn select_call(&mut self, call: Value) -> Result<(), Unsupported> {
        let inst = &self.dfg[call];
        let signature = self.dfg.signature(inst);
        let convention = Convention::of(signature);
        if signature.variadic && convention.callee_bytes > convention.param_bytes {
            return Err(Unsupported::new("a variadic call with this many results", inst.loc));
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
    fn claim_results(&mut self, call: Value) -> Results {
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
    fn receive_results(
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

    /// The register in which the stack pointer waits during a call that aligns it further.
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
            return Err(Unsupported::new("a by-value argument that is aligned to a page or more", call.loc));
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

    /// Stores a value in the stack `area` or adds it to `uses`, as its location demands.
    fn pass(&mut self, value: Value, abi: &AbiParam, location: Location, area: Place, uses: &mut Pins) {
        let extended = match abi.passing {
            Passing::ZeroExtend => Some(self.extended(value, Sign::Unsigned)),
            Passing::SignExtend => Some(self.extended(value, Sign::Signed)),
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
        const ALL_HALVES: SlotData = SlotData { size: 16 * XMM_ARGUMENTS, align: 16 };
        self.upper_halves_slot.get_or_insert_with(|| self.out.new_slot(ALL_HALVES)).plus(16 * i32::from(number))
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

fn on_stack(area: Place, offset: u32) -> Operand {
    Operand::at(area, 0, offset as i32)
}
