//! Many of Csmith's programs, each at -O2 and in one other way.

use anyhow::Result;

use super::campaign::{self, Options, Verdict};
use crate::csmith::{self, Program};
use crate::rivus::Route;
use crate::tools;

const PROGRAMS: u64 = 5000;

/// The JIT uses all that the host has unless it is told otherwise.
const OTHER_WAYS: [&[&str]; 5] =
    [&["-O0"], &["-O1"], &["-O2", "--cpu=x86-64-v2"], &["-O0", "--cpu=x86-64-v2"], &["-O1", "--cpu=x86-64-v2"]];

pub fn run(options: &Options) -> Result<bool> {
    tools::require(csmith::TOOLS.iter().copied())?;
    campaign::run("csmith", PROGRAMS, options, |rivus, seed, scratch| {
        let Some(program) = Program::generate(seed, scratch)? else { return Ok(Verdict::Skipped) };
        program.check(rivus, &["-O2"], Route::Jit, scratch)?;
        program.check(rivus, OTHER_WAYS[seed as usize % OTHER_WAYS.len()], Route::Jit, scratch)?;
        Ok(Verdict::Agreed)
    })
}
