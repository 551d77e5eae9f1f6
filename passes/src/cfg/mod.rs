//! Passes on the CFG.

pub(crate) mod clean;
pub(crate) mod fold;
pub(crate) mod if_convert;
pub(crate) mod ranges;
pub(crate) mod settle_sizes;
pub(crate) mod sroa;
pub(crate) mod thread;
pub(crate) mod widen;
