//! Works out which arm a single path takes at a test, so that it need not meet the others first.
//!
//! In `x = c ? 0 : y; if (x == 0) A else B`, the path on which `c` holds carries 0 for `x`, and goes straight to `A`.
//! It skips the *prelude*, the few pure nodes before the test: here, the comparison. A path knows the constants that it
//! carries, and the outcomes of the last branches that it took.

use super::paths::{Origin, Output, Path};
use super::survey::Position;
use crate::{Gamma, Lambda, Node, NodeKind, Test};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::analysis::{EdgeRef, compare_by_bits};
use rivus_ir_cfg::{Inst, IntCond, Op, Terminator, Value, eval};
use smallvec::SmallVec;

/// The most nodes that a path may skip on its way to a test.
const LONGEST_PRELUDE: usize = 4;

/// The most branches that are searched for what they say about a path.
const BRANCHES_RECALLED: usize = 3;

/// If `nodes` start with a few pure ones and then a gamma, their number and that gamma.
#[inline]
pub(super) fn prelude(lambda: &Lambda, nodes: &[Node]) -> Option<(usize, Gamma)> {
    let is_pure = |node: &&Node| matches!(node.kind, NodeKind::Simple(value) if lambda.dfg[value].effects().is_empty());
    let length = nodes.iter().take(LONGEST_PRELUDE).take_while(is_pure).count();
    let NodeKind::Gamma(gamma) = nodes.get(length)?.kind else { return None };
    Some((length, gamma))
}

/// The arm that a path would take after running the prelude, if that is known, and if the path can skip the prelude:
/// each value of it that is used after the test at `now` must be constant. The path then carries those.
pub(super) fn decide(
    lambda: &Lambda,
    output: &mut Output<'_>,
    test: &Test,
    now: Position,
    prelude: &[Node],
    path: &mut Path,
) -> Option<usize> {
    let Some(tested) = test.value() else { return test.choose(path.selector.into()) };
    let mut facts = Facts { output, path, computed: SmallVec::new() };
    for node in prelude {
        let NodeKind::Simple(value) = node.kind else { unreachable!("a prelude has only simple nodes") };
        match facts.compute(lambda, &lambda.dfg[value]) {
            Some(bits) => facts.computed.push((value, bits)),
            None if facts.output.last_uses[value.index()] > now => return None,
            None => {}
        }
    }
    let arm = test.choose(facts.bits(tested)? as u64)?;
    for (value, bits) in facts.computed.into_iter().filter(|(value, _)| output.last_uses[value.index()] > now) {
        path.carried.push((value, output.function.dfg.constant(lambda.dfg.ty(value), bits)));
    }
    Some(arm)
}

/// What is known on one path.
struct Facts<'a, 'l> {
    output: &'a mut Output<'l>,
    path: &'a Path,
    /// The values of the prelude that are constant on it.
    computed: SmallVec<[(Value, u128); LONGEST_PRELUDE]>,
}

impl Facts<'_, '_> {
    fn compute(&mut self, lambda: &Lambda, inst: &Inst) -> Option<u128> {
        let operands = lambda.dfg.args_of(inst);
        let bits: Option<SmallVec<[u128; 3]>> = operands.iter().map(|&operand| self.bits(operand)).collect();
        match bits {
            Some(bits) => eval(inst, lambda.dfg.ty(*operands.first()?), &bits).bits(),
            None if inst.op == Op::Icmp => self.compare(inst.int_cond(), operands[0], operands[1]).map(u128::from),
            None => None,
        }
    }

    /// The bits of a value of the lambda.
    fn bits(&mut self, original: Value) -> Option<u128> {
        if let Some(&(_, bits)) = self.computed.iter().find(|(value, _)| *value == original) {
            return Some(bits);
        }
        let value = self.output.value_on(self.path, original)?;
        let dfg = &self.output.function.dfg;
        dfg.const_bits(value).or_else(|| {
            self.branches_taken().find_map(|(cond, outcome)| match dfg[cond] {
                _ if cond == value => Some(outcome.into()),
                test @ Inst { op: Op::Icmp, args: [left, right, _], .. } if left == value => {
                    dfg.const_bits(right).filter(|_| holding(&test, outcome) == IntCond::Eq)
                }
                _ => None,
            })
        })
    }

    /// The outcome of a comparison that an earlier branch made too, that the bits of a value decide, or that tests the
    /// address of a slot for null.
    fn compare(&mut self, cond: IntCond, left: Value, right: Value) -> Option<bool> {
        let (left, right) = (self.output.value_on(self.path, left)?, self.output.value_on(self.path, right)?);
        let dfg = &self.output.function.dfg;
        let is_slot = dfg[left].op == Op::SlotAddr && dfg[left].offset() == 0;
        if cond.is_equality() && is_slot && dfg.const_bits(right) == Some(0) {
            return Some(cond == IntCond::Ne);
        } else if let Some(outcome) = dfg.const_bits(right).and_then(|bits| compare_by_bits(dfg, cond, left, bits)) {
            return Some(outcome);
        }
        self.branches_taken().find_map(|(tested, outcome)| {
            let test = &dfg[tested];
            let known = (test.op == Op::Icmp && test.args[..2] == [left, right]).then(|| holding(test, outcome))?;
            (known == cond || known == cond.inverse()).then_some(known == cond)
        })
    }

    /// The conditions of the last branches on the path, and their outcomes, back to where it met others.
    fn branches_taken(&self) -> impl Iterator<Item = (Value, bool)> {
        let last = match self.path.origin {
            Origin::Open(block) => self.output.sole_entries[block],
            Origin::Edge(edge) => Some(edge),
        };
        let edges = std::iter::successors(last, |edge| self.output.sole_entries[edge.from]);
        edges.take(BRANCHES_RECALLED).filter_map(|EdgeRef { from, index }| {
            match self.output.function.blocks[from].terminator {
                Terminator::Branch { cond, .. } => Some((cond, index == 0)),
                _ => None,
            }
        })
    }
}

/// The relation between the operands of a comparison that had this outcome.
fn holding(test: &Inst, outcome: bool) -> IntCond {
    if outcome { test.int_cond() } else { test.int_cond().inverse() }
}
