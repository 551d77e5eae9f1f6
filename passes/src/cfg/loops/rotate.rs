//! Moves the test at the top of a loop to its bottom, by giving the way in its own copy of the header.
//!
//! `while (c) body` becomes `if (c) do body while (c)`. The body is then sure to run once the loop is entered, so that
//! `hoist` and `promote` may take accesses, divisions and inner loops out of it. Only that makes rotation pay, since the
//! backend's layout saves the jump anyway.

use super::{Job, Miss, Site, Transformation, suits};
use rivus_ir_cfg::{Block, Effects, Op, Terminator, Value};
use rustc_hash::FxHashSet;

/// The pass `rotate`. `size` limits the header.
pub(super) struct Rotate;

impl Transformation for Rotate {
    type Plan = ();
    const DONE: &'static str = "rotated";
    const SIZE: Option<usize> = Some(8);
    const HAS_OPTION_ALL: bool = true;

    fn plan(site: &Site<'_, '_>) -> Result<(), Miss> {
        let exits_from = |block| site.body.exits.iter().any(|exit| exit.from == block);
        let header = &site.function.blocks[site.body.header];
        suits(matches!(header.terminator, Terminator::Branch { .. }) && exits_from(site.body.header))?;
        suits(!site.body.back_edges.iter().any(|edge| exits_from(edge.from)))?;
        suits(site.options().all || has_guarded_invariant(site))?;
        site.affords(header.insts.len())
    }

    fn apply(job: &mut Job<'_, '_>, (): ()) -> Result<(), Miss> {
        // The new header must be a block of its own, since the body may start with another loop.
        let staying = job.cloner.function().edge_refs(job.body.header).find(|&(_, target)| job.body.contains(target));
        job.cloner.split_edges(&[staying.expect("a header leads into its loop").0]);
        job.cloner.clone_block(job.body.header, &job.body.entries)?;
        Ok(())
    }
}

/// Whether something that may not run early is behind the header's test, and is likely to be invariant.
fn has_guarded_invariant(site: &Site<'_, '_>) -> bool {
    let (function, body, varying) = (site.function, site.body, varying_values(site));
    let is_fixed = |value: &Value| !varying.contains(value);
    body.spine[1..].iter().any(|&block| {
        let data = &function.blocks[block];
        let mut inner_values =
            inner_loop(site, block).into_iter().flat_map(|block| &function.blocks[block].insts).peekable();
        inner_values.peek().is_some() && inner_values.all(is_fixed)
            || data.insts.iter().any(|&value| match function.dfg[value].op {
                Op::Load | Op::Store => is_fixed(&function.dfg[value].args[0]) && is_undisturbed(site, value),
                _ => function.dfg[value].effects() == Effects::MAY_FAIL && is_fixed(&value),
            })
    })
}

/// The blocks that lead from a block of the spine back to it within one iteration of the outer loop.
fn inner_loop(site: &Site<'_, '_>, header: Block) -> Vec<Block> {
    let Site { function, body, .. } = *site;
    let mut reached = if body.is_innermost { Vec::new() } else { vec![header] };
    let mut next = 0;
    while let Some(&block) = reached.get(next) {
        next += 1;
        for edge in function.edges(block).iter().filter(|edge| edge.target != body.header && body.contains(edge.target))
        {
            reached.extend((!reached.contains(&edge.target)).then_some(edge.target));
        }
    }
    let mut members = Vec::new();
    let leads_back = |block: Block, members: &[Block]| {
        function.edges(block).iter().any(|edge| edge.target == header || members.contains(&edge.target))
    };
    while let Some(index) = reached.iter().rposition(|&block| leads_back(block, &members)) {
        members.push(reached.remove(index));
    }
    members
}

/// The values that depend on the header's parameters or on an ordered effect.
fn varying_values(site: &Site<'_, '_>) -> FxHashSet<Value> {
    let Site { function, body, .. } = *site;
    let mut varying: FxHashSet<Value> = function.blocks[body.header].params.iter().copied().collect();
    // The second sweep carries values round inner loops.
    for _ in 0..if body.is_innermost { 1 } else { 2 } {
        for data in body.blocks.iter().map(|&block| &function.blocks[block]) {
            for &inst in &data.insts {
                if function.dfg[inst].effects().is_ordered()
                    || function.dfg.args(inst).iter().any(|it| varying.contains(it))
                {
                    varying.insert(inst);
                }
            }
            for edge in data.terminator.edges() {
                for (&param, arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    if varying.contains(arg) {
                        varying.insert(param);
                    }
                }
            }
        }
    }
    varying
}

/// Whether the loop writes the bytes of a plain access only as a whole, if at all.
fn is_undisturbed(site: &Site<'_, '_>, access: Value) -> bool {
    let dfg = &site.function.dfg;
    let (location, mut is_undisturbed) = (site.aliasing().accessed_by(dfg, &dfg[access]), dfg[access].flags.is_plain());
    site.body.insts(site.function).all(|inst| {
        site.aliasing()
            .writes(dfg, &dfg[inst], |write| is_undisturbed &= write == location || !write.may_overlap(&location));
        is_undisturbed
    })
}
