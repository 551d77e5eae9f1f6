//! Which remarks are wanted, and how they are worded.

use std::collections::BTreeMap;

use matchers::Pattern;
use rivus_pass_manager::Details;
use serde_json::json;

use super::{Fields, place};
use crate::{Error, Registry};

/// An empty list lets every remark through.
#[derive(Default)]
pub struct RemarkFilter {
    passes: Vec<&'static str>,
    functions: Vec<String>,
    least_hotness: u64,
}

impl RemarkFilter {
    /// Each of the `patterns` is a regular expression that must match the whole name of some pass.
    pub fn new(
        patterns: &[String],
        functions: &[String],
        least_hotness: u64,
        registry: &Registry,
    ) -> Result<Self, Error> {
        let mut passes = Vec::new();
        for text in patterns {
            let pattern = Pattern::new_anchored(&format!("(?:{text})$"))
                .map_err(|_| Error::Usage(format!("--remarks: `{text}` is not a regular expression")))?;
            let before = passes.len();
            passes.extend(registry.names().filter(|name| pattern.matches(name)));
            if passes.len() == before {
                registry.check_name(text)?;
            }
        }
        Ok(RemarkFilter { passes, functions: functions.to_vec(), least_hotness })
    }

    pub(super) fn accepts(&self, remark: &Fields) -> bool {
        (self.passes.is_empty() || self.passes.contains(&remark.text("pass")))
            && (self.functions.is_empty() || self.functions.iter().any(|name| name == remark.text("function")))
            && hotness(remark).unwrap_or(0) >= self.least_hotness
    }
}

/// A remark for people.
pub(super) fn line(remark: &Fields) -> String {
    let [kind, pass, function, message] = ["kind", "pass", "function", "message"].map(|it| remark.text(it));
    let hotness = hotness(remark).map(|count| format!(" (hotness {count})")).unwrap_or_default();
    let location = match remark.text("source") {
        "" => location(remark).map(|location| format!(" !{location}")).unwrap_or_default(),
        source => format!(", at {source}"),
    };
    format!("remark: {}: {pass} {kind}: {message}{hotness}{location}\n", place(function))
}

/// A remark for tools.
pub(super) fn record(remark: &Fields) -> serde_json::Value {
    let text = |field| Some(remark.text(field)).filter(|text| !text.is_empty());
    json!({
        "kind": text("kind"),
        "pass": text("pass"),
        "name": text("name"),
        "function": text("function"),
        "location": location(remark),
        "source": text("source"),
        "hotness": hotness(remark),
        "arguments": arguments(remark).filter(|&(key, _)| key != Details::HOTNESS).collect::<BTreeMap<_, _>>(),
        "message": text("message"),
    })
}

fn arguments(remark: &Fields) -> impl Iterator<Item = (&str, &str)> {
    remark.text("arguments").lines().filter_map(|line| line.split_once('='))
}

fn hotness(remark: &Fields) -> Option<u64> {
    arguments(remark).find(|&(key, _)| key == Details::HOTNESS)?.1.parse().ok()
}

fn location(remark: &Fields) -> Option<u64> {
    Some(remark.number("location")).filter(|&location| location != 0)
}
