//! The vectoriser keeps the meaning of generated loops over arrays, in the interpreter and as machine code.
//!
//! The arrays lie in one object: near each other, so that they overlap in every way, or at its very ends, where the
//! interpreter catches an access that goes too far.

use fastrand::Rng;
use rivus::cfg::Type::{self, F32, F64, I8, I16, I32, I64};
use rivus::cfg::generate::{for_each_seed, interesting_bits};
use rivus::cfg::{FloatCond, IntCond, Module, interpret, text};
use rivus::pass_manager::RunOptions;
use rivus::{Compiler, Options};
use std::cell::Cell;

const MEMORY: i64 = 1408;
const MOST_TRIPS: i64 = 40;

/// The types that one loop computes with. Its arrays mostly have the first.
const FAMILIES: [&[Type]; 10] = [
    &[I8, I32],
    &[I8, I16, I32],
    &[I16, I32],
    &[I32],
    &[I32, I8, I16],
    &[I32, I64],
    &[I64, I8],
    &[F32, I32, I16],
    &[F64, F32, I32],
    &[I8, F32, F64],
];

/// The start of each array, the bound of the counter, and a number that the loop uses in several ways.
type Case = [u64; 6];

#[test]
fn vectorised_loops_keep_their_meaning() {
    let compilers = ["vectorize{all,size=2000},forward{size=200}", "clean", rivus::passes::pipeline(2)].map(|passes| {
        let run = RunOptions { threads: 1, verify_each: true, ..RunOptions::default() };
        Compiler::new(Options { passes: Some(passes.parse().unwrap()), run, ..Options::default() })
    });
    let [loops, vectorised, compared] = [0; 3].map(Cell::new);
    for_each_seed(200, |seed| {
        let mut generator = Generator::new(seed);
        let source = generator.module();
        let module = text::parse_module(&source).unwrap_or_else(|error| panic!("{source}\n{error}"));
        // A case may have undefined behaviour, say if a store changes the bound.
        let cases = [(); 8].map(|()| generator.case()).into_iter();
        let cases: Vec<(Case, u64)> = cases.filter_map(|case| Some((case, interpreted(&module, case).ok()?))).collect();
        for (index, compiler) in compilers.iter().enumerate() {
            let optimized = compiler.optimize(module.clone()).unwrap_or_else(|error| panic!("{source}\n{error}"));
            let text = text::print_module(&optimized);
            vectorised.set(vectorised.get() + usize::from(index == 0 && text.contains("v128")));
            let jit = compiler.jit(module.clone(), &Default::default()).unwrap();
            // SAFETY: it has this signature, these cases have no undefined behaviour, and `jit` outlives the calls.
            let native: extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64 =
                unsafe { std::mem::transmute(jit.address("f").unwrap()) };
            for &(case @ [a, b, c, d, bound, k], expected) in &cases {
                assert_eq!(interpreted(&optimized, case), Ok(expected), "for {case:?}\n{source}\nbecame\n{text}");
                assert_eq!(native(a, b, c, d, bound, k), expected, "as machine code, for {case:?}\n{text}");
            }
        }
        loops.set(loops.get() + 1);
        compared.set(compared.get() + cases.len());
    });
    let [loops, vectorised, compared] = [loops, vectorised, compared].map(Cell::into_inner);
    println!("{vectorised} of {loops} loops are vectorised; {compared} cases");
    assert!(2 * vectorised >= loops && compared >= 6 * loops, "too little is tested");
}

fn interpreted(module: &Module, case: Case) -> Result<u64, String> {
    interpret::run(module, "f", &case.map(u128::from)).map(|results| results[0] as u64).map_err(|it| it.to_string())
}

/// What a pointer walks through.
struct Array {
    ty: Type,
    /// In elements. Without one it is `k & 3`.
    stride: Option<i64>,
    /// The furthest element from the pointer that an iteration touches.
    reach: i64,
}

struct Generator {
    rng: Rng,
    types: &'static [Type],
    /// The first two may be written. The last stays where it is, and starts with the bound.
    arrays: [Array; 4],
    body: String,
    names: usize,
    /// The value that the next iteration gets as `earlier`, if any uses that.
    delayed: Option<String>,
}

/// The loop.
impl Generator {
    fn new(seed: u64) -> Generator {
        let mut rng = Rng::with_seed(seed);
        let types = rng.choice(FAMILIES).unwrap();
        let arrays = [0, 1, 2, 3].map(|index| {
            let ty = if rng.u8(..4) > 0 { types[0] } else { *rng.choice(types).unwrap() };
            let stride = match index {
                0 | 1 => Some(rng.choice([1, 1, 1, 1, 1, 1, 1, -1, -1, 2, 3, 4, -2]).unwrap()),
                2 => rng.choice([Some(1), Some(1), Some(1), Some(-1), Some(3), Some(-2), None]).unwrap(),
                _ => Some(0),
            };
            Array { ty, stride, reach: 0 }
        });
        Generator { rng, types, arrays, body: String::new(), names: 0, delayed: None }
    }

    fn module(&mut self) -> String {
        let integers: Vec<Type> = self.types.iter().copied().filter(|ty| ty.is_int()).collect();
        let (sum_type, counter) = (self.rng.choice(integers).unwrap(), self.rng.choice([I32, I64]).unwrap());
        let (usual, setup, stores) = (self.types[0], self.pointers(counter), self.rng.usize(..3));
        if self.rng.u8(..6) == 0 {
            self.delayed = Some(self.operand(usual, 1));
        }
        (0..stores).for_each(|_| self.store());
        if self.rng.u8(..5) == 0 {
            self.body += "early: bool = icmp eq wide, short\nbranch early, done(i, sum), on\non:\n";
        }
        let has_sum = stores == 0 || self.rng.bool();
        let total = if has_sum { self.reduce(sum_type) } else { format!("{sum_type} 9") };

        let bound = self.rng.choice(["load base3", "add end, 0", "add kept, 0"]).unwrap();
        let test = |tested: &str, stay: &str, result: &str| {
            let test = format!("bound: {counter} = {bound}\nmore: bool = icmp slt {tested}, bound");
            format!("{test}\nbranch more, {stay}, done({tested}, {result})")
        };
        let (mut params, mut firsts, mut nexts) =
            (format!("i: {counter}, kept: {counter}"), "0, end".to_owned(), "next, kept".to_owned());
        let sum = has_sum.then_some(("sum", sum_type, &total));
        for (name, ty, next) in sum.into_iter().chain(self.delayed.as_ref().map(|next| ("earlier", usual, next))) {
            params += &format!(", {name}: {ty}");
            firsts += ", 0x4d";
            nexts += &format!(", {next}");
        }
        let no_sum = if has_sum { String::new() } else { format!("sum = add {sum_type} 4, 5") };
        let [top, bottom] = match self.rng.bool() {
            true => [test("i", "body", "sum"), format!("jump head({nexts})")],
            false => ["jump body".into(), test("next", &format!("head({nexts})"), &total)],
        };
        let [narrow, widen] = if counter == I64 { ["freeze"; 2] } else { ["trunc", "sext"] };
        let widen_sum = if sum_type == I64 { "freeze" } else { "zext" };
        let data: String = (0..MEMORY / 8).map(|_| format!("i64 {}, ", self.word())).collect();
        let body = &self.body;
        format!(
            "rivus cfg 1
            data @initial read_only = {{{data}zero 8}}
            data @memory internal = {{zero {MEMORY}}}
            func @f(i64, i64, i64, i64, i64, i64) -> i64 {{
            entry(at0: i64, at1: i64, at2: i64, at3: i64, n: i64, k: i64):
                memcopy @memory, @initial, {MEMORY}
                small = and k, 3
                short = and k, 31
                k32: i32 = trunc k
                end: {counter} = {narrow} n
                {setup}
                {no_sum}
                store base3, end
                jump head({firsts})
            head({params}):
                {top}
            body:
                {body}
                next = add nsw i, 1
                {bottom}
            done(last: {counter}, result: {sum_type}):
                last64: i64 = {widen} last
                result64: i64 = {widen_sum} result
                scaled = mul last64, 1001
                both = add scaled, result64
                jump hash(0, both)
            hash(at: i64, old: i64):
                place = ptradd @memory, at
                word: i64 = load place
                mixed = mul old, 0x100000001b3
                turned = rotl mixed, 23
                new = add turned, word
                after = add at, 8
                left: bool = icmp ult after, {MEMORY}
                branch left, hash(after, new), finish
            finish:
                return new
            }}"
        )
    }

    /// Starts the body with the counter as `wide` and a pointer into each array. Gives what they need before the loop.
    fn pointers(&mut self, counter: Type) -> String {
        self.body += match (counter, self.rng.u8(..4)) {
            (I64, _) => "wide = add i, 0\n",
            (_, 0) => "index = add i, 7\nraised: i64 = zext index\nwide = sub raised, 7\n",
            _ => "wide: i64 = sext i\n",
        };
        let mut setup = String::new();
        for (index, array) in self.arrays.iter().enumerate() {
            let size = i64::from(array.ty.bytes());
            setup += &format!("base{index} = ptradd @memory, at{index}\nstride{index} = mul small, {size}\n");
            let stride = array.stride.map_or(format!("stride{index}"), |stride| (stride * size).to_string());
            self.body += &format!("d{index} = mul wide, {stride}\np{index} = ptradd base{index}, d{index}\n");
        }
        setup
    }

    /// Eight bytes of the loop's usual type.
    fn word(&mut self) -> u64 {
        let ty = self.types[0];
        (0..8 / ty.bytes()).fold(0, |word: u128, _| word << ty.bits() | self.bits(ty)) as u64
    }

    fn bits(&mut self, ty: Type) -> u128 {
        match ty {
            F32 if self.rng.u8(..8) > 0 => (f32::from(self.rng.i16(-999..999)) / 8.0).to_bits().into(),
            F64 if self.rng.u8(..8) > 0 => (f64::from(self.rng.i16(-999..999)) / 8.0).to_bits().into(),
            _ => interesting_bits(&mut self.rng, ty),
        }
    }

    fn case(&mut self) -> Case {
        let (bound, k) = (self.rng.i64(-1..=MOST_TRIPS), self.rng.u64(..));
        let bound = if self.rng.u8(..3) == 0 { bound & !7 } else { bound };
        let mut previous = self.rng.i64(0..MEMORY);
        let [a, b, c, d] = self.arrays.each_ref().map(|array| {
            let size = i64::from(array.ty.bytes());
            let travel = array.stride.unwrap_or(k as i64 & 3) * size * (bound.max(1) - 1);
            let touched = if array.stride == Some(0) { 24 } else { (array.reach + 1) * size };
            let (lowest, highest) = (-travel.min(0), MEMORY - touched - travel.max(0));
            let near = [previous + self.rng.i64(-17..=17) * size, previous + self.rng.i64(-20..=20), previous];
            let anywhere = [lowest, highest, self.rng.i64(lowest..=highest)];
            let places = if self.rng.u8(..3) == 0 { near } else { anywhere };
            previous = self.rng.choice(places).unwrap().clamp(lowest, highest);
            previous as u64
        });
        [a, b, c, d, bound as u64, k]
    }
}

/// Its body.
impl Generator {
    /// Stores to an element, or to each field of a record, and perhaps in both arms of a branch.
    fn store(&mut self) {
        let index = self.rng.usize(..2);
        let (ty, fields) = (self.arrays[index].ty, self.arrays[index].stride.map_or(1, i64::abs));
        let mut order: Vec<i64> = (0..fields).collect();
        self.rng.shuffle(&mut order);
        let depth = if fields == 1 { 3 } else { 1 };
        let values: Vec<String> = order.iter().map(|_| self.storable(ty, depth)).collect();
        for (field, value) in order.into_iter().zip(values) {
            let place = if fields == 1 { self.place(index) } else { self.element(index, field) };
            if self.rng.u8(..6) > 0 {
                self.body += &format!("store {place}, {value}\n");
                continue;
            }
            let (test, name) = (self.condition(0), self.name());
            self.body += &format!(
                "branch {test}, {name}.a, {name}.b\n{name}.a:\nstore {place}, {value}\njump {name}\n{name}.b:\n"
            );
            let old = self.emit(ty, format!("load {place}"));
            let new = self.emit(ty, if ty.is_float() { format!("fneg {old}") } else { format!("add {old}, 1") });
            self.body += &format!("store {place}, {new}\njump {name}\n{name}:\n");
        }
    }

    /// The bits of a NaN that is computed are unspecified.
    fn storable(&mut self, ty: Type, depth: u32) -> String {
        let value = self.operand(ty, depth);
        if !ty.is_float() {
            return value;
        }
        let is_number = self.emit(Type::Bool, format!("fcmp ord {value}, {value}"));
        self.emit(ty, format!("select {is_number}, {value}, 0.0"))
    }

    /// Gives the next value of `sum`.
    fn reduce(&mut self, ty: Type) -> String {
        if ty.bits() > self.types[0].bits() && self.rng.u8(..4) > 0 {
            return (0..self.rng.u8(1..3)).fold("sum".to_owned(), |sum, _| {
                let term = self.narrow_term(ty);
                self.emit(ty, format!("add {sum}, {term}"))
            });
        }
        let term = self.operand(ty, 2);
        let op = self.rng.choice(["add", "add", "sub", "mul", "and", "or", "xor"]).unwrap();
        let combined = match self.rng.u8(..8) {
            0 | 1 => {
                let test = self.compare(&term, "sum");
                self.choose(ty, &test, &term, "sum")
            }
            2 if ty != I64 => {
                let [sum, term] = ["sum", &term].map(|narrow| self.convert(narrow.into(), ty, I64));
                let wide = self.emit(I64, format!("{op} {sum}, {term}"));
                self.convert(wide, I64, ty)
            }
            3 => self.emit(ty, format!("{op} {term}, sum")),
            _ => self.emit(ty, format!("{op} sum, {term}")),
        };
        if self.rng.u8(..4) > 0 {
            return combined;
        }
        let test = self.condition(1);
        self.choose(ty, &test, &combined, "sum")
    }

    /// What a wide sum often gets from narrow elements: one of them, a product of two, or their distance.
    fn narrow_term(&mut self, ty: Type) -> String {
        let (usual, is_plain) = (self.types[0], self.rng.u8(..4) > 0);
        let [x, y] = [1, 2].map(|index| {
            let (place, own) = (self.place(index), self.arrays[index].ty);
            if is_plain && own.is_int() && own.bits() < ty.bits() {
                let element = self.emit(own, format!("load {place}"));
                return self.emit(ty, format!("{} {element}", if own == I8 { "zext" } else { "sext" }));
            }
            let narrow = self.operand(usual, 1);
            self.convert(narrow, usual, ty)
        });
        match self.rng.u8(..4) {
            0 => x,
            1 => self.emit(ty, format!("mul {x}, {y}")),
            2 => self.emit(ty, format!("sub {x}, {y}")),
            _ => {
                let difference = self.emit(ty, format!("sub {x}, {y}"));
                let negated = self.emit(ty, format!("sub {ty} 0, {difference}"));
                let is_negative = self.emit(Type::Bool, format!("icmp slt {difference}, 0"));
                self.choose(ty, &is_negative, &negated, &difference)
            }
        }
    }

    /// A load in each arm of a branch, mostly of the same element.
    fn load_in_arms(&mut self, index: usize) -> String {
        let (ty, first) = (self.arrays[index].ty, self.place(index));
        let second = if self.rng.u8(..4) > 0 { first.clone() } else { self.place(index) };
        let (low_bit, name) = (self.emit(Type::Bool, "trunc wide".into()), self.name());
        self.body += &format!("branch {low_bit}, {name}.a, {name}.b\n");
        for (arm, place) in [("a", first), ("b", second)] {
            self.body += &format!("{name}.{arm}:\n");
            let loaded = self.emit(ty, format!("load {place}"));
            self.body += &format!("jump {name}.join({loaded})\n");
        }
        self.body += &format!("{name}.join({name}: {ty}):\n");
        name
    }

    /// An expression in any of the loop's types, converted to this one.
    fn operand(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 || self.rng.u8(..6) == 0 {
            return self.leaf(ty);
        }
        let own = *self.rng.choice(self.types).unwrap();
        let own = if self.rng.bool() { own } else { ty };
        let value = if own.is_float() { self.float(own, depth - 1) } else { self.integer(own, depth - 1) };
        self.convert(value, own, ty)
    }

    fn leaf(&mut self, ty: Type) -> String {
        let (value, own) = match self.rng.u8(..12) {
            0 | 1 => (format!("{ty} {:#x}", self.bits(ty)), ty),
            4..8 if self.delayed.is_some() => ("earlier".into(), self.types[0]),
            2 => ("k32".into(), I32),
            3 => (self.emit(I32, "trunc wide".into()), I32),
            8 if self.rng.bool() => (self.load_in_arms(2), self.arrays[2].ty),
            _ => {
                let index = self.rng.choice([0, 1, 1, 2, 2, 2, 3]).unwrap();
                let (place, own) = (self.place(index), self.arrays[index].ty);
                (self.emit(own, format!("load {place}")), own)
            }
        };
        self.convert(value, own, ty)
    }

    fn place(&mut self, index: usize) -> String {
        let element = match self.arrays[index].stride {
            Some(stride) if stride.abs() > 1 => self.rng.i64(0..stride.abs()),
            _ => self.rng.choice([0, 0, 0, 0, 0, 0, 1, 2]).unwrap(),
        };
        self.element(index, element)
    }

    fn element(&mut self, index: usize, element: i64) -> String {
        let array = &mut self.arrays[index];
        array.reach = array.reach.max(element);
        let pointer = if array.stride == Some(0) { "base" } else { "p" };
        format!("{pointer}{index}[{}]", element * i64::from(array.ty.bytes()))
    }

    fn integer(&mut self, ty: Type, depth: u32) -> String {
        let x = self.operand(ty, depth);
        let inst = match self.rng.u8(..12) {
            0 | 1 => {
                let op = self.rng.choice(["shl", "lshr", "ashr", "lshr", "ashr", "rotl", "rotr"]).unwrap();
                let count =
                    if ty == I32 && self.rng.u8(..4) == 0 { "k32".into() } else { self.rng.u32(..40).to_string() };
                format!("{op} {x}, {count}")
            }
            2 => {
                let (op, divisor) = (self.rng.choice(["sdiv", "udiv"]), self.rng.choice([2, 3, 7, 16, 64, 100]));
                format!("{} {x}, {}", op.unwrap(), divisor.unwrap())
            }
            3 => {
                let (y, test) = (self.operand(ty, depth), self.condition(depth));
                return self.choose(ty, &test, &x, &y);
            }
            4 => {
                let y = self.operand(ty, depth);
                let test = self.compare(&x, &y);
                return self.choose(ty, &test, &x, &y);
            }
            5 => {
                let zero = self.rng.i8(-1..=1).to_string();
                let (negated, test) = (self.emit(ty, format!("sub {ty} 0, {x}")), self.compare(&x, &zero));
                return if self.rng.bool() {
                    self.choose(ty, &test, &negated, &x)
                } else {
                    self.choose(ty, &test, &x, &negated)
                };
            }
            7 if ty != I8 && self.rng.bool() => format!("bswap {x}"),
            6 => format!("{} {}", self.rng.choice(["zext", "sext"]).unwrap(), self.condition(depth)),
            _ => {
                let op = self.rng.choice(["add", "add", "sub", "mul", "and", "or", "xor"]).unwrap();
                format!("{op} {x}, {}", self.operand(ty, depth))
            }
        };
        self.emit(ty, inst)
    }

    fn float(&mut self, ty: Type, depth: u32) -> String {
        let x = self.operand(ty, depth);
        let inst = match self.rng.u8(..4) {
            0 => format!("{} {x}", self.rng.choice(["fneg", "fabs", "fsqrt", "ffloor", "fceil", "ftrunc"]).unwrap()),
            1 => {
                let (y, cond) = (self.operand(ty, depth), self.rng.choice(FloatCond::ALL).unwrap().name());
                let test = self.emit(Type::Bool, format!("fcmp {cond} {x}, {y}"));
                return self.choose(ty, &test, &x, &y);
            }
            _ => format!(
                "{} {x}, {}",
                self.rng.choice(["fadd", "fsub", "fmul", "fdiv"]).unwrap(),
                self.operand(ty, depth)
            ),
        };
        self.emit(ty, inst)
    }

    fn condition(&mut self, depth: u32) -> String {
        let ty = self.types.iter().copied().rfind(|ty| ty.is_int()).unwrap();
        let x = self.operand(ty, depth);
        match self.rng.u8(..8) {
            0 => self.emit(Type::Bool, format!("trunc {x}")),
            1 => {
                let [first, second] = [0, 0].map(|depth| self.condition(depth));
                let op = self.rng.choice(["and", "or", "xor"]).unwrap();
                self.emit(Type::Bool, format!("{op} {first}, {second}"))
            }
            _ => {
                let y = self.operand(ty, depth);
                self.compare(&x, &y)
            }
        }
    }

    fn compare(&mut self, x: &str, y: &str) -> String {
        let cond = self.rng.choice(IntCond::ALL).unwrap().name();
        self.emit(Type::Bool, format!("icmp {cond} {x}, {y}"))
    }

    /// A select, or the same with a branch.
    fn choose(&mut self, ty: Type, test: &str, x: &str, y: &str) -> String {
        if self.rng.bool() {
            return self.emit(ty, format!("select {test}, {x}, {y}"));
        }
        let name = self.name();
        self.body += &format!("branch {test}, {name}.arm, {name}.join({y})\n");
        self.body += &format!("{name}.arm:\njump {name}.join({x})\n{name}.join({name}: {ty}):\n");
        name
    }

    fn convert(&mut self, value: String, from: Type, to: Type) -> String {
        let op = match (from.is_float(), to.is_float()) {
            _ if from == to => return value,
            (true, true) => "fconvert",
            (false, true) if from == I32 => "stof",
            (false, true) => self.rng.choice(["stof", "utof"]).unwrap(),
            (false, false) if from.bits() > to.bits() => "trunc",
            (false, false) => self.rng.choice(["zext", "zext", "sext"]).unwrap(),
            (true, false) => {
                // The conversion gives poison where it is not chosen.
                let [size, converted] =
                    [(from, "fabs"), (to, "ftos")].map(|(ty, op)| self.emit(ty, format!("{op} {value}")));
                let fits = self.emit(Type::Bool, format!("fcmp olt {size}, 127.0"));
                return self.choose(to, &fits, &converted, "5");
            }
        };
        self.emit(to, format!("{op} {value}"))
    }

    /// Appends an instruction to the body, and gives the name of its result.
    fn emit(&mut self, ty: Type, inst: String) -> String {
        let name = self.name();
        self.body += &format!("{name}: {ty} = {inst}\n");
        name
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names)
    }
}
