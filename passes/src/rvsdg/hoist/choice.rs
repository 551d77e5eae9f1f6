//! Decides which of a loop's invariants leave it: the dearest first, while registers last.

use super::invariants::{Candidate, Invariants};
use rivus_ir_cfg::{SourceLoc, Symbols};
use rivus_ir_rvsdg::{Lambda, NodeKind};
use rivus_pass_manager::{Context, Details, Remark};

/// The registers that values which live through a loop may take, and how many of them survive a call.
const REGISTERS: usize = 11;
const REGISTERS_OVER_CALLS: usize = 5;

/// Without a register a value costs a reload, which is still better than a longer computation.
const RELOAD_COST: f32 = 1.5;

/// Marks the candidates that leave. With `all`, that is every one that is needed.
pub(super) fn choose(found: &mut Invariants<'_>, all: bool, cx: &Context<'_, Symbols>) {
    if !all {
        keep_free_nodes(found);
    }
    let mut spare = if found.calls_often { REGISTERS_OVER_CALLS } else { REGISTERS }.saturating_sub(found.pressure);
    let mut wanted: Vec<&mut Candidate> = found.candidates.iter_mut().filter(|it| it.is_used || it.leaves).collect();
    wanted.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    for candidate in wanted {
        candidate.leaves |= all || spare > 0 || candidate.gain > RELOAD_COST;
        spare = spare.saturating_sub(candidate.is_used.into());
        report(found.lambda, candidate, cx);
    }
    take_operands_along(found);
}

/// A comparison is best made next to its branch, and a truncation next to its use. Only their operands may go.
fn keep_free_nodes(found: &mut Invariants<'_>) {
    for index in (0..found.candidates.len()).rev() {
        let candidate = &mut found.candidates[index];
        if candidate.cost == 0.0 && std::mem::take(&mut candidate.is_used) {
            candidate.operands.clone().into_iter().for_each(|operand| found.note_use(operand));
        }
    }
}

/// What a leaving candidate uses must leave too. Operands come before their users, so one sweep backwards does it.
fn take_operands_along(found: &mut Invariants<'_>) {
    for index in (0..found.candidates.len()).rev() {
        if found.candidates[index].leaves {
            for operand in found.candidates[index].operands.clone() {
                found.candidate(operand).into_iter().for_each(|needed| found.candidates[needed].leaves = true);
            }
        }
    }
}

fn report(lambda: &Lambda, candidate: &Candidate, cx: &Context<'_, Symbols>) {
    let (kind, name, outcome) = match candidate.leaves {
        true => (Remark::Passed, "hoisted", "leaves its loop"),
        false => (Remark::Missed, "not-hoisted", "stays in its loop: no register is spare"),
    };
    let (operation, loc) = match lambda.regions[candidate.region].nodes[candidate.nodes.start].kind {
        NodeKind::Simple(value) => (lambda.dfg[value].op.name(), lambda.dfg[value].loc),
        NodeKind::Gamma(gamma) => ("gamma", lambda.gammas[gamma].loc),
        NodeKind::Theta(_) => ("theta", SourceLoc::NONE),
    };
    let source = lambda.dfg.locations.describe(loc, &cx.shared().sources);
    let (location, source) = (loc.known(), source.as_ref().map(|it| it as _));
    let details = Details { name: Some(name), location, source, arguments: &[("operation", &operation)] };
    cx.remark_with(kind, details, format_args!("`{operation}` {outcome}"));
}
