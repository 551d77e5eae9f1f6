//! Gives a loop a second version without its bounds checks, which runs when none of them can fail.
//!
//! ```text
//! for (i = 0; i < n; i++) {       becomes    if (n <= size)
//!     if (i >= size) trap();                     for (i = 0; i < n; i++) body;
//!     body;                                  else
//! }                                              the loop as it was
//! ```
//!
//! A check is a counted exit to a block that goes nowhere, such as a trap. It cannot fail if its count is at least that
//! of the exit by which the loop normally ends, and that is known before the loop starts.

use super::{Job, Miss, Site, Transformation, suits};
use crate::analysis::CountedExit;
use rivus_ir_cfg::{Emit, IntCond, Op, Terminator, Weight};

/// The pass `version`. `size` limits the loop.
pub(super) struct Version;

pub(super) struct Plan {
    /// The exit by which the loop normally ends.
    end: CountedExit,
    checks: Vec<CountedExit>,
}

impl Transformation for Version {
    type Plan = Plan;
    const DONE: &'static str = "given a version without checks";
    const SIZE: Option<usize> = Some(60);

    fn plan(site: &Site<'_, '_>) -> Result<Plan, Miss> {
        let function = site.function;
        let fails = |edge| function.blocks[function.edge(edge).target].terminator == Terminator::Unreachable;
        suits(site.body.exits.iter().any(|&edge| fails(edge)))?;
        let (checks, others): (Vec<_>, Vec<_>) = site.induction()?.counted_exits().partition(|exit| fails(exit.edge));
        suits(!checks.is_empty())?;
        let end = others.into_iter().find(|exit| exit.is_exact).ok_or(Miss::Because("its trip count is unknown"))?;
        site.has_no_calls()?;
        site.affords(site.body.size)?;
        Ok(Plan { end, checks })
    }

    fn apply(job: &mut Job<'_, '_>, Plan { end, checks }: Plan) -> Result<(), Miss> {
        let place = |exit: &CountedExit| job.body.blocks.iter().position(|&block| block == exit.edge.from);
        let code = &mut job.cloner.at_end(job.preheader, job.loc);
        let (trips, mut is_safe) = (end.emit_count(code), code.dfg_mut().bool(true));
        for check in &checks {
            // A check before the end runs once more. Counts are frozen, so the condition needs no freezing.
            let cond = if place(check) < place(&end) { IntCond::Ult } else { IntCond::Ule };
            let passes = check.emit_count(code);
            let lasts = code.icmp(cond, trips, passes);
            is_safe = code.binary(Op::And, lasts, is_safe);
        }
        let unchecked = job.cloner.version(job.body.header, is_safe, [Weight::LIKELY, Weight::default()])?;
        checks.iter().for_each(|check| job.cloner.decide(unchecked.block(check.edge.from), check.staying()));
        Ok(())
    }
}
