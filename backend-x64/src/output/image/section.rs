//! Sections, and which one each symbol belongs in.

use crate::emit::INT3;
use crate::output::CompiledFunction;
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Attributes, Data, Initializer, Linkage, Routine, Symbol, SymbolData, SymbolKind, Symbols};
use std::borrow::Cow;

/// What a section holds, which decides its permissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::output) enum SectionKind {
    Code,
    Constants,
    /// Constants with addresses in them, which the dynamic linker writes once.
    RelocatedConstants,
    Variables,
    Zeros,
    ThreadVariables,
    ThreadZeros,
    Constructors,
    Destructors,
}

impl SectionKind {
    /// The usual name.
    pub fn name(self) -> &'static str {
        match self {
            SectionKind::Code => ".text",
            SectionKind::Constants => ".rodata",
            SectionKind::RelocatedConstants => ".data.rel.ro",
            SectionKind::Variables => ".data",
            SectionKind::Zeros => ".bss",
            SectionKind::ThreadVariables => ".tdata",
            SectionKind::ThreadZeros => ".tbss",
            SectionKind::Constructors => ".init_array",
            SectionKind::Destructors => ".fini_array",
        }
    }

    /// Whether it takes no room in a file.
    pub fn is_zeroed(self) -> bool {
        matches!(self, SectionKind::Zeros | SectionKind::ThreadZeros)
    }

    pub fn is_thread_local(self) -> bool {
        matches!(self, SectionKind::ThreadVariables | SectionKind::ThreadZeros)
    }

    /// A kind that suits the contents of both, if there is one.
    pub fn merge(self, other: SectionKind) -> Option<SectionKind> {
        use SectionKind::*;
        match (self, other) {
            _ if self == other => Some(self),
            (Code, Constants) | (Constants, Code) => Some(Code),
            (ThreadVariables | ThreadZeros, ThreadVariables | ThreadZeros) => Some(ThreadVariables),
            (
                Constants | RelocatedConstants | Variables | Zeros,
                Constants | RelocatedConstants | Variables | Zeros,
            ) => Some(Variables),
            _ => None,
        }
    }

    /// Whether a name is the usual one, or that with a suffix such as `.00101`.
    fn is_named_by(self, name: &str) -> bool {
        name.strip_prefix(self.name()).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
    }
}

/// The name and kind of the section for a function.
pub(in crate::output) fn section_for_code(symbol: &SymbolData) -> (&str, SectionKind) {
    let is_cold = symbol.calls.map_or(symbol.attributes().contains(Attributes::COLD), |calls| calls == 0);
    let usual = if is_cold { ".text.unlikely" } else { ".text" };
    (symbol.section.as_deref().unwrap_or(usual), SectionKind::Code)
}

/// The name and kind of the section for a data object.
pub(in crate::output) fn section_for_data<'s>(symbol: &'s SymbolData, data: &Data) -> (&'s str, SectionKind) {
    use SectionKind::*;
    let asks_for = |kind: SectionKind| symbol.section.as_ref().is_some_and(|name| kind.is_named_by(name));
    let is_zeros = |kind| {
        (symbol.section.is_none() || asks_for(kind))
            && data.relocations.is_empty()
            && data.bytes.iter().all(|&byte| byte == 0)
    };
    let kind = match () {
        () if symbol.thread_local && is_zeros(ThreadZeros) => ThreadZeros,
        () if symbol.thread_local => ThreadVariables,
        () if asks_for(Constructors) => Constructors,
        () if asks_for(Destructors) => Destructors,
        () if data.read_only && data.relocations.is_empty() => Constants,
        () if data.read_only => RelocatedConstants,
        () if is_zeros(Zeros) => Zeros,
        () => Variables,
    };
    (symbol.section.as_deref().unwrap_or(kind.name()), kind)
}

/// Which symbols get a section each, so that a linker can drop the unused ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OwnSections {
    /// As with `-ffunction-sections`.
    pub functions: bool,
    /// As with `-fdata-sections`.
    pub data: bool,
}

impl OwnSections {
    /// Names a section for each such symbol that asks for none. It comes after the optimiser, which would take it for
    /// the programmer's wish.
    pub fn assign(self, symbols: &mut Symbols) {
        for id in (0..symbols.len()).map(Symbol::new) {
            let symbol = &symbols[id];
            let (shared, _) = match &symbol.kind {
                _ if symbol.section.is_some() || symbol.linkage == Linkage::Common => continue,
                SymbolKind::Function { .. } if self.functions => section_for_code(symbol),
                SymbolKind::Data(data) if self.data && symbol.defined => section_for_data(symbol, data),
                _ => continue,
            };
            // A variable named `rel` or `rel.ro` would otherwise land among the constants.
            let prefix = if shared == ".data" && symbol.name().starts_with("rel") { "_" } else { "" };
            symbols[id].section = Some(format!("{shared}.{prefix}{}", symbol.name()).into());
        }
    }
}

/// The priority of constructors and destructors that name none.
const DEFAULT_PRIORITY: u16 = u16::MAX;

/// The section for a constructor or destructor. The linker sorts these by name.
pub(in crate::output) fn initializer_section(kind: SectionKind, priority: u16) -> Cow<'static, str> {
    if priority == DEFAULT_PRIORITY { kind.name().into() } else { format!("{}.{priority:05}", kind.name()).into() }
}

/// A named run of code or data.
#[derive(Debug)]
pub(in crate::output) struct Section<'m> {
    pub name: Cow<'m, str>,
    /// Its COMDAT group. Sections of one name in different groups are distinct.
    pub group: Option<&'m str>,
    pub kind: SectionKind,
    pub size: u64,
    pub align: u64,
    pub items: Vec<Item<'m>>,
}

#[derive(Debug)]
pub(in crate::output) struct Item<'m> {
    pub offset: u64,
    pub size: u64,
    pub align: u64,
    pub content: Content<'m>,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::output) enum Content<'m> {
    Function(&'m CompiledFunction),
    Data(Symbol, &'m Data),
    Builtin(Routine, &'m [u8]),
    /// The address of a constructor or destructor.
    Initializer(Initializer),
    /// The address of a personality, which the unwind table points to.
    Personality(Symbol),
}

impl Section<'_> {
    /// Whether the linker must leave it in.
    pub fn is_retained(&self, symbols: &Symbols) -> bool {
        self.items.iter().any(|item| match item.content {
            Content::Function(&CompiledFunction { symbol, .. }) | Content::Data(symbol, _) => symbols[symbol].retain,
            Content::Builtin(..) | Content::Initializer(_) | Content::Personality(_) => false,
        })
    }

    /// The inverse of [`initializer_section`].
    pub fn priority(&self) -> u16 {
        self.name.rsplit_once('.').and_then(|(_, digits)| digits.parse().ok()).unwrap_or(DEFAULT_PRIORITY)
    }

    /// Copies the contents into zeroed memory of the section's size.
    pub fn write(&self, memory: &mut [u8]) {
        let mut end = 0;
        for item in &self.items {
            let bytes = match item.content {
                Content::Function(function) => &function.bytes[..],
                Content::Data(_, data) => &data.bytes,
                Content::Builtin(_, code) => code,
                Content::Initializer(_) | Content::Personality(_) => &[],
            };
            let start = item.offset as usize;
            if self.kind == SectionKind::Code {
                memory[end..start].fill(INT3);
            }
            memory[start..][..bytes.len()].copy_from_slice(bytes);
            end = start + item.size as usize;
        }
    }
}
