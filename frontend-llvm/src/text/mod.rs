//! The parser of the text form: an outline first, then the module's names, types and globals, then all the bodies.

mod attributes;
mod body;
mod calls;
mod constants;
mod cursor;
mod globals;
mod instructions;
mod metadata;
mod module_flags;
mod name_table;
mod numbers;
mod outline;
mod scope;
mod target;
mod types;

use crate::error::{Fault, FirstFault, Result, refuse};
use crate::records::{Body, Operand, Types};
use crate::translate::{Globals, Translation, Workspace};
use body::LocalNames;
use cursor::Cursor;
use globals::TakenLabels;
use outline::{Item, Kind};
use rayon::prelude::*;
use rivus_ir_cfg::{Module, Symbol};
use scope::{Global, Scope};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

/// Below this many bytes, waking other threads takes longer than the work.
const PARALLEL_SIZE: usize = 256 << 10;

pub fn read_module(text: &[u8]) -> Result<Module> {
    if text.len() >= u32::MAX as usize {
        refuse!("the input is larger than the limit of 4 GiB");
    } else if text.starts_with(b"BC\xc0\xde") {
        refuse!("unsupported input: this is LLVM bitcode, which `llvm-dis` turns into text");
    }
    let items = outline::outline(text)?;
    let mut faults = FirstFault::default();
    let mut assembly = String::new();
    let mut types = target::read_settings(&items, &mut assembly)?;
    let scope = Scope::new(text, &items, &mut types, &mut faults)?;
    let mut parser = Parser::new(&scope, types);
    parser.type_definitions()?;

    let mut globals = Globals::new(faults.note(module_flags::read(&scope)).unwrap_or_default());
    let mut definitions = Vec::new();
    for (item, name, global) in &scope.declarations {
        let declared = parser.read(item, |parser| parser.global(item.kind, name, *global, &mut globals));
        match (faults.note(declared), *global) {
            (Some(()), Global::Symbol(symbol)) if item.kind == Kind::Define => definitions.push((*item, symbol)),
            (Some(()), _) => {}
            (None, Global::Symbol(symbol)) => globals.declare_stand_in(symbol),
            (None, Global::Intrinsic(_)) => globals.declare_intrinsic_stand_in(),
            (None, Global::Reserved) => {}
        }
    }
    faults.note(globals.finish_declarations());

    let bodies = Bodies { definitions, globals: &globals, next: 0.into(), stop_at: faults.position().into() };
    let threads = if text.len() < PARALLEL_SIZE { 1 } else { rayon::current_num_threads() };
    let results = if threads == 1 {
        vec![bodies.read_some(parser)]
    } else {
        let parsers: Vec<_> = (0..threads).map(|_| parser.fork()).collect();
        parsers.into_par_iter().map(|parser| bodies.read_some(parser)).collect()
    };
    // Threads may find faults in later functions too, which one thread would not have reached.
    let first_failed = bodies.stop_at.into_inner();
    let counts = |result: &Outcome| result.as_ref().err().is_none_or(|(function, _)| *function == first_failed);
    let results = results.into_iter().filter(counts).map(|result| result.map_err(|(_, fault)| fault));
    let functions: Vec<_> = results.filter_map(|result| faults.note(result)).collect();
    faults.into_result()?;
    let mut module = globals.into_module(functions.into_iter().flatten());
    module.symbols.assembly = assembly;
    Ok(module)
}

/// The queue of functions that threads take their work from.
struct Bodies<'a, 't> {
    definitions: Vec<(Item<'t>, Symbol)>,
    globals: &'a Globals,
    next: AtomicUsize,
    /// Where the first known fault, or the function that has it, starts.
    stop_at: AtomicU32,
}

/// One thread's functions, or the start of the one that failed and its fault.
type Outcome = std::result::Result<Vec<Translation>, (u32, Fault)>;

impl<'t> Bodies<'_, 't> {
    /// Parses and translates functions until none is left that starts before a known fault.
    fn read_some(&self, mut parser: Parser<'t>) -> Outcome {
        let mut workspace = Workspace::default();
        let mut functions = Vec::new();
        while let Some((item, symbol)) = self.definitions.get(self.next.fetch_add(1, Relaxed))
            && item.start.position() < self.stop_at.load(Relaxed)
        {
            let function = parser
                .read(item, |parser| parser.function(*symbol))
                .and_then(|result| workspace.translate(self.globals, &parser.types, &parser.body, *symbol, result))
                .map_err(|fault| (item.start.position(), fault))
                .inspect_err(|(start, _)| _ = self.stop_at.fetch_min(*start, Relaxed))?;
            functions.push(function);
        }
        Ok(functions)
    }
}

/// One thread's parser, with the buffers that it reuses.
struct Parser<'t> {
    at: Cursor<'t>,
    scope: &'t Scope<'t>,
    types: Types,
    body: Body,
    /// The function being read.
    function: Option<Symbol>,
    names: LocalNames<'t>,
    taken_labels: TakenLabels,
    /// The members read so far of the constants that are open.
    open_members: Vec<Operand>,
    nesting: u32,
}

impl<'t> Parser<'t> {
    fn new(scope: &'t Scope<'t>, types: Types) -> Parser<'t> {
        Parser {
            at: scope.text,
            scope,
            types,
            body: Body::default(),
            function: None,
            names: LocalNames::default(),
            taken_labels: TakenLabels::default(),
            open_members: Vec::new(),
            nesting: 0,
        }
    }

    /// A parser for another thread.
    fn fork(&self) -> Parser<'t> {
        Parser { taken_labels: self.taken_labels.clone(), ..Parser::new(self.scope, self.types.clone()) }
    }

    /// Runs `parse` from the start of an item, with empty buffers.
    fn read<T>(&mut self, item: &Item<'t>, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        (self.at, self.function, self.nesting) = (item.start, None, 0);
        self.body.clear();
        self.open_members.clear();
        parse(self).map_err(|fault| fault.at(item.start.position()))
    }
}

/// Checks that nothing is left of an item.
fn expect_end(at: &Cursor) -> Result<()> {
    if at.is_at_end() { Ok(()) } else { Err(at.expected("a new top-level item on a line of its own")) }
}
