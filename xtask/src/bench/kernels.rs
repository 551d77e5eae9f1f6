//! Run time on classic loop kernels. They are reported apart, since they say little about whole programs.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::report::{Measured, Report};
use super::{Bench, costs};
use crate::process::Run;
use crate::tools::Flavour;
use crate::{corpus, workspace};

const SOURCE: &str = include_str!("../../workloads/kernels.c");

pub fn measure(bench: &Bench, report: &mut Report) {
    let names = || SOURCE.lines().filter_map(|line| line.trim().strip_prefix("RUN(")?.split(',').next());
    let seconds = workspace::in_scratch("bench/kernels", |scratch| {
        let kernels = corpus::prepare_kernels()?;
        let executables = [scratch.join("rivus"), kernels.llvm_executable()];
        bench.rivus.link(&kernels.module(Flavour::ForOptimiser), &bench.flags, &executables[0])?;
        names().map(|name| Ok((name, Some(race(&["100", name], &executables, bench.runs)?)))).collect()
    });
    let seconds = seconds.unwrap_or_else(|error| {
        eprintln!("bench/kernels failed: {error:#}");
        names().map(|name| (name, None)).collect()
    });
    costs::compare(report, "Run time of loop kernels at -O2, CPU seconds", &Measured(seconds), 3);
}

/// The best time of each build with these arguments. They take turns, and must print the same.
pub fn race(args: &[&str], executables: &[impl AsRef<Path>; 2], runs: u32) -> Result<[f64; 2]> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..runs {
        let [rivus, llvm] = executables.each_ref().map(|path| Command::new(path.as_ref()).args(args).succeed());
        let llvm = llvm?;
        let times = [rivus?.printed(&llvm.stdout)?.cpu_time, llvm.cpu_time];
        best = [0, 1].map(|side| best[side].min(times[side].as_secs_f64()));
    }
    Ok(best)
}
