//! Each operation at each type, with operands in memory and as constants, against `eval`.

use crate::probe::{Probes, Trial, legalized};
use fastrand::Rng;
use rivus_ir_cfg::generate::interesting_bits;
use rivus_ir_cfg::{Emit, Flags, FloatCond, Inst, IntCond, Op, Outcome, Symbol, Type, Typing, eval};

const INTS: [Type; 5] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::I128];
const FLOATS: [Type; 5] = [Type::F16, Type::F32, Type::F64, Type::F80, Type::F128];
const DIVISIONS: [Op; 4] = [Op::SDiv, Op::UDiv, Op::SRem, Op::URem];

#[test]
fn integer_operations() {
    let mut suite = Suite::new();
    for ty in INTS {
        for &op in Op::ALL {
            match op.typing() {
                Typing::IntUnary | Typing::IntBinary | Typing::Bitwise => suite.sample(Inst::new(op, ty, &[]), ty),
                Typing::IntPredicate => suite.sample(Inst::new(op, Type::Bool, &[]), ty),
                _ => {}
            }
        }
        for &cond in IntCond::ALL {
            suite.sample(Inst::new(Op::Icmp, Type::Bool, &[]).with_imm(cond as u64), ty);
        }
        for wider in INTS.into_iter().filter(|&wider| wider > ty) {
            suite.sample(Inst::new(Op::ZExt, wider, &[]), ty);
            suite.sample(Inst::new(Op::SExt, wider, &[]), ty);
            suite.sample(Inst::new(Op::Trunc, ty, &[]), wider);
        }
    }
    suite.check();
}

#[test]
fn float_operations() {
    let mut suite = Suite::new();
    for ty in FLOATS {
        for &op in Op::ALL.iter().filter(|op| matches!(op.typing(), Typing::FloatUnary | Typing::FloatBinary)) {
            suite.sample(Inst::new(op, ty, &[]), ty);
        }
        for &cond in FloatCond::ALL {
            suite.sample(Inst::new(Op::Fcmp, Type::Bool, &[]).with_imm(cond as u64), ty);
        }
        for other in FLOATS.into_iter().filter(|&other| other != ty) {
            suite.sample(Inst::new(Op::FConvert, other, &[]), ty);
        }
        for int in INTS {
            [Op::SToF, Op::UToF].into_iter().for_each(|op| suite.sample(Inst::new(op, ty, &[]), int));
            [Op::FToS, Op::FToU].into_iter().for_each(|op| suite.sample(Inst::new(op, int, &[]), ty));
            if int.bits() == ty.bits() {
                suite.sample(Inst::new(Op::Bitcast, ty, &[]), int);
                suite.sample(Inst::new(Op::Bitcast, int, &[]), ty);
            }
        }
    }
    suite.check();
}

#[test]
fn shifts_by_every_count() {
    let mut suite = Suite::new();
    for ty in INTS {
        for op in [Op::Shl, Op::LShr, Op::AShr, Op::Rotl, Op::Rotr] {
            let inst = Inst::new(op, ty, &[]);
            let variable = suite.probe(inst, ty, [None, None]);
            for count in 0..u128::from(ty.bits()) + 2 {
                let value = suite.rng.u128(..) & ty.mask();
                for probe in [variable, suite.probe(inst, ty, [None, Some(count)])] {
                    suite.try_on(probe, inst, ty, [value, count]);
                }
            }
        }
    }
    suite.check();
}

#[test]
fn every_8_bit_division_by_a_constant() {
    let mut suite = Suite::new();
    for inst in divisions(Type::I8) {
        for divisor in 0..256 {
            let probe = suite.probe(inst, Type::I8, [None, Some(divisor)]);
            (0..256).for_each(|dividend| suite.try_on(probe, inst, Type::I8, [dividend, divisor]));
        }
    }
    suite.check();
}

#[test]
fn division_by_constants_near_multiples_and_limits() {
    let mut suite = Suite::new();
    for ty in [Type::I16, Type::I32, Type::I64, Type::I128] {
        let mut divisors = vec![7, 14, 19, 21, 641, 1000, 10_000, 1_000_000_007, ty.mask() / 2, ty.mask() / 3];
        divisors.extend((0..60).map(|_| interesting_bits(&mut suite.rng, ty)));
        for divisor in divisors.into_iter().map(|divisor| divisor & ty.mask()).filter(|&divisor| divisor != 0) {
            let magnitude = ty.signed(divisor).unsigned_abs();
            let random = suite.rng.u128(..) & ty.mask();
            let limits = [0, ty.mask() / 2, ty.mask(), random];
            let multiples = limits.into_iter().flat_map(|at| [at, at - at % divisor, at - at % magnitude]);
            let near = multiples.flat_map(|at| [at.wrapping_sub(1), at, at.wrapping_add(1)]);
            let dividends: Vec<u128> = near.flat_map(|at| [at & ty.mask(), at.wrapping_neg() & ty.mask()]).collect();
            for inst in divisions(ty) {
                let probe = suite.probe(inst, ty, [None, Some(divisor)]);
                dividends.iter().for_each(|&dividend| suite.try_on(probe, inst, ty, [dividend, divisor]));
            }
        }
    }
    suite.check();
    for function in legalized(&suite.probes.0).functions() {
        assert!(function.insts().all(|inst| !DIVISIONS.contains(&function.dfg[inst].op)));
    }
}

#[test]
fn a_widening_multiplication_takes_one_high_product() {
    for (extend, high) in [(Op::ZExt, Op::UMulHi), (Op::SExt, Op::SMulHi)] {
        let mut probes = Probes::default();
        let probe = probes.add(|builder, buffer| {
            let [left, right] = [0, 8].map(|offset| {
                let word = builder.load(Type::I64, buffer, offset, Flags::empty());
                builder.cast(extend, Type::I128, word)
            });
            let product = builder.binary(Op::Mul, left, right);
            builder.store(buffer, 0, product, Flags::empty());
        });
        let product = if extend == Op::SExt { -15 } else { (1 << 64) * 5 - 15i128 };
        let before = [(-3i64).to_le_bytes(), 5i64.to_le_bytes()].concat();
        probes.check(&[Trial { probe, before, after: product.to_le_bytes().to_vec() }]);

        let function = legalized(&probes.0).functions[probe].take().unwrap();
        let ops = function.insts().map(|inst| function.dfg[inst].op);
        assert_eq!(
            ops.filter(|op| op.typing() == Typing::IntBinary && *op != Op::AShr).collect::<Vec<_>>(),
            [Op::Mul, high]
        );
    }
}

fn divisions(ty: Type) -> impl Iterator<Item = Inst> {
    let exact = [Op::SDiv, Op::UDiv].map(|op| Inst::new(op, ty, &[]).with_flags(Flags::EXACT));
    DIVISIONS.map(|op| Inst::new(op, ty, &[])).into_iter().chain(exact)
}

/// Probes whose buffer has two operands and a result, in 16 bytes each.
struct Suite {
    rng: Rng,
    probes: Probes,
    trials: Vec<Trial>,
}

impl Suite {
    fn new() -> Suite {
        Suite { rng: Rng::with_seed(1), probes: Probes::default(), trials: Vec::new() }
    }

    /// Tries an instruction on likely operands of type `ty`, each of them sometimes a constant.
    fn sample(&mut self, inst: Inst, ty: Type) {
        let variable = self.probe(inst, ty, [None, None]);
        for round in 0..120 {
            let first = self.operand(ty);
            let operands = [first, if round % 8 == 7 { first } else { self.operand(ty) }];
            let constants = [0, 1].map(|index| Some(operands[index]).filter(|_| round >> index & 1 == 1));
            let probe = if round < 24 { self.probe(inst, ty, constants) } else { variable };
            self.try_on(probe, inst, ty, operands);
        }
    }

    fn operand(&mut self, ty: Type) -> u128 {
        if !ty.is_float() {
            return interesting_bits(&mut self.rng, ty);
        }
        let int = INTS[self.rng.usize(..INTS.len())];
        let double = match self.rng.u32(0..4) {
            0 => self.rng.choice([0.0, -0.0, 0.5, -1.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 5e-324]).unwrap(),
            1 => (self.rng.f64() - 0.5) * 600.0,
            _ => {
                let convert = Inst::new(if self.rng.bool() { Op::SToF } else { Op::UToF }, ty, &[]);
                return eval(&convert, int, &[interesting_bits(&mut self.rng, int)]).bits().unwrap();
            }
        };
        let bits = double.to_bits().into();
        if ty == Type::F64 { bits } else { eval(&Inst::new(Op::FConvert, ty, &[]), Type::F64, &[bits]).bits().unwrap() }
    }

    fn probe(&mut self, mut inst: Inst, ty: Type, constants: [Option<u128>; 2]) -> Symbol {
        self.probes.add(|builder, buffer| {
            for (index, constant) in constants.into_iter().enumerate().take(inst.op.arity()) {
                inst.args[index] = match constant {
                    Some(bits) => builder.dfg_mut().constant(ty, bits),
                    None => builder.load(ty, buffer, 16 * index as i32, Flags::empty()),
                };
            }
            let mut result = builder.emit(inst);
            if inst.ty == Type::Bool {
                result = builder.cast(Op::ZExt, Type::I8, result);
            } else if inst.ty.is_float() {
                // The bits of a NaN are not defined, so it is stored as zero.
                let (is_nan, zero) = (builder.fcmp(FloatCond::Uno, result, result), builder.int(inst.ty, 0));
                result = builder.select(is_nan, zero, result);
            }
            builder.store(buffer, 32, result, Flags::empty());
        })
    }

    /// Adds a trial, unless the result is not defined.
    fn try_on(&mut self, probe: Symbol, inst: Inst, ty: Type, operands: [u128; 2]) {
        let Outcome::Bits(result) = eval(&inst, ty, &operands[..inst.op.arity()]) else { return };
        let unordered = Inst::new(Op::Fcmp, Type::Bool, &[]).with_imm(FloatCond::Uno as u64);
        let is_nan = inst.ty.is_float() && eval(&unordered, inst.ty, &[result, result]).bits() == Some(1);
        let buffer = |result: u128| [operands[0], operands[1], result].map(u128::to_le_bytes).concat();
        let untouched = !Type::int(inst.ty.bytes() * 8).unwrap_or(inst.ty).mask();
        self.trials.push(Trial {
            probe,
            before: buffer(u128::MAX),
            after: buffer(untouched | if is_nan { 0 } else { result }),
        });
    }

    fn check(&self) {
        self.probes.check(&self.trials);
    }
}
