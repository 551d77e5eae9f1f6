//! Five of the programs as WASI commands, each file optimised by clang.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{PROGRAMS, Program};
use crate::process::Run;
use crate::tools::{CLANG, Tool, WASI_BUILTINS, WASI_LIBC, WASM_LD};
use crate::workspace;

pub const TOOLS: &[Tool] = &[CLANG, WASM_LD, WASI_LIBC, WASI_BUILTINS];

/// WASI has neither threads nor shared libraries, and the stack is as large as a native program's.
const FLAGS: &[&str] =
    &["-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION", "-Wl,-z,stack-size=8388608,--strip-debug"];

/// A module in the cache.
#[derive(Clone)]
pub struct Prepared {
    pub name: &'static str,
    stem: PathBuf,
}

impl Prepared {
    pub fn module(&self) -> PathBuf {
        self.stem.with_extension("wasm")
    }
}

/// SQLite and the compressors.
pub fn programs() -> impl Iterator<Item = &'static Program> {
    PROGRAMS.iter().filter(|program| ["sqlite", "zstd", "lz4", "bzip2", "zlib"].contains(&program.name))
}

pub fn clang() -> Command {
    let mut clang = CLANG.command();
    clang.args(["--target=wasm32-wasi", "--sysroot=/usr", "--no-wasm-opt", "-O2", "-w"]);
    clang
}

/// Brings the cached modules of `programs` up to date.
pub fn prepare_all(programs: &[&'static Program]) -> Result<Vec<Prepared>> {
    programs
        .par_iter()
        .map(|program| prepare(program).with_context(|| format!("cannot prepare {}", program.name)))
        .collect()
}

/// Brings the cached module of `program` up to date.
pub fn prepare(program: &'static Program) -> Result<Prepared> {
    let prepared = Prepared { name: program.name, stem: workspace::cache()?.join(program.name) };
    let inputs = (program, program.workload_texts()?, format!("{:?}", clang()), FLAGS, CLANG.version()?);
    workspace::build_once(&format!("{}.wasm", program.name), inputs, || {
        eprintln!("building {} for WASI with clang", program.name);
        let folder = super::source_folder(program)?;
        let mut clang = clang();
        clang.arg("-I").arg(&folder).arg("-I").arg(super::workloads()).args(program.flags).args(FLAGS);
        clang.args(program.files(program.workload(), &folder)?).arg("-o").arg(prepared.module()).succeed().map(drop)
    })?;
    Ok(prepared)
}
