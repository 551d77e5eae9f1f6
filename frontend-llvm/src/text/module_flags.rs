//! `!llvm.module.flags`, of which a few ask for different code.

use super::cursor::Cursor;
use super::scope::Scope;
use crate::error::Result;
use crate::records::ModuleFlags;
use rivus_ir_cfg::Protection;

pub fn read(scope: &Scope) -> Result<ModuleFlags> {
    let Some(list) = scope.metadata.module_flags else { return Ok(ModuleFlags::default()) };
    let mut list = scope.text.revisit(list);
    let (mut is_pic, mut is_pie, mut protection) = (false, false, Protection::empty());
    list.expect(b'!')?;
    list.expect(b'{')?;
    let mut more = !list.eat(b'}');
    while more {
        let mention = list;
        let node = scope.metadata.position(list.sigil(b'!')?.unsigned()?).ok_or_else(|| mention.undefined())?;
        let start = scope.text.revisit(node);
        let (key, mut value) = key_of(start)?;
        match key {
            b"PIC Level" => is_pic = is_set(value)?,
            b"PIE Level" => is_pie = is_set(value)?,
            b"cf-protection-branch" => protection.set(Protection::BRANCHES, is_set(value)?),
            b"cf-protection-return" => protection.set(Protection::RETURNS, is_set(value)?),
            b"stack-protector-guard" if value.eat(b'!') && value.raw_string()? == b"tls" => {}
            _ if key.starts_with(b"stack-protector-guard") => {
                return Err(start.fault("unsupported place for the stack protector's guard"));
            }
            _ => {}
        }
        more = list.list_continues(b'}')?;
    }
    Ok(ModuleFlags { is_for_library: is_pic && !is_pie, protection })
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

fn is_set(mut value: Cursor) -> Result<bool> {
    value.expect_word(b"i32")?;
    Ok(value.unsigned()? != 0)
}
