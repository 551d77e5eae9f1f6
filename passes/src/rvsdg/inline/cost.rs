//! Whether a call can be inlined, and whether it pays. Sizes are estimates of machine instructions.

use cranelift_entity::EntityRef;
use rivus_ir_cfg::{AbiParam, Attributes, Flags, Heat, Op, Passing, Symbol, SymbolData, Symbols, Unwinding, Value};
use rivus_ir_rvsdg::{Frequencies, Lambda, NodeKind, Region, Test, descend};
use rivus_pass_manager::{Analysis, Context};
use smallvec::SmallVec;
use std::fmt;
use std::sync::OnceLock;

pub(super) const DEFAULT_THRESHOLD: u32 = 40;

/// A hot call may cause this many times the growth of an ordinary one.
const HOT_FACTOR: u32 = 20;

/// The largest function that moves into its only caller. That adds no code, but large functions allocate worse.
const LARGEST_MOVED: u32 = 1500;

/// A caller with this many values takes in only what does not make it grow.
const LARGEST_CALLER: usize = 60_000;

/// The most stack that inlined calls may add to their caller, which may be recursive.
const LARGEST_FRAME: u64 = 1024;

/// How much the speed of a call matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Urgency {
    Cold,
    /// It did not run when the profile was made, which says less than a hint does.
    Unseen,
    Normal,
    InLoop,
    /// Only a profile can tell.
    Hot,
}

impl Urgency {
    /// That of the calls in a region of a function that has a profile.
    pub fn measured(lambda: &Lambda, region: Region, frequencies: &Frequencies, symbols: &Symbols) -> Urgency {
        match symbols.heat(lambda.symbol, frequencies.region(region)) {
            Heat::Cold => Urgency::Unseen,
            Heat::Warm => Urgency::Normal,
            Heat::Hot => Urgency::Hot,
        }
    }

    /// The regions of a node in a region of this urgency, and a guess at theirs.
    pub fn within(self, lambda: &Lambda, node: NodeKind) -> SmallVec<[(Region, Urgency); 2]> {
        match node {
            NodeKind::Simple(_) => SmallVec::new(),
            NodeKind::Theta(theta) => {
                [(lambda.thetas[theta].body, if self == Urgency::Cold { self } else { Urgency::InLoop })]
                    .into_iter()
                    .collect()
            }
            NodeKind::Gamma(gamma) => {
                let arms = &lambda.gammas[gamma].arms;
                let heaviest = arms.iter().map(|arm| arm.weight.0).max().unwrap_or(0);
                let urgency = |arm: &rivus_ir_rvsdg::Arm| {
                    let region = &lambda.regions[arm.region];
                    let is_dead_end =
                        region.diverges && region.nodes.iter().all(|node| matches!(node.kind, NodeKind::Simple(_)));
                    if is_dead_end || arm.weight.0 < heaviest / 100 { Urgency::Cold } else { self }
                };
                arms.iter().map(|arm| (arm.region, urgency(arm))).collect()
            }
        }
    }
}

/// Why a call stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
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
        let variant = self.summary.variant.0.get_or_init(|| super::catching::variant_of(self.callee).map(Box::new));
        variant.as_deref().ok_or(Refusal::Because("too many of its exceptions leave too many regions"))
    }

    fn judge(&self, threshold: u32) -> Result<(), Refusal> {
        let (dfg, attributes) = (&self.caller.dfg, self.declaration().attributes());
        self.obstacle().map_or(Ok(()), |reason| Err(Refusal::Because(reason)))?;
        if attributes.contains(Attributes::ALWAYS_INLINE) {
            return Ok(());
        }
        if self.summary.frame > LARGEST_FRAME.saturating_sub(self.added_frame) {
            return Err(Refusal::Because("the frame would grow too large"));
        }

        let arguments = &dfg.args(self.call)[1..];
        let savings = arguments.iter().zip(&self.summary.savings).map(|(&argument, savings)| match dfg[argument].op {
            Op::Const | Op::SymbolAddr => savings.if_constant,
            Op::SlotAddr => savings.if_slot,
            _ => 0,
        });
        let growth = self
            .summary
            .size
            .saturating_sub(call_size(arguments.len()) + savings.sum::<u32>().min(self.summary.size * 3 / 4));
        let is_cold = self.urgency == Urgency::Cold
            || self.urgency != Urgency::Hot
                && (attributes.contains(Attributes::COLD) || dfg[self.call].flags.contains(Flags::COLD));
        let hinted = if attributes.contains(Attributes::INLINE_HINT) { threshold * 7 / 2 } else { threshold };
        let limit = match self.urgency {
            _ if dfg.len() > LARGEST_CALLER => 0,
            Urgency::Unseen if !is_cold => threshold / 2,
            _ if is_cold => threshold / 8,
            _ if self.is_last_use => LARGEST_MOVED,
            Urgency::Hot => threshold.saturating_mul(HOT_FACTOR),
            Urgency::InLoop => hinted * 3 / 2,
            _ => hinted,
        };
        if growth <= limit { Ok(()) } else { Err(Refusal::Cost { growth, limit }) }
    }

    fn declaration(&self) -> &SymbolData {
        &self.symbols[self.callee.symbol]
    }

    fn loses_stack_protector(&self) -> bool {
        let (callee, caller) = (self.declaration().attributes(), self.symbols[self.caller.symbol].attributes());
        let strength = |attributes: Attributes| (attributes & Attributes::STACK_PROTECTORS).bits();
        strength(callee) > strength(caller) && self.summary.frame > 0 && !callee.contains(Attributes::ALWAYS_INLINE)
    }

    fn obstacle(&self) -> Option<&'static str> {
        let call = &self.caller.dfg[self.call];
        let (passed, expected) = (self.caller.dfg.signature(call), &self.callee.signature);
        let shape = |param: &AbiParam| {
            (param.ty, Some(param.passing).filter(|passing| matches!(passing, Passing::ByValue { .. })))
        };
        let agree = |a: &[AbiParam], b: &[AbiParam]| a.iter().map(shape).eq(b.iter().map(shape));
        if !self.declaration().is_definitive() {
            Some("the linker may replace it")
        } else if self.declaration().attributes().contains(Attributes::NO_INLINE)
            || call.flags.contains(Flags::NO_INLINE)
        {
            Some("it is marked `no_inline`")
        } else if (self.declaration().attributes() - self.symbols[self.caller.symbol].attributes())
            .contains(Attributes::X86_64_V3)
        {
            Some("it is compiled for a newer processor")
        } else if self.loses_stack_protector() {
            Some("its frame asks for a stronger stack protector than the caller has")
        } else if self.summary.has_loop
            && (self.symbols[self.caller.symbol].attributes() - self.declaration().attributes())
                .contains(Attributes::MUST_PROGRESS)
        {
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

fn call_size(arguments: usize) -> u32 {
    3 + arguments as u32
}

/// What callers need to know of a lambda.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Summary {
    size: u32,
    /// The bytes of its stack slots and by-value parameters.
    pub frame: u64,
    /// Why it can never be inlined.
    obstacle: Option<&'static str>,
    has_loop: bool,
    may_unwind: bool,
    personality: Option<Symbol>,
    gives_live_values: bool,
    savings: Vec<Savings>,
    variant: Variant,
}

/// The [catching variant](super::catching), once a caller has asked for it. It follows from the lambda alone.
#[derive(Debug, Default)]
struct Variant(OnceLock<Option<Box<Lambda>>>);

impl PartialEq for Variant {
    fn eq(&self, _: &Variant) -> bool {
        true
    }
}

/// How much of a lambda is likely to fold away, given what is known of one argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Savings {
    if_constant: u32,
    /// Accesses through it become values if the slot is then promoted.
    if_slot: u32,
}

/// Asks for the [`Summary`].
pub(crate) struct Summarize;

impl Analysis<Symbols> for Summarize {
    type Form = Lambda;
    type Output = Summary;
    const NAME: &'static str = "inline-summary";

    fn compute(lambda: &Lambda, _: &mut Context<'_, Symbols>) -> Summary {
        let summary = Summary { savings: vec![Savings::default(); lambda.params.len()], ..Summary::default() };
        let mut gauge = Gauge {
            lambda,
            summary,
            origins: vec![None; lambda.dfg.len()],
            slots: vec![false; lambda.dfg.slots.len()],
            nodes: 0,
        };
        (0..).zip(&lambda.params).for_each(|(index, param)| gauge.origins[param.index()] = Some(index));
        // Nodes that make no code still take time to copy.
        gauge.summary.size = gauge.region(Region::BODY).max(gauge.nodes / 4);
        for param in &lambda.signature.params {
            if let Passing::ByValue { size, .. } = param.passing {
                gauge.summary.frame += u64::from(size);
            }
        }
        lambda.results.iter().for_each(|&result| gauge.note_operand(result));
        gauge.summary.may_unwind &= lambda.signature.unwinding != Unwinding::Never;
        if lambda.regions[Region::BODY].diverges {
            gauge.summary.obstacle = Some("it never returns");
        }
        gauge.summary
    }
}

struct Gauge<'a> {
    lambda: &'a Lambda,
    summary: Summary,
    /// For each value that depends on one parameter and constants alone, that parameter.
    origins: Vec<Option<u32>>,
    slots: Vec<bool>,
    nodes: u32,
}

impl Gauge<'_> {
    fn region(&mut self, region: Region) -> u32 {
        self.lambda.regions[region].nodes.iter().map(|node| self.node(node.kind)).fold(0, u32::saturating_add)
    }

    fn node(&mut self, node: NodeKind) -> u32 {
        let lambda = self.lambda;
        self.nodes += 1;
        lambda.for_each_operand(node, |operand| self.note_operand(operand));
        match node {
            NodeKind::Simple(value) => self.simple(value),
            NodeKind::Theta(theta) => {
                self.summary.has_loop = true;
                2 + descend(|| self.region(lambda.thetas[theta].body))
            }
            NodeKind::Gamma(gamma) => {
                let data = &lambda.gammas[gamma];
                let inside: u32 = descend(|| data.arms.iter().map(|arm| self.region(arm.region)).sum());
                let arms = data.arms.len() as u32;
                let test = match data.test {
                    Test::Selector(_) => 0,
                    Test::Bool(_) => 1,
                    Test::Switch(..) => arms + 2,
                    Test::Goto(..) => self.forbid("it has a computed goto"),
                };
                if let Some(param) = data.test.value().and_then(|tested| self.origins[tested.index()]) {
                    self.summary.savings[param as usize].if_constant += test + inside - inside / arms;
                }
                test + inside
            }
        }
    }

    fn simple(&mut self, value: Value) -> u32 {
        let dfg = &self.lambda.dfg;
        let (inst, operands) = (&dfg[value], dfg.args(value));
        self.summary.may_unwind |= dfg.may_unwind(value);
        if let Some(signature) = dfg.try_signature(inst) {
            self.summary.personality = self.summary.personality.or(signature.handler().map(|it| it.personality));
            self.summary.gives_live_values |= signature.passed_counts().1 < signature.returned().len();
        }
        let size = match inst.op {
            Op::Trunc | Op::Bitcast | Op::Freeze | Op::Result => 0,
            Op::VaStart => self.forbid("it reads variable arguments"),
            Op::Alloca | Op::StackSave | Op::StackRestore => self.forbid("it moves the stack pointer"),
            Op::FrameAddr => self.forbid("it looks at its own frame"),
            Op::Call if inst.flags.contains(Flags::RETURNS_TWICE) => {
                self.forbid("it calls something that returns twice")
            }
            Op::Call if inst.flags.contains(Flags::MUST_TAIL) => self.forbid("it makes a guaranteed tail call"),
            Op::Call | Op::MemCopy | Op::MemMove | Op::MemSet => call_size(operands.len() - 1),
            _ => 1,
        };
        let mut variable = operands.iter().filter(|&&operand| !dfg[operand].op.is_leaf());
        if let Some(param) = variable.next().and_then(|first| self.origins[first.index()]) {
            let savings = &mut self.summary.savings[param as usize];
            if matches!(inst.op, Op::Load | Op::Store) {
                savings.if_slot += 2;
            } else if inst.effects().is_empty() && variable.next().is_none() {
                savings.if_constant += size;
                self.origins[value.index()] = Some(param);
            }
        }
        size
    }

    fn note_operand(&mut self, operand: Value) {
        let inst = &self.lambda.dfg[operand];
        match inst.op {
            Op::SlotAddr if !std::mem::replace(&mut self.slots[inst.slot().index()], true) => {
                self.summary.frame += u64::from(self.lambda.dfg.slots[inst.slot()].size);
            }
            Op::LabelAddr => _ = self.forbid("it takes the address of a label"),
            _ => {}
        }
    }

    fn forbid(&mut self, reason: &'static str) -> u32 {
        self.summary.obstacle = Some(reason);
        0
    }
}
