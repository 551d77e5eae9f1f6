//! Arguments that a callee finds in memory: copies of structs, and variable arguments.
//!
//! Front ends expand `va_arg` into code that knows the System V layout, so the interpreter must make that layout.

use super::memory::Origin;
use super::{Datum, Memory, Stop};
use crate::{AbiParam, Passing, Type};

/// Where the integer registers end in the register save area, and where the vector registers do.
const AREA_ENDS: [u32; 2] = [48, 176];

/// Lays out the arguments after the first `fixed`, and gives the bytes of a `va_list` for them.
pub(super) fn va_list(params: &[AbiParam], args: &[Datum], fixed: usize, memory: &mut Memory) -> Result<Vec<u8>, Stop> {
    let area = memory.allocate(AREA_ENDS[1].into(), Origin::Stack)?;
    let mut next = [0, AREA_ENDS[0]];
    let mut first_variable = next;
    let mut on_stack = Vec::new();
    let mut follows_spilled_half = false;
    for (index, (&param, &arg)) in params.iter().zip(args).enumerate() {
        let (class, size) = match (param.passing, param.ty) {
            (Passing::ByValue { .. }, _) | (Passing::Pair, Type::V128) | (_, Type::F80 | Type::V256) => {
                (0, AREA_ENDS[1])
            }
            (_, ty) if ty.is_float() || ty.is_vector() => (1, 16),
            (_, ty) => (0, ty.bytes().max(8)),
        };
        let is_half = param.passing == Passing::Pair;
        let fits = !follows_spilled_half && next[class] + (size << u32::from(is_half)) <= AREA_ENDS[class];
        follows_spilled_half = is_half && !fits;
        if fits {
            memory.store_value(area + u64::from(next[class]), param.ty, arg)?;
            next[class] += size;
        }
        if index < fixed {
            first_variable = next;
        } else if !fits {
            on_stack.push((param, arg));
        }
    }
    let [integers, floats] = first_variable.map(u32::to_le_bytes);
    Ok([&integers[..], &floats, &spill(&on_stack, memory)?.to_le_bytes(), &area.to_le_bytes()].concat())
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
