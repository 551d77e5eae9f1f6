//! Induction variables: the counters of a loop, the values that follow them, and how often the loop runs.

mod cycle;
mod linear;
mod trips;

pub use cycle::Cycle;
pub use linear::{Linear, View};
pub use trips::CountedExit;

use super::{NaturalLoop, unanimous};
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Flags, Function, IntCond, Op, Type, Value};
use smallvec::SmallVec;

/// What is known about the values of one loop.
pub struct Induction<'a> {
    function: &'a Function,
    body: &'a NaturalLoop,
    /// The parameters of the header that count.
    pub counters: SmallVec<[Counter; 2]>,
}

/// A parameter of a loop's header that grows by the same amount in each iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter {
    /// The parameter.
    pub param: Value,
    /// Its place among those of the header.
    pub index: usize,
    /// Its first value, if all entries agree. They do once the loop has a preheader.
    pub start: Option<Value>,
    /// What it grows by.
    pub step: Step,
    /// `NSW` and `NUW`, if it is poison rather than wrap in that way.
    pub promises: Flags,
}

/// What a counter grows by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// A number other than zero.
    Constant(i64),
    /// A value from outside the loop.
    Invariant(Value),
}

impl<'a> Induction<'a> {
    /// Finds the counters of a loop.
    pub fn new(function: &'a Function, body: &'a NaturalLoop) -> Induction<'a> {
        let mut induction = Induction { function, body, counters: SmallVec::new() };
        let params = function.blocks[body.header].params.iter().enumerate();
        induction.counters = params.filter_map(|(index, &param)| induction.find_counter(index, param)).collect();
        induction
    }

    /// The counter that a value is.
    pub fn counter(&self, value: Value) -> Option<&Counter> {
        self.counters.iter().find(|counter| counter.param == value)
    }

    /// The argument that all of these edges give to a parameter of the header.
    pub fn common_arg(&self, edges: &[EdgeRef], index: usize) -> Option<Value> {
        unanimous(edges.iter().map(|&edge| self.function.edge(edge).args[index]))
    }

    fn find_counter(&self, index: usize, param: Value) -> Option<Counter> {
        let dfg = &self.function.dfg;
        let (ty, next) = (dfg.ty(param), self.common_arg(&self.body.back_edges, index)?);
        let start = self.common_arg(&self.body.entries, index);
        // Each use of `undef` may see another number, so nothing could be computed ahead from it.
        if !is_countable(ty) || start.is_some_and(|start| dfg[start].op == Op::Undef) {
            return None;
        }
        let (step, mut promises) = match Cycle::trace(dfg, param, |join| (join == param).then_some([next])) {
            Some(cycle) => {
                let steps = cycle.values.iter().filter_map(|&value| Cycle::addend(dfg, value));
                let step = ty.signed(steps.fold(0, i64::wrapping_add) as u128) as i64;
                ((step != 0).then_some(Step::Constant(step))?, cycle.promises)
            }
            None => {
                let inst = &dfg[next];
                let step = match (inst.op, inst.args) {
                    (Op::Add | Op::PtrAdd, [first, step, _]) if first == param => step,
                    (Op::Add, [step, second, _]) if second == param => step,
                    _ => return None,
                };
                let is_fixed = !self.body.defines(step) && !dfg[step].op.is_leaf();
                (is_fixed.then_some(Step::Invariant(step))?, inst.flags)
            }
        };
        if step == Step::Constant(1) {
            promises |= self.guards_of(param);
        }
        Some(Counter { param, index, start, step, promises })
    }

    /// A counter that goes on only while it is less than something cannot wrap in a step of one.
    fn guards_of(&self, param: Value) -> Flags {
        let exits = self.body.exits.iter().filter(|exit| self.body.spine.contains(&exit.from));
        let promise = |test: (IntCond, [Value; 2])| match test {
            (IntCond::Ult, [tested, _]) | (IntCond::Ugt, [_, tested]) if tested == param => Flags::NUW,
            (IntCond::Slt, [tested, _]) | (IntCond::Sgt, [_, tested]) if tested == param => Flags::NSW,
            _ => Flags::empty(),
        };
        exits.filter_map(|&exit| self.staying_test(exit)).map(promise).collect()
    }
}

fn is_countable(ty: Type) -> bool {
    ty == Type::Ptr || ty.is_int() && ty.bits() <= 64
}
