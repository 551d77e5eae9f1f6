//! Gives every function and data object a place in a section, and lists the references among them.

mod groups;
pub(super) mod section;

use super::{CompiledFunction, Error, RelocationKind, Target, builtin};
use cranelift_entity::SecondaryMap;
use groups::Groups;
use indexmap::IndexMap;
use rivus_ir_cfg::{Initializer, Label, Linkage, Routine, Symbol, SymbolData, SymbolKind, Symbols};
use rustc_hash::{FxBuildHasher, FxHashMap};
use section::{Content, Item, Section, SectionKind};
use std::borrow::Cow;

/// The reach of a `rip`-relative operand.
pub(super) const MAX_SIZE: u64 = i32::MAX as u64;

/// A byte in a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub section: usize,
    pub offset: u64,
}

/// Where a symbol starts, and how long it is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Definition {
    pub place: Place,
    pub size: u64,
    pub is_code: bool,
}

/// Who takes the image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Consumer {
    /// It finds room for the common symbols, and picks one copy of each group.
    Linker,
    /// The common symbols need a place in the image, and groups mean nothing.
    Jit,
}

/// A field in a section that depends on an address.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reference {
    pub offset: u64,
    /// How code reaches the target, or `None` for a 64-bit address in data.
    pub kind: Option<RelocationKind>,
    pub to: Referent,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Referent {
    Named(Target),
    /// Exactly this place, even if the linker prefers another definition of the symbol around it.
    Place(Place),
}

/// A module, laid out.
pub(super) struct Image<'m> {
    pub symbols: &'m Symbols,
    sections: IndexMap<(Cow<'m, str>, Option<&'m str>), Section<'m>, FxBuildHasher>,
    groups: Option<Groups<'m>>,
    definitions: SecondaryMap<Symbol, Option<Definition>>,
    builtins: FxHashMap<Routine, Definition>,
    labels: FxHashMap<(Symbol, Label), u32>,
    /// Where the address of each personality is.
    pub personalities: IndexMap<Symbol, Place, FxBuildHasher>,
}

impl<'m> Image<'m> {
    pub fn new(
        symbols: &'m Symbols,
        functions: &'m [CompiledFunction],
        consumer: Consumer,
    ) -> Result<Image<'m>, Error> {
        let mut image = Image {
            symbols,
            sections: IndexMap::default(),
            groups: (consumer == Consumer::Linker).then(|| Groups::new(symbols, functions)),
            definitions: SecondaryMap::with_capacity(symbols.len()),
            builtins: FxHashMap::default(),
            labels: FxHashMap::default(),
            personalities: IndexMap::default(),
        };
        image.place_functions(functions)?;
        image.place_data(consumer)?;
        image.place_aliases()?;
        image.place_initializers()?;
        Ok(image)
    }

    /// The sections, in the order that [`Place::section`] counts them.
    pub fn sections(&self) -> impl Iterator<Item = &Section<'m>> {
        self.sections.values()
    }

    /// Where a target is, if it is in one of the sections.
    pub fn definition(&self, target: Target) -> Option<Definition> {
        match target {
            Target::Symbol(symbol) => self.definitions[symbol],
            Target::Routine(routine) => self.builtins.get(&routine).copied(),
        }
    }

    /// A routine is the module's own symbol of that name, if it has one.
    pub fn canonical(&self, target: Target) -> Target {
        let Target::Routine(routine) = target else { return target };
        let symbol = self.symbols.find(routine.name());
        symbol.filter(|&symbol| !self.symbols[symbol].is_removed()).map_or(target, Target::Symbol)
    }

    pub fn name(&self, target: Target) -> &'m str {
        match target {
            Target::Symbol(symbol) => self.symbols[symbol].name(),
            Target::Routine(routine) => routine.name(),
        }
    }

    /// How far into its function a label is.
    pub fn label_offset(&self, function: Symbol, label: Label) -> u32 {
        self.labels.get(&(function, label)).copied().unwrap_or(0)
    }

    /// Visits the references in a section, in order.
    pub fn for_each_reference(&self, section: &Section<'_>, mut visit: impl FnMut(Reference)) {
        for item in &section.items {
            let mut visit =
                |offset, kind, to, addend| visit(Reference { offset: item.offset + offset, kind, to, addend });
            match item.content {
                Content::Function(function) => {
                    for relocation in &function.relocations {
                        let to = Referent::Named(self.canonical(relocation.target));
                        visit(relocation.offset.into(), Some(relocation.kind), to, relocation.addend);
                    }
                }
                Content::Data(_, data) => {
                    for relocation in &data.relocations {
                        let to = match (relocation.label, self.definitions[relocation.symbol]) {
                            (Some(label), Some(Definition { place, .. })) => {
                                let inside = self.label_offset(relocation.symbol, label);
                                Referent::Place(Place { offset: place.offset + u64::from(inside), ..place })
                            }
                            _ => Referent::Named(Target::Symbol(relocation.symbol)),
                        };
                        visit(relocation.offset, None, to, relocation.addend);
                    }
                }
                Content::Initializer(Initializer { function, .. }) | Content::Personality(function) => {
                    visit(0, None, Referent::Named(Target::Symbol(function)), 0)
                }
                Content::Builtin(..) => {}
            }
        }
    }

    fn place_functions(&mut self, functions: &'m [CompiledFunction]) -> Result<(), Error> {
        let symbols = self.symbols;
        let mut emitted: Vec<_> = functions.iter().filter(|function| is_emitted(&symbols[function.symbol])).collect();
        emitted.sort_by_key(|function| symbols[function.symbol].rank);
        for function in emitted {
            let symbol = &symbols[function.symbol];
            let (name, kind) = section::section_for_code(symbol);
            let (size, align) = (function.bytes.len() as u64, function.align.max(symbol.align));
            self.definitions[function.symbol] =
                Some(self.append(name.into(), kind, size, align, Content::Function(function))?);
            self.labels.extend(function.labels.iter().map(|&(label, offset)| ((function.symbol, label), offset)));
            if let Some(personality) = function.exceptions.as_ref().and_then(|table| table.personality)
                && !self.personalities.contains_key(&personality)
            {
                let kind = SectionKind::RelocatedConstants;
                let pointer = self.append(kind.name().into(), kind, 8, 8, Content::Personality(personality))?;
                self.personalities.insert(personality, pointer.place);
            }
        }
        let routine = Routine::CmpxchgI128;
        let (target, mut relocations) = (Target::Routine(routine), functions.iter().flat_map(|it| &it.relocations));
        if self.canonical(target) == target && relocations.any(|relocation| relocation.target == target) {
            let (code, kind) = (&builtin::CMPXCHG_I128[..], SectionKind::Code);
            let definition =
                self.append(kind.name().into(), kind, code.len() as u64, 16, Content::Builtin(routine, code))?;
            self.builtins.insert(routine, definition);
        }
        Ok(())
    }

    fn place_data(&mut self, consumer: Consumer) -> Result<(), Error> {
        let mut emitted: Vec<_> = self.symbols.iter().filter(|(_, symbol)| is_emitted(symbol)).collect();
        emitted.sort_by_key(|(_, symbol)| symbol.rank);
        for (id, symbol) in emitted {
            match &symbol.kind {
                SymbolKind::Function { .. } if self.definitions[id].is_none() => {
                    return Err(Error::MissingCode(symbol.name().into()));
                }
                SymbolKind::Data(data) if consumer == Consumer::Jit || common_size(symbol).is_none() => {
                    let (name, kind) = section::section_for_data(symbol, data);
                    // Empty objects still differ in address, except in a section that the program reads as an array.
                    let size = data.size.max(symbol.section.is_none().into());
                    let definition = self.append(name.into(), kind, size, symbol.align, Content::Data(id, data))?;
                    self.definitions[id] = Some(Definition { size: data.size, ..definition });
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn place_aliases(&mut self) -> Result<(), Error> {
        for (id, symbol) in self.symbols.iter().filter(|(_, symbol)| is_emitted(symbol)) {
            // A target that is left to another object takes its aliases along.
            let Some((target, offset)) = equated_to(symbol).filter(|&(target, _)| is_emitted(&self.symbols[target]))
            else {
                continue;
            };
            let Definition { place, size, is_code } =
                self.definitions[target].ok_or_else(|| Error::AliasOfCommon(symbol.name().into()))?;
            let place = Place { offset: place.offset.wrapping_add_signed(offset), ..place };
            self.definitions[id] = Some(Definition { place, size: if offset == 0 { size } else { 0 }, is_code });
        }
        Ok(())
    }

    fn place_initializers(&mut self) -> Result<(), Error> {
        let symbols @ Symbols { constructors, destructors, .. } = self.symbols;
        for (kind, initializers) in [(SectionKind::Constructors, constructors), (SectionKind::Destructors, destructors)]
        {
            for initializer in initializers.iter().filter(|it| it.key.is_none_or(|key| is_emitted(&symbols[key]))) {
                let name = section::initializer_section(kind, initializer.priority);
                self.append(name, kind, 8, 8, Content::Initializer(*initializer))?;
            }
        }
        Ok(())
    }

    fn append(
        &mut self,
        name: Cow<'m, str>,
        kind: SectionKind,
        size: u64,
        align: u32,
        content: Content<'m>,
    ) -> Result<Definition, Error> {
        let owner = match content {
            Content::Function(&CompiledFunction { symbol, .. }) | Content::Data(symbol, _) => Some(symbol),
            Content::Initializer(initializer) => initializer.key,
            Content::Builtin(..) | Content::Personality(_) => None,
        };
        let group = owner.and_then(|owner| self.groups.as_ref()?.of(owner));
        let entry = self.sections.entry((name.clone(), group));
        let index = entry.index();
        let section = entry.or_insert_with(|| Section { name, group, kind, size: 0, align: 1, items: Vec::new() });
        section.kind = section.kind.merge(kind).ok_or_else(|| {
            let symbol = match content {
                Content::Function(&CompiledFunction { symbol, .. })
                | Content::Data(symbol, _)
                | Content::Initializer(Initializer { function: symbol, .. })
                | Content::Personality(symbol) => self.symbols[symbol].name(),
                Content::Builtin(routine, _) => routine.name(),
            };
            Error::SectionConflict { symbol: symbol.into(), section: section.name.to_string() }
        })?;
        let align = u64::from(align);
        let offset = section.size.next_multiple_of(align);
        section.size = offset.checked_add(size).filter(|&end| end <= MAX_SIZE).ok_or(Error::TooLarge)?;
        section.align = section.align.max(align);
        section.items.push(Item { offset, size, align, content });
        Ok(Definition { place: Place { section: index, offset }, size, is_code: kind == SectionKind::Code })
    }
}

pub(super) fn is_emitted(symbol: &SymbolData) -> bool {
    symbol.defined && symbol.linkage != Linkage::AvailableExternally
}

/// The symbol and offset whose place a symbol shares. In ELF an indirect function has that of its resolver.
pub(super) fn equated_to(symbol: &SymbolData) -> Option<(Symbol, i64)> {
    match symbol.kind {
        SymbolKind::Alias { target, offset } => Some((target, offset)),
        SymbolKind::Indirect { resolver } => Some((resolver, 0)),
        SymbolKind::Function { .. } | SymbolKind::Data(_) => None,
    }
}

pub(super) fn is_indirect(symbol: &SymbolData) -> bool {
    matches!(symbol.kind, SymbolKind::Indirect { .. })
}

/// The size of a symbol for which the linker finds the room.
pub(super) fn common_size(symbol: &SymbolData) -> Option<u64> {
    let SymbolKind::Data(data) = &symbol.kind else { return None };
    let is_common = symbol.defined && symbol.linkage == Linkage::Common;
    (is_common && !symbol.thread_local && symbol.section.is_none()).then_some(data.size.max(1))
}

/// Whether another object's definition may take the place of this one, or, if there is none here, may be missing.
pub(super) fn is_weak(symbol: &SymbolData) -> bool {
    match symbol.linkage {
        Linkage::Weak | Linkage::WeakOdr | Linkage::LinkOnceOdr => true,
        Linkage::Common => common_size(symbol).is_none(),
        Linkage::Internal | Linkage::External | Linkage::AvailableExternally => false,
    }
}
