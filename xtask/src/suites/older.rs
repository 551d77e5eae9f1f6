//! The programs of the `programs` suite, in the text of older LLVM. That of version 14 has typed pointers.

use std::path::Path;

use anyhow::{Context, Result};

use super::harness::Case;
use super::programs::{self, FLAGS, Reference};
use crate::process::Run;
use crate::rivus::Rivus;
use crate::tools::{CC, CLANG, CLANG_14, CLANG_19, CPU, Tool};
use crate::workspace;

pub const TOOLS: &[Tool] = &[CC, CLANG, CLANG_14, CLANG_19];

/// Unoptimised and optimised, with and without debug metadata.
const WAYS: [[&str; 2]; 4] = [["-O0", "-g0"], ["-O0", "-g"], ["-O2", "-g0"], ["-O2", "-g"]];
/// These use builtins that clang 14 lacks.
const TOO_NEW_FOR_14: [&str; 5] = ["avx", "fenv", "sse", "vectors", "wide"];

pub fn cases() -> Result<Vec<Case>> {
    Ok(Case::for_each("older", programs::sources()?, check))
}

/// Whether a version of clang has all that a program uses.
pub fn can_compile(clang: Tool, source: &Path) -> bool {
    clang.path != CLANG_14.path || !TOO_NEW_FOR_14.contains(&workspace::stem(source).as_str())
}

fn check(rivus: &Rivus, source: &Path, scratch: &Path) -> Result<()> {
    let reference = Reference::build(source, scratch)?;
    let (module, object) = (scratch.join("older.ll"), scratch.join("older.o"));
    let clangs = [CLANG_14, CLANG_19].into_iter().filter(|&clang| can_compile(clang, source));
    for (clang, way) in clangs.flat_map(|clang| WAYS.map(|way| (clang, way))) {
        let mut front_end = clang.command();
        front_end.args(way).args(FLAGS).args(["-w", "-fPIE", "-S", "-emit-llvm"]).arg(format!("-march={CPU}"));
        front_end.arg(source).arg("-o").arg(&module).succeed()?;
        rivus.compile(&module, &["-O2"], &object)?;
        reference.compare(&object).with_context(|| format!("from {} {}", clang.path, way.join(" ")))?;
    }
    Ok(())
}
