//! The instructions that compiled code leaves to the host.

use super::Store;
use crate::contract::{Element, Service, function_of, reference_to};
use crate::{Result, Trap};
use std::ops::Range;

/// What `memory.grow` and `table.grow` give when they cannot.
const CANNOT_GROW: u32 = u32::MAX;

impl Store {
    /// Does a service for the instance with this index. One without a result gives zero.
    ///
    /// # Safety
    ///
    /// The arguments are what the instance's code passes for this service.
    pub(super) unsafe fn serve(&mut self, index: u32, service: Service, args: [usize; 5]) -> Result<u32> {
        let instance = &mut self.instances[index as usize];
        let segment = &mut self.segments[instance.segment as usize];
        // The one argument that is wider than 32 bits.
        let cells = args[1] as *mut u128;
        match (service, args.map(|arg| arg as u32)) {
            (Service::CallImport | Service::CallIndirect, [import_or_type, ..]) => {
                let function = match service {
                    Service::CallImport => instance.functions[import_or_type as usize],
                    _ => self.indirect_callee(index, import_or_type)?,
                };
                let count = self.function_type(function).cells();
                // SAFETY: a stub for this type has its cells there, on the stack of the guest that now waits.
                self.call(function, unsafe { std::slice::from_raw_parts_mut(cells, count) })?;
            }
            (Service::RefFunc, [function, ..]) => return Ok(reference_to(instance.functions[function as usize])),

            (Service::MemoryGrow, [pages, ..]) => {
                return Ok(segment.grow(pages, self.limits.memory).unwrap_or(CANNOT_GROW));
            }
            (Service::MemoryCopy, [to, from, count, ..]) => {
                let memory = segment.bytes_mut();
                let (to, from) = (in_memory(memory, to, count)?, in_memory(memory, from, count)?);
                memory.copy_within(from, to.start);
            }
            (Service::MemoryFill, [to, byte, count, ..]) => {
                let memory = segment.bytes_mut();
                let to = in_memory(memory, to, count)?;
                memory[to].fill(byte as u8);
            }
            (Service::MemoryInit, [data, to, from, count, _]) => self.init_memory(index, data, [to, from, count])?,
            (Service::DataDrop, [data, ..]) => instance.data[data as usize] = 0..0,

            (Service::TableSet | Service::TableFill, [table, to, reference, count, _]) => {
                let table = instance.tables[table as usize];
                let count = if let Service::TableSet = service { 1 } else { count };
                let element = self.element(table, reference);
                self.elements(table, to, count)?.fill(element);
            }
            (Service::TableGrow, [table, reference, count, ..]) => {
                let table = instance.tables[table as usize];
                return Ok(self.grow_table(table, count, reference).unwrap_or(CANNOT_GROW));
            }
            (Service::TableCopy, [target, source, to, from, count]) => {
                let [target, source] = [target, source].map(|table| instance.tables[table as usize]);
                let copied = self.elements(source, from, count)?.to_vec();
                self.elements(target, to, count)?.copy_from_slice(&copied);
            }
            (Service::TableInit, [table, elements, to, from, count]) => {
                self.init_table(index, table, elements, [to, from, count])?
            }
            (Service::ElemDrop, [elements, ..]) => instance.elements[elements as usize] = Vec::new(),
        }
        Ok(0)
    }

    pub(super) fn init_memory(&mut self, instance: u32, data: u32, [to, from, count]: [u32; 3]) -> Result<(), Trap> {
        let instance = &self.instances[instance as usize];
        let source = &instance.module.0.bytes[instance.data[data as usize].clone()];
        let memory = self.segments[instance.segment as usize].bytes_mut();
        let (to, from) = (in_memory(memory, to, count)?, in_memory(source, from, count)?);
        memory[to].copy_from_slice(&source[from]);
        Ok(())
    }

    pub(super) fn init_table(
        &mut self,
        instance: u32,
        table: u32,
        segment: u32,
        [to, from, count]: [u32; 3],
    ) -> Result<(), Trap> {
        let instance = &self.instances[instance as usize];
        let table = instance.tables[table as usize];
        let references = instance.elements[segment as usize].get(span(from, count)).ok_or(Trap::TableOutOfBounds)?;
        let elements: Vec<_> = references.iter().map(|&reference| self.element(table, reference)).collect();
        self.elements(table, to, count)?.copy_from_slice(&elements);
        Ok(())
    }

    /// The function that the header names, if it has the type with this index.
    fn indirect_callee(&self, instance: u32, ty: u32) -> Result<u32, Trap> {
        let instance = &self.instances[instance as usize];
        let reference = self.segments[instance.segment as usize].header().callee;
        let function = function_of(reference).ok_or(Trap::UninitializedElement)?;
        let is_expected = *self.function_type(function) == instance.module.0.outline.types[ty as usize];
        is_expected.then_some(function).ok_or(Trap::IndirectCallMismatch)
    }

    fn elements(&mut self, table: u32, start: u32, count: u32) -> Result<&mut [Element], Trap> {
        self.tables[table as usize].elements().get_mut(span(start, count)).ok_or(Trap::TableOutOfBounds)
    }
}

fn span(start: u32, count: u32) -> Range<usize> {
    start as usize..start as usize + count as usize
}

fn in_memory(memory: &[u8], start: u32, count: u32) -> Result<Range<usize>, Trap> {
    Some(span(start, count)).filter(|span| span.end <= memory.len()).ok_or(Trap::MemoryOutOfBounds)
}
