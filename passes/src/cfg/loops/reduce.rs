//! Strength reduction: takes the arithmetic out of addresses that move by a fixed stride.
//!
//! `a[row * n + i]` becomes `(a + row * n)[i]`, which is one addressing mode, with the sum computed before the loop.
//! `b[i * n + column]` becomes a pointer of its own that grows by `n` elements. It belongs before `widen`.

use super::{Job, Miss, Site, Transformation, suits};
use crate::analysis::{Counter, Induction, Linear, Step, View};
use indexmap::IndexSet;
use rivus_ir_cfg::{Dfg, Emit, Op, Type, Value};
use rustc_hash::{FxBuildHasher, FxHashSet};

/// The general registers that may hold values all round a loop, leaving a few for what it computes.
const REGISTERS: usize = 12;

/// The pass `reduce`.
pub(super) struct Reduce;

pub(super) struct Address {
    value: Value,
    linear: Linear,
    /// The counter, and the scale by which an addressing mode can multiply it. Otherwise it needs a pointer.
    index: Option<(Counter, View, i64)>,
}

impl Transformation for Reduce {
    type Plan = Vec<Address>;
    const DONE: &'static str = "given cheaper addresses";

    fn plan(site: &Site<'_, '_>) -> Result<Vec<Address>, Miss> {
        let induction = site.induction()?;
        suits(!induction.counters.is_empty())?;
        let mut addresses = moving_addresses(site, &induction);
        suits(!addresses.is_empty())?;
        let needed = needed_without(site, &addresses);
        // A pointer of its own costs an addition.
        addresses.retain(|address| saving(site, address.value, &needed) > usize::from(address.index.is_none()));
        suits(!addresses.is_empty())?;
        site.has_no_calls()?;
        if registers_with(site, &addresses) > REGISTERS {
            return Err(Miss::Because("too few registers are spare"));
        }
        Ok(addresses)
    }

    fn apply(Job { cloner, body, preheader, .. }: &mut Job<'_, '_>, addresses: Vec<Address>) -> Result<(), Miss> {
        for Address { value, linear, index } in addresses {
            let loc = cloner.function().dfg[value].loc;
            let before = &mut cloner.at_end(*preheader, loc);
            let cheaper = if let Some((counter, view, scale)) = index {
                let base = linear.emit_invariant(before);
                let code = &mut cloner.before(value);
                let index = view.extend(code, counter.param);
                let offset = code.binary_imm(Op::Mul, index, scale);
                code.binary(Op::PtrAdd, base, offset)
            } else {
                let (start, stride) = (linear.emit_start(before), linear.emit_stride(before));
                let pointer = cloner.add_param(body.header, Type::Ptr);
                cloner.add_arg(body.entries[0], start);
                for &edge in &body.back_edges {
                    let next = cloner.at_end(edge.from, loc).binary(Op::PtrAdd, pointer, stride);
                    cloner.add_arg(edge, next);
                }
                pointer
            };
            cloner.replace_uses(value, cheaper);
        }
        Ok(())
    }
}

/// The addresses that every iteration computes from the counters, unless they are one addressing mode already.
fn moving_addresses(site: &Site<'_, '_>, induction: &Induction<'_>) -> Vec<Address> {
    let dfg = &site.function.dfg;
    let insts = site.body.spine.iter().flat_map(|&block| &site.function.blocks[block].insts);
    let accessed = insts.filter(|&&inst| matches!(dfg[inst].op, Op::Load | Op::Store)).map(|&inst| dfg[inst].args[0]);
    let is_computed = |&value: &Value| dfg[value].op == Op::PtrAdd && site.body.defines(value);
    let values: IndexSet<Value, FxBuildHasher> = accessed.filter(is_computed).collect();
    let address = |value: Value| {
        let linear = induction.linear(value).filter(|linear| !linear.is_invariant())?;
        let index = linear.scaled_counter().filter(|&(counter, _, scale)| {
            matches!(scale, 1 | 2 | 4 | 8)
                && matches!(counter.step, Step::Constant(_))
                && dfg.ty(counter.param).is_int()
        });
        Some(Address { value, linear, index })
    };
    values.into_iter().filter_map(address).collect()
}

/// The general registers that would hold values all round the loop, with one for each address and each unknown stride.
fn registers_with(site: &Site<'_, '_>, addresses: &[Address]) -> usize {
    let (dfg, params) = (&site.function.dfg, &site.function.blocks[site.body.header].params);
    let is_carried = |&value: &Value| !site.body.defines(value) || params.contains(&value);
    let takes_register =
        |&value: &Value| !dfg[value].op.is_leaf() && !dfg.ty(value).is_float() && !dfg.ty(value).is_vector();
    let kept = needed_without(site, addresses).into_iter().filter(is_carried).filter(takes_register).count();
    let strides = addresses.iter().filter(|it| it.index.is_none() && it.linear.constant_stride().is_none()).count();
    kept + addresses.len() + strides
}

/// The values, from inside the loop or outside, that it would still use if these addresses cost nothing.
fn needed_without(site: &Site<'_, '_>, addresses: &[Address]) -> FxHashSet<Value> {
    let dfg = &site.function.dfg;
    let mut needed = FxHashSet::default();
    for &block in site.body.blocks.iter().rev() {
        let data = &site.function.blocks[block];
        data.terminator.for_each_use(|value| _ = needed.insert(value));
        for &inst in data.insts.iter().rev() {
            let is_used = needed.contains(&inst) && addresses.iter().all(|address| address.value != inst);
            if is_used || dfg[inst].effects().is_ordered() {
                needed.extend(dfg.args(inst));
            }
        }
    }
    needed
}

/// The machine instructions that compute the operands of a value, and that nothing but addresses needs.
fn saving(site: &Site<'_, '_>, value: Value, needed: &FxHashSet<Value>) -> usize {
    let dfg = &site.function.dfg;
    let goes =
        |&operand: &Value| site.body.defines(operand) && dfg[operand].op != Op::Param && !needed.contains(&operand);
    let saved = |operand: Value| usize::from(!is_free(dfg, operand)) + saving(site, operand, needed);
    dfg.args(value).iter().copied().filter(goes).map(saved).sum()
}

/// Whether an addressing mode or `widen` absorbs an instruction.
fn is_free(dfg: &Dfg, value: Value) -> bool {
    let inst = &dfg[value];
    match inst.op {
        Op::Shl => dfg.const_bits(inst.args[1]).is_some_and(|count| count <= 3),
        Op::SExt | Op::ZExt => dfg[inst.args[0]].op == Op::Param,
        Op::Add | Op::PtrAdd => dfg[inst.args[1]].op == Op::Const,
        op => op == Op::Trunc,
    }
}
