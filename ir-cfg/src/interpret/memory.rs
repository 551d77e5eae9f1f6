//! Memory as separate objects, each with bounds, a lifetime and a poison bit for each byte.
//!
//! The upper half of an address numbers the object, which lies in the middle of that range. So pointers are plain
//! bits, and one that strays from its object meets no other for gigabytes.

use super::{Datum, Stop};
use crate::{Label, Linkage, Symbol, SymbolKind, Symbols, Type};
use cranelift_entity::EntityRef;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

/// What memory holds before it is written. Not zero, which would hide mistakes.
pub(super) const UNDEFINED_BYTE: u8 = 0xa5;
/// The most bytes that all live objects may have together.
const CAPACITY: u64 = 1 << 30;
/// The lower half of the address of every object.
const START: u32 = 1 << 31;
/// How many more objects must die before the number of a dead one is used again.
const QUARANTINE: usize = 1 << 16;

/// All that a program can address.
#[derive(Debug)]
pub struct Memory {
    objects: Vec<Object>,
    dead: VecDeque<usize>,
    /// The numbers of the objects on the stack, oldest first.
    stack: Vec<usize>,
    bytes_in_use: u64,
    symbol_addresses: Rc<[u64]>,
}

#[derive(Debug)]
struct Object {
    origin: Origin,
    bytes: Vec<u8>,
    /// Empty until a byte is poison.
    poison: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Null,
    Dead,
    Function(Symbol),
    /// A function that a resolver would choose.
    Indirect,
    /// Data that another module defines.
    Foreign,
    Constant,
    Variable,
    Stack,
    Heap,
}

pub(super) fn label_address(function: u64, label: Label) -> u64 {
    function + 1 + label.index() as u64
}

fn number(address: u64) -> usize {
    (address >> 32) as usize
}

impl Memory {
    /// The address of a symbol.
    pub fn address_of(&self, symbol: Symbol) -> u64 {
        self.symbol_addresses[symbol.index()]
    }

    /// Reads bytes, none of which may be poison.
    pub fn read(&self, address: u64, length: u64) -> Result<&[u8], Stop> {
        match self.read_raw(address, length)? {
            (_, poison) if poison.contains(&true) => Err(Stop::undefined("the host reads poison")),
            (bytes, _) => Ok(bytes),
        }
    }

    /// Reads a C string without its terminator, or its first `limit` bytes.
    pub fn read_string(&self, address: u64, limit: u64) -> Result<&[u8], Stop> {
        let mut length = 0;
        while length < limit && self.read(address.wrapping_add(length), 1)? != [0] {
            length += 1;
        }
        self.read(address, length)
    }

    /// Writes bytes.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Stop> {
        self.overwrite(address, bytes.len() as u64, false).map(|target| target.copy_from_slice(bytes))
    }

    /// Makes an object that the program may `free`.
    pub fn allocate_on_heap(&mut self, size: u64) -> Result<u64, Stop> {
        self.allocate(size, Origin::Heap)
    }

    /// Makes an object for each symbol, and fills in the data.
    pub(super) fn load(symbols: &Symbols) -> Result<Memory, Stop> {
        let (objects, dead, stack) = Default::default();
        let mut memory = Memory { objects, dead, stack, bytes_in_use: 0, symbol_addresses: Rc::default() };
        memory.allocate(0, Origin::Null)?;
        let mut addresses = Vec::with_capacity(symbols.len());
        for (symbol, data) in symbols.iter() {
            addresses.push(match &data.kind {
                _ if !data.defined && data.linkage == Linkage::Weak => 0,
                SymbolKind::Function { .. } => memory.allocate(0, Origin::Function(symbol))?,
                SymbolKind::Indirect { .. } => memory.allocate(0, Origin::Indirect)?,
                SymbolKind::Data(contents) if data.defined => memory.allocate(contents.size, Origin::Variable)?,
                _ => memory.allocate(0, Origin::Foreign)?,
            });
        }
        for (symbol, data) in symbols.iter() {
            if let SymbolKind::Alias { target, offset } = data.kind {
                addresses[symbol.index()] = addresses[target.index()].wrapping_add_signed(offset);
            }
        }
        for ((_, data), &address) in symbols.iter().zip(&addresses).filter(|((_, data), _)| data.defined) {
            let SymbolKind::Data(contents) = &data.kind else { continue };
            memory.fill(address, 0.into(), contents.size)?;
            memory.write(address, &contents.bytes)?;
            for relocation in &contents.relocations {
                let target = addresses[relocation.symbol.index()];
                let target = relocation.label.map_or(target, |label| label_address(target, label));
                memory
                    .write(address + relocation.offset, &target.wrapping_add_signed(relocation.addend).to_le_bytes())?;
            }
            if contents.read_only {
                memory.objects[number(address)].origin = Origin::Constant;
            }
        }
        Ok(Memory { symbol_addresses: addresses.into(), ..memory })
    }

    pub(super) fn symbol_addresses(&self) -> Rc<[u64]> {
        self.symbol_addresses.clone()
    }

    pub(super) fn function_at(&self, address: u64) -> Result<Symbol, Stop> {
        match self.origin_at(address) {
            Some(Origin::Function(symbol)) => Ok(symbol),
            Some(Origin::Indirect) => Err(Stop::Unsupported("a call of an indirect function".into())),
            _ => Err(Stop::undefined("the callee is not a function")),
        }
    }

    pub(super) fn allocate(&mut self, size: u64, origin: Origin) -> Result<u64, Stop> {
        if size > CAPACITY - self.bytes_in_use {
            return Err(Stop::Unsupported("the program needs more than 1 GiB of memory".into()));
        }
        self.bytes_in_use += size;
        let object = Object { origin, bytes: vec![UNDEFINED_BYTE; size as usize], poison: Vec::new() };
        let may_reuse = self.dead.len() > QUARANTINE;
        let number = self.dead.pop_front_if(|_| may_reuse).unwrap_or(self.objects.len());
        match self.objects.get_mut(number) {
            Some(dead) => *dead = object,
            None => self.objects.push(object),
        }
        self.stack.extend((origin == Origin::Stack).then_some(number));
        Ok((number as u64) << 32 | u64::from(START))
    }

    /// The size of the heap object that starts at an address.
    pub(super) fn heap_size(&self, address: u64) -> Result<u64, Stop> {
        match self.origin_at(address) {
            Some(Origin::Heap) => Ok(self.objects[number(address)].bytes.len() as u64),
            _ => Err(Stop::undefined("what is freed is not a live allocation")),
        }
    }

    pub(super) fn free(&mut self, address: u64) -> Result<(), Stop> {
        self.heap_size(address).map(|_| self.kill(number(address)))
    }

    pub(super) fn stack_height(&self) -> usize {
        self.stack.len()
    }

    pub(super) fn shrink_stack(&mut self, height: usize) {
        self.stack.split_off(height.min(self.stack.len())).into_iter().for_each(|number| self.kill(number));
    }

    pub(super) fn load_value(&self, address: u64, ty: Type) -> Result<Datum, Stop> {
        let (bytes, poison) = self.read_raw(address, ty.bytes().into())?;
        let mut halves = [[0; 16]; 2];
        halves.as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
        let [bits, upper] = halves.map(u128::from_le_bytes);
        Ok(Datum { bits, upper, poison: poison.contains(&true) })
    }

    pub(super) fn store_value(&mut self, address: u64, ty: Type, datum: Datum) -> Result<(), Stop> {
        let halves = [datum.bits, datum.upper].map(u128::to_le_bytes);
        let target = self.overwrite(address, ty.bytes().into(), datum.poison)?;
        target.copy_from_slice(&halves.as_flattened()[..target.len()]);
        Ok(())
    }

    pub(super) fn fill(&mut self, address: u64, byte: Datum, length: u64) -> Result<(), Stop> {
        self.overwrite(address, length, byte.poison).map(|target| target.fill(byte.bits as u8))
    }

    /// Copies between ranges that are the same or do not overlap.
    pub(super) fn copy_apart(&mut self, to: u64, from: u64, length: u64) -> Result<(), Stop> {
        if to != from && to.abs_diff(from) < length {
            return Err(Stop::undefined("the ranges of a copy overlap"));
        }
        self.copy(to, from, length)
    }

    pub(super) fn copy(&mut self, to: u64, from: u64, length: u64) -> Result<(), Stop> {
        let (bytes, poison) = self.read_raw(from, length).map(|(bytes, poison)| (bytes.to_vec(), poison.to_vec()))?;
        let has_poison = poison.contains(&true);
        self.overwrite(to, length, has_poison)?.copy_from_slice(&bytes);
        if has_poison {
            let range = self.locate(to, length)?;
            self.objects[number(to)].poison[range].copy_from_slice(&poison);
        }
        Ok(())
    }

    /// The origin of the object that starts at an address.
    fn origin_at(&self, address: u64) -> Option<Origin> {
        self.objects.get(number(address)).filter(|_| address as u32 == START).map(|object| object.origin)
    }

    fn kill(&mut self, number: usize) {
        let dead = Object { origin: Origin::Dead, bytes: Vec::new(), poison: Vec::new() };
        self.bytes_in_use -= std::mem::replace(&mut self.objects[number], dead).bytes.len() as u64;
        self.dead.push_back(number);
    }

    /// Where an access lies in its object.
    fn locate(&self, address: u64, length: u64) -> Result<Range<usize>, Stop> {
        let start = (address as u32).wrapping_sub(START) as usize;
        let range = start..start.saturating_add(length as usize);
        Err(match self.objects.get(number(address)) {
            Some(object) if range.end <= object.bytes.len() => return Ok(range),
            Some(Object { origin: Origin::Null, .. }) => Stop::undefined("an access through a null pointer"),
            Some(Object { origin: Origin::Dead, .. }) => Stop::undefined("an access to an object after its end"),
            Some(Object { origin: Origin::Foreign, .. }) => Stop::Unsupported("data that is only declared".into()),
            _ => Stop::undefined("an access out of bounds"),
        })
    }

    /// The bytes of a range, and their poison bits, which may be missing if none is set.
    /// An empty range is valid at any address.
    fn read_raw(&self, address: u64, length: u64) -> Result<(&[u8], &[bool]), Stop> {
        if length == 0 {
            return Ok((&[], &[]));
        }
        let range = self.locate(address, length)?;
        let object = &self.objects[number(address)];
        Ok((&object.bytes[range.clone()], object.poison.get(range).unwrap_or_default()))
    }

    /// Sets the poison bits of a range, and gives its bytes for the caller to fill.
    fn overwrite(&mut self, address: u64, length: u64, poison: bool) -> Result<&mut [u8], Stop> {
        if length == 0 {
            return Ok(&mut []);
        }
        let range = self.locate(address, length)?;
        let object = &mut self.objects[number(address)];
        if object.origin == Origin::Constant {
            return Err(Stop::undefined("a write to read-only data"));
        }
        if poison {
            object.poison.resize(object.bytes.len(), false);
        }
        object.poison.get_mut(range.clone()).unwrap_or_default().fill(poison);
        Ok(&mut object.bytes[range])
    }
}
