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
        sandbox.link_and_run(&[input]).exited(26);
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let sandbox = Sandbox::new();
    let object = |jobs| {
        sandbox.rivus(&["build", RAYTRACE, jobs, "-o", "out.o"]).exited(0);
        sandbox.bytes("out.o")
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
    let cfg = |args: &[&str]| Sandbox::new().rivus(&[&["build", SUM, "--emit", "cfg"], args].concat()).exited(0).stdout;
    let emit = |passes| cfg(&["--passes", passes]);
    assert!(emit("").contains("slot0"));
    assert!(!emit("sroa,hoist").contains("slot0") && emit("sroa,hoist").contains("call @scale"));
    assert!(!emit("rvsdg(inline)").contains("call @scale"));
    assert_eq!(emit("O2"), cfg(&[]));
    assert!(cfg(&["--disable", "inline"]).contains(" @scale(v"));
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
        sandbox.write(name, text);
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
    sandbox.write("a.c", "int main() {}");
    assert!(sandbox.rivus(&["build", "a.c"]).exited(1).stderr.contains("absent-clang: No such file"));
}

#[test]
fn an_object_replaces_the_earlier_one_and_leaves_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.write("out.o", "earlier");
    sandbox.rivus(&["build", RAYTRACE, "-o", "out.o"]).exited(0);
    assert!(sandbox.bytes("out.o").starts_with(b"\x7fELF"));
    assert_eq!(sandbox.files(), ["out.o"]);
}

#[test]
fn an_interrupted_build_leaves_the_earlier_output() {
    // A signal ends the first command between two passes, and the second when it has written part of the object.
    let during_passes = r#"exec "$0" build "$1" -o out.o -j1 --exec-on-change "kill -KILL $$; :""#;
    let while_writing = r#"ulimit -c 0; ulimit -f 1; exec "$0" build "$1" -o out.o"#;
    for script in [during_passes, while_writing] {
        let sandbox = Sandbox::new();
        sandbox.write("out.o", "earlier");
        let outcome = sandbox.shell(script, RAYTRACE);
        assert_eq!(outcome.status, None, "{script} was not interrupted: {}", outcome.stderr);
        assert_eq!(sandbox.text("out.o"), "earlier");
    }
}
