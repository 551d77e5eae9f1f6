//! Each example's committed IR prints what `cc`'s build of its C source does, at every level and by every route.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::harness::Case;
use crate::process::Run;
use crate::rivus::{Level, Rivus, Route};
use crate::tools::CC;
use crate::workspace;

const RUN_SECONDS: u64 = 30;

pub fn cases() -> Result<Vec<Case>> {
    Ok(Case::for_each("examples", workspace::files(&workspace::root().join("examples"), "ll")?, check))
}

fn check(rivus: &Rivus, module: &Path, scratch: &Path) -> Result<()> {
    let reference = scratch.join("reference");
    CC.command().arg("-O1").arg(module.with_extension("c")).args(["-lm", "-o"]).arg(&reference).succeed()?;
    let expected = Command::new(reference).succeed()?.stdout;
    for level in Level::ALL {
        for route in Route::ALL {
            let mut runner = rivus.runner(module, &[level.flag(), "--verify-each"], route, scratch)?;
            runner.finish_within(RUN_SECONDS)?.printed(&expected)?;
        }
    }
    Ok(())
}
