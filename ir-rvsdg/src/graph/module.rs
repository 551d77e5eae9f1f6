//! The root region: a whole module.

use crate::Lambda;
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::analysis::Components;
use rivus_ir_cfg::{Symbol, SymbolKind, Symbols};

/// A translation unit as one RVSDG.
///
/// As everywhere, routing is derived: a lambda or delta names symbols directly, and [`Module::root`] works out the
/// order of the root region and its phi nodes from that. So they are never out of date.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The imports, the deltas, and what is declared of each lambda.
    pub symbols: Symbols,
    /// The code of each function that the module defines.
    pub lambdas: SecondaryMap<Symbol, Option<Lambda>>,
}

/// A node of the root region, or of a phi node's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RootNode {
    /// A symbol that is only declared: an argument of the root region.
    Import(Symbol),
    /// A function.
    Lambda(Symbol),
    /// A data object or an alias.
    Delta(Symbol),
    /// Lambdas and deltas that lead to each other, or one that names itself, in the order of their symbols.
    Phi(Vec<RootNode>),
}

impl RootNode {
    /// The symbols that it defines or imports.
    pub fn symbols(&self) -> Vec<Symbol> {
        match self {
            RootNode::Import(symbol) | RootNode::Lambda(symbol) | RootNode::Delta(symbol) => vec![*symbol],
            RootNode::Phi(members) => members.iter().flat_map(RootNode::symbols).collect(),
        }
    }
}

impl Module {
    /// Gives a declared function its code.
    pub fn define(&mut self, lambda: Lambda) {
        let symbol = lambda.symbol;
        self.symbols[symbol].defined = true;
        self.lambdas[symbol] = Some(lambda);
    }

    /// The lambdas, in the order of their symbols.
    pub fn lambdas(&self) -> impl Iterator<Item = &Lambda> {
        self.lambdas.values().flatten()
    }

    /// The symbols that a lambda or delta names, in order: its context variables.
    pub fn context(&self, symbol: Symbol) -> Vec<Symbol> {
        let mut context: Vec<Symbol> = self.symbols[symbol].kind.references().collect();
        self.lambdas[symbol].iter().for_each(|lambda| lambda.for_each_reference(|named| context.push(named)));
        context.sort_unstable();
        context.dedup();
        context
    }

    /// The nodes of the root region, each after those that it names.
    pub fn root(&self) -> Vec<RootNode> {
        let contexts: Vec<Vec<Symbol>> = self.symbols.iter().map(|(symbol, _)| self.context(symbol)).collect();
        let components = Components::new(contexts.len(), |index| contexts[index].iter().map(|named| named.index()));
        let node = |index: usize| {
            let symbol = Symbol::new(index);
            match &self.symbols[symbol] {
                data if !data.defined => RootNode::Import(symbol),
                data if matches!(data.kind, SymbolKind::Function { .. }) => RootNode::Lambda(symbol),
                _ => RootNode::Delta(symbol),
            }
        };
        let present = components.iter().rev().filter(|members| !self.symbols[Symbol::new(members[0])].is_removed());
        present
            .map(|members| match *members {
                [only] if !contexts[only].contains(&Symbol::new(only)) => node(only),
                _ => {
                    let mut members = members.to_vec();
                    members.sort_unstable();
                    RootNode::Phi(members.into_iter().map(node).collect())
                }
            })
            .collect()
    }
}
