//! Atomic accesses, which are all done on integers.

use super::fits_one_access;
use crate::error::{Result, refuse};
use crate::records::{Operand, TypeId, Update};
use crate::translate::{Translator, require_same, require_type};
use rivus_ir_cfg::{AtomicOrdering, Edge, Emit, Flags, Inst, IntCond, Op, RmwOp, Terminator, Type, Value, Values};

impl Translator<'_> {
    pub fn atomic_load(&mut self, ty: TypeId, address: Value, flags: Flags) -> Result<Value> {
        if matches!(flags.ordering(), Some(AtomicOrdering::Release | AtomicOrdering::AcqRel)) {
            refuse!("a load cannot release");
        }
        let bits = self.load(self.atomic_type(ty)?, address, 0, flags);
        Ok(self.bitcast(ty.held_in(), bits))
    }

    pub fn atomic_store(&mut self, address: Value, stored: &Operand, flags: Flags) -> Result<()> {
        if matches!(flags.ordering(), Some(AtomicOrdering::Acquire | AtomicOrdering::AcqRel)) {
            refuse!("a store cannot acquire");
        }
        let bits = self.atomic_operand(stored)?;
        self.store(address, 0, bits, flags);
        Ok(())
    }

    pub fn fence(&mut self, flags: Flags) -> Values {
        self.emit(Inst::new(Op::Fence, Type::Void, &[]).with_flags(flags));
        Values::new()
    }

    pub fn cmpxchg(&mut self, flags: Flags, [address, expected, replacement]: &[Operand; 3]) -> Result<Values> {
        require_same(self.types, expected.ty, replacement.ty)?;
        let operands = [self.accessed(address)?, self.atomic_operand(expected)?, self.atomic_operand(replacement)?];
        let (old, swapped) = self.compare_and_swap(operands, flags);
        Ok(Values::from_slice(&[self.bitcast(expected.ty.held_in(), old), swapped]))
    }

    pub fn atomic_update(&mut self, update: Update, flags: Flags, [address, operand]: &[Operand; 2]) -> Result<Value> {
        let (address, ty) = (self.accessed(address)?, operand.ty);
        let Update::Int(op) = update else { return self.atomic_float_update(update, flags, address, operand) };
        require_type(self.types, ty.is_int() || op == RmwOp::Xchg, "an integer", ty)?;
        let bits = self.atomic_operand(operand)?;
        let inst = Inst::new(Op::AtomicRmw, self.dfg().ty(bits), &[address, bits]);
        let old = self.emit(inst.with_imm(op as u64).with_flags(flags));
        Ok(self.bitcast(ty.held_in(), old))
    }

    /// A loop around a compare-and-swap.
    fn atomic_float_update(
        &mut self,
        update: Update,
        flags: Flags,
        address: Value,
        operand: &Operand,
    ) -> Result<Value> {
        require_type(self.types, operand.ty.is_float(), "a floating-point type", operand.ty)?;
        let (int, float) = (self.atomic_type(operand.ty)?, operand.ty.held_in());
        let operand = self.scalar(operand)?;
        let first_guess = self.load(int, address, 0, Flags::atomic(AtomicOrdering::Relaxed));
        let (attempt, done) = (self.function.add_block(), self.function.add_block());
        self.terminate(Terminator::jump(attempt, &[first_guess]));

        self.block = attempt;
        let guess = self.function.add_param(attempt, int);
        let old = self.bitcast(float, guess);
        let new = match update {
            Update::Float(op) => self.binary(op, old, operand),
            Update::FloatExtreme(cond) => self.float_extreme(cond, old, operand),
            Update::Int(_) => unreachable!("the machine has these"),
        };
        let new = self.bitcast(int, new);
        let (found, cond) = self.compare_and_swap([address, guess, new], flags);
        self.terminate(Terminator::Branch { cond, edges: [Edge::new(done, &[]), Edge::new(attempt, &[found])] });
        self.block = done;
        Ok(old)
    }

    /// The old value, and whether it was the expected one.
    fn compare_and_swap(&mut self, operands: [Value; 3], flags: Flags) -> (Value, Value) {
        let old = self.emit(Inst::new(Op::Cmpxchg, self.dfg().ty(operands[1]), &operands).with_flags(flags));
        (old, self.icmp(IntCond::Eq, old, operands[1]))
    }

    fn atomic_operand(&mut self, operand: &Operand) -> Result<Value> {
        let int = self.atomic_type(operand.ty)?;
        let value = self.scalar(operand)?;
        Ok(self.bitcast(int, value))
    }

    fn atomic_type(&self, ty: TypeId) -> Result<Type> {
        match Type::int(ty.bits()) {
            Some(int) if fits_one_access(ty) => Ok(int),
            _ => refuse!("unsupported atomic access of type `{}`", self.types.name(ty)),
        }
    }
}
