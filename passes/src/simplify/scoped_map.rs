//! A hash map whose entries last only as long as the scope that made them.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

/// A region of the RVSDG, or a subtree of the dominator tree.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Scope(u32);
entity_impl!(Scope);

/// The scopes of one walk. The first is open throughout.
pub(crate) struct Scopes {
    open: PrimaryMap<Scope, bool>,
    current: Scope,
}

impl Scopes {
    pub fn new() -> Scopes {
        Scopes { open: [true].into_iter().collect(), current: Scope::default() }
    }

    pub fn current(&self) -> Scope {
        self.current
    }

    #[inline]
    pub fn is_open(&self, scope: Scope) -> bool {
        self.open[scope]
    }

    /// Opens a scope, and returns the one around it.
    pub fn enter(&mut self) -> Scope {
        std::mem::replace(&mut self.current, self.open.push(true))
    }

    pub fn leave(&mut self, outer: Scope) {
        self.open[self.current] = false;
        self.current = outer;
    }
}

/// A table starts with room for at most this many entries, which stay in the processor's cache.
const CACHED_ENTRIES: usize = 7 << 10;

/// Entries of closed scopes stay in the table and are ignored, so closing a scope costs nearly nothing.
/// They go when the table is full.
pub(crate) struct ScopedMap<K, V> {
    entries: FxHashMap<K, (V, Scope)>,
    /// How many entries all the scopes are expected to make together.
    expected: usize,
    /// Entries of outer scopes, each after the scope that hid it.
    hidden: Vec<(Scope, K, (V, Scope))>,
}

impl<K: Copy + Eq + Hash, V: Copy> ScopedMap<K, V> {
    pub fn with_capacity(expected: usize) -> Self {
        let entries = FxHashMap::with_capacity_and_hasher(expected.min(CACHED_ENTRIES), Default::default());
        ScopedMap { entries, expected, hidden: Vec::new() }
    }

    /// Whether no scope has ever made an entry.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn get(&self, key: &K, scopes: &Scopes) -> Option<V> {
        self.entries.get(key).filter(|(_, scope)| scopes.is_open(*scope)).map(|&(value, _)| value)
    }

    #[inline]
    pub fn insert(&mut self, key: K, value: V, scopes: &Scopes) {
        self.make_room(scopes);
        if let Some(old) = self.entries.insert(key, (value, scopes.current))
            && old.1 != scopes.current
            && scopes.is_open(old.1)
        {
            self.hidden.push((scopes.current, key, old));
        }
    }

    /// The visible entry for a key; if there is none, `value` becomes it.
    #[inline]
    pub fn get_or_insert(&mut self, key: K, value: V, scopes: &Scopes) -> Option<V> {
        self.make_room(scopes);
        match self.entries.entry(key) {
            Entry::Occupied(found) if scopes.is_open(found.get().1) => return Some(found.get().0),
            entry => entry.insert_entry((value, scopes.current)),
        };
        None
    }

    #[inline]
    fn make_room(&mut self, scopes: &Scopes) {
        if self.entries.len() == self.entries.capacity() && self.entries.len() >= CACHED_ENTRIES {
            self.drop_closed(scopes);
        }
    }

    /// Leaves at least half of the table free, so that the time is linear.
    #[cold]
    fn drop_closed(&mut self, scopes: &Scopes) {
        let capacity = self.entries.capacity();
        let open: Vec<_> = self.entries.drain().filter(|(_, (_, scope))| scopes.is_open(*scope)).collect();
        if 2 * open.len() > capacity {
            self.entries.reserve(self.expected.max(2 * capacity));
        }
        self.entries.extend(open);
    }

    /// Brings back what the current scope hid, just before it closes.
    #[inline]
    pub fn restore(&mut self, scopes: &Scopes) {
        while let Some((_, key, entry)) = self.hidden.pop_if(|(hider, ..)| *hider == scopes.current) {
            self.entries.insert(key, entry);
        }
    }
}
