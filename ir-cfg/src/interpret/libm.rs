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
            ("fmin", &[x, y]) => x.min(y),
            ("fmax", &[x, y]) => x.max(y),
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
}
