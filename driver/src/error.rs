//! Everything that can go wrong between a file and running code.

use std::io;

use rivus_pass_manager::{RunError, ScheduleError};

/// Why Rivus could not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    /// A file could not be read or written, or a program could not be started.
    #[error("{name}: {cause}")]
    Io { name: String, cause: io::Error },
    /// The input is malformed or unsupported at a known place.
    #[error("{file}:{line}:{column}: {cause}")]
    Syntax { file: String, line: u32, column: u32, cause: String },
    /// The input as a whole cannot be used.
    #[error("{file}: {cause}")]
    Input { file: String, cause: String },
    /// The front end for the input was left out of this build.
    #[error("{file}: unsupported without the feature `{feature}` of the crate `rivus`")]
    Feature { file: String, feature: &'static str },
    /// Clang or the assembler is missing, or has refused its input.
    #[error("{name}: {cause}")]
    Tool { name: String, cause: String },
    /// The pipeline is wrong.
    #[error(transparent)]
    Pipeline(#[from] ScheduleError),
    /// Passes failed.
    #[error(transparent)]
    Passes(#[from] RunError),
    /// Compiled code could not be written as an object, or loaded into memory.
    #[error(transparent)]
    Output(#[from] rivus_backend_x64::output::Error),
    /// A WebAssembly module is invalid, or could not be loaded or run.
    #[cfg(feature = "wasm")]
    #[error(transparent)]
    Wasm(#[from] rivus_frontend_wasm::Error),
    /// The module cannot be made to count its blocks.
    #[error(transparent)]
    Instrument(#[from] rivus_passes::profile::NameTaken),
    /// The command line asks for something that makes no sense.
    #[error("{0}")]
    Usage(String),
}

impl Error {
    /// An error of the module in `file`.
    #[cfg(feature = "wasm")]
    pub(crate) fn of_wasm(file: &str, error: rivus_frontend_wasm::Error) -> Error {
        let file = file.to_owned();
        match error {
            rivus_frontend_wasm::Error::Syntax { line, column, cause } => Error::Syntax { file, line, column, cause },
            error => Error::Input { file, cause: error.to_string() },
        }
    }

    pub(crate) fn io(name: impl ToString) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::Io { name: name.to_string(), cause }
    }
}
