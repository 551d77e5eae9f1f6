//! What the printer and the parser agree on.

use crate::{CallingConvention, Flags, Linkage, Op, Passing, SourceLanguage, Type, Typing, Visibility};

/// The version of the format, which the first line of a module gives.
pub(super) const VERSION: &str = "1";

/// Which IR a text holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Control-flow graphs.
    Cfg,
    /// An RVSDG.
    Rvsdg,
}

impl Kind {
    /// The name on the first line.
    pub const fn name(self) -> &'static str {
        match self {
            Kind::Cfg => "cfg",
            Kind::Rvsdg => "rvsdg",
        }
    }

    /// The keywords that define a function and a data object. Declarations always use those of the CFG.
    pub(super) const fn defining_keywords(self) -> [&'static str; 2] {
        match self {
            Kind::Cfg => ["func", "data"],
            Kind::Rvsdg => ["lambda", "delta"],
        }
    }
}

/// The keywords for values of `T`. Defaults have none.
pub(super) type Keywords<T> = &'static [(&'static str, T)];

pub(super) const LINKAGES: Keywords<Linkage> = &[
    ("internal", Linkage::Internal),
    ("weak", Linkage::Weak),
    ("weak_odr", Linkage::WeakOdr),
    ("linkonce_odr", Linkage::LinkOnceOdr),
    ("common", Linkage::Common),
    ("available_externally", Linkage::AvailableExternally),
];

pub(super) const LANGUAGES: Keywords<SourceLanguage> = &[("cpp", SourceLanguage::Cpp), ("rust", SourceLanguage::Rust)];

pub(super) const VISIBILITIES: Keywords<Visibility> =
    &[("hidden", Visibility::Hidden), ("protected", Visibility::Protected)];

pub(super) const CONVENTIONS: Keywords<CallingConvention> = &[
    ("windows", CallingConvention::Windows),
    ("preserve_most", CallingConvention::PreserveMost),
    ("preserve_all", CallingConvention::PreserveAll),
];

pub(super) const PASSINGS: Keywords<Passing> = &[
    ("zext", Passing::ZeroExtend),
    ("zext64", Passing::ZeroExtend64),
    ("sext", Passing::SignExtend),
    ("sret", Passing::StructReturn),
    ("pair", Passing::Pair),
    ("live", Passing::Live),
];

pub(super) fn keyword_of<T: PartialEq>(keywords: Keywords<T>, value: T) -> Option<&'static str> {
    keywords.iter().find(|(_, known)| *known == value).map(|&(keyword, _)| keyword)
}

pub(super) fn meaning_of<T: Copy>(keywords: Keywords<T>, word: &str) -> Option<T> {
    keywords.iter().find(|(keyword, _)| *keyword == word).map(|&(_, value)| value)
}

/// The keyword of a flag is its name in lower case.
pub(super) fn flag_named(word: &str) -> Option<Flags> {
    let ordering = || crate::AtomicOrdering::ALL.iter().find(|ordering| ordering.name() == word);
    bit_named(word).or_else(|| ordering().map(|&ordering| Flags::atomic(ordering)))
}

/// The keyword of an attribute or a promise is its name in lower case.
pub(super) fn bit_named<T: bitflags::Flags + Copy>(word: &str) -> Option<T> {
    let is_keyword = |name: &str| !name.is_empty() && name.bytes().map(|it| it.to_ascii_lowercase()).eq(word.bytes());
    T::FLAGS.iter().find(|flag| is_keyword(flag.name())).map(|flag| *flag.value())
}

#[inline]
pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// The type that operand `index` must have, as far as the result and the operand before it tell.
/// A literal in such a place needs no type of its own.
pub(super) fn implied_type(op: Op, index: usize, result: Option<Type>, previous: Option<Type>) -> Option<Type> {
    match op.typing() {
        Typing::Select if index == 0 => Some(Type::Bool),
        Typing::Select if index == 1 => result,
        Typing::IntPredicate | Typing::IntCompare | Typing::FloatCompare => previous,
        Typing::Fixed(operands, gives) => operands[index].or(result.filter(|_| gives.is_none())),
        Typing::Cast | Typing::Result => None,
        _ => result.or(previous),
    }
}
