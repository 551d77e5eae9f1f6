//! The machine IR: x86-64 instructions in flat arrays, first on virtual registers in SSA form, then on real ones.

mod function;
mod inst;
mod op;
mod operand;
mod packed;
mod print;
mod reg;

pub use function::*;
pub use inst::*;
pub use op::*;
pub use operand::*;
pub use packed::Packed;
pub(crate) use packed::packed_instructions;
pub use reg::*;
