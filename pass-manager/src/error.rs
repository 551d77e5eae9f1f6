//! What can go wrong in scheduling and in running.

use std::any::Any;
use std::fmt;

use thiserror::Error;

use crate::Activity;

/// Why a pass failed: any error, or a text (`Err("no room".into())`).
pub type PassError = Box<dyn std::error::Error + Send + Sync>;

/// A pipeline that cannot be read or scheduled.
#[derive(Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say what each field is")]
pub enum ScheduleError {
    #[error("bad pipeline at column {column}: {problem}")]
    Syntax { column: usize, problem: String },
    #[error("unknown {what} `{name}`{suggestion}")]
    Unknown { what: &'static str, name: String, suggestion: String },
    #[error("`{pass}`: {problem}")]
    Options { pass: String, problem: String },
    #[error("`{inner}` cannot run inside `{outer}`")]
    Nesting { inner: String, outer: String },
    #[error("`{name}` {problem}")]
    Misuse { name: String, problem: String },
    #[error("no conversion leads from the form `{from}` to the form `{to}`")]
    NoConversion { from: &'static str, to: &'static str },
    #[error("`{by}` requires `{pass}`, which is disabled")]
    Disabled { pass: &'static str, by: &'static str },
    #[error("dependency cycle: {}", chain.join(" -> "))]
    Cycle { chain: Vec<&'static str> },
    #[error("the requirements of {} undo each other for ever: {} ...", needed_by.join(" -> "), chain.join(", "))]
    Endless { needed_by: Vec<&'static str>, chain: Vec<&'static str> },
    #[error("the schedule has more than {limit} steps")]
    TooLong { limit: usize },
}

impl ScheduleError {
    pub(crate) fn unknown<'a>(what: &'static str, name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        ScheduleError::Unknown { what, name: name.to_owned(), suggestion: suggestion(name, known) }
    }
}

/// `; did you mean ...?` if one of the `candidates` is near to `name`.
pub(crate) fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let distances = candidates.into_iter().map(|candidate| (strsim::damerau_levenshtein(name, candidate), candidate));
    match distances.min() {
        Some((distance, nearest)) if distance <= name.len().div_ceil(2) => format!("; did you mean `{nearest}`?"),
        _ => String::new(),
    }
}

/// The failures of one run: at most one for each function, in the order of the functions.
#[derive(Debug, Error)]
pub struct RunError {
    /// Never empty.
    pub failures: Vec<Failure>,
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.failures.iter().map(Failure::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

/// One pass that failed on one function, or on the module.
#[derive(Debug, Error)]
pub struct Failure {
    /// The name of the pass.
    pub pass: &'static str,
    /// Its place in the schedule, as [`Schedule::split_at`](crate::Schedule::split_at) takes it.
    pub step: Option<usize>,
    /// The index and the name of the function, unless the failure is the module's.
    pub unit: Option<(usize, String)>,
    /// How it failed.
    pub kind: FailureKind,
    /// What the pass, the panic or the verifier said.
    pub cause: PassError,
}

/// How a pass failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// It returned an error.
    Error,
    /// It panicked.
    Panic,
    /// A check found fault with what it left behind.
    Verification,
    /// No pass is at fault, and none is named: the verifier refused the function as it came in.
    InvalidInput,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.kind {
            FailureKind::Error => "failed on",
            FailureKind::Panic => "panicked on",
            FailureKind::Verification => "broke",
            FailureKind::InvalidInput => {
                let name = self.unit.as_ref().map_or("", |(_, name)| name);
                return write!(f, "function `{name}` is invalid before any pass: {}", self.cause);
            }
        };
        match &self.unit {
            Some((_, name)) => write!(f, "pass `{}` {verb} function `{name}`: {}", self.pass, self.cause),
            None => write!(f, "pass `{}` {verb} the module: {}", self.pass, self.cause),
        }
    }
}

/// A failure that does not yet know its pass and function.
pub(crate) struct Fault(FailureKind, PassError);

impl Fault {
    pub(crate) fn verification(cause: impl Into<PassError>) -> Self {
        Fault(FailureKind::Verification, cause.into())
    }

    /// Runs `work`, and turns a panic into a fault.
    pub(crate) fn catch<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        let outer = Activity::current();
        // What a panic leaves half done, the unit and the pass instances, is thrown away by every caller.
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|payload| {
            let helper = Activity::replace(outer).and_then(|activity| activity.task.helper());
            let place = helper.map(|helper| format!("in {helper}: ")).unwrap_or_default();
            Err(Fault(FailureKind::Panic, (place + panic_message(&*payload)).into()))
        })
    }

    /// The same cause, as a fault of the input.
    pub(crate) fn of_input(self) -> Self {
        Fault(FailureKind::InvalidInput, self.1)
    }

    /// Says where a module pass went wrong.
    pub(crate) fn in_function(self, name: &str) -> Self {
        Fault(self.0, format!("in function `{name}`: {}", self.1).into())
    }

    pub(crate) fn of(self, pass: &'static str, step: Option<usize>, unit: Option<(usize, &str)>) -> Failure {
        Failure { pass, step, unit: unit.map(|(index, name)| (index, name.to_owned())), kind: self.0, cause: self.1 }
    }
}

impl From<PassError> for Fault {
    fn from(cause: PassError) -> Self {
        Fault(FailureKind::Error, cause)
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("(no message)")
}
