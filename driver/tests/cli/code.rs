//! What the mid-end and the backend make of unusual input.

use std::process::Command;

use crate::support::*;

#[test]
fn a_call_that_becomes_direct_is_inlined_in_another_round() {
    let text = b"rivus cfg 1
        func @answer() -> i32 internal {\nb0:\nreturn 42\n}
        func @apply(ptr) -> i32 internal {\nb0(v0: ptr):\nv1: i32 = call () -> i32 to v0()\nreturn v1\n}
        func @main() -> i32 {\nb0:\nv0 = call @apply(@answer)\nreturn v0\n}";
    let calls = |passes| {
        let args = ["build", "-", "--emit", "cfg", "--verify-each", "--passes", passes];
        Sandbox::new().rivus_reading(&args, text).exited(0).stdout.matches("call ").count()
    };
    assert_eq!((calls("inline,dne,prune"), calls("repeat{by-calls}(inline,dne,prune)")), (1, 0));
}

#[test]
fn optional_passes_skip_a_function_that_asks_for_it() {
    let function = |name, attributes| {
        format!(
            "define i32 @{name}(i32 %x) {attributes} {{\n%p = alloca i32\nstore i32 %x, ptr %p\n%y = load i32, ptr %p\nret i32 %y\n}}\n"
        )
    };
    let text = function("plain", "") + &function("raw", "noinline optnone");
    let output = Sandbox::new().rivus_reading(&["build", "-", "--emit", "cfg"], text.as_bytes()).exited(0).stdout;
    let (plain, raw) = output.split_once("func @raw").unwrap();
    assert!(!plain.contains("load") && raw.contains("load") && raw.contains("no_optimize"), "{output}");
}

#[test]
fn the_allocator_says_when_it_backs_off() {
    let each = |line: fn(usize) -> String| (1..400).map(line).collect::<String>();
    let source = format!(
        "rivus cfg 1\nfunc @f(ptr) {{\nb0(p: ptr):\n{}{}{}return\n}}",
        each(|n| format!("v{n}: i64 = load volatile p\n")),
        each(|n| format!("jump b{n}\nb{n}:\n")),
        each(|n| format!("store volatile p, v{n}\n")),
    );
    let args = ["build", "-", "-O0", "-o", "out.o", "--remarks=allocate"];
    let stderr = Sandbox::new().rivus_reading(&args, source.as_bytes()).exited(0).stderr;
    assert!(stderr.contains("values stay in memory"), "{stderr}");
    assert_eq!(Sandbox::new().rivus(&["build", RAYTRACE, "--remarks=allocate"]).exited(0).stderr, "");
}

#[test]
fn the_allocation_checker_does_not_hang_on_many_parameters() {
    // The limit is on processor time, and far above what anything less than cubic takes.
    let script = r#"ulimit -t 10; exec "$0" build "$1" -O1 --verify-each"#;
    let input = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/many-parameters.ll");
    Sandbox::new().shell(script, input).exited(0);
}

#[test]
fn thread_locals_follow_the_flags_of_the_module() {
    for (model, flags, is_dynamic) in
        [("", "!0", true), ("", "!0, !1", false), ("", "", false), ("(initialexec)", "!0", false)]
    {
        let source = format!(
            r#"@t = thread_local{model} global i32 0
define ptr @f() {{
  ret ptr @t
}}
!llvm.module.flags = !{{{flags}}}
!0 = !{{i32 8, !"PIC Level", i32 2}}
!1 = !{{i32 7, !"PIE Level", i32 2}}"#
        );
        let text = Sandbox::new().rivus_reading(&["build", "-", "--emit", "asm"], source.as_bytes()).exited(0).stdout;
        assert_eq!((text.contains("@TLSGD"), text.contains("@GOTTPOFF")), (is_dynamic, !is_dynamic), "{source}");
    }
}

#[test]
fn only_plain_stubs_go_through_the_assembler_alone() {
    let cases = [
        ("mov $$42, %ebx; mov %ebx, $0", true),
        ("mov answer(%rip), $0", false),
        ("mov $$42, $0; .globl mark; mark:", false),
        ("mov $$42, $0; .pushsection .remarks; .byte 1; .popsection", false),
        ("mov $$42, $0; .cfi_undefined %rax", false),
    ];
    for (template, is_plain) in cases {
        let mut sandbox = Sandbox::new();
        let spy = sandbox.path("spy");
        sandbox.write("spy", "#!/bin/sh\ntee -a seen.s | as \"$@\"\n");
        assert!(Command::new("chmod").arg("+x").arg(&spy).status().unwrap().success());
        sandbox.environment.push(("RIVUS_AS", spy.display().to_string()));
        let source = format!(
            "@answer = global i32 42\ndefine i32 @main() {{\n  %x = call i32 asm \"{template}\", \"=r,~{{rbx}}\"()\n  ret i32 %x\n}}"
        );
        sandbox.rivus_reading(&["build", "-", "-o", "main.o"], source.as_bytes()).exited(0);
        assert_eq!(!sandbox.text("seen.s").contains("\nmain:"), is_plain, "{template}");

        assert_eq!(sandbox.link_and_run(&["main.o"]).status, Some(42), "{template}");
        let object = sandbox.path("main.o");
        let frames = Command::new("readelf").arg("--debug-dump=frames").arg(object).output().unwrap().stdout;
        assert!(String::from_utf8_lossy(&frames).contains("DW_CFA_offset: r3 (rbx) at cfa-16"), "{template}");
    }
}

#[test]
fn operands_of_assembly_go_to_memory_when_registers_run_short() {
    let clobbers = "ax cx dx si di r8 r9 r10 r11 r12 r13 r14 r15".split(' ').map(|name| format!(",~{{{name}}}"));
    let source = format!(
        r#"define i32 @main() {{
  %bytes = alloca i32
  store i32 50462976, ptr %bytes ; The bytes 0, 1, 2 and 3.
  %third = getelementptr i8, ptr %bytes, i64 2
  %other = alloca i32
  call void asm "mov $3, %eax; mov %al, $0; add $4, %eax; mov %al, $1; imul $5, %eax; mov %eax, $2",
      "=*&imr,=*&rm,=*imr,rm,rm,rm{}"(ptr elementtype(i8) %bytes, ptr elementtype(i8) %third,
      ptr elementtype(i32) %other, i32 5, i32 2, i32 6)
  %written = load i32, ptr %bytes
  %is_right = icmp eq i32 %written, 50790661 ; 5, 1, 7 and 3.
  %product = load i32, ptr %other
  %status = select i1 %is_right, i32 %product, i32 1
  ret i32 %status
}}"#,
        clobbers.collect::<String>()
    );
    Sandbox::new().rivus_reading(&["run", "-"], source.as_bytes()).exited(42);
}

#[test]
fn a_huge_tangled_function_computes_the_right_result() {
    const STATES: usize = 4500;
    let mut source = "define i32 @main() {\n  %sum = alloca i32\n  %left = alloca i32\n".to_owned();
    source += "  store i32 1, ptr %sum\n  store i32 20000, ptr %left\n  br label %state0\n";
    // The states are stored in another order than any walk takes.
    for n in (0..STATES).map(|place| place * 1777 % STATES) {
        source += &format!(
            "state{n}:\n  %a{n} = load i32, ptr %sum\n  %b{n} = mul i32 %a{n}, 1103515245\n  %c{n} = add i32 %b{n}, {n}\n\
             store i32 %c{n}, ptr %sum\n  %d{n} = load i32, ptr %left\n  %e{n} = sub i32 %d{n}, 1\n\
             store i32 %e{n}, ptr %left\n  %f{n} = icmp eq i32 %e{n}, 0\n  br i1 %f{n}, label %done, label %move{n}\n\
             move{n}:\n  %g{n} = icmp slt i32 %c{n}, 0\n  br i1 %g{n}, label %state{}, label %state{}\n",
            (n + 1) % STATES,
            (n * 11 + 5) % STATES
        );
    }
    source += "done:\n  %all = load i32, ptr %sum\n  %status = lshr i32 %all, 26\n  ret i32 %status\n}\n";
    let (mut state, mut sum) = (0, 1i32);
    for _ in 0..20000 {
        sum = sum.wrapping_mul(1103515245).wrapping_add(state as i32);
        state = if sum < 0 { state + 1 } else { state * 11 + 5 } % STATES;
    }
    for level in ["-O0", "-O1", "-O2"] {
        Sandbox::new().rivus_reading(&["run", "-", level], source.as_bytes()).exited((sum as u32 >> 26) as i32);
    }
}
