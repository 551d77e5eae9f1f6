#![doc = include_str!("../README.md")]
//!
//! An RVSDG is a tree of acyclic regions (Reissmann, Meyer, Bahmann and Själander, 2020). Simple nodes are the
//! operations of [`rivus_ir_cfg`]. A *gamma* runs one of its regions, a *theta* repeats its one, a *lambda* is a
//! function, a *delta* a global variable and a *phi* a group of those that name each other. This one differs from the
//! paper's in three ways, which make it small and make the way back to a CFG free:
//!
//! - **Routing is not stored.** A node names a value of any enclosing region directly. Only what a structural node
//!   gives out, and what changes from one iteration to the next, has a variable.
//! - **Selectors are not data.** What restructuring adds to say where control goes on is a [`Selector`], which only
//!   the very next node can test.
//! - **Nodes are kept in a valid order**, at first the source's, and there is one chain of [`State`]s.

mod builder;
mod convert;
pub mod dot;
mod frequency;
mod graph;
pub mod interpret;
pub mod text;
pub mod verify;

pub use builder::Builder;
pub use convert::*;
pub use frequency::Frequencies;
pub use graph::*;
pub use rivus_ir_cfg as cfg;
