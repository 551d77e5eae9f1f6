//! The text form, kept in `.riv` files. `docs/rvsdg-ir.md` describes it.
//!
//! State edges and phi nodes are always printed. A writer may leave them out, since the order of the nodes and the
//! symbols that they name imply them; those that are written are checked.

mod parse;
mod print;

pub use parse::{parse_lambda, parse_module};
pub(crate) use print::{arm_headings, print_lambda_marked, put_test};
pub use print::{print_lambda, print_module};
