//! Who names each symbol in the whole module.

use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::{Symbol, Symbols};
use rivus_pass_manager::{AnyForm, ModuleAnalysis, ModuleView};

/// Asks for each symbol's *depth* in a chain of sole uses. A symbol that may be dropped and is named in just one place
/// is one deeper than its user. Any other has depth 0.
pub struct SoleUses;

impl ModuleAnalysis<Symbols> for SoleUses {
    type Form = AnyForm;
    type Output = SecondaryMap<Symbol, u32>;
    const NAME: &'static str = "sole-uses";

    fn compute(module: &mut ModuleView<'_, Symbols, AnyForm>) -> SecondaryMap<Symbol, u32> {
        let symbols = module.shared();
        let (mut named, mut starts) = (Vec::new(), vec![0]);
        for (symbol, _) in symbols.iter() {
            add_references(module, symbol, &mut named);
            starts.push(named.len());
        }
        let mut counts = vec![0u32; symbols.len()];
        named.iter().copied().chain(symbols.initializers().map(Symbol::index)).for_each(|index| counts[index] += 1);
        let is_sole = |index: usize| counts[index] == 1 && symbols[Symbol::new(index)].is_discardable();

        let mut depths = SecondaryMap::new();
        let mut work: Vec<usize> = (0..symbols.len()).filter(|&index| !is_sole(index)).collect();
        while let Some(user) = work.pop() {
            for &used in named[starts[user]..starts[user + 1]].iter().filter(|&&used| is_sole(used)) {
                depths[Symbol::new(used)] = depths[Symbol::new(user)] + 1;
                work.push(used);
            }
        }
        depths
    }
}

/// Appends the index of each symbol that the code or contents of `symbol` name.
pub(crate) fn add_references(module: &ModuleView<'_, Symbols, AnyForm>, symbol: Symbol, named: &mut Vec<usize>) {
    module.references(symbol.index(), named);
    add_data_references(module.shared(), symbol.index(), named);
}

/// The same without the code.
pub(crate) fn add_data_references(symbols: &Symbols, index: usize, named: &mut Vec<usize>) {
    named.extend(symbols[Symbol::new(index)].kind.references().map(Symbol::index));
}
