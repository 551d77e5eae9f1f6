//! What one iteration hands to the next, apart from counters. Two kinds need not keep a lane waiting for its neighbour.
//!
//! A *reduction*, such as `sum += a[i]`, lets each lane gather the share of its own iterations, and the shares are
//! combined after the loop. So the operation must not mind the order, and nothing else may look at a partial result.
//!
//! A *delay*, such as `previous = a[i]`, does not depend on itself. Its vector is that of its next value, one lane later.

use super::kernel::{Kernel, extreme};
use crate::cfg::loops::Miss;
use rivus_ir_cfg::{Dfg, Lanes, Op, Value};

const RECURRENCE: Miss = Miss::Because("an iteration needs a value from the one before");

/// A parameter of the header that does not count.
pub(super) struct Accumulator {
    /// Its place there.
    pub index: usize,
    /// The kernel's values for it at the start and at the end of an iteration.
    pub param: Value,
    pub next: Value,
    /// The vector operation that combines two shares of a reduction. A delay has none.
    pub combine: Option<Op>,
}

/// How a value depends on earlier iterations.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Past {
    /// Not at all, or only through delays.
    Independent,
    /// It is an accumulator, combined with independent values by one operation or so far by none.
    Partial(Value, Option<Op>),
    Other,
}

/// Gives each reduction its operation, and fails unless all other accumulators are delays.
pub(super) fn classify(Kernel { dfg, accesses, accumulators, .. }: &mut Kernel) -> Result<(), Miss> {
    let (mut open, mut pasts) = (accumulators.iter_mut().collect::<Vec<_>>(), Vec::new());
    let past = |pasts: &[Past], value: Value| pasts[value.as_u32() as usize];
    // One delay may feed another.
    loop {
        pasts.clear();
        for value in dfg.values() {
            let is_open = open.iter().any(|accumulator| accumulator.param == value);
            pasts.push(if is_open { Past::Partial(value, None) } else { past_of(dfg, value, &pasts) });
        }
        if open.extract_if(.., |accumulator| past(&pasts, accumulator.next) == Past::Independent).count() == 0 {
            break;
        }
    }
    for reduction in open {
        reduction.combine = match past(&pasts, reduction.next) {
            _ if dfg.ty(reduction.param).is_float() => return Err(Miss::Because("it accumulates a float")),
            Past::Partial(source, combine @ Some(_)) if source == reduction.param => combine,
            _ => return Err(RECURRENCE),
        };
    }

    // A delay's next value is needed as early as the delay, which would take its loads past the stores before them.
    let loads_late = !accesses.is_sorted_by_key(|&access| dfg[access].op == Op::Store);
    let is_possible = |it: &Accumulator| Lanes::of(dfg.ty(it.param)).is_some() && (it.combine.is_some() || !loads_late);
    let sees_no_share = |&access: &Value| past(&pasts, access) == Past::Independent;
    if accumulators.iter().all(is_possible) && accesses.iter().all(sees_no_share) { Ok(()) } else { Err(RECURRENCE) }
}

fn past_of(dfg: &Dfg, value: Value, pasts: &[Past]) -> Past {
    use Past::*;
    let (inst, past) = (&dfg[value], |operand: Value| pasts[operand.as_u32() as usize]);
    if dfg.args(value).iter().all(|&operand| past(operand) == Independent) {
        return Independent;
    }
    let continued = |partial: Past, op: Op| match partial {
        Partial(param, so_far) if so_far.is_none_or(|so_far| so_far == op) => Partial(param, Some(op)),
        _ => Other,
    };
    let combined = |x: Value, y: Value, op: Op| match (past(x), past(y)) {
        (partial, Independent) | (Independent, partial) => continued(partial, op),
        _ => Other,
    };
    let [x, y, z] = inst.args;
    match inst.op {
        Op::Add => combined(x, y, Op::VAdd),
        Op::Sub if past(y) == Independent => continued(past(x), Op::VAdd),
        Op::Mul => combined(x, y, Op::VMul),
        Op::And | Op::Or | Op::Xor => combined(x, y, inst.op),
        // C computes in `int`. The low bits of these operations do not depend on that, but those of an extreme do.
        Op::ZExt | Op::SExt | Op::Trunc => match past(x) {
            partial @ Partial(param, _) if inst.ty.bits() >= dfg.ty(param).bits() => partial,
            _ => Other,
        },
        Op::Select if let Some(op) = extreme(dfg, inst) => match combined(y, z, op) {
            partial @ Partial(param, _) if dfg.ty(param) == inst.ty => partial,
            _ => Other,
        },
        Op::Select if past(x) == Independent => match (past(y), past(z)) {
            (Partial(first, op), partial @ Partial(second, _)) if first == second => {
                op.map_or(partial, |op| continued(partial, op))
            }
            _ => Other,
        },
        _ => Other,
    }
}
