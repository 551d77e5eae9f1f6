//! Rust programs, built by `cargo rivus` and by cargo: the time of a clean release build, and of a run.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::report::{Measured, Report};
use super::{Bench, costs};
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
    let take = |name| {
        // Outside the checkout, cargo finds no configuration of ours.
        let times = tempfile::tempdir().map_err(Into::into).and_then(|project| times(bench, name, project.path()));
        (name, times.inspect_err(|error| eprintln!("bench/{name} failed: {error:#}")).ok())
    };
    let times = Measured(PROGRAMS.map(take).into());
    for (what, seconds, limit) in [
        ("A clean release build", times.map(|times| times.build), MAX_BUILD_TIME_RATIO),
        ("A run", times.map(|times| times.run), MAX_RUN_TIME_RATIO),
    ] {
        let ratios = costs::compare(report, &format!("{what} of a Rust program, CPU seconds"), &seconds, 2);
        report.target(
            &format!("{} of a Rust program takes at most {limit} of LLVM's time", what.to_lowercase()),
            ratios.geometric_mean().map(|mean| (format!("{mean:.3}"), mean <= limit)),
        );
    }
}

fn times(bench: &Bench, name: &str, project: &Path) -> Result<Times> {
    copy_project(&workspace::root().join("xtask/workloads/rust"), project)?;
    plain_cargo(project, "fetch --locked").succeed()?;
    let args = format!("build --release --frozen --package {name}");
    let mut times = Times { build: [0.0; 2], run: [f64::INFINITY; 2] };
    for (side, mut build) in
        [bench.rivus.cargo()?.command(project, &args), plain_cargo(project, &args)].into_iter().enumerate()
    {
        build.env("RUSTFLAGS", format!("-Ctarget-cpu={}", tools::CPU)).env("RUSTC_WRAPPER", "");
        times.build[side] = build.succeed()?.cpu_time.as_secs_f64();
    }
    for _ in 0..bench.runs {
        let run = |folder: &str| Command::new(project.join(folder).join(name)).succeed();
        let llvm = run("target/release")?;
        let seconds = [run("target/rivus/release")?.printed(&llvm.stdout)?.cpu_time, llvm.cpu_time];
        times.run = [0, 1].map(|side| times.run[side].min(seconds[side].as_secs_f64()));
    }
    Ok(times)
}
