//! `--print-on-crash`: keeps the text that the latest run on each function started from.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use super::{Fields, lock};

/// By function.
#[derive(Clone, Default)]
pub struct Inputs(Arc<Mutex<IndexMap<String, Fields>>>);

impl Inputs {
    /// What `pass` was given of a function, or of all of them. Empty if that was not kept.
    pub fn of(&self, pass: &str, function: Option<&str>) -> String {
        let inputs = lock(&self.0);
        let wanted =
            inputs.iter().filter(|(name, it)| it.text("pass") == pass && function.is_none_or(|it| it == *name));
        wanted.map(|(_, input)| format!("{}\n\n", input.text("text").trim())).collect()
    }
}

impl<S: Subscriber> Layer<S> for Inputs {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let input = Fields::of(event);
        lock(&self.0).insert(input.text("function").to_owned(), input);
    }
}
