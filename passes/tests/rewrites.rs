//! The algebraic rewrites give results that are at least as defined: on every input at 8 bits, on edge values at the
//! other widths, and on poison.

mod exhaustive;
mod support;

use fastrand::Rng;
use rivus_ir_cfg::generate::{for_each_seed, interesting_bits};
use rivus_ir_cfg::interpret::{Datum, Interpreter};
use rivus_ir_cfg::text::{parse_module, print_module};
use rivus_ir_cfg::{FloatCond, IntCond, Lanes, Module, Type};
use support::Optimizer;

/// One line for each rule, which must make it fire: the type of the result `r`, then instructions.
///
/// `x` and `y` are parameters of the type `T`, `p` and `q` are booleans and `base` is a pointer. `WIDE` is a wider type
/// than `T`, whose width is `W`. `C` and `D` are constants, `N` is a count and `POWER` a power of two. `COND`, `FCOND`
/// and `(a|b)` are choices, and `flag?` may be left out. `vx` and `vy` are vectors, `LANES` are integer lanes and
/// `BYTES` is the pattern of a shuffle.
const PATTERNS: &str = include_str!("rewrites.txt");

const INTEGERS: [Type; 5] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::I128];

#[test]
fn each_rule_fires_and_is_right() {
    let optimizer = Optimizer::new("fold");
    let mut rng = Rng::with_seed(0);
    for pattern in patterns() {
        let mut fired = false;
        for ty in INTEGERS.into_iter().filter(|&ty| ty != Type::I128 || !pattern.contains("WIDE")) {
            // Trying all pairs of bytes takes long, so few of the instances that change get that.
            let mut exhaustive_pairs_left = 1;
            let mut instances: Vec<String> = (0..60).map(|_| instantiate(pattern, ty, &mut rng)).collect();
            instances.sort_unstable();
            instances.dedup();
            rng.shuffle(&mut instances);
            for instance in instances {
                let Some(rewrite) = Rewrite::of(&instance, ty, &optimizer) else { continue };
                fired = true;
                rewrite.check_edge_values(&mut rng);
                match rewrite.combinations() {
                    ..=1024 => rewrite.check_all_values(),
                    ..=0x4_0000 if std::mem::take(&mut exhaustive_pairs_left) > 0 => rewrite.check_all_values(),
                    _ => {}
                }
            }
        }
        assert!(fired, "nothing rewrites `{pattern}`");
    }
}

#[test]
fn random_expressions_are_rewritten_rightly() {
    const STEPS: [&str; 9] = [
        "(add|sub|mul|shl) nsw? nuw? A, B",
        "(add|sub) nsw? nuw? A, B",
        "(lshr|ashr) exact? A, B",
        "(sdiv|udiv) exact? A, B",
        "(and|or|xor) A, B",
        "(and|srem|urem|rotl|rotr|umulhi) A, B",
        "(clz|ctz) nonzero? A",
        "select c, A, B",
        "(zext|sext) c",
    ];
    let optimizer = Optimizer::new("fold");
    for_each_seed(5000, |seed| {
        let mut rng = Rng::with_seed(seed);
        let ty = rng.choice([Type::I8, Type::I8, Type::I16, Type::I32, Type::I64]).unwrap();
        let (mut names, mut lines) = (vec!["y".to_owned(), "x".to_owned()], Vec::new());
        for index in 0..rng.u32(2..5) {
            let mut operand = |constant_odds| match rng.u32(0..6) {
                chance if chance < constant_odds => rng.choice(["T C", "T D", "T N", "T POWER"]).unwrap().to_owned(),
                5 => rng.choice(&names).unwrap().clone(),
                _ => names[names.len() - 1].clone(),
            };
            let [a, b, left, right] = [1, 3, 0, 3].map(&mut operand);
            let step =
                rng.choice(STEPS).unwrap().replace('A', &a).replace('B', &b).replace(" c", &format!(" c{index}"));
            lines.push(format!("c{index} = icmp COND {left}, {right}; v{index}: T = {step}"));
            names.push(format!("v{index}"));
        }
        let last = &names[names.len() - 1];
        let endings = [
            format!("T: {}; r = or {last}, 0", lines.join("; ")),
            format!("bool: {}; r = icmp COND {last}, D", lines.join("; ")),
            format!("WIDE: {}; r: WIDE = (zext|sext) {last}", lines.join("; ")),
            format!("T: {}; w: WIDE = (zext|sext) {last}; s = (add|lshr|and) w, N; r: T = trunc s", lines.join("; ")),
        ];
        let instance = instantiate(rng.choice(&endings).unwrap(), ty, &mut rng);
        if let Some(rewrite) = Rewrite::of(&instance, ty, &optimizer) {
            rewrite.check_edge_values(&mut rng);
        }
    });
}

fn patterns() -> impl Iterator<Item = &'static str> {
    PATTERNS.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Makes the choices of a pattern at random.
fn instantiate(pattern: &str, ty: Type, rng: &mut Rng) -> String {
    fill(pattern, ty, [(); 2].map(|()| interesting_bits(rng, ty)), &mut |count| rng.usize(..count))
}

/// Fills in a pattern. `pick` chooses one of so many ways.
fn fill(pattern: &str, ty: Type, [c, d]: [u128; 2], pick: &mut dyn FnMut(usize) -> usize) -> String {
    let (count, power) = (1 + pick(ty.bits() as usize - 1) as u32, 1u128 << pick(ty.bits() as usize));
    let wider = &INTEGERS[INTEGERS.partition_point(|other| other.bits() <= ty.bits())..];
    let wide = wider.get(pick(wider.len().max(1)));
    let mut choose = |word: &str| match word {
        "T" => ty.to_string(),
        "WIDE" => wide.unwrap().to_string(),
        "W" => ty.bits().to_string(),
        "W-1" => (ty.bits() - 1).to_string(),
        "W-N" => (ty.bits() - count).to_string(),
        "N" => count.to_string(),
        "C" => c.to_string(),
        "D" => d.to_string(),
        "POWER" => power.to_string(),
        "ONES" => ty.mask().to_string(),
        "LANES" => ["i8x16", "i16x8", "i32x4", "i64x2"][pick(4)].into(),
        "BYTES" => {
            let lanes = Lanes::I32x4.build(|_| 0x0302_0100 + 0x0404_0404 * pick(9) as u128);
            format!("{:#x}", if pick(2) == 0 { lanes } else { Lanes::I8x16.build(|_| pick(36) as u128) })
        }
        "COND" => IntCond::ALL[pick(IntCond::ALL.len())].name().into(),
        "FCOND" => FloatCond::ALL[pick(FloatCond::ALL.len())].name().into(),
        _ if let Some(flag) = word.strip_suffix('?') => if pick(3) > 0 { flag } else { "" }.into(),
        _ if word.starts_with('(') => {
            let ways: Vec<_> = word[1..word.len() - 1].split('|').collect();
            ways[pick(ways.len())].into()
        }
        _ => word.to_owned(),
    };
    let fill = |piece: &str| {
        let word = piece.trim_end_matches(SEPARATORS);
        choose(word) + &piece[word.len()..]
    };
    pattern.split_inclusive(SEPARATORS).map(fill).collect()
}

const SEPARATORS: [char; 4] = [' ', ',', ';', ':'];

/// A function before and after a change.
struct Rewrite {
    modules: [Module; 2],
    params: Vec<Type>,
}

impl Rewrite {
    /// Gives nothing if the optimiser leaves the instance as it is.
    fn of(instance: &str, ty: Type, optimizer: &Optimizer) -> Option<Rewrite> {
        let (before, params) = Rewrite::parse(instance, ty);
        let after = optimizer.run(&before).unwrap_or_else(|error| panic!("{error} from\n{instance}"));
        (print_module(&before) != print_module(&after)).then_some(Rewrite { modules: [before, after], params })
    }

    /// A module whose one function computes the instance, and the types of its parameters.
    fn parse(instance: &str, ty: Type) -> (Module, Vec<Type>) {
        let (result, body) = instance.split_once(": ").unwrap();
        let known = [
            ("x", ty),
            ("y", ty),
            ("p", Type::Bool),
            ("q", Type::Bool),
            ("base", Type::Ptr),
            ("f", Type::F32),
            ("g", Type::F64),
            ("vx", Type::V128),
            ("vy", Type::V128),
        ];
        let used: Vec<_> =
            known.into_iter().filter(|(name, _)| body.split(SEPARATORS).any(|word| word == *name)).collect();
        let list = |item: fn(&(&str, Type)) -> String| used.iter().map(item).collect::<Vec<_>>().join(", ");
        let (types, params) = (list(|(_, ty)| ty.to_string()), list(|(name, ty)| format!("{name}: {ty}")));
        let body = body.replace(';', "\n");
        let text = format!("rivus cfg 1\nfunc @f({types}) -> {result} {{\nb0({params}):\n{body}\nreturn r\n}}");

        let module = parse_module(&text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
        (module, used.into_iter().map(|(_, ty)| ty).collect())
    }

    fn combinations(&self) -> u64 {
        1u64.checked_shl(self.params.iter().map(|ty| ty.bits()).sum()).unwrap_or(u64::MAX)
    }

    fn check_all_values(&self) {
        self.check((0..self.combinations()).map(|mut all| {
            let take = |ty: &Type| {
                let bits = u128::from(all) & ty.mask();
                all >>= ty.bits();
                Datum::from(bits)
            };
            self.params.iter().map(take).collect()
        }));
    }

    fn check_edge_values(&self, rng: &mut Rng) {
        let mut edge_value = |&ty: &Type| {
            let bits = if ty == Type::V128 {
                Lanes::I32x4.build(|_| interesting_bits(rng, Type::I32))
            } else {
                interesting_bits(rng, ty)
            };
            Datum { poison: rng.u32(0..12) == 0, ..bits.into() }
        };
        self.check((0..100).map(|_| self.params.iter().map(&mut edge_value).collect()));
    }

    fn check(&self, inputs: impl Iterator<Item = Vec<Datum>>) {
        let [mut before, mut after] = self.modules.each_ref().map(|module| Interpreter::new(module).unwrap());
        let function = self.modules[0].symbols.find("f").unwrap();
        for args in inputs {
            let Ok(expected) = before.call(function, &args) else { continue };
            let found = after.call(function, &args);
            if !found.as_ref().is_ok_and(|found| expected[0].poison || *found == expected) {
                let [before, after] = self.modules.each_ref().map(print_module);
                panic!("{before}became\n{after}which for {args:?} gives {found:?}, not {expected:?}");
            }
        }
    }
}
