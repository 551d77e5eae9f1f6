//! Checks the checker, and the order of parallel moves.

use super::moves::{Move, ParallelMoves};
use super::{AllocatedFunction, Origin, Output, allocate, check};
use crate::mir::{Class, Inst, MachineFunction, Op, Operand, Place, Reg, RegSet};
use crate::{Settings, select};
use rivus_ir_cfg::{Symbol, text};
use std::collections::HashMap;

/// A loop that rotates its variables and keeps them all across a call, with one callee-saved register.
fn allocated_loop() -> AllocatedFunction {
    let module = text::parse_module(
        "rivus cfg 1
        func @next(i64) -> i64
        func @f(i64, i64, i64) -> i64 {
        b0(v0: i64, v1: i64, v2: i64):
            jump b1(v0, v1, v2)
        b1(v3: i64, v4: i64, v5: i64):
            v6: i64 = call @next(v3)
            v7: i64 = sub v6, v4
            v8: bool = icmp ult v7, v5
            branch v8, b1(v4, v5, v7), b2
        b2:
            v9: i64 = sub v3, v0
            return v9
        }",
    )
    .unwrap();
    let settings = Settings { few_registers: true, ..Settings::default() };
    let mut function = module.functions().next().unwrap().clone();
    let allocated = allocate(select(&mut function, &module.symbols, &settings).unwrap(), &settings);
    assert_eq!(check(&allocated), Ok(()));
    allocated
}

/// Plants a fault in each instruction that `plant` changes, one at a time, and expects the checker to see it.
fn assert_each_is_caught(plant: impl Fn(&mut Inst, Origin)) {
    let (sound, mut planted) = (allocated_loop(), 0);
    for (at, inst) in sound.function.code.insts.iter().enumerate() {
        let mut faulty = sound.clone();
        plant(&mut faulty.function.code.insts[at], sound.origins[at]);
        if faulty.function.code.insts[at] != *inst {
            assert!(check(&faulty).is_err(), "a fault in `{inst:?}` went unnoticed in\n{}", faulty.function);
            planted += 1;
        }
    }
    assert!(planted > 0);
}

#[test]
fn the_checker_sees_a_lost_store() {
    assert_each_is_caught(|inst, _| {
        if inst.op == Op::Store {
            *inst = Inst::copy(Class::Int64, inst.src, inst.src);
        }
    });
}

#[test]
fn the_checker_sees_a_wrong_operand() {
    assert_each_is_caught(|inst, _| inst.src = if inst.src.is_some() { Reg::R11 } else { inst.src });
}

#[test]
fn the_checker_sees_a_wrong_result() {
    assert_each_is_caught(|inst, _| inst.dst = if inst.dst.is_some() { Reg::R11 } else { inst.dst });
}

#[test]
fn the_checker_sees_a_changed_instruction() {
    assert_each_is_caught(|inst, origin| {
        if matches!(origin, Origin::Input(_)) && inst.op.is_comparison() {
            inst.op = inst.op.commuted().unwrap();
        }
    });
}

#[test]
fn the_checker_sees_a_value_kept_in_a_register_that_a_call_overwrites() {
    let mut faulty = allocated_loop();
    for inst in &mut faulty.function.code.insts {
        for reg in [&mut inst.dst, &mut inst.src, &mut inst.rm.base].into_iter().filter(|reg| **reg == Reg::RBX) {
            *reg = Reg::R11;
        }
    }
    assert!(check(&faulty).is_err());
}

#[test]
fn parallel_moves_act_at_once() {
    let mut function = MachineFunction::new(Symbol::from_u32(0), 0);
    let slots: Vec<Reg> = (0..4).map(|_| function.new_virtual(Class::Int64)).collect();
    let places = [&[Reg::RAX, Reg::RCX, Reg::RDX, Reg::RBX], &slots[..]].concat();
    let key = |operand: Operand| {
        if operand.place == Place::Reg { operand.base.index() } else { 100 + operand.entity as usize }
    };
    let key_of = |place: Reg| if place.is_real() { place.index() } else { 100 + place.index() };
    let (mut rng, mut moves) = (fastrand::Rng::with_seed(1), ParallelMoves::default());
    for round in 0..2000 {
        // A permutation has cycles, and a few changed sources add trees to them.
        let mut sources = places.clone();
        rng.shuffle(&mut sources);
        (0..round % 4).for_each(|_| sources[rng.usize(..places.len())] = places[rng.usize(..places.len())]);
        sources.iter().zip(&places).for_each(|(&from, &to)| moves.add(Move { value: slots[0], from, to }));
        let mut out = Output::default();
        moves.write(&function, if rng.bool() { RegSet::EMPTY } else { RegSet::GENERAL }, &mut out);

        let mut contents: HashMap<usize, Reg> = places.iter().map(|&place| (key_of(place), place)).collect();
        for inst in out.insts {
            let (from, to) = if inst.dst.is_some() { (inst.rm, inst.dst.into()) } else { (inst.src.into(), inst.rm) };
            contents.insert(key(to), contents[&key(from)]);
        }
        assert_eq!(places.iter().map(|&place| contents[&key_of(place)]).collect::<Vec<_>>(), sources);
    }
}
