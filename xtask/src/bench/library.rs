//! `cargo xtask bench library`: Rivus's builder and JIT beside Cranelift's. `peers/jit` does the work.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::measured::Measured;
use super::report::{Column, Report};
use super::turns;
use crate::process::{Run, command};
use crate::workspace;

const JITS: [&str; 2] = ["rivus", "cranelift"];
/// Numbers of instructions.
const SIZES: [&str; 3] = ["10", "1000", "100000"];
const LEAST_SPEED_UP: f64 = 2.0;
/// Brook's programs, each with an argument that makes it run for some tenths of a second.
const PROGRAMS: [(&str, &str); 5] =
    [("fibonacci", "38"), ("sieve", "300000"), ("sort", "2000000"), ("mandelbrot", "900"), ("matrix", "500")];
const CYCLES: &str = "100000";
/// Under three bytes for each cycle, so that the smallest leak shows.
const MOST_GROWTH_KIB: f64 = 256.0;

/// Takes the measurements, and returns whether all of them met their targets.
pub fn run(peer: &Path, runs: u32) -> bool {
    let mut report = Report::default();
    latency(peer, runs, &mut report);
    run_time(peer, runs, &mut report);
    memory(peer, &mut report);
    report.finish(true)
}

fn latency(peer: &Path, runs: u32, report: &mut Report) {
    let take = |size| Measured::take(size, "latency", |_| turns::best(runs, || latency_round(peer, size)));
    let times: Measured<_> = SIZES.into_iter().map(take).collect();
    let speed_ups = times.map(|[rivus, cranelift]| cranelift / rivus);
    let [rivus, cranelift] = Column::sides(JITS, &times.map(|times| times.map(|seconds| seconds * 1e6)), 1);
    let title = "Microseconds from building a function of this many instructions to its result, at -O1";
    report.table(title, &[rivus, cranelift, Column::ratios("times as fast", &speed_ups)]);
    for (size, speed_up) in speed_ups.0 {
        let target = format!("{size} instructions are built and called {LEAST_SPEED_UP} times as fast as by Cranelift");
        report.at_least(&target, speed_up, LEAST_SPEED_UP);
    }
}

/// The seconds that each JIT reports of itself. They must agree on the checksum of their results.
fn latency_round(peer: &Path, size: &str) -> Result<[f64; 2]> {
    let [rivus, cranelift] = JITS.map(|jit| -> Result<(f64, u64)> {
        let run = command(peer, ["latency", jit, size]).succeed()?;
        let (seconds, checksum) = run.stdout.trim().split_once(' ').context("there is no checksum")?;
        Ok((seconds.parse()?, checksum.parse()?))
    });
    let ((rivus, found), (cranelift, expected)) = (rivus?, cranelift?);
    ensure!(found == expected, "Rivus gives {found}, and Cranelift {expected}");
    Ok([rivus, cranelift])
}

fn run_time(peer: &Path, runs: u32, report: &mut Report) {
    let take = |(name, argument)| {
        let file = workspace::root().join(format!("examples/brook/programs/{name}.brook"));
        let run = |jit| command(peer, ["run", jit, &file.to_string_lossy(), argument]);
        Measured::take(name, "run", |_| turns::agreeing(runs, || JITS.map(run)))
    };
    let times: Measured<_> = PROGRAMS.into_iter().map(take).collect();
    let ratios = times.map(|[rivus, cranelift]| rivus / cranelift);
    let [rivus, cranelift] = Column::sides(JITS, &times, 3);
    report.table("Seconds to run Brook's programs, at -O2", &[rivus, cranelift, Column::ratios("ratio", &ratios)]);
    report.at_most("Brook's programs run no slower than through Cranelift", ratios.geometric_mean(), 1.0);
}

fn memory(peer: &Path, report: &mut Report) {
    let resident = |jit| -> Result<[f64; 2]> {
        let run = command(peer, ["cycles", jit, CYCLES]).succeed()?;
        let (warm, last) = run.stdout.trim().split_once(' ').context("there are no sizes")?;
        Ok([warm.parse()?, last.parse()?])
    };
    let sizes: Measured<_> = JITS.into_iter().map(|jit| Measured::take(jit, "cycles", |_| resident(jit))).collect();
    let columns =
        [(0, "after a tenth"), (1, "at the end")].map(|(at, name)| Column::new(name, &sizes, |it| it[at].to_string()));
    report.table(&format!("Resident KiB over {CYCLES} cycles of define, call and free"), &columns);
    let growth = sizes.0[0].1.map(|[warm, last]| last - warm);
    report.target("memory stays flat", growth.map(|kib| (format!("{kib:+} KiB"), kib <= MOST_GROWTH_KIB)));
}
