#![doc = include_str!("../README.md")]
//!
//! The work has two halves. `text` knows the syntax and fills `records`, one function at a time. `translate` knows the
//! meaning, checks the records and makes the CFG. It never sees text, so another reader can feed it.

mod error;
mod records;
mod text;
mod translate;

pub use error::Error;
use rivus_ir_cfg::Module;

/// Translates a module in LLVM's text form. The result passes the verifier.
///
/// Large inputs use rayon's current pool. Neither the module nor the error depends on the number of threads.
pub fn parse(text: &[u8]) -> Result<Module, Error> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    text::read_module(text).map_err(|fault| fault.locate(text))
}
