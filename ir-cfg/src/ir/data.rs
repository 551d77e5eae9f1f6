//! What a data object holds: bytes, and addresses among them.

use crate::{Label, Symbol};

/// The contents of a data object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    /// The size in bytes.
    pub size: u64,
    /// Whether the program never writes to it.
    pub read_only: bool,
    /// Its first bytes. The rest, and those under a relocation, are zero.
    pub bytes: Vec<u8>,
    /// The addresses in it, sorted by offset.
    pub relocations: Vec<DataRelocation>,
}

impl Data {
    /// These bytes, which the program only reads.
    pub fn constant(bytes: impl Into<Vec<u8>>) -> Data {
        Data { read_only: true, ..Data::variable(bytes) }
    }

    /// A variable that starts as these bytes.
    pub fn variable(bytes: impl Into<Vec<u8>>) -> Data {
        let bytes = bytes.into();
        Data { size: bytes.len() as u64, bytes, ..Data::default() }
    }

    /// A variable that starts as `size` zeros, which take no room in an object.
    pub fn zeros(size: u64) -> Data {
        Data { size, ..Data::default() }
    }
}

/// A 64-bit address inside a data object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataRelocation {
    /// Where it is stored.
    pub offset: u64,
    /// The symbol that it points into.
    pub symbol: Symbol,
    /// The label in that function that it points to, if not the start.
    pub label: Option<Label>,
    /// Bytes past that.
    pub addend: i64,
}
