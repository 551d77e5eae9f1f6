//! The row that times each way into Rivus beside its peer, on the sizes of input that no other row has.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::Bench;
use crate::bench::measured::Measured;
use crate::bench::report::{Column, Report};
use crate::bench::turns;
use crate::cargo_rivus::plain_cargo;
use crate::corpus;
use crate::process::Run;
use crate::tools::{self, CLANG, CPU, Flavour};

/// It has many files, and takes LLVM a fifth of SQLite's time.
const LARGE_PROGRAM: &str = "lua";
const TINY_RUNS: u32 = 10;
/// A large input takes LLVM seconds, so both sides get one run.
const LARGE_RUNS: u32 = 1;
const CARGO_RUNS: u32 = 3;

/// Gives CPU seconds: Rivus's, and then LLVM's.
type Way = fn(&Bench, &Path) -> Result<[f64; 2]>;

const WAYS: [(&str, Way); 6] = [
    ("text, tiny", |bench, scratch| module(bench, &corpus::tiny_module(scratch)?, TINY_RUNS, scratch)),
    ("bitcode, tiny", |bench, scratch| bitcode(bench, &corpus::tiny_module(scratch)?, TINY_RUNS, scratch)),
    ("bitcode, large", |bench, scratch| {
        let text = corpus::prepare(corpus::program(LARGE_PROGRAM)?)?.module(Flavour::ForOptimiser);
        bitcode(bench, &text, LARGE_RUNS, scratch)
    }),
    ("rivus cc, tiny", |bench, scratch| c_files(bench, &[corpus::tiny_source()], &[], TINY_RUNS, scratch)),
    ("rivus cc, large", |bench, scratch| {
        let program = corpus::program(LARGE_PROGRAM)?;
        c_files(bench, &program.library_files(&corpus::source_folder(program)?)?, program.flags, LARGE_RUNS, scratch)
    }),
    ("cargo rivus, tiny", |bench, _| new_project(bench)),
];

pub fn measure(bench: &Bench, report: &mut Report) {
    let take = |(name, way): (_, Way)| Measured::take(name, "ways-in", |scratch| way(bench, scratch));
    let seconds: Measured<_> = WAYS.into_iter().map(take).collect();
    let [rivus, llvm] = Column::sides(["Rivus", "LLVM"], &seconds.map(|pair| pair.map(|time| 1e3 * time)), 1);
    let speed_ups = Column::new("speed-up", &seconds, |[rivus, llvm]| format!("{:.2}", llvm / rivus));
    report.table("Each way in at -O2, with all child processes, CPU ms", &[rivus, llvm, speed_ups]);
}

fn bitcode(bench: &Bench, text: &Path, runs: u32, scratch: &Path) -> Result<[f64; 2]> {
    let bitcode = scratch.join("module.bc");
    tools::write_bitcode(text, &bitcode)?;
    module(bench, &bitcode, runs, scratch)
}

fn module(bench: &Bench, module: &Path, runs: u32, scratch: &Path) -> Result<[f64; 2]> {
    let object = scratch.join("module.o");
    turns::best_times(runs, || {
        let mut rivus = bench.rivus.build(module, &bench.flags, &object);
        Ok([rivus.succeed()?, tools::llvm_compile(module, &object).succeed()?])
    })
}

fn c_files(bench: &Bench, files: &[PathBuf], flags: &[&str], runs: u32, scratch: &Path) -> Result<[f64; 2]> {
    let compile = |cc: &mut Command| {
        cc.args(["-O2", "-c", "-w", &format!("-march={CPU}")]).args(flags).args(files).current_dir(scratch).succeed()
    };
    turns::best_times(runs, || {
        Ok([compile(Command::new(bench.rivus.executable()).arg("cc"))?, compile(&mut CLANG.command())?])
    })
}

/// A clean release build of what `cargo new` writes. Outside the checkout, cargo finds no configuration of ours.
fn new_project(bench: &Bench) -> Result<[f64; 2]> {
    let (folder, cargo_rivus) = (tempfile::tempdir()?, bench.rivus.cargo()?);
    let project = folder.path();
    plain_cargo(project, "init --vcs=none --name=tiny").succeed()?;
    let clean_build = |mut cargo: Command| {
        let build = cargo.env("RUSTC_WRAPPER", "").succeed()?;
        fs::remove_dir_all(project.join("target"))?;
        anyhow::Ok(build)
    };
    turns::best_times(CARGO_RUNS, || {
        let args = "build --release";
        Ok([clean_build(cargo_rivus.command(project, args))?, clean_build(plain_cargo(project, args))?])
    })
}
