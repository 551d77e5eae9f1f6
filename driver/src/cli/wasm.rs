//! `rivus run` for WebAssembly, and `rivus wast`.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use rivus_frontend_wasm::{self as wasm, Imports, Instance, Limits, Val, Wasi, script};

use super::args::{Sandbox, Wast};
use super::run::ABORTED;
use super::{Exit, write};
use crate::report::say;
use crate::{Compiler, Error, Options, Registry};

/// Loads a file that `rivus build` wrote. `None` if it is no object.
///
/// An object is trusted, so a file that is named as a module is never taken for one.
pub fn saved_module(path: &Path) -> Result<Option<wasm::Module>, Error> {
    let is_module = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("wasm") || extension.eq_ignore_ascii_case("wat"));
    let mut magic = [0; 4];
    let starts_as_object = !is_module
        && path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && wasm::is_object(&magic);
    if !starts_as_object {
        return Ok(None);
    }
    let bytes = std::fs::read(path).map_err(Error::io(path.display()))?;
    // SAFETY: running this machine code is what the user asked for.
    let module = unsafe { wasm::Module::from_object(&bytes) };
    module.map(Some).map_err(|error| Error::of_wasm(&path.display().to_string(), error))
}

/// Runs a WASI command, or the function that is to be invoked. `argv` starts with the file's name.
pub fn run(module: &wasm::Module, sandbox: &Sandbox, argv: &[OsString]) -> Result<ExitCode, Exit> {
    let mut imports = Imports::default();
    sandbox.wasi(argv)?.add_to(&mut imports);
    let file = argv[0].to_string_lossy();
    match call(module, &imports, sandbox, &argv[1..]) {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(Error::Wasm(wasm::Error::Exit(status))) => Ok(ExitCode::from(status as u8)),
        Err(Error::Wasm(error @ wasm::Error::Trap { .. })) => {
            Err(Exit { status: ABORTED, ..Error::of_wasm(&file, error).into() })
        }
        Err(Error::Wasm(error)) => Err(Error::of_wasm(&file, error).into()),
        Err(error) => Err(error.into()),
    }
}

fn call(module: &wasm::Module, imports: &Imports, sandbox: &Sandbox, args: &[OsString]) -> Result<(), Error> {
    let start = std::time::Instant::now();
    let mut instance = Instance::new(module, imports, sandbox.limits())?;
    // The limit is for all calls together.
    let invoke = |instance: &mut Instance, name: &str, args: &[Val]| {
        instance.limits_mut().time = sandbox.timeout.map(|limit| limit.saturating_sub(start.elapsed()));
        instance.invoke(name, args)
    };
    let Some(name) = &sandbox.invoke else {
        return match instance.export("_start") {
            Some(_) => Ok(invoke(&mut instance, "_start", &[]).map(drop)?),
            None => Err(wasm::Error::Mismatch("no `_start` is exported; name a function with --invoke".into()).into()),
        };
    };
    let ty = instance.function(name)?.1;
    if ty.params.len() != args.len() {
        return Err(Error::Usage(format!("`{name}` is {ty}, but {} arguments follow `--`", args.len())));
    }
    let parse = |(&ty, arg): (_, &OsString)| {
        let value = arg.to_str().and_then(|text| Val::parse(ty, text));
        value.ok_or_else(|| Error::Usage(format!("`{}` is not a value of type {ty}", arg.display())))
    };
    let args = ty.params.iter().zip(args).map(parse).collect::<Result<Vec<_>, _>>()?;
    if name != "_initialize" && instance.export("_initialize").is_some() {
        invoke(&mut instance, "_initialize", &[])?;
    }
    let lines: String = invoke(&mut instance, name, &args)?.iter().map(|result| format!("{result}\n")).collect();
    write(None, lines.as_bytes())
}

impl Sandbox {
    fn wasi(&self, argv: &[OsString]) -> Result<Wasi, Error> {
        let mut wasi = Wasi::default();
        wasi.inherit_stdio().map_err(Error::io("the standard streams"))?;
        argv.iter().take(if self.invoke.is_some() { 1 } else { argv.len() }).for_each(|arg| _ = wasi.arg(arg));
        for variable in &self.env {
            let mut parts = variable.as_bytes().splitn(2, |&byte| byte == b'=').map(std::ffi::OsStr::from_bytes);
            let name = parts.next().unwrap_or_default();
            if let Some(value) = parts.next().map(OsString::from).or_else(|| std::env::var_os(name)) {
                wasi.env(name, value);
            }
        }
        for grant in &self.dirs {
            let (path, name) = grant.split_once("::").unwrap_or((grant, grant));
            wasi.dir(path, name).map_err(Error::io(format!("--dir {path}")))?;
        }
        Ok(wasi)
    }

    fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits {
            memory: self.max_memory.unwrap_or(default.memory),
            stack: self.max_stack.unwrap_or(default.stack),
            time: self.timeout,
            ..default
        }
    }
}

pub fn parse_size(text: &str) -> Result<usize, String> {
    let units = [(['K', 'k'], 1 << 10), (['M', 'm'], 1 << 20), (['G', 'g'], 1 << 30)];
    let with_unit = units.into_iter().find_map(|(letter, unit)| Some((text.strip_suffix(letter)?, unit)));
    let (number, unit) = with_unit.unwrap_or((text, 1));
    let size = number.parse::<usize>().ok().and_then(|number| number.checked_mul(unit));
    size.ok_or_else(|| "expected a number of bytes, perhaps with K, M or G after it".to_owned())
}

pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or_else(|| "expected a number of seconds, such as 0.5".to_owned())
}

pub fn wast(args: &Wast, registry: Registry) -> Result<ExitCode, Exit> {
    let mut compiler = Compiler { registry, options: Options::default() };
    args.recipe.apply(&mut compiler)?;
    super::start_threads(args.jobs)?;
    let compile = |bytes: &[u8]| {
        compiler.wasm(bytes).map_err(|error| match error {
            Error::Wasm(error) => error,
            error => wasm::Error::Object(error.to_string()),
        })
    };
    let (mut passed, mut failed) = (0, 0);
    for path in &args.files {
        let file = path.display().to_string();
        let text = std::fs::read_to_string(path).map_err(Error::io(&file));
        match text.and_then(|text| script::run(&text, &compile).map_err(|error| Error::of_wasm(&file, error))) {
            Ok(report) => {
                report.failures.iter().for_each(|(line, cause)| say(&format!("error: {file}:{line}: {cause}\n")));
                (passed, failed) = (passed + report.passed, failed + report.failures.len());
            }
            Err(error) => {
                say(&Exit::from(error).message);
                failed += 1;
            }
        }
    }
    write(None, format!("{passed} passed, {failed} failed\n").as_bytes())?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
