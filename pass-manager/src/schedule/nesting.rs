//! Gathers consecutive steps into batches, so that each sits at the level that it runs on.

use std::any::TypeId;

use super::relations::Relations;
use super::{Action, Group, Rounds, Run, Step, Trigger};
use crate::Registry;
use crate::entry::{Entry, Kind};

/// Nests the planner's steps. Afterwards the top level holds only module passes and analyses, batches of functions,
/// and repetitions of those.
pub(super) fn nest<M>(registry: &Registry<M>, relations: &Relations, steps: Vec<Step>) -> Vec<Step> {
    Nester { registry, relations }.module_level(steps)
}

/// The level `name` directly inside the level `outer`, or inside the function. `None` matches any form.
pub(super) fn find_level<M>(
    registry: &Registry<M>,
    name: &str,
    outer: Option<&str>,
    form: Option<TypeId>,
) -> Option<usize> {
    let levels = &mut registry.levels.iter();
    levels.position(|level| level.name == name && level.outer == outer && form.is_none_or(|form| form == level.form))
}

struct Nester<'r, M> {
    registry: &'r Registry<M>,
    relations: &'r Relations,
}

impl<M> Nester<'_, M> {
    fn entry(&self, run: &Run) -> &Entry<M> {
        &self.registry.entries[run.entry]
    }

    fn module_level(&self, steps: Vec<Step>) -> Vec<Step> {
        let mut nested: Vec<Step> = Vec::new();
        // The last of `nested`, if it is a batch that was not written and so can grow.
        let mut open = None;
        for step in steps {
            let Some(batch) = self.batch_for(&step, open) else {
                nested.push(step);
                open = None;
                continue;
            };
            match nested.last_mut() {
                Some(Step { action: Action::Group(_, steps), .. }) if open == Some(batch) => steps.push(step),
                _ => nested.push(Step::new(Action::Group(batch, vec![step]))),
            }
            open = Some(batch);
        }
        for step in &mut nested {
            match &mut step.action {
                Action::Group(Group::Repeat(_), steps) => *steps = self.module_level(std::mem::take(steps)),
                Action::Group(_, steps) => *steps = self.part_level(std::mem::take(steps), None),
                Action::Run(_) => {}
            }
        }
        nested
    }

    /// The kind of batch that `step` has to be put in, if any.
    fn batch_for(&self, step: &Step, open: Option<Group>) -> Option<Group> {
        let reads_callees = step.any_run(|run| self.entry(run).declaration.callees_first);
        let converts = step.any_run(|run| matches!(self.entry(run).kind, Kind::Conversion(..)));
        if self.is_module_level(step) {
            None
        } else if reads_callees || (open == Some(Group::CalleesFirst) && !converts) {
            // Passes that follow an inliner join its batch, so that callers see callees that have been through them.
            Some(Group::CalleesFirst)
        } else {
            Some(Group::Functions)
        }
    }

    fn is_module_level(&self, step: &Step) -> bool {
        match &step.action {
            Action::Run(run) => self.entry(run).kind.is_module_level(),
            Action::Group(Group::Functions | Group::CalleesFirst, _) => true,
            Action::Group(Group::Repeat(Rounds { by: Trigger::Calls, .. }), _) => true,
            Action::Group(Group::Parts(_), _) => false,
            Action::Group(Group::Repeat(_), steps) => {
                steps.iter().any(|step| self.is_module_level(step))
                    || step.any_run(|run| self.entry(run).declaration.callees_first)
            }
        }
    }

    /// Nests steps that run on a function, or on one of its parts at the level `outer`.
    fn part_level(&self, steps: Vec<Step>, outer: Option<&'static str>) -> Vec<Step> {
        let mut nested: Vec<Step> = Vec::new();
        let mut open = None;
        for mut step in steps {
            let level = match &mut step.action {
                Action::Run(run) => {
                    let entry = self.entry(run);
                    let own = entry.declaration.level.filter(|&own| Some(own) != outer);
                    own.and_then(|own| find_level(self.registry, own, outer, entry.form))
                }
                Action::Group(group, steps) => {
                    let outer =
                        if let Group::Parts(level) = group { Some(self.registry.levels[*level].name) } else { outer };
                    *steps = self.part_level(std::mem::take(steps), outer);
                    None
                }
            };
            match (level, nested.last_mut()) {
                (Some(_), Some(Step { action: Action::Group(_, steps), .. }))
                    if open == level && !self.may_undo(&step, steps) =>
                {
                    steps.push(step)
                }
                (Some(level), _) => nested.push(Step::new(Action::Group(Group::Parts(level), vec![step]))),
                (None, _) => nested.push(step),
            }
            open = level;
        }
        nested
    }

    /// Whether `step`, run on one part, might undo a pass that the `earlier` ones require for the next part.
    fn may_undo(&self, step: &Step, earlier: &[Step]) -> bool {
        let is_pass = |&entry: &usize| self.registry.entries[entry].kind.key().is_none();
        let requires_pass = |run: &Run| self.relations.requires[run.entry].iter().any(is_pass);
        let undoes = |run: &Run| self.entry(run).declaration.effects.spoils_by_name();
        step.any_run(undoes) && earlier.iter().any(|step| step.any_run(requires_pass))
    }
}
