//! Jump threading through code: the edges that decide a block's test get a copy of the block without that test.
//!
//! With `b1(x): f(); branch x, b2, b3`, an edge `b1(true)` gets a copy that calls `f` and jumps to `b2`.
//!
//! An edge decides it by the constants that it passes, or by the branches on the way to it. Where nothing needs to be
//! copied, `clean` and `to-cfg{thread}` have done this already, for much less. A loop's header is left alone, since a
//! copy of it would be a second way into the loop.

use super::clean::Clean;
use super::clone_and_tidy;
use crate::analysis::{Flow, Frequency, Shape};
use crate::cloner::{Cloner, Refusal};
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Block, Case, Function, Heat, Inst, Op, Symbols, Terminator, Value, eval};
use rivus_pass_manager::{Changed, Context, Pass, PassError, PassOptions, PassResult, Remark};
use smallvec::SmallVec;

/// How many blocks back the branches on the way are looked at.
const LONGEST_WAY: usize = 3;

/// How far back the operands of a tested value are followed.
const DEPTH: u32 = 3;

/// The pass `thread-jumps`.
#[derive(Default)]
pub(crate) struct ThreadJumps {
    /// The most instructions that a block has. A hot one may have three times as many.
    size: usize,
    clean: Clean,
}

impl Pass<Symbols> for ThreadJumps {
    type Form = Function;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.size = options.get("size", 6)?;
        Ok(())
    }

    fn run(&mut self, function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
        let (graph, symbols) = (cx.analysis::<Flow>(function), cx.shared());
        let largest = if symbols[function.symbol].calls.is_some() { self.size.saturating_mul(3) } else { self.size };
        let is_short_join = |&block: &Block| {
            let data = &function.blocks[block];
            let tests = matches!(data.terminator, Terminator::Branch { .. } | Terminator::Switch { .. });
            tests && data.insts.len() <= largest && graph.predecessors(block).len() > 1 && !graph.is_header(block)
        };
        let mut blocks: Vec<Block> = graph.order().iter().copied().filter(is_short_join).collect();
        blocks.retain(|&block| {
            let predecessors = |block| graph.predecessors(block);
            graph.predecessors(block).iter().any(|&edge| Arrival::new(function, predecessors, edge).tested().is_some())
        });
        blocks.retain(|&block| match symbols.heat(function.symbol, cx.analysis::<Frequency>(function).block(block)) {
            Heat::Cold => function.blocks[block].insts.len() <= 1,
            Heat::Warm => function.blocks[block].insts.len() <= self.size,
            Heat::Hot => true,
        });
        if blocks.is_empty() {
            return Ok(Changed::Nothing);
        }

        clone_and_tidy(function, &mut self.clean, cx, blocks, |cloner, block, cx| match thread(cloner, block) {
            Ok(edges) => {
                cx.count("edges", edges);
                cx.remark(Remark::Passed, format_args!("{edges} edges skip the test of {block}"));
            }
            Err(refusal) => cx.remark(Remark::Missed, refusal),
        })?;
        Ok(Changed::Yes)
    }
}

/// Makes one copy for each way on that some edges are sure to take. Returns how many edges that was.
fn thread(cloner: &mut Cloner<'_>, block: Block) -> Result<usize, Refusal> {
    let function = cloner.function();
    let decide = |&edge: &EdgeRef| {
        let bits = Arrival::new(function, |block| cloner.predecessors(block), edge).tested()?;
        match &function.blocks[block].terminator {
            Terminator::Switch { cases, .. } => Some((Case::choose(cases, bits as u64), bits, edge)),
            _ => Some((bits as usize, bits, edge)),
        }
    };
    let mut decided: Vec<(usize, u128, EdgeRef)> = cloner.predecessors(block).iter().filter_map(decide).collect();
    decided.sort_by_key(|&(choice, ..)| choice);

    let mut threaded = 0;
    for group in decided.chunk_by(|a, b| a.0 == b.0) {
        let edges: Vec<EdgeRef> = group.iter().map(|&(.., edge)| edge).collect();
        let is_last = edges.len() == cloner.predecessors(block).len();
        let own = if is_last { block } else { cloner.clone_block(block, &edges)?.block(block) };
        cloner.decide(own, group[0].1);
        threaded += edges.len();
        if cloner.is_over_budget() {
            break;
        }
    }
    Ok(threaded)
}

/// What is known in a block that has been entered by one edge.
struct Arrival<'a> {
    function: &'a Function,
    block: Block,
    args: &'a [Value],
    /// The conditions of the branches on the way, and their outcomes.
    facts: SmallVec<[(Value, bool); LONGEST_WAY]>,
}

impl<'a> Arrival<'a> {
    fn new(function: &'a Function, predecessors: impl Fn(Block) -> &'a [EdgeRef], edge: EdgeRef) -> Arrival<'a> {
        let before = |edge: &EdgeRef| if let [only] = predecessors(edge.from) { Some(*only) } else { None };
        let fact = |edge: EdgeRef| match function.blocks[edge.from].terminator {
            Terminator::Branch { cond, .. } => Some((cond, edge.index == 0)),
            _ => None,
        };
        let facts = std::iter::successors(Some(edge), before).take(LONGEST_WAY).filter_map(fact).collect();
        Arrival { function, block: function.edge(edge).target, args: &function.edge(edge).args, facts }
    }

    /// The bits of what the block tests.
    fn tested(&self) -> Option<u128> {
        self.bits(self.function.blocks[self.block].terminator.operands()[0], DEPTH)
    }

    fn bits(&self, value: Value, depth: u32) -> Option<u128> {
        let (dfg, value) = (&self.function.dfg, self.passed(value));
        let inst = &dfg[value];
        if let Some(&(_, outcome)) = self.facts.iter().find(|&&(cond, _)| cond == value && !inst.op.is_leaf()) {
            return Some(outcome.into());
        } else if depth == 0 || !self.function.blocks[self.block].insts.contains(&value) {
            return dfg.const_bits(value);
        } else if inst.op == Op::Icmp
            && let Some(outcome) = self.repeated_comparison(inst)
        {
            return Some(outcome.into());
        }
        let operands = dfg.args(value).iter().map(|&operand| self.bits(operand, depth - 1));
        let operands: SmallVec<[u128; 3]> = operands.collect::<Option<_>>().filter(|_| inst.effects().is_empty())?;
        eval(inst, dfg.ty(*dfg.args(value).first()?), &operands).bits()
    }

    /// The outcome of a comparison that a branch on the way has made, or whose opposite it has.
    fn repeated_comparison(&self, test: &Inst) -> Option<bool> {
        let operands = [test.args[0], test.args[1]].map(|operand| self.passed(operand));
        self.facts.iter().find_map(|&(cond, outcome)| {
            let earlier = Some(&self.function.dfg[cond]).filter(|it| it.op == Op::Icmp && it.args[..2] == operands)?;
            let holds = if outcome { earlier.int_cond() } else { earlier.int_cond().inverse() };
            (holds == test.int_cond() || holds == test.int_cond().inverse()).then_some(holds == test.int_cond())
        })
    }

    /// The argument for a parameter of the block, or else the value itself.
    fn passed(&self, value: Value) -> Value {
        let params = &self.function.blocks[self.block].params;
        params.iter().position(|&param| param == value).map_or(value, |index| self.args[index])
    }
}
