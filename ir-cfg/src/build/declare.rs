//! Short ways to declare the usual kinds of symbol.

use crate::{Data, DuplicateSymbol, Linkage, Signature, Symbol, SymbolData, SymbolKind, Symbols};
use std::sync::Arc;

impl Symbols {
    /// Adds a function that is exported if the module gives it code, and imported otherwise.
    pub fn declare_function(&mut self, name: &str, signature: Arc<Signature>) -> Result<Symbol, DuplicateSymbol> {
        self.declare(SymbolData::function(name, signature))
    }

    /// Adds a function that only this module sees, and must give code. Passes may inline it, change it and drop it.
    pub fn declare_internal(&mut self, name: &str, signature: Arc<Signature>) -> Result<Symbol, DuplicateSymbol> {
        let symbol = self.declare_function(name, signature)?;
        (self[symbol].linkage, self[symbol].defined) = (Linkage::Internal, true);
        Ok(symbol)
    }

    /// Adds an exported data object. `align` is a power of two.
    pub fn define_data(&mut self, name: &str, data: Data, align: u32) -> Result<Symbol, DuplicateSymbol> {
        let symbol = self.declare(SymbolData::new(name, SymbolKind::Data(data)))?;
        (self[symbol].align, self[symbol].defined) = (align, true);
        Ok(symbol)
    }

    /// Adds an internal constant with these bytes and a zero after them, as C has its strings.
    pub fn c_string(&mut self, text: impl AsRef<[u8]>) -> Symbol {
        let data = Data { size: text.as_ref().len() as u64 + 1, ..Data::constant(text.as_ref()) };
        let name = (self.len()..).map(|number| format!(".string.{number}")).find(|name| self.find(name).is_none());
        let symbol = self.define_data(&name.expect("numbers do not run out"), data, 1).expect("the name is free");
        self[symbol].linkage = Linkage::Internal;
        symbol
    }
}
