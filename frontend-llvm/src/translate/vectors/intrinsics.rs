//! LLVM's own intrinsics on vectors in registers.

use super::registers::Byte;
use super::{Vector, lane_operation, lanes_of, sign_bit};
use crate::error::Result;
use crate::records::{Operand, TypeId};
use crate::translate::intrinsics::Action;
use crate::translate::values::one;
use crate::translate::{Translator, exactly};
use rivus_ir_cfg::{Emit, EmitVector, IntCond, Op, Type, Value, Values};

impl Translator<'_> {
    /// The parts of the result, if the intrinsic has a form on whole registers. Its types have been checked.
    pub fn vector_intrinsic(&mut self, action: Action, result: TypeId, args: &[Operand]) -> Result<Option<Values>> {
        let Some(lanes) = args.first().and_then(|first| lanes_of(self.types, first.ty)) else { return Ok(None) };
        if self.types.lane(args[0].ty) == TypeId::I1 {
            return self.reduce_mask(action, &args[0]);
        }
        let vector = match action {
            Action::Reduce(op) => return self.reduce_vector(lane_operation(op).unwrap_or(op), &args[0]),
            Action::ReduceExtreme(cond) => return self.reduce_vector(extreme(cond), &args[0]),
            Action::Extreme(cond) => self.on_vectors(extreme(cond), args)?,
            Action::Abs => self.on_vectors(Op::VAbs, args)?,
            Action::Saturating { op, signed } if lanes.bits() <= 16 => {
                let ops = if op == Op::Add { [Op::VUAddSat, Op::VSAddSat] } else { [Op::VUSubSat, Op::VSSubSat] };
                self.on_vectors(ops[usize::from(signed)], args)?
            }
            Action::Float(op) if let Some(op) = lane_operation(op) => self.on_vectors(op, args)?,
            Action::Float(Op::FAbs) => {
                let vector = self.vector(&args[0])?;
                self.map([&vector], |t, [a]| t.mask_lanes(Op::And, lanes, a, !sign_bit(lanes)))
            }
            Action::Float(Op::FCopysign) => {
                let ([a, b], signs) = (self.alike(exactly(args).each_ref())?, lanes.splat(sign_bit(lanes)));
                let signs = self.vector_constant(signs);
                self.map([&a, &b], |t, [a, b]| t.vselect(signs, b, a))
            }
            Action::MulAdd => {
                let vectors = self.alike(exactly(args).each_ref())?;
                self.map(vectors.each_ref(), |t, [a, b, addend]| {
                    let product = t.on_lanes(Op::VMul, lanes, &[a, b]);
                    t.on_lanes(Op::VAdd, lanes, &[product, addend])
                })
            }
            Action::Bswap if lanes.bits() > 8 => {
                let (vector, size) = (self.vector(&args[0])?, lanes.bytes());
                self.gather(&vector.registers, lanes, vector.len, |lane, byte| Byte::At((lane + 1) * size - 1 - byte))
            }
            Action::FunnelShift { left } if let Some(shifted) = self.funnel_vectors(left, exactly(args))? => shifted,
            _ => return Ok(None),
        };
        Ok(Some(self.unpack_lanes(&vector, result)))
    }

    /// A funnel shift by one constant.
    fn funnel_vectors(&mut self, left: bool, args: &[Operand; 3]) -> Result<Option<Vector>> {
        let [high, low, counts] = self.alike(args.each_ref())?;
        let (lanes, width) = (high.lanes, high.lanes.bits());
        let Some(count) = self.shift_count(&counts).and_then(|count| self.dfg().const_bits(count)) else {
            return Ok(None);
        };
        let raise = match count as u32 % width {
            0 => return Ok(Some(if left { high } else { low })),
            count if left => count,
            count => width - count,
        };
        Ok(Some(self.map([&high, &low], |t, [high, low]| {
            if high == low && raise % 8 == 0 {
                let (size, distance) = (lanes.bytes(), (width - raise) as usize / 8);
                return t.shuffle_bytes(
                    high,
                    low,
                    std::array::from_fn(|at| (at / size * size + (at + distance) % size) as u8),
                );
            }
            let (high, low) =
                (t.shift_lanes(Op::VShl, lanes, high, raise), t.shift_lanes(Op::VLShr, lanes, low, width - raise));
            t.binary(Op::Or, high, low)
        })))
    }

    /// Combines the registers, and then the halves of what is left until that is one lane.
    fn reduce_vector(&mut self, op: Op, operand: &Operand) -> Result<Option<Values>> {
        let Vector { lanes, len, registers } = self.vector(operand)?;
        if !len.is_power_of_two() {
            return Ok(None);
        }
        let combine = |t: &mut Self, a: Value, b: Value| {
            if op.is_vector() { t.on_lanes(op, lanes, &[a, b]) } else { t.binary(op, a, b) }
        };
        let mut rest = registers[1..].iter().fold(registers[0], |rest, &next| combine(self, rest, next));
        let undefined = self.dfg_mut().undef(Type::V128);
        for half in (0..len.min(lanes.count()).ilog2()).rev().map(|power| 1 << power) {
            let upper =
                self.shuffle_lanes(lanes, rest, undefined, |at| at + if at < half { half } else { lanes.count() });
            rest = combine(self, rest, upper);
        }
        Ok(Some(one(self.extract_lane(lanes, rest, 0))))
    }

    fn reduce_mask(&mut self, action: Action, operand: &Operand) -> Result<Option<Values>> {
        let (cond, len) = match (action, self.types[operand.ty].parts) {
            (Action::Reduce(Op::Or), ..=64) => (IntCond::Ne, 0),
            (Action::Reduce(Op::And), len @ ..=64) => (IntCond::Eq, len),
            _ => return Ok(None),
        };
        let mask = self.vector(operand)?;
        let bits = self.mask_bits(mask);
        Ok(Some(one(self.icmp_imm(cond, bits, ((1u128 << len) - 1) as i64))))
    }
}

/// The operation that gives its first operand if that compares so with the second.
fn extreme(cond: IntCond) -> Op {
    match cond {
        IntCond::Slt => Op::VSMin,
        IntCond::Sgt => Op::VSMax,
        IntCond::Ult => Op::VUMin,
        _ => Op::VUMax,
    }
}
