//! Schedules: pipelines made complete, checked and nested, ready to run any number of times.
//!
//! `planner` follows the written pipeline and inserts what is missing, `nesting` gathers the steps into batches, and
//! `lifetimes` finds where each analysis is last used.

mod cache;
mod detours;
mod explain;
mod lifetimes;
mod nesting;
mod planner;
mod relations;
mod written;

use std::any::TypeId;
use std::num::NonZeroUsize;

use crate::entry::Outline;
use crate::{Item, Pipeline, Registry, ScheduleError};
pub(crate) use cache::Schedules;
use planner::Planner;

/// A complete plan of what runs in which order. It owns what it needs, and can be shared between threads.
pub struct Schedule<M> {
    pub(crate) registry: Registry<M>,
    pub(crate) from: TypeId,
    pub(crate) steps: Vec<Step>,
    pub(crate) step_count: usize,
}

impl<M: Sync + 'static> Registry<M> {
    /// Completes `pipeline` for units that start in the form `from` and must end in the form `to`.
    pub fn schedule(&self, pipeline: &Pipeline, from: &str, to: &str) -> Result<Schedule<M>, ScheduleError> {
        Planner::plan(self, from, to, |planner| planner.items(&pipeline.items, 0))
    }

    /// Derives a schedule that runs each of the `passes` at least once. Where their declarations leave the order
    /// open, it stays in one form as long as it can, and otherwise follows the order given.
    pub fn schedule_set(&self, passes: &[&str], from: &str, to: &str) -> Result<Schedule<M>, ScheduleError> {
        Planner::plan(self, from, to, |planner| planner.set(passes))
    }
}

impl<M: 'static> Schedule<M> {
    /// The schedule written out in full. Scheduling that gives the same runs in the same batches.
    pub fn to_pipeline(&self) -> Pipeline {
        self.write_out(&self.steps)
    }

    /// What runs before the pass at `step`, the name of the form that the pass takes, and the pass itself.
    /// `None` if there is no pass there, or it takes any form.
    pub fn split_at(&self, step: usize) -> Option<(Pipeline, &'static str, Item)> {
        let mut pipeline = self.to_pipeline();
        let (mut steps, mut items) = (&self.steps, &mut pipeline.items);
        loop {
            let index = steps.iter().rposition(|it| it.number <= step)?;
            items.truncate(index + 1);
            match &steps[index].action {
                Action::Group(_, inner) => (steps, items) = (inner, &mut items[index].group.as_mut()?.items),
                Action::Run(run) if steps[index].number == step => {
                    let form = self.registry.form_by_id(self.registry.entries[run.entry].form?)?.name;
                    let pass = items.pop()?;
                    return Some((pipeline, form, pass));
                }
                Action::Run(_) => return None,
            }
        }
    }

    /// The schedule without all that follows the `nth` use of `pass`, if there is one. The units then
    /// end in whichever form that leaves them in, and a repetition around the pass makes one round.
    pub fn up_to(&self, pass: &str, nth: NonZeroUsize) -> Option<Schedule<M>> {
        let mut uses = Vec::new();
        for step in &self.steps {
            step.for_each_run(&mut |step, run| {
                uses.extend((self.registry.entries[run.entry].name == pass).then_some(step.number));
            });
        }
        let last = *uses.get(nth.get() - 1)?;
        let mut short = Schedule { registry: self.registry.clone(), steps: self.steps.clone(), ..*self };
        let mut steps = &mut short.steps;
        loop {
            steps.retain(|step| step.number <= last);
            let Some(Step { action: Action::Group(group, inner), .. }) = steps.last_mut() else { return Some(short) };
            if let Group::Repeat(rounds) = group {
                rounds.max = 1;
            }
            steps = inner;
        }
    }

    fn write_out(&self, steps: &[Step]) -> Pipeline {
        let item = |step: &Step| match &step.action {
            Action::Run(run) => {
                Item { options: run.options.clone(), ..Item::named(self.registry.entries[run.entry].name) }
            }
            Action::Group(group, steps) => {
                let options = match group {
                    Group::Repeat(Rounds { max, by }) => {
                        let flag = Trigger::FLAGS
                            .iter()
                            .filter(|(_, it)| it == by)
                            .map(|&(flag, _)| (flag.to_owned(), true.to_string()));
                        [("max".to_owned(), max.to_string())].into_iter().chain(flag).collect()
                    }
                    _ => Vec::new(),
                };
                Item { name: group.name(&self.registry).to_owned(), options, group: Some(self.write_out(steps)) }
            }
        };
        Pipeline { items: steps.iter().map(item).collect() }
    }
}

#[derive(Clone)]
pub(crate) struct Step {
    /// Its place in a walk of the whole schedule.
    pub number: usize,
    pub action: Action,
    /// The analyses whose last user this is.
    pub frees: Vec<usize>,
}

impl Step {
    fn new(action: Action) -> Self {
        Step { number: 0, action, frees: Vec::new() }
    }

    /// Calls `visit` on every run in this step, at any depth.
    pub fn for_each_run<'s>(&'s self, visit: &mut impl FnMut(&'s Step, &'s Run)) {
        match &self.action {
            Action::Run(run) => visit(self, run),
            Action::Group(_, steps) => steps.iter().for_each(|step| step.for_each_run(visit)),
        }
    }

    pub fn any_run(&self, test: impl Fn(&Run) -> bool) -> bool {
        let mut found = false;
        self.for_each_run(&mut |_, run| found |= test(run));
        found
    }
}

#[derive(Clone)]
pub(crate) enum Action {
    Run(Run),
    Group(Group, Vec<Step>),
}

#[derive(Clone)]
pub(crate) struct Run {
    /// The index of the pass, conversion or analysis in the registry.
    pub entry: usize,
    pub outline: Outline,
    pub options: Vec<(String, String)>,
    pub reason: Reason,
    /// Whether bisecting may skip it.
    pub optional: bool,
    /// Whether it is a conversion that may [decline](crate::Conversion::accepts) a function.
    pub may_decline: bool,
    /// The function analyses that may have to be computed for it.
    pub computes: Vec<usize>,
    /// The analyses that it requires, and those that they do.
    pub uses: Vec<usize>,
    /// The analyses that it reads of its callees.
    pub of_callees: Vec<usize>,
    /// The analyses that its declaration makes stale by way of other declarations.
    pub spoils: Vec<TypeId>,
}

/// Why a run is in the schedule.
#[derive(Clone, Copy)]
pub(crate) enum Reason {
    Asked,
    RequiredBy(&'static str),
    ScheduledBefore(&'static str),
    FormFor(&'static str),
    LeavesGroup(&'static str),
    FinalForm,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Group {
    Functions,
    CalleesFirst,
    /// Over the parts at the level with this index in the registry.
    Parts(usize),
    Repeat(Rounds),
}

/// How often a `repeat` group runs its steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Rounds {
    pub max: usize,
    pub by: Trigger,
}

/// What calls for another round.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trigger {
    AnyStep,
    LastStep,
    /// A function has gained a direct call. The round is for such functions alone.
    Calls,
}

impl Trigger {
    pub const FLAGS: [(&'static str, Trigger); 2] = [("by-last", Trigger::LastStep), ("by-calls", Trigger::Calls)];
}

impl Rounds {
    /// Has `run` run the steps round by round, and returns whether any changed something.
    pub fn repeat<E>(self, steps: &[Step], mut run: impl FnMut(&[Step]) -> Result<bool, E>) -> Result<bool, E> {
        let (leading, deciding) =
            steps.split_at(if self.by == Trigger::LastStep { steps.len().saturating_sub(1) } else { 0 });
        let mut changed = false;
        for _ in 0..self.max {
            changed |= run(leading)?;
            if !run(deciding)? {
                break;
            }
            changed = true;
        }
        Ok(changed)
    }
}

impl Group {
    pub const FUNCTIONS: &'static str = "function";
    pub const CALLEES_FIRST: &'static str = "callees-first";
    pub const REPEAT: &'static str = "repeat";

    pub fn name<M>(self, registry: &Registry<M>) -> &'static str {
        match self {
            Group::Functions => Self::FUNCTIONS,
            Group::CalleesFirst => Self::CALLEES_FIRST,
            Group::Parts(level) => registry.levels[level].name,
            Group::Repeat(_) => Self::REPEAT,
        }
    }
}
