//! The `brook` command.

use std::error::Error;
use std::ffi::CString;
use std::fs;
use std::process::ExitCode;

use rivus::prelude::*;

const USAGE: &str = "usage: brook run FILE [NUMBER] | brook build FILE OUT | brook ir FILE";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (file, done) = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["run", file] | ["run", file, _] => (file, run(file, &args[1..])),
        ["build", file, output] => (file, build(file, output)),
        ["ir", file] => (file, read(file).map(|module| print!("{}", rivus::cfg::text::print_module(&module)))),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    done.inspect_err(|error| eprintln!("error: {file}: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn read(file: &str) -> Result<Module, Box<dyn Error>> {
    Ok(brook::compile(&fs::read_to_string(file)?)?)
}

fn run(file: &str, args: &[String]) -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = args.iter().map(|arg| CString::new(arg.as_str())).collect::<Result<_, _>>()?;
    let mut jit = Compiler::default().jit(read(file)?, &HostSymbols::default())?;
    // SAFETY: the user asked for the program to run, and answers for its `extern` declarations.
    unsafe { jit.run_main(&args) }?;
    Ok(())
}

fn build(file: &str, output: &str) -> Result<(), Box<dyn Error>> {
    let object = Compiler::default().object(read(file)?)?;
    Ok(fs::write(output, object).map_err(|error| format!("cannot write {output}: {error}"))?)
}
