//! Random C programs from Csmith print the same checksum under Rivus as under `cc`.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;

use super::harness::Case;
use crate::process::Run;
use crate::rivus::{Level, Rivus, Route};
use crate::tools::{self, CC, CLANG, CSMITH, CSMITH_HEADER, Tool};

pub const TOOLS: &[Tool] = &[CC, CLANG, CSMITH, CSMITH_HEADER];

/// Csmith's programs end almost at once or never.
const REFERENCE_SECONDS: u64 = 1;
const RUN_SECONDS: u64 = 20;
/// A program that does not end is replaced by the one this many seeds on.
const SEED_STRIDE: u64 = 1_000_003;

#[derive(Args)]
#[group(id = "csmith-options")]
pub struct Options {
    /// How many programs the csmith suite generates.
    #[arg(long, default_value_t = 20)]
    count: u64,
    /// The seed of the first of them. The others follow it.
    #[arg(long, default_value_t = 1)]
    seed: u32,
}

pub fn cases(options: &Options, route: Route) -> Vec<Case> {
    let case = |seed| Case::new(format!("csmith/{seed}"), move |rivus, scratch| check(rivus, seed, route, scratch));
    (0..options.count).map(|index| case(u64::from(options.seed) + index).may_be_refused()).collect()
}

fn check(rivus: &Rivus, mut seed: u64, route: Route, scratch: &Path) -> Result<()> {
    let (source, reference) = (scratch.join("random.c"), scratch.join("reference"));
    let include = format!("-I{}", Path::new(CSMITH_HEADER.path).with_file_name("").display());
    let expected = loop {
        // Csmith leaves a file in its working directory.
        CSMITH.command().current_dir(scratch).args(["--seed", &seed.to_string(), "--output"]).arg(&source).succeed()?;
        CC.command().args(["-w", &include]).arg(&source).arg("-o").arg(&reference).succeed()?;
        let run = Command::new(&reference).finish_within(REFERENCE_SECONDS)?;
        if !run.ran_out_of_time() {
            break run.successful()?.stdout;
        }
        seed += SEED_STRIDE;
    };
    tools::translate(&source, &[&include], &source)?;
    for level in Level::ALL {
        let flags = [level.flag(), "--verify-each"];
        let mut runner = rivus.runner(&level.flavour().module(&source), &flags, route, scratch)?;
        runner.finish_within(RUN_SECONDS)?.printed(&expected).with_context(|| format!("at {}", level.flag()))?;
    }
    Ok(())
}
