//! What each thread is doing, so that a panic or a fatal signal can be traced to its cause.

use std::cell::Cell;

/// The work that a thread is doing for the manager.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Activity {
    /// The pass or conversion that the work is for. Empty while the input is checked.
    pub pass: &'static str,
    /// The index of the unit, unless the work is on the whole module.
    pub unit: Option<usize>,
    /// Whose code is running.
    pub task: Task,
}

/// The parts of a step of a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// The pass itself.
    Pass,
    /// The analysis of this name.
    Analysis(&'static str),
    /// A verifier.
    Verifier,
    /// A form's `print` hook.
    Printer,
}

thread_local! {
    static CURRENT: Cell<Option<Activity>> = const { Cell::new(None) };
}

impl Activity {
    /// What the calling thread is doing. This only reads a thread-local, so a signal handler can ask.
    pub fn current() -> Option<Activity> {
        CURRENT.get()
    }

    /// Does `work` as this activity. After a panic it is still the current one, for whoever catches that.
    #[inline]
    pub(crate) fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = Activity::replace(Some(self));
        let result = work();
        Activity::replace(outer);
        result
    }

    #[inline]
    pub(crate) fn replace(activity: Option<Activity>) -> Option<Activity> {
        CURRENT.replace(activity)
    }
}

impl Task {
    /// What a message calls it, unless it is the pass itself.
    pub fn helper(self) -> Option<String> {
        match self {
            Task::Pass => None,
            Task::Analysis(name) => Some(format!("the analysis `{name}`")),
            Task::Verifier => Some("the verifier".to_owned()),
            Task::Printer => Some("the printer".to_owned()),
        }
    }
}
