//! Runs a suite's cases in parallel, each in a scratch folder of its own.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::path::Path;
use std::sync::mpsc::{self, Sender};

use anyhow::Result;
use libtest_mimic::{Arguments, Completion, Trial};

use super::Selection;
use crate::rivus::{Rivus, Unsupported};
use crate::workspace;

type Check = dyn FnOnce(&Rivus, &Path) -> Result<()> + Send;

/// One test.
pub struct Case {
    name: String,
    check: Box<Check>,
    may_be_refused: bool,
}

/// How many tests ended in each way.
#[derive(Default, Debug, PartialEq, Eq)]
pub struct Tally {
    pub passed: u64,
    pub failed: u64,
    pub refused: u64,
}

pub fn run(cases: Vec<Case>, rivus: &Rivus, selection: &Selection) -> Tally {
    let (refusals, causes) = mpsc::channel();
    let trials = cases.into_iter().map(|case| case.into_trial(rivus.clone(), refusals.clone())).collect();
    let arguments = Arguments { filter: selection.filter.clone(), quiet: !selection.verbose, ..Arguments::default() };
    let conclusion = libtest_mimic::run(&arguments, trials);
    print_refusals(causes.try_iter());
    Tally { passed: conclusion.num_passed, failed: conclusion.num_failed, refused: conclusion.num_ignored }
}

impl Case {
    /// `check` gets the compiler and an empty folder.
    pub fn new(name: String, check: impl FnOnce(&Rivus, &Path) -> Result<()> + Send + 'static) -> Self {
        Case { name, check: Box::new(check), may_be_refused: false }
    }

    /// For a program that others wrote: a clean refusal of it is counted apart, and is no failure.
    pub fn may_be_refused(self) -> Self {
        Case { may_be_refused: true, ..self }
    }

    fn into_trial(self, rivus: Rivus, refusals: Sender<String>) -> Trial {
        let Case { name, check, may_be_refused } = self;
        Trial::ignorable_test(name.clone(), move || {
            let completion = workspace::in_scratch(&name, |scratch| {
                let Err(error) = check(&rivus, scratch) else { return Ok(Completion::Completed) };
                match error.downcast_ref() {
                    Some(Unsupported(cause)) if may_be_refused => {
                        refusals.send(cause.clone())?;
                        Ok(Completion::ignored_with(cause))
                    }
                    _ => Err(error),
                }
            });
            completion.map_err(|error| format!("{error:#}").into())
        })
    }
}

fn print_refusals(causes: impl Iterator<Item = String>) {
    let mut counts = BTreeMap::<String, usize>::new();
    for cause in causes {
        *counts.entry(cause).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    for (cause, count) in counts {
        println!("{count:>6} refused: {cause}");
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.passed += other.passed;
        self.failed += other.failed;
        self.refused += other.refused;
    }
}
