//! Dominance frontiers, by the walk of Cooper, Harvey and Kennedy (2001).

use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::Block;
use rivus_ir_cfg::analysis::{Dominators, FlowGraph};
use smallvec::SmallVec;

/// For each block, the joins where its dominance ends.
#[derive(Default)]
pub(crate) struct Frontiers(SecondaryMap<Block, SmallVec<[Block; 4]>>);

impl Frontiers {
    /// Replaces them by those of a graph. Returns whether that took fewer entries than the budget.
    pub fn find(&mut self, graph: &FlowGraph, dominators: &Dominators, mut budget: usize) -> bool {
        self.0.clear();
        for &join in graph.order() {
            for edge in graph.predecessors(join) {
                let mut runner = Some(edge.from);
                while let Some(block) = runner.filter(|_| runner != dominators.parent(join)) {
                    if self.0[block].last() == Some(&join) {
                        break;
                    }
                    self.0[block].push(join);
                    runner = dominators.parent(block);
                    budget -= 1;
                    if budget == 0 {
                        return false;
                    }
                }
            }
        }
        true
    }

    pub fn of(&self, block: Block) -> &[Block] {
        &self.0[block]
    }
}
