#![doc = include_str!("../README.md")]
//!
//! The work has two halves. `text` and `bitcode` know the two forms and fill `records`, one function at a time.
//! `translate` knows the meaning, checks the records and makes the CFG.

mod attributes;
mod bitcode;
mod bodies;
mod error;
mod lines;
mod records;
mod target;
mod text;
mod translate;

use bodies::Opened;
use error::refuse;
pub use error::{BitcodeError, Error};
use rivus_ir_cfg::{LazyModule, Module};

/// Translates a module in LLVM's text form. The result passes the verifier.
///
/// Large inputs use rayon's current pool. Neither the module nor the error depends on the number of threads.
pub fn parse(text: &[u8]) -> Result<Module, Error> {
    open_text(text, |opened| opened.into_module())
}

/// The same for bitcode, which gives the module that its text does, but without lines of the input as locations.
pub fn parse_bitcode(bytes: &[u8]) -> Result<Module, BitcodeError> {
    open_bitcode(bytes, |opened| opened.into_module())
}

/// Like [`parse`], but each function is translated only when `work` asks for it. If one is faulty, the error takes the
/// place of the result.
pub fn stream<T>(text: &[u8], work: impl FnOnce(LazyModule<'_>) -> T) -> Result<T, Error> {
    open_text(text, |opened| opened.lend(work))
}

/// The same for bitcode.
pub fn stream_bitcode<T>(bytes: &[u8], work: impl FnOnce(LazyModule<'_>) -> T) -> Result<T, BitcodeError> {
    open_bitcode(bytes, |opened| opened.lend(work))
}

fn open_text<T>(text: &[u8], go_on: impl FnOnce(Opened<'_>) -> error::Result<T>) -> Result<T, Error> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    check_input(text, false).and_then(|()| text::open(text, go_on)).map_err(|fault| fault.locate(text))
}

fn open_bitcode<T>(bytes: &[u8], go_on: impl FnOnce(Opened<'_>) -> error::Result<T>) -> Result<T, BitcodeError> {
    Ok(check_input(bytes, true).and_then(|()| bitcode::open(bytes, go_on))?)
}

fn check_input(bytes: &[u8], wants_bitcode: bool) -> error::Result<()> {
    match (bytes.starts_with(b"BC\xc0\xde"), wants_bitcode) {
        _ if bytes.len() >= u32::MAX as usize => refuse!("the input is larger than the limit of 4 GiB"),
        (true, false) => refuse!("this is LLVM bitcode, not text"),
        (false, true) => refuse!("this is not LLVM bitcode"),
        _ => Ok(()),
    }
}
