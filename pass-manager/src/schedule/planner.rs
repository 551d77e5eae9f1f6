//! Places one pass at a time, after whatever it needs, while following what is up to date.
//!
//! The planner assumes that every pass changes all that it may. At run time analyses are computed on demand and kept
//! when nothing changed, so the plan is the worst case.

use std::any::TypeId;
use std::collections::VecDeque;

use super::relations::Relations;
use super::{Action, Group, Reason, Run, Schedule, Step, detours, lifetimes, nesting};
use crate::entry::{Entry, Kind};
use crate::{Changed, PassOptions, Registry, ScheduleError};

/// Requirements that destroy one another can make a schedule that ends but is exponentially long.
const MAX_PLACEMENTS: usize = 100_000;

pub(super) struct Planner<'r, M> {
    pub registry: &'r Registry<M>,
    pub relations: Relations,
    pub state: State,
    /// The steps so far of the innermost open group.
    pub steps: Vec<Step>,
    /// The written batches that are open, outermost first.
    pub batches: Vec<Group>,
    /// Module analyses that were computed ahead of the open batch, and count as up to date all through it.
    pub pinned: Vec<usize>,
    /// The form of the last pass placed that reads its callees.
    pub callee_form: Option<TypeId>,
    /// The entries whose requirements are being met, outermost first.
    placing: Vec<usize>,
    /// Every entry placed so far, also in attempts that were taken back.
    placed: Vec<usize>,
    /// Function analyses for the next run.
    computes: Vec<usize>,
    /// By entry: whether anything relies on it, so that it must not be skipped.
    relied_on: Vec<bool>,
}

/// What holds at one point of the schedule.
#[derive(Clone, PartialEq)]
pub(super) struct State {
    pub form: TypeId,
    /// By entry: whether it is up to date.
    pub valid: Vec<bool>,
    /// By entry: whether it has run.
    pub ran: Vec<bool>,
}

/// Why planning cannot go on where it is.
pub(super) enum Stop {
    /// The named pass needs this entry, which cannot run inside the open batch. The batch is planned again with the
    /// entry in front.
    Hoist(usize, &'static str),
    Error(ScheduleError),
}

impl From<ScheduleError> for Stop {
    fn from(error: ScheduleError) -> Self {
        Stop::Error(error)
    }
}

pub(super) type Planned = Result<(), Stop>;

impl<'r, M: 'static> Planner<'r, M> {
    pub fn plan(
        registry: &'r Registry<M>,
        from: &str,
        to: &str,
        fill: impl FnOnce(&mut Self) -> Planned,
    ) -> Result<Schedule<M>, ScheduleError> {
        let form = |name| match registry.forms.iter().find(|form| form.name == name) {
            Some(form) => Ok(form.id),
            None => Err(ScheduleError::unknown("form", name, registry.forms.iter().map(|form| form.name))),
        };
        let (from, to) = (form(from)?, form(to)?);
        let none = vec![false; registry.entries.len()];
        let mut planner = Planner {
            registry,
            relations: Relations::new(registry),
            state: State { form: from, valid: none.clone(), ran: none.clone() },
            steps: Vec::new(),
            batches: Vec::new(),
            pinned: Vec::new(),
            callee_form: None,
            placing: Vec::new(),
            placed: Vec::new(),
            computes: Vec::new(),
            relied_on: none,
        };
        match fill(&mut planner).and_then(|()| planner.convert(to, Reason::FinalForm)) {
            Ok(()) => {}
            Err(Stop::Error(error)) => return Err(error),
            Err(Stop::Hoist(..)) => unreachable!("anything can run outside all batches"),
        }

        let mut steps = nesting::nest(registry, &planner.relations, planner.steps);
        lifetimes::place_frees(registry, &mut steps);
        let mut step_count = 0;
        number(&mut steps, &planner.relied_on, &mut step_count);
        detours::mark(registry, &mut steps, &mut None);
        Ok(Schedule { registry: registry.clone(), from, steps, step_count })
    }

    pub fn entry(&self, entry: usize) -> &'r Entry<M> {
        &self.registry.entries[entry]
    }

    /// Appends a run of `entry`, after what it needs.
    pub fn place(&mut self, entry: usize, options: &[(String, String)], reason: Reason) -> Planned {
        let Entry { name, form, kind, declaration, .. } = self.entry(entry);
        self.check(entry, options)?;
        if let Some(&batch) = self.batches.iter().find(|&&batch| !self.fits(entry, batch)) {
            return Err(match reason {
                Reason::RequiredBy(user) | Reason::ScheduledBefore(user) => Stop::Hoist(entry, user),
                _ => self.misplaced(name, batch),
            });
        }

        self.placing.push(entry);
        let prepared = self.prepare(entry, *form);
        self.placing.pop();
        prepared?;

        self.placed.push(entry);
        if self.placed.len() > MAX_PLACEMENTS {
            return Err(ScheduleError::TooLong { limit: MAX_PLACEMENTS }.into());
        }
        if declaration.callees_first {
            self.check_references()?;
            self.callee_form = *form;
        }
        // The module's steps have one thread, so what they need of each function gets a step in a batch before them.
        let is_for_module = self.placing.last().is_some_and(|&user| self.entry(user).kind.is_module_level());
        if matches!((kind, reason), (Kind::Analysis(..), Reason::RequiredBy(_))) && !is_for_module {
            self.computes.push(entry);
        } else {
            let optional = matches!(kind, Kind::Pass(_) | Kind::ModulePass(_)) && !declaration.mandatory;
            let (options, computes) = (options.to_vec(), std::mem::take(&mut self.computes));
            let (uses, spoils) = (self.analyses_used_by(entry), self.analyses_spoiled_by(entry));
            self.steps.push(Step::new(Action::Run(Run {
                entry,
                outline: self.registry.entries[entry].outline(),
                options,
                reason,
                optional,
                may_decline: false,
                computes,
                uses,
                of_callees: self.relations.of_callees[entry].clone(),
                spoils,
            })));
        }
        self.apply_effects(entry);
        Ok(())
    }

    fn check(&self, entry: usize, options: &[(String, String)]) -> Result<(), ScheduleError> {
        let Entry { name, form, kind, declaration, .. } = self.entry(entry);
        let misuse = |problem: String| Err(ScheduleError::Misuse { name: name.to_string(), problem });
        if let Some(start) = self.placing.iter().position(|&outer| outer == entry) {
            return Err(ScheduleError::Cycle { chain: self.names(self.placing[start..].iter().chain([&entry])) });
        }
        if let Some(missing) = self.relations.unknown[entry] {
            return misuse(format!("depends on `{missing}`, which is not registered"));
        }
        let made = if let Kind::Conversion(_, to) = kind { Some(*to) } else { None };
        if form.iter().chain(&made).any(|&form| self.registry.form_by_id(form).is_none()) {
            return misuse("uses a form that is not registered".to_owned());
        }
        if let Some(level) = declaration.level
            && (!matches!(kind, Kind::Pass(_)) || nesting::find_level(self.registry, level, None, *form).is_none())
        {
            return misuse(format!("runs on each `{level}`, but no such level is registered for it"));
        }
        let refused = kind.try_options(&mut PassOptions::new(options));
        refused.map_err(|problem| ScheduleError::Options { pass: name.to_string(), problem: problem.to_string() })
    }

    pub fn check_references(&self) -> Result<(), ScheduleError> {
        let form = self.registry.form_by_id(self.state.form).expect("the current form is registered");
        let problem = || "has no `references` hook, which a callees-first batch needs".to_owned();
        form.references
            .as_ref()
            .map(drop)
            .ok_or_else(|| ScheduleError::Misuse { name: form.name.into(), problem: problem() })
    }

    fn fits(&self, entry: usize, batch: Group) -> bool {
        let Entry { kind, declaration, form, .. } = self.entry(entry);
        match batch {
            Group::Functions => !kind.is_module_level() && !declaration.callees_first,
            Group::Parts(_) if matches!(kind, Kind::Analysis(..)) => true,
            Group::Parts(level) if self.batches.last() == Some(&batch) => {
                let outer = self.registry.levels[level].name;
                let nests = |own| nesting::find_level(self.registry, own, Some(outer), *form).is_some();
                declaration.level.is_some_and(|own| own == outer || nests(own))
            }
            _ => !kind.is_module_level(),
        }
    }

    pub fn misplaced(&self, inner: &str, batch: Group) -> Stop {
        ScheduleError::Nesting { inner: inner.to_owned(), outer: batch.name(self.registry).to_owned() }.into()
    }

    fn prepare(&mut self, entry: usize, form: Option<TypeId>) -> Planned {
        let name = self.entry(entry).name;
        for earlier in self.relations.after[entry].clone() {
            if !self.has_run(self.entry(earlier).name) && !self.entry(earlier).declaration.disabled {
                self.place(earlier, &[], Reason::ScheduledBefore(name))?;
            }
        }
        self.satisfy(&self.relations.requires[entry].clone(), form, name)
    }

    pub fn has_run(&self, name: &str) -> bool {
        self.registry.entries.iter().zip(&self.state.ran).any(|(entry, &ran)| ran && entry.name == name)
    }

    /// Makes all of `required` up to date at once, with the units in `form`.
    ///
    /// Meeting one need can undo another, so this goes round. Each round is decided by the state that it starts in;
    /// there are finitely many, and if one comes back the rounds would never end.
    pub fn satisfy(&mut self, required: &[usize], form: Option<TypeId>, by: &'static str) -> Planned {
        if let Some(&disabled) = required.iter().find(|&&entry| self.entry(entry).declaration.disabled) {
            return Err(ScheduleError::Disabled { pass: self.entry(disabled).name, by }.into());
        }
        required.iter().for_each(|&entry| self.relied_on[entry] = true);
        let mut seen: Vec<(State, usize)> = Vec::new();
        loop {
            let stale = |entry: &&usize| !self.state.valid[**entry] && !self.pinned.contains(entry);
            // What needs another form goes first: leaving the form and coming back would undo the rest.
            let elsewhere =
                |entry: &&usize| self.entry(**entry).form.is_some_and(|own| form.is_some_and(|it| it != own));
            let next = required.iter().filter(stale).find(elsewhere);
            let conversion = form.filter(|&form| next.is_none() && form != self.state.form);
            let next = next.or_else(|| required.iter().find(stale)).copied();
            if conversion.is_none() && next.is_none() {
                return Ok(());
            }
            if let Some(&(_, start)) = seen.iter().find(|(state, _)| *state == self.state) {
                let needed_by = if self.placing.is_empty() { vec![by] } else { self.names(&self.placing) };
                return Err(ScheduleError::Endless { needed_by, chain: self.names(&self.placed[start..]) }.into());
            }
            seen.push((self.state.clone(), self.placed.len()));
            match (conversion, next) {
                (Some(form), _) => self.convert(form, Reason::FormFor(by))?,
                (None, Some(entry)) => self.place(entry, &[], Reason::RequiredBy(by))?,
                (None, None) => unreachable!("returned above"),
            }
        }
    }

    /// Appends the fewest conversions that lead to the form `to`.
    pub fn convert(&mut self, to: TypeId, reason: Reason) -> Planned {
        let mut reached = vec![self.state.form];
        let mut paths = VecDeque::from([(self.state.form, Vec::new())]);
        while let Some((form, path)) = paths.pop_front() {
            if form == to {
                return path.into_iter().try_for_each(|conversion| self.place(conversion, &[], reason));
            }
            for (index, entry) in self.registry.entries.iter().enumerate() {
                if let Kind::Conversion(_, next) = entry.kind
                    && entry.form == Some(form)
                    && !entry.declaration.disabled
                    && !reached.contains(&next)
                {
                    reached.push(next);
                    paths.push_back((next, [&path[..], &[index]].concat()));
                }
            }
        }
        let name = |id| self.registry.form_by_id(id).map_or("?", |form| form.name);
        Err(ScheduleError::NoConversion { from: name(self.state.form), to: name(to) }.into())
    }

    fn apply_effects(&mut self, entry: usize) {
        let entries = &self.registry.entries;
        let Entry { kind, declaration, .. } = self.entry(entry);
        if kind.key().is_none() {
            let mut valid = std::mem::take(&mut self.state.valid);
            self.apply_declared(entry, &mut valid);

            // A pass does not go stale just because an analysis that it once read has.
            let survives = |other: &Entry<M>| match (kind, &other.kind) {
                (Kind::Conversion(..), Kind::Analysis(key, _)) => key.immutable,
                (Kind::Conversion(_, to), Kind::ModuleAnalysis(key, _)) => key.survives_conversion(*to),
                (Kind::Conversion(_, to), _) => other.form != Some(*to),
                (_, other) => other.key().is_none_or(|key| declaration.effects.keeps(key, Changed::Yes)),
            };
            let lost: Vec<_> = (0..valid.len()).filter(|&other| valid[other] && !survives(&entries[other])).collect();
            lost.iter().for_each(|&other| valid[other] = false);
            self.relations
                .spread(&mut valid, lost, |other| entries[other].kind.key().is_some_and(|key| !key.immutable));
            self.state.valid = valid;
        }
        if let Kind::Conversion(_, to) = kind {
            self.state.form = *to;
        }
        self.state.valid[entry] = true;
        self.state.ran[entry] = true;
    }

    /// Applies what `entry` destroys and modifies.
    fn apply_declared(&self, entry: usize, valid: &mut [bool]) {
        let effects = &self.entry(entry).declaration.effects;
        if !effects.spoils_by_name() {
            return;
        }
        let mutable = |other| self.entry(other).kind.key().is_none_or(|key| !key.immutable);
        let mut different = Vec::new();
        for other in (0..valid.len()).filter(|&other| mutable(other)) {
            let name = &self.entry(other).name;
            if effects.destroys.contains(name) || (valid[other] && effects.modifies.contains(name)) {
                valid[other] &= !effects.destroys.contains(name);
                different.push(other);
            }
        }
        self.relations.spread(valid, different, mutable);
    }

    fn analyses_spoiled_by(&self, entry: usize) -> Vec<TypeId> {
        if !self.entry(entry).declaration.effects.spoils_by_name() {
            return Vec::new();
        }
        let mut valid = vec![true; self.state.valid.len()];
        self.apply_declared(entry, &mut valid);
        let stale = (0..valid.len()).filter(|&other| !valid[other]);
        stale.filter_map(|other| Some(self.entry(other).kind.key()?.id)).collect()
    }

    fn analyses_used_by(&self, entry: usize) -> Vec<usize> {
        let mut users = vec![entry];
        let mut next = 0;
        while let Some(&user) = users.get(next) {
            for &used in &self.relations.requires[user] {
                if self.entry(used).kind.key().is_some() && !users.contains(&used) {
                    users.push(used);
                }
            }
            next += 1;
        }
        users.split_off(1)
    }

    fn names<'e>(&self, entries: impl IntoIterator<Item = &'e usize>) -> Vec<&'static str> {
        entries.into_iter().map(|&entry| self.entry(entry).name).collect()
    }
}

/// Numbers the steps, and makes every run of a pass that others rely on mandatory.
fn number(steps: &mut [Step], relied_on: &[bool], next: &mut usize) {
    for step in steps {
        step.number = *next;
        *next += 1;
        match &mut step.action {
            Action::Run(run) => run.optional &= !relied_on[run.entry],
            Action::Group(_, steps) => number(steps, relied_on, next),
        }
    }
}
