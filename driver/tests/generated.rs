//! Machine code for generated modules gives what the interpreter does, at every level and for every CPU.

use rivus::cfg::generate::{self, ENTRY, for_each_seed};
use rivus::cfg::{Module, interpret, text};
use rivus::pass_manager::RunOptions;
use rivus::{Compiler, Cpu, Level, Options};

#[test]
fn native_code_agrees_with_the_interpreter() {
    let has_v3 =
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("fma");
    let cpus = if has_v3 { &[Cpu::V2, Cpu::V3][..] } else { &[Cpu::V2] };
    for_each_seed(60, |seed| {
        let module = generate::module(seed);
        // Wrong code may end this process, so the input is saved before it runs.
        let path = format!("{}/native-{seed}.riv", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, text::print_module(&module)).unwrap();

        let args = [seed, seed.wrapping_mul(0x9e37_79b9_7f4a_7c15), !seed];
        let expected = interpreted(&module, args);
        for level in [Level::O0, Level::O1, Level::O2] {
            for &cpu in cpus {
                assert_eq!(native(&module, level, cpu, args), expected, "{path} at -O{level} for {cpu}");
            }
        }
        std::fs::remove_file(path).unwrap();
    });
}

/// The results of calls one after the other on one copy of the module's data.
fn interpreted(module: &Module, args: [u64; 3]) -> [u64; 3] {
    let mut interpreter = interpret::Interpreter::new(module).unwrap();
    args.map(|arg| interpreter.run(ENTRY, &[arg.into()]).unwrap()[0] as u64)
}

fn native(module: &Module, level: Level, cpu: Cpu, args: [u64; 3]) -> [u64; 3] {
    let run = RunOptions { threads: 1, verify_each: true, ..RunOptions::default() };
    let compiler = Compiler::new(Options { level, cpu: Some(cpu), run, ..Options::default() });
    let jit = compiler.jit(module.clone(), &Default::default()).unwrap_or_else(|error| panic!("-O{level}: {error}"));
    // SAFETY: the entry has this signature and no undefined behaviour, and `jit` outlives the calls.
    let entry: extern "C" fn(u64) -> u64 = unsafe { std::mem::transmute(jit.address(ENTRY).unwrap()) };
    args.map(|arg| entry(arg))
}
