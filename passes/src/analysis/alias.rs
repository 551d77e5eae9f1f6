//! Whether two memory accesses can touch the same bytes.

use rivus_ir_cfg::{Dfg, Inst, Op, Slot, Symbol, SymbolKind, Symbols, Value};

/// The most additions that are followed from an address back to its object.
const LONGEST_DERIVATION: usize = 6;

/// What an offset is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// The start of a stack slot.
    Slot(Slot),
    /// The start of a symbol.
    Symbol(Symbol),
    /// Some pointer.
    Pointer(Value),
}

impl Base {
    #[inline]
    fn of(dfg: &Dfg, address: Value) -> (Base, i64) {
        let inst = &dfg[address];
        match inst.op {
            Op::SlotAddr => (Base::Slot(inst.slot()), inst.offset().into()),
            Op::SymbolAddr => (Base::Symbol(inst.symbol()), inst.offset().into()),
            _ => (Base::Pointer(address), 0),
        }
    }
}

/// A range of bytes in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// What it is near.
    pub base: Base,
    /// Where it starts.
    pub offset: i64,
    /// Its length, or an upper bound.
    pub size: u32,
    /// The slot or symbol that it is in, or else the earliest pointer that it is known to derive from.
    object: Base,
}

impl Location {
    /// The bytes at `address + offset`.
    #[inline]
    pub fn new(dfg: &Dfg, address: Value, offset: i32, size: u32) -> Location {
        let (base, start) = Base::of(dfg, address);
        let mut origin = address;
        for _ in 0..LONGEST_DERIVATION {
            if dfg[origin].op != Op::PtrAdd {
                break;
            }
            origin = dfg[origin].args[0];
        }
        Location { base, offset: start + i64::from(offset), size, object: Base::of(dfg, origin).0 }
    }

    /// What a `load` reads.
    #[inline]
    pub fn read_by(dfg: &Dfg, load: &Inst) -> Location {
        Location::new(dfg, load.args[0], load.offset(), load.ty.bytes())
    }

    /// Whether the two may share a byte. Pointers in both must be from the same iteration of any loop.
    #[inline]
    pub fn may_overlap(&self, other: &Location, symbols: &Symbols) -> bool {
        if self.base == other.base {
            return self.offset < other.offset + i64::from(other.size)
                && other.offset < self.offset + i64::from(self.size);
        }
        // An alias, or a symbol of another object file, may be a second name for something.
        let is_unique =
            |symbol: Symbol| symbols[symbol].is_definitive() && matches!(symbols[symbol].kind, SymbolKind::Data(_));
        match (self.object, other.object) {
            (Base::Slot(a), Base::Slot(b)) => a == b,
            (Base::Symbol(a), Base::Symbol(b)) => a == b || !is_unique(a) || !is_unique(b),
            (Base::Slot(_), Base::Symbol(_)) | (Base::Symbol(_), Base::Slot(_)) => false,
            _ => true,
        }
    }

    /// Whether it is part of a constant, which nothing writes.
    #[inline]
    pub fn is_constant(&self, symbols: &Symbols) -> bool {
        matches!(self.object, Base::Symbol(symbol) if matches!(&symbols[symbol].kind, SymbolKind::Data(data) if data.read_only))
    }

    /// Whether it can be read at any time without a fault.
    pub fn is_always_readable(&self, dfg: &Dfg, symbols: &Symbols) -> bool {
        let object_size = match self.base {
            Base::Slot(slot) => dfg.slots[slot].size.into(),
            Base::Symbol(symbol) => match &symbols[symbol].kind {
                SymbolKind::Data(data) if symbols[symbol].is_definitive() => data.size,
                _ => 0,
            },
            Base::Pointer(_) => 0,
        };
        u64::try_from(self.offset).is_ok_and(|offset| offset + u64::from(self.size) <= object_size)
    }
}

/// What an instruction with an ordered effect may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// Only these bytes.
    To(Location),
    /// Anything that is not constant.
    Anywhere,
}

impl Write {
    /// What an instruction writes, if anything. Volatile and atomic accesses count as writing anywhere.
    #[inline]
    pub fn by(dfg: &Dfg, inst: &Inst) -> Option<Write> {
        if !inst.effects().contains(rivus_ir_cfg::Effects::WRITES) {
            return None;
        }
        let length = || dfg.const_bits(inst.args[2]).and_then(|length| u32::try_from(length).ok());
        let size = match inst.op {
            _ if !inst.flags.is_plain() => None,
            Op::Store => Some(dfg.ty(inst.args[1]).bytes()),
            Op::MemCopy | Op::MemMove | Op::MemSet => length(),
            _ => None,
        };
        Some(size.map_or(Write::Anywhere, |size| Write::To(Location::new(dfg, inst.args[0], inst.offset(), size))))
    }

    /// Whether it may change what is at a location that is not constant.
    #[inline]
    pub fn may_change(&self, location: &Location, symbols: &Symbols) -> bool {
        match self {
            Write::To(written) => written.may_overlap(location, symbols),
            Write::Anywhere => true,
        }
    }
}
