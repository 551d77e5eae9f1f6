//! The row that compares Rivus's -O0 with `llc -O0`.

use std::path::Path;

use anyhow::Result;

use super::{Bench, costs};
use crate::bench::measured::Measured;
use crate::bench::report::Report;
use crate::bench::turns;
use crate::corpus::Prepared;
use crate::process::{Run, command};
use crate::tools::{self, Flavour, LLC};

const MIN_COMPILE_SPEED_UP: f64 = 5.0;
const MAX_RUN_TIME_RATIO: f64 = 1.0;
/// Unoptimised code takes half a second or more for this much of a workload.
const PERCENT: &str = "50";
const MOST_RUNS: u32 = 3;

/// CPU seconds: Rivus's, and then llc's.
pub struct Figures {
    pub from_text: [f64; 2],
    from_bitcode: [f64; 2],
    pub run: [f64; 2],
    /// The same run of LLVM's -O2 build.
    pub optimised_run: f64,
}

pub fn measure(bench: &Bench, report: &mut Report) {
    let figures = figures(bench);
    for (form, seconds) in [("text", figures.map(|it| it.from_text)), ("bitcode", figures.map(|it| it.from_bitcode))] {
        let title = format!("Compile time at -O0 from {form} on one thread, against llc, CPU seconds");
        let speed_ups = costs::speed_ups(report, &title, &seconds);
        let what = format!("-O0 compiles {form} at least {MIN_COMPILE_SPEED_UP} times as fast as llc -O0");
        report.at_least(&what, speed_ups.geometric_mean(), MIN_COMPILE_SPEED_UP);
    }
    let ratios = costs::compare(report, "Run time at -O0, against llc, CPU seconds", &figures.map(|it| it.run), 3);
    report.at_most("-O0 code is no slower than llc -O0's", ratios.geometric_mean(), MAX_RUN_TIME_RATIO);
}

pub fn figures<'b>(bench: &'b Bench) -> &'b Measured<Figures> {
    bench.baseline.get_or_init(|| bench.each("O0", |program, scratch| take(bench, program, scratch)))
}

fn take(bench: &Bench, program: &Prepared, scratch: &Path) -> Result<Figures> {
    let (text, bitcode) = (program.module(Flavour::Plain), scratch.join("module.bc"));
    tools::write_bitcode(&text, &bitcode)?;
    let [rivus, llvm] = ["rivus", "llvm"].map(|name| scratch.join(name));
    let [rivus_object, llvm_object] = [&rivus, &llvm].map(|executable| executable.with_extension("o"));
    let runs = bench.runs.min(MOST_RUNS);
    let compile = |module: &Path| {
        turns::best_times(runs, || {
            let mut llc = LLC.command();
            llc.args(["-O0", "-filetype=obj", "-relocation-model=pic"]).arg(module).arg("-o").arg(&llvm_object);
            Ok([bench.rivus.build(module, &["-O0", "-j1"], &rivus_object).succeed()?, llc.succeed()?])
        })
    };
    let (from_text, from_bitcode) = (compile(&text)?, compile(&bitcode)?);

    tools::link(&[&rivus_object], &rivus)?;
    tools::link(&[&llvm_object], &llvm)?;
    let executables = [program.llvm_executable(), rivus, llvm];
    let [optimised_run, own, peer] = turns::agreeing(runs, || executables.each_ref().map(|it| command(it, [PERCENT])))?;
    Ok(Figures { from_text, from_bitcode, run: [own, peer], optimised_run })
}
