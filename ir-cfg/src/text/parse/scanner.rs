//! Reads words, numbers, strings and punctuation.

use crate::Type;
use crate::text::syntax::is_word_byte;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Half, Quad, X87DoubleExtended};
use std::str::FromStr;

/// What is wrong with a text, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    /// The line, counted from 1.
    pub line: u32,
    /// The character in that line, counted from 1.
    pub column: u32,
    /// The cause.
    pub message: String,
}

pub(super) type Result<T> = std::result::Result<T, ParseError>;

/// A place in a text, always at the start of a token or at the end of a line. Copy it to look ahead or to come back.
///
/// Line ends matter: they end statements, except after a comma.
#[derive(Clone, Copy, Debug)]
pub struct Scanner<'t> {
    text: &'t str,
    at: usize,
}

impl<'t> Scanner<'t> {
    /// The first token of a text.
    pub fn new(text: &'t str) -> Scanner<'t> {
        let mut scanner = Scanner { text: text.strip_prefix('\u{feff}').unwrap_or(text), at: 0 };
        scanner.skip_blank_lines();
        scanner
    }

    /// An error at this place.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> ParseError {
        let before = &self.text[..self.at];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let (line, column) = (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1);
        ParseError { line: line as u32, column: column as u32, message: message.into() }
    }

    /// The error that something else should have been here.
    #[cold]
    pub fn expected(&self, what: &str) -> ParseError {
        let found = match (self.text[self.at..].chars().next(), self.peek_word()) {
            (None, _) => "the end of the text".into(),
            (Some('\n'), _) => "the end of the line".into(),
            (Some(other), "") => format!("`{}`", other.escape_debug()),
            (_, word) => format!("`{word:.60}`"),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    /// The next byte, unless the text has ended.
    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Whether no token is left on this line.
    #[inline]
    pub fn at_line_end(&self) -> bool {
        matches!(self.peek(), None | Some(b'\n'))
    }

    /// Goes on to the next statement, which must be on another line.
    pub fn end_line(&mut self) -> Result<()> {
        if !self.at_line_end() {
            return Err(self.expected("the end of the line"));
        }
        self.skip_blank_lines();
        Ok(())
    }

    /// Goes to the next token, on whichever line it is.
    pub fn skip_blank_lines(&mut self) {
        self.advance(0);
        while self.peek() == Some(b'\n') {
            self.advance(1);
        }
    }

    /// Takes this punctuation, if it is next.
    #[inline]
    pub fn eat(&mut self, punctuation: &str) -> bool {
        let found = self.rest().starts_with(punctuation.as_bytes());
        if found {
            self.advance(punctuation.len());
            if punctuation == "," {
                self.skip_blank_lines();
            }
        }
        found
    }

    /// Takes this punctuation.
    #[inline]
    pub fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{punctuation}`"))) }
    }

    /// The word that is next, which is empty if there is none.
    #[inline]
    pub fn peek_word(&self) -> &'t str {
        let length = self.rest().iter().take_while(|&&byte| is_word_byte(byte)).count();
        &self.text[self.at..self.at + length]
    }

    /// Takes any word. `what` says in an error what it should have been.
    #[inline]
    pub fn word(&mut self, what: &str) -> Result<&'t str> {
        self.word_as(what, |word| (!word.is_empty()).then_some(word))
    }

    /// Takes the next word if `meaning` knows it.
    #[inline]
    pub(super) fn eat_word_as<T>(&mut self, meaning: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.advance(word.len()))
    }

    /// Takes a word that `meaning` knows.
    #[inline]
    pub fn word_as<T>(&mut self, what: &str, meaning: impl FnOnce(&'t str) -> Option<T>) -> Result<T> {
        self.eat_word_as(meaning).ok_or_else(|| self.expected(what))
    }

    /// Takes a word, if one is next.
    #[inline]
    pub fn eat_any_word(&mut self) -> bool {
        self.eat_word_as(|word| (!word.is_empty()).then_some(())).is_some()
    }

    /// Takes this keyword, if it is next.
    #[inline]
    pub fn eat_word(&mut self, keyword: &str) -> bool {
        self.eat_word_as(|word| (word == keyword).then_some(())).is_some()
    }

    /// Takes this keyword.
    pub fn expect_word(&mut self, keyword: &str) -> Result<()> {
        if self.eat_word(keyword) { Ok(()) } else { Err(self.expected(&format!("`{keyword}`"))) }
    }

    /// Takes a type, if one is next.
    pub(super) fn eat_type(&mut self) -> Option<Type> {
        self.eat_word_as(type_named)
    }

    /// Takes a type.
    pub fn ty(&mut self) -> Result<Type> {
        self.word_as("a type", type_named)
    }

    /// Takes a decimal or hexadecimal integer, with or without a sign.
    pub fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let start = *self;
        let (negative, magnitude) = self.magnitude()?;
        let value = if negative { 0i128.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() };
        value.and_then(|value| value.try_into().ok()).ok_or_else(|| start.error("this number is out of range"))
    }

    /// Takes an offset such as `+8`, or gives zero if none is next.
    pub fn offset<T: TryFrom<i128> + Default>(&mut self) -> Result<T> {
        if matches!(self.peek(), Some(b'+' | b'-')) { self.integer() } else { Ok(T::default()) }
    }

    /// Takes a number of a type, and gives its bits. In hexadecimal, a float is written as its bits.
    pub fn literal(&mut self, ty: Type) -> Result<u128> {
        let start = *self;
        if ty.is_float() && !self.rest().starts_with(b"0x") {
            return self.decimal_float(ty);
        }
        let (negative, magnitude) = self.magnitude()?;
        if negative && ty == Type::V256 {
            return Err(start.error("a v256 constant has a zero upper half, so it cannot be negative"));
        }
        let (limit, bits) =
            if negative { (ty.mask() / 2 + 1, magnitude.wrapping_neg() & ty.mask()) } else { (ty.mask(), magnitude) };
        if magnitude <= limit { Ok(bits) } else { Err(start.error(format!("this number does not fit {ty}"))) }
    }

    /// Takes a quoted string, in which `\` starts two hexadecimal digits, and appends its bytes.
    pub fn string(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a string"));
        }
        let mut rest = &self.rest()[1..];
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        loop {
            let (byte, tail) = match rest {
                [] | [b'\n', ..] => return Err(self.error("this string does not end on its line")),
                [b'"', tail @ ..] => {
                    self.advance(self.rest().len() - tail.len());
                    return Ok(());
                }
                [b'\\', tail @ ..] => match (tail.first().and_then(digit), tail.get(1).and_then(digit)) {
                    (Some(high), Some(low)) => ((high * 16 + low) as u8, &tail[2..]),
                    _ => return Err(self.error("in a string, two hexadecimal digits must follow `\\`")),
                },
                [byte, tail @ ..] => (*byte, tail),
            };
            bytes.push(byte);
            rest = tail;
        }
    }

    /// Takes items with commas between them, and then the punctuation that closes the list.
    pub fn list(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut first = true;
        while self.continues_list(close, &mut first)? {
            item(self)?;
        }
        Ok(())
    }

    /// Steps to the next item of a list, or past its end. Line ends do not matter here.
    pub(super) fn continues_list(&mut self, close: &str, first: &mut bool) -> Result<bool> {
        self.skip_blank_lines();
        let may_continue = std::mem::take(first) || self.eat(",");
        match self.eat(close) {
            false if !may_continue => Err(self.expected(&format!("`,` or `{close}`"))),
            closed => Ok(!closed),
        }
    }

    /// Goes to the end of a statement that holds no string with a line end in it.
    pub(super) fn skip_statement(&mut self) -> Result<()> {
        while !self.at_line_end() {
            if self.peek() == Some(b'"') {
                self.string(&mut Vec::new())?;
            } else if !self.eat(",") {
                self.advance(self.text.ceil_char_boundary(self.at + 1) - self.at);
            }
        }
        Ok(())
    }

    /// Goes from a `{` past the `}` that matches it.
    pub(super) fn skip_braces(&mut self) -> Result<()> {
        let start = *self;
        self.expect("{")?;
        let mut depth = 1usize;
        while depth > 0 {
            let next = self.rest().iter().position(|byte| matches!(byte, b'{' | b'}' | b'"' | b';'));
            self.advance(next.ok_or_else(|| start.error("this `{` is never closed"))?);
            if self.eat("{") {
                depth += 1;
            } else if self.eat("}") {
                depth -= 1;
            } else if self.peek() == Some(b'"') {
                self.string(&mut Vec::new())?;
            }
        }
        Ok(())
    }

    #[inline]
    fn rest(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Steps over a token of this length, and over the blanks and the comment after it.
    #[inline]
    fn advance(&mut self, length: usize) {
        self.at += length;
        self.at += self.rest().iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
        if self.peek() == Some(b';') {
            self.at += self.text[self.at..].find('\n').unwrap_or(self.rest().len());
        }
    }

    fn magnitude(&mut self) -> Result<(bool, u128)> {
        let negative = !self.eat("+") && self.eat("-");
        let parse =
            |word: &str| word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| u128::from_str_radix(hex, 16));
        Ok((negative, self.word_as("an integer of at most 128 bits", |word| parse(word).ok())?))
    }

    fn decimal_float(&mut self, ty: Type) -> Result<u128> {
        fn bits<F: Float + FromStr>(text: &str) -> Option<u128> {
            text.parse().ok().map(F::to_bits)
        }
        let length = self.rest().iter().take_while(|&&byte| is_word_byte(byte) || matches!(byte, b'+' | b'-')).count();
        let text = &self.text[self.at..self.at + length];
        let parsed = text.parse::<f64>().ok().and_then(|double| match ty {
            Type::F16 => bits::<Half>(text),
            Type::F32 => text.parse().ok().map(|single: f32| single.to_bits().into()),
            Type::F64 => Some(double.to_bits().into()),
            Type::F80 => bits::<X87DoubleExtended>(text),
            _ => bits::<Quad>(text),
        });
        parsed.inspect(|_| self.advance(length)).ok_or_else(|| self.expected("a floating-point number"))
    }
}

fn type_named(word: &str) -> Option<Type> {
    Type::ALL.iter().copied().find(|&ty| ty != Type::Void && ty.name() == word)
}
