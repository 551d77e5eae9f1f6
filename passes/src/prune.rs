//! Removes the functions and data that nothing visible leads to: dead node elimination in the root region.

use crate::analysis::add_references;
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Linkage, Symbol, Symbols};
use rivus_pass_manager::{AnyForm, ModuleContext, PassResult};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The pass `prune`.
pub(crate) fn prune(module: &mut ModuleContext<'_, Symbols, AnyForm>) -> PassResult {
    let symbols = module.shared();
    let (mut work, mut live) = (roots(symbols), vec![false; symbols.len()]);
    let mut dead_groups = visible_members(symbols);
    while let Some(index) = work.pop() {
        if !std::mem::replace(&mut live[index], true) {
            add_references(module, Symbol::new(index), &mut work);
            work.extend(
                symbols.group_of(Symbol::new(index)).and_then(|name| dead_groups.remove(name)).unwrap_or_default(),
            );
        }
    }

    drop(dead_groups);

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

/// For each group, the members that other objects count on if the linker takes the group from this one.
fn visible_members(symbols: &Symbols) -> FxHashMap<&str, SmallVec<[usize; 2]>> {
    let mut groups = FxHashMap::<_, SmallVec<_>>::default();
    for (symbol, _) in symbols.iter().filter(|(_, data)| data.linkage != Linkage::Internal) {
        if let Some(group) = symbols.group_of(symbol) {
            groups.entry(group).or_default().push(symbol.index());
        }
    }
    groups
}

/// The indices of the symbols that stay whether or not the module uses them.
pub(crate) fn roots(symbols: &Symbols) -> Vec<usize> {
    let visible = symbols.iter().filter(|(_, data)| !data.is_discardable()).map(|(symbol, _)| symbol);
    visible.chain(symbols.initializers()).map(Symbol::index).collect()
}
