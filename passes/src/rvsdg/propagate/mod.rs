//! Optimises the functions and data whose every use is in sight.
//!
//! An internal function that is only ever called directly gets the constants that all its callers pass, function
//! addresses among them, and loses the parameters and results that nothing needs. An internal variable that nothing
//! writes becomes a constant, and one that nothing reads loses its stores, after which `prune` removes it.

mod facts;
mod signatures;
mod uses;

pub(crate) use facts::Facts;

use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Symbol, SymbolKind, Symbols};
use rivus_ir_rvsdg::{Lambda, NodeKind};
use rivus_pass_manager::{ModuleContext, PassResult};
use rustc_hash::FxHashSet;
use uses::Uses;

type Module<'m, 'a> = &'m mut ModuleContext<'a, Symbols, Lambda>;

/// Zeros that stay writable take no room in the file, so a larger run of them does not become a constant.
const MOST_CONSTANT_ZEROS: u64 = 256;

/// The pass `propagate`.
pub(crate) fn propagate(module: Module<'_, '_>) -> PassResult {
    let uses = Uses::of(module);
    let changes = signatures::narrow(module, &uses) + freeze_unwritten(module, &uses) + drop_unread(module, &uses);
    Ok((changes > 0).into())
}

fn freeze_unwritten(module: Module<'_, '_>, uses: &Uses) -> usize {
    let mut frozen = 0;
    for symbol in (0..module.shared().len()).map(Symbol::new) {
        let declaration = &mut module.shared_mut()[symbol];
        if let SymbolKind::Data(data) = &mut declaration.kind
            && !uses.symbols[symbol].is_out_of_sight
            && uses.symbols[symbol].stores.is_empty()
            && data.size - data.bytes.len() as u64 <= MOST_CONSTANT_ZEROS
        {
            frozen += usize::from(!std::mem::replace(&mut data.read_only, true));
        }
    }
    module.count("constants", frozen);
    frozen
}

fn drop_unread(module: Module<'_, '_>, uses: &Uses) -> usize {
    let unread = uses.symbols.values().filter(|used| !used.is_out_of_sight && !used.is_read);
    let mut stores: Vec<_> = unread.flat_map(|used| used.stores.iter().copied()).collect();
    stores.sort_unstable();
    for own in stores.chunk_by(|a, b| a.0 == b.0) {
        let dead: FxHashSet<_> = own.iter().map(|&(_, store)| store).collect();
        let lambda = module.unit_mut(own[0].0.index()).expect("a store is in a lambda");
        for region in lambda.regions.values_mut() {
            region.nodes.retain(|node| !matches!(node.kind, NodeKind::Simple(value) if dead.contains(&value)));
        }
        lambda.thread_states();
    }
    module.count("stores", stores.len());
    stores.len()
}
