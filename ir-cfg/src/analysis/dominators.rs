//! The dominator tree.
//!
//! A reducible graph takes one sweep of the iteration of Cooper, Harvey and Kennedy ("A Simple, Fast Dominance
//! Algorithm", 2001), on positions in reverse postorder. Any other could take a sweep for each block, and so goes by
//! semidominators (Lengauer and Tarjan, 1979; Georgiadis, 2005). Each node also has a skew-binary jump pointer (Myers,
//! 1983), so that finding a common dominator takes logarithmic time even in a ladder of thousands of blocks.

use super::FlowGraph;
use crate::Block;
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

/// Which reachable blocks lie on every path to which.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dominators {
    nodes: Vec<Node>,
    preorder: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Node {
    parent: PackedOption<Block>,
    depth: u32,
    /// The subtree is `preorder[first..first + size]`.
    first: u32,
    size: u32,
}

impl Dominators {
    /// Computes the tree.
    pub fn new(graph: &FlowGraph) -> Dominators {
        if graph.block_count() == 1 {
            return Dominators { nodes: vec![Node { size: 1, ..Node::default() }], preorder: vec![Block::ENTRY] };
        }
        let order = graph.order();
        let links = link_in_one_sweep(graph).unwrap_or_else(|| link_by_semidominators(graph));
        let mut sizes = vec![1u32; order.len()];
        for position in (1..order.len()).rev() {
            sizes[links[position].parent as usize] += sizes[position];
        }

        let mut nodes = vec![Node::default(); graph.block_count()];
        let mut preorder = vec![Block::ENTRY; order.len()];
        nodes[Block::ENTRY.index()].size = sizes[0];
        // From here on, a visited block's entry is where its next child's subtree starts.
        sizes[0] = 1;
        for (position, &block) in order.iter().enumerate().skip(1) {
            let Link { parent, depth, .. } = links[position];
            let (first, size) = (sizes[parent as usize], sizes[position]);
            sizes[parent as usize] += size;
            sizes[position] = first + 1;
            nodes[block.index()] = Node { parent: order[parent as usize].into(), depth, first, size };
            preorder[first as usize] = block;
        }
        Dominators { nodes, preorder }
    }

    /// The immediate dominator. The entry and unreachable blocks have none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].parent.expand()
    }

    /// The number of blocks that strictly dominate this one.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block.index()].depth
    }

    /// Whether every path to the reachable block `below` goes through `above`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let above = &self.nodes[above.index()];
        self.nodes[below.index()].first.wrapping_sub(above.first) < above.size
    }

    /// The reachable blocks, each followed by all that it dominates. Siblings are in reverse postorder.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The blocks that this one immediately dominates, in reverse postorder.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        let Node { first, size, .. } = self.nodes[block.index()];
        let mut next = first + 1;
        std::iter::from_fn(move || {
            let child = *self.preorder[..(first + size) as usize].get(next as usize)?;
            next += self.nodes[child.index()].size;
            Some(child)
        })
    }
}

/// A node of the tree while it grows. Nodes are named by their positions in reverse postorder.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Link {
    parent: u32,
    /// The parent or a higher ancestor, chosen so that any climb takes logarithmically many steps.
    jump: u32,
    depth: u32,
}

/// Succeeds if the target of each retreating edge dominates its source.
fn link_in_one_sweep(graph: &FlowGraph) -> Option<Vec<Link>> {
    let mut links = Vec::with_capacity(graph.order().len());
    links.push(Link::default());
    for (position, &block) in (1..).zip(&graph.order()[1..]) {
        let sources = graph.predecessors(block).iter().map(|edge| graph.position(edge.from));
        let parent = sources.take_while(|&source| source < position).reduce(|a, b| common_ancestor(&links, a, b));
        links.push(link_below(&links, parent.expect("a predecessor comes earlier")));
        let mut targets = graph.successors(block).iter().map(|&to| graph.position(to));
        if targets.any(|target| target < position && common_ancestor(&links, target, position) != target) {
            return None;
        }
    }
    Some(links)
}

/// A block's immediate dominator is the common one of its parent in a depth-first walk and its semidominator.
fn link_by_semidominators(graph: &FlowGraph) -> Vec<Link> {
    let walk = DepthFirst::of(graph);
    let position = |number: u32| graph.position(walk.visits[number as usize].block);
    let mut links = vec![Link::default(); walk.visits.len()];
    for (visit, semidominator) in walk.visits.iter().zip(walk.semidominators(graph)).skip(1) {
        let dominator = common_ancestor(&links, position(visit.parent), position(semidominator));
        links[graph.position(visit.block) as usize] = link_below(&links, dominator);
    }
    links
}

/// A depth-first walk, which numbers the blocks in preorder.
struct DepthFirst {
    /// By number.
    visits: Vec<Visit>,
    /// By block.
    numbers: Vec<u32>,
}

struct Visit {
    block: Block,
    /// The number of the block that the walk came from.
    parent: u32,
}

impl DepthFirst {
    fn of(graph: &FlowGraph) -> DepthFirst {
        const UNVISITED: u32 = u32::MAX;
        let (mut visits, mut numbers) = (Vec::with_capacity(graph.order().len()), vec![UNVISITED; graph.block_count()]);
        let mut stack = vec![Visit { block: Block::ENTRY, parent: 0 }];
        while let Some(visit) = stack.pop() {
            if numbers[visit.block.index()] == UNVISITED {
                let number = visits.len() as u32;
                numbers[visit.block.index()] = number;
                stack.extend(graph.successors(visit.block).iter().map(|&block| Visit { block, parent: number }));
                visits.push(visit);
            }
        }
        DepthFirst { visits, numbers }
    }

    /// For each number, the least one from which a path leads there through greater numbers only.
    fn semidominators(&self, graph: &FlowGraph) -> Vec<u32> {
        /// An ancestor of a finished block, and the least semidominator on the way up to it.
        struct Shortcut {
            ancestor: u32,
            least: u32,
        }
        let mut forest: Vec<_> =
            self.visits.iter().map(|it| Shortcut { ancestor: it.parent, least: it.parent }).collect();
        let (mut semidominators, mut path) = (vec![0; self.visits.len()], Vec::new());
        for number in (1..self.visits.len()).rev() {
            for edge in graph.predecessors(self.visits[number].block) {
                let source = self.numbers[edge.from.index()] as usize;
                let mut top = source;
                while top > number && forest[top].ancestor as usize > number {
                    path.push(top);
                    top = forest[top].ancestor as usize;
                }
                while let Some(below) = path.pop() {
                    forest[below] = Shortcut { least: forest[top].least.min(forest[below].least), ..forest[top] };
                    top = below;
                }
                let candidate = if source > number { forest[source].least } else { source as u32 };
                forest[number].least = forest[number].least.min(candidate);
            }
            semidominators[number] = forest[number].least;
        }
        semidominators
    }
}

fn link_below(links: &[Link], parent: u32) -> Link {
    let above = links[parent as usize];
    let jump = links[above.jump as usize];
    let equal_strides = above.depth + links[jump.jump as usize].depth == 2 * jump.depth;
    Link { parent, jump: if equal_strides { jump.jump } else { parent }, depth: above.depth + 1 }
}

/// Ancestors have lower positions, so the later of two nodes can climb as long as it does not pass the earlier.
fn common_ancestor(links: &[Link], a: u32, b: u32) -> u32 {
    let (mut early, mut late) = (a.min(b), a.max(b));
    while early != late {
        let link = links[late as usize];
        let above = if link.jump >= early { link.jump } else { link.parent };
        (early, late) = (early.min(above), early.max(above));
    }
    early
}
