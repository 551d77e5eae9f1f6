//! `rivus run`.

use std::fs;

use crate::support::*;

#[test]
fn the_program_gets_its_arguments_and_sets_the_status() {
    for mode in ["-O0", "-O1", "-O2", "--cpu=x86-64-v2", "--interpret"] {
        assert_eq!(Sandbox::new().rivus(&["run", SUM, mode, "--", "one", "-O3"]).exited(26).stdout, "one\n-O3\n");
    }
}

#[test]
fn the_interpreter_reports_undefined_behaviour() {
    let text = b"rivus cfg 1\nfunc @main(i32) -> i32 {\nb0(v0: i32):\nv1 = sub v0, 1\nv2 = udiv v0, v1\nreturn v2\n}";
    let stderr = Sandbox::new().rivus_reading(&["run", "-", "-O0", "--interpret"], text).exited(1).stderr;
    assert_eq!(stderr, "error: <stdin>: undefined behaviour: division by zero, in `main`\n");
}

#[test]
fn a_module_without_main_is_refused() {
    for mode in ["-O2", "--interpret"] {
        assert!(Sandbox::new().rivus_reading(&["run", "-", mode], b"rivus cfg 1").exited(1).stderr.contains("main"));
    }
}

#[test]
fn a_library_supplies_symbols() {
    let sandbox = Sandbox::new();
    sandbox.write("answer.c", "int answer(void) { return 42; }");
    sandbox.cc(&["-shared", "-fPIC", "answer.c", "-o", "libanswer.so"]);
    let text = "rivus cfg 1\nfunc @answer() -> i32\nfunc @main() -> i32 {\nb0:\nv0 = call @answer()\nreturn v0\n}";
    sandbox.write("main.riv", text);

    sandbox.rivus(&["run", "main.riv", "-l", "./libanswer.so", "-lm"]).exited(42);
    assert_eq!(sandbox.rivus(&["run", "main.riv"]).exited(1).stderr, "error: main.riv: undefined symbol: answer\n");
    assert!(
        sandbox.rivus(&["run", "main.riv", "-l", "./absent.so"]).exited(1).stderr.starts_with("error: -l ./absent.so")
    );
}

#[test]
fn the_interpreter_has_the_mathematics_library() {
    let picture = |mode| Sandbox::new().rivus(&["run", RAYTRACE, mode, "--", "12"]).exited(0).stdout;
    assert_eq!(picture("--interpret"), picture("-O2"));
}

#[test]
fn perf_can_find_the_names_of_functions() {
    let script = r#"echo $$; exec "$0" run "$1" -O0 --perf-map"#;
    let process = Sandbox::new().shell(script, SUM).exited(26).stdout;
    let path = format!("/tmp/perf-{}.map", process.lines().next().unwrap());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    let main = map.lines().find_map(|line| line.strip_suffix(" main")).unwrap_or_else(|| panic!("{map}"));
    assert!(main.split(' ').map(|number| usize::from_str_radix(number, 16).is_ok_and(|it| it > 0)).eq([true; 2]));
}
