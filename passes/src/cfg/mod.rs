//! Passes on the CFG.

pub(crate) mod clean;
pub(crate) mod edges;
pub(crate) mod expand;
pub(crate) mod fold;
pub(crate) mod if_convert;
pub(crate) mod loops;
pub(crate) mod promote;
pub(crate) mod ranges;
pub(crate) mod renumber;
pub(crate) mod settle_sizes;
pub(crate) mod sroa;
pub(crate) mod thread;
pub(crate) mod thread_jumps;
pub(crate) mod widen;

use crate::analysis::{Dominance, Flow};
use crate::cloner::Cloner;
use clean::Clean;
use rivus_ir_cfg::{Function, Symbols};
use rivus_pass_manager::{Context, PassError, Remark};

/// Does each job with one cloner for as long as its budget lasts, and then tidies. Returns whether all were done.
///
/// The pass must not have changed the function since it last invalidated the analyses.
fn clone_and_tidy<J>(
    function: &mut Function,
    clean: &mut Clean,
    cx: &mut Context<'_, Symbols>,
    jobs: Vec<J>,
    mut work: impl FnMut(&mut Cloner<'_>, J, &Context<'_, Symbols>),
) -> Result<bool, PassError> {
    let (graph, dominators) = (cx.analysis::<Flow>(function), cx.analysis::<Dominance>(function));
    let mut cloner = Cloner::with_analyses(function, &graph, &dominators);
    let is_complete =
        jobs.into_iter().all(|job| (!cloner.is_over_budget()).then(|| work(&mut cloner, job, cx)).is_some());
    if !is_complete {
        cx.remark(Remark::Missed, "the rest stays: repairs reach too far through the function");
    }
    drop((cloner, graph, dominators));
    clean.tidy(function, cx)?;
    Ok(is_complete)
}
