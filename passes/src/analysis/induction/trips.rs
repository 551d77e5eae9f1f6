//! How many iterations pass an exit before it is taken.

use super::{Counter, Induction, Linear, View};
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Emit, IntCond, Op, Terminator, Type, Value};

/// An exit that compares a value of constant stride with a bound that does not change.
///
/// Its *count* is the number of iterations, from the first, in which it is sure not to be taken.
#[derive(Clone, Debug)]
pub struct CountedExit {
    /// The edge that leaves the loop, from a branch.
    pub edge: EdgeRef,
    /// The counter that the tested value follows.
    pub counter: Counter,
    /// The count, if it is a constant.
    pub constant: Option<u64>,
    /// Whether the loop ends here in the iteration after those, unless it has ended before.
    pub is_exact: bool,
    /// The loop goes on while this holds between `tested` and `bound`.
    cond: IntCond,
    tested: Linear,
    bound: Linear,
    stride: i64,
    ty: Type,
}

impl Induction<'_> {
    /// The exits that have a count, in the order in which an iteration meets them.
    pub fn counted_exits(&self) -> impl Iterator<Item = CountedExit> {
        let exits = if self.counters.is_empty() { &[][..] } else { &self.body.exits };
        exits.iter().filter_map(|&edge| self.counted_exit(edge))
    }

    /// The exit that alone ends the loop, if it is known when.
    pub fn sole_exit(&self) -> Option<CountedExit> {
        let [edge] = self.body.exits[..] else { return None };
        self.counted_exit(edge).filter(|exit| exit.is_exact)
    }

    /// The comparison that holds when an exit is not taken.
    pub(super) fn staying_test(&self, exit: EdgeRef) -> Option<(IntCond, [Value; 2])> {
        let Terminator::Branch { cond, .. } = self.function.blocks[exit.from].terminator else { return None };
        let test = Some(&self.function.dfg[cond]).filter(|test| test.op == Op::Icmp)?;
        let cond = if exit.index == 0 { test.int_cond().inverse() } else { test.int_cond() };
        Some((cond, [test.args[0], test.args[1]]))
    }

    fn counted_exit(&self, edge: EdgeRef) -> Option<CountedExit> {
        let dfg = &self.function.dfg;
        let (mut cond, mut operands) = self.staying_test(edge)?;
        let (mut tested, mut bound) = (self.linear(operands[0])?, self.linear(operands[1])?);
        if tested.is_invariant() {
            (cond, tested, bound) = (cond.swapped(), bound, tested);
            operands.swap(0, 1);
        }
        let (ty, (counter, ..)) = (dfg.ty(operands[0]), tested.scaled_counter()?);
        let stride = ty.signed(tested.constant_stride()? as u128) as i64;
        let approaches = match cond {
            IntCond::Eq => false,
            IntCond::Ne => stride != 0,
            IntCond::Slt | IntCond::Sle | IntCond::Ult | IntCond::Ule => stride > 0,
            IntCond::Sgt | IntCond::Sge | IntCond::Ugt | IntCond::Uge => stride < 0,
        };
        if !approaches || !bound.is_invariant() {
            return None;
        }

        let mut exit = CountedExit { edge, counter, constant: None, is_exact: false, cond, tested, bound, stride, ty };
        let [start, bound] = [&exit.tested, &exit.bound].map(|linear| Some(exit.read(linear.constant_start(dfg)?)));
        if let (Some(start), Some(bound)) = (start, bound) {
            let (count, is_exact) = exit.count_between(start, bound)?;
            (exit.constant, exit.is_exact) = (Some(count), is_exact);
        } else {
            exit.is_exact = exit.meets_bound(bound) || exit.cannot_wrap(self, operands[0]);
        }
        exit.is_exact &= self.body.spine.contains(&edge.from);
        Some(exit)
    }
}

impl CountedExit {
    /// The value of the branch's condition that stays in the loop.
    pub fn staying(&self) -> u128 {
        self.edge.index.into()
    }

    /// The value that leaves it.
    pub fn leaving(&self) -> u128 {
        self.staying() ^ 1
    }

    /// The other edge of the branch.
    pub fn staying_edge(&self) -> EdgeRef {
        EdgeRef { index: self.edge.index ^ 1, ..self.edge }
    }

    /// Computes the count in the loop's preheader, as an `i64` that is not poison.
    pub fn emit_count(&self, code: &mut impl Emit) -> Value {
        if let Some(count) = self.constant {
            return code.int(Type::I64, count as i64);
        }
        let ty = if self.ty == Type::Ptr { Type::I64 } else { self.ty };
        let [start, bound] = [&self.tested, &self.bound].map(|linear| {
            let wide = linear.emit_start(code);
            let wide = code.bitcast(Type::I64, wide);
            code.resize(Op::ZExt, ty, wide)
        });
        let (low, high) = if self.stride > 0 { (start, bound) } else { (bound, start) };
        // Where the first test passes, the distance fits the type as an unsigned number.
        let distance = code.binary(Op::Sub, high, low);
        let mut count = View::Unsigned.extend(code, distance);
        let stride = self.stride.unsigned_abs() as i64;
        if self.cond == IntCond::Ne {
            count = if stride == 1 { count } else { code.binary_imm(Op::UDiv, count, stride) };
        } else {
            if stride != 1 || self.is_inclusive() {
                let before_last = if self.is_inclusive() { count } else { code.binary_imm(Op::Add, count, -1) };
                let strides = code.binary_imm(Op::UDiv, before_last, stride);
                count = code.binary_imm(Op::Add, strides, 1);
            }
            let (passes, zero) = (code.icmp(self.cond, start, bound), code.int(Type::I64, 0));
            count = code.select(passes, count, zero);
        }
        code.unary(Op::Freeze, count)
    }

    /// The count, and whether the test then fails rather than being jumped over or wrapped round.
    fn count_between(&self, start: i128, bound: i128) -> Option<(u64, bool)> {
        let stride = i128::from(self.stride);
        let distance = (bound - start) * stride.signum();
        if self.cond == IntCond::Ne {
            let distance = distance & self.ty.mask() as i128;
            return Some(((distance / stride.abs()) as u64, distance % stride == 0));
        }
        let count = (distance + i128::from(self.is_inclusive()) + stride.abs() - 1).max(0) / stride.abs();
        let last = start + count * stride;
        Some((count.try_into().ok()?, self.read(last as i64) == last))
    }

    /// Whether the tested value takes every number on its way, and one of them fails the test.
    fn meets_bound(&self, bound: Option<i128>) -> bool {
        let has_successor = |bound: i128| {
            let next = bound + i128::from(self.stride);
            self.read(next as i64) == next
        };
        self.stride.unsigned_abs() == 1 && (!self.is_inclusive() || bound.is_some_and(has_successor))
    }

    /// Whether wrapping would make the test poison, and the count fits in 64 bits.
    fn cannot_wrap(&self, induction: &Induction<'_>, tested: Value) -> bool {
        let view = if self.cond.is_signed() { View::Signed } else { View::Unsigned };
        let next = induction.common_arg(&induction.body.back_edges, self.counter.index);
        (tested == self.counter.param || Some(tested) == next)
            && self.counter.promises.contains(view.promise())
            && self.cond != IntCond::Ne
            && !(self.is_inclusive() && self.ty.bits() == 64)
    }

    fn is_inclusive(&self) -> bool {
        matches!(self.cond, IntCond::Sle | IntCond::Sge | IntCond::Ule | IntCond::Uge)
    }

    /// The number that the comparison takes these bits for.
    fn read(&self, bits: i64) -> i128 {
        if self.cond.is_signed() { self.ty.signed(bits as u128) } else { (bits as u128 & self.ty.mask()) as i128 }
    }
}
