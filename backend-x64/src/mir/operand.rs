//! The operand `rm` of an instruction, which is a register or a place in memory.

use super::Reg;

/// What kind of place an [`Operand`] is. Memory is `disp` bytes past what is named here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    None,
    /// The register `base`.
    Reg,
    /// Memory at `base + (index << scale)`, where either may be absent.
    Memory,
    /// The frame slot `entity`, plus `index << scale`.
    Slot,
    /// The spill slot `entity`.
    Spill,
    /// The arguments that the caller left on the stack.
    Incoming,
    /// The arguments that this function leaves on the stack.
    Outgoing,
    /// The symbol `entity`.
    Symbol,
    /// The entry of the symbol `entity` in the global offset table.
    Got,
    /// The entry of the global offset table that has the offset of the thread-local symbol `entity`.
    ThreadOffset,
    /// The run-time routine `entity`, as a callee.
    Routine,
    /// The constant `entity` of the function's pool.
    Pool,
    /// The jump table `entity`.
    Table,
    /// The code at the label `entity`.
    Label,
    /// The callee in the real register `entity`.
    /// A displacement of 1 exempts the call from branch tracking.
    Callee,
}

/// What the address of a [`Place::Memory`] is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Zero.
    Flat,
    /// The base of `gs`.
    Segment,
    /// The same, after the sum has wrapped at 32 bits.
    Segment32,
}

/// The operand that may be a register or memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operand {
    pub place: Place,
    pub space: Space,
    pub scale: u8,
    pub base: Reg,
    pub index: Reg,
    pub disp: i32,
    pub entity: u32,
}

impl Operand {
    pub const NONE: Operand = Operand::at(Place::None, 0, 0);

    #[inline]
    pub const fn at(place: Place, entity: u32, disp: i32) -> Operand {
        Operand { place, space: Space::Flat, scale: 0, base: Reg::NONE, index: Reg::NONE, disp, entity }
    }

    #[inline]
    pub const fn memory(base: Reg, disp: i32) -> Operand {
        Operand { base, ..Operand::at(Place::Memory, 0, disp) }
    }

    #[inline]
    pub const fn indexed(base: Reg, index: Reg, scale: u8) -> Operand {
        Operand { index, scale, ..Operand::memory(base, 0) }
    }

    /// The memory this many bytes further on.
    #[inline]
    pub const fn plus(self, bytes: i32) -> Operand {
        Operand { disp: self.disp + bytes, ..self }
    }

    #[inline]
    pub const fn is_reg(&self) -> bool {
        matches!(self.place, Place::Reg)
    }

    #[inline]
    pub const fn is_memory(&self) -> bool {
        !matches!(self.place, Place::None | Place::Reg)
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(base: Reg) -> Operand {
        Operand { base, ..Operand::at(Place::Reg, 0, 0) }
    }
}
