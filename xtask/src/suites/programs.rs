//! Each C program in `tests/programs` prints what clang's build of it does.
//!
//! `NAME.peer.c`, if there is one, is always built by clang, so that calls cross between the two compilers.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::harness::Case;
use crate::process::{Finished, Run};
use crate::rivus::{Level, Rivus};
use crate::tools::{self, CLANG, Flavour};
use crate::workspace;

const RUN_SECONDS: u64 = 30;
/// Without this LLVM's build does not probe the stack, and so is no reference for a build that does.
pub const FLAGS: &[&str] = &["-fstack-clash-protection"];

pub fn cases() -> Result<Vec<Case>> {
    Ok(Case::for_each("programs", sources()?, check))
}

pub fn sources() -> Result<Vec<PathBuf>> {
    sources_in(&workspace::root().join("tests/programs"), "c")
}

/// The programs in a folder, without their peers.
pub fn sources_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut sources = workspace::files(folder, extension)?;
    sources.retain(|source| !workspace::stem(source).ends_with(".peer"));
    Ok(sources)
}

fn check(rivus: &Rivus, source: &Path, scratch: &Path) -> Result<()> {
    let reference = Reference::build(source, scratch)?;
    let Reference { program, peer, expected } = &reference;
    let object = program.with_extension("o");

    let vectorised = program.with_extension("llvm.ll");
    tools::llvm_compile(&Flavour::ForOptimiser.module(program), &vectorised).args(["-S", "-emit-llvm"]).succeed()?;
    rivus.compile(&vectorised, &["--verify-each"], &object)?;
    reference.compare(&object).context("after LLVM's own optimiser")?;

    for level in Level::ALL {
        let flags = [level.flag(), "--verify-each"];
        for module in Flavour::ALL.map(|flavour| flavour.module(program)) {
            rivus.compile(&module, &flags, &object)?;
            let context = || format!("{} at {}", module.display(), level.flag());
            reference.compare(&object).with_context(context)?;
        }
        let text = program.with_extension("s");
        rivus.assembly(&level.flavour().module(program), &[level.flag()], &text)?;
        reference.compare(&text).with_context(|| format!("assembled at {}", level.flag()))?;
        // The JIT uses all that the host has, so this also covers a second instruction set.
        let mut jit = rivus.jit(&level.flavour().module(program), &[level.flag()]);
        jit.envs(peer.iter().map(|peer| ("LD_PRELOAD", peer))).finish_within(RUN_SECONDS)?.printed(expected)?;
    }
    Ok(())
}

/// What clang's build of a program prints, and how to run another build of it.
pub struct Reference {
    program: PathBuf,
    peer: Option<PathBuf>,
    expected: String,
}

impl Reference {
    /// Also leaves both flavours of the program's IR in `scratch`.
    pub fn build(source: &Path, scratch: &Path) -> Result<Reference> {
        let (program, object) = (scratch.join("program"), scratch.join("program.o"));
        tools::translate(source, FLAGS, &program)?;
        tools::llvm_compile(&Flavour::ForOptimiser.module(&program), &object).succeed()?;
        let peer = build_peer(CLANG.command().arg("-O2"), &source.with_extension("peer.c"), scratch)?;
        let mut reference = Reference { program, peer, expected: String::new() };
        reference.expected = reference.link_and_run(&object)?.successful()?.stdout;
        Ok(reference)
    }

    /// Requires an object, or assembly text, to print the same.
    pub fn compare(&self, code: &Path) -> Result<()> {
        self.link_and_run(code)?.printed(&self.expected).map(drop)
    }

    fn link_and_run(&self, code: &Path) -> Result<Finished> {
        tools::link(&Vec::from_iter([code].into_iter().chain(self.peer.as_deref())), &self.program)?;
        Command::new(&self.program).finish_within(RUN_SECONDS)
    }
}

/// Builds a peer, if it exists, as a shared library, which both an executable and the JIT can load.
pub fn build_peer(compiler: &mut Command, source: &Path, scratch: &Path) -> Result<Option<PathBuf>> {
    if !source.exists() {
        return Ok(None);
    }
    let library = scratch.join("peer.so");
    compiler.args(["-fPIC", "-shared"]).arg(source).arg("-o").arg(&library).succeed()?;
    Ok(Some(library))
}
