//! At -O0 and -O1, a few functions are read when the last few have become machine code.

use std::fmt::Write;

use rivus::{Compiler, Language, Level, Options, Source};

use crate::support::{RAYTRACE, Sandbox};

const FUNCTIONS: usize = 200;

/// Internal functions that each call the one before, so that they are reached in the opposite order to the text's.
fn chain() -> String {
    let mut text = String::from("declare i32 @f0(i32)\n");
    for (callee, number) in (0..).zip(1..=FUNCTIONS) {
        let linkage = if number < FUNCTIONS { "internal" } else { "" };
        writeln!(text, "define {linkage} i32 @f{number}(i32 %x) {{ %y = call i32 @f{callee}(i32 %x) ret i32 %y }}")
            .unwrap();
    }
    text
}

fn wasm() -> String {
    format!("(module {})", "(func (param i32) (result i32) (call 0 (local.get 0)))".repeat(FUNCTIONS))
}

#[test]
fn each_thread_has_a_few_functions_alive() {
    for (text, level, threads) in
        [chain(), wasm()].iter().flat_map(|it| [(it, "-O0", 1), (it, "-O1", 1), (it, "-O1", 3)])
    {
        let (sandbox, jobs) = (Sandbox::new(), format!("-j{threads}"));
        let args = ["build", "-", level, &jobs, "-o", "out.o", "--trace", "trace.json", "--trace-min", "0"];
        sandbox.rivus_reading(&args, text.as_bytes()).exited(0);

        // Spans are in the order in which they start.
        let trace = sandbox.json("trace.json");
        let (mut alive, mut read) = (Vec::new(), 0);
        for span in trace["traceEvents"].as_array().unwrap() {
            match (span["name"].as_str(), span["args"]["function"].as_str()) {
                (Some("read"), Some(function)) => {
                    alive.push(function);
                    read += 1;
                }
                (Some("emit"), Some(function)) => alive.retain(|&other| other != function),
                _ => {}
            }
            assert!(alive.len() <= 32 * threads, "{alive:?} at {level} {jobs}");
        }
        assert_eq!(read, FUNCTIONS, "at {level} {jobs}");
    }
}

/// Assembly makes a function wait for its stubs, and keeps `@named`. `@jumps` changes data.
const ENTANGLED: &str = r#"
@labels = internal constant [2 x ptr] [ptr blockaddress(@jumps, %one), ptr blockaddress(@jumps, %two)]
define internal i32 @named() { ret i32 1 }
define internal i32 @behind() { ret i32 2 }
define internal i32 @unused() { call void asm sideeffect "nop", ""() ret i32 3 }
define i32 @waits() { call void asm sideeffect "call ${0:c}", "i"(ptr @named) %x = call i32 @behind() ret i32 %x }
define i32 @jumps(i64 %i) {
  %at = getelementptr ptr, ptr @labels, i64 %i
  %to = load ptr, ptr %at
  indirectbr ptr %to, [label %one, label %two]
one:
  %next = load volatile ptr, ptr @labels
  indirectbr ptr %next, [label %one, label %two]
two:
  ret i32 4
}"#;

#[test]
fn the_code_is_that_of_the_whole_module() {
    let raytrace = std::fs::read_to_string(RAYTRACE).unwrap();
    let llvm = [raytrace, chain(), ENTANGLED.to_owned()].map(|text| Source::new("in", Language::Llvm, text));
    for source in llvm.iter().chain([&Source::new("in", Language::Wasm, wasm())]) {
        for (level, threads) in [(Level::O0, 1), (Level::O0, 3), (Level::O1, 1), (Level::O1, 3)] {
            let mut compiler = Compiler::new(Options { level, ..Options::default() });
            compiler.options.run.threads = threads;
            let streamed = compiler.with_source(source, |input| compiler.assembly(input)).unwrap();
            assert_eq!(streamed, compiler.assembly(source.parse().unwrap()).unwrap());
        }
    }
}

#[test]
fn the_first_fault_of_the_text_is_the_only_message() {
    let text = chain().replace("@f6(i32 %x) ret", "@f6(i32 %a) ret").replace("@f30(i32 %x) ret", "@f30(i32 %b) ret");
    let text = text + "define void @large() { %p = alloca [99 x i64] call i32 @f0(ptr %p) ret void }";
    let message = |args: &[&str]| {
        let (sandbox, usual) = (Sandbox::new(), ["build", "-", "-o", "out.o", "--max-frame", "64", "--stats"]);
        let outcome = sandbox.rivus_reading(&[&usual, args].concat(), text.as_bytes()).exited(1);
        assert!(sandbox.files().is_empty());
        outcome.stderr
    };
    let whole = message(&["-O2"]);
    assert!(whole.contains("`%a` is not defined"), "{whole}");
    for args in [&["-O0", "-j1"][..], &["-O1", "-j1"], &["-O1", "-j3", "--keep-going"]] {
        assert_eq!(message(args), whole);
    }
}
