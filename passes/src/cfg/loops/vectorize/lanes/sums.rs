//! Sums that are wider than the lanes, such as an `int` that counts bytes or adds products of `short`s.
//!
//! It does not matter in which lane of the sum a term arrives. So machines have instructions that add neighbouring
//! narrow lanes into a wide one, and the loop can keep its narrow lanes.

use super::Widener;
use super::operations::{TOO_NARROW, magnitude};
use crate::cfg::loops::Miss;
use crate::cfg::loops::vectorize::carried::Accumulator;
use rivus_ir_cfg::Lanes::{I8x16, I16x8};
use rivus_ir_cfg::{EmitVector, Op, Type, Value};

/// The most terms that one iteration may add.
const MOST_TERMS: usize = 8;

impl Widener<'_> {
    /// The vector of a sum after a step, from the one before.
    pub(super) fn wide_sum(&mut self, sum: &Accumulator, before: Value) -> Result<Value, Miss> {
        let mut terms = vec![sum.next];
        while let Some(at) = terms.iter().position(|&term| self.is_open_addition(term, sum)) {
            let [left, right, _] = self.kernel.dfg[terms.swap_remove(at)].args;
            terms.extend([left, right]);
            if terms.len() > MOST_TERMS + 1 {
                return Err(TOO_NARROW);
            }
        }
        terms.swap_remove(terms.iter().position(|&term| term == sum.param).ok_or(TOO_NARROW)?);
        terms.into_iter().try_fold(before, |partial, term| {
            let gathered = self.gathered(term)?;
            Ok(self.on_lanes(Op::VAdd, self.lanes_of(sum.param), &[partial, gathered]))
        })
    }

    /// Whether a value is an addition that may hold the sum so far, or that the lanes cannot hold.
    fn is_open_addition(&self, value: Value, sum: &Accumulator) -> bool {
        self.kernel.dfg[value].op == Op::Add && (value == sum.next || !self.fits(value, self.lanes.ty(), Op::SExt))
    }

    /// A vector whose lanes of the term's own width add up to the term of each iteration.
    fn gathered(&mut self, term: Value) -> Result<Value, Miss> {
        let inst = &self.kernel.dfg[term];
        let is_byte = |value: Value| self.fits(value, Type::I8, Op::ZExt);
        let is_short = |value: Value| self.fits(value, Type::I16, Op::SExt);
        let has_dots = self.lanes == I16x8 && inst.ty == Type::I32;
        let (op, lanes, operands) = match self.difference_in(term).filter(|pair| pair.iter().all(|&it| is_byte(it))) {
            _ if inst.ty.bits() < 32 => return Err(TOO_NARROW),
            Some([left, right]) => (Op::VDistance, I8x16, [self.low(left)?, self.low(right)?]),
            None if is_byte(term) => (Op::VDistance, I8x16, [self.low(term)?, self.vector_constant(0)]),
            None if has_dots && inst.op == Op::Mul && inst.args[..2].iter().all(|&it| is_short(it)) => {
                (Op::VDot, I16x8, [self.low(inst.args[0])?, self.low(inst.args[1])?])
            }
            None if has_dots && is_short(term) => {
                (Op::VDot, I16x8, [self.low(term)?, self.vector_constant(I16x8.splat(1))])
            }
            None => return Err(TOO_NARROW),
        };
        Ok(self.on_lanes(op, lanes, &operands))
    }

    /// For `abs(a - b)` in at least 32 bits, extended or not, `a` and `b`.
    fn difference_in(&self, term: Value) -> Option<[Value; 2]> {
        let dfg = &self.kernel.dfg;
        let inst = if matches!(dfg[term].op, Op::ZExt | Op::SExt) { &dfg[dfg[term].args[0]] } else { &dfg[term] };
        let difference = &dfg[magnitude(dfg, Some(inst).filter(|it| it.op == Op::Select && it.ty.bits() >= 32)?)?];
        (difference.op == Op::Sub).then_some([difference.args[0], difference.args[1]])
    }

    fn fits(&self, value: Value, ty: Type, extension: Op) -> bool {
        self.kernel.range(value).fits(ty, extension)
    }
}
