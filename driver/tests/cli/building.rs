//! `rivus build`: inputs, outputs and errors.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::process::Command;

use crate::support::*;

#[test]
fn an_object_is_named_after_its_input_and_links() {
    let sandbox = Sandbox::new();
    sandbox.rivus(&["build", SUM]).exited(0);
    sandbox.rivus(&["build", SUM, "--emit", "asm", "-o", "sum.s"]).exited(0);
    assert_eq!(sandbox.files(), ["sum.o", "sum.s"]);
    for input in ["sum.o", "sum.s"] {
        assert!(
            Command::new("cc").arg(sandbox.path(input)).arg("-o").arg(sandbox.path("sum")).status().unwrap().success()
        );
        assert_eq!(Command::new(sandbox.path("sum")).status().unwrap().code(), Some(26));
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let sandbox = Sandbox::new();
    let object = |jobs| {
        sandbox.rivus(&["build", RAYTRACE, jobs, "-o", "out.o"]).exited(0);
        fs::read(sandbox.path("out.o")).unwrap()
    };
    assert!(object("-j1") == object("-j5"));
}

#[test]
fn either_text_form_comes_back_in_through_a_pipe() {
    let sandbox = Sandbox::new();
    for kind in ["cfg", "rvsdg"] {
        let text = sandbox.rivus(&["build", SUM, "--emit", kind]).exited(0).stdout;
        assert!(text.starts_with(&format!("rivus {kind} 1")) && !text.contains("@scale"), "{text}");
        assert_eq!(
            sandbox.rivus_reading(&["build", "-", "-O0", "--emit", kind], text.as_bytes()).exited(0).stdout,
            text
        );
        sandbox.rivus_reading(&["run", "-"], text.as_bytes()).exited(26);
    }
    sandbox.rivus_reading(&["run", "-"], b"; a comment\ndefine i32 @main() {\n  ret i32 9\n}\n").exited(9);
    let dot = |only| sandbox.rivus(&["build", SUM, "--emit", "dot", only]).exited(0).stdout;
    assert!(dot("-O2").starts_with("digraph") && dot("-O2").contains("lambda @main"));
    assert!(dot("--only=sum").contains("lambda @sum") && !dot("--only=sum").contains("lambda @main"));
}

#[test]
fn passes_replaces_the_mid_end() {
    let emit = |passes| Sandbox::new().rivus(&["build", SUM, "--emit", "cfg", "--passes", passes]).exited(0).stdout;
    assert!(emit("").contains("slot0"));
    assert!(!emit("sroa,hoist").contains("slot0") && emit("sroa,hoist").contains("call @scale"));
    assert!(!emit("rvsdg(inline)").contains("call @scale"));
    assert_eq!(emit("O2"), Sandbox::new().rivus(&["build", SUM, "--emit", "cfg"]).stdout);
    assert!(Sandbox::new().rivus(&["build", SUM, "--emit", "cfg", "--disable", "inline"]).stdout.contains(" @scale(v"));
}

#[test]
fn bad_input_gives_one_message_and_no_file() {
    let cases: [(&str, &[u8], &str); 5] = [
        ("a.riv", b"rivus cfg 1\n\nfunc @f() {\nb0:\n    explode\n}\n", "error: a.riv:5:5: "),
        ("a.riv", b"rivus cfg 1\n\xff", "error: a.riv:2:1: the text is not UTF-8"),
        ("a.riv", b"", "error: a.riv:1:1: expected `rivus cfg 1`"),
        ("a.ll", b"define void @f() {\n  explode\n}\n", "error: a.ll:2:"),
        ("a.txt", b"", "error: a.txt: unsupported kind of file"),
    ];
    for (name, text, start) in cases {
        let sandbox = Sandbox::new();
        fs::write(sandbox.path(name), text).unwrap();
        let stderr = sandbox.rivus(&["build", name, "-o", "out.o"]).exited(1).stderr;
        assert!(stderr.starts_with(start) && stderr.lines().count() == 1, "{stderr}");
        assert_eq!(sandbox.files(), [name]);
    }
    assert!(Sandbox::new().rivus(&["build", "missing.ll"]).exited(1).stderr.starts_with("error: missing.ll: No such"));
    assert!(Sandbox::new().rivus(&["build", SUM, "-o", "no/out.o"]).exited(1).stderr.starts_with("error: no/out.o: "));
}

#[test]
fn bad_usage_exits_with_two() {
    for (args, message) in [
        (&["--passes", "sroa,hiost"][..], "unknown pass `hiost`; did you mean `hoist`?"),
        (&["--passes", "rvsdg(hoist"], "expected `,` or `)`"),
        (&["--print-after", "srao"], "did you mean `sroa`?"),
        (&["--only", "nothing"], "does not define `nothing`"),
        (&["--disable", "to-cfg"], "mandatory"),
        (&["-O3"], "invalid value '3'"),
        (&["-j0"], "invalid value '0'"),
        (&["--emit", "exe"], "possible values"),
        (&["-o", SUM, "--passes", "no-such-pass"], "is both the input and the output"),
    ] {
        let sandbox = Sandbox::new();
        let stderr = sandbox.rivus(&[&["build", SUM], args].concat()).exited(2).stderr;
        assert!(stderr.contains(message) && sandbox.files().is_empty(), "{stderr}");
    }
    Sandbox::new().rivus(&[]).exited(2);
}

#[test]
fn pipes_and_links_are_written_through() {
    let sandbox = Sandbox::new();
    assert!(Command::new("mkfifo").arg(sandbox.path("pipe")).status().unwrap().success());
    let reader = std::thread::spawn({
        let pipe = sandbox.path("pipe");
        move || fs::read(pipe).unwrap()
    });
    sandbox.rivus(&["build", SUM, "-o", "pipe"]).exited(0);
    assert!(sandbox.path("pipe").metadata().unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap().starts_with(b"\x7fELF"));

    std::os::unix::fs::symlink("target.o", sandbox.path("link.o")).unwrap();
    sandbox.rivus(&["build", SUM, "-o", "link.o"]).exited(0);
    assert!(sandbox.path("link.o").is_symlink() && sandbox.path("target.o").is_file());
}

#[test]
fn a_missing_clang_is_named() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("a.c"), "int main() {}").unwrap();
    assert!(sandbox.rivus(&["build", "a.c"]).exited(1).stderr.contains("absent-clang: No such file"));
}

#[test]
fn an_object_replaces_the_earlier_one_and_leaves_nothing_else() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("out.o"), "earlier").unwrap();
    let files = || fs::read_dir(sandbox.path(".")).unwrap().count();
    let before = files();
    assert_eq!(sandbox.rivus(&["build", RAYTRACE, "-o", "out.o"]).status, Some(0));
    assert!(fs::read(sandbox.path("out.o")).unwrap().starts_with(b"\x7fELF"));
    assert_eq!(files(), before);
}

#[test]
fn an_interrupted_build_leaves_the_earlier_output() {
    // A signal ends the first command between two passes, and the second when it has written part of the object.
    let during_passes = r#"exec "$0" build "$1" -o out.o -j1 --exec-on-change "kill -KILL $$; :""#;
    let while_writing = r#"ulimit -c 0; ulimit -f 1; exec "$0" build "$1" -o out.o"#;
    for script in [during_passes, while_writing] {
        let mut sandbox = Sandbox::new();
        fs::write(sandbox.path("out.o"), "earlier").unwrap();
        sandbox.program = "sh".into();
        let outcome = sandbox.rivus(&["-c", script, env!("CARGO_BIN_EXE_rivus"), RAYTRACE]);
        assert_eq!(outcome.status, None, "{script} was not interrupted: {}", outcome.stderr);
        assert_eq!(fs::read_to_string(sandbox.path("out.o")).unwrap(), "earlier");
    }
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
fn the_allocation_checker_does_not_hang_on_many_parameters() {
    // The limit is on processor time, and far above what anything less than cubic takes.
    let script = r#"ulimit -t 10; exec "$0" build "$1" -O1 --verify-each"#;
    let input = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/many-parameters.ll");
    let mut sandbox = Sandbox::new();
    sandbox.program = "sh".into();
    sandbox.rivus(&["-c", script, env!("CARGO_BIN_EXE_rivus"), input]).exited(0);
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
        fs::write(&spy, "#!/bin/sh\ntee -a seen.s | as \"$@\"\n").unwrap();
        assert!(Command::new("chmod").arg("+x").arg(&spy).status().unwrap().success());
        sandbox.environment.push(("RIVUS_AS", spy.display().to_string()));
        let source = format!(
            "@answer = global i32 42\ndefine i32 @main() {{\n  %x = call i32 asm \"{template}\", \"=r,~{{rbx}}\"()\n  ret i32 %x\n}}"
        );
        sandbox.rivus_reading(&["build", "-", "-o", "main.o"], source.as_bytes()).exited(0);
        assert_eq!(!fs::read_to_string(sandbox.path("seen.s")).unwrap().contains("\nmain:"), is_plain, "{template}");

        let (object, program) = (sandbox.path("main.o"), sandbox.path("main"));
        assert!(Command::new("cc").arg(&object).arg("-o").arg(&program).status().unwrap().success());
        assert_eq!(Command::new(program).status().unwrap().code(), Some(42), "{template}");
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
