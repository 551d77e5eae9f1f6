//! Tries one seed after another until enough of them have been judged.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use rayon::prelude::*;

use crate::rivus::Rivus;
use crate::{process, workspace};

/// How many seeds run between two lines of progress.
const BATCH: u64 = 50;

#[derive(Args)]
pub struct Options {
    /// How many programs to compare. Skipped seeds do not count.
    #[arg(long)]
    count: Option<u64>,
    /// The first seed. Each line of progress names the seed that resumes the run.
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// How many programs to work on at once [default: one for each core].
    #[arg(long, short)]
    jobs: Option<usize>,
    /// Test this executable instead of making a debug build.
    #[arg(long, value_name = "PATH")]
    rivus: Option<PathBuf>,
}

/// How a seed ended, if not in a failure.
pub enum Verdict {
    Agreed,
    /// The seed gave nothing to compare with.
    Skipped,
}

#[derive(Default)]
struct Tally {
    agreed: u64,
    failed: u64,
    skipped: u64,
}

/// Gives `check` the compiler, a seed and an empty folder, again and again. Returns whether it never failed.
pub fn run(
    name: &str,
    default_count: u64,
    options: &Options,
    check: impl Fn(&Rivus, u64, &Path) -> Result<Verdict> + Sync,
) -> Result<bool> {
    let rivus = Rivus::given_or_built(options.rivus.as_deref(), "dev")?;
    let threads = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.unwrap_or(0)).build()?;
    let try_seed = |seed| {
        workspace::in_scratch(&format!("fuzz/{name}/{seed}"), |scratch| check(&rivus, seed, scratch))
            .inspect_err(|error| println!("seed {seed} failed: {error:#}"))
    };
    let count = options.count.unwrap_or(default_count);
    let (mut tally, mut next) = (Tally::default(), u64::from(options.seed));
    while tally.judged() < count {
        let seeds = next..next + BATCH.min(count - tally.judged());
        next = seeds.end;
        for verdict in threads.install(|| seeds.into_par_iter().map(try_seed).collect::<Vec<_>>()) {
            match verdict {
                Ok(Verdict::Agreed) => tally.agreed += 1,
                Ok(Verdict::Skipped) => tally.skipped += 1,
                Err(_) => tally.failed += 1,
            }
        }
        let Tally { agreed, failed, skipped } = tally;
        let minutes = process::children_cpu_time().as_secs_f64() / 60.0;
        println!("{agreed} agreed, {failed} failed, {skipped} skipped in {minutes:.1} CPU minutes; next seed {next}");
    }
    Ok(tally.failed == 0)
}

impl Tally {
    fn judged(&self) -> u64 {
        self.agreed + self.failed
    }
}
