//! The entries and the line program of a module's one compilation unit.

use super::frames::{Frame, frames};
use super::{Distances, Files, Row, rows};
use crate::output::CompiledFunction;
use cranelift_entity::SecondaryMap;
use gimli::write::{
    Address, AttributeValue, DwarfUnit, FileId, LineProgram, LineString, Range, RangeList, UnitEntryId,
};
use gimli::{DwAt, Encoding, Format, LineEncoding};
use rivus_ir_cfg::{File, Linkage, Location, Scope, ScopeKind, SourceLanguage, Sources, Symbols};
use rustc_hash::FxHashMap;
use std::ops;

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 5, address_size: 8 };

/// The unit, and the files that it lists. An address in it is an offset in the function of that index.
pub fn describe<'f>(
    symbols: &Symbols,
    functions: impl Iterator<Item = &'f CompiledFunction>,
    distances: Distances,
) -> (DwarfUnit, Files) {
    let mut unit = Unit::new(&symbols.sources, distances);
    let mut all_code = Vec::new();
    for (index, function) in functions.enumerate() {
        let rows = rows(function);
        unit.function = index;
        unit.add_lines(&rows, function.code_size);
        let entry = unit.add_scope(rows[0].location.scope);
        if symbols[function.symbol].linkage != Linkage::Internal {
            unit.set(entry, gimli::DW_AT_external, AttributeValue::FlagPresent);
        }
        unit.set_extent(entry, 0..function.code_size);
        unit.add_frames(entry, &frames(function, &rows));
        all_code.push(unit.range(0..function.code_size));
    }
    let root = unit.dwarf.unit.root();
    unit.set(root, gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
    unit.set_ranges(root, all_code);
    let files = if distances == Distances::LeftToAssembler { unit.list_files() } else { Files::default() };
    (unit.dwarf, files)
}

struct Unit<'s> {
    sources: &'s Sources,
    distances: Distances,
    dwarf: DwarfUnit,
    files: SecondaryMap<File, Option<FileId>>,
    /// The entry of each namespace, and the abstract one of each function that was inlined.
    shared_entries: SecondaryMap<Scope, Option<UnitEntryId>>,
    /// The index of the function that is being described.
    function: usize,
}

impl<'s> Unit<'s> {
    fn new(sources: &'s Sources, distances: Distances) -> Unit<'s> {
        let (first, mut dwarf) = (File::FIRST, DwarfUnit::new(ENCODING));
        let (directory, name) = (&sources[first].directory, &sources[first].name);
        dwarf.unit.line_program =
            LineProgram::new(ENCODING, LineEncoding::default(), path(directory), None, path(name), None);
        let (files, shared_entries) = Default::default();
        let mut unit = Unit { sources, distances, dwarf, files, shared_entries, function: 0 };
        unit.file(first);

        let root = unit.dwarf.unit.root();
        let language = match sources.language {
            SourceLanguage::C => gimli::DW_LANG_C11,
            SourceLanguage::Cpp => gimli::DW_LANG_C_plus_plus_14,
            SourceLanguage::Rust => gimli::DW_LANG_Rust,
        };
        unit.set_text(root, gimli::DW_AT_producer, concat!("Rivus ", env!("CARGO_PKG_VERSION")).as_bytes());
        unit.set(root, gimli::DW_AT_language, AttributeValue::Language(language));
        unit.set_text(root, gimli::DW_AT_name, name);
        unit.set_text(root, gimli::DW_AT_comp_dir, directory);
        unit
    }

    /// Each function is a sequence of its own, since a linker may drop or move it.
    fn add_lines(&mut self, rows: &[Row], size: u32) {
        let start = self.address(0);
        self.dwarf.unit.line_program.begin_sequence(Some(start));
        for &Row { offset, location, is_statement, ends_prologue } in rows {
            let file = self.file(location.file);
            let row = self.dwarf.unit.line_program.row();
            (row.address_offset, row.file) = (offset.into(), file);
            (row.line, row.column) = (location.line.into(), location.column.into());
            (row.is_statement, row.prologue_end) = (is_statement, ends_prologue);
            self.dwarf.unit.line_program.generate_row();
        }
        self.dwarf.unit.line_program.end_sequence(size.into());
    }

    fn add_frames(&mut self, function: UnitEntryId, frames: &[Frame]) {
        let mut entries = Vec::with_capacity(frames.len());
        for &Frame { parent, callee, call: Location { file, line, column, .. }, ref ranges } in frames {
            let (origin, file) = (self.shared_entry(callee), self.file(file));
            let parent = parent.map_or(function, |index| entries[index]);
            let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_inlined_subroutine);
            self.dwarf.unit.get_mut(entry).reserve(6);
            self.set(entry, gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
            match (&ranges[..], self.distances) {
                ([only], _) => self.set_extent(entry, only.clone()),
                (_, Distances::LeftToAssembler) => {
                    self.set_ranges(entry, ranges.iter().map(|range| self.range(range.clone())).collect())
                }
                (_, Distances::Known) => {
                    let pairs =
                        ranges.iter().map(|it| Range::OffsetPair { begin: it.start.into(), end: it.end.into() });
                    let base = Range::BaseAddress { address: self.address(0) };
                    self.set_ranges(entry, std::iter::once(base).chain(pairs).collect())
                }
            }
            self.set(entry, gimli::DW_AT_call_file, AttributeValue::FileIndex(Some(file)));
            self.set(entry, gimli::DW_AT_call_line, AttributeValue::Udata(line.into()));
            self.set(entry, gimli::DW_AT_call_column, AttributeValue::Udata(column.into()));
            entries.push(entry);
        }
    }

    fn shared_entry(&mut self, scope: Scope) -> UnitEntryId {
        if let Some(entry) = self.shared_entries[scope] {
            return entry;
        }
        let entry = self.add_scope(scope);
        if self.sources[scope].kind != ScopeKind::Namespace {
            self.set(entry, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
        }
        self.shared_entries[scope] = Some(entry);
        entry
    }

    /// Adds an entry that names a scope, inside those of its namespaces.
    fn add_scope(&mut self, scope: Scope) -> UnitEntryId {
        let data = &self.sources[scope];
        let parent = data.parent.map_or(self.dwarf.unit.root(), |parent| self.shared_entry(parent));
        let tag = if data.kind == ScopeKind::Namespace { gimli::DW_TAG_namespace } else { gimli::DW_TAG_subprogram };
        let entry = self.dwarf.unit.add(parent, tag);
        self.set_text(entry, gimli::DW_AT_name, data.name.as_bytes());
        if let ScopeKind::Function { ref linkage_name, file, line } = data.kind {
            let file = self.file(file);
            self.set_text(entry, gimli::DW_AT_linkage_name, linkage_name.as_bytes());
            self.set(entry, gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
            self.set(entry, gimli::DW_AT_decl_line, AttributeValue::Udata(line.into()));
        }
        entry
    }

    fn file(&mut self, file: File) -> FileId {
        *self.files[file].get_or_insert_with(|| {
            let (data, lines) = (&self.sources[file], &mut self.dwarf.unit.line_program);
            let directory = match until_zero(&data.directory) {
                [] => lines.default_directory(),
                directory => lines.add_directory(path(directory)),
            };
            lines.add_file(path(&data.name), directory, None)
        })
    }

    fn list_files(&self) -> Files {
        let lines = &self.dwarf.unit.line_program;
        let text = |string| self.dwarf.get_line_string(string).to_vec();
        let paths = lines.files().map(|(_, name, directory)| [text(lines.get_directory(directory)), text(name)]);
        let numbers: FxHashMap<_, _> = lines.files().map(|(id, ..)| id).zip(0..).collect();
        let numbers = self.files.iter().filter_map(|(file, &id)| Some((file, numbers[&id?])));
        Files { paths: paths.collect(), numbers: numbers.collect() }
    }

    fn set_extent(&mut self, entry: UnitEntryId, code: ops::Range<u32>) {
        let end = match self.distances {
            Distances::Known => AttributeValue::Udata(code.len() as u64),
            Distances::LeftToAssembler => AttributeValue::Address(self.address(code.end)),
        };
        self.set(entry, gimli::DW_AT_low_pc, AttributeValue::Address(self.address(code.start)));
        self.set(entry, gimli::DW_AT_high_pc, end);
    }

    fn range(&self, code: ops::Range<u32>) -> Range {
        let begin = self.address(code.start);
        match self.distances {
            Distances::Known => Range::StartLength { begin, length: code.len() as u64 },
            Distances::LeftToAssembler => Range::StartEnd { begin, end: self.address(code.end) },
        }
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: Vec<Range>) {
        let list = self.dwarf.unit.ranges.add(RangeList(ranges));
        self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn address(&self, offset: u32) -> Address {
        Address::Symbol { symbol: self.function, addend: offset.into() }
    }

    /// An empty text is left out.
    fn set_text(&mut self, entry: UnitEntryId, name: DwAt, text: &[u8]) {
        if let text @ [_, ..] = until_zero(text) {
            let text = self.dwarf.strings.add(text);
            self.set(entry, name, AttributeValue::StringRef(text));
        }
    }

    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }
}

fn path(bytes: &[u8]) -> LineString {
    LineString::String(until_zero(bytes).into())
}

/// DWARF's strings end at a zero byte.
fn until_zero(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
