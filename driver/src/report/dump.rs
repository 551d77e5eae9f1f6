//! `--dump-json`: each run of a pass with its time and counters, and the text that it left if that is new.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use rivus_pass_manager::targets;
use serde_json::{Value, json};
use tracing::span::{Attributes, Id};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::{Fields, lock};

const VERSION: u32 = 1;

#[derive(Clone, Default)]
pub struct Dump(Arc<Mutex<Record>>);

#[derive(Default)]
struct Record {
    input: Vec<Value>,
    runs: Vec<Run>,
    /// By pass and function: the run that a snapshot belongs to.
    latest: HashMap<(String, String), usize>,
}

struct Run {
    span: Fields,
    start: Instant,
    nanoseconds: u64,
    counters: BTreeMap<String, u64>,
    states: Vec<Value>,
}

impl Dump {
    /// The runs are sorted by function, and else in their own order, which does not depend on threads.
    pub fn to_json(&self) -> String {
        let mut record = lock(&self.0);
        record.runs.sort_by(|first, second| first.span.text("function").cmp(second.span.text("function")));
        let run = |Run { span, nanoseconds, counters, states, .. }: &Run| {
            json!({
                "pass": span.text("name"),
                "step": span.number("step"),
                "function": Some(span.text("function")).filter(|name| !name.is_empty()),
                "nanoseconds": nanoseconds,
                "counters": counters,
                "states": states,
            })
        };
        let runs: Vec<_> = record.runs.iter().map(run).collect();
        format!("{:#}\n", json!({"version": VERSION, "input": record.input, "runs": runs}))
    }

    fn add_state(&self, snapshot: &Fields) {
        let [pass, function, form, text] = ["pass", "function", "form", "text"].map(|it| snapshot.text(it));
        let state = json!({"function": function, "form": form, "text": text});
        let Record { input, runs, latest } = &mut *lock(&self.0);
        match [function, ""].iter().find_map(|&unit| latest.get(&(pass.to_owned(), unit.to_owned()))) {
            _ if text.is_empty() => {}
            Some(&run) => runs[run].states.push(state),
            None => input.push(state),
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Dump {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, cx: Context<'_, S>) {
        if let Some(open) = cx.span(id).filter(|span| span.name() == "pass") {
            let (span, start) = (Fields::of(attributes), Instant::now());
            open.extensions_mut().insert(Run {
                span,
                start,
                nanoseconds: 0,
                counters: BTreeMap::new(),
                states: Vec::new(),
            });
        }
    }

    fn on_event(&self, event: &Event<'_>, cx: Context<'_, S>) {
        let fields = Fields::of(event);
        if event.metadata().target() == targets::SNAPSHOT {
            self.add_state(&fields);
        } else if let Some(span) = cx.event_scope(event).into_iter().flatten().find(|span| span.name() == "pass")
            && let Some(run) = span.extensions_mut().get_mut::<Run>()
        {
            fields.for_each_count(|counter, amount| *run.counters.entry(counter.to_owned()).or_default() += amount);
        }
    }

    fn on_close(&self, id: Id, cx: Context<'_, S>) {
        let Some(run) = cx.span(&id).and_then(|span| span.extensions_mut().remove::<Run>()) else { return };
        let nanoseconds = run.start.elapsed().as_nanos() as u64;
        let Record { runs, latest, .. } = &mut *lock(&self.0);
        latest.insert((run.span.text("name").to_owned(), run.span.text("function").to_owned()), runs.len());
        runs.push(Run { nanoseconds, ..run });
    }
}
