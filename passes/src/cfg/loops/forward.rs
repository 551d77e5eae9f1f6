//! Hands what an iteration stores to the next in a register, where that one would load it again.
//!
//! `for (i = 1; i < n; i++) a[i] = f(a[i - 1]);` becomes `x = a[1] = f(a[0]); for (i = 2; i < n; i++) x = a[i] = f(x);`.
//! The first iteration is peeled, because the load may not be safe unless the loop runs.

use super::{Job, Miss, Site, Transformation, suits};
use crate::analysis::{Induction, Linear};
use rivus_ir_cfg::{Dfg, Effects, Emit, Inst, Op, Value};
use smallvec::SmallVec;
use std::cell::LazyCell;

/// How many additions are followed from an address towards its array.
const LONGEST_ADDRESS: usize = 8;

/// The pass `forward`. `size` limits the loop.
pub(super) struct Forward;

pub(super) struct Plan {
    load: Value,
    stored: Value,
}

impl Transformation for Forward {
    type Plan = Plan;
    const DONE: &'static str = "given its last store in a register";
    const SIZE: Option<usize> = Some(50);

    fn plan(site @ &Site { function, body, .. }: &Site<'_, '_>) -> Result<Plan, Miss> {
        let dfg = &function.dfg;
        suits(body.is_innermost)?;
        let writes = body.insts(function).filter(|&inst| dfg[inst].effects().contains(Effects::WRITES));
        let writes: SmallVec<[Value; 4]> = writes.collect();
        suits(
            !writes.is_empty() && writes.iter().all(|&inst| dfg[inst].op == Op::Store && dfg[inst].flags.is_plain()),
        )?;

        let induction = LazyCell::new(|| Induction::new(function, body));
        let object = |access: Value| site.aliasing().accessed_by(dfg, &dfg[access]).whole_object();
        let spine = || body.spine.iter().flat_map(|&block| &function.blocks[block].insts).copied();
        for store in spine().filter(|inst| writes.contains(inst)) {
            let earlier = spine().take_while(|&inst| inst != store);
            let mut loads = earlier.filter(|&inst| reads_near(dfg, &dfg[inst], &dfg[store])).peekable();
            if loads.peek().is_none() {
                continue;
            }
            let (stored, Some((array, offset))) = (dfg[store].args[1], place(&induction, &dfg[store])) else {
                continue;
            };
            let Some(stride) = array.constant_stride().filter(|&stride| stride != 0) else { continue };
            let previous = Some((array, offset.wrapping_sub(stride)));
            let Some(load) = loads.find(|&load| place(&induction, &dfg[load]) == previous) else { continue };
            if writes.iter().any(|&other| other != store && object(other).may_overlap(&object(store))) {
                return Err(Miss::Because("another store may change it"));
            }
            site.affords(body.size)?;
            return Ok(Plan { load, stored });
        }
        Err(Miss::Unsuited)
    }

    fn apply(Job { cloner, body, preheader, loc }: &mut Job<'_, '_>, Plan { load, stored }: Plan) -> Result<(), Miss> {
        let ty = cloner.function().dfg.ty(load);
        let (previous, unused) =
            (cloner.add_param(body.header, ty), cloner.at_end(*preheader, *loc).dfg_mut().undef(ty));
        cloner.add_arg(body.entries[0], unused);
        body.back_edges.iter().for_each(|&edge| cloner.add_arg(edge, stored));
        cloner.peel(body.header)?;
        cloner.replace_uses(load, previous);
        Ok(())
    }
}

/// Whether an instruction loads what might be another element of a store's array. It is quicker than [`place`].
fn reads_near(dfg: &Dfg, inst: &Inst, store: &Inst) -> bool {
    let base = |access: &Inst| {
        let step = |&address: &Value| (dfg[address].op == Op::PtrAdd).then_some(dfg[address].args[0]);
        std::iter::successors(Some(access.args[0]), step).take(LONGEST_ADDRESS).last()
    };
    inst.op == Op::Load
        && inst.flags.is_plain()
        && inst.ty == dfg.ty(store.args[1])
        && (inst.args[0], inst.offset()) != (store.args[0], store.offset())
        && base(inst) == base(store)
}

/// The address of an access, with its constant part apart.
fn place(induction: &Induction<'_>, access: &Inst) -> Option<(Linear, i64)> {
    let (array, constant) = induction.linear(access.args[0])?.split_constant();
    Some((array, constant.wrapping_add(access.offset().into())))
}
