//! Lays a module out in memory and fills in its references.
//!
//! The mapping holds code and stubs; then constants, the offset table, the unwind table and the first contents of
//! thread-locals; then variables. Each of the three starts on a page of its own.

use super::host::{HostSymbol, HostSymbols, STUB_SIZE};
use super::memory::{Access, Memory, PAGE};
use super::thread_local::{self, ThreadStorage, Variable};
use crate::output::builtin::assemble;
use crate::output::image::{self, Commons, Image, MAX_SIZE, Place, Reference, Referent};
use crate::output::section::{Section, SectionKind};
use crate::output::{CompiledFunction, Error, RelocationKind, Target, unwind};
use dynasmrt::{DynasmApi, dynasm};
use indexmap::{IndexMap, IndexSet};
use rivus_ir_cfg::{Routine, Symbols};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ffi::CString;
use std::ops::Range;
use std::sync::Arc;

/// A module in memory. Every `usize` is an address.
#[derive(Debug)]
pub(super) struct Linked {
    pub memory: Memory,
    pub addresses: FxHashMap<Box<str>, usize>,
    pub unwind_table: usize,
    /// The resolver of each indirect function, and the variable through which its stub jumps.
    pub resolvers: Vec<(usize, usize)>,
    /// In the order that they run.
    pub constructors: Vec<usize>,
    /// In the reverse of the order that they run.
    pub destructors: Vec<usize>,
    /// What entries of the offset table point to.
    _thread_variables: Vec<Variable>,
}

pub(super) fn link(symbols: &Symbols, functions: &[CompiledFunction], host: &HostSymbols) -> Result<Linked, Error> {
    let image = Image::new(symbols, functions, Commons::Allocated)?;
    let needs = Needs::of(&image, host)?;
    let (unwind_table, unwind_references) = unwind::unwind_table(&image);
    let layout = Layout::new(&image, &needs, unwind_table.len())?;
    let mut linker = Linker { memory: Memory::new(layout.size, layout.align)?, image: &image, needs, layout };

    let resolvers = linker.write_stubs();
    let thread_variables = linker.write_offset_table()?;
    for (index, section) in image.sections().enumerate().filter(|(_, section)| !section.kind.is_zeroed()) {
        let start = linker.layout.sections[index];
        section.write(linker.memory.bytes(start, section.size as usize));
        let mut outcome = Ok(());
        image.for_each_reference(section, |reference| {
            if let Err(error) = linker.fill_in(start, reference) {
                outcome = Err(error);
            }
        });
        outcome?;
    }
    linker.memory.write(linker.layout.unwind_table, &unwind_table);
    unwind_references.into_iter().try_for_each(|reference| linker.fill_in(linker.layout.unwind_table, reference))?;

    let constructors = linker.initializers(SectionKind::Constructors);
    let destructors = linker.initializers(SectionKind::Destructors);
    let addresses = (symbols.iter().filter(|(_, symbol)| !symbol.thread_local))
        .filter_map(|(id, symbol)| {
            Some((
                symbol.name().into(),
                image.definition(Target::Symbol(id)).map(|_| linker.address_of(Target::Symbol(id)))?,
            ))
        })
        .collect();
    let Linker { mut memory, layout, .. } = linker;
    layout.segments.into_iter().try_for_each(|(pages, access)| memory.protect(pages, access))?;
    let unwind_table = memory.address() + layout.unwind_table;
    Ok(Linked {
        memory,
        addresses,
        unwind_table,
        resolvers,
        constructors,
        destructors,
        _thread_variables: thread_variables,
    })
}

/// A target whose address the module's sections do not give.
#[derive(Clone, Copy)]
enum Import {
    Host(HostSymbol),
    /// `__start_NAME` or `__stop_NAME`, which a linker defines for each section.
    SectionBound(Place),
    /// An indirect function, by the place of its resolver.
    Indirect(Place),
}

/// What the references of a module need besides its own sections.
#[derive(Default)]
struct Needs {
    /// Each has a stub. Indirect functions come first.
    imports: IndexMap<Target, Import, FxBuildHasher>,
    /// Each has an entry in the offset table.
    indirect: IndexSet<Target, FxBuildHasher>,
}

impl Needs {
    fn of(image: &Image<'_>, host: &HostSymbols) -> Result<Needs, Error> {
        let mut needs = Needs::default();
        let mut unresolved = IndexSet::<_, FxBuildHasher>::default();
        for (id, _) in image.symbols.iter().filter(|(_, symbol)| image::is_indirect(symbol)) {
            let target = Target::Symbol(id);
            needs.imports.extend(image.definition(target).map(|resolver| (target, Import::Indirect(resolver.place))));
        }
        for section in image.sections() {
            image.for_each_reference(section, |reference| {
                let Referent::Named(target) = reference.to else { return };
                if matches!(reference.kind, Some(RelocationKind::Got | RelocationKind::TlsGeneralDynamic)) {
                    needs.indirect.insert(target);
                }
                if image.definition(target).is_none() && !needs.imports.contains_key(&target) {
                    match find_import(image, host, target) {
                        Some(import) => drop(needs.imports.insert(target, import)),
                        None => drop(unresolved.insert(image.name(target))),
                    }
                }
            });
        }
        if unresolved.is_empty() {
            Ok(needs)
        } else {
            Err(Error::Unresolved(unresolved.into_iter().map(String::from).collect()))
        }
    }
}

fn find_import(image: &Image<'_>, host: &HostSymbols, target: Target) -> Option<Import> {
    let name = image.name(target);
    if name == Routine::TlsGetAddr.name() {
        return Some(Import::Host(HostSymbol::Address(thread_local::address_of as *const () as usize)));
    }
    let section_bound = || {
        let (wanted, is_end) =
            name.strip_prefix("__start_").zip(Some(false)).or(name.strip_prefix("__stop_").zip(Some(true)))?;
        let (section, found) = image.sections().enumerate().find(|(_, section)| section.name == wanted)?;
        Some(Import::SectionBound(Place { section, offset: if is_end { found.size } else { 0 } }))
    };
    let is_routine = Routine::ALL.iter().any(|routine| routine.name() == name);
    let may_be_null = matches!(target, Target::Symbol(id) if image::is_weak(&image.symbols[id]));
    section_bound()
        .or_else(|| host.find(name, is_routine).or(may_be_null.then_some(HostSymbol::Address(0))).map(Import::Host))
}

/// Offsets into the mapping.
#[derive(Default)]
struct Layout {
    size: usize,
    align: usize,
    segments: Vec<(Range<usize>, Access)>,
    sections: Vec<usize>,
    stubs: usize,
    offset_table: usize,
    unwind_table: usize,
    thread_template: Range<usize>,
    /// What resolvers choose, by import.
    choices: usize,
}

impl Layout {
    fn new(image: &Image<'_>, needs: &Needs, unwind_size: usize) -> Result<Layout, Error> {
        use SectionKind::*;
        let align = image.sections().map(|section| section.align as usize).fold(PAGE, usize::max);
        let mut layout = Layout { align, sections: vec![0; image.sections().count()], ..Layout::default() };

        layout.place(image, &[Code]);
        layout.stubs = layout.reserve(needs.imports.len() * STUB_SIZE, STUB_SIZE);
        layout.end_segment(Access::Execute);

        layout.place(image, &[Constants, RelocatedConstants, Constructors, Destructors]);
        layout.offset_table = layout.reserve(needs.indirect.len() * 8, 8);
        // A zero length ends the table.
        layout.unwind_table = layout.reserve(unwind_size + 4, unwind::ALIGN as usize);
        let start = layout.reserve(0, thread_alignment(image));
        layout.place(image, &[ThreadVariables, ThreadZeros]);
        layout.thread_template = start..layout.size;
        layout.end_segment(Access::Read);

        layout.place(image, &[Variables, Zeros]);
        let indirect_functions = needs.imports.values().take_while(|import| matches!(import, Import::Indirect(_)));
        layout.choices = layout.reserve(indirect_functions.count() * 8, 8);
        layout.end_segment(Access::Write);
        if layout.size as u64 > MAX_SIZE { Err(Error::TooLarge) } else { Ok(layout) }
    }

    fn place(&mut self, image: &Image<'_>, kinds: &[SectionKind]) {
        for (index, section) in image.sections().enumerate().filter(|(_, section)| kinds.contains(&section.kind)) {
            self.sections[index] = self.reserve(section.size as usize, section.align as usize);
        }
    }

    fn reserve(&mut self, size: usize, align: usize) -> usize {
        let start = self.size.next_multiple_of(align);
        self.size = start + size;
        start
    }

    fn end_segment(&mut self, access: Access) {
        let start = self.segments.last().map_or(0, |(pages, _)| pages.end);
        let end = self.reserve(0, PAGE);
        self.segments.push((start..end, access));
    }
}

fn thread_alignment(image: &Image<'_>) -> usize {
    let sections = image.sections().filter(|section| section.kind.is_thread_local());
    sections.map(|section| section.align as usize).fold(1, usize::max)
}

struct Linker<'i, 'm> {
    image: &'i Image<'m>,
    needs: Needs,
    layout: Layout,
    memory: Memory,
}

impl Linker<'_, '_> {
    /// Returns [`Linked::resolvers`].
    fn write_stubs(&mut self) -> Vec<(usize, usize)> {
        let mut resolvers = Vec::new();
        for (index, import) in self.needs.imports.values().enumerate() {
            let stub = match *import {
                Import::Host(symbol) => symbol.stub(self.memory.address()),
                Import::Indirect(resolver) => {
                    let choice = self.memory.address() + self.layout.choices + index * 8;
                    resolvers.push((self.address_at(resolver), choice));
                    assemble(|code| dynasm!(code; .arch x64; mov r11, QWORD choice as i64; jmp QWORD [r11]))
                }
                Import::SectionBound(_) => continue,
            };
            self.memory.write(self.layout.stubs + index * STUB_SIZE, &stub);
        }
        resolvers
    }

    /// Gives each entry its target's address, or, for a thread-local, that of one of the returned descriptions.
    fn write_offset_table(&mut self) -> Result<Vec<Variable>, Error> {
        let Range { start, end } = self.layout.thread_template;
        let template = self.memory.address() + start..self.memory.address() + end;
        let has_storage = self.image.sections().any(|section| section.kind.is_thread_local());
        let storage = has_storage.then(|| ThreadStorage::new(template.clone(), thread_alignment(self.image)));
        let storage = storage.transpose()?.map(Arc::new);

        // With room for all, none of them moves.
        let mut variables = Vec::with_capacity(self.needs.indirect.len());
        for (index, &target) in self.needs.indirect.iter().enumerate() {
            let mut entry = self.address_of(target);
            if matches!(target, Target::Symbol(id) if self.image.symbols[id].thread_local) {
                let name = self.image.name(target);
                variables.push(match (&storage, self.image.definition(target)) {
                    (Some(storage), Some(_)) => Variable::Own(storage.clone(), entry - template.start),
                    _ => Variable::Host(CString::new(name).map_err(|_| Error::BadName(name.into()))?),
                });
                entry = &raw const variables[variables.len() - 1] as usize;
            }
            self.memory.write(self.layout.offset_table + index * 8, &entry.to_le_bytes());
        }
        Ok(variables)
    }

    /// Writes a reference of the section that starts at this offset.
    fn fill_in(&mut self, section: usize, reference: Reference) -> Result<(), Error> {
        use RelocationKind::*;
        let field = section + reference.offset as usize;
        let needs_linker = |target| Error::NeedsLinker(self.image.name(target).into());
        let address = match (reference.kind, reference.to) {
            (_, Referent::Place(place)) => self.address_at(place),
            (None | Some(Relative), Referent::Named(target)) => self.address_of(target),
            (Some(Call), Referent::Named(target)) => match self.needs.imports.get_full(&target) {
                Some((index, _, Import::Host(_))) => self.stub(index),
                _ => self.address_of(target),
            },
            (Some(Got | TlsGeneralDynamic), Referent::Named(target)) => {
                let index = self.needs.indirect.get_index_of(&target).expect("it was counted");
                self.memory.address() + self.layout.offset_table + index * 8
            }
            (Some(TlsLocalExec | TlsInitialExec), Referent::Named(target)) => return Err(needs_linker(target)),
        };
        let address = (address as i64).wrapping_add(reference.addend);
        if reference.kind.is_none() {
            self.memory.write(field, &address.to_le_bytes());
            return Ok(());
        }
        let distance =
            i32::try_from(address - (self.memory.address() + field) as i64).map_err(|_| match reference.to {
                Referent::Named(target) if self.needs.imports.contains_key(&target) => needs_linker(target),
                _ => Error::TooLarge,
            })?;
        self.memory.write(field, &distance.to_le_bytes());
        Ok(())
    }

    /// The entries of the arrays of one kind, as a linker orders them.
    fn initializers(&mut self, kind: SectionKind) -> Vec<usize> {
        let mut arrays: Vec<(usize, &Section<'_>)> =
            self.image.sections().enumerate().filter(|(_, section)| section.kind == kind).collect();
        arrays.sort_by_key(|(_, section)| section.priority());
        let mut entries = Vec::new();
        for (index, section) in arrays {
            let (words, _) = self.memory.bytes(self.layout.sections[index], section.size as usize).as_chunks();
            entries.extend(words.iter().map(|&word| usize::from_le_bytes(word)));
        }
        entries
    }

    fn address_of(&self, target: Target) -> usize {
        match self.needs.imports.get_full(&target) {
            Some((index, _, Import::Host(symbol))) => symbol.address(self.memory.address()).unwrap_or(self.stub(index)),
            Some((index, _, Import::Indirect(_))) => self.stub(index),
            Some((_, _, &Import::SectionBound(place))) => self.address_at(place),
            None => self.address_at(self.image.definition(target).expect("what is not imported is defined").place),
        }
    }

    fn address_at(&self, place: Place) -> usize {
        (self.memory.address() + self.layout.sections[place.section]).wrapping_add(place.offset as usize)
    }

    fn stub(&self, import: usize) -> usize {
        self.memory.address() + self.layout.stubs + import * STUB_SIZE
    }
}
