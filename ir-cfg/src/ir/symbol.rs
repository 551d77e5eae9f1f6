//! What is known of one symbol: what it names, who sees it and where it goes.

use crate::{Data, Signature, Symbol};
use std::sync::Arc;

/// A function, a data object or an alias.
#[derive(Clone, Debug, PartialEq)]
pub struct SymbolData {
    /// What it is.
    pub kind: SymbolKind,
    /// Whether this module has its code or contents. An internal symbol that is not defined was removed as dead:
    /// nothing names it, and it is neither printed nor emitted.
    pub defined: bool,
    /// Who sees it.
    pub linkage: Linkage,
    /// Its ELF visibility.
    pub visibility: Visibility,
    /// Whether it is promised to be in the same executable or shared object as this module.
    pub dso_local: bool,
    /// Whether each thread has its own copy.
    pub thread_local: bool,
    /// Whether the dynamic linker must be asked for that copy, as in a library that `dlopen` loads. Otherwise it is at
    /// a fixed distance from the thread pointer.
    pub dynamic_tls: bool,
    /// Whether it stays even if nothing uses it.
    pub keep: bool,
    /// Whether the linker must leave its section in, even when it drops the unused ones.
    pub retain: bool,
    /// Its least alignment in bytes, a power of two.
    pub align: u32,
    /// Within a section, symbols are placed by rising rank, and then in the order of their declarations.
    pub rank: u32,
    /// The section that it asks for.
    pub section: Option<Arc<str>>,
    /// The name of its COMDAT group. Of all the objects that have a group of one name, the linker takes the members
    /// from one, so a module defines all of them or none.
    pub group: Option<Arc<str>>,
    /// Makes a function that is not defined a *stub*: this text for the GNU assembler is its code. Only this module
    /// sees a stub, and it is assembled only if code names it.
    pub assembly: Option<Arc<str>>,
    /// From a profile: how often the function was called. The weights of its edges then give all other counts.
    pub calls: Option<u64>,
    pub(super) name: Arc<str>,
}

impl SymbolData {
    /// An external symbol that is not defined yet.
    pub fn new(name: &str, kind: SymbolKind) -> SymbolData {
        SymbolData {
            kind,
            defined: false,
            linkage: Linkage::default(),
            visibility: Visibility::default(),
            dso_local: false,
            thread_local: false,
            dynamic_tls: false,
            keep: false,
            retain: false,
            align: 1,
            rank: 0,
            section: None,
            group: None,
            assembly: None,
            calls: None,
            name: name.into(),
        }
    }

    /// An external function that is not defined yet.
    pub fn function(name: &str, signature: Arc<Signature>) -> SymbolData {
        SymbolData::new(name, SymbolKind::Function { signature, attributes: Attributes::empty() })
    }

    /// The name that the linker sees.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A function's attributes; none for other symbols.
    #[inline]
    pub fn attributes(&self) -> Attributes {
        match self.kind {
            SymbolKind::Function { attributes, .. } => attributes,
            _ => Attributes::empty(),
        }
    }

    /// Drops the contents of a symbol that nothing names. A function's code is the caller's to drop.
    pub fn remove(&mut self) {
        *self =
            SymbolData { linkage: Linkage::Internal, ..SymbolData::new(&self.name, SymbolKind::Data(Data::default())) };
    }

    /// Whether it is a function whose code this module emits.
    pub fn has_own_code(&self) -> bool {
        self.defined && self.linkage != Linkage::AvailableExternally && matches!(self.kind, SymbolKind::Function { .. })
    }

    /// Whether it was [removed](Self::remove) as dead. It keeps its id, so that the others keep theirs.
    pub fn is_removed(&self) -> bool {
        self.linkage == Linkage::Internal && !self.defined
    }

    /// Whether code can reach it relative to the instruction pointer, with no help from the dynamic linker.
    pub fn is_local(&self) -> bool {
        let may_be_null = self.linkage == Linkage::Weak && !self.defined;
        let is_fixed = !may_be_null && !matches!(self.kind, SymbolKind::Indirect { .. });
        is_fixed && (self.dso_local || self.linkage == Linkage::Internal || self.visibility != Visibility::Default)
    }

    /// Whether the definition here is the one that will run or be read, so that it may be inlined or folded.
    /// As in clang, interposing an external definition in a shared object is not expected to change its meaning.
    pub fn is_definitive(&self) -> bool {
        self.defined && !matches!(self.linkage, Linkage::Weak | Linkage::Common)
    }

    /// Whether the definition may be dropped when nothing in the module uses it.
    pub fn is_discardable(&self) -> bool {
        !self.keep && matches!(self.linkage, Linkage::Internal | Linkage::LinkOnceOdr | Linkage::AvailableExternally)
    }
}

/// What a symbol names.
#[derive(Clone, Debug, PartialEq)]
pub enum SymbolKind {
    /// Code.
    Function {
        /// What it takes and gives.
        signature: Arc<Signature>,
        /// What is known of it.
        attributes: Attributes,
    },
    /// A variable or a constant.
    Data(Data),
    /// Another name for an address in this module.
    Alias {
        /// A defined function or data object.
        target: Symbol,
        /// Bytes past its start.
        offset: i64,
    },
    /// A function that is chosen when the module is loaded, as with `__attribute__((ifunc))`.
    Indirect {
        /// A defined function that takes nothing and returns the chosen one's address.
        resolver: Symbol,
    },
}

impl SymbolKind {
    /// The symbols that it names outside code, with repeats.
    pub fn references(&self) -> impl Iterator<Item = Symbol> {
        let (relocations, target) = match self {
            SymbolKind::Function { .. } => (&[][..], None),
            SymbolKind::Data(data) => (&data.relocations[..], None),
            SymbolKind::Alias { target, .. } | SymbolKind::Indirect { resolver: target } => (&[][..], Some(*target)),
        };
        relocations.iter().map(|relocation| relocation.symbol).chain(target)
    }
}

/// Who can see a symbol, and what happens when objects define it more than once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// Only this module sees it.
    Internal,
    /// One object defines it.
    #[default]
    External,
    /// A different definition may replace this one. If it is only declared, its address may be null.
    Weak,
    /// Every definition means the same, and this one must be emitted.
    WeakOdr,
    /// Every definition means the same, and this one is dropped if nothing here uses it.
    LinkOnceOdr,
    /// Zeroed data that the linker merges with others of the name.
    Common,
    /// Another object defines it. This copy is for inlining and folding, and is never emitted.
    AvailableExternally,
}

/// The ELF visibility of a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    /// Other shared objects see it.
    #[default]
    Default,
    /// They do not.
    Hidden,
    /// They see it but cannot replace it.
    Protected,
}

bitflags::bitflags! {
    /// What is known or wanted of a function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Attributes: u16 {
        /// Inline it wherever that is possible.
        const ALWAYS_INLINE = 1;
        /// Its author would like it inlined.
        const INLINE_HINT = 1 << 1;
        /// Never inline it.
        const NO_INLINE = 1 << 2;
        /// It is rarely called.
        const COLD = 1 << 3;
        /// It never returns.
        const NO_RETURN = 1 << 4;
        /// Each of its loops ends or has an observable effect.
        const MUST_PROGRESS = 1 << 5;
        /// It runs only on processors that have x86-64-v3.
        const X86_64_V3 = 1 << 6;
        /// Optional passes leave it alone.
        const NO_OPTIMIZE = 1 << 7;
        /// A canary guards its frame if that has a buffer: an `alloca`, or 8 bytes or more whose address is taken.
        const STACK_PROTECT = 1 << 8;
        /// The same for buffers of any size.
        const STACK_PROTECT_STRONG = 1 << 9;
        /// A canary guards its frame.
        const STACK_PROTECT_ALL = 1 << 10;
        /// It does not start with `endbr64`, even under [`Protection::BRANCHES`](crate::Protection::BRANCHES).
        const NO_LANDING_PAD = 1 << 11;
        /// Its frame stays on the stack during each of its calls, for backtraces and so that endless recursion ends.
        const NO_TAIL_CALLS = 1 << 12;
        /// Its loops must not become calls of the C library, which it may be part of. If it is only declared, it is not
        /// taken for that library's function of its name.
        const NO_BUILTINS = 1 << 13;
        /// Its callers may leave the stack less aligned than the ABI says.
        const REALIGN_STACK = 1 << 14;
    }
}

impl Attributes {
    /// The requests for a canary. A stronger one has a higher bit.
    pub const STACK_PROTECTORS: Attributes =
        Attributes::STACK_PROTECT.union(Attributes::STACK_PROTECT_STRONG).union(Attributes::STACK_PROTECT_ALL);
}
