//! `!llvm.module.flags`, of which a few ask for different code.

use super::cursor::Cursor;
use super::scope::Scope;
use crate::error::Result;
use crate::records::{FlagValue, ModuleFlags};

pub fn read(scope: &Scope) -> Result<ModuleFlags> {
    let Some(list) = scope.metadata.module_flags else { return Ok(ModuleFlags::default()) };
    let mut list = scope.text.revisit(list);
    let mut flags = ModuleFlags::default();
    list.expect(b'!')?;
    list.expect(b'{')?;
    let mut more = !list.eat(b'}');
    while more {
        let mention = list;
        let node = scope.metadata.position(list.sigil(b'!')?.unsigned()?).ok_or_else(|| mention.undefined())?;
        let start = scope.text.revisit(node);
        let (key, value) = key_of(start)?;
        flags.add(key, value_of(value)?).map_err(|fault| fault.at(node))?;
        more = list.list_continues(b'}')?;
    }
    Ok(flags)
}

/// Reads `!{i32 behaviour, !"key",`, and gives what follows too.
fn key_of<'t>(mut at: Cursor<'t>) -> Result<(&'t [u8], Cursor<'t>)> {
    at.eat_word(b"distinct");
    at.expect(b'!')?;
    at.expect(b'{')?;
    at.expect_word(b"i32")?;
    at.unsigned()?;
    at.expect(b',')?;
    at.expect(b'!')?;
    let key = at.raw_string()?;
    at.expect(b',').map(|()| (key, at))
}

fn value_of(mut at: Cursor) -> Result<FlagValue> {
    if at.starts_with(b"!\"") {
        return at.sigil(b'!')?.raw_string().map(FlagValue::Text);
    }
    let is_integer = at.word().starts_with(b"i");
    Ok(at.peek_digits(0).filter(|_| is_integer).map_or(FlagValue::Other, |(number, _)| FlagValue::Number(number)))
}
