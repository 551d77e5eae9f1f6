//! Registers, real and virtual, and sets of real ones.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

/// A register: 16 general ones by their hardware numbers, 16 vector ones, then any number of virtual ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u32);

impl Reg {
    /// Fills an operand that is absent. As the argument of an edge it is an undefined value.
    pub const NONE: Reg = Reg(u32::MAX);
    /// The number of real registers.
    pub const REAL: usize = 32;

    pub const RAX: Reg = Reg(0);
    pub const RCX: Reg = Reg(1);
    pub const RDX: Reg = Reg(2);
    pub const RBX: Reg = Reg(3);
    pub const RSP: Reg = Reg(4);
    pub const RBP: Reg = Reg(5);
    pub const RSI: Reg = Reg(6);
    pub const RDI: Reg = Reg(7);
    pub const R8: Reg = Reg(8);
    pub const R9: Reg = Reg(9);
    pub const R10: Reg = Reg(10);
    pub const R11: Reg = Reg(11);
    /// Never allocated: it carries values from one stack slot to another.
    pub const SCRATCH: Reg = Reg::xmm(15);

    pub const fn xmm(number: u32) -> Reg {
        Reg(16 + number)
    }

    #[inline]
    pub const fn new(index: usize) -> Reg {
        Reg(index as u32)
    }

    /// Its place in a table of all registers, the real ones first.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The number that encodes a real register.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0 as u8 & 15
    }

    #[inline]
    pub const fn is_some(self) -> bool {
        self.0 != Reg::NONE.0
    }

    #[inline]
    pub const fn is_none(self) -> bool {
        self.0 == Reg::NONE.0
    }

    #[inline]
    pub const fn is_real(self) -> bool {
        self.index() < Reg::REAL
    }

    /// Whether a real register is a vector register.
    #[inline]
    pub const fn is_xmm(self) -> bool {
        self.0 >= 16
    }
}

/// What a virtual register holds, which decides where it can be and how much of it a copy must move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// At most 32 bits in a general register. A copy may clear the upper half.
    Int32,
    /// 64 bits in a general register.
    Int64,
    /// At most 64 bits in a vector register.
    Float,
    /// A whole vector register.
    Vector,
}

impl Class {
    #[inline]
    pub const fn is_xmm(self) -> bool {
        matches!(self, Class::Float | Class::Vector)
    }

    /// The registers that can hold it.
    #[inline]
    pub const fn bank(self) -> RegSet {
        if self.is_xmm() { RegSet::XMM } else { RegSet::GENERAL }
    }

    /// The size and alignment of its spill slot.
    pub const fn slot_bytes(self) -> u32 {
        if matches!(self, Class::Vector) { 16 } else { 8 }
    }
}

/// A set of real registers. It iterates in the order of their numbers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct RegSet(u32);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);
    pub const GENERAL: RegSet = RegSet(0xffff);
    pub const XMM: RegSet = RegSet(0xffff << 16);
    pub const ALL: RegSet = RegSet(u32::MAX);
    /// `rbx`, `rbp` and `r12` to `r15`.
    pub const CALLEE_SAVED: RegSet = RegSet(0xf028);
    /// Everything else but `rsp`.
    pub const CALLER_SAVED: RegSet = RegSet(!0xf038);

    pub const fn of(mut regs: &[Reg]) -> RegSet {
        let mut bits = 0;
        while let [first, rest @ ..] = regs {
            bits |= 1 << first.0;
            regs = rest;
        }
        RegSet(bits)
    }

    /// The set of one real register. It is empty for [`Reg::NONE`].
    #[inline]
    pub const fn only(reg: Reg) -> RegSet {
        RegSet(if reg.is_real() { 1 << reg.0 } else { 0 })
    }

    /// Bit `n` stands for the register with index `n`.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.0
    }

    #[inline]
    pub const fn contains(self, reg: Reg) -> bool {
        self.0 & RegSet::only(reg).0 != 0
    }

    #[inline]
    pub fn insert(&mut self, reg: Reg) {
        *self |= RegSet::only(reg);
    }

    #[inline]
    pub fn remove(&mut self, reg: Reg) {
        *self -= RegSet::only(reg);
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub const fn len(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub const fn first(self) -> Option<Reg> {
        if self.is_empty() { None } else { Some(Reg(self.0.trailing_zeros())) }
    }

    /// The members that are also in `preferred`, or all of them if there are no such.
    #[inline]
    pub fn preferring(self, preferred: RegSet) -> RegSet {
        if (self & preferred).is_empty() { self } else { self & preferred }
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }
}

macro_rules! set_operators {
    ($($trait:ident $method:ident $assign_trait:ident $assign:ident |$a:ident, $b:ident| $bits:expr;)*) => {$(
        impl $trait for RegSet {
            type Output = RegSet;

            #[inline]
            fn $method(self, other: RegSet) -> RegSet {
                let ($a, $b) = (self.0, other.0);
                RegSet($bits)
            }
        }

        impl $assign_trait for RegSet {
            #[inline]
            fn $assign(&mut self, other: RegSet) {
                *self = $trait::$method(*self, other);
            }
        }
    )*};
}

set_operators! {
    BitOr bitor BitOrAssign bitor_assign |a, b| a | b;
    BitAnd bitand BitAndAssign bitand_assign |a, b| a & b;
    Sub sub SubAssign sub_assign |a, b| a & !b;
}
