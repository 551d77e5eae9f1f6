//! Expressions on vectors. No lane of one depends on the bits of a NaN that arithmetic made.

use super::body::Body;
use super::interesting_bits;
use crate::Op::*;
use crate::{Emit, EmitVector, FloatCond, Inst, IntCond, Lanes, Op, Type, Value, ZERO_BYTE};

impl Body<'_> {
    pub fn vector(&mut self, depth: u32) -> Value {
        let lanes = self.plan.pick(Lanes::ALL);
        let (a, b) = (self.vector_operand(lanes, depth), self.vector_operand(lanes, depth));
        match self.plan.rng.u32(0..20) {
            0 => {
                let op = self.plan.pick(&[And, Or, Xor]);
                let a = if self.plan.one_in(3) { self.binary_imm(Xor, a, -1) } else { a };
                self.binary(op, a, b)
            }
            1 => self.comparison(lanes, a, b),
            2..=3 => {
                let mask =
                    if self.plan.one_in(4) { self.vector_operand(lanes, 0) } else { self.comparison(lanes, a, b) };
                let (a, b) = if self.plan.rng.bool() { (a, b) } else { (b, a) };
                self.vselect(mask, a, b)
            }
            4..=7 => self.shuffled(lanes, a, b),
            8 => {
                let scalar = self.lane_value(lanes, depth);
                self.on_lanes(Splat, lanes, &[scalar])
            }
            9..=10 => {
                let (lane, scalar) = (self.plan.rng.usize(..lanes.count()), self.lane_value(lanes, depth));
                self.insert_lane(lanes, a, lane, scalar)
            }
            _ => self.arithmetic(lanes, a, b),
        }
    }

    /// A scalar that comes from a vector, if lanes can have its type.
    pub fn scalar_of_vector(&mut self, ty: Type, depth: u32) -> Option<Value> {
        let lanes = Lanes::of(ty)?;
        let vector = self.expression(Type::V128, depth);
        Some(if ty == Type::I32 && self.plan.rng.bool() {
            let lanes = self.plan.pick(VSigns.lanes());
            self.vsigns(lanes, vector)
        } else {
            let lane = self.plan.rng.usize(..lanes.count());
            self.extract_lane(lanes, vector, lane)
        })
    }

    fn vector_operand(&mut self, lanes: Lanes, depth: u32) -> Value {
        match self.plan.rng.u32(0..12) {
            0 => self.vector_constant(0),
            1..=3 => {
                let bits = lanes.build(|_| {
                    let lane = self.constant(lanes.ty());
                    self.dfg().const_bits(lane).expect("it is a constant")
                });
                self.vector_constant(bits)
            }
            _ => self.expression(Type::V128, depth),
        }
    }

    fn lane_value(&mut self, lanes: Lanes, depth: u32) -> Value {
        let extracted = self.plan.one_in(3).then(|| self.scalar_of_vector(lanes.ty(), depth)).flatten();
        let value = extracted.unwrap_or_else(|| self.expression(lanes.ty(), depth));
        self.without_nan(value)
    }

    fn comparison(&mut self, lanes: Lanes, a: Value, b: Value) -> Value {
        let (int_cond, float_cond) = (self.plan.pick(IntCond::ALL), self.plan.pick(FloatCond::ALL));
        if lanes.is_float() { self.vfcmp(lanes, float_cond, a, b) } else { self.vicmp(lanes, int_cond, a, b) }
    }

    /// Mostly in the regular patterns for which machines have instructions.
    fn shuffled(&mut self, lanes: Lanes, a: Value, b: Value) -> Value {
        let (count, size, kind) = (lanes.count(), lanes.bytes(), self.plan.rng.u32(0..9));
        if kind == 0 {
            let pattern = self.vector_operand(lanes, 0);
            let mask = self.plan.pick(&[0x8f, 0x1f, 0x3f, 0xff]);
            let pattern = self.mask_lanes(And, Lanes::I8x16, pattern, mask);
            return self.emit(Inst::new(Shuffle, Type::V128, &[a, b, pattern]));
        }
        let (rng, mut pattern) = (&mut self.plan.rng, [ZERO_BYTE; 16]);
        let (start, stride) = (rng.usize(..count), 1 << rng.u32(1..4));
        for at in 0..count {
            let lane = match kind {
                1 => start + at,
                2 => start % 2 * count / 2 + at / 2 + at % 2 * count,
                3 => at + count * rng.usize(..2),
                4 if at % stride == 0 => at / stride,
                4 => continue,
                5 if at != start => at,
                6 => rng.usize(..count),
                7 => rng.usize(..count) + at / (count / 2) * count,
                _ => rng.usize(..2 * count + 1),
            };
            (0..size).for_each(|byte| pattern[at * size + byte] = (lane * size + byte) as u8);
        }
        self.shuffle_bytes(a, b, pattern)
    }

    fn arithmetic(&mut self, lanes: Lanes, a: Value, b: Value) -> Value {
        let is_special = |op: &Op| matches!(op, Splat | ExtractLane | InsertLane | VSigns | VIcmp | VFcmp);
        let ops: Vec<Op> =
            Op::ALL.iter().copied().filter(|op| op.lanes().contains(&lanes) && !is_special(op)).collect();
        let op = self.plan.pick(&ops);
        let b = match op {
            VShl | VLShr | VAShr if self.plan.rng.bool() => self.expression(Type::I32, 0),
            VShl | VLShr | VAShr => {
                let count = interesting_bits(&mut self.plan.rng, Type::I32);
                self.dfg_mut().constant(Type::I32, count)
            }
            _ => b,
        };
        let result = self.on_lanes(op, lanes, &[a, b][..op.arity()]);
        let lanes = match (op, lanes) {
            (VFConvert, Lanes::F32x4) => Lanes::F64x2,
            (VFConvert, _) => Lanes::F32x4,
            _ if lanes.is_float() && !matches!(op, VFToS | VFMin | VFMax) => lanes,
            _ => return result,
        };
        let is_number = self.vfcmp(lanes, FloatCond::Ord, result, result);
        self.binary(And, result, is_number)
    }
}
