//! Making and changing code.

mod builder;
mod emit;
mod import;
mod prune;
mod substitution;
mod variables;
mod vector;

pub use builder::*;
pub use emit::*;
pub use import::*;
pub use substitution::*;
pub use variables::{Variable, Variables};
pub use vector::EmitVector;
