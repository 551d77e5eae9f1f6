//! The row that measures what the pass manager and its tracing add to -O2.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::{Bench, LARGEST_PROGRAM};
use crate::bench::report::{Column, Report};
use crate::bench::turns;
use crate::corpus::Prepared;
use crate::process::Run;
use crate::tools::{self, Flavour, PERF};

const MAX_MANAGER_PERCENT: f64 = 2.0;
const MAX_TRACING_PERCENT: f64 = 1.0;
/// A share of 2% is then known to about a twentieth of itself.
const SAMPLES: usize = 20_000;
const SAMPLES_PER_SECOND: &str = "4000";

pub fn measure(bench: &Bench, report: &mut Report) {
    let manager = bench.largest("manager", |program, scratch| manager_percent(bench, program, scratch));
    let tracing = bench.largest("tracing", |program, scratch| tracing_percent(bench, program, scratch));
    if manager.0.is_empty() {
        return;
    }
    let columns = [("manager", &manager), ("tracing when off", &tracing)]
        .map(|(heading, shares)| Column::new(heading, shares, |percent| format!("{percent:.2}")));
    report.table("Share of the time to compile at -O2 on one thread, %", &columns);
    for (what, shares, limit) in
        [("the pass manager", manager, MAX_MANAGER_PERCENT), ("tracing when off", tracing, MAX_TRACING_PERCENT)]
    {
        let result = shares.largest().map(|percent| (format!("{percent:.2}%"), percent < limit));
        report.target(&format!("{what} takes under {limit}% of -O2's time on {LARGEST_PROGRAM}"), result);
    }
}

/// Samples the call stacks of whole compilations until there are enough.
fn manager_percent(bench: &Bench, program: &Prepared, scratch: &Path) -> Result<f64> {
    tools::require([PERF])?;
    let build = bench.rivus.build(&program.module(Flavour::ForOptimiser), &bench.flags, &scratch.join("rivus.o"));
    let data = scratch.join("perf.data");
    let (mut all, mut own) = (0, 0);
    while all < SAMPLES {
        let mut record = PERF.command();
        record.args(["record", "--quiet", "--no-buildid-cache", "--event=cpu-clock:u", "--call-graph=dwarf,4096"]);
        record.args(["--freq", SAMPLES_PER_SECOND, "--output"]).arg(&data);
        record.arg(build.get_program()).args(build.get_args()).succeed()?;
        let stacks =
            PERF.command().args(["script", "--no-inline", "--fields=ip,sym", "--input"]).arg(&data).succeed()?;
        let samples: Vec<_> = stacks.stdout.split("\n\n").filter(|stack| !stack.trim().is_empty()).collect();
        ensure!(!samples.is_empty(), "perf took no samples");
        all += samples.len();
        own += samples.into_iter().filter(|stack| is_the_managers(stack)).count();
    }
    ensure!(own > 0, "no sample names the pass manager; does the executable have symbols?");
    Ok(100.0 * own as f64 / all as f64)
}

/// A sample belongs to its innermost function of a Rivus crate, which so pays for what it allocates and frees. The
/// wrappers round passes, conversions and an IR's hooks are not the manager's: those bodies are inlined into them.
fn is_the_managers(stack: &str) -> bool {
    let mut symbols = stack.lines().filter_map(|frame| Some(frame.trim().split_once(' ')?.1.trim_start_matches('<')));
    let owner = symbols.find(|symbol| symbol.starts_with("rivus") || symbol.starts_with("P as rivus"));
    owner
        .and_then(|symbol| symbol.strip_prefix("rivus_pass_manager::"))
        .is_some_and(|it| !["instance::", "form::FormHooks"].iter().any(|wrapper| it.starts_with(wrapper)))
}

/// The spans and events of one compilation, each at the cost of a span that nobody listens to.
fn tracing_percent(bench: &Bench, program: &Prepared, scratch: &Path) -> Result<f64> {
    let build = || bench.rivus.build(&program.module(Flavour::ForOptimiser), &bench.flags, &scratch.join("rivus.o"));
    let events = build().env("RIVUS_LOG", "trace").succeed()?.stderr.lines().count();
    let stats = build().arg("--stats").succeed()?.stderr;
    let runs = |line: &str| line.split_once(".runs ")?.1.trim().parse::<usize>().ok();
    let spans: usize = stats.lines().filter_map(runs).sum();
    ensure!(events > 0 && spans > 0, "the compilation reported no events or no runs");
    let [seconds] = turns::best_times(bench.runs, || Ok([build().succeed()?]))?;
    Ok(100.0 * time_unheard_spans(events + spans) / seconds)
}

/// The best of several times, in seconds.
fn time_unheard_spans(count: usize) -> f64 {
    let time = |_| {
        let start = Instant::now();
        (0..count).for_each(|step| drop(black_box(tracing::info_span!("pass", step).entered())));
        start.elapsed().as_secs_f64()
    };
    (0..20).map(time).fold(f64::INFINITY, f64::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_belongs_to_its_innermost_function_of_rivus() {
        let under_the_manager =
            |frame| is_the_managers(&format!("\t 1f mi_free\n\t 2f {frame}\n\t 3f rivus_pass_manager::run::steps"));
        assert!(under_the_manager("core::ptr::drop_in_place<rivus_ir_cfg::Function>"));
        assert!(!under_the_manager("<rivus_passes::Dne as rivus_pass_manager::pass::Pass<M>>::run"));
        assert!(!under_the_manager("<rivus_pass_manager::instance::OfConversion<C> as UnitInstance<M>>::run"));
        assert!(!under_the_manager("<P as rivus_pass_manager::instance::ModuleInstance<M>>::run"));
    }
}
