//! `cargo xtask bench passes`: what each pass of -O2 costs and gains, found by leaving it out.
//!
//! Each round builds every program once without each pass, and runs the builds that differ from the whole pipeline's.
//! Rounds go on while there is time, and the best of each figure counts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::measured::Measured;
use super::report::print_table;
use crate::corpus::Prepared;
use crate::process::Run;
use crate::rivus::Rivus;
use crate::tools::{self, Flavour};
use crate::workspace;

/// How much of each workload runs, so that there is time for several rounds.
const PERCENT: &str = "20";
/// Code that has lost an important pass can be many times slower, and is not worth running again.
const HOPELESS_RATIO: f64 = 2.0;

/// Prints a table for each named group of programs. It makes at least one round, and at most `rounds`.
pub fn run(rivus: &Rivus, groups: &[(&str, Vec<Prepared>)], time: Duration, rounds: u32) -> Result<()> {
    let start = Instant::now();
    workspace::in_scratch("bench/passes", |scratch| {
        let programs = || groups.iter().flat_map(|(_, programs)| programs);
        let passes = optional_passes(rivus, programs().next().context("no program is chosen")?, scratch)?;
        let mut subjects = programs().map(|it| Subject::new(it, &passes, scratch)).collect::<Result<Vec<_>>>()?;
        let mut made = 0;
        while made == 0 || made < rounds && start.elapsed() / made * (made + 1) <= time {
            subjects.iter_mut().try_for_each(|subject| subject.measure(rivus))?;
            made += 1;
        }

        let mut rest = &subjects[..];
        for (name, programs) in groups.iter().filter(|(_, programs)| !programs.is_empty()) {
            let title = format!("Without one pass, relative to all of -O2: {name}, best of {made}");
            report(&title, rest.split_off(..programs.len()).unwrap_or_default(), &passes);
        }
        Ok(())
    })
}

/// The passes of -O2 that `--disable` takes, in the order in which they first run.
fn optional_passes(rivus: &Rivus, program: &Prepared, scratch: &Path) -> Result<Vec<String>> {
    let module = program.module(Flavour::ForOptimiser);
    let schedule = rivus.build(&module, &["-O2", "--explain-schedule"], &scratch.join("schedule.o")).succeed()?.stderr;
    let mut passes: Vec<String> = Vec::new();
    for line in schedule.lines().filter(|line| line.contains(" pass on ") && !line.contains("never skipped")) {
        let name = line.trim_start().split([' ', '{']).next().unwrap_or_default();
        if !passes.iter().any(|known| known == name) {
            passes.push(name.to_owned());
        }
    }
    Ok(passes)
}

/// A program and its builds.
struct Subject<'a> {
    program: &'a Prepared,
    expected: String,
    whole: Build,
    /// The same again, which shows how much of each figure is noise. Then one for each pass.
    others: Vec<Build>,
}

struct Build {
    left_out: Option<String>,
    executable: PathBuf,
    compile_seconds: f64,
    /// Infinite if it is never run, because its object is the whole pipeline's.
    run_seconds: f64,
    code_bytes: u64,
}

impl Subject<'_> {
    fn new<'a>(program: &'a Prepared, passes: &[String], scratch: &Path) -> Result<Subject<'a>> {
        let build = |name: &str, left_out: Option<&String>| Build {
            left_out: left_out.cloned(),
            executable: scratch.join(format!("{}-{name}", program.name)),
            compile_seconds: f64::INFINITY,
            run_seconds: f64::INFINITY,
            code_bytes: 0,
        };
        let without = passes.iter().map(|pass| build(&format!("without-{pass}"), Some(pass)));
        Ok(Subject {
            program,
            expected: Command::new(program.llvm_executable()).arg(PERCENT).succeed()?.stdout,
            whole: build("whole", None),
            others: [build("again", None)].into_iter().chain(without).collect(),
        })
    }

    fn measure(&mut self, rivus: &Rivus) -> Result<()> {
        let whole_object = self.whole.compile(rivus, self.program)?;
        self.whole.run(&self.expected)?;
        for build in &mut self.others {
            let is_unchanged = build.compile(rivus, self.program)? == whole_object && build.left_out.is_some();
            let is_hopeless = build.has_run() && build.run_seconds > self.whole.run_seconds * HOPELESS_RATIO;
            if !is_unchanged && !is_hopeless {
                build.run(&self.expected)?;
            }
        }
        Ok(())
    }
}

impl Build {
    fn compile(&mut self, rivus: &Rivus, program: &Prepared) -> Result<Vec<u8>> {
        let mut flags = vec!["-O2", "-j1"];
        flags.extend(self.left_out.iter().flat_map(|pass| ["--disable", pass]));
        let compiled = rivus.build(&program.module(Flavour::ForOptimiser), &flags, &self.object()).succeed()?;
        self.compile_seconds = self.compile_seconds.min(compiled.cpu_time.as_secs_f64());
        Ok(fs::read(self.object())?)
    }

    fn run(&mut self, expected: &str) -> Result<()> {
        if !self.has_run() {
            tools::link(&[&self.object()], &self.executable)?;
            self.code_bytes = tools::text_size(&self.object())?;
        }
        let run = Command::new(&self.executable).arg(PERCENT).finish()?.printed(expected)?;
        self.run_seconds = self.run_seconds.min(run.cpu_time.as_secs_f64());
        Ok(())
    }

    fn has_run(&self) -> bool {
        self.run_seconds.is_finite()
    }

    fn object(&self) -> PathBuf {
        self.executable.with_extension("o")
    }
}

fn report(title: &str, subjects: &[Subject], passes: &[String]) {
    let headings = ["left out", "compile time", "run time", "code size", "objects changed", "slowest"];
    let mut lines = vec![headings.map(str::to_owned).to_vec()];
    let percent = |ratio: f64| format!("{:+.1}%", (ratio - 1.0) * 100.0);
    for (index, name) in ["nothing (noise)"].into_iter().chain(passes.iter().map(String::as_str)).enumerate() {
        let builds =
            Measured(subjects.iter().map(|it| (it.program.name, Some((&it.others[index], &it.whole)))).collect());
        let if_run = |figure: fn(&Build) -> f64| {
            builds.map(|(build, whole)| if build.has_run() { figure(build) / figure(whole) } else { 1.0 })
        };
        let compile = builds.map(|(build, whole)| build.compile_seconds / whole.compile_seconds);
        let (run, size) = (if_run(|build| build.run_seconds), if_run(|build| build.code_bytes as f64));
        let changed = subjects.iter().filter(|subject| index > 0 && subject.others[index].has_run()).count();
        let slowest = run.0.iter().find(|(_, ratio)| *ratio == run.largest() && *ratio > Some(1.0));

        let mut line = vec![name.to_owned()];
        line.extend([&compile, &run, &size].map(|ratios| ratios.geometric_mean().map(percent).unwrap_or_default()));
        line.push(format!("{changed} of {}", subjects.len()));
        line.push(
            slowest.and_then(|&(program, ratio)| Some(format!("{program} {}", percent(ratio?)))).unwrap_or_default(),
        );
        lines.push(line);
    }
    print_table(title, &lines);
}
