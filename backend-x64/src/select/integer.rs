//! Integer arithmetic.

use super::address::Sum;
use super::{Selector, class_of, size_of, word_size};
use crate::Cpu;
use crate::mir::{Alu, Class, Cond, Count, Inst, Op as M, Operand, Reg, RegSet, Shift, Sign, Size};
use rivus_ir_cfg::{self as ir, Flags, Op, Type, Value};

/// How far back a division looks for one with the same operands.
const DIVISION_WINDOW: usize = 16;

pub(super) fn alu_of(op: Op) -> Option<Alu> {
    match op {
        Op::Add | Op::PtrAdd => Some(Alu::Add),
        Op::Sub => Some(Alu::Sub),
        Op::And => Some(Alu::And),
        Op::Or => Some(Alu::Or),
        Op::Xor => Some(Alu::Xor),
        _ => None,
    }
}

/// Writes a factor as `odd << shift`, if `odd` is one or a `lea` can multiply by it.
fn lea_factors(factor: i32) -> Option<(i32, u32)> {
    let shift = factor.trailing_zeros();
    factor.checked_shr(shift).filter(|odd| matches!(odd, 1 | 3 | 5 | 9)).map(|odd| (odd, shift))
}

fn times_odd(size: Size, value: Reg, odd: i32) -> Inst {
    Inst::new(M::Lea, size).rm(Operand::indexed(value, value, (odd - 1).trailing_zeros() as u8))
}

impl Selector<'_> {
    pub(super) fn select_integer(&mut self, value: Value, dst: Reg) {
        let inst = &self.dfg[value];
        let [a, b, _] = inst.args;
        let size = word_size(inst.ty);
        match inst.op {
            Op::Add | Op::PtrAdd if self.select_special_addition(inst, dst) => {}
            Op::Add | Op::PtrAdd => match self.sum(value) {
                Some(sum) if self.needs_lea(&sum) => {
                    let address = self.sum_operand(sum);
                    self.emit(Inst::new(M::Lea, size).dst(dst).rm(address));
                }
                Some(Sum { base, index: None, disp }) => {
                    let base = self.reg(base);
                    self.emit(Inst::new(M::AluImm(Alu::Add), size).dst(dst).src(base).imm(disp as i32));
                }
                _ => self.select_alu(Alu::Add, inst, dst),
            },
            Op::Sub if self.immediate(a) == Some(0) => self.select_unary(M::Neg, b, dst),
            Op::Sub => self.select_alu(Alu::Sub, inst, dst),
            Op::And => self.select_and(inst, dst),
            Op::Or => self.select_alu(Alu::Or, inst, dst),
            Op::Xor if inst.ty.bits() >= 32 && self.immediate(b) == Some(-1) => self.select_unary(M::Not, a, dst),
            Op::Xor => self.select_alu(Alu::Xor, inst, dst),
            Op::Mul => self.select_multiplication(inst, dst),
            Op::SMulHi | Op::UMulHi => self.multiply_wide(inst, Sign::signed_if(inst.op == Op::SMulHi), dst),
            Op::Shl => self.select_shift(Shift::Shl, inst, dst),
            Op::LShr => self.select_shift(Shift::Shr, inst, dst),
            Op::AShr => self.select_shift(Shift::Sar, inst, dst),
            Op::Rotl => self.select_shift(Shift::Rol, inst, dst),
            Op::Rotr => self.select_shift(Shift::Ror, inst, dst),
            Op::Clz | Op::Ctz | Op::Popcnt => self.select_count(inst, dst),
            Op::Bswap => self.select_unary(M::Bswap, a, dst),
            Op::ZExt | Op::SExt => self.extend(dst, inst.ty, a, Sign::signed_if(inst.op == Op::SExt)),
            Op::Trunc => {
                let whole = self.reg(a);
                self.emit(Inst::new(M::AluImm(Alu::And), Size::S32).dst(dst).src(whole).imm(1));
            }
            op => unreachable!("`{op}` is not legal at {}", inst.ty),
        }
    }

    /// Selects `a + -b` as a subtraction, and `a + b * 24` and its like as two `lea`s. Says whether it did.
    fn select_special_addition(&mut self, inst: &ir::Inst, dst: Reg) -> bool {
        let ([a, b, _], size) = (inst.args, word_size(inst.ty));
        let machine = if let Some(negation) = self.absorbable(b, Op::Sub)
            && self.immediate(negation.args[0]) == Some(0)
        {
            Inst::new(M::Alu(Alu::Sub), size).src(self.reg(a)).rm(self.operand(negation.args[1], size))
        } else if let Some(product) = self.absorbable(b, Op::Mul)
            && let Some((odd @ 3.., shift @ 1..=3)) = self.immediate(product.args[1]).and_then(lea_factors)
        {
            let (base, factor) = (self.reg(a), self.reg(product.args[0]));
            let index = self.temporary(class_of(inst.ty), times_odd(size, factor, odd));
            Inst::new(M::Lea, size).rm(Operand::indexed(base, index, shift as u8))
        } else {
            return false;
        };
        self.emit(machine.dst(dst));
        true
    }

    fn needs_lea(&self, sum: &Sum) -> bool {
        sum.index.is_some_and(|(_, scale)| scale != 0 || sum.disp != 0 || self.dfg[sum.base].op == Op::SlotAddr)
    }

    fn select_unary(&mut self, op: M, operand: Value, dst: Reg) {
        let src = self.reg(operand);
        self.emit(Inst::new(op, word_size(self.dfg.ty(operand))).dst(dst).src(src));
    }

    /// The operands of an instruction, swapped if that is allowed and puts a constant or a load on the right.
    pub(super) fn arranged(&self, inst: &ir::Inst) -> (Value, Value) {
        let [a, b, _] = inst.args;
        let rank = |value| if self.dfg[value].op == Op::Const { 2 } else { u8::from(self.is_absorbable_load(value)) };
        if (inst.op.is_commutative() || inst.op == Op::PtrAdd) && rank(a) > rank(b) { (b, a) } else { (a, b) }
    }

    fn select_alu(&mut self, alu: Alu, inst: &ir::Inst, dst: Reg) {
        let (a, b) = self.arranged(inst);
        let size = word_size(inst.ty);
        let src = self.reg(a);
        let machine = match (alu, self.immediate(b)) {
            (Alu::Sub, Some(imm)) if imm != i32::MIN => Inst::new(M::AluImm(Alu::Add), size).imm(-imm),
            // A clean operand must stay clean.
            (Alu::And | Alu::Or | Alu::Xor, Some(imm)) => {
                Inst::new(M::AluImm(alu), size).imm(imm & inst.ty.mask() as i32)
            }
            (_, Some(imm)) => Inst::new(M::AluImm(alu), size).imm(imm),
            (_, None) => Inst::new(M::Alu(alu), size).rm(self.operand(b, size)),
        };
        self.emit(machine.dst(dst).src(src));
    }

    fn select_and(&mut self, inst: &ir::Inst, dst: Reg) {
        let (a, b) = self.arranged(inst);
        let low_part = match self.dfg.const_bits(b) {
            Some(0xff) => Size::S8,
            Some(0xffff) => Size::S16,
            Some(0xffff_ffff) => Size::S32,
            Some(mask) if mask >> 32 == 0 => {
                let src = self.reg(a);
                return self.emit(Inst::new(M::AluImm(Alu::And), Size::S32).dst(dst).src(src).imm(mask as i32));
            }
            _ => return self.select_and_not(inst, dst),
        };
        let operand = self.operand(a, low_part);
        self.emit(Inst::new(M::Movzx(low_part), Size::S32).dst(dst).rm(operand));
    }

    fn select_and_not(&mut self, inst: &ir::Inst, dst: Reg) {
        let [a, b, _] = inst.args;
        if self.settings.cpu >= Cpu::V3 && inst.ty.bits() >= 32 {
            for (inverted, other) in [(a, b), (b, a)] {
                if let Some(not) = self.absorbable(inverted, Op::Xor)
                    && self.immediate(not.args[1]) == Some(-1)
                {
                    let size = size_of(inst.ty);
                    let (src, operand) = (self.reg(not.args[0]), self.operand(other, size));
                    return self.emit(Inst::new(M::AndNot, size).dst(dst).src(src).rm(operand));
                }
            }
        }
        self.select_alu(Alu::And, inst, dst);
    }

    fn select_multiplication(&mut self, inst: &ir::Inst, dst: Reg) {
        let (a, b) = self.arranged(inst);
        let size = word_size(inst.ty);
        let Some(factor) = self.immediate(b) else {
            // No load is absorbed: AMD's cores hand a recent store to a `mov` at once, but to `imul` only after a wait.
            let (src, operand) = (self.reg(a), self.reg(b));
            return self.emit(Inst::new(M::Imul, size).dst(dst).src(src).rm(operand));
        };
        // Two quick instructions still beat a multiplication.
        let Some((odd, shift)) = lea_factors(factor) else {
            let operand = self.operand(a, size);
            return self.emit(Inst::new(M::ImulImm, size).dst(dst).rm(operand).imm(factor));
        };
        let mut src = self.reg(a);
        if odd != 1 {
            let lea = times_odd(size, src, odd);
            if shift == 0 {
                return self.emit(lea.dst(dst));
            }
            src = self.temporary(class_of(inst.ty), lea);
        }
        self.shift_by_constant(Shift::Shl, size, dst, src, shift);
    }

    /// Multiplies into `rdx:rax`, and leaves the upper half in `high` unless that is absent.
    pub(super) fn multiply_wide(&mut self, inst: &ir::Inst, sign: Sign, high: Reg) {
        let [a, b, _] = inst.args;
        // The constant goes to `rax`, which is overwritten.
        let (a, b) = if self.dfg[b].op == Op::Const { (b, a) } else { (a, b) };
        let (left, right) = (self.reg(a), self.reg(b));
        let multiply = Inst::new(M::MulWide(sign), size_of(self.dfg.ty(a))).rm(right);
        self.emit_constrained(multiply, &[(left, Reg::RAX)], &[(high, Reg::RDX)], RegSet::only(Reg::RAX));
    }

    /// One instruction gives both quotient and remainder, so a division leaves its work to an `earlier` one that gives the
    /// other of them for the same operands.
    pub(super) fn select_division(&mut self, value: Value, earlier: &[Value]) {
        let inst = &self.dfg[value];
        let (sign, is_quotient, other_op) = match inst.op {
            Op::UDiv => (Sign::Unsigned, true, Op::URem),
            Op::URem => (Sign::Unsigned, false, Op::UDiv),
            Op::SDiv => (Sign::Signed, true, Op::SRem),
            _ => (Sign::Signed, false, Op::SDiv),
        };
        let own = self.own_reg(value);
        let mut other = Reg::NONE;
        if let Some(at) = self.shared_divisions.iter().position(|&(first, _)| first == value) {
            let (_, later) = self.shared_divisions.swap_remove(at);
            other = self.own_reg(later);
        } else if let Some(&first) = earlier.iter().rev().take(DIVISION_WINDOW).find(|&&first| {
            self.dfg[first].op == other_op
                && self.facts[first].uses > 0
                && self.dfg[first].args == inst.args
                && self.shared_divisions.iter().all(|&(taken, _)| taken != first)
        }) {
            self.own_reg(first);
            return self.shared_divisions.push((first, value));
        }
        let (quotient, remainder) = if is_quotient { (own, other) } else { (other, own) };
        let size = size_of(inst.ty);
        let (dividend, divisor) = (self.reg(inst.args[0]), self.operand(inst.args[1], size));
        let results = [(quotient, Reg::RAX), (remainder, Reg::RDX)];
        let divide = Inst::new(M::Div(sign), size).rm(divisor);
        self.emit_constrained(divide, &[(dividend, Reg::RAX)], &results, RegSet::EMPTY);
    }

    fn select_shift(&mut self, shift: Shift, inst: &ir::Inst, dst: Reg) {
        let [a, b, _] = inst.args;
        let bits = inst.ty.bits();
        let is_rotation = matches!(shift, Shift::Rol | Shift::Ror);
        let size = if is_rotation { size_of(inst.ty) } else { word_size(inst.ty) };
        let src = if matches!(shift, Shift::Shr | Shift::Sar) {
            self.extended(a, Sign::signed_if(shift == Shift::Sar))
        } else {
            self.reg(a)
        };
        if let Some(count) = self.dfg.const_i64(b) {
            return self.shift_by_constant(shift, size, dst, src, count as u32 & (bits - 1));
        }
        let count = if size.bits() == bits {
            self.shift_count(b, bits)
        } else {
            let count = self.reg(b);
            self.temporary(Class::Int32, Inst::new(M::AluImm(Alu::And), Size::S32).src(count).imm(bits as i32 - 1))
        };
        if self.settings.cpu >= Cpu::V3 && !is_rotation {
            self.emit(Inst::new(M::ShiftX(shift), size).dst(dst).src(count).rm(src));
        } else {
            let machine = Inst::new(M::ShiftCl(shift), size).dst(dst).src(src);
            self.emit_constrained(machine, &[(count, Reg::RCX)], &[], RegSet::EMPTY);
        }
    }

    fn shift_by_constant(&mut self, shift: Shift, size: Size, dst: Reg, src: Reg, count: u32) {
        let machine = match (shift, count) {
            (_, 0) => Inst::new(M::Mov, size.max(Size::S32)).rm(src),
            (Shift::Shl, 1) => Inst::new(M::Alu(Alu::Add), size).src(src).rm(src),
            _ => Inst::new(M::ShiftImm(shift), size).src(src).imm(count as i32),
        };
        self.emit(machine.dst(dst));
    }

    /// A register that equals `count` modulo `bits`, which is all that the hardware reads.
    pub(super) fn shift_count(&mut self, mut count: Value, bits: u32) -> Reg {
        const MAX_STEPS: usize = 4;
        let low = i64::from(bits - 1);
        for _ in 0..MAX_STEPS {
            let inst = &self.dfg[count];
            let low_bits = |index: usize| self.dfg.const_i64(inst.args[index]).map(|constant| constant & low);
            match inst.op {
                Op::ZExt | Op::SExt | Op::Trunc if self.dfg.ty(inst.args[0]) != Type::Bool => {}
                Op::And if low_bits(1) == Some(low) => {}
                Op::Sub if low_bits(0) == Some(0) && self.absorbable(count, Op::Sub).is_some() => {
                    let src = self.reg(inst.args[1]);
                    return self.temporary(Class::Int32, Inst::new(M::Neg, Size::S32).src(src));
                }
                _ => break,
            }
            count = inst.args[0];
        }
        self.reg(count)
    }

    pub(super) fn select_crc32(&mut self, inst: &ir::Inst, dst: Reg) {
        let [data, state, _] = inst.args;
        let crc = Inst::new(M::Crc32(size_of(self.dfg.ty(data))), Size::S32).src(self.reg(state)).rm(self.reg(data));
        self.emit(crc.dst(dst));
    }

    fn select_count(&mut self, inst: &ir::Inst, dst: Reg) {
        let (size, class) = (size_of(inst.ty), class_of(inst.ty));
        let operand = self.operand(inst.args[0], size);
        let count = |count| Inst::new(M::Count(count), size).rm(operand);
        let may_be_zero = !inst.flags.contains(Flags::NONZERO);
        let last = match inst.op {
            Op::Popcnt => count(Count::Popcnt),
            Op::Clz if self.settings.cpu >= Cpu::V3 => count(Count::Lzcnt),
            Op::Clz => {
                let mut highest = self.temporary(class, count(Count::Bsr));
                if may_be_zero {
                    let instead = self.int_constant(u64::from(2 * size.bits() - 1));
                    highest = self.temporary(class, Inst::new(M::Cmov(Cond::E), size).src(highest).rm(instead));
                }
                Inst::new(M::AluImm(Alu::Xor), Size::S32).src(highest).imm(size.bits() as i32 - 1)
            }
            _ if self.settings.cpu >= Cpu::V3 || !may_be_zero => count(Count::Tzcnt),
            _ => {
                let (lowest, width) =
                    (self.temporary(class, count(Count::Tzcnt)), self.int_constant(size.bits().into()));
                self.emit(Inst::new(M::CmpImm, size).rm(operand));
                Inst::new(M::Cmov(Cond::E), size).src(lowest).rm(width)
            }
        };
        self.emit(last.dst(dst));
    }
}
