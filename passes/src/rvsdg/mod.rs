//! Passes on the RVSDG.

pub(crate) mod cne;
pub(crate) mod dne;
pub(crate) mod dse;
pub(crate) mod hoist;
pub(crate) mod infer;
pub(crate) mod inline;
mod order;
pub(crate) mod propagate;
pub(crate) mod sink;
pub(crate) mod sroa;

/// The most nodes of a loop that are searched before it is taken to read and write everything.
const LARGEST_LOOP_SEARCHED: usize = 400;
