//! Finds the loops whose exits are all counted, and whose only effects are plain loads and stores.

use super::streams::Memory;
use crate::analysis::{CountedExit, Counter, Induction, NaturalLoop, Step, View};
use crate::cfg::loops::{Miss, Site, suits};
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Effects, Op, Terminator, Type, Value};
use smallvec::SmallVec;

/// A loop whose control flow and accesses allow vectors.
pub(super) struct Candidate {
    /// The loop, with its invariant values counted as outside it.
    pub body: NaturalLoop,
    pub counters: SmallVec<[Counter; 2]>,
    /// All exits, in the order in which an iteration meets them.
    pub exits: Vec<CountedExit>,
    pub indices: Vec<WrappingIndex>,
    pub memory: Memory,
}

/// An `i32` that is extended for an address and may wrap, as `unsigned` does in C. The vector loop stops before that.
pub(super) struct WrappingIndex {
    pub value: Value,
    pub view: View,
    pub stride: i64,
}

impl Candidate {
    pub fn of(site: &Site<'_, '_>) -> Result<Candidate, Miss> {
        suits(site.body.is_innermost && !site.body.exits.is_empty())?;
        has_plain_effects(site)?;
        let body = site.body.without_values(&invariants(site));
        let mut induction = Induction::new(site.function, &body);
        let exits: Vec<CountedExit> = induction.counted_exits().collect();
        if exits.len() < body.exits.len() {
            return Err(Miss::Because("its trip count is unknown"));
        }
        let (counters, indices) = (induction.counters.clone(), wrapping_indices(site, &induction));
        induction.counters.insert_many(0, indices.iter().map(WrappingIndex::as_counter));
        let memory = Memory::of(site, &induction)?;
        Ok(Candidate { body, counters, exits, indices, memory })
    }

    /// The exit that is tested when an iteration has done all its work, if it is known when it is taken.
    pub fn bottom_exit(&self) -> Option<&CountedExit> {
        self.exits.last().filter(|exit| exit.is_exact && self.body.back_edges[..] == [exit.staying_edge()])
    }
}

impl WrappingIndex {
    /// What it is while it does not wrap. It is its own start, since code before the loop sees the first iteration.
    fn as_counter(&self) -> Counter {
        let (start, step) = (Some(self.value), Step::Constant(self.stride));
        Counter { param: self.value, index: usize::MAX, start, step, promises: self.view.promise() }
    }
}

fn has_plain_effects(&Site { function, body, .. }: &Site<'_, '_>) -> Result<(), Miss> {
    for &block in &body.blocks {
        let data = &function.blocks[block];
        if !matches!(data.terminator, Terminator::Jump(_) | Terminator::Branch { .. }) {
            return Err(Miss::Because("it has a switch"));
        }
        for inst in data.insts.iter().map(|&inst| &function.dfg[inst]) {
            let obstacle = match inst.op {
                Op::Load | Op::Store if !inst.flags.is_plain() => "an access is volatile or atomic",
                Op::Load | Op::Store => continue,
                Op::SegmentLoad | Op::SegmentStore => "an access may trap",
                Op::Call => "it makes a call",
                _ if Effects::MAY_FAIL.contains(inst.effects()) => continue,
                _ => "it has effects other than loads and stores",
            };
            return Err(Miss::Because(obstacle));
        }
    }
    Ok(())
}

/// The values that stay the same throughout, provided that no store reaches the loads among them.
///
/// [`overlap`](super::overlap) tests that proviso, but the test needs those loads first, as in `s->out[i] = s->gain`.
/// A load can be made early if the first iteration is sure to make it too, whatever its stores change. So after a store
/// its address must come from outside, and after a store and then an exit none is taken.
fn invariants(&Site { function, body, .. }: &Site<'_, '_>) -> Vec<Value> {
    let dfg = &function.dfg;
    // The header has a parameter for an invariant if the entries differ in it, as after `n = min(a, b)`.
    let stays = |&(index, param): &(usize, Value)| {
        let arg = |&edge: &EdgeRef| function.edge(edge).args[index];
        body.back_edges.iter().map(arg).all(|next| next == param)
            && body.entries.iter().map(arg).all(|first| dfg[first].op != Op::Undef)
    };
    let params = function.blocks[body.header].params.iter().copied().enumerate();
    let mut found: Vec<Value> = params.filter(stays).map(|(_, param)| param).collect();
    let (mut has_stored, mut may_have_left) = (false, false);
    for &block in &body.blocks {
        for &value in &function.blocks[block].insts {
            let inst = &dfg[value];
            let can_run_early = match inst.op {
                Op::Load if !body.spine.contains(&block) => false,
                Op::Load => !has_stored || !may_have_left && !body.defines(inst.args[0]),
                op => op != Op::Freeze && inst.effects().is_empty(),
            };
            let is_fixed =
                |&operand: &Value| dfg[operand].op != Op::Undef && (!body.defines(operand) || found.contains(&operand));
            if can_run_early && dfg.args(value).iter().all(is_fixed) {
                found.push(value);
            }
            has_stored |= inst.op == Op::Store;
        }
        may_have_left |= has_stored && body.exits.iter().any(|exit| exit.from == block);
    }
    found
}

fn wrapping_indices(site: &Site<'_, '_>, induction: &Induction<'_>) -> Vec<WrappingIndex> {
    let dfg = &site.function.dfg;
    let index = |wide: Value| {
        let (inst, value) = (&dfg[wide], dfg[wide].args[0]);
        let view = match inst.op {
            Op::ZExt => View::Unsigned,
            Op::SExt => View::Signed,
            _ => return None,
        };
        let may_wrap = (dfg.ty(value), inst.ty) == (Type::I32, Type::I64) && induction.linear(wide).is_none();
        let stride = i64::from(may_wrap.then(|| induction.linear(value))??.constant_stride()? as i32);
        (stride != 0).then_some(WrappingIndex { value, view, stride })
    };
    site.body.insts(site.function).filter_map(index).collect()
}
