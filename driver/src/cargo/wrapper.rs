//! Stands between cargo and rustc or rustdoc.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use super::objects::{self, Objects};
use super::rustc_flags::Flags;
use super::{exit_code, hand_over, linker, variable};
use crate::cli::write;
use crate::report::warn;
use crate::{Error, Registry};

pub fn run(mut args: Vec<OsString>, registry: fn() -> Registry) -> Result<ExitCode, Error> {
    // A wrapper of rustc is given the programs to run. In the place of rustdoc, there are only flags.
    let is_flag = |arg: &OsString| matches!(arg.as_encoded_bytes().first(), Some(b'-' | b'@'));
    let mut programs: Vec<_> = args.drain(..args.iter().position(is_flag).unwrap_or(args.len())).collect();
    let is_rustdoc = programs.is_empty();
    let outermost = env::var_os(if is_rustdoc { variable::RUSTDOC } else { variable::WRAPPER });
    programs.splice(..0, outermost.filter(|program| !program.is_empty()));
    if programs.is_empty() {
        return Err(Error::Usage("this program is run as `cargo rivus`".into()));
    }

    let (flags, came_in_file) = expand(&args)?;
    let job = Job { programs, flags: Flags::new(flags), came_in_file, is_rustdoc };
    let out_dir = match job.flags.out_dir() {
        _ if is_rustdoc && job.flags.kept.iter().any(|flag| flag == "--test") => &env::temp_dir(),
        Some(out_dir) if !is_rustdoc => out_dir,
        _ => return Err(hand_over(job.tool().args(args))),
    };
    let scratch = tempfile::Builder::new().prefix(".rivus-").tempdir_in(out_dir);
    let scratch = scratch.map_err(Error::io(out_dir.display()))?;
    let may_fall_back = env::var_os(variable::FALLBACK);
    let mut dependencies = vec![variable::BUILD];
    let code = match job.through_rivus(out_dir, scratch.path(), may_fall_back.is_some(), registry)? {
        Outcome::Ended(code) => code,
        Outcome::Refused(cause) => {
            let file = format!("crate `{}`", job.flags.crate_name());
            if may_fall_back.is_none() {
                return Err(Error::Input { file, cause });
            }
            warn(&file, &format!("{cause}; falling back to rustc"));
            dependencies.push(variable::FALLBACK);
            exit_code(job.command(&[], scratch.path())?.status().map_err(job.cannot_start())?)
        }
    };
    if code == ExitCode::SUCCESS && !is_rustdoc {
        depend_on(&dependencies, &out_dir.join(job.flags.file("", "d")))?;
    }
    Ok(code)
}

/// One run of rustc or rustdoc that cargo has asked for.
struct Job {
    /// The tool, after any wrappers of the user's.
    programs: Vec<OsString>,
    flags: Flags,
    /// Whether the flags are too long for a command line.
    came_in_file: bool,
    is_rustdoc: bool,
}

enum Outcome {
    Ended(ExitCode),
    /// With the cause.
    Refused(String),
}

impl Job {
    fn through_rivus(
        &self,
        out_dir: &Path,
        scratch: &Path,
        may_fall_back: bool,
        registry: fn() -> Registry,
    ) -> Result<Outcome, Error> {
        if let Some(cause) = self.flags.refusal() {
            return Ok(Outcome::Refused(cause));
        }
        let (settings, real_linker) = (self.flags.settings(), self.flags.linker());
        let mut added = self.flags.for_bitcode();
        added.extend(self.features_of_cpu()?);
        // The link's path is new each time, which would keep a caching wrapper from ever finding a library.
        if self.is_rustdoc || self.flags.links() {
            added.push(format!("-Clinker={}", linker::link_in(scratch, &real_linker)?.display()));
        }
        let mut command = self.command(&added, scratch)?;
        command.env(variable::LINKER, real_linker).env(variable::SETTINGS, settings.to_string());

        // Cargo starts on a crate's dependants when rustc says that the metadata is ready. A second run writes other
        // metadata, so that word must wait until none can follow.
        let (status, withheld) = if may_fall_back && !self.is_rustdoc {
            let output = command.stdout(io::stdout()).output().map_err(self.cannot_start())?;
            (output.status, output.stderr)
        } else {
            (command.status().map_err(self.cannot_start())?, Vec::new())
        };
        if status.success() && !self.is_rustdoc {
            let objects = Objects::new(settings, scratch, registry);
            for archive in self.flags.archives().map(|name| out_dir.join(name)) {
                match objects.of_archive(&archive) {
                    Ok(compiled) => compiled.map_or(Ok(()), |bytes| write(Some(&archive), &bytes))?,
                    Err(_) if objects::refusal_in(scratch).is_some() => break,
                    Err(error) => return Err(error),
                }
            }
        }
        // Rustdoc may succeed in spite of a refusal, which it takes for the failure that a `compile_fail` test wants.
        if let Some((cause, bitcode)) = objects::refusal_in(scratch) {
            if may_fall_back || self.is_rustdoc {
                return Ok(Outcome::Refused(cause));
            }
            let kept = out_dir.join(self.flags.file("", "bc"));
            fs::rename(bitcode, &kept).map_err(Error::io(kept.display()))?;
            let notes = format!("note: its bitcode is in {}\nhelp: --fallback gives it to rustc", kept.display());
            return Ok(Outcome::Refused(format!("{cause}\n{notes}")));
        }
        io::stderr().write_all(&withheld).map_err(Error::io("<stderr>"))?;
        Ok(Outcome::Ended(exit_code(status)))
    }

    /// Rivus reads a function's features and not its processor, so rustc is asked to spell them out.
    fn features_of_cpu(&self) -> Result<Option<String>, Error> {
        let Some(cpu) = self.flags.codegen("target-cpu").filter(|cpu| !matches!(*cpu, "x86-64" | "x86-64-v2")) else {
            return Ok(None);
        };
        let mut rustc = if self.is_rustdoc { Command::new("rustc") } else { self.tool() };
        rustc.args(["--print=cfg", "-C"]).arg(format!("target-cpu={cpu}"));
        rustc.args(self.flags.all_codegen("target-feature").map(|list| format!("-Ctarget-feature={list}")));
        let cfg = String::from_utf8_lossy(&rustc.output().map_err(self.cannot_start())?.stdout).into_owned();
        let has = |feature: &&str| cfg.contains(&format!("target_feature=\"{feature}\""));
        let features = ["avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "lzcnt", "movbe"].into_iter().filter(has);
        let list = features.map(|feature| format!("+{feature}")).collect::<Vec<_>>().join(",");
        Ok((!list.is_empty()).then(|| format!("-Ctarget-feature={list}")))
    }

    fn tool(&self) -> Command {
        let mut tool = Command::new(&self.programs[0]);
        tool.args(&self.programs[1..]);
        tool
    }

    /// The tool, with the crate's flags and then those that are `added`.
    fn command(&self, added: &[String], scratch: &Path) -> Result<Command, Error> {
        let (mut tool, flags) = (self.tool(), [&self.flags.kept, added].concat());
        if self.came_in_file {
            let file = scratch.join("flags");
            write(Some(&file), flags.join("\n").as_bytes())?;
            tool.arg(OsString::from_iter(["@".as_ref(), file.as_os_str()]));
        } else {
            tool.args(flags);
        }
        Ok(tool)
    }

    fn cannot_start(&self) -> impl FnOnce(io::Error) -> Error {
        Error::io(self.programs[0].display())
    }
}

/// Replaces each `@FILE` with its lines, and says whether there was one.
fn expand(args: &[OsString]) -> Result<(Vec<String>, bool), Error> {
    let (mut flags, mut has_file) = (Vec::new(), false);
    for arg in args {
        let arg = arg.to_str().ok_or_else(|| Error::Usage(format!("`{}` is not UTF-8", arg.display())))?;
        match arg.strip_prefix('@') {
            Some(file) => flags.extend(fs::read_to_string(file).map_err(Error::io(file))?.lines().map(str::to_owned)),
            None => flags.push(arg.to_owned()),
        }
        has_file |= arg.starts_with('@');
    }
    Ok((flags, has_file))
}

/// Tells cargo to build the crate again when one of these variables changes, as rustc does for `env!`.
fn depend_on(variables: &[&str], dep_info: &Path) -> Result<(), Error> {
    let mut text = fs::read(dep_info).map_err(Error::io(dep_info.display()))?;
    for name in variables {
        text.extend(format!("\n# env-dep:{name}={}\n", env::var(name).unwrap_or_default()).bytes());
    }
    write(Some(dep_info), &text)
}
