//! Making and changing code.

mod builder;
mod declare;
mod emit;
mod error;
mod function_builder;
mod import;
mod locate;
mod prune;
mod reorder;
mod substitution;
mod variables;
mod vector;

pub use builder::*;
pub use emit::*;
pub use error::BuildError;
pub use function_builder::FunctionBuilder;
pub use import::*;
pub use substitution::*;
pub use variables::{Variable, Variables};
pub use vector::EmitVector;
