//! Runs compiled code, and compares it with the interpreter.

use rivus_backend_x64::output::{HostSymbols, Jit};
use rivus_backend_x64::{Cpu, Settings, allocate, arrange, check, emit, legalize::legalize, select};
use rivus_ir_cfg::generate::{self, Features};
use rivus_ir_cfg::{Module, interpret};

/// Every way to compile for this machine.
fn all_settings() -> impl Iterator<Item = Settings> {
    let cpu = |few_registers| if few_registers { Cpu::V2 } else { Cpu::native() };
    let ways = [(true, false), (true, true), (false, false), (false, true)].into_iter();
    let ways = ways.map(move |(optimize, few_registers)| Settings {
        cpu: cpu(few_registers),
        optimize,
        jit: true,
        few_registers,
    });
    ways.chain([Settings { jit: true, ..Settings::default() }])
}

/// Compiles a module into memory, and checks each allocation on the way.
fn load(module: &Module, settings: &Settings) -> Jit {
    let compile = |function: &rivus_ir_cfg::Function| {
        let mut function = function.clone();
        legalize(&mut function).unwrap();
        let selected = select(&mut function, &module.symbols, settings).unwrap();
        let allocated = allocate(selected.clone(), settings);
        check(&allocated).unwrap_or_else(|fault| panic!("{fault}\n{settings:?}\n{selected}\n{}", allocated.function()));
        emit(&arrange(allocated, settings).unwrap())
    };
    let functions: Vec<_> = module.functions().map(compile).collect();
    Jit::load(&module.symbols, &functions, &HostSymbols::default()).unwrap()
}

/// Checks a function from `i64` to `i64`, each time in a fresh copy of the module.
fn assert_same_as_interpreter(module: &Module, name: &str, argument: u64) {
    let expected = interpret::run(module, name, &[argument.into()]).unwrap()[0] as u64;
    for settings in all_settings() {
        let jit = load(module, &settings);
        // SAFETY: the function has this signature, and the interpreter has just run it without a fault.
        let function: extern "C" fn(u64) -> u64 = unsafe { std::mem::transmute(jit.address(name).unwrap()) };
        assert_eq!(function(argument), expected, "{name}({argument}) with {settings:?}");
    }
}

#[test]
fn simple_generated_programs_keep_their_results() {
    generate::for_each_seed(100, |seed| {
        assert_same_as_interpreter(&generate::module_with(seed, Features::empty()), generate::ENTRY, seed)
    });
}

#[test]
fn generated_programs_keep_their_results() {
    generate::for_each_seed(300, |seed| assert_same_as_interpreter(&generate::module(seed), generate::ENTRY, seed));
}
