//! LLVM's integers and floats in terms of the few types that the CFG has, and the conversions between them.

mod bfloat;
pub mod bits;
pub mod casts;
pub mod integers;
mod wide;
