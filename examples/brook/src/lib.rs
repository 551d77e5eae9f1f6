//! Brook, a small language on Rivus. `lexer` and `parser` make a `syntax` tree, and `lower` turns that into IR.

mod lexer;
mod lower;
mod parser;
mod syntax;

use std::fmt;

/// Translates a program. The module exports a C `main`, which passes its first argument to Brook's as a number.
pub fn compile(source: &str) -> Result<rivus::cfg::Module, Error> {
    lower::program(&parser::program(lexer::tokens(source)?)?)
}

/// A mistake in a program.
#[derive(Debug)]
pub struct Error {
    /// Counted from 1.
    pub line: u32,
    /// What is wrong.
    pub cause: String,
}

type Result<T, E = Error> = std::result::Result<T, E>;

fn error(line: u32, cause: impl fmt::Display) -> Error {
    Error { line, cause: cause.to_string() }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for Error {}
