//! Host functions, typed calls, threads, and instances that share.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rivus::wasm::{Caller, Error, Imports, Instance, Limits, Store, Trap, Val};

use crate::{compile, instances, trap_of};

#[test]
fn values_of_every_type_cross_in_both_directions() {
    type All = (i32, i64, f32, f64, u128, u32, u64, i32, i32, i32, i32, f64);
    let types = "i32 i64 f32 f64 v128 i32 i64 i32 i32 i32 i32 f64";
    let arguments = String::from_iter((0..12).map(|index| format!("(local.get {index})")));
    let text = format!(
        r#"(module (import "host" "echo" (func $echo (param {types}) (result {types})))
            (func (export "f") (param {types}) (result {types}) (call $echo {arguments})))"#
    );
    let mut imports = Imports::default();
    imports.function("host", "echo", |_: &mut Caller, all: All| Ok(all));
    let all: All = (-1, -2, 3.5, -4.5, 5 << 100 | 6, u32::MAX, u64::MAX, 7, 8, 9, -10, 11.25);
    for mut instance in instances(&text, &imports, Limits::default()) {
        assert_eq!(instance.call::<All, All>("f", all).unwrap(), all);
        assert!(matches!(instance.call::<i32, All>("f", 1), Err(Error::Mismatch(_))));
        assert!(matches!(instance.invoke("f", &[Val::I32(1)]), Err(Error::Mismatch(_))));
    }
}

#[test]
fn a_host_function_can_call_back_fail_and_panic() {
    let module = compile(
        r#"(module (import "host" "act" (func $act (param i32))) (memory 1)
            (func (export "inner") unreachable)
            (func (export "outer") (param i32) (result i32) (call $act (local.get 0)) (i32.load8_u (i32.const 3))))"#,
    );
    let mut imports = Imports::default();
    imports.function("host", "act", |caller: &mut Caller, what: i32| match what {
        0 => caller.call::<(), ()>("inner", ()),
        1 => Err(Error::Host("refused".into())),
        2 => std::panic::resume_unwind(Box::new(2)),
        _ => {
            assert!(caller.call::<(), ()>("inner", ()).is_err());
            caller.memory_mut()[3] = 77;
            Ok(())
        }
    });
    let mut instance = Instance::new(&module, &imports, Limits::default()).unwrap();
    let outer = instance.typed::<i32, i32>("outer").unwrap();
    assert_eq!(trap_of(outer.call(&mut instance, 0).map(drop)).1, ["inner", "act", "outer"]);
    assert_eq!(outer.call(&mut instance, 1).unwrap_err().to_string(), "refused");
    assert!(catch_unwind(AssertUnwindSafe(|| outer.call(&mut instance, 2))).unwrap_err().is::<i32>());
    assert_eq!(outer.call(&mut instance, 3).unwrap(), 77);
}

#[test]
fn instances_on_several_threads_keep_apart() {
    let module = compile(
        r#"(module (memory 1) (global $sum (mut i32) (i32.const 0))
            (func (export "add") (param i32 i32) (result i32)
                (i32.store (local.get 0) (i32.add (i32.load (local.get 0)) (local.get 1)))
                (global.set $sum (i32.add (global.get $sum) (i32.load (local.get 0))))
                (global.get $sum)))"#,
    );
    std::thread::scope(|scope| {
        for step in 1..=4 {
            let mut instance = Instance::new(&module, &Imports::default(), Limits::default()).unwrap();
            scope.spawn(move || {
                for round in 1..=500 {
                    assert_eq!(instance.call::<_, i32>("add", (8, step)).unwrap(), step * round * (round + 1) / 2);
                    assert_eq!(trap_of(instance.call::<_, i32>("add", (-8, 0)).map(drop)).0, Trap::MemoryOutOfBounds);
                }
            });
        }
    });
}

/// The address space has room for about 30,000 memories at once.
#[test]
fn a_dropped_instance_gives_its_memory_back() {
    let module = compile("(module (memory 0))");
    for _ in 0..34_000 {
        Instance::new(&module, &Imports::default(), Limits::default()).unwrap();
    }
}

#[test]
fn instances_that_share_a_memory_keep_their_own_globals() {
    let first = compile(
        r#"(module (memory (export "memory") 1) (table (export "table") 1 funcref) (global $own (mut i32) (i32.const 1))
            (func (export "f") (result i32)
                (i32.add (call_indirect (result i32) (i32.const 0)) (i32.add (global.get $own) (i32.load (i32.const 0)))))
            (func (export "bump") (global.set $own (i32.const 2))))"#,
    );
    let second = compile(
        r#"(module (import "first" "memory" (memory 1)) (import "first" "table" (table 1 funcref))
            (import "first" "bump" (func $bump)) (global $own (mut i32) (i32.const 10)) (elem (i32.const 0) $g)
            (func $g (result i32) (call $bump) (i32.store (i32.const 0) (i32.const 100)) (global.get $own)))"#,
    );
    let (mut store, mut imports) = (Store::new(Limits::default()), Imports::default());
    let first = store.instantiate(&first, &imports).unwrap();
    store.instance(first).offer_exports("first", &mut imports);
    store.instantiate(&second, &imports).unwrap();
    assert_eq!(store.instance(first).call::<(), i32>("f", ()).unwrap(), 112);
}
