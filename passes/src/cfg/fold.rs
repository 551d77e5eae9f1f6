//! Simplifies the instructions of a CFG and merges equal ones, walking down the dominator tree.
//!
//! Memory is tracked only along blocks with one predecessor; `cne` does better in the RVSDG. A test that becomes
//! constant is left for `clean`.

use crate::analysis::{Dominance, Flow, Write, kept_control_flow};
use crate::simplify::Simplifier;
use rivus_ir_cfg::{Case, Function, Symbols, Terminator};
use rivus_pass_manager::{Changed, Context, PassResult};

/// The pass `fold`.
pub(crate) fn fold(function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
    let (graph, dominators) = (cx.analysis::<Flow>(function), cx.analysis::<Dominance>(function));
    let size = function.size();
    let Function { dfg, blocks, .. } = function;
    let mut simplifier = Simplifier::new(dfg, cx.shared(), size);
    let mut scopes = Vec::new();
    let mut changed_edges = graph.order().len() < blocks.len();
    // Unreachable code could go on naming values that are removed.
    blocks.iter_mut().filter(|(block, _)| !graph.is_reachable(*block)).for_each(|(_, data)| *data = Default::default());

    for &block in dominators.preorder() {
        scopes.drain(dominators.depth(block) as usize..).rev().for_each(|scope| drop(simplifier.leave(scope)));
        scopes.push(simplifier.enter());
        match graph.predecessors(block) {
            [only] => match &blocks[only.from].terminator {
                Terminator::Branch { cond, edges } => simplifier.assume(*cond, (edges[0].target == block).into()),
                Terminator::Switch { value, cases, .. } => {
                    Case::only_value(cases, only.index)
                        .into_iter()
                        .for_each(|bits| simplifier.assume(*value, bits.into()));
                }
                _ => {}
            },
            _ => simplifier.add_writes(&[Write::Anywhere]),
        }

        let data = &mut blocks[block];
        data.insts.drain(..).for_each(|inst| simplifier.visit(inst));
        data.insts.append(&mut simplifier.placed);
        if let Terminator::Branch { cond, edges } = &mut data.terminator
            && simplifier.condition(cond)
        {
            edges.swap(0, 1);
            changed_edges = true;
        }
        data.terminator.operands_mut().iter_mut().for_each(|value| *value = simplifier.resolve(*value));
        data.terminator.map_uses(|value| simplifier.substitution.resolve(value));
    }
    Ok(if changed_edges { Changed::Yes } else { kept_control_flow(simplifier.changed) })
}
