//! Tail duplication: a jump to a short block is replaced by a copy of that block.

use super::frame::{Frame, Stage};
use crate::mir::{Block, Code, Edge, Op, Run};
use cranelift_entity::EntityRef;

/// A block that ends in an indirect jump is copied into its predecessors if it has at most this many instructions.
const MAX_DISPATCH: usize = 8;
/// That is not done for a predecessor with less than this share of its frequency.
const MIN_DISPATCH_SHARE: f32 = 1.0 / 16384.0;
/// A jump is replaced by a test of this many instructions if it can fall through afterwards, or this many if not.
const MAX_TEST: usize = 5;
const MAX_DISTANT_TEST: usize = 2;
/// A jump is replaced by a return of this many instructions, counting the pops.
const MAX_RETURN: usize = 4;
/// A hot jump is replaced by a test or a return of this many instructions.
const MAX_HOT_COPY: usize = 12;
/// None of this is done for a jump that runs less often than this, relative to its target or to the function.
const MIN_COPY_SHARE: f32 = 0.03;

/// Gives each handler of an interpreter its own indirect jump, which saves a jump and is easier to predict.
pub fn copy_dispatch(code: &mut Code, frame: &Frame) {
    if !code.blocks.keys().any(|block| code.terminator(block).op == Op::JumpIndirect) {
        return;
    }
    for block in code.blocks.keys() {
        let (own, [edge]) = (code.blocks[block], code.edges(block)) else { continue };
        let (target, dispatch) = (edge.to, code.blocks[edge.to]);
        if code.terminator(block).op == Op::Jump
            && code.terminator(target).op == Op::JumpIndirect
            && dispatch.insts.len() <= MAX_DISPATCH
            && frame.stages[target.index()] != Stage::Prologue
            && own.frequency > dispatch.frequency * MIN_DISPATCH_SHARE
        {
            replace_jump(code, block, target);
        }
    }
}

/// Replaces a jump to a short test or return by a copy of it. At the entry of a loop, this is loop inversion.
pub fn copy_short_targets(code: &mut Code, frame: &Frame, order: &[Block], hot_frequency: Option<f32>) {
    for (place, &block) in order.iter().enumerate() {
        let (own, [edge]) = (code.blocks[block], code.edges(block)) else { continue };
        let (target, next) = (edge.to, order.get(place + 1).copied());
        let is_warm = own.frequency >= code.blocks[target].frequency.min(1.0) * MIN_COPY_SHARE;
        if code.terminator(block).op != Op::Jump
            || Some(target) == next
            || !is_warm
            || frame.stages[target.index()] == Stage::Prologue
        {
            continue;
        }
        let length = code.blocks[target].insts.len();
        let is_hot = hot_frequency.is_some_and(|hot| own.frequency >= hot);
        let is_short = match code.terminator(target).op {
            Op::Branch(_) | Op::Return if is_hot && length <= MAX_HOT_COPY => true,
            Op::Branch(_) if code.edges(target).iter().any(|edge| Some(edge.to) == next) => length <= MAX_TEST,
            Op::Branch(_) => length <= MAX_DISTANT_TEST && own.in_loop.is_some(),
            Op::Return => length + frame.saved.len() as usize <= MAX_RETURN,
            _ => false,
        };
        if is_short {
            replace_jump(code, block, target);
        }
    }
}

/// Ends a block with the instructions and the edges of the one that it jumps to.
fn replace_jump(code: &mut Code, block: Block, target: Block) {
    let (own, copied, start) = (code.blocks[block], code.blocks[target], code.insts.len());
    code.insts.extend_from_within(own.insts.start as usize..own.insts.end as usize - 1);
    code.insts.extend_from_within(copied.insts.range());
    code.blocks[block].insts = Run::new(start, code.insts.len());
    code.blocks[block].edges = copied.edges;
    // The many edges of an indirect jump are shared, since nothing asks for their frequencies.
    if copied.edges.len() == 2 {
        let share = own.frequency / copied.frequency;
        let edges = [0, 1].map(|at| code.edges(target)[at]).map(|edge| Edge {
            from: block,
            frequency: edge.frequency * share,
            ..edge
        });
        code.blocks[block].edges = Run::append(&mut code.edges, edges);
    }
}
