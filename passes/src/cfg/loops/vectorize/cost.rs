//! What vector code costs on x86-64-v2, in simple instructions, and whether it beats the original.

use super::Plan;
use super::kernel::{Input, Kernel};
use super::lanes::VectorCode;
use super::legality::Candidate;
use crate::cfg::loops::{Miss, Site};
use rivus_ir_cfg::Lanes::{I8x16, I64x2};
use rivus_ir_cfg::{Dfg, IntCond, Op, Value};

/// How often a loop is taken to run if nothing tells.
const USUAL_TRIPS: f32 = 32.0;

/// Without a profile, a loop must do this share of its function's work to be worth the space and the time to compile.
const NOTABLE_SHARE: f32 = 0.04;

/// Or it must make this many iterations for each call, as it does inside another loop.
const NOTABLE_FREQUENCY: f32 = 32.0;

/// The share for a copy or a fill, which is mostly far shorter than its estimate.
const NOTABLE_COPY: f32 = 0.35;

/// The vector loop must be expected to take less than this share of the time, since estimates are rough.
const WORTHWHILE: f32 = 0.7;

/// Counting, testing and branching, for each iteration of either loop.
const LOOP_CONTROL: usize = 2;

/// Computing and testing the count of one exit.
const COUNT: usize = 6;

/// One test for overlap.
const CHECK: usize = 4;

/// A step that costs more than this hides the loop's control by itself.
const SHORT_STEP: usize = 12;

/// Interleaving may not leave the original more iterations than this.
const LONGEST_REMAINDER: usize = 15;

/// The choice that costs least for each lane, or else why the last one fails.
pub(super) fn cheapest<T>(
    choices: impl Iterator<Item = Result<(VectorCode, T), Miss>>,
) -> Result<(VectorCode, T), Miss> {
    let cost = |choice: &Result<(VectorCode, T), Miss>| match choice {
        Ok((code, _)) => (step_cost(code) + LOOP_CONTROL) * code.lanes.bytes(),
        Err(_) => usize::MAX,
    };
    let better = |best, next| if cost(&next) <= cost(&best) { next } else { best };
    choices.reduce(better).expect("64 bits hold every type of a kernel")
}

pub(super) fn expected_trips(site: &Site<'_, '_>, candidate: &Candidate) -> f32 {
    let most = candidate.exits.iter().filter_map(|exit| exit.constant).min();
    let most = most.map(|count| count as f32 + f32::from(candidate.bottom_exit().is_some()));
    most.or(site.usage.trips.map(f32::floor)).unwrap_or(USUAL_TRIPS)
}

/// How many steps the vector loop should make in each round.
pub(super) fn interleaving(code: &VectorCode, trips: f32) -> usize {
    let batch = 2 * code.lanes.count();
    let is_long = trips >= 4.0 * batch as f32;
    if step_cost(code) <= SHORT_STEP && batch - 1 <= LONGEST_REMAINDER && is_long { 2 } else { 1 }
}

/// Whether a loop runs enough for its time to matter.
pub(super) fn matters(site: &Site<'_, '_>, candidate: &Candidate) -> Result<(), Miss> {
    let is_minor = is_below(site, candidate, NOTABLE_SHARE) && site.usage.frequency < NOTABLE_FREQUENCY;
    if is_minor { Err(Miss::Because("it is a small part of its function")) } else { Ok(()) }
}

/// Whether a loop is guessed to do less than a share of the work. The guess knows nothing of a constant count, and
/// `unroll-full` relies on such a loop being taken.
fn is_below(site: &Site<'_, '_>, candidate: &Candidate, share: f32) -> bool {
    site.usage.count.is_none() && site.usage.share < share && candidate.exits.iter().all(|exit| exit.constant.is_none())
}

/// What becomes of a loop that is not vectorised.
#[derive(Clone, Copy)]
pub(super) enum Otherwise {
    Stays,
    Unrolled,
}

/// Compares the time of so many iterations with the plan and without.
pub(super) fn pays(site: &Site<'_, '_>, plan: &Plan, trips: f32, otherwise: Otherwise) -> Result<(), Miss> {
    is_no_short_copy(site, plan)?;
    // Only the vector loop has tests that let it load its invariants once.
    let invariants = site.body.insts(site.function).filter(|&inst| !plan.candidate.body.defines(inst));
    let repeated = match otherwise {
        Otherwise::Stays => LOOP_CONTROL + invariants.map(|inst| cost_of(&site.function.dfg, inst)).sum::<usize>(),
        Otherwise::Unrolled => 0,
    };
    let scalar = (scalar_cost(&plan.kernel) + repeated) as f32;
    let vector = (step_cost(&plan.code) * plan.interleaving + LOOP_CONTROL) as f32;
    let batch = plan.batch() as f32;
    if vector >= WORTHWHILE * scalar * batch {
        return Err(Miss::Because("the vector operations are too slow"));
    }
    let total = overhead(plan) as f32 + (trips / batch).floor() * vector + trips % batch * scalar;
    if total < WORTHWHILE * trips * scalar { Ok(()) } else { Err(Miss::Because("it runs too few times")) }
}

/// Whoever moves many bytes calls `memmove`. Loops that only move data are mostly a compressor's matches and tails.
fn is_no_short_copy(site: &Site<'_, '_>, Plan { candidate, code, checks, .. }: &Plan) -> Result<(), Miss> {
    if !code.step.iter().all(|&inst| matches!(code.dfg[inst].op, Op::Load | Op::Store | Op::PtrAdd)) {
        Ok(())
    } else if code.lanes == I64x2 && !checks.is_empty() {
        Err(Miss::Because("it copies whole words already"))
    } else if is_below(site, candidate, NOTABLE_COPY) {
        Err(Miss::Because("it only moves data, beside other work"))
    } else {
        Ok(())
    }
}

/// The instructions that a plan adds.
pub(super) fn size(plan: &Plan) -> usize {
    overhead(plan) + plan.code.step.len() * plan.interleaving + LOOP_CONTROL
}

/// What runs once for each entry to the loop.
fn overhead(Plan { candidate, code, checks, .. }: &Plan) -> usize {
    let counts = candidate.exits.iter().filter(|exit| exit.constant.is_none()).count() + candidate.indices.len();
    COUNT * counts + CHECK * checks.len() + candidate.memory.streams.len() + code.setup.len() + code.finish.len()
}

fn step_cost(code: &VectorCode) -> usize {
    code.step.iter().map(|&value| cost_of(&code.dfg, value)).sum()
}

fn scalar_cost(kernel: &Kernel) -> usize {
    let pointers = kernel.inputs.iter().filter(|(_, input)| matches!(input, Input::Stride { .. })).count();
    pointers + kernel.dfg.values().map(|value| cost_of(&kernel.dfg, value)).sum::<usize>()
}

/// An operation that the machine lacks costs what the backend puts in its place.
fn cost_of(dfg: &Dfg, value: Value) -> usize {
    use Op::*;
    let inst = &dfg[value];
    match inst.op {
        Const | Undef | Param | Trunc | Freeze | Bitcast | ExtractLane => 0,
        InsertLane if inst.lane() == 0 => 0,
        PtrAdd if dfg[inst.args[1]].op == Const => 0,
        ZExt | SExt if dfg[inst.args[0]].op == Load => 0,
        SDiv | UDiv => 3,
        FDiv | FSqrt | VDiv | VSqrt => 6,
        VSelect => 2,
        Shuffle if dfg[inst.args[1]].op != Undef && inst.args[0] != inst.args[1] => 2,
        VMul if matches!(inst.lanes(), I8x16 | I64x2) => 8,
        VAShr if matches!(inst.lanes(), I8x16 | I64x2) => 4,
        VShl | VLShr if inst.lanes() == I8x16 => 2,
        VShl | VLShr | VAShr if dfg[inst.args[1]].op != Const => 3,
        VSMin | VSMax | VUMin | VUMax | VAbs if inst.lanes() == I64x2 => 4,
        VIcmp if !matches!(inst.int_cond(), IntCond::Eq | IntCond::Sgt | IntCond::Slt) => 2,
        _ => 1,
    }
}
