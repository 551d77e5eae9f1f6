//! The constructors of vector instructions.

use crate::{Emit, FloatCond, Inst, IntCond, Lanes, Op, Type, Value};

/// Vector instructions, for everything that can [`Emit`].
pub trait EmitVector: Emit {
    /// The constant with these bits.
    fn vector_constant(&mut self, bits: u128) -> Value {
        self.dfg_mut().constant(Type::V128, bits)
    }

    /// An operation on lanes that gives a vector.
    fn on_lanes(&mut self, op: Op, lanes: Lanes, operands: &[Value]) -> Value {
        self.emit(Inst::new(op, Type::V128, operands).with_imm(lanes.immediate(0)))
    }

    /// A bitwise operation with the same constant in each lane.
    fn mask_lanes(&mut self, op: Op, lanes: Lanes, vector: Value, bits: u128) -> Value {
        let mask = self.vector_constant(lanes.splat(bits));
        self.binary(op, vector, mask)
    }

    /// Shifts each lane by a constant.
    fn shift_lanes(&mut self, op: Op, lanes: Lanes, vector: Value, count: u32) -> Value {
        let count = self.int(Type::I32, count.into());
        self.on_lanes(op, lanes, &[vector, count])
    }

    /// Compares integer lanes.
    fn vicmp(&mut self, lanes: Lanes, cond: IntCond, left: Value, right: Value) -> Value {
        self.emit(Inst::new(Op::VIcmp, Type::V128, &[left, right]).with_imm(lanes.immediate(cond as usize)))
    }

    /// Compares float lanes.
    fn vfcmp(&mut self, lanes: Lanes, cond: FloatCond, left: Value, right: Value) -> Value {
        self.emit(Inst::new(Op::VFcmp, Type::V128, &[left, right]).with_imm(lanes.immediate(cond as usize)))
    }

    /// Takes each bit from one of two vectors.
    fn vselect(&mut self, mask: Value, if_set: Value, if_clear: Value) -> Value {
        self.emit(Inst::new(Op::VSelect, Type::V128, &[mask, if_set, if_clear]))
    }

    /// The sign of each lane, as the low bits of an `i32`.
    fn vsigns(&mut self, lanes: Lanes, vector: Value) -> Value {
        self.emit(Inst::new(Op::VSigns, Type::I32, &[vector]).with_imm(lanes.immediate(0)))
    }

    /// One lane.
    fn extract_lane(&mut self, lanes: Lanes, vector: Value, lane: usize) -> Value {
        self.emit(Inst::new(Op::ExtractLane, lanes.ty(), &[vector]).with_imm(lanes.immediate(lane)))
    }

    /// A vector with one lane replaced.
    fn insert_lane(&mut self, lanes: Lanes, vector: Value, lane: usize, scalar: Value) -> Value {
        self.emit(Inst::new(Op::InsertLane, Type::V128, &[vector, scalar]).with_imm(lanes.immediate(lane)))
    }

    /// Picks bytes from two vectors by a constant pattern.
    fn shuffle_bytes(&mut self, first: Value, second: Value, pattern: [u8; 16]) -> Value {
        let pattern = self.vector_constant(u128::from_le_bytes(pattern));
        self.emit(Inst::new(Op::Shuffle, Type::V128, &[first, second, pattern]))
    }

    /// Picks whole lanes. `choose` numbers those of the second vector after those of the first.
    fn shuffle_lanes(&mut self, lanes: Lanes, first: Value, second: Value, choose: impl Fn(usize) -> usize) -> Value {
        let size = lanes.bytes();
        self.shuffle_bytes(first, second, std::array::from_fn(|at| (choose(at / size) * size + at % size) as u8))
    }
}

impl<T: Emit> EmitVector for T {}
