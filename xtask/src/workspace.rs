//! Where things are, and the small file operations that every task needs.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

/// The top of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

/// The cargo that runs this task, started at the top of the repository.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(root());
    cargo
}

/// What every debug build for tests passes to cargo. Another choice of packages would give some dependencies other
/// features, and the whole compiler would be built again.
pub const TESTED: [&str; 2] = ["--workspace", "--features=rivus-fuzz/wasm"];

/// Builds an executable of the workspace from the same libraries as the unit tests.
pub fn build_tested(name: &str) -> Result<PathBuf> {
    build_executable(tested_build().args(["--bin", name]), name)
}

/// The `cargo build` command for that. The caller adds the target.
pub fn tested_build() -> Command {
    let mut cargo = cargo();
    // Asking for an example makes cargo count the features that only tests ask for. This one is the smallest.
    cargo.arg("build").args(TESTED).arg("--example=overhead");
    cargo
}

/// Runs a `cargo build` command, and returns where it put the executable `name`.
pub fn build_executable(cargo: &mut Command, name: &str) -> Result<PathBuf> {
    let build = cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()).output()?;
    ensure!(build.status.success(), "cannot build {name}");
    for message in serde_json::Deserializer::from_slice(&build.stdout).into_iter::<Value>() {
        let message = message?;
        if let Some(path) = message["executable"].as_str().filter(|_| message["target"]["name"] == name) {
            return Ok(path.into());
        }
    }
    bail!("cargo built no `{name}` executable")
}

/// The folder that keeps what outside tools made, which no change to Rivus makes stale.
pub fn cache() -> Result<PathBuf> {
    let folder = match env::var_os("RIVUS_CORPUS") {
        Some(folder) => std::path::absolute(folder)?,
        None => root().join("target/corpus"),
    };
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// Runs `work` in an empty folder, which stays only if it fails, so that the commands in its error can be run again.
pub fn in_scratch<T>(name: &str, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let folder = root().join("target/scratch").join(name.replace('/', "-"));
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let result = work(&folder)?;
    fs::remove_dir_all(&folder)?;
    Ok(result)
}

/// Runs `build` unless it last ran to its end with the same `inputs`. Builders of one `name` take turns.
pub fn build_once(name: &str, inputs: impl Hash, build: impl FnOnce() -> Result<()>) -> Result<()> {
    let path = cache()?.join(format!("{name}.stamp"));
    let lock = File::options().create(true).append(true).open(&path)?;
    lock.lock()?;
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    let stamp = format!("{:016x}\n", hasher.finish());
    if read(&path)? != stamp {
        lock.set_len(0)?;
        build()?;
        fs::write(&path, stamp)?;
    }
    Ok(())
}

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The entries of `folder`, sorted.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>();
    let mut paths = list().with_context(|| format!("cannot list {}", folder.display()))?;
    paths.sort();
    Ok(paths)
}

/// The files directly in `folder` that end in `.extension`, sorted.
pub fn files(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths = entries(folder)?;
    paths.retain(|path| has_extension(path, extension));
    Ok(paths)
}

/// The files anywhere below `folder` that end in one of `extensions`.
pub fn files_below(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in entries(folder)? {
        if path.is_dir() {
            found.extend(files_below(&path, extensions)?);
        } else if extensions.iter().any(|extension| has_extension(&path, extension)) {
            found.push(path);
        }
    }
    Ok(found)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual == extension)
}

/// A file's name without its folder and extension.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
