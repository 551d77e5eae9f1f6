//! Simplifies the instructions of a CFG and merges equal ones, walking down the dominator tree.
//!
//! A test that becomes constant is left for `clean`.

use crate::analysis::{Aliasing, Dominance, Flow, Footprint, Location, kept_control_flow};
use crate::simplify::Simplifier;
use cranelift_entity::{EntityRef, PrimaryMap};
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Block, BlockData, Function, Symbols, Terminator};
use rivus_pass_manager::{Changed, Context, PassResult};

/// The most instructions and blocks that are searched for writes on the way to one join.
const LARGEST_SEARCH: usize = 120;

/// The pass `fold`.
pub(crate) fn fold(function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
    let (graph, dominators) = (cx.analysis::<Flow>(function), cx.analysis::<Dominance>(function));
    let size = function.size();
    let aliasing = Aliasing::of_function(function, &graph, cx.shared());
    let Function { dfg, blocks, .. } = function;
    let mut simplifier = Simplifier::new(dfg, aliasing, cx.shared(), size);
    let mut scopes = Vec::new();
    let mut between = Between { visitors: vec![Block::ENTRY; blocks.len()], ..Between::default() };
    let mut changed_edges = !graph.is_all_reachable();
    // Unreachable code could go on naming values that are removed.
    blocks.iter_mut().filter(|(block, _)| !graph.is_reachable(*block)).for_each(|(_, data)| *data = Default::default());

    for &block in dominators.preorder() {
        scopes.drain(dominators.depth(block) as usize..).rev().for_each(|scope| drop(simplifier.leave(scope)));
        scopes.push(simplifier.enter());
        match graph.predecessors(block) {
            [only] => match &blocks[only.from].terminator {
                Terminator::Branch { cond, edges } => simplifier.assume(*cond, (edges[0].target == block).into()),
                Terminator::Switch { value, cases, .. } => simplifier.assume_case(*value, cases, only.index),
                _ => {}
            },
            _ if !simplifier.knows_memory() => {}
            _ => {
                let writes = between.writes(&simplifier, blocks, &graph, block, dominators.parent(block));
                simplifier.add_writes(&writes);
            }
        }

        let data = &mut blocks[block];
        data.insts.drain(..).for_each(|inst| simplifier.visit(inst));
        data.insts.append(&mut simplifier.placed);
        if let Terminator::Branch { cond, edges } = &mut data.terminator
            && simplifier.condition(cond)
        {
            edges.swap(0, 1);
            changed_edges = true;
        }
        data.terminator.operands_mut().iter_mut().for_each(|value| *value = simplifier.resolve(*value));
        data.terminator.map_uses(|value| simplifier.substitution.resolve(value));
    }
    Ok(if changed_edges { Changed::Yes } else { kept_control_flow(simplifier.changed) })
}

/// Finds what may be written between the end of a join's dominator and the join.
#[derive(Default)]
struct Between {
    /// The last join whose search passed each block.
    visitors: Vec<Block>,
    work: Vec<Block>,
}

impl Between {
    fn writes(
        &mut self,
        simplifier: &Simplifier<'_>,
        blocks: &PrimaryMap<Block, BlockData>,
        graph: &FlowGraph,
        join: Block,
        dominator: Option<Block>,
    ) -> Footprint {
        let mut writes = Footprint::default();
        self.work.clear();
        self.work.push(join);
        let mut searched = 0;
        while let Some(block) = self.work.pop() {
            for from in graph.predecessors(block).iter().map(|edge| edge.from) {
                if Some(from) == dominator || std::mem::replace(&mut self.visitors[from.index()], join) == join {
                    continue;
                }
                searched += blocks[from].insts.len() + 1;
                if searched > LARGEST_SEARCH {
                    writes.add(Location::ANYWHERE);
                    return writes;
                }
                for &inst in &blocks[from].insts {
                    simplifier.aliasing.writes(simplifier.dfg, &simplifier.dfg[inst], |write| writes.add(write));
                    if writes.is_everything() {
                        return writes;
                    }
                }
                self.work.push(from);
            }
        }
        writes
    }
}
