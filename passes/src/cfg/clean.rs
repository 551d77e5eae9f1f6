//! Tidies the control-flow graph.
//!
//! It turns tests with one possible outcome into jumps, leads edges past blocks that do nothing for them, removes
//! parameters that always get the same value, joins blocks in a straight line and drops what is dead or unreachable.
//!
//! With `b1(x): branch x, b2, b3`, an edge `b1(true)` becomes `b2`.

use super::edges::{edge_taken, tested_by};
use crate::analysis::{Flow, kept_control_flow, unanimous};
use cranelift_entity::{EntityRef, PrimaryMap};
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Block, BlockData, Dfg, Edge, Function, Substitution, Symbols, Terminator, Value};
use rivus_pass_manager::{Changed, Context, Pass, PassError, PassResult};
use std::cell::LazyCell;

/// The most idle blocks that one edge is led past, which also ends the walk round an empty loop.
const LONGEST_BYPASS: usize = 8;

/// Leading an edge past a block searches its parameters and copies its arguments, so it may have only this many.
const MOST_BYPASSED_VALUES: usize = 256;

/// The most sweeps that may be spent on finding loop parameters that never change.
const MOST_SWEEPS: usize = 8;

/// The pass `clean`.
#[derive(Default)]
pub(crate) struct Clean {
    substitution: Substitution,
    /// The one value that each value is known to be so far. [`Value::NONE`] for a parameter that nothing has reached.
    origins: Vec<Value>,
}

impl Pass<Symbols> for Clean {
    type Form = Function;

    fn run(&mut self, function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
        let graph = cx.analysis::<Flow>(function);
        if function.is_straight() {
            return Ok(kept_control_flow(function.remove_dead_values(&graph)));
        }
        let redirected = redirect_edges(function, &graph).then(|| FlowGraph::of(function));
        let graph = redirected.as_ref().unwrap_or(&graph);
        self.substitution.clear();
        self.remove_trivial_params(function, graph);
        let mut changed = !self.substitution.is_empty();
        if changed {
            function.map_uses(|value| self.substitution.resolve(value));
        }
        changed |= function.remove_dead_values(graph);
        let joined = join_blocks(function, graph);
        Ok(if joined || redirected.is_some() { Changed::Yes } else { kept_control_flow(changed) })
    }
}

impl Clean {
    /// The whole pass, for another one that has just changed the function and left decided tests behind.
    pub fn tidy(&mut self, function: &mut Function, cx: &mut Context<'_, Symbols>) -> Result<(), PassError> {
        cx.invalidate(Changed::Yes);
        let changed = self.run(function, cx)?;
        cx.invalidate(changed);
        Ok(())
    }

    /// Replaces each parameter that only one value ever reaches, also by way of other parameters.
    ///
    /// It starts from the hope that values coming round a loop bring nothing new, and sweeps until that is settled.
    fn remove_trivial_params(&mut self, function: &mut Function, graph: &FlowGraph) {
        let joins = || graph.order()[1..].iter().copied().filter(|&block| !function.blocks[block].params.is_empty());
        self.origins.clear();
        self.origins.extend(function.dfg.values());
        joins()
            .flat_map(|block| &function.blocks[block].params)
            .for_each(|param| self.origins[param.index()] = Value::NONE);

        for sweep in 0.. {
            let mut unsettled = false;
            for block in joins() {
                let edges = graph.predecessors(block);
                let is_header = graph.is_header(block);
                for (index, &param) in function.blocks[block].params.iter().enumerate() {
                    let known = self.origins[param.index()];
                    if known == param && is_header {
                        continue;
                    }
                    let args = edges.iter().map(|&edge| function.edge(edge).args[index]).filter(|&arg| arg != param);
                    let only = unanimous(args.map(|arg| self.origins[arg.index()]).filter(|&arg| arg != Value::NONE));
                    // Past the limit, giving up on loops settles everything in one more sweep.
                    let origin = only.filter(|_| !is_header || sweep < MOST_SWEEPS).unwrap_or(param);
                    unsettled |= is_header && (origin != known) && (sweep > 0 || origin != param);
                    self.origins[param.index()] = origin;
                }
            }
            if !unsettled {
                break;
            }
        }

        for block in joins().collect::<Vec<_>>() {
            let replaced = function.blocks[block].params.iter().filter(|param| self.origins[param.index()] != **param);
            replaced.for_each(|&param| self.substitution.replace(param, self.origins[param.index()]));
            function.retain_params(graph, block, |param| self.origins[param.index()] == param);
        }
    }
}

/// What a block means to the edges that lead to it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Edges must go through it.
    Busy,
    /// It has no instructions, and its parameters serve only its terminator.
    Idle,
    /// Getting there is undefined.
    Undefined,
}

fn roles(function: &Function, graph: &FlowGraph) -> Vec<Role> {
    let uses = LazyCell::new(|| function.use_counts());
    let keeps_params = |data: &BlockData| {
        let mut local_uses = 0;
        data.terminator.for_each_use(|value| local_uses += u32::from(data.params.contains(&value)));
        local_uses == data.params.iter().map(|param| uses[param.index()]).sum()
    };
    let role = |(block, data): (Block, &BlockData)| match data.terminator {
        _ if !data.insts.is_empty() => Role::Busy,
        Terminator::Unreachable => Role::Undefined,
        _ if data.params.len() > MOST_BYPASSED_VALUES => Role::Busy,
        Terminator::Return(_) => Role::Busy,
        // Without its header, a loop that starts with another would become one with it.
        Terminator::Jump(_) if graph.is_header(block) => Role::Busy,
        _ if data.params.is_empty() || keeps_params(data) => Role::Idle,
        _ => Role::Busy,
    };
    function.blocks.iter().map(role).collect()
}

fn redirect_edges(function: &mut Function, graph: &FlowGraph) -> bool {
    let roles = roles(function, graph);
    let mut changed = false;
    // Later blocks first, since an edge usually leads to a later one, whose own edges are then short already.
    for block in function.blocks.keys().rev() {
        if function.edges(block).iter().any(|edge| roles[edge.target.index()] == Role::Idle) {
            let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                for _ in 0..LONGEST_BYPASS {
                    if roles[edge.target.index()] != Role::Idle || !bypass(function, edge) {
                        break;
                    }
                    changed = true;
                }
            }
            function.blocks[block].terminator = terminator;
        }
        if let Some(taken) = only_outcome(&function.dfg, &roles, &function.blocks[block].terminator) {
            function.blocks[block].terminator = Terminator::jump(taken.target, &taken.args);
            changed = true;
        }
    }
    changed
}

/// Leads an edge past its idle target, if it is known where that goes on.
fn bypass(function: &Function, edge: &mut Edge) -> bool {
    let BlockData { params, terminator, .. } = &function.blocks[edge.target];
    let passed = |value: Value| params.iter().position(|&param| param == value).map_or(value, |index| edge.args[index]);
    let onward = match terminator {
        Terminator::Jump(onward) => Some(onward),
        _ => tested_by(terminator).and_then(|tested| known_edge(&function.dfg, terminator, passed(tested))),
    };
    let Some(onward) = onward.filter(|it| it.target != edge.target && it.args.len() <= MOST_BYPASSED_VALUES) else {
        return false;
    };
    (edge.target, edge.args) = (onward.target, onward.args.iter().map(|&arg| passed(arg)).collect());
    true
}

/// The edge that a terminator takes when it tests `tested`, if that is a constant.
fn known_edge<'t>(dfg: &Dfg, terminator: &'t Terminator, tested: Value) -> Option<&'t Edge> {
    Some(&terminator.edges()[edge_taken(terminator, dfg.const_bits(tested)?)?])
}

/// The edge of a test that makes no difference: its value is known, or the other edges are alike or undefined.
/// A goto stays, since the addresses of its labels must go on differing.
fn only_outcome<'t>(dfg: &Dfg, roles: &[Role], terminator: &'t Terminator) -> Option<&'t Edge> {
    known_edge(dfg, terminator, tested_by(terminator)?).or_else(|| {
        let mut defined = terminator.edges().iter().filter(|edge| roles[edge.target.index()] != Role::Undefined);
        defined.next().filter(|first| defined.all(|edge| edge.target == first.target && edge.args == first.args))
    })
}

/// Appends each block to the one that alone jumps to it, and numbers those that are left in reverse postorder.
fn join_blocks(function: &mut Function, graph: &FlowGraph) -> bool {
    let is_joined = |function: &Function, block: Block| match graph.predecessors(block) {
        [edge] => matches!(function.blocks[edge.from].terminator, Terminator::Jump(_)),
        _ => false,
    };
    let heads: Vec<Block> = graph.order().iter().copied().filter(|&block| !is_joined(function, block)).collect();
    if heads.len() == function.blocks.len() {
        return false;
    }
    let mut numbers = vec![None; function.blocks.len()];
    heads.iter().enumerate().for_each(|(number, head)| numbers[head.index()] = Some(Block::new(number)));

    let mut blocks = PrimaryMap::with_capacity(heads.len());
    for head in heads {
        let mut data = std::mem::take(&mut function.blocks[head]);
        while let Terminator::Jump(edge) = &data.terminator
            && numbers[edge.target.index()].is_none()
        {
            let next = std::mem::take(&mut function.blocks[edge.target]);
            data.insts.extend(next.insts);
            (data.terminator, data.loc) = (next.terminator, next.loc);
        }
        for edge in data.terminator.edges_mut() {
            edge.target = numbers[edge.target.index()].expect("only a jump leads to a joined block");
        }
        blocks.push(data);
    }
    function.blocks = blocks;
    true
}
