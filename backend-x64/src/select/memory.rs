//! Loads, stores, atomics, and addresses that take work to find.

use super::call::abi::STACK_ALIGN;
use super::integer::alu_of;
use super::{Selector, class_of, size_of};
use crate::mir::{Alu, Class, Inst, Op as M, Operand, Place, Reg, RegSet, Size};
use rivus_ir_cfg::{self as ir, AtomicOrdering, Op, RmwOp, Type, Value};

impl Selector<'_> {
    pub(super) fn select_load(&mut self, inst: &ir::Inst, dst: Reg) {
        let address = self.accessed(inst);
        self.load(inst.ty, dst, address);
    }

    pub(super) fn load(&mut self, ty: Type, dst: Reg, address: Operand) {
        let size = size_of(ty);
        let machine = match ty {
            Type::Bool | Type::I8 | Type::I16 => Inst::new(M::Movzx(size), Size::S32).rm(address),
            Type::I32 | Type::I64 | Type::Ptr => Inst::new(M::Mov, size).rm(address),
            Type::F16 => {
                let bits = self.temporary(Class::Int32, Inst::new(M::Movzx(size), Size::S32).rm(address));
                Inst::new(M::ToXmm, Size::S32).rm(bits)
            }
            Type::F80 => Inst::bare(M::LoadF80).rm(address),
            _ => Inst::new(M::FloatMov, size).rm(address),
        };
        self.emit(machine.dst(dst));
    }

    pub(super) fn select_store(&mut self, inst: &ir::Inst) {
        let (address, value) = (self.accessed(inst), inst.args[1]);
        if !(inst.flags.is_plain() && self.update_in_place(inst, address)) {
            self.store(address, value);
        }
        if inst.flags.ordering() == Some(AtomicOrdering::SeqCst) {
            self.emit(Inst::bare(M::Fence));
        }
    }

    pub(super) fn store(&mut self, address: Operand, value: Value) {
        let ty = self.dfg.ty(value);
        let size = size_of(ty);
        let machine = match (self.immediate(value), ty) {
            (Some(imm), _) => Inst::new(M::StoreImm, size).imm(imm),
            (_, Type::F16) => {
                let reg = self.reg(value);
                Inst::new(M::Store, size).src(self.temporary(Class::Int32, Inst::new(M::FromXmm, Size::S32).src(reg)))
            }
            (_, Type::F80) => Inst::bare(M::StoreF80).src(self.reg(value)),
            _ if class_of(ty).is_xmm() => {
                // The first lane of a vector is where a float would be.
                let first_lane = self.absorbable(value, Op::ExtractLane).filter(|extract| extract.lane() == 0);
                Inst::new(M::FloatStore, size).src(self.reg(first_lane.map_or(value, |extract| extract.args[0])))
            }
            _ => Inst::new(M::Store, size).src(self.reg(value)),
        };
        self.emit(machine.rm(address));
    }

    /// Selects `*p = *p op x` as one instruction, if the store is that. C does narrow arithmetic at a wider type.
    fn update_in_place(&mut self, store: &ir::Inst, address: Operand) -> bool {
        let [pointer, stored, _] = store.args;
        let ty = self.dfg.ty(stored);
        let result = self.absorbable(stored, Op::Trunc).map_or(stored, |cast| cast.args[0]);
        let inst = &self.dfg[result];
        let Some(alu) = alu_of(inst.op).filter(|_| self.facts[result].uses == 1 && !class_of(ty).is_xmm()) else {
            return false;
        };
        let old_value = |value| {
            let widened = self.absorbable(value, Op::ZExt).or(self.absorbable(value, Op::SExt));
            let value = widened.map_or(value, |cast| cast.args[0]);
            let load = &self.dfg[value];
            let is_same_place = (load.args[0], load.offset(), load.ty) == (pointer, store.offset(), ty);
            (is_same_place && self.is_absorbable_load(value)).then_some(value)
        };
        let (load, operand) = match (old_value(inst.args[0]), old_value(inst.args[1])) {
            (Some(load), _) => (load, inst.args[1]),
            (_, Some(load)) if alu != Alu::Sub => (load, inst.args[0]),
            _ => return false,
        };
        self.facts[load].is_absorbed = true;
        let machine = match self.immediate(operand) {
            Some(imm) => Inst::new(M::UpdateImm(alu), size_of(ty)).imm(ty.signed(imm as u128) as i32),
            None => Inst::new(M::Update(alu), size_of(ty)).src(self.reg(operand)),
        };
        self.emit(machine.rm(address));
        true
    }

    pub(super) fn select_atomic(&mut self, inst: &ir::Inst, dst: Reg) {
        let size = size_of(inst.ty);
        let (address, operand) = (self.address(inst.args[0], 0), self.reg(inst.args[1]));
        if inst.op == Op::Cmpxchg {
            let exchange = Inst::new(M::Cmpxchg, size).src(self.reg(inst.args[2])).rm(address);
            self.emit_constrained(exchange, &[(operand, Reg::RAX)], &[(dst, Reg::RAX)], RegSet::EMPTY);
        } else {
            let op = if inst.rmw_op() == RmwOp::Xchg { M::Xchg } else { M::Xadd };
            self.emit(Inst::new(op, size).dst(dst).src(operand).rm(address));
        }
    }

    pub(super) fn select_effect(&mut self, inst: &ir::Inst) {
        let machine = match inst.op {
            // The processor keeps every weaker order by itself.
            Op::Fence if inst.flags.ordering() != Some(AtomicOrdering::SeqCst) => return,
            Op::Fence => Inst::bare(M::Fence),
            Op::Prefetch => Inst::bare(M::Prefetch).rm(self.address(inst.args[0], 0)),
            Op::StackRestore => Inst::bare(M::RestoreStack).src(self.reg(inst.args[0])),
            _ => Inst::bare(M::Trap).imm(inst.imm as i32),
        };
        self.emit(machine);
    }

    pub(super) fn select_special_address(&mut self, inst: &ir::Inst, dst: Reg) {
        match inst.op {
            Op::StackSave => self.emit(Inst::bare(M::SaveStack).dst(dst)),
            Op::FrameAddr => self.emit(Inst::bare(M::FramePointer).dst(dst)),
            Op::Alloca => self.select_alloca(inst, dst),
            _ if self.settings.jit || self.symbols[inst.symbol()].dynamic_tls => {
                let lookup = Inst::bare(M::ThreadLookup).rm(Operand::at(Place::Symbol, inst.symbol().as_u32(), 0));
                self.emit_constrained(lookup, &[], &[(dst, Reg::RAX)], RegSet::CALLER_SAVED);
            }
            _ => {
                let thread = self.temporary(Class::Int64, Inst::bare(M::ThreadPointer));
                let offset = Operand::at(Place::ThreadOffset, inst.symbol().as_u32(), 0);
                self.emit(Inst::bare(M::Alu(Alu::Add)).dst(dst).src(thread).rm(offset));
            }
        }
    }

    fn select_alloca(&mut self, inst: &ir::Inst, dst: Reg) {
        let align = inst.imm.max(STACK_ALIGN.into());
        let slack = align - u64::from(STACK_ALIGN);
        let (wanted, bytes) = (self.reg(inst.args[0]), self.out.new_virtual(Class::Int64));
        self.add_and_round_down(bytes, wanted, align - 1, STACK_ALIGN.into());
        let start = if slack == 0 { dst } else { self.out.new_virtual(Class::Int64) };
        let clobbers = RegSet::only(Reg::RCX);
        self.emit_constrained(Inst::bare(M::GrowStack), &[(bytes, Reg::RCX)], &[(start, Reg::RAX)], clobbers);
        if slack != 0 {
            self.add_and_round_down(dst, start, slack, align);
        }
    }

    fn add_and_round_down(&mut self, dst: Reg, value: Reg, addend: u64, multiple: u64) {
        let (addend, mask) = (self.int_constant(addend), self.int_constant(multiple.wrapping_neg()));
        let sum = self.temporary(Class::Int64, Inst::bare(M::Alu(Alu::Add)).src(value).rm(addend));
        self.emit(Inst::bare(M::Alu(Alu::And)).dst(dst).src(sum).rm(mask));
    }
}
