//! A compiled module in memory.

use super::sandbox::Mapping;
use crate::contract::Role;
use crate::decode::{self, Import, Outline};
use crate::object::{self, Routine};
use crate::{ExternType, Result};
use rayon::prelude::*;
use rivus_backend_x64::Settings;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wasmparser::ExternalKind;

/// Code that can be instantiated any number of times, on any thread. Clones share it.
#[derive(Clone)]
pub struct Module(pub(super) Arc<Loaded>);

pub(super) struct Loaded {
    pub outline: Outline,
    /// What the outline's data segments are ranges of.
    pub bytes: Box<[u8]>,
    /// The place of each export in the outline.
    pub exports: FxHashMap<String, usize>,
    pub code: Mapping,
    /// The address of each function.
    pub functions: Vec<usize>,
    /// The address of the [`Role::Entry`] of each type that has one.
    pub entries: Vec<usize>,
    /// Sorted by their place in the code.
    pub routines: Vec<Routine>,
}

impl Module {
    /// Compiles a module in the binary or the text form with the backend alone, on the current rayon pool.
    pub fn new(bytes: &[u8], settings: &Settings) -> Result<Module> {
        let rivus_ir_cfg::Module { mut symbols, mut functions } = crate::translate(bytes)?;
        let settings = Settings { jit: false, ..*settings };
        let functions: Vec<_> = functions.values_mut().filter_map(Option::take).collect();
        let compile = |function| rivus_backend_x64::compile(function, &symbols, &settings).map_err(object::refusal);
        let code: Vec<_> = functions.into_par_iter().map(compile).collect::<Result<_>>()?;
        // SAFETY: the object has just been made.
        unsafe { Module::from_object(&crate::write_object(&mut symbols, &code, settings.cpu)?) }
    }

    /// Loads what [`write_object`](crate::write_object) wrote. An object of another version, or for a processor that
    /// has more than this one, is refused.
    ///
    /// # Safety
    ///
    /// An object is machine code, and only as safe as whoever made it and kept it.
    pub unsafe fn from_object(bytes: &[u8]) -> Result<Module> {
        let object::Contents { code, outline: bytes, routines } = object::read_object(bytes)?;
        let (outline, _) = decode::decode(bytes).map_err(object::damaged)?;
        let code = Mapping::of_code(code)?;
        let (mut functions, mut entries) = (vec![0; outline.functions.len()], vec![0; outline.types.len()]);
        for routine in &routines {
            let address = match routine.role {
                Some(Role::Function(index)) => functions.get_mut(index as usize),
                Some(Role::Entry(ty)) => entries.get_mut(ty as usize),
                Some(Role::Exit(_)) | None => None,
            };
            if let Some(address) = address {
                *address = code.range().start + routine.range.start;
            }
        }
        let mut own = functions.iter().zip(&outline.functions).skip(outline.imported_functions);
        if own.any(|(&address, &ty)| address == 0 || entries[ty as usize] == 0) {
            return Err(object::damaged("a function is missing"));
        }
        let exports = outline.exports.iter().enumerate().map(|(index, export)| (export.name.clone(), index)).collect();
        Ok(Module(Arc::new(Loaded { outline, bytes: bytes.into(), exports, code, functions, entries, routines })))
    }

    /// Appends its functions to `/tmp/perf-PID.map`, where `perf report` looks for their names.
    pub fn announce_to_perf(&self) -> std::io::Result<()> {
        let start = self.0.code.range().start;
        rivus_backend_x64::output::write_perf_map(self.0.routines.iter().map(|routine| {
            let name = match routine.role {
                Some(Role::Function(index)) => self.0.outline.function_name(index),
                _ => "(stub)".to_owned(),
            };
            (name, start + routine.range.start..start + routine.range.end)
        }))
    }

    /// What it needs.
    pub fn imports(&self) -> &[Import] {
        &self.0.outline.imports
    }

    /// What it offers.
    pub fn exports(&self) -> impl Iterator<Item = (&str, ExternType)> {
        let outline = &self.0.outline;
        outline.exports.iter().map(|export| {
            let index = export.index as usize;
            let ty = match export.kind {
                ExternalKind::Table => ExternType::Table(outline.tables[index].0, outline.tables[index].1),
                ExternalKind::Memory => ExternType::Memory(outline.memory.expect("the module is valid")),
                ExternalKind::Global => {
                    ExternType::Global(outline.globals[index].ty, outline.globals[index].is_mutable)
                }
                _ => ExternType::Func(outline.function_type(export.index).clone()),
            };
            (&*export.name, ty)
        })
    }
}
