//! Splits a program into words, numbers, strings and marks.

use crate::{Result, error};

const LONG_MARKS: [&str; 8] = ["...", "->", "==", "!=", "<=", ">=", "&&", "||"];

/// Its first character says what kind it is. The last token of a program is empty.
#[derive(Clone, Copy)]
pub struct Token<'s> {
    pub line: u32,
    pub text: &'s str,
}

pub fn tokens(source: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    for (line, text) in (1..).zip(source.lines()) {
        let mut rest = text.trim_start();
        while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
            let run_of = |belongs: fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
            let length = match first {
                '"' => rest[1..].find('"').ok_or_else(|| error(line, "the string has no end"))? + 2,
                '0'..='9' => run_of(|c| c.is_ascii_alphanumeric() || c == '.'),
                'a'..='z' | 'A'..='Z' | '_' => run_of(|c| c.is_ascii_alphanumeric() || c == '_'),
                _ => LONG_MARKS.iter().find(|&mark| rest.starts_with(mark)).map_or(first.len_utf8(), |mark| mark.len()),
            };
            tokens.push(Token { line, text: &rest[..length] });
            rest = rest[length..].trim_start();
        }
    }
    tokens.push(Token { line: tokens.last().map_or(1, |last| last.line), text: "" });
    Ok(tokens)
}
