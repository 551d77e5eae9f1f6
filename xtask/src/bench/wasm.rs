//! `cargo xtask bench wasm`: Rivus beside Wasmtime's Cranelift, on the same modules.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::PossibleValuesParser;

use super::Bench;
use super::report::{Column, Measured, Report};
use crate::corpus::wasm::{self, Prepared};
use crate::corpus::{self, Size};
use crate::process::Run;
use crate::rivus::{Level, Rivus};
use crate::{tools, workspace};

/// Each level, with the least speed-up in compiling and the greatest ratio of run times.
const TARGETS: [(Level, f64, f64); 2] = [(Level::O1, 2.0, 1.0), (Level::O2, 1.0, 0.91)];
const TINY_RUNS: u32 = 10;

#[derive(Args)]
pub struct Options {
    /// The programs to measure [default: all five].
    #[arg(value_parser = PossibleValuesParser::new(wasm::programs().map(|program| program.name)))]
    programs: Vec<String>,
    /// The instruction set of both compilers.
    #[arg(long, default_value = "x86-64-v3", value_parser = ["x86-64-v2", "x86-64-v3"])]
    cpu: String,
    /// Measure this build of `wasmtime-peer` instead of making one.
    #[arg(long, value_name = "PATH")]
    peer: Option<PathBuf>,
}

/// The best CPU seconds of Rivus at each level of [`TARGETS`], and then of the peer.
type Times = [f64; 3];

pub fn run(rivus: &Rivus, options: &Options, runs: u32) -> Result<bool> {
    tools::require(wasm::TOOLS.iter().copied())?;
    let peer = super::given_or_built(&options.peer, "wasmtime-peer")?;
    let is_chosen = |name: &str| options.programs.is_empty() || options.programs.iter().any(|chosen| chosen == name);
    let programs: Vec<_> = wasm::programs().filter(|program| is_chosen(program.name)).collect();
    let take = |program: &Prepared| {
        let name = format!("bench/{}/wasm", program.name);
        let times = workspace::in_scratch(&name, |scratch| measure(rivus, &peer, &options.cpu, program, runs, scratch));
        (program.name, times.inspect_err(|error| eprintln!("{name} failed: {error:#}")).ok())
    };
    let times = Measured(wasm::prepare_all(&programs)?.iter().map(take).collect());

    let mut report = Report::default();
    let title = |what| format!("{what} for {}, CPU seconds", options.cpu);
    let compiling = times.map(|[compile, _]| *compile);
    let speed_ups =
        table(&mut report, &title("Compile time on one thread"), &compiling, "speed-up", |own, peer| peer / own);
    let ratios = table(&mut report, &title("Run time"), &times.map(|[_, run]| *run), "ratio", |own, peer| own / peer);
    for (((level, least, most), speed_up), ratio) in TARGETS.into_iter().zip(speed_ups).zip(ratios) {
        report.target(
            &format!("{} compiles at least {least} times as fast as Cranelift", level.flag()),
            speed_up.map(|mean| (format!("{mean:.2}"), mean >= least)),
        );
        report.target(
            &format!("{} code takes at most {most:.2} of Cranelift's time", level.flag()),
            ratio.map(|mean| (format!("{mean:.3}"), mean <= most)),
        );
    }
    let tiny = Bench::apart("tiny", "wasm", |scratch| compile_tiny(rivus, &peer, &options.cpu, scratch));
    let title = "Compiling ten lines of C as WebAssembly, the whole process, CPU ms";
    table(&mut report, title, &tiny.map(|times| times.map(|time| 1e3 * time)), "speed-up", |own, peer| peer / own);
    Ok(report.finish(options.programs.is_empty()))
}

/// The times to compile from a file to a file, and to run what was written.
fn measure(rivus: &Rivus, peer: &Path, cpu: &str, program: &Prepared, runs: u32, scratch: &Path) -> Result<[Times; 2]> {
    let compile = compile(rivus, peer, cpu, &program.module(), runs, scratch)?;
    let run = race(runs, |side| {
        let saved = saved(scratch, side);
        let command =
            if side < TARGETS.len() { rivus.jit(&saved, &[]) } else { peer_command(peer, "run", &saved, cpu) };
        with_arg(command, Size::Full.percent())
    })?;
    Ok([compile, run])
}

fn compile_tiny(rivus: &Rivus, peer: &Path, cpu: &str, scratch: &Path) -> Result<Times> {
    let (module, flags) = (scratch.join("tiny.wasm"), ["-nostdlib", "-Wl,--no-entry,--export=collatz_steps", "-o"]);
    wasm::clang().arg(corpus::tiny_source()).args(flags).arg(&module).succeed()?;
    compile(rivus, peer, cpu, &module, TINY_RUNS, scratch)
}

fn compile(rivus: &Rivus, peer: &Path, cpu: &str, module: &Path, runs: u32, scratch: &Path) -> Result<Times> {
    race(runs, |side| match TARGETS.get(side) {
        Some((level, ..)) => rivus.build(module, &[level.flag(), "-j1", "--cpu", cpu], &saved(scratch, side)),
        None => with_arg(peer_command(peer, "build", module, cpu), saved(scratch, side)),
    })
}

fn saved(scratch: &Path, side: usize) -> PathBuf {
    scratch.join(format!("{side}.o"))
}

fn peer_command(peer: &Path, verb: &str, file: &Path, cpu: &str) -> Command {
    let mut command = Command::new(peer);
    command.arg(verb).arg(file).arg(cpu);
    command
}

fn with_arg(mut command: Command, arg: impl AsRef<std::ffi::OsStr>) -> Command {
    command.arg(arg);
    command
}

/// The sides take turns, so that a drift in the machine's speed hits all. They must print the same.
fn race(runs: u32, command: impl Fn(usize) -> Command) -> Result<Times> {
    let (mut best, mut first_output) = ([f64::INFINITY; 3], None);
    for side in (0..runs).flat_map(|_| 0..3) {
        let run = command(side).succeed()?;
        best[side] = best[side].min(run.cpu_time.as_secs_f64());
        let expected = first_output.get_or_insert_with(|| run.stdout.clone());
        ensure!(run.stdout == *expected, "this prints something else than the first: {}", run.describe());
    }
    Ok(best)
}

/// Prints the times and how each level compares, and gives the means of the latter.
fn table(
    report: &mut Report,
    title: &str,
    times: &Measured<Times>,
    relation: &str,
    relate: impl Fn(f64, f64) -> f64,
) -> [Option<f64>; 2] {
    let seconds = |name, side: usize| Column::new(name, times, |times| format!("{:.3}", times[side]));
    let relations = [0, 1].map(|side| times.map(|times| relate(times[side], times[2])));
    let mut columns = vec![seconds("Cranelift", 2)];
    for (side, (level, ..)) in TARGETS.into_iter().enumerate() {
        columns.extend([seconds(level.flag(), side), Column::ratios(relation, &relations[side])]);
    }
    report.table(title, &columns);
    relations.map(|relation| relation.geometric_mean())
}
