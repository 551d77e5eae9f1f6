//! The JIT, as a host program uses it.

use crate::compile_text;
use rivus_backend_x64::output::{Error, HostSymbols, Jit};
use std::ffi::c_void;
use std::sync::Mutex;

fn load(source: &str, host: &HostSymbols) -> Result<Jit, Error> {
    let (symbols, functions) = compile_text(source, true);
    Jit::load(&symbols, &functions, host)
}

/// The function `@f() -> i64`.
pub fn entry(jit: &Jit) -> extern "C-unwind" fn() -> i64 {
    // SAFETY: every test gives it this signature, and keeps the module while it calls it.
    unsafe { std::mem::transmute(jit.address("f").unwrap()) }
}

#[test]
fn host_code_and_data_may_be_far_away() {
    static BASE: i64 = 40;
    extern "C" fn add_two(number: i64) -> i64 {
        number + 2
    }
    let source = "
        data @base dso_local size 8
        func @add_two(i64) -> i64 dso_local
        func @f() -> i64 {
        b0:
            v0: i64 = load @base
            v1: i64 = call @add_two(v0)
            return v1
        }";
    let mut host = HostSymbols::empty();
    host.define("base", (&raw const BASE).cast()).define("add_two", add_two as *const c_void);
    let jit = load(source, &host).unwrap();
    assert!((jit.address("f").unwrap() as usize).abs_diff(&raw const BASE as usize) > 1 << 32);
    assert_eq!(entry(&jit)(), 42);

    let (symbols, for_linker) = compile_text(source, false);
    assert!(matches!(Jit::load(&symbols, &for_linker, &host), Err(Error::NeedsLinker(name)) if name == "base"));
}

#[test]
fn every_undefined_symbol_that_is_used_is_named() {
    let source = "
        func @unused()
        func @optional() weak
        func @first()
        func @getpid() -> i32
        data @second size 8
        data @table = {@first, @optional, @second, @first, @getpid}";
    assert_eq!(load(source, &HostSymbols::default()).unwrap_err().to_string(), "undefined symbol: first, second");
    assert_eq!(load(source, &HostSymbols::empty()).unwrap_err().to_string(), "undefined symbol: first, second, getpid");
}

#[test]
fn each_part_has_only_the_permissions_that_it_needs() {
    let source = r#"
        data @constant read_only = {"a"}
        data @pointer read_only = {@constant}
        data @variable = {"b"}
        func @f() {
        b0:
            return
        }"#;
    let jit = load(source, &HostSymbols::empty()).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let permissions = ["f", "constant", "pointer", "variable"].map(|name| {
        let address = jit.address(name).unwrap() as usize;
        let fields =
            maps.lines().map(|line| line.split(['-', ' ']).take(2).map(|hex| usize::from_str_radix(hex, 16).unwrap()));
        let index = fields.map(Vec::from_iter).position(|bounds| (bounds[0]..bounds[1]).contains(&address)).unwrap();
        maps.lines().nth(index).unwrap().split(' ').nth(1).unwrap()
    });
    assert_eq!(permissions, ["r-xp", "r--p", "r--p", "rw-p"]);
}

#[test]
fn dropping_runs_exit_handlers_and_then_destructors() {
    static EVENTS: Mutex<Vec<i32>> = Mutex::new(Vec::new());
    extern "C" fn note(event: i32) {
        EVENTS.lock().unwrap().push(event);
    }
    let noters: String =
        (1..=5).map(|event| format!("func @note{event}() {{\nb0:\ncall @note({event})\nreturn\n}}\n")).collect();
    let source = format!(
        "func @note(i32)
        func @atexit(ptr) -> i32
        {noters}
        func @main(i32) -> i32 {{
        b0(v0: i32):
            v1: i32 = call @atexit(@note3)
            return v0
        }}
        constructor @note2 priority 65535
        constructor @note1 priority 200
        destructor @note5 priority 200
        destructor @note4 priority 65535"
    );
    let mut jit = load(&source, HostSymbols::default().define("note", note as *const c_void)).unwrap();
    assert_eq!(*EVENTS.lock().unwrap(), [0; 0]);
    // SAFETY: the code only calls `note` and `atexit`.
    assert_eq!(unsafe { jit.run_main(&[c"name".into(), c"argument".into()]) }.unwrap(), 2);
    assert_eq!(*EVENTS.lock().unwrap(), [1, 2]);
    drop(jit);
    assert_eq!(*EVENTS.lock().unwrap(), [1, 2, 3, 4, 5]);
}

#[test]
fn each_thread_and_each_module_has_its_own_thread_locals() {
    let source = r#"
        data @counter internal thread_local align 8 = {"\05", zero 7}
        func @f() -> i64 {
        b0:
            v0: ptr = threadaddr @counter
            v1: i64 = load v0
            v2: i64 = add v1, 1
            store v0, v2
            return v2
        }"#;
    // More rounds than the process has keys, so each must be given back.
    for _ in 0..1100 {
        let jit = load(source, &HostSymbols::empty()).unwrap();
        assert_eq!(entry(&jit)(), 6);
    }
    let jit = load(source, &HostSymbols::empty()).unwrap();
    let count = entry(&jit);
    assert_eq!((count(), std::thread::spawn(move || count()).join().unwrap(), count()), (6, 6, 7));
}

#[test]
fn a_panic_unwinds_through_compiled_frames() {
    extern "C-unwind" fn fail(_: *mut u8) -> i64 {
        std::panic::resume_unwind(Box::new(7))
    }
    let source = "
        func @fail(ptr) -> i64
        func @f() -> i64 {
            slot0 = slot 10000, align 8
        b0:
            v0: i64 = load volatile slot0
            v1: i64 = call @fail(slot0)
            v2: i64 = add v0, v1
            return v2
        }";
    let jit = load(source, HostSymbols::empty().define("fail", fail as *const c_void)).unwrap();
    let function = entry(&jit);
    assert_eq!(std::panic::catch_unwind(|| function()).unwrap_err().downcast_ref(), Some(&7));
}
