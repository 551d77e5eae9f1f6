//! Types, operations and the SSA control-flow graph of the Rivus compiler.
//!
//! A [`Module`] is a table of [`Symbols`] and one [`Function`] for each symbol that has code. A function keeps *what*
//! it computes in a [`Dfg`], which the RVSDG shares, and *where* in its blocks.
//!
//! ```
//! use rivus_ir_cfg::{Builder, Emit, Function, Module, Op, Signature, SymbolData, Terminator, Type};
//!
//! let mut module = Module::default();
//! let signature = Signature::new(&[Type::I32], &[Type::I32]);
//! let symbol = module.symbols.declare(SymbolData::function("square", signature.clone())).unwrap();
//!
//! let mut function = Function::new(symbol, signature);
//! let x = function.params()[0];
//! let mut builder = Builder::new(&mut function);
//! let product = builder.binary(Op::Mul, x, x);
//! builder.terminate(Terminator::Return([product].into_iter().collect()));
//! module.define(function);
//! ```

pub mod analysis;
mod build;
mod eval;
#[cfg(feature = "generate")]
pub mod generate;
pub mod interpret;
mod ir;
pub mod text;
pub mod verify;

pub use build::*;
pub use eval::*;
pub use ir::*;
