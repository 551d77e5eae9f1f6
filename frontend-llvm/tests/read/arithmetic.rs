//! Integer operations at every kind of width, against Rust's arithmetic.

use crate::read;
use rivus_ir_cfg::interpret::run;

const WIDTHS: [u32; 12] = [1, 2, 7, 8, 13, 24, 32, 48, 64, 65, 96, 128];

/// Integers of one width, held with their spare bits zero.
#[derive(Clone, Copy)]
struct Width(u32);

impl Width {
    fn mask(self) -> u128 {
        u128::MAX >> (128 - self.0)
    }

    fn signed(self, bits: u128) -> i128 {
        (bits << (128 - self.0)) as i128 >> (128 - self.0)
    }

    fn clamp(self, value: i128) -> i128 {
        let greatest = (self.mask() >> 1) as i128;
        value.clamp(!greatest, greatest)
    }

    fn exceeded_by(self, exact: Option<i128>) -> u128 {
        exact.is_none_or(|exact| self.clamp(exact) != exact).into()
    }

    fn exceeded_by_unsigned(self, exact: Option<u128>) -> u128 {
        exact.is_none_or(|exact| exact > self.mask()).into()
    }
}

/// `code` makes `%r` from `%a` and `%b`, all of type `T`. `expected` gives nothing where the result is undefined.
fn check(code: &str, declaration: &str, expected: impl Fn(Width, u128, u128) -> Option<u128>) {
    let mut rng = fastrand::Rng::with_seed(1);
    for width in WIDTHS.map(Width) {
        if code.contains("bswap") && width.0 % 16 != 0 {
            continue;
        }
        let text = format!("define T @f(T %a, T %b) {{\n{code}\nret T %r\n}}\n{declaration}");
        let module = read(&text.replace('T', &format!("i{}", width.0)));
        let mut values = vec![0, 1, 2, 5, u128::MAX, width.mask() >> 1, !(width.mask() >> 1), u128::from(width.0) - 1];
        values.extend([rng.u128(..), rng.u128(..), rng.u128(..) >> (128 - width.0.div_ceil(2))]);
        for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a & width.mask(), b & width.mask()))) {
            if let Some(result) = expected(width, a, b) {
                assert_eq!(
                    run(&module, "f", &[a, b]),
                    Ok(vec![result & width.mask()]),
                    "{code}, i{}: {a}, {b}",
                    width.0
                );
            }
        }
    }
}

fn check_operator(name: &str, expected: impl Fn(Width, u128, u128) -> Option<u128>) {
    check(&format!("%r = {name} T %a, %b"), "", expected);
}

fn check_intrinsic(name: &str, args: &str, expected: impl Fn(Width, u128, u128) -> u128) {
    let params: Vec<_> = args.split(", ").filter_map(|arg| arg.split(' ').next()).collect();
    let declaration = format!("declare T @llvm.{name}.T({})", params.join(", "));
    check(&format!("%r = call T @llvm.{name}.T({args})"), &declaration, |w, a, b| Some(expected(w, a, b)));
}

fn check_overflow(name: &str, expected: impl Fn(Width, u128, u128) -> u128) {
    let callee = format!("{{ T, i1 }} @llvm.{name}.with.overflow.T");
    let code =
        format!("%p = call {callee}(T %a, T %b)\n%o = extractvalue {{ T, i1 }} %p, 1\n%r = select i1 %o, T 1, T 0");
    check(&code, &format!("declare {callee}(T, T)"), |w, a, b| Some(expected(w, a, b)));
}

#[test]
fn literals_of_every_length() {
    for len in 1..=38 {
        let value: i128 = "90817263549081726354908172635490817263"[..len].parse().unwrap();
        for value in [value, -value] {
            let module = read(&format!("define i128 @f() {{ ret i128 {value}}}"));
            assert_eq!(run(&module, "f", &[]), Ok(vec![value as u128]));
        }
    }
}

#[test]
fn operators() {
    let quotient = |w: Width, a, b| w.signed(a).checked_div(w.signed(b)).filter(|&exact| w.clamp(exact) == exact);
    check_operator("add", |_, a, b| Some(a.wrapping_add(b)));
    check_operator("sub", |_, a, b| Some(a.wrapping_sub(b)));
    check_operator("mul", |_, a, b| Some(a.wrapping_mul(b)));
    check_operator("xor", |_, a, b| Some(a ^ b));
    check_operator("udiv", |_, a, b| a.checked_div(b));
    check_operator("urem", |_, a, b| a.checked_rem(b));
    check_operator("sdiv", |w, a, b| quotient(w, a, b).map(|exact| exact as u128));
    check_operator("srem", |w, a, b| quotient(w, a, b).map(|_| (w.signed(a) % w.signed(b)) as u128));
    check_operator("shl", |w, a, b| (b < w.0.into()).then(|| a << b));
    check_operator("lshr", |w, a, b| (b < w.0.into()).then(|| a >> b));
    check_operator("ashr", |w, a, b| (b < w.0.into()).then(|| (w.signed(a) >> b) as u128));
}

#[test]
fn comparisons_casts_and_memory() {
    let compare = |cond| format!("%c = icmp {cond} T %a, %b\n%r = select i1 %c, T 1, T 0");
    check(&compare("slt"), "", |w, a, b| Some((w.signed(a) < w.signed(b)).into()));
    check(&compare("uge"), "", |_, a, b| Some((a >= b).into()));
    check("%w = sext T %a to i200\n%h = lshr i200 %w, 37\n%r = trunc i200 %h to T", "", |w, a, _| {
        Some((w.signed(a) >> 37) as u128)
    });
    check("%s = alloca T\nstore T %a, ptr %s\n%r = load T, ptr %s", "", |_, a, _| Some(a));
    let high_product = "%x = zext T %a to i300\n%y = zext T %b to i300\n%p = mul i300 %x, %y\n%h = lshr i300 %p, 128\n\
        %r = trunc i300 %h to T";
    check(high_product, "", |_, a, b| Some(a.carrying_mul(b, 0).1));
}

#[test]
fn bit_intrinsics() {
    let funnel = |w: Width, high: u128, low: u128, left: u32| high.unbounded_shl(left) | low.unbounded_shr(w.0 - left);
    let count = |w: Width, bits: u128| (bits % u128::from(w.0)) as u32;
    check_intrinsic("ctlz", "T %a, i1 false", |w, a, _| (a.leading_zeros() - (128 - w.0)).into());
    check_intrinsic("cttz", "T %a, i1 false", |w, a, _| a.trailing_zeros().min(w.0).into());
    check_intrinsic("ctpop", "T %a", |_, a, _| a.count_ones().into());
    check_intrinsic("bswap", "T %a", |w, a, _| a.swap_bytes() >> (128 - w.0));
    check_intrinsic("bitreverse", "T %a", |w, a, _| a.reverse_bits() >> (128 - w.0));
    check_intrinsic("fshl", "T %a, T %a, T %b", |w, a, b| funnel(w, a, a, count(w, b)));
    check_intrinsic("fshl", "T %a, T %b, T %b", |w, a, b| funnel(w, a, b, count(w, b)));
    check_intrinsic("fshr", "T %a, T %b, T %a", |w, a, b| funnel(w, a, b, w.0 - count(w, a)));
    check_intrinsic("fshr", "T %a, T %b, T 1", |w, a, b| funnel(w, a, b, w.0 - count(w, 1)));
}

#[test]
fn range_intrinsics() {
    let pair = "T %a, T %b";
    check_intrinsic("smin", pair, |w, a, b| w.signed(a).min(w.signed(b)) as u128);
    check_intrinsic("umax", pair, |_, a, b| a.max(b));
    check_intrinsic("scmp", pair, |w, a, b| w.signed(a).cmp(&w.signed(b)) as i128 as u128);
    check_intrinsic("abs", "T %a, i1 false", |w, a, _| w.signed(a).unsigned_abs());
    check_intrinsic("sadd.sat", pair, |w, a, b| w.clamp(w.signed(a).saturating_add(w.signed(b))) as u128);
    check_intrinsic("ssub.sat", pair, |w, a, b| w.clamp(w.signed(a).saturating_sub(w.signed(b))) as u128);
    check_intrinsic("uadd.sat", pair, |w, a, b| a.saturating_add(b).min(w.mask()));
    check_intrinsic("usub.sat", pair, |_, a, b| a.saturating_sub(b));
    check_overflow("sadd", |w, a, b| w.exceeded_by(w.signed(a).checked_add(w.signed(b))));
    check_overflow("ssub", |w, a, b| w.exceeded_by(w.signed(a).checked_sub(w.signed(b))));
    check_overflow("smul", |w, a, b| w.exceeded_by(w.signed(a).checked_mul(w.signed(b))));
    check_overflow("uadd", |w, a, b| w.exceeded_by_unsigned(a.checked_add(b)));
    check_overflow("usub", |w, a, b| w.exceeded_by_unsigned(a.checked_sub(b)));
    check_overflow("umul", |w, a, b| w.exceeded_by_unsigned(a.checked_mul(b)));
}

#[test]
fn float_classes() {
    // For each format: a signalling and a quiet NaN, then zero, the greatest subnormal, the least normal and infinity.
    let formats: [(&str, u32, [u128; 6]); 2] = [
        ("float", 31, [0x7fbf_ffff, 0x7fc0_0000, 0, 0x7f_ffff, 0x80_0000, 0x7f80_0000]),
        ("x86_fp80", 79, [0xffff << 63 | 1, 0x1_ffff << 62, 0, (1 << 63) - 1, 3 << 63, 0xffff << 63]),
    ];
    for (ty, sign, examples) in formats {
        for classes in (0..10).map(|class| 1 << class).chain([0, 3, 0x1f8, 0x204, 0x3ff, 0x155]) {
            let callee = "i1 @llvm.is.fpclass.f32";
            let body = format!("%r = call {callee}({ty} %x, i32 {classes})\nret i1 %r");
            let module = read(&format!("declare {callee}({ty}, i32)\ndefine i1 @f({ty} %x) {{\n{body}\n}}"));
            for (bits, (positive, negative)) in
                examples.into_iter().zip([(0, 0), (1, 1), (6, 5), (7, 4), (8, 3), (9, 2)])
            {
                assert_eq!(run(&module, "f", &[bits]), Ok(vec![classes >> positive & 1]), "{ty} {bits:x} {classes:x}");
                assert_eq!(run(&module, "f", &[bits | 1 << sign]), Ok(vec![classes >> negative & 1]), "{ty} -{bits:x}");
            }
        }
    }
}
