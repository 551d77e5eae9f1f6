//! Finds the ways out of a function that meet no call and no loop, so that they can do without a frame.
//!
//! The allocator keeps these blocks away from callee-saved registers, and [`frame`](crate::layout::frame) then moves the
//! prologue past them if that worked.

use super::prepare::returned_along;
use crate::mir::{self, Code, Op as M};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Block, Edge, Function, Op, Terminator};

/// How many blocks the search visits.
const MAX_BLOCKS: usize = 24;

/// Gives the early edges to a shared `return` a copy of their own.
pub fn separate(function: &mut Function) {
    let mut unvisited_edges = vec![0u32; function.blocks.len()];
    function
        .blocks
        .values()
        .flat_map(|block| block.terminator.edges())
        .for_each(|edge| unvisited_edges[edge.target.index()] += 1);
    let mut ready = vec![Block::ENTRY];
    let mut exits = Vec::new();
    for next in 0..MAX_BLOCKS {
        let Some(&block) = ready.get(next) else { break };
        let data = &function.blocks[block];
        if data.terminator.edges().len() > 2 || data.insts.iter().any(|&inst| function.dfg[inst].op == Op::Call) {
            continue;
        }
        for (index, edge) in data.terminator.edges().iter().enumerate() {
            unvisited_edges[edge.target.index()] -= 1;
            if unvisited_edges[edge.target.index()] == 0 {
                ready.push(edge.target);
            }
            exits.extend(returned_along(function, edge).map(|results| (block, index, results)));
        }
    }
    for (block, index, results) in exits {
        if unvisited_edges[function.edges(block)[index].target.index()] > 0 {
            let exit = function.add_block();
            let loc = function.blocks[function.edges(block)[index].target].loc;
            function.terminate(exit, Terminator::Return(results), loc);
            let edge = &mut function.blocks[block].terminator.edges_mut()[index];
            *edge = Edge { weight: edge.weight, ..Edge::new(exit, &[]) };
        }
    }
}

/// Marks the blocks that lie on such a way out, if the function has other blocks too.
pub fn mark(code: &mut Code) {
    if code.is_straight() {
        return;
    }
    let mut is_late = vec![false; code.blocks.len()];
    for (block, data) in &code.blocks {
        is_late[block.index()] =
            is_late[block.index()] || data.in_loop.is_some() || code.insts(block).iter().any(|inst| inst.op.is_call());
        if is_late[block.index()] {
            code.edges(block).iter().for_each(|edge| is_late[edge.to.index()] = true);
        }
    }
    if !is_late.contains(&true) {
        return;
    }
    for block in code.blocks.keys().rev().filter(|block: &mir::Block| !is_late[block.index()]) {
        let leaves = matches!(code.terminator(block).op, M::Return | M::TailCall);
        code.blocks[block].early = leaves || code.edges(block).iter().any(|edge| code.blocks[edge.to].early);
    }
}
