//! The text form.

use crate::{Error, Result};
use std::borrow::Cow;
use wast::lexer::Lexer;
use wast::parser::{ParseBuffer, parse};

/// Whether bytes start as the binary form does. So does an empty file, since no text is that.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.first().is_none_or(|&first| first == 0)
}

/// A module in either form as a binary.
pub fn to_binary(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    if is_binary(bytes) {
        return Ok(Cow::Borrowed(bytes));
    }
    let text = str::from_utf8(bytes).map_err(|error| Error::Invalid {
        offset: error.valid_up_to() as u64,
        cause: "this is neither a binary module nor UTF-8 text".to_owned(),
    })?;
    let encode = || parse::<wast::Wat>(&parse_buffer(text)?)?.encode();
    encode().map(Cow::Owned).map_err(|error| syntax_error(&error, text))
}

pub fn parse_buffer(text: &str) -> Result<ParseBuffer<'_>, wast::Error> {
    let mut lexer = Lexer::new(text);
    // The specification allows any character in a name.
    lexer.allow_confusing_unicode(true);
    ParseBuffer::new_with_lexer(lexer)
}

pub fn syntax_error(error: &wast::Error, text: &str) -> Error {
    let (line, column) = error.span().linecol_in(text);
    Error::Syntax { line: line as u32 + 1, column: column as u32 + 1, cause: error.message() }
}
