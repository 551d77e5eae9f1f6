//! What the interpreter computes, and what it calls undefined.

use rivus_ir_cfg::Module;
use rivus_ir_cfg::interpret::{Interpreter, Stop, run};
use rivus_ir_cfg::text::parse_module;

const PRELUDE: &str = r#"rivus cfg 1
func @malloc(i64) -> ptr
func @realloc(ptr, i64) -> ptr
func @free(ptr)
func @putchar(i32) -> i32
func @printf(ptr, ...) -> i32
func @exit(i32)
func @setjmp(ptr) -> i32
func @longjmp(ptr, i32)
func @unknown() -> i32
func @memchr(ptr, i32, i64) -> ptr
ifunc @chosen = @escape
data @constant read_only = {i32 7, @constant+1}
data @own thread_local = {i32 3}
data @format = {"%5d|%-4s|%#x|%+.2f|%03hhu|%.*s|%%", zero 1}
data @word = {"ab", zero 1}
func @escape() -> ptr {
    slot0 = slot 4, align 4
b0:
    return slot0
}
func @scribble(ptr byval(4, align 4)) {
b0(v0: ptr):
    store v0, i32 9
    return
}
func @throw(ptr) {
b0(v0: ptr):
    call @longjmp(v0, 5)
    unreachable
}
func @count_down(i32) -> i32 {
b0(v0: i32):
    v1 = icmp eq v0, 0
    branch v1, b1, b2
b1:
    return 1
b2:
    v2 = sub v0, 1
    v3 = call must_tail @count_down(v2)
    return v3
}
"#;

/// A module whose `main` has this body, with `;` for line ends, in which `bad` is poison and `slot0` has 8 bytes.
fn module(body: &str) -> Module {
    let start = "func @main() -> i32 {\nslot0 = slot 8, align 8\nb0:\nbad: i32 = add nuw -1, 2";
    parse_module(&format!("{PRELUDE}{start}\n{}\n}}", body.replace(';', "\n")))
        .unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn defined_programs_give_their_results() {
    let programs = [
        ("x = select true, i32 4, bad; return x", 4),
        ("x = freeze bad; return x", 1),
        ("store slot0, bad; store slot0[4], i32 6; memmove slot0, slot0, 8; x: i32 = load slot0[4]; return x", 6),
        ("p: ptr = load @constant[4]; x: i32 = load p[-1]; return x", 7),
        ("p = threadaddr @own; y = atomicrmw add p, i32 2; x: i32 = load p; return x", 5),
        ("store slot0, i32 2; call @scribble(slot0); x: i32 = load slot0; return x", 2),
        ("p = call @malloc(4); store p, i32 8; q = call @realloc(p, 9); x: i32 = load q; call @free(q); return x", 8),
        ("p = call @memchr(@word, 98, 1000); b: i8 = load p; x: i32 = zext b; return x", 98),
        ("memcopy null, null, 0; x = call @count_down(50000); return x", 1),
        ("jump b1(1, 2, true); b1(a: i32, b: i32, c: bool):; branch c, b1(b, a, false), b2; b2:; return b", 1),
        (
            "x = call returns_twice @setjmp(slot0); switch x, [default] b1, [0] b2; b1:; return x; b2:; call @throw(slot0); unreachable",
            5,
        ),
    ];
    for (body, result) in programs {
        assert_eq!(run(&module(body), "main", &[]), Ok(vec![result]), "{body}");
    }
}

#[test]
fn undefined_behaviour_is_reported() {
    let programs = [
        ("return bad", "a result of the program is poison"),
        ("c = icmp eq bad, 0; branch c, b1, b1; b1:; return 0", "a branch tests is poison"),
        ("x = udiv i32 1, bad; return 0", "a divisor is poison"),
        ("x = sdiv i32 -2147483648, -1; return 0", "signed division overflows"),
        ("x: i64 = zext bad; p = ptradd slot0, x; store p, i8 0; return 0", "an address is poison"),
        ("store slot0, bad; memcopy slot0+4, slot0, 4; x: i32 = load slot0[2]; return x", "poison"),
        ("call @putchar(bad); return 0", "a host function is poison"),
        ("x: i32 = load slot0[5]; return 0", "out of bounds"),
        ("x: i32 = load slot0[-1]; return 0", "out of bounds"),
        ("x: i32 = load null; return 0", "null pointer"),
        ("store @constant, i8 0; return 0", "read-only"),
        ("p = call @escape(); store p, i8 0; return 0", "after its end"),
        ("s = stacksave; p = alloca 4, align 4; stackrestore s; store p, i8 0; return 0", "after its end"),
        ("p = call @malloc(4); call @free(p); call @free(p); return 0", "not a live allocation"),
        ("memcopy slot0, slot0+1, 4; return 0", "overlap"),
        ("call () to slot0(); return 0", "not a function"),
        ("call (i64) to @count_down(0); return 0", "not its own"),
        ("goto label1, [label0] b1; b1:; return 0", "not that of one of its labels"),
        ("call @throw(slot0); return 0", "has no `setjmp`"),
        ("unreachable", "`unreachable` is reached"),
    ];
    for (body, cause) in programs {
        let error = run(&module(body), "main", &[]).expect_err(body);
        assert!(matches!(&error.stop, Stop::Undefined(found) if found.contains(cause)), "{body}: {error}");
    }
}

#[test]
fn runs_stop_for_other_reasons_too() {
    let stop = |body| {
        let module = module(body);
        let mut interpreter = Interpreter::new(&module).unwrap();
        interpreter.fuel = 100_000;
        interpreter.run("main", &[]).unwrap_err().to_string()
    };
    assert_eq!(stop("trap !12; unreachable"), "the program trapped, in `main` at !12");
    assert_eq!(stop("call @exit(3); unreachable"), "the program exited with status 3, in `main`");
    assert_eq!(stop("call () to @chosen(); return 0"), "unsupported: a call of an indirect function, in `main`");
    assert_eq!(stop("jump b1; b1:; jump b1"), "out of fuel, in `main`");
    assert_eq!(stop("x = call @main(); return x"), "calls nest too deeply, in `main`");
    assert_eq!(
        stop("x = call @unknown(); return x"),
        "unsupported: the host has no `unknown` with 0 arguments, in `main`"
    );
}

#[test]
fn hosts_supply_functions_and_see_the_output() {
    let module = module(
        "x = call @unknown()
         call (ptr, i32, ptr, i32, f64, i32, i32, ptr, ...) -> i32 to @printf(@format, x, @word, 255, 2.5, 263, 1, @word)
         return 0",
    );
    let mut interpreter = Interpreter::new(&module).unwrap();
    interpreter.provide("unknown", |_, _| Ok(vec![-42i128 as u128]));
    interpreter.run("main", &[]).unwrap();
    assert_eq!(String::from_utf8_lossy(&interpreter.world.output), "  -42|ab  |0xff|+2.50|007|a|%");
}
