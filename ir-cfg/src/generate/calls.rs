//! Calls. A function calls only finished ones that it can afford, or its own group with a lower depth.

use super::body::{Body, SUM};
use super::{Callee, MAX_RECURSION};
use crate::c::va_layout::*;
use crate::{Edge, Emit, Flags, Inst, IntCond, Op, Signature, Terminator, Type, Value};
use std::sync::Arc;

/// The most statements that one call site may cause to run, in one call of its function.
const AFFORDABLE: u32 = 1500;

/// What every variadic function is passed after its fixed arguments: more integers than there are registers.
const VARIADICS: [Type; 9] = {
    use Type::*;
    [I64, F64, I32, I64, I64, F64, I32, I64, I64]
};

impl Body<'_> {
    pub fn call_statement(&mut self) {
        if self.recursive_calls_left > 0 && self.repeats == 1 {
            self.recursive_calls_left -= 1;
            let (callee, depth) = (self.plan.pick(self.group), self.function.params()[0]);
            let may_recurse = self.icmp_imm(IntCond::Sgt, depth, 0);
            return self.only_if(may_recurse, |body| {
                let (address, lower) =
                    (body.function.dfg.symbol_addr(callee.symbol, 0), body.binary_imm(Op::Sub, depth, 1));
                body.call_at(&callee, address, Some(lower));
            });
        }
        let affordable = self.plan.callees.iter().filter(|callee| callee.cost <= AFFORDABLE / self.repeats);
        let affordable: Vec<Callee> = affordable.cloned().collect();
        if let Some(callee) = self.plan.rng.choice(&affordable) {
            self.call_finished(callee);
        }
    }

    /// Calls a function that is finished, or its twin, directly or through a pointer.
    pub fn call_finished(&mut self, callee: &Callee) {
        self.cost += callee.cost * self.repeats;

        // Functions that were made together have one signature and one cost.
        let twins = self.plan.callees.iter().filter(|other| Arc::ptr_eq(&other.signature, &callee.signature));
        let twin = twins.map(|twin| twin.symbol).next_back().unwrap_or(callee.symbol);
        let [own, other] = [callee.symbol, twin].map(|symbol| self.function.dfg.symbol_addr(symbol, 0));
        let address = match self.plan.rng.u32(0..10) {
            0 => {
                let table = self.plan.add_table([(callee.symbol, None), (twin, None)].into_iter());
                self.load_from_table(table, 2)
            }
            1 => {
                let cond = self.expression(Type::Bool, 1);
                self.select(cond, own, other)
            }
            _ => own,
        };
        let depth = callee.recursive.then(|| self.below(Type::I32, MAX_RECURSION as u32 + 1));
        self.call_at(callee, address, depth);
    }

    fn call_at(&mut self, callee: &Callee, address: Value, depth: Option<Value>) {
        let mut signature = Signature::clone(&callee.signature);
        if signature.variadic {
            signature.params.extend(VARIADICS.map(Into::into));
        }
        let mut operands = vec![address];
        operands.extend(depth);
        for param in &signature.params[operands.len() - 1..] {
            let is_constant = param.ty != Type::Ptr && self.plan.one_in(4);
            operands.push(if is_constant { self.constant(param.ty) } else { self.expression(param.ty, 1) });
        }
        if self.try_catching_call(&signature, &operands) {
            return;
        }
        let can_be_live = |&value: &Value| self.ty(value) != Type::Ptr && self.ty(value).half().is_none();
        let mut live: Vec<Value> = operands.iter().rev().copied().filter(can_be_live).collect();
        live.truncate(if self.plan.one_in(6) { 3 } else { 0 });
        let (results, afterwards) = self.call_with_live(&signature, &operands, &live);
        results.into_iter().chain(afterwards).for_each(|result| self.keep(result));
    }

    /// Leaves through a function of the same signature, if there is one that needs nothing of this one's frame.
    pub fn try_tail_call(&mut self) -> bool {
        let signature = self.function.signature.clone();
        let needs_frame = signature.variadic || signature.params.iter().any(|param| param.ty == Type::Ptr);
        let twin = self.plan.callees.iter().find(|callee| Arc::ptr_eq(&callee.signature, &signature));
        let Some(&Callee { symbol, cost, .. }) = twin.filter(|_| !needs_frame) else { return false };
        self.cost += cost;
        self.store_somewhere(self.variables[SUM]);
        let mut operands = vec![self.function.dfg.symbol_addr(symbol, 0)];
        operands.extend(signature.params.iter().map(|param| self.expression(param.ty, 1)));
        let results = self.call(&signature, &operands, Flags::MUST_TAIL);
        self.terminate(Terminator::Return(results));
        true
    }

    /// Makes variables of some of the variable arguments, reading them as System V's `va_arg` does.
    pub fn read_variadics(&mut self) {
        const PLAIN: Flags = Flags::empty();
        let list = self.new_slot(SIZE);
        self.emit(Inst::new(Op::VaStart, Type::Void, &[list]));
        for &ty in &VARIADICS[..self.plan.rng.usize(1..=VARIADICS.len())] {
            let (field, limit, step) = if ty.is_float() {
                (VECTOR_OFFSET, VECTOR_END, VECTOR_STEP)
            } else {
                (GENERAL_OFFSET, GENERAL_END, GENERAL_STEP)
            };
            let [in_register, on_stack, join] = [(); 3].map(|()| self.function.add_block());
            let offset = self.load(Type::I32, list, field, PLAIN);
            let cond = self.icmp_imm(IntCond::Ult, offset, limit.into());
            self.terminate(Terminator::Branch { cond, edges: [in_register, on_stack].map(|to| Edge::new(to, &[])) });

            self.block = in_register;
            let (area, distance) =
                (self.load(Type::Ptr, list, SAVED_REGISTERS, PLAIN), self.cast(Op::ZExt, Type::I64, offset));
            let (address, next) =
                (self.binary(Op::PtrAdd, area, distance), self.binary_imm(Op::Add, offset, step.into()));
            self.store(list, field, next, PLAIN);
            self.terminate(Terminator::jump(join, &[address]));

            self.block = on_stack;
            let address = self.load(Type::Ptr, list, STACK, PLAIN);
            let next = self.ptr_offset(address, 8);
            self.store(list, STACK, next, PLAIN);
            self.terminate(Terminator::jump(join, &[address]));

            self.block = join;
            let address = self.function.add_param(join, Type::Ptr);
            let value = self.load(ty, address, 0, PLAIN);
            self.variables.push(value);
        }
    }
}
