//! Every instance of every pattern at 8 bits, on every input.
//!
//! That is billions of operations, so functions on bytes are computed a column of inputs at a time, from tables that
//! `eval` fills. The interpreter takes the functions that have wider values.

use super::{Optimizer, Rewrite, SEPARATORS, fill, patterns};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Block, Effects, Function, Inst, Module, Op, Outcome, Type, Value, eval};
use rivus_pass_manager::{Program, RunOptions};
use std::collections::{BTreeSet, HashMap};

/// What stands for `C` and `D` in the text, which is parsed once for all their values. No pattern has these numbers.
const STAND_INS: [u128; 2] = [101, 103];

#[test]
#[ignore = "takes minutes; `cargo xtask fuzz rewrites` runs it"]
fn each_rule_is_right_for_every_constant() {
    let (optimizer, mut tables) = (Optimizer::new("fold"), Tables::default());
    for pattern in patterns() {
        let has = |wanted: &str| pattern.split(SEPARATORS).any(|word| word == wanted);
        if ["base", "f", "g", "vx", "vy"].into_iter().any(has) {
            continue;
        }
        let [c_count, d_count] = ["C", "D"].map(|name| if has(name) { 256 } else { 1 });
        let (mut tried, mut changed) = (0, 0);
        for instance in instances(pattern) {
            let (module, params) = Rewrite::parse(&instance, Type::I8);
            let template = module.functions().next().unwrap();
            for c in 0..c_count {
                let originals: Vec<_> = (0..d_count).map(|d| with_constants(template, [c, d])).collect();
                let mut program = Program::new(module.symbols.clone());
                originals.iter().enumerate().for_each(|(index, it)| program.insert(index, "f", it.clone()));
                optimizer.0.run(&mut program, &RunOptions { threads: 1, ..RunOptions::default() }).unwrap();
                for (before, (_, after)) in originals.into_iter().zip(program.into_parts::<Function>().1) {
                    tried += 1;
                    if listing(&before).eq(listing(&after)) && result(&before) == result(&after) {
                        continue;
                    }
                    changed += 1;
                    if !tables.agree([&before, &after]) {
                        let modules = [before, after].map(|function| {
                            let mut module = Module { symbols: module.symbols.clone(), ..Module::default() };
                            module.define(function);
                            module
                        });
                        Rewrite { modules, params: params.clone() }.check_all_values();
                    }
                }
            }
        }
        println!("{changed:8} of {tried:8} rewritten rightly: {pattern}");
    }
}

#[test]
fn the_tables_tell_right_from_wrong() {
    let agree = |before: &str, after: &str| {
        let modules = [before, after].map(|body| Rewrite::parse(&format!("i8: {body}"), Type::I8).0);
        Tables::default().agree(modules.each_ref().map(|module| module.functions().next().unwrap()))
    };
    assert!(agree("r = add nsw x, y", "r = add y, x"));
    assert!(!agree("r = add x, y", "r = add nsw x, y"));
    assert!(!agree("r = sdiv x, 2", "r = ashr x, 1"));
    assert!(!agree("r = and x, 0", "a = udiv x, x; r = sub a, 1"));
}

/// Counts through the choices like an odometer.
fn instances(pattern: &str) -> BTreeSet<String> {
    let (mut found, mut digits) = (BTreeSet::new(), Vec::<(usize, usize)>::new());
    loop {
        let mut place = 0;
        found.insert(fill(pattern, Type::I8, STAND_INS, &mut |count| {
            digits.extend((place == digits.len()).then_some((0, count)));
            place += 1;
            digits[place - 1].0
        }));
        while digits.pop_if(|(digit, count)| *digit + 1 == *count).is_some() {}
        let Some((digit, _)) = digits.last_mut() else { return found };
        *digit += 1;
    }
}

fn with_constants(template: &Function, constants: [u128; 2]) -> Function {
    let mut function = template.clone();
    let mut replacements: Vec<Value> = template.dfg.values().collect();
    for value in &mut replacements {
        if let Some(index) = STAND_INS.iter().position(|&bits| template.dfg.const_bits(*value) == Some(bits)) {
            *value = function.dfg.constant(template.dfg.ty(*value), constants[index]);
        }
    }
    function.map_uses(|value| replacements[value.index()]);
    function
}

fn listing(function: &Function) -> impl Iterator<Item = (Operation, [Value; 3])> {
    function.insts().map(|inst| (operation(&function.dfg[inst], Type::Void), function.dfg[inst].args))
}

fn result(function: &Function) -> Value {
    function.blocks[Block::ENTRY].terminator.operands()[0]
}

/// An instruction apart from its operands, and their type.
type Operation = (Op, Type, u32, u64, Type);

fn operation(inst: &Inst, operand_ty: Type) -> Operation {
    (inst.op, inst.ty, inst.flags.bits().into(), inst.imm, operand_ty)
}

/// A byte, and these marks above it.
type Cell = u16;
const POISON: Cell = 1 << 8;
const FAILED: Cell = 1 << 9;

/// What each operation gives for each pair of bytes.
#[derive(Default)]
struct Tables(HashMap<Operation, Vec<Cell>>);

impl Tables {
    /// Whether both work on bytes alone, and the second is at least as defined on every input.
    fn agree(&mut self, pair: [&Function; 2]) -> bool {
        let mut inputs: Vec<Vec<Cell>> = Vec::new();
        let mut rows = 1;
        for index in 0..pair[0].params().len() {
            let mask = bits_read(pair[0], index) | bits_read(pair[1], index);
            let values: Vec<Cell> = (0..=mask).filter(|bits| bits & !mask == 0).collect();
            inputs.iter_mut().for_each(|column| *column = column.repeat(values.len()));
            let mut column = Vec::with_capacity(rows * values.len());
            values.iter().for_each(|&bits| column.resize(column.len() + rows, bits));
            rows = column.len();
            inputs.push(column);
        }
        let [Some(before), Some(after)] = pair.map(|function| self.compute(function, &inputs, rows)) else {
            return false;
        };
        let refines = |old: Cell, new: Cell| old == new || old >= FAILED || old >= POISON && new < FAILED;
        before.into_iter().zip(after).all(|(old, new)| refines(old, new))
    }

    fn compute(&mut self, function: &Function, inputs: &[Vec<Cell>], rows: usize) -> Option<Vec<Cell>> {
        let dfg = &function.dfg;
        let mut columns: Vec<Vec<Cell>> = vec![Vec::new(); dfg.len()];
        function.params().iter().zip(inputs).for_each(|(param, input)| columns[param.index()] = input.clone());
        function.for_each_use(|value| {
            if let Some(bits) = dfg.const_bits(value) {
                columns[value.index()].resize(rows, bits as Cell);
            }
        });
        let mut failed = vec![0; rows];
        for value in function.insts() {
            let (inst, args) = (&dfg[value], dfg.args(value));
            if inst.ty.bits() > 8 || args.iter().any(|&arg| dfg.ty(arg).bits() > 8 || columns[arg.index()].is_empty()) {
                return None;
            }
            let [a, b, c] = [0, 1, 2].map(|at| &columns[args[at.min(args.len() - 1)].index()][..rows]);
            let mut column = vec![0; rows];
            match inst.op {
                Op::Select => (0..rows).for_each(|at| column[at] = [c, b][usize::from(a[at] & 1)][at] | a[at] & POISON),
                Op::Freeze => (0..rows).for_each(|at| column[at] = a[at] & !POISON),
                op => {
                    let table = self.table(inst, dfg.ty(args[0]));
                    let poison_fails = if op.effects().contains(Effects::MAY_FAIL) { POISON } else { 0 };
                    for at in 0..rows {
                        let cell = table[usize::from(a[at] << 8 | b[at] & 0xff)];
                        failed[at] |= cell & FAILED | (b[at] & poison_fails) << 1;
                        column[at] = cell & !FAILED | (a[at] | b[at]) & POISON;
                    }
                }
            }
            columns[value.index()] = column;
        }
        let results = columns.swap_remove(result(function).index());
        (results.len() == rows).then(|| results.iter().zip(failed).map(|(cell, failed)| cell | failed).collect())
    }

    fn table(&mut self, inst: &Inst, operand_ty: Type) -> &[Cell] {
        let cell = |pair: u128| {
            let operands = [pair >> 8, pair].map(|bits| bits & operand_ty.mask());
            match eval(inst, operand_ty, &operands[..inst.op.arity()]) {
                Outcome::Bits(bits) => bits as Cell,
                Outcome::Poison(bits) => bits as Cell | POISON,
                Outcome::Fails(_) => FAILED,
                Outcome::Unknown => panic!("`{}` is not arithmetic", inst.op),
            }
        };
        self.0.entry(operation(inst, operand_ty)).or_insert_with(|| (0..1 << 16).map(cell).collect())
    }
}

/// The bits of a parameter that can matter: all, unless each use masks it with a constant.
fn bits_read(function: &Function, index: usize) -> Cell {
    let (dfg, param) = (&function.dfg, function.params()[index]);
    let all = dfg.ty(param).mask();
    let users = function.insts().filter(|&inst| dfg.args(inst).contains(&param));
    let masks =
        users.map(|inst| dfg.const_bits(dfg[inst].args[dfg[inst].op.arity() - 1]).filter(|_| dfg[inst].op == Op::And));
    masks.fold(if result(function) == param { all } else { 0 }, |bits, mask| bits | mask.unwrap_or(all)) as Cell
}
