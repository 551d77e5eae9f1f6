//! The rows that either hold or do not.

use super::Bench;
use crate::bench::measured::Measured;
use crate::bench::report::{Column, Report};
use crate::corpus::Size;
use crate::corpus::checks::{self, THREAD_FLAGS};
use crate::rivus::{Level, Route};

pub fn output(bench: &Bench, report: &mut Report) {
    let mut results = Vec::new();
    for level in Level::ALL {
        for route in [Route::Object, Route::Jit] {
            let result = bench.each(&format!("{}{}", route.name(), level.flag()), |program, scratch| {
                checks::output(&bench.rivus, program, level, route, Size::Full, scratch)
            });
            results.push((format!("{} {}", level.flag(), route.name()), result));
        }
    }
    let title = "Output of the full workload, against LLVM's build";
    report_sameness(report, title, "every level prints what LLVM's build does, as an object and in the JIT", &results);
}

pub fn threads(bench: &Bench, report: &mut Report) {
    let results = Level::ALL.map(|level| {
        let result = bench.each(&format!("threads{}", level.flag()), |program, scratch| {
            checks::same_bytes(&bench.rivus, program, level, scratch)
        });
        (level.flag().to_owned(), result)
    });
    let title = format!("Objects with {}", THREAD_FLAGS.join(", "));
    report_sameness(report, &title, "any number of threads gives the same bytes", &results);
}

pub fn coverage(bench: &Bench, report: &mut Report) {
    let counts = bench.each("coverage", |program, scratch| checks::rvsdg_coverage(&bench.rivus, program, scratch));
    let functions = Column::new("functions", &counts, |count| count.functions.to_string());
    let skipped = Column::new("skipped", &counts, |count| count.skipped.to_string());
    report.table("Functions that skip the RVSDG at -O2", &[functions, skipped]);
    let total = counts.complete().map(|counts| counts.iter().map(|count| count.skipped).sum::<u64>());
    report.target("no function skips the RVSDG at -O2", total.map(|total| (total.to_string(), total == 0)));
}

fn report_sameness(report: &mut Report, title: &str, target: &str, results: &[(String, Measured<()>)]) {
    let columns: Vec<_> =
        results.iter().map(|(heading, result)| Column::new(heading, result, |()| "same".into())).collect();
    report.table(title, &columns);
    let cells = || results.iter().flat_map(|(_, result)| &result.0);
    let (same, total) = (cells().filter(|(_, cell)| cell.is_some()).count(), cells().count());
    report.target(target, Some((format!("{same} of {total}"), same == total)));
}
