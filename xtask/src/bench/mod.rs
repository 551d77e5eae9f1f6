//! `cargo xtask bench`: each figure with its target.
//!
//! `rows` measures Rivus beside LLVM on the corpus. `library`, `passes`, `scaling` and `wasm` are the subcommands.

mod library;
mod measured;
mod passes;
mod report;
mod rows;
mod scaling;
mod turns;
mod wasm;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand};

use self::rows::Row;
use crate::corpus::{self, PROGRAMS, Prepared};
use crate::rivus::Rivus;
use crate::{tools, workspace};

const RUNS: u32 = 5;
const QUICK_RUNS: u32 = 3;

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    other: Option<Other>,
    /// The programs to measure [default: all].
    #[arg(value_parser = PossibleValuesParser::new(PROGRAMS.iter().map(|program| program.name)))]
    programs: Vec<String>,
    /// The measurements to take [default: all].
    #[arg(long, value_delimiter = ',')]
    rows: Vec<Row>,
    /// For tuning: do not time LLVM's compilation, and by default take only compile, run and size.
    #[arg(long)]
    quick: bool,
    /// Timed runs of each build, of which the best counts [default: 5, or 3 with --quick].
    #[arg(long, global = true, value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Measure this executable instead of making a release build.
    #[arg(long, global = true, value_name = "PATH")]
    rivus: Option<PathBuf>,
    /// More options for Rivus in the rows compile, run and size.
    #[arg(last = true, value_name = "RIVUS OPTIONS")]
    flags: Vec<String>,
}

#[derive(Subcommand)]
enum Other {
    /// Measure the builder and the JIT beside Cranelift's, which takes minutes to build.
    Library {
        /// Measure this build of `jit-peer` instead of making one.
        #[arg(long, value_name = "PATH")]
        peer: Option<PathBuf>,
    },
    /// Measure WebAssembly beside Wasmtime's Cranelift, which takes minutes to build.
    Wasm(wasm::Options),
    /// Check that time and memory grow with the size of generated code, and no faster.
    Scaling {
        /// The shapes to measure [default: all].
        #[arg(value_parser = PossibleValuesParser::new(scaling::names()))]
        shapes: Vec<String>,
    },
    /// Leave out one pass of -O2 at a time, to see what it costs and what it gains.
    Passes {
        /// The programs to measure [default: all].
        #[arg(value_parser = PossibleValuesParser::new(PROGRAMS.iter().map(|program| program.name).chain(["kernels"])))]
        programs: Vec<String>,
        /// Start no further round of measurements that would end later than this.
        #[arg(long, default_value_t = 5)]
        minutes: u32,
    },
}

/// Takes the measurements, and returns whether all of them met their targets.
pub fn run(options: &Options) -> Result<bool> {
    let runs = options.runs.unwrap_or(RUNS);
    match &options.other {
        None => rows::run(options),
        Some(Other::Wasm(wasm)) => wasm::run(&options.rivus()?, wasm, runs),
        Some(Other::Library { peer }) => Ok(library::run(&peer_program(peer.as_deref(), "jit-peer")?, runs)),
        Some(Other::Scaling { shapes }) => Ok(scaling::run(&options.rivus()?, shapes, runs)),
        Some(Other::Passes { programs, minutes }) => {
            let corpus = prepare_corpus(programs)?;
            let kernels = is_chosen(programs, "kernels").then(corpus::prepare_kernels).transpose()?;
            let groups = [("the corpus", corpus), ("the loop kernels", Vec::from_iter(kernels))];
            let (time, rounds) = (Duration::from_secs(60) * *minutes, options.runs.unwrap_or(u32::MAX));
            passes::run(&options.rivus()?, &groups, time, rounds).map(|()| true)
        }
    }
}

impl Options {
    fn rivus(&self) -> Result<Rivus> {
        Rivus::given_or_built(self.rivus.as_deref(), "release")
    }
}

/// To name nothing is to choose all.
fn is_chosen(named: &[String], name: &str) -> bool {
    named.is_empty() || named.iter().any(|chosen| chosen == name)
}

fn prepare_corpus(named: &[String]) -> Result<Vec<Prepared>> {
    tools::require(corpus::TOOLS.iter().copied().chain([tools::SIZE, tools::LLC, tools::LLVM_AS]))?;
    corpus::prepare_all(&Vec::from_iter(PROGRAMS.iter().filter(|program| is_chosen(named, program.name))))
}

/// Takes the `given` build of a program in `xtask/peers`, or else makes one.
fn peer_program(given: Option<&Path>, name: &str) -> Result<PathBuf> {
    let args = ["build", "--profile=peer", "--package=xtask", "--features=peers", "--bin", name];
    given.map_or_else(|| workspace::build_executable(workspace::cargo().args(args), name), |path| Ok(path.to_owned()))
}
