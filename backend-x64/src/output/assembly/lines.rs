//! Line information as assembly: directives for the lines, and the other debugging sections as data.

use super::Printer;
use super::names::{plus, string_literal};
use crate::output::dwarf::{DebugSection, Distances, Dwarf, Field, FieldValue, Files, Row};
use gimli::SectionId;
use rivus_ir_cfg::Symbol;
use rustc_hash::FxHashMap;

/// What the code must say, for the sake of the debugging sections.
#[derive(Default)]
pub struct LineDirectives {
    files: Files,
    /// The offsets in each function that need a label.
    labels: FxHashMap<Symbol, Vec<u32>>,
    /// Whether the last directive has left `is_stmt` off.
    is_within_statement: bool,
}

impl LineDirectives {
    pub fn labels_in(&self, function: Symbol) -> &[u32] {
        self.labels.get(&function).map_or(&[], Vec::as_slice)
    }
}

impl Printer<'_, '_> {
    /// Declares the files, and gives the sections that are to follow the code.
    pub(super) fn start_lines(&mut self, distances: Distances) -> Vec<DebugSection> {
        let Dwarf { sections, files } = Dwarf::new(self.image, distances);
        for (number, [directory, name]) in files.paths.iter().enumerate() {
            put!(self, "\t.file {number} {} {}", string_literal(directory), string_literal(name));
        }
        self.lines.files = files;
        for field in sections.iter().flat_map(|section| &section.fields) {
            if let (FieldValue::Code { function, offset, .. }, Distances::LeftToAssembler) = (field.value, distances) {
                self.lines.labels.entry(function).or_default().push(offset);
            }
        }
        sections
    }

    pub(super) fn line_directive(&mut self, &Row { location, is_statement, ends_prologue, .. }: &Row) {
        let file = self.lines.files.numbers[&location.file];
        let prologue = if ends_prologue { " prologue_end" } else { "" };
        let statement = match (std::mem::replace(&mut self.lines.is_within_statement, !is_statement), is_statement) {
            (true, true) => " is_stmt 1",
            (false, false) => " is_stmt 0",
            _ => "",
        };
        put!(self, "\t.loc {file} {} {}{prologue}{statement}", location.line, location.column);
    }

    pub(super) fn debug_section(&mut self, section: &DebugSection, distances: Distances) {
        let (flags, entry_size) = if section.is_strings() { ("MS", ",1") } else { ("", "") };
        put!(self, "\n\t.section {},\"{flags}\",@progbits{entry_size}", section.id.name());
        put!(self, "{}:", self.start_of(section.id));
        let mut printed = 0;
        for &Field { offset, value } in &section.fields {
            self.bytes(&section.bytes[printed..offset]);
            let (directive, size, label, addend) = match value {
                FieldValue::Offset(section, offset) => ("long", 4, self.start_of(section), offset),
                FieldValue::Code { function, offset, .. } => match distances {
                    Distances::Known => ("quad", 8, self.labels.at(function, 0), offset),
                    Distances::LeftToAssembler => ("quad", 8, self.labels.at(function, offset), 0),
                },
            };
            put!(self, "\t.{directive} {label}{}", plus(addend.into()));
            printed = offset + size;
        }
        self.bytes(&section.bytes[printed..]);
    }

    fn start_of(&self, section: SectionId) -> String {
        self.labels.named(section.name().trim_start_matches('.'))
    }
}
