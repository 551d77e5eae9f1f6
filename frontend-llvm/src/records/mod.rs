//! LLVM IR as a reader hands it to the translator: names are numbers, and types are interned.

mod code;
mod globals;
mod types;
mod typing;

pub use code::*;
pub use globals::*;
pub use types::*;

/// How deep types, and constants, may nest. Walks over them recurse.
pub const MAX_NESTING: u32 = 256;

/// How many scalars a first-class aggregate or a vector may flatten to.
pub const MAX_PARTS: u32 = 4096;

/// A range of one of the arrays in a [`Body`] or in [`Types`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From `start` to the present end of `items`.
    #[inline]
    pub fn since<T>(start: usize, items: &[T]) -> Span {
        Span { start: start as u32, end: items.len() as u32 }
    }

    #[inline]
    pub fn of<T>(self, items: &[T]) -> &[T] {
        &items[self.start as usize..self.end as usize]
    }
}
