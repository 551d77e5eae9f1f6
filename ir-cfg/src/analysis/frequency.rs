//! How often each block and edge runs.
//!
//! The [probabilities](estimate_probabilities) of branches become frequencies as in Wu and Larus (1994): each cycle,
//! inner ones first, learns how likely it is to repeat.

use super::{Cycles, EdgeRef, FlowGraph, Prospect, estimate_probabilities, expected_trips};
use crate::{Block, Function, Symbols, Terminator, Weight};
use cranelift_entity::EntityRef;
use std::cell::LazyCell;
use std::ops::Range;

/// Brings a frequency into a range where sums and quotients of them stay finite.
#[inline]
pub fn clamp_frequency(frequency: f32) -> f32 {
    frequency.clamp(1e-9, 1e15)
}

/// How often the parts of a function run for each call of it. [`Symbols::heat`] says how much that matters.
#[derive(Clone, Debug, PartialEq)]
pub struct Frequencies {
    /// The cycles that were measured.
    pub cycles: Cycles,
    blocks: Vec<BlockFrequency>,
    probabilities: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct BlockFrequency {
    /// How often an edge that is not retreating leads here.
    inflow: f32,
    trips: f32,
    /// Where its edges are in `probabilities`.
    edges: (u32, u32),
}

impl Frequencies {
    /// Works them out from the weights, or from heuristics where there are none.
    pub fn new(function: &Function, symbols: &Symbols, graph: &FlowGraph) -> Frequencies {
        let mut frequencies = Frequencies {
            cycles: Cycles::new(graph),
            blocks: vec![BlockFrequency { inflow: 0.0, trips: 1.0, edges: (0, 0) }; graph.block_count()],
            probabilities: Vec::with_capacity(graph.order().len() * 2),
        };
        frequencies.weigh_edges(function, symbols, graph);
        frequencies.measure_cycles(function, symbols[function.symbol].calls.is_some(), graph);
        frequencies.propagate(graph);
        frequencies
    }

    /// How often a block runs. It is never quite zero.
    #[inline]
    pub fn block(&self, block: Block) -> f32 {
        clamp_frequency(self.entries(block) * self.trips(block))
    }

    /// How often an edge is taken.
    #[inline]
    pub fn edge(&self, edge: EdgeRef) -> f32 {
        self.block(edge.from) * self.probabilities(edge.from)[edge.index as usize]
    }

    /// The probability of each edge of a reachable block.
    #[inline]
    pub fn probabilities(&self, block: Block) -> &[f32] {
        &self.probabilities[self.edge_range(block)]
    }

    /// How often the loop that a block heads is entered.
    #[inline]
    pub fn entries(&self, header: Block) -> f32 {
        self.blocks[header.index()].inflow
    }

    /// How often the header of a loop runs each time that the loop is entered. It is 1 for any other block.
    #[inline]
    pub fn trips(&self, header: Block) -> f32 {
        self.blocks[header.index()].trips
    }

    #[inline]
    fn edge_range(&self, block: Block) -> Range<usize> {
        let (start, end) = self.blocks[block.index()].edges;
        start as usize..end as usize
    }

    /// Gives each edge its probability. The walk is backwards, since a guess depends on what lies ahead.
    fn weigh_edges(&mut self, function: &Function, symbols: &Symbols, graph: &FlowGraph) {
        let mut prospects = vec![Prospect::Plain; graph.block_count()];
        for &block in graph.order().iter().rev() {
            let (data, targets) = (&function.blocks[block], graph.successors(block));
            let own = data.insts.iter().map(|&inst| Prospect::of(&function.dfg, inst, symbols)).max();
            let leads_to_rare = !matches!(data.terminator, Terminator::Return(_))
                && targets.iter().all(|target| prospects[target.index()] == Prospect::Rare);
            prospects[block.index()] = match own.unwrap_or_default() {
                _ if leads_to_rare => Prospect::Rare,
                Prospect::Call if graph.predecessors(block).len() != 1 => Prospect::Plain,
                own => own,
            };

            let start = self.probabilities.len();
            self.probabilities.resize(start + targets.len(), 1.0);
            self.blocks[block.index()].edges = (start as u32, self.probabilities.len() as u32);
            if targets.len() < 2 {
                continue;
            }
            let around = self.cycles.innermost(block);
            let prospect = |index: usize| match around {
                Some(cycle) if !self.cycles.encloses(cycle, targets[index]) => {
                    prospects[targets[index].index()].max(Prospect::LoopExit)
                }
                _ => prospects[targets[index].index()],
            };
            let cond = if let Terminator::Branch { cond, .. } = data.terminator { Some(cond) } else { None };
            let weights = data.terminator.edges().iter().map(|edge| edge.weight);
            estimate_probabilities(&function.dfg, cond, weights, prospect, &mut self.probabilities[start..]);
        }
    }

    /// Finds the trips of each cycle, by sending one unit from its header and seeing how much comes back.
    fn measure_cycles(&mut self, function: &Function, is_counted: bool, graph: &FlowGraph) {
        let members = LazyCell::new(|| self.cycles.members(graph));
        for (id, cycle) in self.cycles.iter().filter(|(_, cycle)| cycle.height <= Cycles::MAX_HEIGHT) {
            let (mut repeats, mut heaviest) = (0.0, Weight(0));
            self.blocks[cycle.header.index()].inflow = 1.0;
            for &block in members.get(id.index()) {
                let frequency = std::mem::take(&mut self.blocks[block.index()].inflow) * self.trips(block);
                if frequency == 0.0 {
                    continue;
                }
                for (edge, probability) in function.edges(block).iter().zip(&self.probabilities[self.edge_range(block)])
                {
                    heaviest = heaviest.max(edge.weight);
                    if edge.target == cycle.header {
                        repeats += f64::from(frequency * probability);
                    } else if !graph.is_retreating(block, edge.target) && self.cycles.encloses(id, edge.target) {
                        self.blocks[edge.target.index()].inflow += frequency * probability;
                    }
                }
            }
            self.blocks[cycle.header.index()].trips = expected_trips(repeats, is_counted.then_some(heaviest));
        }
    }

    /// Sends one call from the entry along the forward edges. Each header multiplies what it gets by its trips.
    fn propagate(&mut self, graph: &FlowGraph) {
        self.blocks[Block::ENTRY.index()].inflow = 1.0;
        for &block in graph.order() {
            let frequency = self.block(block);
            for (&target, probability) in
                graph.successors(block).iter().zip(&self.probabilities[self.edge_range(block)])
            {
                if !graph.is_retreating(block, target) {
                    self.blocks[target.index()].inflow += frequency * probability;
                }
            }
        }
    }
}
