//! What a guest cannot do, and what the host is left with when it tries.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use rivus::wasm::{Caller, Error, Imports, Instance, Limits, PAGE_SIZE, Trap, Wasi};

use crate::{compile, instances, plain_instances, trap_of};

#[test]
fn an_access_of_any_width_and_offset_ends_with_the_memory() {
    // Each also gives the backend a chance to drop the access, or to make it narrower or wider.
    let accesses = [
        (1, "(drop (i32.load8_s ADDRESS))"),
        (2, "(drop (i64.load16_u ADDRESS))"),
        (4, "(global.set $word (i32.and (i32.load ADDRESS) (i32.const 255)))"),
        (4, "(if (i32.and (i32.load ADDRESS) (i32.const 1)) (then (global.set $word (i32.const 1))))"),
        (4, "(if (i32.eqz (i32.load ADDRESS)) (then))"),
        (4, "(global.set $word (i32.mul (i32.load ADDRESS) (i32.const 0)))"),
        (4, "(global.set $word (select (i32.load ADDRESS) (i32.const 1) (i32.const 0)))"),
        (4, "(global.set $word (i32.reinterpret_f32 (f32.neg (f32.load ADDRESS))))"),
        (8, "(global.set $word (i32.add (global.get $word) (i32.wrap_i64 (i64.load ADDRESS))))"),
        (8, "(global.set $word (i32x4.bitmask (v128.load8x8_s ADDRESS)))"),
        (16, "(global.set $word (i32x4.extract_lane 0 (v128.load ADDRESS)))"),
        (2, "(i32.store16 ADDRESS (i32.const 0))"),
        (8, "(f64.store ADDRESS (f64.const 0))"),
        (16, "(v128.store ADDRESS (v128.const i64x2 0 0))"),
    ];
    let offsets = [0, 1, 65_520, 65_536, (1 << 28) - 1, 1 << 28, (1 << 31) - 1, 1 << 31, u32::MAX];
    let cases: Vec<_> = accesses.iter().flat_map(|access| offsets.map(|offset| (access, offset))).collect();
    let functions = cases.iter().enumerate().map(|(name, ((_, code), offset))| {
        let code = code.replace("ADDRESS", &format!("offset={offset} (i32.wrap_i64 (local.get 0))"));
        format!("(func (export \"{name}\") (param i64) {code})")
    });
    let text = format!("(module (memory 1) (global $word (mut i32) (i32.const 0)) {})", String::from_iter(functions));
    for mut instance in plain_instances(&text) {
        for (name, &(&(width, code), offset)) in cases.iter().enumerate() {
            let last = (PAGE_SIZE as u32 - width).wrapping_sub(offset);
            for index in [0, last, last.wrapping_add(1), offset.wrapping_neg(), 1 << 31, u32::MAX] {
                // The upper half is junk that must not reach the address.
                let outcome = instance.call::<u64, ()>(&name.to_string(), 0xdead << 32 | u64::from(index));
                let fits = u64::from(index) + u64::from(offset) + u64::from(width) <= PAGE_SIZE as u64;
                let expected = if fits { Ok(()) } else { Err(Some(Trap::MemoryOutOfBounds)) };
                assert_eq!(outcome.map_err(|error| error.trap()), expected, "{code} at {index} + {offset}");
            }
        }
    }
}

#[test]
fn a_sum_that_wraps_is_an_address_like_any_other() {
    let text = r#"(module (memory 1) (data (i32.const 4) "\2a")
        (func (export "f") (param i32 i32) (result i32)
            (i32.load (i32.add (i32.add (local.get 0) (i32.shl (local.get 1) (i32.const 2))) (i32.const 8)))))"#;
    for mut instance in plain_instances(text) {
        assert_eq!(instance.call::<(i32, i32), i32>("f", (-8, 1)).unwrap(), 42);
        assert_eq!(instance.call::<(i32, i32), i32>("f", (0, -1)).unwrap(), 42);
    }
}

#[test]
fn effects_stay_on_their_side_of_a_trap() {
    let faults = [
        "(drop (i32.load (local.get 0)))",
        "(drop (i32.div_u (i32.const 1) (i32.add (local.get 0) (i32.const 1))))",
        "(drop (i32.trunc_f32_u (f32.convert_i32_s (local.get 0))))",
        "(memory.fill (i32.const 65500) (i32.const 9) (i32.const 40))",
        "(memory.copy (i32.const 65500) (i32.const 0) (i32.const 40))",
    ];
    for fault in faults {
        let text = format!(
            r#"(module (memory 1) (func (export "f") (param i32)
                (loop (i32.store8 (i32.const 0) (i32.const 1)) {fault} (i32.store8 (i32.const 0) (i32.const 2))
                    (br_if 0 (i32.eqz (local.get 0))))))"#
        );
        for mut instance in plain_instances(&text) {
            trap_of(instance.call("f", -1));
            assert_eq!((instance.memory()[0], &instance.memory()[65500..]), (1, &[0; 36][..]), "{fault}");
        }
    }
}

#[test]
fn a_trap_names_each_running_function_and_the_instance_carries_on() {
    let faults = [
        (Trap::Unreachable, "unreachable"),
        (Trap::MemoryOutOfBounds, "(drop (i32.load (i32.const -4)))"),
        (Trap::MemoryOutOfBounds, "(memory.fill (i32.const 1) (i32.const 0) (i32.const -1))"),
        (Trap::DivideByZero, "(drop (i64.rem_s (i64.const 1) (i64.const 0)))"),
        (Trap::UndefinedElement, "(call_indirect (i32.const 2))"),
        (Trap::UninitializedElement, "(call_indirect (i32.const 1))"),
        (Trap::IndirectCallMismatch, "(call_indirect (i32.const 0))"),
    ];
    for (expected, fault) in faults {
        let text = format!(
            r#"(module (memory 1) (table 2 funcref) (elem (i32.const 0) $fine)
                (func $fine (export "fine") (result i32) (i32.const 5))
                (func $inner {fault}) (func (call $inner)) (func (export "outer") (call 2)))"#
        );
        for mut instance in plain_instances(&text) {
            let (trap, functions) = trap_of(instance.call("outer", ()));
            assert_eq!((trap, functions.join(" ")), (expected, "inner func[2] outer".to_owned()));
            assert_eq!(instance.call::<(), i32>("fine", ()).unwrap(), 5);
        }
    }
}

#[test]
fn endless_recursion_traps_even_through_the_host_and_on_a_small_thread() {
    let text = r#"(module (import "host" "again" (func $again)) (memory 1)
        (func $direct (export "direct") (call $direct))
        (func $filling (export "filling") (memory.fill (i32.const 0) (i32.const 0) (i32.const 200)) (call $filling))
        (func (export "round") (call $again)))"#;
    let mut imports = Imports::default();
    imports.function("host", "again", |caller: &mut Caller, (): ()| caller.call::<(), ()>("round", ()));
    for mut instance in instances(text, &imports, Limits { stack: 1 << 18, ..Limits::default() }) {
        let recurse = move || {
            for name in ["direct", "filling", "round", "direct"] {
                let (trap, functions) = trap_of(instance.call(name, ()));
                assert_eq!(trap, Trap::StackExhausted);
                assert!(functions.len() > 8 && functions.iter().any(|function| function == name), "{functions:?}");
            }
        };
        std::thread::Builder::new().stack_size(1 << 18).spawn(recurse).unwrap().join().unwrap();
    }
}

#[test]
fn memory_and_tables_grow_only_to_their_limits() {
    let module = compile(
        r#"(module (memory 2) (table 1 funcref)
            (func (export "pages") (param i32) (result i32) (memory.grow (local.get 0)))
            (func (export "elements") (param i32) (result i32) (table.grow (ref.null func) (local.get 0))))"#,
    );
    let limits = Limits { memory: 3 * PAGE_SIZE + 100, table_elements: 5, ..Limits::default() };
    let mut instance = Instance::new(&module, &Imports::default(), limits).unwrap();
    assert_eq!([2, 1, 1].map(|pages| instance.call::<i32, i32>("pages", pages).unwrap()), [-1, 2, -1]);
    assert_eq!([5, 4, 1].map(|count| instance.call::<i32, i32>("elements", count).unwrap()), [-1, 1, -1]);
    let too_small = Instance::new(&module, &Imports::default(), Limits { memory: PAGE_SIZE, ..limits });
    assert!(matches!(too_small, Err(Error::Limit(_))));
}

#[test]
fn the_time_limit_stops_loops_and_waits() {
    let text = r#"(module (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
        (memory 16)
        (func (export "spin") (loop (br 0)))
        (func (export "fill") (loop (memory.fill (i32.const 0) (i32.const 0) (i32.const 1000000)) (br 0)))
        (func (export "sleep")
            (i64.store (i32.const 24) (i64.const -1))
            (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))))"#;
    let mut imports = Imports::default();
    Wasi::default().add_to(&mut imports);
    for mut instance in instances(text, &imports, Limits { time: Some(Duration::from_millis(5)), ..Limits::default() })
    {
        for name in ["spin", "fill", "sleep"] {
            assert_eq!(trap_of(instance.call(name, ())).0, Trap::OutOfTime);
        }
    }
}

#[test]
fn a_host_function_that_ignores_a_trap_gains_its_guest_no_time() {
    let module = compile(
        r#"(module (import "host" "try" (func $try))
            (func (export "spin") (loop (br 0))) (func (export "outer") (call $try)))"#,
    );
    let mut imports = Imports::default();
    imports.function("host", "try", |caller: &mut Caller, (): ()| {
        assert_eq!(trap_of(caller.call("spin", ())).0, Trap::OutOfTime);
        Ok(())
    });
    let limits = Limits { time: Some(Duration::from_millis(5)), ..Limits::default() };
    let mut instance = Instance::new(&module, &imports, limits).unwrap();
    assert_eq!(trap_of(instance.call("outer", ())).0, Trap::OutOfTime);
}

#[test]
fn the_time_limit_of_an_inner_instance_does_not_stop_the_outer_one() {
    let inner = compile(r#"(module (func (export "spin") (loop (br 0))))"#);
    let mut imports = Imports::default();
    imports.function("host", "run", move |_: &mut Caller, (): ()| {
        let limits = Limits { time: Some(Duration::ZERO), ..Limits::default() };
        let mut instance = Instance::new(&inner, &Imports::default(), limits)?;
        assert_eq!(trap_of(instance.call("spin", ())).0, Trap::OutOfTime);
        Ok(7)
    });
    let outer = compile(
        r#"(module (import "host" "run" (func $run (result i32))) (func (export "f") (result i32) (call $run)))"#,
    );
    assert_eq!(Instance::new(&outer, &imports, Limits::default()).unwrap().call::<(), i32>("f", ()).unwrap(), 7);
}

/// Runs again as a child, whose host function reads a page without access.
#[test]
fn a_fault_of_the_host_reaches_the_hosts_handler() {
    const VARIABLE: &str = "RIVUS_TEST_HANDLER";
    const HANDLED: i32 = 42;
    let Some(handler) = std::env::var_os(VARIABLE) else {
        let child = |handler| {
            let mut child = Command::new(std::env::current_exe().unwrap());
            child.arg("a_fault_of_the_host").env(VARIABLE, handler).output().unwrap().status
        };
        assert_eq!((child("own").code(), child("none").signal()), (Some(HANDLED), Some(libc::SIGSEGV)));
        return;
    };
    extern "C" fn handle(_: i32) {
        // SAFETY: a handler may call this.
        unsafe { libc::_exit(HANDLED) }
    }
    let action = if handler == "own" { handle as *const () as usize } else { libc::SIG_DFL };
    // SAFETY: the handler is valid, and this process runs only this test.
    unsafe { libc::signal(libc::SIGSEGV, action) };
    let mut imports = Imports::default();
    // SAFETY: the page after the memory is mapped without access, so the read ends the process.
    let read_guard = |caller: &mut Caller| unsafe { caller.memory().as_ptr_range().end.read_volatile() };
    imports.function("host", "fault", move |caller: &mut Caller, (): ()| Ok(u32::from(read_guard(caller))));
    let module = compile(
        r#"(module (import "host" "fault" (func $fault (result i32))) (memory 1)
            (func (export "own") (drop (i32.load (i32.const 65536)))) (func (export "host") (drop (call $fault))))"#,
    );
    let mut instance = Instance::new(&module, &imports, Limits::default()).unwrap();
    assert_eq!(trap_of(instance.call("own", ())).0, Trap::MemoryOutOfBounds);
    panic!("the host's fault gave {:?}", instance.call::<(), ()>("host", ()));
}
