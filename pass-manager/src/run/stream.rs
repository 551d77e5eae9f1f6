//! Reads each unit just before its passes, so that a thread has only a few in their early forms at a time.
//!
//! A unit *flows* through the schedule's first batch as soon as it is read. If a pass that only removes what is not
//! reached comes next, a unit that is known to be reached flows on through the batch after that. Until the pass has
//! run, a stand-in with the unit's references keeps its place. Units that cannot flow take the same steps afterwards, in
//! the usual way. So the same runs are made as without a supply, in another order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Mutex;
use std::{mem, slice};

use rayon::Scope;

use super::batch::{Crew, PerThread, Threads, UNPOISONED};
use super::worker::Batch;
use super::{Probe, RunOptions, Runner};
use crate::context::Environment;
use crate::error::Fault;
use crate::program::Unit;
use crate::schedule::{Action, Group, Step};
use crate::supply::{Absent, AnySupply, Reach, Reader};
use crate::{Failure, Program, Registry, Schedule, targets};

/// What spans and failures call the work of a supply.
const READ: &str = "read";

/// A thread takes units in *lots*, pass by pass, until a lot has this many or this size. One function after the other
/// would run all of the compiler's code for each, which the processor's caches and predictors do not hold.
const LOT_UNITS: usize = 32;
const LOT_SIZE: usize = 4096;

/// The start of a schedule that a unit can take alone.
struct Course<'s, M> {
    /// No step, a batch, or two batches with a module pass between them.
    steps: &'s [Step],
    /// What that pass keeps.
    reach: Option<&'s Reach<M>>,
}

impl<M: Sync + 'static> Schedule<M> {
    /// Whether [`run_supplied`](Self::run_supplied) takes each unit to the end of the schedule as soon as it is read.
    /// It does not if `options` print, verify or bisect, since those go step by step through the module.
    pub fn streams(&self, options: &RunOptions) -> bool {
        (1..=self.course(&Probe::new(options)).steps.len()).contains(&self.steps.len())
    }

    fn course(&self, probe: &Probe<'_>) -> Course<'_, M> {
        let flows = |step: &Step| matches!(step.action, Action::Group(Group::Functions, _)) && !self.reads_module(step);
        let reach = |step: &Step| match &step.action {
            Action::Run(run) => self.registry.entries[run.entry].reach.as_ref(),
            Action::Group(..) => None,
        };
        let (length, reach) = match &self.steps[..] {
            _ if probe.is_watching || probe.options.bisect.is_some() => (0, None),
            [first, pass, second, ..] if flows(first) && flows(second) && reach(pass).is_some() => (3, reach(pass)),
            [first, ..] if flows(first) => (1, None),
            _ => (0, None),
        };
        Course { steps: &self.steps[..length], reach }
    }
}

/// What the units that flowed have come to.
struct Ahead<M> {
    changed: bool,
    /// With `None` for one that failed in the second batch.
    units: Vec<(usize, Option<Unit<M>>)>,
    /// Those of the second batch, which count only if the schedule gets that far.
    failures: Vec<Failure>,
}

impl<M: Sync + 'static> Runner<'_, M> {
    /// Like `whole_schedule`, for a program that lacks some of its units.
    pub(super) fn supplied(&mut self, supply: &dyn AnySupply<M>) -> Option<bool> {
        let schedule = self.schedule;
        let course = schedule.course(&self.probe);
        let Ahead { mut changed, units, failures } = self.flow(&course, supply);
        let held_back = supply.finish(&mut self.program.shared);
        for (index, body) in
            held_back.map_err(|cause| self.failures = vec![Fault::from(cause).of(READ, None, None)]).ok()?
        {
            self.program.units[index].as_mut().expect("a supply gives only what was promised").body = body;
        }
        let stayed = |program: &Program<M>| program.units.iter().flatten().filter(|unit| !unit.is_absent()).count();
        let stand_ins = self.program.indices().count() - stayed(self.program);
        assert!(stand_ins == units.len(), "the supply has not given all that was promised");
        if course.steps.is_empty() {
            return self.whole_schedule();
        }

        for step in course.steps {
            if matches!(step.action, Action::Run(_)) || stayed(self.program) > 0 {
                changed |= self.steps(slice::from_ref(step))?;
            }
        }
        let is_kept = |failure: &Failure| failure.unit.as_ref().is_none_or(|it| self.program.unit(it.0).is_some());
        self.failures.extend(failures.into_iter().filter(is_kept));
        for (index, unit) in units {
            self.program.units[index] = self.program.units[index].take().and(unit);
        }
        Some(changed | self.steps(&schedule.steps[course.steps.len()..])?)
    }

    /// Asks the supply for every unit, and takes those that can along the course.
    fn flow(&mut self, course: &Course<'_, M>, supply: &dyn AnySupply<M>) -> Ahead<M> {
        let (registry, probe) = (&self.schedule.registry, &self.probe);
        let step = course.steps.first().map(|step| step.number);
        let span = tracing::info_span!(target: targets::SPAN, "batch", name = Group::FUNCTIONS, step).entered();
        let Program { shared, settings, units, cache } = &mut *self.program;
        let batches = [0, 2].map(|at| Batch {
            environment: Environment { registry, shared, settings, module_cache: cache, probe: Some(probe) },
            probe,
            steps: match course.steps.get(at) {
                Some(Step { action: Action::Group(_, steps), .. }) => steps,
                _ => &[],
            },
            step_count: self.schedule.step_count,
            of_callees: Vec::new(),
        });
        let stream = Stream {
            registry,
            shared,
            supply,
            step,
            reach: course.reach,
            threads: &self.threads,
            readers: PerThread::new(&self.threads),
            crews: batches.each_ref().map(|batch| Crew::new(batch, &self.threads, span.clone())),
            state: Mutex::new(State { units, is_asked: Vec::new(), queue: BinaryHeap::new(), ahead: Vec::new() }),
        };
        let all = || (0..stream.state().units.len()).collect();
        if !course.steps.is_empty() {
            stream.drain(course.reach.map_or_else(all, |reach| (reach.roots)(shared)), true);
        }
        stream.drain(all(), false);

        let units = stream.state.into_inner().expect(UNPOISONED).ahead;
        let [first, second] = stream.crews.map(Crew::dismiss);
        self.failures.extend(first.failures);
        Ahead { changed: first.changed || second.changed, units, failures: second.failures }
    }
}

struct Stream<'a, M> {
    registry: &'a Registry<M>,
    shared: &'a M,
    supply: &'a dyn AnySupply<M>,
    /// The number of the first batch.
    step: Option<usize>,
    reach: Option<&'a Reach<M>>,
    threads: &'a Threads,
    readers: PerThread<Reader<'a>>,
    crews: [Crew<'a, M>; 2],
    state: Mutex<State<'a, M>>,
}

struct State<'a, M> {
    units: &'a mut [Option<Unit<M>>],
    /// By index: whether it has been queued, or followed if it has no unit.
    is_asked: Vec<bool>,
    /// Sizes and indices.
    queue: BinaryHeap<(usize, Reverse<usize>)>,
    ahead: Vec<(usize, Option<Unit<M>>)>,
}

impl<'a, M: Sync + 'static> Stream<'a, M> {
    fn state(&self) -> std::sync::MutexGuard<'_, State<'a, M>> {
        self.state.lock().expect(UNPOISONED)
    }

    /// Reads the units at `indices`. If they are to flow, so do all that they turn out to reach.
    fn drain(&self, indices: Vec<usize>, flows: bool) {
        let queued = self.enqueue(&mut self.state(), indices);
        if self.threads.count() == 1 {
            while self.take_lot(flows).is_some() {}
        } else if queued > 0 {
            self.threads.scope(|scope| self.spawn(scope, queued, flows));
        }
    }

    /// There is a job for each unit, though most find that another's lot has taken it.
    fn spawn<'s>(&'s self, scope: &Scope<'s>, jobs: usize, flows: bool) {
        for _ in 0..jobs {
            scope.spawn(move |scope| self.spawn(scope, self.take_lot(flows).unwrap_or(0), flows));
        }
    }

    /// Queues the units at these indices and those that the shared data leads to, and says how many were new.
    fn enqueue(&self, state: &mut State<'_, M>, mut indices: Vec<usize>) -> usize {
        let before = state.queue.len();
        while let Some(index) = indices.pop() {
            state.is_asked.resize(state.is_asked.len().max(index + 1), false);
            if mem::replace(&mut state.is_asked[index], true) {
                continue;
            }
            self.reach.inspect(|reach| (reach.references)(self.shared, index, &mut indices));
            if let Some(Some(unit)) = state.units.get(index) {
                // Largest first, so that no thread is left alone with a large function at the end.
                let size = if self.threads.count() == 1 { 0 } else { self.registry.size_of(&*unit.body) };
                state.queue.push((size, Reverse(index)));
            }
        }
        state.queue.len() - before
    }

    /// Takes some units from the queue as far as they can go, and says how many others that has queued.
    fn take_lot(&self, flows: bool) -> Option<usize> {
        let (mut lot, mut staying) = (Some(self.next_lot()).filter(|lot| !lot.is_empty())?, Vec::new());
        self.crews[0].work(|worker| {
            staying.extend(
                lot.extract_if(.., |(index, slot)| {
                    !(slot.as_mut().is_some_and(|unit| self.read(*index, unit)) && flows)
                }),
            );
            worker.run_abreast(&mut lot);
        });
        lot.retain(|(_, slot)| slot.is_some());

        let mut reached = Vec::new();
        for (index, unit) in lot.iter().filter_map(|(index, slot)| Some((*index, slot.as_ref()?))) {
            let references = self.reach.map_or(Vec::new(), |_| self.registry.references_of(unit).to_vec());
            reached.extend(&references);
            let stand_in = Absent { size: self.registry.size_of_unit(unit), references };
            staying.push((index, Some(Unit::new(&unit.name, stand_in))));
        }
        if self.reach.is_some() {
            self.crews[1].work(|worker| worker.run_abreast(&mut lot));
        }

        let mut state = self.state();
        staying.into_iter().for_each(|(index, slot)| state.units[index] = slot);
        state.ahead.extend(lot);
        Some(self.enqueue(&mut state, reached))
    }

    /// One large unit or several small ones, and no more than a thread's share of those that are queued.
    fn next_lot(&self) -> Vec<(usize, Option<Unit<M>>)> {
        let (State { units, queue, .. }, mut lot, mut size) = (&mut *self.state(), Vec::new(), 0);
        let most = queue.len().div_ceil(self.threads.count()).min(LOT_UNITS);
        while lot.len() < most
            && size < LOT_SIZE
            && let Some((_, Reverse(index))) = queue.pop()
        {
            size += units[index].as_ref().map_or(0, |unit| self.registry.size_of(&*unit.body));
            lot.push((index, units[index].take()));
        }
        lot
    }

    /// Says whether the unit has its body now.
    fn read(&self, index: usize, unit: &mut Unit<M>) -> bool {
        if !unit.is_absent() {
            return true;
        }
        let (step, function) = (self.step, &*unit.name);
        let _span = tracing::info_span!(target: targets::SPAN, "pass", name = READ, step, function).entered();
        let body = self.readers.with(|| self.supply.reader(), |read| read(index));
        body.map(|body| unit.body = body).is_some()
    }
}
