//! A few of Csmith's programs, at every level.

use std::path::Path;

use anyhow::Result;

use super::harness::Case;
use crate::csmith::Program;
use crate::rivus::{Level, Rivus, Route};

const PROGRAMS: u64 = 20;

pub fn cases(route: Route) -> Vec<Case> {
    let case = |seed| Case::new(format!("csmith/{seed}"), move |rivus, scratch| check(rivus, seed, route, scratch));
    (1..=PROGRAMS).map(case).collect()
}

fn check(rivus: &Rivus, mut seed: u64, route: Route, scratch: &Path) -> Result<()> {
    let program = loop {
        match Program::generate(seed, scratch)? {
            Some(program) => break program,
            None => seed += PROGRAMS,
        }
    };
    Level::ALL.iter().try_for_each(|level| program.check(rivus, &[level.flag()], route, scratch))
}
