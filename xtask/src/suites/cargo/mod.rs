//! `cargo rivus`: on small projects of our own, and in the long suite on published crates and on Rivus itself.

mod commands;
mod published;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

pub use self::published::cases as published_cases;
use super::harness::Case;
use crate::cargo_rivus::{CargoRivus, copy_project, plain_cargo};
use crate::process::Run;
use crate::tools::{AR, CC, Tool};
use crate::workspace;

pub const TOOLS: &[Tool] = &[CC, AR];

pub fn cases(cargo: &CargoRivus) -> Vec<Case> {
    let language = case("cargo/language", cargo, |cargo, scratch| prints_the_same("language", cargo, scratch));
    [language, case("cargo/backtrace", cargo, backtrace)].into_iter().chain(commands::cases(cargo)).collect()
}

fn case(name: &str, cargo: &CargoRivus, check: impl FnOnce(&CargoRivus, &Path) -> Result<()> + Send + 'static) -> Case {
    let cargo = cargo.clone();
    Case::new(name.to_owned(), move |_, scratch| check(&cargo, scratch))
}

fn source_of(project: &str) -> PathBuf {
    workspace::root().join("tests/rust").join(project)
}

/// In both profiles, a panic's backtrace has each of the program's frames, inlined or not, with its line.
fn backtrace(cargo: &CargoRivus, scratch: &Path) -> Result<()> {
    const FRAMES: [(&str, &str); 5] =
        [("pick", "10:15"), ("closure", "16:38"), ("stock::total", "16:51"), ("report", "23:20"), ("main", "27:5")];
    copy_project(&source_of("backtrace"), scratch)?;
    for args in ["run --config profile.dev.debug=true", "run --release --config profile.release.debug=true"] {
        let run = cargo.command(scratch, args).env("RUST_BACKTRACE", "1").finish()?;
        let lines: Vec<_> = run.stderr.lines().map(str::trim).collect();
        let frames = lines.windows(2).filter_map(|pair| Some((pair[0], pair[1].strip_prefix("at ./src/main.rs:")?)));
        let frames: Vec<_> = frames.collect();
        let are_right =
            frames.iter().zip(FRAMES).all(|(found, (name, place))| found.0.contains(name) && found.1 == place);
        ensure!(frames.len() == FRAMES.len() && are_right, "expected the frames {FRAMES:?}: {}", run.describe());
    }
    Ok(())
}

/// In both profiles, each program of the project prints what cargo's build of it does.
fn prints_the_same(project: &str, cargo: &CargoRivus, scratch: &Path) -> Result<()> {
    copy_project(&source_of(project), scratch)?;
    plain_cargo(scratch, "build --config profile.dev.debug=false").succeed()?;
    let mut references = workspace::files(&scratch.join("target/debug"), "d")?;
    references.iter_mut().for_each(|path| _ = path.set_extension(""));
    ensure!(!references.is_empty(), "cargo built no program");
    for (args, profile) in [("build", "debug"), ("build --release", "release")] {
        cargo.command(scratch, args).succeed()?;
        for reference in &references {
            let program = scratch.join("target/rivus").join(profile).join(workspace::stem(reference));
            let expected = Command::new(reference).succeed()?.stdout;
            Command::new(program).finish()?.printed(&expected)?;
        }
    }
    Ok(())
}
