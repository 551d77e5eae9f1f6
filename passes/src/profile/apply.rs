//! Writes a profile's counts into a module, and turns indirect calls that mostly reach one function into direct ones.

use super::plan::{FunctionPlan, indirect_calls};
use super::{BlockCounts, Profile};
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{
    Block, BlockData, Builder, Edge, Emit, Flags, Function, Inst, IntCond, Module, Op, Symbol, SymbolKind, Symbols,
    Terminator, Type, Value, Values, Weight,
};

/// An indirect call is promoted if at least this share of its runs reach one function.
const PROMOTED_SHARE: f64 = 0.7;

/// Other inputs take other cases of a switch, so its rare ones together are given up to this share of its runs.
const UNSEEN_SHARE: f64 = 0.02;

/// How well a profile fits a module. Functions without counts are compiled as if there were no profile.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fit {
    /// The functions that have changed since the profile was made.
    pub stale: Vec<String>,
    /// The functions that it does not know.
    pub missing: Vec<String>,
}

impl Profile {
    /// Gives each function that is as it was counted its calls and its weights.
    pub fn apply(&self, module: &mut Module) -> Fit {
        let (Module { symbols, functions }, mut fit) = (module, Fit::default());
        symbols.hot_count = Some(self.hot_count);
        for function in functions.values_mut().flatten() {
            let graph = FlowGraph::of(function);
            let plan = FunctionPlan::new(function, symbols, &graph, |_| 0);
            let shapes = self.functions.get(&plan.name);
            let Some(counts) = shapes.into_iter().flatten().find(|counts| counts.is_of(&plan)) else {
                let list = if shapes.is_some() { &mut fit.stale } else { &mut fit.missing };
                list.push(symbols[function.symbol].name().to_owned());
                continue;
            };
            symbols[function.symbol].calls = Some(counts.calls());
            for (&block, counts) in graph.order().iter().zip(&counts.blocks) {
                weigh(function.blocks[block].terminator.edges_mut(), counts.edges.iter().map(|&(_, count)| count));
                if counts.runs >= self.hot_count {
                    promote_calls(function, block, counts, symbols);
                }
            }
        }
        fit
    }
}

/// Makes the counts of a test its weights. One that never ran keeps its hints.
fn weigh(edges: &mut [Edge], counts: impl Iterator<Item = u64> + Clone) {
    /// Leaves room for sums of weights.
    const HEAVIEST: u64 = 1 << 30;
    let most = counts.clone().max().unwrap_or(0);
    if edges.len() > 1 && most > 0 {
        // Weights that are all 1 would say that nothing is known.
        let (factor, divisor) = (if most == 1 { 2 } else { 1 }, most.div_ceil(HEAVIEST));
        let total: f64 = counts.clone().map(|count| count as f64).sum();
        let least = if edges.len() > 2 { (total * UNSEEN_SHARE) as u64 / edges.len() as u64 } else { 0 };
        for (edge, count) in edges.iter_mut().zip(counts) {
            edge.weight = Weight(count.max(least).div_ceil(divisor) as u32 * factor);
        }
    }
}

fn promote_calls(function: &mut Function, block: Block, counts: &BlockCounts, symbols: &Symbols) {
    let calls: Vec<(usize, Value)> = indirect_calls(function, block).collect();
    // Each promotion moves the rest of the block away.
    for ((place, call), callees) in calls.into_iter().zip(&counts.callees).rev() {
        if let Some((name, &hits)) = callees.iter().max_by_key(|(_, calls)| **calls)
            && hits as f64 >= counts.runs as f64 * PROMOTED_SHARE
            && let Some(callee) = symbols.find(name)
            && can_promote(function, call, callee, symbols)
        {
            promote(function, block, place, callee, [hits, counts.runs.saturating_sub(hits)]);
        }
    }
}

fn can_promote(function: &Function, call: Value, callee: Symbol, symbols: &Symbols) -> bool {
    let (inst, callee) = (&function.dfg[call], &symbols[callee]);
    let SymbolKind::Function { signature, .. } = &callee.kind else { return false };
    let passed = function.dfg.signature(inst);
    callee.has_own_code()
        && passed.params.iter().map(|param| param.ty).eq(signature.params.iter().map(|param| param.ty))
        && passed.results.len() <= 1
        && !inst.flags.intersects(Flags::MUST_TAIL | Flags::RETURNS_TWICE)
}

/// Replaces `call p(x)` by `p == callee ? call callee(x) : call p(x)`, so that the first call can be inlined.
fn promote(function: &mut Function, block: Block, place: usize, callee: Symbol, counts: [u64; 2]) {
    let data = &mut function.blocks[block];
    let rest = BlockData {
        params: Values::new(),
        insts: data.insts.split_off(place + 1),
        terminator: std::mem::take(&mut data.terminator),
        loc: std::mem::take(&mut data.loc),
    };
    let call = data.insts.pop().expect("the call stands at this place");
    let join = function.blocks.push(rest);

    let Inst { ty, loc, .. } = function.dfg[call];
    let (pointer, expected) = (function.dfg.args(call)[0], function.dfg.symbol_addr(callee, 0));
    let mut edges = [expected, pointer].map(|target| {
        let copy = function.dfg.duplicate(call);
        function.dfg.args_mut(copy)[0] = target;
        let terminator = Terminator::jump(join, &[copy][..usize::from(ty != Type::Void)]);
        Edge::new(function.blocks.push(BlockData { insts: vec![copy], terminator, ..BlockData::default() }), &[])
    });
    if ty != Type::Void {
        // The call's own row becomes the parameter, so that its users need no change.
        function.dfg[call] = Inst::new(Op::Param, ty, &[]);
        function.blocks[join].params.push(call);
    }
    weigh(&mut edges, counts.into_iter());
    let mut builder = Builder { function, block, loc };
    let cond = builder.icmp(IntCond::Eq, pointer, expected);
    builder.terminate(Terminator::Branch { cond, edges });
}
