//! Takes one function at a time through the steps of a batch. This is the hot path.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;

use super::call_graph::CallGraph;
use super::callees::{Callees, Search};
use super::probe::Probe;
use crate::context::Environment;
use crate::entry::{Entry, Kind, Outline};
use crate::error::Fault;
use crate::form::Body;
use crate::instance::UnitInstance;
use crate::program::{Known, Unit};
use crate::schedule::{Action, Group, Run, Step};
use crate::{Changed, Context, Failure, PassOptions, Task, targets};

/// What the workers of a batch share.
pub(super) struct Batch<'a, M> {
    pub environment: Environment<'a, M>,
    pub probe: &'a Probe<'a>,
    pub steps: &'a [Step],
    pub step_count: usize,
    /// The analyses to compute for a finished unit's callers.
    pub of_callees: Vec<&'a Entry<M>>,
}

pub(super) struct Worker<'a, M> {
    passes: Passes<'a, M>,
    search: RefCell<Search>,
}

/// What workers did in a batch.
#[derive(Default)]
pub(super) struct Report {
    pub changed: bool,
    /// The module analyses that its runs made stale, and those whose dependants they made stale.
    pub spoiled: Vec<TypeId>,
    pub updated: Vec<TypeId>,
    pub failures: Vec<Failure>,
}

impl Report {
    pub fn add(&mut self, other: &mut Report) {
        self.changed |= other.changed;
        self.spoiled.append(&mut other.spoiled);
        self.updated.append(&mut other.updated);
        self.failures.append(&mut other.failures);
    }
}

struct Passes<'a, M> {
    batch: &'a Batch<'a, M>,
    /// By step number, each made when first needed.
    instances: Vec<Option<Box<dyn UnitInstance<M>>>>,
    /// The name and the step of the pass to blame for a fault.
    current: (&'static str, Option<usize>),
    report: Report,
}

/// The function or part that steps run on.
struct Target<'t, M> {
    index: usize,
    unit: &'t mut Unit<M>,
    callees: Option<&'t Callees<'t, M>>,
    part: Option<&'t dyn Any>,
    part_removed: bool,
}

impl<M> Target<'_, M> {
    /// It is in the form that the schedule expects, unless a conversion has declined it.
    fn is_in(&self, form: Option<TypeId>) -> bool {
        form.is_none_or(|form| (*self.unit.body).type_id() == form)
    }

    fn open<'c>(
        &'c mut self,
        environment: &'c Environment<'c, M>,
        pass: &'static str,
    ) -> (&'c mut Box<Body>, Context<'c, M>) {
        let Target { index, callees, part, .. } = *self;
        let Unit { name, body, cache, .. } = &mut *self.unit;
        (body, Context { environment, pass, index, name, cache, callees, part, part_removed: false })
    }
}

impl<'a, M: 'static> Worker<'a, M> {
    pub fn new(batch: &'a Batch<'a, M>) -> Self {
        let instances = (0..batch.step_count).map(|_| None).collect();
        Worker {
            passes: Passes { batch, instances, current: ("", None), report: Report::default() },
            search: RefCell::default(),
        }
    }

    /// Runs the batch on the unit in `slot`, and empties the slot if a pass fails.
    pub fn run_unit(
        &mut self,
        index: usize,
        slot: &mut Option<Unit<M>>,
        walk: Option<(&CallGraph, &[OnceLock<Unit<M>>])>,
    ) {
        self.run_steps(0..self.passes.batch.steps.len(), index, slot, walk);
    }

    /// The same for several units, which all take one step before any takes the next.
    pub fn run_abreast(&mut self, units: &mut [(usize, Option<Unit<M>>)]) {
        for step in 0..self.passes.batch.steps.len() {
            units.iter_mut().for_each(|(index, slot)| self.run_steps(step..step + 1, *index, slot, None));
        }
    }

    fn run_steps(
        &mut self,
        steps: Range<usize>,
        index: usize,
        slot: &mut Option<Unit<M>>,
        walk: Option<(&CallGraph, &[OnceLock<Unit<M>>])>,
    ) {
        let Some(unit) = slot else { return };
        unit.known = Known::default();
        let passes = &mut self.passes;
        let callees = walk.map(|(graph, finished)| Callees { graph, finished, own: index, search: &self.search });
        let mut target = Target { index, unit, callees: callees.as_ref(), part: None, part_removed: false };
        let outcome = Fault::catch(|| {
            passes.report.changed |= passes.steps(&passes.batch.steps[steps.clone()], &mut target)?;
            if steps.end < passes.batch.steps.len() {
                return Ok(());
            }
            if walk.is_some_and(|(graph, _)| !graph.needed_by[index].is_empty()) {
                passes.batch.of_callees.iter().for_each(|analysis| passes.compute(analysis, &mut target));
            }
            // The module's steps run on one thread, and would find the function gone from the processor's caches.
            passes.batch.environment.registry.survey(target.unit);
            Ok(())
        });
        if let Err(fault) = outcome {
            let (pass, step) = passes.current;
            passes.report.failures.push(fault.of(pass, step, Some((index, &unit.name))));
            *slot = None;
            // Their scratch state may be half way through the lost function.
            passes.instances.fill_with(|| None);
        }
    }

    pub fn finish(&mut self) -> &mut Report {
        let Passes { batch, instances, report, .. } = &mut self.passes;
        for step in batch.steps {
            step.for_each_run(&mut |step, run| {
                let Some(instance) = &mut instances[step.number] else { return };
                let finalized = Fault::catch(|| Ok(instance.finalize(batch.environment.shared)?));
                if let Err(fault) = finalized {
                    report.failures.push(fault.of(run.outline.name, Some(step.number), None));
                }
            });
        }
        report
    }
}

impl<M: 'static> Passes<'_, M> {
    /// Says whether a pass changed anything. Conversions do not count, or no repetition would end.
    fn steps(&mut self, steps: &[Step], target: &mut Target<'_, M>) -> Result<bool, Fault> {
        let entries = &self.batch.environment.registry.entries;
        let is_observed = self.batch.probe.is_watching || targets::may_be_heard();
        let mut changed = false;
        for step in steps {
            changed |= match &step.action {
                Action::Run(run) if is_observed => self.run_observed(step.number, run, target)?,
                Action::Run(run) => self.run::<false>(step.number, run, target)?,
                Action::Group(Group::Repeat(rounds), steps) => rounds
                    .repeat(steps, |steps| if target.part_removed { Ok(false) } else { self.steps(steps, target) })?,
                Action::Group(Group::Parts(level), steps) => self.parts(*level, steps, target)?,
                Action::Group(..) => unreachable!("batches of functions do not nest"),
            };
            for key in step.frees.iter().filter_map(|&entry| entries[entry].kind.key()) {
                target.unit.cache.free(key.id);
            }
            if target.part_removed {
                break;
            }
        }
        Ok(changed)
    }

    fn parts(&mut self, level: usize, steps: &[Step], outer: &mut Target<'_, M>) -> Result<bool, Fault> {
        let environment = &self.batch.environment;
        let level = &environment.registry.levels[level];
        if !outer.is_in(Some(level.form)) {
            return Ok(false);
        }
        self.current = (level.name, None);
        let (body, mut cx) = outer.open(environment, level.name);
        let parts = (level.parts)(&**body, &mut cx);
        let mut changed = false;
        for part in (0..).map(|index| parts.part(index)).take_while(Option::is_some) {
            let (index, callees) = (outer.index, outer.callees);
            changed |=
                self.steps(steps, &mut Target { index, unit: outer.unit, callees, part, part_removed: false })?;
        }
        Ok(changed)
    }

    fn compute(&mut self, entry: &Entry<M>, target: &mut Target<'_, M>) {
        if let Kind::Analysis(_, compute) = entry.kind
            && target.is_in(entry.form)
        {
            self.current = (entry.name, None);
            let (body, mut cx) = target.open(&self.batch.environment, entry.name);
            compute(&**body, &mut cx);
        }
    }

    #[cold]
    #[inline(never)]
    fn run_observed(&mut self, step: usize, run: &Run, target: &mut Target<'_, M>) -> Result<bool, Fault> {
        self.run::<true>(step, run, target)
    }

    /// A pass drives this code out of the processor's caches, so the copy for when nobody looks is kept short.
    fn run<const OBSERVED: bool>(&mut self, step: usize, run: &Run, target: &mut Target<'_, M>) -> Result<bool, Fault> {
        let Batch { environment, probe, .. } = self.batch;
        let entry = &environment.registry.entries[run.entry];
        let Outline { name, form, is_analysis, converts_to } = run.outline;
        if is_analysis {
            self.compute(entry, target);
            return Ok(false);
        }
        if !target.is_in(form) || run.optional && !(target.unit.optimize && probe.allows(name, Some(&target.unit.name)))
        {
            return Ok(false);
        }
        self.current = (name, Some(step));
        let instance = match &mut self.instances[step] {
            Some(instance) => instance,
            vacant => vacant.insert(instantiate(entry, run, environment.shared)?),
        };

        let (body, mut cx) = target.open(environment, name);
        let before = (OBSERVED && probe.is_watching).then(|| probe.before(&**body, &cx));
        let span = OBSERVED.then(|| {
            let span = tracing::info_span!(target: targets::SPAN, "pass", name, step, function = cx.name);
            let span = span.entered();
            targets::started(|| environment.registry.size_of(&**body));
            span
        });
        let outcome = cx.activity(Task::Pass).during(|| {
            let is_accepted = !run.may_decline || instance.accepts(&**body, &mut cx);
            is_accepted.then(|| instance.run(body, &mut cx)).transpose()
        })?;
        if OBSERVED {
            targets::finished(outcome.unwrap_or(Changed::Nothing), || environment.registry.size_of(&**body));
        }
        let Some(changed) = outcome else { return Ok(false) };

        let effects = &entry.declaration.effects;
        if converts_to.is_some() {
            cx.cache.clear();
        } else if changed != Changed::Nothing && !cx.cache.is_empty() {
            cx.cache.invalidate(effects, changed, &run.spoils);
        }
        drop(span);

        if let Some(before) = before {
            probe.after(&**body, &mut cx, before, changed)?;
            if probe.options.verify_each {
                cx.activity(Task::Verifier)
                    .during(|| instance.verify(&**body, &mut cx))
                    .map_err(Fault::verification)?;
            }
        }
        target.part_removed = cx.part_removed && target.part.is_some();

        if changed != Changed::Nothing {
            let Report { spoiled, updated, .. } = &mut self.report;
            for key in environment.module_cache.keys() {
                let kept = || converts_to.map_or_else(|| effects.keeps(key, changed), |to| key.survives_conversion(to));
                note(spoiled, key.id, || !kept() || run.spoils.contains(&key.id));
                note(updated, key.id, || effects.updates(key, changed));
            }
        }
        if converts_to.is_some() {
            target.unit.route.push(environment.registry.form_of(&*target.unit.body).name);
        }
        Ok(changed != Changed::Nothing && converts_to.is_none())
    }
}

/// Apart from [`Passes::run`], which needs it for the first function alone.
#[inline(never)]
fn instantiate<M>(entry: &Entry<M>, run: &Run, shared: &M) -> Result<Box<dyn UnitInstance<M>>, Fault> {
    let (Kind::Pass(make) | Kind::Conversion(make, _)) = &entry.kind else {
        unreachable!("a batch has no step on the module")
    };
    let mut instance = make();
    instance.configure(&mut PassOptions::new(&run.options))?;
    instance.initialize(shared)?;
    Ok(instance)
}

fn note(set: &mut Vec<TypeId>, id: TypeId, belongs: impl FnOnce() -> bool) {
    if !set.contains(&id) && belongs() {
        set.push(id);
    }
}
