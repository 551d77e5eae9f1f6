//! Metadata, of which only branch weights, the module's flags and [lines](super::lines) are read. The rest is checked for
//! being there, and skipped.

use super::cursor::Cursor;
use super::{Parser, expect_end};
use crate::error::Result;
use crate::lines::Mention;
use crate::records::{NONE, Span};
use memchr::memchr3_iter;
use rustc_hash::FxHashMap;

/// Where the value of each numbered node starts.
#[derive(Default)]
pub struct Metadata {
    /// By number, as long as the numbers have no large gaps.
    dense: Vec<u32>,
    sparse: FxHashMap<u64, u32>,
    /// The highest number that a node mentions, and where. A file that is cut short lacks that node.
    last_mention: Option<(u64, u32)>,
    /// Where the list of the module's flags starts.
    pub module_flags: Option<u32>,
    /// Where the list of its compilation units starts.
    pub units: Option<u32>,
}

impl Metadata {
    pub fn declare(&mut self, start: Cursor) -> Result<()> {
        const LARGEST_GAP: u64 = 64;
        let mut at = start;
        at.skip_sigil();
        let number = at.peek_digits(0).map(|(number, _)| number);
        let name = at.name()?;
        at.expect(b'=')?;
        match number {
            Some(number) if self.position(number).is_some() => return Err(start.redefined()),
            Some(number) if number <= self.dense.len() as u64 + LARGEST_GAP => {
                self.dense.resize(self.dense.len().max(number as usize + 1), NONE);
                self.dense[number as usize] = at.position();
            }
            Some(number) => _ = self.sparse.insert(number, at.position()),
            None if crate::target::asks_the_linker(&name) && !at.starts_with(b"!{}") => {
                return Err(start.unsupported("request to the linker"));
            }
            None if &*name == b"llvm.module.flags" => self.module_flags = Some(at.position()),
            None if &*name == b"llvm.dbg.cu" => self.units = Some(at.position()),
            None => {}
        }
        self.note_mentions(at);
        // Debug information is most of a file that has it, so one line that ends in a bracket is taken on trust.
        let mut after = at;
        if matches!(after.skip_line().trim_ascii_end().last(), Some(b'}' | b')')) && after.is_at_end() {
            return Ok(());
        }
        at.eat_word(b"distinct");
        skip_node(&mut at)?;
        expect_end(&at)
    }

    /// Checks that the nodes are complete, once all are declared.
    pub fn finish(&self, text: Cursor) -> Result<()> {
        match self.last_mention {
            Some((number, position)) if self.position(number).is_none() => Err(text.revisit(position).undefined()),
            _ => Ok(()),
        }
    }

    fn note_mentions(&mut self, at: Cursor) {
        let (text, mut in_string) = (at.rest(), false);
        for index in memchr3_iter(b'!', b'"', b';', text) {
            match text[index] {
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b';' => return,
                _ => {
                    let mention = at.peek_digits(index + 1).map(|(number, _)| (number, at.position() + index as u32));
                    self.last_mention = self.last_mention.max(mention);
                }
            }
        }
    }

    /// Steps over the number of a node, or over a whole node, and gives the position of its value.
    #[inline]
    pub fn node(&self, at: &mut Cursor) -> Result<u32> {
        match at.peek_digits(1) {
            Some((number, len)) if at.peek() == b'!' => {
                let node = self.position(number).ok_or_else(|| at.undefined())?;
                at.advance(1 + len);
                Ok(node)
            }
            _ => {
                let node = at.position();
                skip_node(at).map(|()| node)
            }
        }
    }

    #[inline]
    pub fn position(&self, number: u64) -> Option<u32> {
        match self.dense.get(number as usize) {
            Some(&position) if position != NONE => Some(position),
            _ => self.sparse.get(&number).copied(),
        }
    }
}

/// Steps over `!{...}` or `!Name(...)`.
fn skip_node(at: &mut Cursor) -> Result<()> {
    at.sigil(b'!')?.word();
    if matches!(at.peek(), b'{' | b'(') { at.skip_tree() } else { Err(at.expected("a metadata node")) }
}

impl Parser<'_> {
    /// Reads `!kind !node`, and gives the weights if it has those of a branch. A location is noted in the body.
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<Option<Span>> {
        let kind = if self.at.eat_exactly(b"!tbaa ") { &[] } else { self.at.sigil(b'!')?.word() };
        let node = self.scope.metadata.node(&mut self.at)?;
        match kind {
            b"prof" => return self.branch_weights(node),
            b"dbg" => self.body.mentions.push((self.body.instructions.len() as u32, Mention::Node(node.into()))),
            _ => {}
        }
        Ok(None)
    }

    #[cold]
    fn branch_weights(&mut self, node: u32) -> Result<Option<Span>> {
        let mut at = self.scope.text.revisit(node);
        if !(at.eat(b'!') && at.eat(b'{') && at.eat(b'!') && at.raw_string()? == b"branch_weights") {
            return Ok(None);
        }
        let start = self.body.weights.len();
        while at.list_continues(b'}')? {
            if at.eat(b'!') {
                at.raw_string()?;
            } else {
                at.word();
                // Weights are unsigned, but print as signed numbers.
                let weight = if at.eat(b'-') { (at.unsigned()? as u32).wrapping_neg() } else { at.unsigned()? as u32 };
                self.body.weights.push(weight);
            }
        }
        Ok(Some(Span::since(start, &self.body.weights)))
    }

    /// Steps over the value of a `metadata` argument.
    pub(super) fn skip_metadata_argument(&mut self) -> Result<()> {
        // The commas of a vector constant do not end the argument.
        let mut open_vectors = 0u32;
        loop {
            match self.at.peek() {
                b',' | b')' if open_vectors == 0 => return Ok(()),
                b'<' => open_vectors += 1,
                b'>' => open_vectors = open_vectors.saturating_sub(1),
                _ => {}
            }
            self.at.skip_tree()?;
        }
    }

    /// Steps over a record such as `#dbg_value(...)`.
    pub(super) fn skip_debug_record(&mut self) -> Result<()> {
        if !self.at.starts_with(b"#dbg_") {
            return Err(self.at.expected("an instruction"));
        }
        self.at.sigil(b'#')?.word();
        if self.at.peek() == b'(' { self.at.skip_tree() } else { Err(self.at.expected("`(`")) }
    }
}
