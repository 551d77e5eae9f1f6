#![doc = include_str!("../README.md")]
//!
//! A [`Module`] is a table of [`Symbols`] and one [`Function`] for each symbol that has code. A function keeps *what*
//! it computes in a [`Dfg`], which the RVSDG shares, and *where* in its blocks.

pub mod analysis;
mod build;
pub mod c;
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
