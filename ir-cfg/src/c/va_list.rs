//! Reads variable arguments: section 3.5.7 of the System V ABI for x86-64.

use super::classify::{self, Piece, Registers};
use super::types::CType;
use super::va_layout::*;
use crate::{Emit, Flags, Inst, IntCond, Op, Type, Value};

const PLAIN: Flags = Flags::empty();

/// The address of a `va_list`. That is also how C passes one, as to `vprintf`.
#[derive(Clone, Copy, Debug)]
pub struct VaList(pub Value);

impl VaList {
    /// `va_start`, in a variadic function.
    pub fn start(b: &mut impl Emit) -> VaList {
        let list = b.stack_slot(SIZE, 8);
        b.emit(Inst::new(Op::VaStart, Type::Void, &[list]));
        VaList(list)
    }

    /// `va_copy`.
    pub fn copy(self, b: &mut impl Emit) -> VaList {
        let list = b.stack_slot(SIZE, 8);
        b.copy_memory(list, self.0, SIZE.into());
        VaList(list)
    }

    /// `va_arg`. A type that C promotes is read as the wider one and narrowed again. It adds no block or region.
    pub fn next(self, b: &mut impl Emit, ty: &CType) -> Value {
        if let (Some(wide), Some(narrow)) = (ty.promoted(), ty.scalar()) {
            let value = self.next(b, &wide);
            return b.cast(if narrow.is_float() { Op::FConvert } else { Op::Trunc }, narrow, value);
        }
        let stack = b.load(Type::Ptr, self.0, STACK, PLAIN);
        let on_stack = align_up(b, stack, ty.align());
        let past = b.ptr_offset(on_stack, u64::from(ty.frame_size()).next_multiple_of(8) as i64);
        let copy = ty.slot(b);
        let rest = match classify::as_argument(ty) {
            Some(pieces) => {
                let in_registers = self.copy_pieces(b, &pieces, on_stack, copy);
                b.select(in_registers, stack, past)
            }
            None => {
                b.copy_memory(copy, on_stack, ty.size());
                past
            }
        };
        b.store(self.0, STACK, rest, PLAIN);
        ty.scalar().map_or(copy, |scalar| b.load(scalar, copy, 0, PLAIN))
    }

    /// Copies a value from the saved registers if all of it is there, and else from the stack. Says which.
    fn copy_pieces(self, b: &mut impl Emit, pieces: &[Piece], on_stack: Value, copy: Value) -> Value {
        let Registers { general, vector } = Registers::of(pieces);
        let mut fits = b.dfg_mut().bool(true);
        let banks =
            [(GENERAL_OFFSET, general * GENERAL_STEP, GENERAL_END), (VECTOR_OFFSET, vector * VECTOR_STEP, VECTOR_END)];
        for (field, bytes, end) in banks.into_iter().filter(|&(_, bytes, _)| bytes > 0) {
            let offset = b.load(Type::I32, self.0, field, PLAIN);
            let has_room = b.icmp_imm(IntCond::Ule, offset, (end - bytes).into());
            fits = b.binary(Op::And, fits, has_room);
        }
        let saved = b.load(Type::Ptr, self.0, SAVED_REGISTERS, PLAIN);
        for piece in pieces {
            let (field, step) =
                if piece.ty == Type::I64 { (GENERAL_OFFSET, GENERAL_STEP) } else { (VECTOR_OFFSET, VECTOR_STEP) };
            let offset = b.load(Type::I32, self.0, field, PLAIN);
            let next = b.binary_imm(Op::Add, offset, step.into());
            let next = b.select(fits, next, offset);
            b.store(self.0, field, next, PLAIN);

            let offset = b.cast(Op::ZExt, Type::I64, offset);
            let places = [b.binary(Op::PtrAdd, saved, offset), b.ptr_offset(on_stack, piece.offset.into())];
            let address = b.select(fits, places[0], places[1]);
            let value = b.load(piece.ty, address, 0, PLAIN);
            b.store(copy, piece.offset, value, PLAIN);
        }
        fits
    }
}

/// The next argument on the stack is already aligned to 8.
fn align_up(b: &mut impl Emit, address: Value, align: u32) -> Value {
    if align <= 8 {
        return address;
    }
    let (zero, bits) = (b.int(Type::I64, 0), b.bitcast(Type::I64, address));
    let negated = b.binary(Op::Sub, zero, bits);
    let padding = b.binary_imm(Op::And, negated, i64::from(align) - 1);
    b.binary(Op::PtrAdd, address, padding)
}
