//! Facts that passes ask for.

mod alias;
mod control_flow;
mod known_bits;
mod range;
mod references;

pub use alias::*;
pub use control_flow::*;
pub use known_bits::*;
pub use range::*;
pub use references::*;
