//! How often each symbol is named in the whole module.

use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::{Symbol, Symbols};
use rivus_pass_manager::{AnyForm, ModuleAnalysis, ModuleView};

/// Asks for the number of places in code and data that name each symbol.
pub struct ReferenceCounts;

impl ModuleAnalysis<Symbols> for ReferenceCounts {
    type Form = AnyForm;
    type Output = SecondaryMap<Symbol, u32>;
    const NAME: &'static str = "reference-counts";

    fn compute(module: &mut ModuleView<'_, Symbols, AnyForm>) -> SecondaryMap<Symbol, u32> {
        let mut named: Vec<usize> = module.shared().initializers().map(Symbol::index).collect();
        module.shared().iter().for_each(|(symbol, _)| add_references(module, symbol, &mut named));
        let mut counts = SecondaryMap::new();
        named.into_iter().for_each(|index| counts[Symbol::new(index)] += 1);
        counts
    }
}

/// Appends the index of each symbol that the code or contents of `symbol` name.
pub(crate) fn add_references(module: &ModuleView<'_, Symbols, AnyForm>, symbol: Symbol, named: &mut Vec<usize>) {
    module.references(symbol.index(), named);
    named.extend(module.shared()[symbol].kind.references().map(Symbol::index));
}
