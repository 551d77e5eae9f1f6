//! Integers of any width up to 128 bits, on a machine that has five widths.
//!
//! An `i1` is a `bool`. Any other odd width is held in the next larger type, with its spare bits zero. An operation
//! *widens* its operands to ordinary integers, and *narrows* its result back.

use crate::records::TypeId;
use crate::translate::Translator;
use rivus_ir_cfg::{Emit, Flags, IntCond, Op, Type, Value};

/// The ordinary integer type that arithmetic of this width is done in.
#[inline]
pub fn container(bits: u32) -> Type {
    TypeId::int(bits.max(8)).held_in()
}

#[inline]
pub fn is_ordinary(bits: u32) -> bool {
    bits >= 8 && bits.is_power_of_two()
}

impl Translator<'_> {
    #[inline]
    pub fn int_binary(&mut self, op: Op, bits: u32, flags: Flags, left: Value, right: Value) -> Value {
        let allowed = match op {
            Op::And | Op::Or | Op::Xor => return self.binary(op, left, right),
            Op::Add | Op::Sub | Op::Mul | Op::Shl => Flags::NSW | Flags::NUW,
            Op::SDiv | Op::UDiv | Op::LShr | Op::AShr => Flags::EXACT,
            _ => Flags::empty(),
        };
        if !is_ordinary(bits) {
            return self.odd_binary(op, bits, left, right);
        }
        let result = self.binary(op, left, right);
        self.dfg_mut()[result].flags = flags & allowed;
        result
    }

    /// [`Translator::int_binary`] with no promises.
    pub fn wrapping(&mut self, op: Op, bits: u32, left: Value, right: Value) -> Value {
        self.int_binary(op, bits, Flags::empty(), left, right)
    }

    fn odd_binary(&mut self, op: Op, bits: u32, left: Value, right: Value) -> Value {
        let left = self.widen(left, bits, matches!(op, Op::SDiv | Op::SRem | Op::AShr));
        let right = self.widen(right, bits, matches!(op, Op::SDiv | Op::SRem));
        let result = self.binary(op, left, right);
        let stays_in_range = bits > 1 && matches!(op, Op::UDiv | Op::URem | Op::LShr);
        if stays_in_range { result } else { self.narrow(result, bits) }
    }

    /// Also for pointers.
    #[inline]
    pub fn int_compare(&mut self, cond: IntCond, bits: u32, left: Value, right: Value) -> Value {
        if is_ordinary(bits) || cond.is_equality() {
            return self.icmp(cond, left, right);
        }
        let [left, right] = [left, right].map(|operand| self.widen(operand, bits, cond.is_signed()));
        self.icmp(cond, left, right)
    }

    /// Truncates or extends from one width to another.
    #[inline]
    pub fn int_resize(&mut self, value: Value, from: u32, to: u32, signed: bool) -> Value {
        if to <= from {
            return if to == from { value } else { self.narrow(value, to) };
        }
        let value = if from == 1 { value } else { self.widen(value, from, signed) };
        let extended = self.resize(if signed { Op::SExt } else { Op::ZExt }, container(to), value);
        if signed { self.narrow(extended, to) } else { extended }
    }

    /// The same number in its [`container`].
    #[inline]
    pub fn widen(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        if bits == 1 {
            return self.cast(if signed { Op::SExt } else { Op::ZExt }, Type::I8, value);
        } else if !signed || is_ordinary(bits) {
            return value;
        }
        let spare = (container(bits).bits() - bits).into();
        let raised = self.binary_imm(Op::Shl, value, spare);
        self.binary_imm(Op::AShr, raised, spare)
    }

    /// The low bits of an integer that has at least that many.
    #[inline]
    pub fn narrow(&mut self, value: Value, bits: u32) -> Value {
        let value = self.resize(Op::ZExt, TypeId::int(bits).held_in(), value);
        if bits == 1 || is_ordinary(bits) {
            return value;
        }
        let mask = self.int_constant(bits, u128::MAX);
        self.binary(Op::And, value, mask)
    }

    /// The constant of a width that has the low bits of `value`.
    pub fn int_constant(&mut self, bits: u32, value: u128) -> Value {
        let ty = TypeId::int(bits);
        self.dfg_mut().constant(ty.held_in(), ty.truncate(value))
    }

    /// For parts that come from where spare bits may be anything.
    pub fn clear_spare_bits(&mut self, ty: TypeId, parts: &mut [Value]) {
        let mut parts = parts.iter_mut();
        self.types.for_each_part(ty, &mut |ty| {
            if let Some(part) = parts.next().filter(|_| ty.is_int()) {
                *part = self.narrow(*part, ty.bits());
            }
        });
    }
}
