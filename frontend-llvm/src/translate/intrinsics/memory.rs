//! `memcpy`, `memmove` and `memset`.

use crate::error::Result;
use crate::records::{Operand, TypeId};
use crate::translate::{Translator, require_type};
use rivus_ir_cfg::{Emit, Flags, Inst, Op, Type, Value};

/// A plain copy or fill of a constant length up to this is compiled to loads and stores.
const SHORT_LENGTH: usize = 128;

/// Beyond this length, loads and stores would take too much code.
const LONGEST_UNROLLED: usize = 1024;

impl Translator<'_> {
    pub(super) fn copy_or_fill(&mut self, op: Op, [to, from, length, is_volatile]: &[Operand; 4]) -> Result<()> {
        let operands = [self.accessed(to)?, self.source_of(op, from)?, self.int64(length, false)?];
        let flags = if self.is_set(is_volatile)? { Flags::VOLATILE } else { Flags::empty() };
        self.emit(Inst::new(op, Type::Void, &operands).with_flags(flags));
        Ok(())
    }

    /// C libraries are written with these, so they must not become calls to one.
    pub(super) fn copy_or_fill_inline(&mut self, op: Op, args: &[Operand; 4]) -> Result<()> {
        let [to, from, length, is_volatile] = args;
        let length = match self.body.number(length) {
            Some(length) if length <= LONGEST_UNROLLED as u128 && !self.is_set(is_volatile)? => length as usize,
            _ => return self.string_instruction(op, &args[..3]),
        };
        let (to, from) = (self.accessed(to)?, self.source_of(op, from)?);
        for start in (0..length).step_by(SHORT_LENGTH) {
            let from = if op == Op::MemSet { from } else { self.ptr_offset(from, start as i64) };
            let piece = self.int(Type::I64, SHORT_LENGTH.min(length - start) as i64);
            let operands = [self.ptr_offset(to, start as i64), from, piece];
            self.emit(Inst::new(op, Type::Void, &operands));
        }
        Ok(())
    }

    fn string_instruction(&mut self, op: Op, args: &[Operand]) -> Result<()> {
        for arg in args {
            require_type(self.types, arg.ty.is_int() || arg.ty == TypeId::PTR, "a plain pointer", arg.ty)?;
        }
        let (template, constraints) = match op {
            Op::MemSet => ("rep stosb", "{di},{ax},{cx}"),
            _ => ("rep movsb", "{di},{si},{cx}"),
        };
        self.own_assembly(template, constraints, TypeId::VOID, args).map(drop)
    }

    /// The byte to fill with, or the address to copy from.
    fn source_of(&mut self, op: Op, operand: &Operand) -> Result<Value> {
        match op {
            Op::MemSet => self.scalar(operand).map(|byte| self.int_resize(byte, operand.ty.bits(), 8, false)),
            _ => self.accessed(operand),
        }
    }
}
