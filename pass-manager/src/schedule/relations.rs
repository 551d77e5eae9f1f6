//! The declarations of a registry, with names resolved and the reversed relations turned round.

use std::any::TypeId;

use crate::Registry;
use crate::registry::Kind;

/// Indexed by entry.
pub(super) struct Relations {
    /// Passes first and function analyses last, so that no analysis is computed only to be spoiled.
    pub requires: Vec<Vec<usize>>,
    pub after: Vec<Vec<usize>>,
    /// A name in the entry's declaration that the registry lacks. It matters only once the entry is scheduled.
    pub unknown: Vec<Option<&'static str>>,
}

impl Relations {
    pub fn new<M>(registry: &Registry<M>) -> Self {
        let entries = &registry.entries;
        let none = vec![Vec::new(); entries.len()];
        let mut it = Relations { requires: none.clone(), after: none, unknown: vec![None; entries.len()] };
        for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.declaration.disabled) {
            let declared = &entry.declaration;
            for (names, list) in [(&declared.requires, &mut it.requires), (&declared.after, &mut it.after)] {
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
                let later = (0..entries.len()).filter(|&other| names.contains(&entries[other].name));
                later.for_each(|other| list[other].push(index));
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
    let named = || (0..registry.entries.len()).filter(|&entry| registry.entries[entry].name == name);
    named().find(|&entry| registry.entries[entry].form == form).or_else(|| named().next())
}
