//! Moves what a loop computes again and again to just before it. Inner loops go first, so a node can leave several.
//!
//! No routing is stored, so hoisting is only a move. A node *may* leave if its operands come from outside and running it
//! early does no harm: it is pure, or it runs in every first iteration before anything can stop that, or it is a load
//! that cannot fault; and no write in the loop may change what it reads. It *does* leave if it runs often enough and a
//! register can be spared for it, the dearest first. The option `all` hoists everything that may leave.

use crate::analysis::{Location, Write};
use crate::simplify::WRITE_BUDGET;
use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::{Dfg, Effects, Inst, Op, Symbols, Value};
use rivus_ir_rvsdg::{Arm, Lambda, Node, NodeKind, Region, RegionData, Repeat, Selector, Test, Theta, descend};
use rivus_pass_manager::{Context, Details, Pass, PassError, PassOptions, PassResult, Remark};
use smallvec::SmallVec;

/// In a loop of more nodes, no one node runs often enough to deserve a register throughout.
const LARGEST_LOOP: usize = 1000;

/// The registers that values which live through a loop may take, and how many of them survive a call.
const REGISTERS: usize = 11;
const REGISTERS_OVER_CALLS: usize = 5;

/// The least share of the iterations in which a node must run.
const LEAST_SHARE: f32 = 0.2;

/// The pass `hoist`.
#[derive(Default)]
pub(crate) struct Hoist {
    all: bool,
    roles: SecondaryMap<Value, (u32, Role)>,
    /// Counts the loops, so that `roles` need not be cleared between them.
    visit: u32,
    /// The invariant nodes of the current loop, in order.
    candidates: Vec<Candidate>,
    writes: Vec<Write>,
    /// The selectors that the current loop takes up itself. Any other leaves it.
    inner_selectors: Vec<u64>,
    /// Counts the loops that were too large, as those around them are too.
    refused: usize,
    pressure: usize,
    calls_often: bool,
}

/// What a value is to the current loop.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Role {
    /// It comes from outside, and no use in the loop has been seen.
    #[default]
    Outside,
    /// It comes from outside and holds a register.
    Used,
    Varying,
    /// The candidate of this index.
    Invariant(u32),
}

struct Candidate {
    value: Value,
    /// What an iteration saves if it goes, with the candidates that it needs.
    gain: f32,
    /// Whether something that stays uses it.
    is_used: bool,
    leaves: bool,
}

impl Pass<Symbols> for Hoist {
    type Form = Lambda;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.all = options.get("all", false)?;
        Ok(())
    }

    fn run(&mut self, lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
        self.roles.clear();
        self.visit = 0;
        let hoisted = if lambda.thetas.is_empty() { 0 } else { self.region(lambda, Region::BODY, cx) };
        if hoisted > 0 {
            lambda.thread_states();
            cx.count("nodes", hoisted);
        }
        Ok((hoisted > 0).into())
    }
}

impl Hoist {
    /// Hoists from the loops in a region, and returns the number of moves.
    fn region(&mut self, lambda: &mut Lambda, region: Region, cx: &Context<'_, Symbols>) -> usize {
        let mut moves = 0;
        // Each hoisted node, after the index of its loop.
        let mut arrivals: Vec<(usize, Node)> = Vec::new();
        for index in 0..lambda.regions[region].nodes.len() {
            let kind = lambda.regions[region].nodes[index].kind;
            if matches!(kind, NodeKind::Simple(_)) {
                continue;
            }
            let refused_before = self.refused;
            let inner: SmallVec<[Region; 2]> = lambda.subregions(kind).collect();
            moves += descend(|| inner.into_iter().map(|inner| self.region(lambda, inner, cx)).sum::<usize>());
            // Nothing may come between a loop with several entries and the node that gives its selector.
            if let NodeKind::Theta(theta) = kind
                && lambda.thetas[theta].entry.is_none()
                && self.refused == refused_before
            {
                arrivals.extend(self.take_from(lambda, theta, cx).into_iter().map(|node| (index, node)));
            }
        }
        if !arrivals.is_empty() {
            moves += arrivals.len();
            let nodes = &mut lambda.regions[region].nodes;
            arrivals.extend(nodes.drain(..).enumerate());
            arrivals.sort_by_key(|&(index, _)| index);
            nodes.extend(arrivals.into_iter().map(|(_, node)| node));
        }
        moves
    }

    /// Removes the nodes that are to leave a loop, and returns them.
    fn take_from(&mut self, lambda: &mut Lambda, theta: Theta, cx: &Context<'_, Symbols>) -> Vec<Node> {
        let data = &lambda.thetas[theta];
        if !self.survey(lambda, theta) {
            cx.remark(Remark::Missed, format_args!("nothing leaves a loop of over {LARGEST_LOOP} nodes"));
            self.refused += 1;
            return Vec::new();
        }
        self.visit += 1;
        self.candidates.clear();
        (self.pressure, self.calls_often) = (data.vars.len(), false);
        data.vars.iter().for_each(|var| self.set_role(var.param, Role::Varying));
        self.classify(lambda, data.body, 1.0, true, cx.shared());
        lambda.for_each_operand(NodeKind::Theta(theta), |operand| self.note_inner_use(operand));
        self.choose(&lambda.dfg, cx);

        let leaving = self.candidates.iter().filter(|candidate| candidate.leaves);
        let leaving: Vec<Node> = leaving.map(|candidate| NodeKind::Simple(candidate.value).into()).collect();
        let mut work = if leaving.is_empty() { Vec::new() } else { vec![data.body] };
        while let Some(region) = work.pop() {
            work.extend(lambda.regions[region].nodes.iter().flat_map(|node| lambda.subregions(node.kind)));
            lambda.regions[region].nodes.retain(|node| match node.kind {
                NodeKind::Simple(value) => self.candidate(value).is_none_or(|index| !self.candidates[index].leaves),
                _ => true,
            });
        }
        leaving
    }

    /// Finds the writes and selectors of a loop. Returns whether it is small enough to hoist from.
    fn survey(&mut self, lambda: &Lambda, theta: Theta) -> bool {
        self.writes.clear();
        self.inner_selectors.clear();
        for (count, node) in
            [NodeKind::Theta(theta)].into_iter().chain(lambda.nodes_within(lambda.thetas[theta].body)).enumerate()
        {
            match node {
                _ if count > LARGEST_LOOP && !self.all => return false,
                NodeKind::Simple(value) => self.writes.extend(Write::by(&lambda.dfg, &lambda.dfg[value])),
                NodeKind::Gamma(gamma) => {
                    if let Test::Selector(cases) = &lambda.gammas[gamma].test {
                        self.inner_selectors.extend(cases.iter().map(|case| case.value));
                    }
                }
                NodeKind::Theta(theta) => {
                    if let Repeat::On(selectors) = &lambda.thetas[theta].repeat {
                        self.inner_selectors.extend(selectors.iter().copied().map(u64::from));
                    }
                }
            }
        }
        if self.writes.len() > WRITE_BUDGET {
            self.writes = vec![Write::Anywhere];
        }
        true
    }

    /// Sorts the nodes of a region that runs in this share of the iterations. `certain` says that it runs in the first.
    fn classify(&mut self, lambda: &Lambda, region: Region, share: f32, mut certain: bool, symbols: &Symbols) {
        let dfg = &lambda.dfg;
        for node in &lambda.regions[region].nodes {
            match node.kind {
                NodeKind::Simple(value) => {
                    if (share >= LEAST_SHARE || self.all) && self.may_leave(dfg, value, certain, symbols) {
                        let needed = dfg.args(value).iter().filter_map(|&operand| self.candidate(operand));
                        let gain =
                            share * cost(dfg, value) + needed.map(|index| self.candidates[index].gain).sum::<f32>();
                        self.set_role(value, Role::Invariant(self.candidates.len() as u32));
                        self.candidates.push(Candidate { value, gain, is_used: false, leaves: false });
                        continue;
                    }
                    self.set_role(value, Role::Varying);
                    self.calls_often |= dfg[value].op == Op::Call && share >= LEAST_SHARE;
                    certain &= !dfg[value].effects().contains(Effects::OBSERVABLE);
                }
                NodeKind::Gamma(gamma) => {
                    let data = &lambda.gammas[gamma];
                    let weight =
                        |arm: &Arm| arm.weight.0 as f32 * self.plausibility(&lambda.regions[arm.region], &data.test);
                    let weights: SmallVec<[f32; 2]> = data.arms.iter().map(weight).collect();
                    let total: f32 = weights.iter().sum();
                    for (arm, weight) in data.arms.iter().zip(weights) {
                        descend(|| self.classify(lambda, arm.region, share * weight / total, false, symbols));
                    }
                }
                NodeKind::Theta(theta) => {
                    let data = &lambda.thetas[theta];
                    data.vars.iter().for_each(|var| self.set_role(var.param, Role::Varying));
                    descend(|| self.classify(lambda, data.body, share, false, symbols));
                }
            }
            lambda.for_each_operand(node.kind, |operand| self.note_use(dfg, operand));
            lambda.outputs(node.kind).iter().for_each(|&output| self.set_role(output, Role::Varying));
            certain &= matches!(node.kind, NodeKind::Simple(_)) || node.output.is_none();
        }
    }

    /// How the weight of an arm is scaled by what its shape suggests.
    fn plausibility(&self, arm: &RegionData, test: &Test) -> f32 {
        match arm.selector {
            _ if arm.diverges => 0.01,
            Some(Selector::Constant(selector)) if !self.inner_selectors.contains(&selector.into()) => 0.1,
            _ if arm.nodes.is_empty() && matches!(test, Test::Selector(_)) => 0.3,
            _ => 1.0,
        }
    }

    fn may_leave(&self, dfg: &Dfg, value: Value, certain: bool, symbols: &Symbols) -> bool {
        let inst = &dfg[value];
        if dfg.args(value).iter().any(|&operand| self.role(operand) == Role::Varying) {
            return false;
        }
        match inst.op {
            Op::Call | Op::Result => false,
            Op::Load if inst.flags.is_plain() => {
                let location = Location::read_by(dfg, inst);
                let is_safe = certain || location.is_always_readable(dfg, symbols);
                is_safe
                    && (location.is_constant(symbols)
                        || !self.writes.iter().any(|write| write.may_change(&location, symbols)))
            }
            _ => inst.effects().is_empty() || inst.effects() == Effects::MAY_FAIL && certain,
        }
    }

    fn choose(&mut self, dfg: &Dfg, cx: &Context<'_, Symbols>) {
        // A comparison is best made next to its branch, and an address next to its access; their operands may go.
        for index in (0..self.candidates.len()).rev() {
            let Candidate { value, is_used, .. } = self.candidates[index];
            if is_used && cost(dfg, value) == 0.0 && !self.all {
                self.candidates[index].is_used = false;
                dfg.args(value).iter().for_each(|&operand| self.note_use(dfg, operand));
            }
        }
        let mut wanted: Vec<usize> =
            (0..self.candidates.len()).filter(|&index| self.candidates[index].is_used).collect();
        wanted.sort_by(|&a, &b| self.candidates[b].gain.total_cmp(&self.candidates[a].gain));
        let spare = if self.calls_often { REGISTERS_OVER_CALLS } else { REGISTERS }.saturating_sub(self.pressure);
        for (rank, index) in wanted.into_iter().enumerate() {
            let candidate = &mut self.candidates[index];
            // Without a register it costs a reload, which is still better than a long computation.
            candidate.leaves = self.all || rank < spare || candidate.gain > 1.5;
            let (kind, name, outcome) = match candidate.leaves {
                true => (Remark::Passed, "hoisted", "leaves its loop"),
                false => (Remark::Missed, "not-hoisted", "stays in its loop: no register is spare"),
            };
            let Inst { op, loc, .. } = dfg[candidate.value];
            let details = Details { name: Some(name), location: loc.known(), arguments: &[("operation", &op)] };
            cx.remark_with(kind, details, format_args!("`{op}` {outcome}"));
        }
        for index in (0..self.candidates.len()).rev() {
            if self.candidates[index].leaves {
                for needed in dfg.args(self.candidates[index].value) {
                    self.candidate(*needed).into_iter().for_each(|needed| self.candidates[needed].leaves = true);
                }
            }
        }
    }

    /// Notes a use by something that stays in the loop.
    fn note_use(&mut self, dfg: &Dfg, value: Value) {
        if self.role(value) == Role::Outside && !dfg[value].op.is_leaf() && !dfg.ty(value).is_float() {
            self.set_role(value, Role::Used);
            self.pressure += 1;
        }
        self.note_inner_use(value);
    }

    fn note_inner_use(&mut self, value: Value) {
        self.candidate(value).into_iter().for_each(|index| self.candidates[index].is_used = true);
    }

    fn candidate(&self, value: Value) -> Option<usize> {
        if let Role::Invariant(index) = self.role(value) { Some(index as usize) } else { None }
    }

    fn role(&self, value: Value) -> Role {
        let (visit, role) = self.roles[value];
        if visit == self.visit { role } else { Role::Outside }
    }

    fn set_role(&mut self, value: Value, role: Role) {
        self.roles[value] = (self.visit, role);
    }
}

/// Roughly the cycles that a node takes. Nothing, for one that becomes part of its user.
fn cost(dfg: &Dfg, value: Value) -> f32 {
    let inst = &dfg[value];
    match inst.op {
        Op::Trunc | Op::Bitcast | Op::Freeze | Op::Icmp | Op::Fcmp => 0.0,
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::FDiv | Op::FRem | Op::FSqrt => 12.0,
        Op::Mul | Op::SMulHi | Op::UMulHi => 2.0,
        _ if inst.ty.is_float() && inst.op != Op::Load => 3.0,
        _ => 1.0,
    }
}
