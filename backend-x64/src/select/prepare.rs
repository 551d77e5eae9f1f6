//! The changes to a function's blocks that selection needs, so that it can then turn each block into exactly one.

use super::call::abi::STACK_ALIGN;
use super::call::catching;
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{
    Block, Builder, Case, Edge, Emit, Function, IntCond, Op, SlotData, Terminator, Type, Value, Values, Weight,
};
use rustc_hash::FxHashMap;

/// Afterwards no slot is aligned more than the stack is, a switch tests an `i64` that indexes its table, and a call
/// that catches ends its block.
pub fn prepare(function: &mut Function, optimize: bool) {
    align_slots(function);
    if function.dfg.personality().is_some() {
        catching::prepare(function, optimize);
    }
    for block in function.blocks.keys() {
        if matches!(function.blocks[block].terminator, Terminator::Switch { .. }) {
            check_bounds(function, block);
        }
    }
    for block in function.blocks.keys().filter(|_| optimize) {
        match function.blocks[block].terminator {
            // A condition that was made earlier may have been hoisted, or have other users.
            Terminator::Branch { cond, .. } if function.blocks[block].insts.last() == Some(&cond) => {
                split_condition(function, block, block)
            }
            Terminator::Jump(_) => expose_tail_call(function, block),
            _ => {}
        }
    }
    if optimize && !function.is_straight() {
        super::early_exits::separate(function);
        share_edges(function);
    }
}

/// Leads equal edges of branches through one block, if they pass a constant. Each would need a block for its moves.
fn share_edges(function: &mut Function) {
    let mut first_seen: FxHashMap<(Block, Values), (EdgeRef, Option<Block>)> = FxHashMap::default();
    for from in function.blocks.keys() {
        let count = function.edges(from).len() as u32;
        for place in (0..count).filter(|_| count > 1).map(|index| EdgeRef { from, index }) {
            let edge = function.edge(place);
            if !edge.args.iter().any(|&arg| function.dfg[arg].op == Op::Const) {
                continue;
            }
            let onward = Terminator::jump(edge.target, &edge.args);
            let (first, shared) = first_seen.entry((edge.target, edge.args.clone())).or_insert((place, None));
            if *first != place {
                let shared = *shared.get_or_insert_with(|| function.add_block());
                function.blocks[shared].terminator = onward;
                for place in [*first, place] {
                    let edge = function.edge_mut(place);
                    (edge.target, edge.args) = (shared, Values::new());
                }
            }
        }
    }
}

/// Makes each over-aligned slot larger, and rounds its address up at the entry.
fn align_slots(function: &mut Function) {
    if function.dfg.slots.values().all(|slot| slot.align <= STACK_ALIGN) {
        return;
    }
    let body = std::mem::take(&mut function.blocks[Block::ENTRY].insts);
    let mut replacements = vec![Value::NONE; function.dfg.len()];
    let mut builder = Builder::new(function);
    for (leaf, replacement) in builder.dfg().values().zip(&mut replacements) {
        let inst = builder.dfg()[leaf];
        if inst.op == Op::SlotAddr && builder.dfg().slots[inst.slot()].align > STACK_ALIGN {
            let align = builder.dfg().slots[inst.slot()].align;
            let past = builder.dfg_mut().slot_addr(inst.slot(), (align - STACK_ALIGN) as i32);
            let past = builder.bitcast(Type::I64, past);
            let start = builder.binary_imm(Op::And, past, -i64::from(align));
            let start = builder.bitcast(Type::Ptr, start);
            *replacement = builder.ptr_offset(start, inst.offset().into());
        }
    }
    let mut entry = std::mem::replace(&mut function.blocks[Block::ENTRY].insts, body);
    function.map_uses(|value| match replacements[value.as_u32() as usize] {
        Value::NONE => value,
        replacement => replacement,
    });
    entry.append(&mut function.blocks[Block::ENTRY].insts);
    function.blocks[Block::ENTRY].insts = entry;
    for slot in function.dfg.slots.values_mut().filter(|slot| slot.align > STACK_ALIGN) {
        *slot = SlotData { size: slot.size.saturating_add(slot.align - STACK_ALIGN), align: STACK_ALIGN };
    }
}

/// Moves a switch behind a test of its range, and makes its cases count from zero.
fn check_bounds(function: &mut Function, block: Block) {
    /// A few more entries cost less than a subtraction.
    const MAX_PADDING: u64 = 4;
    let Terminator::Switch { value, mut cases, edges } = std::mem::take(&mut function.blocks[block].terminator) else {
        unreachable!("the caller saw a switch");
    };
    let default = edges[0].clone();
    let mut builder = Builder::at_end(function, block);
    let (Some(&Case { value: first, .. }), Some(&Case { value: last, .. })) = (cases.first(), cases.last()) else {
        return builder.terminate(Terminator::Jump(default));
    };
    let base = if first <= MAX_PADDING { 0 } else { first };
    let index = if base == 0 { value } else { builder.binary_imm(Op::Sub, value, base as i64) };
    cases.iter_mut().for_each(|case| case.value -= base);

    let beyond = &builder.function.blocks[default.target];
    if default.target == block || !beyond.insts.is_empty() || beyond.terminator != Terminator::Unreachable {
        let table = builder.function.add_block();
        let weight = Weight(edges[1..].iter().fold(1, |sum: u32, edge| sum.saturating_add(edge.weight.0)));
        let in_range = builder.icmp_imm(IntCond::Ule, index, (last - base) as i64);
        builder.branch(in_range, Edge { weight, ..Edge::new(table, &[]) }, default);
        builder.block = table;
    }
    let value = builder.resize(Op::ZExt, Type::I64, index);
    builder.terminate(Terminator::Switch { value, cases, edges });
}

/// Turns a branch on the `and` or the `or` of two conditions into two branches, and those likewise. `origin` is the
/// block that computes them.
fn split_condition(function: &mut Function, block: Block, origin: Block) {
    /// How far from the end of its block a part of a condition may be. It also bounds the recursion.
    const MAX_DISTANCE: usize = 8;
    let Terminator::Branch { cond, edges } = &function.blocks[block].terminator else { return };
    let dfg = &function.dfg;
    let [first, a, b] = dfg[*cond].args;
    // `decided` is the edge that the first condition can choose alone.
    let (second, decided) = match dfg[*cond].op {
        Op::Or => (a, 0),
        Op::And => (a, 1),
        Op::Select if dfg.const_bits(a) == Some(1) => (b, 0),
        Op::Select if dfg.const_bits(b) == Some(0) => (a, 1),
        _ => return,
    };
    let is_near = |value: Value| function.blocks[origin].insts.iter().rev().take(MAX_DISTANCE).any(|&it| it == value);
    let is_test = |value: Value| matches!(dfg[value].op, Op::Icmp | Op::Fcmp);
    let is_compound = |value: Value| is_near(value) && dfg.args(value).iter().any(|&arg| is_test(arg));
    if !is_near(*cond) || ![first, second].into_iter().any(|it| is_test(it) || is_compound(it)) {
        return;
    }

    let (mut outer, mut inner) = (edges.clone(), edges.clone());
    let rest = function.add_block();
    outer[1 - decided] = Edge::new(rest, &[]);
    // Each condition is taken to decide half of the time.
    if Weight::are_known(inner.each_ref().map(|edge| edge.weight)) {
        let (half, other) = (inner[decided].weight, Weight(inner[1 - decided].weight.0.saturating_mul(2)));
        (outer[1 - decided].weight, inner[1 - decided].weight) = (Weight(other.0.saturating_add(half.0)), other);
    }
    function.terminate(rest, Terminator::Branch { cond: second, edges: inner }, function.blocks[block].loc);
    function.blocks[block].terminator = Terminator::Branch { cond: first, edges: outer };
    [block, rest].into_iter().for_each(|part| split_condition(function, part, origin));
}

/// Lets a block that ends in a call return by itself, if it would jump to a return of the call's result.
fn expose_tail_call(function: &mut Function, block: Block) {
    let data = &function.blocks[block];
    let (Some(&last), Terminator::Jump(edge)) = (data.insts.last(), &data.terminator) else { return };
    if function.dfg[last].op == Op::Call
        && let Some(results) = returned_along(function, edge)
        && results.iter().all(|&result| result == last)
    {
        function.blocks[block].terminator = Terminator::Return(results);
    }
}

/// What the function returns, if an edge leads to a block that does nothing else.
pub fn returned_along(function: &Function, edge: &Edge) -> Option<Values> {
    let exit = &function.blocks[edge.target];
    let Terminator::Return(results) = &exit.terminator else { return None };
    let passed =
        |result: &Value| exit.params.iter().position(|param| param == result).map_or(*result, |at| edge.args[at]);
    exit.insts.is_empty().then(|| results.iter().map(passed).collect())
}
