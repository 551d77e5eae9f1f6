//! Instructions that insist on certain registers, such as calls and divisions.
//!
//! One parallel move brings the values that the instruction wants, and takes away those that it would overwrite.

use super::Assigner;
use crate::allocate::moves::Move;
use crate::mir::{Constraint, Inst, Reg, RegSet};

impl Assigner<'_> {
    pub(super) fn assign_constrained(&mut self, at: u32, inst: &Inst, constraint: &Constraint) {
        let function = self.function;
        let uses = function.fixed(constraint.uses);
        let mut reserved = constraint.clobbers;
        let mut sources = RegSet::EMPTY;
        for fixed in uses {
            reserved.insert(fixed.reg);
            let from = self.vars[fixed.value.index()].reg;
            sources.insert(from);
            self.moves.add(Move { value: fixed.value, from: self.source(fixed.value, from), to: fixed.reg });
        }
        let is_operand = |value| inst.reads().contains(&value);
        for reg in sources.iter() {
            let value = self.registers.holder(reg);
            if self.vars[value.index()].end <= at && !is_operand(value) {
                self.release(reg);
            }
        }
        for reg in (self.registers.occupied & reserved).iter() {
            let value = self.registers.holder(reg);
            let is_in_place = uses.iter().any(|fixed| (fixed.value, fixed.reg) == (value, reg));
            if !is_in_place || constraint.clobbers.contains(reg) || is_operand(value) {
                self.step_aside(reg, at, reserved, inst.op.is_call());
            }
        }
        self.flush_moves(self.registers.occupied);

        self.assign(at, *inst, reserved);
        for fixed in function.fixed(constraint.defs) {
            self.define(fixed.value, fixed.reg, at);
        }
    }

    /// Takes the value in a register out of the way of an instruction, as part of the pending moves.
    fn step_aside(&mut self, reg: Reg, at: u32, reserved: RegSet, is_call: bool) {
        let value = self.registers.holder(reg);
        let (var, is_saved) = (self.vars[value.index()], self.registers.saved.contains(reg));
        let free =
            (self.opened & self.available & self.function.class(value).bank()) - self.registers.occupied - reserved;
        let refuge = if free.contains(var.home.reg()) {
            Some(var.home.reg())
        } else if (is_saved && is_call) || !(var.last_use >= at || var.home.at_end || self.is_early) {
            None
        } else {
            let (lasting, lasts) = self.plan.longest_free(free, at, self.needed_until(value, at));
            lasting.first().filter(|_| lasts || !is_call)
        };
        let Some(refuge) = refuge else { return self.evict(reg) };
        self.moves.add(Move { value, from: reg, to: refuge });
        self.release(reg);
        self.occupy(refuge, value, is_saved);
    }
}
