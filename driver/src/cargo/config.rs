//! Finds the tools that we displace in cargo's configuration, which stable cargo cannot be asked for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::de::DeTable;

/// The program that cargo would take from `variable` or from `build.KEY`, given these arguments of `--config`.
pub fn tool(key: &str, variable: &str, configs: &[OsString]) -> Option<PathBuf> {
    let here = env::current_dir().ok()?;
    let from_variable = |name: &str| env::var_os(name).map(|program| resolve(program.into(), &here));
    let from_argument = |config: &OsString| match here.join(config) {
        file if file.is_file() => from_file(key, &file),
        _ => from_text(key, config.to_str()?, &here),
    };
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let from_folder = |folder: PathBuf| {
        let file = ["config", "config.toml"].map(|name| folder.join(name)).into_iter().find(|file| file.is_file())?;
        from_file(key, &file)
    };
    from_variable(variable)
        .or_else(|| configs.iter().rev().find_map(from_argument))
        .or_else(|| from_variable(&format!("CARGO_BUILD_{variable}")))
        .or_else(|| here.ancestors().map(|folder| folder.join(".cargo")).chain(home).find_map(from_folder))
}

fn from_file(key: &str, file: &Path) -> Option<PathBuf> {
    from_text(key, &fs::read_to_string(file).ok()?, file.parent()?.parent()?)
}

/// Cargo has read the text before us, and has reported any fault in it.
fn from_text(key: &str, text: &str, base: &Path) -> Option<PathBuf> {
    let table = DeTable::parse(text).ok()?;
    let program = table.get_ref().get("build")?.get_ref().get(key)?.get_ref().as_str()?;
    Some(resolve(program.into(), base))
}

/// A bare name is left for the search path.
fn resolve(program: PathBuf, base: &Path) -> PathBuf {
    if program.components().count() > 1 { base.join(program) } else { program }
}
