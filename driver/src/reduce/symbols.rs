//! Edits of whole symbols.

use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::{Data, Linkage, Module, Symbol, SymbolKind};

use super::Sites;

fn all(module: &Module) -> Vec<Symbol> {
    module.symbols.iter().filter(|(_, data)| !data.is_removed()).map(|(symbol, _)| symbol).collect()
}

/// Makes a function visible outside, so that it is still compiled when its callers have gone.
pub fn export_functions(module: &mut Module, sites: &mut Sites) {
    for symbol in all(module) {
        if module.functions[symbol].is_some() && module.symbols[symbol].is_discardable() && sites.take() {
            (module.symbols[symbol].linkage, module.symbols[symbol].group) = (Linkage::External, None);
        }
    }
}

/// Turns a function into a declaration.
pub fn drop_bodies(module: &mut Module, sites: &mut Sites) {
    for symbol in all(module) {
        if module.functions[symbol].is_some() && sites.take() {
            module.functions[symbol] = None;
            (module.symbols[symbol].defined, module.symbols[symbol].linkage) = (false, Linkage::External);
            module.symbols[symbol].group = None;
        }
    }
    // Labels go with their functions.
    for symbol in all(module) {
        if let SymbolKind::Data(data) = &mut module.symbols[symbol].kind {
            data.relocations.retain(|address| address.label.is_none() || module.functions[address.symbol].is_some());
        }
    }
}

pub fn drop_initializers(module: &mut Module, sites: &mut Sites) {
    module.symbols.constructors.retain(|_| !sites.take());
    module.symbols.destructors.retain(|_| !sites.take());
}

/// Fills a data object with zeros.
pub fn clear_data(module: &mut Module, sites: &mut Sites) {
    for symbol in all(module) {
        if let SymbolKind::Data(Data { bytes, relocations, .. }) = &mut module.symbols[symbol].kind
            && !(bytes.is_empty() && relocations.is_empty())
            && sites.take()
        {
            bytes.clear();
            relocations.clear();
        }
    }
}

/// Removes a declaration, data object or alias that nothing names.
pub fn drop_unused(module: &mut Module, sites: &mut Sites) {
    let mut used = SecondaryMap::<Symbol, bool>::new();
    for function in module.functions() {
        used[function.symbol] = true;
        function.for_each_reference(|named| used[named] = true);
    }
    for symbol in all(module) {
        module.symbols[symbol].kind.references().for_each(|named| used[named] = true);
    }
    module.symbols.initializers().for_each(|named| used[named] = true);
    for symbol in all(module) {
        if !used[symbol] && sites.take() {
            (module.symbols[symbol].defined, module.symbols[symbol].linkage) = (false, Linkage::Internal);
        }
    }
}
