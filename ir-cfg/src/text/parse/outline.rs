//! Parses what lies outside function bodies.

use super::scanner::{ParseError, Result, Scanner};
use super::sources;
use crate::text::syntax::{Kind, LINKAGES, VERSION, VISIBILITIES, bit_named, meaning_of};
use crate::verify::verify_symbols;
use crate::{Data, DataRelocation, Initializer, Symbol, SymbolData, SymbolKind, Symbols};
use cranelift_entity::{EntityRef, PrimaryMap};

/// Which IR a text holds, going by its first line.
pub fn kind_of(text: &str) -> Result<Kind> {
    first_line(&mut Scanner::new(text))
}

fn first_line(scanner: &mut Scanner<'_>) -> Result<Kind> {
    if !scanner.eat_word("rivus") {
        return Err(scanner.expected(&format!("`rivus cfg {VERSION}` or `rivus rvsdg {VERSION}`")));
    }
    let kinds = [Kind::Cfg, Kind::Rvsdg];
    let kind = scanner.word_as("`cfg` or `rvsdg`", |word| kinds.into_iter().find(|kind| kind.name() == word))?;
    let place = *scanner;
    let version = scanner.word("the version of the format")?;
    if version != VERSION {
        return Err(place.error(format!("unsupported version {version} of the format; this Rivus reads {VERSION}")));
    }
    scanner.end_line()?;
    Ok(kind)
}

/// The first pass over a module. It declares every symbol and steps over bodies, so that they can name later symbols.
#[derive(Debug)]
pub struct Outline<'t> {
    /// Where the next item starts.
    pub scanner: Scanner<'t>,
    kind: Kind,
    symbols: Symbols,
    /// Where each symbol's item starts.
    places: PrimaryMap<Symbol, Scanner<'t>>,
    /// Where the code, contents or target of each defined symbol starts.
    definitions: Vec<(Symbol, Scanner<'t>)>,
    initializers: Vec<Scanner<'t>>,
}

/// The most bytes of one data object that are stored. Zeros at its end are not.
const MAX_STORED_BYTES: u64 = 1 << 30;

impl<'t> Outline<'t> {
    /// Reads the first line, which must name `kind`.
    pub fn new(text: &'t str, kind: Kind) -> Result<Outline<'t>> {
        let mut scanner = Scanner::new(text);
        let start = scanner;
        if first_line(&mut scanner)? != kind {
            return Err(start.error(format!("expected `rivus {} {VERSION}`; this is the other IR", kind.name())));
        }
        let (symbols, places) = (Symbols::default(), PrimaryMap::new());
        Ok(Outline { scanner, kind, symbols, places, definitions: Vec::new(), initializers: Vec::new() })
    }

    /// Reads one item, and gives the symbol that it declares, if it declares one.
    pub fn item(&mut self) -> Result<Option<Symbol>> {
        if self.eat_module_item()? {
            return self.scanner.end_line().map(|()| None);
        }
        let start = self.scanner;
        let data = header(&mut self.scanner, self.kind)?;
        if data.defined {
            self.definitions.push((self.places.next_key(), self.scanner));
            match data.kind {
                SymbolKind::Alias { .. } | SymbolKind::Indirect { .. } => self.scanner.skip_statement()?,
                _ => self.scanner.skip_braces()?,
            }
        }
        self.scanner.end_line()?;
        self.symbols.declare(data).map_err(|duplicate| start.error(duplicate.to_string()))?;
        Ok(Some(self.places.push(start)))
    }

    /// Reads an item that declares no symbol if one is next, but not the end of its line.
    fn eat_module_item(&mut self) -> Result<bool> {
        let Outline { scanner, symbols, initializers, .. } = self;
        if matches!(scanner.peek_word(), "constructor" | "destructor") {
            initializers.push(*scanner);
            scanner.skip_statement()?;
        } else if scanner.eat_word("assembly") {
            symbols.assembly.extend([&*scanner.unicode_string()?, "\n"]);
        } else if scanner.eat_word("hot_count") {
            symbols.hot_count = Some(scanner.integer()?);
        } else if scanner.eat_word("protect") {
            while !scanner.peek_word().is_empty() {
                symbols.protection |= scanner.word_as("`branches` or `returns`", bit_named)?;
            }
        } else {
            return sources::eat_item(scanner, &mut symbols.sources);
        }
        Ok(true)
    }

    /// Reads what could name later symbols, and verifies the table. Also gives the `{` of each function's body.
    pub fn finish(mut self) -> Result<(Symbols, Vec<(Symbol, Scanner<'t>)>)> {
        let mut bodies = Vec::new();
        for (symbol, mut scanner) in self.definitions {
            self.symbols[symbol].kind = match self.symbols[symbol].kind {
                SymbolKind::Function { .. } => {
                    bodies.push((symbol, scanner));
                    continue;
                }
                SymbolKind::Data(Data { read_only, .. }) => {
                    SymbolKind::Data(Data { read_only, ..contents(&mut scanner, &self.symbols)? })
                }
                SymbolKind::Alias { .. } => {
                    SymbolKind::Alias { target: scanner.symbol(&self.symbols)?, offset: scanner.offset()? }
                }
                SymbolKind::Indirect { .. } => SymbolKind::Indirect { resolver: scanner.symbol(&self.symbols)? },
            };
            scanner.end_line()?;
        }
        for mut scanner in self.initializers {
            let is_constructor = scanner.word("a keyword")? == "constructor";
            let function = scanner.symbol(&self.symbols)?;
            let priority = if scanner.eat_word("priority") { scanner.integer()? } else { u16::MAX };
            let key = scanner.eat_word("key").then(|| scanner.symbol(&self.symbols)).transpose()?;
            scanner.end_line()?;
            let list = if is_constructor { &mut self.symbols.constructors } else { &mut self.symbols.destructors };
            list.push(Initializer { function, priority, key });
        }
        verify_symbols(&self.symbols).map_err(|error| self.places[error.symbol].error(error.cause))?;
        Ok((self.symbols, bodies))
    }
}

/// Reads an item up to its end or, if it is a definition, up to its `{` or its target.
pub(super) fn header(scanner: &mut Scanner<'_>, kind: Kind) -> Result<SymbolData> {
    let start = *scanner;
    let [function_keyword, data_keyword] = kind.defining_keywords();
    let keywords = ["func", "data", "alias", "ifunc", function_keyword, data_keyword];
    let what = format!("`{function_keyword}`, `{data_keyword}` or another item");
    let keyword = scanner.word_as(&what, |word| keywords.contains(&word).then_some(word))?;
    let name = scanner.symbol_name()?;
    let mut data = match keyword {
        "func" | "lambda" => SymbolData::function(&name, scanner.signature()?),
        "data" | "delta" => SymbolData::new(&name, SymbolKind::Data(Data::default())),
        "ifunc" => SymbolData::new(&name, SymbolKind::Indirect { resolver: Symbol::new(0) }),
        _ => SymbolData::new(&name, SymbolKind::Alias { target: Symbol::new(0), offset: 0 }),
    };
    while !scanner.peek_word().is_empty() {
        property(scanner, &mut data)?;
    }

    data.defined = match data.kind {
        SymbolKind::Function { .. } => scanner.peek() == Some(b'{'),
        SymbolKind::Data(_) => scanner.eat("="),
        SymbolKind::Alias { .. } | SymbolKind::Indirect { .. } => scanner.expect("=").map(|()| true)?,
    };
    let fault = match (keyword, data.defined) {
        ("lambda" | "delta", false) => "this definition has no body",
        ("func" | "data", true) if kind == Kind::Rvsdg => "an RVSDG defines symbols with `lambda` and `delta`",
        _ if data.is_removed() => "an internal symbol must be defined",
        (_, true) if matches!(data.kind, SymbolKind::Data(Data { size: 1.., .. })) => {
            "only a declaration has a `size`; a definition is as large as its contents"
        }
        _ => return Ok(data),
    };
    Err(start.error(fault))
}

fn property(scanner: &mut Scanner<'_>, data: &mut SymbolData) -> Result<()> {
    let start = *scanner;
    let word = scanner.word("a property")?;
    match (word, &mut data.kind) {
        ("dso_local", _) => data.dso_local = true,
        ("thread_local", _) => data.thread_local = true,
        ("dynamic_tls", _) => data.dynamic_tls = true,
        ("rank", _) => data.rank = scanner.integer()?,
        ("keep", _) => data.keep = true,
        ("retain", _) => data.retain = true,
        ("align", _) => data.align = scanner.integer()?,
        ("section", _) => data.section = Some(scanner.unicode_string()?.into()),
        ("group", _) if scanner.peek() == Some(b'"') => data.group = Some(scanner.unicode_string()?.into()),
        ("group", _) => data.group = Some(data.name().into()),
        ("assembly", _) => data.assembly = Some(scanner.unicode_string()?.into()),
        ("calls", SymbolKind::Function { .. }) => data.calls = Some(scanner.integer()?),
        ("read_only", SymbolKind::Data(contents)) => contents.read_only = true,
        ("size", SymbolKind::Data(contents)) => contents.size = scanner.integer()?,
        (_, SymbolKind::Function { attributes, .. }) if let Some(attribute) = bit_named(word) => {
            *attributes |= attribute;
        }
        _ if let Some(linkage) = meaning_of(LINKAGES, word) => set_once(&mut data.linkage, linkage, &start)?,
        _ if let Some(visibility) = meaning_of(VISIBILITIES, word) => {
            set_once(&mut data.visibility, visibility, &start)?
        }
        _ => return Err(start.expected("a property of this kind of symbol")),
    }
    Ok(())
}

fn set_once<T: Default + PartialEq>(field: &mut T, value: T, place: &Scanner<'_>) -> Result<()> {
    let was_default = std::mem::replace(field, value) == T::default();
    if was_default { Ok(()) } else { Err(place.error("this repeats or contradicts an earlier property")) }
}

fn contents(scanner: &mut Scanner<'_>, symbols: &Symbols) -> Result<Data> {
    let mut data = Data::default();
    let mut piece = Vec::new();
    scanner.expect("{")?;
    scanner.list("}", |scanner| {
        let too_large = {
            let start = *scanner;
            move || -> ParseError { start.error("this data object is too large") }
        };
        piece.clear();
        let size = if scanner.eat_word("zero") {
            scanner.integer()?
        } else if scanner.peek() == Some(b'@') {
            let symbol = scanner.symbol(symbols)?;
            let label = scanner.eat(":").then(|| scanner.label()).transpose()?;
            data.relocations.push(DataRelocation { offset: data.size, symbol, label, addend: scanner.offset()? });
            8
        } else if let Some(ty) = scanner.eat_type() {
            piece.extend(scanner.literal(ty)?.to_le_bytes());
            piece.resize(ty.bytes() as usize, 0);
            ty.bytes().into()
        } else if scanner.peek() == Some(b'"') {
            scanner.string(&mut piece)?;
            piece.len() as u64
        } else {
            return Err(scanner.expected("a string, a typed number, an address or `zero`"));
        };
        if !piece.is_empty() {
            if data.size > MAX_STORED_BYTES {
                return Err(too_large());
            }
            data.bytes.resize(data.size as usize, 0);
            data.bytes.extend(&piece);
        }
        data.size = data.size.checked_add(size).ok_or_else(too_large)?;
        Ok(())
    })?;
    Ok(data)
}
