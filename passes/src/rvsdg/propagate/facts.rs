//! What one function does with symbols and with its own parameters.

use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Dfg, Flags, Op, Passing, Symbol, SymbolKind, Symbols, Value};
use rivus_ir_rvsdg::{Lambda, NodeKind, Region};
use rivus_pass_manager::{Analysis, Context};

/// Asks for a function's [`Fact`]s. As an analysis, the walk is shared among the threads.
pub(crate) struct Facts;

/// One thing that a function does. Parameters go by their positions.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fact {
    /// It uses a symbol in a way that no other fact describes.
    Escapes(Symbol),
    /// It loads from a variable, or needs a function's results.
    Reads(Symbol),
    Stores(Symbol, Value),
    Calls(Symbol, Value),
    /// It gives a callee's parameter something other than a parameter of its own.
    Passes {
        callee: Symbol,
        to: u32,
        passed: Passed,
    },
    PassesOn {
        own: u32,
        callee: Symbol,
        to: u32,
    },
    /// It does more with a parameter than pass it on.
    UsesParam(u32),
}

/// What a parameter can be given.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Passed {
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
            (known, _) if known == other => known,
            _ => Passed::Anything,
        };
        std::mem::replace(self, joined) != joined
    }
}

impl Analysis<Symbols> for Facts {
    type Form = Lambda;
    type Output = Vec<Fact>;
    const NAME: &'static str = "symbol-uses";

    fn compute(lambda: &Lambda, cx: &mut Context<'_, Symbols>) -> Vec<Fact> {
        let dfg = &lambda.dfg;
        let of_leaf = |value| dfg[value].symbol_of(Op::SymbolAddr).map_or(Meaning::Nothing, Meaning::Inside);
        let mut meanings: Vec<_> = dfg.values().map(of_leaf).collect();
        for (position, param) in (0..).zip(&lambda.params) {
            meanings[param.index()] = Meaning::Param(position);
        }
        let mut walk = Walk { symbols: cx.shared(), own: lambda.symbol, dfg, meanings, facts: Vec::new() };

        // A structural node uses values from inside itself, so it comes after them.
        let mut structural = Vec::new();
        for node in lambda.nodes_within(Region::BODY) {
            match node {
                NodeKind::Simple(value) => walk.simple(value),
                _ => structural.push(node),
            }
        }
        structural.into_iter().for_each(|node| lambda.for_each_operand(node, |operand| walk.note_use(operand)));
        walk.note_uses(&lambda.results);
        walk.facts
    }
}

/// What a use of a value says.
#[derive(Clone, Copy)]
enum Meaning {
    Nothing,
    Param(u32),
    /// A parameter whose use is among the facts already.
    UsedParam(u32),
    /// It points into this symbol.
    Inside(Symbol),
    ResultOf(Symbol),
}

struct Walk<'a> {
    symbols: &'a Symbols,
    own: Symbol,
    dfg: &'a Dfg,
    /// By value.
    meanings: Vec<Meaning>,
    facts: Vec<Fact>,
}

impl Walk<'_> {
    #[inline]
    fn simple(&mut self, value: Value) {
        let (inst, operands) = (&self.dfg[value], self.dfg.args(value));
        let addressed = operands.first().map_or(Meaning::Nothing, |first| self.meanings[first.index()]);
        match (inst.op, addressed) {
            (Op::Call, _) => return self.call(value),
            (Op::PtrAdd, Meaning::Inside(_)) => self.meanings[value.index()] = addressed,
            (Op::Load, Meaning::Inside(symbol)) if inst.flags.is_plain() && self.is_data(symbol) => {
                self.facts.push(Fact::Reads(symbol));
            }
            (Op::Store, Meaning::Inside(symbol)) if inst.flags.is_plain() && self.is_data(symbol) => {
                self.facts.push(Fact::Stores(symbol, value));
            }
            _ => return self.note_uses(operands),
        }
        self.note_uses(&operands[1..]);
    }

    fn call(&mut self, call: Value) {
        let dfg = self.dfg;
        dfg.for_each_own_reference(call, |symbol| self.facts.push(Fact::Escapes(symbol)));
        // A guaranteed tail call needs both signatures to stay as they are.
        let is_tail = dfg[call].flags.contains(Flags::MUST_TAIL);
        self.facts.extend(is_tail.then_some(Fact::Escapes(self.own)));
        let expected = dfg.signature(&dfg[call]);
        let is_regular = |callee: &Symbol| match &self.symbols[*callee].kind {
            SymbolKind::Function { signature, .. } => {
                !is_tail && !signature.variadic && signature.agrees_with(expected) && self.symbols[*callee].defined
            }
            _ => false,
        };
        let Some(callee) = dfg.direct_callee(call).filter(is_regular) else { return self.note_uses(dfg.args(call)) };

        self.facts.push(Fact::Calls(callee, call));
        self.meanings[call.index()] = Meaning::ResultOf(callee);
        for ((to, abi), &argument) in (0..).zip(&expected.params).zip(&dfg.args(call)[1..]) {
            let inst = &dfg[argument];
            let passed = match (self.meanings[argument.index()], dfg.const_bits(argument)) {
                _ if matches!(abi.passing, Passing::ByValue { .. }) => Passed::Anything,
                (Meaning::Param(own) | Meaning::UsedParam(own), _) => {
                    self.facts.push(Fact::PassesOn { own, callee, to });
                    continue;
                }
                (_, Some(bits)) => Passed::Constant(bits),
                _ if inst.op == Op::SymbolAddr => Passed::Address(inst.symbol(), inst.offset()),
                _ => Passed::Anything,
            };
            self.facts.push(Fact::Passes { callee, to, passed });
            self.note_use(argument);
        }
    }

    #[inline]
    fn note_uses(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.note_use(value));
    }

    #[inline]
    fn note_use(&mut self, value: Value) {
        let meaning = &mut self.meanings[value.index()];
        match *meaning {
            Meaning::Nothing | Meaning::UsedParam(_) => {}
            Meaning::Param(position) => {
                *meaning = Meaning::UsedParam(position);
                self.facts.push(Fact::UsesParam(position));
            }
            Meaning::Inside(symbol) => self.facts.push(Fact::Escapes(symbol)),
            Meaning::ResultOf(callee) => {
                *meaning = Meaning::Nothing;
                self.facts.push(Fact::Reads(callee));
            }
        }
    }

    fn is_data(&self, symbol: Symbol) -> bool {
        matches!(self.symbols[symbol].kind, SymbolKind::Data(_))
    }
}
