//! Rivus as its users get it: packaged, installed and depended on, in a folder outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::harness::Case;
use crate::process::Run;
use crate::tools::{CC, GIT};
use crate::workspace;

/// A build of everything can take this long on one core.
const BUILD_SECONDS: u64 = 900;
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// New projects. Each is the first example in the README of its last dependency.
const PROJECTS: [&[&str]; 4] =
    [&["rivus-pass-manager"], &["rivus-ir-cfg", "rivus-backend-x64"], &["rivus-ir-rvsdg"], &["rivus"]];

/// The command's macros need this feature. With it, the projects use the same builds of the others, and so of most of
/// Rivus's crates. It adds nothing to what the crates themselves can use.
const SAME_MACROS: &str = "\n[build-dependencies]\nsyn = { version = \"3\", features = [\"full\"] }\n";

pub fn cases() -> Result<Vec<Case>> {
    let outside = Arc::new(Outside::with_packages()?);
    let projects = PROJECTS.map(|crates| outside.case(&crates.join("+"), |outside| outside.project(crates)));
    // Each installation builds an executable of the same name in the shared folder, so they cannot run side by side.
    let installs =
        outside.case("install", |outside| outside.install_from_packages().and_then(|()| outside.install_from_git()));
    Ok([installs].into_iter().chain(projects).collect())
}

/// A temporary folder with the unpacked packages.
struct Outside(TempDir);

impl Outside {
    /// The cases build from the packages, so cargo need not verify them as well.
    fn with_packages() -> Result<Outside> {
        let outside = Outside(tempfile::tempdir()?);
        let built = outside.path("built");
        workspace::cargo()
            .args(["package", "--workspace", "--allow-dirty", "--no-verify", "--target-dir"])
            .arg(&built)
            .succeed()?;
        let mut patches = String::from("[patch.crates-io]\n");
        for package in workspace::files(&built.join("package"), "crate")? {
            Command::new("tar").arg("-xf").arg(&package).current_dir(&outside.0).succeed()?;
            let folder = workspace::stem(&package);
            let name = folder.strip_suffix(&format!("-{VERSION}")).context("a package has another version")?;
            patches += &format!("{name}.path = {:?}\n", outside.path(&folder));
        }
        fs::write(outside.path("patches.toml"), patches)?;
        Ok(outside)
    }

    fn case(self: &Arc<Self>, name: &str, check: impl FnOnce(&Outside) -> Result<()> + Send + 'static) -> Case {
        let outside = self.clone();
        Case::new(format!("packaging/{name}"), move |_, _| check(&outside))
    }

    fn install_from_packages(&self) -> Result<()> {
        self.install("from-packages", self.patched_cargo().args(["install", "--path"]).arg(self.package("rivus")))
    }

    /// The repository is a new one, so that it has what is not committed yet.
    fn install_from_git(&self) -> Result<()> {
        let repository = self.path("repository.git");
        GIT.command().args(["init", "--quiet", "--bare"]).arg(&repository).succeed()?;
        for args in [&["add", "--all"][..], &["commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message=All"]] {
            let mut git = GIT.command();
            git.args(["-c", "user.name=Tester", "-c", "user.email=tester@example.com", "--work-tree=."]);
            git.arg("--git-dir").arg(&repository).args(args).current_dir(workspace::root()).succeed()?;
        }
        let url = format!("file://{}", repository.display());
        self.install("from-git", self.cargo().args(["install", "--locked", "rivus", "--git", &url]))
    }

    /// Finishes and runs a `cargo install` command, and has the result run the ray tracer.
    fn install(&self, name: &str, cargo: &mut Command) -> Result<()> {
        let (root, example) = (self.path(name), workspace::root().join("examples/raytrace"));
        cargo.args(["--debug", "--root"]).arg(&root).finish_within(BUILD_SECONDS)?.successful()?;
        CC.command()
            .arg(example.with_extension("c"))
            .args(["-O1", "-lm", "-o"])
            .arg(root.join("reference"))
            .succeed()?;
        let expected = Command::new(root.join("reference")).succeed()?.stdout;
        Command::new(root.join("bin/cargo-rivus")).args(["rivus", "--version"]).succeed()?;
        let mut rivus = Command::new(root.join("bin/rivus"));
        rivus.arg("run").arg(example.with_extension("ll")).current_dir(&root).finish()?.printed(&expected).map(drop)
    }

    fn project(&self, crates: &[&str]) -> Result<()> {
        let last = crates[crates.len() - 1];
        let readme = workspace::read(&self.package(last).join("README.md"))?;
        let example =
            readme.split_once("```rust\n").and_then(|(_, rest)| rest.split_once("```")).context("no example")?.0;
        ensure!(example.contains("assert"), "the example of {last} checks nothing");

        let (name, folder) = (format!("uses-{last}"), self.path(format!("uses-{last}")));
        let dependency = |name: &&str| format!("{name} = {{ version = \"{VERSION}\", default-features = false }}\n");
        let dependencies: String = crates.iter().map(dependency).collect();
        fs::create_dir_all(folder.join("src"))?;
        fs::write(
            folder.join("Cargo.toml"),
            format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n\n[dependencies]\n{dependencies}{SAME_MACROS}"),
        )?;
        fs::write(
            folder.join("src/main.rs"),
            format!("fn main() -> Result<(), Box<dyn std::error::Error>> {{\n{example}}}\n"),
        )?;
        self.patched_cargo().arg("run").current_dir(folder).finish_within(BUILD_SECONDS)?.successful().map(drop)
    }

    /// All builds share one folder and the cheapest profile, so that a dependency is seldom built twice.
    fn cargo(&self) -> Command {
        let mut cargo = workspace::cargo();
        cargo.current_dir(&self.0).env("CARGO_TARGET_DIR", workspace::root().join("target/packaging"));
        cargo.envs([
            ("CARGO_PROFILE_DEV_OPT_LEVEL", "0"),
            ("CARGO_PROFILE_DEV_DEBUG", "false"),
            ("CARGO_PROFILE_DEV_DEBUG_ASSERTIONS", "false"),
            ("CARGO_INCREMENTAL", "0"),
        ]);
        cargo
    }

    /// A cargo that finds Rivus's crates among the packages.
    fn patched_cargo(&self) -> Command {
        let mut cargo = self.cargo();
        cargo.arg("--config").arg(self.path("patches.toml"));
        cargo
    }

    fn package(&self, name: &str) -> PathBuf {
        self.path(format!("{name}-{VERSION}"))
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }
}
