//! Parses what occurs both inside and outside bodies: symbols, labels and signatures.

use super::scanner::{Result, Scanner};
use crate::text::syntax::{CONVENTIONS, PASSINGS, bit_named, meaning_of};
use crate::{AbiParam, Label, Passing, Signature, Symbol, Symbols, Unwinding};
use std::borrow::Cow;
use std::sync::Arc;

impl<'t> Scanner<'t> {
    /// Takes the name of a symbol in the table.
    pub fn symbol(&mut self, symbols: &Symbols) -> Result<Symbol> {
        let start = *self;
        let name = self.symbol_name()?;
        symbols.find(&name).ok_or_else(|| start.error(format!("the symbol `{}` is not declared", name.escape_debug())))
    }

    /// Takes a label: `label3`.
    pub fn label(&mut self) -> Result<Label> {
        self.word_as("a label such as `label0`", label_named)
    }

    /// Takes a signature: `(ptr, i8 zext, ...) -> (i64, i64)`.
    pub fn signature(&mut self) -> Result<Arc<Signature>> {
        let mut signature = Signature::default();
        self.expect("(")?;
        self.list(")", |scanner| {
            if signature.variadic {
                return Err(scanner.expected("`)`"));
            }
            signature.variadic = scanner.eat_word("...");
            signature.params.extend((!signature.variadic).then(|| scanner.abi_param()).transpose()?);
            Ok(())
        })?;
        if self.eat("->") {
            let mut result = |scanner: &mut Self| scanner.abi_param().map(|result| signature.results.push(result));
            if self.eat("(") { self.list(")", result)? } else { result(self)? }
        }
        signature.convention = self.eat_word_as(|word| meaning_of(CONVENTIONS, word)).unwrap_or_default();
        signature.untracked = self.eat_word("untracked");
        if self.eat_word("no_unwind") {
            signature.unwinding = Unwinding::Never;
        }
        Ok(Arc::new(signature))
    }

    /// Takes the alignment after a size: `, align 8`.
    pub(super) fn alignment(&mut self) -> Result<u32> {
        self.expect(",")?;
        self.expect_word("align")?;
        self.integer()
    }

    fn abi_param(&mut self) -> Result<AbiParam> {
        let ty = self.ty()?;
        let mut param = AbiParam::new(ty, self.passing()?);
        while let Some(promise) = self.eat_word_as(bit_named) {
            param.promises |= promise;
        }
        Ok(param)
    }

    fn passing(&mut self) -> Result<Passing> {
        if !self.eat_word("byval") {
            return Ok(self.eat_word_as(|word| meaning_of(PASSINGS, word)).unwrap_or_default());
        }
        self.expect("(")?;
        let passing = Passing::ByValue { size: self.integer()?, align: self.alignment()? };
        self.expect(")").map(|()| passing)
    }

    pub(super) fn symbol_name(&mut self) -> Result<Cow<'t, str>> {
        self.expect("@")?;
        if self.peek() == Some(b'"') {
            self.unicode_string().map(Cow::Owned)
        } else {
            self.word("a name").map(Cow::from)
        }
    }

    pub(super) fn unicode_string(&mut self) -> Result<String> {
        let (start, mut bytes) = (*self, Vec::new());
        self.string(&mut bytes)?;
        String::from_utf8(bytes).map_err(|_| start.error("this name is not UTF-8"))
    }
}

pub(super) fn label_named(word: &str) -> Option<Label> {
    number_after("label", word).map(Label::from_u32)
}

/// The number in an id such as `file3`.
pub(super) fn number_after(prefix: &str, word: &str) -> Option<u32> {
    word.strip_prefix(prefix)?.parse().ok().filter(|&number| number < u32::MAX)
}
