//! Runs the first iteration of a loop apart, where a test has one outcome in all the others.
//!
//! That is so for an exit on an invariant condition, for a comparison of a counter with its start, and for a flag that
//! every iteration sets to the same constant. A hot loop that seldom repeats is peeled as well.

use super::{Job, Miss, Site, Transformation, suits};
use crate::analysis::{Induction, Step};
use rivus_ir_cfg::{Block, Heat, IntCond, Op, Value};
use smallvec::SmallVec;

/// A loop whose header runs at most this often for each entry mostly ends in its first iteration, or just after it.
const FEW_TRIPS: f32 = 2.0;

/// The pass `peel`. `size` limits the loop.
pub(super) struct Peel;

impl Transformation for Peel {
    /// The branches that are decided after the first iteration, and how.
    type Plan = SmallVec<[(Block, bool); 2]>;
    const DONE: &'static str = "peeled";
    const SIZE: Option<usize> = Some(30);

    fn plan(site: &Site<'_, '_>) -> Result<Self::Plan, Miss> {
        let induction = site.induction()?;
        let later = |(block, cond)| {
            Some((block, invariant_exit(site, block, cond).or_else(|| first_time(site, &induction, cond))?))
        };
        let decided: Self::Plan = site.branches().filter_map(later).collect();
        let is_short = site.usage.heat == Heat::Hot && site.usage.trips.is_none_or(|trips| trips <= FEW_TRIPS);
        suits(is_short || !decided.is_empty())?;
        site.affords(site.body.size)?;
        Ok(decided)
    }

    fn apply(job: &mut Job<'_, '_>, decided: Self::Plan) -> Result<(), Miss> {
        job.cloner.peel(job.body.header)?;
        decided.into_iter().for_each(|(block, outcome)| job.cloner.decide(block, outcome.into()));
        Ok(())
    }
}

/// The outcome that let the first iteration go on.
fn invariant_exit(site: &Site<'_, '_>, block: Block, cond: Value) -> Option<bool> {
    let exit = site.body.exits.iter().find(|exit| exit.from == block)?;
    (site.body.spine.contains(&block) && site.is_invariant(cond)).then_some(exit.index == 1)
}

/// The outcome in later iterations of a test that asks whether this is the first.
fn first_time(site: &Site<'_, '_>, induction: &Induction<'_>, cond: Value) -> Option<bool> {
    let (dfg, params) = (&site.function.dfg, &site.function.blocks[site.body.header].params);
    let later = |value: Value| {
        let index = params.iter().position(|&param| param == value)?;
        dfg.const_bits(induction.common_arg(&site.body.back_edges, index)?)
    };
    let test = &dfg[cond];
    if test.op != Op::Icmp {
        return later(cond).map(|flag| flag != 0);
    }
    let [tested, other, _] = test.args;
    if let (Some(flag), Some(constant)) = (later(tested), dfg.const_bits(other)) {
        return Some(test.int_cond().holds(dfg.ty(tested), flag, constant));
    }
    let counter = induction.counter(tested).filter(|counter| counter.start == Some(other))?;
    let never_returns = matches!(counter.step, Step::Constant(_)) && !counter.promises.is_empty();
    (never_returns && test.int_cond().is_equality()).then(|| test.int_cond() == IntCond::Ne)
}
