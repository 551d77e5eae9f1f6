//! What a profile gains, when it comes from another workload than the one that is timed.

use std::process::Command;

use super::{Bench, race};
use crate::bench::report::{Column, Report};
use crate::corpus::{self, Prepared};
use crate::process::Run;
use crate::tools::Flavour;

const MAX_RUN_TIME_RATIO: f64 = 0.95;

pub fn measure(bench: &Bench, report: &mut Report) {
    let seconds = bench.each_with(Prepared::has_training_workload, "profile", |program, scratch| {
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
    let what = format!("with a profile, -O2 code takes at most {MAX_RUN_TIME_RATIO} of its time without");
    report.at_most(&what, ratios.geometric_mean(), MAX_RUN_TIME_RATIO);
}
