//! How much of its function's work a loop does.
//!
//! A function that picks one of twenty loops by a format or an order spends all its time in the one that it picks. So a
//! loop is compared only with the work of the calls that get to it. With each outermost cycle as one node the graph has
//! no cycles, and the work before and after a node is handed along its edges in proportion to their frequencies.

use crate::analysis::NaturalLoop;
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::analysis::{FlowGraph, Frequencies, clamp_frequency};
use rivus_ir_cfg::{Block, Function};

/// Instructions, counted as often as they run in one call on average.
pub(super) struct Work {
    of_block: SecondaryMap<Block, f32>,
    /// For each block, the header of the outermost cycle around it, or else itself.
    nodes: Vec<Block>,
    /// For each node, that of the calls which pass it.
    of_calls: Vec<f32>,
}

impl Work {
    pub fn new(function: &Function, graph: &FlowGraph, frequencies: &Frequencies) -> Work {
        let (nodes, mut of_block) = (outermost_headers(graph, frequencies), SecondaryMap::new());
        let mut own = vec![0.0; nodes.len()];
        let mut edges = Vec::new();
        for &block in graph.order() {
            of_block[block] = frequencies.block(block) * (function.blocks[block].insts.len() + 1) as f32;
            own[nodes[block.index()].index()] += of_block[block];
            let ends = |(edge, to): (_, Block)| (nodes[block.index()], nodes[to.index()], frequencies.edge(edge));
            edges.extend(function.edge_refs(block).map(ends).filter(|(from, to, _)| from != to));
        }
        let part = |frequency: f32, node: Block| (frequency / clamp_frequency(frequencies.entries(node))).min(1.0);
        let (mut up_to, mut from_on) = (own.clone(), own.clone());
        for &(from, to, frequency) in &edges {
            up_to[to.index()] += up_to[from.index()] * part(frequency, from);
        }
        for &(from, to, frequency) in edges.iter().rev() {
            from_on[from.index()] += from_on[to.index()] * part(frequency, to);
        }
        let of_calls = (0..nodes.len()).map(|node| up_to[node] + from_on[node] - own[node]).collect();
        Work { of_block, nodes, of_calls }
    }

    pub fn share_of(&self, body: &NaturalLoop) -> f32 {
        let own: f32 = body.blocks.iter().map(|&block| self.of_block[block]).sum();
        own / self.of_calls[self.nodes[body.header.index()].index()]
    }
}

fn outermost_headers(graph: &FlowGraph, Frequencies { cycles, .. }: &Frequencies) -> Vec<Block> {
    let inner_first: Vec<_> = cycles.iter().map(|(_, cycle)| cycle).collect();
    let mut headers = vec![Block::ENTRY; inner_first.len()];
    for (index, cycle) in inner_first.iter().enumerate().rev() {
        headers[index] = cycle.parent.expand().map_or(cycle.header, |parent| headers[parent.index()]);
    }
    let blocks = (0..graph.block_count()).map(Block::new);
    blocks.map(|block| cycles.innermost(block).map_or(block, |cycle| headers[cycle.index()])).collect()
}
