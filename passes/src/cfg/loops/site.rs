//! What a cost model can ask about a loop.

use super::{Miss, suits};
use crate::analysis::{Aliasing, Induction, NaturalLoop};
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Block, Function, Heat, Op, Symbols, Terminator, Value};
use std::cell::OnceCell;

/// How far back the operands of an invariant condition are followed.
const INVARIANT_DEPTH: u32 = 3;

/// A loop, as a cost model sees it.
pub(super) struct Site<'a, 's> {
    pub function: &'a Function,
    pub body: &'a NaturalLoop,
    pub usage: Usage,
    pub round: &'a Round<'s>,
}

/// How much a loop runs.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub heat: Heat,
    /// How often its header runs for each call of the function.
    pub frequency: f32,
    /// Which part of the work is its own, in those calls of the function that get to it.
    pub share: f32,
    /// How often its header runs for each entry, if a profile says so.
    pub trips: Option<f32>,
    /// How often its header ran in all, if a profile says so.
    pub count: Option<u64>,
}

/// What the loops of a function share while a pass goes over them once.
pub(super) struct Round<'s> {
    symbols: &'s Symbols,
    options: Options,
    aliasing: OnceCell<Aliasing<'s>>,
}

/// The options of a loop pass.
#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    /// The limit for [`Site::affords`].
    pub size: usize,
    /// The option `hot`: only loops that a profile calls hot are copied.
    pub only_hot: bool,
    /// Loops that seem to have nothing to gain are changed too.
    pub all: bool,
}

impl<'s> Round<'s> {
    pub fn new(symbols: &'s Symbols, options: Options) -> Round<'s> {
        Round { symbols, options, aliasing: OnceCell::new() }
    }
}

impl<'a, 's> Site<'a, 's> {
    pub fn options(&self) -> Options {
        self.round.options
    }

    pub fn symbols(&self) -> &'s Symbols {
        self.round.symbols
    }

    pub fn aliasing(&self) -> &Aliasing<'s> {
        let find = || Aliasing::of_function(self.function, &FlowGraph::of(self.function), self.symbols());
        self.round.aliasing.get_or_init(find)
    }

    /// The induction variables of a loop that has no other inside it.
    pub fn induction(&self) -> Result<Induction<'a>, Miss> {
        suits(self.body.is_innermost)?;
        Ok(Induction::new(self.function, self.body))
    }

    /// Whether code of this size is within the option `size`, or three times that if the loop is hot.
    pub fn affords(&self, size: usize) -> Result<(), Miss> {
        match self.usage.heat {
            Heat::Cold => Err(Miss::Because("it is cold")),
            Heat::Warm if self.options().only_hot => Err(Miss::Because("it is not hot")),
            Heat::Warm if size <= self.options().size => Ok(()),
            Heat::Hot if size <= self.options().size.saturating_mul(3) => Ok(()),
            _ => Err(Miss::Because("the code would grow too much")),
        }
    }

    /// Beside a call, the few instructions that a copy saves do not matter.
    pub fn has_no_calls(&self) -> Result<(), Miss> {
        let dfg = &self.function.dfg;
        let is_call = |inst: Value| match dfg[inst].op {
            Op::MemCopy | Op::MemMove | Op::MemSet => dfg.const_bits(dfg[inst].args[2]).is_none(),
            op => op == Op::Call,
        };
        if self.body.insts(self.function).any(is_call) { Err(Miss::Because("it makes a call")) } else { Ok(()) }
    }

    /// The blocks that end in a branch that is not decided, with their conditions.
    pub fn branches(&self) -> impl Iterator<Item = (Block, Value)> {
        self.body.blocks.iter().filter_map(|&block| match self.function.blocks[block].terminator {
            Terminator::Branch { cond, .. } if !self.function.dfg[cond].op.is_leaf() => Some((block, cond)),
            _ => None,
        })
    }

    /// Whether a value comes from outside, or by a few pure instructions from values that do.
    pub fn is_invariant(&self, value: Value) -> bool {
        self.is_invariant_within(value, INVARIANT_DEPTH)
    }

    fn is_invariant_within(&self, value: Value, depth: u32) -> bool {
        let (dfg, inst) = (&self.function.dfg, &self.function.dfg[value]);
        match inst.op {
            Op::Undef => false,
            _ if !self.body.defines(value) => true,
            Op::Param | Op::Result | Op::Freeze => false,
            _ if depth == 0 || !inst.effects().is_empty() => false,
            _ => dfg.args(value).iter().all(|&operand| self.is_invariant_within(operand, depth - 1)),
        }
    }
}
