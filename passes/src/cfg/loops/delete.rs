//! Deletes loops that have no effect.
//!
//! If all that a loop carries are counters and its trip count is known, they start at their exit values and only the
//! last iteration runs. A loop that may not end goes only if nothing uses its values and its function promises progress.

use super::{Job, Miss, Site, Transformation, suits};
use crate::analysis::{CountedExit, Counter, Linear, View};
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Attributes, Terminator};
use smallvec::SmallVec;

/// The pass `delete-loops`.
pub(super) struct Delete;

pub(super) enum Plan {
    /// The counters start at their last values.
    SkipToLast(Box<CountedExit>, SmallVec<[Counter; 2]>),
    /// The first iteration takes this exit. Only the cloner knows whether a value of the loop is used after it.
    LeaveIfUnused(EdgeRef),
}

impl Transformation for Delete {
    type Plan = Plan;
    const DONE: &'static str = "deleted";
    const ROUNDS: usize = 3;

    fn plan(site @ &Site { function, body, .. }: &Site<'_, '_>) -> Result<Plan, Miss> {
        let [exit] = body.exits[..] else { return Err(Miss::Unsuited) };
        suits(!body.insts(function).any(|inst| function.dfg[inst].effects().is_ordered()))?;
        let induction = site.induction()?;
        let only_counts = induction.counters.len() == function.blocks[body.header].params.len();
        if let Some(counted) = induction.sole_exit() {
            suits(only_counts)?;
            return Ok(Plan::SkipToLast(Box::new(counted), induction.counters));
        }
        suits(site.symbols()[function.symbol].attributes().contains(Attributes::MUST_PROGRESS))?;
        suits(
            body.spine.contains(&exit.from)
                && matches!(function.blocks[exit.from].terminator, Terminator::Branch { .. }),
        )?;
        suits(!function.edge(exit).args.iter().any(|&arg| body.defines(arg)))?;
        Ok(Plan::LeaveIfUnused(exit))
    }

    fn apply(Job { cloner, body, preheader, loc }: &mut Job<'_, '_>, plan: Plan) -> Result<(), Miss> {
        let exit = match plan {
            Plan::SkipToLast(exit, counters) => {
                let count = exit.emit_count(&mut cloner.at_end(*preheader, *loc));
                for counter in counters {
                    let (ty, code) = (cloner.function().dfg.ty(counter.param), &mut cloner.at_end(*preheader, *loc));
                    let last = Linear::of_counter(counter, View::Low).emit_after(code, count, ty);
                    cloner.set_arg(body.entries[0], counter.index, last);
                }
                exit.edge
            }
            Plan::LeaveIfUnused(exit) => {
                let mut users = body.values().iter().flat_map(|&value| cloner.using_blocks(value));
                suits(users.all(|block| body.contains(block)))?;
                exit
            }
        };
        cloner.decide(exit.from, (exit.index == 0).into());
        Ok(())
    }
}
