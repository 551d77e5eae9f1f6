//! What a host program counts on from a whole compilation: a way to fall back, and the live values of calls.

use std::ffi::c_void;
use std::sync::Mutex;

use rivus::cfg::text::parse_module;
use rivus::pass_manager::RunOptions;
use rivus::{Compiler, Level, Options};
use rivus_backend_x64::output::{HostSymbols, Jit, LiveFrame, LivePlace, Namespace, live_frames};

fn module(source: &str) -> rivus::cfg::Module {
    parse_module(&format!("rivus cfg 1\n{source}")).unwrap()
}

fn call(jit: &Jit, argument: u64) -> u64 {
    // SAFETY: every test gives `@f` this signature.
    let f: extern "C" fn(u64) -> u64 = unsafe { std::mem::transmute(jit.address("f").unwrap()) };
    f(argument)
}

#[test]
fn the_host_stands_in_for_a_refused_function() {
    extern "C" fn interpreted(factor: u64, x: u64) -> u64 {
        x * factor
    }
    let source = "
        func @large(i64, i64) -> i64 internal no_inline {
            slot0 = slot 9000, align 8
        b0(factor: i64, x: i64):
            store volatile slot0, x
            product: i64 = mul x, factor
            return product
        }
        func @f(i64) -> i64 {
        b0(x: i64):
            y: i64 = call @large(10, x)
            z: i64 = add y, 1
            return z
        }";
    let compiler = Compiler::new(Options { max_frame: Some(4096), ..Options::default() });
    let mut refused = Vec::new();
    let jit = compiler.jit_with_fallback(module(source), &HostSymbols::empty(), |function, _| {
        refused.push(function.name().to_owned());
        interpreted as *const c_void
    });
    assert_eq!((call(&jit.unwrap(), 4), refused), (41, vec!["large".to_owned()]));
}

#[test]
fn a_function_of_the_host_is_not_taken_for_the_c_librarys() {
    extern "C" fn counterfeit(_format: *const u8) -> i32 {
        77
    }
    let source = r#"
        data @newline read_only = {"\0a", zero 1}
        func @printf(ptr, ...) -> i32
        func @f(i64) -> i64 {
        b0(x: i64):
            written: i32 = call @printf(@newline)
            wide: i64 = zext written
            return wide
        }"#;
    let mut host = HostSymbols::default();
    host.define("printf", counterfeit as *const c_void);
    assert_eq!(call(&Compiler::default().jit(module(source), &host).unwrap(), 0), 77);

    // What stands in for `printf` is not among the routines that even an empty host has.
    let direct = source.replace("printf", "putchar");
    let error = Compiler::default().jit(module(&direct), &HostSymbols::empty()).unwrap_err();
    assert!(error.to_string().contains("putchar"), "{error}");
}

#[test]
fn the_optimiser_leaves_a_weak_function_replaceable() {
    let g = |result| format!("func @g() -> i64 weak {{\nb0:\nreturn {result}\n}}\n");
    let f = "func @f(i64) -> i64 {\nb0(x: i64):\ny: i64 = call @g()\nz: i64 = add x, y\nreturn z\n}";
    let (compiler, namespace) = (Compiler::new(Options::default()), Namespace::default());
    let first = compiler.jit_into(module(&(g(1) + f)), &namespace).unwrap();
    let _second = compiler.jit_into(module(&g(2)), &namespace).unwrap();
    assert_eq!(call(&first, 10), 12);
}

/// The loop is there to be rotated, unrolled and cloned, and `@step` to be inlined. Nothing else uses `square`.
#[test]
fn every_pass_keeps_live_values() {
    static SEEN: Mutex<Vec<Vec<u64>>> = Mutex::new(Vec::new());
    extern "C" fn poll() {
        let read = |frame: &LiveFrame, index: usize| match frame.site.values[index].place {
            LivePlace::Constant(bits) => bits,
            // SAFETY: the frame waits for this call, and each value is an `i64`.
            LivePlace::Stack(_) => unsafe { *frame.address_of(index).unwrap().cast() },
        };
        let frames = live_frames();
        let values = frames.iter().flat_map(|frame| (0..frame.site.values.len()).map(move |index| read(frame, index)));
        SEEN.lock().unwrap().push(values.collect());
    }
    let source = "
        func @poll()
        func @small() internal {
        b0:
            call @poll()
            return
        }
        func @step(i64) internal {
        b0(i: i64):
            square: i64 = mul i, i
            call (i64 live, i64 live) to @small(7, square)
            return
        }
        func @f(i64) -> i64 {
        b0(limit: i64):
            jump b1(0, 0)
        b1(i: i64, sum: i64):
            more: bool = icmp ult i, 4
            branch more, b2, b5
        b2:
            is_early: bool = icmp ult i, limit
            branch is_early, b3, b4(sum)
        b3:
            call @step(i)
            jump b4(i)
        b4(kept: i64):
            same: i64 = call (i64 live, i64 live) -> i64 live to @poll(kept, i)
            next: i64 = add i, 1
            total: i64 = add same, 100
            jump b1(next, total)
        b5:
            return sum
        }";
    for level in [Level::O0, Level::O1, Level::O2] {
        let run = RunOptions { verify_each: true, ..RunOptions::default() };
        let compiler = Compiler::new(Options { level, run, ..Options::default() });
        let jit = compiler.jit(module(source), HostSymbols::empty().define("poll", poll as *const c_void)).unwrap();
        assert_eq!(call(&jit, 3), 202);
        let expected = [[7, 0], [0, 0], [7, 1], [1, 1], [7, 4], [2, 2], [102, 3]];
        assert_eq!(std::mem::take(&mut *SEEN.lock().unwrap()), expected, "-O{level}");
    }
}
