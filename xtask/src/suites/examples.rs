//! Each example's committed IR prints what `cc`'s build of its C source does, at every level and by both routes.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::harness::Case;
use crate::process::Run;
use crate::rivus::{Level, Rivus, Route};
use crate::tools::CC;
use crate::workspace;

const RUN_SECONDS: u64 = 30;

pub fn cases() -> Result<Vec<Case>> {
    let modules = workspace::files(&workspace::root().join("examples"), "ll")?;
    let case = |module: PathBuf| {
        Case::new(format!("examples/{}", workspace::stem(&module)), move |rivus, scratch| {
            check(rivus, &module, scratch)
        })
    };
    Ok(modules.into_iter().map(case).collect())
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
