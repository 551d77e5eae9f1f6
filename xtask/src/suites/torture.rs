//! GCC's `gcc.c-torture/execute`: programs that check themselves and exit with 0.
//!
//! The suite is every program that LLVM passes at -O0 and -O2. That list and the programs' IR are cached.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::harness::Case;
use crate::process::Run;
use crate::rivus::{Level, Rivus, Route};
use crate::tools::{self, CC, CLANG, Flavour, GCC_SOURCE, TAR, Tool, XZ};
use crate::workspace;

pub const TOOLS: &[Tool] = &[CC, CLANG, GCC_SOURCE, TAR, XZ];

const FOLDER_IN_ARCHIVE: &str = "gcc-12.2.0/gcc/testsuite/gcc.c-torture/execute";
/// Where `__OPTIMIZE__` is defined, some programs only link if one particular fold happens. This suite checks results.
const FLAGS: &[&str] = &["-std=gnu89", "-fwrapv", "-U__OPTIMIZE__"];
const RUN_SECONDS: u64 = 20;
/// Debian's archive holds about 1,570 that LLVM passes. Far fewer means that the tools are broken.
const FEWEST_PROGRAMS: usize = 1500;

pub fn cases(route: Route) -> Result<Vec<Case>> {
    let folder = workspace::cache()?.join("torture");
    let list = folder.join("passed-by-llvm.txt");
    let commands = Flavour::ALL.map(|flavour| format!("{:?}", tools::front_end(flavour)));
    workspace::build_once("torture", (GCC_SOURCE.path, FLAGS, commands, CLANG.version()?), || {
        Ok(fs::write(&list, prepare(&folder)?.join("\n"))?)
    })?;
    let case = |file: &str| {
        let source = folder.join(file);
        let name = format!("torture/{}", file.trim_end_matches(".c"));
        Case::new(name, move |rivus, scratch| check(rivus, &source, route, scratch))
    };
    Ok(workspace::read(&list)?.lines().map(case).collect())
}

fn check(rivus: &Rivus, source: &Path, route: Route, scratch: &Path) -> Result<()> {
    for level in Level::ALL {
        let flags = [level.flag(), "--verify-each", "-j1"];
        let runner = rivus.runner(&level.flavour().module(source), &flags, route, scratch)?;
        run(runner, scratch).with_context(|| format!("{} at {}", source.display(), level.flag()))?;
    }
    Ok(())
}

/// Unpacks and translates the programs, and returns the relative paths of those that LLVM passes.
fn prepare(folder: &Path) -> Result<Vec<String>> {
    eprintln!("finding the torture tests that LLVM passes; this takes a few minutes, once");
    fs::create_dir_all(folder)?;
    let depth = format!("--strip-components={}", FOLDER_IN_ARCHIVE.split('/').count());
    TAR.command().current_dir(folder).args(["-xf", GCC_SOURCE.path, &depth, FOLDER_IN_ARCHIVE]).succeed()?;

    let sources = [workspace::files(folder, "c")?, workspace::files(&folder.join("ieee"), "c")?].concat();
    let passed: Vec<&PathBuf> = sources.par_iter().filter(|source| check_llvm(source).is_ok()).collect();
    eprintln!("LLVM passes {} of {}", passed.len(), sources.len());
    ensure!(passed.len() >= FEWEST_PROGRAMS, "LLVM passes too few of the torture tests");
    passed.iter().map(|source| Ok(source.strip_prefix(folder)?.display().to_string())).collect()
}

fn check_llvm(source: &Path) -> Result<()> {
    tools::translate(source, FLAGS, source)?;
    let scratch = tempfile::tempdir()?;
    let executable = scratch.path().join("llvm-built");
    for level in [Level::O0, Level::O2] {
        let module = level.flavour().module(source);
        CLANG.command().arg(level.flag()).arg(module).args(["-lm", "-o"]).arg(&executable).succeed()?;
        run(Command::new(&executable), scratch.path())?;
    }
    Ok(())
}

fn run(mut program: Command, scratch: &Path) -> Result<()> {
    program.current_dir(scratch).finish_within(RUN_SECONDS)?.successful().map(drop)
}
