//! Variables, aliases and the headers of functions.

use super::outline::Kind;
use super::{Parser, expect_end};
use crate::error::{Result, refuse};
use crate::records::{Comdat, Global, Header, Operand, Param, Prototype, Traits, TypeId};
use crate::translate::{Globals, Variable};
use rivus_ir_cfg::{Linkage, Symbol, Visibility};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// For each function, the blocks whose addresses are in data: where each label's name is first mentioned.
pub type TakenLabels = FxHashMap<Symbol, Vec<u32>>;

impl Parser<'_> {
    /// Reads a global, up to the body if it is a function, and declares it.
    pub(super) fn global(&mut self, kind: Kind, name: &[u8], global: Global, globals: &mut Globals) -> Result<()> {
        let Ok(name) = str::from_utf8(name) else { refuse!("unsupported name, which is not UTF-8") };
        if kind == Kind::Global {
            return self.variable_or_alias(name, global, globals);
        }
        let (header, prototype) = self.function_header()?;
        if kind == Kind::Declare {
            expect_end(&self.at)?;
        }
        match global {
            Global::Intrinsic(_) => globals.declare_intrinsic(name, &prototype, &self.types),
            _ => globals.declare_function(name, header, &prototype, kind == Kind::Define, &self.types)?,
        }
        Ok(())
    }

    fn variable_or_alias(&mut self, name: &str, global: Global, globals: &mut Globals) -> Result<()> {
        let position = self.at.position();
        self.at.sigil(b'@')?.name()?;
        self.at.expect(b'=')?;
        let is_declaration = matches!(self.at.peek_word(), b"external" | b"extern_weak");
        let mut header = self.header_start(position)?;
        let is_set_elsewhere = self.at.eat_word(b"externally_initialized");
        let start = self.at;
        let is_constant = match (self.at.word(), global) {
            (b"global", _) => false,
            (b"constant", _) => true,
            (keyword @ (b"alias" | b"ifunc"), Global::Symbol(_)) => {
                self.type_or_function()?;
                self.at.expect(b',')?;
                let target = self.aliasee()?;
                self.variable_end(&mut header)?;
                let declare = if keyword == b"alias" { Globals::declare_alias } else { Globals::declare_ifunc };
                return declare(globals, name, header, &target, &self.types, &self.body);
            }
            _ => return Err(start.expected("`global`, `constant` or `alias`")),
        };
        let ty = self.ty()?;
        let initializer = if is_declaration {
            None
        } else {
            self.types.check_sized(ty)?;
            Some(Operand { ty, value: self.constant(ty)? })
        };
        self.variable_end(&mut header)?;
        let variable = Variable { header, ty, is_constant, is_set_elsewhere, initializer };
        match global {
            Global::Symbol(_) => globals.declare_variable(name, variable, &self.types, &self.body),
            _ => globals.obey_reserved(name, variable, &self.types, &self.body),
        }
    }

    /// An expression comes without its type here.
    fn aliasee(&mut self) -> Result<Operand> {
        match self.at.peek_word() {
            b"bitcast" | b"getelementptr" | b"inttoptr" => self.operand_of(TypeId::PTR),
            _ => self.typed_constant(),
        }
    }

    fn variable_end(&mut self, header: &mut Header) -> Result<()> {
        while self.at.eat(b',') {
            if !self.placement(header)? {
                return Err(self.at.unsupported("property"));
            }
        }
        self.function_attributes()?;
        expect_end(&self.at)
    }

    /// Reads from `declare` or `define` up to the body. Inside a function, it also defines the parameters.
    pub(super) fn function_header(&mut self) -> Result<(Header, Prototype)> {
        let position = self.at.position();
        self.at.word();
        while self.at.peek() == b'!' {
            self.attachment()?;
        }
        let mut header = self.header_start(position)?;
        let mut traits = self.calling_convention()?;
        let result = Param { traits: self.passing()?, ty: self.result_type()? };
        self.at.sigil(b'@')?.name()?;

        let mut params = SmallVec::new();
        self.at.expect(b'(')?;
        let mut more = !self.at.eat(b')');
        while more {
            if self.at.eat_word(b"...") {
                traits |= Traits::VARIADIC;
                self.at.expect(b')')?;
                break;
            }
            let ty = if self.at.eat_word(b"metadata") { TypeId::METADATA } else { self.value_type()? };
            params.push(Param { ty, traits: self.passing()? });
            let start = self.at;
            let name = if start.peek() == b'%' { Some(self.at.sigil(b'%')?.local_name()?) } else { None };
            if self.function.is_some() {
                self.define_local(name, ty, start.position())?;
            }
            more = self.at.list_continues(b')')?;
        }

        let _ = self.at.eat_word(b"unnamed_addr") || self.at.eat_word(b"local_unnamed_addr");
        self.address_space()?;
        traits |= self.function_attributes()?;
        while self.placement(&mut header)? {
            traits |= self.function_attributes()?;
        }
        if self.at.eat_word(b"personality") {
            self.body.personality = Some(self.typed_constant()?);
            while self.at.peek() == b'!' {
                self.attachment()?;
            }
        }
        match self.at.peek_word() {
            [] => Ok((header, Prototype { result, params, traits })),
            _ => Err(self.at.unsupported("attribute")),
        }
    }

    fn result_type(&mut self) -> Result<TypeId> {
        let ty = self.ty()?;
        if ty != TypeId::VOID {
            self.types.check_first_class(ty)?;
        }
        Ok(ty)
    }

    /// The words that come before the type: linkage, visibility and the like.
    fn header_start(&mut self, position: u32) -> Result<Header> {
        let mut header = Header { position, ..Header::default() };
        loop {
            let start = self.at;
            match self.at.word() {
                b"private" | b"internal" => header.linkage = Linkage::Internal,
                b"weak" | b"linkonce" | b"extern_weak" => header.linkage = Linkage::Weak,
                b"weak_odr" => header.linkage = Linkage::WeakOdr,
                b"linkonce_odr" => header.linkage = Linkage::LinkOnceOdr,
                b"common" => header.linkage = Linkage::Common,
                b"available_externally" => header.linkage = Linkage::AvailableExternally,
                b"appending" if self.at.revisit(position).starts_with(b"@llvm.") => {}
                b"hidden" => header.visibility = Visibility::Hidden,
                b"protected" => header.visibility = Visibility::Protected,
                b"dso_local" => header.dso_local = true,
                b"thread_local" => {
                    header.thread_local = true;
                    if self.at.peek() == b'(' {
                        let mut model = self.at;
                        header.has_exec_model = model.eat(b'(') && model.word().ends_with(b"exec");
                        self.at.skip_tree()?;
                    }
                }
                b"external" | b"default" | b"dso_preemptable" | b"unnamed_addr" | b"local_unnamed_addr" => {}
                b"appending" | b"dllimport" | b"dllexport" => return Err(start.unsupported("linkage")),
                _ => {
                    self.at = start;
                    return self.address_space().map(|()| header);
                }
            }
        }
    }

    /// Reads one of the properties that come last, if one is next.
    fn placement(&mut self, header: &mut Header) -> Result<bool> {
        if self.at.eat_word(b"align") {
            header.align = self.at.alignment()?;
        } else if self.at.eat_word(b"section") {
            header.set_section(&self.at.string()?)?;
        } else if self.at.eat_word(b"comdat") {
            header.comdat = Some(Comdat::Own);
            if self.at.eat(b'(') {
                header.comdat = Some(Comdat::named(&self.at.sigil(b'$')?.name()?)?);
                self.at.expect(b')')?;
            }
        } else if self.at.peek() == b'!' {
            self.attachment()?;
        } else {
            return Ok(self.at.eat_word(b"no_sanitize_address") || self.at.eat_word(b"no_sanitize_hwaddress"));
        }
        Ok(true)
    }
}
