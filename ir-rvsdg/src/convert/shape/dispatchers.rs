//! Gives each cycle with several entries a *dispatcher*: an extra node that heads the loop, and that every edge to one of
//! the entries goes through. No entry dominates another, so this keeps all dominance among real blocks.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::analysis::{Components, Dominators, FlowGraph};
use rivus_ir_cfg::{Block, Function, Type};

/// How deep loops with several entries may nest under one dominator. Each level is a walk over all that is left,
/// so at the last one every block becomes an entry.
const DEEPEST_NEST: u32 = 4;

/// The head of a loop with several entries. They share its variables, since only one is entered at a time.
pub struct Dispatcher {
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
pub(super) struct Dispatchers {
    /// The number of the first dispatcher as a node, which is the number of blocks.
    first: usize,
    all: Vec<Dispatcher>,
    /// The dispatcher of each entry.
    gates: SecondaryMap<Block, PackedOption<Block>>,
}

impl Dispatchers {
    pub fn gate(&self, block: Block) -> Block {
        self.gates[block].expand().unwrap_or(block)
    }

    pub fn get(&self, node: Block) -> Option<&Dispatcher> {
        self.all.get(node.index().checked_sub(self.first)?)
    }

    /// Steensgaard's loop forest: each strongly connected set is a loop, and what is left without its entries holds
    /// the loops inside it. A loop's entries have one immediate dominator, so only cycles of [`siblings`] matter.
    pub fn find(function: &Function, graph: &FlowGraph, dominators: &Dominators) -> Dispatchers {
        let mut found = Dispatchers { first: function.blocks.len(), ..Dispatchers::default() };
        let siblings = siblings(graph, dominators);
        // For each block, the number of the last cycle that it was in, and its index in the current set.
        let (mut cycles, mut indices) = (vec![0; graph.block_count()], vec![0; graph.block_count()]);
        let mut cycle_count = 0;
        let mut sets = vec![(graph.order()[1..].to_vec(), 1)];
        while let Some((set, depth)) = sets.pop() {
            set.iter().enumerate().for_each(|(index, block)| indices[block.index()] = index);
            let index_of = |block: &Block| Some(indices[block.index()]).filter(|&index| set.get(index) == Some(block));
            let inside = |index: usize| siblings.successors(set[index]).iter().filter_map(index_of);
            for members in Components::new(set.len(), inside).iter().filter(|members| members.len() > 1) {
                cycle_count += 1;
                members.iter().for_each(|&index| cycles[set[index].index()] = cycle_count);
                let is_entry = |&block: &Block| {
                    let mut sources = graph.predecessors(block).iter().map(|edge| edge.from);
                    // The first edge of each block is the one from the root.
                    let mut beside = siblings.predecessors(block)[1..].iter().map(|edge| edge.from);
                    depth == DEEPEST_NEST
                        || sources.any(|from| Some(from) == dominators.parent(block))
                        || beside.any(|from| cycles[from.index()] != cycle_count)
                };
                let (mut entries, rest): (Vec<_>, Vec<_>) = members.iter().map(|&index| set[index]).partition(is_entry);
                sets.push((rest, depth + 1));
                entries.sort_unstable();
                let dispatcher = Block::new(found.first + found.all.len());
                entries.iter().for_each(|&entry| found.gates[entry] = dispatcher.into());
                found.all.push(Dispatcher::new(function, entries));
            }
        }
        found
    }

    /// The graph in which edges to entries go through their dispatchers.
    pub fn reroute(&self, graph: &FlowGraph) -> FlowGraph {
        FlowGraph::new(self.first + self.all.len(), |node| match self.get(node) {
            Some(dispatcher) => dispatcher.entries.clone(),
            None => graph.successors(node).iter().map(|&to| self.gate(to)).collect(),
        })
    }
}

/// The graph in which a block leads to those with the same immediate dominator that its subtree has an edge to.
/// The entry, which has no siblings, is a root that leads to all.
fn siblings(graph: &FlowGraph, dominators: &Dominators) -> FlowGraph {
    let mut edges: Vec<(Block, Block)> = graph.order()[1..].iter().map(|&block| (Block::ENTRY, block)).collect();
    let mut ancestors = Vec::new();
    for &block in dominators.preorder() {
        ancestors.truncate(dominators.depth(block) as usize);
        ancestors.push(block);
        for &to in graph.successors(block) {
            edges.extend(ancestors.get(dominators.depth(to) as usize).filter(|&&it| it != to).map(|&from| (from, to)));
        }
    }
    edges.sort_unstable();
    let mut rest = &edges[..];
    FlowGraph::new(graph.block_count(), |block| {
        let own;
        (own, rest) = rest.split_at(rest.iter().take_while(|edge| edge.0 == block).count());
        own.iter().map(|edge| edge.1)
    })
}
