//! Finds the last user of each analysis, after which its result is freed.

use super::{Action, Group, Step};
use crate::Registry;

pub(super) fn place_frees<M>(registry: &Registry<M>, steps: &mut [Step]) {
    // Immutable results are never freed, as if they had a user at the very end.
    let immutable = registry.entries.iter().map(|entry| entry.kind.key().is_some_and(|key| key.immutable));
    walk_back(registry, steps, &mut immutable.collect::<Vec<_>>());
}

fn walk_back<M>(registry: &Registry<M>, steps: &mut [Step], used_later: &mut [bool]) {
    for step in steps.iter_mut().rev() {
        // What a group needs again in its next round, or for its next function, is freed by the group itself.
        let is_batch = matches!(step.action, Action::Group(Group::Functions | Group::CalleesFirst, _));
        let mut held = Vec::new();
        step.for_each_run(&mut |_, run| {
            held.extend(run.uses.iter().filter(|&&used| !is_batch || registry.entries[used].kind.is_module_level()));
            held.extend(&run.of_callees);
        });
        step.frees = held.into_iter().filter(|&used: &usize| !std::mem::replace(&mut used_later[used], true)).collect();
        if let Action::Group(_, steps) = &mut step.action {
            walk_back(registry, steps, used_later);
        }
    }
}
