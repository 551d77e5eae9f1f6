//! The table of the local names that are not numbers. A generated function can have millions.

use crate::records::{NONE, Span};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

#[derive(Default)]
pub struct NameTable {
    /// A hash and an index into `entries`: small enough to stay in the cache, and to grow without reading the text.
    slots: HashTable<(u32, u32)>,
    entries: Vec<Entry>,
    /// The names, one after the other.
    spellings: Vec<u8>,
}

struct Entry {
    spelling: Span,
    local: u32,
}

impl NameTable {
    /// Clearing takes time in proportion to capacity, which one huge function must not cost all the others.
    pub fn reset(&mut self, most_names: usize) {
        self.entries.clear();
        self.spellings.clear();
        self.slots.clear();
        self.slots.shrink_to(most_names, |slot| widen(slot.0));
    }

    /// The local for a name, which is [`NONE`] if it is new.
    pub fn entry(&mut self, name: &[u8]) -> &mut u32 {
        // Front ends count names up. Those that differ only in the last digit land side by side.
        let (&last, stem) = name.split_last().unwrap_or((&0, &[]));
        let hash = (FxBuildHasher.hash_one(stem) as u32).wrapping_add(u32::from(last).wrapping_mul(1 << 25 | 1));
        let spelling = |index: u32| self.entries[index as usize].spelling.of(&self.spellings);
        let is_it = |slot: &(u32, u32)| slot.0 == hash && spelling(slot.1) == name;
        let slot = self.slots.entry(widen(hash), is_it, |slot| widen(slot.0));
        let index = slot.or_insert((hash, self.entries.len() as u32)).get().1 as usize;
        if index == self.entries.len() {
            let start = self.spellings.len();
            self.spellings.extend_from_slice(name);
            self.entries.push(Entry { spelling: Span::since(start, &self.spellings), local: NONE });
        }
        &mut self.entries[index].local
    }
}

/// The table takes a slot from the low bits of a hash, and a tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
