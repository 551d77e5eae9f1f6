//! `va_arg` and `va_copy`. As in LLVM, the convention of the function that has them says what a `va_list` is.
//!
//! In `win64cc` it is a pointer to the next argument. System V's has the four fields below.

use crate::error::{Result, refuse};
use crate::records::{Operand, TypeId};
use crate::translate::Translator;
use rivus_ir_cfg::{CallingConvention, Emit, Flags, Inst, IntCond, Op, Type, Value, Values};

/// The offset in the save area of the next general register, and of the next vector register.
const NEXT_GENERAL: i32 = 0;
const NEXT_VECTOR: i32 = 4;
/// A pointer to the next argument on the stack.
const OVERFLOW_AREA: i32 = 8;
/// A pointer to the saved registers: six general ones, then eight vectors.
const SAVE_AREA: i32 = 16;
const LIST_SIZE: i64 = 24;

const END_OF_GENERAL: i64 = 6 * WORD;
const END_OF_VECTOR: i64 = END_OF_GENERAL + 8 * VECTOR;
const WORD: i64 = 8;
const VECTOR: i64 = 16;

impl Translator<'_> {
    /// Takes the next argument, if it is of a type that one register holds.
    pub fn va_arg(&mut self, ty: TypeId, list: &Operand) -> Result<Value> {
        if !(ty == TypeId::DOUBLE || ty.is_pointer() || ty.is_int() && ty.bits() <= 64) {
            refuse!("unsupported `va_arg` of type `{}`", self.types.name(ty));
        }
        let list = self.pointer(list)?;
        let address = match self.traits.convention() {
            CallingConvention::Windows => self.next_windows_argument(list),
            _ => self.next_system_v_argument(list, ty),
        };
        let mut parts = Values::new();
        self.load_parts(address, 0, ty, Flags::empty(), &mut parts);
        Ok(parts[0])
    }

    pub fn va_copy(&mut self, [to, from]: &[Operand; 2]) -> Result<()> {
        let size = if self.traits.convention() == CallingConvention::Windows { WORD } else { LIST_SIZE };
        let operands = [self.scalar(to)?, self.scalar(from)?, self.int(Type::I64, size)];
        self.emit(Inst::new(Op::MemCopy, Type::Void, &operands));
        Ok(())
    }

    /// Steps the list past an argument, and gives its address.
    fn next_windows_argument(&mut self, list: Value) -> Value {
        let address = self.load(Type::Ptr, list, 0, Flags::empty());
        let next = self.ptr_offset(address, WORD);
        self.store(list, 0, next, Flags::empty());
        address
    }

    /// The same, without a branch.
    fn next_system_v_argument(&mut self, list: Value, ty: TypeId) -> Value {
        let (counter, end, step) = match ty {
            TypeId::DOUBLE => (NEXT_VECTOR, END_OF_VECTOR, VECTOR),
            _ => (NEXT_GENERAL, END_OF_GENERAL, WORD),
        };
        let plain = Flags::empty();
        let used = self.load(Type::I32, list, counter, plain);
        let [on_stack, saved] = [OVERFLOW_AREA, SAVE_AREA].map(|field| self.load(Type::Ptr, list, field, plain));
        let in_register = self.icmp_imm(IntCond::Ult, used, end);

        let (more_used, stack_rest) = (self.binary_imm(Op::Add, used, step), self.ptr_offset(on_stack, WORD));
        for (field, if_register, if_stack) in [(counter, more_used, used), (OVERFLOW_AREA, on_stack, stack_rest)] {
            let updated = self.select(in_register, if_register, if_stack);
            self.store(list, field, updated, plain);
        }
        let used = self.cast(Op::ZExt, Type::I64, used);
        let saved = self.binary(Op::PtrAdd, saved, used);
        self.select(in_register, saved, on_stack)
    }
}
