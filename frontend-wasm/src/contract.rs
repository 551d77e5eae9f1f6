//! What compiled code and the run-time support agree on. Any change here needs a new [`FORMAT`].
//!
//! While a guest runs, the thread's segment starts at its memory. The guest's own addresses only lead upwards, so what
//! the code needs to know lies below, and no register is set aside for either:
//!
//! ```text
//! | context | header | memory ... up to 4 GiB, then no access | guard |
//!                    ^ the start of the segment
//! ```
//!
//! The header belongs to the memory, and the context to the instance. An instance that imports its memory has its
//! context elsewhere, and finds it through the header.
//!
//! A reference is an `i32`, and zero is null. Values cross between the guest and the host in *cells* of 16 bytes. What
//! the code does not do itself, such as growing the memory, it asks of the host as a [`Service`].

use crate::decode::Outline;
use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// The version of this contract and of the object's manifest.
pub const FORMAT: u32 = 1;

/// The bytes of a cell, which holds a value of any type.
pub const CELL: usize = size_of::<u128>();
/// An access with a smaller offset than this needs no check: it lands in the memory, or faults.
pub const FIRST_CHECKED_OFFSET: u64 = 1 << 28;
/// The addresses that are kept for a memory.
pub const RESERVATION: usize = (1 << 32) + FIRST_CHECKED_OFFSET as usize + crate::PAGE_SIZE;

/// The reference to the function with this index in the store.
pub fn reference_to(function: u32) -> u32 {
    function + 1
}

/// The index in the store of a reference's function, unless it is null.
pub fn function_of(reference: u32) -> Option<u32> {
    reference.checked_sub(1)
}

/// What lies just below a memory.
#[repr(C, align(16))]
#[derive(Clone, Copy, Default)]
pub struct Header {
    /// The address that the running instance's context is counted from.
    pub context: usize,
    /// The call from the host that is running.
    pub activation: usize,
    /// The start of the segment, as an ordinary address.
    pub base: usize,
    /// The size of the memory in bytes.
    pub size: usize,
    /// The way out to the host: `fn(Service, five words) -> i32`.
    pub serve: usize,
    /// The C library's functions.
    pub memmove: usize,
    pub memset: usize,
    /// The reference for [`Service::CallIndirect`].
    pub callee: u32,
}

/// The offset of a field of the [`Header`] in the segment.
macro_rules! header {
    ($field:ident) => {
        std::mem::offset_of!($crate::contract::Header, $field) as i32 - size_of::<$crate::contract::Header>() as i32
    };
}
pub(crate) use header;

/// A cell of a context.
#[derive(Clone, Copy)]
pub enum Field {
    /// What is added to the index of a type to give its [key](Element::key).
    FirstKey,
    /// The value of a global, or its address if it is mutable and imported.
    Global(u32),
    /// The address of a [`TableView`].
    Table(u32),
}

impl Outline {
    /// The offset of a cell in the segment. The validator's limits keep it small.
    pub fn offset_of(&self, field: Field) -> i32 {
        let cells_before = match field {
            Field::FirstKey => 0,
            Field::Global(index) => 1 + index as usize,
            Field::Table(index) => 1 + self.globals.len() + index as usize,
        };
        -((size_of::<Header>() + CELL * (cells_before + 1)) as i32)
    }

    pub fn context_size(&self) -> usize {
        CELL * (1 + self.globals.len() + self.tables.len())
    }
}

/// Where a table's elements are now.
#[repr(C)]
#[derive(Default)]
pub struct TableView {
    pub elements: AtomicUsize,
    pub length: AtomicU32,
}

impl TableView {
    pub const ELEMENTS: i32 = offset_of!(TableView, elements) as i32;
    pub const LENGTH: i32 = offset_of!(TableView, length) as i32;
}

/// An element of a table.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Element {
    /// The address of a guest's function.
    pub code: usize,
    /// A number for its type *and* its instance, or zero. So one comparison tells whether it can be called directly.
    pub key: u32,
    pub reference: u32,
}

impl Element {
    pub const CODE: i32 = offset_of!(Element, code) as i32;
    pub const KEY: i32 = offset_of!(Element, key) as i32;
    pub const REFERENCE: i32 = offset_of!(Element, reference) as i32;
}

macro_rules! services {
    ($($(#[$doc:meta])* $variant:ident,)*) => {
        /// What the code asks of the run-time support. An instruction's indices come first, and then its operands.
        #[derive(Clone, Copy)]
        pub enum Service { $($(#[$doc])* $variant),* }

        impl Service {
            pub const ALL: &[Service] = &[$(Service::$variant),*];
        }
    };
}

services! {
    /// The index of an imported function, and the address of the cells.
    CallImport,
    /// The index of the expected type, and the address of the cells.
    CallIndirect,
    RefFunc,
    MemoryGrow,
    MemoryCopy,
    MemoryFill,
    MemoryInit,
    DataDrop,
    TableSet,
    TableGrow,
    TableFill,
    TableCopy,
    TableInit,
    ElemDrop,
}

/// What a compiled function is for. The name of its symbol says so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The function with this index. For an import, it leaves the guest.
    Function(u32),
    /// `fn(function, cells)`: the host's way to call a function of the type with this index.
    Entry(u32),
    /// Stands in for a function of the type with this index that cannot be called directly.
    Exit(u32),
}

impl Role {
    pub fn symbol_name(self, outline: &Outline) -> String {
        const LONGEST_NAME: usize = 200;
        match self {
            Role::Function(index) => {
                let name = outline.names.get(&index).map_or("func", String::as_str).chars().take(LONGEST_NAME);
                let plain: String = name.map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).collect();
                format!("{plain}.{index}")
            }
            Role::Entry(ty) => format!("rivus.entry.{ty}"),
            Role::Exit(ty) => format!("rivus.exit.{ty}"),
        }
    }

    pub fn of_symbol(name: &str) -> Option<Role> {
        let (prefix, index) = name.rsplit_once('.')?;
        let index = index.parse().ok()?;
        match prefix {
            "rivus.entry" => Some(Role::Entry(index)),
            "rivus.exit" => Some(Role::Exit(index)),
            _ => (!prefix.contains('.')).then_some(Role::Function(index)),
        }
    }
}
