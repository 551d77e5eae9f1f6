//! What is known to be in memory on the way to the current instruction.
//!
//! Each load and store leaves a note of the value at its location, and each write joins a list. A note holds if no
//! later write of the list may change it. So this is the alias query that lets a load pass the writes on its state
//! chain, with a budget, and a write costs nothing until a load asks.

use super::scoped_map::{ScopedMap, Scopes};
use crate::analysis::{Base, Footprint, Location};
use rivus_ir_cfg::{Slot, Value};

pub(super) struct Memory {
    /// For a base, offset and size: the value there, and the number of writes that came before it.
    notes: ScopedMap<(Base, i64, u32), (Value, u32)>,
    /// For the operands of a call that writes nothing: its value, and the number of writes that came before it.
    pub calls: ScopedMap<[Value; 4], (Value, u32)>,
    /// The last copy into each slot from elsewhere, and the number of writes up to and including it.
    pub copies: ScopedMap<Slot, (Value, u32)>,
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
        let (value, written_before) = self.notes.get(&(location.base, location.offset, location.size), scopes)?;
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
        self.notes.insert((location.base, location.offset, location.size), (value, self.writes.len() as u32), scopes);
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
