//! `--profile-generate`, `--profile-use` and `rivus profile`.

use std::fs;
use std::process::Command;

use crate::support::*;

const COUNTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/counted.riv");
const PLAIN: &[&str] = &[];
const WITH_THREADS: &[&str] = &["x"];
const WITH_FORKS: &[&str] = &["x", "x"];

/// The count of each block of a function, from the report.
fn counts(sandbox: &Sandbox, profile: &str, function: &str) -> Vec<u64> {
    let report = sandbox.rivus(&["profile", profile]).exited(0).stdout;
    let part = report.split("\n\n").find(|part| part.starts_with(&format!("{function}:"))).expect(&report);
    part.lines().skip(1).map(|line| line.split_whitespace().nth(1).unwrap().parse().unwrap()).collect()
}

/// Runs `counted.riv`, which takes its mode from the number of its arguments.
fn trained(mode: &[&str]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.environment.push(("RIVUS_PROFILE", "counts".into()));
    sandbox.rivus(&[&["run", COUNTED, "--profile-generate", "--"], mode].concat()).exited(0);
    sandbox
}

#[test]
fn runs_add_up_at_every_level() {
    let sandbox = trained(PLAIN);
    assert_eq!(counts(&sandbox, "counts", "spin"), [1, 10, 1]);
    for level in ["-O0", "-O1"] {
        sandbox.rivus(&["run", COUNTED, level, "--profile-generate", "--verify-each"]).exited(0);
    }
    assert_eq!(counts(&sandbox, "counts", "spin"), [3, 30, 3]);
}

#[test]
fn threads_lose_no_count() {
    assert_eq!(counts(&trained(WITH_THREADS), "counts", "spin"), [3, 2_000_010, 3]);
}

#[test]
fn a_fork_neither_doubles_nor_loses_counts() {
    // Ten trips before the fork, 100 in a child that calls `exit`, and 1000 in one that calls `_exit`.
    assert_eq!(counts(&trained(WITH_FORKS), "counts", "spin"), [3, 1110, 3]);
}

#[test]
fn objects_and_processes_share_a_file() {
    let sandbox = Sandbox::new();
    let early =
        b"rivus cfg 1\nfunc @early() internal {\nb0:\nreturn\n}\nconstructor @early priority 101\ndestructor @early";
    sandbox.write("early.riv", early);
    sandbox.rivus(&["cc", "-O2", "-fprofile-generate=out", "-c", COUNTED, "early.riv"]).exited(0);
    sandbox.cc(&["counted.o", "early.o", "-o", "program"]);
    let start = |_| Command::new(sandbox.path("program")).env_remove("RIVUS_PROFILE").spawn().unwrap();
    for mut process in [(); 8].map(start) {
        assert!(process.wait().unwrap().success());
    }
    assert_eq!(counts(&sandbox, "out/default.rivprof", "spin"), [8, 80, 8]);
    assert_eq!(counts(&sandbox, "out/default.rivprof", "early"), [16]);
    assert_eq!(sandbox.rivus(&["cc", "-O2", "-fprofile-use=out", "-c", COUNTED]).exited(0).stderr, "");
}

#[test]
fn counts_become_calls_weights_and_direct_calls() {
    let sandbox = trained(PLAIN);
    let built = sandbox.rivus(&["build", COUNTED, "--profile-use=counts", "-O0", "--emit=cfg"]).exited(0);
    assert_eq!(built.stderr, "");
    for expected in ["calls 10 {", "weight 9", "icmp eq v0, @step", "call @step(", "calls 0 {"] {
        assert!(built.stdout.contains(expected), "no `{expected}` in\n{}", built.stdout);
    }
    // The threads call another function through the pointer.
    sandbox.rivus(&["run", COUNTED, "--profile-use=counts", "--verify-each", "--", "x"]).exited(0);
}

#[test]
fn a_stale_profile_is_named_and_left_unused() {
    let sandbox = trained(PLAIN);
    let changed = fs::read_to_string(COUNTED).unwrap().replace("icmp ult", "icmp ne").replace("@leap", "@jump");
    let built = sandbox.rivus_reading(&["build", "-", "--profile-use=counts", "-O0", "--emit=cfg"], changed.as_bytes());
    let Outcome { stdout, stderr, .. } = built.exited(0);
    assert!(
        stderr.contains("counts is stale, and is not used, for `spin`\n") && stderr.contains("lacks `jump`"),
        "{stderr}"
    );
    assert!(stdout.lines().any(|line| line.starts_with("func @spin") && !line.contains("calls")), "{stdout}");
}

#[test]
fn any_damage_is_named() {
    let sandbox = trained(PLAIN);
    let sound = sandbox.bytes("counts");
    for place in 0..sound.len() {
        let mut flipped = sound.clone();
        flipped[place] ^= 1 << (place % 8);
        for damaged in [&flipped[..], &sound[..place]] {
            let error = rivus::passes::profile::Profile::parse(damaged).unwrap_err();
            assert!(error.to_string().contains("damaged"), "{error}");
        }
    }

    // Another run does not hide it.
    let (last, rest) = sound.split_last().unwrap();
    sandbox.write("counts", [rest, &[last ^ 1]].concat());
    sandbox.rivus(&["run", COUNTED, "--profile-generate"]).exited(0);
    let stderr = sandbox.rivus(&["build", COUNTED, "--profile-use=counts"]).exited(1).stderr;
    assert!(stderr.starts_with("error: counts: the profile is damaged"), "{stderr}");
}

#[test]
fn a_file_that_is_no_profile_is_left_alone() {
    let sandbox = Sandbox::new();
    let notes = "These notes are longer than the header of a record in a profile.";
    sandbox.write("default.rivprof", notes);
    let stderr = sandbox.rivus(&["run", COUNTED, "--profile-generate"]).exited(0).stderr;
    assert_eq!(stderr, "rivus: cannot add counts to the profile default.rivprof\n");
    assert_eq!(sandbox.text("default.rivprof"), notes);
}

#[test]
fn blocks_without_counters_get_their_counts_from_the_others() {
    let text = b"rivus cfg 1
        func @main() -> i32 {
        b0:
            jump b1(0, 0)
        b1(i: i32, sum: i32):
            third = urem i, 3
            is_third = icmp eq third, 0
            branch is_third, b2, b3
        b2:
            doubled = shl sum, 1
            jump b4(doubled)
        b3:
            more = add sum, 1
            jump b4(more)
        b4(result: i32):
            next = add i, 1
            goes_on = icmp ult next, 10
            branch goes_on, b1(next, result), b5
        b5:
            return result
        }";
    let sandbox = Sandbox::new();
    sandbox.rivus_reading(&["run", "-", "--profile-generate"], text).exited(28);
    assert_eq!(counts(&sandbox, "default.rivprof", "main"), [1, 10, 4, 6, 10, 1]);
}
