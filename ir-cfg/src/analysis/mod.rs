//! Facts about a function: the shape of its graph, how often its parts run, and which bits its values can have.
//!
//! Most start from a [`FlowGraph`]. An edge is *retreating* if it goes against that graph's reverse postorder.
//! [`Loops`] has the natural loops, which passes transform; [`Cycles`] also has those with several entries, which
//! [`Frequencies`] must count too.

mod components;
mod cycles;
mod dominators;
mod flow_graph;
mod frequency;
mod groups;
mod known_bits;
mod loops;
mod nests;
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
