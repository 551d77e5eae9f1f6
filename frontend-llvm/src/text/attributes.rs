//! Attributes and calling conventions. Each one is acted on, known to be only a hint, or refused.

use super::cursor::Cursor;
use super::{Parser, expect_end};
use crate::error::{Result, refuse};
use crate::records::{ParamTraits, Traits, TypeId};
use rivus_ir_cfg::{Attributes, Passing, Promises};

/// Reads what follows `attributes #N`.
pub fn attribute_group(mut at: Cursor) -> Result<Traits> {
    at.expect(b'=')?;
    at.expect(b'{')?;
    let mut traits = Traits::empty();
    while !at.eat(b'}') {
        traits |= function_attribute(&mut at)?.ok_or_else(|| match at.peek_word() {
            [] => at.expected("`}`"),
            _ => at.unsupported("attribute"),
        })?;
    }
    expect_end(&at).map(|()| traits)
}

fn function_attribute(at: &mut Cursor) -> Result<Option<Traits>> {
    if at.peek() == b'"' {
        return string_attribute(at).map(Some);
    }
    let word = at.peek_word();
    let traits = match word {
        _ if at.peek_at(word.len()) == b':' => return Ok(None),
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
        b"willreturn" => Traits::WILL_RETURN,
        b"nounwind" => Traits::NO_UNWIND,
        b"readonly" => Traits::NO_WRITES,
        b"readnone" => Traits::NO_READS | Traits::NO_WRITES,
        b"memory" => return memory_effects(at).map(Some),
        b"allockind"
        | b"allocsize"
        | b"argmemonly"
        | b"builtin"
        | b"convergent"
        | b"hot"
        | b"jumptable"
        | b"disable_sanitizer_instrumentation"
        | b"inaccessiblemem_or_argmemonly"
        | b"inaccessiblememonly"
        | b"minsize"
        | b"nobuiltin"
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
        b"alignstack" | b"naked" | b"noimplicitfloat" | b"noredzone" | b"safestack" | b"strictfp" => {
            return Err(at.unsupported("attribute"));
        }
        _ => return Ok(None),
    };
    at.advance(word.len());
    if at.peek() == b'(' {
        at.skip_tree()?;
    }
    Ok(Some(traits))
}

/// LLVM itself ignores the string attributes that it does not know, so only those that change the code are refused.
fn string_attribute(at: &mut Cursor) -> Result<Traits> {
    let start = *at;
    let key = at.raw_string()?;
    let value = if at.eat(b'=') { at.raw_string()? } else { b"" };
    match key {
        b"target-features" => {
            let has = |wanted: &[u8]| value.split(|&byte| byte == b',').any(|feature| feature == wanted);
            if has(b"-sse2") || has(b"-x87") || has(b"+soft-float") {
                return Err(start.fault("unsupported target features: the calling convention needs SSE2 and x87"));
            }
            let mut traits = Traits::empty();
            traits.set(Traits::AVX, has(b"+avx"));
            traits.set(Traits::FMA, has(b"+fma"));
            let v3 = ["+avx2", "+bmi", "+bmi2", "+f16c", "+fma", "+lzcnt", "+movbe"];
            traits.set(Attributes::X86_64_V3.into(), v3.iter().all(|feature| has(feature.as_bytes())));
            Ok(traits)
        }
        b"stack-protector-buffer-size" if matches!(value, [b'0'..=b'7']) => Ok(Traits::SMALL_BUFFERS),
        b"fentry-call"
        | b"function-instrument"
        | b"instrument-function-entry"
        | b"instrument-function-exit"
        | b"instrument-function-entry-inlined"
        | b"instrument-function-exit-inlined"
        | b"no_caller_saved_registers"
        | b"patchable-function"
        | b"patchable-function-entry"
        | b"patchable-function-prefix"
        | b"split-stack"
        | b"stackrealign"
        | b"use-soft-float"
        | b"zero-call-used-regs"
            if !matches!(value, b"false" | b"0" | b"skip" | b"xray-never") =>
        {
            Err(start.unsupported("attribute"))
        }
        _ => Ok(Traits::empty()),
    }
}

/// Reads `memory(read, argmem: write)` as the union of its parts.
fn memory_effects(at: &mut Cursor) -> Result<Traits> {
    at.word();
    at.expect(b'(')?;
    let mut traits = Traits::NO_READS | Traits::NO_WRITES;
    loop {
        let mut after_location = *at;
        after_location.word();
        if after_location.eat(b':') {
            *at = after_location;
        }
        let broken = at.keyword(|word| match word {
            b"none" => Some(Traits::empty()),
            b"read" => Some(Traits::NO_READS),
            b"write" => Some(Traits::NO_WRITES),
            b"readwrite" => Some(Traits::NO_READS | Traits::NO_WRITES),
            _ => None,
        });
        traits -= broken.ok_or_else(|| at.expected("a kind of memory access"))?;
        if !at.list_continues(b')')? {
            return Ok(traits);
        }
    }
}

impl Parser<'_> {
    /// The attributes after the parameters of a function or the arguments of a call.
    #[inline]
    pub(super) fn function_attributes(&mut self) -> Result<Traits> {
        let mut traits = Traits::empty();
        loop {
            traits |= match self.at.peek() {
                b'#' => {
                    let Some((number, len)) = self.at.peek_digits(1) else { return Ok(traits) };
                    let group = self.scope.attribute_groups.get(&number).ok_or_else(|| self.at.undefined())?;
                    self.at.advance(1 + len);
                    *group
                }
                b'%' | b',' => return Ok(traits),
                b'"' if self.is_at_label() => return Ok(traits),
                _ => match function_attribute(&mut self.at)? {
                    Some(more) => more,
                    None => return Ok(traits),
                },
            };
        }
    }

    /// `fastcc` assigns registers as C does on x86-64.
    pub(super) fn calling_convention(&mut self) -> Result<Traits> {
        let word = self.at.peek_word();
        let traits = match word {
            b"ccc" | b"fastcc" | b"x86_64_sysvcc" => Traits::empty(),
            b"coldcc" | b"preserve_mostcc" | b"preserve_allcc" | b"preserve_nonecc" => Traits::OWN_CONVENTION,
            [.., b'c', b'c'] | [b'c', b'c', ..] => return Err(self.at.unsupported("calling convention")),
            _ => return Ok(Traits::empty()),
        };
        self.at.advance(word.len());
        Ok(traits)
    }

    /// The attributes of a parameter or a result.
    #[inline]
    pub(super) fn passing(&mut self) -> Result<ParamTraits> {
        self.at.eat_word(b"noundef");
        if matches!(self.at.peek(), b'a'..=b'z' | b'"') { self.more_passing() } else { Ok(ParamTraits::default()) }
    }

    fn more_passing(&mut self) -> Result<ParamTraits> {
        let (mut passing, mut copied, mut align) = (Passing::Direct, None, None);
        let mut promises = Promises::empty();
        loop {
            let start = self.at;
            if start.peek() == b'"' {
                string_attribute(&mut self.at)?;
                continue;
            }
            match self.at.word() {
                b"zeroext" => passing = Passing::ZeroExtend,
                b"signext" => passing = Passing::SignExtend,
                b"sret" => passing = self.type_argument().map(|_| Passing::StructReturn)?,
                b"byval" => copied = Some(self.type_argument()?),
                b"align" if self.at.eat(b'(') => {
                    align = Some(self.at.alignment()?);
                    self.at.expect(b')')?;
                }
                b"align" => align = Some(self.at.alignment()?),
                b"noalias" => promises |= Promises::NO_ALIAS,
                b"nocapture" => promises |= Promises::NO_CAPTURE,
                b"readnone" | b"readonly" => promises |= Promises::READ_ONLY,
                b"captures" => {
                    let mut inside = self.at;
                    if inside.eat(b'(') && inside.eat_word(b"none") && inside.eat(b')') {
                        promises |= Promises::NO_CAPTURE;
                    }
                    self.at.skip_tree()?;
                }
                b"allocalign" | b"allocptr" | b"dead_on_unwind" | b"immarg" | b"noext" | b"nofree" | b"nonnull"
                | b"noundef" | b"returned" | b"writable" | b"writeonly" => {}
                b"dead_on_return"
                | b"dereferenceable"
                | b"dereferenceable_or_null"
                | b"elementtype"
                | b"initializes"
                | b"nofpclass"
                | b"range" => {
                    if self.at.peek() == b'(' {
                        self.at.skip_tree()?;
                    }
                }
                b"alignstack" | b"byref" | b"inalloca" | b"inreg" | b"nest" | b"preallocated" | b"swiftasync"
                | b"swifterror" | b"swiftself" => return Err(start.unsupported("attribute")),
                _ => {
                    self.at = start;
                    break;
                }
            }
        }
        let Some(copied) = copied else { return Ok(ParamTraits { passing, promises }) };
        let layout = self.types.check_sized(copied)?;
        if layout.size > i32::MAX as u64 {
            refuse!("unsupported `byval` argument of more than 2 GiB");
        }
        let passing = Passing::ByValue { size: layout.size as u32, align: align.unwrap_or(layout.align) };
        Ok(ParamTraits { passing, promises })
    }

    fn type_argument(&mut self) -> Result<TypeId> {
        self.at.expect(b'(')?;
        let ty = self.ty()?;
        self.at.expect(b')').map(|()| ty)
    }
}
