//! Starts a machine function with the shape of its CFG, and with how often each part runs.

use crate::mir::{self, BlockData, Loop, LoopData, MachineFunction, Run};
use rivus_ir_cfg::analysis::{Cycle, FlowGraph, Frequencies};
use rivus_ir_cfg::{Block, Function, Symbols};

/// Gives `out` a block for each reachable one, with its edges, its loop and the frequencies.
pub fn outline(function: &Function, symbols: &Symbols, graph: &FlowGraph, out: &mut MachineFunction) {
    let calls = symbols[function.symbol].calls.filter(|&calls| calls > 0);
    out.hot_frequency = symbols.hot_count.zip(calls).map(|(hot, calls)| hot as f32 / calls as f32);
    if function.is_straight() {
        out.code.blocks.push(BlockData { frequency: 1.0, ..BlockData::default() });
        return;
    }
    let frequencies = Frequencies::new(function, symbols, graph);
    let as_loop = |cycle: Option<Cycle>| cycle.map(|cycle| Loop::from_u32(cycle.as_u32())).into();
    let code = &mut out.code;
    code.blocks.reserve(graph.order().len());
    code.edges.reserve(graph.order().len() * 2);
    for &block in graph.order() {
        let (from, frequency) = (code.blocks.next_key(), frequencies.block(block));
        let edges = graph.successors(block).iter().zip(frequencies.probabilities(block)).map(|(&to, probability)| {
            mir::Edge { from, to: number(graph, to), args: Run::default(), frequency: frequency * probability }
        });
        let (edges, in_loop) = (Run::append(&mut code.edges, edges), as_loop(frequencies.cycles.innermost(block)));
        code.blocks.push(BlockData { edges, frequency, in_loop, ..BlockData::default() });
    }
    out.loops.extend(frequencies.cycles.iter().map(|(_, cycle)| LoopData {
        header: number(graph, cycle.header),
        parent: as_loop(cycle.parent.expand()),
        size: cycle.size,
        entries: frequencies.entries(cycle.header),
    }));
}

pub fn number(graph: &FlowGraph, block: Block) -> mir::Block {
    mir::Block::from_u32(graph.position(block))
}
