//! Decides where each block of a CFG goes in the tree of regions.
//!
//! The tree follows the dominator tree, so that what dominated a block is still in scope. A block with one way in
//! *nests* in the arm of that edge. A block where paths meet *follows* the test that ends its immediate dominator. A
//! block outside a loop that holds its immediate dominator follows that loop.
//!
//! A cycle with several entries first gets a *dispatcher*: an extra node that every edge to one of the entries goes
//! through, and that heads the loop. No entry dominates another, so this keeps all dominance among real blocks.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::analysis::{Components, Dominators, FlowGraph, Loops};
use rivus_ir_cfg::{Block, Function, Terminator, Type};
use smallvec::SmallVec;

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
    /// The first of the blocks that follow its test.
    pub first_join: PackedOption<Block>,
    /// The first of the blocks that follow the loop that it heads.
    pub first_exit: PackedOption<Block>,
    /// The next in whichever of those two lists it is in. They are in reverse postorder.
    pub next: PackedOption<Block>,
}

impl Shape {
    pub fn of(function: &Function) -> Shape {
        let mut graph = FlowGraph::of(function);
        let mut dominators = Dominators::new(&graph);
        let mut loops = Loops::new(&graph, &dominators);
        let mut dispatchers = Dispatchers { first: function.blocks.len(), ..Dispatchers::default() };
        if !loops.is_reducible() {
            dispatchers.find(function, &graph);
            graph = dispatchers.reroute(&graph);
            dominators = Dominators::new(&graph);
            loops = Loops::new(&graph, &dominators);
        }
        let mut shape = Shape { places: vec![Place::default(); graph.block_count()], dispatchers };
        let parents = shape.place_blocks(&graph, &dominators, &loops);
        shape.find_continuing(function, &graph, &parents);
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

    /// The followers from this one on.
    #[inline]
    pub fn list(&self, first: PackedOption<Block>) -> SmallVec<[Block; 4]> {
        std::iter::successors(first.expand(), |&node| self.place(node).next.expand()).collect()
    }

    /// Returns each node's parent in the tree.
    fn place_blocks(&mut self, graph: &FlowGraph, dominators: &Dominators, loops: &Loops) -> Vec<Block> {
        let mut parents = vec![Block::ENTRY; graph.block_count()];
        for &block in graph.order()[1..].iter().rev() {
            let dominator = dominators.parent(block).expect("only the entry has no dominator");
            let around = std::iter::successors(loops.innermost(dominator), |&inner| loops.parent(inner));
            let left = around.take_while(|&outer| !loops.contains(outer, block)).last();
            let parent = left.map_or(dominator, |left| loops.header(left));
            let is_join = graph.predecessors(block).get(1).is_some_and(|edge| !graph.is_retreating(edge.from, block));

            let above = &mut self.places[parent.index()];
            let next = match left {
                Some(_) => std::mem::replace(&mut above.first_exit, block.into()),
                None if is_join => std::mem::replace(&mut above.first_join, block.into()),
                None => None.into(),
            };
            let place = &mut self.places[block.index()];
            (place.next, place.nests) = (next, left.is_none() && !is_join);
            place.heads_loop = loops.headed_by(block).is_some();
            parents[block.index()] = parent;
        }
        parents
    }

    /// An edge is taken up by the parent of its target, or by the target itself if it closes a loop.
    /// A subtree continues if it returns, or has an edge that is taken up above it.
    fn find_continuing(&mut self, function: &Function, graph: &FlowGraph, parents: &[Block]) {
        // The position of the highest taker, where `None` is the function itself.
        let mut highest: Vec<Option<u32>> = vec![Some(u32::MAX); graph.block_count()];
        for &block in graph.order().iter().rev() {
            let taker = |to: Block| if graph.is_retreating(block, to) { to } else { parents[to.index()] };
            let takers = graph.successors(block).iter().map(|&to| Some(graph.position(taker(to))));
            let returns =
                function.blocks.get(block).is_some_and(|data| matches!(data.terminator, Terminator::Return(_)));
            let reach = if returns { None } else { takers.fold(highest[block.index()], Ord::min) };
            self.places[block.index()].continues = reach < Some(graph.position(block));
            let above = &mut highest[parents[block.index()].index()];
            *above = reach.min(*above);
        }
    }
}

/// The head of a loop with several entries. They share its variables, since only one is entered at a time.
pub(super) struct Dispatcher {
    /// Sorted.
    pub entries: Vec<Block>,
    /// The types of its variables, sorted: as many of each as any one entry needs.
    pub types: Vec<Type>,
}

impl Dispatcher {
    fn new(function: &Function, entries: Vec<Block>) -> Dispatcher {
        let count = |entry: &Block, ty: Type| {
            function.blocks[*entry].params.iter().filter(|&&param| function.dfg.ty(param) == ty).count()
        };
        let most = |ty: Type| entries.iter().map(|entry| count(entry, ty)).max().unwrap_or(0);
        let types = Type::ALL.iter().flat_map(|&ty| std::iter::repeat_n(ty, most(ty))).collect();
        Dispatcher { entries, types }
    }

    /// The variable that each parameter of an entry takes.
    pub fn places<'a>(&'a self, function: &'a Function, entry: Block) -> impl Iterator<Item = usize> + 'a {
        let mut taken = [0; Type::ALL.len()];
        function.blocks[entry].params.iter().map(move |&param| {
            let ty = function.dfg.ty(param);
            taken[ty as usize] += 1;
            self.types.partition_point(|&other| other < ty) + taken[ty as usize] - 1
        })
    }
}

#[derive(Default)]
struct Dispatchers {
    first: usize,
    all: Vec<Dispatcher>,
    gates: SecondaryMap<Block, PackedOption<Block>>,
}

impl Dispatchers {
    fn gate(&self, block: Block) -> Block {
        self.gates[block].expand().unwrap_or(block)
    }

    fn get(&self, node: Block) -> Option<&Dispatcher> {
        Some(&self.all[node.index().checked_sub(self.first)?])
    }

    /// Steensgaard's loop forest: each strongly connected set is a loop, and what is left without its entries holds
    /// the loops inside it.
    fn find(&mut self, function: &Function, graph: &FlowGraph) {
        let mut sets = vec![graph.order().to_vec()];
        while let Some(mut set) = sets.pop() {
            set.sort_unstable();
            let inside = |index: usize| graph.successors(set[index]).iter().filter_map(|to| set.binary_search(to).ok());
            for members in Components::new(set.len(), inside).iter().filter(|members| members.len() > 1) {
                let mut cycle: Vec<Block> = members.iter().map(|&index| set[index]).collect();
                cycle.sort_unstable();
                let is_entry = |&block: &Block| {
                    graph.predecessors(block).iter().any(|edge| cycle.binary_search(&edge.from).is_err())
                };
                let (entries, rest): (Vec<Block>, Vec<Block>) = cycle.iter().copied().partition(is_entry);
                sets.push(rest);
                if entries.len() > 1 {
                    let dispatcher = Block::new(self.first + self.all.len());
                    entries.iter().for_each(|&entry| self.gates[entry] = dispatcher.into());
                    self.all.push(Dispatcher::new(function, entries));
                }
            }
        }
    }

    fn reroute(&self, graph: &FlowGraph) -> FlowGraph {
        FlowGraph::new(self.first + self.all.len(), |node| match self.get(node) {
            Some(dispatcher) => dispatcher.entries.clone(),
            None => graph.successors(node).iter().map(|&to| self.gate(to)).collect(),
        })
    }
}
