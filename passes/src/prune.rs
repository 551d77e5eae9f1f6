//! Removes the functions and data that nothing visible leads to: dead node elimination in the root region.

use crate::analysis::add_references;
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Symbol, Symbols};
use rivus_pass_manager::{AnyForm, ModuleContext, PassResult};

/// The pass `prune`.
pub(crate) fn prune(module: &mut ModuleContext<'_, Symbols, AnyForm>) -> PassResult {
    let symbols = module.shared();
    let visible = symbols.iter().filter(|(_, data)| !data.is_discardable()).map(|(symbol, _)| symbol);
    let mut work: Vec<usize> = visible.chain(symbols.initializers()).map(Symbol::index).collect();
    let mut live = vec![false; symbols.len()];
    while let Some(index) = work.pop() {
        if !std::mem::replace(&mut live[index], true) {
            add_references(module, Symbol::new(index), &mut work);
        }
    }

    let mut removed = 0;
    for symbol in (0..live.len()).filter(|&index| !live[index]).map(Symbol::new) {
        if module.shared()[symbol].defined {
            module.remove(symbol.index());
            module.shared_mut()[symbol].remove();
            removed += 1;
        }
    }
    module.count("symbols", removed);
    Ok((removed > 0).into())
}
