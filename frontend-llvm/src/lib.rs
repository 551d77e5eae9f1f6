#![doc = include_str!("../README.md")]
//!
//! The work has two halves. `text` and `bitcode` know the two forms and fill `records`, one function at a time.
//! `translate` knows the meaning, checks the records and makes the CFG.

mod attributes;
mod bitcode;
mod bodies;
mod error;
mod records;
mod target;
mod text;
mod translate;

use error::refuse;
pub use error::{BitcodeError, Error};
use rivus_ir_cfg::Module;

/// Translates a module in LLVM's text form. The result passes the verifier.
///
/// Large inputs use rayon's current pool. Neither the module nor the error depends on the number of threads.
pub fn parse(text: &[u8]) -> Result<Module, Error> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    check_input(text, false).and_then(|()| text::read_module(text)).map_err(|fault| fault.locate(text))
}

/// The same for bitcode, which gives the module that its text does, but without locations.
pub fn parse_bitcode(bytes: &[u8]) -> Result<Module, BitcodeError> {
    Ok(check_input(bytes, true).and_then(|()| bitcode::read_module(bytes))?)
}

fn check_input(bytes: &[u8], wants_bitcode: bool) -> error::Result<()> {
    match (bytes.starts_with(b"BC\xc0\xde"), wants_bitcode) {
        _ if bytes.len() >= u32::MAX as usize => refuse!("the input is larger than the limit of 4 GiB"),
        (true, false) => refuse!("this is LLVM bitcode, not text"),
        (false, true) => refuse!("this is not LLVM bitcode"),
        _ => Ok(()),
    }
}
