//! Floating-point operations.

use super::{Selector, class_of, size_of, word_size};
use crate::mir::{Class, FloatAlu, Inst, Op as M, Operand, Reg, Rounding, Size, VectorLogic, X87, X87Format};
use rivus_ir_cfg::{self as ir, Op, SlotData, Type, Value};

impl Selector<'_> {
    pub(super) fn select_float(&mut self, inst: &ir::Inst, dst: Reg) {
        let [a, b, _] = inst.args;
        let from = self.dfg.ty(a);
        if inst.ty == Type::F80 || from == Type::F80 {
            return self.select_x87(inst, dst);
        }
        let size = size_of(from);
        let sign = 1u128 << (from.bits() - 1);
        let machine = match inst.op {
            Op::FAdd => self.float_binary(FloatAlu::Add, inst),
            Op::FSub => self.float_binary(FloatAlu::Sub, inst),
            Op::FMul => self.float_binary(FloatAlu::Mul, inst),
            Op::FDiv => self.float_binary(FloatAlu::Div, inst),
            Op::FNeg => self.masked(VectorLogic::Xor, a, sign),
            Op::FAbs => self.masked(VectorLogic::And, a, sign - 1),
            Op::FCopysign => {
                let [magnitude, sign] = [(a, sign - 1), (b, sign)].map(|(value, mask)| {
                    let part = self.masked(VectorLogic::And, value, mask);
                    self.temporary(Class::Float, part)
                });
                logic(VectorLogic::Or, magnitude, sign)
            }
            Op::FSqrt => Inst::new(M::Sqrt, size).rm(self.operand(a, size)),
            Op::FFloor => Inst::new(M::Round, size).rm(self.operand(a, size)).imm(Rounding::Floor.immediate()),
            Op::FCeil => Inst::new(M::Round, size).rm(self.operand(a, size)).imm(Rounding::Ceil.immediate()),
            Op::FTrunc => Inst::new(M::Round, size).rm(self.operand(a, size)).imm(Rounding::Trunc.immediate()),
            Op::FConvert => Inst::new(M::FloatConvert, size).rm(self.operand(a, size)),
            Op::SToF => Inst::new(M::IntToFloat(size), size_of(inst.ty)).rm(self.operand(a, size)),
            Op::FToS => Inst::new(M::FloatToInt(size_of(inst.ty)), size).rm(self.operand(a, size)),
            Op::Bitcast if class_of(inst.ty).is_xmm() => {
                Inst::new(M::ToXmm, word_size(from)).rm(self.operand(a, word_size(from)))
            }
            Op::Bitcast => Inst::new(M::FromXmm, word_size(from)).src(self.reg(a)),
            op => unreachable!("`{op}` is not legal at {}", inst.ty),
        };
        self.emit(machine.dst(dst));
    }

    fn float_binary(&mut self, op: FloatAlu, inst: &ir::Inst) -> Inst {
        let ((a, b), size) = (self.arranged(inst), size_of(inst.ty));
        Inst::new(M::FloatAlu(op), size).src(self.reg(a)).rm(self.operand(b, size))
    }

    fn masked(&mut self, op: VectorLogic, value: Value, mask: u128) -> Inst {
        let recipe = self.pool_recipe(Class::Vector, mask);
        logic(op, self.reg(value), self.constant(Class::Vector, recipe))
    }

    fn select_x87(&mut self, inst: &ir::Inst, dst: Reg) {
        self.dfg.args_of(inst).iter().for_each(|&arg| self.push_x87(arg));
        let op = match inst.op {
            Op::FAdd => X87::Add,
            Op::FSub => X87::Sub,
            Op::FMul => X87::Mul,
            Op::FDiv => X87::Div,
            Op::FNeg => X87::Neg,
            Op::FAbs => X87::Abs,
            Op::FSqrt => X87::Sqrt,
            Op::FConvert | Op::SToF | Op::FToS => return self.pop_x87(inst.ty, dst),
            op => unreachable!("`{op}` is not legal at f80"),
        };
        self.emit(Inst::bare(M::X87(op)));
        self.pop_x87(inst.ty, dst);
    }

    pub(super) fn push_x87(&mut self, value: Value) {
        let ty = self.dfg.ty(value);
        let operand = match self.absorbable_load(value) {
            Some(load) => self.address(load.args[0], load.offset()),
            None => {
                let (slot, reg) = (self.x87_slot(), self.reg(value));
                self.emit(Inst::spill(class_of(ty), slot, reg));
                slot
            }
        };
        self.emit(Inst::bare(M::X87Push(x87_format(ty))).rm(operand));
    }

    /// Pops into `dst`, which may be absent.
    pub(super) fn pop_x87(&mut self, ty: Type, dst: Reg) {
        let slot = self.x87_slot();
        self.emit(Inst::bare(M::X87Pop(x87_format(ty))).rm(slot));
        if dst.is_some() {
            self.load(ty, dst, slot);
        }
    }

    fn x87_slot(&mut self) -> Operand {
        *self.x87_slot.get_or_insert_with(|| self.out.new_slot(SlotData { size: 16, align: 16 }))
    }
}

pub(super) fn logic(op: VectorLogic, a: Reg, b: Reg) -> Inst {
    Inst::new(M::VectorLogic(op), Size::S128).src(a).rm(b)
}

fn x87_format(ty: Type) -> X87Format {
    match ty {
        Type::F32 => X87Format::F32,
        Type::F64 => X87Format::F64,
        Type::I32 => X87Format::I32,
        Type::I64 => X87Format::I64,
        _ => X87Format::F80,
    }
}
