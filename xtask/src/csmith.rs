//! Random C programs from Csmith, which must print the same checksum under Rivus as under `cc`.
//!
//! The seed decides everything about a program: its text, its size, and which of clang's outputs Rivus reads.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::process::Run;
use crate::rivus::{Rivus, Route};
use crate::tools::{self, CC, CLANG, CSMITH, CSMITH_HEADER, Flavour, Tool};

pub const TOOLS: &[Tool] = &[CC, CLANG, CSMITH, CSMITH_HEADER];

/// Csmith's programs end almost at once or never.
const REFERENCE_TIME: Duration = Duration::from_millis(100);
const RUN_SECONDS: u64 = 20;
/// A shorter program does little more than return a constant.
const MIN_SOURCE_BYTES: u64 = 4000;

/// A program as IR, with what `cc`'s build of it prints.
pub struct Program {
    module: PathBuf,
    expected: String,
}

impl Program {
    /// Makes the program of `seed` in `scratch`. There is none if it is nearly empty, or if `cc`'s build does not end.
    pub fn generate(seed: u64, scratch: &Path) -> Result<Option<Program>> {
        let (source, reference) = (scratch.join("random.c"), scratch.join("reference"));
        let include = format!("-I{}", Path::new(CSMITH_HEADER.path).with_file_name("").display());
        let mut csmith = CSMITH.command();
        // Csmith leaves a file in its working directory.
        csmith.current_dir(scratch).args(["--concise", "--seed", &seed.to_string()]).args(shape(seed));
        csmith.arg("--output").arg(&source).succeed()?;
        if fs::metadata(&source)?.len() < MIN_SOURCE_BYTES {
            return Ok(None);
        }

        // Reordering lets gcc drop the header's unused functions even at -O0.
        CC.command().args(["-w", "-ftoplevel-reorder", &include]).arg(&source).arg("-o").arg(&reference).succeed()?;
        let run = Command::new(&reference).finish_soon(REFERENCE_TIME)?;
        if run.ran_out_of_time() {
            return Ok(None);
        }
        let module = source.with_extension("ll");
        front_end(seed).args([&include, "-S"]).arg(&source).arg("-o").arg(&module).succeed()?;
        Ok(Some(Program { module, expected: run.successful()?.stdout }))
    }

    /// Compiles the program with `flags`, runs it, and compares what it prints.
    pub fn check(&self, rivus: &Rivus, flags: &[&str], route: Route, scratch: &Path) -> Result<()> {
        let flags = [flags, &["--verify-each", "-j1"]].concat();
        let mut runner = rivus.runner(&self.module, &flags, route, scratch)?;
        runner.finish_within(RUN_SECONDS)?.printed(&self.expected).map(drop)
    }
}

/// Most programs are of moderate size, which finds more in the same time. One in thirteen has Csmith's full size.
fn shape(seed: u64) -> &'static [&'static str] {
    match seed % 13 {
        0 => &[],
        1..=2 => &["--max-funcs", "6", "--max-array-len-per-dim", "3", "--max-block-depth", "3", "--inline-function"],
        3..=5 => &["--max-funcs", "3", "--max-array-len-per-dim", "4", "--no-volatiles", "--max-block-depth", "4"],
        6..=7 => &["--max-funcs", "2", "--max-array-len-per-dim", "4", "--no-volatiles", "--no-pointers"],
        _ => &["--max-funcs", "3", "--max-array-len-per-dim", "4", "--max-block-depth", "4"],
    }
}

fn front_end(seed: u64) -> Command {
    match seed % 7 {
        0 => tools::front_end(Flavour::Plain),
        1 => {
            let mut clang = CLANG.command();
            clang.args(["-O2", "-w", "-fPIE", "-emit-llvm"]);
            clang
        }
        _ => tools::front_end(Flavour::ForOptimiser),
    }
}
