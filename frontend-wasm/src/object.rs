//! Compiled modules as ELF objects.
//!
//! All code is in `.text` and needs no relocation. Two constants describe it: the module without its code, which the
//! translator adds, and a manifest. That has the version, the processor level, and each function's name and frames.

use crate::contract::{FORMAT, Role};
use crate::{Error, Result};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use rivus_backend_x64::Cpu;
use rivus_backend_x64::output::{self, CompiledFunction, Target, UnwindStep};
use rivus_ir_cfg::{Data, SymbolData, SymbolKind, Symbols};
use rustc_hash::FxHashMap;
use std::ops::Range;
use wasmparser::BinaryReader;

pub const CODE_SECTION: &str = ".text";
pub const OUTLINE: &str = "rivus.outline";
const MANIFEST: &str = "rivus.manifest";

/// Whether these are the symbols of a module that came from [`translate`](crate::translate).
pub fn is_translated(symbols: &Symbols) -> bool {
    symbols.find(OUTLINE).is_some()
}

/// Whether bytes start as an ELF object does.
pub fn is_object(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF")
}

/// Packs the code that the backend made of a translated module for `cpu`.
pub fn write_object(symbols: &mut Symbols, functions: &[CompiledFunction], cpu: Cpu) -> Result<Vec<u8>> {
    let is_own = |target| matches!(target, Target::Symbol(symbol) if symbols[symbol].has_own_code());
    if let Some(function) = functions.iter().find(|function| !function.relocations.iter().all(|it| is_own(it.target))) {
        let name = symbols[function.symbol].name();
        return Err(refusal(format!("unsupported: `{name}` refers to something outside the module's code")));
    }
    let mut manifest = Vec::new();
    put_string(&mut manifest, &version());
    manifest.push(u8::from(cpu >= Cpu::V3));
    for function in functions {
        let rules = frame_rules(function);
        put_string(&mut manifest, symbols[function.symbol].name());
        manifest.extend((rules.len() as u32).to_le_bytes());
        for FrameRule { start, register, distance } in rules {
            manifest.extend([start, register.into(), distance].map(u32::to_le_bytes).as_flattened());
        }
    }
    symbols.declare(constant(MANIFEST, manifest)).map_err(refusal)?;
    output::write_object(symbols, functions).map_err(refusal)
}

pub fn constant(name: &str, bytes: Vec<u8>) -> SymbolData {
    let data = Data { size: bytes.len() as u64, read_only: true, bytes, relocations: Vec::new() };
    let mut symbol = SymbolData::new(name, SymbolKind::Data(data));
    symbol.defined = true;
    symbol
}

/// From `start` on, the caller's stack pointer is `distance` above a register.
#[derive(Clone, Copy)]
pub struct FrameRule {
    pub start: u32,
    pub register: u8,
    pub distance: u32,
}

impl FrameRule {
    pub const RSP: u8 = 4;
    pub const RBP: u8 = 5;
}

/// A function of an object.
pub struct Routine {
    pub role: Option<Role>,
    /// Where it is in the code.
    pub range: Range<usize>,
    /// Counted from its start, and sorted.
    pub frames: Vec<FrameRule>,
}

/// The parts of an object.
pub struct Contents<'a> {
    pub code: &'a [u8],
    pub outline: &'a [u8],
    /// Sorted by their place.
    pub routines: Vec<Routine>,
}

/// Takes an object apart, if it is one that can run here.
pub fn read_object(bytes: &[u8]) -> Result<Contents<'_>> {
    let file = ElfFile64::<LittleEndian>::parse(bytes).map_err(damaged)?;
    let symbols: FxHashMap<_, _> = file.symbols().filter_map(|it| Some((it.name().ok()?, it))).collect();
    let constant = |name| {
        let symbol = symbols.get(name).ok_or_else(|| refusal("this object was not built from WebAssembly"))?;
        let section = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
        let data = section.and_then(|section| section.data_range(symbol.address(), symbol.size()).ok()?);
        data.ok_or_else(|| damaged(format!("`{name}` is missing")))
    };
    let mut manifest = BinaryReader::new(constant(MANIFEST)?, 0);
    let maker = read_string(&mut manifest).map_err(damaged)?;
    if maker != version() {
        let maker = maker.escape_debug();
        return Err(refusal(format!("this object was built by version {maker}, not {}; build it again", version())));
    }
    check_cpu(if manifest.read_u8().map_err(damaged)? == 0 { Cpu::V2 } else { Cpu::V3 }, Cpu::native())?;

    let section = file.section_by_name(CODE_SECTION);
    if section.as_ref().is_some_and(|section| section.relocations().next().is_some()) {
        return Err(refusal("the code refers to something outside the module"));
    }
    let code = section.map_or(Ok(&[][..]), |section| section.data()).map_err(damaged)?;
    let mut routines = Vec::new();
    while !manifest.eof() {
        let (name, frames) = read_routine(&mut manifest).map_err(damaged)?;
        let range = symbols.get(&*name).map(|it| it.address() as usize..it.address().wrapping_add(it.size()) as usize);
        let range = range.filter(|range| code.get(range.clone()).is_some());
        let range = range.ok_or_else(|| damaged("a function is missing"))?;
        routines.push(Routine { role: Role::of_symbol(&name), range, frames });
    }
    routines.sort_by_key(|routine| routine.range.start);
    Ok(Contents { code, outline: constant(OUTLINE)?, routines })
}

fn check_cpu(needed: Cpu, host: Cpu) -> Result<()> {
    if needed > host {
        return Err(refusal("this code is for x86-64-v3, which this processor lacks; build it for x86-64-v2"));
    }
    Ok(())
}

fn version() -> String {
    format!("{} (format {FORMAT})", env!("CARGO_PKG_VERSION"))
}

fn frame_rules(function: &CompiledFunction) -> Vec<FrameRule> {
    let mut rule = FrameRule { start: 0, register: FrameRule::RSP, distance: 8 };
    let mut rules = vec![rule];
    for &(start, step) in &function.unwind {
        rule = match step {
            UnwindStep::FrameAddress { register, offset } => FrameRule { start, register, distance: offset },
            UnwindStep::FrameOffset(distance) => FrameRule { start, distance, ..rule },
            UnwindStep::Saved { .. } | UnwindStep::Restored(_) => continue,
        };
        rules.push(rule);
    }
    rules
}

fn read_routine(manifest: &mut BinaryReader<'_>) -> wasmparser::Result<(String, Vec<FrameRule>)> {
    let (name, count) = (read_string(manifest)?, manifest.read_u32()?);
    let mut word = || manifest.read_u32();
    let rules = (0..count).map(|_| Ok(FrameRule { start: word()?, register: word()? as u8, distance: word()? }));
    Ok((name, rules.collect::<wasmparser::Result<_>>()?))
}

fn put_string(manifest: &mut Vec<u8>, string: &str) {
    manifest.extend((string.len() as u32).to_le_bytes());
    manifest.extend(string.bytes());
}

fn read_string(manifest: &mut BinaryReader<'_>) -> wasmparser::Result<String> {
    let length = manifest.read_u32()?;
    Ok(String::from_utf8_lossy(manifest.read_bytes(length as usize)?).into_owned())
}

pub fn refusal(cause: impl ToString) -> Error {
    Error::Object(cause.to_string())
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    refusal(format!("this object is damaged: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_for_a_higher_level_is_refused() {
        assert!(check_cpu(Cpu::V3, Cpu::V2).is_err_and(|error| error.to_string().contains("x86-64-v3")));
        assert!(check_cpu(Cpu::V2, Cpu::V3).is_ok());
    }
}
