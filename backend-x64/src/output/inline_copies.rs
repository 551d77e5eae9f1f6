//! Private copies of functions that were meant to be inlined, and were not.

use super::image::is_emitted;
use super::{CompiledFunction, RelocationKind, Target};
use rivus_ir_cfg::{Attributes, Linkage, Symbols, Visibility};
use rustc_hash::FxHashMap;

/// Makes each `available_externally` function with `always_inline` internal, if code that is emitted still calls it.
/// Programs count on that attribute at every level, and often give such a function no external definition.
pub fn keep_inline_definitions(symbols: &mut Symbols, functions: &[CompiledFunction]) {
    let is_inline = |function: &&CompiledFunction| {
        let symbol = &symbols[function.symbol];
        symbol.linkage == Linkage::AvailableExternally && symbol.attributes().contains(Attributes::ALWAYS_INLINE)
    };
    let mut left_out: FxHashMap<_, _> =
        functions.iter().filter(is_inline).map(|it| (Target::Symbol(it.symbol), it)).collect();
    let mut work: Vec<_> =
        functions.iter().filter(|it| !left_out.is_empty() && is_emitted(&symbols[it.symbol])).collect();
    while let Some(caller) = work.pop() {
        let calls = caller.relocations.iter().filter(|relocation| relocation.kind == RelocationKind::Call);
        for callee in calls.filter_map(|call| left_out.remove(&call.target)) {
            let symbol = &mut symbols[callee.symbol];
            (symbol.linkage, symbol.visibility) = (Linkage::Internal, Visibility::Default);
            work.push(callee);
        }
    }
}
