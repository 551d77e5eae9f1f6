//! A whole module, and its table of symbols.

use crate::{Function, Signature, Sources, Symbol, SymbolData, SymbolKind};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

/// A translation unit.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Everything but the code.
    pub symbols: Symbols,
    /// The code of each function that the module defines.
    pub functions: SecondaryMap<Symbol, Option<Function>>,
}

impl Module {
    /// Gives a declared function its code.
    pub fn define(&mut self, function: Function) {
        let symbol = function.symbol;
        self.symbols[symbol].defined = true;
        self.functions[symbol] = Some(function);
    }

    /// The defined functions, in the order of their symbols.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.values().flatten()
    }
}

/// The part of a module that its functions share. Passes on single functions read it from many threads.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    /// Functions that run before `main`.
    pub constructors: Vec<Initializer>,
    /// Functions that run at exit.
    pub destructors: Vec<Initializer>,
    /// Text for the GNU assembler, outside any function. It may define symbols that the module declares, and name
    /// those that it keeps.
    pub assembly: String,
    /// From a profile: code that ran at least this often is [hot](crate::Heat::Hot).
    pub hot_count: Option<u64>,
    /// The checks of control flow that the module's code must pass.
    pub protection: Protection,
    /// What the line information of its functions names.
    pub sources: Sources,
    table: PrimaryMap<Symbol, SymbolData>,
    by_name: FxHashMap<Arc<str>, Symbol>,
}

bitflags::bitflags! {
    /// Checks of control flow that a processor can make. An object says which ones it is fit for.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Protection: u8 {
        /// Indirect calls and jumps must land on `endbr64`.
        const BRANCHES = 1;
        /// Returns must match a shadow stack.
        const RETURNS = 1 << 1;
    }
}

/// Two symbols have one name.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the symbol `{0}` is declared twice")]
pub struct DuplicateSymbol(pub Arc<str>);

impl Symbols {
    /// Adds a symbol.
    pub fn declare(&mut self, data: SymbolData) -> Result<Symbol, DuplicateSymbol> {
        if self.by_name.contains_key(&data.name) {
            return Err(DuplicateSymbol(data.name));
        }
        self.by_name.insert(data.name.clone(), self.table.next_key());
        Ok(self.table.push(data))
    }

    /// The symbol of this name.
    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    /// What is known of a symbol, if it exists.
    pub fn get(&self, symbol: Symbol) -> Option<&SymbolData> {
        self.table.get(symbol)
    }

    /// The signature of a symbol, if it is a function.
    pub fn signature(&self, symbol: Symbol) -> Option<&Arc<Signature>> {
        match &self.get(symbol)?.kind {
            SymbolKind::Function { signature, .. } => Some(signature),
            _ => None,
        }
    }

    /// Every symbol, in the order of declaration.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Symbol, &SymbolData)> {
        self.table.iter()
    }

    /// The constructors and destructors, and their keys.
    pub fn initializers(&self) -> impl Iterator<Item = Symbol> {
        self.constructors.iter().chain(&self.destructors).flat_map(|it| [it.function].into_iter().chain(it.key))
    }

    /// The [group](SymbolData::group) of a symbol. An alias is in that of its target.
    pub fn group_of(&self, symbol: Symbol) -> Option<&str> {
        match self[symbol].kind {
            SymbolKind::Alias { target, .. } | SymbolKind::Indirect { resolver: target } => {
                self[target].group.as_deref()
            }
            _ => self[symbol].group.as_deref(),
        }
    }

    /// The number of symbols.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }
}

impl Index<Symbol> for Symbols {
    type Output = SymbolData;

    #[inline]
    fn index(&self, symbol: Symbol) -> &SymbolData {
        &self.table[symbol]
    }
}

impl IndexMut<Symbol> for Symbols {
    fn index_mut(&mut self, symbol: Symbol) -> &mut SymbolData {
        &mut self.table[symbol]
    }
}

/// A constructor or destructor of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Initializer {
    /// What is called.
    pub function: Symbol,
    /// Constructors of lower priority run first, and such destructors last. The default is 65535.
    pub priority: u16,
    /// What it initialises, if it must run only when the linker keeps this module's definition of that.
    pub key: Option<Symbol>,
}
