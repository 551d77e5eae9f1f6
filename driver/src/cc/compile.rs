//! From one input to an object or to assembly text.

use std::fs;

use super::invocation::{Input, Invocation, Language, Stage};
use super::{Role, announce_fallback, flags};
use crate::report::warn;
use crate::{Compiler, Error, Module, Source, clang};

pub fn compile(invocation: &Invocation, compiler: &Compiler, input: &Input) -> Result<Vec<u8>, Error> {
    let refusal = |cause: &str| Err(Error::Input { file: input.name(), cause: cause.to_owned() });
    let source = match input.language {
        Language::C | Language::Cxx => translate(invocation, input)?,
        Language::Ir => Source::open(&input.path, &compiler.options, &[])?,
        Language::Assembly => return through_clang(invocation, input),
        Language::Header => return refusal("a header can only be precompiled, in a command without sources"),
        Language::Foreign if invocation.falls_back => {
            announce_fallback(format_args!("{}: unsupported language", input.name()));
            return through_clang(invocation, input);
        }
        Language::Foreign | Language::ForLinker => return refusal("unsupported language: Rivus compiles C and C++"),
    };
    match generate(invocation, compiler, input, &source) {
        // Clang starts from the IR, so it repeats no warning and needs no second reading of standard input.
        Err(refusal) if invocation.falls_back && source.language() != crate::Language::Rivus => {
            announce_fallback(refusal);
            let mut clang = invocation.clang()?;
            clang::output_for_ir(clang.args([stage_flag(invocation), "-o", "-"]), &source.text()?, &input.name())
        }
        result => result,
    }
}

/// Has the system's assembler make an object, or clang do all the work.
pub fn through_clang(invocation: &Invocation, input: &Input) -> Result<Vec<u8>, Error> {
    let scratch = super::scratch()?;
    let output = scratch.path().join("output");
    let mut clang = invocation.clang_for(input)?;
    clang.args((input.language == Language::Assembly).then_some("-fno-integrated-as"));
    clang::output(clang.args([stage_flag(invocation), "-o"]).arg(&output), &input.name())?;
    fs::read(&output).map_err(Error::io(output.display()))
}

fn stage_flag(invocation: &Invocation) -> &'static str {
    if invocation.stage == Stage::Assembly { "-S" } else { "-c" }
}

/// Runs clang's front end.
fn translate(invocation: &Invocation, input: &Input) -> Result<Source, Error> {
    let mut clang = invocation.clang_for(input)?;
    // C's names need no more than this. Types and variables would only be skipped.
    let is_c = input.language == Language::C && invocation.role == Role::Cc;
    clang.args((is_c && flags::asks_for_lines(invocation.flags())).then_some("-gline-tables-only"));
    clang.args(["-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-O0-optnone"]);
    // Bitcode is quicker, but to write it clang parses any assembly outside functions itself, in AT&T syntax.
    let (form, language) =
        if invocation.is_intel_syntax { ("-S", crate::Language::Llvm) } else { ("-c", crate::Language::Bitcode) };
    let ir = clang::output(clang.args(["-emit-llvm", form, "-o", "-"]), &input.name())?;
    Ok(Source::new(&input.name(), language, clang::split_coroutines(ir, form, &input.name())?))
}

fn generate(invocation: &Invocation, compiler: &Compiler, input: &Input, source: &Source) -> Result<Vec<u8>, Error> {
    let mut module =
        if input.language == Language::Ir { source.parse()? } else { read_translation(invocation, source)? };
    if let Some(profiling) = &invocation.profiling {
        let warnings;
        (module, warnings) = profiling.prepare(module)?;
        warnings.iter().for_each(|warning| warn(&input.name(), warning));
    }
    let result = match invocation.stage {
        Stage::Assembly => compiler.assembly(module).map(String::into_bytes),
        _ => compiler.object(module),
    };
    result.map_err(|error| Error::Input { file: input.name(), cause: error.to_string() })
}

/// The user never sees clang's IR, so a refusal names the function and no place in that.
fn read_translation(invocation: &Invocation, source: &Source) -> Result<Module, Error> {
    let ir = source.text()?;
    let module = match source.language() {
        crate::Language::Bitcode => rivus_frontend_llvm::parse_bitcode(&ir).map_err(|error| error.cause),
        _ => rivus_frontend_llvm::parse(&ir).map_err(|error| {
            let place = function_around(&ir, error.line).map(|name| format!(", in function `{name}`"));
            error.cause + &place.unwrap_or_default()
        }),
    };
    let mut module = module.map_err(|cause| Error::Input { file: source.name().to_owned(), cause })?;
    if invocation.is_intel_syntax && !module.symbols.assembly.is_empty() {
        module.symbols.assembly = format!(".intel_syntax noprefix; {}.att_syntax\n", module.symbols.assembly);
    }
    Ok(module.into())
}

fn function_around(text: &[u8], line: u32) -> Option<String> {
    let before = text.split(|&byte| byte == b'\n').take(line as usize);
    let header = before.filter(|line| line.starts_with(b"define ") || *line == b"}").last()?;
    Some(String::from_utf8_lossy(header).split_once('@')?.1.split_once('(')?.0.to_owned())
}
