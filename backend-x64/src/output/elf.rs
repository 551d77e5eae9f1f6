//! Relocatable ELF objects.

use super::dwarf::{Distances, Dwarf, Field, FieldValue};
use super::image::section::{Section, SectionKind};
use super::image::{self, Consumer, Image, Place, Reference, Referent};
use super::{CompiledFunction, Error, RelocationKind, Target, protection, unwind};
use indexmap::IndexMap;
use object::write::{self, Object, SectionId, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionFlags, SymbolFlags, SymbolScope, elf,
};
use rivus_ir_cfg::{Linkage, Symbols, Visibility};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The code, data and padding of an object must take less than this, 1 GiB. An object is built in memory, and one line
/// of input can ask for gigabytes of zeros or of alignment. Zeros in `.bss` and `.tbss` take no room.
pub const MAX_OBJECT_SIZE: u64 = 1 << 30;

/// Writes a position-independent object with these functions, in this order, and the data of `symbols`.
pub fn write_object(symbols: &Symbols, functions: &[CompiledFunction]) -> Result<Vec<u8>, Error> {
    if super::needs_assembler(symbols, functions) {
        return Err(Error::NeedsAssembler);
    }
    let image = Image::new(symbols, functions, Consumer::Linker)?;
    check_file_size(&image)?;
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    // Both features have their meaning only in this ABI.
    if symbols.iter().any(|(_, symbol)| image::is_indirect(symbol) || symbol.retain) {
        object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_flags: elf::FileFlags(0) };
    }
    let sections =
        image.sections().map(|section| add_section(&mut object, section, symbols)).collect::<Result<_, _>>()?;
    let mut writer = Writer { image: &image, object, sections, symbols: FxHashMap::default() };

    for (id, symbol) in symbols.iter() {
        if image.definition(Target::Symbol(id)).is_some() || image::common_size(symbol).is_some() {
            writer.symbol(Target::Symbol(id))?;
        }
    }
    for (index, section) in image.sections().enumerate() {
        writer.fill_section(index, section)?;
    }
    writer.add_groups()?;
    writer.add_unwind_table()?;
    writer.add_line_information()?;
    if let Some(note) = protection::note(symbols.protection) {
        let id = writer.object.add_section(Vec::new(), protection::SECTION.into(), object::SectionKind::Note);
        writer.object.section_mut(id).flags = SectionFlags::Elf { sh_type: elf::SHT_NOTE, sh_flags: elf::SHF_ALLOC };
        writer.object.set_section_data(id, note, protection::ALIGN);
    }
    // Without this the linker makes the stack executable.
    writer.object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), object::SectionKind::Other);
    writer.object.write().map_err(object_error)
}

/// In the file, each section starts at a multiple of its alignment, even one that has no contents there.
pub(super) fn check_file_size(image: &Image<'_>) -> Result<(), Error> {
    let mut end = size_of::<elf::FileHeader64<Endianness>>() as u64;
    for section in image.sections() {
        end = end.next_multiple_of(section.align) + if section.kind.is_zeroed() { 0 } else { section.size };
        if end >= MAX_OBJECT_SIZE {
            return Err(Error::ObjectTooLarge(section.name.to_string()));
        }
    }
    Ok(())
}

fn add_section(object: &mut Object<'_>, section: &Section<'_>, symbols: &Symbols) -> Result<SectionId, Error> {
    let (kind, special_type) = match section.kind {
        SectionKind::Code => (object::SectionKind::Text, None),
        SectionKind::Constants => (object::SectionKind::ReadOnlyData, None),
        SectionKind::RelocatedConstants | SectionKind::Variables => (object::SectionKind::Data, None),
        SectionKind::Zeros => (object::SectionKind::UninitializedData, None),
        SectionKind::ThreadVariables => (object::SectionKind::Tls, None),
        SectionKind::ThreadZeros => (object::SectionKind::UninitializedTls, None),
        SectionKind::Constructors => (object::SectionKind::Data, Some(elf::SHT_INIT_ARRAY)),
        SectionKind::Destructors => (object::SectionKind::Data, Some(elf::SHT_FINI_ARRAY)),
    };
    let id = object.add_section(Vec::new(), table_string(&section.name)?, kind);
    if let Some(sh_type) = special_type {
        object.section_mut(id).flags = SectionFlags::Elf { sh_type, sh_flags: elf::SHF_ALLOC | elf::SHF_WRITE };
    }
    if let SectionFlags::Elf { sh_flags, .. } = object.section_flags_mut(id) {
        if section.is_retained(symbols) {
            *sh_flags |= elf::SHF_GNU_RETAIN;
        }
        if section.group.is_some() {
            *sh_flags |= elf::SHF_GROUP;
        }
    }
    Ok(id)
}

struct Writer<'i, 'm> {
    image: &'i Image<'m>,
    object: Object<'static>,
    sections: Vec<SectionId>,
    symbols: FxHashMap<Target, SymbolId>,
}

impl Writer<'_, '_> {
    fn fill_section(&mut self, index: usize, section: &Section<'_>) -> Result<(), Error> {
        let id = self.sections[index];
        if section.kind.is_zeroed() {
            self.object.append_section_bss(id, section.size, section.align);
            return Ok(());
        }
        let mut bytes = vec![0; section.size as usize];
        section.write(&mut bytes);
        let mut for_linker = Vec::new();
        self.image.for_each_reference(section, |reference| match self.distance_within(index, &reference) {
            Some(distance) => bytes[reference.offset as usize..][..4].copy_from_slice(&distance.to_le_bytes()),
            None => for_linker.push(reference),
        });
        self.object.set_section_data(id, bytes, section.align);
        for_linker.into_iter().try_for_each(|reference| self.relocate(id, reference))
    }

    /// The value of a relative field whose target is in the same section, and cannot be replaced by any linker.
    fn distance_within(&self, section: usize, reference: &Reference) -> Option<i32> {
        let (Some(RelocationKind::Call | RelocationKind::Relative), Referent::Named(target)) =
            (reference.kind, reference.to)
        else {
            return None;
        };
        let place = self.image.definition(target)?.place;
        let is_final = match target {
            Target::Symbol(id) => self.image.symbols[id].is_local() && !image::is_weak(&self.image.symbols[id]),
            Target::Routine(_) => true,
        };
        let distance = place.offset.wrapping_add_signed(reference.addend).wrapping_sub(reference.offset) as i64;
        distance.try_into().ok().filter(|_| is_final && place.section == section)
    }

    fn add_groups(&mut self) -> Result<(), Error> {
        let mut groups = IndexMap::<&str, Vec<SectionId>, FxBuildHasher>::default();
        for (section, &id) in self.image.sections().zip(&self.sections) {
            section.group.into_iter().for_each(|group| groups.entry(group).or_default().push(id));
        }
        for (name, sections) in groups {
            // A group takes its name from a symbol, which is made up if no member has that name.
            let symbols = self.image.symbols;
            let symbol = match symbols.find(name).filter(|&symbol| symbols.group_of(symbol) == Some(name)) {
                Some(member) => self.symbol(Target::Symbol(member))?,
                None => self.object.add_symbol(write::Symbol {
                    name: table_string(name)?,
                    value: 0,
                    size: 0,
                    kind: object::SymbolKind::Label,
                    scope: SymbolScope::Compilation,
                    weak: false,
                    section: SymbolSection::Section(sections[0]),
                    flags: SymbolFlags::None,
                }),
            };
            self.object.add_comdat(write::Comdat { kind: object::ComdatKind::Any, symbol, sections });
        }
        Ok(())
    }

    fn add_unwind_table(&mut self) -> Result<(), Error> {
        let (bytes, references) = unwind::unwind_table(self.image);
        let id = self.object.add_section(Vec::new(), b".eh_frame".to_vec(), object::SectionKind::ReadOnlyData);
        self.object.set_section_data(id, bytes, unwind::ALIGN);
        references.into_iter().try_for_each(|reference| self.relocate(id, reference))
    }

    fn add_line_information(&mut self) -> Result<(), Error> {
        let sections = Dwarf::new(self.image, Distances::Known).sections;
        let mut ids = FxHashMap::default();
        for section in &sections {
            let kind = if section.is_strings() { object::SectionKind::DebugString } else { object::SectionKind::Debug };
            ids.insert(section.id, self.object.add_section(Vec::new(), section.id.name().into(), kind));
        }
        for section in sections {
            let id = ids[&section.id];
            self.object.set_section_data(id, section.bytes, 1);
            for Field { offset, value } in section.fields {
                let (target, addend, r_type) = match value {
                    FieldValue::Code { place, .. } => (self.sections[place.section], place.offset, elf::R_X86_64_64),
                    FieldValue::Offset(target, offset) => (ids[&target], offset.into(), elf::R_X86_64_32),
                };
                let (symbol, flags) = (self.object.section_symbol(target), RelocationFlags::Elf { r_type });
                let relocation = write::Relocation { offset: offset as u64, symbol, addend: addend as i64, flags };
                self.object.add_relocation(id, relocation).map_err(object_error)?;
            }
        }
        Ok(())
    }

    fn relocate(&mut self, section: SectionId, Reference { offset, kind, to, addend }: Reference) -> Result<(), Error> {
        let (symbol, addend) = match to {
            Referent::Named(target) => (self.symbol(target)?, addend),
            Referent::Place(Place { section, offset }) => {
                (self.object.section_symbol(self.sections[section]), addend.wrapping_add_unsigned(offset))
            }
        };
        let r_type = match kind {
            None => elf::R_X86_64_64,
            Some(RelocationKind::Relative) => elf::R_X86_64_PC32,
            Some(RelocationKind::Call) => elf::R_X86_64_PLT32,
            Some(RelocationKind::Got) => elf::R_X86_64_REX_GOTPCRELX,
            Some(RelocationKind::GotDistance) => elf::R_X86_64_GOTPCREL,
            Some(RelocationKind::TlsInitialExec) => elf::R_X86_64_GOTTPOFF,
            Some(RelocationKind::TlsGeneralDynamic) => elf::R_X86_64_TLSGD,
        };
        let relocation = write::Relocation { offset, symbol, addend, flags: RelocationFlags::Elf { r_type } };
        self.object.add_relocation(section, relocation).map_err(object_error)
    }

    /// Adds a symbol when it is first needed, so that a declaration which nothing uses asks nothing of the linker.
    fn symbol(&mut self, target: Target) -> Result<SymbolId, Error> {
        if let Some(&known) = self.symbols.get(&target) {
            return Ok(known);
        }
        let id = self.object.add_symbol(self.describe(target)?);
        self.symbols.insert(target, id);
        Ok(id)
    }

    fn describe(&self, target: Target) -> Result<write::Symbol, Error> {
        let definition = self.image.definition(target);
        let data = match target {
            Target::Symbol(id) => Some(&self.image.symbols[id]),
            Target::Routine(_) => None,
        };
        let common = data.and_then(|data| Some((u64::from(data.align), image::common_size(data)?)));
        let (section, value, size) = match (definition, common) {
            (Some(at), _) => (SymbolSection::Section(self.sections[at.place.section]), at.place.offset, at.size),
            (None, Some((align, size))) => (SymbolSection::Common, align, size),
            (None, None) => (SymbolSection::Undefined, 0, 0),
        };
        let st_type = match definition {
            _ if data.is_some_and(|data| data.thread_local) => elf::STT_TLS,
            Some(_) if data.is_some_and(image::is_indirect) => elf::STT_GNU_IFUNC,
            Some(definition) if definition.is_code => elf::STT_FUNC,
            None if common.is_none() => elf::STT_NOTYPE,
            _ => elf::STT_OBJECT,
        };
        let is_internal = definition.is_some() && data.is_none_or(|data| data.linkage == Linkage::Internal);
        let weak = data.is_some_and(image::is_weak);
        let st_bind = match (is_internal, weak) {
            (true, _) => elf::STB_LOCAL,
            (false, true) => elf::STB_WEAK,
            (false, false) => elf::STB_GLOBAL,
        };
        let visibility = match data.map(|data| data.visibility).unwrap_or_default() {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        Ok(write::Symbol {
            name: table_string(self.image.name(target))?,
            value,
            size,
            kind: object::SymbolKind::Unknown,
            scope: if is_internal { SymbolScope::Compilation } else { SymbolScope::Dynamic },
            weak,
            section,
            flags: SymbolFlags::Elf { st_info: elf::SymbolInfo::new(st_bind, st_type), st_other: visibility.into() },
        })
    }
}

/// A name for a string table, where a zero byte would end it.
fn table_string(name: &str) -> Result<Vec<u8>, Error> {
    if name.contains('\0') { Err(Error::BadName(name.into())) } else { Ok(name.into()) }
}

pub(super) fn object_error(error: write::Error) -> Error {
    Error::Object(error.to_string())
}
