//! Modules that are loaded one after the other, and see each other's symbols.

use super::entries::{Entries, Entry};
use super::link::{self, Binding, Linked, Surroundings};
use super::resident::Resident;
use super::{HostSymbols, Jit};
use crate::output::image::{is_emitted, is_indirect};
use crate::output::{CompiledFunction, Error};
use rivus_ir_cfg::{Linkage, Signature, Symbol, SymbolData, SymbolKind, Symbols};
use rustc_hash::FxHashMap;
use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A live program that modules can join and leave. Clones are the same namespace, and any thread may use it.
///
/// What a module declares is looked for among the loaded modules, and then in the host. A name belongs to one module,
/// except that of a [weak](Linkage::Weak) function, which later modules may define again: every caller, and every
/// pointer to it, then reaches the newest definition that is still loaded.
#[derive(Clone, Debug, Default)]
pub struct Namespace(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    host: HostSymbols,
    names: Mutex<Names>,
}

#[derive(Debug, Default)]
struct Names {
    fixed: FxHashMap<Arc<str>, (Binding, Arc<Resident>)>,
    replaceable: FxHashMap<Arc<str>, Replaceable>,
    entries: Entries,
}

#[derive(Debug)]
struct Replaceable {
    entry: Entry,
    signature: Arc<Signature>,
    /// Each with the address of its module, or [`HOST`]. The last is in force.
    definitions: Vec<(usize, usize)>,
    /// How many modules hold the entry's address. The host counts as one if it has a definition.
    users: usize,
}

const HOST: usize = 0;

/// What a module's code needs of its namespace, for as long as it can run.
#[derive(Debug)]
pub(super) struct Ties {
    namespace: Namespace,
    /// The modules whose fixed symbols it uses.
    pub providers: Vec<Arc<Resident>>,
    /// The replaceable functions that it uses or defines.
    entries: Vec<Arc<str>>,
}

/// The names that a module gives to its namespace, until this is dropped.
#[derive(Debug)]
pub(super) struct Exports {
    namespace: Namespace,
    module: usize,
    names: Vec<Arc<str>>,
}

impl Namespace {
    /// A namespace without modules.
    pub fn new(host: HostSymbols) -> Namespace {
        Namespace(Arc::new(Shared { host, names: Mutex::default() }))
    }

    /// Like [`Jit::load`], but the module sees the others, and they see its symbols that are not internal.
    ///
    /// Dropping the result takes its names back. Its memory is freed once no loaded module is linked against it; a use
    /// of a weak function does not count. If this fails, the namespace is as it was.
    pub fn load(&self, symbols: &Symbols, functions: &[CompiledFunction]) -> Result<Jit, Error> {
        // These take the lock when they are dropped, so they must outlive the guard.
        let mut ties = Ties { namespace: self.clone(), providers: Vec::new(), entries: Vec::new() };
        let mut names = self.lock();
        let (mut replaced, mut exported) = (Vec::new(), Vec::new());
        let is_visible = |symbol: &SymbolData| is_emitted(symbol) && symbol.linkage != Linkage::Internal;
        for (id, symbol) in symbols.iter().filter(|(_, symbol)| is_visible(symbol)) {
            let claim = names.claim(symbol, &mut ties)?;
            replaced.extend(claim.stand_in.map(|binding| (id, binding)));
            exported.extend(claim.is_exported.then_some(id));
        }
        let find = &mut |name: &str| names.bind(name, &mut ties);
        let (memory, mut linked) = link::link(symbols, functions, Surroundings { host: &self.0.host, replaced, find })?;

        let resident = Arc::new(Resident::new(memory, &mut linked, Some(ties)));
        let export = |id: Symbol| names.export(&symbols[id], &linked, &resident);
        let names = exported.into_iter().map(export).collect();
        let exports = Exports { namespace: self.clone(), module: resident.memory.address(), names };
        Ok(Jit::new(resident, linked, Some(exports)))
    }

    /// The address of a function or of data that a loaded module or [`redirect`](Self::redirect) defines. That of a weak
    /// function stays the same while any module defines or uses it.
    pub fn address(&self, name: &str) -> Option<*const c_void> {
        let names = self.lock();
        let address = match (names.replaceable.get(name), names.fixed.get(name)) {
            (Some(function), _) if !function.definitions.is_empty() => function.entry.0,
            (_, Some(&(Binding::Address(address), _))) => address,
            _ => return None,
        };
        Some(address as *const c_void)
    }

    /// Defines a replaceable function as code of the host, such as an interpreter or something that compiles it on its
    /// first call. Modules can then call it, and later ones can define it.
    pub fn redirect(&self, name: &str, signature: &Arc<Signature>, code: *const c_void) -> Result<(), Error> {
        let mut names = self.lock();
        if names.fixed.contains_key(name) {
            return Err(Error::Redefined(name.into()));
        }
        let function = names.replaceable(name, signature)?;
        let had_one = function.definitions.extract_if(.., |&mut (module, _)| module == HOST).count() > 0;
        function.users += usize::from(!had_one);
        function.definitions.push((HOST, code as usize));
        names.update(name);
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, Names> {
        self.0.names.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What becomes of a definition.
struct Claim {
    /// What its own module's references go to, if not to it.
    stand_in: Option<Binding>,
    is_exported: bool,
}

impl Names {
    fn claim(&mut self, symbol: &SymbolData, ties: &mut Ties) -> Result<Claim, Error> {
        let (name, is_weak) = (symbol.name(), symbol.linkage == Linkage::Weak);
        let (is_fixed, is_replaceable) = (self.fixed.contains_key(name), self.replaceable.contains_key(name));
        match &symbol.kind {
            _ if is_fixed && symbol.linkage != Linkage::External && !is_indirect(symbol) => {
                Ok(Claim { stand_in: self.bind(name, ties), is_exported: false })
            }
            SymbolKind::Function { signature, .. } if !is_fixed && (is_weak || is_replaceable) => {
                self.replaceable(name, signature)?;
                Ok(Claim { stand_in: self.bind(name, ties), is_exported: true })
            }
            _ if is_fixed || is_replaceable => Err(Error::Redefined(name.into())),
            _ => Ok(Claim { stand_in: None, is_exported: true }),
        }
    }

    /// Finds a name for a module that is being linked.
    fn bind(&mut self, name: &str, ties: &mut Ties) -> Option<Binding> {
        if let Some(function) = self.replaceable.get_mut(name) {
            function.users += 1;
            ties.entries.push(name.into());
            return Some(Binding::Address(function.entry.0));
        }
        let (binding, provider) = self.fixed.get(name)?;
        ties.providers.push(provider.clone());
        Some(binding.clone())
    }

    fn export(&mut self, symbol: &SymbolData, linked: &Linked, module: &Arc<Resident>) -> Arc<str> {
        let (name, placed) = (Arc::<str>::from(symbol.name()), &linked.symbols[symbol.name()]);
        if let Some(function) = self.replaceable.get_mut(&name) {
            function.definitions.push((module.memory.address(), placed.extent.start));
            self.update(&name);
        } else {
            self.fixed.insert(name.clone(), (placed.binding.clone(), module.clone()));
        }
        name
    }

    /// The replaceable function of this name, which is made if there is none.
    fn replaceable(&mut self, name: &str, signature: &Arc<Signature>) -> Result<&mut Replaceable, Error> {
        if !self.replaceable.contains_key(name) {
            let (entry, signature) = (self.entries.take()?, signature.clone());
            self.replaceable.insert(name.into(), Replaceable { entry, signature, definitions: Vec::new(), users: 0 });
        }
        let function = self.replaceable.get_mut(name).expect("it is there now");
        if function.signature.agrees_with(signature) { Ok(function) } else { Err(Error::Mismatch(name.into())) }
    }

    /// Leads the entry of a replaceable function to its newest definition, or frees it if nothing uses it.
    fn update(&mut self, name: &str) {
        let function = &self.replaceable[name];
        self.entries.lead(function.entry, function.definitions.last().map(|&(_, code)| code));
        if function.users == 0 {
            self.entries.give_back(function.entry);
            self.replaceable.remove(name);
        }
    }
}

impl Drop for Exports {
    /// The module's [`Jit`] still holds its memory, so none of its code runs under the lock.
    fn drop(&mut self) {
        let mut names = self.namespace.lock();
        for name in &self.names {
            if let Some(function) = names.replaceable.get_mut(name) {
                function.definitions.retain(|&(module, _)| module != self.module);
                names.update(name);
            } else {
                names.fixed.remove(name);
            }
        }
    }
}

impl Drop for Ties {
    fn drop(&mut self) {
        let mut names = self.namespace.lock();
        for name in &self.entries {
            names.replaceable.get_mut(name).expect("it has a user").users -= 1;
            names.update(name);
        }
    }
}
