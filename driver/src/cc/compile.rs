//! From one input to an object or to assembly text.

use std::fs;

use rivus_ir_cfg::{Attributes, Linkage, Visibility};

use super::flags;
use super::invocation::{Input, Invocation, Language, Stage};
use crate::report::say;
use crate::{Compiler, Error, Level, Module, Source, clang};

pub fn compile(invocation: &Invocation, compiler: &Compiler, input: &Input) -> Result<Vec<u8>, Error> {
    let refusal = |cause: &str| Err(Error::Input { file: input.name(), cause: cause.to_owned() });
    let mut module = match input.language {
        Language::C => read_c(invocation, input)?,
        Language::Ir => Source::open(&input.path, &compiler.options, &[])?.parse()?,
        Language::Assembly => return through_clang(invocation, input),
        Language::Header => return refusal("a header can only be precompiled, in a command without sources"),
        Language::Foreign | Language::ForLinker => return refusal("unsupported language: `rivus cc` compiles C"),
    };
    if let Some(profiling) = &invocation.profiling {
        let warnings;
        (module, warnings) = profiling.prepare(module)?;
        warnings.iter().for_each(|warning| say(&format!("warning: {}: {warning}\n", input.name())));
    }
    let result = match invocation.stage {
        Stage::Assembly => compiler.assembly(module).map(String::into_bytes),
        _ => compiler.object(module),
    };
    result.map_err(|error| Error::Input { file: input.name(), cause: error.to_string() })
}

/// Has the system's assembler make an object, or clang precompile a header.
pub fn through_clang(invocation: &Invocation, input: &Input) -> Result<Vec<u8>, Error> {
    let scratch = super::scratch()?;
    let output = scratch.path().join("output");
    let mut clang = invocation.clang_for(input)?;
    clang.args((input.language == Language::Assembly).then_some("-fno-integrated-as"));
    clang::output(clang.args(["-c", "-o"]).arg(&output), &input.name())?;
    fs::read(&output).map_err(Error::io(output.display()))
}

fn read_c(invocation: &Invocation, input: &Input) -> Result<Module, Error> {
    let mut clang = invocation.clang_for(input)?;
    // C's names need no more than this. Types and variables would only be skipped.
    clang.args(flags::asks_for_lines(invocation.flags()).then_some("-gline-tables-only"));
    clang.args(["-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-O0-optnone"]);
    // Not bitcode: to write that, clang parses any assembly outside functions itself, and only in AT&T syntax.
    let text = clang::output(clang.args(["-emit-llvm", "-S", "-o", "-"]), &input.name())?;
    let mut module = rivus_frontend_llvm::parse(&text).map_err(|error| {
        let place = function_around(&text, error.line).map(|name| format!(", in function `{name}`"));
        Error::Input { file: input.name(), cause: error.cause + &place.unwrap_or_default() }
    })?;
    if invocation.is_intel_syntax && !module.symbols.assembly.is_empty() {
        module.symbols.assembly = format!(".intel_syntax noprefix; {}.att_syntax\n", module.symbols.assembly);
    }
    if invocation.options.level != Level::O2 {
        keep_inline_definitions(&mut module);
    }
    Ok(module.into())
}

/// The user never sees clang's IR, so a line of it is best described by its function.
fn function_around(text: &[u8], line: u32) -> Option<String> {
    let before = text.split(|&byte| byte == b'\n').take(line as usize);
    let header = before.filter(|line| line.starts_with(b"define ") || *line == b"}").last()?;
    Some(String::from_utf8_lossy(header).split_once('@')?.1.split_once('(')?.0.to_owned())
}

/// Programs count on `always_inline` at every level, and often give such a function no external definition. Where no
/// inliner runs, calls go to a private copy.
fn keep_inline_definitions(module: &mut rivus_ir_cfg::Module) {
    for function in module.functions.values().flatten() {
        let symbol = &mut module.symbols[function.symbol];
        if symbol.linkage == Linkage::AvailableExternally && symbol.attributes().contains(Attributes::ALWAYS_INLINE) {
            (symbol.linkage, symbol.visibility) = (Linkage::Internal, Visibility::Default);
        }
    }
}
