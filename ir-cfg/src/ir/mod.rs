//! The data structures of the IR.

mod condition;
mod dfg;
mod entities;
mod function;
mod heat;
mod inst;
mod lanes;
mod lazy;
mod locations;
mod module;
mod op;
mod routine;
mod signature;
mod sources;
mod terminator;
mod types;
mod unwinding;

pub use condition::*;
pub use dfg::*;
pub use entities::*;
pub use function::*;
pub use heat::*;
pub use inst::*;
pub use lanes::*;
pub use lazy::*;
pub use locations::*;
pub use module::*;
pub use op::*;
pub use routine::*;
pub use signature::*;
pub use sources::*;
pub use terminator::*;
pub use types::*;
pub use unwinding::*;
