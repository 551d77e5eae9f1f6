//! The benchmark's programs as tests: everything but the timing, on the quick workload.

use std::path::Path;

use anyhow::{Result, ensure};

use super::harness::Case;
use crate::corpus::round_trip::{self, RoundTrip};
use crate::corpus::{self, PROGRAMS, Prepared, Size, checks};
use crate::process::Run;
use crate::rivus::{Level, Rivus, Route};
use crate::tools::{Flavour, LLVM_AS};

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for program in corpus::prepare_all(&Vec::from_iter(PROGRAMS))? {
        for level in Level::ALL {
            for route in Route::ALL {
                let name = format!("{}{}", route.name(), level.flag());
                cases.push(case(&program, &name, move |rivus, program, scratch| {
                    checks::output(rivus, program, level, route, Size::Quick, scratch)
                }));
            }
        }
        cases.extend([
            case(&program, "verify-each", verify_each),
            case(&program, "threads", |rivus, program, scratch| checks::same_bytes(rivus, program, Level::O2, scratch)),
            case(&program, "bitcode", bitcode),
            case(&program, "coverage", coverage),
            case(&program, "round-trip", round_trip),
        ]);
    }
    Ok(cases)
}

fn case(
    program: &Prepared,
    name: &str,
    check: impl FnOnce(&Rivus, &Prepared, &Path) -> Result<()> + Send + 'static,
) -> Case {
    let program = program.clone();
    Case::new(format!("corpus/{}/{name}", program.name), move |rivus, scratch| check(rivus, &program, scratch))
}

fn verify_each(rivus: &Rivus, program: &Prepared, scratch: &Path) -> Result<()> {
    rivus.compile(&program.module(Flavour::ForOptimiser), &["-O2", "--verify-each"], &scratch.join("verified.o"))
}

fn bitcode(rivus: &Rivus, program: &Prepared, scratch: &Path) -> Result<()> {
    let (text, bitcode) = (program.module(Flavour::ForOptimiser), scratch.join("module.bc"));
    LLVM_AS.command().arg(&text).arg("-o").arg(&bitcode).succeed()?;
    super::bitcode::same_object(rivus, [&text, &bitcode], scratch)
}

fn coverage(rivus: &Rivus, program: &Prepared, scratch: &Path) -> Result<()> {
    let checks::Coverage { functions, skipped } = checks::rvsdg_coverage(rivus, program, scratch)?;
    ensure!(skipped == 0, "{skipped} of {functions} functions skip the RVSDG");
    Ok(())
}

fn round_trip(rivus: &Rivus, program: &Prepared, scratch: &Path) -> Result<()> {
    let trip @ RoundTrip { without, in_memory, through_text } = round_trip::measure(rivus, program, scratch)?;
    ensure!(trip.is_free(), "{without} become {in_memory}, and through text {through_text}");
    Ok(())
}
