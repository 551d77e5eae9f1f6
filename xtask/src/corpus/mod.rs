//! Ten real C programs, each as one module of unoptimised LLVM IR, with LLVM's build of it to compare against.

pub mod checks;
mod fetch;
mod programs;
pub mod round_trip;
pub mod wasm;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rayon::prelude::*;

pub use self::fetch::{package_folder, source_folder};
pub use self::programs::{PROGRAMS, Program};
use crate::process::{Finished, Run};
use crate::tools::{self, CC, CLANG, Flavour, LLVM_LINK, Tool};
use crate::workspace;

pub const TOOLS: &[Tool] = &[CC, CLANG, LLVM_LINK];

/// Enough for a debug build of the JIT and a full workload at -O0.
const RUN_SECONDS: u64 = 60;

/// How much of its workload a program runs.
#[derive(Clone, Copy)]
pub enum Size {
    /// Every step, on little data.
    Quick,
    /// Long enough to time.
    Full,
}

impl Size {
    /// The workload's argument.
    pub fn percent(self) -> &'static str {
        match self {
            Size::Quick => "5",
            Size::Full => "100",
        }
    }
}

/// A program's files in the cache.
#[derive(Clone)]
pub struct Prepared {
    pub name: &'static str,
    stem: PathBuf,
}

pub fn program(name: &str) -> Result<&'static Program> {
    PROGRAMS.iter().find(|program| program.name == name).with_context(|| format!("the corpus has no {name}"))
}

/// Ten lines of C. They are no part of the corpus.
pub fn tiny_source() -> PathBuf {
    workloads().join("tiny.c")
}

/// Writes those lines as a module in `folder`.
pub fn tiny_module(folder: &Path) -> Result<PathBuf> {
    let module = folder.join("tiny.ll");
    tools::front_end(Flavour::ForOptimiser).arg("-S").arg(tiny_source()).arg("-o").arg(&module).succeed()?;
    Ok(module)
}

/// Brings the cached files of `programs` up to date.
pub fn prepare_all(programs: &[&'static Program]) -> Result<Vec<Prepared>> {
    programs.par_iter().map(|program| prepare(program)).collect()
}

/// Brings the cached files of `program` up to date.
pub fn prepare(program: &'static Program) -> Result<Prepared> {
    let prepared = Prepared { name: program.name, stem: workspace::cache()?.join(program.name) };
    let workload = program.workload_texts()?;
    let commands = Flavour::ALL.map(|flavour| format!("{:?}", tools::front_end(flavour)));
    let inputs = (program, workload, commands, Size::Quick.percent(), CLANG.version()?);
    workspace::build_once(program.name, inputs, || build(program, &prepared))
        .with_context(|| format!("cannot prepare {}", program.name))?;
    Ok(prepared)
}

/// Brings the cached files of the loop kernels up to date. They are no part of the corpus, but are built like it.
pub fn prepare_kernels() -> Result<Prepared> {
    let prepared = Prepared { name: "kernels", stem: workspace::cache()?.join("kernels") };
    let source = workloads().join("kernels.c");
    let texts = [workspace::read(&source)?, workspace::read(&workloads().join("workload.h"))?];
    let inputs = (texts, format!("{:?}", tools::front_end(Flavour::ForOptimiser)), CLANG.version()?);
    let build = || tools::translate(&source, &[], &prepared.stem).and_then(|()| build_with_llvm(&prepared));
    workspace::build_once(prepared.name, inputs, build)?;
    Ok(prepared)
}

/// The library of a program with the `main` of its training workload, from which its profile is made.
pub fn training_module(prepared: &Prepared) -> Result<PathBuf> {
    let program = program(prepared.name)?;
    let (folder, name) = (workloads().join("training"), format!("{}-training", program.name));
    let module = workspace::cache()?.join(&name).with_extension("ll");
    let texts = (program.texts_in(&folder)?, program.workload_texts()?);
    let inputs = (program, texts, format!("{:?}", tools::front_end(Flavour::ForOptimiser)), CLANG.version()?);
    let main = folder.join(program.name).with_extension("c");
    workspace::build_once(&name, inputs, || translate(program, main, Flavour::ForOptimiser, &module))?;
    Ok(module)
}

impl Program {
    /// The file that gives the library a `main`.
    pub fn workload(&self) -> PathBuf {
        workloads().join(self.name).with_extension("c")
    }

    /// That file and the headers that it may include.
    fn workload_texts(&self) -> Result<Vec<String>> {
        self.texts_in(&workloads())
    }

    fn texts_in(&self, folder: &Path) -> Result<Vec<String>> {
        let is_own = |path: &&PathBuf| {
            let stem = workspace::stem(path);
            stem == "workload" || stem == "data" || stem.starts_with(self.name)
        };
        workspace::entries(folder)?.iter().filter(is_own).map(|path| workspace::read(path)).collect()
    }

    /// A workload and the library's C files, which are in `folder`.
    fn files(&self, main: PathBuf, folder: &Path) -> Result<Vec<PathBuf>> {
        Ok([vec![main], self.library_files(folder)?].concat())
    }

    pub fn library_files(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut sources = Vec::new();
        for path in self.sources.iter().map(|source| folder.join(source)) {
            sources.extend(if path.is_dir() { workspace::files(&path, "c")? } else { vec![path] });
        }
        sources.retain(|path| !programs::LEFT_OUT.iter().any(|name| path.ends_with(name)));
        Ok(sources)
    }
}

impl Prepared {
    pub fn has_training_workload(&self) -> bool {
        workloads().join("training").join(self.name).with_extension("c").exists()
    }

    pub fn module(&self, flavour: Flavour) -> PathBuf {
        flavour.module(&self.stem)
    }

    pub fn llvm_object(&self) -> PathBuf {
        self.stem.with_extension("llvm.o")
    }

    pub fn llvm_executable(&self) -> PathBuf {
        self.stem.with_extension("llvm")
    }

    /// Runs a build of this program, and checks that it prints what LLVM's build does.
    pub fn run(&self, mut build: Command, size: Size) -> Result<Finished> {
        build.arg(size.percent()).finish_within(RUN_SECONDS)?.printed(&self.expected(size)?)
    }

    /// What LLVM's build prints.
    pub fn expected(&self, size: Size) -> Result<String> {
        workspace::read(&self.expected_file(size))
    }

    fn expected_file(&self, size: Size) -> PathBuf {
        self.stem.with_extension(match size {
            Size::Quick => "quick.expected",
            Size::Full => "expected",
        })
    }
}

fn build(program: &Program, prepared: &Prepared) -> Result<()> {
    eprintln!("building {} with clang", program.name);
    for flavour in Flavour::ALL {
        translate(program, program.workload(), flavour, &prepared.module(flavour))?;
    }
    build_with_llvm(prepared)
}

fn build_with_llvm(prepared: &Prepared) -> Result<()> {
    tools::llvm_compile(&prepared.module(Flavour::ForOptimiser), &prepared.llvm_object()).succeed()?;
    tools::link(&[&prepared.llvm_object()], &prepared.llvm_executable())?;
    for size in [Size::Quick, Size::Full] {
        let run = Command::new(prepared.llvm_executable()).arg(size.percent()).succeed()?;
        fs::write(prepared.expected_file(size), run.stdout)?;
    }
    Ok(())
}

/// Joins a program's library and the file with its `main` into one module.
fn translate(program: &Program, main: PathBuf, flavour: Flavour, module: &Path) -> Result<()> {
    let folder = source_folder(program)?;
    let sources = program.files(main, &folder)?;
    let scratch = tempfile::tempdir()?;
    let mut join = LLVM_LINK.command();
    for (index, source) in sources.iter().enumerate() {
        let bitcode = scratch.path().join(format!("{index}.bc"));
        let mut clang = tools::front_end(flavour);
        clang.arg("-I").arg(&folder).arg("-I").arg(workloads()).args(program.flags);
        clang.arg("-c").arg(source).arg("-o").arg(&bitcode).succeed()?;
        join.arg(bitcode);
    }
    join.args(["-S", "-o"]).arg(module).succeed().map(drop)
}

fn workloads() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads")
}
