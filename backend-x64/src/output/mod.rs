//! Turns compiled functions and a module's data into an ELF object, assembly text or running code.

mod code;

pub use code::*;
