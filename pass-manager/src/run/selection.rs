//! Which runs are printed, and what a print of the whole module needs to remember.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard};

use crate::printer::paragraphs;

/// Splits `PASS` or `PASS:N`, as [`RunOptions`](crate::RunOptions) name the runs to print.
pub fn split_run(name: &str) -> (&str, Option<NonZeroUsize>) {
    name.rsplit_once(':').and_then(|(pass, nth)| Some((pass, Some(nth.parse().ok()?)))).unwrap_or((name, None))
}

/// The runs to print at one moment, before or after.
pub(super) struct Selection<'a> {
    pub when: &'static str,
    names: &'a [String],
    /// By place in `names` and unit: the runs so far. Counting for each unit keeps threads out of the numbers.
    runs: Mutex<HashMap<(usize, usize), usize>>,
}

impl<'a> Selection<'a> {
    pub fn new(when: &'static str, names: &'a [String]) -> Self {
        Selection { when, names, runs: Mutex::default() }
    }

    /// Counts a run of `pass` on `unit`, and says whether it is one of those named.
    pub fn count(&self, pass: &str, unit: usize) -> bool {
        let mut selected = false;
        for (place, (name, nth)) in self.names.iter().map(|name| split_run(name)).enumerate() {
            if name == pass || name == "all" {
                let mut runs = lock(&self.runs);
                let runs = runs.entry((place, unit)).or_default();
                *runs += 1;
                selected |= nth.is_none_or(|nth| nth.get() == *runs);
            }
        }
        selected
    }
}

/// The latest text of each unit. A batch has taken the units apart, so they cannot be printed when they are wanted.
#[derive(Default)]
pub(super) struct ModuleText(Mutex<BTreeMap<usize, UnitText>>);

pub(super) struct UnitText {
    pub name: String,
    pub form: &'static str,
    pub text: String,
}

impl ModuleText {
    pub fn set(&self, unit: usize, text: UnitText) {
        lock(&self.0).insert(unit, text);
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }

    /// `shared`, and then the units that are in `form`. Each of the others gets a line that says where it is.
    pub fn in_form(&self, form: &str, shared: String) -> String {
        let text = |unit: &UnitText| match unit.form == form {
            true => unit.text.clone(),
            false => format!("; `{}` is in the form {} at this point", unit.name.escape_debug(), unit.form),
        };
        paragraphs([shared].into_iter().chain(lock(&self.0).values().map(text)))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under the lock")
}
