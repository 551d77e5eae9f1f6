//! Whether a call can be inlined, and whether it pays. Sizes are estimates of machine instructions.

use super::summary::{Summary, call_size};
use super::urgency::Urgency;
use rivus_ir_cfg::{AbiParam, Attributes, Flags, Op, Passing, SymbolData, Symbols, Value};
use rivus_ir_rvsdg::Lambda;
use std::fmt;

/// The growth that an ordinary call may cause, unless the option `threshold` says otherwise.
pub(super) const DEFAULT_THRESHOLD: u32 = 24;

/// A hot call may cause this many times the growth of an ordinary one.
const HOT_FACTOR: u32 = 32;

/// A function may be this many times as large if it moves into its only caller. That adds no code, but takes time, since
/// it is simplified again there.
const MOVED_FACTOR: u32 = 6;

/// The largest function that moves. Large functions allocate worse.
const LARGEST_MOVED: u32 = 1500;

/// A caller with this many values takes in only what does not make it grow.
const LARGEST_CALLER: usize = 60_000;

/// The most stack that inlined calls may add to their caller, which may be recursive.
const LARGEST_FRAME: u64 = 1024;

/// Why a call stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Because(&'static str),
    Cost { growth: u32, limit: u32 },
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::Because(reason) => f.write_str(reason),
            Refusal::Cost { growth, limit } => {
                write!(f, "it would add {growth} instructions, and the limit here is {limit}")
            }
        }
    }
}

/// A call, and all that decides about it.
pub(super) struct Site<'c, 'a> {
    pub symbols: &'a Symbols,
    pub caller: &'c Lambda,
    /// The bytes of stack that earlier calls have added to the caller.
    pub added_frame: u64,
    pub call: Value,
    pub urgency: Urgency,
    pub callee: &'a Lambda,
    pub summary: &'a Summary,
    /// Whether the callee can be dropped afterwards.
    pub is_last_use: bool,
}

impl<'a> Site<'_, 'a> {
    /// The code to put in the place of the call.
    pub fn choose(&self, threshold: u32) -> Result<&'a Lambda, Refusal> {
        self.judge(threshold)?;
        if self.caller.dfg.handler(self.call).is_none() || !self.summary.may_unwind {
            return Ok(self.callee);
        }
        self.summary.variant(self.callee).ok_or(Refusal::Because("too many of its exceptions leave too many regions"))
    }

    fn judge(&self, threshold: u32) -> Result<(), Refusal> {
        if let Some(reason) = self.obstacle() {
            return Err(Refusal::Because(reason));
        }
        if self.declaration().attributes().contains(Attributes::ALWAYS_INLINE) {
            return Ok(());
        }
        if self.summary.frame > LARGEST_FRAME.saturating_sub(self.added_frame) {
            return Err(Refusal::Because("the frame would grow too large"));
        }
        let (growth, limit) = (self.growth(), self.limit(threshold));
        if growth <= limit { Ok(()) } else { Err(Refusal::Cost { growth, limit }) }
    }

    /// The callee's size, less the call's and less what the arguments would fold, which is at most three quarters.
    fn growth(&self) -> u32 {
        let (dfg, size) = (&self.caller.dfg, self.summary.size);
        let arguments = &dfg.args(self.call)[1..];
        let savings = arguments.iter().zip(&self.summary.savings).map(|(&argument, savings)| match dfg[argument].op {
            Op::Const | Op::SymbolAddr => savings.if_constant,
            Op::SlotAddr => savings.if_slot,
            _ => 0,
        });
        size.saturating_sub(call_size(arguments.len()) + savings.fold(0, u32::saturating_add).min(size * 3 / 4))
    }

    /// The most growth that the call may cause.
    fn limit(&self, threshold: u32) -> u32 {
        let (dfg, attributes) = (&self.caller.dfg, self.declaration().attributes());
        let is_marked_cold = attributes.contains(Attributes::COLD) || dfg[self.call].flags.contains(Flags::COLD);
        let is_hinted = attributes.contains(Attributes::INLINE_HINT);
        let hinted = if is_hinted { threshold.saturating_mul(7) / 2 } else { threshold };
        let copied = match self.urgency {
            _ if dfg.len() > LARGEST_CALLER => return 0,
            urgency if urgency == Urgency::Cold || is_marked_cold && urgency != Urgency::Hot => return threshold / 4,
            Urgency::Unseen => return threshold - threshold / 4,
            Urgency::Hot => threshold.saturating_mul(HOT_FACTOR),
            Urgency::InLoop => hinted.saturating_mul(5) / 2,
            _ => hinted,
        };
        let moved = copied.saturating_mul(MOVED_FACTOR).min(LARGEST_MOVED);
        if self.is_last_use { moved.max(copied) } else { copied }
    }

    fn declaration(&self) -> &SymbolData {
        &self.symbols[self.callee.symbol]
    }

    fn loses_stack_protector(&self) -> bool {
        let (callee, caller) = (self.declaration().attributes(), self.symbols[self.caller.symbol].attributes());
        let strength = |attributes: Attributes| (attributes & Attributes::STACK_PROTECTORS).bits();
        strength(callee) > strength(caller) && self.summary.frame > 0 && !callee.contains(Attributes::ALWAYS_INLINE)
    }

    /// Why the call cannot be inlined at any cost.
    fn obstacle(&self) -> Option<&'static str> {
        let call = &self.caller.dfg[self.call];
        let (passed, expected) = (self.caller.dfg.signature(call), &self.callee.signature);
        let shape = |param: &AbiParam| {
            (param.ty, Some(param.passing).filter(|passing| matches!(passing, Passing::ByValue { .. })))
        };
        let agree = |a: &[AbiParam], b: &[AbiParam]| a.iter().map(shape).eq(b.iter().map(shape));
        let (callee, caller) = (self.declaration().attributes(), self.symbols[self.caller.symbol].attributes());
        if !self.declaration().is_definitive() {
            Some("the linker may replace it")
        } else if callee.contains(Attributes::NO_INLINE) || call.flags.contains(Flags::NO_INLINE) {
            Some("it is marked `no_inline`")
        } else if (callee - caller).contains(Attributes::X86_64_V3) {
            Some("it is compiled for a newer processor")
        } else if self.loses_stack_protector() {
            Some("its frame asks for a stronger stack protector than the caller has")
        } else if self.summary.has_loop && (caller - callee).contains(Attributes::MUST_PROGRESS) {
            Some("it has a loop that may not end, which the caller promises not to have")
        } else if self.caller.dfg.personality().zip(self.summary.personality).is_some_and(|(ours, its)| ours != its) {
            Some("its exceptions have another personality")
        } else if passed.handler().is_some() && self.summary.gives_live_values {
            Some("it gets live values back from a call, which could then not catch")
        } else if call.flags.intersects(Flags::MUST_TAIL | Flags::RETURNS_TWICE) {
            Some("the call must stay a call")
        } else if !agree(&passed.params, &expected.params) || !agree(passed.returned(), &expected.results) {
            Some("the call does not match its signature")
        } else {
            self.summary.obstacle
        }
    }
}
