//! What users ask of cargo, on a workspace with a crate of each kind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{case, source_of};
use crate::cargo_rivus::{CargoRivus, copy_project};
use crate::process::{Finished, Run};
use crate::suites::harness::Case;
use crate::tools::CC;
use crate::workspace;

/// What the project's program prints without arguments.
const OUTPUT: &str = "49 6 4\n";

pub fn cases(cargo: &CargoRivus) -> Vec<Case> {
    type Check = fn(&Project) -> Result<()>;
    let checks: [(&str, Check); 4] =
        [("kinds", kinds), ("staleness", staleness), ("settings", settings), ("fallback", refusals_and_fallback)];
    let case = |(name, check): (&str, Check)| {
        case(&format!("cargo/{name}"), cargo, move |cargo, folder| {
            copy_project(&source_of("project"), folder)?;
            check(&Project { cargo, folder })
        })
    };
    checks.map(case).into()
}

fn kinds(project: &Project) -> Result<()> {
    project.cargo("run --release").finish()?.printed(OUTPUT)?;
    project.cargo("run --release --example double").finish()?.printed("42\n")?;
    project.cargo("bench --bench timing").finish()?.printed("42\n")?;
    project.cargo("run --release -p shared").env("RUSTFLAGS", "-Cprefer-dynamic").finish()?.printed("15 11\n")?;
    let status = project.cargo("run --release -- exit --fallback --target-dir").finish()?.status;
    ensure!(status.code() == Some(3), "the program's arguments or its status were changed: {status}");

    let tests = project.cargo("test --release").succeed()?.stdout;
    let passed = tests.lines().filter(|line| line.starts_with("test ") && line.ends_with("... ok")).count();
    ensure!(passed == 4, "one test and three doctests should have run:\n{tests}");
    let failed = project.cargo("test --release --test sums -- --ignored").finish()?;
    ensure!(failed.status.code() == Some(101) && failed.stdout.contains("no numbers"), "{}", failed.describe());

    project.cargo("build --release -p util").succeed()?;
    let built = project.folder.join("target/rivus/release");
    ensure!(!is_from_llvm(&built.join("libutil.rlib"))?, "libutil.rlib has code from LLVM");
    for library in ["libutil.so", "libutil.a"] {
        let (source, caller) = (project.folder.join("caller.c"), project.folder.join("caller"));
        CC.command().arg(source).arg(built.join(library)).arg("-o").arg(&caller).succeed()?;
        Command::new(caller).finish()?.printed("8 99\n")?;
    }

    ensure!(!project.folder.join("target/release").exists(), "plain cargo's folder was used");
    project.cargo("clean").succeed()?;
    ensure!(!built.exists(), "`clean` left the results");
    Ok(())
}

fn staleness(project: &Project) -> Result<()> {
    require_compiled(&project.cargo("build").succeed()?, &["app", "macros", "util"])?;
    require_compiled(&project.cargo("build").succeed()?, &[])?;
    project.edit("app/src/main.rs", "square(7)", "square(8)")?;
    require_compiled(&project.cargo("run").finish()?.printed("64 6 4\n")?, &["app"])?;

    // Rustc has written the library by the time that Rivus refuses it, so nothing must take that for a result.
    project.edit("util/Cargo.toml", r#", "cdylib", "staticlib""#, "")?;
    project.edit("util/src/lib.rs", "pub fn sum", &format!("{REFUSED}\npub fn sum"))?;
    (0..2).try_for_each(|_| project.refuses("build", &["crate `util`", "unsupported"]))?;
    project.edit("util/src/lib.rs", REFUSED, "")?;
    require_compiled(&project.cargo("run").finish()?.printed("64 6 4\n")?, &["app", "util"])?;

    let another = CargoRivus(project.folder.join("cargo-rivus"));
    Command::new("cp").args([&project.cargo.0, &another.0]).succeed()?;
    require_compiled(&another.command(project.folder, "build -p util").succeed()?, &["util"])
}

fn settings(project: &Project) -> Result<()> {
    // Each notes its arguments, and then does what it stands for.
    for (name, real) in [("linker", "cc"), ("wrapper", "")] {
        let script = project.folder.join(name);
        fs::write(&script, format!("#!/bin/sh\necho \"$*\" >> \"$0.log\"\nexec {real} \"$@\"\n"))?;
        fs::set_permissions(script, fs::Permissions::from_mode(0o755))?;
    }
    let config = r#"
        build = { rustc-wrapper = "./wrapper", rustflags = ["-Cdebug-assertions=on"], target-dir = "configured" }
        target.x86_64-unknown-linux-gnu.linker = "./linker"
        profile.release = { lto = true, panic = "abort", overflow-checks = true, opt-level = "s", debug = true }
    "#;
    fs::create_dir(project.folder.join(".cargo"))?;
    fs::write(project.folder.join(".cargo/config.toml"), config)?;
    let run = |args: &str| project.cargo(&format!("run -r -F loud --target x86_64-unknown-linux-gnu {args}"));
    run("settings").finish()?.printed("[true, true, true]\n")?;
    let overflow = run("overflow").finish()?;
    ensure!(overflow.status.code().is_none() && overflow.stderr.contains("with overflow"), "{}", overflow.describe());
    let program = project.folder.join("configured/rivus/x86_64-unknown-linux-gnu/release/app");
    Command::new(program).finish()?.printed(OUTPUT)?;
    let log = |name: &str| workspace::read(&project.folder.join(name));
    ensure!(log("wrapper.log")?.contains("--crate-name util"), "the user's wrapper was not run");
    ensure!(log("linker.log")?.contains("deps/app-"), "the user's linker was not run");

    let args = "run --manifest-path ../shared/Cargo.toml --target-dir=given";
    let mut elsewhere = project.cargo.command(&project.folder.join("util"), args);
    elsewhere
        .env("RUSTFLAGS", "-C target-cpu=native -C force-frame-pointers -C prefer-dynamic")
        .finish()?
        .printed("15 11\n")?;
    ensure!(project.folder.join("util/given/rivus/debug/shared").exists(), "--target-dir was not used");
    Ok(())
}

/// A function that needs a mask register.
const REFUSED: &str = r#"#[unsafe(no_mangle)] #[target_feature(enable = "avx512f")]
    pub fn refused(lanes: &mut std::arch::x86_64::__m512, mask: u16) {
        *lanes = std::arch::x86_64::_mm512_maskz_getexp_ps(mask, *lanes)
    }"#;

fn refusals_and_fallback(project: &Project) -> Result<()> {
    project.refuses("doc", &["unknown command `doc`"])?;
    project.refuses("build -p util --config build.rustflags=['-Cinstrument-coverage']", &["instrument-coverage"])?;
    project.edit("util/src/lib.rs", "pub fn sum", &format!("{REFUSED}\npub fn sum"))?;
    project.edit("util/Cargo.toml", r#", "cdylib", "staticlib""#, "")?;
    project.edit("app/src/main.rs", "fn main", &format!("{}\nfn main", REFUSED.replace("refused", "too")))?;

    let run = project.cargo("run --fallback").finish()?.printed(OUTPUT)?;
    let is_told = |name| run.stderr.contains(&format!("warning: crate `{name}`"));
    ensure!(["app", "util", "macros"].map(is_told) == [true, true, false], "{}", run.describe());
    project.cargo("build --fallback -p util").succeed()?;
    ensure!(is_from_llvm(&project.folder.join("target/rivus/debug/libutil.rlib"))?, "rustc did not compile it");
    require_compiled(&project.cargo("build --fallback").succeed()?, &[])?;
    project.refuses("build", &["crate `util`", "unsupported", "--fallback"])?;

    project.edit("util/src/lib.rs", "-> u32", "-> u3")?;
    let broken = project.cargo("build --fallback").finish()?;
    ensure!(broken.stderr.contains("`u3`") && !broken.stderr.contains("warning: crate"), "{}", broken.describe());
    Ok(())
}

struct Project<'a> {
    cargo: &'a CargoRivus,
    folder: &'a Path,
}

impl Project<'_> {
    fn cargo(&self, args: &str) -> Command {
        self.cargo.command(self.folder, args)
    }

    fn edit(&self, file: &str, old: &str, new: &str) -> Result<()> {
        let (path, text) = (self.folder.join(file), workspace::read(&self.folder.join(file))?);
        ensure!(text.contains(old), "{file} lacks `{old}`");
        Ok(fs::write(path, text.replacen(old, new, 1))?)
    }

    fn refuses(&self, args: &str, words: &[&str]) -> Result<()> {
        let run = self.cargo(args).finish()?;
        let is_clear = words.iter().all(|word| run.stderr.contains(word));
        ensure!(!run.status.success() && is_clear, "expected {words:?}: {}", run.describe());
        Ok(())
    }
}

fn require_compiled(run: &Finished, expected: &[&str]) -> Result<()> {
    let lines = run.stderr.lines().filter_map(|line| line.trim().strip_prefix("Compiling "));
    let mut compiled: Vec<_> = lines.filter_map(|line| line.split(' ').next()).collect();
    compiled.sort_unstable();
    ensure!(compiled == expected, "expected {expected:?} to be compiled: {}", run.describe());
    Ok(())
}

/// LLVM names the compiler in a section of its own, which Rivus does not write.
fn is_from_llvm(library: &Path) -> Result<bool> {
    Ok(String::from_utf8_lossy(&fs::read(library)?).contains("\0rustc version "))
}
