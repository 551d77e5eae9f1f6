//! Facts about the shape of a control-flow graph.

mod components;
mod dominators;
mod flow_graph;
mod loops;

pub use components::*;
pub use dominators::*;
pub use flow_graph::*;
pub use loops::*;
