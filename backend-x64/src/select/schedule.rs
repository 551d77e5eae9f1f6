//! Delays an update of a value until the old value has been read for the last time.
//!
//! For `*p++`, front ends compute `p + 1` before they load through `p`. Both are then live at once, so they cannot
//! share a register, and the loop pays for a copy.

use crate::mir::{Inst, MachineFunction, Op};

/// How far an instruction may move.
const WINDOW: usize = 12;

pub fn delay_updates(function: &mut MachineFunction) {
    let insts = &mut function.code.insts;
    for at in (0..insts.len()).rev() {
        if matches!(insts[at].op, Op::AluImm(_) | Op::ShiftImm(_) | Op::Neg | Op::Not)
            && let Some(distance) = last_old_read(&insts[at], &insts[at + 1..])
        {
            insts[at..=at + distance].rotate_left(1);
        }
    }
}

/// How many of the `following` instructions the update can pass, if the last of them finishes with its operand.
fn last_old_read(update: &Inst, following: &[Inst]) -> Option<usize> {
    let (mut distance, mut is_read) = (None, false);
    for (passed, inst) in following.iter().take(WINDOW).enumerate() {
        let is_barrier = inst.op.is_constrained() || inst.op.is_terminator();
        if is_barrier || inst.reads().contains(&update.dst) {
            break;
        }
        is_read |= inst.reads().contains(&update.src);
        // The update sets the flags, so it must not stop between a comparison and its user.
        if is_read && following[passed + 1].op.tested().is_none() {
            (distance, is_read) = (Some(passed + 1), false);
        }
    }
    distance
}
