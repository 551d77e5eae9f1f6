//! Replaces a loop that runs a small, constant number of times by that many copies of its body.
//!
//! Counters become constants in each copy, so the cost model leaves out whatever depends only on them. `fold` and
//! `sroa` follow at once, to free the small arrays that they indexed and to show the true size of the loop around.

use super::{Job, Miss, Site, Transformation, vectorize};
use crate::analysis::{CountedExit, Induction, Step};
use crate::cfg::fold::fold;
use crate::cfg::sroa::Sroa;
use rivus_ir_cfg::{Function, Op, Symbols, Value};
use rivus_pass_manager::{Changed, Context, Pass, PassResult};
use rustc_hash::FxHashSet;

/// The most copies of one loop.
const MOST_TRIPS: u64 = 32;

/// A loop of fewer iterations is unrolled even if it could be vectorised, since the loop around it then may be.
const FEWEST_VECTOR_TRIPS: u64 = 8;

/// The pass `unroll-full`. `size` limits all copies together.
pub(super) struct UnrollFull;

pub(super) struct Plan {
    exit: CountedExit,
    /// How often the exit is passed before it is taken.
    count: u64,
}

impl Transformation for UnrollFull {
    type Plan = Plan;
    const DONE: &'static str = "unrolled fully";
    const SIZE: Option<usize> = Some(100);
    const ROUNDS: usize = 3;

    fn plan(site: &Site<'_, '_>) -> Result<Plan, Miss> {
        let induction = site.induction()?;
        let known = induction.counted_exits().filter_map(|exit| Some((exit.constant.filter(|_| exit.is_exact)?, exit)));
        let (count, exit) = known.min_by_key(|&(count, _)| count).ok_or(Miss::Unsuited)?;
        if count > MOST_TRIPS {
            return Err(Miss::Because("it runs too often"));
        }
        let only_tests = exit.edge.from == site.body.header && site.body.blocks.len() > 1;
        let size = (count as usize + usize::from(!only_tests)) * remaining_size(site, &induction);
        if size > site.body.size {
            site.has_no_calls()?;
            site.affords(size)?;
        }
        if count + u64::from(!only_tests) >= FEWEST_VECTOR_TRIPS && !indexes_slot(site) && vectorize::is_promising(site)
        {
            return Err(Miss::Because("it is better vectorised"));
        }
        Ok(Plan { exit, count })
    }

    fn apply(job: &mut Job<'_, '_>, Plan { exit, count }: Plan) -> Result<(), Miss> {
        job.cloner.decide(exit.edge.from, exit.staying());
        for _ in 0..count {
            job.cloner.peel(job.body.header)?;
        }
        job.cloner.decide(exit.edge.from, exit.leaving());
        Ok(())
    }

    fn follow_up(function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
        let folded = fold(function, cx)?;
        cx.invalidate(folded);
        Sroa::default().run(function, cx)?;
        Ok(Changed::Yes)
    }
}

/// Whether it accesses a stack slot that `sroa` may be able to put in registers afterwards.
fn indexes_slot(site: &Site<'_, '_>) -> bool {
    let dfg = &site.function.dfg;
    let mut accesses = site.body.insts(site.function).filter(|&inst| matches!(dfg[inst].op, Op::Load | Op::Store));
    accesses.any(|access| site.aliasing().accessed_by(dfg, &dfg[access]).is_private_slot())
}

/// What is left of one iteration when its counters are known.
fn remaining_size(site: &Site<'_, '_>, induction: &Induction<'_>) -> usize {
    let dfg = &site.function.dfg;
    let is_leaf = |value: Value| dfg[value].op.is_leaf();
    let counters = induction.counters.iter().filter(|counter| matches!(counter.step, Step::Constant(_)));
    let mut known: FxHashSet<Value> =
        counters.filter(|counter| counter.start.is_some_and(is_leaf)).map(|counter| counter.param).collect();

    let mut size = 0;
    for value in site.body.insts(site.function) {
        let is_known = |&operand: &Value| is_leaf(operand) || known.contains(&operand);
        let (inst, operands) = (&dfg[value], dfg.args(value));
        let folds =
            || inst.effects().is_empty() || inst.op == Op::Load && site.aliasing().accessed_by(dfg, inst).is_constant();
        if operands.iter().all(is_known) && folds() {
            known.insert(value);
        } else if !(inst.op == Op::PtrAdd && is_known(&operands[1])) {
            size += 1;
        }
    }
    let terminators = site.body.blocks.iter().map(|&block| &site.function.blocks[block].terminator);
    let tests = terminators.filter(|terminator| terminator.operands().iter().any(|tested| !known.contains(tested)));
    size + tests.map(|test| test.edges().len()).sum::<usize>()
}
