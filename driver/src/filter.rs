//! Lists that choose functions by name or by number.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use rivus_ir_cfg::{Symbol, SymbolKind, Symbols};

use crate::Error;

/// Some of a module's functions, such as `main,2:5,-3`.
///
/// An item is a name, a number, or a range `X:Y` that excludes `Y` and may leave out either end. Numbers count the defined
/// functions from 0. `-` before an item excludes it, which always wins; a list of exclusions starts from all functions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionFilter {
    text: String,
    /// Each with whether it is excluded.
    items: Vec<(bool, Item)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Item {
    Name(String),
    Numbers(Range<usize>),
}

impl FunctionFilter {
    /// The functions that it chooses. A name that the module does not define is an error.
    pub fn select(&self, symbols: &Symbols) -> Result<Vec<Symbol>, Error> {
        for (_, item) in &self.items {
            if let Item::Name(name) = item
                && !symbols.find(name).is_some_and(|symbol| is_defined_function(symbols, symbol))
            {
                return Err(Error::Usage(format!("the module does not define `{name}`")));
            }
        }
        let has_inclusions = self.items.iter().any(|(is_excluded, _)| !is_excluded);
        let is_chosen = |&(number, symbol): &(usize, Symbol)| {
            let is_listed = |as_excluded| {
                self.items.iter().filter(|(is_excluded, _)| *is_excluded == as_excluded).any(|(_, item)| match item {
                    Item::Name(name) => symbols[symbol].name() == name,
                    Item::Numbers(range) => range.contains(&number),
                })
            };
            (is_listed(false) || !has_inclusions) && !is_listed(true)
        };
        Ok(defined_functions(symbols).enumerate().filter(is_chosen).map(|(_, symbol)| symbol).collect())
    }

    /// Whether it only lists names, and so means the same for any module.
    pub fn is_plain(&self) -> bool {
        self.items.iter().all(|item| matches!(item, (false, Item::Name(_))))
    }
}

pub(crate) fn defined_functions(symbols: &Symbols) -> impl Iterator<Item = Symbol> {
    symbols.iter().map(|(symbol, _)| symbol).filter(|&symbol| is_defined_function(symbols, symbol))
}

fn is_defined_function(symbols: &Symbols, symbol: Symbol) -> bool {
    symbols[symbol].defined && matches!(symbols[symbol].kind, SymbolKind::Function { .. })
}

impl FromStr for FunctionFilter {
    type Err = Error;

    fn from_str(text: &str) -> Result<FunctionFilter, Error> {
        let item = |item: &str| {
            let (is_excluded, item) = item.strip_prefix('-').map_or((false, item), |rest| (true, rest));
            let bound = |text: &str, default| if text.is_empty() { Some(default) } else { text.parse().ok() };
            let range = match item.split_once(':') {
                _ if item.is_empty() => return Err(Error::Usage(format!("`{text}` has an empty item"))),
                Some((start, end)) => bound(start, 0).zip(bound(end, usize::MAX)).map(|(start, end)| start..end),
                None => item.parse().ok().map(|number: usize| number..number.saturating_add(1)),
            };
            Ok((is_excluded, range.map_or_else(|| Item::Name(item.to_owned()), Item::Numbers)))
        };
        Ok(FunctionFilter { text: text.to_owned(), items: text.split(',').map(item).collect::<Result<_, _>>()? })
    }
}

impl fmt::Display for FunctionFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
