//! The data structures of the IR.

mod lambda;
mod module;
mod node;
mod routing;
mod states;

pub use lambda::*;
pub use module::*;
pub use node::*;

use std::cell::Cell;

/// Any caller has stack for so few. To find the stack's end at all takes longer than a small function's passes do.
const UNCHECKED_LEVELS: u32 = 16;
const STACK_RESERVE: usize = 128 << 10;
const STACK_PIECE: usize = 4 << 20;

/// Runs one level of a walk over nested regions, on a fresh piece of stack if this one is nearly full.
/// The input decides how deep regions nest, so every recursive walk goes through here.
#[inline]
pub fn descend<R>(level: impl FnOnce() -> R) -> R {
    thread_local! {
        static DEPTH: Cell<u32> = const { Cell::new(0) };
    }
    // A panic leaves the count too high, which only causes more checks.
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let has_room = depth < UNCHECKED_LEVELS || stacker::remaining_stack().is_some_and(|left| left >= STACK_RESERVE);
    let result = if has_room { level() } else { stacker::grow(STACK_PIECE, level) };
    DEPTH.set(depth);
    result
}
