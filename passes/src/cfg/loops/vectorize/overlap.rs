//! Whether the accesses of neighbouring iterations may change places.
//!
//! A vector step makes each access for all its lanes before it makes the next. So an access overtakes those that follow
//! it in the body but belong to earlier lanes. That matters only if they share a byte and one is a store, which
//! depends on nothing but the distance between their streams. Where that is not known, it is tested before the loop.

use super::streams::{Access, Memory};
use crate::cfg::loops::{Miss, Site};
use rivus_ir_cfg::{Emit, IntCond, Op, Type, Value};

/// The distances from the start of one stream to that of another at which they conflict: those strictly between
/// `low` and `high`. Where the strides differ that is for one iteration, and each further one moves the bounds apart.
pub(super) struct Check {
    streams: [usize; 2],
    strides: [i64; 2],
    low: i64,
    high: i64,
}

/// What must be tested before `lanes` iterations may run at once.
pub(super) fn checks(site: &Site<'_, '_>, memory: &Memory, lanes: usize) -> Result<Vec<Check>, Miss> {
    let dfg = &site.function.dfg;
    let object = |access: &Access| site.aliasing().accessed_by(dfg, &dfg[access.inst]).whole_object();
    let mut checks: Vec<Check> = Vec::new();
    for (position, later) in memory.accesses.iter().enumerate() {
        for earlier in &memory.accesses[..position] {
            if !(earlier.is_store || later.is_store) || !object(earlier).may_overlap(&object(later)) {
                continue;
            }
            let check = Check::between(memory, earlier, later, lanes)?;
            if earlier.stream == later.stream {
                if check.low < 0 && 0 < check.high && memory.streams[later.stream].record.is_none() {
                    return Err(Miss::Because("an iteration touches memory that the next ones do"));
                }
            } else if let Some(known) = checks.iter_mut().find(|known| known.streams == check.streams) {
                (known.low, known.high) = (known.low.min(check.low), known.high.max(check.high));
            } else {
                checks.push(check);
            }
        }
    }
    Ok(checks)
}

impl Check {
    fn between(memory: &Memory, earlier: &Access, later: &Access, lanes: usize) -> Result<Check, Miss> {
        let streams = [earlier, later].map(|access| &memory.streams[access.stream]);
        let [Some(first), Some(second)] = streams.map(|stream| stream.stride) else {
            return Err(Miss::Because("a store may reach a load whose stride is unknown"));
        };
        // How far the earlier access may have moved when it wrongly comes before or after the later one.
        let furthest = first * (lanes as i64 - 1);
        let [from, to] = match first == second {
            // The fields of a record are loaded and stored together, so they pass other accesses in both directions.
            true if streams.iter().any(|stream| stream.record.is_some()) => [-furthest, furthest],
            true => [first, furthest],
            false => [0, 0],
        };
        let shift = i64::from(earlier.offset) - i64::from(later.offset);
        let (low, high) =
            (shift + from.min(to) - i64::from(later.size), shift + from.max(to) + i64::from(earlier.size));
        Ok(if earlier.stream <= later.stream {
            Check { streams: [earlier.stream, later.stream], strides: [first, second], low, high }
        } else {
            Check { streams: [later.stream, earlier.stream], strides: [second, first], low: -high, high: -low }
        })
    }

    /// Computes whether the streams are free of conflict in so many iterations. `starts` has each one's first address.
    pub fn emit(&self, code: &mut impl Emit, starts: &[Value], iterations: Value) -> Value {
        let [from, to] = self.streams.map(|stream| code.bitcast(Type::I64, starts[stream]));
        let distance = code.binary(Op::Sub, to, from);
        let mut past_low = code.binary_imm(Op::Sub, distance, self.low + 1);
        let mut width = code.int(Type::I64, self.high - self.low - 1);
        let [first, second] = self.strides;
        if first != second {
            let further = code.binary_imm(Op::Sub, iterations, 1);
            let lowered = code.binary_imm(Op::Mul, further, second.max(0) - first.min(0));
            let widened = code.binary_imm(Op::Mul, further, first.abs() + second.abs());
            (past_low, width) = (code.binary(Op::Add, past_low, lowered), code.binary(Op::Add, widened, width));
        }
        // An address may be poison if it comes from a load that another check finds to be overwritten.
        let is_apart = code.icmp(IntCond::Uge, past_low, width);
        code.unary(Op::Freeze, is_apart)
    }
}
