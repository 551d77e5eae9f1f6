//! Tests an invariant condition once before a loop, and runs a version of the loop for each outcome.

use super::{Job, Miss, Site, Transformation, suits};
use crate::analysis::NaturalLoop;
use rivus_ir_cfg::{Block, Emit, Op, Value};
use smallvec::SmallVec;

/// The pass `unswitch`. `size` limits the loop.
pub(super) struct Unswitch;

impl Transformation for Unswitch {
    /// The condition, and the blocks that branch on it.
    type Plan = (Value, SmallVec<[Block; 2]>);
    const DONE: &'static str = "unswitched";
    const SIZE: Option<usize> = Some(40);
    const ROUNDS: usize = 2;

    fn plan(site: &Site<'_, '_>) -> Result<Self::Plan, Miss> {
        suits(site.body.is_innermost)?;
        let invariant =
            site.branches().find(|&(block, cond)| site.body.spine.contains(&block) && site.is_invariant(cond));
        let (_, cond) = invariant.ok_or(Miss::Unsuited)?;
        site.has_no_calls()?;
        site.affords(site.body.size)?;
        Ok((cond, site.branches().filter(|&(_, other)| other == cond).map(|(block, _)| block).collect()))
    }

    fn apply(job: &mut Job<'_, '_>, (cond, blocks): Self::Plan) -> Result<(), Miss> {
        let weights = [0, 1].map(|index| job.cloner.function().edges(blocks[0])[index].weight);
        let code = &mut job.cloner.at_end(job.preheader, job.loc);
        let cond = compute_before(code, job.body, cond);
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

/// Repeats the few instructions of the loop that an invariant value needs.
fn compute_before(code: &mut impl Emit, body: &NaturalLoop, value: Value) -> Value {
    if !body.defines(value) {
        return value;
    }
    let mut inst = code.dfg()[value];
    inst.args[..inst.op.arity()].iter_mut().for_each(|operand| *operand = compute_before(code, body, *operand));
    code.emit(inst)
}
