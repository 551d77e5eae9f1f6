//! The `rivus` command, as a function, so that a program with passes of its own can be that command too.

mod args;
mod build;
mod code_options;
mod crash;
mod output;
mod reduce;
mod reproducer;
mod run;
mod session;
mod wasm;

pub(crate) use output::{is_same_file, write, write_with_mode};
pub(crate) use session::start_threads;

use std::process::ExitCode;

use clap::Parser;

use crate::cc::Role;
use crate::report::say;
use crate::{Error, Registry, cc, read_profile};
use args::{Cli, Command};

/// Does what the process's arguments say, with the passes of `registry`. Bad input gives 1, and bad usage 2.
///
/// It is meant to be all that the process does: it sets up the global thread pool and `tracing` subscriber, and
/// leaves its memory for the exit to reclaim.
pub fn main(registry: Registry) -> ExitCode {
    // The arguments of `cc` have a grammar of their own.
    let command = match cc::arguments() {
        Some((Role::Cc, args)) => Command::Cc { args },
        Some((Role::Cxx, args)) => Command::Cxx { args },
        None => Cli::parse().command,
    };
    let done = match command {
        Command::Cc { args } => cc::run(Role::Cc, args, registry).map(|()| ExitCode::SUCCESS).map_err(Exit::from),
        Command::Cxx { args } => cc::run(Role::Cxx, args, registry).map(|()| ExitCode::SUCCESS).map_err(Exit::from),
        Command::Run(args) => run::run(args, registry),
        Command::Build(args) => build::build(args, registry).map(|()| ExitCode::SUCCESS),
        Command::Wast(args) => wasm::wast(&args, registry),
        Command::Reduce(args) => reduce::reduce(&args).map(|()| ExitCode::SUCCESS),
        Command::Profile { file } => {
            let shown = read_profile(&file).and_then(|profile| write(None, profile.to_string().as_bytes()));
            shown.map(|()| ExitCode::SUCCESS).map_err(Exit::from)
        }
        Command::Passes(args) => {
            let text = if args.dot { registry.dependency_graph() } else { registry.listing() };
            write(None, text.as_bytes()).map(|()| ExitCode::SUCCESS).map_err(Exit::from)
        }
    };
    done.unwrap_or_else(Exit::report)
}

/// An error, worded for standard error.
pub(crate) struct Exit {
    status: u8,
    message: String,
}

impl Exit {
    pub(crate) fn report(self) -> ExitCode {
        say(&self.message);
        ExitCode::from(self.status)
    }
}

impl From<Error> for Exit {
    fn from(error: Error) -> Exit {
        let status = if matches!(error, Error::Usage(_) | Error::Pipeline(_)) { 2 } else { 1 };
        Exit { status, message: format!("error: {error}\n") }
    }
}

impl From<Vec<Error>> for Exit {
    fn from(errors: Vec<Error>) -> Exit {
        let join = |all: Exit, next: Exit| Exit { status: next.status, message: all.message + &next.message };
        errors.into_iter().map(Exit::from).fold(Exit { status: 1, message: String::new() }, join)
    }
}
