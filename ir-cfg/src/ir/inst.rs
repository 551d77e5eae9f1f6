//! The record that defines a value.

use crate::{AtomicOrdering, Effects, FloatCond, IntCond, Label, Op, RmwOp, Slot, SourceLoc, Symbol, Type, Value};
use cranelift_entity::EntityList;

bitflags::bitflags! {
    /// Promises about an instruction, and demands on it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// `add`, `sub`, `mul`, `shl`: the result is poison if it wraps as a signed number.
        const NSW = 1;
        /// `add`, `sub`, `mul`, `shl`: the result is poison if it wraps as an unsigned number.
        const NUW = 1 << 1;
        /// Divisions and right shifts: the result is poison if there is a remainder.
        const EXACT = 1 << 2;
        /// `clz`, `ctz`: the result is poison for zero.
        const NONZERO = 1 << 3;
        /// Memory accesses: it happens exactly as written.
        const VOLATILE = 1 << 4;
        /// Calls: it writes no memory, and it returns.
        const READ_ONLY = 1 << 5;
        /// Calls: it neither reads nor writes memory, and it returns.
        const READ_NONE = 1 << 6;
        /// Calls: it may return again later, like `setjmp`. Every value is then as it was when the call last began.
        const RETURNS_TWICE = 1 << 7;
        /// Calls: it must reuse the caller's frame, and so ends the caller. In a CFG the return of its results follows
        /// at once; in an RVSDG, whatever follows does not run. It may
        /// [forward](crate::Signature::forwards_from) variable arguments.
        const MUST_TAIL = 1 << 8;
        /// Calls: it must not be inlined.
        const NO_INLINE = 1 << 9;
        /// Calls: it rarely runs.
        const COLD = 1 << 10;
        /// Calls: the inliner has passed it over because its callee was not known.
        const DEFERRED = 1 << 11;
        /// Calls: it writes only to objects that its arguments point into, and not through those that are `read_only`.
        const WRITES_ARGUMENTS = 1 << 12;
        // The top three bits hold the atomic ordering.
        const _ = 7 << Flags::ORDERING_SHIFT;
    }
}

impl Flags {
    const ORDERING_SHIFT: u16 = 13;

    /// The promises whose breach gives poison. Dropping them is always allowed.
    pub const POISONING: Flags = Flags::NSW.union(Flags::NUW).union(Flags::EXACT).union(Flags::NONZERO);

    /// The flags that only calls have.
    pub const CALL: Flags = Flags::READ_ONLY
        .union(Flags::READ_NONE)
        .union(Flags::RETURNS_TWICE)
        .union(Flags::MUST_TAIL)
        .union(Flags::NO_INLINE)
        .union(Flags::COLD)
        .union(Flags::DEFERRED)
        .union(Flags::WRITES_ARGUMENTS);

    /// The flags of an atomic access or a fence with this ordering.
    pub const fn atomic(ordering: AtomicOrdering) -> Flags {
        Flags::from_bits_retain((ordering as u16 + 1) << Flags::ORDERING_SHIFT)
    }

    /// The ordering, if the instruction is atomic.
    #[inline]
    pub fn ordering(self) -> Option<AtomicOrdering> {
        AtomicOrdering::ALL.get(usize::from(self.bits() >> Flags::ORDERING_SHIFT).checked_sub(1)?).copied()
    }

    /// Whether an access is neither volatile nor atomic, and so may be merged, split, moved or dropped.
    #[inline]
    pub const fn is_plain(self) -> bool {
        self.bits() & (Flags::VOLATILE.bits() | 7 << Flags::ORDERING_SHIFT) == 0
    }
}

/// The definition of a [`Value`]: 32 bytes, whatever the operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// Promises and demands.
    pub flags: Flags,
    /// The first [`Op::arity`] are operands and the rest are [`Value::NONE`].
    /// [`Dfg::args`](crate::Dfg::args) also covers calls.
    pub args: [Value; 3],
    /// The immediate. Prefer the typed accessors.
    pub imm: u64,
    /// Where it came from.
    pub loc: SourceLoc,
    /// A call's callee and arguments.
    pub(crate) list: EntityList<Value>,
}

const _: () = assert!(size_of::<Inst>() == 32);

impl Inst {
    /// An instruction with no flags and a zero immediate.
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Inst {
        let args = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Value::NONE));
        Inst { op, ty, flags: Flags::empty(), args, imm: 0, loc: SourceLoc::NONE, list: EntityList::new() }
    }

    /// The same with these flags.
    #[inline]
    #[must_use]
    pub fn with_flags(self, flags: Flags) -> Inst {
        Inst { flags, ..self }
    }

    /// The same with this immediate.
    #[inline]
    #[must_use]
    pub fn with_imm(self, imm: u64) -> Inst {
        Inst { imm, ..self }
    }

    /// The same from this place in the source.
    #[inline]
    #[must_use]
    pub fn at(self, loc: SourceLoc) -> Inst {
        Inst { loc, ..self }
    }

    /// The effects of the operation, adjusted by the flags.
    #[inline]
    pub fn effects(&self) -> Effects {
        if self.flags.difference(Flags::POISONING).is_empty() {
            self.op.effects()
        } else if self.flags.contains(Flags::MUST_TAIL) {
            Effects::all()
        } else if self.flags.contains(Flags::READ_NONE) {
            Effects::MAY_FAIL
        } else if self.flags.contains(Flags::READ_ONLY) {
            Effects::MAY_FAIL | Effects::READS
        } else {
            Effects::all()
        }
    }

    /// The byte offset of an [access](Op::is_access), an `addr` or a `slotaddr`.
    #[inline]
    pub fn offset(&self) -> i32 {
        self.imm as i32
    }

    /// Changes [`Inst::offset`].
    #[inline]
    pub fn set_offset(&mut self, offset: i32) {
        self.imm = Inst::pack_address(self.entity(), offset);
    }

    /// The symbol of an `addr` or `threadaddr`.
    #[inline]
    pub fn symbol(&self) -> Symbol {
        Symbol::from_u32(self.entity())
    }

    /// [`Inst::symbol`], if the operation is `op`.
    #[inline]
    pub fn symbol_of(&self, op: Op) -> Option<Symbol> {
        (self.op == op).then(|| self.symbol())
    }

    /// The slot of a `slotaddr`.
    #[inline]
    pub fn slot(&self) -> Slot {
        Slot::from_u32(self.entity())
    }

    /// The label of a `labeladdr`.
    #[inline]
    pub fn label(&self) -> Label {
        Label::from_u32(self.entity())
    }

    /// The condition of an `icmp` or `vicmp`.
    #[inline]
    pub fn int_cond(&self) -> IntCond {
        IntCond::ALL[usize::from(self.imm as u8)]
    }

    /// The condition of an `fcmp` or `vfcmp`.
    #[inline]
    pub fn float_cond(&self) -> FloatCond {
        FloatCond::ALL[usize::from(self.imm as u8)]
    }

    /// The operator of an `atomicrmw`.
    #[inline]
    pub fn rmw_op(&self) -> RmwOp {
        RmwOp::ALL[self.imm as usize]
    }

    /// Which of its call's results a `result` is.
    #[inline]
    pub fn result_index(&self) -> usize {
        self.imm as usize
    }

    #[inline]
    fn entity(&self) -> u32 {
        (self.imm >> 32) as u32
    }

    /// The immediate that names a symbol, slot or label, and an offset from it.
    #[inline]
    pub(crate) fn pack_address(entity: u32, offset: i32) -> u64 {
        u64::from(entity) << 32 | u64::from(offset as u32)
    }
}
