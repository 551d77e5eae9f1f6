//! What the source locations of one function stand for.

use crate::{File, MAX_SOURCE_DEPTH, Scope, ScopeKind, SourceLoc, Sources};
use std::fmt;
use std::sync::Arc;

/// A place in the source, and the inlined calls that lead to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The function of the source that it is in.
    pub scope: Scope,
    /// Its file.
    pub file: File,
    /// Its line, from 1. Code that belongs to no line has 0.
    pub line: u32,
    /// Its column, from 1, or 0 for the whole line.
    pub column: u32,
    /// The call that has brought it here, or [`SourceLoc::NONE`] if it is the function's own.
    pub inlined_at: SourceLoc,
}

/// The table that a function's [`SourceLoc`]s index, if it has line information. The first is [`SourceLoc::OPENING`].
///
/// Each function has its own, so threads that inline need not agree on numbers. Rows are only added, and copies of the
/// table share them, so a location keeps its number in every form of the function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Locations(Option<Arc<Vec<Row>>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Row {
    location: Location,
    /// The number of inlined calls that lead to it.
    depth: u32,
}

impl Locations {
    /// Adds a location. One that is inlined more than [`MAX_SOURCE_DEPTH`] deep counts as its call.
    pub fn add(&mut self, location: Location) -> SourceLoc {
        let depth = self.row(location.inlined_at).map_or(0, |call| call.depth + 1);
        if depth > MAX_SOURCE_DEPTH {
            return location.inlined_at;
        }
        let rows = Arc::make_mut(self.0.get_or_insert_default());
        rows.push(Row { location, depth });
        SourceLoc(rows.len() as u32)
    }

    /// What a location stands for, if it is in the table.
    #[inline]
    pub fn get(&self, loc: SourceLoc) -> Option<Location> {
        self.row(loc).map(|row| row.location)
    }

    /// Whether the function has no line information.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The number of locations, which is also the highest.
    pub fn len(&self) -> usize {
        self.rows().len()
    }

    /// Every location, each after the call that it is inlined at.
    pub fn iter(&self) -> impl Iterator<Item = (SourceLoc, Location)> {
        (1..).map(SourceLoc).zip(self.rows().iter().map(|row| row.location))
    }

    /// Gives each location the scope and file that stand for its own in another table of sources.
    pub fn rename(&mut self, mut rename: impl FnMut(Scope, File) -> (Scope, File)) {
        for Row { location, .. } in self.0.iter_mut().flat_map(|rows| Arc::make_mut(rows).iter_mut()) {
            (location.scope, location.file) = rename(location.scope, location.file);
        }
    }

    /// A location as messages give it, such as `main.c:12:5`, if it has a line.
    pub fn describe<'s>(&self, loc: SourceLoc, sources: &'s Sources) -> Option<impl fmt::Display + use<'s>> {
        let Location { file, line, column, .. } = self.get(loc).filter(|location| location.line != 0)?;
        Some(fmt::from_fn(move |f| {
            write!(f, "{}:{line}", String::from_utf8_lossy(&sources[file].name))?;
            if column == 0 { Ok(()) } else { write!(f, ":{column}") }
        }))
    }

    /// Checks that a location of this table names only what exists.
    pub(crate) fn check(&self, loc: SourceLoc, sources: &Sources) -> Result<(), String> {
        let Some(Location { scope, file, inlined_at, .. }) = self.get(loc) else { return Ok(()) };
        if !sources.get_scope(scope).is_some_and(|scope| scope.kind != ScopeKind::Namespace) {
            Err(format!("the location !{} is in {scope}, which is not a function", loc.0))
        } else if !sources.has_file(file) {
            Err(format!("the location !{} is in {file}, which does not exist", loc.0))
        } else if inlined_at.0 >= loc.0 {
            Err(format!("the location !{} is inlined at one that does not come before it", loc.0))
        } else {
            Ok(())
        }
    }

    #[inline]
    fn rows(&self) -> &[Row] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    #[inline]
    fn row(&self, loc: SourceLoc) -> Option<&Row> {
        self.rows().get((loc.0 as usize).wrapping_sub(1))
    }
}

/// Gives the locations of a callee their numbers in a caller, for one inlined call.
#[derive(Debug)]
pub struct InlinedLocations<'c> {
    callee: &'c Locations,
    call: SourceLoc,
    /// By the callee's number. It stays empty unless both functions have tables.
    copies: Vec<SourceLoc>,
    /// Whether neither has one, so that the numbers are the front end's.
    keeps_numbers: bool,
}

impl<'c> InlinedLocations<'c> {
    /// For a call that stands at `call` in `caller`.
    pub fn new(callee: &'c Locations, caller: &Locations, call: SourceLoc) -> InlinedLocations<'c> {
        let keeps_numbers = callee.is_empty() && caller.is_empty();
        let size = if callee.is_empty() || caller.is_empty() { 0 } else { callee.len() + 1 };
        let call = if call == SourceLoc::NONE && !caller.is_empty() { SourceLoc::OPENING } else { call };
        InlinedLocations { callee, call, copies: vec![SourceLoc::NONE; size], keeps_numbers }
    }

    /// What stands for a location of the callee. If only one of the two has line information, that is the call's.
    #[inline]
    pub fn copy(&mut self, loc: SourceLoc, caller: &mut Locations) -> SourceLoc {
        if self.keeps_numbers || loc == SourceLoc::NONE { loc } else { self.copy_chain(loc, caller) }
    }

    /// The recursion is no deeper than [`MAX_SOURCE_DEPTH`].
    fn copy_chain(&mut self, loc: SourceLoc, caller: &mut Locations) -> SourceLoc {
        let (Some(&known), Some(location)) = (self.copies.get(loc.0 as usize), self.callee.get(loc)) else {
            return self.call;
        };
        if known != SourceLoc::NONE {
            return known;
        }
        let inlined_at = self.copy_chain(location.inlined_at, caller);
        let copy = caller.add(Location { inlined_at, ..location });
        self.copies[loc.0 as usize] = copy;
        copy
    }
}
