//! Arguments that a callee finds in memory: copies of structs, and variable arguments.
//!
//! Front ends expand `va_arg` into code that knows the System V layout, so the interpreter must make that layout.

use super::memory::Origin;
use super::{Datum, Memory, Stop};
use crate::c::va_layout::{GENERAL_END, GENERAL_STEP, VECTOR_END, VECTOR_STEP};
use crate::{AbiParam, Passing, Type};
use std::ops::Range;

/// Lays out the arguments after the first `fixed`, and gives the bytes of a `va_list` for them.
pub(super) fn va_list(params: &[AbiParam], args: &[Datum], fixed: usize, memory: &mut Memory) -> Result<Vec<u8>, Stop> {
    let area = memory.allocate(VECTOR_END.into(), Origin::Stack)?;
    let (mut general, mut vector) = (0..GENERAL_END, GENERAL_END..VECTOR_END);
    let mut first_variable = [general.start, vector.start];
    let mut on_stack = Vec::new();
    let mut follows_spilled_half = false;
    for (index, (&param, &arg)) in params.iter().zip(args).enumerate() {
        let is_half = param.passing == Passing::Pair;
        let offset = match (param.passing, param.ty) {
            _ if follows_spilled_half => None,
            (Passing::ByValue { .. }, _) | (Passing::Pair, Type::V128) | (_, Type::F80 | Type::V256) => None,
            (_, ty) if ty.is_float() || ty.is_vector() => take(&mut vector, VECTOR_STEP),
            // Both halves of a pair go in registers, or neither does.
            _ if is_half && general.start + 2 * GENERAL_STEP > general.end => None,
            (_, ty) => take(&mut general, ty.bytes().max(GENERAL_STEP)),
        };
        follows_spilled_half = is_half && offset.is_none();
        if let Some(offset) = offset {
            memory.store_value(area + u64::from(offset), param.ty, arg)?;
        }
        if index < fixed {
            first_variable = [general.start, vector.start];
        } else if offset.is_none() {
            on_stack.push((param, arg));
        }
    }
    let [integers, floats] = first_variable.map(u32::to_le_bytes);
    Ok([&integers[..], &floats, &spill(&on_stack, memory)?.to_le_bytes(), &area.to_le_bytes()].concat())
}

/// Takes bytes from the start of what is `free` in the area of saved registers, and gives their offset.
fn take(free: &mut Range<u32>, size: u32) -> Option<u32> {
    let end = free.start + size;
    (end <= free.end).then(|| std::mem::replace(&mut free.start, end))
}

/// Lays arguments out in a new object as on the stack, and gives its address.
pub(super) fn spill(args: &[(AbiParam, Datum)], memory: &mut Memory) -> Result<u64, Stop> {
    let mut end = 0u64;
    let place = |(param, _): &(AbiParam, Datum)| {
        let natural = param.ty.bytes().next_power_of_two();
        let (size, align) = match param.passing {
            Passing::ByValue { size, align } => (size, align),
            Passing::Pair => (natural, 2 * natural),
            _ => (natural.max(8), natural),
        };
        let offset = end.next_multiple_of(align.max(8).into());
        end = offset + u64::from(size);
        offset
    };
    let offsets: Vec<u64> = args.iter().map(place).collect();
    let base = memory.allocate(end, Origin::Stack)?;
    for (&(param, arg), offset) in args.iter().zip(offsets) {
        match param.passing {
            Passing::ByValue { size, .. } => {
                memory.copy(base + offset, arg.defined("an address")? as u64, size.into())?
            }
            _ => memory.store_value(base + offset, param.ty, arg)?,
        }
    }
    Ok(base)
}
