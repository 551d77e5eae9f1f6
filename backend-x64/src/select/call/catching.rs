//! Calls that catch. The test of whether one has unwound becomes the unwinder's choice of where to go on.
//!
//! [`prepare`] makes each such call the end of its block, with a branch to two *arms* that nothing else leads to. Only
//! the first arm and the blocks that it dominates use the exception, and only those of the second use what the callee
//! returns. Each arm then receives its own values, so no code runs between the call and the branch.

use super::abi::Convention;
use crate::mir::{Inst, Op as M, RegSet};
use crate::select::{Selector, class_of};
use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::analysis::{Dominators, EdgeRef, FlowGraph};
use rivus_ir_cfg::{
    Block, Builder, Caught, Dfg, Edge, Emit, Function, Op, Substitution, Terminator, Value, Values, Weight,
};
use rustc_hash::FxHashMap;
use std::mem::take;

/// The edge on which the call has unwound. It returns on the other.
const UNWINDS: u32 = 0;

/// Gives each call that catches the shape that is described above.
pub fn prepare(function: &mut Function, optimize: bool) {
    let mut replaced = Substitution::default();
    for block in function.blocks.keys() {
        split_at_calls(function, block, &mut replaced);
    }
    apply(function, &mut replaced);
    separate_arms(function);
    let graph = FlowGraph::of(function);
    if optimize {
        // Selectors are carried to each `resume`, which no longer reads them.
        function.remove_dead_values(&graph);
    }
    for (block, position) in calls_with_stray_uses(function, &graph) {
        rejoin(function, block, position, &mut replaced);
    }
    apply(function, &mut replaced);
}

/// The call whose last result a block branches on, if it is one that catches.
#[inline]
pub fn tested_call(dfg: &Dfg, terminator: &Terminator) -> Option<Value> {
    let Terminator::Branch { cond, .. } = *terminator else { return None };
    let call = (dfg[cond].op == Op::Result).then(|| dfg[cond].args[0]).filter(|&call| dfg.handler(call).is_some())?;
    (arm_of(dfg, cond).is_none()).then_some(call)
}

/// The edge on which a result of a call that catches has a value. The last result has one on both.
fn arm_of(dfg: &Dfg, result: Value) -> Option<u32> {
    let signature = dfg.signature(&dfg[dfg[result].args[0]]);
    let index = dfg[result].result_index();
    (index + 1 < signature.results.len()).then_some(UNWINDS + u32::from(index < signature.returned().len()))
}

fn is_result_of(dfg: &Dfg, value: Value, call: Value) -> bool {
    dfg[value].op == Op::Result && dfg[value].args[0] == call
}

/// Whether only its results and their test follow the call at `position`.
fn is_in_shape(function: &Function, block: Block, position: usize) -> bool {
    let (dfg, data) = (&function.dfg, &function.blocks[block]);
    let call = data.insts[position];
    tested_call(dfg, &data.terminator) == Some(call)
        && data.insts[position + 1..].iter().all(|&value| is_result_of(dfg, value, call))
}

/// Ends a block at each call that catches. The last goes first, so that no instruction is moved twice.
fn split_at_calls(function: &mut Function, block: Block, replaced: &mut Substitution) {
    let (dfg, insts) = (&function.dfg, &function.blocks[block].insts);
    let first = insts.iter().position(|&inst| dfg.handler(inst).is_some());
    if first.is_none_or(|position| is_in_shape(function, block, position)) {
        return;
    }
    // Each result moves up to its call, so that no later call comes between them.
    let positions: FxHashMap<Value, usize> = insts.iter().copied().zip(0..).collect();
    let anchor = |&inst: &Value| positions[if dfg[inst].op == Op::Result { &dfg[inst].args[0] } else { &inst }];
    function.blocks[block].insts.sort_by_cached_key(anchor);
    for position in (0..positions.len()).rev() {
        let inst = function.blocks[block].insts[position];
        if function.dfg.handler(inst).is_some() && !is_in_shape(function, block, position) {
            rejoin(function, block, position, replaced);
        }
    }
}

/// Gives the call at `position` two arms that meet again at once, in a block whose parameters stand for its results.
/// That block has all that followed the call.
fn rejoin(function: &mut Function, block: Block, position: usize, replaced: &mut Substitution) {
    let (join, call) = (function.add_block(), function.blocks[block].insts[position]);
    let following = function.blocks[block].insts.split_off(position + 1);
    let terminator = take(&mut function.blocks[block].terminator);
    function.terminate(join, terminator, function.blocks[block].loc);
    let mut builder = Builder { block, loc: function.dfg[call].loc, function };
    let results = builder.results_of(call);
    let unwound = Caught::split(&results).1.unwound;
    let params: Values = results.iter().map(|&result| function.add_param(join, function.dfg.ty(result))).collect();
    for value in following {
        if is_result_of(&function.dfg, value, call) {
            replaced.replace(value, params[function.dfg[value].result_index()]);
        } else {
            function.blocks[join].insts.push(value);
        }
    }
    let [unwinds, returns] = [UNWINDS, 1 - UNWINDS].map(|arm| {
        let passed = |&result: &Value| match arm_of(&function.dfg, result) {
            None => function.dfg.bool(arm == UNWINDS),
            Some(own) if own == arm => result,
            Some(_) => function.dfg.undef(function.dfg.ty(result)),
        };
        let args: Values = results.iter().map(passed).collect();
        forward(function, Edge::new(join, &args))
    });
    function.terminate(block, Terminator::after_catching_call(unwound, unwinds, returns), function.dfg[call].loc);
}

fn apply(function: &mut Function, replaced: &mut Substitution) {
    if !replaced.is_empty() {
        function.map_uses(|value| replaced.resolve(value));
        replaced.clear();
    }
}

/// An edge to a new block that only takes this one.
fn forward(function: &mut Function, edge: Edge) -> Edge {
    let (block, weight) = (function.add_block(), edge.weight);
    function.blocks[block].terminator = Terminator::jump(edge.target, &edge.args);
    Edge { weight, ..block.into() }
}

fn separate_arms(function: &mut Function) {
    let mut ways_in = SecondaryMap::<Block, u32>::with_capacity(function.blocks.len());
    function.blocks.values().flat_map(|data| data.terminator.edges()).for_each(|edge| ways_in[edge.target] += 1);
    for from in function.blocks.keys() {
        if tested_call(&function.dfg, &function.blocks[from].terminator).is_none() {
            continue;
        }
        if let [unwinds, returns] = function.blocks[from].terminator.edges_mut()
            && !Weight::are_known([unwinds.weight, returns.weight])
        {
            (unwinds.weight, returns.weight) = (Weight::UNWINDING, Weight::LIKELY);
        }
        for place in [0, 1].map(|index| EdgeRef { from, index }) {
            let edge = function.edge(place);
            if ways_in[edge.target] > 1 || !edge.args.is_empty() {
                *function.edge_mut(place) = forward(function, function.edge(place).clone());
            }
        }
    }
}

/// The places of the calls with a result that is used beyond its arm.
fn calls_with_stray_uses(function: &Function, graph: &FlowGraph) -> Vec<(Block, usize)> {
    let (dfg, dominators) = (&function.dfg, Dominators::new(graph));
    let mut places = SecondaryMap::<Value, Option<(Block, usize)>>::with_capacity(dfg.len());
    let mut strays = Vec::new();
    for &block in graph.order() {
        let data = &function.blocks[block];
        let mut check = |value: Value| {
            if dfg[value].op == Op::Result
                && let Some(place @ (from, _)) = places[dfg[value].args[0]]
                && !arm_of(dfg, value)
                    .is_some_and(|arm| dominators.dominates(graph.successors(from)[arm as usize], block))
            {
                strays.push(place);
            }
        };
        data.insts.iter().flat_map(|&inst| dfg.args(inst)).copied().for_each(&mut check);
        data.terminator.for_each_use(check);
        if let Some(position) = data.insts.iter().rposition(|&inst| dfg.handler(inst).is_some()) {
            places[data.insts[position]] = Some((block, position));
        }
    }
    strays.sort_unstable();
    strays.dedup();
    strays
}

impl Selector<'_> {
    /// The terminator that stands for the test after a call.
    pub(in crate::select) fn select_unwinding(&mut self, call: Value) {
        let handler = self.dfg.handler(call).expect("the call catches");
        let action = self.out.exceptions.action_for(handler);
        self.emit(Inst::bare(M::Landing).imm(action as i32));
    }

    pub(in crate::select) fn select_type_id(&mut self, value: Value) {
        let inst = &self.dfg[value];
        let ty = self.dfg[inst.args[0]].symbol_of(Op::SymbolAddr);
        let (selector, dst) = (self.out.exceptions.selector_for(ty), self.own_reg(value));
        let constant = self.int_constant(selector.into());
        self.emit(Inst::copy(class_of(inst.ty), dst, constant));
    }

    /// Starts the block that an edge leads to, if it is an arm of a call.
    pub(in crate::select) fn start_arm(&mut self, edge: EdgeRef) {
        let (dfg, before) = (self.dfg, &self.function.blocks[edge.from]);
        let Some(call) = tested_call(dfg, &before.terminator) else { return };
        let results = before.insts.iter().rev().copied().take_while(|&value| value != call);
        let is_wanted = |&result: &Value| arm_of(dfg, result) == Some(edge.index) && self.facts[result].reg.is_some();
        let wanted: Values = results.filter(is_wanted).collect();
        self.wanted_results.insert(call, wanted);

        let mut convention = Convention::of(dfg.signature(&dfg[call]));
        if edge.index == UNWINDS {
            convention.forget_returned(dfg.signature(&dfg[call]));
        }
        let results = self.claim_results(call);
        self.receive_results(call, &convention, results, Inst::bare(M::Arguments), &[], RegSet::EMPTY);
    }
}
