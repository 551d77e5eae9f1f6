//! A module whose functions are read one at a time, so that a compiler need never hold them all.

use crate::{Function, Module, Symbol, Symbols};

/// A module that has all its symbols, but not yet the code of all the functions that it defines.
pub struct LazyModule<'a> {
    /// The symbols, and the functions that are there already.
    pub module: Module,
    /// The other functions.
    pub bodies: &'a dyn Bodies,
}

/// Makes the code of functions on demand. Each function is asked for once, in any order and on any thread.
pub trait Bodies: Sync {
    /// The functions, each with a guess at the number of its instructions.
    fn functions(&self) -> Vec<(Symbol, usize)>;

    /// A reader for one thread, which can keep its buffers from one function to the next.
    fn reader(&self) -> BodyReader<'_>;

    /// Called when every function has been asked for. It completes the symbols with what the bodies have shown, and
    /// gives the functions that were held back, or `None` if a body was faulty.
    ///
    /// The functions that were not held back may be machine code by now, so it must change nothing that theirs
    /// depends on.
    fn finish(&self, _symbols: &mut Symbols) -> Option<Vec<Function>> {
        Some(Vec::new())
    }
}

/// Gives the code of a function, or `None` to hold it back until [`Bodies::finish`].
pub type BodyReader<'a> = Box<dyn FnMut(Symbol) -> Option<Function> + Send + 'a>;
