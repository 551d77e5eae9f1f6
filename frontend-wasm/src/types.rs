//! The types of WebAssembly.

use std::fmt;

/// The size of a page of memory, in bytes.
pub const PAGE_SIZE: usize = 1 << 16;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "they are the specification's")]
pub enum ValType {
    I32,
    I64,
    F32,
    F64,
    V128,
    FuncRef,
    ExternRef,
}

/// The type of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FuncType {
    /// What it takes.
    pub params: Box<[ValType]>,
    /// What it gives.
    pub results: Box<[ValType]>,
}

impl FuncType {
    /// The type with these parameters and results.
    pub fn new(params: &[ValType], results: &[ValType]) -> FuncType {
        FuncType { params: params.into(), results: results.into() }
    }

    /// How many cells a call needs, which hold first the arguments and then the results.
    pub(crate) fn cells(&self) -> usize {
        self.params.len().max(self.results.len())
    }
}

/// The size of a memory in pages, or of a table in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The size at first.
    pub min: u32,
    /// The size that it cannot grow beyond.
    pub max: Option<u32>,
}

impl Bounds {
    fn is_within(self, wanted: Bounds) -> bool {
        self.min >= wanted.min && wanted.max.is_none_or(|limit| self.max.is_some_and(|max| max <= limit))
    }
}

/// The type of something that is imported or exported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExternType {
    /// A function.
    Func(FuncType),
    /// A table of references of this type.
    Table(ValType, Bounds),
    /// A memory.
    Memory(Bounds),
    /// A global, and whether it is mutable.
    Global(ValType, bool),
}

impl ExternType {
    /// Whether something of this type can be imported as `wanted`.
    pub(crate) fn satisfies(&self, wanted: &ExternType) -> bool {
        match (self, wanted) {
            (ExternType::Table(a, bounds), ExternType::Table(b, wanted)) => a == b && bounds.is_within(*wanted),
            (ExternType::Memory(bounds), ExternType::Memory(wanted)) => bounds.is_within(*wanted),
            _ => self == wanted,
        }
    }
}

impl fmt::Display for ValType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["i32", "i64", "f32", "f64", "v128", "funcref", "externref"][*self as usize])
    }
}

impl fmt::Display for FuncType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |types: &[ValType]| types.iter().map(ValType::to_string).collect::<Vec<_>>().join(", ");
        write!(f, "({}) -> ({})", list(&self.params), list(&self.results))
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.max {
            Some(max) => write!(f, "{} to {max}", self.min),
            None => write!(f, "{} or more", self.min),
        }
    }
}

impl fmt::Display for ExternType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ExternType::Func(ty) => write!(f, "a function {ty}"),
            ExternType::Table(ty, bounds) => write!(f, "a table of {bounds} {ty}"),
            ExternType::Memory(bounds) => write!(f, "a memory of {bounds} pages"),
            ExternType::Global(ty, true) => write!(f, "a mutable global {ty}"),
            ExternType::Global(ty, false) => write!(f, "an immutable global {ty}"),
        }
    }
}
