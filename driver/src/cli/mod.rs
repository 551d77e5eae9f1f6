//! The `rivus` command, as a function, so that a program with passes of its own can be that command too.

mod apply;
mod args;
mod build;
mod code_options;
mod crash;
mod failures;
mod output;
mod reduce;
mod reproducer;
mod run;
mod session;
mod wasm;

pub(crate) use apply::start_threads;
pub(crate) use output::{is_same_file, write, write_object, write_with_mode};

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
    let done = match cc::arguments() {
        Some((role, args)) => cc::run(role, args, registry).map(|()| ExitCode::SUCCESS),
        None => execute(Cli::parse().command, registry),
    };
    done.unwrap_or_else(Exit::report)
}

fn execute(command: Command, registry: Registry) -> Result<ExitCode, Exit> {
    match command {
        Command::Run(args) => return run::run(args, registry),
        Command::Wast(args) => return wasm::wast(&args, registry),
        Command::Build(args) => build::build(args, registry)?,
        Command::Reduce(args) => reduce::reduce(&args)?,
        Command::Profile { file } => write(None, read_profile(&file)?.to_string().as_bytes())?,
        Command::Passes(args) if args.dot => write(None, registry.dependency_graph().as_bytes())?,
        Command::Passes(_) => write(None, registry.listing().as_bytes())?,
        Command::Cc { args } => cc::run(Role::Cc, args, registry)?,
        Command::Cxx { args } => cc::run(Role::Cxx, args, registry)?,
    }
    Ok(ExitCode::SUCCESS)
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
