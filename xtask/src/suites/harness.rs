//! Runs a suite's cases in parallel, each in a scratch folder of its own.

use std::ops::AddAssign;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Trial};

use super::Selection;
use crate::rivus::Rivus;
use crate::workspace;

type Check = dyn FnOnce(&Rivus, &Path) -> Result<()> + Send;

/// One test.
pub struct Case {
    name: String,
    check: Box<Check>,
}

/// How many tests ended in each way.
#[derive(Default, Debug, PartialEq, Eq)]
pub struct Tally {
    pub passed: u64,
    pub failed: u64,
}

pub fn run(cases: Vec<Case>, rivus: &Rivus, selection: &Selection) -> Result<Tally> {
    ensure!(!cases.is_empty(), "the suite has found none of its tests");
    let trials = cases.into_iter().map(|case| case.into_trial(rivus.clone())).collect();
    let arguments = Arguments { filter: selection.filter.clone(), quiet: !selection.verbose, ..Arguments::default() };
    let conclusion = libtest_mimic::run(&arguments, trials);
    Ok(Tally { passed: conclusion.num_passed, failed: conclusion.num_failed })
}

impl Case {
    /// `check` gets the compiler and an empty folder.
    pub fn new(name: String, check: impl FnOnce(&Rivus, &Path) -> Result<()> + Send + 'static) -> Self {
        Case { name, check: Box::new(check) }
    }

    /// A case for each file, named after it. `check` gets the compiler, the file and an empty folder.
    pub fn for_each(suite: &str, files: Vec<PathBuf>, check: fn(&Rivus, &Path, &Path) -> Result<()>) -> Vec<Case> {
        let case = |file: PathBuf| {
            Case::new(format!("{suite}/{}", workspace::stem(&file)), move |rivus, scratch| check(rivus, &file, scratch))
        };
        files.into_iter().map(case).collect()
    }

    fn into_trial(self, rivus: Rivus) -> Trial {
        let Case { name, check } = self;
        Trial::test(name.clone(), move || {
            workspace::in_scratch(&name, |scratch| check(&rivus, scratch)).map_err(|error| format!("{error:#}").into())
        })
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.passed += other.passed;
        self.failed += other.failed;
    }
}
