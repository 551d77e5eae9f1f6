//! `cargo xtask bench library`: Rivus's builder and JIT beside Cranelift's. `peers/jit` does the work.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::report::{Column, Measured, Report};
use crate::process::{Finished, Run};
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
    let seconds_and_checksum = |run: Finished| {
        let (seconds, checksum) = run.stdout.split_once(' ').context("there is no checksum")?;
        Ok((seconds.parse()?, checksum.to_owned()))
    };
    let times =
        each(SIZES.map(|size| (size, size)), |_, size| race(peer, "latency", &[size], runs, seconds_and_checksum));
    let speed_ups = times.map(|[rivus, cranelift]| cranelift / rivus);
    let [rivus, cranelift] =
        [0, 1].map(|jit| Column::new(JITS[jit], &times, |times| format!("{:.1}", times[jit] * 1e6)));
    let title = "Microseconds from building a function of this many instructions to its result, at -O1";
    report.table(title, &[rivus, cranelift, Column::ratios("times as fast", &speed_ups)]);
    for (size, speed_up) in speed_ups.0 {
        let target = format!("{size} instructions are built and called {LEAST_SPEED_UP} times as fast as by Cranelift");
        report.target(&target, speed_up.map(|it| (format!("{it:.2}"), it >= LEAST_SPEED_UP)));
    }
}

fn run_time(peer: &Path, runs: u32, report: &mut Report) {
    let times = each(PROGRAMS, |name, argument| {
        let file = workspace::root().join(format!("examples/brook/programs/{name}.brook"));
        race(peer, "run", &[&file.to_string_lossy(), argument], runs, |run| {
            Ok((run.cpu_time.as_secs_f64(), run.stdout))
        })
    });
    let ratios = times.map(|[rivus, cranelift]| rivus / cranelift);
    let [rivus, cranelift] = [0, 1].map(|jit| Column::new(JITS[jit], &times, |times| format!("{:.3}", times[jit])));
    report.table("Seconds to run Brook's programs, at -O2", &[rivus, cranelift, Column::ratios("ratio", &ratios)]);
    let result = ratios.geometric_mean().map(|mean| (format!("{mean:.3}"), mean <= 1.0));
    report.target("Brook's programs run no slower than through Cranelift", result);
}

fn memory(peer: &Path, report: &mut Report) {
    let sizes = each(JITS.map(|jit| (jit, CYCLES)), |jit, cycles| {
        let run = Command::new(peer).args(["cycles", jit, cycles]).succeed()?;
        let (warm, last) = run.stdout.trim().split_once(' ').context("there are no sizes")?;
        Ok([warm.parse()?, last.parse()?])
    });
    let columns =
        [(0, "after a tenth"), (1, "at the end")].map(|(at, name)| Column::new(name, &sizes, |it| it[at].to_string()));
    report.table(&format!("Resident KiB over {CYCLES} cycles of define, call and free"), &columns);
    let growth = sizes.0[0].1.map(|[warm, last]| last - warm);
    report.target("memory stays flat", growth.map(|kib| (format!("{kib:+} KiB"), kib <= MOST_GROWTH_KIB)));
}

fn each<const N: usize>(
    rows: [(&'static str, &str); N],
    measure: impl Fn(&str, &str) -> Result<[f64; 2]>,
) -> Measured<[f64; 2]> {
    let take = |(name, argument)| {
        (name, measure(name, argument).inspect_err(|error| eprintln!("{name} failed: {error:#}")).ok())
    };
    Measured(rows.map(take).into())
}

/// The best time of each JIT. They take turns, and must agree on the result. `read` gives a run's time and result.
fn race(
    peer: &Path,
    command: &str,
    args: &[&str],
    runs: u32,
    read: impl Fn(Finished) -> Result<(f64, String)>,
) -> Result<[f64; 2]> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..runs {
        let [rivus, cranelift] = JITS.map(|jit| read(Command::new(peer).args([command, jit]).args(args).succeed()?));
        let (rivus, cranelift) = (rivus?, cranelift?);
        ensure!(rivus.1 == cranelift.1, "Rivus gives {:?}, and Cranelift {:?}", rivus.1, cranelift.1);
        best = [best[0].min(rivus.0), best[1].min(cranelift.0)];
    }
    Ok(best)
}
