//! What can be asked of the cloner, and why it may say no.

use super::{BlockSet, Cloner};
use crate::analysis::Shape;
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Block, Flags, Function, Terminator};
use rustc_hash::FxHashSet;

/// The blocks to copy, and the edges to remap. All are those of the function before the request, in any order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    /// What is copied.
    pub blocks: &'a [Block],
    /// Edges inside the set that are to lead from the original to the copy.
    pub original_internal: &'a [EdgeRef],
    /// Edges inside the set whose copies are to lead to the original.
    pub copy_internal: &'a [EdgeRef],
    /// Edges into the set that are to lead to the copy.
    pub incoming: &'a [EdgeRef],
}

/// One of the three sets of edges in a [`Request`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeSet {
    /// [`Request::original_internal`].
    OriginalInternal,
    /// [`Request::copy_internal`].
    CopyInternal,
    /// [`Request::incoming`].
    Incoming,
}

/// Why something cannot be cloned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The set is empty.
    #[error("there is no block to clone")]
    NoBlocks,
    /// The function has no such block, or no path to it.
    #[error("{0} is no reachable block")]
    NoSuchBlock(Block),
    /// No edge could lead to its copy.
    #[error("the entry block cannot be cloned")]
    Entry,
    /// Data may name the labels, and each has one address.
    #[error("{0} ends in a computed goto, which owns its labels")]
    Labels(Block),
    /// The second return must find the one place that it left.
    #[error("{0} calls something that returns twice")]
    ReturnsTwice(Block),
    /// The function has no such edge.
    #[error("{} has no edge {}", .0.from, .0.index)]
    NoSuchEdge(EdgeRef),
    /// The edge does not start and end where those of its set must.
    #[error("edge {} of {} {}", .0.index, .0.from,
        if *.1 == EdgeSet::Incoming { "does not enter the set" } else { "is not inside the set" })]
    WrongSet(EdgeRef, EdgeSet),
    /// No path would lead to this original.
    #[error("{0} would be unreachable")]
    UnreachableOriginal(Block),
    /// No path would lead to the copy of this block.
    #[error("the copy of {0} would be unreachable")]
    UnreachableCopy(Block),
    /// A loop was asked for.
    #[error("{0} heads no loop")]
    NoLoop(Block),
}

/// Whether these blocks may be copied, given suitable edges.
pub fn can_clone(function: &Function, blocks: &[Block]) -> Result<(), Refusal> {
    if blocks.is_empty() {
        return Err(Refusal::NoBlocks);
    }
    blocks.iter().try_for_each(|&block| match function.blocks.get(block) {
        None => Err(Refusal::NoSuchBlock(block)),
        Some(_) if block == Block::ENTRY => Err(Refusal::Entry),
        Some(data) if matches!(data.terminator, Terminator::Goto { .. }) => Err(Refusal::Labels(block)),
        Some(data) if data.insts.iter().any(|&inst| function.dfg[inst].flags.contains(Flags::RETURNS_TWICE)) => {
            Err(Refusal::ReturnsTwice(block))
        }
        Some(_) => Ok(()),
    })
}

/// A request that is known to be valid.
pub(super) struct Checked {
    pub blocks: BlockSet,
    remapped: FxHashSet<(Block, u32, Side)>,
}

/// An original or its copy. A block outside the set is an original.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Original,
    Copy,
}

impl Checked {
    /// Which of the two targets an edge into a block of the set will have, if it starts on this side.
    pub fn target_side(&self, edge: EdgeRef, side: Side) -> Side {
        match (side, self.remapped.contains(&(edge.from, edge.index, side))) {
            (Side::Original, false) | (Side::Copy, true) => Side::Original,
            (Side::Original, true) | (Side::Copy, false) => Side::Copy,
        }
    }
}

impl Cloner<'_> {
    pub(super) fn check(&self, request: &Request<'_>) -> Result<Checked, Refusal> {
        can_clone(self.function, request.blocks)?;
        if let Some(&block) = request.blocks.iter().find(|&&block| !self.is_reachable(block)) {
            return Err(Refusal::NoSuchBlock(block));
        }
        let mut checked = Checked { blocks: request.blocks.iter().copied().collect(), remapped: FxHashSet::default() };
        for (edges, set, side) in [
            (request.original_internal, EdgeSet::OriginalInternal, Side::Original),
            (request.copy_internal, EdgeSet::CopyInternal, Side::Copy),
            (request.incoming, EdgeSet::Incoming, Side::Original),
        ] {
            for &edge in edges {
                let source = self.function.blocks.get(edge.from);
                let found = source.and_then(|data| data.terminator.edges().get(edge.index as usize));
                let ends_inside = checked.blocks.contains(&found.ok_or(Refusal::NoSuchEdge(edge))?.target);
                if !ends_inside || checked.blocks.contains(&edge.from) == (set == EdgeSet::Incoming) {
                    return Err(Refusal::WrongSet(edge, set));
                }
                checked.remapped.insert((edge.from, edge.index, side));
            }
        }
        self.check_reachability(&checked)?;
        Ok(checked)
    }

    /// Blocks outside the set stay reachable, since each path of today will lead to them through originals or copies.
    fn check_reachability(&self, checked: &Checked) -> Result<(), Refusal> {
        let mut work: Vec<(usize, Side)> = Vec::new();
        for (index, &block) in checked.blocks.iter().enumerate() {
            let entries = self.predecessors(block).iter().filter(|edge| !checked.blocks.contains(&edge.from));
            work.extend(entries.map(|&edge| (index, checked.target_side(edge, Side::Original))));
        }
        let mut reached = vec![[false; 2]; checked.blocks.len()];
        while let Some((index, side)) = work.pop() {
            if !std::mem::replace(&mut reached[index][side as usize], true) {
                work.extend(self.function.edge_refs(checked.blocks[index]).filter_map(|(edge, target)| {
                    Some((checked.blocks.get_index_of(&target)?, checked.target_side(edge, side)))
                }));
            }
        }
        checked.blocks.iter().zip(reached).try_for_each(|(&block, reached)| match reached {
            [false, _] => Err(Refusal::UnreachableOriginal(block)),
            [_, false] => Err(Refusal::UnreachableCopy(block)),
            _ => Ok(()),
        })
    }
}
