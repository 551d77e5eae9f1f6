//! Intrinsics on integers of any width up to 128 bits.

use super::Action;
use crate::error::{Result, refuse};
use crate::records::{Operand, TypeId};
use crate::translate::numbers::integers::{container, is_ordinary};
use crate::translate::{Translator, exactly};
use rivus_ir_cfg::{Emit, Flags, Inst, IntCond, Op, Type, Value, Values};

impl Translator<'_> {
    pub(super) fn integer_intrinsic(&mut self, action: Action, result: TypeId, args: &[Operand]) -> Result<Values> {
        let (ty, first) = (args[0].ty, [&args[0]]);
        let bits = self.types.lane(ty).bits();
        let pair = || exactly::<2>(args).each_ref();
        match action {
            Action::Extreme(cond) => self.lanewise(ty, pair(), |t, [a, b]| t.extreme(cond, bits, a, b)),
            Action::ReduceExtreme(cond) => self.reduce(args, |t, a, b| t.extreme(cond, bits, a, b)),
            Action::ThreeWayCompare { signed } => {
                let conds = if signed { [IntCond::Sgt, IntCond::Slt] } else { [IntCond::Ugt, IntCond::Ult] };
                let width = self.types.lane(result).bits();
                self.lanewise(ty, pair(), |t, [a, b]| {
                    let [above, below] = conds.map(|cond| {
                        let holds = t.int_compare(cond, bits, a, b);
                        t.int_resize(holds, 1, width, false)
                    });
                    t.wrapping(Op::Sub, width, above, below)
                })
            }
            Action::Abs => self.lanewise(ty, first, |t, [value]| {
                let zero = t.int_constant(bits, 0);
                let (is_negative, negated) = (t.is_negative(value, bits), t.wrapping(Op::Sub, bits, zero, value));
                t.select(is_negative, negated, value)
            }),
            Action::Count(op) => {
                let nonzero = op != Op::Popcnt && self.is_set(&args[1])?;
                self.lanewise(ty, first, |t, [value]| t.count(op, bits, nonzero, value))
            }
            Action::Bswap if !bits.is_multiple_of(16) => refuse!("`bswap` needs an even number of bytes"),
            Action::Bswap | Action::BitReverse => {
                self.lanewise(ty, first, |t, [value]| t.reverse(bits, action == Action::BitReverse, value))
            }
            Action::FunnelShift { left } => self.lanewise(ty, exactly(args).each_ref(), |t, [high, low, count]| {
                t.funnel_shift(left, bits, high, low, count)
            }),
            Action::Overflowing { op, signed } => {
                let mut flags = Values::new();
                let mut parts = self.lanewise(ty, pair(), |t, [a, b]| {
                    let (value, overflows) = t.overflowing(op, signed, bits, a, b);
                    flags.push(overflows);
                    value
                })?;
                parts.extend(flags);
                Ok(parts)
            }
            Action::Saturating { op, signed } => {
                self.lanewise(ty, pair(), |t, [a, b]| t.saturating(op, signed, bits, a, b))
            }
            _ => unreachable!("the table gives no other action an integer"),
        }
    }

    /// The wrapped sum, difference or product, and whether it wrapped.
    pub fn overflowing(&mut self, op: Op, signed: bool, bits: u32, left: Value, right: Value) -> (Value, Value) {
        if op == Op::Mul {
            let [left, right] = [left, right].map(|operand| self.widen(operand, bits, signed));
            let product = self.binary(Op::Mul, left, right);
            let test = if signed { Op::SMulOverflows } else { Op::UMulOverflows };
            let overflows = self.emit(Inst::new(test, Type::Bool, &[left, right]));
            if is_ordinary(bits) {
                return (product, overflows);
            }
            let narrowed = self.narrow(product, bits);
            let restored = self.widen(narrowed, bits, signed);
            let lost_bits = self.icmp(IntCond::Ne, restored, product);
            return (narrowed, self.binary(Op::Or, overflows, lost_bits));
        }
        let result = self.wrapping(op, bits, left, right);
        let overflows = match (op, signed) {
            (Op::Add, false) => self.int_compare(IntCond::Ult, bits, result, left),
            (_, false) => self.int_compare(IntCond::Ult, bits, left, right),
            // The result moves away from `left` in the direction that the sign of `right` says, unless it wraps.
            _ => {
                let moved_as_if_negative =
                    self.int_compare(if op == Op::Add { IntCond::Slt } else { IntCond::Sgt }, bits, result, left);
                let is_negative = self.is_negative(right, bits);
                self.binary(Op::Xor, moved_as_if_negative, is_negative)
            }
        };
        (result, overflows)
    }

    fn saturating(&mut self, op: Op, signed: bool, bits: u32, left: Value, right: Value) -> Value {
        let (result, overflows) = self.overflowing(op, signed, bits, left, right);
        let limit = if signed {
            let [least, greatest] = [1 << (bits - 1), !(1 << (bits - 1))].map(|limit| self.int_constant(bits, limit));
            let wrapped_to_negative = self.is_negative(result, bits);
            self.select(wrapped_to_negative, greatest, least)
        } else {
            self.int_constant(bits, if op == Op::Add { u128::MAX } else { 0 })
        };
        self.select(overflows, limit, result)
    }

    fn is_negative(&mut self, value: Value, bits: u32) -> Value {
        let zero = self.int_constant(bits, 0);
        self.int_compare(IntCond::Slt, bits, value, zero)
    }

    pub fn extreme(&mut self, cond: IntCond, bits: u32, left: Value, right: Value) -> Value {
        let keeps_left = self.int_compare(cond, bits, left, right);
        self.select(keeps_left, left, right)
    }

    fn count(&mut self, op: Op, bits: u32, nonzero: bool, value: Value) -> Value {
        let (mut value, spare) = (self.widen(value, bits, false), container(bits).bits() - bits);
        if op == Op::Ctz && spare > 0 {
            let stop = self.dfg_mut().constant(container(bits), 1 << bits);
            value = self.binary(Op::Or, value, stop);
        }
        let mut count = self.unary(op, value);
        self.dfg_mut()[count].flags.set(Flags::NONZERO, nonzero);
        if op == Op::Clz && spare > 0 {
            count = self.binary_imm(Op::Sub, count, spare.into());
        }
        self.narrow(count, bits)
    }

    /// Reverses the bytes, and perhaps the bits in each.
    pub fn reverse(&mut self, bits: u32, within_bytes: bool, value: Value) -> Value {
        let ty = container(bits);
        let mut value = self.widen(value, bits, false);
        if ty.bits() > 8 {
            value = self.unary(Op::Bswap, value);
        }
        for (distance, pattern) in [(4, 0x0f), (2, 0x33), (1, 0x55)].into_iter().filter(|_| within_bytes) {
            let mask = self.dfg_mut().constant(ty, u128::from_ne_bytes([pattern; 16]));
            let (lowered, low) = (self.binary_imm(Op::LShr, value, distance), self.binary(Op::And, value, mask));
            let (lowered, raised) = (self.binary(Op::And, lowered, mask), self.binary_imm(Op::Shl, low, distance));
            value = self.binary(Op::Or, lowered, raised);
        }
        if bits < ty.bits() {
            value = self.binary_imm(Op::LShr, value, (ty.bits() - bits).into());
        }
        self.narrow(value, bits)
    }

    fn funnel_shift(&mut self, left: bool, bits: u32, high: Value, low: Value, count: Value) -> Value {
        if high == low && is_ordinary(bits) {
            return self.binary(if left { Op::Rotl } else { Op::Rotr }, high, count);
        }
        let [high, low, count] = [high, low, count].map(|operand| self.widen(operand, bits, false));
        let (near, near_op, far, far_op) =
            if left { (high, Op::Shl, low, Op::LShr) } else { (low, Op::LShr, high, Op::Shl) };
        let width = i64::from(bits);
        let (near, far) = match self.dfg().const_bits(count).map(|count| (count % u128::from(bits)) as i64) {
            Some(0) => return self.narrow(near, bits),
            Some(count) => (self.binary_imm(near_op, near, count), self.binary_imm(far_op, far, width - count)),
            None => {
                let count = if is_ordinary(bits) {
                    self.binary_imm(Op::And, count, width - 1)
                } else {
                    self.binary_imm(Op::URem, count, width)
                };
                // In two steps, since one shift by the whole width would be masked to none.
                let (far, most) = (self.binary_imm(far_op, far, 1), self.int(container(bits), width - 1));
                let rest = self.binary(Op::Sub, most, count);
                (self.binary(near_op, near, count), self.binary(far_op, far, rest))
            }
        };
        let joined = self.binary(Op::Or, near, far);
        self.narrow(joined, bits)
    }
}
