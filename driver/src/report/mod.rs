//! The command's reports. Each is a `tracing` layer over the spans and events that any subscriber can have.

mod dump;
mod fields;
mod inputs;
mod log;
mod messages;
mod remarks;
mod timing;
mod trace;

pub use fields::Fields;
pub use messages::Routing;
pub use remarks::RemarkFilter;

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use rivus_pass_manager::targets;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::{Error, PHASE, Registry};
use dump::Dump;
use inputs::Inputs;
use messages::Messages;
use timing::Timing;
use trace::Trace;

/// A layer that has its own filter.
pub type BoxedLayer = Box<dyn Layer<tracing_subscriber::Registry> + Send + Sync>;

/// What to report.
#[derive(Default)]
pub struct Wanted {
    pub time: bool,
    pub stats: bool,
    pub trace: Option<PathBuf>,
    /// The shortest span that the trace keeps.
    pub trace_min: Duration,
    pub dump: Option<PathBuf>,
    pub ir: bool,
    pub crash: bool,
    pub bisect: bool,
    pub remarks: bool,
    pub routing: Routing,
    pub log: Option<String>,
}

/// The reports that are due when compilation ends.
pub struct Reports {
    time: bool,
    stats: bool,
    timing: Timing,
    messages: Messages,
    trace: Option<(PathBuf, Trace)>,
    dump: Option<(PathBuf, Dump)>,
    pub inputs: Inputs,
}

impl Reports {
    /// Installs the process's subscriber, with `extra` among its layers. If nothing is wanted there is none, and
    /// spans and events cost a load and a branch each.
    pub fn start(wanted: Wanted, registry: &Registry, extra: Option<BoxedLayer>) -> Result<Reports, Error> {
        let timing = Timing::default();
        let trace = wanted.trace.map(|path| (path, Trace::new(wanted.trace_min)));
        let mut layers: Vec<BoxedLayer> = extra.into_iter().collect();
        if wanted.time || wanted.stats {
            let counts: &[_] = if wanted.stats { &[targets::COUNTER, targets::RUN] } else { &[] };
            layers.push(listening_to(&[&[targets::SPAN, PHASE], counts].concat(), timing.clone()));
        }
        if let Some((_, trace)) = &trace {
            layers.push(listening_to(&[targets::SPAN, PHASE], trace.clone()));
        }
        let dump = wanted.dump.map(|path| (path, Dump::default()));
        if let Some((_, dump)) = &dump {
            layers
                .push(listening_to(&[targets::SPAN, targets::RUN, targets::COUNTER, targets::SNAPSHOT], dump.clone()));
        }
        let events = [
            wanted.ir.then_some(targets::IR),
            wanted.remarks.then_some(targets::REMARK),
            wanted.bisect.then_some(targets::BISECT),
            wanted.routing.on_change.is_some().then_some(targets::SNAPSHOT),
        ];
        let events: Vec<_> = events.into_iter().flatten().collect();
        let messages = Messages::new(wanted.routing)?;
        if !events.is_empty() {
            layers.push(listening_to(&events, messages.clone()));
        }
        let inputs = Inputs::default();
        if wanted.crash {
            layers.push(listening_to(&[targets::INPUT], inputs.clone()));
        }
        if let Some(filter) = &wanted.log {
            layers.push(log::layer(filter, registry)?);
        }
        if !layers.is_empty() {
            let subscriber = tracing_subscriber::registry().with(layers);
            tracing::subscriber::set_global_default(subscriber).map_err(|error| Error::Usage(error.to_string()))?;
        }
        Ok(Reports { time: wanted.time, stats: wanted.stats, timing, messages, trace, dump, inputs })
    }

    /// Prints and writes the reports.
    pub fn finish(&self) -> Result<(), Error> {
        if self.time {
            say(&self.timing.times(self.stats));
        }
        if self.stats {
            say(&self.timing.statistics());
        }
        self.messages.finish()?;
        self.dump.iter().try_for_each(|(path, dump)| crate::cli::write(Some(path), dump.to_json().as_bytes()))?;
        self.trace.iter().try_for_each(|(path, trace)| crate::cli::write(Some(path), trace.to_json().as_bytes()))
    }
}

/// `layer`, hearing only of these targets.
pub fn listening_to(
    targets: &[&'static str],
    layer: impl Layer<tracing_subscriber::Registry> + Send + Sync,
) -> BoxedLayer {
    layer.with_filter(Targets::from_iter(targets.iter().map(|&target| (target, LevelFilter::DEBUG)))).boxed()
}

/// Opens what a layer has gathered.
pub fn lock<T>(record: &Mutex<T>) -> MutexGuard<'_, T> {
    record.lock().expect("nothing panics under the lock")
}

/// Writes to standard error in one piece, so that threads never interleave. If that is closed, nobody is left to tell.
pub fn say(text: &str) {
    let _ = std::io::stderr().lock().write_all(text.as_bytes());
}

/// Warns about `subject`, such as a file.
pub fn warn(subject: &str, warning: &str) {
    say(&format!("warning: {subject}: {warning}\n"));
}

/// What a run works on, given the name of its function or none.
pub fn place(function: &str) -> String {
    if function.is_empty() { "the module".to_owned() } else { format!("@{}", function.escape_debug()) }
}
