//! Branch target expansion: gives a jump its own copy of the short block that it leads to.
//!
//! The copy saves the jump, folds with the constants that the jump passes, and has a history of its own in the branch
//! predictor. That matters most for the switch at the top of an interpreter, which each handler then repeats. The
//! backend's layout does the like after allocation, for blocks that only test, return or jump indirectly.

use super::clean::Clean;
use super::clone_and_tidy;
use crate::analysis::{Flow, Frequency};
use crate::cloner::can_clone;
use rivus_ir_cfg::analysis::{EdgeRef, FlowGraph};
use rivus_ir_cfg::{Block, Function, Heat, Op, Symbols, Terminator};
use rivus_pass_manager::{Changed, Context, Pass, PassError, PassOptions, PassResult, Remark};

/// The fewest handlers that make a switch in a loop's header a dispatch.
const FEWEST_HANDLERS: usize = 4;

/// The most instructions and edges that the copies of one block have together.
const MOST_GROWTH: usize = 2048;

/// The most copies of one block.
const MOST_COPIES: usize = 64;

/// The pass `expand`.
#[derive(Default)]
pub(crate) struct Expand {
    /// The most instructions that a block has. A dispatch or a hot block may have three times as many.
    size: usize,
    clean: Clean,
}

impl Pass<Symbols> for Expand {
    type Form = Function;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.size = options.get("size", 3)?;
        Ok(())
    }

    fn run(&mut self, function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
        let graph = cx.analysis::<Flow>(function);
        let choose = |&block: &Block| Some((block, self.choose_jumps(function, &graph, block, cx)?));
        // Later blocks first, so that no chosen jump is copied before its turn.
        let chosen: Vec<(Block, Vec<EdgeRef>)> = graph.order().iter().rev().filter_map(choose).collect();
        if chosen.is_empty() {
            return Ok(Changed::Nothing);
        }

        clone_and_tidy(function, &mut self.clean, cx, chosen, |cloner, (block, jumps), cx| {
            // The cloner refuses the last way into a block, which then keeps the original.
            let copies = jumps.iter().filter(|&&jump| cloner.clone_block(block, &[jump]).is_ok()).count();
            cx.count("copies", copies);
            cx.remark(Remark::Passed, format_args!("{copies} jumps get a copy of {block}"));
        })?;
        Ok(Changed::Yes)
    }
}

impl Expand {
    /// The jumps to a block that are worth a copy, the most frequent first.
    fn choose_jumps(
        &self,
        function: &Function,
        graph: &FlowGraph,
        block: Block,
        cx: &mut Context<'_, Symbols>,
    ) -> Option<Vec<EdgeRef>> {
        let (data, edges, symbols) = (&function.blocks[block], graph.predecessors(block), cx.shared());
        if edges.len() < 2
            || data.insts.len() > self.size.saturating_mul(3)
            || data.insts.iter().any(|&inst| function.dfg[inst].op == Op::Call)
        {
            return None;
        }
        let repeats = |edge: &&EdgeRef| graph.is_retreating(edge.from, block);
        let is_dispatch = matches!(data.terminator, Terminator::Switch { .. })
            && edges.iter().filter(repeats).count() >= FEWEST_HANDLERS;
        let is_latch = graph.successors(block).iter().any(|&target| graph.is_retreating(block, target));
        if !is_dispatch && (graph.is_header(block) || is_latch || data.terminator.edges().len() > 2) {
            return None;
        }
        let pays = |edge: EdgeRef, heat: Heat| match heat {
            Heat::Cold => false,
            _ if is_dispatch => graph.is_retreating(edge.from, block),
            Heat::Warm => data.insts.len() <= self.size && passes_used_constant(function, edge),
            Heat::Hot => true,
        };
        let at_best = if symbols[function.symbol].calls.is_some() { Heat::Hot } else { Heat::Warm };
        let mut jumps: Vec<EdgeRef> =
            edges.iter().copied().filter(|&edge| function.edges(edge.from).len() == 1 && pays(edge, at_best)).collect();
        if jumps.is_empty() {
            return None;
        }
        if let Err(refusal) = can_clone(function, &[block]) {
            cx.remark(Remark::Missed, refusal);
            return None;
        }
        let frequencies = cx.analysis::<Frequency>(function);
        jumps.retain(|&edge| pays(edge, symbols.heat(function.symbol, frequencies.edge(edge))));
        jumps.sort_by(|&a, &b| frequencies.edge(b).total_cmp(&frequencies.edge(a)));
        jumps.truncate(MOST_COPIES.min(MOST_GROWTH / (data.insts.len() + data.terminator.edges().len()).max(1)));
        (!jumps.is_empty()).then_some(jumps)
    }
}

/// Whether an edge passes a constant that an instruction of its target uses, and so may fold.
fn passes_used_constant(function: &Function, edge: EdgeRef) -> bool {
    let (dfg, edge) = (&function.dfg, function.edge(edge));
    let target = &function.blocks[edge.target];
    let is_used = |param| target.insts.iter().any(|&inst| dfg.args(inst).contains(param));
    edge.args.iter().zip(&target.params).any(|(&arg, param)| dfg[arg].op == Op::Const && is_used(param))
}
