//! Ranges of bytes, and sets of them.

use super::Object;
use rivus_ir_cfg::{Slot, Symbol, Value};
use smallvec::SmallVec;

/// What an offset is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// The start of a stack slot.
    Slot(Slot),
    /// The start of a symbol.
    Symbol(Symbol),
    /// Some pointer.
    Pointer(Value),
    /// Nothing: the location may be any part of its object.
    Unknown,
}

/// Which other pointers may lead into an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// It is the function's own, and its address has stayed there: none.
    Private,
    /// It is the function's own, but its address has got out: foreign ones.
    Captured,
    /// It has only one name: all but other names.
    Unique,
    /// Nothing writes it.
    Constant,
    /// It was there before the call: all but those to the function's own objects.
    Outer,
    /// All but those to private objects.
    Foreign,
    /// All.
    Unknown,
}

/// A range of bytes in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// What it is near.
    pub base: Base,
    /// Where it starts.
    pub offset: i64,
    /// Its length.
    pub size: u32,
    /// What it lies in.
    pub object: Object,
    pub(super) reach: Reach,
}

impl Location {
    /// All of memory.
    pub const ANYWHERE: Location =
        Location { base: Base::Unknown, offset: 0, size: 0, object: Object::Unknown, reach: Reach::Unknown };

    /// All that other functions and threads can reach.
    pub const SHARED: Location = Location { object: Object::Foreign, reach: Reach::Foreign, ..Location::ANYWHERE };

    /// Whether the two may share a byte that something writes.
    /// Pointers in both must be from the same iteration of any loop; see [`Location::in_any_iteration`].
    #[inline]
    pub fn may_overlap(&self, other: &Location) -> bool {
        use Reach::*;
        if self.base == other.base && self.base != Base::Unknown {
            return self.offset < other.end() && other.offset < self.end();
        }
        match (self.reach, other.reach) {
            (Constant, _) | (_, Constant) => false,
            (Unknown, _) | (_, Unknown) | (Captured, Foreign) | (Foreign, Captured) => true,
            (Private | Captured, _) | (_, Private | Captured) | (Unique, Unique) => self.object == other.object,
            _ => true,
        }
    }

    /// Whether it holds every byte of the other.
    #[inline]
    pub fn covers(&self, other: &Location) -> bool {
        self.base == other.base
            && self.base != Base::Unknown
            && self.offset <= other.offset
            && other.end() <= self.end()
    }

    /// Any part of the object that it lies in.
    #[must_use]
    pub fn whole_object(self) -> Location {
        Location { base: Base::Unknown, offset: 0, size: 0, ..self }
    }

    /// The first `size` bytes of its base.
    #[must_use]
    pub fn first_bytes(self, size: u32) -> Location {
        Location { offset: 0, size, ..self }
    }

    /// What it may be in another iteration of a loop, where its pointer may have another value.
    #[must_use]
    pub fn in_any_iteration(self) -> Location {
        if matches!(self.base, Base::Pointer(_)) { self.whole_object() } else { self }
    }

    /// Whether it is part of a constant, which nothing writes.
    #[inline]
    pub fn is_constant(&self) -> bool {
        self.reach == Reach::Constant
    }

    /// Whether it lies in a stack slot whose address stays in the function.
    #[inline]
    pub fn is_private_slot(&self) -> bool {
        self.reach == Reach::Private && matches!(self.object, Object::Slot(_))
    }

    /// Whether it is part of [`Location::SHARED`].
    #[inline]
    pub fn is_shared(&self) -> bool {
        !matches!(self.reach, Reach::Private | Reach::Unknown)
    }

    #[inline]
    fn end(&self) -> i64 {
        self.offset + i64::from(self.size)
    }
}

/// The memory that some code may read, or may write. It stays short by growing less exact.
#[derive(Clone, Debug, Default)]
pub struct Footprint(SmallVec<[Location; 4]>);

impl Footprint {
    /// The most locations that one holds, and that a query passes.
    pub const BUDGET: usize = 24;

    /// Adds a location.
    pub fn add(&mut self, location: Location) {
        let includes = |large: &Location, small: &Location| {
            large == small || *large == Location::ANYWHERE || *large == Location::SHARED && small.is_shared()
        };
        if self.0.iter().any(|known| includes(known, &location)) {
            return;
        }
        if location.base == Base::Unknown {
            self.0.retain(|known| !includes(&location, known));
        }
        self.0.push(location);
        for coarser in [Location::SHARED, Location::ANYWHERE] {
            if self.0.len() > Footprint::BUDGET {
                self.0.retain(|known| !includes(&coarser, known));
                self.0.push(coarser);
            }
        }
    }

    /// Its locations.
    pub fn locations(&self) -> &[Location] {
        &self.0
    }

    /// Whether there is nothing left to add.
    #[inline]
    pub fn is_everything(&self) -> bool {
        self.0.first() == Some(&Location::ANYWHERE)
    }

    /// Whether any of its locations [may overlap](Location::may_overlap) this one.
    #[inline]
    pub fn may_overlap(&self, location: &Location) -> bool {
        self.0.iter().any(|known| known.may_overlap(location))
    }
}

impl Extend<Location> for Footprint {
    fn extend<I: IntoIterator<Item = Location>>(&mut self, locations: I) {
        locations.into_iter().for_each(|location| self.add(location));
    }
}
