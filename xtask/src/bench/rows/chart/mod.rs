//! The row that draws compile time against run time, for each level and its peers.

mod svg;

use std::fs;

use anyhow::Result;

use self::svg::Point;
use super::{Bench, baseline, costs, race};
use crate::bench::measured::Measured;
use crate::bench::report::{Column, Report};
use crate::bench::turns;
use crate::corpus::PROGRAMS;
use crate::process::Run;
use crate::tools::{self, Flavour};
use crate::workspace;

const MOST_RUNS: u32 = 3;

pub fn draw(bench: &Bench, report: &mut Report) -> Result<()> {
    let (compiling, baseline) = (costs::compile_costs(bench), baseline::figures(bench));
    let unoptimised = |side: usize| baseline.map(|it| [it.from_text[side], it.run[side] / it.optimised_run]);
    let optimised = |(costs, [rivus, llvm]): (&[costs::Cost; 2], &[f64; 2])| [costs[0].seconds, rivus / llvm];
    // Each has the seconds to compile, and the run time relative to that of LLVM's -O2.
    let compilers = [
        ("Rivus -O0", true, unoptimised(0)),
        ("Rivus -O1", true, first_level(bench)),
        ("Rivus -O2", true, compiling.zip(costs::run_times(bench), optimised)),
        ("llc -O0", false, unoptimised(1)),
        ("clang -O2", false, compiling.map(|[_, llvm]| [llvm.seconds, 1.0])),
    ];

    let (mut columns, mut points) = ([Vec::new(), Vec::new()], Vec::new());
    for (label, is_rivus, figures) in compilers {
        let compile = figures.zip(compiling, |([seconds, _], [_, llvm])| seconds / llvm.seconds);
        let run = figures.map(|[_, ratio]| *ratio);
        columns[0].push(Column::ratios(label, &compile.map(|ratio| 1.0 / ratio)));
        columns[1].push(Column::ratios(label, &run));
        let means = compile.geometric_mean().zip(run.geometric_mean());
        points.push(means.map(|(compile, run)| Point { label, is_rivus, compile, run }));
    }
    report.table("Compile speed, in multiples of clang -O2's", &columns[0]);
    report.table("Run time, relative to clang -O2's", &columns[1]);

    let Some(points) = points.into_iter().collect::<Option<Vec<_>>>() else { return Ok(()) };
    let count = bench.programs.len();
    let path = workspace::root().join(if count == PROGRAMS.len() { "docs/images" } else { "target" }).join("speed.svg");
    fs::write(
        &path,
        svg::chart(&format!("Geometric means over {count} C programs, from LLVM IR on one thread"), &points),
    )?;
    println!("\nThe chart is in {}", path.display());
    Ok(())
}

/// No other row measures -O1.
fn first_level(bench: &Bench) -> Measured<[f64; 2]> {
    bench.each("O1", |program, scratch| {
        let (object, executable) = (scratch.join("rivus.o"), scratch.join("rivus"));
        let build = || bench.rivus.build(&program.module(Flavour::ForOptimiser), &["-O1", "-j1"], &object).succeed();
        let runs = bench.runs.min(MOST_RUNS);
        let [seconds] = turns::best_times(runs, || Ok([build()?]))?;
        tools::link(&[&object], &executable)?;
        let [rivus, llvm] = race(program, [&executable, &program.llvm_executable()], runs)?;
        Ok([seconds, rivus / llvm])
    })
}
