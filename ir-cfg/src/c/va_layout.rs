//! The layout of a System V `va_list`, and of the area where a variadic function saves its argument registers.

use super::classify::Registers;

pub const SIZE: u32 = 24;

/// The field that says where in the area the next general register is.
pub const GENERAL_OFFSET: i32 = 0;
/// The field that says where in the area the next vector register is.
pub const VECTOR_OFFSET: i32 = 4;
/// The field that points to the next argument on the stack.
pub const STACK: i32 = 8;
/// The field that points to the area.
pub const SAVED_REGISTERS: i32 = 16;

/// The room that a register takes in the area.
pub const GENERAL_STEP: u32 = 8;
pub const VECTOR_STEP: u32 = 16;

/// The area holds the general registers up to here, and then the vector registers.
pub const GENERAL_END: u32 = Registers::ARGUMENTS.general * GENERAL_STEP;
pub const VECTOR_END: u32 = GENERAL_END + Registers::ARGUMENTS.vector * VECTOR_STEP;
