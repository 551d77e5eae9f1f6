//! Which finished units a function may see.
//!
//! Whether a unit happens to be finished depends on timing. Whether the call graph orders it first does not, so that
//! alone decides.

use std::cell::RefCell;
use std::sync::OnceLock;

use super::call_graph::CallGraph;
use crate::program::Unit;

pub(crate) struct Callees<'a, M> {
    pub(super) graph: &'a CallGraph,
    pub(super) finished: &'a [OnceLock<Unit<M>>],
    pub(super) own: usize,
    pub(super) search: &'a RefCell<Search>,
}

impl<'a, M> Callees<'a, M> {
    pub fn below(&self, index: usize) -> Option<&'a Unit<M>> {
        let unit = self.finished.get(index)?.get()?;
        let CallGraph { component, position, .. } = self.graph;
        let lower = component[index] != component[self.own] && position[index] < position[self.own];
        (lower && self.search.borrow_mut().reaches(self.graph, self.own, component[index])).then_some(unit)
    }

    pub fn in_cycle(&self, index: usize) -> Option<&'a Unit<M>> {
        let unit = self.finished.get(index)?.get()?;
        let CallGraph { component, needs, .. } = self.graph;
        let awaited = component[index] == component[self.own] && needs[self.own].binary_search(&(index as u32)).is_ok();
        awaited.then_some(unit)
    }
}

/// A breadth-first search that goes only as far as the questions so far have needed. Most are about direct callees.
#[derive(Default)]
pub(super) struct Search {
    /// By node: one more than the last unit whose search reached it.
    reached_from: Vec<u32>,
    queue: Vec<u32>,
    expanded: usize,
}

impl Search {
    fn reaches(&mut self, graph: &CallGraph, from: usize, target: u32) -> bool {
        let mark = from as u32 + 1;
        if self.queue.first() != Some(&(from as u32)) {
            self.reached_from.resize(graph.needs.len(), 0);
            self.queue.clear();
            self.queue.push(from as u32);
            self.expanded = 0;
        }
        while self.reached_from[target as usize] != mark {
            let Some(&node) = self.queue.get(self.expanded) else { return false };
            self.expanded += 1;
            for &need in &graph.needs[node as usize] {
                if std::mem::replace(&mut self.reached_from[need as usize], mark) != mark {
                    self.queue.push(need);
                }
            }
        }
        true
    }
}
