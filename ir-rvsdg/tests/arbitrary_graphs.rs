//! The round trip on graphs with edges drawn at random, which have shapes that no structured program has.

use fastrand::Rng;
use rivus_ir_cfg::analysis::{Dominators, FlowGraph};
use rivus_ir_cfg::generate::for_each_seed;
use rivus_ir_cfg::interpret::{Interpreter, Program, Stop};
use rivus_ir_cfg::verify::verify_module;
use rivus_ir_cfg::{
    Block, Builder, Case, Edge, Emit, Flags, Function, IntCond, Module, Op, Signature, SymbolData, Terminator, Type,
    Value,
};
use rivus_ir_rvsdg::{self as rvsdg, Threading};

#[test]
fn the_round_trip_is_free_and_keeps_every_path() {
    for_each_seed(1500, |seed| {
        let rng = &mut Rng::with_seed(seed);
        check(&module_of(&tangle(rng), (IntCond::Ult, 2), rng), 4, 30);
    });
}

#[test]
fn so_it_is_for_long_chains_of_early_exits() {
    for_each_seed(60, |seed| {
        let rng = &mut Rng::with_seed(seed);
        check(&module_of(&chain(rng), (IntCond::Ne, 77), rng), 150, 1000);
    });
}

/// The host gives at most `steps` answers, each below `answers`.
fn check(module: &Module, answers: u128, steps: usize) {
    let branches = |function: &Function| function.blocks.keys().filter(|&it| function.edges(it).len() > 1).count();
    let params = |function: &Function| function.blocks.values().map(|block| block.params.len()).sum::<usize>();
    verify_module(module).unwrap();
    let converted = rvsdg::Module::from_cfg(module.clone());
    rvsdg::verify::verify_module(&converted).unwrap();
    let expected = traces(module, answers, steps);
    assert_eq!(traces(&converted, answers, steps), expected);

    for threading in [Threading::Off, Threading::On] {
        let (before, after) =
            (module.functions().next().unwrap(), converted.lambdas().next().unwrap().to_cfg(threading));
        assert!(branches(&after) <= branches(before));
        assert!(threading == Threading::On || params(&after) <= params(before));
        let mut back = module.clone();
        back.define(after);
        verify_module(&back).unwrap();
        assert_eq!(traces(&back, answers, steps), expected);
    }
}

/// For a few runs, the values that the host is shown and how the run ends. The host's answers steer the branches.
fn traces(program: &impl Program, answers: u128, steps: usize) -> Vec<(Vec<u128>, Option<Vec<u128>>)> {
    let trace = |seed: u64| {
        let (mut shown, mut rng) = (Vec::new(), Rng::with_seed(seed));
        let mut interpreter = Interpreter::new(program).unwrap();
        interpreter.fuel = 700 * steps as u64;
        interpreter.provide("show", |_, args| {
            shown.push(args[0]);
            if shown.len() < steps { Ok(vec![rng.u128(0..answers)]) } else { Err(Stop::Trap) }
        });
        let results = interpreter.run("walk", &[seed.into()]).ok();
        drop(interpreter);
        (shown, results)
    };
    (0..4).map(trace).collect()
}

/// The successors of a few blocks, drawn freely.
fn tangle(rng: &mut Rng) -> Vec<Vec<Block>> {
    let count = rng.u32(2..16);
    let forward_bias = rng.u32(1..6);
    let successors = |from: u32| -> Vec<Block> {
        let edges = rng.choice([0, 1, 1, 2, 2, 2, 2, 3]).unwrap().max(u32::from(from < count / 2));
        let mut first = || if rng.u32(0..forward_bias) == 0 { 1 } else { (from + 1).min(count - 1) };
        let firsts: Vec<u32> = (0..edges).map(|_| first()).collect();
        firsts.into_iter().map(|first| Block::from_u32(rng.u32(first..count))).collect()
    };
    (0..count).map(successors).collect()
}

/// The successors of hundreds of blocks in a row. Most can also leave for the tail, and a few skip or go back.
fn chain(rng: &mut Rng) -> Vec<Vec<Block>> {
    let (tail, loop_start) = (rng.u32(200..400), rng.u32(1..20));
    let (count, back_edges) = (tail + rng.u32(1..60), rng.u32(0..4));
    let successors = |from: u32| {
        let aside = match rng.u32(0..100) {
            _ if from >= tail => rng.u32(from..count) + 1,
            chance if chance < back_edges && from > loop_start => {
                rng.choice([loop_start, from - from % 50 + 1]).unwrap()
            }
            4..10 => from + rng.u32(2..5),
            _ => rng.u32(tail..count),
        };
        [from + 1, aside].into_iter().filter(|&to| to < count).map(Block::from_u32).collect()
    };
    (0..count).map(successors).collect()
}

/// A branch takes its first edge if its value passes `test`.
fn module_of(successors: &[Vec<Block>], test: (IntCond, i64), rng: &mut Rng) -> Module {
    let mut module = Module::default();
    let signature = Signature::new(&[Type::I32], &[Type::I32]);
    let [show, walk] =
        ["show", "walk"].map(|name| module.symbols.declare(SymbolData::function(name, signature.clone())).unwrap());
    let mut function = Function::new(walk, signature.clone());
    let count = successors.len() as u32;
    for _ in 1..count {
        let block = function.add_block();
        (0..rng.u32(0..3)).for_each(|_| _ = function.add_param(block, Type::I32));
    }
    let graph = FlowGraph::new(successors.len(), |block| successors[block.as_u32() as usize].clone());
    let dominators = Dominators::new(&graph);

    let mut in_scope: Vec<Vec<Value>> = vec![Vec::new(); successors.len()];
    let mut builder = Builder::new(&mut function);
    for &block in graph.order() {
        builder.block = block;
        let mut values =
            dominators.parent(block).map_or(Vec::new(), |parent| in_scope[parent.as_u32() as usize].clone());
        values.extend(&builder.function.blocks[block].params);
        let mut pick = |builder: &mut Builder, values: &[Value]| match rng.u32(0..6) {
            0 => builder.int(Type::I32, rng.i64(0..3)),
            1..=3 => values[values.len() - 1],
            _ => values[rng.usize(..values.len())],
        };
        if !(block.as_u32() + count).is_multiple_of(4) {
            let (a, b) = (pick(&mut builder, &values), pick(&mut builder, &values));
            let operands = [builder.dfg_mut().symbol_addr(show, 0), builder.binary(Op::Add, a, b)];
            values.push(operands[1]);
            values.extend(builder.call(&signature, &operands, Flags::empty()));
        }
        let edge = |&target: &Block| {
            let args: Vec<Value> =
                (0..builder.function.blocks[target].params.len()).map(|_| pick(&mut builder, &values)).collect();
            Edge::new(target, &args)
        };
        let edges: Vec<Edge> = successors[block.as_u32() as usize].iter().map(edge).collect();
        let value = pick(&mut builder, &values);
        let terminator = match &edges[..] {
            [] if block.as_u32() % 3 == 0 => Terminator::Unreachable,
            [] => Terminator::Return([value].into_iter().collect()),
            [only] => Terminator::Jump(only.clone()),
            [a, b] => {
                Terminator::Branch { cond: builder.icmp_imm(test.0, value, test.1), edges: [a.clone(), b.clone()] }
            }
            _ => Terminator::Switch {
                value,
                cases: [1, 2].map(|choice| Case { value: choice.into(), choice }).into(),
                edges,
            },
        };
        builder.terminate(terminator);
        in_scope[block.as_u32() as usize] = values;
    }
    module.define(function);
    module
}
