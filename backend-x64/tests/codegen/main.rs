//! Runs compiled code, and compares it with the interpreter.

mod hardening;
mod shapes;

use rivus_backend_x64::output::{CompiledFunction, HostSymbols, Jit, write_listing};
use rivus_backend_x64::{
    Cpu, Hardening, Measures, Settings, allocate, arrange, check, emit, legalize::legalize, select,
};
use rivus_ir_cfg::generate::{self, Features};
use rivus_ir_cfg::{Module, interpret, text};
use std::fmt::Write;

/// Every way to compile for this machine.
fn all_settings() -> impl Iterator<Item = Settings> {
    let cpu = |few_registers| if few_registers { Cpu::V2 } else { Cpu::native() };
    let ways = [(true, false), (true, true), (false, false), (false, true)].into_iter();
    let ways = ways.map(move |(optimize, few_registers)| Settings {
        cpu: cpu(few_registers),
        optimize,
        jit: true,
        few_registers,
        ..Settings::default()
    });
    let hardened = Hardening { seed: 1, ..Hardening::new(Measures::all()) };
    ways.chain([Hardening::default(), hardened].map(|hardening| Settings {
        jit: true,
        hardening,
        ..Settings::default()
    }))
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
    generate::for_each_seed(40, |seed| {
        assert_same_as_interpreter(&generate::module_with(seed, Features::empty()), generate::ENTRY, seed)
    });
}

#[test]
fn generated_programs_keep_their_results() {
    generate::for_each_seed(120, |seed| assert_same_as_interpreter(&generate::module(seed), generate::ENTRY, seed));
}

fn parse(source: &str) -> Module {
    let module = text::parse_module(&format!("rivus cfg 1\n{source}")).unwrap();
    rivus_ir_cfg::verify::verify_module(&module).unwrap();
    module
}

/// The code of the last function of some text, and its instructions.
fn compile_last(source: &str, settings: &Settings) -> (CompiledFunction, Vec<String>) {
    let module = parse(source);
    let code =
        rivus_backend_x64::compile(module.functions().last().unwrap().clone(), &module.symbols, settings).unwrap();
    let instruction = |line: &str| line.split_whitespace().skip(2).collect::<Vec<_>>().join(" ");
    let instructions = write_listing(&code, &module.symbols).lines().map(instruction).collect();
    (code, instructions)
}

fn count(instructions: &[String], text: &str) -> usize {
    instructions.iter().filter(|instruction| instruction.contains(text)).count()
}

/// Checks the function `@f` of some text.
fn assert_text_runs(source: &str, arguments: &[u64]) {
    let module = parse(source);
    arguments.iter().for_each(|&argument| assert_same_as_interpreter(&module, "f", argument));
}

#[test]
fn values_beyond_the_budget_of_liveness_survive_a_loop() {
    const VALUES: usize = 400;
    let mut source = String::from("func @f(i64) -> i64 {\nb0(v0: i64):\njump b1(v0, 3)\nb1(v1: i64, v2: i64):\n");
    for value in 10..10 + VALUES {
        writeln!(source, "v{value}: i64 = mul v1, {value}").unwrap();
    }
    for block in 2..VALUES {
        writeln!(source, "jump b{block}\nb{block}:").unwrap();
    }
    let mut sum = 1;
    for value in 10..10 + VALUES {
        writeln!(source, "v{}: i64 = xor v{sum}, v{value}", value + VALUES).unwrap();
        sum = value + VALUES;
    }
    let exit = VALUES;
    writeln!(source, "v3: i64 = sub v2, 1\nv4: bool = icmp ne v3, 0\nbranch v4, b1(v{sum}, v3), b{exit}").unwrap();
    writeln!(source, "b{exit}:\nv5: i64 = add v{sum}, v1\nreturn v5\n}}").unwrap();
    assert_text_runs(&source, &[12345]);
}

#[test]
fn results_beyond_the_registers_arrive() {
    const RESULTS: usize = 12;
    let (types, mut source) = (["i64"; RESULTS].join(", "), String::new());
    writeln!(source, "func @many(i64) -> ({types}) {{\nb0(v0: i64):").unwrap();
    (1..=RESULTS).for_each(|value| writeln!(source, "v{value}: i64 = mul v0, {value}").unwrap());
    let results: Vec<_> = (1..=RESULTS).map(|value| format!("v{value}")).collect();
    writeln!(
        source,
        "return {}\n}}\nfunc @f(i64) -> i64 {{\nb0(v100: i64):\nv0 = call @many(v100)",
        results.join(", ")
    )
    .unwrap();
    (1..=RESULTS).for_each(|value| writeln!(source, "v{value}: i64 = result v0, {}", value - 1).unwrap());
    for value in 1..=RESULTS {
        writeln!(source, "v{}: i64 = rotl v{}, 5\nv{}: i64 = xor v{0}, v{value}", 200 + value, 99 + value, 100 + value)
            .unwrap();
    }
    writeln!(source, "return v{}\n}}", 100 + RESULTS).unwrap();
    assert_text_runs(&source, &[0x1234_5678_9abc]);
}

#[test]
fn an_absorbed_load_does_not_pass_a_store() {
    let source = "data @cell align 8 = {zero 8}
        func @f(i64) -> i64 {
        b0(v0: i64):
            store @cell, v0
            v1: i64 = load @cell
            v2: bool = icmp ult v1, 10
            v3: i64 = select v2, 1, 2
            store @cell, i64 100
            v4: i64 = select v2, 10, 20
            v5: i64 = add v3, v4
            branch v2, b1(v5), b1(0)
        b1(v6: i64):
            return v6
        }";
    assert_text_runs(source, &[3, 30]);
}

#[test]
fn an_index_keeps_its_narrow_wrap() {
    let source = "data @bytes = {\"abcdefgh\"}
        func @f(i64) -> i64 {
        b0(v0: i64):
            v1: i32 = trunc v0
            v2: i32 = add v1, 3
            v3: i64 = zext v2
            v4: ptr = ptradd @bytes, v3
            v5: i8 = load v4
            v6: i8 = add v5, -100
            v7: i64 = zext v6
            return v7
        }";
    assert_text_runs(source, &[0xffff_ffff, 0x7_0000_0001]);
}

#[test]
fn source_locations_reach_the_code() {
    let text = "rivus cfg 1
        func @g(i64) -> i64
        func @f(i64, i64) -> i64 {
        b0(v0: i64, v1: i64):
            v2 = icmp slt v0, v1 !7
            branch v2, b1, b2
        b1:
            v3 = mul v0, v1 !8
            v4 = call @g(v3) !9
            v5 = xor v4, v0 !10
            return v5
        b2:
            return v1
        }";
    let module = text::parse_module(text).unwrap();
    for settings in all_settings() {
        let function = module.functions().next().unwrap().clone();
        let code = rivus_backend_x64::compile(function, &module.symbols, &settings).unwrap();
        assert!(code.locations.is_sorted_by(|first, second| first.0 < second.0));
        let listing = rivus_backend_x64::output::write_listing(&code, &module.symbols);
        for (mnemonic, loc) in [(" cmp ", 7), (" imul ", 8), (" call", 9), (" xor ", 10)] {
            let line = listing.lines().find(|line| line.contains(mnemonic));
            assert!(line.is_some_and(|line| line.ends_with(&format!(" !{loc}"))), "{listing}");
        }
        assert!(listing.lines().all(|line| !(line.contains(" ret") && line.contains('!'))), "{listing}");
    }
}

#[test]
fn a_second_return_sees_the_values_of_the_call() {
    let source = "func @_setjmp(ptr) -> i32
        func @_longjmp(ptr, i32)
        func @f(i64) -> i64 {
            slot0 = slot 256, align 16
        b0(start: i64):
            jump b1(start, 0)
        b1(value: i64, round: i64):
            switch round, [default] b3, [2] b2, [5] b4
        b2:
            again: i32 = call returns_twice @_setjmp(slot0)
            switch again, [default] b5, [0] b3
        b3:
            next: i64 = mul value, 3
            later: i64 = add round, 1
            jump b1(next, later)
        b4:
            call @_longjmp(slot0, 1)
            unreachable
        b5:
            sum: i64 = add value, round
            return sum
        }";
    assert_eq!(interpret::run(&parse(source), "f", &[7]), Ok(vec![65]));
    assert_text_runs(source, &[7]);
}
