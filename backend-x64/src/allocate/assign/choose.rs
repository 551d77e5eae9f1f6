//! Which register a value gets, and which other value makes room for it.

use super::Assigner;
use crate::allocate::webs::tied_operands;
use crate::mir::{Reg, RegSet};

/// How many instructions ahead an eviction looks for the next uses.
const EVICTION_LOOKAHEAD: usize = 64;

impl Assigner<'_> {
    /// Frees a register, not among `avoid`, in which `value` can be from gap `at` on. The `operands` of the
    /// instruction must keep their contents until it runs. `tied` would save a copy.
    #[inline]
    pub(super) fn choose(&mut self, value: Reg, at: u32, avoid: RegSet, operands: RegSet, tied: RegSet) -> Reg {
        let var = self.vars[value.index()];
        let allowed = (self.available & self.function.class(value).bank()) - avoid;
        let home = var.home.reg();
        if (allowed & self.cheap()).contains(home) && self.vacate(home, at, avoid | operands) {
            return home;
        }
        let free = (allowed - self.registers.occupied).preferring(self.cheap());
        if free.is_empty() {
            let victim = self.victim(allowed, at);
            self.evict(victim);
            return victim;
        }
        let (lasting, _) = self.plan.longest_free(free, at, self.needed_until(value, at));
        let best = lasting.preferring(tied).preferring(RegSet::only(var.hint));
        best.first().expect("narrowing leaves a register")
    }

    /// The registers whose use adds nothing to the prologue, or on an early way out needs none.
    #[inline]
    fn cheap(&self) -> RegSet {
        if self.is_early { RegSet::CALLER_SAVED } else { self.opened }
    }

    /// Those of them that a value could have right now.
    #[inline]
    pub(super) fn cheap_and_free(&self, value: Reg) -> RegSet {
        (self.available & self.cheap() & self.function.class(value).bank()) - self.registers.occupied
    }

    /// How long the register of a value will be in use, counting the results that will take it over.
    #[inline]
    pub(super) fn needed_until(&self, value: Reg, at: u32) -> u32 {
        const MAX_HEIRS: usize = 4;
        let mut var = &self.vars[value.index()];
        let mut owner = value;
        for _ in 0..MAX_HEIRS {
            let Some(killer) = self.function.code.insts.get(var.end as usize).filter(|_| var.end > at) else { break };
            if !tied_operands(killer).contains(&owner) || self.vars[killer.dst.index()].home.reg().is_some() {
                break;
            }
            (owner, var) = (killer.dst, &self.vars[killer.dst.index()]);
        }
        (if var.home.at_end { var.end } else { var.last_use }).max(at + 1)
    }

    /// Tries to empty the home of another value, without writing to `avoid`.
    #[inline]
    pub(super) fn vacate(&mut self, reg: Reg, at: u32, avoid: RegSet) -> bool {
        !self.registers.occupied.contains(reg) || self.displace(reg, at, avoid)
    }

    /// Moves the value in a register to another one, or evicts it if it is not wanted. Says whether it could.
    fn displace(&mut self, reg: Reg, at: u32, avoid: RegSet) -> bool {
        let value = self.registers.holder(reg);
        let var = self.vars[value.index()];
        let is_wanted = self.is_worth_keeping(value, at);
        if is_wanted && var.home.reg() == reg {
            return false;
        }
        let free = self.cheap_and_free(value) - avoid;
        if free.contains(var.home.reg()) {
            self.transfer(reg, var.home.reg());
        } else if !is_wanted && !self.is_early {
            self.evict(reg);
        } else if let Some(refuge) = self.plan.longest_free(free, at, self.needed_until(value, at)).0.first() {
            self.transfer(reg, refuge);
        } else {
            return false;
        }
        true
    }

    /// The candidate whose value is read furthest ahead, or else is cheapest to lose.
    fn victim(&self, mut candidates: RegSet, at: u32) -> Reg {
        let ahead = &self.function.code.insts[at as usize + 1..self.block_end as usize];
        for inst in ahead.iter().take(EVICTION_LOOKAHEAD) {
            let pinned =
                self.function.constraint(inst).map_or(&[][..], |constraint| self.function.fixed(constraint.uses));
            for value in inst.reads().into_iter().chain(pinned.iter().map(|fixed| fixed.value)) {
                if value.is_some() {
                    candidates = candidates.preferring(RegSet::ALL - RegSet::only(self.vars[value.index()].reg));
                }
            }
            if candidates.len() == 1 {
                break;
            }
        }
        let cost = |&reg: &Reg| {
            let value = self.registers.holder(reg);
            let var = &self.vars[value.index()];
            let must_return = var.last_use > at || var.home.at_end;
            (must_return, !self.registers.saved.contains(reg), !self.function.is_constant(value))
        };
        candidates.iter().min_by_key(cost).expect("an instruction needs fewer registers than there are")
    }
}
