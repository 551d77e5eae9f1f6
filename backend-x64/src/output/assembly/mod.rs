//! Text for the GNU assembler, in AT&T syntax. It is made from the finished machine code, so it shows what an object
//! has.

/// Appends a line to a printer's text.
macro_rules! put {
    ($printer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $printer.text.push_str(&line);
        $printer.text.push('\n');
    }};
}

mod carried;
mod exceptions;
mod function;
mod lines;
mod names;
mod verbatim;

pub(super) use carried::used_stubs;
pub use carried::{needs_assembler, write_carried_assembly, write_stubs_apart};

use super::dwarf::Distances;
use super::image::section::{Content, Item, Section, SectionKind};
use super::image::{self, Consumer, Image};
use super::{CompiledFunction, Error, Target, elf, protection};
use function::Disassembler;
pub use function::write_listing;
use lines::LineDirectives;
use names::{LocalLabels, plus, quoted, string_literal};
use rivus_ir_cfg::{Data, Linkage, Symbol, Symbols, Visibility};
use rustc_hash::FxHashSet;

/// Writes the text that assembles to an object which behaves as that of [`write_object`](super::write_object) does.
pub fn write_assembly(symbols: &Symbols, functions: &[CompiledFunction]) -> Result<String, Error> {
    write(symbols, functions, Code::Disassembled)
}

/// The same with the code as bytes, which is several times as quick to write and to assemble. It is a step towards an
/// object, so [`MAX_OBJECT_SIZE`](super::MAX_OBJECT_SIZE) holds for it.
pub fn write_for_assembler(symbols: &Symbols, functions: &[CompiledFunction]) -> Result<String, Error> {
    write(symbols, functions, Code::Verbatim)
}

/// How to print machine code.
#[derive(Clone, Copy)]
enum Code {
    Disassembled,
    Verbatim,
}

fn write(symbols: &Symbols, functions: &[CompiledFunction], code: Code) -> Result<String, Error> {
    let image = Image::new(symbols, functions, Consumer::Linker)?;
    if matches!(code, Code::Verbatim) {
        elf::check_file_size(&image)?;
    }
    let mut printer = Printer {
        image: &image,
        code,
        text: write_carried_assembly(symbols, functions)?,
        labels: LocalLabels::new(symbols),
        disassembler: Disassembler::new(),
        used: FxHashSet::default(),
        lines: LineDirectives::default(),
    };
    let distances = match code {
        Code::Disassembled => Distances::LeftToAssembler,
        Code::Verbatim => Distances::Known,
    };
    let debug_sections = printer.start_lines(distances);
    image.sections().try_for_each(|section| printer.section(section))?;
    printer.symbols_without_contents()?;
    debug_sections.iter().for_each(|section| printer.debug_section(section, distances));
    if let Some(note) = protection::note(symbols.protection) {
        put!(printer, "\n\t.section {},\"a\",@note\n\t.balign {}", protection::SECTION, protection::ALIGN);
        printer.bytes(&note);
    }
    put!(printer, "\n\t.section .note.GNU-stack,\"\",@progbits");
    Ok(printer.text)
}

struct Printer<'i, 'm> {
    image: &'i Image<'m>,
    code: Code,
    text: String,
    labels: LocalLabels,
    disassembler: Disassembler,
    used: FxHashSet<Target>,
    lines: LineDirectives,
}

impl Printer<'_, '_> {
    fn section(&mut self, section: &Section<'_>) -> Result<(), Error> {
        let (flags, ty) = match section.kind {
            SectionKind::Code => ("ax", "progbits"),
            SectionKind::Constants => ("a", "progbits"),
            SectionKind::RelocatedConstants | SectionKind::Variables => ("aw", "progbits"),
            SectionKind::Zeros => ("aw", "nobits"),
            SectionKind::ThreadVariables => ("awT", "progbits"),
            SectionKind::ThreadZeros => ("awT", "nobits"),
            SectionKind::Constructors => ("aw", "init_array"),
            SectionKind::Destructors => ("aw", "fini_array"),
        };
        let retained = if section.is_retained(self.image.symbols) { "R" } else { "" };
        let name = quoted(&section.name)?;
        match section.group {
            Some(group) => put!(self, "\t.section {name},\"{flags}G{retained}\",@{ty},{},comdat", quoted(group)?),
            None => put!(self, "\t.section {name},\"{flags}{retained}\",@{ty}"),
        }
        section.items.iter().try_for_each(|item| self.item(item))
    }

    fn item(&mut self, item: &Item<'_>) -> Result<(), Error> {
        if item.align > 1 {
            put!(self, "\t.balign {}", item.align);
        }
        match item.content {
            Content::Function(function) => {
                let name = self.declare(function.symbol)?;
                put!(self, "{name}:");
                match self.code {
                    Code::Disassembled => self.function(function)?,
                    Code::Verbatim => self.verbatim_function(function)?,
                }
                put!(self, "\t.size {name}, .-{name}\n");
            }
            Content::Data(symbol, data) => {
                let name = self.declare(symbol)?;
                put!(self, "\t.size {name}, {}\n{name}:", data.size);
                self.data(data, item.size)?;
            }
            Content::Builtin(routine, code) => {
                put!(self, "{}:", routine.name());
                self.bytes(code);
            }
            Content::Initializer(it) => put!(self, "\t.quad {}", self.mention(Target::Symbol(it.function))?),
            Content::Personality(function) => {
                put!(self, "{}:\n\t.quad {}", self.labels.pointer_to(function), self.mention(Target::Symbol(function))?)
            }
        }
        Ok(())
    }

    fn data(&mut self, data: &Data, size: u64) -> Result<(), Error> {
        let mut done = 0;
        for relocation in &data.relocations {
            self.contents(&data.bytes, done, relocation.offset);
            let target = Target::Symbol(relocation.symbol);
            let base = match relocation.label.filter(|_| self.image.definition(target).is_some()) {
                Some(label) => self.labels.at(relocation.symbol, self.image.label_offset(relocation.symbol, label)),
                None => self.mention(target)?,
            };
            put!(self, "\t.quad {base}{}", plus(relocation.addend));
            done = relocation.offset + 8;
        }
        self.contents(&data.bytes, done, size);
        Ok(())
    }

    /// Part of an object that starts with `bytes` and goes on with zeros.
    fn contents(&mut self, bytes: &[u8], start: u64, end: u64) {
        let stored = bytes.get(start as usize..bytes.len().min(end as usize)).unwrap_or_default();
        let length = stored.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        self.bytes(&stored[..length]);
        if let zeros @ 1.. = end - start - length as u64 {
            put!(self, "\t.zero {zeros}");
        }
    }

    fn bytes(&mut self, bytes: &[u8]) {
        bytes.chunks(64).for_each(|line| put!(self, "\t.ascii {}", string_literal(line)));
    }

    /// Aliases, indirect functions, common symbols, and the undefined ones that are used.
    fn symbols_without_contents(&mut self) -> Result<(), Error> {
        for (id, symbol) in self.image.symbols.iter() {
            let is_defined = self.image.definition(Target::Symbol(id)).is_some();
            if let Some((target, offset)) = image::equated_to(symbol).filter(|_| is_defined) {
                put!(self, "\t.set {}, {}{}", self.declare(id)?, self.mention(Target::Symbol(target))?, plus(offset));
            } else if let Some(size) = image::common_size(symbol) {
                put!(self, "\t.comm {}, {size}, {}", self.declare(id)?, symbol.align);
            } else if !is_defined && self.used.contains(&Target::Symbol(id)) {
                self.declare(id)?;
            }
        }
        Ok(())
    }

    /// Gives a symbol its binding, visibility and type, and returns its spelling.
    fn declare(&mut self, id: Symbol) -> Result<String, Error> {
        let symbol = &self.image.symbols[id];
        let name = quoted(symbol.name())?.into_owned();
        if image::is_weak(symbol) {
            put!(self, "\t.weak {name}");
        } else if symbol.defined && symbol.linkage != Linkage::Internal {
            put!(self, "\t.globl {name}");
        }
        match symbol.visibility {
            Visibility::Default => {}
            Visibility::Hidden => put!(self, "\t.hidden {name}"),
            Visibility::Protected => put!(self, "\t.protected {name}"),
        }
        if symbol.thread_local {
            put!(self, "\t.type {name}, @tls_object");
        } else if let Some(definition) = self.image.definition(Target::Symbol(id)) {
            let ty = match definition.is_code {
                true if image::is_indirect(symbol) => "gnu_indirect_function",
                true => "function",
                false => "object",
            };
            put!(self, "\t.type {name}, @{ty}");
        }
        Ok(name)
    }

    /// The spelling of a target that something refers to.
    fn mention(&mut self, target: Target) -> Result<String, Error> {
        let target = self.image.canonical(target);
        self.used.insert(target);
        Ok(quoted(self.image.name(target))?.into_owned())
    }
}
