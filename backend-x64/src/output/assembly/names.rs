//! How symbols, sections and places inside functions are spelt.

use crate::output::Error;
use rivus_ir_cfg::{Symbol, Symbols};
use std::borrow::Cow;

/// A name as the assembler reads it back: in quotes, unless it is a plain identifier.
pub(super) fn quoted(name: &str) -> Result<Cow<'_, str>, Error> {
    // Even in quotes, the assembler reads these in an operand as its own syntax.
    if name.contains(|c: char| c.is_control() || r#""\;,@"#.contains(c)) || name.starts_with('%') || name == "." {
        return Err(Error::BadName(name.into()));
    }
    let is_plain = !name.starts_with(|c: char| c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
    Ok(if is_plain { name.into() } else { format!("\"{name}\"").into() })
}

/// Any bytes, in quotes.
pub(super) fn string_literal(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(2 * bytes.len());
    text.push('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => text.extend(['\\'].into_iter().chain([6, 3, 0].map(|bit| char::from(b'0' + (byte >> bit & 7))))),
        }
    }
    text + "\""
}

/// Makes local labels that no symbol of the module is named like.
pub(super) struct LocalLabels {
    prefix: String,
}

impl LocalLabels {
    pub fn new(symbols: &Symbols) -> LocalLabels {
        let depth = |name: &str| Some(name.strip_prefix(".L")?.bytes().take_while(|&byte| byte == b'_').count() + 1);
        let underscores = symbols.iter().filter_map(|(_, symbol)| depth(symbol.name())).max().unwrap_or(0);
        LocalLabels { prefix: format!(".L{}", "_".repeat(underscores)) }
    }

    /// The label of the place that holds the address of a personality.
    pub fn pointer_to(&self, personality: Symbol) -> String {
        format!("{}{}_pointer", self.prefix, personality.as_u32())
    }

    /// A label that is not in a function. The name starts with a letter.
    pub fn named(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// The label of an offset into a function.
    pub fn at(&self, function: Symbol, offset: u32) -> String {
        format!("{}{}_{offset:x}", self.prefix, function.as_u32())
    }
}

/// An addend as it follows a name.
pub(super) fn plus(addend: i64) -> String {
    if addend == 0 { String::new() } else { format!("{addend:+}") }
}
