//! One instance, as the host uses it.

use super::{Extern, Func, Imports, Limits, Module, Store, Val, WasmTypes};
use crate::{Error, FuncType, Result};
use smallvec::{SmallVec, smallvec};
use std::borrow::BorrowMut;
use std::marker::PhantomData;

/// A module with its memory, tables and globals. It can move between threads, and gives all back when it is dropped.
///
/// It has a [`Store`] to itself. For modules that import from each other, use [`Store::instantiate`].
pub struct Instance<S = Store> {
    pub(super) store: S,
    pub(super) index: u32,
}

/// An instance in a store that someone else owns. A host function is given the instance that imported it.
pub type Caller<'a> = Instance<&'a mut Store>;

/// An exported function whose type has been checked.
#[derive(Clone, Copy, Debug)]
pub struct TypedFunc<P, R> {
    function: Func,
    types: PhantomData<fn(P) -> R>,
}

impl Instance {
    /// Instantiates a module, and runs its start function.
    pub fn new(module: &Module, imports: &Imports, limits: Limits) -> Result<Instance> {
        let mut store = Store::new(limits);
        let id = store.instantiate(module, imports)?;
        Ok(Instance { index: store.index(id.0), store })
    }

    /// Its limits, for changing.
    pub fn limits_mut(&mut self) -> &mut Limits {
        &mut self.store.limits
    }
}

impl<S: BorrowMut<Store>> Instance<S> {
    /// Calls an exported function that has these types.
    pub fn call<P: WasmTypes, R: WasmTypes>(&mut self, name: &str, args: P) -> Result<R> {
        self.typed(name)?.call(self, args)
    }

    /// Finds an exported function once, for many calls.
    pub fn typed<P: WasmTypes, R: WasmTypes>(&self, name: &str) -> Result<TypedFunc<P, R>> {
        let (function, ty) = self.function(name)?;
        if (&*ty.params, &*ty.results) != (P::TYPES, R::TYPES) {
            return Err(Error::Mismatch(format!("`{name}` is {ty}, not {}", FuncType::new(P::TYPES, R::TYPES))));
        }
        Ok(TypedFunc { function, types: PhantomData })
    }

    /// Calls an exported function whose types are known only at run time.
    pub fn invoke(&mut self, name: &str, args: &[Val]) -> Result<Vec<Val>> {
        self.invoke_reference(self.function(name)?.0, args)
    }

    /// The same for any function of the store.
    pub fn invoke_reference(&mut self, function: Func, args: &[Val]) -> Result<Vec<Val>> {
        let store = self.store.borrow_mut();
        let function = store.index(function.0);
        let ty = store.function_type(function);
        let mut cells = vec![0; ty.cells()];
        let mismatch = || Error::Mismatch(format!("the arguments {args:?} do not suit a function {ty}"));
        store.fill_cells(&ty.params, args, &mut cells).ok_or_else(mismatch)?;
        store.call(function, &mut cells)?;
        Ok(store.values(&store.function_type(function).results, &cells))
    }

    /// Its memory, exported or not. Without one this is empty.
    pub fn memory(&self) -> &[u8] {
        let store = self.store();
        store.segments[store.instances[self.index as usize].segment as usize].bytes()
    }

    /// The same for changing.
    pub fn memory_mut(&mut self) -> &mut [u8] {
        let store = self.store.borrow_mut();
        store.segments[store.instances[self.index as usize].segment as usize].bytes_mut()
    }

    /// The value of an exported global.
    pub fn global(&self, name: &str) -> Result<Val> {
        match self.export(name) {
            Some(Extern::Global(global)) => Ok(self.store().global(global)),
            _ => Err(Error::Mismatch(format!("no global `{name}` is exported"))),
        }
    }

    /// An exported function and its type.
    pub fn function(&self, name: &str) -> Result<(Func, &FuncType)> {
        match self.export(name) {
            Some(Extern::Func(function)) => Ok((function, self.store().function_type(self.store().index(function.0)))),
            _ => Err(Error::Mismatch(format!("no function `{name}` is exported"))),
        }
    }

    /// What is exported under a name.
    pub fn export(&self, name: &str) -> Option<Extern> {
        Some(self.store().export(self.index, *self.module().0.exports.get(name)?))
    }

    /// Offers all exports to the other modules of the store, as those of `module`.
    pub fn offer_exports(&self, module: &str, imports: &mut Imports) {
        for (position, export) in self.module().0.outline.exports.iter().enumerate() {
            imports.define(module, &export.name, self.store().export(self.index, position));
        }
    }

    /// What it is an instance of.
    pub fn module(&self) -> &Module {
        &self.store().instances[self.index as usize].module
    }

    pub(super) fn store(&self) -> &Store {
        self.store.borrow()
    }
}

impl<P: WasmTypes, R: WasmTypes> TypedFunc<P, R> {
    /// Calls it. This panics if it is not in the store of `instance`.
    pub fn call(&self, instance: &mut Instance<impl BorrowMut<Store>>, args: P) -> Result<R> {
        let store = instance.store.borrow_mut();
        let mut cells: SmallVec<[u128; 12]> = smallvec![0; P::TYPES.len().max(R::TYPES.len())];
        args.store(&mut cells);
        store.call(store.index(self.function.0), &mut cells)?;
        Ok(R::load(&cells))
    }
}
