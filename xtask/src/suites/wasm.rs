//! WebAssembly: the specification's scripts, generated modules, and C programs for WASI.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::harness::Case;
use crate::corpus::{self, Size, wasm};
use crate::fuzz;
use crate::process::Run;
use crate::rivus::{Level, Rivus};
use crate::tools::{CC, CLANG, LLVM_LINK, Tool, WASI_BUILTINS, WASI_LIBC, WASM_LD};
use crate::workspace;

pub const WASI_TOOLS: &[Tool] = &[CC, CLANG, LLVM_LINK, WASM_LD, WASI_LIBC, WASI_BUILTINS];

const SCRIPT_SECONDS: u64 = 60;
/// The second is the highest level that the host can run.
const CPUS: [&str; 2] = ["x86-64-v2", "native"];
const GENERATED_MODULES: u64 = 400;
/// With 32 bits it hashes otherwise, and so finds other matches. Its levels are only compared with each other.
const DEPENDS_ON_POINTER_WIDTH: &str = "lz4";

/// Each script passes at each level, for each processor.
pub fn spec_cases(folder: Option<&Path>) -> Result<Vec<Case>> {
    let named = folder.map(Path::to_owned).or_else(|| std::env::var_os("RIVUS_WASM_SPEC").map(PathBuf::from));
    let folder = &named.unwrap_or_else(|| workspace::root().join("../shared/wasm-spec-2.0"));
    let hint = "name the folder of the WebAssembly 2.0 scripts with --wasm-spec or RIVUS_WASM_SPEC";
    let scripts = workspace::files_below(folder, &["wast"]).context(hint)?;
    ensure!(!scripts.is_empty(), "{} has no scripts; {hint}", folder.display());
    Ok(Case::for_each("wasm-spec", scripts, |rivus, script, _| {
        for (level, cpu) in Level::ALL.into_iter().flat_map(|level| CPUS.map(|cpu| (level, cpu))) {
            let mut wast = Command::new(rivus.executable());
            wast.arg("wast").arg(script).args([level.flag(), "--cpu", cpu, "--verify-each", "-j1"]);
            wast.finish_within(SCRIPT_SECONDS)?.successful()?;
        }
        Ok(())
    }))
}

pub fn generated_cases() -> Result<Vec<Case>> {
    const PER_CASE: u64 = 100;
    let target = fuzz::wasm::build()?;
    let case = |first: u64| {
        let target = target.clone();
        Case::new(format!("wasm-smith/{first}"), move |_, scratch| {
            match fuzz::wasm::first_failure(&target, first..first + PER_CASE, scratch)? {
                Some((seed, error)) => Err(error.context(format!("seed {seed}"))),
                None => Ok(()),
            }
        })
    };
    Ok((0..GENERATED_MODULES).step_by(PER_CASE as usize).map(case).collect())
}

pub fn wasi_cases() -> Result<Vec<Case>> {
    let mut cases = vec![Case::new("wasi/system".to_owned(), system)];
    for program in wasm::prepare_all(&wasm::programs().collect::<Vec<_>>())? {
        cases
            .push(Case::new(format!("wasi/{}", program.name), move |rivus, scratch| command(rivus, &program, scratch)));
    }
    Ok(cases)
}

/// A program of the corpus prints at each level what LLVM's native build does.
fn command(rivus: &Rivus, program: &wasm::Prepared, scratch: &Path) -> Result<()> {
    let mut expected = match program.name {
        DEPENDS_ON_POINTER_WIDTH => None,
        name => Some(corpus::prepare(corpus::program(name)?)?.expected(Size::Quick)?),
    };
    let (object, again) = (scratch.join("saved.o"), scratch.join("again.o"));
    for level in Level::ALL {
        rivus.compile(&program.module(), &[level.flag(), "--verify-each", "-j2"], &object)?;
        let run = rivus.jit(&object, &[]).arg(Size::Quick.percent()).succeed()?;
        ensure!(!run.stdout.is_empty(), "nothing is printed: {}", run.describe());
        let expected = expected.get_or_insert_with(|| run.stdout.clone());
        run.printed(expected).context(level.flag())?;
    }
    rivus.compile(&program.module(), &["-O2", "-j1"], &again)?;
    ensure!(fs::read(&object)? == fs::read(&again)?, "the object depends on the number of threads");
    Ok(())
}

/// The program checks all that it does, and tries the ways out of its folder.
fn system(rivus: &Rivus, scratch: &Path) -> Result<()> {
    let (module, granted, outside) =
        (scratch.join("system.wasm"), scratch.join("granted"), scratch.join("outside.txt"));
    wasm::clang().arg(workspace::root().join("tests/wasi/system.c")).arg("-o").arg(&module).succeed()?;
    fs::create_dir(&granted)?;
    fs::write(&outside, "not granted")?;
    symlink("../outside.txt", granted.join("relative-link"))?;
    symlink(&outside, granted.join("absolute-link"))?;
    let grant = format!("{}::/box", granted.display());
    let mut run = rivus.jit(&module, &["--dir", &grant, "--env", "GIVEN=a=b", "--env", "PASSED"]);
    let run = run.env("PASSED", "on").env("HIDDEN", "yes").args(["two words", ""]).finish()?;
    ensure!(run.status.code() == Some(7) && run.stdout == "done\n" && run.stderr == "aside\n", "{}", run.describe());
    ensure!(workspace::read(&granted.join("kept.txt"))? == "Hello, file", "the file has other contents");
    ensure!(workspace::read(&outside)? == "not granted" && workspace::entries(scratch)?.len() == 3, "a write got out");
    Ok(())
}
