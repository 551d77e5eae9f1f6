//! The headers of functions, variables and aliases.

use super::TypeId;
use crate::error::{Result, refuse};
use rivus_ir_cfg::{Attributes, CallingConvention, Linkage, Passing, Promises, Protection, Symbol, Visibility};
use smallvec::SmallVec;
use std::num::NonZeroU8;
use std::sync::Arc;

/// What a name with an `@` stands for.
#[derive(Clone, Copy, Debug)]
pub enum Global {
    Symbol(Symbol),
    Intrinsic(u32),
    /// A variable such as `llvm.used`, which speaks to the compiler.
    Reserved,
}

/// Gives globals their numbers, in the order of the text form.
#[derive(Default)]
pub struct GlobalNumbers {
    symbols: u32,
    intrinsics: u32,
}

impl GlobalNumbers {
    pub fn next(&mut self, name: &[u8], is_function: bool) -> Global {
        let next = |count: &mut u32| std::mem::replace(count, *count + 1);
        match (name.starts_with(b"llvm."), is_function) {
            (false, _) => Global::Symbol(Symbol::from_u32(next(&mut self.symbols))),
            (true, true) => Global::Intrinsic(next(&mut self.intrinsics)),
            (true, false) => Global::Reserved,
        }
    }
}

/// What every kind of global has.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dso_local: bool,
    pub thread_local: bool,
    /// Whether it names a model of thread-local storage that has a fixed distance from the thread pointer.
    pub has_exec_model: bool,
    pub comdat: Option<Comdat>,
    /// Zero if none is given.
    pub align: u32,
    pub section: Option<Arc<str>>,
    /// Where errors point.
    pub position: u32,
}

/// A group of which the linker keeps one copy.
#[derive(Clone, Debug)]
pub enum Comdat {
    /// It has the name of the global.
    Own,
    Named(Arc<str>),
}

impl Comdat {
    pub fn named(name: &[u8]) -> Result<Comdat> {
        match str::from_utf8(name.strip_prefix(b"\x01").unwrap_or(name)) {
            Ok(name) if !name.is_empty() && !name.contains('\0') => Ok(Comdat::Named(name.into())),
            _ => refuse!("unsupported name of a comdat, which is empty or not text"),
        }
    }
}

impl Header {
    pub fn set_section(&mut self, name: &[u8]) -> Result<()> {
        match str::from_utf8(name) {
            Ok(name) if !name.contains('\0') => self.section = (!name.is_empty()).then(|| name.into()),
            _ => refuse!("unsupported section name, which is not text"),
        }
        Ok(())
    }
}

/// A parameter or a result.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub ty: TypeId,
    pub traits: ParamTraits,
}

/// The attributes of one that Rivus acts on.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParamTraits {
    pub passing: Passing,
    pub promises: Promises,
    /// The size in bytes of its `elementtype`, if that is the size of a general register or of a part of one.
    pub element_size: Option<NonZeroU8>,
}

/// What the flags of a module ask of its code.
#[derive(Clone, Copy, Debug, Default)]
pub struct ModuleFlags {
    is_pic: bool,
    is_pie: bool,
    pub protection: Protection,
}

pub enum FlagValue<'a> {
    Number(u64),
    Text(&'a [u8]),
    Other,
}

impl ModuleFlags {
    pub fn add(&mut self, key: &[u8], value: FlagValue) -> Result<()> {
        let is_set = matches!(value, FlagValue::Number(number) if number != 0);
        match (key, value) {
            (b"PIC Level", _) => self.is_pic = is_set,
            (b"PIE Level", _) => self.is_pie = is_set,
            (b"cf-protection-branch", _) => self.protection.set(Protection::BRANCHES, is_set),
            (b"cf-protection-return", _) => self.protection.set(Protection::RETURNS, is_set),
            (b"override-stack-alignment", FlagValue::Number(bytes)) if bytes != 0 && bytes != 16 => {
                refuse!("unsupported stack alignment of {bytes} bytes")
            }
            (b"stack-protector-guard", FlagValue::Text(b"tls")) => {}
            _ if key.starts_with(b"stack-protector-guard") => {
                refuse!("unsupported place for the stack protector's guard")
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the module is position independent, and not meant for an executable.
    pub fn is_for_library(self) -> bool {
        self.is_pic && !self.is_pie
    }
}

/// What a function takes and gives.
#[derive(Clone, Debug)]
pub struct Prototype {
    pub result: Param,
    pub params: SmallVec<[Param; 8]>,
    pub traits: Traits,
}

bitflags::bitflags! {
    /// The attributes of a function or a call that Rivus acts on.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// Those that a function keeps in the CFG.
        const ATTRIBUTES = 0xffff;
        const RETURNS_TWICE = 1 << 16;
        const WILL_RETURN = 1 << 17;
        const NO_UNWIND = 1 << 18;
        const NO_WRITES = 1 << 19;
        const NO_READS = 1 << 20;
        const VARIADIC = 1 << 21;
        const MUST_TAIL = 1 << 22;
        /// Rivus lacks its calling convention, and uses C's, which is right only inside the module.
        const OWN_CONVENTION = 1 << 23;
        /// It passes 256-bit vectors in one register.
        const AVX = 1 << 24;
        /// Its target has fused multiply-add.
        const FMA = 1 << 25;
        /// `ssp` covers buffers of less than the usual 8 bytes too.
        const SMALL_BUFFERS = 1 << 26;
        /// It passes 512-bit vectors in one register.
        const AVX512 = 1 << 27;
        /// It may depend on the rounding mode, and raise floating-point exceptions that are tested.
        const STRICT_FP = 1 << 28;
        /// Its body is only assembly, without a prologue.
        const NAKED = 1 << 29;
        /// The number of a [`CallingConvention`].
        const CONVENTION = 3 << Traits::CONVENTION_SHIFT;
    }
}

impl From<Attributes> for Traits {
    fn from(attributes: Attributes) -> Traits {
        Traits::from_bits_retain(attributes.bits().into())
    }
}

impl From<CallingConvention> for Traits {
    fn from(convention: CallingConvention) -> Traits {
        Traits::from_bits_retain((convention as u32) << Traits::CONVENTION_SHIFT)
    }
}

impl Traits {
    const CONVENTION_SHIFT: u32 = 30;

    pub fn convention(self) -> CallingConvention {
        use CallingConvention::*;
        [SystemV, Windows, PreserveMost, PreserveAll][(self.bits() >> Traits::CONVENTION_SHIFT) as usize]
    }

    pub fn attributes(self) -> Attributes {
        Attributes::from_bits_retain((self & Traits::ATTRIBUTES).bits() as u16)
    }
}
