//! Rewrites a function so that it uses only what x86-64-v2 has. Instruction selection assumes the result.
//!
//! # What a legal function contains
//!
//! It passes the verifier, and has no value of type `i128` or `v256`. *Word* means `i32` or `i64`.
//!
//! | operations | are left only |
//! |---|---|
//! | `sdiv`, `udiv`, `srem`, `urem`, `smulhi`, `umulhi`, `smul_overflows`, `umul_overflows` | on words |
//! | `clz`, `ctz`, `popcnt`, `bswap` | on words |
//! | `fadd`, `fsub`, `fmul`, `fdiv`, `fneg`, `fabs`, `fsqrt`, `fcmp` | on `f32`, `f64` and `f80` |
//! | `fcopysign`, `ffloor`, `fceil`, `ftrunc` | on `f32` and `f64` |
//! | `fconvert` | among `f32`, `f64` and `f80` |
//! | `stof`, `ftos` | between a word and `f32`, `f64` or `f80` |
//! | `vmul`, `vshl`, `vlshr`, `vashr`, `vabs`, minima and maxima | on the lanes for which SSE has them |
//! | `vicmp` | as `eq`, `sgt` and `slt` |
//! | `vfcmp` | not as `one`, `ueq`, `true` or `false` |
//! | `shuffle` | with a constant pattern, or else with a zero second operand and no index from 16 to 127 |
//! | `atomicrmw` | as `xchg` and `add` |
//! | `frem`, `utof`, `ftou`, `memcopy`, `memmove`, `memset`, `objectsize`, `resume` | never |
//! | `runtimeaddr` | as the callee of a call |
//!
//! Every other operation may appear at any other type that the verifier allows, with constants as any operands.
//! So `f16` and `f128` are only moved: as constants, parameters, arguments and results, and by `load`, `store`,
//! `select`, `freeze`, `opaque` and `bitcast` (`f16` with `i16`, `f128` with `v128`).
//!
//! An `i128` or a `v256` in a signature, the function's own included, has become its two halves. The low one is first,
//! and is marked [`Passing::Pair`](rivus_ir_cfg::Passing::Pair).
//!
//! A `switch` tests a word, and is one jump table: its cases are dense from the first to the last. Selection subtracts
//! the first, and sends what lies outside the table to the default edge.
//!
//! Unused instructions and unreachable blocks may remain; the latter are legal too.

mod atomic;
mod convert;
mod divide;
mod expander;
mod float;
mod integer;
mod memory;
mod pair;
mod split;
mod switch;
mod vector;

use crate::Unsupported;
use rivus_ir_cfg::Function;

/// Makes a function legal, and says whether that changed it.
///
/// Expansion comes first and may make `i128` arithmetic and calls, so that only splitting knows about halves.
pub fn legalize(function: &mut Function) -> Result<bool, Unsupported> {
    let expanded = expander::expand_operations(function);
    let lowered = switch::lower_switches(function);
    let split = split::split_wide_values(function)?;
    Ok(expanded || lowered || split)
}
