//! Floating-point arithmetic, in software so that it is the same on every host.
//!
//! The sign and payload of a NaN that arithmetic produces are unspecified. These functions follow SSE: the first NaN
//! operand is passed on, and an invalid operation gives the negative quiet NaN.

use super::Outcome;
use crate::{Inst, Op, Type};
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};
use std::cmp::Ordering;

/// Evaluates `$body` with `$format` standing for the format of the float type `$ty`.
macro_rules! with_format {
    ($ty:expr, $format:ident => $body:expr) => {
        with_format!($ty, $format => $body; F16 Half, F32 Single, F64 Double, F80 X87DoubleExtended, F128 Quad)
    };
    ($ty:expr, $format:ident => $body:expr; $($variant:ident $concrete:ty),*) => {
        match $ty {
            $(Type::$variant => {
                type $format = $concrete;
                $body
            })*
            _ => Outcome::Unknown,
        }
    };
}

pub(super) fn eval(inst: &Inst, operand_ty: Type, operands: &[u128]) -> Outcome {
    let sign = 1 << (operand_ty.bits().clamp(1, 128) - 1);
    match (inst.op, operands) {
        (Op::FNeg, &[a]) => Outcome::Bits(a ^ sign),
        (Op::FAbs, &[a]) => Outcome::Bits(a & !sign),
        (Op::FCopysign, &[a, b]) => Outcome::Bits(a & !sign | b & sign),
        (Op::SToF, &[a]) => with_format!(inst.ty, F => bits_of(F::from_i128(operand_ty.signed(a)).value)),
        (Op::UToF, &[a]) => with_format!(inst.ty, F => bits_of(F::from_u128(a).value)),
        (Op::FConvert, &[a]) => with_format!(operand_ty, From => with_format!(inst.ty, To => {
            bits_of::<To>(From::from_bits(a).convert(&mut false).value)
        })),
        (_, &[a]) => with_format!(operand_ty, F => unary(inst, F::from_bits(a))),
        (_, &[a, b]) => with_format!(operand_ty, F => binary(inst, F::from_bits(a), F::from_bits(b))),
        _ => Outcome::Unknown,
    }
}

fn bits_of<F: Float>(value: F) -> Outcome {
    Outcome::Bits(value.to_bits())
}

fn unary<F: Float>(inst: &Inst, a: F) -> Outcome {
    let result = match inst.op {
        Op::FToS | Op::FToU => return to_int(inst, a),
        Op::FSqrt => sqrt(a),
        Op::FFloor => a.round_to_integral(Round::TowardNegative).value,
        Op::FCeil => a.round_to_integral(Round::TowardPositive).value,
        Op::VNearest => a.round_to_integral(Round::NearestTiesToEven).value,
        Op::FTrunc => a.round_to_integral(Round::TowardZero).value,
        _ => return Outcome::Unknown,
    };
    bits_of(settle_nan(result, &[a]))
}

fn binary<F: Float>(inst: &Inst, a: F, b: F) -> Outcome {
    let result = match inst.op {
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::FRem => a.c_fmod(b),
        Op::Fcmp => {
            let outcome = match a.partial_cmp(&b) {
                Some(Ordering::Equal) => 1,
                Some(Ordering::Greater) => 2,
                Some(Ordering::Less) => 4,
                None => 8,
            };
            return Outcome::Bits((inst.float_cond() as u8 & outcome != 0).into());
        }
        _ => return Outcome::Unknown,
    };
    bits_of(settle_nan(result.value, &[a, b]))
}

fn settle_nan<F: Float>(result: F, operands: &[F]) -> F {
    if !result.is_nan() {
        return result;
    }
    let quiet = |nan: &F| F::from_bits(nan.to_bits() | F::NAN.to_bits());
    operands.iter().find(|operand| operand.is_nan()).map_or(-F::NAN, quiet)
}

fn to_int<F: Float>(inst: &Inst, a: F) -> Outcome {
    let width = inst.ty.bits() as usize;
    let result = if inst.op == Op::FToS { a.to_i128(width).map(|int| int as u128) } else { a.to_u128(width) };
    if result.status.contains(Status::INVALID_OP) {
        Outcome::Poison(1 << (width - 1))
    } else {
        Outcome::Bits(result.value & inst.ty.mask())
    }
}

/// The correctly rounded square root, by the schoolbook method on the significand.
fn sqrt<F: Float>(a: F) -> F {
    if a.is_zero() || a.is_pos_infinity() {
        return a;
    } else if a.is_nan() || a.is_negative() {
        return F::NAN;
    }
    // `a` is `4^half` times a number from 1 up to 4, which `radicand` holds with two bits before the point.
    let (precision, half) = (F::PRECISION as i32, a.ilogb().div_euclid(2));
    let mut radicand = a.scalbn(precision - 1 - 2 * half).to_u128(128).value << (127 - precision);
    let (mut root, mut remainder) = (0u128, 0u128);
    for _ in 0..=precision {
        remainder = remainder << 2 | radicand >> 126;
        radicand <<= 2;
        let trial = root << 2 | 1;
        root <<= 1;
        if remainder >= trial {
            remainder -= trial;
            root |= 1;
        }
    }
    let with_sticky_bit = root << 1 | u128::from(remainder != 0);
    F::from_u128(with_sticky_bit).value.scalbn(half - precision - 1)
}
