//! WebAssembly: the specification's scripts, generated modules, and C programs for WASI.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::harness::Case;
use crate::corpus::{Size, wasm};
use crate::fuzz;
use crate::process::Run;
use crate::rivus::{Level, Rivus};
use crate::workspace;

const SCRIPT_SECONDS: u64 = 60;
/// The second is the highest level that the host can run.
const CPUS: [&str; 2] = ["x86-64-v2", "native"];
const GENERATED_MODULES: u64 = 400;

/// Each script passes at each level, for each processor.
pub fn spec_cases(folder: Option<&Path>) -> Result<Vec<Case>> {
    let named = folder.map(Path::to_owned).or_else(|| std::env::var_os("RIVUS_WASM_SPEC").map(PathBuf::from));
    let folder = &named.unwrap_or_else(|| workspace::root().join("../shared/wasm-spec-2.0"));
    let hint = "name the folder of the WebAssembly 2.0 scripts with --wasm-spec or RIVUS_WASM_SPEC";
    let mut scripts = workspace::files(folder, "wast").context(hint)?;
    for inner in workspace::entries(folder)?.iter().filter(|path| path.is_dir()) {
        scripts.extend(workspace::files(inner, "wast")?);
    }
    ensure!(!scripts.is_empty(), "{} has no scripts; {hint}", folder.display());
    let case = |script: PathBuf| {
        Case::new(format!("wasm-spec/{}", workspace::stem(&script)), move |rivus, _| {
            for (level, cpu) in Level::ALL.into_iter().flat_map(|level| CPUS.map(|cpu| (level, cpu))) {
                let mut wast = Command::new(rivus.executable());
                wast.arg("wast").arg(&script).args([level.flag(), "--cpu", cpu, "--verify-each", "-j1"]);
                wast.finish_within(SCRIPT_SECONDS)?.successful()?;
            }
            Ok(())
        })
    };
    Ok(scripts.into_iter().map(case).collect())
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
        cases.push(Case::new(format!("wasi/{}", program.name), move |rivus, scratch| {
            let (object, again) = (scratch.join("saved.o"), scratch.join("again.o"));
            let mut outputs = Vec::new();
            for level in Level::ALL {
                rivus.compile(&program.module(), &[level.flag(), "--verify-each"], &object)?;
                outputs.push(rivus.jit(&object, &[]).arg(Size::Quick.percent()).succeed()?.stdout);
            }
            rivus.compile(&program.module(), &["-j1"], &again)?;
            ensure!(fs::read(&object)? == fs::read(&again)?, "the object depends on the number of threads");
            ensure!(outputs.iter().all(|output| *output == outputs[0] && !output.is_empty()), "{outputs:#?}");
            Ok(())
        }));
    }
    Ok(cases)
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
