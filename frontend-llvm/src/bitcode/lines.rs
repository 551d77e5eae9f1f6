//! The nodes of line information.

use super::Reader;
use super::metadata::{Metadata, Node as Record};
use super::stream::{Fields, damaged};
use crate::error::Result;
use crate::lines::{Lines, Mention, Node, NodeId, NodeLocation, Nodes, Subprogram};
use rivus_ir_cfg::SourceLanguage;
use std::borrow::Cow;

const LOCATION: u64 = 7;
const FILE: u64 = 16;
const COMPOSITE_TYPE: u64 = 18;
const UNIT: u64 = 20;
const SUBPROGRAM: u64 = 21;
const LEXICAL_BLOCK: u64 = 22;
const LEXICAL_BLOCK_FILE: u64 = 23;
const NAMESPACE: u64 = 24;

/// How many of the first fields of a kind of record are needed, if any.
pub fn needed_fields(code: u64) -> Option<usize> {
    match code {
        FILE | LEXICAL_BLOCK | LEXICAL_BLOCK_FILE | NAMESPACE => Some(3),
        LOCATION => Some(5),
        COMPOSITE_TYPE => Some(6),
        SUBPROGRAM => Some(8),
        UNIT => Some(9),
        _ => None,
    }
}

/// The line information of a module, if it has any.
pub fn read_lines(module: &Metadata<'_>) -> Result<Option<Lines>> {
    let view = View { module, own: &Metadata::default(), function: 0 };
    Lines::new(&view, module.units.iter().copied())
}

impl Reader<'_> {
    /// Notes the location of the last instruction. Without fields, it is the one before.
    pub(super) fn mention_location(&mut self, fields: Option<Fields>) -> Result<()> {
        let mention = match (fields, self.body.mentions.last()) {
            (Some(mut fields), _) => {
                let [line, column, scope, inlined_at] = fields.take()?;
                let [scope, inlined_at] =
                    [scope, inlined_at].map(|field| node_id(&self.tables.metadata, self.serial(), field));
                Mention::Direct(NodeLocation { line: line as u32, column: column as u32, scope, inlined_at })
            }
            (None, Some(&(_, last))) => last,
            (None, None) => return Err(damaged("a location repeats one that does not exist")),
        };
        let count = self.body.instructions.len() as u32;
        let last = count.checked_sub(1).ok_or_else(|| damaged("a location comes before all instructions"))?;
        self.body.mentions.push((last, mention));
        Ok(())
    }

    /// Gives the body its locations. `own` are its nodes, and `subprogram` the number of the one that describes it.
    pub(super) fn locate(&mut self, own: &Metadata<'_>, subprogram: u64) -> Result<()> {
        let view = View { module: &self.tables.metadata, own, function: self.serial() };
        match (&self.tables.lines, view.id(subprogram.wrapping_add(1))) {
            (Some(lines), Some(subprogram)) => self.resolver.locate(lines, &view, subprogram, &mut self.body),
            _ => Ok(()),
        }
    }

    fn serial(&self) -> u32 {
        self.function.map_or(0, |symbol| symbol.as_u32())
    }
}

/// The node that a field names by one more than its number. Each function numbers its own nodes on from the module's,
/// so their ids also say whose they are.
fn node_id(module: &Metadata<'_>, function: u32, field: u64) -> Option<NodeId> {
    let number = field.checked_sub(1)?.min(u32::MAX.into());
    Some(if number < module.len() as u64 { number } else { u64::from(function) << 32 | number })
}

/// The nodes that one function sees.
struct View<'v, 'b> {
    module: &'v Metadata<'b>,
    own: &'v Metadata<'b>,
    function: u32,
}

impl Nodes for View<'_, '_> {
    fn node(&self, id: NodeId) -> Result<Node<'_>> {
        let (Record::Lines(code, fields), table) = self.module.find(self.own, id & u64::from(u32::MAX)) else {
            return Ok(Node::Other);
        };
        let mut fields = Fields(table.members(fields));
        Ok(match code.into() {
            LOCATION => {
                let [_, line, column, scope, inlined_at] = fields.take()?;
                let (scope, inlined_at) = (self.id(scope.wrapping_add(1)), self.id(inlined_at));
                Node::Location(NodeLocation { line: line as u32, column: column as u32, scope, inlined_at })
            }
            LEXICAL_BLOCK | LEXICAL_BLOCK_FILE => {
                let [_, scope, file] = fields.take()?;
                Node::Block { scope: self.id(scope), file: self.id(file) }
            }
            SUBPROGRAM => {
                let [_, scope, name, linkage_name, file, line, _, scope_line] = fields.take()?;
                let (name, linkage_name) = (self.text(name)?, self.text(linkage_name)?);
                let (scope, file, line, scope_line) = (self.id(scope), self.id(file), line as u32, scope_line as u32);
                Node::Subprogram(Subprogram { scope, name, linkage_name, file, line, scope_line })
            }
            NAMESPACE => {
                let [_, scope, name] = fields.take()?;
                Node::Namespace { scope: self.id(scope), name: self.text(name)? }
            }
            COMPOSITE_TYPE => {
                let [_, _, name, _, _, scope] = fields.take()?;
                Node::Namespace { scope: self.id(scope), name: self.text(name)? }
            }
            FILE => {
                let [_, name, directory] = fields.take()?;
                Node::File { directory: self.text(directory)?, name: self.text(name)? }
            }
            _ => match fields.take::<9>()? {
                [.., 0] => Node::Other,
                [_, language, file, ..] => Node::Unit { file: self.id(file), language: language_numbered(language) },
            },
        })
    }
}

impl View<'_, '_> {
    fn id(&self, field: u64) -> Option<NodeId> {
        node_id(self.module, self.function, field)
    }

    fn text(&self, field: u64) -> Result<Cow<'_, [u8]>> {
        match field.checked_sub(1).map(|number| self.module.find(self.own, number).0) {
            None => Ok(Cow::default()),
            Some(Record::Text(text)) => Ok(text.into()),
            Some(_) => Err(damaged("a name in the debug metadata is not a string")),
        }
    }
}

/// By DWARF's numbers. C++ has one for each of its standards.
fn language_numbered(number: u64) -> SourceLanguage {
    match number {
        0x1c => SourceLanguage::Rust,
        0x04 | 0x19 | 0x1a | 0x21 | 0x2a | 0x2b | 0x3a => SourceLanguage::Cpp,
        _ => SourceLanguage::C,
    }
}
