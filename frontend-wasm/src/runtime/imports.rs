//! What the host offers to modules.

use super::{Caller, Extern, Val, WasmTypes};
use crate::{Error, FuncType, Result};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Definitions by their two-part names. A guest can reach nothing else. Clones share the functions.
#[derive(Clone, Default)]
pub struct Imports {
    definitions: FxHashMap<(String, String), Definition>,
}

#[derive(Clone)]
pub(super) enum Definition {
    Host(Arc<HostFunction>),
    Extern(Extern),
}

/// It finds its arguments in the cells, and leaves its results there.
type HostCode = dyn Fn(&mut Caller<'_>, &mut [u128]) -> Result<()> + Send + Sync;

pub(super) struct HostFunction {
    pub ty: FuncType,
    pub code: Box<HostCode>,
}

impl Imports {
    /// Offers a Rust function. Its error ends the guest's call, and is what that call gives.
    pub fn function<P: WasmTypes, R: WasmTypes>(
        &mut self,
        module: &str,
        name: &str,
        function: impl Fn(&mut Caller<'_>, P) -> Result<R> + Send + Sync + 'static,
    ) -> &mut Imports {
        let code = Box::new(move |caller: &mut Caller<'_>, cells: &mut [u128]| {
            function(caller, P::load(cells)).map(|results| results.store(cells))
        });
        self.insert(
            module,
            name,
            Definition::Host(Arc::new(HostFunction { ty: FuncType::new(P::TYPES, R::TYPES), code })),
        )
    }

    /// The same for a type that is known only at run time.
    pub fn dynamic_function(
        &mut self,
        module: &str,
        name: &str,
        ty: FuncType,
        function: impl Fn(&mut Caller<'_>, &[Val]) -> Result<Vec<Val>> + Send + Sync + 'static,
    ) -> &mut Imports {
        let (FuncType { params, results }, whole_name) = (ty.clone(), format!("{module}.{name}"));
        let code = Box::new(move |caller: &mut Caller<'_>, cells: &mut [u128]| {
            let args = caller.store().values(&params, cells);
            let given = function(caller, &args)?;
            let mismatch = || Error::Mismatch(format!("the host's `{whole_name}` gave results of the wrong types"));
            caller.store().fill_cells(&results, &given, cells).ok_or_else(mismatch)
        });
        self.insert(module, name, Definition::Host(Arc::new(HostFunction { ty, code })))
    }

    /// Offers something that is in a [`Store`](crate::Store), to the modules that are instantiated there.
    pub fn define(&mut self, module: &str, name: &str, definition: Extern) -> &mut Imports {
        self.insert(module, name, Definition::Extern(definition))
    }

    pub(super) fn get(&self, module: &str, name: &str) -> Option<&Definition> {
        self.definitions.get(&(module.to_owned(), name.to_owned()))
    }

    fn insert(&mut self, module: &str, name: &str, definition: Definition) -> &mut Imports {
        self.definitions.insert((module.to_owned(), name.to_owned()), definition);
        self
    }
}
