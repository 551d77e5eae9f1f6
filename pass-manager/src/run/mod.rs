//! Runs a schedule. This file has the module level; `batch` spreads functions over threads, `worker` takes one
//! function through a batch, and `stream` reads functions as they are needed.

mod batch;
mod call_graph;
mod callees;
mod nested;
mod probe;
mod requeue;
mod selection;
mod stream;
mod worker;

pub(crate) use callees::Callees;
pub(crate) use probe::Probe;
pub use selection::split_run;

use std::any::TypeId;
use std::ops::Range;

use rayon::prelude::*;

use crate::entry::{Entry, Kind};
use crate::error::Fault;
use crate::instance::ModuleInstance;
use crate::schedule::{Action, Group, Rounds, Run, Step, Trigger};
use crate::{Activity, Changed, Failure, PassOptions, Program, Remark, RunError, Schedule, Supply, Task, targets};

/// How to run a schedule. Nothing here but `bisect` affects the result.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// 1 keeps all work on the calling thread and starts no other. 0 uses the current rayon pool.
    pub threads: usize,
    /// After each run: the form's verifier, the pass's own, and a check of all that the pass claims to have kept.
    pub verify_each: bool,
    /// The passes whose input goes into a [`targets::IR`] event. `all` names every pass, and `PASS:N` only the Nth
    /// run on each function.
    pub print_before: Vec<String>,
    /// The passes whose output goes into a [`targets::IR`] event, named in the same way.
    pub print_after: Vec<String>,
    /// Whether those two print the whole module. The run then keeps to one thread, so that the rest stands still.
    pub print_module: bool,
    /// Whether [`targets::INPUT`] events give what each run is about to work on.
    pub inputs: bool,
    /// Whether [`targets::IR`] events give each function once, and then a diff for each run that changes its text.
    pub print_changed: bool,
    /// Whether a [`targets::SNAPSHOT`] event gives each function at the start and after each run.
    pub snapshots: bool,
    /// The names of the functions to print. None stands for all.
    pub only: Vec<String>,
    /// Skips the optional runs after this many. Runs are numbered from 1, on one thread so that numbers are stable.
    pub bisect: Option<usize>,
}

impl<M: Sync + 'static> Schedule<M> {
    /// Runs the schedule on all of `program`, and says whether a pass changed anything. Conversions do not count.
    ///
    /// A function on which a pass fails or panics is removed. The others go on up to the next step that needs the
    /// whole module, so that their failures are reported too.
    ///
    /// # Panics
    /// If a unit is not in the form that the schedule starts from.
    pub fn run(&self, program: &mut Program<M>, options: &RunOptions) -> Result<bool, RunError> {
        self.run_on(program, None, options, |runner| runner.whole_schedule())
    }

    /// Like [`run`](Self::run), with the same runs and the same result, for a program with [promised](Program::promise)
    /// units. If the schedule [streams](Self::streams), a thread reads up to 32 units, and finishes those before it reads more.
    /// The exceptions wait in memory: units that the supply holds back, and those that no other is known to reach.
    ///
    /// # Panics
    /// If the supply does not give all that was promised, in the form that the schedule starts from.
    pub fn run_supplied<S: Supply<M>>(
        &self,
        program: &mut Program<M>,
        supply: &S,
        options: &RunOptions,
    ) -> Result<bool, RunError> {
        assert!(TypeId::of::<S::Form>() == self.from, "the supply is not of the schedule's first form");
        self.run_on(program, None, options, |runner| runner.supplied(supply))
    }

    /// Runs the schedule on the unit at `index` alone, on the calling thread, as a JIT would. Module passes are left
    /// out, no callee is ever finished, and the other units are not touched. A module analysis still reads them all.
    ///
    /// # Panics
    /// If there is no such unit, or it is not in the form that the schedule starts from.
    pub fn run_function(&self, program: &mut Program<M>, index: usize, options: &RunOptions) -> Result<bool, RunError> {
        assert!(program.unit(index).is_some(), "there is no unit {index}");
        self.run_on(program, Some(index), options, |runner| runner.whole_schedule())
    }

    fn run_on(
        &self,
        program: &mut Program<M>,
        only: Option<usize>,
        options: &RunOptions,
        run: impl FnOnce(&mut Runner<'_, M>) -> Option<bool>,
    ) -> Result<bool, RunError> {
        let serial = options.threads == 1 || options.bisect.is_some() || options.print_module || only.is_some();
        let threads =
            batch::Threads::new(if serial || program.indices().nth(1).is_none() { 1 } else { options.threads });
        let mut runner =
            Runner { schedule: self, program, only, threads, probe: Probe::new(options), failures: Vec::new() };
        let changed = run(&mut runner);

        let selected = runner.selected();
        let Runner { program, mut failures, .. } = runner;
        // The caller may change anything before the next run.
        program.cache.clear();
        program.units[selected].iter_mut().flatten().for_each(|unit| unit.cache.clear());
        failures.sort_by_key(|failure| failure.unit.as_ref().map(|&(index, _)| index));
        if failures.is_empty() { Ok(changed == Some(true)) } else { Err(RunError { failures }) }
    }

    /// Whether a run in a batch uses a module analysis.
    fn reads_module(&self, batch: &Step) -> bool {
        batch.any_run(|run| run.uses.iter().any(|&entry| self.registry.entries[entry].kind.is_module_level()))
    }
}

struct Runner<'a, M> {
    schedule: &'a Schedule<M>,
    program: &'a mut Program<M>,
    /// The one unit to run on, if not all.
    only: Option<usize>,
    threads: batch::Threads,
    probe: Probe<'a>,
    failures: Vec<Failure>,
}

impl<M: Sync + 'static> Runner<'_, M> {
    fn selected(&self) -> Range<usize> {
        self.only.map_or(0..self.program.units.len(), |index| index..index + 1)
    }

    fn whole_schedule(&mut self) -> Option<bool> {
        let (schedule, selected) = (self.schedule, self.selected());
        for unit in self.program.units[selected.clone()].iter().flatten() {
            assert!((*unit.body).type_id() == schedule.from, "`{}` is not in the schedule's first form", unit.name);
        }
        self.failures = self.probe.start(&schedule.registry, self.program, selected);
        self.steps(&schedule.steps)
    }

    /// Says whether a pass changed anything, or `None` if the run cannot go on.
    fn steps(&mut self, steps: &[Step]) -> Option<bool> {
        let mut changed = false;
        for step in steps {
            changed |= match &step.action {
                Action::Run(run) => self.module_step(step, run)?,
                Action::Group(Group::Repeat(Rounds { max, by: Trigger::Calls }), steps) => {
                    self.repeat_by_calls(*max, steps)?
                }
                Action::Group(Group::Repeat(rounds), steps) => {
                    rounds.repeat(steps, |steps| self.steps(steps).ok_or(())).ok()?
                }
                Action::Group(Group::Functions, steps) if self.goes_form_by_form(step) => {
                    self.form_by_form(step, steps)?
                }
                Action::Group(group, steps) => self.batch(step, *group, steps)?,
            };
            for key in step.frees.iter().filter_map(|&entry| self.schedule.registry.entries[entry].kind.key()) {
                self.program.cache.free(key.id);
                self.program.units.iter_mut().flatten().for_each(|unit| unit.cache.free(key.id));
            }
        }
        Some(changed)
    }

    /// Whether a batch is to pause at its conversions, so that prints of the module find all functions in one form.
    /// It cannot if that would renumber a bisection, or change what a pass sees of a module analysis.
    fn goes_form_by_form(&self, batch: &Step) -> bool {
        let RunOptions { print_module, bisect, .. } = self.probe.options;
        *print_module && bisect.is_none() && self.only.is_none() && !self.schedule.reads_module(batch)
    }

    fn form_by_form(&mut self, batch: &Step, steps: &[Step]) -> Option<bool> {
        let registry = &self.schedule.registry;
        let conversion = |step: &Step| match &step.action {
            Action::Run(run) => Some(&registry.entries[run.entry]).filter(|it| matches!(it.kind, Kind::Conversion(..))),
            Action::Group(..) => None,
        };
        let mut changed = false;
        for stretch in steps.chunk_by(|first, second| conversion(first).or(conversion(second)).is_none()) {
            let converted_by = conversion(&stretch[0]).map(|entry| entry.name);
            converted_by.inspect(|name| self.probe.before_all(registry, self.program, name));
            changed |= self.batch(batch, Group::Functions, stretch)?;
            converted_by.inspect(|name| self.probe.after_all(registry, self.program, name));
        }
        Some(changed)
    }

    fn module_step(&mut self, step: &Step, run: &Run) -> Option<bool> {
        let entry = &self.schedule.registry.entries[run.entry];
        let Kind::ModulePass(make) = &entry.kind else { return self.module_analysis(run.entry).map(|()| false) };
        if self.only.is_some() || (run.optional && !self.probe.allows(entry.name, None)) {
            return Some(false);
        }
        if entry.form.is_some_and(|form| !self.program.has_form(form)) {
            let why = "it is left out, since a function has stayed in another form";
            targets::remark(Remark::Missed, entry.name, None, targets::Details::default(), &why);
            return Some(false);
        }
        self.on_module(entry.name, Some(step.number), |it| it.module_pass(step, run, entry, &mut *make()))
    }

    fn module_analysis(&mut self, entry: usize) -> Option<()> {
        let registry = &self.schedule.registry;
        let Entry { name, kind: Kind::ModuleAnalysis(_, compute), .. } = &registry.entries[entry] else {
            return Some(());
        };
        self.on_module(name, None, |it| {
            compute(registry, it.program);
            Ok(())
        })
    }

    /// Does `work` that needs the whole module, unless a function has been lost.
    fn on_module<T>(
        &mut self,
        pass: &'static str,
        step: Option<usize>,
        work: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Option<T> {
        if !self.failures.is_empty() {
            return None;
        }
        Fault::catch(|| work(self)).map_err(|fault| self.failures.push(fault.of(pass, step, None))).ok()
    }

    fn module_pass(
        &mut self,
        step: &Step,
        run: &Run,
        entry: &Entry<M>,
        pass: &mut dyn ModuleInstance<M>,
    ) -> Result<bool, Fault> {
        let (registry, program) = (&self.schedule.registry, &mut *self.program);
        pass.configure(&mut PassOptions::new(&run.options))?;
        pass.initialize(&program.shared)?;
        let before = self.probe.before_module(registry, program, entry.name);

        let span = tracing::info_span!(target: targets::SPAN, "pass", name = entry.name, step = step.number);
        let span = span.entered();
        let size =
            |program: &Program<M>| program.units.iter().flatten().map(|unit| registry.size_of(&*unit.body)).sum();
        targets::started(|| size(program));
        let activity = |task| Activity { pass: entry.name, unit: None, task };
        let changed = activity(Task::Pass).during(|| pass.run(entry.name, registry, program))?;
        targets::finished(changed, || size(program));
        if changed != Changed::Nothing {
            let effects = &entry.declaration.effects;
            program.cache.invalidate(effects, changed, &run.spoils);
            program.units.iter_mut().flatten().for_each(|unit| unit.cache.invalidate(effects, changed, &run.spoils));
        }
        if changed != Changed::Nothing && self.threads.count() > 1 {
            let units = &program.units;
            self.threads.scope(|_| units.par_iter().flatten().for_each(|unit| registry.survey(unit)));
        }
        drop(span);

        self.probe.after_module(registry, program, entry.name, before, changed)?;
        if self.probe.options.verify_each {
            let verify =
                || (registry.verify_shared)(&program.shared).and_then(|()| pass.verify(entry.name, registry, program));
            activity(Task::Verifier).during(verify).map_err(Fault::verification)?;
        }
        pass.finalize(&program.shared)?;
        Ok(changed != Changed::Nothing)
    }
}
