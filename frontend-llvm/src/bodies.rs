//! The bodies of functions, for either reader: all at once on many threads, or each on demand.

use crate::error::{Fault, FirstFault, Result};
use crate::translate::{Globals, Remainder, Translation, Workspace};
use cranelift_entity::SecondaryMap;
use rayon::prelude::*;
use rivus_ir_cfg::{Bodies, BodyReader, Function, LazyModule, Module, Symbol, Symbols};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

/// Below this many bytes of text, waking other threads takes longer than the work.
const PARALLEL_SIZE: usize = 256 << 10;

/// After a body of this many bytes, the reader's buffers are freed, so that compiling it can use their memory.
const HUGE_BODY: usize = 1 << 20;

/// In clang's text, roughly.
const BYTES_PER_INSTRUCTION: usize = 56;

/// Where the body of a function is.
pub struct Place {
    pub symbol: Symbol,
    pub start: u32,
    /// In bytes of text, or the equivalent.
    pub size: usize,
}

/// One thread's way to translate the function with an index among the places.
pub type Translate<'a> = Box<dyn FnMut(&Globals, &mut Workspace, usize) -> Result<Translation> + Send + 'a>;

/// A module that has been read but for its bodies.
pub struct Opened<'a> {
    globals: Globals,
    /// In the order of the input.
    places: Vec<Place>,
    /// Which of the places each function has.
    indices: SecondaryMap<Symbol, u32>,
    /// Makes a reader for one more thread.
    fork: &'a (dyn Fn() -> Translate<'a> + Sync),
    /// Those outside the bodies.
    faults: FirstFault,
    /// Where the first known fault, or the function that has it, starts.
    stop_at: AtomicU32,
    found: Mutex<Found>,
}

/// What the bodies have shown so far.
#[derive(Default)]
struct Found {
    fault: Option<Fault>,
    remainders: Vec<Remainder>,
}

impl<'a> Opened<'a> {
    pub fn new(
        globals: Globals,
        places: Vec<Place>,
        fork: &'a (dyn Fn() -> Translate<'a> + Sync),
        faults: FirstFault,
    ) -> Opened<'a> {
        let mut indices = SecondaryMap::new();
        (0..).zip(&places).for_each(|(index, place)| indices[place.symbol] = index);
        Opened { globals, places, indices, fork, stop_at: faults.position().into(), faults, found: Mutex::default() }
    }

    /// Translates all the functions, up to the first fault.
    pub fn into_module(self) -> Result<Module> {
        let next = AtomicUsize::new(0);
        let take_some = |_| -> Vec<Function> {
            let places = std::iter::from_fn(|| self.places.get(next.fetch_add(1, Relaxed)));
            places.map(|place| place.symbol).filter_map(self.reader()).collect()
        };
        let is_small = self.places.iter().map(|place| place.size).sum::<usize>() < PARALLEL_SIZE;
        let functions = match if is_small { 1 } else { rayon::current_num_threads() } {
            1 => take_some(0),
            threads => (0..threads).into_par_iter().flat_map_iter(take_some).collect(),
        };
        let (mut globals, remainders) = self.close()?;
        let mut module = Module { symbols: std::mem::take(&mut globals.symbols), ..Module::default() };
        module.functions.resize(module.symbols.len());
        let held_back = globals.complete(&mut module.symbols, remainders);
        functions.into_iter().chain(held_back).for_each(|function| module.define(function));
        Ok(module)
    }

    /// Lets `work` ask for the functions. A fault in one of them takes the place of its result.
    pub fn lend<T>(self, work: impl FnOnce(LazyModule<'_>) -> T) -> Result<T> {
        if self.faults.any() {
            return Err(self.into_module().expect_err("there is a fault, if perhaps an earlier one"));
        }
        let module = Module { symbols: self.globals.symbols.clone(), ..Module::default() };
        let result = work(LazyModule { module, bodies: &self });
        self.close().map(|_| result)
    }

    fn close(mut self) -> Result<(Globals, Vec<Remainder>)> {
        let Found { fault, remainders } = std::mem::take(&mut *self.found());
        self.faults.note(fault.map_or(Ok(()), Err));
        self.faults.into_result().map(|()| (self.globals, remainders))
    }

    fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().expect("nothing panics under the lock")
    }
}

impl Bodies for Opened<'_> {
    fn functions(&self) -> Vec<(Symbol, usize)> {
        self.places.iter().map(|place| (place.symbol, place.size / BYTES_PER_INSTRUCTION)).collect()
    }

    fn reader(&self) -> BodyReader<'_> {
        let (mut translate, mut workspace) = ((self.fork)(), Workspace::default());
        Box::new(move |symbol| {
            let index = self.indices[symbol] as usize;
            let start = Some(self.places[index].start).filter(|&start| start < self.stop_at.load(Relaxed))?;
            let translation = translate(&self.globals, &mut workspace, index);
            if self.places[index].size >= HUGE_BODY {
                (translate, workspace) = ((self.fork)(), Workspace::default());
            }
            match translation.map(Translation::split) {
                Ok((function, remainder)) => {
                    remainder.into_iter().for_each(|remainder| self.found().remainders.push(remainder));
                    function
                }
                Err(fault) => {
                    // Functions come in any order, and the fault of the first one counts.
                    let mut found = self.found();
                    if start < self.stop_at.fetch_min(start, Relaxed) {
                        found.fault = Some(fault);
                    }
                    None
                }
            }
        })
    }

    fn finish(&self, symbols: &mut Symbols) -> Option<Vec<Function>> {
        let mut found = self.found();
        found.fault.is_none().then(|| self.globals.complete(symbols, std::mem::take(&mut found.remainders)))
    }
}
