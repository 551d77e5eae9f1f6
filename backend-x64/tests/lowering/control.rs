//! Switches of every shape.

use crate::probe::{Probes, Trial, legalized};
use fastrand::Rng;
use rivus_ir_cfg::generate::interesting_bits;
use rivus_ir_cfg::{Case, Edge, Emit, Flags, Function, Symbol, Terminator, Type, Weight};
use std::collections::BTreeMap;

#[test]
fn random_switches_choose_as_their_tables_do() {
    let (mut rng, mut probes, mut trials) = (Rng::with_seed(2), Probes::default(), Vec::new());
    for round in 0..1200 {
        let ty = [Type::I8, Type::I16, Type::I32, Type::I64][round % 4];
        let cases = random_cases(&mut rng, ty);
        let is_exhaustive = round % 5 == 0;
        let factor = rng.choice([1, -1, 29, 9000, -(1 << 28), i64::MAX / 3]).unwrap();
        let arms = if rng.bool() { Arms::Blocks } else { Arms::Constants { factor, has_default: rng.bool() } };
        let weight = || if round % 3 == 0 { rng.u32(0..5000) } else { 1 };
        let probe = add_switch(&mut probes, ty, &cases, is_exhaustive, arms, weight);

        let near =
            cases.iter().flat_map(|case| [0, 1, u64::MAX, 64, 1 << 32].map(|step| case.value.wrapping_add(step)));
        for value in near.chain([0, u64::MAX]).map(|value| value & ty.mask() as u64) {
            let choice = Case::choose(&cases, value) as u32;
            if choice != 0 || !is_exhaustive {
                trials.push(Trial {
                    probe,
                    before: value.to_le_bytes().to_vec(),
                    after: arms.result(choice).to_le_bytes().to_vec(),
                });
            }
        }
    }
    probes.check(&trials);
}

#[test]
fn only_dense_clusters_with_many_targets_become_tables() {
    let table_lengths = |ty: Type, values: &[i64], targets: u32| {
        let function = lowered(ty, values, targets, Arms::Blocks);
        let length = |terminator: &Terminator| match terminator {
            Terminator::Switch { cases, .. } => Some(cases[cases.len() - 1].value - cases[0].value + 1),
            _ => None,
        };
        function.blocks.values().filter_map(|block| length(&block.terminator)).collect::<Vec<_>>()
    };
    assert_eq!(table_lengths(Type::I32, &[-2, -1, 0, 1, 2], 5), [5]);
    assert_eq!(table_lengths(Type::I8, &[126, 127, 128, 129], 4), [4]);
    assert_eq!(table_lengths(Type::I64, &[1, 2, 3, 4, 5000, 9001, 9002, 9003, 9004], 9), [4, 4]);
    assert_eq!(table_lengths(Type::I32, &[1, 100, 1000, 10_000, 100_000], 5), [0u64; 0]);
    assert_eq!(table_lengths(Type::I32, &[9, 11, 13, 32, 44], 1), [0u64; 0]);
}

#[test]
fn a_choice_among_small_constants_takes_no_branch() {
    let tests = |factor: i64, has_default: bool| {
        let function = lowered(Type::I32, &[3, 4, 5, 6, 7, 8, 9, 10, 11], 7, Arms::Constants { factor, has_default });
        function
            .blocks
            .values()
            .map(|block| block.terminator.edges().len())
            .filter(|&ways| ways > 1)
            .collect::<Vec<_>>()
    };
    assert_eq!(tests(9000, true), [0usize; 0]);
    assert_eq!(tests(9000, false), [2]);
    assert_eq!(tests(1 << 40, true), [8]);
}

/// The legal form of a switch whose values lead to so many targets in turn.
fn lowered(ty: Type, values: &[i64], targets: u32, arms: Arms) -> Function {
    let case =
        |(index, &value): (u32, &i64)| Case { value: value as u64 & ty.mask() as u64, choice: 1 + index % targets };
    let mut cases: Vec<Case> = (0..).zip(values).map(case).collect();
    cases.sort();
    let mut probes = Probes::default();
    let probe = add_switch(&mut probes, ty, &cases, false, arms, || 1);
    legalized(&probes.0).functions[probe].take().unwrap()
}

/// How the edges of a switch hand their results to the block after it.
#[derive(Clone, Copy)]
enum Arms {
    /// Each through a block of its own.
    Blocks,
    /// As arguments. The default may still have a block.
    Constants { factor: i64, has_default: bool },
}

impl Arms {
    fn result(self, choice: u32) -> i64 {
        match self {
            Arms::Blocks => choice.into(),
            Arms::Constants { factor, .. } => factor.wrapping_mul(i64::from(choice) - 2),
        }
    }
}

fn random_cases(rng: &mut Rng, ty: Type) -> Vec<Case> {
    let mut choices = BTreeMap::new();
    for _ in 0..if rng.bool() { 1 } else { rng.u32(0..7) } {
        let (mut value, stride, targets) = (interesting_bits(rng, ty) as u64, rng.u64(1..6), rng.u32(1..8));
        for _ in 0..rng.u32(1..12) {
            choices.insert(value & ty.mask() as u64, if rng.u32(0..20) == 0 { 0 } else { rng.u32(1..=targets) });
            value = value.wrapping_add(rng.u64(1..=stride));
        }
    }
    choices.into_iter().map(|(value, choice)| Case { value, choice }).collect()
}

/// A probe that replaces the tested value by the result of the edge that it takes.
fn add_switch(
    probes: &mut Probes,
    ty: Type,
    cases: &[Case],
    is_exhaustive: bool,
    arms: Arms,
    mut weight: impl FnMut() -> u32,
) -> Symbol {
    probes.add(|builder, buffer| {
        let value = builder.load(ty, buffer, 0, Flags::empty());
        let join = builder.function.add_block();
        let taken = builder.function.add_param(join, Type::I64);
        let last = cases.iter().map(|case| case.choice).max().unwrap_or(0);
        let edge = |choice: u32| {
            let mut edge = Edge::new(join, &[builder.int(Type::I64, arms.result(choice))]);
            if !matches!(arms, Arms::Constants { has_default, .. } if has_default || choice > 0) {
                let arm = builder.function.add_block();
                builder.function.blocks[arm].terminator = Terminator::Jump(std::mem::replace(&mut edge, arm.into()));
            }
            Edge { weight: Weight(weight()), ..edge }
        };
        let mut edges: Vec<Edge> = (0..=last).map(edge).collect();
        if is_exhaustive {
            edges[0] = Edge::new(builder.function.add_block(), &[]);
        }
        builder.terminate(Terminator::Switch { value, cases: cases.into(), edges });
        builder.block = join;
        builder.store(buffer, 0, taken, Flags::empty());
    })
}
