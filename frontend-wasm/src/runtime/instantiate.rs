//! Makes an instance: links its imports, sets up its context, copies its segments and runs its start function.

use super::imports::Definition;
use super::store::{FunctionData, GlobalData, InstanceData};
use super::{Extern, Imports, InstanceId, Module, Store};
use crate::contract::{Field, reference_to};
use crate::decode::{Constant, Import, Mode};
use crate::{Error, ExternType, Result};

impl Store {
    /// Instantiates a module. If that traps, what it has written to imported tables and memory stays.
    pub fn instantiate(&mut self, module: &Module, imports: &Imports) -> Result<InstanceId> {
        let definitions = module.imports().iter().map(|import| self.resolve(import, imports));
        let definitions = definitions.collect::<Result<Vec<_>>>()?;
        let index = self.instances.len() as u32;
        let instance = self.allocate(index, module, &definitions)?;
        self.instances.push(instance);
        self.initialize(index, module)?;
        Ok(InstanceId(self.handle(index)))
    }

    fn resolve<'i>(&self, import: &Import, imports: &'i Imports) -> Result<&'i Definition> {
        let name = || format!("`{}.{}`", import.module.escape_debug(), import.name.escape_debug());
        let unknown = || Error::Link(format!("unknown import {}", name()));
        let definition = imports.get(&import.module, &import.name).ok_or_else(unknown)?;
        let found = match definition {
            Definition::Host(function) => ExternType::Func(function.ty.clone()),
            Definition::Extern(definition) => self.type_of(*definition),
        };
        if !found.satisfies(&import.ty) {
            return Err(Error::Link(format!("incompatible import type: {} is {found}, not {}", name(), import.ty)));
        }
        Ok(definition)
    }

    fn allocate(&mut self, index: u32, module: &Module, definitions: &[&Definition]) -> Result<InstanceData> {
        let outline = &module.0.outline;
        // What can fail comes first, so that no function is left without its instance.
        let full = || Error::Limit("the store is full".to_owned());
        let last_key = self.last_key.checked_add(outline.types.len() as u32 + 1).ok_or_else(full)?;
        i32::try_from(self.functions.len() + outline.functions.len()).map_err(|_| full())?;
        let segment = self.add_segment(outline.context_size(), outline.memory.filter(|_| !outline.imports_memory))?;
        let own_tables = outline.tables[outline.imported_tables..].iter();
        let own_tables = own_tables.map(|&(ty, bounds)| self.add_table(ty, bounds)).collect::<Result<Vec<_>>>()?;

        let mut instance = InstanceData {
            module: module.clone(),
            functions: Vec::with_capacity(outline.functions.len()),
            tables: Vec::new(),
            globals: Vec::new(),
            segment,
            context: self.segments[segment as usize].base(),
            first_key: std::mem::replace(&mut self.last_key, last_key) + 1,
            elements: Vec::new(),
            data: outline.data.iter().map(|segment| segment.contents.clone()).collect(),
        };
        for definition in definitions {
            match definition {
                Definition::Host(function) => {
                    instance.functions.push(self.functions.len() as u32);
                    self.functions.push(FunctionData::Host { instance: index, function: function.clone() });
                }
                Definition::Extern(Extern::Func(function)) => instance.functions.push(self.index(function.0)),
                Definition::Extern(Extern::Table(table)) => instance.tables.push(self.index(table.0)),
                Definition::Extern(Extern::Memory(memory)) => instance.segment = self.index(memory.0),
                Definition::Extern(Extern::Global(global)) => instance.globals.push(self.index(global.0)),
            }
        }
        for function in outline.imported_functions..outline.functions.len() {
            instance.functions.push(self.functions.len() as u32);
            self.functions.push(FunctionData::Guest { instance: index, index: function as u32 });
        }
        instance.tables.extend(own_tables.iter().map(|table| self.index(table.0)));
        self.fill_context(&mut instance);
        let references = |items: &[Constant]| items.iter().map(|&item| self.evaluate(&instance, item) as u32).collect();
        instance.elements = outline.elements.iter().map(|segment| references(&segment.contents)).collect();
        Ok(instance)
    }

    /// Also makes the instance's own globals, whose cells are in the context.
    fn fill_context(&mut self, instance: &mut InstanceData) {
        self.write_cell(instance.cell(Field::FirstKey), instance.first_key.into());
        for (index, &table) in (0..).zip(&instance.tables) {
            self.write_cell(instance.cell(Field::Table(index)), self.tables[table as usize].view_address() as u128);
        }
        for (index, global) in (0..).zip(&instance.module.0.outline.globals) {
            let cell = instance.cell(Field::Global(index));
            let bits = match global.initial {
                None if global.is_mutable => self.globals[instance.globals[index as usize] as usize].cell as u128,
                None => self.evaluate(instance, Constant::Global(index)),
                Some(initial) => {
                    instance.globals.push(self.globals.len() as u32);
                    self.globals.push(GlobalData { ty: global.ty, is_mutable: global.is_mutable, cell });
                    self.evaluate(instance, initial)
                }
            };
            self.write_cell(cell, bits);
        }
    }

    /// Copies the active segments, drops all but the passive ones, and runs the start function.
    fn initialize(&mut self, index: u32, module: &Module) -> Result<()> {
        let (outline, at) = (&module.0.outline, index as usize);
        for (number, segment) in (0..).zip(&outline.elements) {
            if let Mode::Active { target, offset } = segment.mode {
                let to = self.evaluate(&self.instances[at], offset) as u32;
                self.init_table(index, target, number, [to, 0, segment.contents.len() as u32])?;
            }
            if !matches!(segment.mode, Mode::Passive) {
                self.instances[at].elements[number as usize] = Vec::new();
            }
        }
        for (number, segment) in (0..).zip(&outline.data) {
            if let Mode::Active { offset, .. } = segment.mode {
                let to = self.evaluate(&self.instances[at], offset) as u32;
                self.init_memory(index, number, [to, 0, segment.contents.len() as u32])?;
                self.instances[at].data[number as usize] = 0..0;
            }
        }
        outline.start.map_or(Ok(()), |start| self.call(self.instances[at].functions[start as usize], &mut []))
    }

    fn evaluate(&self, instance: &InstanceData, constant: Constant) -> u128 {
        match constant {
            Constant::Bits(bits) => bits,
            Constant::Global(index) => self.read_cell(self.globals[instance.globals[index as usize] as usize].cell),
            Constant::Function(index) => reference_to(instance.functions[index as usize]).into(),
        }
    }
}
