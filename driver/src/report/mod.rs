//! The command's reports. Each is a `tracing` layer over the spans and events that any subscriber can have.

mod dump;
mod fields;
mod inputs;
mod log;
mod messages;
mod profile;
mod remarks;
mod trace;

pub use fields::Fields;
pub use messages::Routing;
pub use remarks::RemarkFilter;

use std::io::Write;
use std::path::PathBuf;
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
use profile::Profile;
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
    profile: Profile,
    messages: Messages,
    trace: Option<(PathBuf, Trace)>,
    dump: Option<(PathBuf, Dump)>,
    pub inputs: Inputs,
}

impl Reports {
    /// Installs the process's subscriber, with `extra` among its layers. If nothing is wanted there is none, and
    /// spans and events cost a load and a branch each.
    pub fn start(wanted: Wanted, registry: &Registry, extra: Option<BoxedLayer>) -> Result<Reports, Error> {
        let profile = Profile::default();
        let trace = wanted.trace.map(|path| (path, Trace::new(wanted.trace_min)));
        let mut layers: Vec<BoxedLayer> = extra.into_iter().collect();
        if wanted.time || wanted.stats {
            let events = [(targets::COUNTER, wanted.stats), (targets::RUN, wanted.stats)];
            layers
                .push(listening_to([(targets::SPAN, true), (PHASE, true)].into_iter().chain(events), profile.clone()));
        }
        if let Some((_, trace)) = &trace {
            layers.push(listening_to([(targets::SPAN, true), (PHASE, true)], trace.clone()));
        }
        let dump = wanted.dump.map(|path| (path, Dump::default()));
        if let Some((_, dump)) = &dump {
            let heard = [targets::SPAN, targets::RUN, targets::COUNTER, targets::SNAPSHOT];
            layers.push(listening_to(heard.map(|target| (target, true)), dump.clone()));
        }
        let events = [
            (targets::IR, wanted.ir),
            (targets::REMARK, wanted.remarks),
            (targets::BISECT, wanted.bisect),
            (targets::SNAPSHOT, wanted.routing.on_change.is_some()),
        ];
        let messages = Messages::new(wanted.routing)?;
        if events.iter().any(|&(_, on)| on) {
            layers.push(listening_to(events, messages.clone()));
        }
        let inputs = Inputs::default();
        if wanted.crash {
            layers.push(listening_to([(targets::INPUT, true)], inputs.clone()));
        }
        if let Some(filter) = &wanted.log {
            layers.push(log::layer(filter, registry)?);
        }
        if !layers.is_empty() {
            let subscriber = tracing_subscriber::registry().with(layers);
            tracing::subscriber::set_global_default(subscriber).map_err(|error| Error::Usage(error.to_string()))?;
        }
        Ok(Reports { time: wanted.time, stats: wanted.stats, profile, messages, trace, dump, inputs })
    }

    /// Prints and writes the reports.
    pub fn finish(&self) -> Result<(), Error> {
        if self.time {
            say(&self.profile.times(self.stats));
        }
        if self.stats {
            say(&self.profile.statistics());
        }
        self.messages.finish()?;
        self.dump.iter().try_for_each(|(path, dump)| crate::cli::write(Some(path), dump.to_json().as_bytes()))?;
        self.trace.iter().try_for_each(|(path, trace)| crate::cli::write(Some(path), trace.to_json().as_bytes()))
    }
}

/// `layer`, hearing only of the targets that are switched on.
pub fn listening_to(
    targets: impl IntoIterator<Item = (&'static str, bool)>,
    layer: impl Layer<tracing_subscriber::Registry> + Send + Sync,
) -> BoxedLayer {
    let on = targets.into_iter().filter(|&(_, on)| on).map(|(target, _)| (target, LevelFilter::DEBUG));
    layer.with_filter(Targets::new().with_targets(on)).boxed()
}

/// Writes to standard error in one piece, so that threads never interleave. If that is closed, nobody is left to tell.
pub fn say(text: &str) {
    let _ = std::io::stderr().lock().write_all(text.as_bytes());
}

/// What a run works on, given the name of its function or none.
pub fn place(function: &str) -> String {
    if function.is_empty() { "the module".to_owned() } else { format!("@{}", function.escape_debug()) }
}
