//! The rows of `cargo xtask bench`: Rivus beside LLVM, mostly on the corpus.

mod baseline;
mod chart;
mod checks;
mod costs;
mod cxx;
mod hardening;
mod kernels;
mod latency;
mod manager;
mod profile;
mod round_trip;
mod rust;
mod ways_in;

use std::cell::OnceCell;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use super::measured::Measured;
use super::report::Report;
use super::{Options, QUICK_RUNS, RUNS, prepare_corpus, turns};
use crate::corpus::{PROGRAMS, Prepared, Size};
use crate::rivus::Rivus;

/// The one that the targets for memory, threads and the pass manager name.
const LARGEST_PROGRAM: &str = "sqlite";

#[derive(Clone, Copy, ValueEnum)]
pub enum Row {
    /// Compile speed and peak memory at -O2, on one thread.
    Compile,
    /// Run time at -O2.
    Run,
    /// Bytes of machine code at -O2.
    Size,
    /// Compile speed and run time at -O0, against llc -O0.
    Baseline,
    /// Compile time against run time at each level, drawn into docs/images/speed.svg.
    Chart,
    /// The time on the clock with two threads, against one.
    Parallel,
    /// The time on the clock for ten lines.
    StartUp,
    /// Text, bitcode, `rivus cc` and `cargo rivus`, on tiny and large input.
    WaysIn,
    /// Run time at -O2 with a profile from another workload.
    Profile,
    /// Run time at -O2 on a file of loop kernels.
    Kernels,
    /// Compile speed, run time and code size at -O2 on a C++ program.
    Cxx,
    /// What each program prints at each level, as an object and in the JIT.
    Output,
    /// The cost of going through the RVSDG with no passes.
    RoundTrip,
    /// Functions that skip the RVSDG at -O2.
    Coverage,
    /// The same object for any number of threads.
    Threads,
    /// The run time and code size with each kind of --harden.
    Harden,
    /// The share of -O2's time that the pass manager takes, and its tracing when off.
    Manager,
    /// The time of a clean release build with `cargo rivus`, and of a run, on two Rust programs.
    Rust,
}

/// What every row works with.
struct Bench<'a> {
    rivus: Rivus,
    programs: Vec<Prepared>,
    /// Rivus's options for a build that is compared with LLVM's.
    flags: Vec<&'a str>,
    runs: u32,
    times_llvm: bool,
    // The chart shares these with their own rows, so each is measured once.
    compile_costs: OnceCell<Measured<[costs::Cost; 2]>>,
    run_times: OnceCell<Measured<[f64; 2]>>,
    baseline: OnceCell<Measured<baseline::Figures>>,
}

/// Takes the chosen rows, and returns whether all of them met their targets.
pub fn run(options: &Options) -> Result<bool> {
    let bench = Bench {
        programs: prepare_corpus(&options.programs)?,
        rivus: options.rivus()?,
        flags: ["-O2", "-j1"].into_iter().chain(options.flags.iter().map(String::as_str)).collect(),
        runs: options.runs.unwrap_or(if options.quick { QUICK_RUNS } else { RUNS }),
        times_llvm: !options.quick,
        compile_costs: OnceCell::new(),
        run_times: OnceCell::new(),
        baseline: OnceCell::new(),
    };
    let rows = match &options.rows[..] {
        [] if options.quick => &[Row::Compile, Row::Run, Row::Size],
        [] => Row::value_variants(),
        rows => rows,
    };

    let mut report = Report::default();
    for row in rows {
        match row {
            Row::Compile => costs::compile(&bench, &mut report),
            Row::Run => costs::run_time(&bench, &mut report),
            Row::Size => costs::code_size(&bench, &mut report),
            Row::Baseline => baseline::measure(&bench, &mut report),
            Row::Chart => chart::draw(&bench, &mut report)?,
            Row::Parallel => latency::two_threads(&bench, &mut report),
            Row::StartUp => latency::start_up(&bench, &mut report),
            Row::WaysIn => ways_in::measure(&bench, &mut report),
            Row::Profile => profile::measure(&bench, &mut report),
            Row::Kernels => kernels::measure(&bench, &mut report),
            Row::Cxx => cxx::measure(&bench, &mut report),
            Row::Output => checks::output(&bench, &mut report),
            Row::RoundTrip => round_trip::measure(&bench, &mut report),
            Row::Coverage => checks::coverage(&bench, &mut report),
            Row::Threads => checks::threads(&bench, &mut report),
            Row::Harden => hardening::measure(&bench, &mut report),
            Row::Rust => rust::measure(&bench, &mut report),
            Row::Manager => manager::measure(&bench, &mut report),
        }
    }
    Ok(report.finish(bench.programs.len() == PROGRAMS.len()))
}

impl Bench<'_> {
    /// Takes one measurement of each program in turn.
    fn each<T>(&self, what: &str, measure: impl Fn(&Prepared, &Path) -> Result<T>) -> Measured<T> {
        self.each_with(|_| true, what, measure)
    }

    /// The same for [`LARGEST_PROGRAM`] alone. The result is empty unless that has been chosen.
    fn largest<T>(&self, what: &str, measure: impl Fn(&Prepared, &Path) -> Result<T>) -> Measured<T> {
        self.each_with(|program| program.name == LARGEST_PROGRAM, what, measure)
    }

    fn each_with<T>(
        &self,
        property: impl Fn(&Prepared) -> bool,
        what: &str,
        measure: impl Fn(&Prepared, &Path) -> Result<T>,
    ) -> Measured<T> {
        let take = |program: &Prepared| Measured::take(program.name, what, |scratch| measure(program, scratch));
        self.programs.iter().filter(|program| property(program)).map(take).collect()
    }
}

/// The best time in seconds of each of two builds, on the full workload.
fn race(program: &Prepared, [first, second]: [&Path; 2], runs: u32) -> Result<[f64; 2]> {
    let run = |executable| program.run(Command::new(executable), Size::Full);
    turns::best_times(runs, || Ok([run(first)?, run(second)?]))
}
