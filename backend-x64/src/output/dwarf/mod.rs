//! DWARF 5 for the functions that have line information: their lines, their names and the calls inlined into them.
//!
//! What is written follows the order of the code, so it does not depend on how scopes and locations are numbered.

mod frames;
mod rows;
mod unit;

pub(super) use rows::{Row, rows};

use super::CompiledFunction;
use super::image::section::Content;
use super::image::{Image, Place};
use super::relocating::RelocatingWriter;
use gimli::SectionId;
use gimli::write::{Relocation, RelocationTarget, Sections};
use rivus_ir_cfg::{File, Symbol};
use rustc_hash::FxHashMap;

/// What is known of the distances within a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Distances {
    /// They are final.
    Known,
    /// An assembler may change them. Each address is then a field of its own, and the table of lines is left empty, for
    /// the assembler to fill from directives.
    LeftToAssembler,
}

/// The debugging sections of a module. There are none unless a function has line information.
#[derive(Default)]
pub(super) struct Dwarf {
    pub sections: Vec<DebugSection>,
    /// Only if the table of lines is left to an assembler.
    pub files: Files,
}

/// The files of the table of lines, which the other sections name by number.
#[derive(Default)]
pub(super) struct Files {
    /// The directory and the name of each.
    pub paths: Vec<[Vec<u8>; 2]>,
    pub numbers: FxHashMap<File, u32>,
}

pub(super) struct DebugSection {
    pub id: SectionId,
    pub bytes: Vec<u8>,
    /// Sorted by offset. Their bytes are zero.
    pub fields: Vec<Field>,
}

/// Bytes that depend on where something else is.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub offset: usize,
    pub value: FieldValue,
}

#[derive(Clone, Copy)]
pub(super) enum FieldValue {
    /// The 64-bit address of an offset in a function, which is also given as a place. It means this very code, even if
    /// the linker prefers another definition of the symbol.
    Code { function: Symbol, offset: u32, place: Place },
    /// A 32-bit offset into another debugging section.
    Offset(SectionId, u32),
}

impl Dwarf {
    pub fn new(image: &Image<'_>, distances: Distances) -> Dwarf {
        if image.symbols.sources.is_empty() {
            return Dwarf::default();
        }
        let functions = described_functions(image);
        if functions.is_empty() {
            return Dwarf::default();
        }
        let (mut unit, files) = unit::describe(image.symbols, functions.iter().map(|it| it.0), distances);
        let mut written = Sections::new(RelocatingWriter::new());
        unit.write(&mut written).expect("ranges are not empty, and each reference is to an entry of the unit");

        let field = |Relocation { offset, target, addend, .. }| {
            let value = match target {
                RelocationTarget::Section(section) => FieldValue::Offset(section, addend as u32),
                RelocationTarget::Symbol(index) => {
                    let (function, start) = functions[index];
                    let place = Place { offset: start.offset + addend as u64, ..start };
                    FieldValue::Code { function: function.symbol, offset: addend as u32, place }
                }
            };
            Field { offset, value }
        };
        let mut sections = Vec::new();
        let Ok(()) = written.for_each_mut(|id, writer| {
            let (mut bytes, mut relocations) = (writer.bytes.take(), std::mem::take(&mut writer.relocations));
            relocations.sort_by_key(|relocation| relocation.offset);
            if !bytes.is_empty() {
                if id == SectionId::DebugLine && distances == Distances::LeftToAssembler {
                    (bytes, relocations) = Default::default();
                }
                sections.push(DebugSection { id, bytes, fields: relocations.into_iter().map(field).collect() });
            }
            Ok::<(), std::convert::Infallible>(())
        });
        Dwarf { sections, files }
    }
}

impl DebugSection {
    /// Whether it holds only strings, of which the linker may keep one copy each.
    pub fn is_strings(&self) -> bool {
        self.id == SectionId::DebugStr
    }

    /// The contents, for code whose addresses are known, in a file that has no other debugging sections.
    pub fn resolved(mut self, address_of: impl Fn(Place) -> usize) -> Vec<u8> {
        for Field { offset, value } in self.fields {
            let mut put = |bytes: &[u8]| self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
            match value {
                FieldValue::Code { place, .. } => put(&address_of(place).to_le_bytes()),
                FieldValue::Offset(_, offset) => put(&offset.to_le_bytes()),
            }
        }
        self.bytes
    }
}

fn described_functions<'m>(image: &Image<'m>) -> Vec<(&'m CompiledFunction, Place)> {
    let items = image.sections().enumerate().flat_map(|(index, it)| it.items.iter().map(move |item| (index, item)));
    let functions = items.filter_map(|(section, item)| match item.content {
        Content::Function(function) => Some((function, Place { section, offset: item.offset })),
        _ => None,
    });
    functions.filter(|(function, _)| function.has_lines()).collect()
}
