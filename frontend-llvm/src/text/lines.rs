//! The nodes of line information. A node is named by the position of its value, so it may also stand inside another.

use super::cursor::Cursor;
use super::scope::Scope;
use crate::error::Result;
use crate::lines::{Lines, Node, NodeId, NodeLocation, Nodes, Subprogram};
use rivus_ir_cfg::SourceLanguage;
use std::borrow::Cow;

/// The fields that matter, of any kind of node.
#[derive(Default)]
struct Fields<'t> {
    line: u32,
    column: u32,
    scope_line: u32,
    scope: Option<NodeId>,
    inlined_at: Option<NodeId>,
    file: Option<NodeId>,
    name: Cow<'t, [u8]>,
    linkage_name: Cow<'t, [u8]>,
    directory: Cow<'t, [u8]>,
    language: SourceLanguage,
    wants_output: bool,
}

impl Nodes for Scope<'_> {
    fn node(&self, id: NodeId) -> Result<Node<'_>> {
        let mut at = self.text.revisit(id as u32);
        at.eat_word(b"distinct");
        let make: fn(Fields) -> Node = match at.sigil(b'!')?.word() {
            b"DILocation" => |Fields { line, column, scope, inlined_at, .. }| {
                Node::Location(NodeLocation { line, column, scope, inlined_at })
            },
            b"DILexicalBlock" | b"DILexicalBlockFile" => |Fields { scope, file, .. }| Node::Block { scope, file },
            b"DISubprogram" => |Fields { scope, name, linkage_name, file, line, scope_line, .. }| {
                Node::Subprogram(Subprogram { scope, name, linkage_name, file, line, scope_line })
            },
            b"DINamespace" | b"DICompositeType" => |Fields { scope, name, .. }| Node::Namespace { scope, name },
            b"DIFile" => |Fields { directory, name, .. }| Node::File { directory, name },
            b"DICompileUnit" => |Fields { file, language, wants_output, .. }| {
                if wants_output { Node::Unit { file, language } } else { Node::Other }
            },
            _ => return Ok(Node::Other),
        };
        self.fields(at).map(make)
    }
}

impl<'t> Scope<'t> {
    /// The module's line information, if it has any.
    pub fn read_lines(&self) -> Result<Option<Lines>> {
        let Some(list) = self.metadata.units else { return Ok(None) };
        let (mut at, mut units) = (self.text.revisit(list), Vec::new());
        at.sigil(b'!')?.expect(b'{')?;
        let mut more = !at.eat(b'}');
        while more {
            units.extend(self.reference(&mut at)?);
            more = at.list_continues(b'}')?;
        }
        Lines::new(self, units).map_err(|fault| fault.at(list))
    }

    fn fields(&self, mut at: Cursor<'t>) -> Result<Fields<'t>> {
        let mut fields = Fields::default();
        at.expect(b'(')?;
        let mut more = !at.eat(b')');
        while more {
            let key = at.word();
            at.expect(b':')?;
            match key {
                b"line" => fields.line = at.unsigned()? as u32,
                b"column" => fields.column = at.unsigned()? as u32,
                b"scopeLine" => fields.scope_line = at.unsigned()? as u32,
                b"scope" => fields.scope = self.reference(&mut at)?,
                b"inlinedAt" => fields.inlined_at = self.reference(&mut at)?,
                b"file" => fields.file = self.reference(&mut at)?,
                b"name" | b"filename" => fields.name = at.string()?,
                b"linkageName" => fields.linkage_name = at.string()?,
                b"directory" => fields.directory = at.string()?,
                b"language" => fields.language = language_named(at.word()),
                b"emissionKind" => fields.wants_output = !matches!(at.word(), b"NoDebug" | b"0"),
                _ => {
                    while !matches!(at.peek(), b',' | b')') {
                        at.skip_tree()?;
                    }
                }
            }
            more = at.list_continues(b')')?;
        }
        Ok(fields)
    }

    fn reference(&self, at: &mut Cursor) -> Result<Option<NodeId>> {
        if at.eat_word(b"null") { Ok(None) } else { self.metadata.node(at).map(|position| Some(position.into())) }
    }
}

fn language_named(name: &[u8]) -> SourceLanguage {
    match name {
        b"DW_LANG_Rust" => SourceLanguage::Rust,
        _ if name.starts_with(b"DW_LANG_C_plus_plus") => SourceLanguage::Cpp,
        _ => SourceLanguage::C,
    }
}
