//! Runs the system's assembler, for modules that carry assembly.

use std::fs;
use std::io::Write;
use std::process::Command;

use rivus_backend_x64::output::{CompiledFunction, adopt_stubs, write_for_assembler, write_object, write_stubs_apart};
use rivus_ir_cfg::Symbols;

use crate::{Error, phase};

/// The object for a module that carries assembly. Only its stubs go through the assembler, if that is enough.
pub fn object(symbols: &mut Symbols, functions: &mut Vec<CompiledFunction>) -> Result<Vec<u8>, Error> {
    // If the assembler has anything to say of the stubs alone, it says what matters again below.
    if let Some(stubs) = write_stubs_apart(symbols, functions)?
        && let Ok(Assembled { object, warnings }) = run(&stubs)
        && warnings.is_empty()
        && adopt_stubs(&object, symbols, functions)
    {
        return Ok(write_object(symbols, functions)?);
    }
    assemble(&write_for_assembler(symbols, functions)?)
}

/// The object for `text`. The assembler is `as`, or the program that `RIVUS_AS` names.
pub fn assemble(text: &str) -> Result<Vec<u8>, Error> {
    let Assembled { object, warnings } = run(text)?;
    // If standard error is closed, nobody is left to tell.
    let _ = std::io::stderr().write_all(&warnings);
    Ok(object)
}

struct Assembled {
    object: Vec<u8>,
    warnings: Vec<u8>,
}

fn run(text: &str) -> Result<Assembled, Error> {
    let _phase = phase("assemble");
    let program = std::env::var_os("RIVUS_AS").unwrap_or_else(|| "as".into());
    let name = format!("the assembler `{}`", program.display());
    let in_temp = || Error::io(std::env::temp_dir().display().to_string());
    let scratch = tempfile::Builder::new().prefix("rivus-as-").tempdir().map_err(in_temp())?;
    let (source, object) = (scratch.path().join("module.s"), scratch.path().join("module.o"));
    fs::File::create(&source).and_then(|mut file| file.write_all(text.as_bytes())).map_err(in_temp())?;

    // On standard input the text has no name, which would differ from run to run.
    let mut assembler = Command::new(program);
    assembler.args(["--64", "-o"]).arg(&object).stdin(fs::File::open(&source).map_err(in_temp())?);
    let output = assembler.output().map_err(|error| Error::Tool { name: name.clone(), cause: error.to_string() })?;
    let messages = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        let cause = format!("{}\n{}", output.status, messages.trim_end());
        return Err(Error::Tool { name: format!("{name} failed"), cause });
    }
    Ok(Assembled { object: fs::read(&object).map_err(in_temp())?, warnings: output.stderr })
}
