//! What is known to be in memory on the way to the current instruction.
//!
//! Each load and store leaves a note of the value at its location, and each write joins a list. A note holds if no
//! later write of the list may change it. So this is the alias query that lets a load pass the writes on its state
//! chain, with a budget, and a write costs nothing until a load asks.

use super::scoped_map::{ScopedMap, Scopes};
use crate::analysis::{Base, Footprint, Location};
use rivus_ir_cfg::{Slot, Value};

/// A value, and how many writes there had been when it was noted.
#[derive(Clone, Copy)]
pub(super) struct Note {
    pub value: Value,
    pub written_before: u32,
}

/// The callee and up to three arguments, padded with [`Value::NONE`].
pub(super) type CallKey = [Value; 4];

pub(super) struct Memory {
    /// The value at each base, offset and size.
    notes: ScopedMap<(Base, i64, u32), Note>,
    /// The last call with these operands that writes nothing.
    pub calls: ScopedMap<CallKey, Note>,
    /// The last copy into each slot from elsewhere, noted after its own write.
    pub copies: ScopedMap<Slot, Note>,
    /// What may have been written on the way, in order.
    pub writes: Vec<Location>,
}

impl Memory {
    pub fn with_capacity(capacity: usize) -> Memory {
        Memory {
            notes: ScopedMap::with_capacity(capacity),
            calls: ScopedMap::with_capacity(0),
            copies: ScopedMap::with_capacity(0),
            writes: Vec::new(),
        }
    }

    /// The value at a location, which may be of another type of that size.
    #[inline]
    pub fn contents(&self, location: &Location, scopes: &Scopes) -> Option<Value> {
        let Note { value, written_before } =
            self.notes.get(&(location.base, location.offset, location.size), scopes)?;
        self.is_unchanged(location, written_before).then_some(value)
    }

    /// Whether the writes after the first `written_before` have surely left a location alone.
    #[inline]
    pub fn is_unchanged(&self, location: &Location, written_before: u32) -> bool {
        let since = &self.writes[written_before as usize..];
        location.is_constant() || since.len() <= Footprint::BUDGET && !since.iter().any(|it| it.may_overlap(location))
    }

    #[inline]
    pub fn has_copies(&self) -> bool {
        !self.copies.is_empty()
    }

    #[inline]
    pub fn note(&mut self, location: &Location, value: Value, scopes: &Scopes) {
        self.notes.insert((location.base, location.offset, location.size), self.now(value), scopes);
    }

    /// A note that comes after all the writes so far.
    #[inline]
    pub fn now(&self, value: Value) -> Note {
        Note { value, written_before: self.writes.len() as u32 }
    }

    pub fn has_notes(&self) -> bool {
        !self.notes.is_empty() || !self.calls.is_empty() || self.has_copies()
    }

    pub fn restore(&mut self, scopes: &Scopes) {
        self.notes.restore(scopes);
        self.calls.restore(scopes);
        self.copies.restore(scopes);
    }
}
