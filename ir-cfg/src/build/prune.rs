//! Removes instructions and block parameters that nothing needs.

use crate::analysis::FlowGraph;
use crate::{Block, BlockData, Edge, Function, Op, Value, Values};
use cranelift_entity::EntityRef;

impl Function {
    /// Removes every instruction and parameter on which no effect and no terminator depends, cycles of them too, and
    /// empties unreachable blocks. `graph` stays right for the reachable ones. Returns whether anything went.
    pub fn remove_dead_values(&mut self, graph: &FlowGraph) -> bool {
        let Liveness { live, doubtful, .. } = Liveness::of(self, graph);
        let is_live = |value: Value| live[value.index()];
        let mut changed = false;
        for block in doubtful {
            let insts = &mut self.blocks[block].insts;
            let count = insts.len();
            insts.retain(|&inst| is_live(inst));
            changed |= insts.len() != count;
            if block != Block::ENTRY {
                changed |= self.retain_params(graph, block, is_live);
            }
        }
        if !graph.is_all_reachable() {
            for (_, data) in self.blocks.iter_mut().filter(|(block, _)| !graph.is_reachable(*block)) {
                changed |= !data.insts.is_empty() || !data.params.is_empty() || !data.terminator.edges().is_empty();
                *data = BlockData::default();
            }
        }
        changed
    }

    /// Keeps the parameters of a block that `keep` chooses, and their arguments. Returns whether any went.
    pub fn retain_params(&mut self, graph: &FlowGraph, block: Block, keep: impl Fn(Value) -> bool) -> bool {
        if self.blocks[block].params.iter().all(|&param| keep(param)) {
            return false;
        }
        let params = std::mem::take(&mut self.blocks[block].params);
        let kept = |values: &Values| -> Values {
            values.iter().zip(&params).filter(|&(_, &param)| keep(param)).map(|(&value, _)| value).collect()
        };
        for &edge in graph.predecessors(block) {
            let args = &mut self.edge_mut(edge).args;
            *args = kept(args);
        }
        self.blocks[block].params = kept(&params);
        true
    }
}

/// Which values are needed.
struct Liveness {
    live: Vec<bool>,
    /// The blocks with a value that the sweep found no need for.
    doubtful: Vec<Block>,
    /// The values that are newly live, and whose operands are not yet.
    work: Vec<Value>,
}

impl Liveness {
    fn of(function: &Function, graph: &FlowGraph) -> Liveness {
        let mut liveness = Liveness { live: vec![false; function.dfg.len()], doubtful: Vec::new(), work: Vec::new() };
        liveness.sweep(function, graph);
        if !liveness.work.is_empty() {
            liveness.follow_operands(function, graph);
        }
        liveness
    }

    /// One sweep backwards finds all but what only a later iteration of a loop needs. That is left as work.
    fn sweep(&mut self, function: &Function, graph: &FlowGraph) {
        const UNSWEPT: u32 = u32::MAX;
        let live = &mut self.live[..];
        // Whether the parameters of the blocks so far are live. An edge looks here, since its target may be far away.
        let mut live_params = Vec::new();
        let mut starts = vec![UNSWEPT; if function.is_straight() { 0 } else { function.blocks.len() }];
        let mut retreating: Vec<&Edge> = Vec::new();
        for &block in graph.order().iter().rev() {
            let data = &function.blocks[block];
            data.terminator.operands().iter().for_each(|operand| live[operand.index()] = true);
            for edge in data.terminator.edges().iter().filter(|edge| !edge.args.is_empty()) {
                match live_params.get(starts[edge.target.index()] as usize..) {
                    Some(needs) => edge.args.iter().zip(needs).for_each(|(arg, &need)| live[arg.index()] |= need),
                    None => retreating.push(edge),
                }
            }
            let mut is_all_live = true;
            for &inst in data.insts.iter().rev() {
                if live[inst.index()] || function.dfg[inst].effects().is_ordered() {
                    live[inst.index()] = true;
                    function.dfg.args(inst).iter().for_each(|arg| live[arg.index()] = true);
                } else {
                    is_all_live = false;
                }
            }
            // The entry's parameters stay, and no edge leads to it.
            if block != Block::ENTRY {
                starts[block.index()] = live_params.len() as u32;
                for param in &data.params {
                    live_params.push(live[param.index()]);
                    is_all_live &= live[param.index()];
                }
            }
            if !is_all_live {
                self.doubtful.push(block);
            }
        }
        for edge in retreating {
            let needs = &live_params[starts[edge.target.index()] as usize..];
            edge.args.iter().zip(needs).filter(|(_, need)| **need).for_each(|(&arg, _)| self.mark(arg));
        }
    }

    fn follow_operands(&mut self, function: &Function, graph: &FlowGraph) {
        let mut places = vec![(Block::ENTRY, 0u32); function.dfg.len()];
        for &block in &self.doubtful {
            (0..).zip(&function.blocks[block].params).for_each(|(index, param)| places[param.index()] = (block, index));
        }
        while let Some(value) = self.work.pop() {
            if function.dfg[value].op == Op::Param {
                let (block, index) = places[value.index()];
                graph.predecessors(block).iter().for_each(|&edge| self.mark(function.edge(edge).args[index as usize]));
            } else {
                function.dfg.args(value).iter().for_each(|&arg| self.mark(arg));
            }
        }
    }

    #[inline]
    fn mark(&mut self, value: Value) {
        if !std::mem::replace(&mut self.live[value.index()], true) {
            self.work.push(value);
        }
    }
}
