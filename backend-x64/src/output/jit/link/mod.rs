//! Links a module into memory: finds what it [`needs`], makes a [`layout`], and fills in its references.

mod layout;
mod needs;

use super::host::{HostSymbol, HostSymbols, STUB_SIZE};
use super::memory::{Access, Memory};
use super::thread_local::{ThreadStorage, Variable};
use crate::emit::ENDBR64;
use crate::output::builtin::assemble;
use crate::output::dwarf::{DebugSection, Distances, Dwarf};
use crate::output::image::section::{Section, SectionKind};
use crate::output::image::{Consumer, Image, MAX_SIZE, Place, Reference, Referent};
use crate::output::{CompiledFunction, Error, LiveSite, RelocationKind, Target, needs_assembler, unwind};
use dynasmrt::{DynasmApi, dynasm};
use indexmap::IndexMap;
use layout::{Layout, thread_alignment};
use needs::{Import, Needs, host_variable, is_thread_local};
use rivus_ir_cfg::{Symbol, Symbols};
use rustc_hash::FxBuildHasher;
use std::ops::Range;
use std::sync::Arc;

/// Where the parts of a loaded module are. Every `usize` is an address.
#[derive(Debug)]
pub(super) struct Linked {
    pub symbols: IndexMap<Box<str>, Placed, FxBuildHasher>,
    pub code: Range<usize>,
    pub unwind_table: Range<usize>,
    /// The name and contents of each section of line information.
    pub debug_sections: Vec<(&'static str, Vec<u8>)>,
    /// The resolver of each indirect function, and the variable through which its stub jumps.
    pub resolvers: Vec<(usize, usize)>,
    /// In the order that they run.
    pub constructors: Vec<usize>,
    /// In the reverse of the order that they run.
    pub destructors: Vec<usize>,
    /// By the address that each call returns to.
    pub live_sites: Vec<(usize, Arc<LiveSite>)>,
    /// What entries of the offset table point to.
    pub thread_variables: Vec<Variable>,
}

impl Linked {
    /// The name and the code of each function.
    pub fn functions(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        let named = self.symbols.iter().filter(|(name, placed)| placed.is_code && !name.contains('\0'));
        named.map(|(name, placed)| (&**name, placed.extent.clone()))
    }
}

/// A symbol that the module defines.
#[derive(Debug)]
pub(super) struct Placed {
    /// What its name stands for.
    pub binding: Binding,
    /// Where this definition of it is.
    pub extent: Range<usize>,
    is_code: bool,
}

/// What code can reach a symbol by.
#[derive(Clone, Debug)]
pub(super) enum Binding {
    Address(usize),
    ThreadLocal(Variable),
}

/// What a module is linked against.
pub(super) struct Surroundings<'a> {
    pub host: &'a HostSymbols,
    /// Definitions of the module that its own references must not go to.
    pub replaced: Vec<(Symbol, Binding)>,
    /// Looks for a name in other modules.
    pub find: &'a mut dyn FnMut(&str) -> Option<Binding>,
}

/// Gives the memory, with its final permissions, and where the parts are in it.
pub(super) fn link(
    symbols: &Symbols,
    functions: &[CompiledFunction],
    surroundings: Surroundings<'_>,
) -> Result<(Memory, Linked), Error> {
    if needs_assembler(symbols, functions) {
        return Err(Error::NeedsAssembler);
    }
    let image = Image::new(symbols, functions, Consumer::Jit)?;
    let needs = Needs::of(&image, surroundings)?;
    let (unwind_table, unwind_references) = unwind::unwind_table(&image);
    let layout = Layout::new(&image, &needs, unwind_table.len())?;
    let memory = Memory::new(layout.size, layout.align)?;
    let in_memory = |offsets: Range<usize>| memory.address() + offsets.start..memory.address() + offsets.end;
    let has_thread_locals = image.sections().any(|section| section.kind.is_thread_local());
    let new_storage = || ThreadStorage::new(in_memory(layout.thread_template.clone()), thread_alignment(&image));
    let storage = has_thread_locals.then(new_storage).transpose()?.map(Arc::new);
    let code = in_memory(0..layout.offset_table);
    let unwind_extent = in_memory(layout.unwind_table..layout.unwind_table + unwind_table.len());
    let mut linker = Linker { memory, image: &image, needs, layout, storage };

    let resolvers = linker.write_stubs();
    let thread_variables = linker.write_offset_table()?;
    linker.write_sections()?;
    linker.memory.write(linker.layout.unwind_table, &unwind_table);
    unwind_references.into_iter().try_for_each(|reference| linker.fill_in(linker.layout.unwind_table, reference))?;

    let resolved = |section: DebugSection| (section.id.name(), section.resolved(|place| linker.address_at(place)));
    let linked = Linked {
        debug_sections: Dwarf::new(&image, Distances::Known).sections.into_iter().map(resolved).collect(),
        constructors: linker.initializers(SectionKind::Constructors),
        destructors: linker.initializers(SectionKind::Destructors),
        symbols: symbols.iter().filter_map(|(id, symbol)| Some((symbol.name().into(), linker.placed(id)?))).collect(),
        live_sites: functions.iter().flat_map(|function| linker.live_sites(function)).collect(),
        code,
        unwind_table: unwind_extent,
        resolvers,
        thread_variables,
    };
    let Linker { mut memory, layout, .. } = linker;
    let mut segments =
        layout.segments.into_iter().filter(|(pages, access)| !pages.is_empty() && *access != Access::Write);
    segments.try_for_each(|(pages, access)| memory.protect(pages, access))?;
    Ok((memory, linked))
}

struct Linker<'i, 'm> {
    image: &'i Image<'m>,
    needs: Needs,
    layout: Layout,
    memory: Memory,
    storage: Option<Arc<ThreadStorage>>,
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
                    assemble(|code| {
                        code.extend(ENDBR64);
                        dynasm!(code; .arch x64; mov r11, QWORD choice as i64; jmp QWORD [r11]);
                    })
                }
                Import::SectionBound(_) => continue,
            };
            self.memory.write(self.layout.stubs + index * STUB_SIZE, &stub);
        }
        resolvers
    }

    fn write_sections(&mut self) -> Result<(), Error> {
        let (image, mut outcome) = (self.image, Ok(()));
        for (index, section) in image.sections().enumerate().filter(|(_, section)| !section.kind.is_zeroed()) {
            let start = self.layout.sections[index];
            section.write(self.memory.bytes(start, section.size as usize));
            image.for_each_reference(section, |reference| {
                self.fill_in(start, reference).unwrap_or_else(|error| outcome = Err(error));
            });
        }
        outcome
    }

    /// Gives each entry its target's address, or, for a thread-local, that of one of the returned descriptions.
    fn write_offset_table(&mut self) -> Result<Vec<Variable>, Error> {
        // With room for all, none of them moves.
        let mut variables = Vec::with_capacity(self.needs.offset_table.len());
        for (index, &target) in self.needs.offset_table.iter().enumerate() {
            let mut entry = self.address_of(target);
            if is_thread_local(self.image, target) {
                variables
                    .push(self.loaded_variable(target).map_or_else(|| host_variable(self.image.name(target)), Ok)?);
                entry = &raw const variables[variables.len() - 1] as usize;
            }
            self.memory.write(self.layout.offset_table + index * 8, &entry.to_le_bytes());
        }
        Ok(variables)
    }

    /// The description of a thread-local that this module or another loaded one defines.
    fn loaded_variable(&self, target: Target) -> Option<Variable> {
        self.needs.thread_locals.get(&target).cloned().or_else(|| {
            let Place { section, offset } = self.image.definition(target)?.place;
            let offset =
                (self.layout.sections[section] - self.layout.thread_template.start).wrapping_add(offset as usize);
            Some(Variable::Own(self.storage.clone()?, offset))
        })
    }

    fn placed(&self, symbol: Symbol) -> Option<Placed> {
        let target = Target::Symbol(symbol);
        let definition = self.image.definition(target)?;
        let binding = match is_thread_local(self.image, target) {
            true => Binding::ThreadLocal(self.loaded_variable(target)?),
            false => Binding::Address(self.address_of(target)),
        };
        let start = self.address_at(definition.place);
        let is_code = definition.is_code && (self.layout.offset_table > start.wrapping_sub(self.memory.address()));
        Some(Placed { binding, extent: start..start.wrapping_add(definition.size as usize), is_code })
    }

    fn live_sites(&self, function: &CompiledFunction) -> impl Iterator<Item = (usize, Arc<LiveSite>)> {
        let start = self.image.definition(Target::Symbol(function.symbol)).map(|it| self.address_at(it.place));
        function.live_sites.iter().filter_map(move |site| Some((start? + site.offset as usize, Arc::new(site.clone()))))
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
                Some((_, _, &Import::Host(HostSymbol::Address(address)))) if self.reaches(address) => address,
                Some((index, _, Import::Host(_))) => self.stub(index),
                _ => self.address_of(target),
            },
            (Some(Got | GotDistance | TlsGeneralDynamic), Referent::Named(target)) => {
                let index = self.needs.offset_table.get_index_of(&target).expect("it was counted");
                self.memory.address() + self.layout.offset_table + index * 8
            }
            (Some(TlsInitialExec), Referent::Named(target)) => return Err(needs_linker(target)),
        };
        let address = (address as i64).wrapping_add(reference.addend);
        if reference.kind.is_none() {
            self.memory.write(field, &address.to_le_bytes());
            return Ok(());
        }
        let distance =
            i32::try_from(address.wrapping_sub((self.memory.address() + field) as i64)).map_err(
                |_| match reference.to {
                    Referent::Named(target) if self.needs.imports.contains_key(&target) => needs_linker(target),
                    _ => Error::TooLarge,
                },
            )?;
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

    /// Whether a call from anywhere in the module can go straight to an address.
    fn reaches(&self, address: usize) -> bool {
        (address.abs_diff(self.memory.address()) as u64).saturating_add(self.layout.size as u64) < MAX_SIZE
    }

    fn address_at(&self, place: Place) -> usize {
        (self.memory.address() + self.layout.sections[place.section]).wrapping_add(place.offset as usize)
    }

    fn stub(&self, import: usize) -> usize {
        self.memory.address() + self.layout.stubs + import * STUB_SIZE
    }
}
