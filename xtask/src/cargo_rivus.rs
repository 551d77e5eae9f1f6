//! `cargo rivus` and plain cargo, on projects that are not part of the workspace.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::workspace;

/// A `cargo-rivus` executable.
#[derive(Clone)]
pub struct CargoRivus(pub PathBuf);

impl CargoRivus {
    /// `cargo rivus` in `project`, with arguments that hold no spaces.
    pub fn command(&self, project: &Path, args: &str) -> Command {
        let mut command = in_project(Command::new(&self.0), project);
        command.arg("rivus").args(args.split_whitespace());
        command
    }
}

/// The same for plain cargo.
pub fn plain_cargo(project: &Path, args: &str) -> Command {
    let mut cargo = in_project(workspace::cargo(), project);
    cargo.args(args.split_whitespace());
    cargo
}

/// The settings for building this workspace are not meant for the project.
pub fn in_project(mut command: Command, project: &Path) -> Command {
    let prefixes = ["CARGO_BUILD_", "CARGO_INCREMENTAL", "CARGO_PROFILE_", "CARGO_TARGET_", "CARGO_TERM_", "RUSTFLAGS"];
    for (name, _) in env::vars_os() {
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.current_dir(project).env_remove("RUST_BACKTRACE");
    command
}

/// Copies a project's files, without what cargo has built from them.
pub fn copy_project(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for path in workspace::entries(from)?.into_iter().filter(|path| !path.ends_with("target")) {
        let copy = to.join(path.strip_prefix(from)?);
        if path.is_dir() { copy_project(&path, &copy)? } else { fs::copy(path, copy).map(drop)? }
    }
    Ok(())
}
