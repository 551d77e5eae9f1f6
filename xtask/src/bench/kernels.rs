//! Run time on classic loop kernels. They are reported apart, since they say little about whole programs.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::report::{Measured, Report};
use super::{Bench, costs};
use crate::process::Run;
use crate::tools::{self, Flavour};
use crate::workspace;

const SOURCE: &str = include_str!("../../workloads/kernels.c");

pub fn measure(bench: &Bench, report: &mut Report) {
    let names = || SOURCE.lines().filter_map(|line| line.trim().strip_prefix("RUN(")?.split(',').next());
    let seconds = workspace::in_scratch("bench/kernels", |scratch| {
        let executables = ["rivus", "llvm"].map(|name| scratch.join(name));
        build(bench, scratch, &executables[0], &executables[1])?;
        names().map(|name| Ok((name, Some(race(name, &executables, bench.runs)?)))).collect()
    });
    let seconds = seconds.unwrap_or_else(|error| {
        eprintln!("bench/kernels failed: {error:#}");
        names().map(|name| (name, None)).collect()
    });
    costs::compare(report, "Run time of loop kernels at -O2, CPU seconds", &Measured(seconds), 3);
}

fn build(bench: &Bench, scratch: &Path, rivus: &Path, llvm: &Path) -> Result<()> {
    let (program, object) = (scratch.join("kernels"), llvm.with_extension("o"));
    tools::translate(&Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads/kernels.c"), &[], &program)?;
    let module = Flavour::ForOptimiser.module(&program);
    tools::llvm_compile(&module, &object).succeed()?;
    tools::link(&[&object], llvm)?;
    bench.rivus.link(&module, &bench.flags, rivus)
}

/// The best time of each build on one kernel. They take turns, and must print the same.
fn race(kernel: &str, executables: &[impl AsRef<Path>; 2], runs: u32) -> Result<[f64; 2]> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..runs {
        let [rivus, llvm] =
            executables.each_ref().map(|path| Command::new(path.as_ref()).args(["100", kernel]).succeed());
        let llvm = llvm?;
        let times = [rivus?.printed(&llvm.stdout)?.cpu_time, llvm.cpu_time];
        best = [0, 1].map(|side| best[side].min(times[side].as_secs_f64()));
    }
    Ok(best)
}
