//! Small questions about the edges of a CFG, and changes to them, that several passes share.

use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Block, Case, Edge, Function, Terminator, Value};

/// The value that a branch or a switch tests.
#[inline]
pub(crate) fn tested_by(terminator: &Terminator) -> Option<Value> {
    match *terminator {
        Terminator::Branch { cond: tested, .. } | Terminator::Switch { value: tested, .. } => Some(tested),
        _ => None,
    }
}

/// The index of the edge that a branch or a switch takes when what it tests has these bits.
#[inline]
pub(crate) fn edge_taken(terminator: &Terminator, bits: u128) -> Option<usize> {
    match terminator {
        Terminator::Branch { .. } => Some(usize::from(bits == 0)),
        Terminator::Switch { cases, .. } => Some(Case::choose(cases, bits as u64)),
        _ => None,
    }
}

/// Leads an edge through a new, empty block, and returns that.
pub(crate) fn split_edge(function: &mut Function, edge: EdgeRef) -> Block {
    let block = function.add_block();
    let edge = function.edge_mut(edge);
    let onward = std::mem::replace(edge, Edge { weight: edge.weight, ..Edge::new(block, &[]) });
    function.blocks[block].terminator = Terminator::jump(onward.target, &onward.args);
    block
}
