//! The functions of the code section: all at once on many threads, or each on demand.

use super::{Declarations, function};
use crate::decode::Body;
use crate::{Error, Result};
use rayon::prelude::*;
use rivus_ir_cfg::{Attributes, Bodies, BodyReader, Effects, Function, Module, Symbol, SymbolKind, Symbols};
use std::sync::{Mutex, MutexGuard};

/// The bodies that have yet to be translated.
pub(super) struct Code<'a> {
    declarations: &'a Declarations<'a>,
    bodies: Vec<Body<'a>>,
    found: Mutex<Found>,
}

/// What the bodies have shown so far.
#[derive(Default)]
struct Found {
    /// That of the first invalid function, in whatever order they come.
    error: Option<(Symbol, Error)>,
    /// The functions that cannot trap. Inlining any other would hide its frame from a backtrace.
    inlinable: Vec<Symbol>,
}

impl<'a> Code<'a> {
    pub fn new(declarations: &'a Declarations<'a>, bodies: Vec<Body<'a>>) -> Code<'a> {
        Code { declarations, bodies, found: Mutex::default() }
    }

    pub fn into_module(self, mut module: Module) -> Result<Module> {
        let functions = self.functions().into_par_iter().map_init(|| self.reader(), |read, (symbol, _)| read(symbol));
        functions.collect::<Vec<_>>().into_iter().flatten().for_each(|function| module.define(function));
        self.finish(&mut module.symbols);
        self.close().map(|()| module)
    }

    /// Fails if any body that was translated is invalid.
    pub fn close(self) -> Result<()> {
        self.found().error.take().map_or(Ok(()), |(_, error)| Err(error))
    }

    fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().expect("nothing panics under the lock")
    }
}

impl Bodies for Code<'_> {
    fn functions(&self) -> Vec<(Symbol, usize)> {
        self.bodies
            .iter()
            .map(|(function, body)| (Symbol::from_u32(function.index), function::instructions_in(body)))
            .collect()
    }

    fn reader(&self) -> BodyReader<'_> {
        let mut scratch = function::Scratch::default();
        Box::new(move |symbol| {
            let body = &self.bodies[symbol.as_u32() as usize - self.declarations.outline.imported_functions];
            match function::translate(self.declarations, body, &mut scratch) {
                Ok(function) => {
                    if !function.insts().any(|inst| function.dfg[inst].effects().contains(Effects::OBSERVABLE)) {
                        self.found().inlinable.push(symbol);
                    }
                    Some(function)
                }
                Err(error) => {
                    let first = &mut self.found().error;
                    first.take_if(|(other, _)| symbol < *other);
                    first.get_or_insert((symbol, error));
                    None
                }
            }
        })
    }

    fn finish(&self, symbols: &mut Symbols) -> Option<Vec<Function>> {
        let found = self.found();
        for &symbol in &found.inlinable {
            if let SymbolKind::Function { attributes, .. } = &mut symbols[symbol].kind {
                attributes.remove(Attributes::NO_INLINE);
            }
        }
        found.error.is_none().then(Vec::new)
    }
}
