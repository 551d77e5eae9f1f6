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
    successors: Vec<Block>,
    predecessor_starts: List<u32>,
    predecessors: List<EdgeRef>,
    order: List<Block>,
    positions: List<u32>,
}

/// Most passes make a graph. For a function of a few blocks, allocating it would cost more than the pass.
type List<T> = SmallVec<[T; 8]>;

const UNREACHED: u32 = u32::MAX;

/// From this many blocks on, the tables of a function outgrow the processor's caches. A walk that jumps about in them
/// then waits for memory at every block.
pub const HUGE_FUNCTION: usize = 8192;

impl FlowGraph {
    /// The graph of a function.
    pub fn of(function: &Function) -> FlowGraph {
        if function.is_straight() {
            return FlowGraph::of_one_block();
        }
        FlowGraph::new(function.blocks.len(), |block| function.edges(block).iter().map(|edge| edge.target))
    }

    fn of_one_block() -> FlowGraph {
        FlowGraph {
            successor_starts: smallvec![0, 0],
            successors: Vec::new(),
            predecessor_starts: smallvec![0, 0],
            predecessors: List::new(),
            order: smallvec![Block::ENTRY],
            positions: smallvec![0],
        }
    }

    /// The graph with this many blocks and these successors.
    pub fn new<I: IntoIterator<Item = Block>>(blocks: usize, mut successors_of: impl FnMut(Block) -> I) -> FlowGraph {
        let mut successor_starts: List<u32> = smallvec![0; blocks + 1];
        let mut successors = Vec::with_capacity(blocks * 2);
        for (block, end) in successor_starts[1..].iter_mut().enumerate() {
            successors_of(Block::new(block)).into_iter().for_each(|target| successors.push(target));
            *end = successors.len() as u32;
        }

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

    /// The reachable blocks in reverse postorder. Where there is a choice, earlier successors come first; but in a
    /// [huge](HUGE_FUNCTION) graph, the order follows the numbers of the blocks as far as it can.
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

    /// Fills in `order` and `positions` by a depth-first walk, which uses them as its stack and allocates nothing more.
    fn number_blocks(&mut self) {
        let blocks = self.successor_starts.len() - 1;
        let steered = (blocks >= HUGE_FUNCTION).then(|| self.steer_by_numbers());
        self.positions = smallvec![UNREACHED; blocks];
        self.order = smallvec![Block::ENTRY; blocks];
        let FlowGraph { successor_starts, successors, positions, order, .. } = self;
        let successors = steered.as_ref().unwrap_or(successors);
        let (starts, positions, slots) = (&successor_starts[..], &mut positions[..], &mut order[..]);
        // The walk's path grows from the start of `slots`, and the finished blocks from the end. Until the walk is
        // over, the position of a block on the path is the end of its successors that are still to be visited.
        let (mut depth, mut first) = (0, blocks);
        let (mut block, mut end) = (Block::ENTRY, starts[1]);
        positions[Block::ENTRY.index()] = end;
        loop {
            if end > starts[block.index()] {
                end -= 1;
                let next = successors[end as usize];
                if positions[next.index()] == UNREACHED {
                    (slots[depth], positions[block.index()], positions[next.index()]) = (block, end, 0);
                    (depth, block, end) = (depth + 1, next, starts[next.index() + 1]);
                }
                continue;
            }
            first -= 1;
            slots[first] = block;
            let Some(above) = depth.checked_sub(1) else { break };
            (depth, block, end) = (above, slots[above], positions[slots[above].index()]);
        }
        slots.copy_within(first.., 0);
        order.truncate(blocks - first);
        for (position, block) in (0..).zip(&*order) {
            positions[block.index()] = position;
        }
    }

    /// The successors, sorted so that a walk which takes each block's last one first finds the blocks' own numbers to
    /// be its reverse postorder, if any walk does. That walk enters each block from the nearest one before it.
    fn steer_by_numbers(&self) -> Vec<Block> {
        let blocks = || (0..self.successor_starts.len() - 1).map(Block::new);
        let mut parents = vec![Block::ENTRY; blocks().len()];
        for from in blocks() {
            self.successors(from).iter().filter(|&&to| from < to).for_each(|to| parents[to.index()] = from);
        }
        let mut successors = self.successors.clone();
        for from in blocks() {
            // Any other block that is not yet visited starts a run, and the earliest starts the longest.
            let key = |to: &Block| if parents[to.index()] == from { (1, to.as_u32()) } else { (0, !to.as_u32()) };
            successors[span(&self.successor_starts, from)].sort_unstable_by_key(key);
        }
        successors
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
