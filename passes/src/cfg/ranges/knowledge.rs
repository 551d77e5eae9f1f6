//! What is known of values at one point of a sweep: what their definitions allow, less what tests have ruled out.

use crate::analysis::{Range, unanimous};
use crate::cfg::edges::{edge_taken, tested_by};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Dfg, Inst, IntCond, Op, Terminator, Type, Value};

/// How far into the `and`s and `or`s of a condition an assumption reaches.
const DEEPEST_CONDITION: u32 = 4;

/// Each edge of a switch searches its table, so a larger one is not searched.
const MOST_CASES_SEARCHED: usize = 64;

/// How many of the latest comparisons of two variables are searched for one that implies another.
const MOST_RELATIONS_SEARCHED: usize = 8;

pub(super) struct Knowledge<'a> {
    dfg: &'a Dfg,
    ranges: Vec<Range>,
    /// For each value, its latest entry in `tests`, counted from 1.
    latest_tests: Vec<u32>,
    tests: Vec<Test>,
    /// Comparisons that are true.
    relations: Vec<(IntCond, Value, Value)>,
}

/// What all the tests of a value so far leave open.
struct Test {
    value: Value,
    allowed: Range,
    previous: u32,
}

/// A point to which assumptions can be taken back.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    tests: usize,
    relations: usize,
}

impl<'a> Knowledge<'a> {
    pub fn new(dfg: &'a Dfg) -> Knowledge<'a> {
        let initial = |value: Value| match dfg[value] {
            Inst { op: Op::Const, ty, imm, .. } if Range::covers(ty) => Range::exactly(ty, imm),
            Inst { ty, .. } => Range::full(ty),
        };
        let (ranges, latest_tests) = (dfg.values().map(initial).collect(), vec![0; dfg.len()]);
        Knowledge { dfg, ranges, latest_tests, tests: Vec::new(), relations: Vec::new() }
    }

    /// The range of a value here.
    #[inline]
    pub fn range(&self, value: Value) -> Range {
        match self.latest_test(value) {
            Some(test) => self.everywhere(value).intersection(test.allowed, self.dfg.ty(value)),
            None => self.everywhere(value),
        }
    }

    /// The range of a value wherever it is used.
    #[inline]
    pub fn everywhere(&self, value: Value) -> Range {
        self.ranges[value.index()]
    }

    /// The range that tests alone leave a value.
    pub fn tested(&self, value: Value) -> Range {
        self.latest_test(value).map_or(Range::full(self.dfg.ty(value)), |test| test.allowed)
    }

    #[inline]
    pub fn set(&mut self, value: Value, range: Range) {
        self.ranges[value.index()] = range;
    }

    /// Works out the range of an instruction that stands here.
    #[inline]
    pub fn evaluate(&mut self, value: Value) {
        let range = match self.implied(&self.dfg[value]) {
            Some(outcome) => Range::exactly(Type::Bool, outcome.into()),
            None => Range::of(self.dfg, value, |operand| self.range(operand)),
        };
        self.set(value, range);
    }

    /// The edge that a terminator is sure to take.
    pub fn only_edge(&self, terminator: &Terminator) -> Option<u32> {
        let tested = tested_by(terminator)?;
        let bits = self.range(tested).constant()? as u128 & self.dfg.ty(tested).mask();
        edge_taken(terminator, bits).map(|index| index as u32)
    }

    pub fn mark(&self) -> Mark {
        Mark { tests: self.tests.len(), relations: self.relations.len() }
    }

    pub fn forget(&mut self, since: Mark) {
        self.tests.drain(since.tests..).rev().for_each(|test| self.latest_tests[test.value.index()] = test.previous);
        self.relations.truncate(since.relations);
    }

    /// Says that a terminator took one of its edges.
    pub fn assume_edge(&mut self, terminator: &Terminator, edge: u32) {
        match terminator {
            Terminator::Branch { cond, .. } => self.assume(*cond, edge == 0, DEEPEST_CONDITION),
            Terminator::Switch { value, cases, .. } if edge != 0 && cases.len() <= MOST_CASES_SEARCHED => {
                let leading_here = cases.iter().filter(|case| case.choice == edge);
                let allowed =
                    leading_here.map(|case| Range::exactly(self.dfg.ty(*value), case.value)).reduce(Range::union);
                allowed.into_iter().for_each(|allowed| self.restrict(*value, allowed));
            }
            _ => {}
        }
    }

    fn assume(&mut self, cond: Value, holds: bool, depth: u32) {
        self.restrict(cond, Range::exactly(Type::Bool, holds.into()));
        let inst = &self.dfg[cond];
        let [left, right, _] = inst.args;
        match (inst.op, holds) {
            _ if depth == 0 => {}
            (Op::And, true) | (Op::Or, false) => {
                [left, right].into_iter().for_each(|it| self.assume(it, holds, depth - 1))
            }
            (Op::Icmp, _) => self.relate(if holds { inst.int_cond() } else { inst.int_cond().inverse() }, left, right),
            _ => {}
        }
    }

    fn relate(&mut self, cond: IntCond, left: Value, right: Value) {
        let ty = self.dfg.ty(left);
        if Range::covers(ty) {
            let (left_range, right_range) = (self.range(left), self.range(right));
            self.restrict(left, left_range.satisfying(cond, right_range, ty));
            self.restrict(right, right_range.satisfying(cond.swapped(), left_range, ty));
        }
        if !self.dfg[right].op.is_leaf() {
            self.relations.push((cond, left, right));
        }
    }

    fn restrict(&mut self, value: Value, allowed: Range) {
        let ty = self.dfg.ty(value);
        if !self.dfg[value].op.is_leaf() && allowed != Range::full(ty) {
            let allowed = self.tested(value).intersection(allowed, ty);
            self.tests.push(Test { value, allowed, previous: self.latest_tests[value.index()] });
            self.latest_tests[value.index()] = self.tests.len() as u32;
        }
    }

    #[inline]
    fn latest_test(&self, value: Value) -> Option<&Test> {
        Some(&self.tests[self.latest_tests[value.index()].checked_sub(1)? as usize])
    }

    /// The outcome of a comparison that follows from an earlier one of the same two values.
    #[inline]
    fn implied(&self, inst: &Inst) -> Option<bool> {
        let (Op::Icmp, [x, y, _]) = (inst.op, inst.args) else { return None };
        self.relations.iter().rev().take(MOST_RELATIONS_SEARCHED).find_map(|&(cond, left, right)| {
            let known =
                if (left, right) == (x, y) { Some(cond) } else { ((left, right) == (y, x)).then(|| cond.swapped()) }?;
            // Two integers are equal, or else each of the signed and the unsigned order goes one way or the other.
            // One pair of bytes stands for each of those five cases.
            let examples = [(0, 0), (0, 1), (1, 0), (0, 255), (255, 0)].into_iter();
            let possible = examples.filter(|&(a, b)| known.holds(Type::I8, a, b));
            unanimous(possible.map(|(a, b)| inst.int_cond().holds(Type::I8, a, b)))
        })
    }
}
