//! `cargo xtask fuzz`: long runs on generated input.

mod campaign;
mod csmith;
mod parsers;
mod signatures;
pub mod wasm;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Target {
    /// Compare Rivus with gcc on Csmith's programs.
    Csmith(campaign::Options),
    /// Call generated signatures to and from gcc's and clang's code.
    Signatures(campaign::Options),
    /// Run the parsers under libFuzzer.
    Parsers(parsers::Options),
    /// Compare Rivus with wasmi on the modules of wasm-smith.
    Wasm(wasm::Options),
    /// Check each rewrite rule at 8 bits, for every constant and input.
    Rewrites,
}

/// Runs one target, and returns whether it found nothing.
pub fn run(target: &Target) -> Result<bool> {
    match target {
        Target::Csmith(options) => csmith::run(options),
        Target::Signatures(options) => signatures::run(options),
        Target::Parsers(options) => parsers::run(options),
        Target::Wasm(options) => wasm::run(options),
        Target::Rewrites => {
            let test = ["test", "--package=rivus-passes", "--test=rewrites", "--", "--ignored", "--nocapture"];
            Ok(crate::workspace::cargo().args(test).status()?.success())
        }
    }
}
