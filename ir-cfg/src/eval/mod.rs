//! The arithmetic of every operation, written once for the folder and both interpreters.

mod float;
mod int;
mod vector;

use crate::{Inst, Op, Type};

/// Computes an instruction from the bits of its operands, none of which is poison.
///
/// Bits are extended with zeros, in the operands and in the result. `operand_ty` is the type of the first operand.
///
/// ```
/// use rivus_ir_cfg::{Flags, Inst, Op, Outcome, Type, eval};
///
/// let add = Inst::new(Op::Add, Type::I8, &[]);
/// assert_eq!(eval(&add, Type::I8, &[0x7f, 1]), Outcome::Bits(0x80));
/// assert_eq!(eval(&add.with_flags(Flags::NSW), Type::I8, &[0x7f, 1]), Outcome::Poison(0x80));
/// ```
#[inline]
pub fn eval(inst: &Inst, operand_ty: Type, operands: &[u128]) -> Outcome {
    use crate::Typing::*;
    if inst.ty == Type::V256 {
        return Outcome::Unknown;
    }
    match (inst.op.typing(), inst.op, operands) {
        (IntBinary | Bitwise, _, &[a, b]) => int::binary(inst, a, b),
        (IntCompare, _, &[a, b]) => Outcome::Bits(inst.int_cond().holds(operand_ty, a, b).into()),
        (IntPredicate, op, &[a, b]) => Outcome::Bits(int::product_overflows(op, operand_ty, a, b).into()),
        (IntUnary, _, &[a]) => int::unary(inst, a),
        (_, Op::ZExt | Op::Trunc | Op::Bitcast | Op::Freeze, &[a]) => Outcome::Bits(a & inst.ty.mask()),
        (_, Op::SExt, &[a]) => Outcome::Bits(operand_ty.signed(a) as u128 & inst.ty.mask()),
        (_, Op::Select, &[cond, if_true, if_false]) => Outcome::Bits(if cond != 0 { if_true } else { if_false }),
        (_, Op::ObjectSize, _) => Outcome::Bits(u64::MAX.into()),
        (_, Op::PtrAdd, &[address, offset]) => Outcome::Bits(address.wrapping_add(offset) & Type::Ptr.mask()),
        (FloatUnary | FloatBinary | FloatCompare | Cast, ..) => float::eval(inst, operand_ty, operands),
        (_, Op::Crc32, &[data, state]) => Outcome::Bits(int::crc32c(operand_ty, data, state)),
        (_, op, _) if op.is_vector() => {
            Outcome::Bits(vector::compute(inst, std::array::from_fn(|at| operands.get(at).copied().unwrap_or(0))))
        }
        _ => Outcome::Unknown,
    }
}

/// What [`eval`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The result.
    Bits(u128),
    /// A promise was broken. These are the bits that the machine would give.
    Poison(u128),
    /// Running the instruction is undefined behaviour.
    Fails(Failure),
    /// The operands do not decide the result, as for a load, or the result is wider than 128 bits.
    Unknown,
}

impl Outcome {
    /// The bits of the result, poison or not. Folding to them is always right.
    #[inline]
    pub fn bits(self) -> Option<u128> {
        match self {
            Outcome::Bits(bits) | Outcome::Poison(bits) => Some(bits),
            Outcome::Fails(_) | Outcome::Unknown => None,
        }
    }

    #[inline]
    fn poison_if(broken: bool, bits: u128) -> Outcome {
        if broken { Outcome::Poison(bits) } else { Outcome::Bits(bits) }
    }
}

/// Why an operation has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The divisor is zero.
    #[error("division by zero")]
    DivisionByZero,
    /// The least integer is divided by -1.
    #[error("signed division overflows")]
    DivisionOverflow,
}
