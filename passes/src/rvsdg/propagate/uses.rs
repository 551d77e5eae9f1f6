//! One walk over the module, which finds what is done with each symbol and each parameter.

use super::Module;
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::{Dfg, Flags, Linkage, Op, Passing, Symbol, SymbolKind, Symbols, Value};
use rivus_ir_rvsdg::{Lambda, NodeKind, Region};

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

/// What a parameter can be given.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Passed {
    #[default]
    Nothing,
    Constant(u128),
    Address(Symbol, i32),
    Anything,
}

impl Passed {
    /// Adds another possibility, and returns whether it is a new one.
    pub fn add(&mut self, other: Passed) -> bool {
        let joined = match (*self, other) {
            (only, Passed::Nothing) | (Passed::Nothing, only) => only,
            (a, b) => {
                if a == b {
                    a
                } else {
                    Passed::Anything
                }
            }
        };
        std::mem::replace(self, joined) != joined
    }
}

/// What a use of a value says.
#[derive(Clone, Copy)]
enum Meaning {
    Nothing,
    Param(u32),
    /// It points into this symbol.
    Inside(Symbol),
    ResultOf(Symbol),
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

        let mut walk = Walk { uses, symbols, meanings: Vec::new() };
        module.units().for_each(|(_, lambda)| walk.lambda(lambda));
        walk.uses
    }
}

struct Walk<'a> {
    uses: Uses,
    symbols: &'a Symbols,
    meanings: Vec<Meaning>,
}

impl Walk<'_> {
    fn lambda(&mut self, lambda: &Lambda) {
        let dfg = &lambda.dfg;
        self.meanings.clear();
        self.meanings.extend(
            dfg.values().map(|value| dfg[value].symbol_of(Op::SymbolAddr).map_or(Meaning::Nothing, Meaning::Inside)),
        );
        for (index, param) in self.uses.symbols[lambda.symbol].params.clone().zip(&lambda.params) {
            self.meanings[param.index()] = Meaning::Param(index as u32);
        }
        // A structural node uses values from inside itself, so it comes after them.
        let mut structural = Vec::new();
        for node in lambda.nodes_within(Region::BODY) {
            match node {
                NodeKind::Simple(value) => self.simple(dfg, (lambda.symbol, value)),
                _ => structural.push(node),
            }
        }
        structural.into_iter().for_each(|node| lambda.for_each_operand(node, |operand| self.note_use(operand)));
        lambda.results.iter().for_each(|&result| self.note_use(result));
    }

    #[inline]
    fn simple(&mut self, dfg: &Dfg, site @ (_, value): Site) {
        let (inst, operands) = (&dfg[value], dfg.args(value));
        let addressed = operands.first().map_or(Meaning::Nothing, |first| self.meanings[first.index()]);
        match (inst.op, addressed) {
            (Op::Call, _) => return self.call(dfg, site),
            (Op::PtrAdd, Meaning::Inside(_)) => self.meanings[value.index()] = addressed,
            (Op::Load, Meaning::Inside(symbol)) if inst.flags.is_plain() && self.is_data(symbol) => {
                self.uses.symbols[symbol].is_read = true;
            }
            (Op::Store, Meaning::Inside(symbol)) if inst.flags.is_plain() && self.is_data(symbol) => {
                self.uses.symbols[symbol].stores.push(site);
            }
            _ => return operands.iter().for_each(|&operand| self.note_use(operand)),
        }
        operands[1..].iter().for_each(|&operand| self.note_use(operand));
    }

    fn call(&mut self, dfg: &Dfg, site @ (caller, call): Site) {
        dfg.for_each_own_reference(call, |symbol| self.uses.symbols[symbol].is_out_of_sight = true);
        // A guaranteed tail call needs both signatures to stay as they are.
        let is_tail = dfg[call].flags.contains(Flags::MUST_TAIL);
        self.uses.symbols[caller].is_out_of_sight |= is_tail;
        let passed = dfg.signature(&dfg[call]);
        let is_regular = |callee: &Symbol| match &self.symbols[*callee].kind {
            SymbolKind::Function { signature, .. } => {
                !is_tail && !signature.variadic && signature.agrees_with(passed) && self.symbols[*callee].defined
            }
            _ => false,
        };
        let Some(callee) = dfg.direct_callee(call).filter(is_regular) else {
            return dfg.args(call).iter().for_each(|&operand| self.note_use(operand));
        };

        self.uses.symbols[callee].calls.push(site);
        self.meanings[call.index()] = Meaning::ResultOf(callee);
        let targets = self.uses.symbols[callee].params.clone().zip(&passed.params);
        for ((target, abi), &argument) in targets.zip(&dfg.args(call)[1..]) {
            let inst = &dfg[argument];
            let given = match (self.meanings[argument.index()], dfg.const_bits(argument)) {
                _ if matches!(abi.passing, Passing::ByValue { .. }) => Passed::Anything,
                (Meaning::Param(own), _) => {
                    self.uses.params[own as usize].passed_on.push(target);
                    continue;
                }
                (_, Some(bits)) => Passed::Constant(bits),
                _ if inst.op == Op::SymbolAddr => Passed::Address(inst.symbol(), inst.offset()),
                _ => Passed::Anything,
            };
            self.uses.params[target].passed.add(given);
            self.note_use(argument);
        }
    }

    #[inline]
    fn note_use(&mut self, value: Value) {
        match self.meanings[value.index()] {
            Meaning::Nothing => {}
            Meaning::Param(index) => self.uses.params[index as usize].is_used = true,
            Meaning::Inside(symbol) => self.uses.symbols[symbol].is_out_of_sight = true,
            Meaning::ResultOf(callee) => self.uses.symbols[callee].is_read = true,
        }
    }

    fn is_data(&self, symbol: Symbol) -> bool {
        matches!(self.symbols[symbol].kind, SymbolKind::Data(_))
    }
}
