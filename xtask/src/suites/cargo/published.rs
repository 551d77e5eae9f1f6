//! The long proofs: published crates pass their own tests, and Rivus builds itself.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{case, prints_the_same};
use crate::cargo_rivus::{CargoRivus, copy_project};
use crate::corpus;
use crate::process::Run;
use crate::rivus::{Level, Rivus};
use crate::suites::harness::Case;
use crate::workspace;

/// Each package with its version.
const PACKAGES: [(&str, &str); 6] = [
    ("regex", "1.13.2"),
    ("serde_json", "1.0.158"),
    ("hashbrown", "0.17.2"),
    ("rayon", "1.12.0"),
    ("memchr", "2.8.4"),
    ("num-bigint", "0.5.1"),
];

pub fn cases(cargo: &CargoRivus) -> Vec<Case> {
    let own_tests = |(package, version)| {
        case(&format!("crates/{package}"), cargo, move |cargo, scratch| {
            copy_project(&corpus::package_folder(package, version)?, scratch)?;
            passes_its_tests(package, cargo, scratch)
        })
    };
    let popular = case("crates/popular", cargo, |cargo, scratch| prints_the_same("popular", cargo, scratch));
    let cargo = cargo.clone();
    let bootstrap = Case::new("crates/rivus".into(), move |rivus, scratch| builds_itself(rivus, &cargo, scratch));
    PACKAGES.map(own_tests).into_iter().chain([popular, bootstrap]).collect()
}

fn passes_its_tests(package: &str, cargo: &CargoRivus, project: &Path) -> Result<()> {
    // The scratch folder is inside our own workspace.
    let manifest = project.join("Cargo.toml");
    fs::write(&manifest, workspace::read(&manifest)? + "\n[workspace]\n")?;
    if package == "regex" {
        // Its tests name this module, which its package leaves out.
        fs::write(project.join("tests/fuzz.rs"), "")?;
    }
    cargo.command(project, "test --release --locked --no-run").succeed()?;
    let run = cargo.command(project, "test --release --locked --no-fail-fast").finish()?;
    let failures: Vec<_> = run.stdout.lines().filter(|line| line.ends_with("... FAILED")).collect();
    ensure!(run.status.success(), "{}\n{}", failures.join("\n"), run.describe());
    let counts = run.stdout.lines().filter_map(|line| line.strip_prefix("test result: ok. ")?.split(' ').next());
    let passed = counts.map(str::parse::<u32>).sum::<Result<u32, _>>()?;
    ensure!(passed > 0, "no test ran");
    println!("\n{package}: {passed} of its tests passed");
    Ok(())
}

fn builds_itself(first: &Rivus, cargo: &CargoRivus, scratch: &Path) -> Result<()> {
    let mut build = cargo.command(workspace::root(), "build --release --locked --bin rivus --target-dir");
    build.arg(scratch).succeed()?;
    let second = Rivus::given_or_built(Some(&scratch.join("rivus/release/rivus")), "release")?;
    let sqlite = corpus::prepare(corpus::program("sqlite")?)?;
    for level in Level::ALL {
        let object_from = |rivus: &Rivus| -> Result<_> {
            let object = scratch.join("sqlite.o");
            rivus.build(&sqlite.module(level.flavour()), &[level.flag()], &object).succeed()?;
            Ok(fs::read(object)?)
        };
        ensure!(object_from(first)? == object_from(&second)?, "the objects differ at {}", level.flag());
    }
    Ok(())
}
