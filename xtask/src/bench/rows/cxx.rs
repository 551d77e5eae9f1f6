//! Compile speed, run time and code size on a C++ program, measured as those of the corpus are.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Bench, costs};
use crate::bench::measured::Measured;
use crate::bench::report::Report;
use crate::bench::turns;
use crate::process::Run;
use crate::tools::{self, CXX, Flavour, JSON_HEADER};
use crate::workspace;

const PROGRAM: &str = "orders";
const COMPILE_ROUNDS: u32 = 2;
const MAX_RUN_TIME_RATIO: f64 = 1.20;

/// Each has Rivus's figure, and then LLVM's.
struct Figures {
    compile_seconds: [f64; 2],
    run_seconds: [f64; 2],
    kilobytes: [f64; 2],
}

pub fn measure(bench: &Bench, report: &mut Report) {
    let figures = Measured::take(PROGRAM, "cxx", |scratch| take(bench, scratch));
    let title = "Compile time of C++ at -O2 on one thread, CPU seconds";
    costs::speed_ups(report, title, &figures.map(|it| it.compile_seconds));
    costs::compare(report, "Machine code of C++ at -O2, kB", &figures.map(|it| it.kilobytes), 1);
    let ratios = costs::compare(report, "Run time of C++ at -O2, CPU seconds", &figures.map(|it| it.run_seconds), 3);
    report.at_most(
        &format!("C++ takes at most {MAX_RUN_TIME_RATIO} of LLVM's time"),
        ratios.largest(),
        MAX_RUN_TIME_RATIO,
    );
}

fn take(bench: &Bench, scratch: &Path) -> Result<Figures> {
    tools::require([CXX, JSON_HEADER])?;
    let source = workspace::root().join("xtask/workloads").join(PROGRAM).with_extension("cpp");
    let module = scratch.join(PROGRAM).with_extension("ll");
    tools::front_end(Flavour::ForOptimiser).args(["-std=c++17", "-S"]).arg(source).arg("-o").arg(&module).succeed()?;

    let executables = ["rivus", "llvm"].map(|name| scratch.join(name));
    let objects = executables.each_ref().map(|executable| executable.with_extension("o"));
    let compile_seconds = turns::best_times(COMPILE_ROUNDS.min(bench.runs), || {
        let mut rivus = bench.rivus.build(&module, &bench.flags, &objects[0]);
        Ok([rivus.succeed()?, tools::llvm_compile(&module, &objects[1]).succeed()?])
    })?;
    let mut kilobytes = [0.0; 2];
    for side in 0..2 {
        CXX.command().arg(&objects[side]).arg("-o").arg(&executables[side]).succeed()?;
        kilobytes[side] = tools::text_size(&objects[side])? as f64 / 1e3;
    }
    let run_seconds = turns::agreeing(bench.runs, || executables.each_ref().map(Command::new))?;
    Ok(Figures { compile_seconds, run_seconds, kilobytes })
}
