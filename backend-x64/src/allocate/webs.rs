//! Joins values into webs, whose members never overlap and so can share a register and a spill slot.
//!
//! An argument would like to be with its parameter, and the operand of a two-address instruction with the result.
//! These wishes are granted from the most frequent down, unless the two webs overlap. A huge function is taken one
//! stretch of blocks at a time, and the wishes between stretches last. That keeps the members of a web close together,
//! and so in the cache, here and in the plan.

use super::liveness::{Life, Liveness};
use crate::mir::{Block, Inst, MachineFunction, Reg};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::analysis::HUGE_FUNCTION;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// A web of this many intervals takes in no more, since each merge shifts them all.
const MOST_INTERVALS: usize = 8192;

/// If webs of this many intervals overlap, that is remembered, since they may be asked about thousands of times.
const MANY_INTERVALS: usize = 64;

/// Sorted, disjoint ranges of gaps.
type Intervals = SmallVec<[(u32, u32); 2]>;

pub struct Webs {
    /// For each value, the member that stands for its web.
    leaders: Vec<Reg>,
}

/// Two values that would like to share a register.
struct Affinity {
    values: [Reg; 2],
    /// Lower ones are granted first.
    rank: u64,
}

impl Affinity {
    fn new(values: [Reg; 2], blocks: [Block; 2], frequency: f32) -> Affinity {
        let [first, second] = blocks.map(|block| (block.index() / HUGE_FUNCTION) as u32);
        let stretch = if first == second { first } else { u32::MAX };
        Affinity { values, rank: u64::from(stretch) << 32 | u64::from(!frequency.to_bits()) }
    }
}

impl Webs {
    pub fn build(function: &MachineFunction, liveness: &mut Liveness, coalesce: bool) -> Webs {
        let mut webs = Webs { leaders: (0..function.virtuals.len()).map(Reg::new).collect() };
        if !coalesce {
            return webs;
        }
        let affinities = affinities(function, liveness);
        // A web's intervals are gathered when it is first asked about.
        let mut intervals: Vec<Intervals> = Vec::with_capacity(function.virtuals.len().min(2 * affinities.len()));
        let mut overlapping = FxHashSet::default();
        let mut intervals_of = vec![u32::MAX; if affinities.is_empty() { 0 } else { function.virtuals.len() }];
        for affinity in affinities {
            let leaders = affinity.values.map(|value| webs.find(value));
            if leaders[0] == leaders[1] {
                continue;
            }
            let [a, b] = leaders.map(|leader| {
                if intervals_of[leader.index()] == u32::MAX {
                    intervals_of[leader.index()] = intervals.len() as u32;
                    intervals.push(own_intervals(liveness, leader));
                }
                intervals_of[leader.index()] as usize
            });
            let [first, second] = intervals.get_disjoint_mut([a, b]).expect("the webs differ");
            let ((small, absorbed), (large, leader)) = if first.len() < second.len() {
                ((first, leaders[0]), (second, leaders[1]))
            } else {
                ((second, leaders[1]), (first, leaders[0]))
            };
            // Webs only grow, so two that have been compared and are still apart overlap.
            let mut is_untried = || small.len() < MANY_INTERVALS || overlapping.insert((a.min(b), a.max(b)));
            if large.len() < MOST_INTERVALS && is_untried() && !overlap(small, large) {
                merge(large, &std::mem::take(small));
                webs.leaders[absorbed.index()] = leader;
            }
        }
        for value in (Reg::REAL..webs.leaders.len()).map(Reg::new) {
            webs.leaders[value.index()] = webs.find(value);
        }
        webs
    }

    /// The member that stands for the web of a value.
    #[inline]
    pub fn leader(&self, value: Reg) -> Reg {
        self.leaders[value.index()]
    }

    fn find(&mut self, mut value: Reg) -> Reg {
        while self.leader(value) != value {
            self.leaders[value.index()] = self.leader(self.leader(value));
            value = self.leader(value);
        }
        value
    }
}

/// The operands whose register the result of an instruction can take without a copy.
pub fn tied_operands(inst: &Inst) -> [Reg; 2] {
    match inst.op.is_two_address() {
        true if inst.rm.is_reg() && inst.op.commuted().is_some() => [inst.src, inst.rm.base],
        true => [inst.src, Reg::NONE],
        false => [Reg::NONE; 2],
    }
}

/// All the wishes, in the order in which they are to be granted.
fn affinities(function: &MachineFunction, liveness: &mut Liveness) -> Vec<Affinity> {
    let mut affinities = tie_affinities(function, liveness);
    for edge in function.code.edges.iter().filter(|edge| !edge.args.is_empty()) {
        let params = function.list(function.code.blocks[edge.to].params);
        for (&arg, &param) in function.list(edge.args).iter().zip(params) {
            if arg.is_some() && !function.is_constant(arg) && !liveness.lives[param.index()].spans.is_empty() {
                affinities.push(Affinity::new([arg, param], [edge.from, edge.to], edge.frequency));
            }
        }
    }
    if !liveness.untraced.is_empty() {
        affinities.retain(|affinity| affinity.values.iter().all(|value| !liveness.lives[value.index()].is_untraced));
    }
    affinities.sort_by_key(|affinity| affinity.rank);
    affinities
}

/// Follows two-address instructions in both directions from each span, and gives spans to the local values on the way.
fn tie_affinities(function: &MachineFunction, liveness: &mut Liveness) -> Vec<Affinity> {
    let mut affinities = Vec::new();
    let mut next = 0;
    while let Some(&span) = liveness.spans.get(next) {
        next += 1;
        if liveness.uses(&span).is_none() || function.is_constant(span.value) {
            continue;
        }
        for operand in tied_operands(&function.code.insts[span.from as usize]) {
            let is_dying_local = |life: &Life| life.spans.is_empty() && life.end == span.from;
            if operand.is_some() && is_dying_local(&liveness.lives[operand.index()]) && !function.is_constant(operand) {
                liveness.promote(operand);
            }
        }
        if let Some(inst) = span.killer(function).filter(|inst| tied_operands(inst).contains(&span.value)) {
            if liveness.lives[inst.dst.index()].spans.is_empty() {
                liveness.promote(inst.dst);
            }
            // Of two dying operands, a parameter or a value from elsewhere is the one that cannot adapt.
            let urgency = if span.is_live_in(function) { 0.99 } else { 0.98 };
            let frequency = function.code.blocks[span.block].frequency * urgency;
            affinities.push(Affinity::new([span.value, inst.dst], [span.block; 2], frequency));
        }
    }
    affinities
}

fn own_intervals(liveness: &Liveness, value: Reg) -> Intervals {
    let spans = &liveness.spans[liveness.lives[value.index()].spans.range()];
    let mut intervals: Intervals = spans.iter().map(|span| (span.from, span.to.max(span.from + 1))).collect();
    intervals.sort_unstable();
    intervals.dedup_by(|next, kept| {
        let touches = kept.1 == next.0;
        if touches {
            kept.1 = next.1;
        }
        touches
    });
    intervals
}

fn overlap(small: &[(u32, u32)], large: &[(u32, u32)]) -> bool {
    small
        .iter()
        .any(|&(from, to)| large.get(large.partition_point(|other| other.1 <= from)).is_some_and(|other| other.0 < to))
}

fn merge(large: &mut Intervals, small: &[(u32, u32)]) {
    let mut unmoved = large.len();
    large.extend_from_slice(small);
    for (before, &interval) in small.iter().enumerate().rev() {
        let at = large[..unmoved].partition_point(|other| other.0 < interval.0);
        large.copy_within(at..unmoved, at + before + 1);
        large[at + before] = interval;
        unmoved = at;
    }
}
