//! Finding faults in passes. When `AS_RIVUS` is set, this program is a `rivus` command with faulty passes.

#[path = "../examples/planted_faults.rs"]
mod planted_faults;
#[path = "cli/support.rs"]
#[expect(dead_code, reason = "the other tests use the rest")]
mod support;

use std::fs;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use rivus::cfg::Function;
use support::*;

fn main() -> ExitCode {
    if std::env::var_os("AS_RIVUS").is_some() {
        return planted_faults::main();
    }
    macro_rules! trials {
        ($($test:ident),*) => { vec![$(Trial::test(stringify!($test), || Ok($test()))),*] };
    }
    let trials = trials![
        a_panic_names_each_function_and_leaves_a_reproducer,
        a_crash_leaves_the_input_of_its_pass,
        verification_names_the_pass_and_is_replayed,
        bisection_finds_a_miscompilation,
        a_failing_program_is_reduced,
        a_reduction_needs_a_test_that_succeeds_in_time
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn faulty() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.program = std::env::current_exe().unwrap();
    sandbox.environment.push(("AS_RIVUS", "1".to_owned()));
    sandbox
}

/// What each error says after the name of the file.
fn errors(stderr: &str) -> Vec<&str> {
    stderr.lines().filter_map(|line| Some(line.strip_prefix("error: ")?.split_once(": ")?.1)).collect()
}

fn reproducer(stderr: &str) -> &str {
    stderr.trim_end().rsplit_once("run: rivus build ").unwrap().1
}

fn a_panic_names_each_function_and_leaves_a_reproducer() {
    let sandbox = faulty();
    let first =
        sandbox.rivus(&["build", RAYTRACE, "--passes", "sroa,rvsdg(),crash,clean", "-o", "out.o"]).exited(1).stderr;
    assert!(
        errors(&first).len() > 1 && errors(&first)[0].starts_with("pass `crash` panicked on function `"),
        "{first}"
    );
    assert_eq!(first.matches("panicked at").count(), errors(&first).len());
    assert!(!sandbox.path("out.o").exists());

    let text = fs::read_to_string(reproducer(&first)).unwrap();
    assert!(text.starts_with("; rivus reproducer: -O2 --passes=crash\nrivus cfg 1"));
    assert_eq!(errors(&sandbox.rivus(&["build", reproducer(&first)]).exited(1).stderr), errors(&first));
    sandbox.rivus(&["build", reproducer(&first), "--passes", "clean"]).exited(0);
}

fn a_crash_leaves_the_input_of_its_pass() {
    for (pass, jobs) in [("overflow", "-j1"), ("overflow", "-j2"), ("abort", "-j1")] {
        let outcome = faulty().rivus(&["build", SUM, jobs, "--print-on-crash", "--passes", &format!("sroa,{pass}")]);
        let (_, report) = outcome.stderr.split_once(&format!("error: pass `{pass}` crashed on @")).unwrap();
        let (function, text) = report.split_once(',').unwrap();
        assert!(outcome.status.is_none() && text.contains(&format!("func @{function}(")), "{report}");
    }
    assert_eq!(faulty().rivus(&["run", SUM, "--print-on-crash"]).exited(26).stderr, "");
}

fn verification_names_the_pass_and_is_replayed() {
    let sandbox = faulty();
    let input = fs::read(SUM).unwrap();
    let args = ["build", "-", "--emit", "cfg", "--passes", "clean,corrupt,clean", "--verify-each"];
    let first = sandbox.rivus_reading(&args, &input).exited(1).stderr;
    for stderr in [&first, &sandbox.rivus(&["build", reproducer(&first)]).exited(1).stderr] {
        assert!(errors(stderr)[0].starts_with("pass `corrupt` broke function `scale`"), "{stderr}");
    }
}

fn bisection_finds_a_miscompilation() {
    let sandbox = faulty();
    let passes = "sroa,rvsdg(inline,cne),miscompile,clean";
    let run = |limit: &usize| sandbox.rivus(&["run", SUM, "--passes", passes, "--bisect", &limit.to_string()]);
    let first_bad = Vec::from_iter(0..100).partition_point(|limit| run(limit).status == Some(26));
    assert!(run(&first_bad).stderr.contains(&format!("bisect: running {first_bad}: miscompile on @sum\n")));
}

fn a_failing_program_is_reduced() {
    let mut sandbox = faulty();
    sandbox.environment.push(("FAULTY", sandbox.program.display().to_string()));
    let test = r#""$FAULTY" build {} -j1 --emit cfg --passes sroa,crash 2>&1 | grep 'a planted fault'"#;
    sandbox.rivus(&["reduce", RAYTRACE, "--test", test, "-o", "small.riv"]).exited(0);
    assert_eq!(sandbox.files(), ["small.riv"]);

    let text = fs::read_to_string(sandbox.path("small.riv")).unwrap();
    let module = rivus::cfg::text::parse_module(&text).unwrap();
    assert!(module.functions().map(Function::size).sum::<usize>() < 10, "{text}");
    assert!(
        sandbox.rivus(&["build", "small.riv", "--passes", "sroa,crash"]).exited(1).stderr.contains("a planted fault")
    );
}

fn a_reduction_needs_a_test_that_succeeds_in_time() {
    for test in ["grep absent", "sleep 60; true"] {
        let stderr = faulty().rivus(&["reduce", SUM, "--timeout", "1", "--test", test]).exited(1).stderr;
        assert!(stderr.contains("the test does not succeed on the input itself"), "{stderr}");
    }
}
