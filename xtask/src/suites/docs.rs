//! The commands that the manual shows, run page by page in a copy of `tests/docs`.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use tempfile::TempDir;

use super::harness::Case;
use crate::cargo_rivus::{copy_project, in_project};
use crate::process::Run;
use crate::rivus::Rivus;
use crate::tools::{CC, CCACHE, CLANG, CMAKE, CXX, DISTCC, GDB, MAKE, Tool, WASI_BUILTINS, WASI_LIBC, WASM_LD};
use crate::{Task, workspace};

pub const TOOLS: &[Tool] = &[CC, CXX, CLANG, MAKE, CMAKE, CCACHE, DISTCC, GDB, WASM_LD, WASI_LIBC, WASI_BUILTINS];

/// Text in a command, and what runs in its place: programs that are built already, and nothing for Graphviz.
const STAND_INS: [(&str, &str); 3] =
    [("cargo run --release -- ", "rivus "), ("cargo run -q -p rivus-brook -- ", "brook "), (" | dot -Tsvg", "")];

/// A command with one of these would take minutes, mostly to build Rivus.
const TOO_LONG: [&str; 5] =
    ["cargo install ", "cargo build ", "cargo test ", "cargo run --release -p ", "reduce lua.ll"];

pub fn cases(rivus: &Rivus) -> Result<Vec<Case>> {
    let root = workspace::root();
    let mut pages = vec![root.join("README.md"), root.join("examples/brook/README.md")];
    pages.extend(workspace::files(&root.join("docs"), "md")?);
    let stage = Arc::new(Stage::new(rivus)?);
    let mut cases = Vec::new();
    for page in pages {
        let (text, stage) = (workspace::read(&page)?, stage.clone());
        let examples = examples(&text);
        if !examples.is_empty() {
            let name = format!("docs/{}", page.strip_prefix(root)?.display());
            cases.push(Case::new(name, move |_, scratch| stage.run_page(&examples, scratch)));
        }
    }
    Ok(cases)
}

#[derive(Debug, PartialEq)]
enum Example {
    /// From an `sh` block, or from a `console` block with the lines that it prints.
    Command { line: String, prints: Vec<String> },
    /// A `riv` block.
    Module(String),
}

fn examples(page: &str) -> Vec<Example> {
    let mut examples = Vec::new();
    for (language, block) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        let command = |line: &str, prints: Vec<String>| Example::Command { line: line.to_owned(), prints };
        let joined = block.replace("\\\n", "");
        match language {
            "sh" => examples.extend(joined.lines().filter(|it| !it.is_empty()).map(|line| command(line, Vec::new()))),
            "console" => examples.extend(format!("\n{joined}").split("\n$ ").skip(1).map(|part| {
                let (line, output) = part.split_once('\n').unwrap_or((part, ""));
                command(line, output.lines().filter(|line| *line != "...").map(String::from).collect())
            })),
            "riv" => examples.push(Example::Module(block.to_owned())),
            _ => {}
        }
    }
    examples
}

/// What the pages share: `files` that their commands name, and `tools` that they call.
struct Stage(TempDir);

impl Stage {
    fn new(rivus: &Rivus) -> Result<Stage> {
        let stage = Stage(tempfile::tempdir()?);
        let (tools, files) = (stage.path("tools"), stage.path("files"));
        fs::create_dir(&tools)?;
        for (name, program) in [
            ("brook", rivus.brook()?),
            ("faulty", rivus.example("planted_faults")?),
            ("cargo-rivus", rivus.cargo()?.0),
            ("rivus", rivus.executable().to_owned()),
            ("clang", CLANG.find().context("clang is missing")?),
        ] {
            symlink(program, tools.join(name))?;
        }
        copy_project(&workspace::root().join("tests/docs"), &files)?;
        stage.shell(". ./prepare.sh", &files)?.succeed()?;
        Ok(stage)
    }

    /// A command may use what an earlier one of its page made.
    fn run_page(&self, examples: &[Example], folder: &Path) -> Result<()> {
        copy_project(&self.path("files"), folder)?;
        for (target, link) in [("examples", "examples"), ("examples/brook/programs", "programs")] {
            symlink(workspace::root().join(target), folder.join(link))?;
        }
        examples.iter().try_for_each(|example| match example {
            Example::Command { line, prints } => self.run(line, prints, folder),
            Example::Module(text) => {
                fs::write(folder.join("block.riv"), text)?;
                self.run("rivus build block.riv --verify-each", &[], folder)
            }
        })
    }

    fn run(&self, line: &str, prints: &[String], folder: &Path) -> Result<()> {
        if let Some(task) = line.strip_prefix("cargo ").filter(|rest| rest.starts_with("xtask")) {
            let words = task.split_whitespace().take_while(|word| *word != "#");
            return Task::try_parse_from(words).map(drop).with_context(|| format!("`{line}`"));
        }
        if TOO_LONG.iter().any(|text| line.contains(text)) {
            return Ok(());
        }
        let line = STAND_INS.iter().fold(line.to_owned(), |line, (text, stand_in)| line.replace(text, stand_in));
        let run = self.shell(&line, folder)?.finish()?;
        let shows_error = prints.iter().any(|shown| shown.starts_with("error:"));
        ensure!(run.status.success() != shows_error, "{}", run.describe());
        for shown in prints {
            // A temporary file's name differs each time.
            let is_shown = |line: &str| shown.split_once("/tmp/").map_or(line == shown, |it| line.starts_with(it.0));
            let mut printed = run.stdout.lines().chain(run.stderr.lines());
            ensure!(printed.any(is_shown), "`{shown}` is not printed: {}", run.describe());
        }
        Ok(())
    }

    /// `folder` is also the home, so that a command leaves nothing in the user's.
    fn shell(&self, line: &str, folder: &Path) -> Result<Command> {
        let mut shell = in_project(Command::new("bash"), folder);
        shell.args(["-e", "-o", "pipefail", "-c", line]);
        let home = env::home_dir().context("there is no home folder")?;
        for (name, default) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            shell.env(name, env::var_os(name).map_or(home.join(default), PathBuf::from));
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let path = [self.path("tools"), folder.join("bin")].into_iter().chain(env::split_paths(&path));
        shell.env("PATH", env::join_paths(path)?).env("HOME", folder).env("TMPDIR", folder);
        // To distcc, this name means that it compiles by itself and asks no server.
        shell.env("DISTCC_HOSTS", "localhost").env_remove("DEBUGINFOD_URLS");
        Ok(shell)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_give_commands_with_what_they_print() {
        let page = "```sh\na \\\nb\n```\n```text\nc\n```\n```console\n$ d\n$ e\n...\n1\n```\n";
        let command = |line: &str, prints| Example::Command { line: line.into(), prints };
        assert_eq!(examples(page), [command("a b", vec![]), command("d", vec![]), command("e", vec!["1".into()])]);
    }
}
