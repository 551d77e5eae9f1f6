//! Short ways to declare the usual kinds of symbol.

use crate::{Data, DuplicateSymbol, Linkage, Signature, Symbol, SymbolData, SymbolKind, Symbols};
use std::sync::Arc;

impl Data {
    /// These bytes, which the program only reads.
    pub fn constant(bytes: impl Into<Vec<u8>>) -> Data {
        Data { read_only: true, ..Data::variable(bytes) }
    }

    /// A variable that starts as these bytes.
    pub fn variable(bytes: impl Into<Vec<u8>>) -> Data {
        let bytes = bytes.into();
        Data { size: bytes.len() as u64, bytes, ..Data::default() }
    }

    /// A variable that starts as `size` zeros, which take no room in an object.
    pub fn zeros(size: u64) -> Data {
        Data { size, ..Data::default() }
    }
}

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

    /// The signature of a symbol, if it is a function.
    pub fn signature(&self, symbol: Symbol) -> Option<&Arc<Signature>> {
        match &self.get(symbol)?.kind {
            SymbolKind::Function { signature, .. } => Some(signature),
            _ => None,
        }
    }
}
