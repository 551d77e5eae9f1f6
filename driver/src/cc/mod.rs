//! `rivus cc` and `rivus c++`, which stand in for `cc` and `c++`. Clang reads the sources and calls the assembler and
//! the linker; Rivus makes the code.

mod compile;
mod flags;
mod invocation;
pub mod response;

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use self::invocation::{Argument, Input, Invocation, Language, Stage};
use crate::cli::{Exit, write, write_object, write_with_mode};
use crate::report::{say, warn};
use crate::{Compiler, Error, Registry, clang};

/// The command that Rivus stands in for. Both compile both languages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Cc,
    /// It takes `.c` files for C++, and links the C++ runtime.
    Cxx,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Role::Cc => "cc",
            Role::Cxx => "c++",
        }
    }

    fn clang(self) -> Result<Command, Error> {
        let mut clang = clang::command()?;
        clang.args((self == Role::Cxx).then_some("--driver-mode=g++"));
        Ok(clang)
    }
}

/// The role and its arguments, if the process was started as `rivus cc`, through a link named `cc` or `NAME-cc`, or
/// likewise for `c++`.
pub fn arguments() -> Option<(Role, Vec<OsString>)> {
    let role_named = |name: &OsStr| [Role::Cc, Role::Cxx].into_iter().find(|role| name == role.name());
    let mut args = std::env::args_os();
    let program = PathBuf::from(args.next()?);
    let last_word = program.file_name().and_then(|name| name.to_str()?.rsplit('-').next());
    let role = last_word.and_then(|word| role_named(word.as_ref())).or_else(|| role_named(&args.next()?))?;
    Some((role, args.collect()))
}

/// Does what `cc` would. As there, a source that fails does not stop the others, so there may be several errors.
pub fn run(role: Role, args: Vec<OsString>, registry: Registry) -> Result<(), Exit> {
    let expanded = response::expand(args)?;
    let invocation = Invocation::parse(role, expanded.clone())?;
    if let Some(refusal) = &invocation.refusal {
        return Ok(leave_to_clang(role, expanded, refusal)?);
    }
    let compiler = Compiler { registry, options: invocation.options.clone() };
    let inputs: Vec<_> = invocation.inputs().collect();
    let only_headers = !inputs.is_empty() && inputs.iter().all(|input| input.language == Language::Header);
    match invocation.stage {
        Stage::Query => answer(&invocation)?,
        Stage::Preprocess => preprocess(&invocation)?,
        _ if only_headers => for_each(&inputs, |_, header| precompile(&invocation, header)).map(drop)?,
        Stage::Assembly | Stage::Object => {
            for_each(&inputs, |_, input| compile_to_file(&invocation, &compiler, input)).map(drop)?;
        }
        Stage::Link => {
            let scratch = scratch()?;
            let files = for_each(&inputs, |index, input| {
                if input.language == Language::ForLinker {
                    return Ok(input.path.clone());
                }
                // The linker's messages then show which source an object came from.
                let object = scratch.path().join(input.stem_with(&format!(".{index}.o")));
                let bytes = compile::compile(&invocation, &compiler, input)?;
                fs::write(&object, bytes).map_err(Error::io(object.display())).map(|()| object)
            })?;
            link(&invocation, files, scratch.path())?;
        }
    }
    Ok(())
}

/// `--fallback` for a flag that Rivus refuses.
fn leave_to_clang(role: Role, args: Vec<OsString>, refusal: &str) -> Result<(), Error> {
    announce_fallback(refusal);
    let scratch = scratch()?;
    let listed =
        response::write(args.into_iter().filter(|arg| arg != flags::FALLBACK), &scratch.path().join("arguments"))?;
    write(None, &clang::output(role.clang()?.arg(listed), role.name())?)
}

fn announce_fallback(refusal: impl Display) {
    say(&format!("warning: {refusal}; falling back to clang\n"));
}

/// Does `work` on all the inputs at once.
fn for_each<T: Send>(
    inputs: &[&Input],
    work: impl Fn(usize, &Input) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Vec<Error>> {
    let results: Vec<_> = match inputs {
        // One small source is compiled without starting a thread.
        [only] => vec![work(0, only)],
        _ => inputs.par_iter().enumerate().map(|(index, input)| work(index, input)).collect(),
    };
    let mut errors = Vec::new();
    let done = results.into_iter().filter_map(|result| result.map_err(|error| errors.push(error)).ok()).collect();
    if errors.is_empty() { Ok(done) } else { Err(errors) }
}

/// Build systems choose their flags by what the version says, so it names clang, whose flags these are.
fn answer(invocation: &Invocation) -> Result<(), Error> {
    let has = |wanted: &str| invocation.flags().any(|flag| flag == wanted);
    let banner = format!("rivus {} {}, with this front end:\n", invocation.role.name(), env!("CARGO_PKG_VERSION"));
    if has("--help") {
        return write(None, include_bytes!("help.txt"));
    } else if has("--version") {
        write(None, banner.as_bytes())?;
    } else if has("-v") {
        say(&banner);
    }
    write(None, &clang::output(invocation.role.clang()?.args(invocation.flags()), invocation.role.name())?)
}

/// `-E`, `-M`, `-MM` and `-fsyntax-only` make no code, so all their work is clang's.
fn preprocess(invocation: &Invocation) -> Result<(), Error> {
    let mut text = Vec::new();
    for input in invocation.inputs() {
        text.extend(clang::output(&mut invocation.clang_for(input)?, &input.name())?);
    }
    let is_silent = invocation.flags().any(|flag| flag == "-fsyntax-only");
    if is_silent { Ok(()) } else { write(invocation.output.as_deref(), &text) }
}

fn precompile(invocation: &Invocation, header: &Input) -> Result<(), Error> {
    let output = invocation.output.clone().unwrap_or_else(|| header.path.with_added_extension("gch"));
    write(Some(&output), &compile::through_clang(invocation, header)?)
}

fn compile_to_file(invocation: &Invocation, compiler: &Compiler, input: &Input) -> Result<(), Error> {
    let wants_text = invocation.stage == Stage::Assembly;
    if input.language == Language::ForLinker || wants_text && input.language == Language::Assembly {
        warn(&input.name(), "unused, since it is only input for a later stage");
        return Ok(());
    }
    let output = invocation.output.clone().unwrap_or_else(|| input.stem_with(if wants_text { ".s" } else { ".o" }));
    write_object(Some(&output), &compile::compile(invocation, compiler, input)?)
}

/// Links with each of `files` in the place of its input, since the order of files and libraries matters.
fn link(invocation: &Invocation, files: Vec<PathBuf>, scratch: &Path) -> Result<(), Error> {
    let output = invocation.output.as_deref().unwrap_or(Path::new("a.out"));
    let mut files = files.iter().map(|file| clang::file_argument(file).into_os_string());
    let args = invocation.arguments.iter().filter_map(|argument| match argument {
        Argument::Flag(flag) => Some(flag.clone()),
        Argument::Input(_) => files.next(),
    });
    // A command line that came in a response file may be too long for the system.
    let listed = response::write(args, &scratch.join("arguments"))?;
    let link_to = |path: &Path| {
        let mut clang = invocation.role.clang()?;
        clang.arg("-Qunused-arguments").arg(&listed).arg("-o").arg(path);
        write(None, &clang::output(&mut clang, &output.display().to_string())?)
    };

    // The linker removes its output when it fails, so it works on another, unless it must record the true name.
    if invocation.flags().any(|flag| flag.to_string_lossy().contains("--dependency-file")) {
        return link_to(output);
    }
    let staged = scratch.join("output");
    link_to(&staged)?;
    match staged.metadata() {
        Ok(metadata) => {
            let bytes = fs::read(&staged).map_err(Error::io(staged.display()))?;
            write_with_mode(output, &bytes, metadata.permissions().mode())
        }
        // It was only asked a question, as by `-Wl,--version`.
        Err(_) => Ok(()),
    }
}

fn scratch() -> Result<tempfile::TempDir, Error> {
    tempfile::Builder::new().prefix("rivus-cc-").tempdir().map_err(Error::io(std::env::temp_dir().display()))
}
