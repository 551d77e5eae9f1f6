//! Two forms, passes that write to a log, ways to run them, and a subscriber that records events.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use proptest::test_runner::{Config, RngSeed};
use rivus_pass_manager::{Changed, Declare, ModuleContext, Program, RunOptions, Schedule};
use tracing::field::Field;
use tracing::{Event, Metadata, Subscriber, span};

pub type Registry = rivus_pass_manager::Registry<Log>;
pub type Context<'a> = rivus_pass_manager::Context<'a, Log>;

/// The shared data: what has happened, in order.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn push(&self, entry: impl ToString) {
        self.0.lock().unwrap().push(entry.to_string());
    }

    pub fn entries(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    pub fn text(&self) -> String {
        self.entries().join(" ")
    }
}

/// The form `low`. It is valid unless its value is negative.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Low {
    pub value: i64,
    pub calls: Vec<usize>,
}

/// The form `high`.
#[derive(Clone)]
pub struct High(pub Low);

/// The two forms, and the conversions `up` and `down`.
pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry
        .form::<Low>("low")
        .print(|low, _, _| format!("value {}\n", low.value))
        .verify(|low, _, _| if low.value < 0 { Err("negative".into()) } else { Ok(()) })
        .size(|low| low.value as usize)
        .references(|low, out| out.extend(&low.calls));
    registry.form::<High>("high").references(|high, out| out.extend(&high.0.calls));
    registry.conversion_fn("up", "", |low: Low, cx| {
        cx.shared().push("up");
        Ok(High(low))
    });
    registry.conversion_fn("down", "", |High(low), cx| {
        cx.shared().push("down");
        Ok(low)
    });
    registry
}

/// A pass on `low` that logs its name and adds one to the value.
pub fn pass<'r>(registry: &'r mut Registry, name: &'static str) -> Declare<'r, Log> {
    registry.pass_fn(name, "", move |low: &mut Low, cx| {
        cx.shared().push(name);
        low.value += 1;
        Ok(Changed::Yes)
    })
}

/// The same on `high`.
pub fn high_pass<'r>(registry: &'r mut Registry, name: &'static str) -> Declare<'r, Log> {
    registry.pass_fn(name, "", move |high: &mut High, cx| {
        cx.shared().push(name);
        high.0.value += 1;
        Ok(Changed::Yes)
    })
}

/// A module pass on `low` that logs its name and changes nothing.
pub fn module_pass<'r>(registry: &'r mut Registry, name: &'static str) -> Declare<'r, Log> {
    registry.module_pass_fn(name, "", move |module: &mut ModuleContext<'_, Log, Low>| {
        module.shared().push(name);
        Ok(Changed::Nothing)
    })
}

/// Functions called f, g, h and so on.
pub fn program(functions: usize) -> Program<Log> {
    let mut program = Program::new(Log::default());
    (0..functions).zip('f'..).for_each(|(index, name)| program.insert(index, &name.to_string(), Low::default()));
    program
}

pub fn on_threads(threads: usize) -> RunOptions {
    RunOptions { threads, ..RunOptions::default() }
}

pub fn serial() -> RunOptions {
    on_threads(1)
}

/// Settings for a property test that tries the same cases each time.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The schedule of a valid pipeline, from `low` to `final_form`.
pub fn schedule(registry: &Registry, pipeline: &str, final_form: &str) -> Schedule<Log> {
    registry.schedule(&pipeline.parse().unwrap(), "low", final_form).unwrap()
}

/// The log after running `pipeline`, or else the error's message.
pub fn run_with(registry: &Registry, pipeline: &str, program: &mut Program<Log>, options: &RunOptions) -> String {
    match pipeline.parse().and_then(|pipeline| registry.schedule(&pipeline, "low", "low")) {
        Ok(schedule) => {
            schedule.run(program, options).map_or_else(|error| error.to_string(), |_| program.shared.text())
        }
        Err(error) => error.to_string(),
    }
}

/// [`run_with`] on one function and one thread.
pub fn run(registry: &Registry, pipeline: &str) -> String {
    run_with(registry, pipeline, &mut program(1), &serial())
}

/// The spans and events of `target` during `work`, each as its fields.
pub fn traced(target: &'static str, work: impl FnOnce()) -> Vec<String> {
    // With one subscriber alone, `tracing` lets a thread that has none decide that a call site is of no interest.
    let _second = tracing::Dispatch::new(Recorder { target: "", log: Log::default() });
    let log = Log::default();
    tracing::subscriber::with_default(Recorder { target, log: log.clone() }, work);
    log.entries()
}

struct Recorder {
    target: &'static str,
    log: Log,
}

fn writing_to(text: &mut String) -> impl FnMut(&Field, &dyn Debug) {
    move |field, value| write!(text, " {field}={}", format!("{value:?}").trim_matches('"')).unwrap()
}

impl Subscriber for Recorder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == self.target
    }

    fn new_span(&self, span: &span::Attributes<'_>) -> span::Id {
        let mut text = span.metadata().name().to_owned();
        span.record(&mut writing_to(&mut text));
        self.log.push(text);
        span::Id::from_u64(1)
    }

    fn event(&self, event: &Event<'_>) {
        let mut text = String::new();
        event.record(&mut writing_to(&mut text));
        self.log.push(text.trim_start());
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
