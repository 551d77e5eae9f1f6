//! The arithmetic of operations against the host's.

use fastrand::Rng;
use rivus_ir_cfg::generate::interesting_bits;
use rivus_ir_cfg::{Flags, FloatCond, Inst, Op, Outcome, Type, eval};

fn apply(op: Op, flags: Flags, ty: Type, operand_ty: Type, operands: &[u128]) -> Outcome {
    eval(&Inst::new(op, ty, &[]).with_flags(flags), operand_ty, operands)
}

macro_rules! integer_test {
    ($name:ident, $ty:expr, $unsigned:ty, $signed:ty) => {
        #[test]
        fn $name() {
            let mut rng = Rng::with_seed(1);
            for _ in 0..5000 {
                let operands = [(); 2].map(|()| interesting_bits(&mut rng, $ty));
                let ([a, b], [x, y]) = (operands.map(|bits| bits as $unsigned), operands.map(|bits| bits as $signed));
                let count = b as u32 % $ty.bits();
                let check = |op: Op, flags, expected: Option<$unsigned>| {
                    let found = match apply(op, flags, $ty, $ty, &operands[..op.arity()]) {
                        Outcome::Bits(bits) => Some(bits),
                        _ => None,
                    };
                    assert_eq!(found, expected.map(u128::from), "{op} {flags:?} {x}, {y}");
                };
                let signed = |result: Option<$signed>| result.map(|result| result as $unsigned);
                let none = Flags::empty();
                check(Op::Add, Flags::NUW, a.checked_add(b));
                check(Op::Add, Flags::NSW, signed(x.checked_add(y)));
                check(Op::Sub, Flags::NUW, a.checked_sub(b));
                check(Op::Sub, Flags::NSW, signed(x.checked_sub(y)));
                check(Op::Mul, none, Some(a.wrapping_mul(b)));
                check(Op::Mul, Flags::NUW, a.checked_mul(b));
                check(Op::Mul, Flags::NSW, signed(x.checked_mul(y)));
                check(Op::UMulHi, none, Some(a.carrying_mul(b, 0).1));
                check(Op::UDiv, Flags::EXACT, a.checked_div(b).filter(|_| a % b == 0));
                check(Op::SDiv, none, signed(x.checked_div(y)));
                check(Op::URem, none, a.checked_rem(b));
                check(Op::SRem, none, signed(x.checked_rem(y)));
                check(Op::Shl, Flags::NUW, (a.leading_zeros() >= count).then(|| a << count));
                check(Op::Shl, Flags::NSW, (x.leading_zeros().max(x.leading_ones()) > count).then(|| a << count));
                check(Op::LShr, Flags::EXACT, (a >> count << count == a).then(|| a >> count));
                check(Op::AShr, none, signed(Some(x >> count)));
                check(Op::Rotl, none, Some(a.rotate_left(count)));
                check(Op::Rotr, none, Some(a.rotate_right(count)));
                check(Op::Clz, none, Some(a.leading_zeros() as $unsigned));
                check(Op::Ctz, Flags::NONZERO, (a != 0).then(|| a.trailing_zeros() as $unsigned));
                check(Op::Bswap, none, Some(a.swap_bytes()));
                if $ty != Type::I128 {
                    check(
                        Op::SMulHi,
                        none,
                        Some((i128::from(x) * i128::from(y)).wrapping_shr($ty.bits()) as $unsigned),
                    );
                }
            }
        }
    };
}

integer_test!(bytes, Type::I8, u8, i8);
integer_test!(halfwords, Type::I16, u16, i16);
integer_test!(words, Type::I32, u32, i32);
integer_test!(doublewords, Type::I64, u64, i64);
integer_test!(quadwords, Type::I128, u128, i128);

#[test]
fn doubles_agree_with_the_host() {
    let mut rng = Rng::with_seed(2);
    let same = |found: Outcome, expected: f64| {
        let found = f64::from_bits(found.bits().unwrap() as u64);
        found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan()
    };
    for _ in 0..5000 {
        let [a, b] = [(); 2].map(|()| match (rng.u32(0..8), interesting_bits(&mut rng, Type::I64)) {
            (0, _) => f64::INFINITY,
            (1..=3, bits) => bits as i64 as f64 / 4.0,
            (_, bits) => f64::from_bits(bits as u64),
        });
        let operands = [a, b].map(|number| number.to_bits().into());
        let run = |op: Op, ty| apply(op, Flags::empty(), ty, Type::F64, &operands[..op.arity()]);
        use Op::*;
        let binary =
            [(FAdd, a + b), (FSub, a - b), (FMul, a * b), (FDiv, a / b), (FRem, a % b), (FCopysign, a.copysign(b))];
        let unary = [(FNeg, -a), (FSqrt, a.sqrt()), (FFloor, a.floor()), (FCeil, a.ceil()), (FTrunc, a.trunc())];
        for (op, expected) in binary.into_iter().chain(unary) {
            assert!(same(run(op, Type::F64), expected), "{op} {a:e}, {b:e}");
        }
        assert!(a.is_nan() || run(FConvert, Type::F32) == Outcome::Bits((a as f32).to_bits().into()));
        assert_eq!(
            run(FToS, Type::I32) == Outcome::Bits((a as i32 as u32).into()),
            a > -2147483649.0 && a < 2147483648.0
        );
        assert_eq!(run(FToU, Type::I8) == Outcome::Bits((a as u8).into()), a > -1.0 && a < 256.0, "{a}");
        assert!(same(apply(SToF, Flags::empty(), Type::F64, Type::I64, &operands[..1]), a.to_bits() as i64 as f64));
        for (cond, holds) in [(FloatCond::Olt, a < b), (FloatCond::Oge, a >= b), (FloatCond::Une, a != b)] {
            let compare = Inst::new(Fcmp, Type::Bool, &[]).with_imm(cond as u64);
            assert_eq!(eval(&compare, Type::F64, &operands), Outcome::Bits(holds.into()));
        }
    }
}

#[test]
fn the_square_root_of_two_is_right_in_every_format() {
    let roots = [
        (Type::F16, 0x4000, 0x3da8),
        (Type::F32, 0x4000_0000, 0x3fb5_04f3),
        (Type::F80, 0x4000_8000_0000_0000_0000, 0x3fff_b504_f333_f9de_6484),
        (Type::F128, 0x4000 << 112, 0x3fff_6a09_e667_f3bc_c908_b2fb_1366_ea95),
    ];
    for (ty, two, root) in roots {
        assert_eq!(apply(Op::FSqrt, Flags::empty(), ty, ty, &[two]), Outcome::Bits(root));
    }
}
