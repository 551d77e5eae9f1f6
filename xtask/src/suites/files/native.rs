//! Makes a test's calls from a generated C program, so that no code of Rivus's judges Rivus's machine code.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use rivus_ir_cfg::{AbiParam, Passing, Type};

use super::call::Call;
use crate::process::Run;
use crate::tools::{self, CC};

const RUN_SECONDS: u64 = 10;

/// Results go to standard error, which leaves standard output to the code under test.
const PRELUDE: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
typedef unsigned __int128 Bits;
typedef char Vector __attribute__((vector_size(16)));
#define FROM_BITS(T, high, low) ((union { Bits bits; T value; }){(Bits)high << 64 | low}).value
static void show(const void *value, size_t size) {
    unsigned long halves[2] = {0};
    memcpy(halves, value, size);
    fprintf(stderr, "%016lx%016lx\n", halves[1], halves[0]);
}
"#;

/// Builds the object of a program that makes the call whose index is its argument.
pub fn compile_driver(calls: &[Call], scratch: &Path) -> Result<PathBuf> {
    let mut source = format!("{PRELUDE}int main(int argc, char **argv) {{\n");
    for (index, call) in calls.iter().enumerate() {
        writeln!(source, "    if (atoi(argv[1]) == {index}) {{\n{}    }}", statements(call, index)?)?;
    }
    let (path, object) = (scratch.join("driver.c"), scratch.join("driver.o"));
    fs::write(&path, source + "}\n")?;
    CC.command().arg("-c").arg(path).arg("-o").arg(&object).succeed()?;
    Ok(object)
}

/// Each call gets a process of its own, as it gets an interpreter of its own.
pub fn run_all(driver: &Path, object: &Path, calls: &[Call]) -> Result<()> {
    let executable = driver.with_extension("");
    tools::link(&[driver, object], &executable)?;
    for (index, call) in calls.iter().enumerate() {
        let run = Command::new(&executable).arg(index.to_string()).finish_within(RUN_SECONDS)?.successful()?;
        let results = run.stderr.lines().map(|line| u128::from_str_radix(line, 16));
        call.check(&results.collect::<Result<Vec<_>, _>>()?)?;
    }
    Ok(())
}

fn statements(call: &Call, index: usize) -> Result<String> {
    let (mut types, mut arguments) = (Vec::new(), Vec::new());
    for (param, bits) in call.signature.params.iter().zip(&call.arguments) {
        let ty = c_type(param)?;
        types.push(ty);
        arguments.push(format!("FROM_BITS({ty}, {}u, {}u)", bits >> 64, *bits as u64));
    }
    // Each result has a register of its own, which is how C returns a struct of up to two eight-byte fields.
    let results = &call.signature.results;
    let fits = results.len() == 1 || results.len() == 2 && results.iter().all(|result| result.ty.bits() <= 64);
    ensure!(fits, "{}: C can take one result, or two of up to 64 bits", call.line);
    let (mut fields, mut shows) = (String::new(), String::new());
    for (field, result) in results.iter().enumerate() {
        write!(fields, "{} __attribute__((aligned(8))) r{field}; ", c_type(result)?)?;
        write!(shows, "show(&got.r{field}, sizeof got.r{field}); ")?;
    }
    Ok(format!(
        "        struct Results{index} {{ {fields}}} callee{index}({}) __asm__(\"{}\"), got = callee{index}({});\n        {shows}\n",
        types.join(", "),
        call.function,
        arguments.join(", "),
    ))
}

fn c_type(param: &AbiParam) -> Result<&'static str> {
    let signed = param.passing == Passing::SignExtend;
    Ok(match param.ty {
        Type::I8 if signed => "signed char",
        Type::I16 if signed => "short",
        Type::Bool | Type::I8 => "unsigned char",
        Type::I16 => "unsigned short",
        Type::I32 => "unsigned",
        Type::I64 | Type::Ptr => "unsigned long",
        Type::I128 => "Bits",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::V128 => "Vector",
        other => bail!("a `run:` line cannot pass or take {}", other.name()),
    })
}
