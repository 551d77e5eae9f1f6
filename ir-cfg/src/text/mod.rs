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

mod parse;
mod print;
mod syntax;

// The RVSDG's text differs only in how it arranges instructions, and is made from the hidden items.
#[doc(hidden)]
pub use parse::{InstParser, Outline, Scanner};
pub use parse::{ParseError, kind_of, parse_function, parse_module};
#[doc(hidden)]
pub use print::{InstPrinter, SymbolName, SymbolPrinter};
pub(crate) use print::{MARK, print_function_marked};
pub use print::{print_function, print_module};
pub use syntax::Kind;
