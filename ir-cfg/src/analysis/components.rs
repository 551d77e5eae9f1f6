//! Strongly connected components, by Kosaraju's two walks.

use super::FlowGraph;
use crate::Block;
use cranelift_entity::EntityRef;

/// The strongly connected components of a graph whose nodes are `0..count`.
#[derive(Clone, Debug)]
pub struct Components {
    members: Vec<usize>,
    ends: Vec<usize>,
}

impl Components {
    /// Finds the components of the graph with these successors.
    pub fn new<I: IntoIterator<Item = usize>>(count: usize, mut successors: impl FnMut(usize) -> I) -> Components {
        // Node `n` is block `n + 1`, below an entry that leads to all of them.
        let graph = FlowGraph::new(count + 1, |block| {
            let node = block.index().checked_sub(1);
            let from_entry = if node.is_none() { 0..count } else { 0..0 };
            from_entry.rev().chain(node.map(&mut successors).into_iter().flatten()).map(|to| Block::new(to + 1))
        });
        let mut components = Components { members: Vec::with_capacity(count), ends: Vec::new() };
        let mut claimed = vec![false; count + 1];
        claimed[Block::ENTRY.index()] = true;
        let mut work = Vec::new();
        for &root in graph.order() {
            if claimed[root.index()] {
                continue;
            }
            work.push(root);
            while let Some(block) = work.pop() {
                if !std::mem::replace(&mut claimed[block.index()], true) {
                    components.members.push(block.index() - 1);
                    work.extend(graph.predecessors(block).iter().map(|edge| edge.from));
                }
            }
            components.ends.push(components.members.len());
        }
        components
    }

    /// Each component before those that it leads to. Unrelated ones tend to come in descending order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[usize]> {
        let start = |index: usize| index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        self.ends.iter().enumerate().map(move |(index, &end)| &self.members[start(index)..end])
    }
}
