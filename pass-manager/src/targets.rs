//! The `tracing` targets of the manager's spans and events, and the fields of each.

use std::fmt::Display;

use crate::Changed;

/// Spans, at level `INFO`.
///
/// | name | covers | fields |
/// |---|---|---|
/// | `batch` | a batch over all functions | `name`, `step` |
/// | `pass` | one run on a function or on the module; or, named `read`, the reading of a [supplied](crate::Supply) function | `name`, `step`, `function` (absent for the module) |
/// | `analysis` | one computation | `name`, `function` (likewise) |
///
/// `step` is the place in the schedule, which tells two uses of one pass apart.
pub const SPAN: &str = "pass_manager::span";

/// `INFO` events with the IR that [`RunOptions`](crate::RunOptions) asks for, whole in one event.
/// Fields: `when` (`before`, `after`, `start`, `diff`, or `at` from a [printer](crate::Registry::printer)), `pass`, `function`, `form`, `text`.
pub const IR: &str = "pass_manager::ir";

/// `INFO` events that follow a function through every run, if [`RunOptions`](crate::RunOptions) asks for them.
/// Fields: `pass` (empty at the start), `function`, `form`, and, only if the text has changed, `text`.
pub const SNAPSHOT: &str = "pass_manager::snapshot";

/// `INFO` events just before a `pass` span, one for each function that the run will work on, if
/// [`RunOptions`](crate::RunOptions) asks for them. Fields: `pass`, `function`, `form`, `text`.
pub const INPUT: &str = "pass_manager::input";

/// `DEBUG` events as a run is `started` and `finished`. Fields: `message`, `size`, and at the end `changed`.
pub const RUN: &str = "pass_manager::run";

/// `DEBUG` events from [`Context::count`](crate::Context::count). Fields: `counter`, `amount`.
pub const COUNTER: &str = "pass_manager::counter";

/// `INFO` events from [`Context::remark`](crate::Context::remark). Fields: `kind`, `pass`, `function`, `message`, and
/// the [`Details`](crate::Details) `name`, `location`, `source` and `arguments`, which has a line `key=value` for each.
pub const REMARK: &str = "pass_manager::remark";

/// An `INFO` event for each optional run while bisecting. Fields: `number`, `runs`, `pass`, `function`.
pub const BISECT: &str = "pass_manager::bisect";

/// `TRACE` events as results are `invalidated` or `freed`. Fields: `analysis`, `message`.
pub const CACHE: &str = "pass_manager::cache";

/// The kinds of remark that a pass can make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    /// It made an optimisation.
    Passed,
    /// It did not, and says why.
    Missed,
    /// It found something out.
    Analysis,
}

/// What a tool that reads remarks can use without parsing their messages.
#[derive(Clone, Copy, Default)]
pub struct Details<'a> {
    /// Which of the pass's remarks this is, such as `not-inlined`.
    pub name: Option<&'static str>,
    /// The place in the source that it is about, as the IR counts places.
    pub location: Option<u32>,
    /// That place for people, such as `main.c:12:5`, if the IR knows files and lines.
    pub source: Option<&'a dyn Display>,
    /// The things that it is about, by name.
    pub arguments: &'a [(&'static str, &'a dyn Display)],
}

impl Details<'_> {
    /// The name of the argument that says how often the code in question ran, where a profile tells.
    pub const HOTNESS: &'static str = "hotness";
}

/// Whether some subscriber wants spans and events at the levels that runs are reported at.
#[inline]
pub(crate) fn may_be_heard() -> bool {
    tracing::level_filters::LevelFilter::current() >= tracing::Level::INFO
}

#[cold]
pub(crate) fn enter_analysis(name: &str, function: &str) -> tracing::span::EnteredSpan {
    tracing::info_span!(target: SPAN, "analysis", name, function).entered()
}

#[inline]
pub(crate) fn started(size: impl FnOnce() -> usize) {
    tracing::debug!(target: RUN, size = size(), "started");
}

#[inline]
pub(crate) fn finished(changed: Changed, size: impl FnOnce() -> usize) {
    tracing::debug!(target: RUN, size = size(), changed = changed != Changed::Nothing, "finished");
}

#[inline]
pub(crate) fn count(counter: &'static str, amount: usize) {
    tracing::debug!(target: COUNTER, counter, amount);
}

#[inline]
pub(crate) fn remark(kind: Remark, pass: &str, function: Option<&str>, details: Details<'_>, message: &dyn Display) {
    let kind = match kind {
        Remark::Passed => "passed",
        Remark::Missed => "missed",
        Remark::Analysis => "analysis",
    };
    let Details { name, location, source, arguments } = details;
    let line = |(key, value): &(&str, &dyn Display)| format!("{key}={}\n", value.to_string().replace('\n', " "));
    tracing::info!(
        target: REMARK,
        kind,
        pass,
        function,
        name,
        location,
        source = source.map(ToString::to_string),
        arguments = (!arguments.is_empty()).then(|| arguments.iter().map(line).collect::<String>()),
        "{message}"
    );
}
