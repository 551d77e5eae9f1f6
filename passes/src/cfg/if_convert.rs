//! Turns a branch that only chooses between cheap values into selects.
//!
//! `branch c, b1, b2(y)` with `b1: x = add y, 1; jump b2(x)` becomes `x = add y, 1; jump b2(select c, x, y)`.
//! A select cannot be mispredicted, but both sides always run. It pays if the work that is then done in vain costs less
//! than the mispredictions, which are expected as often as the branch goes its rarer way. `clean` removes the
//! blocks that are left unreachable.

use crate::analysis::Flow;
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Block, Builder, Edge, Emit, Function, Inst, Op, Symbols, Terminator, Type, Value, Values, Weight};
use rivus_pass_manager::{Context, PassResult};

/// What a branch costs each time that it goes its rarer way, in simple instructions.
const MISPREDICTION: f32 = 12.0;

/// What a branch without weights is taken to cost. Most are predicted well.
const UNKNOWN_BRANCH: f32 = 2.5;

/// A select mostly takes the place of a move on one of the edges.
const SELECT: f32 = 0.5;

/// The most instructions on one side.
const LONGEST_SIDE: usize = 12;

/// The pass `if-convert`.
pub(crate) fn if_convert(function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
    if function.is_straight() {
        return Ok(false.into());
    }
    let graph = cx.analysis::<Flow>(function);
    // Inner branches first, so that a chain of them can go.
    let converted = graph.order().iter().rev().filter(|&&block| convert(function, block, &graph)).count();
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

/// Converts the branch that ends a block, if there is one and that pays. Returns whether it did.
fn convert(function: &mut Function, block: Block, graph: &FlowGraph) -> bool {
    let Terminator::Branch { cond, ref edges } = function.blocks[block].terminator else { return false };
    let weights = edges.each_ref().map(|edge| edge.weight);
    let if_true = weights[0].0 as f32 / (weights[0].0 as f32 + weights[1].0 as f32).max(1.0);
    let branch_cost =
        if Weight::are_known(weights) { MISPREDICTION * if_true.min(1.0 - if_true) } else { UNKNOWN_BRANCH };
    let [on_true, on_false] = edges.each_ref().map(|edge| side(function, edge, graph));
    if on_true.edge.target != on_false.edge.target {
        return false;
    }
    let pairs = || on_true.edge.args.iter().copied().zip(on_false.edge.args.iter().copied());
    let differing = || pairs().filter(|(a, b)| a != b);
    // Only general registers have conditional moves. Floats need a mask, or to be constants.
    let are_constants = |pair: [Value; 2]| pair.iter().all(|&value| function.dfg[value].op == Op::Const);
    let movable = differing().all(|(a, b)| match function.dfg.ty(a) {
        ty @ (Type::F32 | Type::F64) => function.dfg.float_mask(cond, ty).is_some() || are_constants([a, b]),
        ty => ty == Type::Ptr || ty == Type::Bool || ty.is_int() && ty != Type::I128,
    });
    let in_vain = on_true.cost as f32 * (1.0 - if_true) + on_false.cost as f32 * if_true;
    if !movable || in_vain + differing().count() as f32 * SELECT > branch_cost {
        return false;
    }

    for through in [on_true.through, on_false.through].into_iter().flatten() {
        let insts = std::mem::take(&mut function.blocks[through]).insts;
        function.blocks[block].insts.extend(insts);
    }
    let mut builder = Builder { block, loc: function.dfg[cond].loc, function };
    let args: Values = pairs().map(|(a, b)| if a == b { a } else { builder.select(cond, a, b) }).collect();
    builder.jump(on_true.edge.target, &args);
    true
}

fn side(function: &Function, edge: &Edge, graph: &FlowGraph) -> Side {
    let data = &function.blocks[edge.target];
    if edge.args.is_empty()
        && graph.predecessors(edge.target).len() == 1
        && let Terminator::Jump(onward) = &data.terminator
        && data.insts.len() <= LONGEST_SIDE
        && let Some(cost) = data.insts.iter().map(|&inst| speculation_cost(&function.dfg[inst])).sum()
    {
        return Side { through: Some(edge.target), edge: onward.clone(), cost };
    }
    Side { through: None, edge: edge.clone(), cost: 0 }
}

/// What an operation costs when it runs in vain, if it is safe and quick enough for that.
fn speculation_cost(inst: &Inst) -> Option<usize> {
    use Op::*;
    let is_plain_float = matches!(inst.ty, Type::F32 | Type::F64);
    match inst.op {
        Trunc | Bitcast | Freeze => Some(0),
        Add | Sub | And | Or | Xor | Shl | LShr | AShr | Rotl | Rotr | ZExt | SExt | PtrAdd | Icmp | Select => Some(1),
        Mul | Clz | Ctz => Some(2),
        FNeg | FAbs if is_plain_float => Some(1),
        FAdd | FSub | FMul if is_plain_float => Some(2),
        _ => None,
    }
}
