//! `rivus run`.

use std::ffi::{CStr, CString, OsString};
use std::os::unix::ffi::OsStringExt;
use std::process::ExitCode;

use rivus_backend_x64::output::HostSymbols;
use rivus_ir_cfg::interpret::{self, Interpreter, Program, Stop};
use rivus_ir_cfg::text::Kind;
use rivus_ir_cfg::{Signature, SymbolKind, Type};

use super::args::{Run, Sandbox};
use super::session::Session;
use super::{Exit, wasm, write};
use crate::compiler::Goal;
use crate::{Compiler, Error, Language, Module, Registry};

pub fn run(args: Run, registry: Registry) -> Result<ExitCode, Exit> {
    let name = OsString::from(&args.compilation.input.file);
    let argv: Vec<_> = [name].into_iter().chain(args.args).collect();
    let is_native_only = args.interpret || !args.libraries.is_empty();
    let refuse_native_options = || match is_native_only {
        true => Err(Error::Usage("--interpret and --library are not for WebAssembly".to_owned())),
        false => Ok(()),
    };
    let run_wasm = |module: crate::wasm::Module| {
        if args.perf_map {
            module.announce_to_perf().map_err(Error::io("the map for perf"))?;
        }
        wasm::run(&module, &args.sandbox, &argv)
    };
    if let Some(module) = wasm::saved_module(&args.compilation.input.file)? {
        refuse_native_options()?;
        return run_wasm(module);
    }
    let goal = if args.interpret { Goal::Ir(Kind::Cfg) } else { Goal::Jit };
    let session = Session::start(args.compilation, registry, goal, None)?;
    if session.source.language() == Language::Wasm {
        refuse_native_options()?;
        return run_wasm(session.compile(Compiler::load_wasm)?);
    } else if args.sandbox != Sandbox::default() {
        let cause = format!("{} is not WebAssembly, so it has no sandbox to set options for", session.source.name());
        return Err(Error::Usage(cause).into());
    }

    let as_c = |arg: OsString| CString::new(arg.into_vec()).expect("the system's arguments hold no zero byte");
    let argv: Vec<_> = argv.into_iter().map(as_c).collect();
    if args.interpret {
        let optimized = session.compile(|compiler, input| match input.module.kind() {
            Kind::Cfg => compiler.optimize(input).map(Module::Cfg),
            Kind::Rvsdg => compiler.optimize_to_rvsdg(input).map(Module::Rvsdg),
        })?;
        return match &optimized {
            Module::Cfg(module) => interpret(&session, module, &argv),
            Module::Rvsdg(module) => interpret(&session, module, &argv),
        };
    }

    args.libraries.iter().try_for_each(|library| load_library(library))?;
    let mut jit = session.compile(|compiler, module| compiler.jit(module, &HostSymbols::default()))?;
    jit.announce_to_debugger().map_err(|error| session.input_error(error))?;
    if args.perf_map {
        jit.announce_to_perf().map_err(Error::io("the map for perf"))?;
    }
    // SAFETY: running the program, whatever it does, is what the user asked for.
    let Err(error) = unsafe { jit.exec_main(&argv) };
    Err(session.input_error(error).into())
}

/// Makes the symbols of a shared library part of this process.
fn load_library(library: &str) -> Result<(), Error> {
    // These are always there, and their `.so` files are scripts that only a linker can read.
    if matches!(library, "c" | "m" | "gcc_s" | "pthread" | "dl" | "rt") {
        return Ok(());
    }
    let file =
        if library.contains('/') || library.contains(".so") { library.into() } else { format!("lib{library}.so") };
    let path = CString::new(file).expect("the system's arguments hold no zero byte");
    // SAFETY: the user asked for the library's code to run. `dlerror` gives a C string after `dlopen` has failed.
    unsafe {
        if libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL).is_null() {
            let cause = CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned();
            return Err(Error::Input { file: format!("-l {library}"), cause });
        }
    }
    Ok(())
}

/// What a shell reports for a process that `SIGABRT` ended.
pub const ABORTED: u8 = 134;

fn interpret(session: &Session, program: &impl Program, argv: &[CString]) -> Result<ExitCode, Exit> {
    let main = program.symbols().find("main").map(|main| &program.symbols()[main]).filter(|main| main.defined);
    let Some(SymbolKind::Function { signature, .. }) = main.map(|main| &main.kind) else {
        return Err(session.input_error("there is no function `main`").into());
    };
    let mut interpreter = Interpreter::new(program).map_err(|error| session.input_error(error))?;
    interpreter.fuel = u64::MAX;
    let args = main_arguments(&mut interpreter.world.memory, signature, argv).map_err(interpret::Error::from);
    let result = args.and_then(|args| interpreter.run("main", &args));
    write(None, &interpreter.world.output)?;
    match result {
        Ok(results) => Ok(ExitCode::from(results.first().map_or(0, |&status| status as u8))),
        Err(interpret::Error { stop: Stop::Exit(status), .. }) => Ok(ExitCode::from(status as u8)),
        Err(error @ interpret::Error { stop: Stop::Trap, .. }) => {
            Err(Exit { status: ABORTED, ..session.input_error(error).into() })
        }
        Err(error) => Err(session.input_error(error).into()),
    }
}

/// As many of `argc`, `argv` and an empty `envp` as `main` takes.
fn main_arguments(memory: &mut interpret::Memory, main: &Signature, argv: &[CString]) -> Result<Vec<u128>, Stop> {
    let expected = [Type::I32, Type::Ptr, Type::Ptr];
    if !expected.starts_with(&main.params.iter().map(|param| param.ty).collect::<Vec<_>>()) {
        return Err(Stop::Unsupported("`main` takes other parameters than in C".to_owned()));
    }
    let mut store = |bytes: &[u8]| {
        let address = memory.allocate_on_heap(bytes.len() as u64)?;
        memory.write(address, bytes).map(|()| address)
    };
    let mut pointers = Vec::new();
    for arg in argv {
        pointers.extend(store(arg.as_bytes_with_nul())?.to_le_bytes());
    }
    let null = [0; 8];
    pointers.extend(null);
    let all = [argv.len() as u128, store(&pointers)?.into(), store(&null)?.into()];
    Ok(all[..main.params.len()].to_vec())
}
