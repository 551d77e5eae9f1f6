//! Leads a jump past a switch on the constant that was stored just before it.
//!
//! `store slot0, 2; jump b1` with `b1: x = load slot0; switch x, ...` becomes `store slot0, 2; jump` to case 2.
//!
//! That is how clang leaves a scope: `break`, `continue` and `return` all go through the scope's clean-up, which in C
//! is empty. Left alone, it makes every way out of a loop look like a part of the loop. Before `sroa` no SSA value
//! crosses such a block, so none needs repair.

use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Case, Edge, Function, Inst, Op, Symbols, Terminator};
use rivus_pass_manager::{Context, PassResult};

/// The most blocks that one jump is led past, which also ends the walk round an empty loop.
const LONGEST_BYPASS: usize = 32;

/// The pass `thread`.
pub(crate) fn thread(function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
    let mut uses = None;
    let mut threaded = 0;
    for block in function.blocks.keys() {
        let data = &function.blocks[block];
        if let (Terminator::Jump(edge), Some(&last)) = (&data.terminator, data.insts.last())
            && let Some(onward) = destination(function, &function.dfg[last], edge, &mut uses)
        {
            function.blocks[block].terminator = Terminator::jump(onward.target, &onward.args);
            threaded += 1;
        }
    }
    cx.count("jumps", threaded);
    Ok((threaded > 0).into())
}

/// The edge of the last switch that `store` decides on the way from `edge`. `uses` are counted when first needed.
fn destination<'f>(
    function: &'f Function,
    store: &Inst,
    mut edge: &'f Edge,
    uses: &mut Option<Vec<u32>>,
) -> Option<&'f Edge> {
    let dfg = &function.dfg;
    let stored = (store.op == Op::Store && store.flags.is_plain()).then(|| dfg.const_bits(store.args[1]))??;
    let reload = Inst::new(Op::Load, dfg.ty(store.args[1]), &store.args[..1]).with_imm(store.imm);
    let mut decided = None;
    for _ in 0..LONGEST_BYPASS {
        let data = &function.blocks[edge.target];
        edge = match (&data.params[..], &data.insts[..], &data.terminator) {
            ([], [], Terminator::Jump(onward)) => onward,
            ([], &[load], Terminator::Switch { value, cases, edges })
                if *value == load
                    && dfg[load] == reload.at(dfg[load].loc)
                    && uses.get_or_insert_with(|| function.use_counts())[load.index()] == 1 =>
            {
                *decided.insert(&edges[Case::choose(cases, stored as u64)])
            }
            _ => break,
        };
    }
    decided
}
