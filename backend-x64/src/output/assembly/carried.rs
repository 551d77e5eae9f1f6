//! The assembly text that a module carries: its own, and that of its stubs.

use super::names::quoted;
use crate::output::image::is_emitted;
use crate::output::image::section::section_for_code;
use crate::output::{CompiledFunction, Error, Target};
use rivus_ir_cfg::{Symbol, SymbolData, Symbols};

/// Whether the module carries assembly that is in use. If so, an object needs
/// [`adopt_stubs`](crate::output::adopt_stubs) first, or else an assembler makes it from the text of
/// [`write_for_assembler`](super::write_for_assembler). The JIT needs [`adopt_object`](crate::output::adopt_object).
pub fn needs_assembler(symbols: &Symbols, functions: &[CompiledFunction]) -> bool {
    !symbols.assembly.is_empty() || !used_stubs(symbols, functions).is_empty()
}

/// The text of that assembly alone. The module's own comes first, since stubs may use its macros.
pub fn write_carried_assembly(symbols: &Symbols, functions: &[CompiledFunction]) -> Result<String, Error> {
    // The line markers give the assembler's messages a place.
    let mut text = String::new();
    if !symbols.assembly.is_empty() {
        text = format!("\t.text\n# 1 \"module-level assembly\"\n{}\n", symbols.assembly);
    }
    for stub in used_stubs(symbols, functions).into_iter().map(|stub| &symbols[stub]) {
        text += &stub_text(stub, &quoted(section_for_code(stub).0)?)?;
    }
    if !text.is_empty() {
        text += "# 1 \"compiled code\"\n";
    }
    Ok(text)
}

/// The text for [`adopt_stubs`](crate::output::adopt_stubs), if the module has no assembly but its stubs. Each has a
/// section of its own, so whatever ties it to another one shows as a relocation.
pub fn write_stubs_apart(symbols: &Symbols, functions: &[CompiledFunction]) -> Result<Option<String>, Error> {
    let stubs = used_stubs(symbols, functions).into_iter();
    let texts = stubs.map(|stub| stub_text(&symbols[stub], &format!(".text.{stub}")));
    symbols.assembly.is_empty().then(|| texts.collect()).transpose()
}

fn stub_text(stub: &SymbolData, section: &str) -> Result<String, Error> {
    let (name, place, body) = (quoted(stub.name())?, stub.name(), stub.assembly.as_deref().unwrap_or_default());
    Ok(format!(
        "\t.section {section},\"ax\",@progbits\n\t.balign 16\n\t.type {name}, @function\n{name}:\n\
         \t.cfi_startproc\n# 1 \"{place}\"\n{body}\n\t.cfi_endproc\n\t.size {name}, .-{name}\n\n"
    ))
}

pub(in crate::output) fn used_stubs(symbols: &Symbols, functions: &[CompiledFunction]) -> Vec<Symbol> {
    if symbols.iter().all(|(_, symbol)| symbol.assembly.is_none()) {
        return Vec::new();
    }
    let emitted = functions.iter().filter(|function| is_emitted(&symbols[function.symbol]));
    let in_code = emitted.flat_map(|function| &function.relocations).filter_map(|relocation| match relocation.target {
        Target::Symbol(symbol) => Some(symbol),
        Target::Routine(_) => None,
    });
    let in_data = symbols.iter().flat_map(|(_, symbol)| symbol.kind.references());
    let mut stubs: Vec<_> = in_code.chain(in_data).filter(|&symbol| symbols[symbol].assembly.is_some()).collect();
    stubs.sort_unstable();
    stubs.dedup();
    stubs
}
