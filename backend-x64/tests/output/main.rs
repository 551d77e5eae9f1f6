//! What becomes of compiled code: objects and assembly text that `cc` links, and the JIT.

mod jit;
mod linked;
mod live_values;
mod namespace;

use rivus_backend_x64::output::CompiledFunction;
use rivus_backend_x64::{Settings, compile};
use rivus_ir_cfg::{Symbols, text, verify};

fn compile_text(source: &str, jit: bool) -> (Symbols, Vec<CompiledFunction>) {
    let module = text::parse_module(&format!("rivus cfg 1\n{source}")).unwrap();
    verify::verify_module(&module).unwrap();
    let settings = Settings { jit, ..Settings::default() };
    let functions = module.functions().map(|function| compile(function.clone(), &module.symbols, &settings).unwrap());
    let functions = functions.collect();
    (module.symbols, functions)
}
