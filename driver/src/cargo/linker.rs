//! Stands between rustc and the linker, and puts an object in the place of each piece of bitcode.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use super::objects::{self, Objects};
use super::{exit_code, own_path, variable};
use crate::cc::response;
use crate::cli::write;
use crate::{Error, Registry};

/// Being started from a folder of this name makes the executable the linker.
const FOLDER: &str = "rivus-linker";

/// Makes the link that rustc is to run. It has the real linker's name, by which rustc chooses its dialect.
pub fn link_in(scratch: &Path, real: &Path) -> Result<PathBuf, Error> {
    let folder = std::path::absolute(scratch.join(FOLDER)).map_err(Error::io(scratch.display()))?;
    let (link, own_path) = (folder.join(real.file_name().unwrap_or_default()), own_path()?);
    fs::create_dir(&folder).and_then(|()| symlink(own_path, &link)).map_err(Error::io(link.display()))?;
    Ok(link)
}

/// The wrapper's scratch folder, if `program` is such a link.
pub fn scratch_of(program: &Path) -> Option<&Path> {
    program.parent().filter(|folder| folder.ends_with(FOLDER))?.parent()
}

pub fn run(args: Vec<OsString>, scratch: &Path, registry: fn() -> Registry) -> Result<ExitCode, Error> {
    let settings = env::var(variable::SETTINGS).ok().and_then(|settings| settings.parse().ok());
    let (Some(settings), Some(real)) = (settings, env::var_os(variable::LINKER)) else {
        return Err(Error::Usage("only rustc under `cargo rivus` can run this linker".into()));
    };
    let came_in_file = args.iter().any(|arg| arg.as_encoded_bytes().starts_with(b"@"));
    let mut args = response::expand(args)?;
    args.retain(|arg| !arg.to_str().is_some_and(|arg| arg.trim_start_matches("-Wl,").starts_with("-plugin-opt=")));

    // Rustdoc links many programs at once.
    let own = tempfile::tempdir_in(scratch).map_err(Error::io(scratch.display()))?;
    let objects = Objects::new(settings, scratch, registry);
    let mut units: Vec<_> = args.iter_mut().filter(|arg| objects::is_unit(arg.as_encoded_bytes())).collect();
    let bitcode = units.iter().map(|unit| fs::read(&**unit).map_err(Error::io(unit.display())));
    let bitcode = bitcode.collect::<Result<Vec<_>, _>>()?;
    for (unit, object) in units.iter_mut().zip(objects.of_units(&bitcode)?) {
        **unit = object.into();
    }
    // Rustdoc gathers doctests in a library that no wrapper has seen.
    for arg in args.iter_mut().filter(|arg| Path::new(arg).extension().is_some_and(|it| it == "rlib")) {
        if let Some(compiled) = objects.of_archive(Path::new(arg))? {
            let archive = own.path().join(Path::new(arg).file_name().unwrap_or_default());
            write(Some(&archive), &compiled)?;
            *arg = archive.into();
        }
    }
    drop(objects);

    if came_in_file {
        args = vec![response::write(args.into_iter(), &own.path().join("arguments"))?];
    }
    Ok(exit_code(Command::new(&real).args(args).status().map_err(Error::io(real.display()))?))
}
