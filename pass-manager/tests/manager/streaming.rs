//! Units that a supply reads on demand.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use rivus_pass_manager::{AnyForm, Changed, ModuleContext, PassError, Program, RunOptions, Supply};

use crate::support::{High, Log, Low, Registry, on_threads, schedule};

/// A function of the input.
#[derive(Clone, Default)]
struct Text {
    calls: Vec<usize>,
    fails_in: &'static str,
    is_held_back: bool,
}

/// How many functions have been read and not yet lowered, and the most that there were.
#[derive(Default)]
struct Census {
    alive: AtomicUsize,
    most: AtomicUsize,
}

type Outcome = Result<Vec<(usize, Low)>, String>;

struct File {
    functions: Vec<Text>,
    /// Roughly the size of each function.
    size: usize,
    is_faulty: bool,
    census: Arc<Census>,
}

impl Supply<Log> for File {
    type Form = Low;

    fn reader(&self) -> impl FnMut(usize) -> Option<Low> + Send {
        |index| (!self.functions[index].is_held_back).then(|| self.read(index))
    }

    fn finish(&self, _: &mut Log) -> Result<Vec<(usize, Low)>, PassError> {
        let held_back = (0..self.functions.len()).filter(|&index| self.functions[index].is_held_back);
        if self.is_faulty { Err("faulty".into()) } else { Ok(held_back.map(|it| (it, self.read(it))).collect()) }
    }
}

impl File {
    fn of(functions: impl IntoIterator<Item = Text>) -> File {
        File { functions: functions.into_iter().collect(), size: 1, is_faulty: false, census: Arc::default() }
    }

    fn read(&self, index: usize) -> Low {
        self.census.most.fetch_max(self.census.alive.fetch_add(1, SeqCst) + 1, SeqCst);
        Low { value: 0, calls: self.functions[index].calls.clone() }
    }

    /// `tidy` drops each function's second call, `prune` keeps what function 0 reaches, and `lower` ends the schedule.
    fn registry(&self) -> Registry {
        let (functions, census) = (self.functions.clone(), self.census.clone());
        let visit = move |pass: &str, index: usize, log: &Log| -> Result<(), PassError> {
            log.push(format!("{pass}{index}"));
            if functions[index].fails_in == pass { Err("no".into()) } else { Ok(()) }
        };
        let mut registry = Registry::new();
        registry.form::<Low>("low").references(|low, out| out.extend(&low.calls));
        registry.form::<High>("high");
        let note = visit.clone();
        registry.pass_fn("tidy", "", move |low: &mut Low, cx| {
            if low.calls.len() > 1 {
                low.calls.remove(1);
            }
            note("tidy", cx.index(), cx.shared()).map(|()| Changed::Yes)
        });
        registry.conversion_fn("lower", "", move |low: Low, cx| {
            census.alive.fetch_sub(1, SeqCst);
            visit("lower", cx.index(), cx.shared()).map(|()| High(low))
        });
        let prune = |module: &mut ModuleContext<'_, Log, AnyForm>| {
            let (mut work, mut dead) = (vec![0], module.indices().collect::<std::collections::BTreeSet<_>>());
            while let Some(index) = work.pop() {
                if dead.remove(&index) {
                    module.references(index, &mut work);
                }
            }
            Ok(dead.into_iter().fold(false, |changed, index| changed | module.remove(index)).into())
        };
        registry.module_pass_fn("prune", "", prune).keeps_what_is_reached(|_| vec![0], |_, _, _| {});
        registry.module_pass_fn("inspect", "", |_: &mut ModuleContext<'_, Log, Low>| Ok(Changed::Nothing));
        registry
    }

    /// The functions that come out or else the failures, and the runs in their order.
    fn compile(&self, pipeline: &str, lazily: bool, options: &RunOptions) -> (Outcome, Vec<String>) {
        let schedule = schedule(&self.registry(), pipeline, "high");
        let mut program = Program::new(Log::default());
        for index in 0..self.functions.len() {
            match lazily {
                true => program.promise(index, &index.to_string(), self.size + index % 7),
                false => program.insert(index, &index.to_string(), self.read(index)),
            }
        }
        let result = if lazily {
            schedule.run_supplied(&mut program, self, options)
        } else {
            schedule.run(&mut program, options)
        };
        let (log, units) = program.into_parts::<High>();
        let units = units.into_iter().map(|(index, High(low))| (index, low)).collect();
        (result.map(|_| units).map_err(|error| error.to_string()), log.entries())
    }
}

/// Each of 200 functions is reached from the one with half its number.
fn tree() -> File {
    File::of((0..200).map(|index| Text { calls: vec![2 * index + 1, 0, 2 * index + 2], ..Text::default() }))
}

#[test]
fn each_thread_has_a_few_functions_alive() {
    for threads in [1, 3] {
        let few = 32 * threads;
        let small = [("", few), ("tidy", few), ("tidy,prune", few), ("tidy,inspect", 200)].map(|it| (1, it));
        for (size, (pipeline, most)) in small.into_iter().chain([(5000, ("tidy,prune", threads))]) {
            let file = File { size, ..tree() };
            assert_eq!(file.compile(pipeline, true, &on_threads(threads)).0.unwrap().len(), 200);
            let seen = file.census.most.load(SeqCst);
            assert!(seen <= most && (seen == 200) == (most == 200), "{seen} in `{pipeline}` on {threads} threads");

            let schedule = schedule(&file.registry(), pipeline, "high");
            assert_eq!(schedule.streams(&on_threads(threads)), most < 200);
        }
    }
}

#[test]
fn results_failures_and_runs_are_those_of_a_whole_program() {
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    for _ in 0..100 {
        let file = File::of((0..10).map(|_| Text {
            calls: (0..below(5)).map(|_| below(11)).collect(),
            fails_in: ["tidy", "lower", "lower"].get(below(40)).copied().unwrap_or_default(),
            is_held_back: below(6) == 0,
        }));
        for pipeline in ["tidy", "tidy,prune", "prune,tidy", "tidy,inspect,prune"] {
            let (whole, mut runs) = file.compile(pipeline, false, &on_threads(1));
            runs.sort();
            for threads in [1, 2] {
                let (streamed, mut streamed_runs) = file.compile(pipeline, true, &on_threads(threads));
                streamed_runs.sort();
                assert_eq!(streamed, whole);
                // A failure before `prune` comes too late to stop those that have gone ahead.
                assert!(streamed_runs == runs || whole.as_ref().is_err_and(|error| error.contains("`tidy`")));
            }
        }
    }
}

#[test]
fn a_bisection_keeps_its_order() {
    let options = RunOptions { bisect: Some(50), ..RunOptions::default() };
    assert_eq!(tree().compile("tidy,prune", true, &options), tree().compile("tidy,prune", false, &options));
}

#[test]
fn a_faulty_supply_is_the_only_failure() {
    let file = File { is_faulty: true, ..File::of([Text { fails_in: "tidy", ..Text::default() }]) };
    assert_eq!(file.compile("tidy", true, &on_threads(1)).0.unwrap_err(), "pass `read` failed on the module: faulty");
}
