//! Removes instructions and block parameters that nothing needs.

use crate::analysis::FlowGraph;
use crate::{Block, BlockData, Function, Op, Value, Values};
use cranelift_entity::EntityRef;

impl Function {
    /// Removes every instruction and parameter on which no effect and no terminator depends, cycles of them too, and
    /// empties unreachable blocks. `graph` stays right for the reachable ones. Returns whether anything went.
    pub fn remove_dead_values(&mut self, graph: &FlowGraph) -> bool {
        let live = self.live_values(graph);
        let is_live = |value: Value| live[value.index()];
        let mut changed = false;
        for block in self.blocks.keys() {
            let data = &mut self.blocks[block];
            if !graph.is_reachable(block) {
                changed |= !data.insts.is_empty() || !data.params.is_empty() || !data.terminator.edges().is_empty();
                *data = BlockData::default();
                continue;
            }
            let count = data.insts.len();
            data.insts.retain(|&inst| is_live(inst));
            changed |= data.insts.len() != count;
            if block != Block::ENTRY {
                changed |= self.retain_params(graph, block, is_live);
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

    /// One sweep backwards, in the order of memory, finds all but what only a later iteration of a loop needs.
    fn live_values(&self, graph: &FlowGraph) -> Vec<bool> {
        let mut live = vec![false; self.dfg.len()];
        let mut places = vec![(Block::ENTRY, 0u32); self.dfg.len()];
        let mut work: Vec<Value> = Vec::new();
        for &block in graph.order().iter().rev() {
            let data = &self.blocks[block];
            data.terminator.operands().iter().for_each(|operand| live[operand.index()] = true);
            for edge in data.terminator.edges().iter().filter(|edge| !edge.args.is_empty()) {
                for (param, arg) in self.blocks[edge.target].params.iter().zip(&edge.args) {
                    live[arg.index()] |= live[param.index()];
                }
            }
            for &inst in data.insts.iter().rev() {
                if live[inst.index()] || self.dfg[inst].effects().is_ordered() {
                    live[inst.index()] = true;
                    self.dfg.args(inst).iter().for_each(|arg| live[arg.index()] = true);
                }
            }
            (0..).zip(&data.params).for_each(|(index, param)| places[param.index()] = (block, index));
        }

        let mark = |value: Value, live: &mut [bool], work: &mut Vec<Value>| {
            if !std::mem::replace(&mut live[value.index()], true) {
                work.push(value);
            }
        };
        for &block in graph.order() {
            for edge in self.edges(block).iter().filter(|edge| graph.is_retreating(block, edge.target)) {
                for (param, &arg) in self.blocks[edge.target].params.iter().zip(&edge.args) {
                    if live[param.index()] {
                        mark(arg, &mut live, &mut work);
                    }
                }
            }
        }
        while let Some(value) = work.pop() {
            if self.dfg[value].op == Op::Param {
                let (block, index) = places[value.index()];
                for &edge in graph.predecessors(block) {
                    mark(self.edge(edge).args[index as usize], &mut live, &mut work);
                }
            } else {
                self.dfg.args(value).iter().for_each(|&arg| mark(arg, &mut live, &mut work));
            }
        }
        live
    }
}
