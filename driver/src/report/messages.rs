//! Printed IR, remarks and the bisection log, on standard error as they happen.

use rivus_pass_manager::targets;
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use super::{Fields, say};

/// An empty list lets every remark through.
pub struct Messages {
    pub passes: Vec<String>,
    pub only: Vec<String>,
}

impl<S: Subscriber> Layer<S> for Messages {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let fields = Fields::of(event);
        let (pass, function) = (fields.text("pass"), fields.text("function"));
        let place = if function.is_empty() { "the module".to_owned() } else { format!("@{}", function.escape_debug()) };
        let selects = |names: &[String], name| names.is_empty() || names.iter().any(|listed| listed == name);
        match event.metadata().target() {
            targets::IR => {
                let when = match fields.text("when") {
                    "start" => "at the start".to_owned(),
                    "diff" => format!("changed by {pass}"),
                    when => format!("{when} {pass}"),
                };
                say(&format!("; *** {place} {when} ({}) ***\n{}\n\n", fields.text("form"), fields.text("text").trim()));
            }
            targets::REMARK if selects(&self.passes, pass) && selects(&self.only, function) => {
                say(&format!("remark: {place}: {pass} {}: {}\n", fields.text("kind"), fields.text("message")));
            }
            targets::BISECT => {
                let verb = if fields.number("runs") == 1 { "running" } else { "skipping" };
                say(&format!("bisect: {verb} {}: {pass} on {place}\n", fields.number("number")));
            }
            _ => {}
        }
    }
}
