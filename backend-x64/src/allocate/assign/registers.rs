//! What the real registers hold at one point of the walk.

use crate::mir::{Reg, RegSet};

/// The contents of the registers. A value is in at most one.
#[derive(Clone, Copy)]
pub struct Registers {
    /// The entries of free registers mean nothing.
    holders: [Reg; Reg::REAL],
    pub occupied: RegSet,
    /// The registers whose values are also in their spill slots, or are constants.
    pub saved: RegSet,
}

impl Registers {
    pub const EMPTY: Registers =
        Registers { holders: [Reg::NONE; Reg::REAL], occupied: RegSet::EMPTY, saved: RegSet::EMPTY };

    /// The value in an occupied register.
    #[inline]
    pub fn holder(&self, reg: Reg) -> Reg {
        self.holders[reg.index() % Reg::REAL]
    }

    #[inline]
    pub fn holds(&self, reg: Reg, value: Reg) -> bool {
        self.occupied.contains(reg) && self.holder(reg) == value
    }

    /// The register that holds a value, or [`Reg::NONE`].
    #[inline]
    pub fn find(&self, value: Reg) -> Reg {
        self.occupied.iter().find(|&reg| self.holder(reg) == value).unwrap_or(Reg::NONE)
    }

    #[inline]
    pub fn fill(&mut self, reg: Reg, value: Reg, is_saved: bool) {
        self.holders[reg.index() % Reg::REAL] = value;
        self.occupied.insert(reg);
        if is_saved {
            self.saved.insert(reg);
        }
    }

    #[inline]
    pub fn clear(&mut self, reg: Reg) {
        self.occupied.remove(reg);
        self.saved.remove(reg);
    }
}

/// The contents of the registers at many points. Few are occupied at most points, and only those take room.
#[derive(Default)]
pub struct Snapshots {
    holders: Vec<Reg>,
}

/// The contents of the registers at one of them.
#[derive(Clone, Copy)]
pub struct Snapshot {
    first: u32,
    occupied: RegSet,
    pub saved: RegSet,
}

impl Snapshots {
    #[inline]
    pub fn take(&mut self, registers: &Registers) -> Snapshot {
        let first = self.holders.len() as u32;
        registers.occupied.iter().for_each(|reg| self.holders.push(registers.holder(reg)));
        Snapshot { first, occupied: registers.occupied, saved: registers.saved }
    }

    /// Each occupied register, with its value.
    #[inline]
    pub fn contents(&self, snapshot: Snapshot) -> impl Iterator<Item = (Reg, Reg)> {
        snapshot.occupied.iter().zip(self.holders[snapshot.first as usize..].iter().copied())
    }

    /// The register that holds a value, or [`Reg::NONE`].
    #[inline]
    pub fn find(&self, snapshot: Snapshot, value: Reg) -> Reg {
        self.contents(snapshot).find(|&(_, holder)| holder == value).map_or(Reg::NONE, |(reg, _)| reg)
    }

    #[inline]
    pub fn restore(&self, snapshot: Snapshot) -> Registers {
        let mut registers = Registers { occupied: snapshot.occupied, saved: snapshot.saved, ..Registers::EMPTY };
        self.contents(snapshot).for_each(|(reg, value)| registers.holders[reg.index() % Reg::REAL] = value);
        registers
    }
}
