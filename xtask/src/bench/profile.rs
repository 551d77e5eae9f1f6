//! What a profile gains, when it comes from another workload than the one that is timed.

use std::process::Command;

use super::report::{Column, Report};
use super::{Bench, race};
use crate::corpus;
use crate::process::Run;
use crate::tools::Flavour;

const MAX_RUN_TIME_RATIO: f64 = 0.95;

pub fn measure(bench: &Bench, report: &mut Report) {
    let trained = bench.programs.iter().filter(|program| program.has_training_workload());
    let seconds = Bench::measure(trained, "profile", |program, scratch| {
        let [counting, guided, plain, profile] =
            ["counting", "guided", "plain", "profile"].map(|name| scratch.join(name));
        let with = |flag| [&bench.flags[..], &[flag]].concat();
        bench.rivus.link(&corpus::training_module(program)?, &with("--profile-generate"), &counting)?;
        Command::new(counting).env("RIVUS_PROFILE", &profile).succeed()?;

        let (module, use_profile) =
            (program.module(Flavour::ForOptimiser), format!("--profile-use={}", profile.display()));
        bench.rivus.link(&module, &with(&use_profile), &guided)?;
        bench.rivus.link(&module, &bench.flags, &plain)?;
        race(program, [&guided, &plain], bench.runs)
    });
    if seconds.0.is_empty() {
        return;
    }
    let ratios = seconds.map(|[guided, plain]| guided / plain);
    let [with, without] = Column::sides(["with", "without"], &seconds, 3);
    report.table(
        "Run time at -O2 with a profile from the training workload, CPU seconds",
        &[with, without, Column::ratios("ratio", &ratios)],
    );
    report.target(
        &format!("with a profile, -O2 code takes at most {MAX_RUN_TIME_RATIO} of its time without"),
        ratios.geometric_mean().map(|mean| (format!("{mean:.3}"), mean <= MAX_RUN_TIME_RATIO)),
    );
}
