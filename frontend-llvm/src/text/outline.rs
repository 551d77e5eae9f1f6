//! Splits a module into its top-level items without parsing them, so that they can be read in any order.

use super::cursor::Cursor;
use crate::error::Result;
use memchr::{memchr, memchr2, memchr3, memrchr3};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `target`, `source_filename`, `module asm` and comdats.
    Setting,
    Type,
    Attributes,
    /// A variable or an alias.
    Global,
    Declare,
    Define,
    Metadata,
}

#[derive(Clone, Copy)]
pub struct Item<'t> {
    pub kind: Kind,
    /// At its first token, in a text that ends where the next item starts.
    pub start: Cursor<'t>,
}

/// An item starts a line, and takes in the lines after it that start no other.
pub fn outline(text: &[u8]) -> Result<Vec<Item<'_>>> {
    let mut items: Vec<Item> = Vec::new();
    let mut at = Cursor::new(text);
    while !at.is_at_end() {
        let kind = kind_of(at);
        match (kind, items.last_mut()) {
            (Some(_), Some(last)) => last.start = last.start.until(at.position()),
            (None, None) => return Err(at.expected("LLVM IR")),
            _ => {}
        }
        items.extend(kind.map(|kind| Item { kind, start: at }));
        if kind == Some(Kind::Define) {
            skip_definition(&mut at)?;
        } else {
            at.skip_line();
        }
    }
    Ok(items)
}

fn kind_of(mut at: Cursor) -> Option<Kind> {
    let kind = match at.peek() {
        b'%' => Kind::Type,
        b'@' => Kind::Global,
        b'!' => Kind::Metadata,
        b'$' | b'^' => Kind::Setting,
        _ => {
            return match at.peek_word() {
                b"define" => Some(Kind::Define),
                b"declare" => Some(Kind::Declare),
                b"attributes" => Some(Kind::Attributes),
                b"target" | b"source_filename" | b"module" | b"uselistorder" | b"uselistorder_bb" => {
                    Some(Kind::Setting)
                }
                _ => None,
            };
        }
    };
    at.skip_sigil();
    (at.name().is_ok() && at.peek() == b'=').then_some(kind)
}

/// Steps to the `@` of a function's name.
pub fn skip_to_name(at: &mut Cursor) -> Result<()> {
    while at.peek() != b'@' {
        if at.is_at_end() {
            return Err(at.expected("the name of a function"));
        }
        at.skip_tree()?;
    }
    Ok(())
}

fn skip_definition(at: &mut Cursor) -> Result<()> {
    let start = *at;
    skip_to_name(at)?;
    while at.peek() != b'{' {
        if at.is_at_end() {
            return Err(at.expected("the body of a function"));
        }
        at.skip_tree()?;
    }
    let len = body_length(at.rest()).ok_or_else(|| start.fault("the input ends inside this function"))?;
    at.advance_lines(len);
    Ok(())
}

/// The length up to the brace that closes the first. Braces and quotes are rare in code, so this runs at the speed of
/// `memchr`, and looks back for a comment only when it meets one.
fn body_length(text: &[u8]) -> Option<usize> {
    let (mut position, mut depth) = (0, 0u32);
    loop {
        let found = position + memchr3(b'{', b'}', b'"', &text[position..])?;
        let before = &text[position..found];
        position = found + 1;
        match text[found] {
            _ if memrchr3(b';', b'\n', b'\r', before).is_some_and(|last| before[last] == b';') => {
                position += memchr2(b'\n', b'\r', &text[position..])?;
            }
            b'"' => position += memchr(b'"', &text[position..])? + 1,
            b'{' => depth += 1,
            _ if depth == 1 => return Some(position),
            _ => depth -= 1,
        }
    }
}
