//! `cargo rivus`: cargo, with Rivus in the place of LLVM's optimiser and code generator.
//!
//! One executable plays three parts. As the `command` it starts cargo, which runs it again as the `wrapper` of rustc
//! and rustdoc. That asks rustc for bitcode where objects would be, and has it call the executable as the `linker`.
//! The wrapper compiles the bitcode in a crate's archives and the linker what it is handed, so each crate is
//! compiled once, in cargo's own job for it, and cargo alone decides what is stale.

mod command;
mod config;
mod linker;
mod objects;
mod rustc_flags;
mod wrapper;

use std::env;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};

use crate::cli::Exit;
use crate::{Error, Registry};

/// The environment variables through which one part tells the next.
mod variable {
    /// Tells builds of Rivus apart. Every crate is recorded as depending on it.
    pub const BUILD: &str = "RIVUS_CARGO_BUILD";
    /// Set by `--fallback`. A crate that fell back is recorded as depending on it.
    pub const FALLBACK: &str = "RIVUS_CARGO_FALLBACK";
    /// The user's own wrapper of rustc, which runs inside ours. It may be empty.
    pub const WRAPPER: &str = "RIVUS_CARGO_WRAPPER";
    /// The real rustdoc.
    pub const RUSTDOC: &str = "RIVUS_CARGO_RUSTDOC";
    /// The real linker.
    pub const LINKER: &str = "RIVUS_CARGO_LINKER";
    /// The crate's `Settings`.
    pub const SETTINGS: &str = "RIVUS_CARGO_SETTINGS";
}

/// Does what the process's arguments say, with the passes that `registry` gives. It is meant to be all that the
/// process does.
pub fn main(registry: fn() -> Registry) -> ExitCode {
    let mut args = env::args_os().peekable();
    let program = PathBuf::from(args.next().unwrap_or_default());
    let done = if let Some(scratch) = linker::scratch_of(&program) {
        linker::run(args.collect(), scratch, registry)
    } else if args.next_if_eq("rivus").is_some() || env::var_os(variable::BUILD).is_none() {
        command::run(args.collect())
    } else {
        wrapper::run(args.collect(), registry)
    };
    done.unwrap_or_else(|error| Exit::from(error).report())
}

fn own_path() -> Result<PathBuf, Error> {
    env::current_exe().map_err(Error::io("the path of cargo-rivus"))
}

/// Hands the process over to `command`, and so returns only if that cannot start.
fn hand_over(command: &mut Command) -> Error {
    let cause = command.exec();
    Error::io(command.get_program().display())(cause)
}

/// The code that passes on how a child ended, as a shell gives it.
fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
