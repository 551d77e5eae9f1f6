//! Decides which COMDAT groups an object gets.
//!
//! When the linker drops a group, what was outside it can still use the names of its members, but nothing else in it.
//! So a group is *dissolved* if something outside names an internal member or a label in it, as inlining can bring
//! about, or if one of its members is left for another object to define. Its members are then ordinary weak symbols.

use super::is_emitted;
use crate::output::{CompiledFunction, Target};
use rivus_ir_cfg::{Linkage, Symbol, SymbolKind, Symbols};
use rustc_hash::FxHashSet;

pub struct Groups<'m> {
    symbols: &'m Symbols,
    dissolved: FxHashSet<&'m str>,
}

impl<'m> Groups<'m> {
    pub fn new(symbols: &'m Symbols, functions: &[CompiledFunction]) -> Groups<'m> {
        let mut groups = Groups { symbols, dissolved: FxHashSet::default() };
        if symbols.iter().all(|(_, symbol)| symbol.group.is_none()) {
            return groups;
        }
        for function in functions.iter().filter(|function| is_emitted(&symbols[function.symbol])) {
            for relocation in &function.relocations {
                if let Target::Symbol(named) = relocation.target {
                    groups.note_reference(Some(function.symbol), named, false);
                }
            }
        }
        for (id, symbol) in symbols.iter() {
            match &symbol.kind {
                _ if !is_emitted(symbol) => groups.dissolved.extend(symbol.group.as_deref()),
                SymbolKind::Data(data) => data
                    .relocations
                    .iter()
                    .for_each(|it| groups.note_reference(Some(id), it.symbol, it.label.is_some())),
                _ => {}
            }
        }
        for initializer in symbols.constructors.iter().chain(&symbols.destructors) {
            groups.note_reference(initializer.key, initializer.function, false);
        }
        groups
    }

    /// The group that a symbol's contents go in.
    pub fn of(&self, symbol: Symbol) -> Option<&'m str> {
        self.symbols.group_of(symbol).filter(|group| !self.dissolved.contains(group))
    }

    fn note_reference(&mut self, user: Option<Symbol>, named: Symbol, is_to_label: bool) {
        let symbols = self.symbols;
        if (is_to_label || symbols[named].linkage == Linkage::Internal)
            && let Some(group) = symbols.group_of(named)
            && user.and_then(|user| symbols.group_of(user)) != Some(group)
        {
            self.dissolved.insert(group);
        }
    }
}
