//! Runs compiled modules. `sandbox` maps memory, switches stacks and catches faults; the rest is WebAssembly's store.

mod backtrace;
mod call;
mod imports;
mod instance;
mod instantiate;
mod module;
mod sandbox;
mod services;
mod store;
mod table;
mod values;

pub use imports::Imports;
pub use instance::{Caller, Instance, TypedFunc};
pub use module::Module;
pub(crate) use sandbox::is_out_of_time;
pub use store::{Extern, Func, Global, InstanceId, Limits, Memory, Store, Table};
pub use values::{Val, WasmType, WasmTypes};
