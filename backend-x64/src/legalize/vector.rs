//! Vector operations that SSE lacks, in terms of those that it has.

use super::expander::Expander;
use rivus_ir_cfg::Lanes::{I8x16, I16x8, I32x4, I64x2};
use rivus_ir_cfg::Op::*;
use rivus_ir_cfg::{Dfg, Emit, EmitVector, FloatCond, Inst, IntCond, Lanes, Op, Type, Value, eval};
use smallvec::SmallVec;

/// Added with saturation, this gives every index from 16 on the top bit that makes `pshufb` write a zero.
const INDEX_BIAS: u128 = 0x70;

pub(super) fn is_legal(dfg: &Dfg, inst: &Inst) -> bool {
    match inst.op {
        VMul | VAShr => !matches!(inst.lanes(), I8x16 | I64x2),
        VShl | VLShr => inst.lanes() != I8x16,
        VSMin | VSMax | VUMin | VUMax | VAbs => inst.lanes() != I64x2,
        VIcmp => matches!(inst.int_cond(), IntCond::Eq | IntCond::Sgt | IntCond::Slt),
        VFcmp => !matches!(inst.float_cond(), FloatCond::One | FloatCond::Ueq | FloatCond::True | FloatCond::False),
        Shuffle => {
            let [_, second, pattern] = inst.args;
            let is_masked = dfg[pattern].op == And
                && dfg.const_bits(dfg[pattern].args[1]).is_some_and(|mask| mask & I8x16.splat(0x70) == 0);
            dfg[pattern].op == Const || (is_masked && dfg.const_bits(second) == Some(0))
        }
        _ => true,
    }
}

impl Expander<'_> {
    pub(super) fn vector_operation(&mut self, inst: Inst) -> Value {
        let (code, [a, b, c]) = (&mut Folding(self), inst.args);
        if inst.op == Shuffle {
            return code.variable_shuffle(a, b, c);
        }
        let lanes = inst.lanes();
        match inst.op {
            VMul if lanes == I8x16 => code.multiply_bytes(a, b),
            VMul => code.multiply_quads(a, b),
            VShl | VLShr => code.shift_bytes(inst.op, a, b),
            VAShr => code.shift_in_signs(lanes, a, b),
            VIcmp => code.compare(lanes, inst.int_cond(), a, b),
            VFcmp => code.compare_floats(lanes, inst.float_cond(), a, b),
            VAbs => {
                let signs = code.shift_lanes(VAShr, lanes, a, 63);
                let flipped = code.binary(Xor, a, signs);
                code.on_lanes(VSub, lanes, &[flipped, signs])
            }
            op => {
                let is_greater =
                    code.vicmp(lanes, if matches!(op, VSMin | VSMax) { IntCond::Sgt } else { IntCond::Ugt }, a, b);
                if matches!(op, VSMax | VUMax) {
                    code.vselect(is_greater, a, b)
                } else {
                    code.vselect(is_greater, b, a)
                }
            }
        }
    }
}

/// An expander that computes what is constant, so that an expansion needs no cases for constant operands.
struct Folding<'e, 'f>(&'e mut Expander<'f>);

impl Folding<'_, '_> {
    fn variable_shuffle(&mut self, first: Value, second: Value, pattern: Value) -> Value {
        let [zero, bias, sixteen] = [0, INDEX_BIAS, 16].map(|byte| self.vector_constant(I8x16.splat(byte)));
        let look_up = |code: &mut Self, table, indices| {
            let biased = code.on_lanes(VUAddSat, I8x16, &[indices, bias]);
            let masked = code.mask_lanes(And, I8x16, biased, 0x8f);
            code.emit(Inst::new(Shuffle, Type::V128, &[table, zero, masked]))
        };
        let low = look_up(self, first, pattern);
        if second == zero {
            return low;
        }
        let indices = self.on_lanes(VSub, I8x16, &[pattern, sixteen]);
        let high = look_up(self, second, indices);
        self.binary(Or, low, high)
    }

    fn multiply_bytes(&mut self, a: Value, b: Value) -> Value {
        let even = self.on_lanes(VMul, I16x8, &[a, b]);
        let even = self.mask_lanes(And, I16x8, even, 0x00ff);
        let operands = [self.shift_lanes(VLShr, I16x8, a, 8), self.mask_lanes(And, I16x8, b, 0xff00)];
        let odd = self.on_lanes(VMul, I16x8, &operands);
        self.binary(Or, even, odd)
    }

    /// The schoolbook method on halves, without the terms that are known to be zero.
    fn multiply_quads(&mut self, a: Value, b: Value) -> Value {
        if let (Some(a), Some(b)) = (self.signed_half(a), self.signed_half(b)) {
            return self.on_lanes(VSMulHalves, I64x2, &[a, b]);
        }
        let halves = [a, b].map(|factor| self.unsigned_half(factor));
        let lows = [halves[0].unwrap_or(a), halves[1].unwrap_or(b)];
        let mut cross = None;
        for side in (0..2).filter(|&side| halves[side].is_none()) {
            let high = self.shift_lanes(VLShr, I64x2, lows[side], 32);
            let term = self.on_lanes(VUMulHalves, I64x2, &[high, lows[1 - side]]);
            cross = Some(cross.map_or(term, |other| self.on_lanes(VAdd, I64x2, &[other, term])));
        }
        let low = self.on_lanes(VUMulHalves, I64x2, &lows);
        let Some(cross) = cross else { return low };
        let raised = self.shift_lanes(VShl, I64x2, cross, 32);
        self.on_lanes(VAdd, I64x2, &[low, raised])
    }

    /// A vector with the same lower halves, if the upper half of each `i64` lane is zero.
    fn unsigned_half(&self, vector: Value) -> Option<Value> {
        let (dfg, lower_halves) = (self.dfg(), I64x2.splat(u32::MAX.into()));
        let inst = &dfg[vector];
        let constant = |index: usize| dfg.const_bits(inst.args[index]);
        let is_narrow = match inst.op {
            Const => dfg.const_bits(vector)? & !lower_halves == 0,
            And if constant(1)? == lower_halves => return Some(inst.args[0]),
            And => constant(1)? & !lower_halves == 0,
            VLShr => inst.lanes() == I64x2 && constant(1)? % 64 >= 32,
            Shuffle => constant(2)?.to_le_bytes().iter().enumerate().all(|(at, &index)| at % 8 < 4 || index >= 32),
            _ => false,
        };
        is_narrow.then_some(vector)
    }

    /// The same, if each upper half repeats the sign of its lower half.
    fn signed_half(&self, vector: Value) -> Option<Value> {
        let dfg = self.dfg();
        let shifted_by_half = |op, value: Value| {
            let inst = &dfg[value];
            (inst.op == op && inst.lanes() == I64x2 && dfg.const_bits(inst.args[1]) == Some(32)).then_some(inst.args[0])
        };
        if let Some(bits) = dfg.const_bits(vector) {
            return (I64x2.build(|at| Type::I32.signed(I64x2.get(bits, at)) as u128) == bits).then_some(vector);
        }
        match shifted_by_half(VAShr, vector) {
            Some(raised) => Some(shifted_by_half(VShl, raised).unwrap_or(vector)),
            None => (dfg[vector].op == VSExt && dfg[vector].lanes() == I32x4).then_some(vector),
        }
    }

    /// Shifts pairs of bytes, and clears what crossed from one to the other.
    fn shift_bytes(&mut self, op: Op, vector: Value, count: Value) -> Value {
        let count = self.binary_imm(And, count, 7);
        let shifted = self.on_lanes(op, I16x8, &[vector, count]);
        let kept = self.shifted_splat(if op == VShl { Shl } else { LShr }, I8x16, 0xff, count);
        self.binary(And, shifted, kept)
    }

    /// Flipping the sign where it has landed, and then subtracting that bit, extends it.
    fn shift_in_signs(&mut self, lanes: Lanes, vector: Value, count: Value) -> Value {
        if self.dfg().const_bits(count) == Some((lanes.bits() - 1).into()) {
            let zero = self.vector_constant(0);
            return self.vicmp(lanes, IntCond::Slt, vector, zero);
        }
        let shifted = self.on_lanes(VLShr, lanes, &[vector, count]);
        let sign = self.shifted_splat(LShr, lanes, 1 << (lanes.bits() - 1), count);
        let flipped = self.binary(Xor, shifted, sign);
        self.on_lanes(VSub, lanes, &[flipped, sign])
    }

    fn shifted_splat(&mut self, op: Op, lanes: Lanes, bits: u128, count: Value) -> Value {
        let (bits, count) = (self.0.constant(lanes.ty(), bits), self.resize(ZExt, lanes.ty(), count));
        let shifted = self.binary(op, bits, count);
        self.on_lanes(Splat, lanes, &[shifted])
    }

    fn compare(&mut self, lanes: Lanes, cond: IntCond, a: Value, b: Value) -> Value {
        use IntCond::*;
        match cond {
            Uge | Ule if lanes != I64x2 => {
                let extreme = self.on_lanes(if cond == Uge { VUMax } else { VUMin }, lanes, &[a, b]);
                self.vicmp(lanes, Eq, extreme, a)
            }
            Ugt | Ult => {
                let [a, b] = [a, b].map(|operand| self.mask_lanes(Xor, lanes, operand, 1 << (lanes.bits() - 1)));
                self.vicmp(lanes, if cond == Ugt { Sgt } else { Slt }, a, b)
            }
            _ => {
                let opposite = self.vicmp(lanes, cond.inverse(), a, b);
                self.binary_imm(Xor, opposite, -1)
            }
        }
    }

    fn compare_floats(&mut self, lanes: Lanes, cond: FloatCond, a: Value, b: Value) -> Value {
        let (join, conds) = match cond {
            FloatCond::One => (And, [FloatCond::Ord, FloatCond::Une]),
            FloatCond::Ueq => (Or, [FloatCond::Uno, FloatCond::Oeq]),
            _ => return self.int(Type::V128, -i64::from(cond == FloatCond::True)),
        };
        let [first, second] = conds.map(|cond| self.vfcmp(lanes, cond, a, b));
        self.binary(join, first, second)
    }
}

impl Emit for Folding<'_, '_> {
    fn dfg(&self) -> &Dfg {
        self.0.dfg()
    }

    fn dfg_mut(&mut self) -> &mut Dfg {
        self.0.dfg_mut()
    }

    fn emit(&mut self, inst: Inst) -> Value {
        let dfg = self.dfg();
        let operands: Option<SmallVec<[u128; 3]>> = dfg.args_of(&inst).iter().map(|&arg| dfg.const_bits(arg)).collect();
        match operands.and_then(|operands| eval(&inst, dfg.ty(inst.args[0]), &operands).bits()) {
            Some(bits) => self.0.constant(inst.ty, bits),
            None => self.0.emit(inst),
        }
    }
}
