//! Facts that passes ask for.

mod control_flow;

pub use control_flow::*;
