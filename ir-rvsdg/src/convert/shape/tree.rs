//! Gives each node of a reducible graph its parent, and its [`Role`] there.

use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::Block;
use rivus_ir_cfg::analysis::{Dominators, FlowGraph, Loop, Loops};

/// A subtree is *busy* if more edges than this leave it. Each of them costs something at every level that it passes.
const BUSY: i32 = 32;

/// The most busy subtrees that may lie inside one another within one loop.
const LONGEST_BUSY_CHAIN: u32 = 64;

/// How a node hangs from its parent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It has one way in, and stands in the arm of that edge.
    Nested,
    /// It follows the test that ends its parent, which as a rule is its immediate dominator.
    Join,
    /// It is outside a loop that holds its immediate dominator, and follows the outermost such loop.
    Exit,
}

pub(super) struct Tree {
    /// The parent and the role of each node.
    links: Vec<(Block, Role)>,
}

impl Tree {
    pub fn along_dominators(graph: &FlowGraph, dominators: &Dominators, loops: &Loops) -> Tree {
        let mut links = vec![(Block::ENTRY, Role::Nested); graph.block_count()];
        let mut by_parent: Vec<(Option<Loop>, Loop)> = loops.iter().map(|it| (loops.parent(it), it)).collect();
        by_parent.sort_unstable();
        for &block in &graph.order()[1..] {
            let dominator = dominators.parent(block).expect("only the entry has no dominator");
            // Loops are numbered in postorder, so the first at or after an inner one is around it.
            let level = level_of(loops, block);
            let left = loops.innermost(dominator).filter(|&inner| Some(inner) != level);
            let left = left.map(|inner| by_parent[by_parent.partition_point(|&entry| entry < (level, inner))].1);
            let is_join = graph.predecessors(block).get(1).is_some_and(|edge| !graph.is_retreating(edge.from, block));
            links[block.index()] = match left {
                Some(left) => (loops.header(left), Role::Exit),
                None => (dominator, if is_join { Role::Join } else { Role::Nested }),
            };
        }
        Tree { links }
    }

    pub fn parent(&self, node: Block) -> Block {
        self.links[node.index()].0
    }

    pub fn role(&self, node: Block) -> Role {
        self.links[node.index()].1
    }

    /// The node that takes up an edge: the parent of its target, or the target itself if the edge closes a loop.
    pub fn taker(&self, graph: &FlowGraph, from: Block, to: Block) -> Block {
        if graph.is_retreating(from, to) { to } else { self.parent(to) }
    }

    /// Cuts a run of thousands of early exits into pieces, which would otherwise nest and take quadratic time.
    ///
    /// A piece is lifted to be a join of its loop's header, or of the entry. So is each later join that it might lead
    /// to, since that has to follow it. Values that the pieces share then pass through exit variables.
    pub fn lift_long_chains(&mut self, graph: &FlowGraph, loops: &Loops) {
        if graph.order().len() < LONGEST_BUSY_CHAIN as usize {
            return;
        }
        let leaving = self.edges_leaving(graph);
        // The number of busy subtrees around each node, its own included, since the last cut.
        let mut chains = vec![0; graph.block_count()];
        // The position of the last node that was lifted, in each loop and outside all.
        let (mut lifted_in, mut lifted_outside): (SecondaryMap<Loop, u32>, u32) = Default::default();
        for &node in &graph.order()[1..] {
            let level = level_of(loops, node);
            let (root, parent) = (level.map_or(Block::ENTRY, |level| loops.header(level)), self.parent(node));
            if parent == root {
                continue;
            }
            let last_lifted = level.map_or(&mut lifted_outside, |level| &mut lifted_in[level]);
            let chain = chains[parent.index()] + u32::from(leaving[node.index()] > BUSY);
            if chain > LONGEST_BUSY_CHAIN || self.role(node) != Role::Nested && *last_lifted > graph.position(parent) {
                self.links[node.index()] = (root, Role::Join);
                *last_lifted = graph.position(node);
            } else {
                chains[node.index()] = chain;
            }
        }
    }

    /// For each node, the number of edges that start in its subtree and are taken up above it.
    fn edges_leaving(&self, graph: &FlowGraph) -> Vec<i32> {
        let mut leaving = vec![0; graph.block_count()];
        for &node in graph.order().iter().rev() {
            for &to in graph.successors(node) {
                leaving[node.index()] += 1;
                leaving[self.taker(graph, node, to).index()] -= 1;
            }
            leaving[self.parent(node).index()] += leaving[node.index()];
        }
        leaving
    }
}

/// The innermost loop around a node, not counting one that it heads.
fn level_of(loops: &Loops, node: Block) -> Option<Loop> {
    loops.headed_by(node).map_or(loops.innermost(node), |own| loops.parent(own))
}
