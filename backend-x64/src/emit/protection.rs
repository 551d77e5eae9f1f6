//! The stack protector's canary, and the landing pads of indirect branches.

use super::sequences::Transfer;
use super::{Emitter, NoteKind};
use crate::layout::Placed;
use crate::mir::{Block, Inst, MachineFunction, Op, Operand, Place, Reg, Size};
use cranelift_entity::EntityRef;
use dynasmrt::{DynasmApi, dynasm};
use rivus_ir_cfg::{Routine, SourceLoc};

pub const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
/// Where the C library keeps the canary's value, from the thread pointer.
const GUARD: i32 = 0x28;

/// Which blocks start with `endbr64`. It is empty if none does.
pub fn landing_pads(function: &MachineFunction) -> Vec<bool> {
    if !function.marks_targets {
        return Vec::new();
    }
    let mut is_marked = vec![false; function.code.blocks.len()];
    is_marked[Block::ENTRY.index()] = function.marks_entry;
    for &edge in function.tables.iter().flatten().chain(function.labels.iter().map(|(_, edge)| edge)) {
        is_marked[function.code.edges[edge as usize].to.index()] = true;
    }
    for block in function.code.blocks.keys().filter(|&block| function.code.terminator(block).op == Op::Landing) {
        is_marked[function.code.edges(block)[0].to.index()] = true;
    }
    is_marked
}

// No argument, result or callee is ever in `r10`, so it is free at the entry and at each exit.
impl Emitter<'_> {
    pub(super) fn landing_pad(&mut self) {
        self.asm.extend(ENDBR64);
    }

    pub(super) fn set_canary(&mut self, canary: Operand) {
        dynasm!(self.asm; .arch x64; fs mov r10, [GUARD]);
        self.encode(&Inst::new(Op::Store, Size::S64).rm(canary).src(Reg::R10));
        // A callee could otherwise leave the secret on the stack.
        dynasm!(self.asm; .arch x64; xor r10d, r10d);
    }

    pub(super) fn check_canary(&mut self, canary: Operand) {
        const JNE: [u8; 2] = [0x0f, 0x85];
        self.encode(&Inst::new(Op::Mov, Size::S64).dst(Reg::R10).rm(canary));
        dynasm!(self.asm; .arch x64; fs sub r10, [GUARD]);
        self.asm.extend(JNE);
        self.note(NoteKind::Jump(self.failure_block()));
        self.asm.push_u32(0);
    }

    /// Appends the code that reports a changed canary, if the frame has one.
    pub(super) fn canary_failure(&mut self) {
        if self.frame.canary.is_none() {
            return;
        }
        let start = self.offset();
        self.locate(SourceLoc::NONE);
        self.describe_frame(true);
        self.transfer(Transfer::CALL, &Operand::at(Place::Routine, Routine::StackCheckFail as u32, 0));
        self.sequence(&Inst::bare(Op::Unreachable));
        self.end_piece(Placed { block: self.failure_block(), is_aligned: false }, start, [None; 3]);
    }

    /// That code goes by the number after the last block's.
    fn failure_block(&self) -> Block {
        self.function.code.blocks.next_key()
    }
}
