//! Turns compiled functions and a module's data into an ELF object, assembly text or running code.
//!
//! All three start from one image, which says what goes where in which section.

mod adopt;
mod assembly;
mod builtin;
mod code;
mod dwarf;
mod elf;
mod exceptions;
mod image;
mod inline_copies;
mod jit;
mod live_values;
mod protection;
mod relocating;
mod unwind;

pub use adopt::{adopt_object, adopt_stubs};
pub use assembly::{needs_assembler, write_carried_assembly, write_for_assembler, write_stubs_apart};
pub use assembly::{write_assembly, write_listing};
pub use code::*;
pub use elf::{MAX_OBJECT_SIZE, write_object};
pub use exceptions::{CallSite, ExceptionTable};
pub use image::section::OwnSections;
pub use inline_copies::keep_inline_definitions;
pub use jit::{HostSymbols, Jit, LiveFrame, Namespace, live_frames, write_perf_map};
pub use live_values::{LivePlace, LiveSite, LiveValue, tabulate_live_values};

/// Why compiled code could not be written or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A function is defined, but was not among the compiled ones.
    #[error("the function `{0}` was not compiled")]
    MissingCode(String),
    /// The format has no way to spell the name of a symbol or section.
    #[error("unsupported: the name {0:?} cannot be written in this format")]
    BadName(String),
    /// Two symbols ask for one section, and need it to be of different kinds.
    #[error("`{symbol}` is not the kind of thing that the section `{section}` holds")]
    SectionConflict {
        /// The later symbol.
        symbol: String,
        /// The section.
        section: String,
    },
    /// Code and data do not fit in the reach of a 32-bit distance.
    #[error("unsupported: the module's code and data take more than 2 GiB")]
    TooLarge,
    /// The file would reach [`MAX_OBJECT_SIZE`] by the end of this section.
    #[error("unsupported: an object of 1 GiB or more, given the size and alignment of the section `{0}`")]
    ObjectTooLarge(String),
    /// An alias must lie in a section, and only the linker gives a common symbol one.
    #[error("unsupported: the alias `{0}` of a common symbol")]
    AliasOfCommon(String),
    /// Neither the module nor the host defines these symbols.
    #[error("undefined symbol: {}", .0.join(", "))]
    Unresolved(Vec<String>),
    /// A loaded module has this name, and it cannot be replaced.
    #[error("`{0}` is defined already, and only a weak function can be redefined")]
    Redefined(String),
    /// A symbol does not fit the one of its name that is loaded.
    #[error("`{0}` is loaded already with another signature, or differs from that one in being thread-local")]
    Mismatch(String),
    /// Code that was compiled for an object file was given to the JIT.
    #[error("the code reaches `{0}` in a way that only a linker can arrange; compile it for the JIT")]
    NeedsLinker(String),
    /// The module carries assembly, which has not been through an assembler.
    #[error("the module carries assembly text, which needs an assembler")]
    NeedsAssembler,
    /// Assembled text has something that only a linker can deal with.
    #[error("unsupported in the JIT: assembly with {0}")]
    CannotAdopt(String),
    /// The system refused memory or another resource.
    #[error("cannot load the code: {0}")]
    System(#[from] std::io::Error),
    /// The ELF writer refused the object.
    #[error("cannot write the object: {0}")]
    Object(String),
}
