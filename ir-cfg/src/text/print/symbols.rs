//! Prints what lies outside function bodies.

use crate::text::syntax::{CONVENTIONS, Kind, LINKAGES, PASSINGS, VERSION, VISIBILITIES, is_word_byte, keyword_of};
use crate::{AbiParam, Data, Passing, Signature, Symbol, SymbolKind, Symbols, Unwinding};
use std::fmt::{self, Write};

/// Prints the symbols of a module one by one, in the order that its caller chooses.
#[derive(Debug)]
pub struct SymbolPrinter<'a> {
    out: String,
    kind: Kind,
    symbols: &'a Symbols,
    /// Whether a blank line comes before the next item.
    wants_gap: bool,
}

/// The number of bytes on one line of a data object.
const BYTES_PER_LINE: usize = 64;

impl<'a> SymbolPrinter<'a> {
    /// Starts the text of a module.
    pub fn module(kind: Kind, symbols: &'a Symbols) -> SymbolPrinter<'a> {
        let mut out = format!("rivus {} {VERSION}\n", kind.name());
        if !symbols.protection.is_empty() {
            out.push_str("protect");
            put_keywords(&mut out, symbols.protection);
            out.push('\n');
        }
        symbols.assembly.split_terminator('\n').for_each(|line| put!(out, "assembly {}\n", Quoted(line.as_bytes())));
        symbols.hot_count.into_iter().for_each(|count| put!(out, "hot_count {count}\n"));
        super::sources::put_sources(&mut out, &symbols.sources);
        SymbolPrinter { out, kind, symbols, wants_gap: true }
    }

    /// Starts a text without the first line of a module.
    pub fn fragment(kind: Kind, symbols: &'a Symbols) -> SymbolPrinter<'a> {
        SymbolPrinter { out: String::new(), kind, symbols, wants_gap: false }
    }

    /// The text.
    pub fn finish(self) -> String {
        self.out
    }

    /// A line of the caller's own, set off from its neighbours.
    pub fn line(&mut self, line: &str) {
        self.start_item(true);
        put!(self.out, "{line}\n");
    }

    /// A function with the lines of its body.
    pub fn function(&mut self, symbol: Symbol, signature: &Signature, body: &str) {
        self.start_item(true);
        put!(self.out, "{} {}", self.kind.defining_keywords()[0], SymbolName(self.symbols, symbol));
        put_signature(&mut self.out, signature);
        self.properties(symbol);
        put!(self.out, " {{\n{body}}}\n");
    }

    /// A symbol without code. One that was removed prints as nothing.
    pub fn symbol(&mut self, symbol: Symbol) {
        let (data, name) = (&self.symbols[symbol], SymbolName(self.symbols, symbol));
        if data.is_removed() {
            return;
        }
        self.start_item(false);
        match &data.kind {
            SymbolKind::Function { signature, .. } => {
                put!(self.out, "func {name}");
                put_signature(&mut self.out, signature);
                self.properties(symbol);
            }
            SymbolKind::Data(contents) if data.defined => {
                put!(self.out, "{} {name}", self.kind.defining_keywords()[1]);
                self.properties(symbol);
                self.contents(contents);
            }
            SymbolKind::Data(contents) => {
                put!(self.out, "data {name}");
                self.properties(symbol);
                if contents.size != 0 {
                    put!(self.out, " size {}", contents.size);
                }
            }
            &SymbolKind::Alias { target, offset } => {
                put!(self.out, "alias {name}");
                self.properties(symbol);
                put!(self.out, " = {}", SymbolName(self.symbols, target));
                put_offset(&mut self.out, offset);
            }
            &SymbolKind::Indirect { resolver } => {
                put!(self.out, "ifunc {name}");
                self.properties(symbol);
                put!(self.out, " = {}", SymbolName(self.symbols, resolver));
            }
        }
        self.out.push('\n');
    }

    /// The constructors and destructors.
    pub fn initializers(&mut self) {
        for (keyword, list) in [("constructor", &self.symbols.constructors), ("destructor", &self.symbols.destructors)]
        {
            for initializer in list {
                self.start_item(false);
                let name = SymbolName(self.symbols, initializer.function);
                put!(self.out, "{keyword} {name} priority {}", initializer.priority);
                if let Some(key) = initializer.key {
                    put!(self.out, " key {}", SymbolName(self.symbols, key));
                }
                self.out.push('\n');
            }
        }
    }

    fn start_item(&mut self, stands_apart: bool) {
        if (std::mem::replace(&mut self.wants_gap, stands_apart) || stands_apart) && !self.out.is_empty() {
            self.out.push('\n');
        }
    }

    fn properties(&mut self, symbol: Symbol) {
        let Some(data) = self.symbols.get(symbol) else { return };
        let keywords = [
            keyword_of(LINKAGES, data.linkage),
            keyword_of(VISIBILITIES, data.visibility),
            data.dso_local.then_some("dso_local"),
            data.thread_local.then_some("thread_local"),
            data.dynamic_tls.then_some("dynamic_tls"),
            data.keep.then_some("keep"),
            data.retain.then_some("retain"),
            matches!(data.kind, SymbolKind::Data(Data { read_only: true, .. })).then_some("read_only"),
        ];
        keywords.into_iter().flatten().for_each(|keyword| put!(self.out, " {keyword}"));
        put_keywords(&mut self.out, data.attributes());
        if data.align != 1 {
            put!(self.out, " align {}", data.align);
        }
        if let Some(calls) = data.calls {
            put!(self.out, " calls {calls}");
        }
        if data.rank != 0 {
            put!(self.out, " rank {}", data.rank);
        }
        if let Some(section) = &data.section {
            put!(self.out, " section {}", Quoted(section.as_bytes()));
        }
        match data.group.as_deref() {
            Some(group) if group == data.name() => self.out.push_str(" group"),
            Some(group) => put!(self.out, " group {}", Quoted(group.as_bytes())),
            None => {}
        }
        if let Some(text) = &data.assembly {
            put!(self.out, " assembly {}", Quoted(text.as_bytes()));
        }
    }

    fn contents(&mut self, data: &Data) {
        let mut pieces = Vec::new();
        let mut offset = 0;
        for relocation in &data.relocations {
            push_bytes(&mut pieces, data, offset..relocation.offset);
            let mut piece = SymbolName(self.symbols, relocation.symbol).to_string();
            if let Some(label) = relocation.label {
                put!(piece, ":{label}");
            }
            put_offset(&mut piece, relocation.addend);
            pieces.push(piece);
            offset = relocation.offset.saturating_add(8);
        }
        push_bytes(&mut pieces, data, offset..data.size);
        if pieces.iter().map(|piece| piece.len() + 2).sum::<usize>() <= BYTES_PER_LINE {
            put!(self.out, " = {{{}}}", pieces.join(", "));
        } else {
            put!(self.out, " = {{\n    {}\n}}", pieces.join(",\n    "));
        }
    }
}

/// Adds strings for a range of a data object, and a count for the zeros at its end.
fn push_bytes(pieces: &mut Vec<String>, data: &Data, range: std::ops::Range<u64>) {
    let size = range.end.saturating_sub(range.start);
    let stored = data.bytes.get(range.start as usize..data.bytes.len().min(range.end as usize)).unwrap_or_default();
    let length = stored.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    pieces.extend(stored[..length].chunks(BYTES_PER_LINE).map(|chunk| Quoted(chunk).to_string()));
    if size > length as u64 {
        pieces.push(format!("zero {}", size - length as u64));
    }
}

pub(super) fn put_signature(out: &mut String, signature: &Signature) {
    let list = |params: &[AbiParam]| params.iter().map(param_text).collect::<Vec<_>>();
    let mut params = list(&signature.params);
    params.extend(signature.variadic.then(|| "...".into()));
    put!(*out, "({})", params.join(", "));
    match &list(signature.returned())[..] {
        [] => {}
        [result] => put!(*out, " -> {result}"),
        results => put!(*out, " -> ({})", results.join(", ")),
    }
    let keywords = [keyword_of(CONVENTIONS, signature.convention), signature.untracked.then_some("untracked")];
    keywords.into_iter().flatten().for_each(|keyword| put!(*out, " {keyword}"));
    if signature.unwinding == Unwinding::Never {
        out.push_str(" no_unwind");
    }
}

fn param_text(&AbiParam { ty, passing, promises }: &AbiParam) -> String {
    let mut text = match (passing, keyword_of(PASSINGS, passing)) {
        (Passing::ByValue { size, align }, _) => format!("{ty} byval({size}, align {align})"),
        (_, Some(keyword)) => format!("{ty} {keyword}"),
        (_, None) => ty.to_string(),
    };
    put_keywords(&mut text, promises);
    text
}

pub(super) fn put_keywords(out: &mut String, flags: impl bitflags::Flags) {
    for (name, _) in flags.iter_names() {
        out.push(' ');
        out.extend(name.chars().map(|letter| letter.to_ascii_lowercase()));
    }
}

pub(super) fn put_offset(out: &mut String, offset: i64) {
    if offset != 0 {
        put!(*out, "{offset:+}");
    }
}

/// Displays a symbol as the text form names it: `@main`, `@"any name"`.
#[derive(Clone, Copy, Debug)]
pub struct SymbolName<'a>(pub &'a Symbols, pub Symbol);

impl fmt::Display for SymbolName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.get(self.1).map(|data| data.name()) {
            Some(name) if !name.is_empty() && name.bytes().all(is_word_byte) => write!(f, "@{name}"),
            Some(name) => write!(f, "@{}", Quoted(name.as_bytes())),
            None => write!(f, "<missing {}>", self.1),
        }
    }
}

pub(super) struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02x}")?,
            }
        }
        f.write_char('"')
    }
}
