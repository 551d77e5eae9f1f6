//! Parses line information: a module's files and scopes, and a function's locations.

use super::phrases::number_after;
use super::scanner::{Result, Scanner};
use crate::text::syntax::{LANGUAGES, meaning_of};
use crate::{File, Location, Locations, Scope, ScopeData, ScopeKind, SourceLoc, Sources};

/// Reads `language rust`, `file0 = ...` or `scope0 = ...` if one is next, but not the end of its line.
pub fn eat_item(scanner: &mut Scanner<'_>, sources: &mut Sources) -> Result<bool> {
    let start = *scanner;
    let is_in_order = if scanner.eat_word("language") {
        sources.language = scanner.word_as("`cpp` or `rust`", |word| meaning_of(LANGUAGES, word))?;
        true
    } else if let Some(id) = scanner.eat_word_as(file_named) {
        scanner.expect("=")?;
        let (mut directory, mut name) = (Vec::new(), Vec::new());
        scanner.string(&mut name)?;
        if scanner.eat_word("in") {
            scanner.string(&mut directory)?;
        }
        sources.add_file(directory, name) == id
    } else if let Some(id) = scanner.eat_word_as(scope_named) {
        scanner.expect("=")?;
        sources.add_scope(scope(scanner)?).map_err(|cause| start.error(cause.to_string()))? == id
    } else {
        return Ok(false);
    };
    if is_in_order {
        Ok(true)
    } else {
        Err(start.error("files and scopes must differ, and be numbered from 0 in order"))
    }
}

fn scope(scanner: &mut Scanner<'_>) -> Result<ScopeData> {
    let is_function = !scanner.eat_word("namespace");
    if is_function {
        scanner.expect_word("function")?;
    }
    let name = scanner.unicode_string()?.into();
    let parent = scanner.eat_word("in").then(|| scanner.word_as("a scope", scope_named)).transpose()?;
    if !is_function {
        return Ok(ScopeData { name, parent, kind: ScopeKind::Namespace });
    }
    let (file, line) = file_and_line(scanner)?;
    let linkage_name = if scanner.eat_word("linkage") { scanner.unicode_string()? } else { String::new() };
    Ok(ScopeData { name, parent, kind: ScopeKind::Function { linkage_name: linkage_name.into(), file, line } })
}

/// Reads the lines such as `!2 = scope1 file0:12:5 inlined !1` that start a body.
pub fn locations(scanner: &mut Scanner<'_>, sources: &Sources) -> Result<Locations> {
    let mut locations = Locations::default();
    while let start = *scanner
        && scanner.eat("!")
    {
        let loc = SourceLoc(scanner.integer()?);
        scanner.expect("=")?;
        let scope = scanner.word_as("a scope", scope_named)?;
        let (file, line) = file_and_line(scanner)?;
        scanner.expect(":")?;
        let (column, mut inlined_at) = (scanner.integer()?, SourceLoc::NONE);
        if scanner.eat_word("inlined") {
            scanner.expect("!")?;
            inlined_at = SourceLoc(scanner.integer()?);
        }
        if locations.add(Location { scope, file, line, column, inlined_at }) != loc {
            return Err(start.error("locations must be numbered from 1 in order, and inlined at most 256 deep"));
        }
        locations.check(loc, sources).map_err(|cause| start.error(cause))?;
        scanner.end_line()?;
    }
    Ok(locations)
}

fn file_and_line(scanner: &mut Scanner<'_>) -> Result<(File, u32)> {
    let file = scanner.word_as("a file", file_named)?;
    scanner.expect(":")?;
    Ok((file, scanner.integer()?))
}

fn file_named(word: &str) -> Option<File> {
    number_after("file", word).map(File::from_u32)
}

fn scope_named(word: &str) -> Option<Scope> {
    number_after("scope", word).map(Scope::from_u32)
}
