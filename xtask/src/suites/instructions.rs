//! A guard on speed that a busy machine does not upset: counts of instructions, against those in the repository.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use super::files::Expectation;
use super::harness::Case;
use crate::corpus::{self, Size};
use crate::process::Run;
use crate::rivus::{Level, Rivus};
use crate::tools::{self, CC, CLANG, LLVM_AS, LLVM_LINK, Tool, VALGRIND, WASI_BUILTINS, WASI_LIBC, WASM_LD};
use crate::workspace;

pub const TOOLS: &[Tool] = &[CC, CLANG, LLVM_LINK, LLVM_AS, WASM_LD, WASI_LIBC, WASI_BUILTINS, VALGRIND];

/// How rustc splits and inlines a debug build moves the compiler's counts a little with any change.
const COMPILE_TOLERANCE: f64 = 0.04;
const RUN_TOLERANCE: f64 = 0.02;

#[derive(Clone, Copy)]
enum Work {
    CompileText,
    CompileBitcode,
    CompileWasm,
    /// The quick workload.
    Run,
}

const COUNTED: [(Work, &str, Level); 10] = [
    (Work::CompileText, "zlib", Level::O2),
    (Work::CompileText, "tess2", Level::O1),
    (Work::CompileBitcode, "bzip2", Level::O0),
    (Work::CompileWasm, "zlib", Level::O1),
    (Work::Run, "lua", Level::O2),
    (Work::Run, "zlib", Level::O2),
    (Work::Run, "opus", Level::O2),
    (Work::Run, "expat", Level::O2),
    (Work::Run, "chipmunk", Level::O1),
    (Work::Run, "tess2", Level::O0),
];

pub fn cases(expectation: Expectation) -> Vec<Case> {
    let case = |(work, program, level): (Work, &'static str, Level)| {
        let name = format!("{}/{program}{}", work.name(), level.flag());
        Case::new(format!("instructions/{name}"), move |rivus, scratch| {
            let count = work.count(rivus, program, level, scratch)?;
            match expectation {
                Expectation::Check => {
                    let stored = stored_counts()?.remove(&name).context("no count is stored")?;
                    require_near(count, stored, work.tolerance())
                }
                Expectation::Rewrite => store(name, count),
            }
        })
    };
    COUNTED.map(case).into()
}

/// A gain fails as well, because a stale count would let a later change lose it again.
fn require_near(count: u64, stored: u64, tolerance: f64) -> Result<()> {
    let change = count as f64 / stored as f64 - 1.0;
    ensure!(
        change.abs() <= tolerance,
        "{count} instructions differ by {:+.1}% from the stored {stored}; `cargo xtask bless instructions` accepts that",
        100.0 * change
    );
    Ok(())
}

impl Work {
    fn name(self) -> &'static str {
        match self {
            Work::CompileText => "compile-text",
            Work::CompileBitcode => "compile-bitcode",
            Work::CompileWasm => "compile-wasm",
            Work::Run => "run",
        }
    }

    fn tolerance(self) -> f64 {
        if matches!(self, Work::Run) { RUN_TOLERANCE } else { COMPILE_TOLERANCE }
    }

    fn count(self, rivus: &Rivus, name: &str, level: Level, scratch: &Path) -> Result<u64> {
        let program = corpus::program(name)?;
        let prepared = corpus::prepare(program)?;
        let (text, counts) = (prepared.module(level.flavour()), scratch.join("cachegrind.out"));
        let compile = |input: &Path| {
            let build = rivus.build(input, &[level.flag(), "-j1"], &scratch.join("built.o"));
            counting(&build, &counts).succeed()
        };
        match self {
            Work::CompileText => compile(&text)?,
            Work::CompileBitcode => {
                let bitcode = scratch.join("module.bc");
                tools::write_bitcode(&text, &bitcode)?;
                compile(&bitcode)?
            }
            Work::CompileWasm => compile(&corpus::wasm::prepare(program)?.module())?,
            Work::Run => {
                let executable = scratch.join(name);
                rivus.link(&text, &[level.flag()], &executable)?;
                prepared.run(counting(&Command::new(executable), &counts), Size::Quick)?
            }
        };
        let counts = workspace::read(&counts)?;
        Ok(counts.lines().find_map(|line| line.strip_prefix("summary:")).context("no summary")?.trim().parse()?)
    }
}

/// `command` under Cachegrind, with none of the user's environment, which could switch on a log or change the C library.
fn counting(command: &Command, counts: &Path) -> Command {
    let mut valgrind = VALGRIND.command();
    valgrind.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    valgrind.args(["--quiet", "--tool=cachegrind", "--cache-sim=no", "--read-inline-info=no"]);
    valgrind.arg(format!("--cachegrind-out-file={}", counts.display().to_string().replace('%', "%%")));
    valgrind.arg(command.get_program()).args(command.get_args());
    valgrind
}

fn counts_file() -> PathBuf {
    workspace::root().join("tests/instructions.json")
}

fn stored_counts() -> Result<BTreeMap<String, u64>> {
    Ok(serde_json::from_str(&workspace::read(&counts_file())?)?)
}

fn store(name: String, count: u64) -> Result<()> {
    static ONE_WRITER: Mutex<()> = Mutex::new(());
    let _turn = ONE_WRITER.lock();
    let mut counts = stored_counts()?;
    counts.insert(name, count);
    Ok(fs::write(counts_file(), serde_json::to_string_pretty(&counts)? + "\n")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_past_the_tolerance_fails_either_way() {
        let passes = [970, 990, 1010, 1030].map(|count| require_near(count, 1000, 0.02).is_ok());
        assert_eq!(passes, [false, true, true, false]);
    }
}
