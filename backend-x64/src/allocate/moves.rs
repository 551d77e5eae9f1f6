//! Orders copies that must act as if they were simultaneous.
//!
//! A place is named by a [`Reg`]: a real one is itself, and a virtual one is the spill slot of the web that it leads,
//! or as a source the constant that it is.

use super::{Origin, Output};
use crate::mir::{Class, Inst, MachineFunction, Op, Operand, Place, Reg, RegSet, Size};

/// The number of a spill slot that belongs to no web, and breaks cycles when no register is free.
pub const SPARE_SLOT: u32 = 0;

/// The place that stands for [`SPARE_SLOT`].
const SPARE: Reg = Reg::NONE;

#[derive(Clone, Copy)]
pub struct Move {
    /// The value that arrives, for its class.
    pub value: Reg,
    pub from: Reg,
    pub to: Reg,
}

#[derive(Clone, Copy, Default)]
struct PlaceState {
    /// How many pending moves read it.
    readers: u32,
    /// The pending move that writes it, counted from one.
    writer: u32,
}

#[derive(Default)]
pub struct ParallelMoves {
    pending: Vec<Move>,
    /// All zero between calls.
    places: Vec<PlaceState>,
}

impl ParallelMoves {
    /// No two moves may have the same destination.
    #[inline]
    pub fn add(&mut self, next: Move) {
        self.pending.push(next);
    }

    /// Writes the moves that were added. It may overwrite those `spare` registers that no move names.
    #[inline]
    pub fn write(&mut self, function: &MachineFunction, spare: RegSet, out: &mut Output) {
        if self.pending.iter().any(|pending| pending.from != pending.to) {
            self.write_in_order(function, spare, out);
        }
        self.pending.clear();
    }

    fn write_in_order(&mut self, function: &MachineFunction, mut spare: RegSet, out: &mut Output) {
        self.places.resize(function.virtuals.len(), PlaceState::default());
        let is_constant = |pending: &Move| !pending.from.is_real() && function.is_constant(pending.from);
        let is_copy = |pending: &Move| pending.from != pending.to && !is_constant(pending);
        for (number, pending) in (1..).zip(&self.pending) {
            spare -= RegSet::only(pending.from) | RegSet::only(pending.to);
            if is_copy(pending) {
                self.places[pending.from.index()].readers += 1;
                self.places[pending.to.index()].writer = number;
            }
        }
        for at in 0..self.pending.len() {
            self.unwind(function, self.pending[at].to, out);
        }
        // Only cycles are left. Saving one source lets the rest of its cycle go.
        for at in 0..self.pending.len() {
            let Move { value, from, to } = self.pending[at];
            if self.places[to.index()].writer != 0 {
                let class = function.class(value);
                let temporary = (spare & class.bank()).first().unwrap_or(SPARE);
                copy(class, from, temporary, out);
                self.places[to.index()].writer = 0;
                self.places[from.index()].readers = 0;
                self.unwind(function, from, out);
                copy(class, temporary, to, out);
            }
        }
        for pending in self.pending.iter().filter(|pending| is_constant(pending)) {
            make_constant(function, pending, spare, out);
        }
    }

    /// Writes the move into a place if nothing still reads that, then the move into its source, and so on.
    fn unwind(&mut self, function: &MachineFunction, mut place: Reg, out: &mut Output) {
        while let PlaceState { readers: 0, writer: writer @ 1.. } = self.places[place.index()] {
            let Move { value, from, to } = self.pending[writer as usize - 1];
            copy(function.class(value), from, to, out);
            self.places[to.index()].writer = 0;
            self.places[from.index()].readers -= 1;
            place = from;
        }
    }
}

fn slot(place: Reg) -> Operand {
    Operand::at(Place::Spill, if place == SPARE { SPARE_SLOT } else { place.index() as u32 }, 0)
}

fn copy(class: Class, from: Reg, to: Reg, out: &mut Output) {
    let inst = match (from.is_real(), to.is_real()) {
        (true, true) => Inst::copy(class, to, from),
        (false, true) => Inst::copy(class, to, slot(from)),
        (true, false) => Inst::spill(class, slot(to), from),
        (false, false) => {
            return between_slots(class, slot(from), slot(to))
                .into_iter()
                .for_each(|inst| out.push(inst, Origin::Copy));
        }
    };
    out.push(inst, Origin::Copy);
}

pub fn between_slots(class: Class, from: Operand, to: Operand) -> [Inst; 2] {
    let class = if class == Class::Vector { class } else { Class::Float };
    [Inst::copy(class, Reg::SCRATCH, from), Inst::spill(class, to, Reg::SCRATCH)]
}

fn make_constant(function: &MachineFunction, &Move { value, from, to }: &Move, spare: RegSet, out: &mut Output) {
    let (recipe, class) = (function.recipe(from).expect("the source is a constant"), function.class(value));
    let origin = Origin::Constant(from);
    if to.is_real() {
        return out.push(recipe.dst(to), origin);
    }
    if let Some(imm) = i32::try_from(recipe.wide_imm() as i64).ok().filter(|_| recipe.op == Op::MovImm) {
        return out.push(Inst::new(Op::StoreImm, Size::S64).rm(slot(to)).imm(imm), origin);
    }
    let free = if class.is_xmm() { Some(Reg::SCRATCH) } else { (spare & RegSet::GENERAL).first() };
    if free.is_none() {
        out.push(Inst::bare(Op::ToXmm).dst(Reg::SCRATCH).rm(Reg::RAX), Origin::Copy);
    }
    let reg = free.unwrap_or(Reg::RAX);
    out.push(recipe.dst(reg), origin);
    copy(class, reg, to, out);
    if free.is_none() {
        out.push(Inst::bare(Op::FromXmm).dst(Reg::RAX).src(Reg::SCRATCH), Origin::Copy);
    }
}
