//! The files and functions of the source program, which [locations](crate::Locations) name.

use cranelift_entity::{EntityRef, entity_impl};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// How deep scopes may nest, and how many calls may be inlined into each other and still each be a frame.
pub const MAX_SOURCE_DEPTH: u32 = 256;

/// A source file.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct File(u32);
entity_impl!(File, "file");

impl File {
    /// The file that was compiled. Its directory is the one that the compiler ran in.
    pub const FIRST: File = File(0);
}

/// A function of the source, or a namespace around some.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scope(u32);
entity_impl!(Scope, "scope");

/// What a debugger is told of a module's source. Equal entries are stored once.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// Whose rules a debugger follows when it reads and prints names.
    pub language: SourceLanguage,
    files: IndexSet<FileData, FxBuildHasher>,
    scopes: IndexSet<ScopeData, FxBuildHasher>,
}

/// A language that debuggers know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SourceLanguage {
    /// C, or any language whose names are plain.
    #[default]
    C,
    /// C++.
    Cpp,
    /// Rust.
    Rust,
}

/// The path of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileData {
    /// What a relative name starts from. If it is empty or relative, that of the module's first file comes before it.
    pub directory: Box<[u8]>,
    /// What messages call the file.
    pub name: Box<[u8]>,
}

/// A function or a namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScopeData {
    /// Its name, without those of the namespaces around it. It may be empty.
    pub name: Box<str>,
    /// The namespace around it.
    pub parent: Option<Scope>,
    /// What it is.
    pub kind: ScopeKind,
}

/// What a scope is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ScopeKind {
    /// Whatever qualifies names: a namespace, a module or a type.
    Namespace,
    /// A function, whether it has a symbol or has been inlined everywhere.
    Function {
        /// Its mangled name, or nothing.
        linkage_name: Box<str>,
        /// Where it is declared.
        file: File,
        /// The line in that file.
        line: u32,
    },
}

impl ScopeData {
    /// A function outside any namespace, with no mangled name.
    pub fn function(name: &str, file: File, line: u32) -> ScopeData {
        let kind = ScopeKind::Function { linkage_name: Box::default(), file, line };
        ScopeData { name: name.into(), parent: None, kind }
    }
}

impl Sources {
    /// Adds a file, starting with [`File::FIRST`].
    pub fn add_file(&mut self, directory: impl AsRef<[u8]>, name: impl AsRef<[u8]>) -> File {
        let data = FileData { directory: directory.as_ref().into(), name: name.as_ref().into() };
        File::new(self.files.insert_full(data).0)
    }

    /// Adds a scope, or says why it cannot be one of this module.
    pub fn add_scope(&mut self, data: ScopeData) -> Result<Scope, BadScope> {
        let is_namespace = |scope| self.get_scope(scope).is_some_and(|it| it.kind == ScopeKind::Namespace);
        if matches!(data.kind, ScopeKind::Function { file, .. } if !self.has_file(file)) {
            Err(BadScope("its file does not exist"))
        } else if !data.parent.is_none_or(is_namespace) {
            Err(BadScope("its parent is not a namespace"))
        } else if std::iter::successors(data.parent, |&it| self[it].parent).count() >= MAX_SOURCE_DEPTH as usize {
            Err(BadScope("it is nested more than 256 deep"))
        } else {
            Ok(Scope::new(self.scopes.insert_full(data).0))
        }
    }

    /// Whether there is nothing to tell a debugger.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Every file, in the order in which they were added.
    pub fn files(&self) -> impl Iterator<Item = (File, &FileData)> {
        (0..).map(File::new).zip(&self.files)
    }

    /// Every scope, each after its parent.
    pub fn scopes(&self) -> impl Iterator<Item = (Scope, &ScopeData)> {
        (0..).map(Scope::new).zip(&self.scopes)
    }

    pub(crate) fn has_file(&self, file: File) -> bool {
        file.index() < self.files.len()
    }

    pub(crate) fn get_scope(&self, scope: Scope) -> Option<&ScopeData> {
        self.scopes.get_index(scope.index())
    }
}

/// Why a scope was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a scope of the source is unusable: {0}")]
pub struct BadScope(&'static str);

impl std::ops::Index<File> for Sources {
    type Output = FileData;

    fn index(&self, file: File) -> &FileData {
        &self.files[file.index()]
    }
}

impl std::ops::Index<Scope> for Sources {
    type Output = ScopeData;

    fn index(&self, scope: Scope) -> &ScopeData {
        &self.scopes[scope.index()]
    }
}
