//! Derives the variables that the textbook RVSDG stores and this one does not.

use crate::{Lambda, NodeKind, Repeat};
use rivus_ir_cfg::Value;
use rustc_hash::FxHashSet;

impl Lambda {
    /// The values from outside that a structural node's regions use, in the order of their ids: a gamma's entry
    /// variables, or a theta's invariant loop variables. Leaves are everywhere, and need none.
    pub fn entry_variables(&self, node: NodeKind) -> Vec<Value> {
        let mut used = Vec::new();
        let mut defined = FxHashSet::default();
        if let NodeKind::Theta(theta) = node {
            let theta = &self.thetas[theta];
            defined.extend(theta.vars.iter().map(|var| var.param));
            used.extend(theta.vars.iter().map(|var| var.next));
            if let Repeat::While(cond) = theta.repeat {
                used.push(cond);
            }
        }
        for region in self.subregions(node) {
            used.extend(self.regions[region].results.iter().map(|binding| binding.value));
            for inner in self.nodes_within(region) {
                self.for_each_operand(inner, |operand| used.push(operand));
                defined.extend(self.outputs(inner));
                match inner {
                    NodeKind::Simple(value) => defined.extend([value]),
                    NodeKind::Theta(theta) => defined.extend(self.thetas[theta].vars.iter().map(|var| var.param)),
                    NodeKind::Gamma(_) => {}
                }
            }
        }
        used.retain(|value| !defined.contains(value) && !self.dfg[*value].op.is_leaf());
        used.sort_unstable();
        used.dedup();
        used
    }
}
