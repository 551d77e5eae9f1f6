//! Checks everything that the rest of the compiler assumes of the IR, in linear time.
//!
//! [`verify_module`] and [`verify_function`] are the entry points. The other functions check the parts that the RVSDG
//! shares, and leave it to their caller to say where a [`Fault`] is.

mod function;
mod inst;
mod symbols;

pub use function::verify_function;
pub use inst::{verify_cases, verify_inst, verify_label, verify_locations, verify_operand, verify_operands};
pub use symbols::{verify_definition, verify_symbols};

use crate::{Block, Module, Op, SourceLoc, Symbol, SymbolKind, Symbols, Value};
use std::fmt;

/// Checks the symbols of a module, its data and each of its functions.
pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    let symbols = &module.symbols;
    verify_symbols(symbols)?;
    for (symbol, function) in module.functions.iter() {
        let Some(function) = function else { continue };
        if function.symbol != symbol {
            return Err(VerifyError::new(symbols, symbol, Place::Symbol, "it has the code of another symbol"));
        }
        verify_function(function, symbols)?;
    }
    for (symbol, data) in symbols.iter() {
        if matches!(data.kind, SymbolKind::Function { .. }) && data.defined != module.functions[symbol].is_some() {
            let cause = if data.defined { "it is defined but has no code" } else { "it has code but is not defined" };
            return Err(VerifyError::new(symbols, symbol, Place::Symbol, cause));
        }
    }
    Ok(())
}

/// Which rule is broken, in words.
pub type Fault = String;

/// Returns a [`Fault`](crate::verify::Fault), formatted like `format!`, unless the condition holds.
#[doc(hidden)]
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}

/// A broken rule, and where it is broken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR in `{name}`{place}: {cause}")]
pub struct VerifyError {
    /// The function or data object.
    pub symbol: Symbol,
    /// Its name.
    pub name: Box<str>,
    /// The part of it.
    pub place: Place,
    /// What is wrong.
    pub cause: Fault,
}

impl VerifyError {
    /// An error in a symbol, which need not exist.
    pub fn new(symbols: &Symbols, symbol: Symbol, place: Place, cause: impl Into<Fault>) -> VerifyError {
        let name = symbols.get(symbol).map_or_else(|| symbol.to_string().into(), |data| data.name().into());
        VerifyError { symbol, name, place, cause: cause.into() }
    }
}

/// A part of a function. Its numbers are those in memory, which the text form changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The symbol as a whole.
    Symbol,
    /// The parameters of a block, or its list of instructions.
    Block(Block),
    /// An instruction, with its operation and origin.
    Inst(Value, Op, SourceLoc),
    /// The terminator of a block.
    Terminator(Block),
    /// A region or a structural node of an RVSDG: its kind and its number.
    Part(&'static str, u32),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Symbol => Ok(()),
            Place::Part(kind, number) => write!(f, ", in {kind}{number}"),
            Place::Block(block) => write!(f, ", in {block}"),
            Place::Inst(value, op, SourceLoc::NONE) => write!(f, ", at `{value} = {op}`"),
            Place::Inst(value, op, SourceLoc(loc)) => write!(f, ", at `{value} = {op} !{loc}`"),
            Place::Terminator(block) => write!(f, ", at the end of {block}"),
        }
    }
}
