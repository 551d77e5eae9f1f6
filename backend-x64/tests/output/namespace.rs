//! A live program that modules join and leave.

use crate::compile_text;
use crate::jit::entry;
use rivus_backend_x64::output::{Error, Jit, Namespace};
use rivus_ir_cfg::{Signature, Type};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

fn load(namespace: &Namespace, source: &str) -> Result<Jit, Error> {
    let (symbols, functions) = compile_text(source, true);
    namespace.load(&symbols, &functions)
}

fn giving(name: &str, linkage: &str, result: usize) -> String {
    format!("func @{name}() -> i64 {linkage} {{\nb0:\nreturn {result}\n}}\n")
}

/// `@f` adds one to what `@g` gives.
const CALLER: &str = "func @f() -> i64 {\nb0:\nv0: i64 = call @g()\nv1: i64 = add v0, 1\nreturn v1\n}\n";
const G: &str = "func @g() -> i64\n";

#[test]
fn a_module_uses_the_code_and_data_of_earlier_ones() {
    let namespace = Namespace::default();
    let provider = r#"
        data @shared align 8 = {"\64", zero 7}
        data @own thread_local align 8 = {"\05", zero 7}
        data @private internal = {"a"}
        func @bump() {
        b0:
            v0: ptr = threadaddr @own
            store v0, i64 6
            return
        }"#;
    let user = "
        data @shared weak dso_local align 8 = {zero 8}
        data @own thread_local size 8
        func @bump()
        func @f() -> i64 {
        b0:
            v0: ptr = threadaddr @own
            v1: i64 = load v0
            call @bump()
            v2: i64 = load @shared
            v3: i64 = add v1, v2
            return v3
        }";
    let (provider, user) = (load(&namespace, provider).unwrap(), load(&namespace, user).unwrap());
    let f = entry(&user);
    assert_eq!((f(), f(), std::thread::spawn(move || f()).join().unwrap()), (105, 106, 105));
    assert_eq!((namespace.address("shared"), namespace.address("private")), (provider.address("shared"), None));

    drop(provider);
    assert_eq!((f(), namespace.address("bump")), (106, None));
}

#[test]
fn a_refused_module_changes_nothing() {
    let namespace = Namespace::default();
    let _first = load(&namespace, &(giving("fixed", "", 1) + &giving("g", "weak", 2))).unwrap();
    let error =
        |more: &str| load(&namespace, &(giving("new", "weak", 3) + &giving("g", "weak", 4) + more)).unwrap_err();
    assert!(matches!(error(&giving("fixed", "", 5)), Error::Redefined(name) if name == "fixed"));
    assert!(matches!(error("func @absent()\ndata @table = {@absent}"), Error::Unresolved(_)));
    assert!(matches!(load(&namespace, "func @g() weak {\nb0:\nreturn\n}"), Err(Error::Mismatch(name)) if name == "g"));
    assert_eq!(namespace.address("new"), None);
    assert_eq!(entry(&load(&namespace, &[G, CALLER].concat()).unwrap())(), 3);
}

#[test]
fn callers_reach_the_newest_definition_that_is_loaded() {
    extern "C" fn interpreted() -> i64 {
        40
    }
    let namespace = Namespace::default();
    let first = load(&namespace, &(giving("g", "weak", 10) + CALLER)).unwrap();
    let (f, address) = (entry(&first), namespace.address("g"));
    assert_eq!(f(), 11);
    let second = load(&namespace, &giving("g", "weak", 20)).unwrap();
    let third = load(&namespace, &giving("g", "", 30)).unwrap();
    assert_eq!((f(), second.address("g"), third.address("g")), (31, address, address));
    drop(third);
    assert_eq!(f(), 21);
    namespace.redirect("g", &Signature::new(&[], &[Type::I64]), interpreted as *const c_void).unwrap();
    assert_eq!(f(), 41);
}

#[test]
fn threads_define_and_redefine_while_another_calls() {
    let namespace = Namespace::default();
    let caller = load(&namespace, &(giving("g", "weak", 0) + CALLER)).unwrap();
    let (f, is_done) = (entry(&caller), AtomicBool::new(false));
    let work = |thread: usize| {
        let define = |round| {
            let name = format!("own{thread}_{round}");
            let jit =
                load(&namespace, &(giving("g", "weak", 100 * thread + round) + &giving(&name, "", round))).unwrap();
            // SAFETY: it has this signature, and its module is kept.
            let own: extern "C" fn() -> usize = unsafe { std::mem::transmute(namespace.address(&name).unwrap()) };
            assert_eq!(own(), round);
            jit
        };
        (0..100).map(define).collect::<Vec<_>>()
    };
    let modules = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                assert!((1..=400).contains(&f()));
                std::thread::yield_now();
            }
        });
        let modules = [0, 1, 2, 3].map(|thread| scope.spawn(move || work(thread))).map(|worker| worker.join());
        is_done.store(true, Relaxed);
        modules.map(Result::unwrap)
    });
    assert_eq!(f() % 100, 0);
    drop(modules);
    assert_eq!(f(), 1);
}

#[test]
fn a_long_chain_of_modules_is_freed_without_recursion() {
    let namespace = Namespace::default();
    let mut last = load(&namespace, "data @d0 = {zero 8}").unwrap();
    for link in 1..3000 {
        last = load(&namespace, &format!("data @d{0} size 8\ndata @d{link} = {{@d{0}}}", link - 1)).unwrap();
    }
    std::thread::Builder::new().stack_size(64 << 10).spawn(|| drop(last)).unwrap().join().unwrap();
}
