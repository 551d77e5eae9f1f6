//! File tests: a `.riv` or `.ll` file under `tests/` says in its comments what to do with it and what must come out.

mod call;
mod native;
mod spec;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rivus_ir_cfg::{Module, interpret, text};

use self::call::Call;
use self::spec::{MARKER, Spec};
use super::harness::Case;
use crate::process::Run;
use crate::rivus::{Level, Rivus};
use crate::{diff, workspace};

/// What to do with a stored result, such as the part of a test below its marker.
#[derive(Clone, Copy)]
pub enum Expectation {
    Check,
    Rewrite,
}

pub fn cases(expectation: Expectation) -> Result<Vec<Case>> {
    let top = workspace::root().join("tests");
    let case = |path: PathBuf| {
        let name = format!("files/{}", path.strip_prefix(&top)?.display());
        Ok(Case::new(name, move |rivus, scratch| check(rivus, &path, expectation, scratch)))
    };
    workspace::files_below(&top, &["riv", "ll"])?.into_iter().map(case).collect()
}

fn check(rivus: &Rivus, path: &Path, expectation: Expectation, scratch: &Path) -> Result<()> {
    let text = workspace::read(path)?;
    let spec = Spec::parse(&text)?;
    let input = scratch.join(path.file_name().context("a test is a file")?);
    fs::write(&input, spec.input)?;
    let test = Test { rivus, spec: &spec, input, scratch };

    if !spec.errors.is_empty() {
        return test.check_refusal();
    }
    // The calls come first, so that the output of a compiler that gets them wrong is never blessed.
    test.check_calls()?;
    let Some(form) = spec.emit else { return Ok(()) };
    let actual = test.emit(&spec.flags(), form)?;
    match expectation {
        Expectation::Check => {
            diff::require_same(spec.expected, &actual).context("`cargo xtask bless` accepts a change")
        }
        Expectation::Rewrite if spec.expected == actual => Ok(()),
        Expectation::Rewrite => Ok(fs::write(path, format!("{}\n{MARKER}\n{actual}", spec.input.trim_end()))?),
    }
}

struct Test<'a> {
    rivus: &'a Rivus,
    spec: &'a Spec<'a>,
    /// A copy of the test, under the same name, that ends at the marker.
    input: PathBuf,
    scratch: &'a Path,
}

impl Test<'_> {
    fn check_refusal(&self) -> Result<()> {
        let output = self.scratch.join("refused.o");
        let build = self.rivus.build(&self.input, &self.spec.flags(), &output).finish()?;
        ensure!(build.status.code() == Some(1), "expected exit status 1, but {}", build.describe());
        ensure!(!output.exists(), "there is an output file, though {}", build.describe());
        ensure!(!build.stderr.contains("panicked"), "a panic is no refusal: {}", build.describe());
        let place = self.input.display().to_string();
        for part in self.spec.errors.iter().copied().chain([place.as_str()]) {
            ensure!(build.stderr.contains(part), "expected `{part}` in the message, but {}", build.describe());
        }
        Ok(())
    }

    fn check_calls(&self) -> Result<()> {
        if self.spec.calls.is_empty() {
            return Ok(());
        }
        let before = self.module(&["--passes="])?;
        let parse = |line| Call::parse(line, &before).with_context(|| format!("cannot read `{line}`"));
        let calls = self.spec.calls.iter().copied().map(parse).collect::<Result<Vec<_>>>()?;
        interpret_all(&before, &calls).context("interpreted before the passes")?;

        let driver = native::compile_driver(&calls, self.scratch)?;
        for flags in self.configurations() {
            let after = |how| format!("{how} after `{}`", flags.join(" "));
            interpret_all(&self.module(&flags)?, &calls).with_context(|| after("interpreted"))?;
            let object = self.scratch.join("test.o");
            self.rivus.compile(&self.input, &flags, &object)?;
            native::run_all(&driver, &object, &calls).with_context(|| after("run natively"))?;
        }
        Ok(())
    }

    /// The options to make the calls under: those of the test, at each level unless they choose a pipeline.
    fn configurations(&self) -> Vec<Vec<&str>> {
        let flags = self.spec.flags();
        if self.spec.chooses_pipeline() {
            return vec![flags];
        }
        Level::ALL.iter().map(|level| [&flags[..], &[level.flag()]].concat()).collect()
    }

    fn module(&self, flags: &[&str]) -> Result<Module> {
        text::parse_module(&self.emit(flags, "cfg")?).context("the emitted CFG does not parse")
    }

    fn emit(&self, flags: &[&str], form: &str) -> Result<String> {
        let output = self.scratch.join(format!("emitted.{form}"));
        self.rivus.compile(&self.input, &[flags, &["--emit", form]].concat(), &output)?;
        workspace::read(&output)
    }
}

fn interpret_all(module: &Module, calls: &[Call]) -> Result<()> {
    calls.iter().try_for_each(|call| {
        call.check(&interpret::run(module, call.function, &call.arguments).with_context(|| call.line.to_owned())?)
    })
}
