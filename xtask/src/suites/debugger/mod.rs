//! GDB sees the functions of a program that runs in the JIT, and the lines of one that was built with `-g`.

mod lines;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::harness::Case;
use crate::process::Run;
use crate::rivus::Rivus;
use crate::tools::{CLANG, CLANG_14, DWARFDUMP, GDB, LLD, OBJDUMP, SYMBOLIZER, Tool};

pub const TOOLS: &[Tool] = &[GDB, CLANG, CLANG_14, DWARFDUMP, SYMBOLIZER, LLD, OBJDUMP];

const PROGRAM: &str = "rivus cfg 1
func @getpid() -> i32
func @inner() -> i32 {
    slot0 = slot 300, align 8
b0:
    v0: i32 = call @getpid()
    store volatile slot0, v0
    trap
    unreachable
}
func @main() -> i32 {
b0:
    v0: i32 = call @inner()
    return v0
}
";

pub fn cases() -> Vec<Case> {
    lines::cases().chain([Case::new("debugger/backtrace".to_owned(), backtrace)]).collect()
}

/// GDB, about to run these commands and leave. It still needs its program.
fn gdb(commands: &[&str]) -> Command {
    let mut gdb = GDB.command();
    gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off"]);
    gdb.args(commands.iter().flat_map(|command| ["-ex", command]));
    gdb
}

fn backtrace(rivus: &Rivus, scratch: &Path) -> Result<()> {
    let program = scratch.join("a.riv");
    fs::write(&program, PROGRAM)?;
    let mut gdb = gdb(&["run", "backtrace"]);
    let text = gdb.arg("--args").arg(rivus.executable()).args(["run", "-O0"]).arg(&program).succeed()?.stdout;
    let has = |frame: &str, name: &str| text.lines().any(|line| line.starts_with(frame) && line.contains(name));
    // Which frames of the host have its crate's name depends on inlining and on its debug information.
    let reaches_host = has("#", "rivus::") && !has("#", "?? ()");
    ensure!(has("#0 ", " in inner ()") && has("#1 ", " in main ()") && reaches_host, "GDB printed:\n{text}");
    Ok(())
}
