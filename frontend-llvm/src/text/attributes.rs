//! The syntax of attributes and calling conventions.

use super::cursor::Cursor;
use super::{Parser, expect_end};
use crate::attributes::{self, Meaning, ParamAttributes};
use crate::error::Result;
use crate::records::{ParamTraits, Traits, TypeId};

/// Reads what follows `attributes #N`.
pub fn attribute_group(mut at: Cursor) -> Result<Traits> {
    at.expect(b'=')?;
    at.expect(b'{')?;
    let mut traits = Traits::empty();
    while !at.eat(b'}') {
        traits |= function_attribute(&mut at)?.ok_or_else(|| match at.peek_word() {
            [] => at.expected("`}`"),
            _ => at.unsupported("attribute"),
        })?;
    }
    expect_end(&at).map(|()| traits)
}

fn function_attribute(at: &mut Cursor) -> Result<Option<Traits>> {
    if at.peek() == b'"' {
        return string_attribute(at).map(Some);
    }
    let word = at.peek_word();
    let traits = match attributes::function_attribute(word) {
        _ if at.peek_at(word.len()) == b':' => return Ok(None),
        Meaning::Known(traits) => traits,
        Meaning::Unsupported => return Err(at.unsupported("attribute")),
        Meaning::Unknown if word == b"memory" => return memory_effects(at).map(Some),
        Meaning::Unknown => return Ok(None),
    };
    at.advance(word.len());
    if at.peek() == b'(' {
        at.skip_tree()?;
    }
    Ok(Some(traits))
}

fn string_attribute(at: &mut Cursor) -> Result<Traits> {
    let start = *at;
    let key = at.raw_string()?;
    let value = if at.eat(b'=') { at.raw_string()? } else { b"" };
    attributes::string_attribute(key, value).map_err(|fault| fault.at(start.position()))
}

/// Reads `memory(read, argmem: write)` as the union of its parts.
fn memory_effects(at: &mut Cursor) -> Result<Traits> {
    at.word();
    at.expect(b'(')?;
    let mut traits = Traits::NO_READS | Traits::NO_WRITES;
    loop {
        let mut after_location = *at;
        after_location.word();
        if after_location.eat(b':') {
            *at = after_location;
        }
        let broken = at.keyword(|word| match word {
            b"none" => Some(Traits::empty()),
            b"read" => Some(Traits::NO_READS),
            b"write" => Some(Traits::NO_WRITES),
            b"readwrite" => Some(Traits::NO_READS | Traits::NO_WRITES),
            _ => None,
        });
        traits -= broken.ok_or_else(|| at.expected("a kind of memory access"))?;
        if !at.list_continues(b')')? {
            return Ok(traits);
        }
    }
}

impl Parser<'_> {
    /// The attributes after the parameters of a function or the arguments of a call.
    #[inline]
    pub(super) fn function_attributes(&mut self) -> Result<Traits> {
        let mut traits = Traits::empty();
        loop {
            traits |= match self.at.peek() {
                b'#' => {
                    let Some((number, len)) = self.at.peek_digits(1) else { return Ok(traits) };
                    let group = self.scope.attribute_groups.get(&number).ok_or_else(|| self.at.undefined())?;
                    self.at.advance(1 + len);
                    *group
                }
                b'%' | b',' => return Ok(traits),
                b'"' if self.is_at_label() => return Ok(traits),
                _ => match function_attribute(&mut self.at)? {
                    Some(more) => more,
                    None => return Ok(traits),
                },
            };
        }
    }

    pub(super) fn calling_convention(&mut self) -> Result<Traits> {
        let word = self.at.peek_word();
        let traits = match (word, attributes::calling_convention(word)) {
            (_, Some(traits)) => traits,
            ([.., b'c', b'c'] | [b'c', b'c', ..], _) => return Err(self.at.unsupported("calling convention")),
            _ => return Ok(Traits::empty()),
        };
        self.at.advance(word.len());
        Ok(traits)
    }

    /// The attributes of a parameter or a result.
    #[inline]
    pub(super) fn passing(&mut self) -> Result<ParamTraits> {
        self.at.eat_word(b"noundef");
        if matches!(self.at.peek(), b'a'..=b'z' | b'"') { self.more_passing() } else { Ok(ParamTraits::default()) }
    }

    fn more_passing(&mut self) -> Result<ParamTraits> {
        let mut found = ParamAttributes::default();
        loop {
            let start = self.at;
            if start.peek() == b'"' {
                string_attribute(&mut self.at)?;
                continue;
            }
            match self.at.word() {
                b"byval" => found.copied = Some(self.type_argument()?),
                b"elementtype" => {
                    self.at.expect(b'(')?;
                    if let (ty, None) = self.type_or_function()? {
                        found.add_element(ty, &self.types);
                    }
                    self.at.expect(b')')?;
                }
                b"align" if self.at.eat(b'(') => {
                    found.align = Some(self.at.alignment()?);
                    self.at.expect(b')')?;
                }
                b"align" => found.align = Some(self.at.alignment()?),
                b"captures" if self.at.starts_with(b"(none)") => {
                    found.add(b"nocapture");
                    self.at.skip_tree()?;
                }
                word => match found.add(word) {
                    Meaning::Known(()) if self.at.peek() == b'(' => self.at.skip_tree()?,
                    Meaning::Known(()) => {}
                    Meaning::Unsupported => return Err(start.unsupported("attribute")),
                    Meaning::Unknown => {
                        self.at = start;
                        return found.finish(&self.types);
                    }
                },
            }
        }
    }

    fn type_argument(&mut self) -> Result<TypeId> {
        self.at.expect(b'(')?;
        let ty = self.ty()?;
        self.at.expect(b')').map(|()| ty)
    }
}
