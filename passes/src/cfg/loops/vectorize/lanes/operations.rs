//! The vector form of each scalar operation.

use super::Widener;
use crate::analysis::View;
use crate::cfg::loops::Miss;
use crate::cfg::loops::vectorize::kernel::extreme;
use rivus_ir_cfg::Lanes::{F32x4, F64x2, I16x8, I32x4, I64x2};
use rivus_ir_cfg::Op::*;
use rivus_ir_cfg::{Dfg, Emit, EmitVector, FloatCond, Inst, IntCond, Op, Type, Value};
use std::result::Result;

/// Wider lanes may do.
pub(super) const TOO_NARROW: Miss = Miss::Because("a number does not fit its lane");
const LACKING: Miss = Miss::Because("an operation has no vector form");

/// Each condition on signed numbers, with its counterpart on unsigned ones.
const ORDERS: [[IntCond; 2]; 4] = {
    use IntCond::*;
    [[Slt, Ult], [Sle, Ule], [Sgt, Ugt], [Sge, Uge]]
};

impl Widener<'_> {
    /// The low bits of an instruction's result.
    pub(super) fn operation(&mut self, value: Value) -> Result<Value, Miss> {
        let inst = &self.kernel.dfg[value];
        let [x, y, _] = inst.args;
        match inst.op {
            Add => self.lanewise(VAdd, inst),
            Sub => self.lanewise(VSub, inst),
            Mul => self.multiply(inst),
            SDiv | UDiv => self.divide(inst),
            And | Or | Xor => {
                let (x, y) = (self.low(x)?, self.low(y)?);
                Ok(self.binary(inst.op, x, y))
            }
            Shl | LShr | AShr => self.shift(inst),
            Rotl | Rotr => self.rotate(inst),
            Bswap if inst.ty.bits() <= self.lanes.bits() => {
                let (low, last) = (self.low(x)?, inst.ty.bytes() as usize - 1);
                Ok(self.assemble(16, |at| (low, at ^ last)))
            }
            Icmp if self.dfg.ty(x) != Type::Bool => self.compare(inst),
            Select => self.choose(inst),
            ZExt => self.vector(x, View::Unsigned),
            SExt => self.vector(x, View::Signed),
            Trunc if inst.ty == Type::Bool => {
                let (low, one) = (self.low(x)?, self.vector_constant(self.lanes.splat(1)));
                let bit = self.binary(And, low, one);
                Ok(self.vicmp(self.lanes, IntCond::Eq, bit, one))
            }
            Trunc | Bitcast => self.low(x),
            Freeze => self.low(x).map(|low| self.unary(Freeze, low)),

            FAdd => self.lanewise(VAdd, inst),
            FSub => self.lanewise(VSub, inst),
            FMul => self.lanewise(VMul, inst),
            FDiv => self.lanewise(VDiv, inst),
            FSqrt => self.lanewise(VSqrt, inst),
            FFloor => self.lanewise(VFloor, inst),
            FCeil => self.lanewise(VCeil, inst),
            FTrunc => self.lanewise(VTrunc, inst),
            FNeg => self.low(x).map(|low| self.mask_lanes(Xor, self.lanes, low, 1 << (inst.ty.bits() - 1))),
            FAbs => self.low(x).map(|low| self.mask_lanes(And, self.lanes, low, inst.ty.mask() >> 1)),
            FCopysign if self.dfg.ty(y) == inst.ty => {
                let (size, signed, sign) = (self.low(x)?, self.low(y)?, 1 << (inst.ty.bits() - 1));
                let [size, sign] =
                    [(size, sign - 1), (signed, sign)].map(|(low, mask)| self.mask_lanes(And, self.lanes, low, mask));
                Ok(self.binary(Or, size, sign))
            }
            Fcmp => self.compare_floats(inst),
            FConvert | SToF | UToF | FToS | FToU => self.convert(inst),
            _ => Err(LACKING),
        }
    }

    /// An operation whose low bits depend only on those of its operands.
    fn lanewise(&mut self, op: Op, inst: &Inst) -> Result<Value, Miss> {
        let mut operands = inst.args;
        for operand in &mut operands[..op.arity()] {
            *operand = self.low(*operand)?;
        }
        let lanes = if inst.ty.is_float() { self.lanes_of(inst.args[0]) } else { self.lanes };
        Ok(self.on_lanes(op, lanes, &operands[..op.arity()]))
    }

    /// The machine multiplies lanes of 64 bits only by their lower halves.
    fn multiply(&mut self, inst: &Inst) -> Result<Value, Miss> {
        let fit = |extension| inst.args[..2].iter().all(|&factor| self.kernel.range(factor).fits(Type::I32, extension));
        let op = match self.lanes {
            I64x2 if fit(SExt) => VSMulHalves,
            I64x2 if fit(ZExt) => VUMulHalves,
            _ => VMul,
        };
        self.lanewise(op, inst)
    }

    /// Division by a constant. The quotient of a negative number is that of its magnitude, negated.
    fn divide(&mut self, inst: &Inst) -> Result<Value, Miss> {
        let (lanes, range) = (self.lanes, self.kernel.range(inst.args[0]));
        let divisor = self.dfg.const_i64(inst.args[1]).filter(|&divisor| divisor > 1).ok_or(LACKING)? as u128;
        if inst.op == UDiv || range.low >= 0 {
            let ([dividend], _) = self.numbers([inst.args[0]], View::Unsigned)?;
            let greatest = if range.low < 0 { inst.ty.mask() } else { range.high as u128 };
            return self.divide_natural(dividend, greatest, divisor);
        }
        let ([dividend], _) = self.numbers([inst.args[0]], View::Signed)?;
        let (size, greatest) =
            (self.on_lanes(VAbs, lanes, &[dividend]), range.low.unsigned_abs().max(range.high.unsigned_abs()));
        let quotient = self.divide_natural(size, greatest.into(), divisor)?;
        let signs = self.shift_lanes(VAShr, lanes, dividend, lanes.bits() - 1);
        let flipped = self.binary(Xor, quotient, signs);
        Ok(self.on_lanes(VSub, lanes, &[flipped, signs]))
    }

    /// Multiplies by `2^count / divisor`, rounded up, and shifts by `count`, if the error never reaches the quotient.
    fn divide_natural(&mut self, dividend: Value, greatest: u128, divisor: u128) -> Result<Value, Miss> {
        let (lanes, reciprocal) = (self.lanes, |count: u32| (1u128 << count).div_ceil(divisor));
        let is_exact = |count: u32| (reciprocal(count) * divisor - (1 << count)) * greatest < 1 << count;
        let fits = |number: u128| number <= lanes.ty().mask();
        let can_multiply = |count: u32| match count < lanes.bits() {
            true => fits(reciprocal(count) * greatest),
            false => matches!(lanes, I16x8 | I32x4) && fits(reciprocal(count)),
        };
        let count =
            (0..(2 * lanes.bits()).min(64)).find(|&count| is_exact(count) && can_multiply(count)).ok_or(LACKING)?;
        let factor = self.vector_constant(lanes.splat(reciprocal(count)));
        let product = match lanes {
            _ if count < lanes.bits() && reciprocal(count) == 1 => dividend,
            _ if count < lanes.bits() => self.on_lanes(VMul, lanes, &[dividend, factor]),
            I16x8 => self.on_lanes(VUMulHi, lanes, &[dividend, factor]),
            _ => {
                let odd = self.shift_lanes(VLShr, I64x2, dividend, 32);
                let [even, odd] = [dividend, odd].map(|half| self.on_lanes(VUMulHalves, I64x2, &[half, factor]));
                self.shuffle_lanes(lanes, even, odd, |lane| [1, 5, 3, 7][lane])
            }
        };
        Ok(self.shift_lanes(VLShr, lanes, product, count % lanes.bits()))
    }

    /// All lanes are shifted by one count, which is taken modulo their width and not that of the value.
    fn shift(&mut self, inst: &Inst) -> Result<Value, Miss> {
        let (lanes, [shifted, count, _]) = (self.lanes, inst.args);
        let (op, vector) = match inst.op {
            Shl => (VShl, self.low(shifted)?),
            _ => match self.numbers([shifted], if inst.op == AShr { View::Signed } else { View::Unsigned })? {
                ([vector], View::Signed) => (VAShr, vector),
                ([vector], _) => (VLShr, vector),
            },
        };
        match self.dfg.const_bits(count).map(|count| count as u32 % inst.ty.bits()) {
            Some(count) if count >= lanes.bits() && op != VAShr => Ok(self.vector_constant(0)),
            Some(count) => Ok(self.shift_lanes(op, lanes, vector, count.min(lanes.bits() - 1))),
            None if self.kernel.is_invariant(count) && inst.ty == lanes.ty() => {
                let count = self.unary(Freeze, count);
                let count = self.resize(ZExt, Type::I32, count);
                Ok(self.on_lanes(op, lanes, &[vector, count]))
            }
            None => Err(LACKING),
        }
    }

    fn rotate(&mut self, inst: &Inst) -> Result<Value, Miss> {
        let count = self.dfg.const_bits(inst.args[1]).filter(|_| inst.ty.bits() <= self.lanes.bits()).ok_or(LACKING)?;
        let (own, low) = (self.lanes_of(inst.args[0]), self.low(inst.args[0])?);
        let left = if inst.op == Rotl { count as u32 } else { (count as u32).wrapping_neg() };
        let [upper, lower] = [(VShl, left), (VLShr, left.wrapping_neg())]
            .map(|(op, count)| self.shift_lanes(op, own, low, count % own.bits()));
        Ok(self.binary(Or, upper, lower))
    }

    fn compare(&mut self, inst: &Inst) -> Result<Value, Miss> {
        let (cond, [x, y, _]) = (inst.int_cond(), inst.args);
        let is_narrow = self.dfg.ty(x).bits() < self.lanes.bits();
        let wanted = if cond.is_signed() || cond.is_equality() && !is_narrow { View::Signed } else { View::Unsigned };
        let ([x, y], view) = self.numbers([x, y], wanted)?;
        let [signed, unsigned] = ORDERS.into_iter().find(|pair| pair.contains(&cond)).unwrap_or([cond; 2]);
        // The machine compares signed numbers, as which those with a zero above them can pass.
        Ok(self.vicmp(self.lanes, if view == View::Signed || is_narrow { signed } else { unsigned }, x, y))
    }

    fn compare_floats(&mut self, inst: &Inst) -> Result<Value, Miss> {
        let (own, x, y) = (self.lanes_of(inst.args[0]), self.low(inst.args[0])?, self.low(inst.args[1])?);
        let mask = self.vfcmp(own, inst.float_cond(), x, y);
        Ok(if own.bits() == self.lanes.bits() { mask } else { self.shuffle_lanes(own, mask, mask, |lane| lane & !1) })
    }

    fn choose(&mut self, inst: &Inst) -> Result<Value, Miss> {
        let (dfg, [cond, if_true, if_false]) = (&self.kernel.dfg, inst.args);
        if let Some(op) = extreme(dfg, inst) {
            let wanted = if matches!(op, VSMin | VSMax) { View::Signed } else { View::Unsigned };
            let (operands, view) = self.numbers([if_true, if_false], wanted)?;
            let unsigned = if matches!(op, VSMin | VUMin) { VUMin } else { VUMax };
            Ok(self.on_lanes(if view == wanted { op } else { unsigned }, self.lanes, &operands))
        } else if let Some((cond, [x, y])) = dfg.float_extreme(inst.args) {
            self.lanewise(if cond == FloatCond::Olt { VFMin } else { VFMax }, &Inst::new(Select, inst.ty, &[x, y]))
        } else if let Some(number) = magnitude(dfg, inst) {
            let ([vector], view) = self.numbers([number], View::Signed)?;
            Ok(if view == View::Signed { self.on_lanes(VAbs, self.lanes, &[vector]) } else { vector })
        } else {
            let (mask, if_true, if_false) = (self.low(cond)?, self.low(if_true)?, self.low(if_false)?);
            Ok(self.vselect(mask, if_true, if_false))
        }
    }

    /// The machine converts between floats and signed `i32`s, and has the narrower side in its lowest elements.
    fn convert(&mut self, inst: &Inst) -> Result<Value, Miss> {
        let (operand, to) = (inst.args[0], if inst.ty == Type::F32 { F32x4 } else { F64x2 });
        let (from, range) = (self.dfg.ty(operand), self.kernel.range(operand));
        let (op, floats, mut vector) = match inst.op {
            FConvert => (VFConvert, self.lanes_of(operand), self.low(operand)?),
            FToS if inst.ty.bits() <= 32 => (VFToS, self.lanes_of(operand), self.low(operand)?),
            FToU if inst.ty.bits() < 32 => (VFToS, self.lanes_of(operand), self.low(operand)?),
            SToF if from.bits() < 32 => (VSToF, to, self.vector(operand, View::Signed)?),
            UToF if from.bits() < 32 => (VSToF, to, self.vector(operand, View::Unsigned)?),
            SToF | UToF if range.fits(Type::I32, SExt) && (inst.op == SToF || range.low >= 0) => {
                (VSToF, to, self.low(operand)?)
            }
            _ => return Err(LACKING),
        };
        if from != Type::F64 {
            vector = self.pack(vector, I32x4);
        }
        let converted = self.on_lanes(op, floats, &[vector]);
        Ok(if inst.ty == Type::F64 { converted } else { self.spread(converted, I32x4) })
    }
}

/// For a select that is `x < 0 ? -x : x`, in any of its spellings, `x`.
pub(super) fn magnitude(dfg: &Dfg, select: &Inst) -> Option<Value> {
    let [cond, if_true, if_false] = select.args;
    let test = Some(&dfg[cond]).filter(|test| test.op == Icmp)?;
    let (negated, number) = match (test.int_cond(), dfg.const_i64(test.args[1])?) {
        (IntCond::Slt, 0 | 1) | (IntCond::Sle, -1 | 0) => (&dfg[if_true], if_false),
        (IntCond::Sgt, -1 | 0) | (IntCond::Sge, 0 | 1) => (&dfg[if_false], if_true),
        _ => return None,
    };
    let is_negation = negated.op == Sub && dfg.const_bits(negated.args[0]) == Some(0) && negated.args[1] == number;
    (is_negation && test.args[0] == number).then_some(number)
}
