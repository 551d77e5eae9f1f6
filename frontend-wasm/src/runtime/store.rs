//! The owner of instances and of all that they share.

use super::imports::HostFunction;
use super::sandbox::{Segment, Stack};
use super::table::TableData;
use super::{Caller, Instance, Module, Val, WasmType};
use crate::contract::{CELL, Element, Field, Header, function_of, reference_to};
use crate::{Bounds, Error, ExternType, FuncType, PAGE_SIZE, Result, ValType};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use wasmparser::ExternalKind;

/// What guests may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The bytes of each memory. By default 4 GiB, which is all that one can have.
    pub memory: usize,
    /// The elements of all tables together, of 16 bytes each. By default ten million.
    pub table_elements: u32,
    /// The bytes of the stack. By default 8 MiB.
    pub stack: usize,
    /// How long each call from the host may take by the wall clock, a start function too. By default there is no limit.
    /// A host function is not stopped, but a system call that it waits in is interrupted, and a guest that it calls
    /// is stopped, even one of another store.
    pub time: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { memory: 1 << 32, table_elements: 10_000_000, stack: 8 << 20, time: None }
    }
}

/// Instances that can import from each other. All their memory is given back when it is dropped.
///
/// Its methods panic if they are given a handle of another store.
pub struct Store {
    /// They apply from the next growth or call on. The stack keeps the size that it had at the first call.
    pub limits: Limits,
    id: u64,
    pub(super) functions: Vec<FunctionData>,
    pub(super) segments: Vec<Segment>,
    pub(super) tables: Vec<TableData>,
    pub(super) globals: Vec<GlobalData>,
    pub(super) instances: Vec<InstanceData>,
    /// The elements of all tables.
    table_elements: u32,
    /// The last [key](Element::key) that an instance has taken.
    pub(super) last_key: u32,
    /// It is made at the first call.
    pub(super) stack: Option<Stack>,
    /// While a guest waits for the host: where the unused part of the stack ends.
    pub(super) stack_end: Option<usize>,
}

pub(super) enum FunctionData {
    Guest {
        instance: u32,
        index: u32,
    },
    /// With the instance that imported it.
    Host {
        instance: u32,
        function: Arc<HostFunction>,
    },
}

#[derive(Clone, Copy)]
pub(super) struct GlobalData {
    pub ty: ValType,
    pub is_mutable: bool,
    /// The address of a cell below one of the store's segments.
    pub cell: usize,
}

/// The lists lead from the module's indices to the store's.
pub(super) struct InstanceData {
    pub module: Module,
    pub functions: Vec<u32>,
    pub tables: Vec<u32>,
    pub globals: Vec<u32>,
    /// The segment that its code runs in.
    pub segment: u32,
    /// The address that the cells of its context are counted from.
    pub context: usize,
    pub first_key: u32,
    /// The references of each element segment, and the range of each data segment. Dropped ones are empty.
    pub elements: Vec<Vec<u32>>,
    pub data: Vec<Range<usize>>,
}

impl InstanceData {
    pub fn cell(&self, field: Field) -> usize {
        self.context.wrapping_add_signed(self.module.0.outline.offset_of(field) as isize)
    }
}

/// A place in a list of one store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Handle {
    store: u64,
    index: u32,
}

/// A function in a [`Store`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Func(pub(super) Handle);

/// A table in a [`Store`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table(pub(super) Handle);

/// A memory in a [`Store`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory(pub(super) Handle);

/// A global in a [`Store`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Global(pub(super) Handle);

/// An instance in a [`Store`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstanceId(pub(super) Handle);

/// Something that can be exported and imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is what it holds")]
pub enum Extern {
    Func(Func),
    Table(Table),
    Memory(Memory),
    Global(Global),
}

impl Func {
    pub(super) fn reference(self) -> u32 {
        reference_to(self.0.index)
    }
}

impl Store {
    /// An empty store.
    pub fn new(limits: Limits) -> Store {
        static STORES: AtomicU64 = AtomicU64::new(0);
        Store {
            limits,
            id: STORES.fetch_add(1, Ordering::Relaxed),
            functions: Vec::new(),
            segments: Vec::new(),
            tables: Vec::new(),
            globals: Vec::new(),
            instances: Vec::new(),
            table_elements: 0,
            last_key: 0,
            stack: None,
            stack_end: None,
        }
    }

    /// One of its instances, to call it or to reach its memory.
    pub fn instance(&mut self, id: InstanceId) -> Caller<'_> {
        Instance { index: self.index(id.0), store: self }
    }

    /// Makes a memory for modules to import.
    pub fn add_memory(&mut self, bounds: Bounds) -> Result<Memory> {
        self.add_segment(0, Some(bounds)).map(|index| Memory(self.handle(index)))
    }

    /// Makes a table of null references for modules to import.
    pub fn add_table(&mut self, ty: ValType, bounds: Bounds) -> Result<Table> {
        self.tables.push(TableData::new(ty, bounds.max));
        let index = self.tables.len() as u32 - 1;
        let too_large = || Error::Limit(format!("a table of {bounds} elements is more than the limits allow"));
        self.grow_table(index, bounds.min, 0).ok_or_else(too_large)?;
        Ok(Table(self.handle(index)))
    }

    /// Makes a global for modules to import.
    pub fn add_global(&mut self, value: Val, is_mutable: bool) -> Result<Global> {
        let segment = self.add_segment(CELL, None)?;
        let cell = self.segments[segment as usize].base() - size_of::<Header>() - CELL;
        self.write_cell(cell, self.cell_of(value));
        self.globals.push(GlobalData { ty: value.ty(), is_mutable, cell });
        Ok(Global(self.handle(self.globals.len() as u32 - 1)))
    }

    /// The value of a global.
    pub fn global(&self, global: Global) -> Val {
        let GlobalData { ty, cell, .. } = self.globals[self.index(global.0) as usize];
        self.value(ty, self.read_cell(cell))
    }

    /// The type of something, with the size that it has now.
    pub fn type_of(&self, definition: Extern) -> ExternType {
        match definition {
            Extern::Func(function) => ExternType::Func(self.function_type(self.index(function.0)).clone()),
            Extern::Memory(memory) => ExternType::Memory(self.segments[self.index(memory.0) as usize].bounds()),
            Extern::Table(table) => {
                let table = &self.tables[self.index(table.0) as usize];
                ExternType::Table(table.ty, table.bounds())
            }
            Extern::Global(global) => {
                let global = self.globals[self.index(global.0) as usize];
                ExternType::Global(global.ty, global.is_mutable)
            }
        }
    }
}

/// Lists and values.
impl Store {
    pub(super) fn handle(&self, index: u32) -> Handle {
        Handle { store: self.id, index }
    }

    pub(super) fn index(&self, handle: Handle) -> u32 {
        assert_eq!(handle.store, self.id, "this belongs to another store");
        handle.index
    }

    pub(super) fn export(&self, instance: u32, position: usize) -> Extern {
        let instance = &self.instances[instance as usize];
        let export = &instance.module.0.outline.exports[position];
        match export.kind {
            ExternalKind::Table => Extern::Table(Table(self.handle(instance.tables[export.index as usize]))),
            ExternalKind::Memory => Extern::Memory(Memory(self.handle(instance.segment))),
            ExternalKind::Global => Extern::Global(Global(self.handle(instance.globals[export.index as usize]))),
            _ => Extern::Func(Func(self.handle(instance.functions[export.index as usize]))),
        }
    }

    pub(super) fn add_segment(&mut self, context_size: usize, memory: Option<Bounds>) -> Result<u32> {
        let limit = self.limits.memory.min(Limits::default().memory);
        if let Some(size) = memory.map(|bounds| bounds.min as usize * PAGE_SIZE).filter(|&size| size > limit) {
            return Err(Error::Limit(format!("the memory starts with {size} bytes, and the limit is {limit}")));
        }
        self.segments.push(Segment::new(context_size, memory)?);
        Ok(self.segments.len() as u32 - 1)
    }

    pub(super) fn grow_table(&mut self, table: u32, count: u32, reference: u32) -> Option<u32> {
        let total = self.table_elements.checked_add(count).filter(|&total| total <= self.limits.table_elements)?;
        let element = self.element(table, reference);
        let old = self.tables[table as usize].grow(count, element)?;
        self.table_elements = total;
        Some(old)
    }

    /// What stands for a reference in a table.
    pub(super) fn element(&self, table: u32, reference: u32) -> Element {
        let function = function_of(reference).filter(|_| self.tables[table as usize].ty == ValType::FuncRef);
        match function.map(|function| &self.functions[function as usize]) {
            Some(&FunctionData::Guest { instance, index }) => {
                let InstanceData { module, first_key, .. } = &self.instances[instance as usize];
                let key = first_key + module.0.outline.functions[index as usize];
                Element { code: module.0.functions[index as usize], key, reference }
            }
            _ => Element { reference, ..Element::default() },
        }
    }

    pub(super) fn function_type(&self, function: u32) -> &FuncType {
        match &self.functions[function as usize] {
            FunctionData::Host { function, .. } => &function.ty,
            &FunctionData::Guest { instance, index } => {
                self.instances[instance as usize].module.0.outline.function_type(index)
            }
        }
    }

    pub(super) fn read_cell(&self, cell: usize) -> u128 {
        // SAFETY: cells are aligned, and lie below segments of this store.
        unsafe { *(cell as *const u128) }
    }

    pub(super) fn write_cell(&mut self, cell: usize, bits: u128) {
        // SAFETY: as for `read_cell`.
        unsafe { *(cell as *mut u128) = bits }
    }

    pub(super) fn values(&self, types: &[ValType], cells: &[u128]) -> Vec<Val> {
        types.iter().zip(cells).map(|(&ty, &cell)| self.value(ty, cell)).collect()
    }

    /// Gives `None` unless the values have these types.
    pub(super) fn fill_cells(&self, types: &[ValType], values: &[Val], cells: &mut [u128]) -> Option<()> {
        let fits = values.iter().map(|value| value.ty()).eq(types.iter().copied());
        fits.then(|| cells.iter_mut().zip(values).for_each(|(cell, &value)| *cell = self.cell_of(value)))
    }

    fn cell_of(&self, value: Val) -> u128 {
        if let Val::FuncRef(Some(function)) = value {
            // This panics for a function of another store, whose number would mean something else here.
            self.index(function.0);
        }
        value.bits()
    }

    fn value(&self, ty: ValType, cell: u128) -> Val {
        match ty {
            ValType::I32 => Val::I32(WasmType::from_cell(cell)),
            ValType::I64 => Val::I64(WasmType::from_cell(cell)),
            ValType::F32 => Val::F32(WasmType::from_cell(cell)),
            ValType::F64 => Val::F64(WasmType::from_cell(cell)),
            ValType::V128 => Val::V128(cell),
            ValType::FuncRef => Val::FuncRef(function_of(cell as u32).map(|index| Func(self.handle(index)))),
            ValType::ExternRef => Val::ExternRef(WasmType::from_cell(cell)),
        }
    }
}
