//! The forest of natural loops.

use super::nests::Nests;
use super::{Dominators, FlowGraph};
use crate::Block;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, Keys, PrimaryMap, entity_impl};

/// A natural loop: a header, and the blocks below it in the dominator tree that lead back to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

/// The natural loops of a graph and their nesting. A cycle with several entries is not one.
#[derive(Clone, Debug)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<PackedOption<Loop>>,
    reducible: bool,
}

#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: PackedOption<Loop>,
    depth: u32,
    /// Loops are numbered in postorder, so those inside this one are the ones from `first_inner` up to itself.
    first_inner: Loop,
}

impl Loops {
    /// Finds the loops, inner ones first.
    pub fn new(graph: &FlowGraph, dominators: &Dominators) -> Loops {
        let innermost = vec![None.into(); graph.block_count()];
        let mut found = Loops { loops: PrimaryMap::new(), innermost, reducible: true };
        let mut nests = Nests::new();
        let mut work: Vec<Block> = Vec::new();
        for &header in graph.order().iter().rev() {
            for edge in graph.predecessors(header).iter().rev() {
                if !graph.is_retreating(edge.from, header) {
                    break;
                } else if dominators.dominates(header, edge.from) {
                    work.push(edge.from);
                } else {
                    found.reducible = false;
                }
            }
            if !work.is_empty() {
                found.claim_body(graph, header, &mut work, &mut nests);
            }
        }
        found.number_in_postorder();
        found
    }

    /// Every loop, inner ones before those around them.
    pub fn iter(&self) -> Keys<Loop> {
        self.loops.keys()
    }

    /// Whether every cycle is entered through one block only, and so is part of a natural loop.
    pub fn is_reducible(&self) -> bool {
        self.reducible
    }

    /// The innermost loop around a block.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block.index()].expand()
    }

    /// The loop that starts at a block.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&inner| self.header(inner) == block)
    }

    /// The block through which a loop is entered.
    #[inline]
    pub fn header(&self, of: Loop) -> Block {
        self.loops[of].header
    }

    /// The loop directly around a loop.
    #[inline]
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of].parent.expand()
    }

    /// The number of loops around a block.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |inner| self.loops[inner].depth)
    }

    /// Whether a block is in a loop, or in one nested in it.
    #[inline]
    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        self.innermost(block).is_some_and(|inner| (self.loops[outer].first_inner..=outer).contains(&inner))
    }

    /// Walks backwards from the latches in `work` to the header, stepping over loops that were found before.
    fn claim_body(&mut self, graph: &FlowGraph, header: Block, work: &mut Vec<Block>, nests: &mut Nests<Loop>) {
        let new = nests.add();
        self.loops.push(LoopData { header, parent: None.into(), depth: 1, first_inner: new });
        self.innermost[header.index()] = new.into();
        while let Some(block) = work.pop() {
            let entry = match self.innermost(block) {
                None => {
                    self.innermost[block.index()] = new.into();
                    block
                }
                Some(inner) => {
                    let Some(inner) = nests.absorb(new, inner) else { continue };
                    self.loops[inner].parent = new.into();
                    self.header(inner)
                }
            };
            work.extend(graph.predecessors(entry).iter().map(|edge| edge.from));
        }
    }

    /// Renumbers the loops so that each follows directly on those inside it, and sets their depths.
    fn number_in_postorder(&mut self) {
        if self.loops.is_empty() {
            return;
        }
        let mut sizes = vec![1; self.loops.len()];
        for (id, data) in &self.loops {
            if let Some(parent) = data.parent.expand() {
                sizes[parent.index()] += sizes[id.index()];
            }
        }
        let mut renumbered = self.loops.clone();
        // For each loop, its new number and the first number that is still free inside it.
        let mut places = vec![(Loop::new(0), 0); self.loops.len()];
        let mut free_at_top = 0;
        for (id, data) in self.loops.iter().rev() {
            let free = data.parent.expand().map_or(&mut free_at_top, |parent| &mut places[parent.index()].1);
            let first = *free;
            *free += sizes[id.index()];
            let number = Loop::new(*free - 1);
            places[id.index()] = (number, first);
            let parent = data.parent.map(|parent| places[parent.index()].0);
            let depth = parent.map_or(1, |parent| renumbered[parent].depth + 1);
            renumbered[number] =
                LoopData { header: data.header, parent: parent.into(), depth, first_inner: Loop::new(first) };
        }
        self.loops = renumbered;
        self.innermost.iter_mut().for_each(|inner| *inner = inner.map(|id| places[id.index()].0).into());
    }
}
