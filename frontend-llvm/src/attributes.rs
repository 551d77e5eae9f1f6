//! What attributes and calling conventions mean, by name. Each is acted on, known to be only a hint, or refused.

use crate::error::{Result, excerpt, refuse};
use crate::records::{ParamTraits, Traits, TypeId, Types};
use rivus_ir_cfg::{Attributes, CallingConvention, Passing, Promises};
use std::num::NonZeroU8;

pub enum Meaning<T> {
    Known(T),
    Unsupported,
    /// It is no attribute that Rivus has heard of. In text, it may be the first word of what follows the attributes.
    Unknown,
}

/// The meaning of any attribute of a function but `memory`, which the readers decode from its argument.
#[inline]
pub fn function_attribute(name: &[u8]) -> Meaning<Traits> {
    Meaning::Known(match name {
        b"alwaysinline" => Attributes::ALWAYS_INLINE.into(),
        b"inlinehint" => Attributes::INLINE_HINT.into(),
        b"noinline" | b"noipa" => Attributes::NO_INLINE.into(),
        b"optnone" => (Attributes::NO_INLINE | Attributes::NO_OPTIMIZE).into(),
        b"cold" => Attributes::COLD.into(),
        b"noreturn" => Attributes::NO_RETURN.into(),
        b"mustprogress" => Attributes::MUST_PROGRESS.into(),
        b"returns_twice" => Traits::RETURNS_TWICE,
        b"ssp" => Attributes::STACK_PROTECT.into(),
        b"sspstrong" => Attributes::STACK_PROTECT_STRONG.into(),
        b"sspreq" => Attributes::STACK_PROTECT_ALL.into(),
        b"nocf_check" => Attributes::NO_LANDING_PAD.into(),
        b"nobuiltin" => Attributes::NO_BUILTINS.into(),
        b"strictfp" => Traits::STRICT_FP,
        b"naked" => Traits::NAKED | Attributes::NO_INLINE.into(),
        b"willreturn" => Traits::WILL_RETURN,
        b"nounwind" => Traits::NO_UNWIND,
        b"readonly" => Traits::NO_WRITES,
        b"readnone" => Traits::NO_READS | Traits::NO_WRITES,
        b"allockind"
        | b"allocsize"
        | b"argmemonly"
        | b"builtin"
        | b"convergent"
        | b"coro_elide_safe"
        | b"coro_only_destroy_when_complete"
        | b"hot"
        | b"jumptable"
        | b"disable_sanitizer_instrumentation"
        | b"inaccessiblemem_or_argmemonly"
        | b"inaccessiblememonly"
        | b"minsize"
        | b"nocallback"
        | b"nocreateundeforpoison"
        | b"nodivergencesource"
        | b"noduplicate"
        | b"nofree"
        | b"nomerge"
        | b"nonlazybind"
        | b"nooutline"
        | b"noprofile"
        | b"norecurse"
        | b"nosanitize_bounds"
        | b"nosanitize_coverage"
        | b"nosync"
        | b"null_pointer_is_valid"
        | b"optdebug"
        | b"optforfuzzing"
        | b"optsize"
        | b"skipprofile"
        | b"speculatable"
        | b"uwtable"
        | b"vscale_range"
        | b"writeonly" => Traits::empty(),
        b"alignstack" | b"noimplicitfloat" | b"noredzone" | b"presplitcoroutine" | b"safestack" => {
            return Meaning::Unsupported;
        }
        _ => return Meaning::Unknown,
    })
}

/// LLVM itself ignores the string attributes that it does not know, so only those that change the code are refused.
pub fn string_attribute(key: &[u8], value: &[u8]) -> Result<Traits> {
    match key {
        b"no-builtins" | b"no-builtin-memset" | b"no-builtin-memcpy" => Ok(Attributes::NO_BUILTINS.into()),
        b"target-features" => target_features(value),
        b"stackrealign" => Ok(Attributes::REALIGN_STACK.into()),
        b"stack-protector-buffer-size" if matches!(value, [b'0'..=b'7']) => Ok(Traits::SMALL_BUFFERS),
        b"fentry-call"
        | b"function-instrument"
        | b"instrument-function-entry"
        | b"instrument-function-exit"
        | b"instrument-function-entry-inlined"
        | b"instrument-function-exit-inlined"
        | b"no_callee_saved_registers"
        | b"no_caller_saved_registers"
        | b"patchable-function"
        | b"patchable-function-entry"
        | b"patchable-function-prefix"
        | b"split-stack"
        | b"use-soft-float"
        | b"zero-call-used-regs"
            if !matches!(value, b"false" | b"0" | b"skip" | b"xray-never") =>
        {
            refuse!("unsupported attribute `\"{}\"`", excerpt(key))
        }
        _ => Ok(Traits::empty()),
    }
}

fn target_features(list: &[u8]) -> Result<Traits> {
    const X86_64_V3: [&str; 7] = ["+avx2", "+bmi", "+bmi2", "+f16c", "+fma", "+lzcnt", "+movbe"];
    const HARDENING: [&str; 4] = ["+retpoline", "+lvi-", "+seses", "+harden-sls-"];
    let features = || list.split(|&byte| byte == b',');
    let has = |wanted: &str| features().any(|feature| feature == wanted.as_bytes());
    if has("-sse2") || has("-x87") || has("+soft-float") {
        refuse!("unsupported target features: the calling convention needs SSE2 and x87");
    } else if let Some(feature) = features().find(|it| HARDENING.iter().any(|stem| it.starts_with(stem.as_bytes()))) {
        refuse!("unsupported target feature `{}`: Rivus does not add this hardening", excerpt(feature));
    }
    let mut traits = Traits::empty();
    traits.set(Traits::AVX, has("+avx"));
    traits.set(Traits::AVX512, has("+avx512f"));
    traits.set(Traits::FMA, has("+fma"));
    traits.set(Attributes::X86_64_V3.into(), X86_64_V3.into_iter().all(has));
    Ok(traits)
}

/// `fastcc` assigns registers as C does on x86-64.
#[inline]
pub fn calling_convention(name: &[u8]) -> Option<Traits> {
    match name {
        b"ccc" | b"fastcc" | b"x86_64_sysvcc" => Some(Traits::empty()),
        b"win64cc" => Some(CallingConvention::Windows.into()),
        b"preserve_mostcc" => Some(CallingConvention::PreserveMost.into()),
        b"preserve_allcc" => Some(CallingConvention::PreserveAll.into()),
        b"coldcc" | b"preserve_nonecc" => Some(Traits::OWN_CONVENTION),
        _ => None,
    }
}

#[inline]
pub fn alignment(bytes: u64) -> Result<u32> {
    if !bytes.is_power_of_two() || bytes > 1 << 30 {
        refuse!("an alignment must be a power of two, at most 2^30");
    }
    Ok(bytes as u32)
}

/// Collects the attributes of a parameter or a result.
#[derive(Default)]
pub struct ParamAttributes {
    traits: ParamTraits,
    /// The argument of `byval`.
    pub copied: Option<TypeId>,
    pub align: Option<u32>,
}

impl ParamAttributes {
    /// Adds one whose argument, if it has any, does not matter. `captures(none)` is `nocapture`.
    #[inline]
    pub fn add(&mut self, name: &[u8]) -> Meaning<()> {
        let ParamTraits { passing, promises, .. } = &mut self.traits;
        match name {
            b"zeroext" => *passing = Passing::ZeroExtend,
            b"signext" => *passing = Passing::SignExtend,
            b"sret" => *passing = Passing::StructReturn,
            b"noalias" => *promises |= Promises::NO_ALIAS,
            b"nocapture" => *promises |= Promises::NO_CAPTURE,
            b"readnone" | b"readonly" => *promises |= Promises::READ_ONLY,
            b"allocalign"
            | b"allocptr"
            | b"captures"
            | b"dead_on_return"
            | b"dead_on_unwind"
            | b"dereferenceable"
            | b"dereferenceable_or_null"
            | b"elementtype"
            | b"immarg"
            | b"initializes"
            | b"noext"
            | b"nofpclass"
            | b"nofree"
            | b"nonnull"
            | b"noundef"
            | b"range"
            | b"returned"
            | b"writable"
            | b"writeonly" => {}
            b"alignstack" | b"byref" | b"inalloca" | b"inreg" | b"nest" | b"preallocated" | b"swiftasync"
            | b"swifterror" | b"swiftself" => return Meaning::Unsupported,
            _ => return Meaning::Unknown,
        }
        Meaning::Known(())
    }

    /// Adds `elementtype`, unless that of a function.
    pub fn add_element(&mut self, ty: TypeId, types: &Types) {
        let size = types.check_sized(ty).map_or(0, |layout| layout.size);
        self.traits.element_size = NonZeroU8::new(size as u8).filter(|_| matches!(size, 1 | 2 | 4 | 8));
    }

    #[inline]
    pub fn finish(self, types: &Types) -> Result<ParamTraits> {
        let Some(copied) = self.copied else { return Ok(self.traits) };
        let layout = types.check_sized(copied)?;
        if layout.size > i32::MAX as u64 {
            refuse!("unsupported `byval` argument of more than 2 GiB");
        }
        let passing = Passing::ByValue { size: layout.size as u32, align: self.align.unwrap_or(layout.align) };
        Ok(ParamTraits { passing, ..self.traits })
    }
}
