//! `RIVUS_LOG`: a `tracing` filter, with a short way to name a pass and a function.

use tracing_subscriber::{EnvFilter, Layer};

use super::BoxedLayer;
use crate::{Error, Registry};

pub fn layer(text: &str, registry: &Registry) -> Result<BoxedLayer, Error> {
    let mut filter = EnvFilter::default();
    for directive in directives(text) {
        let refused = |cause| Error::Usage(format!("RIVUS_LOG: bad directive `{directive}`: {cause}"));
        filter = filter.add_directive(expand(directive, registry)?.parse().map_err(refused)?);
    }
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    Ok(lines.without_time().with_filter(filter).boxed())
}

/// Splits at commas, except those between the fields of a span.
fn directives(text: &str) -> impl Iterator<Item = &str> {
    let mut in_span = false;
    let is_separator = move |c| {
        in_span = c == '[' || (in_span && c != ']');
        c == ',' && !in_span
    };
    text.split(is_separator).map(str::trim).filter(|directive| !directive.is_empty())
}

/// Turns `PASS`, `PASS@FUNCTION` and `@FUNCTION`, each with an optional `=LEVEL`, into a filter on the `pass` span.
fn expand(directive: &str, registry: &Registry) -> Result<String, Error> {
    let (subject, level) = directive.split_once('=').unwrap_or((directive, "trace"));
    let fields = match subject.split_once('@') {
        _ if subject.contains('[') => return Ok(directive.to_owned()),
        Some(("", function)) => format!("function={}", literal(function)),
        Some((pass, function)) => {
            registry.check_name(pass)?;
            format!("name={},function={}", literal(pass), literal(function))
        }
        None if registry.check_name(subject).is_ok() => format!("name={}", literal(subject)),
        None => return Ok(directive.to_owned()),
    };
    Ok(format!("[pass{{{fields}}}]={level}"))
}

/// A pattern that matches just `name`. Without the parentheses, a name such as `inf` would be taken for a number.
fn literal(name: &str) -> String {
    let escaped = |c: char| if c.is_ascii_punctuation() { format!("\\x{:02x}", c as u8) } else { c.to_string() };
    format!("({})", name.chars().map(escaped).collect::<String>())
}
