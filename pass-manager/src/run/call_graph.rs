//! The order of a callees-first batch.
//!
//! Strongly connected components are found as in Tarjan, "Depth-first search and linear graph algorithms" (1972). A
//! unit waits for all of each lower component that it refers to. Real programs have one huge component, so its members
//! are ordered too, by cutting the references into its largest members: those are the least likely to be inlined.

use std::cmp::Reverse;

/// An acyclic graph. The first nodes are the unit indices; each further one stands for a whole component with cycles.
pub(crate) struct CallGraph {
    /// By node: what has to finish before it starts, sorted.
    pub needs: Vec<Vec<u32>>,
    /// By node: the reverse of `needs`.
    pub needed_by: Vec<Vec<u32>>,
    /// All nodes, each after what it needs.
    pub order: Vec<u32>,
    /// By unit: the node that stands for its component. That is the unit's own if it is alone there.
    pub component: Vec<u32>,
    /// By node: its place in `order`.
    pub position: Vec<u32>,
}

const NONE: u32 = u32::MAX;

impl CallGraph {
    pub fn new(mut references: Vec<Vec<u32>>, size: impl Fn(u32) -> usize) -> Self {
        let units = references.len();
        for (unit, targets) in references.iter_mut().enumerate() {
            tidy(targets, |target| target as usize != unit);
        }
        let (mut order, mut component, mut cycles) = (Vec::with_capacity(units), vec![NONE; units], Vec::new());
        let mut cutter = CycleCutter { callers: vec![Vec::new(); units], unfinished: vec![0; units] };
        for_each_component(&references, |members| {
            let node = if let &[alone] = members { alone } else { (units + cycles.len()) as u32 };
            members.iter().for_each(|&member| component[member as usize] = node);
            if members.len() > 1 {
                cutter.order(members, &references, |target| component[target as usize] == node, &size, &mut order);
                cycles.push(members.to_vec());
            }
            order.push(node);
        });
        let mut position = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &node)| position[node as usize] = place as u32);

        let mut needs = references;
        for (unit, targets) in needs.iter_mut().enumerate() {
            let outside = targets.iter_mut().filter(|target| component[**target as usize] != component[unit]);
            outside.for_each(|target| *target = component[*target as usize]);
        }
        needs.extend(cycles);
        let mut needed_by = vec![Vec::new(); needs.len()];
        for (node, needs) in needs.iter_mut().enumerate() {
            tidy(needs, |need| position[need as usize] < position[node]);
            needs.iter().for_each(|&need| needed_by[need as usize].push(node as u32));
        }
        CallGraph { needs, needed_by, order, component, position }
    }

    /// By node: the most that it and a chain of nodes which wait for it weigh together.
    pub fn longest_chains(&self, weight: impl Fn(u32) -> usize) -> Vec<usize> {
        let mut chains = vec![0; self.order.len()];
        for &node in self.order.iter().rev() {
            let waiting = self.needed_by[node as usize].iter().map(|&next| chains[next as usize]);
            chains[node as usize] = weight(node) + waiting.max().unwrap_or(0);
        }
        chains
    }
}

fn tidy(nodes: &mut Vec<u32>, keep: impl Fn(u32) -> bool) {
    nodes.retain(|&node| keep(node));
    nodes.sort_unstable();
    nodes.dedup();
}

/// Calls `found` with the members of each component, after the components that it refers to.
fn for_each_component(edges: &[Vec<u32>], mut found: impl FnMut(&[u32])) {
    const UNSEEN: u32 = 0;
    // A node's number is its depth in `open` plus one. Nodes of finished components count as infinitely deep.
    let mut lowest = vec![UNSEEN; edges.len()];
    let mut open = Vec::new();
    let mut path = Vec::new();
    for root in 0..edges.len() as u32 {
        let mut entering = Some(root).filter(|&root| lowest[root as usize] == UNSEEN);
        loop {
            if let Some(node) = entering.take() {
                open.push(node);
                lowest[node as usize] = open.len() as u32;
                path.push((node as usize, open.len(), 0));
            }
            let Some((node, number, next)) = path.last_mut() else { break };
            match edges[*node].get(*next) {
                Some(&target) if lowest[target as usize] == UNSEEN => entering = Some(target),
                Some(&target) => {
                    lowest[*node] = lowest[*node].min(lowest[target as usize]);
                    *next += 1;
                }
                None => {
                    if lowest[*node] == *number as u32 {
                        found(&open[*number - 1..]);
                        open.drain(*number - 1..).for_each(|member| lowest[member as usize] = NONE);
                    }
                    path.pop();
                }
            }
        }
    }
}

/// By unit: its callers within its component, and how many of its callees there it still waits for.
struct CycleCutter {
    callers: Vec<Vec<u32>>,
    unfinished: Vec<u32>,
}

impl CycleCutter {
    /// Appends the `members` to `order`, callees first. When all that are left wait for another, the largest that is
    /// still awaited is given up on.
    fn order(
        &mut self,
        members: &[u32],
        references: &[Vec<u32>],
        is_member: impl Fn(u32) -> bool,
        size: impl Fn(u32) -> usize,
        order: &mut Vec<u32>,
    ) {
        for &member in members {
            for &callee in references[member as usize].iter().filter(|&&callee| is_member(callee)) {
                self.callers[callee as usize].push(member);
                self.unfinished[member as usize] += 1;
            }
        }
        let mut largest_first = members.to_vec();
        largest_first.sort_by_cached_key(|&member| (Reverse(size(member)), member));
        let mut released = Vec::new();
        for given_up in largest_first {
            released.push(given_up);
            while let Some(callee) = released.pop() {
                for caller in std::mem::take(&mut self.callers[callee as usize]) {
                    self.unfinished[caller as usize] -= 1;
                    if self.unfinished[caller as usize] == 0 {
                        order.push(caller);
                        released.push(caller);
                    }
                }
            }
        }
    }
}
