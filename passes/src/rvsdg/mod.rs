//! Passes on the RVSDG.

pub(crate) mod cne;
pub(crate) mod dne;
pub(crate) mod hoist;
pub(crate) mod inline;
pub(crate) mod sink;
pub(crate) mod sroa;
