//! The functions of C's mathematics library that are built in. None of them sets `errno`.

/// Applies the function `$name` to floats of one width, given and returned as bits.
macro_rules! apply {
    ($float:ty, $name:expr, $args:expr) => {{
        let args: Vec<_> = $args.iter().map(|&bits| <$float>::from_bits(bits as _)).collect();
        let result = match ($name, &args[..]) {
            ("sqrt", [x]) => x.sqrt(),
            ("cbrt", [x]) => x.cbrt(),
            ("fabs", [x]) => x.abs(),
            ("floor", [x]) => x.floor(),
            ("ceil", [x]) => x.ceil(),
            ("trunc", [x]) => x.trunc(),
            ("round", [x]) => x.round(),
            ("rint" | "nearbyint", [x]) => x.round_ties_even(),
            ("exp", [x]) => x.exp(),
            ("exp2", [x]) => x.exp2(),
            ("expm1", [x]) => x.exp_m1(),
            ("log", [x]) => x.ln(),
            ("log2", [x]) => x.log2(),
            ("log10", [x]) => x.log10(),
            ("log1p", [x]) => x.ln_1p(),
            ("sin", [x]) => x.sin(),
            ("cos", [x]) => x.cos(),
            ("tan", [x]) => x.tan(),
            ("asin", [x]) => x.asin(),
            ("acos", [x]) => x.acos(),
            ("atan", [x]) => x.atan(),
            ("sinh", [x]) => x.sinh(),
            ("cosh", [x]) => x.cosh(),
            ("tanh", [x]) => x.tanh(),
            ("atan2", &[y, x]) => y.atan2(x),
            ("pow", &[x, y]) => x.powf(y),
            ("hypot", &[x, y]) => x.hypot(y),
            ("fmod", &[x, y]) => x % y,
            // The older names prefer a number to a NaN, and C23's a NaN to a number. For all, -0 is less than 0.
            ("fmin" | "fmax", &[x, y]) if x.is_nan() || y.is_nan() => {
                if x.is_nan() {
                    y
                } else {
                    x
                }
            }
            ("fminimum" | "fmaximum", &[x, y]) if x.is_nan() || y.is_nan() => {
                if x.is_nan() {
                    x
                } else {
                    y
                }
            }
            ("fmin" | "fminimum", &[x, y]) => std::cmp::min_by(x, y, <$float>::total_cmp),
            ("fmax" | "fmaximum", &[x, y]) => std::cmp::max_by(x, y, <$float>::total_cmp),
            ("copysign", &[x, y]) => x.copysign(y),
            ("fma", &[x, y, z]) => x.mul_add(y, z),
            _ => return None,
        };
        Some(result.to_bits().into())
    }};
}

/// The result's bits, if there is such a function with so many arguments.
pub(super) fn call(name: &str, args: &[u64]) -> Option<u64> {
    match name.strip_suffix('f') {
        Some(name) => apply!(f32, name, args),
        None => apply!(f64, name, args),
    }
}

#[cfg(test)]
mod tests {
    use super::call;

    #[test]
    fn the_suffix_gives_the_width() {
        assert_eq!(call("pow", &[2f64.to_bits(), 3f64.to_bits()]), Some(8f64.to_bits()));
        assert_eq!(call("sqrtf", &[9f32.to_bits().into()]), Some(3f32.to_bits().into()));
        assert_eq!((call("sqrt", &[]), call("sqrtl", &[0])), (None, None));
    }

    #[test]
    fn extremes_order_zeros_and_differ_on_nans() {
        let single = |name, args: [f32; 2]| call(name, &args.map(|arg| arg.to_bits().into())).unwrap() as u32;
        let double = |name, args: [f64; 2]| call(name, &args.map(f64::to_bits)).unwrap();
        assert_eq!(single("fminf", [0.0, -0.0]), (-0f32).to_bits());
        assert_eq!(double("fmaximum", [0.0, -0.0]), 0f64.to_bits());
        assert_eq!(double("fmax", [f64::NAN, 1.0]), 1f64.to_bits());
        assert_eq!(single("fminimumf", [1.0, f32::NAN]), f32::NAN.to_bits());
    }
}
