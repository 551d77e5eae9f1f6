//! `cargo xtask fuzz`: long runs on generated input.

mod campaign;
mod csmith;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Target {
    /// Compare Rivus with gcc on Csmith's programs.
    Csmith(campaign::Options),
}

/// Runs one target, and returns whether it found nothing.
pub fn run(target: &Target) -> Result<bool> {
    match target {
        Target::Csmith(options) => csmith::run(options),
    }
}
