//! The parsers under libFuzzer. The target itself is the package in `fuzz`.

mod seeds;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use crate::process::Run;
use crate::tools::{self, CLANG, CXX, LLVM_AS};
use crate::workspace;

/// The fuzzer starts afresh after this much time on the clock, and its processor time is added up.
const ROUND_SECONDS: u64 = 120;
const MAX_INPUT_BYTES: usize = 4096;
/// A fault is soon found again, so there is no gain in going on for long.
const MAX_FINDINGS: u32 = 10;

#[derive(Args)]
pub struct Options {
    /// The parsers to fuzz, one after the other.
    #[arg(default_values = ["llvm", "bitcode", "riv"])]
    languages: Vec<Language>,
    /// Minutes of processor time for each.
    #[arg(long, default_value_t = 30)]
    minutes: u64,
    /// Run this build of the target instead of making one.
    #[arg(long, value_name = "PATH")]
    target: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Language {
    /// LLVM IR.
    Llvm,
    /// LLVM bitcode.
    Bitcode,
    /// The text forms of the CFG and the RVSDG.
    Riv,
}

pub fn run(options: &Options) -> Result<bool> {
    tools::require([CLANG, CXX, LLVM_AS])?;
    let target = match &options.target {
        Some(path) => path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?,
        None => build_target()?,
    };
    let mut findings = 0;
    for &language in &options.languages {
        findings += fuzz(&target, language, Duration::from_secs(60 * options.minutes))?;
    }
    Ok(findings == 0)
}

/// Only the workspace's own crates are built again. The dev profile keeps their assertions and overflow checks on.
fn build_target() -> Result<PathBuf> {
    let mut cargo = workspace::cargo();
    cargo.env("RUSTC_WORKSPACE_WRAPPER", workspace::root().join("fuzz/instrument"));
    cargo.args(["build", "--package=rivus-fuzz", "--features=libfuzzer-sys/link_libfuzzer"]);
    workspace::build_executable(&mut cargo, "parsers")
}

/// Returns the number of findings.
fn fuzz(target: &Path, language: Language, budget: Duration) -> Result<u32> {
    let name = language.name();
    let folder = workspace::root().join("target/fuzz").join(name);
    for part in ["corpus", "findings"] {
        fs::create_dir_all(folder.join(part))?;
    }
    seeds::write(language, &folder)?;

    let (mut spent, mut runs, mut findings) = (Duration::ZERO, 0, 0);
    while spent < budget && findings < MAX_FINDINGS {
        let seconds = ROUND_SECONDS.min((budget - spent).as_secs() + 1);
        let mut fuzzer = Command::new(target);
        fuzzer.current_dir(&folder).env("RIVUS_FUZZ_LANGUAGE", name);
        fuzzer.args([format!("-max_total_time={seconds}"), format!("-max_len={MAX_INPUT_BYTES}")]);
        fuzzer.args(["-dict=words", "-artifact_prefix=findings/", "-len_control=0", "-reload=0", "-print_funcs=0"]);
        let round = fuzzer.args(["-verbosity=0", "-print_final_stats=1", "corpus", "seeds"]).finish()?;
        let executed = round.stderr.lines().find_map(|line| line.strip_prefix("stat::number_of_executed_units:"));
        runs += executed.with_context(|| round.describe())?.trim().parse::<u64>()?;
        spent += round.cpu_time;
        if !round.status.success() {
            findings += 1;
            let input = round.stderr.lines().find_map(|line| line.split_once("Test unit written to "));
            let causes = round.stderr.lines().filter(|line| !line.is_empty() && !is_chatter(line));
            let input = folder.join(input.with_context(|| round.describe())?.1);
            println!("{} failed:\n{}", input.display(), Vec::from_iter(causes.take(4)).join("\n"));
        }
        println!("{name}: {runs} runs, {findings} failed in {:.1} CPU minutes", spent.as_secs_f64() / 60.0);
    }
    Ok(findings)
}

fn is_chatter(line: &str) -> bool {
    ["INFO:", "WARNING:", "Dictionary:"].iter().any(|start| line.starts_with(start))
}

impl Language {
    fn name(self) -> &'static str {
        match self {
            Language::Llvm => "llvm",
            Language::Bitcode => "bitcode",
            Language::Riv => "riv",
        }
    }
}
