//! The table of the local names that are not numbers. A generated function can have millions.

use crate::records::NONE;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::borrow::Cow;
use std::hash::BuildHasher;

#[derive(Default)]
pub struct NameTable<'t> {
    /// A hash and an index into `entries`: small enough to stay in the cache, and to grow without reading the text.
    slots: HashTable<(u32, u32)>,
    entries: Vec<(Cow<'t, [u8]>, u32)>,
}

impl<'t> NameTable<'t> {
    /// Clearing takes time in proportion to capacity, which one huge function must not cost all the others.
    pub fn reset(&mut self, most_names: usize) {
        self.entries.clear();
        self.slots.clear();
        self.slots.shrink_to(most_names, |slot| widen(slot.0));
    }

    /// The local for a name, which is [`NONE`] if it is new.
    pub fn entry(&mut self, name: Cow<'t, [u8]>) -> &mut u32 {
        // Front ends count names up. Those that differ only in the last digit land side by side.
        let (&last, stem) = name.split_last().unwrap_or((&0, &[]));
        let hash = (FxBuildHasher.hash_one(stem) as u32).wrapping_add(u32::from(last).wrapping_mul(1 << 25 | 1));
        let is_it = |slot: &(u32, u32)| slot.0 == hash && self.entries[slot.1 as usize].0 == name;
        let slot = self.slots.entry(widen(hash), is_it, |slot| widen(slot.0));
        let index = slot.or_insert((hash, self.entries.len() as u32)).get().1 as usize;
        if index == self.entries.len() {
            self.entries.push((name, NONE));
        }
        &mut self.entries[index].1
    }
}

/// The table takes a slot from the low bits of a hash, and a tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
