//! The data structures of the IR.

mod lambda;
mod module;
mod node;
mod routing;
mod states;

pub use lambda::*;
pub use module::*;
pub use node::*;

/// Runs one level of a walk over nested regions, on a fresh piece of stack if this one is nearly full.
/// The input decides how deep regions nest, so every recursive walk goes through here.
#[inline]
pub fn descend<R>(level: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(128 << 10, 4 << 20, level)
}
