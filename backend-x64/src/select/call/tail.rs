//! Tail calls, which leave the frame and jump. A guaranteed one puts its stack arguments in place of the function's own.

use super::abi::{Convention, Location};
use super::on_stack;
use crate::Unsupported;
use crate::mir::{Inst, Op as M, Operand, Place, Reg, RegSet};
use crate::select::Selector;
use rivus_ir_cfg::{AbiParam, Attributes, CallingConvention, Flags, Op, Passing, SlotData, Value};

impl Selector<'_> {
    /// The position of the call that ends a block, if it can be a jump in place of returning `results`.
    pub(in crate::select) fn tail_call(
        &self,
        insts: &[Value],
        results: &[Value],
    ) -> Result<Option<usize>, Unsupported> {
        let Some(position) = insts.iter().rposition(|&inst| self.dfg[inst].op != Op::Result) else { return Ok(None) };
        let (call, inst) = (insts[position], &self.dfg[insts[position]]);
        let is_required = inst.flags.contains(Flags::MUST_TAIL);
        let keeps_frame = self.symbols[self.function.symbol].attributes().contains(Attributes::NO_TAIL_CALLS);
        if inst.op != Op::Call || !(is_required || (self.settings.optimize && !keeps_frame)) {
            return Ok(None);
        }
        let (own, signature) = (&self.function.signature, self.dfg.signature(inst));
        let convention = Convention::of(signature);
        let in_memory = |param: &AbiParam| matches!(param.passing, Passing::ByValue { .. });
        if is_required {
            let results_move = convention.results != self.convention.results;
            if convention.param_bytes > self.convention.param_bytes || results_move {
                return Err(Unsupported::new("a guaranteed tail call that needs more stack than its caller", inst.loc));
            } else if own.convention != signature.convention || self.out.also_preserved.contains(Reg::R10) {
                // The epilogue would restore the registers that hold the arguments.
                return Err(Unsupported::new("a guaranteed tail call in this calling convention", inst.loc));
            }
            return Ok(Some(position));
        }

        let is_result = |(index, &value): (usize, &Value)| {
            let picked = &self.dfg[value];
            value == call || (picked.op == Op::Result && picked.args[0] == call && picked.result_index() == index)
        };
        let returns_the_same = if results.is_empty() {
            !convention.results.contains(&Location::X87)
        } else {
            own.results.iter().map(|it| it.bare()).eq(signature.results.iter().map(|it| it.bare()))
                && results.iter().enumerate().all(is_result)
        };
        let needs_frame = self.facts.frame_escapes
            || convention.stack_bytes > 0
            || own.convention != CallingConvention::SystemV
            || own.params.iter().any(|param| in_memory(param) || param.passing == Passing::StructReturn);
        Ok((returns_the_same && !needs_frame).then_some(position))
    }

    pub(in crate::select) fn select_tail_call(&mut self, call: Value) {
        let inst = &self.dfg[call];
        let (callee, uses) = self.pass_arguments(inst, &Convention::of(self.dfg.signature(inst)), Place::Incoming);
        self.emit_constrained(Inst::bare(M::TailCall).rm(callee), &uses, &[], RegSet::EMPTY);
    }

    /// Copies a struct that a tail call passes into the frame, unless it is in its place already. Gives that place, the
    /// copy and the size.
    pub(super) fn stage_struct(
        &mut self,
        value: Value,
        abi: &AbiParam,
        location: Location,
    ) -> Option<(Operand, Operand, u32)> {
        let (Passing::ByValue { size, .. }, Location::Stack(offset)) = (abi.passing, location) else { return None };
        let own = self.function.params().iter().position(|&param| param == value);
        let is_in_place = |index: usize| {
            self.convention.params[index] == location && self.function.signature.params[index].passing == abi.passing
        };
        if own.is_some_and(is_in_place) {
            return None;
        }
        let (copy, from) = (self.out.new_slot(SlotData { size, align: 8 }), self.address(value, 0));
        self.copy_struct(copy, from, size);
        Some((on_stack(Place::Incoming, offset), copy, size))
    }
}
