//! Decides where a web is in its register, when it cannot be there throughout.
//!
//! This is a minimum cut. Each span is a node, or two if a conflict divides it. Uses pull a node towards the register
//! and conflicts push it away; an edge between nodes on different sides costs a store or a reload. The cut is found
//! greedily: edges are contracted from the most frequent down, unless both ends would rather pay for the edge.

use super::Predecessors;
use super::liveness::{Span, Uses};
use super::plan::CONSTANT_COST;
use super::webs::Webs;
use crate::mir::{Block, MachineFunction, Reg};
use std::ops::Range;

/// A register that is held for nothing is missed by others.
const IDLE_COST: f32 = 1.0 / 256.0;

/// The first and the last gap of a span in which the register is not to be had.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub first: u32,
    pub last: u32,
}

/// A member of a union-find forest, whose groups are each on one side of the cut.
#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    /// What its group gains by being in the register.
    gain: f32,
    /// Whether it has neither uses nor conflicts.
    is_idle: bool,
}

/// One span of the web.
#[derive(Clone, Copy)]
struct Piece {
    /// The node of its start. With a conflict, the next node is that of its end.
    node: u32,
    conflict: Option<Conflict>,
    is_param: bool,
}

/// Serves one web after the other: [`start`](Region::start), [`add`](Region::add) each span, [`solve`](Region::solve),
/// and ask for the [`claims`](Region::claims).
pub struct Region<'a> {
    function: &'a MachineFunction,
    predecessors: &'a Predecessors,
    webs: &'a Webs,
    nodes: Vec<Node>,
    pieces: Vec<Piece>,
    /// The bits of a cost, and two nodes.
    links: Vec<(u32, u32, u32)>,
    /// For each position, the node that ends there, counted from the first node ever.
    ending_at: Vec<u32>,
    /// How many nodes earlier webs had, plus one.
    retired: u32,
    /// The cost of crossing the cut, averaged over both directions.
    crossing: f32,
    /// The cost of a use in memory.
    unit: f32,
}

impl<'a> Region<'a> {
    pub fn new(function: &'a MachineFunction, predecessors: &'a Predecessors, webs: &'a Webs) -> Region<'a> {
        let (nodes, pieces, links, ending_at) = Default::default();
        Region { function, predecessors, webs, nodes, pieces, links, ending_at, retired: 1, crossing: 0.0, unit: 0.0 }
    }

    pub fn start(&mut self, members: &[u32]) {
        self.ending_at.resize(self.function.code.insts.len() + 1, 0);
        self.retired += self.nodes.len() as u32;
        self.nodes.clear();
        self.pieces.clear();
        self.links.clear();
        self.unit = if self.function.is_constant(Reg::new(members[0] as usize)) { CONSTANT_COST } else { 1.0 };
        // A single value is stored once, so leaving the register is free. A web that changes must be stored again.
        self.crossing = self.unit * if members.len() == 1 { 0.5 } else { 0.8 };
    }

    pub fn add(&mut self, span: &Span, uses: Option<&Uses>, conflict: Option<Conflict>) {
        let frequency = self.function.code.blocks[span.block].frequency;
        let (first, last) = uses.map_or((u32::MAX, 0), |uses| (uses.first, uses.last));
        let is_param = first == span.from && span.is_live_in(self.function);
        let accesses = uses.map_or(0, |uses| uses.count + u32::from(first == span.from && !is_param));
        let passed = uses.map_or(0.0, |uses| uses.passed);
        self.pieces.push(Piece { node: self.nodes.len() as u32, conflict, is_param });
        if let Some(conflict) = conflict {
            let side = |is_used: bool| if is_used && accesses > 0 { self.crossing } else { -self.crossing } * frequency;
            let is_used_early = conflict.first > span.from && first <= conflict.first;
            let (start, end) = (side(is_used_early), side(conflict.last + 1 < span.to && last > conflict.last));
            self.add_node(start, false);
            self.add_node(end + passed, false);
        } else {
            let gain = if accesses == 0 { -IDLE_COST } else { (self.unit * accesses as f32).min(2.0 * self.crossing) };
            self.add_node(gain * frequency + passed, uses.is_none());
        }
        self.ending_at[span.to as usize] = self.retired + self.nodes.len() as u32 - 1;
    }

    fn add_node(&mut self, gain: f32, is_idle: bool) {
        self.nodes.push(Node { parent: self.nodes.len() as u32, gain, is_idle });
    }

    /// Finds the cut, given the spans again in the order in which they were added.
    pub fn solve<'s>(&mut self, spans: impl Iterator<Item = &'s Span>) {
        for (piece, span) in spans.enumerate() {
            let Piece { node, is_param, .. } = self.pieces[piece];
            if span.is_live_in(self.function) {
                self.link_to_predecessors(node, span.value, is_param, span.block);
            } else if let Some(operand) = self.ending_at[span.from as usize].checked_sub(self.retired) {
                let cost = self.crossing * self.function.code.blocks[span.block].frequency;
                self.links.push((cost.to_bits(), operand, node));
            }
        }
        self.links.sort_unstable_by_key(|link| std::cmp::Reverse(link.0));
        for at in 0..self.links.len() {
            let (cost, a, b) = self.links[at];
            let (cost, a, b) = (f32::from_bits(cost), self.find(a), self.find(b));
            let (gain_a, gain_b) = (self.nodes[a].gain, self.nodes[b].gain);
            if a == b {
                continue;
            } else if (gain_a > 0.0) != (gain_b > 0.0) && gain_a.abs().min(gain_b.abs()) > cost * 0.999 {
                // Each would save the edge by changing sides.
                self.nodes[a].gain -= cost.copysign(gain_a) * 0.99;
                self.nodes[b].gain -= cost.copysign(gain_b) * 0.99;
            } else {
                self.contract(a, b);
            }
        }
    }

    fn link_to_predecessors(&mut self, node: u32, value: Reg, is_param: bool, block: Block) {
        let code = &self.function.code;
        let params = self.function.list(code.blocks[block].params);
        let param = if is_param { params.iter().position(|&param| param == value) } else { None };
        let sources = self.predecessors.edges(block);
        for edge in sources.iter().map(|&edge| &code.edges[edge as usize]) {
            let source = param.map_or(value, |param| self.function.list(edge.args)[param]);
            let before = self.ending_at[code.blocks[edge.from].insts.end as usize].checked_sub(self.retired);
            let is_in_web = source.is_some() && self.webs.leader(source) == self.webs.leader(value);
            match before {
                Some(before) if is_in_web => {
                    // No edge of an idle block is more frequent than its only way in or out, so that is never cut.
                    let is_idle = |node: u32| self.nodes[node as usize].is_idle;
                    let is_only_way_out =
                        || self.predecessors.edges(edge.from).len() > 1 && code.blocks[edge.from].edges.len() == 1;
                    if (is_idle(node) && sources.len() == 1) || (is_idle(before) && is_only_way_out()) {
                        let (a, b) = (self.find(before), self.find(node));
                        self.contract(a, b);
                    } else {
                        self.links.push(((self.crossing * edge.frequency).to_bits(), before, node));
                    }
                    if param.is_some() {
                        self.add_gain(before, -edge.frequency);
                    }
                }
                // A constant is made on the way into its loop.
                None if param.is_none() && self.unit < 1.0 => self.add_gain(node, -self.unit * edge.frequency),
                _ if source.is_some() => self.add_gain(node, self.crossing * edge.frequency),
                _ => {}
            }
        }
    }

    fn contract(&mut self, a: usize, b: usize) {
        if a != b {
            self.nodes[a.max(b)].parent = a.min(b) as u32;
            self.nodes[a.min(b)].gain += self.nodes[a.max(b)].gain;
        }
    }

    fn add_gain(&mut self, node: u32, gain: f32) {
        let root = self.find(node);
        self.nodes[root].gain += gain;
    }

    fn find(&mut self, mut node: u32) -> usize {
        while self.nodes[node as usize].parent != node {
            let grandparent = self.nodes[self.nodes[node as usize].parent as usize].parent;
            self.nodes[node as usize].parent = grandparent;
            node = grandparent;
        }
        node as usize
    }

    fn is_in_register(&mut self, node: u32) -> bool {
        let root = self.find(node);
        self.nodes[root].gain > 0.0
    }

    /// The gaps in which a span has the register, from its start and up to its end.
    pub fn claims(
        &mut self,
        piece: usize,
        span: &Span,
        uses: Option<&Uses>,
    ) -> (Option<Range<u32>>, Option<Range<u32>>) {
        let Piece { node, conflict, .. } = self.pieces[piece];
        let Some(conflict) = conflict else {
            let is_in = self.is_in_register(node);
            return (is_in.then_some(span.from..span.to), is_in.then_some(span.to..span.to));
        };
        let (first, last) = uses.map_or((u32::MAX, 0), |uses| (uses.first, uses.last));
        // Each part reaches as far as the uses on its side of the conflict, and has at least one gap.
        let head_end = if first <= conflict.first { last.min(conflict.first) } else { span.from };
        let tail_start = if last > conflict.last { (first - 1).max(conflict.last + 1) } else { span.to };
        let (head, tail) = (span.from..head_end.max(span.from + 1), tail_start.min(span.to - 1)..span.to);
        (
            (conflict.first > span.from && self.is_in_register(node)).then_some(head),
            (conflict.last + 1 < span.to && self.is_in_register(node + 1)).then_some(tail),
        )
    }
}
