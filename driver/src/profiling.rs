//! Makes a module count how often its parts run, or gives it the counts of earlier runs.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rivus_ir_cfg::text::Kind;
use rivus_pass_manager::RunOptions;
use rivus_passes::profile::{self, Fit, Profile};

use crate::{Error, Module, phase, registry};

/// What to do about profiles before a module is compiled.
#[derive(Clone, Debug)]
pub enum Profiling {
    /// Count, and add the counts at exit to the file that `RIVUS_PROFILE` names, or else to this one.
    Generate(PathBuf),
    /// Optimise with the counts that were read from this file.
    Use(PathBuf, Profile),
}

impl Profiling {
    /// The name of a profile if the user gives none.
    pub const DEFAULT_FILE: &str = "default.rivprof";

    /// Reads a profile, to optimise with it.
    pub fn read(path: &Path) -> Result<Profiling, Error> {
        Ok(Profiling::Use(path.to_owned(), read_profile(path)?))
    }

    /// Gives the module to compile in place of `module`, and a warning for each way in which the profile does not fit.
    pub fn prepare(&self, module: Module) -> Result<(Module, Vec<String>), Error> {
        // No option may change these passes, since they must be the same when counting and when using the counts.
        let schedule = registry().schedule(&profile::PREPARATION.parse()?, module.kind().name(), Kind::Cfg.name())?;
        let mut program = module.into_program();
        schedule.run(&mut program, &RunOptions::default())?;
        let mut module = Module::cfg_of(program);

        let _phase = phase("profile");
        let warnings = match self {
            Profiling::Generate(path) => {
                profile::instrument(&mut module, path.as_os_str().as_bytes())?;
                Vec::new()
            }
            Profiling::Use(path, profile) => {
                let Fit { stale, missing } = profile.apply(&mut module);
                let warning = |(names, state): (Vec<String>, &str)| {
                    list(&names).map(|names| format!("the profile {} {state} {names}", path.display()))
                };
                let misfits =
                    [(stale, "is stale, and is not used, for"), (missing, "is stale or incomplete: it lacks")];
                misfits.into_iter().filter_map(warning).collect()
            }
        };
        Ok((module.into(), warnings))
    }
}

/// Reads a profile's file, at a time when no program is adding to it.
pub fn read_profile(path: &Path) -> Result<Profile, Error> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|mut file| file.lock_shared().and_then(|()| file.read_to_end(&mut bytes)));
    read.map_err(Error::io(path.display()))?;
    Profile::parse(&bytes).map_err(|cause| Error::Input { file: path.display().to_string(), cause: cause.to_string() })
}

/// The first few of some functions, if there are any.
fn list(names: &[String]) -> Option<String> {
    const SHOWN: usize = 5;
    let shown: Vec<String> = names.iter().take(SHOWN).map(|name| format!("`{}`", name.escape_debug())).collect();
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    (!names.is_empty()).then(|| shown.join(", ") + &more)
}
