//! Brings a cloned area into a regular form, for callers that want one. Nothing in Rivus depends on it.

use super::{BlockSet, Cloned, Cloner};
use crate::analysis::{Shape, unanimous};
use rivus_ir_cfg::{Block, Value};

impl Cloner<'_> {
    /// Among originals, copies and their successors, removes each parameter that always gets one value and gives each
    /// loop a preheader. Then it splits the critical edges that start or end at an original or a copy.
    ///
    /// It takes the maps, since they may name parameters that go.
    pub fn clean_up(&mut self, cloned: Cloned) {
        let twins: Vec<Block> = cloned.blocks().flat_map(<[Block; 2]>::from).collect();
        let successors = twins.iter().flat_map(|&block| self.function.edges(block)).map(|edge| edge.target);
        let area: BlockSet = twins.iter().copied().chain(successors).collect();

        while area.iter().filter(|&&block| self.remove_trivial_params(block)).count() > 0 {}
        for &block in &area {
            if let Ok(mut body) = self.loop_at(block) {
                self.preheader(&mut body);
            }
        }
        for block in twins {
            let outgoing = self.function.edge_refs(block).map(|(edge, _)| edge);
            for edge in outgoing.chain(self.predecessors(block).iter().copied()).collect::<Vec<_>>() {
                let target = self.function.edge(edge).target;
                if self.function.edges(edge.from).len() > 1 && self.predecessors(target).len() > 1 {
                    self.split_edges(&[edge]);
                }
            }
        }
    }

    /// Returns whether any went.
    fn remove_trivial_params(&mut self, block: Block) -> bool {
        let count = self.function.blocks[block].params.len();
        for index in (0..count).rev() {
            let param = self.function.blocks[block].params[index];
            if let Some(only) = self.only_argument(block, index, param) {
                self.function.blocks[block].params.remove(index);
                for &edge in &self.links[block].predecessors {
                    self.function.edge_mut(edge).args.remove(index);
                }
                self.replace_uses(param, only);
            }
        }
        self.function.blocks[block].params.len() < count
    }

    fn only_argument(&self, block: Block, index: usize, param: Value) -> Option<Value> {
        let args = self.predecessors(block).iter().map(|&edge| self.function.edge(edge).args[index]);
        unanimous(args.filter(|&arg| arg != param))
    }
}
