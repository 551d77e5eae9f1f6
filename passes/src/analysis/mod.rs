//! Facts that passes ask for.

mod alias;
mod control_flow;
mod frontiers;
mod induction;
mod natural_loop;
mod range;
mod references;

pub use alias::*;
pub use control_flow::*;
pub(crate) use frontiers::Frontiers;
pub use induction::*;
pub use natural_loop::*;
pub use range::*;
pub use references::*;
