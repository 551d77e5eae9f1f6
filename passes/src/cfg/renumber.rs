//! Stores a huge function in the order in which passes walk it.
//!
//! In tangled control flow, reverse postorder jumps all over the tables. Once those outgrow the processor's caches,
//! each walk waits for memory at every block. After this copy only the other ends of edges are far away.

use cranelift_entity::PrimaryMap;
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Block, BlockData, Dfg, Function, Importer};

/// The same function. If it is huge, its blocks and values are numbered in reverse postorder.
pub(crate) fn in_walking_order(mut function: Function) -> Function {
    if !function.is_huge() {
        return function;
    }
    let graph = FlowGraph::of(&function);
    let (mut importer, mut dfg) = (Importer::new(&function.dfg), Dfg::default());
    dfg.locations = function.dfg.locations.clone();
    dfg.reserve(function.dfg.len());
    let mut blocks = PrimaryMap::with_capacity(graph.order().len());
    for &block in graph.order() {
        let BlockData { params, insts, mut terminator, loc } = std::mem::take(&mut function.blocks[block]);
        let mut copy = |&value| importer.copy(value, &mut dfg);
        let (params, insts) = (params.iter().map(&mut copy).collect(), insts.iter().map(&mut copy).collect());
        terminator.map_uses(|value| importer.value(value, &mut dfg));
        terminator.edges_mut().iter_mut().for_each(|edge| edge.target = Block::from_u32(graph.position(edge.target)));
        blocks.push(BlockData { params, insts, terminator, loc });
    }
    Function { dfg, blocks, ..function }
}
