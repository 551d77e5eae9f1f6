#![doc = include_str!("../README.md")]
//!
//! [`compile`] takes one function through five phases, and [`output`] turns the results into an object, assembly text
//! or running code. [`register`] offers the same phases to a pass manager.
//!
//! | phase | gives |
//! |---|---|
//! | [`legalize`](legalize::legalize) | a function with only the operations that the processor has |
//! | [`select()`] | a [`MachineFunction`] on virtual registers |
//! | [`allocate()`] | an [`AllocatedFunction`], which [`check`] can prove right |
//! | [`arrange`] | an [`ArrangedFunction`], with a frame and an order of blocks |
//! | [`emit()`] | a [`CompiledFunction`] |

mod allocate;
mod emit;
mod harden;
mod layout;
pub mod legalize;
mod mir;
pub mod output;
mod phases;
mod select;
mod settings;
mod statistics;
mod unsupported;

pub use allocate::{AllocatedFunction, Fault, allocate, check};
pub use emit::emit;
pub use harden::{Hardening, Measures};
pub use layout::{ArrangedFunction, arrange};
pub use mir::MachineFunction;
pub use phases::register;
pub use select::select;
pub use settings::{Cpu, Settings};
pub use unsupported::Unsupported;

use output::CompiledFunction;
use rivus_ir_cfg::{Function, Symbols};

/// Compiles a function that passes the verifier.
pub fn compile(
    mut function: Function,
    symbols: &Symbols,
    settings: &Settings,
) -> Result<CompiledFunction, Unsupported> {
    let settings = &settings.for_function(symbols[function.symbol].attributes());
    legalize::legalize(&mut function)?;
    let selected = select(&mut function, symbols, settings)?;
    Ok(emit(&arrange(allocate(selected, settings), settings)?))
}
