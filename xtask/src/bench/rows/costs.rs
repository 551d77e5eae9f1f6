//! The rows that compare Rivus's -O2 with LLVM's.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Bench, LARGEST_PROGRAM, race};
use crate::bench::measured::Measured;
use crate::bench::report::{Column, Report};
use crate::bench::turns;
use crate::corpus::Prepared;
use crate::process::{Finished, Run};
use crate::tools::{self, Flavour};

const MIN_COMPILE_SPEED_UP: f64 = 26.0;
const MAX_MEMORY_RATIO: f64 = 0.5;
const MAX_RUN_TIME_RATIO: f64 = 1.05;
const MAX_RUN_TIME_RATIO_OF_ANY: f64 = 1.20;
const MAX_SIZE_RATIO: f64 = 1.15;

/// The median processor time, and the most memory, over the runs of one compiler.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    megabytes: f64,
}

impl Cost {
    fn of(runs: &[Finished]) -> Cost {
        Cost {
            seconds: turns::median(runs.iter().map(|run| run.cpu_time.as_secs_f64()).collect()),
            megabytes: runs.iter().map(|run| run.peak_bytes as f64 / 1e6).fold(0.0, f64::max),
        }
    }
}

pub fn compile(bench: &Bench, report: &mut Report) {
    if !bench.times_llvm {
        return compile_alone(bench, report);
    }
    let costs = compile_costs(bench);
    let seconds = costs.map(|pair| pair.map(|cost| cost.seconds));
    let speed_ups = speed_ups(report, "Compile time at -O2 on one thread, CPU seconds", &seconds);
    report.at_least(
        &format!("-O2 compiles at least {MIN_COMPILE_SPEED_UP} times as fast as LLVM"),
        speed_ups.geometric_mean(),
        MIN_COMPILE_SPEED_UP,
    );

    let megabytes = costs.map(|pair| pair.map(|cost| cost.megabytes));
    let ratios = compare(report, "Peak memory while compiling, MB", &megabytes, 0);
    if let Some(&(name, ratio)) = ratios.0.iter().find(|(name, _)| *name == LARGEST_PROGRAM) {
        let what = format!("peak memory on {name} is at most {MAX_MEMORY_RATIO} of LLVM's");
        report.at_most(&what, ratio, MAX_MEMORY_RATIO);
    }
}

/// LLVM takes a minute for the corpus, so it compiles each program once, amid Rivus's runs. Against one run, the best
/// of several would flatter, and the median does not.
pub fn compile_costs<'b>(bench: &'b Bench) -> &'b Measured<[Cost; 2]> {
    let take = |program: &Prepared, scratch: &Path| {
        let mut rivus = rivus_runs(bench, program, bench.runs / 2, scratch)?;
        let llvm = tools::llvm_compile(&program.module(Flavour::ForOptimiser), &scratch.join("llvm.o")).succeed()?;
        rivus.extend(rivus_runs(bench, program, bench.runs.div_ceil(2), scratch)?);
        Ok([Cost::of(&rivus), Cost::of(&[llvm])])
    };
    bench.compile_costs.get_or_init(|| bench.each("compile", take))
}

/// Gives no ratio and no verdict, because times from different runs of the benchmark do not compare.
fn compile_alone(bench: &Bench, report: &mut Report) {
    let costs =
        bench.each("compile", |program, scratch| Ok(Cost::of(&rivus_runs(bench, program, bench.runs, scratch)?)));
    let seconds = Column::ratios("CPU seconds", &costs.map(|cost| cost.seconds));
    let memory = Column::new("peak MB", &costs, |cost| format!("{:.0}", cost.megabytes));
    report.table("Rivus compiling at -O2 on one thread", &[seconds, memory]);
}

pub fn run_time(bench: &Bench, report: &mut Report) {
    let ratios = compare(report, "Run time at -O2, CPU seconds", run_times(bench), 3);
    let what = format!("-O2 code takes at most {MAX_RUN_TIME_RATIO} of LLVM's time");
    report.at_most(&what, ratios.geometric_mean(), MAX_RUN_TIME_RATIO);
    let what = format!("no program takes over {MAX_RUN_TIME_RATIO_OF_ANY:.2} of LLVM's time");
    report.at_most(&what, ratios.largest(), MAX_RUN_TIME_RATIO_OF_ANY);
}

pub fn run_times<'b>(bench: &'b Bench) -> &'b Measured<[f64; 2]> {
    let take = |program: &Prepared, scratch: &Path| {
        let executable = scratch.join(program.name);
        bench.rivus.link(&program.module(Flavour::ForOptimiser), &bench.flags, &executable)?;
        race(program, [&executable, &program.llvm_executable()], bench.runs)
    };
    bench.run_times.get_or_init(|| bench.each("run", take))
}

pub fn code_size(bench: &Bench, report: &mut Report) {
    let kilobytes = bench.each("size", |program, scratch| {
        rivus_compile(bench, program, scratch).succeed()?;
        let sizes = [tools::text_size(&scratch.join(OBJECT))?, tools::text_size(&program.llvm_object())?];
        Ok(sizes.map(|bytes| bytes as f64 / 1e3))
    });
    let ratios = compare(report, "Machine code at -O2, kB", &kilobytes, 1);
    let what = format!("-O2 code has at most {MAX_SIZE_RATIO} of LLVM's size");
    report.at_most(&what, ratios.geometric_mean(), MAX_SIZE_RATIO);
}

fn rivus_runs(bench: &Bench, program: &Prepared, runs: u32, scratch: &Path) -> Result<Vec<Finished>> {
    (0..runs).map(|_| rivus_compile(bench, program, scratch).succeed()).collect()
}

const SIDES: [&str; 2] = ["Rivus", "LLVM"];
const OBJECT: &str = "rivus.o";

fn rivus_compile(bench: &Bench, program: &Prepared, scratch: &Path) -> Command {
    bench.rivus.build(&program.module(Flavour::ForOptimiser), &bench.flags, &scratch.join(OBJECT))
}

/// Prints pairs of Rivus's figure and LLVM's, and returns their ratios.
pub fn compare(report: &mut Report, title: &str, pairs: &Measured<[f64; 2]>, decimals: usize) -> Measured<f64> {
    let ratios = pairs.map(|[rivus, llvm]| rivus / llvm);
    let [rivus, llvm] = Column::sides(SIDES, pairs, decimals);
    report.table(title, &[rivus, llvm, Column::ratios("ratio", &ratios)]);
    ratios
}

/// Prints pairs of Rivus's seconds and LLVM's, and returns how many times as fast Rivus is.
pub fn speed_ups(report: &mut Report, title: &str, seconds: &Measured<[f64; 2]>) -> Measured<f64> {
    let speed_ups = seconds.map(|[rivus, llvm]| llvm / rivus);
    let [rivus, llvm] = Column::sides(SIDES, seconds, 3);
    report.table(title, &[rivus, llvm, Column::ratios("speed-up", &speed_ups)]);
    speed_ups
}
