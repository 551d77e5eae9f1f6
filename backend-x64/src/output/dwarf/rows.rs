//! The rows of a function's table of lines.

use crate::output::CompiledFunction;
use rivus_ir_cfg::{Location, SourceLoc};

/// Where the code from an offset on, up to the next row, came from.
#[derive(Clone, Copy)]
pub(in crate::output) struct Row {
    pub offset: u32,
    pub location: Location,
    /// Whether a line starts here, so that a debugger may stop.
    pub is_statement: bool,
    /// Whether a breakpoint on the function belongs here.
    pub ends_prologue: bool,
}

/// The first row is the function's opening. If there is no prologue, the second is at offset 0 too.
pub(in crate::output) fn rows(function: &CompiledFunction) -> Vec<Row> {
    let table = &function.location_table;
    let Some(opening) = table.get(SourceLoc::OPENING).filter(|_| function.has_lines()) else { return Vec::new() };
    let mut rows = vec![Row { offset: 0, location: opening, is_statement: true, ends_prologue: false }];
    let mut last = opening;
    for &(offset, loc) in function.locations.iter().filter(|&&(offset, _)| offset < function.code_size) {
        // Code from nowhere has line 0, and stays in the frame of the code before it.
        let location = table.get(loc).unwrap_or(Location { line: 0, column: 0, ..last });
        let is_first = rows.len() == 1;
        if if is_first { location.line == 0 } else { location == last } {
            continue;
        }
        let starts_line = Location { column: last.column, ..location } != last && location.line != 0;
        rows.push(Row { offset, location, is_statement: starts_line || is_first, ends_prologue: is_first });
        last = location;
    }
    rows
}
