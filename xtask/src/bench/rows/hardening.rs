//! The row that measures what each kind of `--harden` costs.

use std::process::Command;

use super::Bench;
use crate::bench::report::{Column, Report};
use crate::corpus::Size;
use crate::tools::{self, Flavour};

/// The first build is the one that the others are compared with.
const BUILDS: [&str; 8] = ["", "blind", "nops", "blocks", "regs", "layout", "endbr", "all"];

pub fn measure(bench: &Bench, report: &mut Report) {
    let costs = bench.each("harden", |program, scratch| {
        let executable = |build: usize| scratch.join(format!("build{build}"));
        let (mut sizes, mut seconds) = ([0.0; BUILDS.len()], [f64::INFINITY; BUILDS.len()]);
        for (build, measure) in BUILDS.iter().enumerate() {
            let harden = format!("--harden={measure}");
            let flags = if build == 0 { &["-O2"][..] } else { &["-O2", &harden, "--seed=1"] };
            bench.rivus.link(&program.module(Flavour::ForOptimiser), flags, &executable(build))?;
            sizes[build] = tools::text_size(&executable(build).with_extension("o"))? as f64;
        }
        for _ in 0..bench.runs {
            for (build, best) in seconds.iter_mut().enumerate() {
                *best = best.min(program.run(Command::new(executable(build)), Size::Full)?.cpu_time.as_secs_f64());
            }
        }
        Ok([seconds, sizes])
    });
    for (index, what) in ["run time", "code size"].into_iter().enumerate() {
        let column = |build: usize| Column::ratios(BUILDS[build], &costs.map(|it| it[index][build] / it[index][0]));
        let columns: Vec<_> = (1..BUILDS.len()).map(column).collect();
        report.table(&format!("Hardening: {what}, against -O2 alone"), &columns);
    }
    let right = costs.0.iter().filter(|(_, cost)| cost.is_some()).count();
    let result = (format!("{right} of {}", costs.0.len()), right == costs.0.len());
    report.target("each program prints the right output with each kind of hardening", Some(result));
}
