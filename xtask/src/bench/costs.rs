//! The rows that compare Rivus's -O2 with LLVM's.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::report::{Column, Measured, Report};
use super::{Bench, race};
use crate::corpus::Prepared;
use crate::process::Run;
use crate::tools::{self, Flavour};

const MIN_COMPILE_SPEED_UP: f64 = 20.0;
const MAX_RUN_TIME_RATIO: f64 = 1.10;
/// The largest program, and so the one that the target for memory names.
const MEMORY_PROGRAM: &str = "sqlite";
/// LLVM takes most of a minute for one round over the corpus.
pub const COMPILE_ROUNDS: u32 = 2;

/// The least processor time, and the most memory, over the runs of one compiler.
#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    megabytes: f64,
}

impl Cost {
    const UNMEASURED: Cost = Cost { seconds: f64::INFINITY, megabytes: 0.0 };

    fn add_run(&mut self, mut compiler: Command) -> Result<()> {
        let run = compiler.succeed()?;
        self.seconds = self.seconds.min(run.cpu_time.as_secs_f64());
        self.megabytes = self.megabytes.max(run.peak_bytes as f64 / 1e6);
        Ok(())
    }
}

pub fn compile(bench: &Bench, report: &mut Report) {
    if !bench.times_llvm {
        return compile_alone(bench, report);
    }
    let costs = bench.each("compile", |program, scratch| {
        let [mut rivus, mut llvm] = [Cost::UNMEASURED; 2];
        for _ in 0..COMPILE_ROUNDS.min(bench.runs) {
            rivus.add_run(rivus_compile(bench, program, scratch))?;
            llvm.add_run(tools::llvm_compile(&program.module(Flavour::ForOptimiser), &scratch.join("llvm.o")))?;
        }
        Ok([rivus, llvm])
    });

    let seconds = costs.map(|pair| pair.map(|cost| cost.seconds));
    let speed_ups = seconds.map(|[rivus, llvm]| llvm / rivus);
    let [rivus, llvm] = sides(&seconds, 3);
    report.table(
        "Compile time at -O2 on one thread, CPU seconds",
        &[rivus, llvm, Column::ratios("speed-up", &speed_ups)],
    );
    report.target(
        &format!("-O2 compiles at least {MIN_COMPILE_SPEED_UP} times as fast as LLVM"),
        speed_ups.geometric_mean().map(|mean| (format!("{mean:.1}"), mean >= MIN_COMPILE_SPEED_UP)),
    );

    let megabytes = costs.map(|pair| pair.map(|cost| cost.megabytes));
    let ratios = compare(report, "Peak memory while compiling, MB", &megabytes, 0);
    if let Some((_, ratio)) = ratios.0.iter().find(|(name, _)| *name == MEMORY_PROGRAM) {
        let result = ratio.map(|ratio| (format!("{ratio:.2}"), ratio < 1.0));
        report.target(&format!("peak memory on {MEMORY_PROGRAM} is below LLVM's"), result);
    }
}

/// Gives no ratio and no verdict, because times from different runs of the benchmark do not compare.
fn compile_alone(bench: &Bench, report: &mut Report) {
    let costs = bench.each("compile", |program, scratch| {
        let mut cost = Cost::UNMEASURED;
        for _ in 0..bench.runs {
            cost.add_run(rivus_compile(bench, program, scratch))?;
        }
        Ok(cost)
    });
    let seconds = Column::ratios("CPU seconds", &costs.map(|cost| cost.seconds));
    let memory = Column::new("peak MB", &costs, |cost| format!("{:.0}", cost.megabytes));
    report.table("Rivus compiling at -O2 on one thread", &[seconds, memory]);
}

pub fn run_time(bench: &Bench, report: &mut Report) {
    let seconds = bench.each("run", |program, scratch| {
        let executable = scratch.join(program.name);
        bench.rivus.link(&program.module(Flavour::ForOptimiser), &bench.flags, &executable)?;
        race(program, [&executable, &program.llvm_executable()], bench.runs)
    });
    let ratios = compare(report, "Run time at -O2, CPU seconds", &seconds, 3);
    report.target(
        &format!("-O2 code takes at most {MAX_RUN_TIME_RATIO} of LLVM's time"),
        ratios.geometric_mean().map(|mean| (format!("{mean:.3}"), mean <= MAX_RUN_TIME_RATIO)),
    );
}

pub fn code_size(bench: &Bench, report: &mut Report) {
    let kilobytes = bench.each("size", |program, scratch| {
        rivus_compile(bench, program, scratch).succeed()?;
        let sizes = [tools::text_size(&scratch.join(OBJECT))?, tools::text_size(&program.llvm_object())?];
        Ok(sizes.map(|bytes| bytes as f64 / 1e3))
    });
    compare(report, "Machine code at -O2, kB", &kilobytes, 1);
}

const OBJECT: &str = "rivus.o";

fn rivus_compile(bench: &Bench, program: &Prepared, scratch: &Path) -> Command {
    bench.rivus.build(&program.module(Flavour::ForOptimiser), &bench.flags, &scratch.join(OBJECT))
}

/// Prints pairs of Rivus's figure and LLVM's, and returns their ratios.
pub fn compare(report: &mut Report, title: &str, pairs: &Measured<[f64; 2]>, decimals: usize) -> Measured<f64> {
    let ratios = pairs.map(|[rivus, llvm]| rivus / llvm);
    let [rivus, llvm] = sides(pairs, decimals);
    report.table(title, &[rivus, llvm, Column::ratios("ratio", &ratios)]);
    ratios
}

pub fn sides(pairs: &Measured<[f64; 2]>, decimals: usize) -> [Column; 2] {
    [("Rivus", 0), ("LLVM", 1)]
        .map(|(name, side)| Column::new(name, pairs, |pair| format!("{:.decimals$}", pair[side])))
}
