//! Facts about the shape of a control-flow graph.

mod components;
mod cycles;
mod dominators;
mod flow_graph;
mod frequency;
mod groups;
mod known_bits;
mod loops;
mod odds;

pub use components::*;
pub use cycles::*;
pub use dominators::*;
pub use flow_graph::*;
pub use frequency::*;
pub use groups::*;
pub use known_bits::*;
pub use loops::*;
pub use odds::*;
