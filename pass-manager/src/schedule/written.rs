//! Plans what the user asked for: a pipeline with its groups, or a set of passes.

use std::any::TypeId;

use super::nesting::find_level;
use super::planner::{Planned, Planner, Stop};
use super::relations::find;
use super::{Action, Group, Reason, Rounds, Step, Trigger};
use crate::pipeline::MAX_DEPTH;
use crate::{Item, PassError, PassOptions, Pipeline, ScheduleError};

/// How many rounds `repeat` makes at most, unless its option `max` says otherwise.
const DEFAULT_ROUNDS: usize = 16;

impl<M: 'static> Planner<'_, M> {
    pub fn items(&mut self, items: &[Item], depth: usize) -> Planned {
        items.iter().try_for_each(|item| self.item(item, depth))
    }

    fn item(&mut self, item: &Item, depth: usize) -> Planned {
        let name = item.name.as_str();
        let misuse = |problem: &str| Err(ScheduleError::Misuse { name: name.into(), problem: problem.into() }.into());
        if depth > MAX_DEPTH {
            return misuse(&format!("is nested more than {MAX_DEPTH} deep; does a named pipeline contain itself?"));
        }
        let is_group = self.group_names().any(|group| group == name);
        match (&item.group, find(self.registry, name, Some(self.state.form))) {
            (Some(contents), _) if is_group => self.group(item, &contents.items, depth + 1),
            (Some(_), Some(_)) => misuse("is not a group, so it takes no parentheses"),
            (Some(_), None) => Err(ScheduleError::unknown("group", name, self.group_names()).into()),
            (None, Some(entry)) if self.entry(entry).declaration.disabled => Ok(()),
            (None, Some(entry)) => self.place(entry, &item.options, Reason::Asked),
            (None, None) => match self.named_pipeline(name) {
                Some(pipeline) => {
                    read_options(item, |_| Ok(()))?;
                    self.items(&pipeline?.items, depth + 1)
                }
                None if is_group => misuse(&format!("is a group; write `{name}(...)`")),
                None => Err(self.unknown_pass(name)),
            },
        }
    }

    fn named_pipeline(&self, name: &str) -> Option<Result<Pipeline, ScheduleError>> {
        Some(self.registry.pipelines.iter().find(|pipeline| pipeline.name == name)?.text.parse())
    }

    fn group_names(&self) -> impl Iterator<Item = &'static str> {
        let forms = self.registry.forms.iter().map(|form| form.name);
        let levels = self.registry.levels.iter().map(|level| level.name);
        [Group::FUNCTIONS, Group::CALLEES_FIRST, Group::REPEAT].into_iter().chain(forms).chain(levels)
    }

    fn unknown_pass(&self, name: &str) -> Stop {
        let passes = self.registry.entries.iter().map(|entry| entry.name);
        ScheduleError::unknown("pass", name, passes.chain(self.registry.pipelines.iter().map(|pipeline| pipeline.name)))
            .into()
    }

    fn group(&mut self, item: &Item, contents: &[Item], depth: usize) -> Planned {
        let name = item.name.as_str();
        if name == Group::REPEAT {
            let rounds = read_options(item, |options| {
                let mut rounds = Rounds { max: options.get("max", DEFAULT_ROUNDS)?, by: Trigger::AnyStep };
                for (flag, trigger) in Trigger::FLAGS {
                    if options.get(flag, false)? && std::mem::replace(&mut rounds.by, trigger) != Trigger::AnyStep {
                        return Err("`by-last` and `by-calls` exclude each other".into());
                    }
                }
                if rounds.max == 0 { Err("`max` must be at least 1".into()) } else { Ok(rounds) }
            })?;
            if let (Trigger::Calls, Some(&batch)) = (rounds.by, self.batches.last()) {
                return Err(self.misplaced("repeat{by-calls}", batch));
            }
            return self.repeat(rounds, contents, depth);
        }
        read_options(item, |_| Ok(()))?;
        if let Some(form) = self.registry.forms.iter().find(|form| form.name == name) {
            let outer = self.state.form;
            self.convert(form.id, Reason::FormFor(form.name))?;
            self.items(contents, depth)?;
            return self.convert(outer, Reason::LeavesGroup(form.name));
        }
        match (name, self.batches.last().copied()) {
            (Group::FUNCTIONS, None) => self.batch(Group::Functions, contents, depth),
            (Group::CALLEES_FIRST, None) => self.batch(Group::CalleesFirst, contents, depth),
            (Group::FUNCTIONS, Some(Group::Functions | Group::CalleesFirst))
            | (Group::CALLEES_FIRST, Some(Group::CalleesFirst)) => self.items(contents, depth),
            (_, open) => {
                let outer =
                    if let Some(Group::Parts(outer)) = open { Some(self.registry.levels[outer].name) } else { None };
                let level = find_level(self.registry, name, outer, self.first_form(contents));
                match level.or_else(|| find_level(self.registry, name, outer, None)) {
                    Some(level) => self.batch(Group::Parts(level), contents, depth),
                    None => Err(self.misplaced(name, open.unwrap_or(Group::Functions))),
                }
            }
        }
    }

    /// The form that the first of `items` needs, where that is plain to see.
    fn first_form(&self, items: &[Item]) -> Option<TypeId> {
        let first = items.first()?;
        match &first.group {
            None => self.entry(find(self.registry, &first.name, Some(self.state.form))?).form,
            Some(_) if self.registry.forms.iter().any(|form| form.name == first.name) => None,
            Some(contents) => self.first_form(&contents.items),
        }
    }

    /// Plans a written batch. What its passes need and it cannot hold goes in front of it.
    fn batch(&mut self, batch: Group, contents: &[Item], depth: usize) -> Planned {
        let form = match batch {
            Group::Parts(level) => Some(self.registry.levels[level].form),
            Group::CalleesFirst => self.first_form(contents),
            _ => None,
        };
        let (start, length, pinned) = (self.state.clone(), self.steps.len(), self.pinned.len());
        let (mut hoisted, mut user) = (Vec::new(), batch.name(self.registry));
        loop {
            self.satisfy(&hoisted, form, user)?;
            self.pinned.extend(hoisted.iter().filter(|&&entry| self.registry.entries[entry].kind.key().is_some()));
            self.batches.push(batch);
            let planned = self.inside(|it| it.batch_contents(batch, contents, depth));
            self.batches.pop();
            self.pinned.truncate(pinned);
            match planned {
                Ok(steps) => {
                    self.close(batch, steps);
                    return Ok(());
                }
                Err(Stop::Hoist(entry, _)) if hoisted.contains(&entry) => {
                    return Err(self.misplaced(self.entry(entry).name, batch));
                }
                Err(Stop::Hoist(entry, by)) => {
                    hoisted.push(entry);
                    user = by;
                }
                Err(error) => return Err(error),
            }
            self.state = start.clone();
            self.steps.truncate(length);
        }
    }

    fn batch_contents(&mut self, batch: Group, contents: &[Item], depth: usize) -> Planned {
        match batch {
            Group::CalleesFirst => {
                self.check_references()?;
                self.callee_form = None;
                self.items(contents, depth)?;
                // Callers must find their callees in the form that they read.
                self.callee_form.map_or(Ok(()), |form| self.convert(form, Reason::LeavesGroup(Group::CALLEES_FIRST)))
            }
            // The contents run again for the next part.
            Group::Parts(_) => self.looped(contents, depth),
            _ => self.items(contents, depth),
        }
    }

    fn repeat(&mut self, rounds: Rounds, contents: &[Item], depth: usize) -> Planned {
        if let Some(form) = self.first_form(contents) {
            self.convert(form, Reason::FormFor(Group::REPEAT))?;
        }
        let steps = self.inside(|it| it.looped(contents, depth))?;
        self.close(Group::Repeat(rounds), steps);
        Ok(())
    }

    /// Plans steps that may run several times in a row: they rely only on what holds both before and after them.
    fn looped(&mut self, contents: &[Item], depth: usize) -> Planned {
        let mut start = self.state.clone();
        loop {
            self.items(contents, depth)?;
            self.convert(start.form, Reason::LeavesGroup(Group::REPEAT))?;
            let kept: Vec<_> =
                start.valid.iter().zip(&self.state.valid).map(|(&before, &after)| before && after).collect();
            if kept == start.valid {
                return Ok(());
            }
            start.valid = kept;
            self.state = start.clone();
            self.steps.clear();
        }
    }

    /// The steps that `plan` appends, set apart.
    fn inside(&mut self, plan: impl FnOnce(&mut Self) -> Planned) -> Result<Vec<Step>, Stop> {
        let outer = std::mem::take(&mut self.steps);
        let planned = plan(self);
        let inner = std::mem::replace(&mut self.steps, outer);
        planned.map(|()| inner)
    }

    fn close(&mut self, group: Group, steps: Vec<Step>) {
        if !steps.is_empty() {
            self.steps.push(Step::new(Action::Group(group, steps)));
        }
    }

    pub fn set(&mut self, passes: &[&str]) -> Planned {
        loop {
            let mut waiting = Vec::new();
            for &name in passes {
                let entry = find(self.registry, name, Some(self.state.form)).ok_or_else(|| self.unknown_pass(name))?;
                if !self.has_run(name) && !self.entry(entry).declaration.disabled {
                    waiting.push(entry);
                }
            }
            let Some(&next) = waiting.iter().find(|&&entry| self.needs_no_conversion(entry)).or(waiting.first()) else {
                return Ok(());
            };
            self.place(next, &[], Reason::Asked)?;
        }
    }

    /// Whether `entry`, and all that is missing for it, works on the current form.
    fn needs_no_conversion(&self, entry: usize) -> bool {
        let mut missing = vec![entry];
        let mut next = 0;
        while let Some(&entry) = missing.get(next) {
            let required = self.relations.requires[entry].iter().filter(|&&other| !self.state.valid[other]);
            let earlier = self.relations.after[entry].iter().filter(|&&other| !self.state.ran[other]);
            for &other in required.chain(earlier) {
                if !missing.contains(&other) {
                    missing.push(other);
                }
            }
            next += 1;
        }
        missing.iter().all(|&entry| self.entry(entry).form.is_none_or(|form| form == self.state.form))
    }
}

fn read_options<T>(
    item: &Item,
    read: impl FnOnce(&mut PassOptions<'_>) -> Result<T, PassError>,
) -> Result<T, ScheduleError> {
    let mut options = PassOptions::new(&item.options);
    let value = read(&mut options).and_then(|value| options.refuse_unknown().map(|()| value));
    value.map_err(|problem| ScheduleError::Options { pass: item.name.clone(), problem: problem.to_string() })
}
