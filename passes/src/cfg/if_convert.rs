//! Turns a branch that only chooses between cheap values into selects.
//!
//! `branch c, b1, b2(y)` with `b1: x = add y, 1; jump b2(x)` becomes `x = add y, 1; jump b2(select c, x, y)`.
//! A select cannot be mispredicted, but it waits for both sides, so the sides must be short and the branch must not be
//! known to go one way. `clean` removes the blocks that are left unreachable.

use crate::analysis::Flow;
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Block, Builder, Edge, Emit, Function, Op, Symbols, Terminator, Type, Values};
use rivus_pass_manager::{Context, PassResult};

/// The most instructions, selects included, that may run in place of a branch.
const BUDGET: usize = 5;

/// A branch whose weights differ by more than this factor is predictable.
const PREDICTABLE: u64 = 20;

/// The pass `if-convert`.
pub(crate) fn if_convert(function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
    let graph = cx.analysis::<Flow>(function);
    let entries: Vec<usize> = function.blocks.keys().map(|block| graph.predecessors(block).len()).collect();
    // Inner branches first, so that a chain of them can go.
    let converted = graph.order().iter().rev().filter(|&&block| convert(function, block, &entries).is_some()).count();
    cx.count("branches", converted);
    Ok((converted > 0).into())
}

/// One way from a branch to the join.
struct Side {
    /// The block on the way, whose instructions would have to run always.
    through: Option<Block>,
    edge: Edge,
    cost: usize,
}

fn convert(function: &mut Function, block: Block, entries: &[usize]) -> Option<()> {
    let Terminator::Branch { cond, ref edges } = function.blocks[block].terminator else { return None };
    let [first, second] = edges.each_ref().map(|edge| u64::from(edge.weight.0));
    if first.max(second) > first.min(second) * PREDICTABLE {
        return None;
    }
    let [on_true, on_false] = edges.each_ref().map(|edge| side(function, edge, entries));
    if on_true.edge.target != on_false.edge.target {
        return None;
    }
    let pairs = || on_true.edge.args.iter().copied().zip(on_false.edge.args.iter().copied());
    let differing = || pairs().filter(|(a, b)| a != b).map(|(a, _)| function.dfg.ty(a));
    // Only general registers have conditional moves.
    let movable = differing().all(|ty| ty == Type::Ptr || ty == Type::Bool || ty.is_int() && ty != Type::I128);
    if !movable || on_true.cost + on_false.cost + differing().count() > BUDGET {
        return None;
    }

    for through in [on_true.through, on_false.through].into_iter().flatten() {
        let insts = std::mem::take(&mut function.blocks[through]).insts;
        function.blocks[block].insts.extend(insts);
    }
    let mut builder = Builder { block, loc: function.dfg[cond].loc, function };
    let args: Values = pairs().map(|(a, b)| if a == b { a } else { builder.select(cond, a, b) }).collect();
    builder.jump(on_true.edge.target, &args);
    Some(())
}

fn side(function: &Function, edge: &Edge, entries: &[usize]) -> Side {
    let data = &function.blocks[edge.target];
    if let Terminator::Jump(onward) = &data.terminator
        && entries[edge.target.index()] == 1
        && data.params.is_empty()
        && data.insts.len() <= BUDGET
        && let Some(cost) = data.insts.iter().map(|&inst| speculation_cost(function.dfg[inst].op)).sum()
    {
        return Side { through: Some(edge.target), edge: onward.clone(), cost };
    }
    Side { through: None, edge: edge.clone(), cost: 0 }
}

/// What an operation costs when it runs in vain, if it is safe and quick enough for that.
fn speculation_cost(op: Op) -> Option<usize> {
    use Op::*;
    match op {
        Trunc | Bitcast | Freeze => Some(0),
        Add | Sub | And | Or | Xor | Shl | LShr | AShr | Rotl | Rotr | ZExt | SExt | PtrAdd | Icmp | Select => Some(1),
        Mul | Clz | Ctz => Some(2),
        _ => None,
    }
}
