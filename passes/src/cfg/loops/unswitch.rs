//! Tests an invariant condition once before a loop, and runs a version of the loop for each outcome.
//!
//! `while (c) { if (flag) a; else b; }` becomes `if (flag) { while (c) a; } else { while (c) b; }`.

use super::ahead::Ahead;
use super::{Job, Miss, Site, Transformation, suits};
use rivus_ir_cfg::{Block, Emit, Op, Value};
use smallvec::SmallVec;

/// The pass `unswitch`. `size` limits the loop.
pub(super) struct Unswitch;

pub(super) struct Plan {
    cond: Value,
    /// The blocks that branch on it.
    blocks: SmallVec<[Block; 2]>,
}

impl Transformation for Unswitch {
    type Plan = Plan;
    const DONE: &'static str = "unswitched";
    const SIZE: Option<usize> = Some(40);
    const ROUNDS: usize = 2;

    fn plan(site: &Site<'_, '_>) -> Result<Plan, Miss> {
        suits(site.body.is_innermost)?;
        let invariant =
            site.branches().find(|&(block, cond)| site.body.spine.contains(&block) && site.is_invariant(cond));
        let (_, cond) = invariant.ok_or(Miss::Unsuited)?;
        site.has_no_calls()?;
        site.affords(site.body.size)?;
        let blocks = site.branches().filter(|&(_, other)| other == cond).map(|(block, _)| block).collect();
        Ok(Plan { cond, blocks })
    }

    fn apply(job: &mut Job<'_, '_>, Plan { cond, blocks }: Plan) -> Result<(), Miss> {
        let weights = [0, 1].map(|index| job.cloner.function().edges(blocks[0])[index].weight);
        let code = &mut Ahead::new(job.cloner, job.body, job.preheader, job.loc);
        // The loop may end before it tests a condition that is poison.
        let cond = code.unary(Op::Freeze, cond);
        let if_true = job.cloner.version(job.body.header, cond, weights)?;
        for block in blocks {
            job.cloner.decide(if_true.block(block), 1);
            job.cloner.decide(block, 0);
        }
        Ok(())
    }
}
