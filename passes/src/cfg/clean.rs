//! Tidies the control-flow graph.
//!
//! It turns tests with one possible outcome into jumps, leads edges past blocks that do nothing for them, removes
//! parameters that always get the same value, joins blocks in a straight line and drops what is dead or unreachable.

use cranelift_entity::{EntityRef, PrimaryMap};
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Block, BlockData, Case, Dfg, Edge, Function, Substitution, Symbols, Terminator, Value};
use rivus_pass_manager::{Context, Pass, PassResult};

/// The most idle blocks that one edge is led past, which also ends the walk round an empty loop.
const LONGEST_BYPASS: usize = 8;

/// The pass `clean`.
#[derive(Default)]
pub(crate) struct Clean {
    substitution: Substitution,
    uses: Vec<u32>,
}

impl Pass<Symbols> for Clean {
    type Form = Function;

    fn run(&mut self, function: &mut Function, _: &mut Context<'_, Symbols>) -> PassResult {
        let mut changed = self.redirect_edges(function);
        let graph = FlowGraph::of(function);
        self.substitution.clear();
        self.remove_trivial_params(function, &graph);
        if !self.substitution.is_empty() {
            function.map_uses(|value| self.substitution.resolve(value));
            changed = true;
        }
        changed |= function.remove_dead_values(&graph);
        changed |= join_blocks(function, &graph);
        Ok(changed.into())
    }
}

impl Clean {
    fn redirect_edges(&mut self, function: &mut Function) -> bool {
        self.uses.clear();
        self.uses.resize(function.dfg.len(), 0);
        function.for_each_use(|value| self.uses[value.index()] += 1);
        let idle: Vec<bool> = function.blocks.values().map(|data| self.is_idle(data)).collect();

        let mut changed = false;
        // Later blocks first, since an edge usually leads to a later one, whose own edges are then short already.
        for block in function.blocks.keys().rev() {
            let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                for _ in 0..LONGEST_BYPASS {
                    if !idle[edge.target.index()] || !bypass(function, edge) {
                        break;
                    }
                    changed = true;
                }
            }
            if let Some(taken) = only_outcome(function, block, &terminator) {
                terminator = Terminator::jump(taken.target, &taken.args);
                changed = true;
            }
            function.blocks[block].terminator = terminator;
        }
        changed
    }

    /// Whether a block has no instructions, and its parameters serve only its terminator.
    fn is_idle(&self, data: &BlockData) -> bool {
        if !data.insts.is_empty() {
            return false;
        }
        let mut local_uses = 0;
        data.terminator.for_each_use(|value| local_uses += u32::from(data.params.contains(&value)));
        local_uses == data.params.iter().map(|param| self.uses[param.index()]).sum()
    }

    /// Replaces each parameter that gets only one value besides itself.
    fn remove_trivial_params(&mut self, function: &mut Function, graph: &FlowGraph) {
        // A second sweep finds the loop parameters whose values round the loop turned out trivial in the first.
        for _ in 0..2 {
            let mut found = false;
            for &block in &graph.order()[1..] {
                for (index, &param) in function.blocks[block].params.iter().enumerate() {
                    let args = graph.predecessors(block).iter().map(|&edge| function.edge(edge).args[index]);
                    let mut others = args.map(|arg| self.substitution.resolve(arg)).filter(|&arg| arg != param);
                    if let Some(only) = others.next().filter(|&first| others.all(|other| other == first)) {
                        self.substitution.replace(param, only);
                        found = true;
                    }
                }
                function.retain_params(graph, block, |param| !self.substitution.is_replaced(param));
            }
            if !found {
                break;
            }
        }
    }
}

/// Leads an edge past its idle target, if it is known where that goes on.
fn bypass(function: &Function, edge: &mut Edge) -> bool {
    let BlockData { params, terminator, .. } = &function.blocks[edge.target];
    let passed = |value: Value| params.iter().position(|&param| param == value).map_or(value, |index| edge.args[index]);
    let onward = match terminator {
        Terminator::Jump(onward) => onward,
        _ => match terminator
            .operands()
            .first()
            .and_then(|&tested| known_edge(&function.dfg, terminator, passed(tested)))
        {
            Some(onward) => onward,
            None => return false,
        },
    };
    if onward.target == edge.target {
        return false;
    }
    (edge.target, edge.args) = (onward.target, onward.args.iter().map(|&arg| passed(arg)).collect());
    true
}

/// The edge that a terminator takes when it tests `tested`, if that is a constant.
fn known_edge<'t>(dfg: &Dfg, terminator: &'t Terminator, tested: Value) -> Option<&'t Edge> {
    match terminator {
        Terminator::Branch { edges, .. } => Some(&edges[usize::from(dfg.const_bits(tested)? == 0)]),
        Terminator::Switch { cases, edges, .. } => Some(&edges[Case::choose(cases, dfg.const_bits(tested)? as u64)]),
        _ => None,
    }
}

/// The edge of a test that makes no difference: its value is known, or the other edges are alike or undefined.
/// A goto stays, since the addresses of its labels must go on differing.
fn only_outcome<'t>(function: &Function, block: Block, terminator: &'t Terminator) -> Option<&'t Edge> {
    let (Terminator::Branch { cond: tested, .. } | Terminator::Switch { value: tested, .. }) = *terminator else {
        return None;
    };
    known_edge(&function.dfg, terminator, tested).or_else(|| {
        let mut defined = terminator.edges().iter().filter(|edge| {
            let target = &function.blocks[edge.target];
            edge.target == block || !target.insts.is_empty() || target.terminator != Terminator::Unreachable
        });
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
            data.terminator = next.terminator;
        }
        for edge in data.terminator.edges_mut() {
            edge.target = numbers[edge.target.index()].expect("only a jump leads to a joined block");
        }
        blocks.push(data);
    }
    function.blocks = blocks;
    true
}
