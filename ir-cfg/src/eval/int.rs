//! Integer arithmetic.

use super::{Failure, Outcome};
use crate::{Flags, Inst, IntCond, Op, RmwOp, Type};

#[inline]
pub(super) fn binary(inst: &Inst, a: u128, b: u128) -> Outcome {
    let ty = inst.ty;
    let (mask, width) = (ty.mask(), ty.bits());
    let count = b as u32 & width.wrapping_sub(1);
    let bits = mask
        & match inst.op {
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Shl => a << count,
            Op::LShr => a >> count,
            Op::AShr => (ty.signed(a) >> count) as u128,
            Op::Rotl => a << count | a >> ((width - count) % width),
            Op::Rotr => a >> count | a << ((width - count) % width),
            Op::UMulHi => upper_product(ty, a, b),
            Op::SMulHi => {
                // Reading a negative factor as unsigned adds the other factor to the upper half.
                let excess = |factor, other| if ty.signed(factor) < 0 { other } else { 0 };
                upper_product(ty, a, b).wrapping_sub(excess(a, b)).wrapping_sub(excess(b, a))
            }
            _ => return divide(inst, a, b),
        };
    if !inst.flags.intersects(Flags::POISONING) {
        return Outcome::Bits(bits);
    }

    let broken = match inst.op {
        Op::Add => wraps(ty.signed((a ^ bits) & (b ^ bits)) < 0, bits < a),
        Op::Sub => wraps(ty.signed((a ^ b) & (a ^ bits)) < 0, a < b),
        Op::Mul => {
            wraps(product_overflows(Op::SMulOverflows, ty, a, b), product_overflows(Op::UMulOverflows, ty, a, b))
        }
        Op::Shl => wraps(ty.signed(bits) >> count != ty.signed(a), bits >> count != a),
        Op::LShr | Op::AShr if a.trailing_zeros() < count => Flags::EXACT,
        _ => Flags::empty(),
    };
    Outcome::poison_if(inst.flags.intersects(broken), bits)
}

#[inline]
pub(super) fn unary(inst: &Inst, a: u128) -> Outcome {
    let unused = 128 - inst.ty.bits();
    let bits = match inst.op {
        Op::Clz => (a.leading_zeros() - unused).into(),
        Op::Ctz => a.trailing_zeros().min(inst.ty.bits()).into(),
        Op::Popcnt => a.count_ones().into(),
        Op::Bswap => a.swap_bytes() >> unused,
        _ => return Outcome::Unknown,
    };
    Outcome::poison_if(a == 0 && inst.flags.contains(Flags::NONZERO), bits)
}

pub(super) fn product_overflows(op: Op, ty: Type, a: u128, b: u128) -> bool {
    if op == Op::SMulOverflows {
        ty.signed(a).checked_mul(ty.signed(b)).is_none_or(|product| ty.signed(product as u128) != product)
    } else {
        a.checked_mul(b).is_none_or(|product| product > ty.mask())
    }
}

pub(super) fn crc32c(ty: Type, data: u128, state: u128) -> u128 {
    const REVERSED_POLYNOMIAL: u128 = 0x82f6_3b78;
    (0..ty.bits()).fold(state ^ data, |state, _| (state >> 1) ^ ((state & 1) * REVERSED_POLYNOMIAL))
}

fn wraps(signed: bool, unsigned: bool) -> Flags {
    let mut broken = Flags::empty();
    broken.set(Flags::NSW, signed);
    broken.set(Flags::NUW, unsigned);
    broken
}

fn upper_product(ty: Type, a: u128, b: u128) -> u128 {
    let (low, high) = a.carrying_mul(b, 0);
    low.checked_shr(ty.bits()).unwrap_or(high)
}

fn divide(inst: &Inst, a: u128, b: u128) -> Outcome {
    let ty = inst.ty;
    let (quotient, remainder) = match inst.op {
        _ if b == 0 => return Outcome::Fails(Failure::DivisionByZero),
        Op::UDiv | Op::URem => (a / b, a % b),
        _ if b == ty.mask() && a == 1 << (ty.bits() - 1) => return Outcome::Fails(Failure::DivisionOverflow),
        _ => ((ty.signed(a) / ty.signed(b)) as u128, (ty.signed(a) % ty.signed(b)) as u128),
    };
    let bits = if matches!(inst.op, Op::UDiv | Op::SDiv) { quotient } else { remainder };
    Outcome::poison_if(remainder != 0 && inst.flags.contains(Flags::EXACT), bits & ty.mask())
}

impl IntCond {
    /// Whether the condition holds for two values of a type, given as bits extended with zeros.
    #[inline]
    pub fn holds(self, ty: Type, a: u128, b: u128) -> bool {
        let order = if self.is_signed() { ty.signed(a).cmp(&ty.signed(b)) } else { a.cmp(&b) };
        match self {
            IntCond::Eq => order.is_eq(),
            IntCond::Ne => order.is_ne(),
            IntCond::Slt | IntCond::Ult => order.is_lt(),
            IntCond::Sge | IntCond::Uge => order.is_ge(),
            IntCond::Sgt | IntCond::Ugt => order.is_gt(),
            IntCond::Sle | IntCond::Ule => order.is_le(),
        }
    }
}

impl RmwOp {
    /// What `atomicrmw` leaves in memory.
    pub fn apply(self, ty: Type, old: u128, operand: u128) -> u128 {
        let keep_if = |cond: IntCond| if cond.holds(ty, old, operand) { old } else { operand };
        ty.mask()
            & match self {
                RmwOp::Xchg => operand,
                RmwOp::Add => old.wrapping_add(operand),
                RmwOp::Sub => old.wrapping_sub(operand),
                RmwOp::And => old & operand,
                RmwOp::Nand => !(old & operand),
                RmwOp::Or => old | operand,
                RmwOp::Xor => old ^ operand,
                RmwOp::SMax => keep_if(IntCond::Sgt),
                RmwOp::SMin => keep_if(IntCond::Slt),
                RmwOp::UMax => keep_if(IntCond::Ugt),
                RmwOp::UMin => keep_if(IntCond::Ult),
            }
    }
}
