//! Integer and floating-point literals.

use super::Parser;
use crate::error::Result;
use crate::records::{TypeId, Val};
use smallvec::{SmallVec, smallvec};

impl Parser<'_> {
    #[inline]
    pub(super) fn number(&mut self, ty: TypeId) -> Result<Val> {
        let negative = self.at.peek() == b'-';
        match self.at.peek_digits(negative.into()) {
            Some((value, len)) if ty.is_int() => {
                self.at.advance(usize::from(negative) + len);
                Ok(Val::Int(if negative { -(value as i64) } else { value as i64 }))
            }
            _ => self.rarer_number(ty),
        }
    }

    fn rarer_number(&mut self, ty: TypeId) -> Result<Val> {
        let rest = self.at.rest();
        let in_number = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
        let literal = &rest[..rest.iter().take_while(|byte| in_number(byte)).count()];
        let value = match str::from_utf8(literal) {
            Ok(literal) if ty.is_any_float() => float_bits(literal, ty).map(|bits| self.body.add_wide(bits)),
            Ok(literal) if ty.is_int() => limbs(literal, 2).map(|limbs| self.body.add_wide(join(limbs[1], limbs[0]))),
            Ok(literal) if self.types.is_wide_int(ty) => limbs(literal, self.types[ty].parts as usize)
                .map(|limbs| self.body.add_limbs(&self.types, ty, limbs.into_iter().map(u64::cast_signed))),
            _ => None,
        };
        let value = value.ok_or_else(|| self.expected_value(ty))?;
        self.at.advance(literal.len());
        Ok(value)
    }
}

fn join(high: u64, low: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

/// The low `count` limbs of an integer in two's complement, lowest first.
fn limbs(literal: &str, count: usize) -> Option<SmallVec<[u64; 4]>> {
    let (digits, radix) =
        literal.strip_prefix("u0x").map_or((literal.strip_prefix('-').unwrap_or(literal), 10), |hex| (hex, 16));
    if digits.is_empty() || digits.len() > 20 * count {
        return None;
    }
    let mut limbs: SmallVec<[u64; 4]> = smallvec![0; count];
    for digit in digits.chars() {
        let mut carry = u64::from(digit.to_digit(radix)?);
        limbs.iter_mut().for_each(|limb| (*limb, carry) = limb.carrying_mul(radix.into(), carry));
    }
    if literal.starts_with('-') {
        let mut borrow = false;
        limbs.iter_mut().for_each(|limb| (*limb, borrow) = 0u64.borrowing_sub(*limb, borrow));
    }
    Some(limbs)
}

/// A literal without a format letter is a double, which a narrower type must hold exactly.
fn float_bits(literal: &str, ty: TypeId) -> Option<u128> {
    let hex = |digits: &str, most: usize| u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= most);
    let double = match (literal.split_at_checked(3), ty) {
        (Some(("0xH", digits)), TypeId::HALF) | (Some(("0xR", digits)), TypeId::BFLOAT) => return hex(digits, 4),
        (Some(("0xK", digits)), TypeId::X86_FP80) if digits.len() == 20 => return hex(digits, 20),
        // The low half comes first.
        (Some(("0xL", digits)), TypeId::FP128) if digits.len() == 32 => return Some(hex(digits, 32)?.rotate_left(64)),
        _ if literal.starts_with("0x") => hex(&literal[2..], 16)? as u64,
        _ if literal.contains('.') => literal.parse::<f64>().ok()?.to_bits(),
        _ => return None,
    };
    match ty {
        TypeId::DOUBLE => Some(double.into()),
        TypeId::FLOAT => narrow_exactly(double, 8, 23),
        TypeId::HALF => narrow_exactly(double, 5, 10),
        TypeId::BFLOAT => narrow_exactly(double, 8, 7),
        _ => None,
    }
}

/// The bits of a double in a narrower IEEE format, unless some are lost. A NaN keeps its payload.
fn narrow_exactly(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u128> {
    let (sign, exponent, fraction) = (double >> 63, (double >> 52 & 0x7ff) as i32, double & ((1 << 52) - 1));
    let infinite = (1 << exponent_bits) - 1;
    let dropped = 52 - fraction_bits;
    let (exponent, fraction, dropped) = match exponent - 1023 + infinite / 2 {
        _ if exponent == 0x7ff => (infinite, fraction, dropped),
        _ if exponent == 0 && fraction == 0 => (0, 0, 0),
        rebiased if rebiased >= infinite => return None,
        rebiased @ 1.. => (rebiased, fraction, dropped),
        subnormal => (0, fraction | 1 << 52, dropped + (1 - subnormal) as u32),
    };
    let bits = (sign << exponent_bits | exponent as u64) << fraction_bits | fraction.checked_shr(dropped)?;
    (fraction.trailing_zeros() >= dropped).then_some(bits.into())
}
