//! Successors, predecessors and reverse postorder, in flat arrays.

use crate::{Block, Function};
use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};

/// Names one edge by where it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EdgeRef {
    /// The block that it leaves.
    pub from: Block,
    /// Its position among that block's edges.
    pub index: u32,
}

/// The edges of a graph that starts at [`Block::ENTRY`]. Edges of unreachable blocks are nobody's predecessors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlowGraph {
    successor_starts: List<u32>,
    successors: List<Block>,
    predecessor_starts: List<u32>,
    predecessors: List<EdgeRef>,
    order: List<Block>,
    positions: List<u32>,
}

/// Most passes make a graph. For a function of a few blocks, allocating it would cost more than the pass.
type List<T> = SmallVec<[T; 8]>;

const UNREACHED: u32 = u32::MAX;

impl FlowGraph {
    /// The graph of a function.
    pub fn of(function: &Function) -> FlowGraph {
        FlowGraph::new(function.blocks.len(), |block| function.edges(block).iter().map(|edge| edge.target))
    }

    /// The graph with this many blocks and these successors.
    pub fn new<I: IntoIterator<Item = Block>>(blocks: usize, mut successors_of: impl FnMut(Block) -> I) -> FlowGraph {
        let mut successor_starts = List::with_capacity(blocks + 1);
        let mut successors = List::with_capacity(blocks * 2);
        for block in (0..blocks).map(Block::new) {
            successor_starts.push(successors.len() as u32);
            successors.extend(successors_of(block));
        }
        successor_starts.push(successors.len() as u32);

        let mut graph = FlowGraph {
            successor_starts,
            successors,
            predecessor_starts: List::new(),
            predecessors: List::new(),
            order: List::new(),
            positions: List::new(),
        };
        graph.number_blocks();
        graph.link_predecessors();
        graph
    }

    /// The number of blocks, reachable or not.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.positions.len()
    }

    /// The reachable blocks in reverse postorder. Where there is a choice, earlier successors come first.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Where a reachable block stands in [`FlowGraph::order`].
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block.index()]
    }

    /// Whether a path leads from the entry to the block.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position(block) != UNREACHED
    }

    /// Whether a path leads from the entry to every block.
    #[inline]
    pub fn is_all_reachable(&self) -> bool {
        self.order.len() == self.block_count()
    }

    /// Whether a [retreating](FlowGraph::is_retreating) edge leads to the block, as one does to each loop's header.
    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.predecessors(block).last().is_some_and(|edge| self.is_retreating(edge.from, block))
    }

    /// Whether the edge goes against the order. Every cycle has such an edge.
    #[inline]
    pub fn is_retreating(&self, from: Block, to: Block) -> bool {
        self.position(to) <= self.position(from)
    }

    /// The target of each edge that leaves a block.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[span(&self.successor_starts, block)]
    }

    /// The edges that enter a block, in the order of their sources.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[EdgeRef] {
        &self.predecessors[span(&self.predecessor_starts, block)]
    }

    fn number_blocks(&mut self) {
        let blocks = self.successor_starts.len() - 1;
        self.positions = smallvec![UNREACHED; blocks];
        let FlowGraph { successor_starts, successors, positions, order, .. } = self;
        let (starts, successors, positions) = (&successor_starts[..], &successors[..], &mut positions[..]);
        let successors_of = |block| &successors[span(starts, block)];
        order.reserve_exact(blocks);
        let mut stack: List<_> = smallvec![(Block::ENTRY, successors_of(Block::ENTRY))];
        positions[Block::ENTRY.index()] = 0;
        while let Some((block, unvisited)) = stack.last_mut() {
            match unvisited.split_off_last() {
                Some(&next) if positions[next.index()] == UNREACHED => {
                    positions[next.index()] = 0;
                    stack.push((next, successors_of(next)));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        for (position, block) in (0..).zip(&*order) {
            positions[block.index()] = position;
        }
    }

    fn link_predecessors(&mut self) {
        // Each entry first marks the end of its block's range, and moves to the start as the range is filled.
        self.predecessor_starts = smallvec![0; self.block_count() + 1];
        let FlowGraph { successor_starts, successors, predecessor_starts, predecessors, order, .. } = self;
        let (successor_starts, successors, starts) =
            (&successor_starts[..], &successors[..], &mut predecessor_starts[..]);
        let successors_of = |block| &successors[span(successor_starts, block)];
        order.iter().flat_map(|&from| successors_of(from)).for_each(|to| starts[to.index()] += 1);
        let mut total = 0;
        for start in &mut *starts {
            total += *start;
            *start = total;
        }
        *predecessors = smallvec![EdgeRef { from: Block::ENTRY, index: 0 }; total as usize];
        let predecessors = &mut predecessors[..];
        for &from in order.iter().rev() {
            for (index, to) in successors_of(from).iter().enumerate().rev() {
                starts[to.index()] -= 1;
                predecessors[starts[to.index()] as usize] = EdgeRef { from, index: index as u32 };
            }
        }
    }
}

#[inline]
fn span(starts: &[u32], block: Block) -> std::ops::Range<usize> {
    starts[block.index()] as usize..starts[block.index() + 1] as usize
}
