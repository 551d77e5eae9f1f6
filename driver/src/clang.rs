//! Finds clang, which is the front end for C and C++, and knows how to call the system's assembler and linker.

use std::env;
use std::ffi::OsString;
use std::io::{Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Error, Level, Options, phase};

/// Best first. `RIVUS_CLANG` names another.
const CLANGS: [&str; 2] = ["clang-22", "clang"];

/// A command that runs clang.
pub fn command() -> Result<Command, Error> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let is_program =
        |path: PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let is_installed = |name: &&str| env::split_paths(&folders).any(|folder| is_program(folder.join(name)));
    let program = env::var_os("RIVUS_CLANG").or_else(|| CLANGS.into_iter().find(is_installed).map(OsString::from));
    program.map(Command::new).ok_or_else(|| Error::Tool {
        name: "clang".to_owned(),
        cause: format!("C and C++ need {}, which is not installed; RIVUS_CLANG can name another", CLANGS.join(" or ")),
    })
}

/// Runs clang, and gives its standard output. It reports on `subject` itself, if there is anything to say.
pub fn output(clang: &mut Command, subject: &str) -> Result<Vec<u8>, Error> {
    output_for(clang, Stdio::inherit(), subject)
}

/// The same with LLVM IR, in either form, as clang's input.
pub fn output_for_ir(clang: &mut Command, ir: &[u8], subject: &str) -> Result<Vec<u8>, Error> {
    let stored =
        tempfile::tempfile().and_then(|mut file| file.write_all(ir).and_then(|()| file.rewind()).map(|()| file));
    let file = stored.map_err(Error::io(env::temp_dir().display()))?;
    output_for(clang.args(["-x", "ir", "-"]), file.into(), subject)
}

fn output_for(clang: &mut Command, input: Stdio, subject: &str) -> Result<Vec<u8>, Error> {
    let program = clang.get_program().display().to_string();
    let output = clang.stdin(input).stderr(Stdio::inherit()).output().map_err(Error::io(&program))?;
    if !output.status.success() {
        return Err(Error::Input { file: subject.to_owned(), cause: format!("{program} failed ({})", output.status) });
    }
    Ok(output.stdout)
}

/// A path as an argument. Clang would take one that starts with `-` or `@` for something else.
pub fn file_argument(path: &Path) -> PathBuf {
    let is_plain = !matches!(path.as_os_str().as_encoded_bytes(), [b'-', _, ..] | [b'@', ..]);
    if is_plain { path.to_owned() } else { Path::new(".").join(path) }
}

/// The LLVM IR of a C or C++ file, as text, before any LLVM pass has touched it. Clang reports on the source itself.
pub fn llvm_ir_of(path: &Path, options: &Options, extra: &[String]) -> Result<Vec<u8>, Error> {
    let _phase = phase("clang");
    let mut clang = command()?;
    clang.args(match options.level {
        Level::O0 => ["-O0", "-Xclang", "-disable-O0-optnone"],
        Level::O1 | Level::O2 => ["-O2", "-Xclang", "-disable-llvm-passes"],
    });
    clang.arg(format!("-march={}", options.cpu.unwrap_or_default()));
    clang.args(["-fPIE", "-emit-llvm", "-S", "-o", "-"]).args(extra).arg(file_argument(path));
    let name = path.display().to_string();
    split_coroutines(output(&mut clang, &name)?, "-S", &name)
}

/// A coroutine becomes ordinary functions only in LLVM's passes. At -O0 those do nothing else but honour
/// `always_inline`. `form` is `-S` for text or `-c` for bitcode, which also spells out the names of its functions.
pub fn split_coroutines(ir: Vec<u8>, form: &str, subject: &str) -> Result<Vec<u8>, Error> {
    if memchr::memmem::find(&ir, b"llvm.coro.").is_none() {
        return Ok(ir);
    }
    output_for_ir(command()?.args(["-O0", "-w", "-emit-llvm", form, "-o", "-"]), &ir, subject)
}
