//! Checks records against LLVM's rules and translates them.
//!
//! An LLVM value becomes a list of *parts*, one for each scalar in it: the fields of a struct, the lanes of a vector,
//! the limbs of an integer of more than 128 bits. A scalar is its own only part. Most [`vectors`] are taken
//! apart only for instructions that cannot work on whole registers.
//!
//! [`globals`] declares the module's symbols first. Then [`function`] walks each body, and [`instructions`] hands each
//! instruction to the module for its kind. All of those add methods to one [`Translator`].

mod assembly;
mod calls;
mod control;
mod function;
mod globals;
mod instructions;
mod intrinsics;
mod memory;
mod numbers;
mod values;
mod vectors;

pub use assembly::for_gnu_assembler;
pub use function::{Remainder, Translation, Workspace};
pub use globals::{Globals, Variable};

use crate::error::{Fault, Result};
use crate::records::{Operand, TypeId, Types};
use function::Translator;

/// The operands of an instruction that has a fixed number of them.
#[inline]
fn exactly<const N: usize>(operands: &[Operand]) -> &[Operand; N] {
    operands.try_into().expect("the reader checks the number of operands")
}

/// Refuses a type unless `holds`. `wanted` is what should be there, such as "a pointer".
#[inline]
fn require_type(types: &Types, holds: bool, wanted: &str, found: TypeId) -> Result<()> {
    if holds { Ok(()) } else { Err(wrong_type(types, wanted, found)) }
}

#[cold]
fn wrong_type(types: &Types, wanted: &str, found: TypeId) -> Fault {
    Fault::new(format_args!("expected {wanted}, found `{}`", types.name(found)))
}

#[inline]
fn require_same(types: &Types, expected: TypeId, found: TypeId) -> Result<()> {
    if expected == found { Ok(()) } else { Err(wrong_type(types, &format!("`{}`", types.name(expected)), found)) }
}
