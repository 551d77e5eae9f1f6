//! Moves each node that is safe to run early to the outermost region that its operands allow, whatever that costs.
//!
//! A pure node is safe. So is a load that cannot fault, as far out as the state that it reads is still the latest.

use crate::analysis::Aliasing;
use crate::rvsdg::order::{insert_nodes, selector_chains};
use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::{Op, Value};
use rivus_ir_rvsdg::{Lambda, Node, NodeKind, Region, State, descend};

/// Returns the number of moves. The state edges must be up to date.
pub(super) fn leave_gammas(lambda: &mut Lambda, aliasing: &Aliasing<'_>) -> usize {
    Walk { aliasing, depths: SecondaryMap::new(), landings: Vec::new() }.region(lambda, Region::BODY)
}

struct Walk<'a> {
    aliasing: &'a Aliasing<'a>,
    /// For each value, the depth of the outermost landing at which it is in scope.
    depths: SecondaryMap<Value, usize>,
    /// One for each region around the current one, outermost first.
    landings: Vec<Landing>,
}

/// The place just before the structural node that the walk is in, and any whose selector leads up to it.
struct Landing {
    index: usize,
    state: State,
    /// Whether a selector is pending there, so that nothing can land.
    is_closed: bool,
    arrivals: Vec<(usize, Node)>,
}

impl Walk<'_> {
    fn region(&mut self, lambda: &mut Lambda, region: Region) -> usize {
        let depth = self.landings.len();
        let (mut moves, mut kept, mut arrivals) = (0, Vec::new(), Vec::new());
        for chain in Vec::from_iter(selector_chains(lambda, region)) {
            let nodes = lambda.regions[region].nodes[chain.nodes].to_vec();
            if let NodeKind::Simple(value) = nodes[0].kind {
                self.depths[value] = self.target(lambda, nodes[0], value).unwrap_or(depth);
                match self.landings.get_mut(self.depths[value]) {
                    Some(landing) => landing.arrivals.push((landing.index, nodes[0])),
                    None => kept.push(nodes[0]),
                }
                continue;
            }
            let state = nodes[0].input.expand().expect("a structural node has a state");
            self.landings.push(Landing { index: kept.len(), state, is_closed: chain.is_fed, arrivals });
            for node in &nodes {
                if let NodeKind::Theta(theta) = node.kind {
                    lambda.thetas[theta].vars.iter().for_each(|var| self.depths[var.param] = depth + 1);
                }
                for inner in Vec::from_iter(lambda.subregions(node.kind)) {
                    moves += descend(|| self.region(lambda, inner));
                }
                lambda.outputs(node.kind).iter().for_each(|&output| self.depths[output] = depth + 1);
            }
            nodes.iter().flat_map(|node| lambda.outputs(node.kind)).for_each(|&output| self.depths[output] = depth);
            arrivals = self.landings.pop().expect("it was pushed above").arrivals;
            kept.extend(nodes);
        }
        moves += insert_nodes(&mut kept, arrivals);
        lambda.regions[region].nodes = kept;
        moves
    }

    /// The depth of the landing that a node can go to.
    fn target(&self, lambda: &Lambda, node: Node, value: Value) -> Option<usize> {
        let (dfg, inst) = (&lambda.dfg, &lambda.dfg[value]);
        let is_safe_load = || self.aliasing.is_always_readable(dfg, &self.aliasing.accessed_by(dfg, inst));
        let mut outermost = dfg.args(value).iter().map(|&operand| self.depths[operand]).max().unwrap_or(0);
        match node.input.expand() {
            None if inst.op != Op::Result => {}
            // States are numbered in order, so they rise with the depth.
            Some(state) if inst.op == Op::Load && node.output.is_none() && is_safe_load() => {
                outermost = outermost.max(self.landings.partition_point(|landing| landing.state < state));
            }
            _ => return None,
        }
        (outermost..self.landings.len()).find(|&depth| !self.landings[depth].is_closed)
    }
}
