//! Tells the user of passes that have failed or crashed, and leaves a reproducer.

use rivus_backend_x64::Unsupported;
use rivus_ir_cfg::SourceLoc;
use rivus_pass_manager::{Activity, Failure};

use super::crash::Crash;
use super::reproducer;
use super::session::Session;
use crate::Language;
use crate::report::{place, say};

impl Session {
    /// A line for each failure. A refusal is no fault of Rivus's, and needs no reproducer.
    pub fn describe(&self, failures: &[Failure]) -> String {
        let file = self.source.name();
        let line = |failure: &Failure| match (failure.cause.downcast_ref::<Unsupported>(), &failure.unit) {
            (Some(cause), Some((_, function))) => {
                // Only the LLVM reader's locations are lines of the input.
                let has_line = cause.loc != SourceLoc::NONE && self.source.language() == Language::Llvm;
                let line = if has_line { format!(":{}", cause.loc.0) } else { String::new() };
                format!("error: {file}{line}: {cause}, in function `{function}`\n")
            }
            _ => format!("error: {file}: {failure}\n"),
        };
        let mut message: String = failures.iter().map(line).collect();
        if let Some(fault) = failures.iter().find(|failure| !failure.cause.is::<Unsupported>()) {
            message += &reproducer::note(reproducer::write(self, fault));
        }
        message
    }

    pub fn report_crash(&self, crash: &Crash) {
        let input = reproducer::reread(self);
        let name = |index| Some(input.as_ref().ok()?.symbols().iter().nth(index)?.1.name());
        let (culprit, text) = match crash.activity {
            None => ("Rivus crashed outside any pass".to_owned(), String::new()),
            Some(Activity { pass, unit, task }) => {
                let function = unit.map(|index| name(index).map_or_else(|| format!("#{index}"), str::to_owned));
                let culprit = match task.helper() {
                    None => format!("pass `{pass}`"),
                    Some(helper) if pass.is_empty() => format!("{helper}, before any pass,"),
                    Some(helper) => format!("{helper}, working for pass `{pass}`,"),
                };
                let place = place(function.as_deref().unwrap_or_default());
                (format!("{culprit} crashed on {place}"), self.reports.inputs.of(pass, function.as_deref()))
            }
        };
        say(&format!("error: {}: {culprit} ({})\n", self.source.name(), crash.signal));
        if !text.is_empty() {
            say(&format!("note: the text before that pass was:\n{text}"));
        }
        say(&reproducer::note(input.and_then(|input| reproducer::write_whole(self, &input))));
    }
}
