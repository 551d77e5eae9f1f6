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
    let branches = |function: &Function| function.blocks.keys().filter(|&it| function.edges(it).len() > 1).count();
    let params = |function: &Function| function.blocks.values().map(|block| block.params.len()).sum::<usize>();
    for_each_seed(1500, |seed| {
        let module = random_module(&mut Rng::with_seed(seed));
        verify_module(&module).unwrap();
        let converted = rvsdg::Module::from_cfg(module.clone());
        rvsdg::verify::verify_module(&converted).unwrap();
        let expected = traces(&module);
        assert_eq!(traces(&converted), expected);

        for threading in [Threading::Off, Threading::On] {
            let (before, after) =
                (module.functions().next().unwrap(), converted.lambdas().next().unwrap().to_cfg(threading));
            assert!(branches(&after) <= branches(before));
            assert!(threading == Threading::On || params(&after) <= params(before));
            let mut back = module.clone();
            back.define(after);
            verify_module(&back).unwrap();
            assert_eq!(traces(&back), expected);
        }
    });
}

/// For a few runs, the values that the host is shown and how the run ends. The host's answers steer the branches.
fn traces(program: &impl Program) -> Vec<(Vec<u128>, Option<Vec<u128>>)> {
    let trace = |seed: u64| {
        let (mut shown, mut rng) = (Vec::new(), Rng::with_seed(seed));
        let mut interpreter = Interpreter::new(program).unwrap();
        interpreter.fuel = 20_000;
        interpreter.provide("show", |_, args| {
            shown.push(args[0]);
            if shown.len() < 30 { Ok(vec![rng.u128(0..4)]) } else { Err(Stop::Trap) }
        });
        let results = interpreter.run("walk", &[seed.into()]).ok();
        drop(interpreter);
        (shown, results)
    };
    (0..4).map(trace).collect()
}

fn random_module(rng: &mut Rng) -> Module {
    let mut module = Module::default();
    let signature = Signature::new(&[Type::I32], &[Type::I32]);
    let [show, walk] =
        ["show", "walk"].map(|name| module.symbols.declare(SymbolData::function(name, signature.clone())).unwrap());
    let mut function = Function::new(walk, signature.clone());
    let count = rng.u32(2..16);
    for _ in 1..count {
        let block = function.add_block();
        (0..rng.u32(0..3)).for_each(|_| _ = function.add_param(block, Type::I32));
    }
    let forward_bias = rng.u32(1..6);
    let successors = |from: u32| -> Vec<Block> {
        let edges = rng.choice([0, 1, 1, 2, 2, 2, 2, 3]).unwrap().max(u32::from(from < count / 2));
        let mut first = || if rng.u32(0..forward_bias) == 0 { 1 } else { (from + 1).min(count - 1) };
        let firsts: Vec<u32> = (0..edges).map(|_| first()).collect();
        firsts.into_iter().map(|first| Block::from_u32(rng.u32(first..count))).collect()
    };
    let successors: Vec<Vec<Block>> = (0..count).map(successors).collect();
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
                Terminator::Branch { cond: builder.icmp_imm(IntCond::Ult, value, 2), edges: [a.clone(), b.clone()] }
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
