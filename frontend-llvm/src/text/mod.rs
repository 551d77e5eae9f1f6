//! The parser of the text form: an outline first, then the module's names, types and globals, then all the bodies.

mod attributes;
mod body;
mod calls;
mod constants;
mod cursor;
mod globals;
mod instructions;
mod lines;
mod metadata;
mod module_flags;
mod name_table;
mod numbers;
mod outline;
mod scope;
mod target;
mod types;

use crate::bodies::{Opened, Place, Translate};
use crate::error::{FirstFault, Result};
use crate::lines::Resolver;
use crate::records::{Body, Global, Operand, Types};
use crate::translate::{Globals, for_gnu_assembler};
use body::LocalNames;
use cursor::Cursor;
use globals::TakenLabels;
use outline::{Item, Kind};
use rivus_ir_cfg::Symbol;
use scope::Scope;

/// Reads all but the bodies, and leaves those to `go_on`.
pub fn open<T>(text: &[u8], go_on: impl FnOnce(Opened<'_>) -> Result<T>) -> Result<T> {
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
    globals.lines.clone_from(&scope.lines);
    globals.symbols.assembly = for_gnu_assembler(&assembly);

    let fork = || -> Translate<'_> {
        let (mut parser, definitions) = (parser.fork(), &definitions);
        Box::new(move |globals, workspace, index| {
            let (item, symbol) = &definitions[index];
            let result = parser.read(item, |parser| parser.function(*symbol))?;
            workspace.translate(globals, &parser.types, &parser.body, *symbol, result)
        })
    };
    let place =
        |&(item, symbol): &(Item, _)| Place { symbol, start: item.start.position(), size: item.start.rest().len() };
    go_on(Opened::new(globals, definitions.iter().map(place).collect(), &fork, faults))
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
    resolver: Resolver,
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
            resolver: Resolver::default(),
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
