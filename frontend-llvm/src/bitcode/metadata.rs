//! Metadata, of which only branch weights, conditions of comparisons, the module's flags and [lines](super::lines) are read.

use super::Reader;
use super::stream::{Bits, Block, Extent, damaged};
use crate::error::{Result, excerpt, refuse};
use crate::records::{FlagValue, ModuleFlags, Opcode, Span};

/// The nodes of the module, or those of one function, whose numbers follow.
#[derive(Default)]
pub struct Metadata<'b> {
    nodes: Vec<Node<'b>>,
    members: Vec<u64>,
    module_flags: Vec<u64>,
    /// The numbers of the compilation units.
    pub units: Vec<u64>,
}

#[derive(Clone, Copy)]
pub enum Node<'b> {
    Text(&'b [u8]),
    /// The number of a constant.
    Value(u64),
    /// Each member is one more than a node's number.
    List(Span),
    /// The code and the first fields of a record that line information needs.
    Lines(u8, Span),
    Other,
}

impl<'b> Metadata<'b> {
    pub fn read(&mut self, block: Block<'_, 'b>) -> Result<()> {
        use record::*;
        let mut name = Vec::new();
        block.for_each_record(|code, mut fields, blob| {
            match code {
                STRINGS => {
                    let [count, start] = fields.take()?;
                    let outside = || damaged("a string of metadata is outside its record");
                    let (lengths, mut texts) = blob.split_at_checked(start as usize).ok_or_else(outside)?;
                    let (count, mut lengths) = (count.min(2 * start), Bits::new(lengths));
                    for _ in 0..count {
                        self.nodes
                            .push(Node::Text(texts.split_off(..lengths.variable(6) as usize).ok_or_else(outside)?));
                    }
                }
                VALUE => self.nodes.push(Node::Value(fields.take::<2>()?[1])),
                LIST | DISTINCT_LIST => {
                    let start = self.members.len();
                    self.members.extend_from_slice(fields.0);
                    self.nodes.push(Node::List(Span::since(start, &self.members)));
                }
                NAME => name = super::stream::text(fields.0),
                NAMED_LIST if name == b"llvm.module.flags" => self.module_flags = fields.0.to_vec(),
                NAMED_LIST if name == b"llvm.dbg.cu" => self.units = fields.0.to_vec(),
                NAMED_LIST if crate::target::asks_the_linker(&name) && !fields.is_empty() => {
                    refuse!("unsupported request to the linker `!{}`", excerpt(&name))
                }
                NAMED_LIST | KIND | GLOBAL_ATTACHMENT | INDEX_OFFSET | INDEX => {}
                _ if let Some(count) = super::lines::needed_fields(code) => {
                    let start = self.members.len();
                    self.members.extend(fields.0.iter().take(count));
                    self.nodes.push(Node::Lines(code as u8, Span::since(start, &self.members)));
                }
                _ => self.nodes.push(Node::Other),
            }
            Ok(())
        })
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// A node and the table that has it, where `own` are a function's nodes.
    pub fn find<'m>(&'m self, own: &'m Metadata<'b>, id: u64) -> (Node<'b>, &'m Metadata<'b>) {
        let (table, index) = (id as usize).checked_sub(self.len()).map_or((self, id as usize), |index| (own, index));
        (table.nodes.get(index).copied().unwrap_or(Node::Other), table)
    }

    pub fn members(&self, span: Span) -> &[u64] {
        span.of(&self.members)
    }

    /// The members of a list.
    fn list<'m>(&'m self, own: &'m Metadata<'b>, id: u64) -> impl Iterator<Item = Node<'b>> + 'm {
        let members = if let (Node::List(members), table) = self.find(own, id) { table.members(members) } else { &[] };
        members.iter().map(move |member| self.find(own, member.wrapping_sub(1)).0)
    }
}

impl Reader<'_> {
    pub(super) fn module_flags(&self) -> Result<ModuleFlags> {
        let (metadata, none, mut flags) = (&self.tables.metadata, Metadata::default(), ModuleFlags::default());
        for &id in &metadata.module_flags {
            let [_, Node::Text(key), value] = metadata.list(&none, id).collect::<Vec<_>>()[..] else {
                return Err(damaged("a flag of the module is not a key and a value"));
            };
            flags.add(
                key,
                match value {
                    Node::Text(text) => FlagValue::Text(text),
                    Node::Value(id) if let Some(number) = self.small_number(id) => FlagValue::Number(number as u64),
                    _ => FlagValue::Other,
                },
            )?;
        }
        Ok(flags)
    }

    /// The text of a node that a call passes, if the module has a use for that.
    pub(super) fn metadata_string(&self, id: u32) -> &[u8] {
        if let (Node::Text(text), _) = self.tables.metadata.find(&self.own_metadata, id.into()) { text } else { &[] }
    }

    /// Gives the body its weights and its locations.
    pub(super) fn attach(&mut self, attachments: Extent) -> Result<()> {
        const DEBUG: u64 = 0;
        const PROFILE: u64 = 2;
        let (tables, own) = (self.tables, std::mem::take(&mut self.own_metadata));
        tables.stream.open(attachments).for_each_record(|_, fields, _| {
            let (instruction, pairs) = fields.0.as_rchunks::<2>();
            let attached = |kind| pairs.iter().find(|pair| pair[0] == kind).map(|pair| pair[1]);
            // The function's own record has only pairs.
            let [instruction] = instruction else { return attached(DEBUG).map_or(Ok(()), |id| self.locate(&own, id)) };
            let Some(id) = attached(PROFILE) else { return Ok(()) };
            let mut members = tables.metadata.list(&own, id);
            if let Some(Node::Text(b"branch_weights")) = members.next() {
                let numbers =
                    members.filter_map(|node| if let Node::Value(id) = node { self.small_number(id) } else { None });
                let (start, found) = (self.body.weights.len(), numbers.map(|weight| weight as u32).collect::<Vec<_>>());
                self.body.weights.extend(found);
                if let Some(Opcode::Br { weights } | Opcode::Switch { weights }) =
                    self.body.instructions.get_mut(*instruction as usize).map(|it| &mut it.opcode)
                {
                    *weights = Span::since(start, &self.body.weights);
                }
            }
            Ok(())
        })
    }
}

mod record {
    pub const VALUE: u64 = 2;
    pub const LIST: u64 = 3;
    pub const NAME: u64 = 4;
    pub const DISTINCT_LIST: u64 = 5;
    pub const KIND: u64 = 6;
    pub const NAMED_LIST: u64 = 10;
    pub const STRINGS: u64 = 35;
    pub const GLOBAL_ATTACHMENT: u64 = 36;
    pub const INDEX_OFFSET: u64 = 38;
    pub const INDEX: u64 = 39;
}
