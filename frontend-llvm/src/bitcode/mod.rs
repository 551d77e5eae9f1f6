//! The reader of bitcode: an outline of the module first, then its tables and globals, then all the bodies.
//!
//! It fills the records just as the text parser does, so both forms of a module give the same code.

mod attributes;
mod body;
mod constants;
mod globals;
mod instructions;
mod lines;
mod metadata;
mod outline;
mod stream;
mod types;

use crate::bodies::{Opened, Place, Translate};
use crate::error::{Fault, FirstFault, Result, excerpt};
use crate::lines::{Lines, Resolver};
use crate::records::{Body, Types};
use crate::translate::{Globals, for_gnu_assembler};
use attributes::AttributeLists;
use constants::{Constants, TakenLabels};
use globals::Definition;
use metadata::Metadata;
use outline::{Kind, Outline};
use rivus_ir_cfg::Symbol;
use stream::Stream;
use types::TypeTable;

/// Bitcode is about this many times as dense as text.
const DENSITY: usize = 4;

/// The kinds of block.
mod block {
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const STRINGS: u64 = 23;

    /// Local names, orders of uses, summaries for the linker, and the names of numbers that are fixed or of no use.
    pub fn says_nothing(kind: u64) -> bool {
        matches!(kind, 14 | 18..=22 | 24..=26)
    }
}

/// Reads all but the bodies, and leaves those to `go_on`.
pub fn open<T>(bytes: &[u8], go_on: impl FnOnce(Opened<'_>) -> Result<T>) -> Result<T> {
    let mut stream = Stream::new(bytes);
    let outline = Outline::read(&mut stream)?;
    let blocks = |kind| outline.blocks(kind).map(|extent| stream.open(extent));

    let mut types = crate::target::scalar_types(&outline.layout)?;
    let (type_table, mut attributes) = (TypeTable::read(blocks(block::TYPES), &mut types)?, AttributeLists::default());
    blocks(block::ATTRIBUTE_GROUPS).try_for_each(|block| attributes.read_groups(block, &type_table, &types))?;
    blocks(block::ATTRIBUTE_LISTS).try_for_each(|block| attributes.read_lists(block))?;
    let declarations = globals::name_all(&outline)?;
    let mut constants = Constants::of_globals(&declarations);
    blocks(block::CONSTANTS).try_for_each(|block| constants.read(block, &type_table))?;
    let mut metadata = Metadata::default();
    blocks(block::METADATA).try_for_each(|block| metadata.read(block))?;

    let lines = lines::read_lines(&metadata)?;
    // A function's metadata matters only for lines, weights and constrained comparisons. The names of the last two
    // stand in the file as plain bytes, so a search rules them out.
    let needs_metadata = lines.is_some()
        || [&b"branch_weights"[..], b"constrained.fcmp"].iter().any(|it| memchr::memmem::find(bytes, it).is_some());
    let tables = Tables { stream: &stream, types: type_table, attributes, constants, metadata, needs_metadata, lines };
    let mut reader = Reader::new(&tables, types);
    let mut globals = Globals::new(reader.module_flags()?);
    let definitions = reader.declare_all(&outline, &declarations, &mut globals)?;
    globals.finish_declarations()?;
    globals.lines.clone_from(&tables.lines);
    globals.symbols.assembly = for_gnu_assembler(&outline.assembly);

    let fork = || -> Translate<'_> {
        let (mut reader, definitions) = (reader.fork(), &definitions);
        Box::new(move |globals, workspace, index| {
            let (definition, symbol) = (&definitions[index], definitions[index].symbol);
            let result = reader.function(definition);
            let function =
                result.and_then(|result| workspace.translate(globals, &reader.types, &reader.body, symbol, result));
            function.map_err(|fault| within(fault.at(definition.body.position()), Kind::Function, definition.name))
        })
    };
    let place =
        |it: &Definition| Place { symbol: it.symbol, start: it.body.position(), size: it.body.bits() / 8 * DENSITY };
    go_on(Opened::new(globals, definitions.iter().map(place).collect(), &fork, FirstFault::default()))
}

/// A byte's number says little to a user, so a cause also names its global.
fn within(fault: Fault, kind: Kind, name: &[u8]) -> Fault {
    let kind = if kind == Kind::Function { "function" } else { "global" };
    fault.followed_by(format_args!(", in {kind} `{}`", excerpt(name)))
}

/// What the records of a module refer to by number. Threads share it.
struct Tables<'b> {
    stream: &'b Stream<'b>,
    types: TypeTable,
    attributes: AttributeLists,
    /// The first values: the globals, then the constants outside functions.
    constants: Constants,
    metadata: Metadata<'b>,
    /// Whether the metadata of functions must be read.
    needs_metadata: bool,
    lines: Option<Lines>,
}

/// One thread's reader, with the buffers that it reuses.
struct Reader<'b> {
    tables: &'b Tables<'b>,
    types: Types,
    body: Body,
    own_metadata: Metadata<'b>,
    /// The function being read. Its values follow the module's: its parameters, its constants, then its results.
    function: Option<Symbol>,
    constants: Constants,
    numbering: body::Numbering,
    taken_labels: TakenLabels,
    /// Where the record that is being read starts.
    position: u32,
    resolver: Resolver,
}

impl<'b> Reader<'b> {
    fn new(tables: &'b Tables<'b>, types: Types) -> Reader<'b> {
        Reader {
            tables,
            types,
            body: Body::default(),
            own_metadata: Metadata::default(),
            function: None,
            constants: Constants::default(),
            numbering: body::Numbering::default(),
            taken_labels: TakenLabels::default(),
            position: 0,
            resolver: Resolver::default(),
        }
    }

    /// A reader for another thread.
    fn fork(&self) -> Reader<'b> {
        Reader { taken_labels: self.taken_labels.clone(), ..Reader::new(self.tables, self.types.clone()) }
    }
}
