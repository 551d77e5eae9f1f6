//! The text form, kept in `.riv` files. `docs/cfg-ir.md` describes it.
//!
//! ```
//! use rivus_ir_cfg::text::{parse_module, print_module};
//!
//! let text = "rivus cfg 1
//!
//! func @double(i32) -> i32 {
//! b0(v0: i32):
//!     v1: i32 = mul nsw v0, 2
//!     return v1
//! }
//! ";
//! assert_eq!(print_module(&parse_module(text)?), text);
//! # Ok::<(), rivus_ir_cfg::text::ParseError>(())
//! ```
//!
//! The RVSDG's text form differs only in how it arranges instructions, and is built from the same parts: [`Outline`]
//! and [`SymbolPrinter`] for everything outside function bodies, and [`InstParser`] and [`InstPrinter`] inside them.

mod parse;
mod print;
mod syntax;

pub use parse::{InstParser, Outline, ParseError, Scanner, kind_of, parse_function, parse_module};
pub use print::{InstPrinter, SymbolName, SymbolPrinter, print_function, print_module};
pub use syntax::Kind;
