//! Gets a program's sources through cargo, so that the user's registry settings and download cache apply.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::Program;
use crate::process::Run;
use crate::workspace;

/// Downloads the program's package if need be, and returns the folder of its C sources.
pub fn source_folder(program: &Program) -> Result<PathBuf> {
    Ok(package_folder(program.package, program.version)?.join(program.folder))
}

/// Downloads a package if need be, and returns its folder.
pub fn package_folder(package: &str, version: &str) -> Result<PathBuf> {
    let project = tempfile::tempdir()?;
    let manifest = project.path().join("Cargo.toml");
    fs::write(
        &manifest,
        format!(
            r#"
            [workspace]
            [package]
            name = "corpus"
            edition = "2024"
            [lib]
            path = "never-built.rs"
            [dependencies]
            {package} = {{ version = "={version}", default-features = false }}
            "#
        ),
    )?;
    let mut cargo = workspace::cargo();
    cargo.args(["metadata", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu", "--manifest-path"]);
    let metadata: Value = serde_json::from_str(&cargo.arg(manifest).succeed()?.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages
        .find(|candidate| candidate["name"] == package)
        .and_then(|found| found["manifest_path"].as_str())
        .with_context(|| format!("`cargo metadata` does not list {package}"))?;
    Ok(Path::new(manifest).with_file_name(""))
}
