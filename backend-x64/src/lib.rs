//! The x86-64 backend of the Rivus compiler: machine code, ELF objects and a JIT.

pub mod legalize;
pub mod output;
