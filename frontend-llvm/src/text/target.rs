//! The target, and the other settings of a module.

use super::cursor::Cursor;
use super::expect_end;
use super::outline::{Item, Kind};
use crate::error::Result;
use crate::records::Types;
use crate::target;

/// Checks the settings, and gives the scalar types as the data layout has them. Collects module-level assembly.
pub fn read_settings(items: &[Item], assembly: &mut String) -> Result<Types> {
    let (mut layout, mut layout_position) = (&[][..], 0);
    for item in items.iter().filter(|item| item.kind == Kind::Setting) {
        let mut at = item.start;
        match (at.peek(), at.word()) {
            // Summaries for link-time optimisation and orders of use lists say nothing about the program.
            (b'^', _) | (_, b"uselistorder" | b"uselistorder_bb") => continue,
            (b'$', _) => comdat(&mut at)?,
            (_, b"source_filename") => drop(assigned_string(&mut at)?),
            (_, b"module") => {
                at.expect_word(b"asm")?;
                target::add_assembly(&at.string()?, assembly).map_err(|fault| fault.at(item.start.position()))?;
            }
            _ if at.eat_word(b"datalayout") => {
                (layout, layout_position) = (assigned_string(&mut at)?, item.start.position())
            }
            _ => {
                at.expect_word(b"triple")?;
                target::check_triple(assigned_string(&mut at)?).map_err(|fault| fault.at(item.start.position()))?;
            }
        }
        expect_end(&at)?;
    }

    target::scalar_types(layout).map_err(|fault| fault.at(layout_position))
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
