//! Finding faults in passes. When `AS_RIVUS` is set, this program is a `rivus` command with faulty passes.

#[path = "../examples/planted_faults.rs"]
#[expect(dead_code, reason = "it has a `main` of its own")]
mod planted_faults;
#[path = "cli/support.rs"]
#[expect(dead_code, reason = "the other tests use the rest")]
mod support;

use std::fs;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use rivus::cfg::{Function, Symbols};
use rivus::pass_manager::{Analysis, Changed, Context, Details, Remark};
use support::*;

fn main() -> ExitCode {
    if std::env::var_os("AS_RIVUS").is_some() {
        return rivus::cli::main(registry());
    }
    macro_rules! trials {
        ($($test:ident),*) => { vec![$(Trial::test(stringify!($test), || Ok($test()))),*] };
    }
    let trials = trials![
        a_panic_names_each_function_and_leaves_a_reproducer,
        a_crash_names_its_cause_and_leaves_a_reproducer,
        a_crash_leaves_the_input_of_its_pass,
        remarks_are_filtered_by_hotness,
        verification_names_the_pass_and_is_replayed,
        bisection_finds_a_miscompilation,
        a_failing_program_is_reduced,
        a_reduction_needs_a_test_that_succeeds_in_time
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// An analysis that ends the process.
struct Doom;

impl Analysis<Symbols> for Doom {
    type Form = Function;
    type Output = ();
    const NAME: &'static str = "doom";

    fn compute(_: &Function, _: &mut Context<'_, Symbols>) {
        std::process::abort()
    }
}

fn registry() -> rivus::Registry {
    let mut registry = planted_faults::registry();
    registry.pass_fn("ask", "", |function: &mut Function, cx| {
        cx.analysis::<Doom>(function);
        Ok(Changed::Nothing)
    });
    registry.pass_fn("gossip", "", |_: &mut Function, cx| {
        cx.remark(Remark::Analysis, "unknown");
        for count in [10, 1000] {
            let details = Details { arguments: &[(Details::HOTNESS, &count)], ..Details::default() };
            cx.remark_with(Remark::Analysis, details, "known");
        }
        Ok(Changed::Nothing)
    });
    if std::env::var_os("FATAL_VERIFIER").is_some() {
        let verify =
            |it: &Function, _: &Symbols, _| if it.insts().count() == 0 { std::process::abort() } else { Ok(()) };
        registry.form::<Function>("cfg").verify(verify);
    }
    registry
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

fn a_crash_names_its_cause_and_leaves_a_reproducer() {
    let mut sandbox = faulty();
    sandbox.environment.push(("FATAL_VERIFIER", "1".to_owned()));
    for (input, jobs, options, culprit) in [
        (RAYTRACE, "-j1", "--passes sroa,overflow", "pass `overflow` crashed on @main (SIGSEGV"),
        (RAYTRACE, "-j3", "--passes sroa,overflow", "pass `overflow` crashed on @"),
        (SUM, "-j1", "--passes ask", "the analysis `doom`, working for pass `ask`, crashed on @scale (SIGABRT)"),
        (
            SUM,
            "-j1",
            "--passes repeat(corrupt) --verify-each",
            "the verifier, working for pass `corrupt`, crashed on @",
        ),
    ] {
        let first = sandbox.rivus(&Vec::from_iter(["build", input, jobs].into_iter().chain(options.split(' '))));
        let again = sandbox.rivus(&["build", reproducer(&first.stderr), jobs]);
        for Outcome { status, stderr, .. } in [&first, &again] {
            assert!(status.is_none() && errors(stderr)[0].starts_with(culprit), "{stderr}");
        }
    }
}

fn a_crash_leaves_the_input_of_its_pass() {
    for (pass, jobs) in [("overflow", "-j1"), ("overflow", "-j2"), ("abort", "-j1"), ("ask", "-j1")] {
        let outcome = faulty().rivus(&["build", SUM, jobs, "--print-on-crash", "--passes", &format!("sroa,{pass}")]);
        let (_, report) = outcome.stderr.split_once("crashed on @").unwrap();
        let (function, text) = report.split_once(' ').unwrap();
        assert!(outcome.status.is_none() && text.contains(&format!("func @{function}(")), "{report}");
    }
    assert_eq!(faulty().rivus(&["run", SUM, "--print-on-crash"]).exited(26).stderr, "");
}

fn remarks_are_filtered_by_hotness() {
    let remarks = |least| {
        let args =
            ["build", SUM, "--passes", "gossip", "--only", "sum", "--remarks=gossip", "--remarks-hotness", least];
        faulty().rivus(&args).exited(0).stderr
    };
    assert_eq!(remarks("11"), "remark: @sum: gossip analysis: known (hotness 1000)\n");
    assert_eq!((remarks("10").lines().count(), remarks("0").lines().count()), (2, 3));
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

    let text = sandbox.text("small.riv");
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
