//! What an integer of at most 64 bits can be: an interval of signed numbers, and the bits that can be set.

use rivus_ir_cfg::analysis::possible_bits_given;
use rivus_ir_cfg::{Dfg, Effects, Flags, Inst, IntCond, Op, Type, Value};

/// A set of values that holds all that some value can be, unless it is poison. A `bool` counts as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    /// The least, as a signed number.
    pub low: i64,
    /// The greatest.
    pub high: i64,
    /// The bits that can be set.
    pub bits: u64,
}

impl Range {
    /// Whether values of a type have ranges.
    #[inline]
    pub fn covers(ty: Type) -> bool {
        matches!(ty, Type::Bool | Type::I8 | Type::I16 | Type::I32 | Type::I64)
    }

    /// Every value of a type.
    #[inline]
    pub fn full(ty: Type) -> Range {
        let bits = ty.mask() as u64;
        let high = (bits >> 1) as i64;
        if ty == Type::Bool { Range { low: 0, high: 1, bits } } else { Range { low: !high, high, bits } }
    }

    /// The one value with these bits.
    #[inline]
    pub fn exactly(ty: Type, bits: u64) -> Range {
        let number = if ty == Type::Bool { bits as i64 } else { ty.signed(bits.into()) as i64 };
        Range { low: number, high: number, bits }
    }

    /// Its value, if it has only one.
    #[inline]
    pub fn constant(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    /// The least range that holds both.
    #[inline]
    #[must_use]
    pub fn union(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high), bits: self.bits | other.bits }
    }

    /// What both hold. If that is nothing, the value is poison or never made, and this range will do.
    #[inline]
    #[must_use]
    pub fn intersection(self, other: Range, ty: Type) -> Range {
        let (mut low, mut high, mut bits) =
            (self.low.max(other.low), self.high.min(other.high), self.bits & other.bits);
        if bits <= Range::full(ty).high as u64 {
            (low, high) = (low.max(0), high.min(bits as i64));
        }
        if low >= 0 {
            bits &= if low == high { low as u64 } else { u64::MAX.checked_shr(high.leading_zeros()).unwrap_or(0) };
        }
        if low <= high { Range { low, high, bits } } else { self }
    }

    /// Whether every value is one of a narrower type, when that is extended as `extension` does.
    pub fn fits(self, narrow: Type, extension: Op) -> bool {
        let Range { low, high, .. } = Range::full(narrow).extended(narrow, extension);
        low <= self.low && self.high <= high
    }

    /// The outcome of a comparison, if it is always the same.
    pub fn compare(self, cond: IntCond, other: Range, ty: Type) -> Option<bool> {
        if cond.is_equality() {
            let lacks_bits =
                |a: Range, b: Range| a.constant().is_some_and(|it| it as u64 & ty.mask() as u64 & !b.bits != 0);
            let differ =
                self.high < other.low || other.high < self.low || lacks_bits(self, other) || lacks_bits(other, self);
            let is_same = self.constant().is_some() && self.constant() == other.constant();
            return (differ || is_same).then_some(is_same == (cond == IntCond::Eq));
        }
        let ([least, greatest], [other_least, other_greatest]) = (self.ends(cond, ty), other.ends(cond, ty));
        let outcome = cond.holds(ty, least, other_greatest);
        (outcome == cond.holds(ty, greatest, other_least)).then_some(outcome)
    }

    /// A range that holds every `x` for which `x cond y` is true of some `y` of `other`. `x` is known to be in `self`.
    #[must_use]
    pub fn satisfying(self, cond: IntCond, other: Range, ty: Type) -> Range {
        let full = Range::full(ty);
        let between = |low: i64, high: i64| Range { low, high, ..full };
        match cond {
            IntCond::Eq => other,
            IntCond::Ne if other.constant() == Some(self.low) => between(self.low.saturating_add(1), full.high),
            IntCond::Ne if other.constant() == Some(self.high) => between(full.low, self.high.saturating_sub(1)),
            IntCond::Slt => between(full.low, other.high.saturating_sub(1)),
            IntCond::Sle => between(full.low, other.high),
            IntCond::Sgt => between(other.low.saturating_add(1), full.high),
            IntCond::Sge => between(other.low, full.high),
            IntCond::Ult if other.low >= 0 => between(0, other.high - 1),
            IntCond::Ule if other.low >= 0 => between(0, other.high),
            IntCond::Ugt if self.low >= 0 && other.low >= 0 => between(other.low.saturating_add(1), full.high),
            IntCond::Uge if self.low >= 0 && other.low >= 0 => between(other.low, full.high),
            _ => full,
        }
    }

    /// The range of an instruction, where `range` gives those of its operands.
    #[inline]
    pub fn of(dfg: &Dfg, value: Value, range: impl Fn(Value) -> Range) -> Range {
        let inst = &dfg[value];
        let (&Inst { op, ty, args: [first, second, third], .. }, full) = (inst, Range::full(inst.ty));
        if !inst.effects().difference(Effects::MAY_FAIL).is_empty()
            || !inst.args[..op.arity()].iter().all(|&operand| Range::covers(dfg.ty(operand)))
        {
            return full;
        }
        let interval = match op {
            Op::Icmp => {
                let outcome = range(first).compare(inst.int_cond(), range(second), dfg.ty(first));
                return outcome.map_or(full, |outcome| Range::exactly(ty, outcome.into()));
            }
            Op::Select => {
                return match range(first).constant() {
                    Some(chosen) => range(if chosen == 0 { third } else { second }),
                    None => range(second).union(range(third)),
                };
            }
            Op::Freeze | Op::Call | Op::Result => return full,
            Op::ZExt | Op::SExt => range(first).extended(dfg.ty(first), op).within(full),
            Op::Trunc => range(first).within(full),
            Op::Add | Op::Sub | Op::Mul | Op::Shl => {
                let exact = Range::exact_result(inst, range(first), range(second));
                exact.and_then(|[low, high]| {
                    let fitting = [low.max(full.low.into()), high.min(full.high.into())];
                    let is_valid =
                        fitting == [low, high] || inst.flags.contains(Flags::NSW) && fitting[0] <= fitting[1];
                    is_valid.then(|| (fitting[0] as i64, fitting[1] as i64))
                })
            }
            _ if op.arity() == 2 => Range::other_result(op, ty, range(first), range(second)),
            _ => None,
        };
        let bits = possible_bits_given(dfg, value, |operand| range(operand).bits.into()) as u64;
        let (low, high) = interval.unwrap_or((full.low, full.high));
        full.intersection(Range { low, high, bits }, ty)
    }

    /// The least and greatest result of an `add`, `sub`, `mul` or `shl`, if it did not wrap.
    #[inline]
    pub fn exact_result(inst: &Inst, left: Range, right: Range) -> Option<[i128; 2]> {
        let [a, b, c, d] = [left.low, left.high, right.low, right.high].map(i128::from);
        let product = |c: i128, d: i128| {
            let corners = [a * c, a * d, b * c, b * d];
            [corners.into_iter().fold(i128::MAX, i128::min), corners.into_iter().fold(i128::MIN, i128::max)]
        };
        match inst.op {
            Op::Add => Some([a + c, b + d]),
            Op::Sub => Some([a - d, b - c]),
            Op::Mul => Some(product(c, d)),
            Op::Shl if c >= 0 && d < inst.ty.bits().into() => Some(product(1 << c, 1 << d)),
            _ => None,
        }
    }

    /// The least and greatest result of any other operation on two integers, where the bits alone say less.
    fn other_result(op: Op, ty: Type, left: Range, right: Range) -> Option<(i64, i64)> {
        let count = right.constant().map(|count| count as u32 % ty.bits());
        let exact =
            |combine: fn(i64, i64) -> i64| Some(combine(left.constant()?, right.constant()?)).map(|it| (it, it));
        match op {
            Op::And => exact(|a, b| a & b),
            Op::Xor => exact(|a, b| a ^ b),
            Op::Or if let Some(result) = exact(|a, b| a | b) => Some(result),
            Op::Or if left.low >= 0 && right.low >= 0 => Some((left.low.max(right.low), Range::full(ty).high)),
            Op::AShr => count.map(|count| (left.low >> count, left.high >> count)),
            Op::LShr if left.low >= 0 => {
                Some(count.map_or((0, left.high), |count| (left.low >> count, left.high >> count)))
            }
            Op::SDiv | Op::UDiv if left.low >= 0 && right.low > 0 => {
                Some((left.low / right.high, left.high / right.low))
            }
            Op::SRem if right.low > 0 => Some((if left.low >= 0 { 0 } else { 1 - right.high }, right.high - 1)),
            Op::URem if right.low > 0 => Some((0, right.high - 1)),
            _ => None,
        }
    }

    /// The interval after an extension from `ty`. The bits mean nothing.
    fn extended(self, ty: Type, extension: Op) -> Range {
        match extension {
            Op::SExt if ty == Type::Bool => Range { low: -self.high, high: -self.low, ..self },
            Op::ZExt if self.low < 0 => Range { low: 0, high: self.bits as i64, ..self },
            _ => self,
        }
    }

    fn within(self, bounds: Range) -> Option<(i64, i64)> {
        (bounds.low <= self.low && self.high <= bounds.high).then_some((self.low, self.high))
    }

    /// The bits of the least and the greatest value, in the order that a condition uses.
    fn ends(self, cond: IntCond, ty: Type) -> [u128; 2] {
        match cond.is_signed() || self.low >= 0 || self.high < 0 {
            true => [self.low, self.high].map(|end| end as u128 & ty.mask()),
            false => [0, self.bits.into()],
        }
    }
}
