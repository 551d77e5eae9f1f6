//! Measures a lambda once for all its callers. Sizes are estimates of machine instructions.

use super::catching::variant_of;
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Flags, Op, Passing, Symbol, Symbols, Unwinding, Value};
use rivus_ir_rvsdg::{Lambda, NodeKind, Region, Test, descend};
use rivus_pass_manager::{Analysis, Context};
use std::sync::OnceLock;

/// The size of a call with this many arguments.
pub(super) fn call_size(arguments: usize) -> u32 {
    3 + arguments as u32
}

/// What callers need to know of a lambda.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Summary {
    pub(super) size: u32,
    /// The bytes of its stack slots and by-value parameters.
    pub(super) frame: u64,
    /// Why it can never be inlined.
    pub(super) obstacle: Option<&'static str>,
    pub(super) has_loop: bool,
    pub(super) may_unwind: bool,
    pub(super) personality: Option<Symbol>,
    /// Whether one of its calls gives back live values.
    pub(super) gives_live_values: bool,
    /// One for each parameter.
    pub(super) savings: Vec<Savings>,
    variant: Variant,
}

impl Summary {
    /// The [catching variant](super::catching) of the lambda that this is the summary of.
    pub(super) fn variant(&self, lambda: &Lambda) -> Option<&Lambda> {
        self.variant.0.get_or_init(|| variant_of(lambda).map(Box::new)).as_deref()
    }
}

/// It is made when a caller first asks. It follows from the lambda alone, so comparisons ignore it.
#[derive(Debug, Default)]
struct Variant(OnceLock<Option<Box<Lambda>>>);

impl PartialEq for Variant {
    fn eq(&self, _: &Variant) -> bool {
        true
    }
}

/// How much of a lambda is likely to fold away, given what is known of one argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Savings {
    pub if_constant: u32,
    /// Accesses through it become values if the slot is then promoted.
    pub if_slot: u32,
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

/// The walk that makes a summary. Its methods return the size of what they visit.
struct Gauge<'a> {
    lambda: &'a Lambda,
    summary: Summary,
    /// For each value that depends on one parameter and constants alone, that parameter.
    origins: Vec<Option<u32>>,
    /// Whether each slot has been counted in the frame.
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
                    // The test goes, and all arms but an average one.
                    let saved = &mut self.summary.savings[param as usize].if_constant;
                    *saved = saved.saturating_add(test + inside - inside / arms);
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
                savings.if_constant = savings.if_constant.saturating_add(size);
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
