//! Prints line information: a module's files and scopes, and a function's locations.

use super::symbols::Quoted;
use crate::text::syntax::{LANGUAGES, keyword_of};
use crate::{Location, Locations, ScopeKind, Sources};

pub fn put_sources(mut out: &mut String, sources: &Sources) {
    keyword_of(LANGUAGES, sources.language).into_iter().for_each(|name| put!(out, "language {name}\n"));
    for (id, file) in sources.files() {
        put!(out, "{id} = {} in {}\n", Quoted(&file.name), Quoted(&file.directory));
    }
    for (id, scope) in sources.scopes() {
        let keyword = if scope.kind == ScopeKind::Namespace { "namespace" } else { "function" };
        put!(out, "{id} = {keyword} {}", Quoted(scope.name.as_bytes()));
        scope.parent.into_iter().for_each(|parent| put!(out, " in {parent}"));
        if let ScopeKind::Function { linkage_name, file, line } = &scope.kind {
            put!(out, " {file}:{line}");
            if !linkage_name.is_empty() {
                put!(out, " linkage {}", Quoted(linkage_name.as_bytes()));
            }
        }
        out.push('\n');
    }
}

pub fn put_locations(mut out: &mut String, locations: &Locations) {
    for (loc, Location { scope, file, line, column, inlined_at }) in locations.iter() {
        put!(out, "    !{} = {scope} {file}:{line}:{column}", loc.0);
        inlined_at.known().into_iter().for_each(|call| put!(out, " inlined !{call}"));
        out.push('\n');
    }
}
