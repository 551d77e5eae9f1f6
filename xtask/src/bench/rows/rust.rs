//! Rust programs, built by `cargo rivus` and by cargo: the time of a clean release build, and of a run.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Bench, costs};
use crate::bench::measured::Measured;
use crate::bench::report::Report;
use crate::bench::turns;
use crate::cargo_rivus::{copy_project, plain_cargo};
use crate::process::Run;
use crate::{tools, workspace};

/// The packages in `workloads/rust`.
const PROGRAMS: [&str; 2] = ["logs", "notes"];
const MAX_BUILD_TIME_RATIO: f64 = 0.5;
const MAX_RUN_TIME_RATIO: f64 = 1.20;

/// Seconds, first Rivus's and then LLVM's.
struct Times {
    build: [f64; 2],
    run: [f64; 2],
}

pub fn measure(bench: &Bench, report: &mut Report) {
    // Outside the checkout, cargo finds no configuration of ours.
    let take = |name| Measured::take(name, "rust", |_| times(bench, name, tempfile::tempdir()?.path()));
    let times: Measured<_> = PROGRAMS.into_iter().map(take).collect();
    for (what, seconds, limit) in [
        ("A clean release build", times.map(|times| times.build), MAX_BUILD_TIME_RATIO),
        ("A run", times.map(|times| times.run), MAX_RUN_TIME_RATIO),
    ] {
        let ratios = costs::compare(report, &format!("{what} of a Rust program, CPU seconds"), &seconds, 2);
        let target = format!("{} of a Rust program takes at most {limit} of LLVM's time", what.to_lowercase());
        report.at_most(&target, ratios.geometric_mean(), limit);
    }
}

fn times(bench: &Bench, name: &str, project: &Path) -> Result<Times> {
    copy_project(&workspace::root().join("xtask/workloads/rust"), project)?;
    plain_cargo(project, "fetch --locked").succeed()?;
    let args = format!("build --release --frozen --package {name}");
    let build = |mut cargo: Command| {
        cargo.env("RUSTFLAGS", format!("-Ctarget-cpu={}", tools::CPU)).env("RUSTC_WRAPPER", "");
        cargo.succeed().map(|build| build.cpu_time.as_secs_f64())
    };
    let build = [build(bench.rivus.cargo()?.command(project, &args))?, build(plain_cargo(project, &args))?];
    let program = |folder: &str| Command::new(project.join(folder).join(name));
    let [llvm, rivus] = turns::agreeing(bench.runs, || ["target/release", "target/rivus/release"].map(program))?;
    Ok(Times { build, run: [rivus, llvm] })
}
