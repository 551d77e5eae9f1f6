//! Loop passes keep the meaning of counted loops of every shape, on the edges of the counter's range too.

mod support;

use fastrand::Rng;
use rivus_ir_cfg::generate::{for_each_seed, interesting_bits};
use rivus_ir_cfg::interpret::{Interpreter, Stop};
use rivus_ir_cfg::text::{parse_module, print_module};
use rivus_ir_cfg::{IntCond, Module, Type};
use std::cell::Cell;
use support::Optimizer;

const PASSES: [&str; 11] = [
    "peel",
    "unroll-full",
    "vectorize{all}",
    "forward",
    "unroll",
    "version",
    "unswitch",
    "rotate{all}",
    "reduce",
    "idioms",
    "delete-loops",
];

/// What a loop does with its counter `i`, whose extension is `wide`. Each ends by defining `total`.
const BODIES: [&str; 11] = [
    "p = ptradd middle, wide\nleft: i8 = load p[-1]\nright: i8 = load p[1]\nboth = add left, right\nstore p, both\ntotal = add sum, 1",
    "total = add sum, 3",
    "tripled = mul sum, 3\ntotal = add tripled, wide",
    "at = shl wide, 1\np = ptradd middle, at\nstore p, i16 0x0707\ntotal = add sum, 1",
    "p = ptradd middle, wide\nstore p[1], limit8\ntotal = add sum, 1",
    "from = ptradd source, wide\nbyte: i8 = load from\nto = ptradd middle, wide\nstore to, byte\ntotal = add sum, 1",
    "from = ptradd middle, wide\nbyte: i8 = load from\nstore from[1], byte\ntotal = add sum, 1",
    "j = mul FLAG i, 3\nk = add FLAG j, limit\nfar: i64 = EXTEND k\np = ptradd middle, far\nstore p, limit8\ntotal = add sum, 1",
    "k = sub FLAG i, limit\nfar: i64 = EXTEND k\nat = shl far, 1\np = ptradd middle, at\nstore p, limit8\ntotal = add sum, 1",
    "safe: bool = icmp CHECK i, limit\nbranch safe, b5, b6\nb6:\ntrap\nunreachable\nb5:\ntotal = add sum, wide",
    "one: bool = icmp eq CHOICE\nbranch one, b5(7), b5(wide)\nb5(x: i64):\ntripled = mul sum, 3\ntotal = add tripled, x",
];

/// A loop with its test at the top or the bottom. Counters are 8 bits wide, or kept near the edges of a wider type.
struct Shape {
    ty: Type,
    is_signed: bool,
}

impl Shape {
    fn number(&self, rng: &mut Rng) -> u128 {
        let edge = *rng.choice(&[0, 0, 0, self.ty.mask() / 2]).unwrap();
        let near = edge.wrapping_add(rng.i128(-6..12) as u128) & self.ty.mask();
        if self.ty == Type::I8 && rng.bool() { interesting_bits(rng, self.ty) } else { near }
    }

    fn text(&self, rng: &mut Rng) -> String {
        let ty = self.ty;
        let [start, bound] =
            ["first", "end"].map(|name| if rng.bool() { name.into() } else { format!("{ty} {}", self.number(rng)) });
        let step = rng.choice([1, 1, 1, -1, -1, 2, 3, -4]).unwrap();
        let [cond, check] = [(); 2].map(|()| *rng.choice(IntCond::ALL).unwrap());
        let at_top = rng.bool();
        let tested = if at_top || rng.bool() { "i" } else { "next" };
        let (cond, operands) = if rng.bool() { (cond, [tested, &bound]) } else { (cond.swapped(), [&bound, tested]) };
        let staying = if at_top { "b2" } else { "b1(next, total)" };
        let leaving = if at_top { "b3(i, sum)" } else { "b3(next, total)" };
        let (cond, ways) = if rng.bool() { (cond, [staying, leaving]) } else { (cond.inverse(), [leaving, staying]) };
        let test = format!("c: bool = icmp {} {}\nbranch c, {}", cond.name(), operands.join(", "), ways.join(", "));
        let [top, bottom] = if at_top { [&test, "jump b1(next, total)"] } else { ["jump b2", &test] };
        let body = rng.choice(BODIES).unwrap();
        let narrow = if ty == Type::I8 { "freeze" } else { "trunc" };
        let text = format!(
            "rivus cfg 1
            data @other = {{zero 1024}}
            data @array internal = {{zero 1024}}
            func @look(ptr)
            func @f({ty}, {ty}, {ty}) -> (i64, i64) {{
            b0(first: {ty}, end: {ty}, limit: {ty}):
                limit8: i8 = {narrow} limit
                middle = ptradd @array, 512
                source = ptradd @other, 512
                store source[2], i64 0x1122334455667788
                store middle[-3], i64 0x0102030405060708
                jump b1({start}, 1)
            b1(i: {ty}, sum: i64):
                {top}
            b2:
                wide: i64 = EXTEND i
                {body}
                next = add FLAG i, {step}
                {bottom}
            b3(last: {ty}, result: i64):
                last_wide: i64 = EXTEND last
                call @look(@array)
                return result, last_wide
            }}"
        );
        let extend = if ty == Type::I64 {
            "freeze"
        } else if self.is_signed {
            "sext"
        } else {
            "zext"
        };
        let flag = if rng.u8(..3) == 0 {
            ""
        } else if self.is_signed {
            "nsw"
        } else {
            "nuw"
        };
        let choice = if rng.bool() { format!("i, {start}") } else { "limit, 1".into() };
        text.replace("EXTEND", extend).replace("FLAG", flag).replace("CHECK", check.name()).replace("CHOICE", &choice)
    }
}

/// The results and the array.
fn outcome(module: &Module, args: &[u128], fuel: u64) -> Result<(Vec<u128>, Vec<u8>), Stop> {
    let mut interpreter = Interpreter::new(module).unwrap();
    interpreter.fuel = fuel;
    interpreter.provide("look", |world, args| {
        world.output = world.memory.read(args[0] as u64, 1024)?.to_vec();
        Ok(Vec::new())
    });
    let results = interpreter.run("f", args).map_err(|error| error.stop)?;
    Ok((results, interpreter.world.output))
}

#[test]
fn counted_loops_keep_their_meaning() {
    // That is more than any loop with a counter of 8 bits takes, if it ends.
    const FUEL: u64 = 5000;
    let alone = PASSES.map(|pass| Optimizer::new(&format!("clean,{pass}")));
    let together = [format!("fold,{},widen,fold", PASSES.join(",")), rivus_passes::pipeline(2).into()];
    let (together, baseline) = (together.map(|pipeline| Optimizer::new(&pipeline)), Optimizer::new("clean"));
    let (loops, changes) = (Cell::new(0), PASSES.map(|_| Cell::new(0)));
    for_each_seed(800, |seed| {
        loops.set(loops.get() + 1);
        let rng = &mut Rng::with_seed(seed);
        let shape =
            Shape { ty: rng.choice([Type::I8, Type::I8, Type::I32, Type::I64]).unwrap(), is_signed: rng.bool() };
        let module = parse_module(&shape.text(rng)).unwrap();
        let cases =
            [(); 4].map(|()| [(); 3].map(|()| shape.number(rng))).map(|args| (args, outcome(&module, &args, FUEL)));
        let unchanged = print_module(&baseline.run(&module).unwrap());
        for (index, optimizer) in alone.iter().chain(&together).enumerate() {
            let optimized = optimizer.run(&module).unwrap();
            let text = print_module(&optimized);
            if text == unchanged {
                continue;
            }
            changes.get(index).inspect(|count| count.set(count.get() + 1));
            for (args, expected) in &cases {
                let fuel = match expected {
                    Ok(_) | Err(Stop::Trap) => 2 * FUEL,
                    Err(Stop::OutOfFuel) if shape.ty == Type::I8 => FUEL / 2,
                    Err(_) => continue,
                };
                let found = outcome(&optimized, args, fuel);
                assert!(
                    found == *expected,
                    "for {args:?}\n{unchanged}\nbecame\n{text}\nand gave {:?}",
                    found.map(|it| it.0)
                );
            }
        }
    });
    let counts: Vec<_> = PASSES.iter().zip(changes.map(Cell::into_inner)).collect();
    println!("changed of {loops:?} loops: {counts:?}");
    assert!(counts.iter().all(|&(_, count)| count >= loops.get() / 200), "a pass is hardly tested");
}
