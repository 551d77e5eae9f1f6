//! Makes what an assembler has produced part of a module, so that the JIT can load the two as one.

use crate::output::{CompiledFunction, Error, Relocation, RelocationKind, Target};
use object::read::elf::{ElfFile64, ElfSection64};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex, SectionKind,
    SymbolSection, elf,
};
use rivus_ir_cfg::{Data, DataRelocation, Linkage, Symbol, SymbolData, SymbolKind, Symbols};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Replaces the assembly that a module carries with `object`, which is what an assembler made of
/// [`write_carried_assembly`](crate::output::write_carried_assembly).
///
/// Each section becomes a function or a data object, and each symbol in one an alias. The result suits only the JIT.
pub fn adopt_object(object: &[u8], symbols: &mut Symbols, functions: &mut Vec<CompiledFunction>) -> Result<(), Error> {
    let object = ElfFile64::parse(object).map_err(unreadable)?;
    let mut adoption = Adoption { object: &object, symbols, sections: FxHashMap::default() };
    let loaded: Vec<_> = object.sections().filter(is_loaded).collect();
    loaded.iter().try_for_each(|section| adoption.declare_section(section))?;
    adoption.define_symbols()?;
    for section in &loaded {
        match section.kind() {
            SectionKind::Text => functions.push(adoption.code(section)?),
            _ => adoption.fill_data(section)?,
        }
    }
    symbols.assembly.clear();
    Ok(())
}

type Section<'o> = ElfSection64<'o, 'o, LittleEndian>;

struct Adoption<'o> {
    object: &'o ElfFile64<'o, LittleEndian>,
    symbols: &'o mut Symbols,
    sections: FxHashMap<SectionIndex, Symbol>,
}

fn is_loaded(section: &Section<'_>) -> bool {
    let is_allocated = section.elf_section_header().sh_flags.get(LittleEndian).contains(elf::SHF_ALLOC);
    is_allocated && section.kind() != SectionKind::Note && section.name() != Ok(".eh_frame")
}

impl Adoption<'_> {
    fn declare_section(&mut self, section: &Section<'_>) -> Result<(), Error> {
        let name = section.name().map_err(unreadable)?;
        let kind = match section.kind() {
            SectionKind::Text => SymbolKind::Function { signature: Arc::default(), attributes: Default::default() },
            SectionKind::Tls | SectionKind::UninitializedTls => return Err(refusal("thread-local data")),
            kind => SymbolKind::Data(Data {
                size: section.size(),
                read_only: matches!(kind, SectionKind::ReadOnlyData | SectionKind::ReadOnlyString),
                bytes: section.data().map_err(unreadable)?.to_vec(),
                relocations: Vec::new(),
            }),
        };
        let mut symbol = SymbolData::new(&format!("\0section {}", section.index().0), kind);
        (symbol.defined, symbol.linkage, symbol.section) = (true, Linkage::Internal, Some(name.into()));
        symbol.align = u32::try_from(section.align().max(1)).map_err(|_| Error::TooLarge)?;
        self.sections.insert(section.index(), self.symbols.declare(symbol).expect("no other name holds a zero byte"));
        Ok(())
    }

    fn define_symbols(&mut self) -> Result<(), Error> {
        for defined in self.object.symbols().filter(|symbol| symbol.kind() != object::SymbolKind::Section) {
            let Some(&target) = defined.section_index().and_then(|index| self.sections.get(&index)) else { continue };
            let name = defined.name().map_err(unreadable)?;
            let symbol = self.named(name);
            let symbol = &mut self.symbols[symbol];
            if symbol.defined {
                return Err(refusal(format_args!("a second definition of `{name}`")));
            } else if defined.elf_symbol().st_type() == elf::STT_GNU_IFUNC {
                return Err(refusal(format_args!("the indirect function `{name}`")));
            }
            symbol.kind = SymbolKind::Alias { target, offset: defined.address() as i64 };
            (symbol.defined, symbol.assembly) = (true, None);
            if defined.is_local() {
                symbol.linkage = Linkage::Internal;
            }
        }
        Ok(())
    }

    /// Its `code_size` stays zero, since nothing is known of its frames.
    fn code(&mut self, section: &Section<'_>) -> Result<CompiledFunction, Error> {
        let mut function = CompiledFunction::new(self.sections[&section.index()]);
        function.bytes = section.data().map_err(unreadable)?.to_vec();
        for (offset, relocation) in section.relocations() {
            let kind = match relocation.flags() {
                RelocationFlags::Elf { r_type: elf::R_X86_64_PC32 } => RelocationKind::Relative,
                RelocationFlags::Elf { r_type: elf::R_X86_64_PLT32 } => RelocationKind::Call,
                RelocationFlags::Elf {
                    r_type: elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX,
                } => RelocationKind::Got,
                _ => return Err(refusal("a reference in code that is not relative to the instruction pointer")),
            };
            let target = Target::Symbol(self.target(&relocation)?);
            function.relocations.push(Relocation { offset: offset as u32, kind, target, addend: relocation.addend() });
        }
        Ok(function)
    }

    fn fill_data(&mut self, section: &Section<'_>) -> Result<(), Error> {
        let mut relocations = Vec::new();
        for (offset, relocation) in section.relocations() {
            if relocation.flags() != (RelocationFlags::Elf { r_type: elf::R_X86_64_64 }) {
                return Err(refusal("a reference in data that is not a 64-bit address"));
            }
            let (symbol, addend) = (self.target(&relocation)?, relocation.addend());
            relocations.push(DataRelocation { offset, symbol, label: None, addend });
        }
        if let SymbolKind::Data(data) = &mut self.symbols[self.sections[&section.index()]].kind {
            data.relocations = relocations;
        }
        Ok(())
    }

    fn target(&mut self, relocation: &object::Relocation) -> Result<Symbol, Error> {
        let RelocationTarget::Symbol(index) = relocation.target() else { return Err(refusal("an absolute address")) };
        let symbol = self.object.symbol_by_index(index).map_err(unreadable)?;
        let name = symbol.name().map_err(unreadable)?;
        match symbol.section() {
            SymbolSection::Undefined => {
                let is_new = self.symbols.find(name).is_none();
                let target = self.named(name);
                if is_new && symbol.is_weak() {
                    self.symbols[target].linkage = Linkage::Weak;
                }
                Ok(target)
            }
            SymbolSection::Section(index) if let Some(&section) = self.sections.get(&index) => {
                Ok(if symbol.kind() == object::SymbolKind::Section { section } else { self.named(name) })
            }
            _ => Err(refusal(format_args!("the symbol `{name}`, which is in no section that is loaded"))),
        }
    }

    /// The module's symbol of this name, which is declared if there is none.
    fn named(&mut self, name: &str) -> Symbol {
        let known = self.symbols.find(name);
        known.unwrap_or_else(|| self.symbols.declare(SymbolData::function(name, Arc::default())).expect("it is new"))
    }
}

fn refusal(what: impl ToString) -> Error {
    Error::CannotAdopt(what.to_string())
}

fn unreadable(error: object::Error) -> Error {
    refusal(format_args!("an object that cannot be read ({error})"))
}
