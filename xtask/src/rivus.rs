//! The compiler under test, always run as a command so that its crash fails one test and not the whole run.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::cargo_rivus::CargoRivus;
use crate::process::Run;
use crate::tools::{self, CPU, Flavour};
use crate::workspace;

/// A `rivus` executable.
#[derive(Clone)]
pub struct Rivus {
    executable: PathBuf,
    /// The cargo profile that it was built with, unless it was given.
    profile: Option<&'static str>,
}

/// An optimisation level.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    O0,
    O1,
    O2,
}

/// Where the machine code goes before it runs.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Route {
    /// An object that `cc` links.
    Object,
    /// The compiler's own memory.
    Jit,
    /// Text that `cc` assembles and links.
    Asm,
}

impl Rivus {
    /// Takes the `given` executable, or else builds one with a cargo profile.
    pub fn given_or_built(given: Option<&Path>, profile: &'static str) -> Result<Self> {
        if let Some(path) = given {
            let executable = path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
            return Ok(Rivus { executable, profile: None });
        }
        Ok(Rivus { executable: build("rivus", profile)?, profile: Some(profile) })
    }

    /// The `cargo-rivus` that goes with it. That of a given executable lies beside it.
    pub fn cargo(&self) -> Result<CargoRivus> {
        const NAME: &str = "cargo-rivus";
        self.profile.map_or_else(|| self.beside(NAME), |profile| build(NAME, profile)).map(CargoRivus)
    }

    /// The `brook` that goes with it.
    pub fn brook(&self) -> Result<PathBuf> {
        self.profile.map_or_else(|| self.beside("brook"), |_| workspace::build_tested("brook"))
    }

    /// The example program `name` that goes with it.
    pub fn example(&self, name: &str) -> Result<PathBuf> {
        match self.profile {
            Some(_) => workspace::build_executable(workspace::tested_build().args(["--example", name]), name),
            None => self.beside(&format!("examples/{name}")),
        }
    }

    /// The given executable, or else the debug build as `.ci/run` makes it. An incremental build has other code.
    pub fn repeatable(&self) -> Result<Rivus> {
        if self.profile.is_none() {
            return Ok(self.clone());
        }
        let mut cargo = workspace::tested_build();
        cargo.arg("--bin=rivus").env("CARGO_INCREMENTAL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
        Ok(Rivus { executable: workspace::build_executable(&mut cargo, "rivus")?, profile: self.profile })
    }

    fn beside(&self, path: &str) -> Result<PathBuf> {
        let beside = self.executable.with_file_name(path);
        beside.canonicalize().with_context(|| format!("cannot find {}", beside.display()))
    }

    pub fn executable(&self) -> &Path {
        &self.executable
    }

    /// The command that compiles `input` to `output`, for the benchmark's processor unless `flags` name another.
    pub fn build(&self, input: &Path, flags: &[&str], output: &Path) -> Command {
        let mut rivus = Command::new(&self.executable);
        rivus.arg("build").arg(input).args(flags).arg("-o").arg(output);
        if !flags.iter().any(|flag| flag.starts_with("--cpu")) {
            rivus.args(["--cpu", CPU]);
        }
        rivus
    }

    /// Compiles `input` to `output`.
    pub fn compile(&self, input: &Path, flags: &[&str], output: &Path) -> Result<()> {
        self.build(input, flags, output).succeed().map(drop)
    }

    /// The command that runs `input` in the JIT. Further arguments go to the program.
    pub fn jit(&self, input: &Path, flags: &[&str]) -> Command {
        let mut rivus = Command::new(&self.executable);
        rivus.arg("run").arg(input).args(flags).arg("--");
        rivus
    }

    /// Builds `executable` from `input`, and leaves the object beside it.
    pub fn link(&self, input: &Path, flags: &[&str], executable: &Path) -> Result<()> {
        let object = executable.with_extension("o");
        self.compile(input, flags, &object)?;
        tools::link(&[&object], executable)
    }

    /// The command that runs `input` by `route`. An executable, if there is one, is built in `scratch`.
    pub fn runner(&self, input: &Path, flags: &[&str], route: Route, scratch: &Path) -> Result<Command> {
        let executable = scratch.join("rivus-built");
        match route {
            Route::Jit => return Ok(self.jit(input, flags)),
            Route::Object => self.link(input, flags, &executable)?,
            Route::Asm => {
                let text = executable.with_extension("s");
                self.assembly(input, flags, &text)?;
                tools::link(&[&text], &executable)?;
            }
        }
        Ok(Command::new(executable))
    }

    /// Compiles `input` to assembly text.
    pub fn assembly(&self, input: &Path, flags: &[&str], text: &Path) -> Result<()> {
        self.compile(input, &[flags, &["--emit", "asm"]].concat(), text)
    }
}

fn build(name: &str, profile: &str) -> Result<PathBuf> {
    if profile == "dev" {
        return workspace::build_tested(name);
    }
    let args = ["build", "--package=rivus", "--bin", name, "--profile", profile];
    workspace::build_executable(workspace::cargo().args(args), name)
}

impl Level {
    pub const ALL: [Level; 3] = [Level::O0, Level::O1, Level::O2];

    pub fn flag(self) -> &'static str {
        match self {
            Level::O0 => "-O0",
            Level::O1 => "-O1",
            Level::O2 => "-O2",
        }
    }

    /// The IR that clang would hand over at this level.
    pub fn flavour(self) -> Flavour {
        if self == Level::O0 { Flavour::Plain } else { Flavour::ForOptimiser }
    }
}

impl Route {
    pub const ALL: [Route; 3] = [Route::Object, Route::Jit, Route::Asm];

    pub fn name(self) -> &'static str {
        match self {
            Route::Object => "object",
            Route::Jit => "jit",
            Route::Asm => "asm",
        }
    }
}
