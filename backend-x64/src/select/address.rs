//! Finds `base + (index << scale) + disp` in trees of additions.

use super::Selector;
use crate::harden::blind::is_large;
use crate::mir::{Class, Inst, Op as M, Operand, Place, Reg, Space};
use rivus_ir_cfg::{self as ir, Op, Value};

/// Displacements stay far enough inside 32 bits that a frame offset can still be added.
const MAX_DISP: i64 = 1 << 29;
/// How many additions deep the search goes.
const MAX_STEPS: usize = 5;

/// A sum in the shape of an address.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    pub base: Value,
    pub index: Option<(Value, u8)>,
    pub disp: i64,
}

impl Sum {
    /// Adds `constant << scale` to the displacement, if it fits.
    fn displace(&mut self, constant: i64, scale: u8) -> bool {
        let sum = constant.checked_mul(1 << scale).and_then(|scaled| scaled.checked_add(self.disp));
        sum.filter(|sum| (-MAX_DISP..MAX_DISP).contains(sum)).map(|sum| self.disp = sum).is_some()
    }
}

impl Selector<'_> {
    /// The memory that a load or a store names.
    pub(super) fn accessed(&mut self, access: &ir::Inst) -> Operand {
        match access.op {
            Op::Load | Op::Store => self.address(access.args[0], access.offset()),
            _ => {
                let operand = self.in_segment(access.args[0], access.offset());
                self.blind_displacement(operand)
            }
        }
    }

    /// Splits a large displacement into two random ones. The IR cannot do that for an offset into the segment.
    fn blind_displacement(&mut self, operand: Operand) -> Operand {
        let Some(rng) = self.blinding.as_mut().filter(|_| is_large(operand.disp.into())) else { return operand };
        let key = rng.i32(1..) * operand.disp.signum();
        self.out.blinded += 1;
        let part = Inst::bare(M::Lea).rm(Operand { space: Space::Flat, disp: key, ..operand });
        Operand { space: operand.space, ..Operand::memory(self.temporary(Class::Int64, part), operand.disp - key) }
    }

    /// The sum that makes the index wraps at 32 bits and the offset does not, so an address can have only one of them.
    fn in_segment(&mut self, index: Value, offset: i32) -> Operand {
        let constant = self.dfg.const_bits(index).and_then(|index| i32::try_from(index).ok()?.checked_add(offset));
        if let Some(disp) = constant {
            return Operand { space: Space::Segment, ..Operand::memory(Reg::NONE, disp) };
        } else if offset != 0 {
            return Operand { space: Space::Segment, ..Operand::memory(self.clean(index), offset) };
        }
        let sum = self.address_sum(Sum { base: index, index: None, disp: 0 });
        let is_whole = sum.base == index && self.facts.is_clean(self.dfg, index);
        let operand = match self.scaling(sum.base).filter(|_| sum.index.is_none() && sum.disp != 0) {
            Some((scaled, scale)) if self.facts[sum.base].uses == 1 => {
                Operand::indexed(Reg::NONE, self.reg(scaled), scale).plus(sum.disp as i32)
            }
            _ => self.sum_operand(sum),
        };
        Operand { space: if is_whole { Space::Segment } else { Space::Segment32 }, ..operand }
    }

    /// The memory at a pointer plus an offset.
    pub(super) fn address(&mut self, pointer: Value, offset: i32) -> Operand {
        let mut sum = Sum { base: pointer, index: None, disp: 0 };
        if !sum.displace(offset.into(), 0) {
            let (base, index) = (self.reg(pointer), self.int_constant(i64::from(offset) as u64));
            return Operand::indexed(base, index, 0);
        }
        self.sum_operand(self.address_sum(sum))
    }

    /// Absorbs the additions under an address, as far as that pays.
    fn address_sum(&self, mut sum: Sum) -> Sum {
        for _ in 0..MAX_STEPS {
            let (inst, fact) = (&self.dfg[sum.base], &self.facts[sum.base]);
            let absorbed = match inst.op {
                // Where the sum is needed anyway, going back to its parts would only keep them alive for longer.
                Op::PtrAdd | Op::Add if self.dfg[inst.args[1]].op == Op::Const => {
                    !fact.is_passed && self.absorb_addition(&mut sum)
                }
                Op::PtrAdd | Op::Add => {
                    let is_cheap = fact.uses == 1 || !fact.is_data;
                    // Two parts that nothing else needs would take two registers all the way here, in place of one.
                    let adds_pressure = fact.is_used_elsewhere && self.facts[inst.args[0]].uses == 1;
                    is_cheap && !adds_pressure && self.is_as_hot(sum.base) && self.absorb_addition(&mut sum)
                }
                Op::Bitcast if fact.uses == 1 && !super::class_of(self.dfg.ty(inst.args[0])).is_xmm() => {
                    sum.base = inst.args[0];
                    true
                }
                _ => false,
            };
            if !absorbed {
                break;
            }
        }
        sum
    }

    /// The parts of an addition, with those of the additions under it that have no other user.
    pub(super) fn sum(&self, addition: Value) -> Option<Sum> {
        let mut sum = Sum { base: addition, index: None, disp: 0 };
        if !self.absorb_addition(&mut sum) {
            return None;
        }
        for _ in 1..MAX_STEPS {
            let inner = self.absorbable(sum.base, Op::Add).or(self.absorbable(sum.base, Op::PtrAdd));
            // An addition that can absorb a load is better left to do so.
            let is_plain = inner.is_some_and(|inner| inner.args[..2].iter().all(|&arg| !self.is_absorbable_load(arg)));
            if !is_plain || !self.absorb_addition(&mut sum) {
                break;
            }
        }
        Some(sum)
    }

    /// Replaces the base, which is an addition, by its operands.
    fn absorb_addition(&self, sum: &mut Sum) -> bool {
        let inst = &self.dfg[sum.base];
        let [mut left, mut right, _] = inst.args;
        if let Some(constant) = self.dfg.const_i64(right) {
            if !sum.displace(constant, 0) {
                return false;
            }
        } else if sum.index.is_some() {
            return false;
        } else {
            if inst.op == Op::Add && self.scaling(right).is_none() && self.scaling(left).is_some() {
                (left, right) = (right, left);
            }
            let index = self.without_constant(right, 0, sum);
            let (index, scale) = self.scaling(index).unwrap_or((index, 0));
            sum.index = Some((self.without_constant(index, scale, sum), scale));
        }
        sum.base = left;
        true
    }

    /// Moves the constant of `index = x + constant` into the displacement, and gives `x`.
    fn without_constant(&self, index: Value, scale: u8, sum: &mut Sum) -> Value {
        let inst = &self.dfg[index];
        let constant = match inst.op {
            Op::Add => self.dfg.const_i64(inst.args[1]),
            Op::Sub => self.dfg.const_i64(inst.args[1]).and_then(i64::checked_neg),
            _ => None,
        };
        let is_absorbed =
            constant.is_some_and(|constant| !self.facts[index].is_passed && sum.displace(constant, scale));
        if is_absorbed { inst.args[0] } else { index }
    }

    /// `x` and `scale`, if the value is `x << scale` with a scale that an address can have.
    fn scaling(&self, value: Value) -> Option<(Value, u8)> {
        let inst = &self.dfg[value];
        let scale = match inst.op {
            Op::Shl => self.dfg.const_i64(inst.args[1]).filter(|count| (1..=3).contains(count))? as u32,
            Op::Mul => self.dfg.const_i64(inst.args[1]).filter(|factor| matches!(factor, 2 | 4 | 8))?.trailing_zeros(),
            _ => return None,
        };
        Some((inst.args[0], scale as u8))
    }

    pub(super) fn sum_operand(&mut self, mut sum: Sum) -> Operand {
        let (index, scale) = sum.index.map_or((Reg::NONE, 0), |(index, scale)| (self.reg(index), scale));
        let base = &self.dfg[sum.base];
        let total = (sum.disp as i32).saturating_add(base.offset());
        let operand = match base.op {
            Op::SlotAddr if sum.displace(base.offset().into(), 0) => {
                Operand::at(Place::Slot, base.slot().as_u32(), total)
            }
            Op::SymbolAddr if index.is_none() && self.is_near(base.symbol(), total) => {
                Operand::at(Place::Symbol, base.symbol().as_u32(), total)
            }
            _ => Operand::memory(self.reg(sum.base), sum.disp as i32),
        };
        Operand { index, scale, ..operand }
    }
}
