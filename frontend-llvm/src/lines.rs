//! Line information, from the few kinds of debug metadata that say where code came from.
//!
//! A reader notes the location that each instruction mentions, and decodes a node only when it is asked for. So types
//! and variables, which are most of the metadata, are never looked at.

use crate::error::{Fault, Result, refuse};
use crate::records::Body;
use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::{
    File, Function, Location, Locations, MAX_SOURCE_DEPTH, Scope, ScopeData, ScopeKind, SourceLanguage, SourceLoc,
    Sources,
};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Names a node. Its meaning is the reader's, and no two nodes of a module share one.
pub type NodeId = u64;

/// A reader's metadata.
pub trait Nodes {
    fn node(&self, id: NodeId) -> Result<Node<'_>>;
}

/// What matters of a node.
pub enum Node<'t> {
    Location(NodeLocation),
    /// A lexical block, which may be in another file than its scope.
    Block {
        scope: Option<NodeId>,
        file: Option<NodeId>,
    },
    Subprogram(Subprogram<'t>),
    /// A namespace or a composite type.
    Namespace {
        scope: Option<NodeId>,
        name: Cow<'t, [u8]>,
    },
    File {
        directory: Cow<'t, [u8]>,
        name: Cow<'t, [u8]>,
    },
    /// A compilation unit that asks for debugging information.
    Unit {
        file: Option<NodeId>,
        language: SourceLanguage,
    },
    Other,
}

#[derive(Clone, Copy)]
pub struct NodeLocation {
    pub line: u32,
    pub column: u32,
    pub scope: Option<NodeId>,
    pub inlined_at: Option<NodeId>,
}

pub struct Subprogram<'t> {
    pub scope: Option<NodeId>,
    pub name: Cow<'t, [u8]>,
    pub linkage_name: Cow<'t, [u8]>,
    pub file: Option<NodeId>,
    pub line: u32,
    /// Where its body opens.
    pub scope_line: u32,
}

/// How an instruction gives its location.
#[derive(Clone, Copy)]
pub enum Mention {
    Node(NodeId),
    Direct(NodeLocation),
}

/// The sources of a module that has line information. Threads add to them in any order.
#[derive(Clone)]
pub struct Lines(Arc<Mutex<Sources>>);

impl Lines {
    /// The line information of a module with these compilation units, if one of them asks for any.
    pub fn new(nodes: &impl Nodes, units: impl IntoIterator<Item = NodeId>) -> Result<Option<Lines>> {
        for unit in units {
            if let Node::Unit { file, language } = nodes.node(unit)? {
                let (directory, name) = path(nodes, file)?;
                let mut sources = Sources::default();
                sources.language = language;
                sources.add_file(directory, name);
                return Ok(Some(Lines(Arc::new(Mutex::new(sources)))));
            }
        }
        Ok(None)
    }

    /// Adds the place in the source to a fault in an instruction of `body`.
    pub fn explain(&self, fault: Fault, body: &Body) -> Fault {
        let index = body.instructions.iter().position(|instruction| instruction.position == fault.position());
        let (loc, sources) = (index.and_then(|index| body.locs.get(index)), self.sources());
        match loc.and_then(|&loc| body.locations.describe(loc, &sources)) {
            Some(place) => fault.followed_by(format_args!(", at {place}")),
            None => fault,
        }
    }

    /// Gives the module its sources, numbered in the order in which its functions name them.
    pub fn finish(&self, to: &mut Sources, functions: &mut [Function]) {
        let from = self.sources();
        to.language = from.language;
        let mut copier = Copier { from: &from, to, files: SecondaryMap::new(), scopes: SecondaryMap::new() };
        copier.file(File::FIRST);
        for function in functions {
            function.dfg.locations.rename(|scope, file| (copier.scope(scope), copier.file(file)));
        }
    }

    fn sources(&self) -> MutexGuard<'_, Sources> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What one thread has found out about nodes.
#[derive(Default)]
pub struct Resolver {
    files: FxHashMap<NodeId, File>,
    namespaces: FxHashMap<NodeId, Option<Scope>>,
    /// The function and the file of each subprogram and lexical block.
    places: FxHashMap<NodeId, (Scope, File)>,
    /// The row in the current function's table for each node, and for each distinct location.
    locs: FxHashMap<NodeId, SourceLoc>,
    rows: FxHashMap<Location, SourceLoc>,
}

impl Resolver {
    /// Turns the mentions in the body of `subprogram` into its table and the locations of its instructions.
    pub fn locate(&mut self, lines: &Lines, nodes: &impl Nodes, subprogram: NodeId, body: &mut Body) -> Result<()> {
        let Node::Subprogram(Subprogram { line, scope_line, .. }) = nodes.node(subprogram)? else {
            return Err(expected("a subprogram"));
        };
        // Clearing takes time in proportion to the room, which one huge function may have left.
        (self.locs, self.rows) = Default::default();
        self.rows.reserve(body.mentions.len() / 2);
        let mut walk = Walk { lines, nodes, known: self, table: &mut body.locations };
        let line = if scope_line == 0 { line } else { scope_line };
        walk.row(NodeLocation { line, column: 0, scope: Some(subprogram), inlined_at: None }, SourceLoc::NONE)?;

        body.locs.resize(body.instructions.len(), SourceLoc::NONE);
        for &(index, mention) in &body.mentions {
            let loc = match mention {
                Mention::Node(id) => walk.loc(Some(id)),
                Mention::Direct(location) => walk.loc(location.inlined_at).and_then(|call| walk.row(location, call)),
            };
            body.locs[index as usize] = loc.map_err(|fault| fault.at(body.instructions[index as usize].position))?;
        }
        Ok(())
    }
}

struct Walk<'w, N> {
    lines: &'w Lines,
    nodes: &'w N,
    known: &'w mut Resolver,
    table: &'w mut Locations,
}

impl<N: Nodes> Walk<'_, N> {
    /// The row of a location, after those of the calls that it is inlined at.
    fn loc(&mut self, mut next: Option<NodeId>) -> Result<SourceLoc> {
        let mut chain = Chain::default();
        let mut loc = loop {
            let Some(id) = next else { break SourceLoc::NONE };
            if let Some(&known) = self.known.locs.get(&id) {
                break known;
            }
            let Node::Location(location) = self.nodes.node(id)? else { return Err(expected("a location")) };
            chain.push(id, location)?;
            next = location.inlined_at;
        };
        while let Some((id, location)) = chain.0.pop() {
            loc = self.row(location, loc)?;
            self.known.locs.insert(id, loc);
        }
        Ok(loc)
    }

    /// Equal locations share a row, since bitcode does not say whether they are one node.
    fn row(&mut self, location: NodeLocation, inlined_at: SourceLoc) -> Result<SourceLoc> {
        let (scope, file) = self.place(location.scope)?;
        let row = Location { scope, file, line: location.line, column: location.column, inlined_at };
        Ok(*self.known.rows.entry(row).or_insert_with(|| self.table.add(row)))
    }

    /// The function and the file of a subprogram or a lexical block.
    fn place(&mut self, mut next: Option<NodeId>) -> Result<(Scope, File)> {
        let mut blocks = Chain::default();
        let (scope, mut file) = loop {
            let id = next.ok_or_else(|| expected("a scope"))?;
            if let Some(&known) = self.known.places.get(&id) {
                break known;
            }
            match self.nodes.node(id)? {
                Node::Block { scope, file } => {
                    blocks.push(id, file)?;
                    next = scope;
                }
                Node::Subprogram(subprogram) => {
                    let place = self.subprogram(subprogram)?;
                    self.known.places.insert(id, place);
                    break place;
                }
                _ => return Err(expected("a subprogram or a lexical block")),
            }
        };
        while let Some((id, own)) = blocks.0.pop() {
            file = self.file(own)?.unwrap_or(file);
            self.known.places.insert(id, (scope, file));
        }
        Ok((scope, file))
    }

    fn subprogram(&mut self, subprogram: Subprogram<'_>) -> Result<(Scope, File)> {
        let Subprogram { scope, name, linkage_name, file, line, .. } = subprogram;
        let (parent, file) = (self.namespace(scope, 1)?, self.file(file)?.unwrap_or(File::FIRST));
        let kind = ScopeKind::Function { linkage_name: String::from_utf8_lossy(&linkage_name).into(), file, line };
        Ok((self.add_scope(&name, parent, kind)?, file))
    }

    /// A file, a unit or a function around a scope adds nothing to its name.
    fn namespace(&mut self, id: Option<NodeId>, depth: u32) -> Result<Option<Scope>> {
        let Some(id) = id else { return Ok(None) };
        if let Some(&known) = self.known.namespaces.get(&id) {
            return Ok(known);
        }
        let namespace = match self.nodes.node(id)? {
            Node::Namespace { .. } if depth >= MAX_SOURCE_DEPTH => return Err(too_deep()),
            Node::Namespace { scope, name } => {
                let parent = self.namespace(scope, depth + 1)?;
                Some(self.add_scope(&name, parent, ScopeKind::Namespace)?)
            }
            _ => None,
        };
        self.known.namespaces.insert(id, namespace);
        Ok(namespace)
    }

    fn add_scope(&self, name: &[u8], parent: Option<Scope>, kind: ScopeKind) -> Result<Scope> {
        let data = ScopeData { name: String::from_utf8_lossy(name).into(), parent, kind };
        self.lines.sources().add_scope(data).map_err(|_| too_deep())
    }

    fn file(&mut self, id: Option<NodeId>) -> Result<Option<File>> {
        let Some(id) = id else { return Ok(None) };
        if !self.known.files.contains_key(&id) {
            let (directory, name) = path(self.nodes, Some(id))?;
            self.known.files.insert(id, self.lines.sources().add_file(directory, name));
        }
        Ok(Some(self.known.files[&id]))
    }
}

/// Nodes that each lead to the next.
struct Chain<T>(smallvec::SmallVec<[(NodeId, T); 4]>);

impl<T> Default for Chain<T> {
    fn default() -> Chain<T> {
        Chain(Default::default())
    }
}

impl<T> Chain<T> {
    /// Finds a cycle as Floyd's algorithm does: sooner or later, a node is the one half as far along.
    fn push(&mut self, id: NodeId, item: T) -> Result<()> {
        if self.0.get(self.0.len() / 2).is_some_and(|&(halfway, _)| halfway == id) {
            refuse!("debug metadata leads back to itself");
        }
        self.0.push((id, item));
        Ok(())
    }
}

/// A directory and a name.
type Path<'t> = (Cow<'t, [u8]>, Cow<'t, [u8]>);

fn path(nodes: &impl Nodes, file: Option<NodeId>) -> Result<Path<'_>> {
    match file.map(|id| nodes.node(id)).transpose()? {
        Some(Node::File { directory, name }) => Ok((directory, name)),
        _ => Err(expected("a file")),
    }
}

#[cold]
fn expected(what: &str) -> Fault {
    Fault::new(format_args!("expected {what} in the debug metadata"))
}

#[cold]
fn too_deep() -> Fault {
    Fault::new(format_args!("unsupported debug metadata with namespaces nested more than {MAX_SOURCE_DEPTH} deep"))
}

/// Copies files and scopes into another table as they are asked for.
struct Copier<'c> {
    from: &'c Sources,
    to: &'c mut Sources,
    files: SecondaryMap<File, Option<File>>,
    scopes: SecondaryMap<Scope, Option<Scope>>,
}

impl Copier<'_> {
    fn file(&mut self, file: File) -> File {
        *self.files[file].get_or_insert_with(|| self.to.add_file(&self.from[file].directory, &self.from[file].name))
    }

    fn scope(&mut self, scope: Scope) -> Scope {
        if let Some(copy) = self.scopes[scope] {
            return copy;
        }
        let mut data = self.from[scope].clone();
        data.parent = data.parent.map(|parent| self.scope(parent));
        if let ScopeKind::Function { file, .. } = &mut data.kind {
            *file = self.file(*file);
        }
        *self.scopes[scope].insert(self.to.add_scope(data).expect("the first table has taken it"))
    }
}
