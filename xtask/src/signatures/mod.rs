//! Generated C signatures, called in both directions between Rivus's code, gcc's and clang's.
//!
//! One file holds a callee and a caller for each signature. Every compiler builds it, and `judge.c` joins them up.

mod source;
mod types;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::Run;
use crate::rivus::{Level, Rivus};
use crate::tools::{self, CC, CLANG, CPU, Tool};

pub const TOOLS: &[Tool] = &[CC, CLANG];
pub const PER_SEED: usize = 20;

/// Checks the signatures of `seed` at every level. Returns how many of them gcc and clang agree on, and so were used.
pub fn check(rivus: &Rivus, seed: u64, scratch: &Path) -> Result<usize> {
    let has_avx = seed.is_multiple_of(2) && is_x86_feature_detected!("avx2");
    let cpu = if has_avx { "x86-64-v3" } else { CPU };
    let march = format!("-march={cpu}");
    let [source, judge, gcc, clang, ours, program] =
        ["calls.c", "judge.c", "gcc.o", "clang.o", "rivus.o", "program"].map(|name| scratch.join(name));
    fs::write(&source, source::generate(seed, PER_SEED, has_avx))?;
    fs::write(&judge, include_str!("judge.c"))?;

    // Optimised clang code relies on the extension of narrow integers. At -O0, gcc's leaves few values lying in
    // registers, where a wrong reader could find them by luck.
    let peers = [(CC, ["-DSIDE=gcc", "-O0"], &gcc), (CLANG, ["-DSIDE=clang", "-O1"], &clang)];
    for (compiler, flags, object) in peers {
        compiler
            .command()
            .args(flags)
            .args(["-w", "-fPIE", &march, "-c"])
            .arg(&source)
            .arg("-o")
            .arg(object)
            .succeed()?;
    }
    tools::translate(&source, &["-DSIDE=rivus", &march], &program)?;

    let mut compared = 0;
    for level in Level::ALL {
        rivus.compile(&level.flavour().module(&program), &[level.flag(), "--cpu", cpu, "--verify-each"], &ours)?;
        tools::link(&[&judge, &gcc, &clang, &ours], &program)?;
        let verdicts = Command::new(&program).succeed().with_context(|| format!("at {}", level.flag()))?.stdout;
        compared = verdicts.lines().filter(|line| line.ends_with("agreed")).count();
        ensure!(compared > PER_SEED / 2, "gcc and clang agree on only {compared} signatures");
    }
    Ok(compared)
}
