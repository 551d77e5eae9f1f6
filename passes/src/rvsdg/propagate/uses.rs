//! What the whole module does with each symbol and each parameter: the sum of its functions' facts.

use super::Module;
use super::facts::{Fact, Facts, Passed};
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::{Linkage, Symbol, Value};

/// A value, and the function that it is in.
pub(super) type Site = (Symbol, Value);

#[derive(Default)]
pub(super) struct Uses {
    pub symbols: SecondaryMap<Symbol, SymbolUses>,
    /// The parameters of all lambdas.
    pub params: Vec<ParamUses>,
}

#[derive(Clone, Default)]
pub(super) struct SymbolUses {
    /// Whether it may be used in a way that is not listed here.
    pub is_out_of_sight: bool,
    /// Whether a load reads it, or a caller needs its results.
    pub is_read: bool,
    pub stores: Vec<Site>,
    pub calls: Vec<Site>,
    /// Where its parameters are in [`Uses::params`].
    pub params: std::ops::Range<usize>,
}

#[derive(Clone, Default)]
pub(super) struct ParamUses {
    /// What calls pass, apart from their own parameters.
    pub passed: Passed,
    /// Whether anything uses it but the calls in `passed_on`.
    pub is_used: bool,
    /// The parameters that it is passed to.
    pub passed_on: Vec<usize>,
}

impl Uses {
    pub fn of(module: Module<'_, '_>) -> Uses {
        let (symbols, mut uses) = (module.shared(), Uses::default());
        for (symbol, data) in symbols.iter() {
            // Code can find what is in a named section without naming it.
            let is_hidden = data.linkage == Linkage::Internal
                && data.defined
                && !data.keep
                && data.section.is_none()
                && !data.thread_local;
            uses.symbols[symbol].is_out_of_sight |= !is_hidden;
            data.kind.references().for_each(|named| uses.symbols[named].is_out_of_sight = true);
        }
        symbols.initializers().for_each(|function| uses.symbols[function].is_out_of_sight = true);
        for (_, lambda) in module.units() {
            let start = uses.params.len();
            uses.params.resize_with(start + lambda.params.len(), ParamUses::default);
            uses.symbols[lambda.symbol].params = start..uses.params.len();
        }

        for index in module.indices().collect::<Vec<_>>() {
            let facts = module.analysis::<Facts>(index).expect("the index is a unit's");
            facts.iter().for_each(|&fact| uses.add(Symbol::new(index), fact));
        }
        uses
    }

    fn add(&mut self, user: Symbol, fact: Fact) {
        let Uses { symbols, params } = self;
        let param = |function: Symbol, position: u32| {
            symbols[function].params.clone().nth(position as usize).expect("a lambda has the parameters of its symbol")
        };
        match fact {
            Fact::Escapes(symbol) => symbols[symbol].is_out_of_sight = true,
            Fact::Reads(symbol) => symbols[symbol].is_read = true,
            Fact::Stores(symbol, store) => symbols[symbol].stores.push((user, store)),
            Fact::Calls(callee, call) => symbols[callee].calls.push((user, call)),
            Fact::Passes { callee, to, passed } => {
                params[param(callee, to)].passed.add(passed);
            }
            Fact::PassesOn { own, callee, to } => params[param(user, own)].passed_on.push(param(callee, to)),
            Fact::UsesParam(own) => params[param(user, own)].is_used = true,
        }
    }
}
