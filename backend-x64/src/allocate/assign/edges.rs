//! What the registers hold when a block starts, and the copies that make each edge agree.
//!
//! A block with one way in starts as its predecessor ended. Any other is a *join*, and starts as planned, corrected
//! by what its forward edges are known to bring.

use super::registers::Registers;
use super::{Assigner, mark};
use crate::allocate::Origin;
use crate::allocate::liveness::Span;
use crate::allocate::moves::Move;
use crate::mir::{Block, Edge, Reg, RegSet, Run};
use cranelift_entity::EntityRef;

/// What the edges that have been walked bring to a join.
struct Arrivals<'a> {
    edges: &'a [u32],
    /// Whether those are all of its edges.
    is_complete: bool,
}

impl<'a> Assigner<'a> {
    /// Sets up the values and the registers for the start of a block.
    pub(super) fn enter(&mut self, block: Block) {
        let (function, liveness) = (self.function, self.liveness);
        let (data, mark) = (&function.code.blocks[block], mark(block));
        for span in self.spans.get(block.index()).iter().map(|&span| &liveness.spans[span as usize]) {
            let var = &mut self.vars[span.value.index()];
            (var.end, var.home) = (span.to, span.home);
            var.last_use = liveness.uses(span).map_or(0, |uses| uses.last);
            if span.from == data.insts.start {
                self.live_in[span.value.index()] = mark;
            }
        }
        match *self.predecessors.edges(block) {
            [] => {}
            [only] if data.params.is_empty() => {
                let before = self.exits[function.code.edges[only as usize].from.index()];
                for (reg, value) in self.snapshots.contents(before) {
                    if self.live_in[value.index()] == mark {
                        self.registers.fill(reg, value, before.saved.contains(reg));
                        self.vars[value.index()].reg = reg;
                    }
                }
            }
            _ => {
                self.enter_join(block);
                self.joins.push((block, self.snapshots.take(&self.registers)));
            }
        }
    }

    fn enter_join(&mut self, block: Block) {
        let (function, mark) = (self.function, mark(block));
        let (data, all) = (&function.code.blocks[block], self.predecessors.edges(block));
        let walked = all.partition_point(|&edge| function.code.edges[edge as usize].from < block);
        let arrivals = Arrivals { edges: &all[..walked], is_complete: walked == all.len() };

        let common = self.survey_arrivals(&arrivals, mark);
        let keep_common = |this: &mut Self| {
            for reg in (common.occupied - this.registers.occupied).iter().filter(|_| arrivals.is_complete) {
                let value = common.holder(reg);
                if this.live_in[value.index()] == mark && this.vars[value.index()].reg.is_none() {
                    this.occupy(reg, value, this.arrived[value.index()].unsaved != mark);
                }
            }
        };
        if data.early {
            keep_common(self);
        }

        let params = function.list(data.params);
        for at in 0..self.spans.get(block.index()).len() {
            let span: &Span = &self.liveness.spans[self.spans.get(block.index())[at] as usize];
            let (var, arrived) = (self.vars[span.value.index()], self.arrived[span.value.index()]);
            let is_param = self.liveness.lives[span.value.index()].start == data.insts.start;
            // What no edge has in a register is reloaded when it is needed.
            let is_at_hand = arrived.in_register == mark || !arrivals.is_complete;
            if span.home.at_start && span.from == data.insts.start && !is_param && var.reg.is_none() && is_at_hand {
                let reg = self.free_for(span.value, span.home.reg());
                if reg.is_some() {
                    self.occupy(reg, span.value, arrived.unsaved != mark);
                }
            }
        }
        for planned in [true, false] {
            for (index, &param) in params.iter().enumerate() {
                if self.live_in[param.index()] == mark && self.vars[param.index()].home.at_start == planned {
                    self.enter_param(param, index, &arrivals);
                }
            }
            keep_common(self);
        }
    }

    /// Notes how each value [arrives](super::Arrived), and gives those that every edge has in the same register.
    fn survey_arrivals(&mut self, arrivals: &Arrivals, mark: u32) -> Registers {
        let exit_of = |edge: u32| self.exits[self.function.code.edges[edge as usize].from.index()];
        let mut common = self.snapshots.restore(exit_of(arrivals.edges[0]));
        for exit in arrivals.edges.iter().map(|&edge| exit_of(edge)) {
            let mut differing = common.occupied;
            for (reg, value) in self.snapshots.contents(exit) {
                if common.holder(reg) == value {
                    differing.remove(reg);
                }
                let arrived = &mut self.arrived[value.index()];
                arrived.in_register = mark;
                if !exit.saved.contains(reg) {
                    arrived.unsaved = mark;
                }
            }
            differing.iter().for_each(|reg| common.clear(reg));
        }
        common
    }

    /// Gives the parameter with this index a register, unless it is better left in its slot.
    fn enter_param(&mut self, param: Reg, index: usize, arrivals: &Arrivals) {
        let (function, var) = (self.function, self.vars[param.index()]);
        // Whether each argument is already in the parameter's slot, and whether any or all are in registers.
        let (mut is_saved, mut any_in_register, mut none_in_slot) = (arrivals.is_complete, false, true);
        let mut suggestion = Reg::NONE;
        for edge in arrivals.edges.iter().map(|&edge| &function.code.edges[edge as usize]) {
            let (arg, exit) = (function.list(edge.args)[index], self.exits[edge.from.index()]);
            is_saved &= arg.is_some();
            if arg.is_some() {
                let (reg, shares_slot) =
                    (self.snapshots.find(exit, arg), self.webs.leader(arg) == self.webs.leader(param));
                is_saved &= shares_slot && (reg.is_none() || exit.saved.contains(reg));
                any_in_register |= reg.is_some();
                none_in_slot &= !shares_slot || reg.is_some();
                suggestion = if reg.is_some() { reg } else { suggestion };
            }
        }
        let wanted = match var.home.at_start {
            true if is_saved && !any_in_register => return,
            true => var.home.reg(),
            false if arrivals.is_complete && none_in_slot && !is_saved => suggestion,
            false => return,
        };
        let reg = self.free_for(param, wanted);
        if reg.is_some() {
            self.occupy(reg, param, is_saved);
        }
    }

    /// A free register for a value, preferably `wanted`.
    fn free_for(&self, value: Reg, wanted: Reg) -> Reg {
        let hint = RegSet::only(self.vars[value.index()].hint);
        self.cheap_and_free(value).preferring(RegSet::only(wanted)).preferring(hint).first().unwrap_or(Reg::NONE)
    }

    /// Writes the moves of each edge into a join.
    pub(super) fn resolve_edges(&mut self) {
        for join in 0..self.joins.len() {
            let (block, entry) = (self.joins[join].0, self.snapshots.restore(self.joins[join].1));
            let (start, mark) = (self.function.code.blocks[block].insts.start, mark(block));
            for span in self.spans.get(block.index()).iter().map(|&span| &self.liveness.spans[span as usize]) {
                self.live_in[span.value.index()] = if span.from == start { mark } else { 0 };
            }
            for &edge in self.predecessors.edges(block) {
                let first = self.out.insts.len();
                self.resolve(&self.function.code.edges[edge as usize], &entry, mark);
                self.edge_code[edge as usize] = Run::new(first, self.out.insts.len());
            }
        }
    }

    /// Gets from the registers at the end of an edge's source to `entry`. Values are stored before any is moved.
    fn resolve(&mut self, edge: &Edge, entry: &Registers, mark: u32) {
        let (function, exit) = (self.function, self.snapshots.restore(self.exits[edge.from.index()]));
        let start = function.code.blocks[edge.to].insts.start;
        let lives = &self.liveness.lives;
        let is_param = |value: Reg| lives[value.index()].start == start;

        for reg in (exit.occupied - exit.saved).iter() {
            let value = exit.holder(reg);
            if self.live_in[value.index()] == mark && !is_param(value) {
                let to = if entry.holds(reg, value) { reg } else { entry.find(value) };
                if to.is_none() || entry.saved.contains(to) {
                    self.write_store(Origin::Eviction, value, reg);
                }
            }
        }
        for to in entry.occupied.iter() {
            let value = entry.holder(to);
            if !exit.holds(to, value) && !is_param(value) {
                self.moves.add(Move { value, from: self.source(value, exit.find(value)), to });
            }
        }

        let mut from_outside = RegSet::EMPTY;
        for (&param, &arg) in function.list(function.code.blocks[edge.to].params).iter().zip(function.list(edge.args)) {
            if self.live_in[param.index()] != mark {
                continue;
            }
            let (from, to) = (exit.find(arg), entry.find(param));
            if arg.is_none() {
                // Any value will do, but the register and the slot must agree on it.
                from_outside.insert(to);
                continue;
            }
            let shares_slot = self.webs.leader(arg) == self.webs.leader(param);
            if to.is_some() || !shares_slot {
                self.moves.add(Move { value: param, from: self.source(arg, from), to: self.source(param, to) });
                from_outside |= if shares_slot { RegSet::EMPTY } else { RegSet::only(to) };
            } else if from.is_some() && !exit.saved.contains(from) {
                self.write_store(Origin::Eviction, arg, from);
            }
        }
        self.flush_moves(entry.occupied);
        for reg in from_outside.iter() {
            self.write_store(Origin::Arrival, entry.holder(reg), reg);
        }
    }
}
