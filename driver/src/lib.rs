//! Rivus, an optimising compiler toolkit: LLVM IR or its own IRs in, x86-64 objects or running code out.
//!
//! This crate only wires the others together, and re-exports them.
//!
//! ```
//! use rivus::{Compiler, Language, Options, Source};
//!
//! let text = "rivus cfg 1
//!     func @square(i32) -> i32 {
//!     b0(v0: i32):
//!         v1 = mul v0, v0
//!         return v1
//!     }";
//! let module = Source::new("square.riv", Language::Rivus, text).parse()?;
//! let jit = Compiler::new(Options::default()).jit(module, &Default::default())?;
//!
//! // SAFETY: the function has this signature, and `jit` outlives the call.
//! let square: extern "C" fn(i32) -> i32 = unsafe { std::mem::transmute(jit.address("square").unwrap()) };
//! assert_eq!(square(12), 144);
//! # Ok::<(), rivus::Error>(())
//! ```

mod assembler;
#[cfg(feature = "cli")]
mod cc;
#[cfg(feature = "llvm")]
mod clang;
#[cfg(feature = "cli")]
pub mod cli;
mod compiler;
mod error;
#[cfg(feature = "cli")]
mod html;
mod input;
mod module;
mod options;
mod reduce;
#[cfg(feature = "cli")]
mod report;

pub use compiler::{Compiler, Registry, registry};
pub use error::Error;
pub use input::{Language, Source};
pub use module::Module;
pub use options::{Cpu, Level, Options};
pub use reduce::reduce;
#[cfg(feature = "llvm")]
pub use rivus_frontend_llvm as llvm;
pub use {
    rivus_backend_x64 as backend, rivus_ir_cfg as cfg, rivus_ir_rvsdg as rvsdg, rivus_pass_manager as pass_manager,
    rivus_passes as passes,
};

/// The `tracing` target of the `phase` spans around work that is not a pass, such as reading. Field: `name`.
pub const PHASE: &str = "rivus::phase";

fn phase(name: &'static str) -> tracing::span::EnteredSpan {
    tracing::info_span!(target: PHASE, "phase", name).entered()
}
