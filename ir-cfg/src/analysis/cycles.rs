//! The forest of cycles. Any retreating edge makes one, so unlike a natural loop it may have several entries.

use super::nests::Nests;
use super::{FlowGraph, Groups};
use crate::Block;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

/// A header, and the blocks after it in reverse postorder that lead back to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cycle(u32);
entity_impl!(Cycle, "cycle");

/// What is known of a [`Cycle`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CycleData {
    /// Its first block in reverse postorder.
    pub header: Block,
    /// The cycle directly around it.
    pub parent: PackedOption<Cycle>,
    /// The number of blocks in it and in the cycles inside it.
    pub size: u32,
    /// The number of levels of cycles inside it.
    pub(super) height: u32,
}

/// The cycles of a graph and their nesting.
#[derive(Clone, Debug, PartialEq)]
pub struct Cycles {
    cycles: PrimaryMap<Cycle, CycleData>,
    innermost: Vec<PackedOption<Cycle>>,
}

impl Cycles {
    /// [`Cycles::encloses`] looks through this many levels, since more would take quadratic time.
    pub(super) const MAX_HEIGHT: u32 = 12;

    /// Finds the cycles, inner ones first: each by walking back from its retreating edges, over those found before.
    pub fn new(graph: &FlowGraph) -> Cycles {
        let sources = |block: Block| graph.predecessors(block).iter().map(|edge| edge.from);
        let mut cycles: PrimaryMap<Cycle, CycleData> = PrimaryMap::new();
        let mut innermost: Vec<PackedOption<Cycle>> = vec![None.into(); graph.block_count()];
        let mut nests: Nests<Cycle> = Nests::new();
        let mut work = Vec::new();
        for &header in graph.order().iter().rev() {
            work.extend(sources(header).rev().take_while(|&latch| graph.is_retreating(latch, header)));
            if work.is_empty() {
                continue;
            }
            let (new, first) = (nests.add(), graph.position(header));
            let mut data = CycleData { header, parent: None.into(), size: 1, height: 0 };
            innermost[header.index()] = new.into();
            while let Some(block) = work.pop() {
                let entry = if let Some(inner) = innermost[block.index()].expand() {
                    let Some(inner) = nests.absorb(new, inner) else { continue };
                    cycles[inner].parent = new.into();
                    data.size += cycles[inner].size;
                    data.height = data.height.max(cycles[inner].height + 1);
                    cycles[inner].header
                } else {
                    innermost[block.index()] = new.into();
                    data.size += 1;
                    block
                };
                work.extend(sources(entry).filter(|&source| graph.position(source) > first));
            }
            cycles.push(data);
        }
        Cycles { cycles, innermost }
    }

    /// Every cycle, inner ones before those around them.
    pub fn iter(&self) -> impl Iterator<Item = (Cycle, &CycleData)> {
        self.cycles.iter()
    }

    /// The innermost cycle around a block.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Cycle> {
        self.innermost[block.index()].expand()
    }

    /// Whether a block is in a cycle, or in one at most [`Cycles::MAX_HEIGHT`] levels inside it.
    pub(super) fn encloses(&self, outer: Cycle, block: Block) -> bool {
        self.around(block).take_while(|&inner| inner <= outer).any(|inner| inner == outer)
    }

    /// The blocks that each cycle [encloses](Cycles::encloses), in reverse postorder. Others may lie between them.
    pub(super) fn members(&self, graph: &FlowGraph) -> Groups<Block> {
        let mut pairs = Vec::new();
        for &block in graph.order() {
            self.around(block).for_each(|cycle| pairs.push((cycle.index(), block)));
        }
        Groups::new(self.cycles.len(), pairs.iter().copied())
    }

    /// The cycles around a block, from the inside.
    fn around(&self, block: Block) -> impl Iterator<Item = Cycle> {
        let around = std::iter::successors(self.innermost(block), |&inner| self.cycles[inner].parent.expand());
        around.take(Cycles::MAX_HEIGHT as usize + 1)
    }
}
