//! Leads edges past the blocks that do nothing of their own, and drops those that nothing leads to any more.

use super::frame::{Frame, Stage};
use crate::mir::{Block, Code, Edge, Inst, Op};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::SourceLoc;
use rustc_hash::FxHashMap;

/// Which blocks of the input only jump, and are one arm of a test. That is what `break;` or `return;` becomes, and
/// without optimisation it stays, so that a debugger can stop there.
pub fn lone_jumps(code: &Code, original_blocks: usize) -> Vec<bool> {
    let mut is_arm = vec![false; original_blocks];
    let mut is_entered = vec![false; original_blocks];
    for edge in code.edges.iter().filter(|edge| edge.to.index() < original_blocks) {
        let is_first = !std::mem::replace(&mut is_entered[edge.to.index()], true);
        let is_tested = matches!(code.terminator(edge.from).op, Op::Branch(_) | Op::JumpIndirect);
        is_arm[edge.to.index()] = is_first && is_tested && matches!(code.insts(edge.to), [Inst { op: Op::Jump, .. }]);
    }
    is_arm
}

/// Leads each edge past the blocks that only jump, unless they are `kept` or have the prologue.
pub fn bypass_empty_blocks(code: &mut Code, frame: &Frame, kept: &[bool]) {
    /// Also what ends the search in a loop of empty blocks.
    const MAX_HOPS: usize = 8;
    for edge in (0..code.edges.len()).rev() {
        for _ in 0..MAX_HOPS {
            let to = code.edges[edge].to;
            let is_empty = matches!(after_arrival(code, to), [Inst { op: Op::Jump, .. }]);
            if !is_empty || kept.get(to.index()) == Some(&true) || frame.stages[to.index()] == Stage::Prologue {
                break;
            }
            code.edges[edge].to = code.edges(to)[0].to;
        }
    }
}

/// Lets calls unwind to one block, where their own would make the same moves and the same jump.
pub fn share_landing_pads(code: &mut Code) {
    /// How many of the earlier pads with the same jump each is compared with.
    const MAX_COMPARED: usize = 8;
    let mut pads: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
    for block in code.blocks.keys() {
        let (Op::Landing, [Edge { to: pad, .. }, _]) = (code.terminator(block).op, code.edges(block)) else { continue };
        let (pad, Op::Jump, [onward]) = (*pad, code.terminator(*pad).op, code.edges(*pad)) else { continue };
        let earlier = pads.entry(onward.to).or_default();
        let moves = |block: Block| after_arrival(code, block).iter().map(|&inst| Inst { loc: SourceLoc::NONE, ..inst });
        match earlier.iter().rev().take(MAX_COMPARED).find(|&&other| moves(other).eq(moves(pad))) {
            Some(&same) => code.edges[code.blocks[block].edges.start as usize].to = same,
            None => earlier.push(pad),
        }
    }
}

/// Drops the blocks that cannot run. It sweeps in their order, and turns back only for one that it has passed as
/// unreached.
pub fn keep_reachable(code: &Code, blocks: &mut Vec<Block>) {
    let (mut is_reached, mut is_passed) = (vec![false; blocks.len()], vec![false; blocks.len()]);
    is_reached[Block::ENTRY.index()] = true;
    let mut work = Vec::new();
    for &next in &*blocks {
        is_passed[next.index()] = true;
        work.extend(is_reached[next.index()].then_some(next));
        while let Some(block) = work.pop() {
            for edge in code.edges(block) {
                if !std::mem::replace(&mut is_reached[edge.to.index()], true) && is_passed[edge.to.index()] {
                    work.push(edge.to);
                }
            }
        }
    }
    blocks.retain(|block| is_reached[block.index()]);
}

/// The instructions of a block, without a first one that only names the registers in which values arrive.
fn after_arrival(code: &Code, block: Block) -> &[Inst] {
    let insts = code.insts(block);
    &insts[usize::from(insts[0].op == Op::Arguments)..]
}
