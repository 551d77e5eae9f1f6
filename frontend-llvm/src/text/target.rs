//! The target, and the other settings of a module.

use super::cursor::Cursor;
use super::expect_end;
use super::outline::{Item, Kind};
use crate::error::{Result, excerpt};
use crate::records::Types;

/// Checks the settings, and gives the scalar types as the data layout has them. Collects module-level assembly.
pub fn read_settings(items: &[Item], assembly: &mut String) -> Result<Types> {
    let mut layout = None;
    for item in items.iter().filter(|item| item.kind == Kind::Setting) {
        let mut at = item.start;
        match (at.peek(), at.word()) {
            // Summaries for link-time optimisation and orders of use lists say nothing about the program.
            (b'^', _) | (_, b"uselistorder" | b"uselistorder_bb") => continue,
            (b'$', _) => comdat(&mut at)?,
            (_, b"source_filename") => drop(assigned_string(&mut at)?),
            (_, b"module") => {
                at.expect_word(b"asm")?;
                match str::from_utf8(&at.string()?) {
                    Ok(line) if line.trim_ascii().is_empty() => {}
                    Ok(line) => assembly.extend([line, "\n"]),
                    Err(_) => return Err(item.start.fault("unsupported assembly that is not UTF-8")),
                }
            }
            _ if at.eat_word(b"datalayout") => layout = Some((item.start, assigned_string(&mut at)?)),
            _ => {
                at.expect_word(b"triple")?;
                let triple = assigned_string(&mut at)?;
                if !is_our_triple(triple) {
                    let cause = format!("unsupported target `{}`: Rivus compiles for x86-64 Linux", excerpt(triple));
                    return Err(item.start.fault(cause));
                }
            }
        }
        expect_end(&at)?;
    }

    let Some((start, layout @ [_, ..])) = layout else { return Ok(Types::new(16)) };
    let mut rules = layout.split(|&byte| byte == b'-');
    if let Some(rule) = rules.clone().find(|rule| !is_our_layout_rule(rule)) {
        return Err(start.fault(format_args!("unsupported data layout: `{}` is not x86-64 Linux's", excerpt(rule))));
    }
    Ok(Types::new(if rules.any(|rule| rule.starts_with(b"i128:")) { 16 } else { 8 }))
}

fn assigned_string<'t>(at: &mut Cursor<'t>) -> Result<&'t [u8]> {
    at.expect(b'=')?;
    at.raw_string()
}

fn comdat(at: &mut Cursor) -> Result<()> {
    if at.peek() == b'"' {
        at.raw_string()?;
    }
    at.expect(b'=')?;
    at.expect_word(b"comdat")?;
    if at.eat_word(b"any") { Ok(()) } else { Err(at.unsupported("kind of comdat")) }
}

fn is_our_triple(triple: &[u8]) -> bool {
    let mut parts = triple.split(|&byte| byte == b'-');
    let is_linux = |rest: &[&[u8]]| rest.contains(&&b"linux"[..]) && !triple.ends_with(b"x32");
    let is_neutral = |rest: &[&[u8]]| rest.iter().all(|part| matches!(*part, b"" | b"unknown" | b"pc"));
    let (processor, rest) = (parts.next(), parts.collect::<Vec<_>>());
    triple.is_empty() || matches!(processor, Some(b"x86_64" | b"amd64")) && (is_linux(&rest) || is_neutral(&rest))
}

fn is_our_layout_rule(rule: &[u8]) -> bool {
    const RULES: &str = "e m:e p:64:64 p:64:64:64 p270:32:32 p271:32:32 p272:64:64 i64:64 i64:64:64 i128:128 f80:128 \
        f80:128:128 n8:16:32:64 S128";
    RULES.split(' ').any(|ours| ours.as_bytes() == rule)
}
