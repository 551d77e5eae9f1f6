//! What must hold for any text at all.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rivus::pass_manager::RunOptions;
use rivus::{Compiler, Cpu, Language, Level, Module, Options, Source, cfg, rvsdg};

/// Compiling costs far more than parsing, so one accepted text in this many goes on.
const COMPILE_ONE_IN: u8 = 4;

/// A few lines on very wide integers expand to so much code that checking its compilation would pass for a hang.
const LARGEST_COMPILED: usize = 20_000;

/// More zeros or padding than this make an object so large that writing it would pass for a leak or a hang.
const MOST_BYTES_FOR_SYMBOL: u64 = 1 << 24;

/// Panics unless `text` is refused, or gives a module that verifies, prints as valid text and compiles.
pub fn check(language: Language, text: &[u8]) {
    let Ok(module) = Source::new("input", language, text).parse() else { return };
    match &module {
        Module::Cfg(module) => cfg::verify::verify_module(module),
        Module::Rvsdg(module) => rvsdg::verify::verify_module(module),
    }
    .unwrap_or_else(|error| panic!("the parser gave invalid IR: {error}"));

    // The text decides, so that a saved input fails in the same way again.
    let mut rng = fastrand::Rng::with_seed(BuildHasherDefault::<DefaultHasher>::new().hash_one(text));
    let is_huge = matches!(&module, Module::Cfg(it) if it.functions().map(cfg::Function::size).sum::<usize>() > LARGEST_COMPILED)
        || module.symbols().iter().any(|(_, symbol)| bytes_in_object(symbol) > MOST_BYTES_FOR_SYMBOL);
    if rng.u8(..COMPILE_ONE_IN) == 0 && !is_huge {
        if let Err(error) = Source::new("printed", Language::Rivus, module.print()).parse() {
            panic!("the printed module does not parse: {error}");
        }
        let level = [Level::O0, Level::O1, Level::O2, Level::O2][rng.usize(..4)];
        compile(module, level, if rng.bool() { Cpu::V2 } else { Cpu::V3 });
    }
}

/// The most room that a symbol's data and padding can take.
fn bytes_in_object(symbol: &cfg::SymbolData) -> u64 {
    let size = if let cfg::SymbolKind::Data(data) = &symbol.kind { data.size } else { 0 };
    size.saturating_add(symbol.align.into())
}

fn compile(module: Module, level: Level, cpu: Cpu) {
    let run = RunOptions { threads: 1, verify_each: true, ..RunOptions::default() };
    let compiler = Compiler::new(Options { level, cpu: Some(cpu), run, ..Options::default() });
    let symbols = module.symbols();
    let carries_assembly = !symbols.assembly.is_empty() || symbols.iter().any(|(_, data)| data.assembly.is_some());
    // Mutated assembly is not for the system's assembler to see.
    let outcome =
        if carries_assembly { compiler.assembly(module).map(drop) } else { compiler.object(module).map(drop) };
    if let Err(error) = outcome {
        let message = error.to_string();
        assert!(message.contains("unsupported"), "valid IR does not compile at -O{level} for {cpu}: {message}");
    }
}
