//! Gives a source location to the instructions that have none, so that a debugger finds a line for them.

use crate::mir::{Block, Code};
use rivus_ir_cfg::SourceLoc;

/// Moves and reloads prepare the next instruction, so they take its location. What ends a block takes the last one.
/// What starts the function is left as it is, and counts as the prologue.
pub fn inherit_locations(code: &mut Code) {
    for (block, data) in &code.blocks {
        let insts = &mut code.insts[data.insts.range()];
        let mut known = (0..).zip(&*insts).filter(|(_, inst)| inst.loc != SourceLoc::NONE);
        let first = known.clone().next().map_or(insts.len() - 1, |(position, _)| position);
        let start = if block == Block::ENTRY { first } else { 0 };
        let fallback = if block == Block::ENTRY { SourceLoc::OPENING } else { SourceLoc::NONE };
        let mut next = known.by_ref().last().map_or(fallback, |(_, inst)| inst.loc);
        for inst in insts[start..].iter_mut().rev() {
            if inst.loc == SourceLoc::NONE {
                inst.loc = next;
            }
            next = inst.loc;
        }
    }
}
