//! The rows that go by the clock: how long a user waits for a large file on two threads, and for a tiny one.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::{Bench, LARGEST_PROGRAM};
use crate::bench::measured::Measured;
use crate::bench::report::{Column, Report};
use crate::bench::turns;
use crate::corpus;
use crate::tools::Flavour;

const MIN_SPEED_UP_ON_TWO_THREADS: f64 = 1.8;
/// Whatever else the machine does slows two threads, but not one, so a quiet run takes longer to find.
const MORE_RUNS: u32 = 3;
const MAX_TINY_MILLISECONDS: f64 = 3.0;
const TINY_RUNS: usize = 101;

pub fn two_threads(bench: &Bench, report: &mut Report) {
    let seconds = bench.largest("parallel", |program, scratch| {
        let module = program.module(Flavour::ForOptimiser);
        let build = |threads| clock_seconds(bench, &module, &["-O2", threads], scratch);
        turns::best(MORE_RUNS * bench.runs, || Ok([build("-j1")?, build("-j2")?]))
    });
    if seconds.0.is_empty() {
        return;
    }
    let speed_ups = seconds.map(|[one, two]| one / two);
    let [one, two] = Column::sides(["one thread", "two threads"], &seconds, 3);
    report.table("Compile time at -O2, seconds on the clock", &[one, two, Column::ratios("speed-up", &speed_ups)]);
    report.at_least(
        &format!("two threads compile {LARGEST_PROGRAM} at least {MIN_SPEED_UP_ON_TWO_THREADS} times as fast as one"),
        speed_ups.largest(),
        MIN_SPEED_UP_ON_TWO_THREADS,
    );
}

/// The command is the plain one, which may use every core.
pub fn start_up(bench: &Bench, report: &mut Report) {
    let milliseconds = Measured::take("tiny", "start-up", |scratch| {
        let module = corpus::tiny_module(scratch)?;
        let build = |_| clock_seconds(bench, &module, &["-O2"], scratch);
        Ok(1e3 * turns::median((0..TINY_RUNS).map(build).collect::<Result<_>>()?))
    });
    let median = Column::new("median", &milliseconds, |time| format!("{time:.2}"));
    report.table("Compiling ten lines at -O2, the whole process, ms on the clock", &[median]);
    report.target(
        &format!("a ten-line file takes under {MAX_TINY_MILLISECONDS} ms"),
        milliseconds.largest().map(|time| (format!("{time:.2}"), time < MAX_TINY_MILLISECONDS)),
    );
}

/// The compiler runs without the usual limits: they need a fork of this process, which would count against it.
fn clock_seconds(bench: &Bench, module: &Path, flags: &[&str], scratch: &Path) -> Result<f64> {
    let mut build = bench.rivus.build(module, flags, &scratch.join("rivus.o"));
    // Cargo sets this for xtask, and the dynamic loader would search each of its folders.
    build.env_remove("LD_LIBRARY_PATH");
    let start = Instant::now();
    let status = build.status()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(status.success(), "{build:?} ended with {status}");
    Ok(seconds)
}
