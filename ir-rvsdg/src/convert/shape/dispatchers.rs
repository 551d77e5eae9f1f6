//! Gives each cycle with several entries a *dispatcher*: an extra node that heads the loop, and that every edge to one of
//! the entries goes through. No entry dominates another, so this keeps all dominance among real blocks.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::analysis::{Components, FlowGraph};
use rivus_ir_cfg::{Block, Function, Type};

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
    first: usize,
    all: Vec<Dispatcher>,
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
    /// the loops inside it.
    pub fn find(function: &Function, graph: &FlowGraph) -> Dispatchers {
        let mut found = Dispatchers { first: function.blocks.len(), ..Dispatchers::default() };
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
                    let dispatcher = Block::new(found.first + found.all.len());
                    entries.iter().for_each(|&entry| found.gates[entry] = dispatcher.into());
                    found.all.push(Dispatcher::new(function, entries));
                }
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
