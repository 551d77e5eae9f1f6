//! The instructions that compiled code leaves to the host.

use super::Store;
use crate::contract::{Element, Service};
use crate::{Result, Trap};
use std::ops::Range;

/// What `memory.grow` and `table.grow` give when they cannot.
const CANNOT_GROW: u32 = u32::MAX;

impl Store {
    /// # Safety
    ///
    /// The arguments are what the instance's code passes for this service.
    pub(super) unsafe fn serve(&mut self, index: u32, service: Service, args: [usize; 5]) -> Result<u32> {
        let instance = &mut self.instances[index as usize];
        let segment = &mut self.segments[instance.segment as usize];
        let [a, b, c, d, e] = args.map(|arg| arg as u32);
        match service {
            Service::CallImport | Service::CallIndirect => {
                let function = match service {
                    Service::CallImport => instance.functions[a as usize],
                    _ => self.indirect_callee(index, a)?,
                };
                let count = self.function_type(function).cells();
                // SAFETY: a stub for this type has its cells there, on the stack of the guest that now waits.
                self.call(function, unsafe { std::slice::from_raw_parts_mut(args[1] as *mut u128, count) })?;
            }
            Service::RefFunc => return Ok(instance.functions[a as usize] + 1),

            Service::MemoryGrow => return Ok(segment.grow(a, self.limits.memory).unwrap_or(CANNOT_GROW)),
            Service::MemoryCopy => {
                let memory = segment.bytes_mut();
                let (to, from) = (in_memory(memory, a, c)?, in_memory(memory, b, c)?);
                memory.copy_within(from, to.start);
            }
            Service::MemoryFill => {
                let memory = segment.bytes_mut();
                let to = in_memory(memory, a, c)?;
                memory[to].fill(b as u8);
            }
            Service::MemoryInit => self.init_memory(index, a, [b, c, d])?,
            Service::DataDrop => instance.data[a as usize] = 0..0,

            Service::TableSet | Service::TableFill => {
                let (table, count) = (instance.tables[a as usize], if let Service::TableSet = service { 1 } else { d });
                let element = self.element(table, c);
                self.elements(table, b, count)?.fill(element);
            }
            Service::TableGrow => {
                let table = instance.tables[a as usize];
                return Ok(self.grow_table(table, c, b).unwrap_or(CANNOT_GROW));
            }
            Service::TableCopy => {
                let [to, from] = [a, b].map(|table| instance.tables[table as usize]);
                let copied = self.elements(from, d, e)?.to_vec();
                self.elements(to, c, e)?.copy_from_slice(&copied);
            }
            Service::TableInit => self.init_table(index, a, b, [c, d, e])?,
            Service::ElemDrop => instance.elements[a as usize] = Vec::new(),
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
        let function = reference.checked_sub(1).ok_or(Trap::UninitializedElement)?;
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
