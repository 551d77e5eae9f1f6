//! `rivus cc` in the place of `cc`: one command at a time, and under the tools that real builds use.

mod builds;
mod commands;
mod hardening;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::harness::Case;
use crate::process::{Finished, Run};
use crate::tools::{AR, CC, CCACHE, CLANG, CMAKE, DISTCC, LLVM_LINK, MAKE, OBJDUMP, Tool};

pub const TOOLS: &[Tool] = &[CC, CLANG, LLVM_LINK, AR, OBJDUMP, MAKE, CMAKE, CCACHE, DISTCC];

type Check = fn(&Project) -> Result<()>;

pub fn cases() -> Vec<Case> {
    let case = |&(name, check): &(&str, Check)| {
        Case::new(format!("cc/{name}"), move |rivus, scratch| {
            let project = Project { folder: scratch.to_owned(), compiler: scratch.join("rivus-cc") };
            symlink(rivus.executable(), &project.compiler)?;
            check(&project)
        })
    };
    builds::ALL.iter().chain(commands::ALL).chain(hardening::ALL).map(case).collect()
}

/// A folder to build in.
struct Project {
    folder: PathBuf,
    /// A link to Rivus, whose name makes it `rivus cc`.
    compiler: PathBuf,
}

impl Project {
    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.folder);
        command
    }

    /// The compiler, with arguments that hold no spaces.
    fn cc(&self, args: &str) -> Command {
        let mut cc = self.command(&self.compiler);
        cc.args(args.split_whitespace());
        cc
    }

    /// A program that was built here.
    fn program(&self, name: &str) -> Command {
        self.command(self.folder.join(name))
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        Ok(fs::write(path, text)?)
    }

    fn read(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.folder.join(name))?).into_owned())
    }

    /// LLVM's code generator signs its objects, and the linker keeps the signature.
    fn require_made_by_rivus(&self, name: &str) -> Result<()> {
        ensure!(!self.read(name)?.contains("clang version"), "{name} has code from LLVM");
        Ok(())
    }

    /// Runs the compiler, which must fail and say all of `words`.
    fn refuses(&self, args: &str, words: &[&str]) -> Result<Finished> {
        let run = self.cc(args).finish()?;
        let is_clear = words.iter().all(|word| run.stderr.contains(word));
        ensure!(matches!(run.status.code(), Some(1 | 2)) && is_clear, "expected {words:?}: {}", run.describe());
        Ok(run)
    }
}
