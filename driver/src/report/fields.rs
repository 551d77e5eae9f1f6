//! The fields of the pass manager's spans and events, gathered for reading.

use std::fmt::Debug;

use tracing::field::{Field, Visit};
use tracing_subscriber::field::RecordFields;

#[derive(Default)]
pub struct Fields {
    texts: Vec<(&'static str, String)>,
    numbers: Vec<(&'static str, u64)>,
}

impl Fields {
    pub fn of(record: &impl RecordFields) -> Fields {
        let mut fields = Fields::default();
        record.record(&mut fields);
        fields
    }

    /// Empty if there is no such field.
    pub fn text(&self, name: &str) -> &str {
        self.texts.iter().find(|(field, _)| *field == name).map_or("", |(_, text)| text)
    }

    /// A boolean is 0 or 1, and so is a missing field 0.
    pub fn number(&self, name: &str) -> u64 {
        self.numbers.iter().find(|(field, _)| *field == name).map_or(0, |&(_, number)| number)
    }

    /// Visits the counters that a `COUNTER` or `RUN` event adds to, with the amounts.
    pub fn for_each_count(&self, mut add: impl FnMut(&str, u64)) {
        match self.text("message") {
            "started" => add("size-before", self.number("size")),
            "finished" => {
                add("size-after", self.number("size"));
                add("changed", self.number("changed"));
            }
            _ => add(self.text("counter"), self.number("amount")),
        }
    }
}

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.numbers.push((field.name(), value));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.record_u64(field, value.into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.texts.push((field.name(), value.to_owned()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.texts.push((field.name(), format!("{value:?}")));
    }
}
