//! The prologue, the epilogue, calls, and instructions whose operands are fixed.

use super::operand::{Immediate, Opcode};
use super::{Emitter, NoteKind};
use crate::layout::frame::PAGE;
use crate::mir::{Alu, Class, Constraint, Inst, Op, Operand, Place, Reg, Sign, Size, X87};
use crate::output::{LiveSite, RelocationKind, UnwindStep};
use dynasmrt::{DynasmApi, DynasmLabelApi, dynasm};
use rivus_ir_cfg::Routine;

const PUSH: u8 = 0x50;
const POP: u8 = 0x58;
const NOTRACK: u8 = 0x3e;

/// A call or a jump to another function.
pub(super) struct Transfer {
    /// The opcode of the form with a distance.
    direct: u8,
    /// The opcode extension of the form with a register.
    indirect: u8,
}

impl Transfer {
    pub const CALL: Transfer = Transfer { direct: 0xe8, indirect: 2 };
    const JUMP: Transfer = Transfer { direct: 0xe9, indirect: 4 };
}

macro_rules! x64 {
    ($emitter:ident $($code:tt)*) => {
        dynasm!($emitter.asm ; .arch x64 $($code)*)
    };
}

impl Emitter<'_> {
    pub(super) fn sequence(&mut self, inst: &Inst) {
        match inst.op {
            Op::Call => self.call(inst),
            Op::TailCall => {
                self.epilogue();
                self.transfer(Transfer::JUMP, &inst.rm);
            }
            Op::Return => {
                self.epilogue();
                x64!(self; ret);
            }
            // `ud1 eax, [rax + code]`
            Op::Trap if inst.imm != 0 => self.asm.extend([0x0f, 0xb9, 0x40, inst.imm as u8]),
            Op::Trap | Op::Unreachable => x64!(self; ud2),
            Op::Fence => x64!(self; mfence),
            Op::CopyBytes => x64!(self; rep movsb),
            #[expect(clippy::useless_conversion, reason = "the macro converts its register")]
            Op::ThreadPointer => x64!(self; fs mov Rq(inst.dst.number()), [0]),
            Op::ThreadLookup => {
                // The linker knows this sequence by its bytes, padding prefixes included.
                self.asm.extend([0x66, 0x48, 0x8d, 0x3d]);
                self.write_field(RelocationKind::TlsGeneralDynamic, &inst.rm, -4);
                self.asm.extend([0x66, 0x66, 0x48, 0xe8]);
                self.write_field(RelocationKind::Call, &Operand::at(Place::Routine, Routine::TlsGetAddr as u32, 0), -4);
            }
            Op::GrowStack => {
                x64!(self
                    ; next:
                    ; test [rsp], eax
                    ; cmp rcx, PAGE as i32
                    ; jb BYTE >rest
                    ; sub rsp, PAGE as i32
                    ; sub rcx, PAGE as i32
                    ; jmp BYTE <next
                    ; rest:
                    ; sub rsp, rcx
                    ; test [rsp], eax
                );
                self.lea(Size::S64, Reg::RAX, &Operand::memory(Reg::RSP, self.frame.outgoing_bytes as i32));
            }
            Op::X87(X87::Add) => x64!(self; faddp st1, st0),
            Op::X87(X87::Sub) => x64!(self; fsubp st1, st0),
            Op::X87(X87::Mul) => x64!(self; fmulp st1, st0),
            Op::X87(X87::Div) => x64!(self; fdivp st1, st0),
            Op::X87(X87::Neg) => x64!(self; fchs),
            Op::X87(X87::Abs) => x64!(self; fabs),
            Op::X87(X87::Sqrt) => x64!(self; fsqrt),
            Op::X87(X87::Compare) => x64!(self; fucomip st0, st1; fstp st0),
            op => unreachable!("{op:?} has operands"),
        }
    }

    pub(super) fn extend_dividend(&mut self, sign: Sign, size: Size) {
        match (sign, size) {
            (Sign::Unsigned, _) => x64!(self; xor edx, edx),
            (Sign::Signed, Size::S64) => x64!(self; cqo),
            (Sign::Signed, _) => x64!(self; cdq),
        }
    }

    fn call(&mut self, inst: &Inst) {
        let function = self.function;
        self.transfer(Transfer::CALL, &inst.rm);
        if function.exceptions.personality.is_some() {
            self.note(NoteKind::CallSite);
        }
        if let Some(values) = function.live_values.get(&inst.imm) {
            let frame_size = (!self.frame.has_pointer).then(|| self.frame.depth());
            self.note(NoteKind::Return(LiveSite { offset: 0, frame_size, values: values.clone() }));
        }
        // The second return is an indirect jump.
        if function.marks_targets && function.constraint(inst).is_some_and(Constraint::returns_twice) {
            self.landing_pad();
        }
    }

    pub(super) fn transfer(&mut self, Transfer { direct, indirect }: Transfer, callee: &Operand) {
        if callee.place == Place::Callee {
            self.asm.extend((callee.disp != 0).then_some(NOTRACK));
            self.write_group(Opcode::new(0, 0xff), indirect, &Reg::new(callee.entity as usize).into(), Immediate::NONE);
        } else {
            self.asm.push(direct);
            self.write_field(RelocationKind::Call, callee, -4);
        }
    }

    pub(super) fn prologue(&mut self) {
        let frame = self.frame;
        for (reg, depth) in self.pushes() {
            self.write_short(&[PUSH], reg, false);
            if !frame.has_pointer || reg == Reg::RBP {
                self.unwind(UnwindStep::FrameOffset(depth));
            }
            self.unwind(UnwindStep::Saved { register: reg.number(), depth });
            if frame.has_pointer && reg == Reg::RBP {
                x64!(self; mov rbp, rsp);
                self.frame_address(Reg::RBP, depth);
            }
        }
        let rest = frame.size % PAGE;
        if frame.size >= PAGE {
            self.probe(frame.size - rest);
        }
        if rest > 0 {
            self.arithmetic(Alu::Sub as u8, Size::S64, &Reg::RSP.into(), rest as i32);
            if !frame.has_pointer {
                self.unwind(UnwindStep::FrameOffset(frame.depth()));
            }
        }
        if frame.is_realigned {
            x64!(self; and rsp, BYTE -16);
        }
        (self.described.frame, self.described.saves) = (true, true);
        self.has_frame = true;
        frame.saved_vectors.iter().for_each(|&(reg, slot)| self.encode(&Inst::spill(Class::Vector, slot, reg)));
        if let Some(canary) = frame.canary {
            self.set_canary(canary);
        }
    }

    /// Moves the stack pointer down a page at a time, so that it cannot skip a guard page.
    fn probe(&mut self, bytes: u32) {
        let depth = self.frame.pushed_bytes() + bytes;
        self.lea(Size::S64, Reg::R11, &Operand::memory(Reg::RSP, -(bytes as i32)));
        if !self.frame.has_pointer {
            self.frame_address(Reg::R11, depth);
        }
        x64!(self
            ; next:
            ; sub rsp, PAGE as i32
            ; test [rsp], eax
            ; cmp rsp, r11
            ; jne BYTE <next
        );
        if !self.frame.has_pointer {
            self.frame_address(Reg::RSP, depth);
        }
    }

    /// The rules for saved registers stay true after the pops, since the red zone keeps their slots.
    fn epilogue(&mut self) {
        let frame = self.frame;
        if !self.has_frame {
            return;
        } else if let Some(canary) = frame.canary {
            self.check_canary(canary);
        }
        frame.saved_vectors.iter().for_each(|&(reg, slot)| self.encode(&Inst::copy(Class::Vector, reg, slot)));
        if frame.has_pointer {
            self.lea(Size::S64, Reg::RSP, &Operand::memory(Reg::RBP, -8 * frame.saved.len() as i32));
        } else if frame.size > 0 {
            self.arithmetic(Alu::Add as u8, Size::S64, &Reg::RSP.into(), frame.size as i32);
            self.unwind(UnwindStep::FrameOffset(frame.pushed_bytes()));
        }
        for (reg, depth) in self.pushes().into_iter().rev() {
            self.write_short(&[POP], reg, false);
            if !frame.has_pointer {
                self.unwind(UnwindStep::FrameOffset(depth - 8));
            } else if reg == Reg::RBP {
                self.frame_address(Reg::RSP, 8);
            }
        }
        self.described.frame = false;
    }

    /// Brings the unwind rules up to date at the start of a block.
    #[inline]
    pub(super) fn describe_frame(&mut self, exists: bool) {
        if self.described.frame != exists && self.frame.depth() > 8 {
            match (exists, self.frame.has_pointer) {
                (true, true) => self.frame_address(Reg::RBP, 16),
                (true, false) => self.unwind(UnwindStep::FrameOffset(self.frame.depth())),
                (false, _) => self.unwind(UnwindStep::FrameOffset(8)),
            }
        }
        if self.described.saves != exists {
            for (reg, depth) in self.pushes() {
                let register = reg.number();
                self.unwind(if exists {
                    UnwindStep::Saved { register, depth }
                } else {
                    UnwindStep::Restored(register)
                });
            }
        }
        (self.described.frame, self.described.saves) = (exists, exists);
    }

    /// The saved registers in the order of their pushes, each with its distance below the frame address.
    fn pushes(&self) -> smallvec::SmallVec<[(Reg, u32); 6]> {
        let pointer = self.frame.has_pointer.then_some(Reg::RBP);
        pointer.into_iter().chain(self.frame.saved.iter()).zip((16..).step_by(8)).collect()
    }

    fn frame_address(&mut self, reg: Reg, offset: u32) {
        self.unwind(UnwindStep::FrameAddress { register: reg.number(), offset });
    }

    fn unwind(&mut self, step: UnwindStep) {
        self.note(NoteKind::Unwind(step));
    }
}
