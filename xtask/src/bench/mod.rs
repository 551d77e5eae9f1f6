//! `cargo xtask bench`: Rivus beside LLVM on the corpus, each figure with its target.

mod baseline;
mod chart;
mod checks;
mod costs;
mod cxx;
mod hardening;
mod kernels;
mod latency;
mod library;
mod manager;
mod passes;
mod profile;
mod report;
mod round_trip;
mod rust;
mod scaling;
mod turns;
mod wasm;
mod ways_in;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand, ValueEnum};

use self::report::{Measured, Report};
use crate::corpus::{self, PROGRAMS, Prepared, Size};
use crate::rivus::Rivus;
use crate::{tools, workspace};

/// The one that the targets for memory and for threads name.
const LARGEST_PROGRAM: &str = "sqlite";

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    other: Option<Other>,
    /// The programs to measure [default: all].
    #[arg(value_parser = PossibleValuesParser::new(PROGRAMS.iter().map(|program| program.name)))]
    programs: Vec<String>,
    /// The measurements to take [default: all].
    #[arg(long, value_delimiter = ',')]
    rows: Vec<Row>,
    /// For tuning: do not time LLVM's compilation, and by default take only compile, run and size.
    #[arg(long)]
    quick: bool,
    /// Timed runs of each build, of which the best counts [default: 5, or 3 with --quick].
    #[arg(long, global = true, value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Measure this executable instead of making a release build.
    #[arg(long, global = true, value_name = "PATH")]
    rivus: Option<PathBuf>,
    /// More options for Rivus in the rows compile, run and size.
    #[arg(last = true, value_name = "RIVUS OPTIONS")]
    flags: Vec<String>,
}

#[derive(Subcommand)]
enum Other {
    /// Measure the builder and the JIT beside Cranelift's, which takes minutes to build.
    Library {
        /// Measure this build of `jit-peer` instead of making one.
        #[arg(long, value_name = "PATH")]
        peer: Option<PathBuf>,
    },
    /// Measure WebAssembly beside Wasmtime's Cranelift, which takes minutes to build.
    Wasm(wasm::Options),
    /// Check that time and memory grow with the size of generated code, and no faster.
    Scaling {
        /// The shapes to measure [default: all].
        #[arg(value_parser = PossibleValuesParser::new(scaling::names()))]
        shapes: Vec<String>,
    },
    /// Leave out one pass of -O2 at a time, to see what it costs and what it gains.
    Passes {
        /// The programs to measure [default: all].
        #[arg(value_parser = PossibleValuesParser::new(PROGRAMS.iter().map(|program| program.name).chain(["kernels"])))]
        programs: Vec<String>,
        /// Start no further round of measurements that would end later than this.
        #[arg(long, default_value_t = 5)]
        minutes: u32,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Row {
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

/// Takes the measurements, and returns whether all of them met their targets.
pub fn run(options: &Options) -> Result<bool> {
    if let Some(Other::Wasm(wasm)) = &options.other {
        return wasm::run(
            &Rivus::given_or_built(options.rivus.as_deref(), "release")?,
            wasm,
            options.runs.unwrap_or(5),
        );
    }
    if let Some(Other::Library { peer }) = &options.other {
        return Ok(library::run(&given_or_built(peer, "jit-peer")?, options.runs.unwrap_or(5)));
    }
    if let Some(Other::Scaling { shapes }) = &options.other {
        let rivus = Rivus::given_or_built(options.rivus.as_deref(), "release")?;
        return Ok(scaling::run(&rivus, shapes, options.runs.unwrap_or(5)));
    }
    tools::require(corpus::TOOLS.iter().copied().chain([tools::SIZE, tools::LLC, tools::LLVM_AS]))?;
    let names = if let Some(Other::Passes { programs, .. }) = &options.other { programs } else { &options.programs };
    let is_chosen = |name: &str| names.is_empty() || names.iter().any(|chosen| chosen == name);
    let programs: Vec<_> = PROGRAMS.iter().filter(|program| is_chosen(program.name)).collect();
    let bench = Bench {
        rivus: Rivus::given_or_built(options.rivus.as_deref(), "release")?,
        programs: corpus::prepare_all(&programs)?,
        flags: ["-O2", "-j1"].into_iter().chain(options.flags.iter().map(String::as_str)).collect(),
        runs: options.runs.unwrap_or(if options.quick { 3 } else { 5 }),
        times_llvm: !options.quick,
        compile_costs: OnceCell::new(),
        run_times: OnceCell::new(),
        baseline: OnceCell::new(),
    };
    if let Some(Other::Passes { minutes, .. }) = options.other {
        let (time, rounds) = (Duration::from_secs(60) * minutes, options.runs.unwrap_or(u32::MAX));
        let kernels = is_chosen("kernels").then(corpus::prepare_kernels).transpose()?;
        let groups = [("the corpus", bench.programs), ("the loop kernels", Vec::from_iter(kernels))];
        return passes::run(&bench.rivus, &groups, time, rounds).map(|()| true);
    }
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
    Ok(report.finish(programs.len() == PROGRAMS.len()))
}

/// One of the programs in `xtask/peers`.
fn given_or_built(given: &Option<PathBuf>, peer: &str) -> Result<PathBuf> {
    let args = ["build", "--profile=peer", "--package=xtask", "--features=peers", "--bin", peer];
    given.clone().map_or_else(|| workspace::build_executable(workspace::cargo().args(args), peer), Ok)
}

impl Bench<'_> {
    /// Takes one measurement of each program in turn. A failure is printed, and the other programs go on.
    fn each<T>(&self, what: &str, measure: impl Fn(&Prepared, &Path) -> Result<T>) -> Measured<T> {
        Self::measure(self.programs.iter(), what, measure)
    }

    /// Like `each`, for the program called `name` alone.
    fn one<T>(&self, name: &str, what: &str, measure: impl Fn(&Prepared, &Path) -> Result<T>) -> Measured<T> {
        Self::measure(self.programs.iter().filter(|program| program.name == name), what, measure)
    }

    fn measure<'p, T>(
        programs: impl Iterator<Item = &'p Prepared>,
        what: &str,
        measure: impl Fn(&Prepared, &Path) -> Result<T>,
    ) -> Measured<T> {
        let take = |program: &Prepared| Self::apart(program.name, what, |scratch| measure(program, scratch)).0;
        Measured(programs.flat_map(take).collect())
    }

    /// Takes one measurement of something that need not be in the corpus.
    fn apart<T>(name: &'static str, what: &str, measure: impl FnOnce(&Path) -> Result<T>) -> Measured<T> {
        let task = format!("bench/{name}/{what}");
        let result = workspace::in_scratch(&task, measure).inspect_err(|error| eprintln!("{task} failed: {error:#}"));
        Measured(vec![(name, result.ok())])
    }
}

/// The best time in seconds of each of two builds, on the full workload.
fn race(program: &Prepared, [first, second]: [&Path; 2], runs: u32) -> Result<[f64; 2]> {
    let run = |executable| program.run(Command::new(executable), Size::Full);
    turns::best_times(runs, || Ok([run(first)?, run(second)?]))
}
