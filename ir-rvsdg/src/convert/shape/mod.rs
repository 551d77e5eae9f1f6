//! Decides where each block of a CFG goes in the tree of regions.
//!
//! A cycle with several entries first gets a [`Dispatcher`]. Then every loop is natural, and the [`Tree`] of blocks and
//! dispatchers follows the dominator tree, so that what dominated a block is still in scope.
//!
//! A *node* of that tree is a block or a dispatcher. One with a single way in is *nested* in the arm of that edge,
//! unless the edge leaves a loop. Any other is a *follower*, and comes after the code of its parent: a *join* after the
//! parent's test, an *exit* after the loop that the parent heads.

mod dispatchers;
mod tree;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use dispatchers::{Dispatcher, Dispatchers};
use rivus_ir_cfg::analysis::{Dominators, FlowGraph, Loops};
use rivus_ir_cfg::{Block, Function, Terminator};
use smallvec::SmallVec;
use tree::{Role, Tree};

/// The place of every reachable block and dispatcher. Dispatchers are numbered after the blocks.
pub(super) struct Shape {
    places: Vec<Place>,
    dispatchers: Dispatchers,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// Whether it stands in the arm of its one incoming edge.
    pub nests: bool,
    pub heads_loop: bool,
    /// Whether control can come out at the end of the code that it and its descendants make.
    pub continues: bool,
    /// The first of its joins.
    first_join: PackedOption<Block>,
    /// The first of its exits.
    first_exit: PackedOption<Block>,
    /// The next in whichever of those two lists it is in.
    next: PackedOption<Block>,
}

type Followers = SmallVec<[Block; 4]>;

impl Shape {
    pub fn of(function: &Function) -> Shape {
        let mut graph = FlowGraph::of(function);
        let mut dominators = Dominators::new(&graph);
        let mut loops = Loops::new(&graph, &dominators);
        let mut dispatchers = Dispatchers::default();
        if !loops.is_reducible() {
            dispatchers = Dispatchers::find(function, &graph, &dominators);
            graph = dispatchers.reroute(&graph);
            dominators = Dominators::new(&graph);
            loops = Loops::new(&graph, &dominators);
        }
        let mut shape = Shape { places: vec![Place::default(); graph.block_count()], dispatchers };
        let mut tree = Tree::along_dominators(&graph, &dominators, &loops);
        tree.lift_long_chains(&graph, &loops);
        shape.link_followers(&graph, &loops, &tree);
        shape.find_continuing(function, &graph, &tree);
        shape
    }

    #[inline]
    pub fn place(&self, block: Block) -> Place {
        self.places[block.index()]
    }

    /// The node that an edge to `block` leads to: its dispatcher if it has one.
    #[inline]
    pub fn gate(&self, block: Block) -> Block {
        self.dispatchers.gate(block)
    }

    /// The dispatcher that a node is, unless it is a real block.
    #[inline]
    pub fn dispatcher(&self, node: Block) -> Option<&Dispatcher> {
        self.dispatchers.get(node)
    }

    /// The entries behind a dispatcher, or a real block itself.
    pub fn blocks_behind<'a>(&'a self, node: &'a Block) -> &'a [Block] {
        self.dispatcher(*node).map_or(std::slice::from_ref(node), |dispatcher| &dispatcher.entries)
    }

    /// The nodes that follow the test at the end of a node, in reverse postorder.
    #[inline]
    pub fn joins(&self, node: Block) -> Followers {
        self.list(self.place(node).first_join)
    }

    /// The nodes that follow the loop that a node heads, in reverse postorder.
    #[inline]
    pub fn exits(&self, header: Block) -> Followers {
        self.list(self.place(header).first_exit)
    }

    #[inline]
    fn list(&self, first: PackedOption<Block>) -> Followers {
        std::iter::successors(first.expand(), |&node| self.place(node).next.expand()).collect()
    }

    fn link_followers(&mut self, graph: &FlowGraph, loops: &Loops, tree: &Tree) {
        for &block in graph.order()[1..].iter().rev() {
            let (above, role) = (&mut self.places[tree.parent(block).index()], tree.role(block));
            let next = match role {
                Role::Exit => std::mem::replace(&mut above.first_exit, block.into()),
                Role::Join => std::mem::replace(&mut above.first_join, block.into()),
                Role::Nested => None.into(),
            };
            let place = &mut self.places[block.index()];
            (place.next, place.nests, place.heads_loop) =
                (next, role == Role::Nested, loops.headed_by(block).is_some());
        }
    }

    /// A subtree continues if it returns, or has an edge that is taken up above it.
    fn find_continuing(&mut self, function: &Function, graph: &FlowGraph, tree: &Tree) {
        // The position of the highest taker, where `None` is the function itself.
        let mut highest: Vec<Option<u32>> = vec![Some(u32::MAX); graph.block_count()];
        for &block in graph.order().iter().rev() {
            let takers = graph.successors(block).iter().map(|&to| Some(graph.position(tree.taker(graph, block, to))));
            let returns =
                function.blocks.get(block).is_some_and(|data| matches!(data.terminator, Terminator::Return(_)));
            let reach = if returns { None } else { takers.fold(highest[block.index()], Ord::min) };
            self.places[block.index()].continues = reach < Some(graph.position(block));
            let above = &mut highest[tree.parent(block).index()];
            *above = reach.min(*above);
        }
    }
}
