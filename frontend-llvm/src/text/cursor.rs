//! Reads tokens straight from the bytes. The parser asks for what it expects, so no token is ever stored.

use crate::error::{Fault, Result, excerpt};
use memchr::{memchr, memchr_iter, memchr2};
use std::borrow::Cow;

/// A place in the text. Between calls it is at the start of a token, or at the end.
#[derive(Clone, Copy)]
pub struct Cursor<'t> {
    /// The input from its first byte, cut off after the item that is being read.
    text: &'t [u8],
    position: u32,
    line: u32,
}

/// What follows `%` or `@`.
pub enum Name<'t> {
    Number(u32),
    Text(Cow<'t, [u8]>),
}

const IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

const fn each_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8]) -> Cursor<'t> {
        let mut cursor = Cursor { text, position: 0, line: 1 };
        cursor.skip_blanks();
        cursor
    }

    /// The same place, in a text that ends at `end`.
    pub fn until(self, end: u32) -> Cursor<'t> {
        Cursor { text: &self.text[..end as usize], ..self }
    }

    /// A cursor for a second look at the token at `position`. It does not know its line.
    pub fn revisit(self, position: u32) -> Cursor<'t> {
        Cursor { position, ..self }
    }

    #[inline]
    pub fn position(&self) -> u32 {
        self.position
    }

    #[inline]
    pub fn line(&self) -> u32 {
        self.line
    }

    #[inline]
    pub fn rest(&self) -> &'t [u8] {
        &self.text[self.position as usize..]
    }

    pub fn is_at_end(&self) -> bool {
        self.position as usize >= self.text.len()
    }

    /// The next byte, or zero at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.get(self.position as usize + ahead).copied().unwrap_or(0)
    }

    /// The next eight bytes from `ahead` on, with zeros past the end. One load serves a whole short token.
    #[inline(always)]
    fn peek_eight(&self, ahead: usize) -> [u8; 8] {
        #[cold]
        fn near_end(text: &[u8], start: usize) -> [u8; 8] {
            std::array::from_fn(|index| text.get(start + index).copied().unwrap_or(0))
        }
        let start = self.position as usize + ahead;
        match self.text.get(start..start + 8) {
            Some(bytes) => bytes.try_into().expect("the range has eight"),
            None => near_end(self.text, start),
        }
    }

    /// Steps over a token of this length, and the blanks after it. LLVM's own spacing takes no loop.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        let starts_token = |byte: u8| byte > b' ' && byte != b';';
        self.position += len as u32;
        let next = self.peek();
        if next == b' ' && starts_token(self.peek_at(1)) {
            self.position += 1;
        } else if !starts_token(next) {
            self.skip_blanks();
        }
    }

    /// Like [`Cursor::advance`], for a stretch that may hold line ends.
    pub fn advance_lines(&mut self, len: usize) {
        self.line += memchr_iter(b'\n', &self.rest()[..len]).count() as u32;
        self.advance(len);
    }

    /// Steps to the first token after this line, and gives what it stepped over on this one.
    pub fn skip_line(&mut self) -> &'t [u8] {
        let line = self.rest_of_line();
        self.advance(line.len());
        line
    }

    /// Steps over a sigil. No blank may follow it.
    #[inline]
    pub fn skip_sigil(&mut self) {
        self.position += 1;
    }

    /// As in LLVM, a lone carriage return ends a line too.
    fn rest_of_line(&self) -> &'t [u8] {
        let rest = self.rest();
        &rest[..memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())]
    }

    #[inline(never)]
    fn skip_blanks(&mut self) {
        if let [b'\n', b' ', b' ', b'%' | b'a'..=b'z', ..] = self.peek_eight(0) {
            (self.position, self.line) = (self.position + 3, self.line + 1);
            return;
        }
        loop {
            match self.peek() {
                b' ' => {
                    self.position += (u64::from_le_bytes(self.peek_eight(0)) ^ each_byte(b' ')).trailing_zeros() / 8
                }
                b'\t' | b'\r' => self.position += 1,
                b'\n' => (self.position, self.line) = (self.position + 1, self.line + 1),
                b';' => self.position += self.rest_of_line().len() as u32,
                _ => return,
            }
        }
    }

    /// Steps over exactly these bytes, which end in a space, if they are next.
    /// This takes several tokens at once where they are spaced as LLVM prints them.
    #[inline(always)]
    pub fn eat_exactly<const N: usize>(&mut self, bytes: &[u8; N]) -> bool {
        let found = self.starts_with(bytes);
        if found {
            self.advance(N);
        }
        found
    }

    #[inline(always)]
    pub fn starts_with<const N: usize>(&self, bytes: &[u8; N]) -> bool {
        self.text.get(self.position as usize..self.position as usize + N) == Some(bytes)
    }

    #[inline(always)]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == punctuation;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected_token(&[punctuation])) }
    }

    /// After an item of a list: whether a comma follows rather than the closing bracket. Steps over either.
    #[inline]
    pub fn list_continues(&mut self, close: u8) -> Result<bool> {
        if self.eat(b',') { Ok(true) } else { self.expect(close).map(|()| false) }
    }

    /// The keyword, number or unquoted name that starts here; empty if there is none.
    #[inline(always)]
    pub fn peek_word(&self) -> &'t [u8] {
        let rest = self.rest();
        &rest[..rest.iter().position(|&byte| !IN_WORD[usize::from(byte)]).unwrap_or(rest.len())]
    }

    #[inline(always)]
    pub fn word(&mut self) -> &'t [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline]
    pub fn is_word_end(&self, ahead: usize) -> bool {
        !IN_WORD[usize::from(self.peek_at(ahead))]
    }

    #[inline(always)]
    pub fn eat_word<const N: usize>(&mut self, word: &[u8; N]) -> bool {
        let found = self.starts_with(word) && self.is_word_end(N);
        if found {
            self.advance(N);
        }
        found
    }

    #[inline]
    pub fn expect_word<const N: usize>(&mut self, word: &[u8; N]) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word)) }
    }

    /// Steps over the next word if `meaning` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.advance(word.len()))
    }

    /// The value and length of the word `ahead` bytes on, if it is a decimal number of at most 18 digits.
    #[inline(always)]
    pub fn peek_digits(&self, ahead: usize) -> Option<(u64, usize)> {
        // Up to seven digits are found and added up without a branch, pairs first.
        let digits = u64::from_le_bytes(self.peek_eight(ahead)) ^ each_byte(b'0');
        let len = ((digits | digits.wrapping_add(each_byte(6))) & each_byte(0xf0)).trailing_zeros() / 8;
        if !(1..8).contains(&len) {
            return if len == 0 { None } else { self.peek_many_digits(ahead) };
        }
        let after = (digits >> (8 * len)) as u8 ^ b'0';
        let pairs = (digits << (64 - 8 * len)).wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
        let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
        (!IN_WORD[usize::from(after)]).then_some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, len as usize))
    }

    #[cold]
    fn peek_many_digits(&self, ahead: usize) -> Option<(u64, usize)> {
        let word = self.revisit(self.position + ahead as u32).peek_word();
        Some((str::from_utf8(word).ok().filter(|_| word.len() <= 18)?.parse().ok()?, word.len()))
    }

    #[inline(always)]
    pub fn unsigned(&mut self) -> Result<u64> {
        match self.peek_digits(0) {
            Some((value, len)) => {
                self.advance(len);
                Ok(value)
            }
            None => self.long_unsigned(),
        }
    }

    #[cold]
    fn long_unsigned(&mut self) -> Result<u64> {
        self.keyword(|word| str::from_utf8(word).ok()?.parse().ok()).ok_or_else(|| self.expected("a number"))
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Result<u32> {
        let position = self.position();
        crate::attributes::alignment(self.unsigned()?).map_err(|fault| fault.at(position))
    }

    /// A name in a function, with no sigil.
    #[inline(always)]
    pub fn local_name(&mut self) -> Result<Name<'t>> {
        match self.peek_digits(0) {
            Some((number, len)) if number < u32::MAX.into() => {
                self.advance(len);
                Ok(Name::Number(number as u32))
            }
            _ => self.name().map(Name::Text),
        }
    }

    /// A name with no sigil. A number counts as its digits.
    #[inline]
    pub fn name(&mut self) -> Result<Cow<'t, [u8]>> {
        match self.peek_word() {
            [] if self.peek() == b'"' => self.string(),
            [] => Err(self.expected("a name")),
            word => {
                self.advance(word.len());
                Ok(Cow::Borrowed(word))
            }
        }
    }

    /// Checks for a sigil and steps over it.
    #[inline(always)]
    pub fn sigil(&mut self, sigil: u8) -> Result<&mut Self> {
        if self.peek() != sigil {
            return Err(self.expected_token(&[sigil]));
        }
        self.skip_sigil();
        Ok(self)
    }

    /// What is between two quotes, escapes and all.
    pub fn raw_string(&mut self) -> Result<&'t [u8]> {
        let Some(inside) = self.rest().strip_prefix(b"\"") else { return Err(self.expected("a string")) };
        let len = memchr(b'"', inside).ok_or_else(|| self.fault("this string has no end"))?;
        self.advance_lines(len + 2);
        Ok(&inside[..len])
    }

    pub fn string(&mut self) -> Result<Cow<'t, [u8]>> {
        let raw = self.raw_string()?;
        if !raw.contains(&b'\\') {
            return Ok(Cow::Borrowed(raw));
        }
        let mut bytes = Vec::new();
        unescape(raw, &mut bytes);
        Ok(Cow::Owned(bytes))
    }

    /// Steps over one token, or over an opening bracket and everything up to its partner.
    pub fn skip_tree(&mut self) -> Result<()> {
        let mut depth = 0u32;
        loop {
            match self.peek() {
                b'"' => drop(self.raw_string()?),
                b'(' | b'[' | b'{' => {
                    depth += 1;
                    self.advance(1);
                }
                b')' | b']' | b'}' if depth > 0 => {
                    depth -= 1;
                    self.advance(1);
                }
                0 | b')' | b']' | b'}' if depth > 0 => return Err(self.expected("a closing bracket")),
                0 | b')' | b']' | b'}' => return Err(self.expected("more")),
                _ => self.advance(self.peek_word().len().max(1)),
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// The token that starts here, for a message.
    #[cold]
    pub fn token(&self) -> String {
        let mut end = *self;
        end.position += u32::from(matches!(self.peek(), b'%' | b'@' | b'!' | b'#' | b'$'));
        let len = match end.peek() {
            b'"' => memchr(b'"', &end.rest()[1..]).map_or(1, |len| len + 2),
            _ => end.peek_word().len(),
        };
        excerpt(&self.rest()[..((end.position - self.position) as usize + len).max(1).min(self.rest().len())])
    }

    #[cold]
    pub fn fault(&self, cause: impl std::fmt::Display) -> Fault {
        Fault::new(cause).at(self.position())
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Fault {
        if self.is_at_end() {
            let end = self.text.trim_ascii_end().len();
            return Fault::new(format_args!("expected {what}, but nothing follows")).at(end as u32);
        }
        self.fault(format_args!("expected {what}, found `{}`", self.token()))
    }

    #[cold]
    fn expected_token(&self, token: &[u8]) -> Fault {
        self.expected(&format!("`{}`", excerpt(token)))
    }

    /// Refuses the token that starts here as one of a kind, such as "attribute".
    #[cold]
    pub fn unsupported(&self, kind: &str) -> Fault {
        self.fault(format_args!("unsupported {kind} `{}`", self.token()))
    }

    #[cold]
    pub fn undefined(&self) -> Fault {
        self.fault(format_args!("`{}` is not defined", self.token()))
    }

    #[cold]
    pub fn redefined(&self) -> Fault {
        self.fault(format_args!("`{}` is defined twice", self.token()))
    }
}

/// Appends a string's bytes. A backslash that starts neither `\\` nor `\XX` stands for itself.
pub fn unescape(mut raw: &[u8], bytes: &mut Vec<u8>) {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    while let [first, rest @ ..] = raw {
        let (byte, used) = match (first, rest) {
            (b'\\', [b'\\', ..]) => (b'\\', 2),
            (b'\\', &[high, low, ..]) => {
                digit(high).zip(digit(low)).map_or((b'\\', 1), |(high, low)| ((high << 4 | low) as u8, 3))
            }
            _ => (*first, 1),
        };
        bytes.push(byte);
        raw = &raw[used..];
    }
}
