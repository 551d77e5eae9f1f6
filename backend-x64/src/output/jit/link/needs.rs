//! Finds what a module refers to and does not define: in other modules first, and then in the host.

use super::{Binding, Surroundings};
use crate::output::image::{self, Image, Place, Referent};
use crate::output::jit::host::{HostSymbol, HostSymbols};
use crate::output::jit::thread_local::{self, Variable};
use crate::output::{Error, RelocationKind, Target};
use indexmap::{IndexMap, IndexSet};
use rivus_ir_cfg::{Data, Linkage, Routine, SymbolKind, Visibility};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ffi::CString;

/// A target whose address the module's sections do not give.
#[derive(Clone, Copy)]
pub enum Import {
    Host(HostSymbol),
    /// `__start_NAME` or `__stop_NAME`, which a linker defines for each section.
    SectionBound(Place),
    /// An indirect function, by the place of its resolver.
    Indirect(Place),
}

/// What the references of a module need besides its own sections.
#[derive(Default)]
pub struct Needs {
    /// Each has a stub. Indirect functions come first.
    pub imports: IndexMap<Target, Import, FxBuildHasher>,
    /// The targets that code reaches through an entry of the offset table.
    pub offset_table: IndexSet<Target, FxBuildHasher>,
    /// The imports that are thread-locals of other modules.
    pub thread_locals: FxHashMap<Target, Variable>,
}

impl Needs {
    pub fn of(image: &Image<'_>, Surroundings { host, replaced, find }: Surroundings<'_>) -> Result<Needs, Error> {
        let mut needs = Needs::default();
        let mut outcome = Ok(());
        let mut unresolved = IndexSet::<_, FxBuildHasher>::default();
        for (id, _) in image.symbols.iter().filter(|(_, symbol)| image::is_indirect(symbol)) {
            let target = Target::Symbol(id);
            needs.imports.extend(image.definition(target).map(|resolver| (target, Import::Indirect(resolver.place))));
        }
        replaced.into_iter().try_for_each(|(id, binding)| needs.bind(image, Target::Symbol(id), binding))?;
        needs.share_variables(image, host)?;
        for section in image.sections() {
            image.for_each_reference(section, |reference| {
                let Referent::Named(target) = reference.to else { return };
                if matches!(
                    reference.kind,
                    Some(RelocationKind::Got | RelocationKind::GotDistance | RelocationKind::TlsGeneralDynamic)
                ) {
                    needs.offset_table.insert(target);
                }
                if image.definition(target).is_some() || needs.imports.contains_key(&target) {
                    return;
                }
                if let Some(binding) = find(image.name(target)) {
                    needs.bind(image, target, binding).unwrap_or_else(|error| outcome = Err(error));
                } else if let Some(import) = find_import(image, host, target) {
                    needs.imports.insert(target, import);
                } else {
                    unresolved.insert(image.name(target));
                }
            });
        }
        if unresolved.is_empty() {
            outcome.map(|()| needs)
        } else {
            Err(Error::Unresolved(unresolved.into_iter().map(String::from).collect()))
        }
    }

    /// A link-once variable must exist once, and a library that has a copy is using that already.
    fn share_variables(&mut self, image: &Image<'_>, host: &HostSymbols) -> Result<(), Error> {
        for (id, symbol) in image.symbols.iter() {
            if matches!(symbol.linkage, Linkage::WeakOdr | Linkage::LinkOnceOdr)
                && matches!(symbol.kind, SymbolKind::Data(Data { read_only: false, .. }))
                && symbol.visibility == Visibility::Default
                && !self.imports.contains_key(&Target::Symbol(id))
                && let Some(HostSymbol::Address(address)) = host.find(symbol.name(), false)
            {
                let binding = match symbol.thread_local {
                    true => Binding::ThreadLocal(host_variable(symbol.name())?),
                    false => Binding::Address(address),
                };
                self.bind(image, Target::Symbol(id), binding)?;
            }
        }
        Ok(())
    }

    /// Imports a symbol from another module.
    fn bind(&mut self, image: &Image<'_>, target: Target, binding: Binding) -> Result<(), Error> {
        let address = match (binding, is_thread_local(image, target)) {
            (Binding::Address(address), false) => address,
            (Binding::ThreadLocal(variable), true) => {
                self.thread_locals.insert(target, variable);
                0
            }
            _ => return Err(Error::Mismatch(image.name(target).into())),
        };
        self.imports.insert(target, Import::Host(HostSymbol::Address(address)));
        Ok(())
    }
}

pub fn host_variable(name: &str) -> Result<Variable, Error> {
    CString::new(name).map(Variable::Host).map_err(|_| Error::BadName(name.into()))
}

pub fn is_thread_local(image: &Image<'_>, target: Target) -> bool {
    matches!(target, Target::Symbol(id) if image.symbols[id].thread_local)
}

fn find_import(image: &Image<'_>, host: &HostSymbols, target: Target) -> Option<Import> {
    let name = image.name(target);
    if name == Routine::TlsGetAddr.name() {
        return Some(Import::Host(HostSymbol::Address(thread_local::address_of as *const () as usize)));
    }
    let section_bound = || {
        let (wanted, is_end) =
            name.strip_prefix("__start_").zip(Some(false)).or(name.strip_prefix("__stop_").zip(Some(true)))?;
        let (section, found) = image.sections().enumerate().find(|(_, section)| section.name == wanted)?;
        Some(Import::SectionBound(Place { section, offset: if is_end { found.size } else { 0 } }))
    };
    let is_routine = Routine::ALL.iter().any(|routine| routine.name() == name && !routine.does_output());
    let may_be_null = matches!(target, Target::Symbol(id) if image::is_weak(&image.symbols[id]));
    section_bound()
        .or_else(|| host.find(name, is_routine).or(may_be_null.then_some(HostSymbol::Address(0))).map(Import::Host))
}
