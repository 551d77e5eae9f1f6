//! Comparisons, and the instructions that turn them into values.
//!
//! Flags never outlive the instruction being selected: each user of a comparison makes it again.

use super::{Selector, class_of, size_of, word_size};
use crate::mir::{Alu, Class, Cond, FloatAlu, Inst, Op as M, Packed, Reg, Sign, Size, X87};
use rivus_ir_cfg::{self as ir, FloatCond, IntCond, Op, Type, Value};

/// No instruction has this epoch, so no load is absorbed under it.
const NO_EPOCH: u32 = 0;

impl Selector<'_> {
    /// Sets the flags, and gives the condition under which a `bool` is true.
    pub(super) fn test(&mut self, mut value: Value) -> Cond {
        let (mut inverted, mut is_shared) = (false, false);
        loop {
            is_shared |= self.facts[value].uses > 1;
            let inst = &self.dfg[value];
            match inst.op {
                Op::Xor if self.immediate(inst.args[1]) == Some(1) => inverted = !inverted,
                Op::Freeze => {}
                _ => break,
            }
            value = self.dfg[value].args[0];
        }
        let cond = self.compare(value, is_shared).unwrap_or_else(|| {
            let reg = self.reg(value);
            self.emit(Inst::new(M::CmpImm, Size::S8).rm(reg));
            Cond::Ne
        });
        if inverted { cond.inverse() } else { cond }
    }

    /// Makes the comparison that defines a value, if one does. A shared one leaves its loads where they are.
    fn compare(&mut self, value: Value, is_shared: bool) -> Option<Cond> {
        let inst = &self.dfg[value];
        let epoch = self.epoch;
        if is_shared {
            self.epoch = NO_EPOCH;
        }
        let cond = match inst.op {
            Op::Icmp => Some(self.compare_integers(inst.int_cond(), inst.args[0], inst.args[1])),
            Op::Fcmp => Some(self.compare_floats(inst.float_cond(), inst.args[0], inst.args[1])),
            Op::Trunc => Some(self.test_mask(inst.args[0], 1)),
            Op::UMulOverflows => {
                self.multiply_wide(inst, Sign::Unsigned, Reg::NONE);
                Some(Cond::O)
            }
            Op::SMulOverflows => {
                let (ty, left, right) = (self.dfg.ty(inst.args[0]), self.reg(inst.args[0]), self.reg(inst.args[1]));
                self.temporary(class_of(ty), Inst::new(M::Imul, size_of(ty)).src(left).rm(right));
                Some(Cond::O)
            }
            _ => None,
        };
        self.epoch = epoch;
        cond
    }

    fn compare_integers(&mut self, mut cond: IntCond, mut a: Value, mut b: Value) -> Cond {
        if self.immediate(a).is_some() {
            (cond, a, b) = (cond.swapped(), b, a);
        }
        if let Some(imm) = self.immediate(b) {
            return self.compare_with_immediate(cond, a, imm);
        }
        let size = size_of(self.dfg.ty(a));
        let (op, a, b) = if self.is_absorbable_load(a) { (M::CmpReversed, b, a) } else { (M::Cmp, a, b) };
        let (src, operand) = (self.reg(a), self.operand(b, size));
        self.emit(Inst::new(op, size).src(src).rm(operand));
        int_condition(cond)
    }

    fn compare_with_immediate(&mut self, mut cond: IntCond, mut value: Value, mut imm: i32) -> Cond {
        if imm == 0
            && cond.is_equality()
            && let Some(and) = self.absorbable(value, Op::And)
        {
            let nonzero = self.test_bits(and);
            return if cond == IntCond::Ne { nonzero } else { nonzero.inverse() };
        }
        // An extended value can be compared as it was, perhaps in memory.
        if let Some(extension) = self.absorbable(value, Op::ZExt)
            && let narrow @ (Type::I8 | Type::I16 | Type::I32) = self.dfg.ty(extension.args[0])
            && u128::try_from(imm).is_ok_and(|imm| imm <= narrow.mask())
        {
            (value, imm) = (extension.args[0], narrow.signed(imm as u128) as i32);
            cond = unsigned(cond);
        }
        let size = size_of(self.dfg.ty(value));
        // Comparisons with zero are shorter, and can often use the flags of the arithmetic before them.
        let (cond, imm) = match (cond, imm) {
            (IntCond::Slt, 0) | (IntCond::Sle, -1) => (Cond::S, 0),
            (IntCond::Sge, 0) | (IntCond::Sgt, -1) => (Cond::Ns, 0),
            (IntCond::Slt, 1) => (Cond::Le, 0),
            (IntCond::Sge, 1) => (Cond::G, 0),
            (IntCond::Ult, 1) | (IntCond::Ule, 0) => (Cond::E, 0),
            (IntCond::Uge, 1) | (IntCond::Ugt, 0) => (Cond::Ne, 0),
            _ => (int_condition(cond), imm),
        };
        let operand = self.operand(value, size);
        self.emit(Inst::new(M::CmpImm, size).rm(operand).imm(imm));
        cond
    }

    /// Gives the condition under which an `and` is not zero.
    fn test_bits(&mut self, and: &ir::Inst) -> Cond {
        let (a, b) = self.arranged(and);
        let size = size_of(and.ty);
        if let Some(mask) = self.dfg.const_bits(b) {
            if mask == 1
                && size >= Size::S32
                && let Some(shift) = self.absorbable(a, Op::LShr)
                && self.immediate(shift.args[1]).is_none()
            {
                return self.test_bit(shift.args[0], shift.args[1]);
            }
            if mask >> 32 == 0 || self.immediate(b).is_some() || mask.is_power_of_two() {
                return self.test_mask(a, mask as u64);
            }
        }
        for (bit, other) in [(a, b), (b, a)] {
            if size >= Size::S32
                && let Some(shift) = self.absorbable(bit, Op::Shl)
                && self.immediate(shift.args[0]) == Some(1)
            {
                return self.test_bit(other, shift.args[1]);
            }
        }
        let (src, operand) = (self.reg(a), self.operand(b, size));
        self.emit(Inst::new(M::Test, size).src(src).rm(operand));
        Cond::Ne
    }

    fn test_bit(&mut self, value: Value, position: Value) -> Cond {
        let size = size_of(self.dfg.ty(value));
        let (reg, position) = (self.reg(value), self.shift_count(position, size.bits()));
        self.emit(Inst::new(M::BitTest, size).src(position).rm(reg));
        Cond::B
    }

    /// Tests a mask that is one bit or fits an immediate, with the narrowest instruction that covers it.
    fn test_mask(&mut self, mut value: Value, mask: u64) -> Cond {
        if let Some(extension) = self.absorbable(value, Op::ZExt).or(self.absorbable(value, Op::SExt))
            && u128::from(mask) <= self.dfg.ty(extension.args[0]).mask()
        {
            value = extension.args[0];
        }
        let byte = mask.trailing_zeros() % 64 / 8;
        let machine = if mask >> (8 * byte) <= 0xff && (byte == 0 || self.absorbable_load(value).is_some()) {
            let operand = self.operand(value, Size::S8).plus(byte as i32);
            Inst::new(M::TestImm, Size::S8).rm(operand).imm((mask >> (8 * byte)) as i32)
        } else if mask >> 32 == 0 {
            Inst::new(M::TestImm, Size::S32).rm(self.operand(value, Size::S32)).imm(mask as i32)
        } else if mask.is_power_of_two() {
            let reg = self.reg(value);
            self.emit(Inst::new(M::BitTest, Size::S64).rm(reg).imm(mask.trailing_zeros() as i32));
            return Cond::B;
        } else {
            Inst::new(M::TestImm, Size::S64).rm(self.operand(value, Size::S64)).imm(mask as i32)
        };
        self.emit(machine);
        Cond::Ne
    }

    fn compare_floats(&mut self, cond: FloatCond, a: Value, b: Value) -> Cond {
        use FloatCond::*;
        // Unordered operands set the flags as "less" and "equal" both do.
        let (swap, cond) = match cond {
            False | True => {
                let zero = self.int_constant(0);
                self.emit(Inst::new(M::CmpImm, Size::S32).rm(zero));
                return if cond == True { Cond::E } else { Cond::Ne };
            }
            Oeq => (false, Cond::EAndNp),
            Une => (false, Cond::NeOrP),
            One => (false, Cond::Ne),
            Ueq => (false, Cond::E),
            Ord => (false, Cond::Np),
            Uno => (false, Cond::P),
            Ogt | Olt => (cond == Olt, Cond::A),
            Oge | Ole => (cond == Ole, Cond::Ae),
            Ult | Ugt => (cond == Ugt, Cond::B),
            Ule | Uge => (cond == Uge, Cond::Be),
        };
        let (a, b) = if swap { (b, a) } else { (a, b) };
        if self.dfg.ty(a) == Type::F80 {
            self.push_x87(b);
            self.push_x87(a);
            self.emit(Inst::bare(M::X87(X87::Compare)));
        } else {
            let size = size_of(self.dfg.ty(a));
            let (src, operand) = (self.reg(a), self.operand(b, size));
            self.emit(Inst::new(M::FloatCmp, size).src(src).rm(operand));
        }
        cond
    }

    /// Turns a comparison into zero or one.
    pub(super) fn select_boolean(&mut self, value: Value, dst: Reg) {
        // Clearing the register first avoids a dependence on what it held.
        let zero = self.temporary(Class::Int32, Inst::constant(0));
        let cond = self.compare(value, self.facts[value].uses > 1).expect("the value is a comparison");
        let set = |cond| Inst::new(M::Set(cond), Size::S32).src(zero);
        let (first, second, join) = match cond {
            Cond::EAndNp => (Cond::E, Cond::Np, Alu::And),
            Cond::NeOrP => (Cond::Ne, Cond::P, Alu::Or),
            _ => return self.emit(set(cond).dst(dst)),
        };
        let [first, second] = [first, second].map(|cond| self.temporary(Class::Int32, set(cond)));
        self.emit(Inst::new(M::Alu(join), Size::S32).dst(dst).src(first).rm(second));
    }

    pub(super) fn select_select(&mut self, value: Value, dst: Reg) {
        let inst = &self.dfg[value];
        let [cond, mut if_true, mut if_false] = inst.args;
        let (class, size) = (class_of(inst.ty), word_size(inst.ty));
        if let Some((op, first, second)) = self.float_extreme(inst) {
            let (src, operand) = (self.reg(first), self.reg(second));
            return self.emit(Inst::new(M::FloatAlu(op), size).dst(dst).src(src).rm(operand));
        }
        if let Some(compare) = self.dfg.float_mask(cond, inst.ty) {
            let scalar = if self.dfg.ty(compare.args[0]) == Type::F32 { Packed::Cmpss } else { Packed::Cmpsd };
            let mask = self.float_mask(scalar, compare);
            let operands = [self.temporary(class, mask), self.reg(if_true), self.reg(if_false)];
            return self.blend(dst, operands);
        }
        let mut cond = self.test(cond);
        if cond == Cond::EAndNp {
            (cond, if_true, if_false) = (Cond::NeOrP, if_false, if_true);
        }
        // A move between float registers is really a branch, which constants can do without.
        if let (Type::F32 | Type::F64, [Some(first), Some(second)]) =
            (inst.ty, [if_true, if_false].map(|value| self.dfg.const_bits(value)))
        {
            let choices = [first, second].map(|bits| self.int_constant(bits as u64));
            let chosen = self.conditional_move(cond, Class::Int64, size, choices);
            let bits = self.temporary(Class::Int64, chosen);
            return self.emit(Inst::new(M::ToXmm, size).dst(dst).rm(bits));
        }
        let choices = [self.reg(if_true), self.reg(if_false)];
        let chosen = self.conditional_move(cond, class, size, choices);
        self.emit(chosen.dst(dst));
    }

    /// The last instruction of a choice by the flags, without its result.
    fn conditional_move(&mut self, cond: Cond, class: Class, size: Size, [taken, kept]: [Reg; 2]) -> Inst {
        let cmov = |cond| Inst::new(if class.is_xmm() { M::FloatCmov(cond) } else { M::Cmov(cond) }, size).rm(taken);
        match cond {
            Cond::NeOrP => cmov(Cond::P).src(self.temporary(class, cmov(Cond::Ne).src(kept))),
            _ => cmov(cond).src(kept),
        }
    }

    /// The instruction for a select that takes the lesser or the greater of two floats, and its operands.
    fn float_extreme(&self, select: &ir::Inst) -> Option<(FloatAlu, Value, Value)> {
        let (cond, [first, second]) = self.dfg.float_extreme(select.args)?;
        Some((if cond == FloatCond::Olt { FloatAlu::Min } else { FloatAlu::Max }, first, second))
    }
}

/// The same order among numbers that are read as unsigned.
fn unsigned(cond: IntCond) -> IntCond {
    match cond {
        IntCond::Slt => IntCond::Ult,
        IntCond::Sge => IntCond::Uge,
        IntCond::Sgt => IntCond::Ugt,
        IntCond::Sle => IntCond::Ule,
        _ => cond,
    }
}

fn int_condition(cond: IntCond) -> Cond {
    match cond {
        IntCond::Eq => Cond::E,
        IntCond::Ne => Cond::Ne,
        IntCond::Slt => Cond::L,
        IntCond::Sge => Cond::Ge,
        IntCond::Sgt => Cond::G,
        IntCond::Sle => Cond::Le,
        IntCond::Ult => Cond::B,
        IntCond::Uge => Cond::Ae,
        IntCond::Ugt => Cond::A,
        IntCond::Ule => Cond::Be,
    }
}
