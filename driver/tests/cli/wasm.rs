//! The commands for WebAssembly.

use crate::support::{SUM, Sandbox};

const MODULE: &str = r#"(module
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_prestat_get" (func $prestat (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (memory 1) (data (i32.const 0) "\08\00\00\00\03\00\00\00hi\n")
    (func (export "_start")
        (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))
        (call $exit (i32.const 3)))
    (func (export "granted") (result i32 i32)
        (i32.eqz (call $prestat (i32.const 3) (i32.const 16)))
        (drop (call $environ (i32.const 16) (i32.const 20)))
        (i32.load (i32.const 16)))
    (func $divide (export "divide") (param i64 i64) (result i64) (i64.div_s (local.get 0) (local.get 1)))
    (func (export "grow") (result i32) (memory.grow (i32.const 16)))
    (func (export "spin") (loop (br 0))))"#;

fn with_module() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app.wat", MODULE);
    sandbox
}

#[test]
fn a_command_runs_from_its_source_a_pipe_or_its_object() {
    let sandbox = with_module();
    sandbox.rivus(&["build", "app.wat"]).exited(0);
    for file in ["app.wat", "app.o"] {
        assert_eq!(sandbox.rivus(&["run", file]).exited(3).stdout, "hi\n");
    }
    assert_eq!(sandbox.rivus_reading(&["run", "-"], MODULE.as_bytes()).exited(3).stdout, "hi\n");
}

#[test]
fn an_export_is_invoked_with_what_is_granted_and_no_more() {
    let sandbox = with_module();
    let invoke = |args: &[&str]| sandbox.rivus(&[&["run", "app.wat", "--invoke"], args].concat());
    assert_eq!(invoke(&["divide", "--", "-0x10", "3"]).exited(0).stdout, "-5\n");
    assert!(invoke(&["divide", "--", "1", "0"]).exited(134).stderr.contains("integer divide by zero\n   0: divide"));
    invoke(&["divide", "--", "1"]).exited(2);
    invoke(&["divide", "--", "1", "x"]).exited(2);
    invoke(&["missing"]).exited(1);
    assert_eq!(invoke(&["granted"]).exited(0).stdout, "0\n0\n");
    assert_eq!(invoke(&["granted", "--dir", ".", "--env", "A=b"]).exited(0).stdout, "1\n1\n");
    assert_eq!(invoke(&["grow", "--max-memory", "1M"]).exited(0).stdout, "-1\n");
    assert!(invoke(&["spin", "--timeout", "0.01"]).exited(134).stderr.contains("time limit"));
}

#[test]
fn nothing_runs_outside_the_sandbox_by_mistake() {
    let sandbox = with_module();
    sandbox.rivus(&["build", "app.wat", "-o", "object.wasm"]).exited(0);
    assert_eq!(sandbox.rivus(&["run", "object.wasm"]).exited(1).stdout, "");
    sandbox.rivus(&["run", SUM, "--timeout", "1"]).exited(2);
    sandbox.rivus(&["build", SUM, "-o", "native.o"]).exited(0);
    assert!(sandbox.rivus(&["run", "native.o"]).exited(1).stderr.contains("not built from WebAssembly"));
}

#[test]
fn each_kind_of_assertion_can_fail() {
    let sandbox = Sandbox::new();
    let script = r#"(module (func (export "nan") (result f32) (f32.const nan:0x600000)) (func (export "trap") unreachable))
        (assert_return (invoke "nan") (f32.const nan:arithmetic))
        (assert_return (invoke "nan") (f32.const nan:canonical))
        (assert_return (invoke "nan"))
        (assert_trap (invoke "nan") "unreachable")
        (assert_trap (invoke "trap") "integer overflow")
        (assert_exhaustion (invoke "trap") "call stack exhausted")
        (assert_invalid (module) "type mismatch")
        (assert_malformed (module quote "(func)") "unexpected token")
        (assert_unlinkable (module) "unknown import")"#;
    sandbox.write("a.wast", script);
    let outcome = sandbox.rivus(&["wast", "a.wast"]).exited(1);
    assert_eq!(outcome.stdout, "1 passed, 8 failed\n");
    assert!(outcome.stderr.starts_with("error: a.wast:3: expected"), "{}", outcome.stderr);
}
