//! Modules from `wasm-smith`, against an interpreter. The comparison itself is in the package in `fuzz`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use clap::Args;
use rayon::prelude::*;

use crate::process::{self, Run};
use crate::workspace;

/// How many seeds one process takes, and how many run between two lines of progress.
const BATCH: u64 = 250;
const ROUND: u64 = 10 * BATCH;
const BATCH_SECONDS: u64 = 120;

#[derive(Args)]
pub struct Options {
    /// How many modules to compare, each at every level.
    #[arg(long, default_value_t = 100_000)]
    count: u64,
    /// The first seed. Each line of progress names the seed that resumes the run.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many processes to run at once [default: one for each core].
    #[arg(long, short)]
    jobs: Option<usize>,
    /// Run this build of the target instead of making one.
    #[arg(long, value_name = "PATH")]
    target: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<bool> {
    let target = options.target.clone().map_or_else(build, Ok)?;
    let threads = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.unwrap_or(0)).build()?;
    let folder = workspace::root().join("target/scratch/fuzz-wasm");
    std::fs::create_dir_all(&folder)?;
    let (built_at, mut failed) = (process::children_cpu_time(), 0);
    for round in pieces(options.seed..options.seed + options.count, ROUND) {
        let count_failures = |mut seeds: Range<u64>| {
            let mut failures = 0;
            while let Some((seed, error)) = first_failure(&target, seeds.clone(), &folder)? {
                println!("seed {seed} failed: {error:#}");
                (seeds.start, failures) = (seed + 1, failures + 1);
            }
            Ok(failures)
        };
        let batches = pieces(round.clone(), BATCH);
        failed += threads.install(|| batches.into_par_iter().map(count_failures).sum::<Result<u64>>())?;
        let (agreed, next) = (round.end - options.seed - failed, round.end);
        let minutes = (process::children_cpu_time() - built_at).as_secs_f64() / 60.0;
        println!("{agreed} agreed, {failed} failed in {minutes:.1} CPU minutes; next seed {next}");
    }
    Ok(failed == 0)
}

/// Makes a debug build of the target, which has the compiler in it.
pub fn build() -> Result<PathBuf> {
    workspace::build_tested("wasm")
}

/// The first seed on which the engines differ or the target crashes. Its module stays in `folder`.
pub fn first_failure(target: &Path, seeds: Range<u64>, folder: &Path) -> Result<Option<(u64, anyhow::Error)>> {
    let mut command = Command::new(target);
    let run =
        command.args([seeds.start, seeds.end].map(|seed| seed.to_string())).arg(folder).finish_within(BATCH_SECONDS)?;
    if run.status.success() {
        return Ok(None);
    }
    let seed = run.stdout.lines().last().ok_or_else(|| anyhow!(run.describe()))?.parse()?;
    Ok(Some((seed, anyhow!("{}\n{}", run.status, run.stderr.trim_end()))))
}

fn pieces(seeds: Range<u64>, size: u64) -> Vec<Range<u64>> {
    seeds.clone().step_by(size as usize).map(|start| start..seeds.end.min(start + size)).collect()
}
