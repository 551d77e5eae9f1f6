//! The `rivus` command with faulty passes, to practise debugging on. `docs/debugging.md` walks through them.
//!
//! `cargo run --example planted_faults -- build examples/raytrace.ll --passes sroa,crash -o /dev/null`

use rivus::cfg::{Function, Op, Symbols};
use rivus::pass_manager::{Changed, Context, PassResult};

fn main() -> std::process::ExitCode {
    rivus::cli::main(registry())
}

pub(crate) fn registry() -> rivus::Registry {
    let mut registry = rivus::registry();
    registry.pass_fn("crash", "Panics on a sum of a product of a load.", crash);
    registry.pass_fn("corrupt", "Forgets the first instruction of each block.", corrupt);
    registry.pass_fn("miscompile", "Swaps the operands of subtractions.", miscompile);
    registry.pass_fn("overflow", "Overflows the stack.", |_: &mut Function, _| Ok((descend(0) == 0).into()));
    registry.pass_fn("abort", "Ends the process.", |_: &mut Function, _| std::process::abort());
    registry
}

fn crash(function: &mut Function, _: &mut Context<'_, Symbols>) -> PassResult {
    let dfg = &function.dfg;
    let operands = |value, ops: &[Op]| if ops.contains(&dfg[value].op) { dfg.args(value) } else { &[] };
    let terms = function.insts().flat_map(|sum| operands(sum, &[Op::Add, Op::FAdd]));
    let mut factors = terms.flat_map(|&term| operands(term, &[Op::Mul, Op::FMul]));
    assert!(!factors.any(|&factor| dfg[factor].op == Op::Load), "a planted fault");
    Ok(Changed::Nothing)
}

fn corrupt(function: &mut Function, _: &mut Context<'_, Symbols>) -> PassResult {
    for block in function.blocks.values_mut().filter(|block| !block.insts.is_empty()) {
        block.insts.remove(0);
    }
    Ok(Changed::Yes)
}

fn miscompile(function: &mut Function, _: &mut Context<'_, Symbols>) -> PassResult {
    let subtractions: Vec<_> = function.insts().filter(|&inst| function.dfg[inst].op == Op::Sub).collect();
    subtractions.iter().for_each(|&inst| function.dfg.args_mut(inst).swap(0, 1));
    Ok((!subtractions.is_empty()).into())
}

fn descend(depth: usize) -> usize {
    if depth == usize::MAX { depth } else { std::hint::black_box(descend(std::hint::black_box(depth + 1))) }
}
