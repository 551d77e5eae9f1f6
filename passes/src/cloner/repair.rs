//! Restores dominators and SSA after a copy, on a small graph that stands for the function.
//!
//! Taking each copy for its original turns the new paths into exactly the old ones. So a block outside the set whose
//! immediate dominator is outside too keeps that dominator, and sees whichever definition of a copied value the
//! dominator sees. Only the others are *open*: originals, copies, and the children of originals in the tree. They alone
//! can get another dominator or a new parameter.
//!
//! The small graph has the open blocks with all their edges. Their predecessors, and the blocks that use copied values,
//! hang from their dominators by one edge each, up to a block that dominates the set. On it, dominators are computed
//! afresh, and SSA is built as by Cytron and others (1991), but with parameters only where a use asks for one.

use super::uses::User;
use super::{BlockSet, Cloned, Cloner};
use crate::analysis::{Frontiers, Shape};
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::analysis::{Dominators, FlowGraph};
use rivus_ir_cfg::{Block, Value};

/// A block of the small graph.
type Node = Block;

struct Area {
    /// The block of each node: the top, the open blocks, and then the others.
    blocks: BlockSet,
    last_open: usize,
    graph: FlowGraph,
    dominators: Dominators,
}

impl Area {
    fn node(&self, block: Block) -> Node {
        Node::new(self.blocks.get_index_of(&block).expect("the block is in the area"))
    }
}

impl Cloner<'_> {
    pub(super) fn repair(&mut self, cloned: &Cloned) {
        let area = self.area_around(cloned);
        for node in (1..=area.last_open).map(Node::new) {
            let parent = area.dominators.parent(node).expect("the request leaves every block reachable");
            self.set_dominator(area.blocks[node.index()], area.blocks[parent.index()]);
        }

        let mut renamer = None;
        let mut users = Vec::new();
        for (original, copy) in cloned.values() {
            users.extend(self.uses.users(original));
            if !users.is_empty() {
                self.uses.forget_users(original);
                renamer.get_or_insert_with(|| Renamer::new(&area)).rename(self, [original, copy], users.drain(..));
            }
        }
    }

    fn area_around(&mut self, cloned: &Cloned) -> Area {
        let above = cloned.blocks.iter().filter_map(|&block| self.dominator(block));
        let above: Vec<Block> = above.filter(|block| !cloned.blocks.contains(block)).collect();
        let mut blocks = BlockSet::with_capacity_and_hasher(2 * cloned.blocks.len() + 8, Default::default());
        blocks.insert(self.common_dominator(above));
        for (original, copy) in cloned.blocks() {
            blocks.extend([original, copy]);
            for child in std::mem::take(&mut self.links[original].children) {
                if self.dominator(child) == Some(original) {
                    self.links[child].dominator = None.into();
                    blocks.insert(child);
                }
            }
        }
        let last_open = blocks.len() - 1;

        let mut edges: Vec<(usize, usize)> = Vec::with_capacity(2 * blocks.len());
        for to in 1..=last_open {
            for edge in self.predecessors(blocks[to]) {
                edges.push((blocks.insert_full(edge.from).0, to));
            }
        }
        blocks.extend(cloned.values.iter().flat_map(|&value| self.uses.users(value)).map(|user| user.block));
        let mut next = last_open + 1;
        while let Some(&block) = blocks.get_index(next) {
            edges.push((blocks.insert_full(self.dominator(block).expect("it is below the top")).0, next));
            next += 1;
        }
        self.steps += edges.iter().filter(|&&(from, _)| !is_cloned(cloned, blocks[from])).count();

        edges.sort_unstable();
        let graph = FlowGraph::new(blocks.len(), |node| {
            let [start, end] = [0, 1].map(|next| edges.partition_point(|edge| edge.0 < node.index() + next));
            edges[start..end].iter().map(|edge| Node::new(edge.1))
        });
        Area { blocks, last_open, dominators: Dominators::new(&graph), graph }
    }
}

fn is_cloned(cloned: &Cloned, block: Block) -> bool {
    cloned.original_of_block(block).is_some() || cloned.blocks.contains(&block)
}

/// Gives each use of a value the original, the copy, or a parameter where the two meet.
struct Renamer<'a> {
    area: &'a Area,
    frontiers: Frontiers,
    states: SecondaryMap<Node, State>,
    /// The home of the latest value.
    home: Option<Node>,
    /// The nodes whose newest parameter has no arguments yet.
    unfilled: Vec<Node>,
}

#[derive(Clone, Copy, Default)]
struct State {
    /// The nearest open node that dominates this one, which may be itself.
    open: Option<Node>,
    /// The latest home whose values meet their copies here.
    joins: Option<Node>,
    /// An original value, and what this node defines for it.
    definition: Option<(Value, Value)>,
}

impl<'a> Renamer<'a> {
    fn new(area: &'a Area) -> Renamer<'a> {
        let mut frontiers = Frontiers::default();
        frontiers.find(&area.graph, &area.dominators, usize::MAX);
        let mut states: SecondaryMap<Node, State> = SecondaryMap::with_capacity(area.blocks.len());
        for &node in &area.dominators.preorder()[1..] {
            let inherited = || area.dominators.parent(node).and_then(|parent| states[parent].open);
            states[node].open = if node.index() <= area.last_open { Some(node) } else { inherited() };
        }
        Renamer { area, frontiers, states, home: None, unfilled: Vec::new() }
    }

    fn rename(&mut self, cloner: &mut Cloner<'_>, values: [Value; 2], users: impl Iterator<Item = User>) {
        let original = values[0];
        let homes = values.map(|value| self.area.node(cloner.uses.home(value).expect("it is no leaf")));
        self.mark_joins(homes);
        for (home, value) in homes.into_iter().zip(values) {
            self.states[home].definition = Some((original, value));
        }

        for user in users {
            let (mut is_used, mut steps) = (false, 0);
            user.for_each_use(cloner.function, |value| (is_used, steps) = (is_used || value == original, steps + 1));
            cloner.steps += steps / 4;
            if is_used {
                let reaching = self.reaching(cloner, original, user.block);
                user.replace(cloner.function, original, reaching);
                cloner.uses.add(reaching, user);
            }
        }
        while let Some(node) = self.unfilled.pop() {
            let join = self.area.blocks[node.index()];
            for index in 0..cloner.predecessors(join).len() {
                let edge = cloner.predecessors(join)[index];
                let reaching = self.reaching(cloner, original, edge.from);
                cloner.add_arg(edge, reaching);
            }
        }
    }

    /// Marks the iterated dominance frontier of a block and its copy.
    fn mark_joins(&mut self, homes: [Node; 2]) {
        if self.home.replace(homes[0]) == self.home {
            return;
        }
        let mut work = homes.to_vec();
        while let Some(node) = work.pop() {
            for &join in self.frontiers.of(node) {
                if std::mem::replace(&mut self.states[join].joins, self.home) != self.home {
                    work.push(join);
                }
            }
        }
    }

    /// What stands for `original` at the end of a block.
    fn reaching(&mut self, cloner: &mut Cloner<'_>, original: Value, block: Block) -> Value {
        let mut above = Some(self.area.node(block));
        loop {
            let node = above.and_then(|node| self.states[node].open).expect("a definition dominates each use");
            let state = &mut self.states[node];
            match state.definition {
                Some((of, definition)) if of == original => return definition,
                _ if state.joins == self.home => {
                    let ty = cloner.function.dfg.ty(original);
                    let param = cloner.add_param(self.area.blocks[node.index()], ty);
                    state.definition = Some((original, param));
                    self.unfilled.push(node);
                    return param;
                }
                _ => above = self.area.dominators.parent(node),
            }
        }
    }
}
