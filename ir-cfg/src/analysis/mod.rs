//! Facts about the shape of a control-flow graph.

mod dominators;
mod flow_graph;
mod loops;

pub use dominators::*;
pub use flow_graph::*;
pub use loops::*;
