//! WebAssembly through the library, at every level.

mod embedding;
mod refusals;
mod sandbox;

use rivus::wasm::{self, Imports, Instance, Limits, Trap};
use rivus::{Compiler, Level, Options};

fn compiler(level: Level) -> Compiler {
    // Backtraces must work with frame pointers too.
    let mut compiler = Compiler::new(Options { level, frame_pointers: level == Level::O1, ..Options::default() });
    compiler.options.run.verify_each = true;
    compiler
}

fn compile(text: &str) -> wasm::Module {
    compiler(Level::O2).wasm(text.as_bytes()).unwrap()
}

/// An instance for each level.
fn instances(text: &str, imports: &Imports, limits: Limits) -> [Instance; 3] {
    let instantiate = |level| Instance::new(&compiler(level).wasm(text.as_bytes()).unwrap(), imports, limits).unwrap();
    [Level::O0, Level::O1, Level::O2].map(instantiate)
}

fn plain_instances(text: &str) -> [Instance; 3] {
    instances(text, &Imports::default(), Limits::default())
}

/// The kind of a trap, and the functions that were running.
#[track_caller]
fn trap_of(outcome: Result<(), wasm::Error>) -> (Trap, Vec<String>) {
    match outcome {
        Err(wasm::Error::Trap { trap, backtrace }) => (trap, backtrace.functions),
        other => panic!("expected a trap, got {other:?}"),
    }
}
