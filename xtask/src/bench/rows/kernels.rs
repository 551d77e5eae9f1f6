//! Run time on classic loop kernels. They are reported apart, since they say little about whole programs.

use super::{Bench, costs};
use crate::bench::measured::Measured;
use crate::bench::report::Report;
use crate::bench::turns;
use crate::corpus::{self, Size};
use crate::process::command;
use crate::tools::Flavour;
use crate::workspace;

const SOURCE: &str = include_str!("../../../workloads/kernels.c");

pub fn measure(bench: &Bench, report: &mut Report) {
    let names = || SOURCE.lines().filter_map(|line| line.trim().strip_prefix("RUN(")?.split(',').next());
    let percent = Size::Full.percent();
    let seconds = workspace::in_scratch("bench/kernels", |scratch| {
        let kernels = corpus::prepare_kernels()?;
        let executables = [scratch.join("rivus"), kernels.llvm_executable()];
        bench.rivus.link(&kernels.module(Flavour::ForOptimiser), &bench.flags, &executables[0])?;
        let race = |name| turns::agreeing(bench.runs, || executables.each_ref().map(|it| command(it, [percent, name])));
        names().map(|name| Ok((name, Some(race(name)?)))).collect()
    });
    let seconds = seconds.unwrap_or_else(|error| {
        eprintln!("bench/kernels failed: {error:#}");
        names().map(|name| (name, None)).collect()
    });
    costs::compare(report, "Run time of loop kernels at -O2, CPU seconds", &Measured(seconds), 3);
}
