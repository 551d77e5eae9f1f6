//! Objects and assembly text, linked with C by the system's tools.

use crate::compile_text;
use rivus_backend_x64::output::{Error, write_assembly, write_for_assembler, write_object};
use std::fs;
use std::process::Command;

/// Links the module with a C program, from an object and from text, directly and as a shared library if it may be one.
/// The program must exit with 0.
fn check(source: &str, program: &str, may_be_shared: bool) {
    let (symbols, functions) = compile_text(source, false);
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("module.o"), write_object(&symbols, &functions).unwrap()).unwrap();
    fs::write(folder.path().join("module.s"), write_assembly(&symbols, &functions).unwrap()).unwrap();
    fs::write(folder.path().join("main.c"), program).unwrap();
    let run = |program: &str, args: &[&str]| {
        let output = Command::new(program).args(args).current_dir(&folder).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{program} {args:?}: {output:?}");
    };
    for module in ["module.o", "module.s"] {
        let mut inputs = vec![module];
        if may_be_shared {
            run("cc", &["-shared", "-Wl,-z,text", module, "-o", "module.so"]);
            inputs.push("./module.so");
        }
        for input in inputs {
            run("cc", &["-fcommon", "-Wl,-z,text", "main.c", input, "-o", "main"]);
            run(folder.path().join("main").to_str().unwrap(), &[]);
        }
    }
}

#[test]
fn other_objects_can_replace_what_is_weak_or_exported() {
    let source = r#"
        func @never_defined() hidden
        data @shared common align 4 = {zero 4}
        data @own thread_local align 4 = {"\03", zero 3}
        data @theirs thread_local align 4 size 4
        func @hook() -> i32 weak {
        b0:
            return 1000
        }
        func @sum() -> i32 {
        b0:
            v0: i32 = call @hook()
            v1: i32 = load @shared
            v2: ptr = threadaddr @own
            v3: i32 = load v2
            v4: ptr = threadaddr @theirs
            v5: i32 = load v4
            v6: i32 = add v0, v1
            v7: i32 = add v3, v5
            v8: i32 = add v6, v7
            return v8
        }"#;
    let program = "
        int shared, sum(void);
        _Thread_local int theirs = 4000;
        extern _Thread_local int own;
        int hook(void) { return 100; }
        int main(void) { shared = 20; own++; return sum() != 4124; }";
    check(source, program, true);
}

#[test]
fn names_and_contents_stay_text() {
    let names = ["a b", "x#y", "$0", "rax", "1f", "a+1", "a%b", "(c)", "-", "/*", "it's", ".L0_0", ".L1_0", "é", "a:"];
    let mut source = String::new();
    for (index, name) in names.iter().enumerate() {
        let (next, value) = (names.get(index + 1).unwrap_or(&"end"), index + 1);
        source += &format!(
            r#"func @"{name}"() -> i32 {{
            b0:
                v0: ptr = load @"{name} pointer"
                v1: i32 = load v0
                v2: i32 = call @"{next}"()
                v3: i32 = add v1, v2
                return v3
            }}
            data @"{name} value" internal section "{name} section" = {{"\{value:02x}", zero 3}}
            data @"{name} pointer" = {{@"{name} value"}}
            "#
        );
    }
    source += r#"
        func @end() -> i32
        alias @start = @"a b"
        data @text read_only = {"\22\0a.error \5c1\ff", zero 1}"#;
    let program = r#"
        #include <string.h>
        extern const char text[];
        int start(void), end(void) __attribute__((weak));
        int end(void) { return 0; }
        int main(void) { return start() != 120 || strcmp(text, "\"\n.error \\1\xff"); }"#;
    check(&source, program, false);
}

#[test]
fn names_that_the_assembler_would_misread_are_only_written_to_objects() {
    for name in [r"a\0a.error", r"a\22", r"a\5c", "a;b", "a,b", "a@PLT", "%rax", "."] {
        let (symbols, functions) = compile_text(&format!(r#"data @"{name}" = {{zero 1}}"#), false);
        assert!(matches!(write_assembly(&symbols, &functions), Err(Error::BadName(_))));
        write_object(&symbols, &functions).unwrap();
    }
}

#[test]
fn code_and_variables_cannot_share_a_section() {
    let source = "func @f() section \"both\" {\nb0:\nreturn\n}\ndata @v section \"both\" = {zero 1}";
    let (symbols, functions) = compile_text(source, false);
    let error = write_object(&symbols, &functions).unwrap_err();
    assert_eq!(error.to_string(), "`v` is not the kind of thing that the section `both` holds");
}

#[test]
fn an_object_of_a_gigabyte_is_refused_before_it_is_built() {
    let too_large = [
        ("data @a section \"own\" = {zero 2000000000}", "own"),
        ("data @a read_only = {zero 600000000}\ndata @b = {\"b\", zero 600000000}", ".data"),
        ("data @a align 1073741824 = {zero 1}", ".bss"),
        ("func @f() align 1073741824 {\nb0:\nreturn\n}", ".text"),
    ];
    for (source, culprit) in too_large {
        let (symbols, functions) = compile_text(source, false);
        for error in [write_object(&symbols, &functions).err(), write_for_assembler(&symbols, &functions).err()] {
            assert!(matches!(&error, Some(Error::ObjectTooLarge(section)) if section == culprit), "{error:?}");
        }
        assert!(write_assembly(&symbols, &functions).unwrap().len() < 1000);
    }
    let (symbols, functions) = compile_text("data @a = {zero 2000000000}", false);
    assert!(write_object(&symbols, &functions).unwrap().len() < 1000);
}

#[test]
fn an_alias_of_a_common_symbol_is_refused() {
    let (symbols, functions) = compile_text("data @d common = {zero 4}\nalias @a = @d", false);
    assert!(matches!(write_object(&symbols, &functions), Err(Error::AliasOfCommon(name)) if name == "a"));
}
