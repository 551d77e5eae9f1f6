#![doc = include_str!("../README.md")]

mod assembler;
#[cfg(feature = "cli")]
pub mod cargo;
#[cfg(feature = "cli")]
mod cc;
#[cfg(feature = "llvm")]
mod clang;
#[cfg(feature = "cli")]
pub mod cli;
mod compiler;
mod error;
mod filter;
#[cfg(feature = "cli")]
mod html;
mod input;
mod module;
mod options;
mod per_function;
pub mod prelude;
mod profiling;
mod reduce;
#[cfg(feature = "cli")]
mod report;
mod stream;

pub use compiler::{Compiler, Registry, registry};
pub use error::Error;
pub use filter::FunctionFilter;
pub use input::{Language, Source};
pub use module::Module;
pub use options::{Cpu, Level, Options};
pub use profiling::{Profiling, read_profile};
pub use reduce::reduce;
#[cfg(feature = "llvm")]
pub use rivus_frontend_llvm as llvm;
#[cfg(feature = "wasm")]
pub use rivus_frontend_wasm as wasm;
pub use stream::Input;
pub use {
    rivus_backend_x64 as backend, rivus_ir_cfg as cfg, rivus_ir_rvsdg as rvsdg, rivus_pass_manager as pass_manager,
    rivus_passes as passes,
};

/// The `tracing` target of the `phase` spans around work that is not a pass, such as reading. Field: `name`.
pub const PHASE: &str = "rivus::phase";

fn phase(name: &'static str) -> tracing::span::EnteredSpan {
    tracing::info_span!(target: PHASE, "phase", name).entered()
}
