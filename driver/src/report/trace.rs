//! `--trace`: spans in Chrome's trace event format, which Perfetto opens.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use serde_json::json;
use tracing::Subscriber;
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::{Fields, lock};

#[derive(Clone)]
pub struct Trace {
    origin: Instant,
    shortest: Duration,
    record: Arc<Mutex<Record>>,
}

#[derive(Default)]
struct Record {
    slices: Vec<Slice>,
    /// By name: the time and the number of all spans, those too short to be kept included.
    totals: IndexMap<String, (Duration, u64)>,
}

/// A span, from the time that it was made until it was last left on its own thread.
struct Slice {
    category: &'static str,
    fields: Fields,
    thread: u32,
    start: Instant,
    end: Instant,
}

static THREADS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static THREAD: u32 = THREADS.fetch_add(1, Ordering::Relaxed);
}

impl Trace {
    pub fn new(shortest: Duration) -> Trace {
        Trace { origin: Instant::now(), shortest, record: Arc::default() }
    }

    pub fn to_json(&self) -> String {
        let micros = |nanos: u128| nanos as f64 / 1000.0;
        let Record { slices, totals } = &mut *lock(&self.record);
        slices.sort_by_key(|slice| slice.start);
        let threads = (0..THREADS.load(Ordering::Relaxed)).map(|thread| {
            let name = if thread == 0 { "main".to_owned() } else { format!("worker {thread}") };
            json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": thread, "args": {"name": name}})
        });
        let events = slices.iter().map(|Slice { category, fields, thread, start, end }| {
            let (start, length) = (micros((*start - self.origin).as_nanos()), micros((*end - *start).as_nanos()));
            let name = fields.text("name");
            let mut event =
                json!({"ph": "X", "cat": category, "name": name, "pid": 1, "tid": thread, "ts": start, "dur": length});
            if !fields.text("function").is_empty() {
                event["args"] = json!({"function": fields.text("function")});
            }
            event
        });
        // A second process with a track for each name, so that the totals read as a bar chart.
        totals.sort_by(|_, (first, _), _, (second, _)| second.cmp(first));
        let heading = json!({"ph": "M", "name": "process_name", "pid": 2, "args": {"name": "totals"}});
        let totals = totals.iter().zip(THREADS.load(Ordering::Relaxed)..).map(|((name, (time, count)), track)| {
            let (name, length, args) = (format!("Total {name}"), micros(time.as_nanos()), json!({"count": count}));
            json!({"ph": "X", "cat": "total", "name": name, "pid": 2, "tid": track, "ts": 0, "dur": length, "args": args})
        });
        let lines: Vec<_> =
            threads.chain(events).chain([heading]).chain(totals).map(|event| event.to_string()).collect();
        format!("{{\"traceEvents\":[\n{}\n]}}\n", lines.join(",\n"))
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Trace {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, cx: Context<'_, S>) {
        let Some(span) = cx.span(id) else { return };
        let (fields, thread) = (Fields::of(attributes), THREAD.with(|thread| *thread));
        let start = Instant::now();
        span.extensions_mut().insert(Slice { category: span.name(), fields, thread, start, end: start });
    }

    fn on_exit(&self, id: &Id, cx: Context<'_, S>) {
        let end = Instant::now();
        if let Some(span) = cx.span(id)
            && let Some(slice) = span.extensions_mut().get_mut::<Slice>()
            && slice.thread == THREAD.with(|thread| *thread)
        {
            slice.end = end;
        }
    }

    fn on_close(&self, id: Id, cx: Context<'_, S>) {
        let Some(slice) = cx.span(&id).and_then(|span| span.extensions_mut().remove::<Slice>()) else { return };
        let (length, record) = (slice.end - slice.start, &mut *lock(&self.record));
        let total = record.totals.entry(slice.fields.text("name").to_owned()).or_default();
        *total = (total.0 + length, total.1 + 1);
        if length >= self.shortest {
            record.slices.push(slice);
        }
    }
}
