//! Conditional constant propagation (Wegman and Zadeck, 1991), over [ranges](Range) instead of constants.
//!
//! In `for (i = 0; i < 100; i++) if (i >= 0) f(i / 10);` the inner test is true, and the division becomes unsigned.
//!
//! A sweep goes down the dominator tree, along only the edges that can be taken, and knows what the tests on the way
//! have shown. It starts from the hope that nothing new comes round a loop. A parameter that does grow jumps at once to
//! the bound that the loop's tests allow, so two or three sweeps settle a function. What the last one found is applied.

mod knowledge;
mod rewrite;

use crate::analysis::{Dominance, Flow, Range, kept_control_flow};
use cranelift_entity::{EntityRef, SecondaryMap};
use knowledge::{Knowledge, Mark};
use rewrite::Rewrite;
use rivus_ir_cfg::analysis::{Dominators, EdgeRef, FlowGraph, Groups, possible_bits};
use rivus_ir_cfg::{Block, Function, Op, Substitution, Symbols, Value};
use rivus_pass_manager::{Context, PassResult};

/// From this sweep on, a growing parameter jumps to the end of its type, since its bound may be growing too.
const FIRST_UNBOUNDED_SWEEP: u32 = 3;

/// After this many sweeps, nothing more is hoped of any parameter.
const MOST_SWEEPS: u32 = 5;

/// The pass `ranges`.
pub(crate) fn ranges(function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
    let (graph, dominators) = (cx.analysis::<Flow>(function), cx.analysis::<Dominance>(function));
    let mut solver = Solver::new(function, &graph);
    while !solver.sweep(&dominators) {
        if solver.sweep == MOST_SWEEPS {
            solver.give_up();
        }
    }

    let (rewrites, mut substitution) = (solver.rewrites, Substitution::default());
    rewrites.iter().for_each(|&(value, rewrite)| rewrite.apply(&mut function.dfg, value, &mut substitution));
    if !substitution.is_empty() {
        function.map_uses(|value| substitution.resolve(value));
    }
    cx.count("rewrites", rewrites.len());
    Ok(kept_control_flow(!rewrites.is_empty()))
}

struct Solver<'a> {
    function: &'a Function,
    graph: &'a FlowGraph,
    params: Groups<Value>,
    knowledge: Knowledge<'a>,
    /// Whether an edge that can be taken has led to each block.
    is_reached: Vec<bool>,
    /// The last sweep that has passed each block.
    passed: SecondaryMap<Block, u32>,
    sweep: u32,
    is_settled: bool,
    /// What the current sweep has found.
    rewrites: Vec<(Value, Rewrite)>,
}

impl<'a> Solver<'a> {
    fn new(function: &'a Function, graph: &'a FlowGraph) -> Solver<'a> {
        let mut is_reached = vec![false; function.blocks.len()];
        is_reached[Block::ENTRY.index()] = true;
        let (knowledge, passed) = (Knowledge::new(&function.dfg), SecondaryMap::new());
        Solver {
            function,
            graph,
            params: function.param_table(),
            knowledge,
            is_reached,
            passed,
            sweep: 0,
            is_settled: false,
            rewrites: Vec::new(),
        }
    }

    /// Returns whether all that it relied on has held.
    fn sweep(&mut self, dominators: &Dominators) -> bool {
        (self.sweep, self.is_settled) = (self.sweep + 1, true);
        self.rewrites.clear();
        let mut scopes: Vec<Mark> = Vec::new();
        for &block in dominators.preorder() {
            self.passed[block] = self.sweep;
            if !self.is_reached[block.index()] {
                continue;
            }
            if let Some(outermost) = scopes.drain(dominators.depth(block) as usize..).next() {
                self.knowledge.forget(outermost);
            }
            scopes.push(self.knowledge.mark());
            if let [only] = self.graph.predecessors(block) {
                self.knowledge.assume_edge(&self.function.blocks[only.from].terminator, only.index);
            }
            self.block(block);
        }
        self.knowledge.forget(scopes[0]);
        self.is_settled
    }

    fn block(&mut self, block: Block) {
        let (dfg, data) = (&self.function.dfg, &self.function.blocks[block]);
        for &value in data.params.iter().chain(&data.insts).filter(|&&value| Range::covers(dfg.ty(value))) {
            if dfg[value].op != Op::Param {
                self.knowledge.evaluate(value);
            }
            // Only the last sweep's are applied.
            if self.is_settled
                && let Some(rewrite) = Rewrite::find(dfg, value, &self.knowledge)
            {
                self.rewrites.push((value, rewrite));
            }
        }
        let taken = self.knowledge.only_edge(&data.terminator);
        for index in taken.map_or(0..data.terminator.edges().len() as u32, |only| only..only + 1) {
            self.follow(EdgeRef { from: block, index });
        }
    }

    /// Marks an edge's target as reached, and adds what the edge passes to the ranges of its parameters.
    fn follow(&mut self, along: EdgeRef) {
        let (dfg, edge) = (&self.function.dfg, self.function.edge(along));
        let is_first = !std::mem::replace(&mut self.is_reached[edge.target.index()], true);
        // The sweep has been there already, and relied on what was known then.
        let is_late = self.passed[edge.target] == self.sweep;
        self.is_settled &= !(is_first && is_late);
        // A parameter that may be anything has nothing left to learn.
        let params = self.params.get(edge.target.index());
        let is_open = |(&param, &arg): (&Value, &Value)| {
            Range::covers(dfg.ty(arg)) && (is_first || self.knowledge.everywhere(param) != Range::full(dfg.ty(arg)))
        };
        if !params.iter().zip(&edge.args).any(is_open) {
            return;
        }
        let mark = self.knowledge.mark();
        self.knowledge.assume_edge(&self.function.blocks[along.from].terminator, along.index);
        for (&param, &arg) in params.iter().zip(&edge.args) {
            if !Range::covers(dfg.ty(arg)) {
                continue;
            }
            let (known, arriving) = (self.knowledge.everywhere(param), self.knowledge.range(arg));
            let joined = if is_first { arriving } else { known.union(arriving) };
            let grows_late = is_late && !is_first && joined != known;
            self.is_settled &= !grows_late;
            self.knowledge.set(param, if grows_late { self.widen(known, joined, arg) } else { joined });
        }
        self.knowledge.forget(mark);
    }

    /// Takes each end of a range that has moved as far as `arg` could ever take it.
    fn widen(&self, known: Range, joined: Range, arg: Value) -> Range {
        let ty = self.function.dfg.ty(arg);
        let full = Range::full(ty);
        let limit = match self.sweep < FIRST_UNBOUNDED_SWEEP {
            true => {
                let bits = possible_bits(&self.function.dfg, arg) as u64;
                self.knowledge.tested(arg).intersection(Range { bits, ..full }, ty).union(joined)
            }
            false => full,
        };
        let low = if joined.low < known.low { limit.low } else { known.low };
        let high = if joined.high > known.high { limit.high } else { known.high };
        full.intersection(Range { low, high, bits: limit.bits }, ty).union(joined)
    }

    /// Makes the next sweep the last.
    fn give_up(&mut self) {
        for &block in self.graph.order() {
            let params = self.function.blocks[block].params.iter().map(|&param| (param, self.function.dfg.ty(param)));
            self.is_reached[block.index()] = true;
            params
                .filter(|&(_, ty)| Range::covers(ty))
                .for_each(|(param, ty)| self.knowledge.set(param, Range::full(ty)));
        }
    }
}
