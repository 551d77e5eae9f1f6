//! Atomic operations that are not one instruction.

use super::expander::Expander;
use rivus_ir_cfg::{AtomicOrdering, Edge, Emit, Flags, Inst, IntCond, Op, RmwOp, Routine, Type, Value};

/// Whether an `atomicrmw` is an `xchg` or a `lock xadd`.
pub(super) fn is_one_instruction(inst: &Inst) -> bool {
    inst.ty != Type::I128 && matches!(inst.rmw_op(), RmwOp::Xchg | RmwOp::Add)
}

impl Expander<'_> {
    pub(super) fn atomic_update(&mut self, inst: Inst) -> Value {
        let [address, operand, _] = inst.args;
        if inst.rmw_op() == RmwOp::Sub {
            let negated = self.negate(operand);
            let add = Inst::new(Op::AtomicRmw, inst.ty, &[address, negated]);
            return self.emit(add.with_imm(RmwOp::Add as u64).with_flags(inst.flags));
        }
        // A stale or torn guess only costs another round.
        let first_guess = self.load(inst.ty, address, 0, Flags::VOLATILE);
        let [attempt, done] = [(); 2].map(|()| self.builder.function.add_block());
        let guess = self.builder.function.add_param(attempt, inst.ty);
        self.builder.jump(attempt, &[first_guess]);

        self.builder.block = attempt;
        let new = self.combine(inst.rmw_op(), guess, operand);
        let old = self.emit(Inst::new(Op::Cmpxchg, inst.ty, &[address, guess, new]).with_flags(inst.flags));
        let succeeded = self.icmp(IntCond::Eq, old, guess);
        self.builder.branch(succeeded, Edge::new(done, &[]), Edge::new(attempt, &[old]));
        self.builder.block = done;
        old
    }

    pub(super) fn wide_cmpxchg(&mut self, inst: Inst) -> Value {
        self.call_routine(Routine::CmpxchgI128, Type::I128, &inst.args)
    }

    /// Replaces zero by zero, since no plain 16-byte access is promised to be atomic.
    pub(super) fn wide_atomic_load(&mut self, inst: Inst) -> Value {
        let address = self.ptr_offset(inst.args[0], inst.offset().into());
        let zero = self.int(Type::I128, 0);
        let bits = self.emit(Inst::new(Op::Cmpxchg, Type::I128, &[address, zero, zero]));
        self.bitcast(inst.ty, bits)
    }

    pub(super) fn wide_atomic_store(&mut self, inst: Inst) -> Value {
        let address = self.ptr_offset(inst.args[0], inst.offset().into());
        let bits = self.bitcast(Type::I128, inst.args[1]);
        let exchange = Inst::new(Op::AtomicRmw, Type::I128, &[address, bits]).with_imm(RmwOp::Xchg as u64);
        self.emit(exchange.with_flags(Flags::atomic(AtomicOrdering::SeqCst)))
    }

    fn combine(&mut self, op: RmwOp, old: Value, operand: Value) -> Value {
        let keeps_old = match op {
            RmwOp::Xchg => return operand,
            RmwOp::Add => return self.binary(Op::Add, old, operand),
            RmwOp::Sub => return self.binary(Op::Sub, old, operand),
            RmwOp::And => return self.binary(Op::And, old, operand),
            RmwOp::Or => return self.binary(Op::Or, old, operand),
            RmwOp::Xor => return self.binary(Op::Xor, old, operand),
            RmwOp::Nand => {
                let both = self.binary(Op::And, old, operand);
                return self.binary_imm(Op::Xor, both, -1);
            }
            RmwOp::SMax => IntCond::Sgt,
            RmwOp::SMin => IntCond::Slt,
            RmwOp::UMax => IntCond::Ugt,
            RmwOp::UMin => IntCond::Ult,
        };
        let keeps_old = self.icmp(keeps_old, old, operand);
        self.select(keeps_old, old, operand)
    }
}
