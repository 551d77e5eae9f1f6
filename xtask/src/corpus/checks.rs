//! What both the `corpus` suite and the benchmark ask of each program.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Prepared, Size};
use crate::process::Run;
use crate::rivus::{Level, Rivus, Route};
use crate::tools::Flavour;

pub const THREAD_FLAGS: [&str; 3] = ["-j1", "-j2", "-j8"];

/// Rivus's build prints what LLVM's does.
pub fn output(rivus: &Rivus, program: &Prepared, level: Level, route: Route, size: Size, scratch: &Path) -> Result<()> {
    let runner = rivus.runner(&program.module(level.flavour()), &[level.flag()], route, scratch)?;
    program.run(runner, size).map(drop)
}

/// The object is the same for any number of threads.
pub fn same_bytes(rivus: &Rivus, program: &Prepared, level: Level, scratch: &Path) -> Result<()> {
    let build = |threads: &str| -> Result<Vec<u8>> {
        let object = scratch.join(format!("threads{threads}.o"));
        rivus.compile(&program.module(level.flavour()), &[level.flag(), threads], &object)?;
        Ok(fs::read(object)?)
    };
    let [one, several @ ..] = THREAD_FLAGS;
    let first = build(one)?;
    for threads in several {
        ensure!(build(threads)? == first, "the objects of {one} and {threads} differ");
    }
    Ok(())
}

/// How many functions a program has, and how many of them -O2 does not take through the RVSDG.
pub struct Coverage {
    pub functions: u64,
    pub skipped: u64,
}

pub fn rvsdg_coverage(rivus: &Rivus, program: &Prepared, scratch: &Path) -> Result<Coverage> {
    let module = program.module(Flavour::ForOptimiser);
    let stats = rivus.build(&module, &["-O2", "--stats"], &scratch.join("stats.o")).succeed()?.stderr;
    Ok(Coverage { functions: counter(&stats, "functions")?, skipped: counter(&stats, "rvsdg.skipped")? })
}

/// A missing counter is an error, never a zero, so that renaming one cannot pass a check.
fn counter(stats: &str, name: &str) -> Result<u64> {
    let value = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [first, value] if first == name => value.parse().ok(),
        _ => None,
    };
    stats.lines().find_map(value).with_context(|| format!("`--stats` has no counter `{name}`"))
}
