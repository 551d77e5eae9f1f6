//! Intrinsics that depend on the layout of frames and tables, or on the processor.

use super::Action;
use crate::error::{Result, refuse};
use crate::records::{Cast, Opcode, Operand, TypeId, Val};
use crate::translate::Translator;
use crate::translate::values::one;
use rivus_ir_cfg::{Emit, Flags, Inst, IntCond, Op, Symbol, Type, Value, Values};

/// How far above a frame pointer the return address is, and the caller's part of the stack.
const RETURN_ADDRESS: i32 = 8;
const CALLER_STACK: i64 = 16;

impl Translator<'_> {
    /// Follows the chain of frame pointers.
    pub(super) fn frame_address(&mut self, depth: &Operand) -> Result<Value> {
        const DEEPEST: u128 = 1024;
        let depth = self.immediate(depth)?;
        if depth > DEEPEST {
            refuse!("unsupported walk of more than {DEEPEST} frames");
        }
        let own = self.emit(Inst::new(Op::FrameAddr, Type::Ptr, &[]));
        Ok((0..depth).fold(own, |frame, _| self.load(Type::Ptr, frame, 0, Flags::VOLATILE)))
    }

    pub(super) fn return_address(&mut self, depth: &Operand) -> Result<Value> {
        self.frame_address(depth).map(|frame| self.load(Type::Ptr, frame, RETURN_ADDRESS, Flags::VOLATILE))
    }

    pub(super) fn caller_stack(&mut self, offset: &Operand) -> Result<Value> {
        let (frame, offset) = (self.emit(Inst::new(Op::FrameAddr, Type::Ptr, &[])), self.int64(offset, true)?);
        let stack = self.ptr_offset(frame, CALLER_STACK);
        Ok(self.binary(Op::PtrAdd, stack, offset))
    }

    /// `__builtin_setjmp`, which has a result, or `__builtin_longjmp`. Their buffer is too small for the C library's
    /// state, so the word that LLVM keeps for itself points to a `jmp_buf` in the frame.
    pub(super) fn nonlocal_jump(&mut self, library: Symbol, buffer: Value, result: TypeId) -> Values {
        const OWN_WORD: i32 = 8;
        const JMP_BUF_ROOM: u32 = 256;
        let function = self.symbol_address(library);
        if result == TypeId::VOID {
            let operands = [function, self.load(Type::Ptr, buffer, OWN_WORD, Flags::empty()), self.int(Type::I32, 1)];
            return self.call_library(&operands, &[], Flags::empty());
        }
        let state = self.temporary(JMP_BUF_ROOM);
        self.store(buffer, OWN_WORD, state, Flags::empty());
        let jumped = self.call_library(&[function, state], &[Type::I32], Flags::RETURNS_TWICE)[0];
        one(self.int_resize(jumped, 32, result.bits(), false))
    }

    pub(super) fn load_relative(&mut self, [table, offset]: &[Operand; 2]) -> Result<Value> {
        let offset = self.int64(offset, true)?;
        // With typed pointers, the table comes in a cast.
        let uncast = self.body.expression_operands(table, Opcode::Cast(Cast::Bitcast)).map_or(table, |cast| &cast[0]);
        if let Val::Global(symbol) = uncast.value
            && self.globals.absolute_tables.contains(symbol)
        {
            let (table, offset) = (self.symbol_address(symbol), self.binary_imm(Op::Shl, offset, 1));
            let entry = self.binary(Op::PtrAdd, table, offset);
            return Ok(self.load(Type::Ptr, entry, 0, Flags::empty()));
        }
        let table = self.scalar(table)?;
        let entry = self.binary(Op::PtrAdd, table, offset);
        let distance = self.load(Type::I32, entry, 0, Flags::empty());
        // In integers, because the result points into another object.
        let (start, distance) = (self.as_integer(table), self.cast(Op::SExt, Type::I64, distance));
        let address = self.binary(Op::Add, start, distance);
        Ok(self.bitcast(Type::Ptr, address))
    }

    /// `bzhi` and `bextr`, whose positions are bytes and may lie beyond the value.
    pub(super) fn extract_bits(&mut self, action: Action, [value, control]: &[Operand; 2]) -> Result<Value> {
        let (mut value, mut control) = (self.scalar(value)?, self.scalar(control)?);
        let ty = self.dfg().ty(value);
        let shift = |t: &mut Self, op, value, control| {
            let count = t.binary_imm(Op::And, control, 0xff);
            let (fits, shifted) = (t.icmp_imm(IntCond::Ult, count, ty.bits().into()), t.binary(op, value, count));
            let zero = t.int(ty, 0);
            t.select(fits, shifted, zero)
        };
        if action == Action::BitField {
            value = shift(self, Op::LShr, value, control);
            control = self.binary_imm(Op::LShr, control, 8);
        }
        let unit = self.int(ty, 1);
        let bound = shift(self, Op::Shl, unit, control);
        let mask = self.binary_imm(Op::Sub, bound, 1);
        Ok(self.binary(Op::And, value, mask))
    }

    /// Gives the carry out, then the sum or difference.
    pub(super) fn carrying(&mut self, op: Op, [carry, a, b]: &[Operand; 3]) -> Result<Values> {
        let (carry, a, b) = (self.scalar(carry)?, self.scalar(a)?, self.scalar(b)?);
        let carry = self.icmp_imm(IntCond::Ne, carry, 0);
        let carry = self.cast(Op::ZExt, self.dfg().ty(a), carry);
        let partial = self.binary(op, a, b);
        let whole = self.binary(op, partial, carry);
        let wrapped = if op == Op::Add { IntCond::Ult } else { IntCond::Ugt };
        let (first, second) = (self.icmp(wrapped, partial, a), self.icmp(wrapped, whole, partial));
        let either = self.binary(Op::Or, first, second);
        Ok(Values::from_slice(&[self.cast(Op::ZExt, Type::I8, either), whole]))
    }

    /// `FLT_ROUNDS`, from `fegetround`, which gives the x87's number for the mode in bits 10 and 11.
    pub(super) fn rounding_mode(&mut self, library: Symbol, result: TypeId) -> Value {
        /// C's numbers for rounding to zero, up, down and to nearest, which are the x87's 3, 2, 1 and 0.
        const C_NUMBERS: i64 = 0b00_10_11_01;
        let function = self.symbol_address(library);
        let mode = self.call_library(&[function], &[Type::I32], Flags::READ_ONLY)[0];
        let (numbers, place) = (self.int(Type::I32, C_NUMBERS), self.binary_imm(Op::LShr, mode, 9));
        let shifted = self.binary(Op::LShr, numbers, place);
        let number = self.binary_imm(Op::And, shifted, 3);
        self.int_resize(number, 32, result.bits(), false)
    }
}
