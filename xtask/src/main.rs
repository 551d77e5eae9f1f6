//! Tests and benchmarks for Rivus. `docs/testing.md` is the manual.

mod bench;
mod cargo_rivus;
mod corpus;
mod csmith;
mod diff;
mod fuzz;
mod process;
mod rivus;
mod signatures;
mod suites;
mod tools;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// Tests and benchmarks for Rivus.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run test suites.
    Test(suites::TestOptions),
    /// Rewrite the expected output of file tests, or the stored counts of instructions.
    Bless(suites::BlessOptions),
    /// Measure Rivus beside LLVM on ten real programs, and check the targets.
    Bench(bench::Options),
    /// Search for faults with generated input.
    #[command(subcommand)]
    Fuzz(fuzz::Target),
}

fn main() -> ExitCode {
    let passed = match Task::parse() {
        Task::Test(options) => suites::test(&options),
        Task::Bless(options) => suites::bless(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Fuzz(target) => fuzz::run(&target),
    };
    match passed {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
