//! `--time-passes` and `--stats`: spans and counters, summed into a tree that has a row for each step of the schedule.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use tracing::span::{Attributes, Id};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::{Fields, lock};

/// The rows of the tree. The first is the root.
#[derive(Clone)]
pub struct Timing(Arc<Mutex<Vec<Row>>>);

#[derive(Default)]
struct Row {
    name: String,
    step: u64,
    /// Whether it is a pass or an analysis, rather than a batch or a phase of the driver.
    is_run: bool,
    children: Vec<usize>,
    runs: u64,
    /// For a run, the time inside it on all threads. For the others, the time on the clock.
    time: Duration,
    counters: IndexMap<String, u64>,
}

/// The state of a span that has not closed yet.
struct Open {
    row: usize,
    is_run: bool,
    since: Instant,
    inside: Duration,
}

impl Default for Timing {
    fn default() -> Timing {
        Timing(Arc::new(Mutex::new(vec![Row::default()])))
    }
}

impl Timing {
    /// The tree, and then each name once with the time that is its own.
    pub fn times(&self, with_counters: bool) -> String {
        let rows = lock(&self.0);
        let total = summed_time(&rows, 0).as_secs_f64().max(f64::MIN_POSITIVE);
        let millis = |time: Duration| format!("{:.2}", time.as_secs_f64() * 1e3);
        let columns = |time: Duration| format!("{:>10} {:>5.1}%", millis(time), time.as_secs_f64() / total * 100.0);

        let mut text = format!("{:>17} {:>10} {:>7}  schedule\n", "ms, all threads", "ms, wall", "runs");
        let mut merged = IndexMap::<&str, (Duration, u64)>::new();
        for (index, depth) in preorder(&rows) {
            let Row { name, runs, is_run, children, counters, .. } = &rows[index];
            let time = summed_time(&rows, index);
            let wall = if *is_run && depth > 0 { String::new() } else { millis(rows[index].time) };
            let counters: String = counters
                .iter()
                .filter(|_| with_counters)
                .map(|(counter, amount)| format!("  {counter}={amount}"))
                .collect();
            text += &format!("{} {wall:>10} {runs:>7}  {}{name}{counters}\n", columns(time), "  ".repeat(depth));

            let own = time.saturating_sub(children.iter().map(|&child| summed_time(&rows, child)).sum());
            let is_batch = !is_run && !children.is_empty();
            let sums =
                merged.entry(if is_batch { "(between passes, these timers included)" } else { name }).or_default();
            *sums = (sums.0 + own, sums.1 + runs);
        }
        let wall = rows[0].children.iter().map(|&child| rows[child].time).sum();
        text += &format!("{} {:>10} {:>7}  total\n\n", columns(summed_time(&rows, 0)), millis(wall), "");

        text += &format!("{:>17} {:>18}  by name\n", "ms, own", "runs");
        merged.sort_by(|_, (first, _), _, (second, _)| second.cmp(first));
        merged.iter().for_each(|(name, &(time, runs))| text += &format!("{} {runs:>18}  {name}\n", columns(time)));
        text
    }

    /// One `name value` line for each counter. All uses of a pass are summed.
    pub fn statistics(&self) -> String {
        let rows = lock(&self.0);
        let mut counters = rows[0].counters.clone();
        for row in preorder(&rows).map(|(index, _)| &rows[index]) {
            let runs = row.is_run.then_some(("runs", row.runs));
            for (counter, amount) in runs.into_iter().chain(row.counters.iter().map(|(name, &sum)| (&**name, sum))) {
                *counters.entry(format!("{}.{counter}", row.name)).or_default() += amount;
            }
        }
        counters.extend(peak_memory_kib().map(|peak| ("memory.peak-kib".to_owned(), peak)));
        let width = counters.keys().map(String::len).max().unwrap_or(0);
        let line = |(name, amount): (&String, &u64)| format!("{:width$}  {amount}\n", name.replace(' ', "-"));
        counters.iter().map(line).collect()
    }
}

/// The time of a row on all threads. A batch's clock misses what other threads did meanwhile.
fn summed_time(rows: &[Row], index: usize) -> Duration {
    rows[index].time.max(rows[index].children.iter().map(|&child| summed_time(rows, child)).sum())
}

/// The rows below the root with their depths, in the order of the schedule whichever thread came first.
fn preorder(rows: &[Row]) -> impl Iterator<Item = (usize, usize)> {
    let mut waiting: Vec<_> = rows[0].children.iter().rev().map(|&child| (child, 0)).collect();
    std::iter::from_fn(move || {
        let (index, depth) = waiting.pop()?;
        let mut children = rows[index].children.clone();
        children.sort_by_key(|&child| (rows[child].step, &rows[child].name));
        waiting.extend(children.iter().rev().map(|&child| (child, depth + 1)));
        Some((index, depth))
    })
}

/// The most that the process has had resident so far.
fn peak_memory_kib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Timing {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, cx: Context<'_, S>) {
        let Some(span) = cx.span(id) else { return };
        let parent = span.parent().and_then(|parent| Some(parent.extensions().get::<Open>()?.row)).unwrap_or(0);
        let fields = Fields::of(attributes);
        // Analyses have no step, and come after the runs.
        let (name, step) =
            (fields.text("name"), if span.name() == "analysis" { u64::MAX } else { fields.number("step") });
        let is_run = matches!(span.name(), "pass" | "analysis");
        let mut rows = lock(&self.0);
        let known = rows[parent].children.iter().copied().find(|&row| rows[row].step == step && rows[row].name == name);
        let row = known.unwrap_or_else(|| {
            let row = rows.len();
            rows.push(Row { name: name.to_owned(), step, is_run, ..Row::default() });
            rows[parent].children.push(row);
            row
        });
        drop(rows);
        span.extensions_mut().insert(Open { row, is_run, since: Instant::now(), inside: Duration::ZERO });
    }

    fn on_enter(&self, id: &Id, cx: Context<'_, S>) {
        if let Some(span) = cx.span(id)
            && let Some(open) = span.extensions_mut().get_mut::<Open>().filter(|open| open.is_run)
        {
            open.since = Instant::now();
        }
    }

    fn on_exit(&self, id: &Id, cx: Context<'_, S>) {
        let now = Instant::now();
        if let Some(span) = cx.span(id)
            && let Some(open) = span.extensions_mut().get_mut::<Open>()
        {
            open.inside = if open.is_run { open.inside + (now - open.since) } else { now - open.since };
        }
    }

    fn on_close(&self, id: Id, cx: Context<'_, S>) {
        let Some(open) = cx.span(&id).and_then(|span| span.extensions_mut().remove::<Open>()) else { return };
        let row = &mut lock(&self.0)[open.row];
        row.runs += 1;
        row.time += open.inside;
        if !open.is_run && row.children.is_empty() {
            row.counters.extend(peak_memory_kib().map(|peak| ("peak-kib".to_owned(), peak)));
        }
    }

    fn on_event(&self, event: &Event<'_>, cx: Context<'_, S>) {
        let row = cx.event_span(event).and_then(|span| Some(span.extensions().get::<Open>()?.row)).unwrap_or(0);
        let fields = Fields::of(event);
        let counters = &mut lock(&self.0)[row].counters;
        fields.for_each_count(|counter, amount| *counters.entry(counter.to_owned()).or_default() += amount);
    }
}
