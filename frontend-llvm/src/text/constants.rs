//! Operands, and constants of every kind.

use super::Parser;
use super::cursor::unescape;
use super::instructions::{binary_op, cast_kind};
use crate::error::{Fault, Result, refuse};
use crate::records::{Global, Opcode, Operand, Shape, Span, TypeId, Val};
use rivus_ir_cfg::Symbol;

impl Parser<'_> {
    /// A type and a value.
    #[inline(always)]
    pub(super) fn operand(&mut self) -> Result<Operand> {
        if self.at.starts_with(b"ptr %") {
            self.at.advance(b"ptr ".len());
            return self.operand_of(TypeId::PTR);
        }
        let ty = self.value_type()?;
        self.operand_of(ty)
    }

    /// A value whose type is known.
    #[inline(always)]
    pub(super) fn operand_of(&mut self, ty: TypeId) -> Result<Operand> {
        let value = if self.at.peek() == b'%' { Val::Local(self.use_local(ty)?) } else { self.constant(ty)? };
        Ok(Operand { ty, value })
    }

    #[inline]
    pub(super) fn constant(&mut self, ty: TypeId) -> Result<Val> {
        if matches!(self.at.peek(), b'0'..=b'9' | b'-' | b'+') {
            return self.number(ty);
        }
        let position = self.at.position();
        self.rarer_constant(ty).map_err(|fault| fault.at(position))
    }

    pub(super) fn typed_constant(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        self.types.check_sized(ty)?;
        Ok(Operand { ty, value: self.constant(ty)? })
    }

    #[cold]
    pub(super) fn expected_value(&self, ty: TypeId) -> Fault {
        self.at.expected(&format!("a constant of type `{}`", self.types.name(ty)))
    }

    /// Looks up a name with an `@`.
    #[inline]
    pub(super) fn global_name(&mut self) -> Result<Global> {
        let start = self.at;
        let name = self.at.sigil(b'@')?.name()?;
        self.scope.globals.get(&*name).copied().ok_or_else(|| start.undefined())
    }

    fn symbol(&mut self) -> Result<Symbol> {
        let start = self.at;
        match self.global_name()? {
            Global::Symbol(symbol) => Ok(symbol),
            _ => Err(start.fault(format_args!("`{}` has no address", start.token()))),
        }
    }

    fn rarer_constant(&mut self, ty: TypeId) -> Result<Val> {
        let start = self.at;
        match start.peek() {
            b'@' if ty == TypeId::PTR => return self.symbol().map(Val::Global),
            b'[' | b'{' | b'<' => return self.nested(|parser| parser.aggregate(ty)),
            b'c' if start.peek_at(1) == b'"' => return self.byte_string(ty),
            b'u' if start.peek_at(1) == b'0' => return self.number(ty),
            _ => {}
        }
        match (self.at.word(), ty) {
            (b"null", TypeId::PTR | TypeId::GS_PTR | TypeId::FS_PTR) | (b"zeroinitializer", _) => Ok(Val::Zero),
            (b"true", TypeId::I1) => Ok(Val::Int(1)),
            (b"false", TypeId::I1) => Ok(Val::Int(0)),
            (b"undef" | b"poison", _) => Ok(Val::Undef),
            (b"dso_local_equivalent" | b"no_cfi", TypeId::PTR) => self.symbol().map(Val::Global),
            (b"blockaddress", TypeId::PTR) => {
                self.at.expect(b'(')?;
                let function = self.symbol()?;
                self.at.expect(b',')?;
                let label = self.take_label(function)?;
                self.at.expect(b')').map(|()| Val::BlockAddress(function, label))
            }
            (b"splat", _) => self.nested(|parser| parser.splat(ty)),
            _ => {
                self.at = start;
                self.nested(|parser| parser.expression(ty))
            }
        }
    }

    fn byte_string(&mut self, ty: TypeId) -> Result<Val> {
        self.at.skip_sigil();
        let bytes = self.string_span()?;
        let len = u64::from(bytes.end - bytes.start);
        if self.types[ty].shape != (Shape::Array { element: TypeId::I8, len }) {
            refuse!("a string of {len} bytes is not a `{}`", self.types.name(ty));
        }
        Ok(Val::Bytes(bytes))
    }

    /// Reads a string into the body's bytes.
    pub(super) fn string_span(&mut self) -> Result<Span> {
        let start = self.body.bytes.len();
        unescape(self.at.raw_string()?, &mut self.body.bytes);
        Ok(Span::since(start, &self.body.bytes))
    }

    fn aggregate(&mut self, ty: TypeId) -> Result<Val> {
        let (open, close): (&[u8], &[u8]) = match self.types[ty].shape {
            Shape::Array { .. } => (b"[", b"]"),
            Shape::Vector { .. } => (b"<", b">"),
            Shape::Struct { packed: false, .. } => (b"{", b"}"),
            Shape::Struct { packed: true, .. } => (b"<{", b"}>"),
            _ => return Err(self.expected_value(ty)),
        };
        open.iter().try_for_each(|&bracket| self.at.expect(bracket))?;
        let first = self.open_members.len();
        let mut index = 0;
        while let Some(member) = self.types.member(ty, index) {
            if index > 0 {
                self.at.expect(b',')?;
            }
            let member = self.member(member.ty)?;
            self.open_members.push(member);
            index += 1;
        }
        close.iter().try_for_each(|&bracket| self.at.expect(bracket))?;
        Ok(Val::Aggregate(self.close_members(first)))
    }

    fn member(&mut self, ty: TypeId) -> Result<Operand> {
        let start = self.at;
        if self.ty()? != ty {
            return Err(start.expected(&format!("a member of type `{}`", self.types.name(ty))));
        }
        Ok(Operand { ty, value: self.constant(ty)? })
    }

    fn splat(&mut self, ty: TypeId) -> Result<Val> {
        let Some(len) = self.types.lanes(ty) else { refuse!("`splat` makes a vector") };
        self.at.expect(b'(')?;
        let lane = self.member(self.types.lane(ty))?;
        self.at.expect(b')')?;
        Ok(Val::Aggregate(self.body.add_members(std::iter::repeat_n(lane, len as usize))))
    }

    fn close_members(&mut self, first: usize) -> Span {
        self.body.add_members(self.open_members.drain(first..))
    }

    fn expression(&mut self, expected: TypeId) -> Result<Val> {
        let start = self.at;
        let word = self.at.word();
        self.skip_flags()?;
        let mut opcode = match word {
            b"getelementptr" => Opcode::GetElementPtr { source: TypeId::VOID },
            b"icmp" => Opcode::Icmp(self.int_condition()?),
            b"fcmp" => Opcode::Fcmp(self.float_condition()?),
            b"select" => Opcode::Select,
            b"extractelement" | b"insertelement" | b"shufflevector" | b"ptrauth" => {
                return Err(start.unsupported("constant expression"));
            }
            _ => binary_op(word).or(cast_kind(word).map(Opcode::Cast)).ok_or_else(|| {
                self.at = start;
                self.expected_value(expected)
            })?,
        };
        self.at.expect(b'(')?;
        if let Opcode::GetElementPtr { source } = &mut opcode {
            *source = self.ty()?;
            self.at.expect(b',')?;
        }
        let first = self.open_members.len();
        loop {
            self.at.eat_word(b"inrange");
            let operand = self.typed_constant()?;
            self.types.check_first_class(operand.ty)?;
            self.open_members.push(operand);
            if !self.at.eat(b',') {
                break;
            }
        }
        let operands = self.close_members(first);
        let ty = match (opcode, operands.of(&self.body.members)) {
            (Opcode::Cast(_), [_]) => self.at.expect_word(b"to").and_then(|()| self.value_type())?,
            (_, operands) if let Some(ty) = self.types.of_expression(opcode, operands)? => ty,
            _ => refuse!("`{}` cannot take these operands", start.token()),
        };
        self.at.expect(b')')?;
        if ty != expected {
            refuse!("expected `{}`, but this gives `{}`", self.types.name(expected), self.types.name(ty));
        }
        Ok(self.body.add_expression(opcode, ty, operands, start.position()))
    }

    fn skip_flags(&mut self) -> Result<()> {
        self.flags();
        if self.at.eat_word(b"inrange") {
            self.at.skip_tree()?;
        }
        Ok(())
    }
}
