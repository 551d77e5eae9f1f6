#![doc = include_str!("../README.md")]

mod contract;
mod decode;
mod error;
mod object;
mod runtime;
pub mod script;
mod translate;
mod types;
mod wasi;

pub use decode::{Import, is_binary};
pub use error::{CallStack, Error, Trap};
pub use object::{is_object, is_translated, write_object};
pub use runtime::*;
pub use translate::{stream, translate};
pub use types::*;
pub use wasi::Wasi;

type Result<T, E = Error> = std::result::Result<T, E>;
