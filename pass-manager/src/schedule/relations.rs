//! The declarations of a registry, with names resolved and the reversed relations turned round.

use std::any::TypeId;

use crate::Registry;
use crate::entry::Kind;

/// Indexed by entry.
pub(super) struct Relations {
    /// Passes first and function analyses last, so that no analysis is computed only to be spoiled.
    pub requires: Vec<Vec<usize>>,
    pub after: Vec<Vec<usize>>,
    pub of_callees: Vec<Vec<usize>>,
    /// A name in the entry's declaration that the registry lacks. It matters only once the entry is scheduled.
    pub unknown: Vec<Option<&'static str>>,
}

impl Relations {
    pub fn new<M>(registry: &Registry<M>) -> Self {
        let entries = &registry.entries;
        let none = vec![Vec::new(); entries.len()];
        let unknown = vec![None; entries.len()];
        let mut it = Relations { requires: none.clone(), after: none.clone(), of_callees: none, unknown };
        for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.declaration.disabled) {
            let declared = &entry.declaration;
            for (names, list) in [
                (&declared.requires, &mut it.requires),
                (&declared.after, &mut it.after),
                (&declared.requires_of_callees, &mut it.of_callees),
            ] {
                for &name in names {
                    match find(registry, name, entry.form) {
                        Some(other) => list[index].push(other),
                        None => it.unknown[index] = Some(name),
                    }
                }
            }
        }
        for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.declaration.disabled) {
            let declared = &entry.declaration;
            for (names, list) in [(&declared.runs_before, &mut it.requires), (&declared.before, &mut it.after)] {
                names.iter().flat_map(|name| named(registry, name)).for_each(|later| list[later].push(index));
            }
        }
        for list in &mut it.requires {
            list.sort_by_key(|&entry| match entries[entry].kind {
                Kind::Analysis(..) => 2,
                Kind::ModuleAnalysis(..) => 1,
                _ => 0,
            });
        }
        it
    }

    /// Marks what requires a `different` entry as stale, transitively. Only entries that are `valid` and that
    /// `follows` accepts take part.
    pub fn spread(&self, valid: &mut [bool], mut different: Vec<usize>, follows: impl Fn(usize) -> bool) {
        while let Some(changed) = different.pop() {
            for (entry, valid) in valid.iter_mut().enumerate() {
                if *valid && self.requires[entry].contains(&changed) && follows(entry) {
                    *valid = false;
                    different.push(entry);
                }
            }
        }
    }
}

/// The entry called `name`: the one for `form` if there is one, else the first.
pub(super) fn find<M>(registry: &Registry<M>, name: &str, form: Option<TypeId>) -> Option<usize> {
    named(registry, name).min_by_key(|&entry| registry.entries[entry].form != form)
}

fn named<M>(registry: &Registry<M>, name: &str) -> impl Iterator<Item = usize> {
    (0..registry.entries.len()).filter(move |&entry| registry.entries[entry].name == name)
}
