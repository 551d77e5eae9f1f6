//! `cargo xtask bench wasm`: Rivus beside Wasmtime's Cranelift, on the same modules.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use clap::builder::PossibleValuesParser;

use super::measured::Measured;
use super::report::{Column, Report};
use super::{is_chosen, peer_program, turns};
use crate::corpus::wasm::{self, Prepared};
use crate::corpus::{self, Size};
use crate::process::{Run, command};
use crate::rivus::{Level, Rivus};
use crate::tools;

struct Target {
    level: Level,
    least_compile_speed_up: f64,
    most_run_time_ratio: f64,
}

const TARGETS: [Target; 2] = [
    Target { level: Level::O1, least_compile_speed_up: 2.0, most_run_time_ratio: 1.0 },
    Target { level: Level::O2, least_compile_speed_up: 1.0, most_run_time_ratio: 0.91 },
];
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
type Times = [f64; TARGETS.len() + 1];
const PEER: usize = TARGETS.len();

pub fn run(rivus: &Rivus, options: &Options, runs: u32) -> Result<bool> {
    tools::require(wasm::TOOLS.iter().copied())?;
    let sides = Sides { rivus, peer: &peer_program(options.peer.as_deref(), "wasmtime-peer")?, cpu: &options.cpu };
    let programs: Vec<_> = wasm::programs().filter(|program| is_chosen(&options.programs, program.name)).collect();
    let take = |program: &Prepared| {
        Measured::take(program.name, "wasm", |scratch| {
            Ok([sides.compile(&program.module(), runs, scratch)?, sides.run_compiled(runs, scratch)?])
        })
    };
    let times: Measured<_> = wasm::prepare_all(&programs)?.iter().map(take).collect();

    let mut report = Report::default();
    let title = |what| format!("{what} for {}, CPU seconds", options.cpu);
    let compiling = times.map(|[compile, _]| *compile);
    let speed_ups =
        table(&mut report, &title("Compile time on one thread"), &compiling, "speed-up", |own, peer| peer / own);
    let ratios = table(&mut report, &title("Run time"), &times.map(|[_, run]| *run), "ratio", |own, peer| own / peer);
    for ((target, speed_up), ratio) in TARGETS.iter().zip(speed_ups).zip(ratios) {
        let (level, least, most) = (target.level.flag(), target.least_compile_speed_up, target.most_run_time_ratio);
        report.at_least(&format!("{level} compiles at least {least} times as fast as Cranelift"), speed_up, least);
        report.at_most(&format!("{level} code takes at most {most:.2} of Cranelift's time"), ratio, most);
    }
    let tiny = Measured::take("tiny", "wasm", |scratch| sides.compile(&tiny_module(scratch)?, TINY_RUNS, scratch));
    let title = "Compiling ten lines of C as WebAssembly, the whole process, CPU ms";
    table(&mut report, title, &tiny.map(|times| times.map(|time| 1e3 * time)), "speed-up", |own, peer| peer / own);
    Ok(report.finish(options.programs.is_empty()))
}

/// The two compilers, and the processor that both compile for.
struct Sides<'a> {
    rivus: &'a Rivus,
    peer: &'a Path,
    cpu: &'a str,
}

impl Sides<'_> {
    /// The times to compile from a file to a file in `scratch`.
    fn compile(&self, module: &Path, runs: u32, scratch: &Path) -> Result<Times> {
        let build = |side| {
            let output = compiled(scratch, side);
            match TARGETS.get(side) {
                Some(target) => self.rivus.build(module, &[target.level.flag(), "-j1", "--cpu", self.cpu], &output),
                None => command(self.peer, ["build".as_ref(), module, self.cpu.as_ref(), &output]),
            }
        };
        turns::agreeing(runs, || std::array::from_fn(build))
    }

    /// The times to run what `compile` has written.
    fn run_compiled(&self, runs: u32, scratch: &Path) -> Result<Times> {
        let run = |side| {
            let file = compiled(scratch, side);
            let mut run = match side {
                PEER => command(self.peer, ["run".as_ref(), &*file, self.cpu.as_ref()]),
                _ => self.rivus.jit(&file, &[]),
            };
            run.arg(Size::Full.percent());
            run
        };
        turns::agreeing(runs, || std::array::from_fn(run))
    }
}

fn compiled(scratch: &Path, side: usize) -> PathBuf {
    scratch.join(format!("{side}.o"))
}

fn tiny_module(scratch: &Path) -> Result<PathBuf> {
    let (module, flags) = (scratch.join("tiny.wasm"), ["-nostdlib", "-Wl,--no-entry,--export=collatz_steps", "-o"]);
    wasm::clang().arg(corpus::tiny_source()).args(flags).arg(&module).succeed()?;
    Ok(module)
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
    let relations = [0, 1].map(|side| times.map(|times| relate(times[side], times[PEER])));
    let mut columns = vec![seconds("Cranelift", PEER)];
    for (side, Target { level, .. }) in TARGETS.iter().enumerate() {
        columns.extend([seconds(level.flag(), side), Column::ratios(relation, &relations[side])]);
    }
    report.table(title, &columns);
    relations.map(|relation| relation.geometric_mean())
}
