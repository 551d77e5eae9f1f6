//! The bitcode of a module gives the same object as its text.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::harness::Case;
use super::{older, programs};
use crate::process::Run;
use crate::rivus::Rivus;
use crate::tools::{CLANG, CLANG_14, CLANG_19, CPU, Tool};

const WAYS: [(Tool, &[&str]); 4] = [
    (CLANG, &["-O0", "-g", "-fPIC", "-fcf-protection", "-fstack-protector"]),
    (CLANG, &["-O2", "-fPIE"]),
    (CLANG_19, &["-O1", "-g", "-fPIE"]),
    (CLANG_14, &["-O1", "-fPIE"]),
];

pub fn cases() -> Result<Vec<Case>> {
    Ok(Case::for_each("bitcode", programs::sources()?, check))
}

fn check(rivus: &Rivus, source: &Path, scratch: &Path) -> Result<()> {
    let (bitcode, text) = (scratch.join("module.bc"), scratch.join("module.ll"));
    for (clang, flags) in WAYS.into_iter().filter(|&(clang, _)| older::can_compile(clang, source)) {
        let mut front_end = clang.command();
        front_end.args(flags).arg(format!("-march={CPU}")).args(["-w", "-emit-llvm", "-c"]);
        front_end.arg(source).arg("-o").arg(&bitcode).succeed()?;
        let as_it_is = ["-w", "-emit-llvm", "-S", "-Xclang", "-disable-llvm-passes"];
        clang.command().args(as_it_is).arg(&bitcode).arg("-o").arg(&text).succeed()?;
        same_object(rivus, [&text, &bitcode], scratch)
            .with_context(|| format!("from {} {}", clang.path, flags.join(" ")))?;
    }
    Ok(())
}

pub fn same_object(rivus: &Rivus, forms: [&Path; 2], scratch: &Path) -> Result<()> {
    let object = scratch.join("module.o");
    let [text, bitcode] =
        forms.map(|form| rivus.compile(form, &["-O2"], &object).and_then(|()| Ok(fs::read(&object)?)));
    ensure!(text? == bitcode?, "{} and {} give different objects", forms[0].display(), forms[1].display());
    Ok(())
}
