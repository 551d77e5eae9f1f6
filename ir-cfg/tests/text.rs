//! The text form prints and parses back, and refuses what is wrong with its place and cause.

use rivus_ir_cfg::generate::{for_each_seed, mutate};
use rivus_ir_cfg::text::{parse_function, parse_module, print_function, print_module};
use rivus_ir_cfg::verify::verify_module;

const EVERYTHING: &str = include_str!("data/everything.riv");

#[track_caller]
fn reprint(text: &str) -> String {
    print_module(&parse_module(text).unwrap_or_else(|error| panic!("{error}")))
}

#[test]
fn every_construct_survives() {
    assert_eq!(reprint(EVERYTHING), EVERYTHING);
}

#[test]
fn single_functions_survive() {
    let module = parse_module(EVERYTHING).unwrap();
    for function in module.functions() {
        let text = print_function(function, &module.symbols);
        assert!(EVERYTHING.contains(&text));
        assert_eq!(print_function(&parse_function(&text, &module.symbols).unwrap(), &module.symbols), text);
    }
}

#[test]
fn layout_changes_nothing() {
    let windows = format!("\u{feff}; A comment.\n\n{EVERYTHING}").replace('\n', "\r\n").replace("    ", "\t");
    assert_eq!(reprint(windows.trim_end()), EVERYTHING);
    assert_eq!(reprint(&EVERYTHING.replace('\n', " ; } \" ,\n\n")), EVERYTHING);
}

#[test]
fn handwritten_text_may_choose_names_and_omit_types() {
    let written = "rivus cfg 1
        func @f(i32) -> i32 {
        entry(n: i32):
            jump later
        done:
            same: i32 = add 0, sum
            return same
        later:
            sum = add n, 0xffffffff
            jump done
        }
        data @d = { i16 258, f32 1.0, f80 0.1, }";
    let printed = r#"rivus cfg 1

func @f(i32) -> i32 {
b0(v0: i32):
    jump b1
b1:
    v1: i32 = add v0, -1
    jump b2
b2:
    v2: i32 = add 0, v1
    return v2
}

data @d = {"\02\01\00\00\80?\cd\cc\cc\cc\cc\cc\cc\cc\fb?"}
"#;
    assert_eq!(reprint(written), printed);
}

#[test]
fn planted_faults_are_refused_at_their_line() {
    let faults = [
        ("cfg 1", "cfg 7", 1, "unsupported version 7"),
        ("rivus cfg 1", "", 3, "expected `rivus cfg 1`"),
        ("data @empty", "data @format", 16, "declared twice"),
        ("@printf(ptr, ...) -> i32", "@printf(ptr, ...) -> i32 internal", 3, "an internal symbol must be defined"),
        ("-> i32\n", "-> i32 thread_local\n", 3, "a function cannot be thread-local"),
        ("weak cold", "weak internal", 4, "contradicts"),
        ("i8 zext", "f32 zext", 4, "f32 cannot be extended"),
        ("ptr sret", "i64 sret", 4, "a struct is passed as ptr"),
        ("(i64, f64)", "(ptr sret, f64)", 4, "only a parameter"),
        ("keep align 8", "keep align 6", 7, "not a power of two"),
        (".data.mine", "a\\00", 7, "a zero byte"),
        ("@format+1", "@errors", 7, "`errors` is thread-local"),
        ("@format+1", "@format:label0", 7, "has no labels"),
        ("@format+1", "@nothing", 12, "`nothing` is not declared"),
        ("common = {}", "common = {i8 1}", 16, "only zeroed data can be common"),
        ("common = {}", "= {i8 256}", 16, "does not fit i8"),
        ("= @table+8", "= @printf", 17, "must be a defined function or data object"),
        ("b0(v0: ptr, v1: i32)", "b0(v0: ptr, v1: i64)", 21, "the parameters must be (ptr, i32)"),
        ("icmp eq v0, null", "icmp eq v0, v1", 22, "cannot take (ptr, i32)"),
        ("icmp eq v0, null", "icmp ult true, false", 22, "only for equality"),
        ("icmp eq v0, null", "icmp eq v3, null", 22, "does not dominate"),
        ("icmp eq v0, null", "icmp eq v9, null", 22, "`v9` is not defined"),
        ("select v2,", "select v1,", 23, "cannot take (i32, ptr, ptr)"),
        ("v3: ptr = select", "v2: ptr = select", 23, "`v2` is defined twice"),
        ("goto v3", "goto v1", 24, "the address must be (ptr)"),
        ("[label7] b3", "[label0] b3", 24, "belongs to two edges"),
        ("b1(-1)", "b1", 24, "the arguments of an edge must be (i32)"),
        ("[1, -2]", "[9]", 28, "each value once"),
        ("[] b2", "[] b0(v0, v1)", 28, "leads to the entry block"),
        ("[] b2", "[] b9", 31, "a block of this function"),
        ("    unreachable\n", "", 34, "`b2` has no terminator"),
        ("return 0", "return v4", 36, "does not dominate"),
        ("return 0", "return", 36, "the results must be (i32)"),
        ("branch v5", "branch v6", 39, "the condition must be (bool)"),
        ("add nsw nuw", "add exact", 41, "a flag that is not meant for it"),
        ("slot 24, align 8", "slot 24, align 0", 49, "not a power of two"),
        ("(i64, ...) -> (i128", "(i64) -> (i128", 49, "not variadic"),
        ("f32 1.5e-7", "1.5e-7", 50, "nothing says what type"),
        ("f32 1.5e-7", "true", 50, "cannot take (ptr, bool)"),
        ("store release", "store acquire", 51, "a store cannot be acquire"),
        ("fconvert f16", "zext f16", 55, "cannot take (f16) and give f80"),
        ("xor 0x1", "xor -1", 56, "cannot be negative"),
        ("threadaddr @errors", "threadaddr @table", 57, "is not thread-local"),
        ("v7: i32 = atomicrmw", "v7: f32 = atomicrmw", 58, "works on integers"),
        ("align 32", "align 33", 61, "not a power of two"),
        ("memset v9", "memset runtimeaddr memset", 62, "can only be called"),
        ("@format, v8)", "@format)", 63, "the arguments must be (ptr, i32)"),
        ("call cold", "call must_tail", 63, "straight after it"),
        ("result v11, 1", "result v11, 0", 65, "is i64, not f64"),
        ("result v11, 1", "result v10, 0", 65, "a call with several results"),
        ("    v12: f64", "jump b1\nb1:\nv12: f64", 67, "in the block of its call"),
        ("destructor @dispatch", "destructor @table", 7, "data cannot be a constructor"),
    ];
    for (right, wrong, line, cause) in faults {
        let error = parse_module(&EVERYTHING.replacen(right, wrong, 1)).expect_err(wrong);
        assert!(error.line == line && error.message.contains(cause), "`{wrong}` gives {error}");
    }
}

#[test]
fn columns_count_characters() {
    let error = parse_module("rivus cfg 1\r\ndata @\"é\" odd").unwrap_err();
    assert_eq!(error.to_string(), "2:11: expected a property of this kind of symbol, found `odd`");
}

#[test]
fn mutated_text_is_refused_or_survives() {
    for_each_seed(5000, |seed| {
        if let Ok(module) = parse_module(&mutate(EVERYTHING, seed)) {
            verify_module(&module).unwrap();
            let text = print_module(&module);
            assert_eq!(reprint(&text), text);
        }
    });
}

#[test]
fn the_protection_of_a_module_survives() {
    let text = "rivus cfg 1\nprotect branches returns\n";
    assert_eq!(reprint(text), text);
}
