//! Spreads the functions of one batch over threads.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};

use rayon::slice::ParallelSliceMut;
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};
use smallvec::SmallVec;
use tracing::{Dispatch, Span};

use super::Runner;
use super::call_graph::CallGraph;
use super::worker::{Batch, Report, Worker};
use crate::context::Environment;
use crate::error::Fault;
use crate::program::Unit;
use crate::schedule::{Group, Step};
use crate::{Program, Registry, targets};

pub(super) enum Threads {
    One,
    CurrentPool,
    Own(ThreadPool),
}

impl Threads {
    pub fn new(count: usize) -> Self {
        match count {
            1 => Threads::One,
            0 => Threads::CurrentPool,
            _ if rayon::current_thread_index().is_some() && rayon::current_num_threads() == count => {
                Threads::CurrentPool
            }
            // The result is the same without the threads.
            _ => ThreadPoolBuilder::new().num_threads(count).build().map_or(Threads::One, Threads::Own),
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Threads::One => 1,
            Threads::CurrentPool => rayon::current_num_threads(),
            Threads::Own(pool) => pool.current_num_threads(),
        }
    }

    pub fn scope<'s>(&self, start: impl FnOnce(&Scope<'s>) + Send) {
        match self {
            Threads::Own(pool) => pool.scope(start),
            _ => rayon::scope(start),
        }
    }
}

impl<M: Sync + 'static> Runner<'_, M> {
    /// Takes every function through `steps`. Says whether a pass changed anything, or `None` if the run cannot go on.
    pub(super) fn batch(&mut self, step: &Step, group: Group, steps: &[Step]) -> Option<bool> {
        let registry = &self.schedule.registry;
        let (mut used, mut of_callees) = (Vec::new(), Vec::new());
        step.for_each_run(&mut |_, run| {
            used.extend(run.uses.iter().filter(|&&entry| registry.entries[entry].kind.is_module_level()));
            of_callees.extend(run.of_callees.iter().map(|&entry| &registry.entries[entry]));
        });
        used.into_iter().try_for_each(|entry| self.module_analysis(entry))?;

        let name = group.name(registry);
        let span = tracing::info_span!(target: targets::SPAN, "batch", name, step = step.number).entered();
        let Program { shared, settings, units, cache } = &mut *self.program;
        let environment = Environment { registry, shared, settings, module_cache: cache, probe: Some(&self.probe) };
        let step_count = self.schedule.step_count;
        let batch = Batch { environment, probe: &self.probe, steps, step_count, of_callees };
        let crew = Crew::new(&batch, &self.threads, span.clone());
        match (self.only, group) {
            (Some(index), _) => crew.work(|worker| worker.run_unit(index, &mut units[index], None)),
            (None, Group::CalleesFirst) => match Fault::catch(|| Ok(call_graph(registry, units))) {
                Ok(graph) => crew.callees_first(&graph, units),
                Err(fault) => self.failures.push(fault.of(name, None, None)),
            },
            (None, _) => crew.in_any_order(units),
        }

        let Report { changed, spoiled, updated, mut failures } = crew.dismiss();
        cache.drop_stale(|key| spoiled.contains(&key.id), |key| updated.contains(&key.id));
        self.failures.append(&mut failures);
        if changed && self.probe.options.verify_each && self.failures.is_empty() {
            // One of its passes is to blame, but the module can only be looked at once they are all done.
            self.on_module(name, None, |it| it.probe.check_module_analyses(registry, it.program))?;
        }
        Some(changed)
    }
}

fn call_graph<M: 'static>(registry: &Registry<M>, units: &[Option<Unit<M>>]) -> CallGraph {
    let references = |unit: &Unit<M>| {
        let defined =
            registry.references_of(unit).iter().filter(|&&index| units.get(index).is_some_and(Option::is_some));
        defined.map(|&index| index as u32).collect()
    };
    let references = units.iter().map(|unit| unit.as_ref().map(references).unwrap_or_default()).collect();
    CallGraph::new(references, |index| units[index as usize].as_ref().map_or(0, |unit| registry.size_of_unit(unit)))
}

/// Scratch state: one `T` for each thread, and more only if a job uses rayon itself.
pub(super) struct PerThread<T>(Vec<Mutex<SmallVec<[T; 1]>>>);

impl<T> PerThread<T> {
    pub fn new(threads: &Threads) -> Self {
        PerThread((0..threads.count()).map(|_| Mutex::default()).collect())
    }

    pub fn with<R>(&self, make: impl FnOnce() -> T, job: impl FnOnce(&mut T) -> R) -> R {
        let idle = &self.0[rayon::current_thread_index().unwrap_or(0) % self.0.len()];
        let waiting = idle.lock().expect(UNPOISONED).pop();
        let mut state = waiting.unwrap_or_else(make);
        let result = job(&mut state);
        idle.lock().expect(UNPOISONED).push(state);
        result
    }
}

/// The workers of one batch.
pub(super) struct Crew<'a, M> {
    batch: &'a Batch<'a, M>,
    threads: &'a Threads,
    workers: PerThread<Worker<'a, M>>,
    /// The caller's subscriber and span, which other threads do not inherit.
    dispatch: Dispatch,
    span: Span,
}

pub(super) const UNPOISONED: &str = "no pass runs under a lock";

impl<'a, M: Sync + 'static> Crew<'a, M> {
    pub fn new(batch: &'a Batch<'a, M>, threads: &'a Threads, span: Span) -> Self {
        let workers = PerThread::new(threads);
        Crew { batch, threads, workers, dispatch: tracing::dispatcher::get_default(Dispatch::clone), span }
    }

    fn is_alone(&self) -> bool {
        self.workers.0.len() == 1
    }

    pub fn work(&self, job: impl FnOnce(&mut Worker<'a, M>)) {
        let job = || self.workers.with(|| Worker::new(self.batch), job);
        if self.is_alone() || self.dispatch.is::<tracing::subscriber::NoSubscriber>() {
            job();
        } else {
            tracing::dispatcher::with_default(&self.dispatch, || self.span.in_scope(job));
        }
    }

    /// Finalizes the passes of each worker, and says what they all did.
    pub fn dismiss(mut self) -> Report {
        let mut total = Report::default();
        for worker in self.workers.0.iter_mut().flat_map(|idle| idle.get_mut().expect(UNPOISONED)) {
            total.add(worker.finish());
        }
        total
    }

    fn in_any_order(&self, units: &mut [Option<Unit<M>>]) {
        let units = units.iter_mut().enumerate().filter(|(_, unit)| unit.is_some());
        if self.is_alone() {
            return self.work(|worker| units.for_each(|(index, unit)| worker.run_unit(index, unit, None)));
        }
        // Largest first, so that no thread is left alone with a large function at the end.
        let registry = self.batch.environment.registry;
        let size = |unit: &Unit<M>| registry.size_of_unit(unit);
        let mut units: Vec<_> = units.collect();
        self.threads.scope(|_| units.par_sort_by_cached_key(|(_, unit)| Reverse(unit.as_ref().map(size))));
        let queue = Mutex::new(units.into_iter());
        let next = || queue.lock().expect(UNPOISONED).next();
        let drain = |worker: &mut Worker<'a, M>| {
            std::iter::from_fn(next).for_each(|(index, unit)| worker.run_unit(index, unit, None));
        };
        self.threads.scope(|scope| self.workers.0.iter().for_each(|_| scope.spawn(|_| self.work(drain))));
    }

    fn callees_first(&self, graph: &CallGraph, units: &mut [Option<Unit<M>>]) {
        let registry = self.batch.environment.registry;
        let size = |node: u32| units.get(node as usize)?.as_ref().map(|unit| registry.size_of_unit(unit));
        let urgency = if self.is_alone() { Vec::new() } else { graph.longest_chains(|node| size(node).unwrap_or(0)) };
        let walk = Walk {
            crew: self,
            urgency,
            ready: Mutex::default(),
            graph,
            waiting: units.iter_mut().map(|unit| Mutex::new(unit.take())).collect(),
            finished: units.iter().map(|_| OnceLock::new()).collect(),
            unfinished_needs: graph.needs.iter().map(|needs| AtomicU32::new(needs.len() as u32)).collect(),
        };
        if self.is_alone() {
            self.work(|worker| graph.order.iter().for_each(|&node| walk.run(worker, node)));
        } else {
            let leaves = graph.order.iter().filter(|&&node| graph.needs[node as usize].is_empty());
            self.threads.scope(|scope| leaves.for_each(|&node| walk.start(scope, node)));
        }
        units.iter_mut().zip(walk.finished).for_each(|(unit, finished)| *unit = finished.into_inner());
    }
}

/// A callees-first batch under way. A unit moves from `waiting` to its worker and then to `finished`.
struct Walk<'w, 'a, M> {
    crew: &'w Crew<'a, M>,
    graph: &'w CallGraph,
    waiting: Vec<Mutex<Option<Unit<M>>>>,
    finished: Vec<OnceLock<Unit<M>>>,
    unfinished_needs: Vec<AtomicU32>,
    /// By node. The longest chain of callers goes first, so that no thread is left alone with it at the end.
    urgency: Vec<usize>,
    /// The nodes that can start, each after its urgency. There is a job for each.
    ready: Mutex<BinaryHeap<(usize, u32)>>,
}

impl<'a, M: Sync + 'static> Walk<'_, 'a, M> {
    fn take(&self, node: u32) -> Option<Unit<M>> {
        self.waiting.get(node as usize)?.lock().expect(UNPOISONED).take()
    }

    fn run(&self, worker: &mut Worker<'a, M>, node: u32) {
        let mut unit = self.take(node);
        worker.run_unit(node as usize, &mut unit, Some((self.graph, &self.finished)));
        if let Some(unit) = unit {
            self.finished[node as usize].get_or_init(|| unit);
        }
    }

    fn start<'s>(&'s self, scope: &Scope<'s>, node: u32) {
        self.ready.lock().expect(UNPOISONED).push((self.urgency[node as usize], node));
        scope.spawn(move |scope| {
            let (_, node) = self.ready.lock().expect(UNPOISONED).pop().expect("each job has a node");
            self.crew.work(|worker| self.run(worker, node));
            for &next in &self.graph.needed_by[node as usize] {
                if self.unfinished_needs[next as usize].fetch_sub(1, Ordering::AcqRel) == 1 {
                    self.start(scope, next);
                }
            }
        });
    }
}
