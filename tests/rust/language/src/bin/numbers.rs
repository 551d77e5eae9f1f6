//! Arithmetic of every type, at the edges of its range.

use std::fmt::Debug;
use std::hash::{DefaultHasher, Hasher};
use std::hint::black_box;

/// Prints one checksum for all the results.
#[inline(never)]
fn show(what: &str, results: &mut dyn Iterator<Item = String>) {
    let mut sum = DefaultHasher::new();
    results.for_each(|result| sum.write(result.as_bytes()));
    println!("{what}: {:016x}", sum.finish());
}

fn text(values: &[&dyn Debug]) -> String {
    format!("{values:?}")
}

macro_rules! pairs {
    ($name:expr, $values:expr, |$a:ident, $b:ident| $($result:expr),*) => {
        let values = black_box($values);
        show($name, &mut values.iter().flat_map(|&$a| values.iter().map(move |&$b| text(&[$(&$result),*]))))
    };
}

macro_rules! integers {
    ($($ty:ident)*) => {$({
        let edges = [0, 1, 2, 7, 100, $ty::MAX, $ty::MAX - 1, $ty::MAX / 3, $ty::MIN, $ty::MIN + 1, !0, !5, 1 << ($ty::BITS / 2)];
        pairs!(concat!(stringify!($ty), " overflow"), edges, |a, b|
            a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.checked_div(b), a.checked_rem_euclid(b),
            a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.checked_pow(b as u32 % 5), a.abs_diff(b));
        pairs!(concat!(stringify!($ty), " bits"), edges, |a, b|
            a.cmp(&b), a.min(b), a.midpoint(b), a.rotate_left(b as u32), a.rotate_right(b as u32), a.wrapping_shl(b as u32),
            a.unbounded_shr(b as u32), a.leading_zeros(), a.trailing_ones(), a.count_ones(), a.swap_bytes(),
            a.reverse_bits(), a.checked_ilog10(), a as f32, a as f64, a as u8 as char);
    })*};
}

macro_rules! floats {
    ($($ty:ident)*) => {$({
        let edges = [0.0, -0.0, 0.5, -1.5, 2.5, 255.9, -129.0, 3e9, 1e19, -1e30, 3e38, 1e-40, $ty::INFINITY, -$ty::INFINITY, $ty::NAN];
        // Of two zeros, `min` and `max` may give either.
        pairs!(concat!(stringify!($ty), " arithmetic"), edges, |a, b|
            a % b, a.min(b) + 0.0, a.max(b) + 0.0, a.copysign(b), a.mul_add(b, 1.0), a.partial_cmp(&b), a.total_cmp(&b),
            a.abs().powf(b), a.div_euclid(b), a.clamp(-1.0, 1.0));
        pairs!(concat!(stringify!($ty), " conversions"), edges, |a, _b|
            a as u8, a as i8, a as u16, a as i16, a as u32, a as i32, a as u64, a as i64, a as u128, a as i128,
            a.round(), a.round_ties_even(), a.floor(), a.ceil(), a.trunc(), a.sqrt(), a.powi(black_box(3)), a.exp2(),
            a.ln(), a.sin_cos(), a.classify());
    })*};
}

fn main() {
    integers!(u8 i8 u16 i16 u32 i32 u64 i64 u128 i128);
    floats!(f32 f64);
    pairs!(
        "carries",
        [0, 1, u64::MAX, 1 << 63],
        |a, b| a.carrying_add(b, true),
        a.borrowing_sub(b, true),
        a.carrying_mul(b, a)
    );
    pairs!("wide carries", [3, u128::MAX, 1 << 100], |a, b| a.carrying_mul_add(b, a, b), a.isqrt());
    // These cross calls as integers of odd widths.
    pairs!("small arrays", [[1u8, 2, 3], [1, 2, 4], [255; 3]], |a, b| a == b, a < b, black_box([a, b]) == [b, a]);
}
