//! Passes on the CFG.

pub(crate) mod clean;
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
use rivus_ir_cfg::{Function, Symbols};
use rivus_pass_manager::Context;

/// The remark of a pass that stops because its cloner is over budget.
const OVER_BUDGET: &str = "the rest stays: repairs reach too far through the function";

/// A cloner for a function that the pass has not changed since it last invalidated the analyses.
fn start_cloner<'f>(function: &'f mut Function, cx: &mut Context<'_, Symbols>) -> Cloner<'f> {
    let (graph, dominators) = (cx.analysis::<Flow>(function), cx.analysis::<Dominance>(function));
    Cloner::with_analyses(function, &graph, &dominators)
}
