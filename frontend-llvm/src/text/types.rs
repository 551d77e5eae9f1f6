//! Types.

use super::{Parser, expect_end};
use crate::error::{Result, refuse};
use crate::records::{MAX_NESTING, TypeId};
use smallvec::SmallVec;

type TypeList = SmallVec<[TypeId; 16]>;

/// The parenthesised part of a function type.
pub struct ParamTypes {
    pub fixed: TypeList,
    pub variadic: bool,
}

impl Parser<'_> {
    /// Reads every `%name = type ...`, and lays them out.
    pub(super) fn type_definitions(&mut self) -> Result<()> {
        for (item, ty) in &self.scope.type_definitions {
            self.read(item, |parser| parser.type_definition(*ty))?;
        }
        for (item, ty) in &self.scope.type_definitions {
            self.types.complete(*ty).map_err(|fault| fault.at(item.start.position()))?;
        }
        self.types.seal();
        Ok(())
    }

    fn type_definition(&mut self, ty: TypeId) -> Result<()> {
        self.at.sigil(b'%')?.name()?;
        self.at.expect(b'=')?;
        self.at.expect_word(b"type")?;
        if !self.at.eat_word(b"opaque") {
            let packed = self.at.eat(b'<');
            let fields = self.field_types(packed)?;
            self.types.define_struct(ty, &fields, packed);
        }
        expect_end(&self.at)
    }

    /// Any type but that of a function.
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<TypeId> {
        let ty = self.base_type()?;
        if !self.is_at_type_suffix() {
            return Ok(ty);
        }
        match self.type_suffixes(ty)? {
            (ty, None) => Ok(ty),
            _ => Err(self.at.expected("`*` after a function type")),
        }
    }

    /// A type, or the result and parameters of a function type.
    #[inline]
    pub(super) fn type_or_function(&mut self) -> Result<(TypeId, Option<ParamTypes>)> {
        let ty = self.base_type()?;
        if self.is_at_type_suffix() { self.type_suffixes(ty) } else { Ok((ty, None)) }
    }

    /// A type that a value can have.
    #[inline(always)]
    pub(super) fn value_type(&mut self) -> Result<TypeId> {
        let position = self.at.position();
        let ty = self.ty()?;
        self.types.check_first_class(ty).map_err(|fault| fault.at(position))?;
        Ok(ty)
    }

    /// Runs `parse` one level deeper in a type or a constant.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.at.fault(format_args!("this nests deeper than the limit of {MAX_NESTING}")));
        }
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    #[inline]
    fn is_at_type_suffix(&self) -> bool {
        match self.at.peek() {
            b'*' | b'(' => true,
            b'a' => self.at.starts_with(b"addrspace("),
            _ => false,
        }
    }

    #[inline(always)]
    fn base_type(&mut self) -> Result<TypeId> {
        if self.at.eat_word(b"ptr") {
            Ok(TypeId::PTR)
        } else if self.at.peek() == b'i'
            && let Some((bits @ 1..=128, len)) = self.at.peek_digits(1)
        {
            self.at.advance(1 + len);
            Ok(TypeId::int(bits as u32))
        } else {
            let position = self.at.position();
            self.rarer_type().map_err(|fault| fault.at(position))
        }
    }

    fn rarer_type(&mut self) -> Result<TypeId> {
        let start = self.at;
        match start.peek() {
            b'%' => {
                let name = self.at.sigil(b'%')?.name()?;
                self.scope.types.get(&*name).copied().ok_or_else(|| start.undefined())
            }
            b'[' => {
                self.at.advance(1);
                let (len, element) = self.sequence(b']')?;
                self.types.array(element, len)
            }
            b'{' | b'<' => {
                let angled = self.at.eat(b'<');
                if self.at.peek() == b'{' {
                    let fields = self.field_types(angled)?;
                    return self.types.literal_struct(&fields, angled);
                } else if self.at.eat_word(b"vscale") {
                    refuse!("unsupported scalable vector");
                }
                let (len, element) = self.sequence(b'>')?;
                self.types.vector(element, len)
            }
            b'i' if let Some((bits, len)) = start.peek_digits(1) => {
                self.at.advance(1 + len);
                self.types.int(bits)
            }
            _ => match self.at.word() {
                b"void" => Ok(TypeId::VOID),
                b"half" => Ok(TypeId::HALF),
                b"bfloat" => Ok(TypeId::BFLOAT),
                b"float" => Ok(TypeId::FLOAT),
                b"double" => Ok(TypeId::DOUBLE),
                b"x86_fp80" => Ok(TypeId::X86_FP80),
                b"fp128" => Ok(TypeId::FP128),
                b"metadata" => Ok(TypeId::METADATA),
                b"ppc_fp128" | b"target" | b"token" | b"x86_amx" | b"x86_mmx" => Err(start.unsupported("type")),
                _ => Err(start.expected("a type")),
            },
        }
    }

    /// Reads `N x T` and the closing bracket.
    fn sequence(&mut self, close: u8) -> Result<(u64, TypeId)> {
        let len = self.at.unsigned()?;
        self.at.expect_word(b"x")?;
        let element = self.nested(Self::ty)?;
        self.at.expect(close).map(|()| (len, element))
    }

    fn field_types(&mut self, packed: bool) -> Result<TypeList> {
        let mut fields = TypeList::new();
        self.at.expect(b'{')?;
        let mut more = !self.at.eat(b'}');
        while more {
            fields.push(self.nested(Self::ty)?);
            more = self.at.list_continues(b'}')?;
        }
        if packed {
            self.at.expect(b'>')?;
        }
        Ok(fields)
    }

    /// Reads the stars of typed pointers, which forget what they point to, and the parameters of function types.
    fn type_suffixes(&mut self, mut ty: TypeId) -> Result<(TypeId, Option<ParamTypes>)> {
        let mut params = None;
        loop {
            let pointer = self.pointer_type()?;
            if self.at.eat(b'*') {
                (ty, params) = (pointer, None);
            } else if ty == TypeId::PTR && pointer != ty {
                ty = pointer;
            } else if params.is_none() && self.at.eat(b'(') {
                params = Some(self.nested(Self::param_types)?);
            } else {
                return Ok((ty, params));
            }
        }
    }

    fn param_types(&mut self) -> Result<ParamTypes> {
        let mut params = ParamTypes { fixed: TypeList::new(), variadic: false };
        let mut more = !self.at.eat(b')');
        while more {
            if self.at.eat_word(b"...") {
                params.variadic = true;
                self.at.expect(b')')?;
                break;
            }
            params.fixed.push(self.ty()?);
            more = self.at.list_continues(b')')?;
        }
        Ok(params)
    }

    /// Steps over `addrspace(0)`, and refuses any other.
    pub(super) fn address_space(&mut self) -> Result<()> {
        let start = self.at;
        if self.pointer_type()? == TypeId::PTR { Ok(()) } else { Err(start.fault(crate::target::SYMBOL_IN_SEGMENT)) }
    }

    /// Reads an address space, if one is next, and gives the type of pointers into it.
    fn pointer_type(&mut self) -> Result<TypeId> {
        let position = self.at.position();
        if !self.at.eat_word(b"addrspace") {
            return Ok(TypeId::PTR);
        }
        self.at.expect(b'(')?;
        let pointer = TypeId::pointer_in(self.at.unsigned()?).map_err(|fault| fault.at(position))?;
        self.at.expect(b')').map(|()| pointer)
    }
}
