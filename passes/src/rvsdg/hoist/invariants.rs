//! Finds what may leave one loop.
//!
//! A node may if its operands come from outside, no write in the loop may change what it reads, and running it early
//! does no harm: it is pure, or is a load that cannot fault, or runs in every first iteration before anything can stop
//! that. A store may if nothing else in the loop touches its bytes. Structural nodes that a selector links are one
//! candidate, which may leave if all that is inside it may.

use crate::analysis::{Aliasing, Footprint};
use crate::rvsdg::order::selector_chains;
use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::{Dfg, Effects, Op, Value};
use rivus_ir_rvsdg::{Frequencies, Lambda, Node, NodeKind, Region, Selector, Test, Theta, descend};
use smallvec::SmallVec;
use std::ops::Range;

/// The least share of the iterations in which a node must run.
const LEAST_SHARE: f32 = 0.2;

/// The most nodes that may leave as one candidate. It also bounds the search at each level of a nest.
const LARGEST_CANDIDATE: usize = 500;

/// What running an inner loop is taken to cost, in cycles.
const LOOP_COST: f32 = 20.0;

/// What is kept from one loop to the next, so that nothing need be cleared between them.
#[derive(Default)]
pub(super) struct Scratch {
    /// Each value's role, after the number of the loop that it is about. That for another loop is void.
    roles: SecondaryMap<Value, (u32, Role)>,
    /// The number of the current loop.
    current: u32,
}

impl Scratch {
    pub fn clear(&mut self) {
        self.roles.clear();
        self.current = 0;
    }
}

/// What a value is to the current loop.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Role {
    /// It comes from outside, and no use in the loop has been seen.
    #[default]
    Outside,
    /// It comes from outside and holds a register.
    Used,
    /// The loop computes it, and that must stay there.
    Varying,
    /// The candidate of this index gives it.
    Invariant(u32),
}

/// Nodes that may leave together.
pub(super) struct Candidate {
    pub region: Region,
    pub nodes: Range<usize>,
    /// The values from outside it that it uses.
    pub operands: SmallVec<[Value; 3]>,
    /// Roughly the cycles that it takes.
    pub cost: f32,
    /// What an iteration saves if it goes, with the candidates that it needs.
    pub gain: f32,
    /// Whether it would have run anyway.
    pub is_certain: bool,
    /// Whether something that stays uses it.
    pub is_used: bool,
    /// Whether it is moved. That is settled from the start for one that consumes a state.
    pub leaves: bool,
}

pub(super) struct Invariants<'a> {
    pub lambda: &'a Lambda,
    /// In the order of the loop's body.
    pub candidates: Vec<Candidate>,
    /// The integer values that live through the loop.
    pub pressure: usize,
    /// Whether a call stays that runs in enough iterations to make most registers useless.
    pub calls_often: bool,
    body: Region,
    aliasing: &'a Aliasing<'a>,
    writes: Footprint,
    /// Without them, every node counts as running often enough.
    frequencies: Option<&'a Frequencies>,
    scratch: &'a mut Scratch,
}

/// What a loop may write, unless it has more than `largest` nodes.
pub(super) fn writes_within(
    lambda: &Lambda,
    theta: Theta,
    aliasing: &Aliasing<'_>,
    largest: usize,
) -> Option<Footprint> {
    let mut writes = Footprint::default();
    for (count, node) in lambda.nodes_within(lambda.thetas[theta].body).enumerate() {
        match node {
            _ if count >= largest => return None,
            NodeKind::Simple(value) => aliasing.writes(&lambda.dfg, &lambda.dfg[value], |write| writes.add(write)),
            _ => {}
        }
    }
    Some(writes)
}

impl<'a> Invariants<'a> {
    pub fn find(
        lambda: &'a Lambda,
        theta: Theta,
        aliasing: &'a Aliasing<'a>,
        writes: Footprint,
        frequencies: Option<&'a Frequencies>,
        scratch: &'a mut Scratch,
    ) -> Invariants<'a> {
        let data = &lambda.thetas[theta];
        scratch.current += 1;
        let (body, pressure, candidates) = (data.body, data.vars.len(), Vec::new());
        let mut found = Invariants {
            lambda,
            candidates,
            pressure,
            calls_often: false,
            body,
            aliasing,
            writes,
            frequencies,
            scratch,
        };
        data.vars.iter().for_each(|var| found.set_role(var.param, Role::Varying));
        found.region(body, true);
        lambda.for_each_operand(NodeKind::Theta(theta), |operand| found.note_inner_use(operand));
        found
    }

    /// Sorts the nodes of a region. `certain` says that it runs in the first iteration, with nothing to be seen before.
    fn region(&mut self, region: Region, mut certain: bool) {
        let (lambda, data) = (self.lambda, &self.lambda.regions[region]);
        let share = self.frequencies.map_or(1.0, |of| (of.region(region) / of.region(self.body)).min(1.0));
        for chain in selector_chains(lambda, region) {
            let nodes = &data.nodes[chain.nodes.clone()];
            // A chain that shares a selector with the start or the end of its region cannot leave that.
            let is_tied =
                chain.is_fed || chain.nodes.end == data.nodes.len() && data.selector == Some(Selector::Pending);
            let examined = (share >= LEAST_SHARE && !is_tied).then(|| self.examine(nodes, certain)).flatten();
            let Some((operands, cost)) = examined else {
                for node in nodes {
                    self.keep(node.kind, share);
                    certain = certain && !self.may_stop(node);
                }
                continue;
            };
            let needed = operands.iter().filter_map(|&operand| self.candidate(operand));
            let gain = share * cost + needed.map(|index| self.candidates[index].gain).sum::<f32>();
            nodes.iter().for_each(|node| self.define(node.kind, Role::Invariant(self.candidates.len() as u32)));
            // What follows a loop is certain only if the loop goes before it. A store needs no register.
            let leaves = nodes.iter().any(|node| node.output.is_some());
            self.candidates.push(Candidate {
                region,
                nodes: chain.nodes,
                operands,
                cost,
                gain,
                is_certain: certain,
                is_used: false,
                leaves,
            });
        }
    }

    /// Notes a node that stays, and looks inside it.
    fn keep(&mut self, node: NodeKind, share: f32) {
        let lambda = self.lambda;
        match node {
            NodeKind::Simple(value) => self.calls_often |= lambda.dfg[value].op == Op::Call && share >= LEAST_SHARE,
            NodeKind::Theta(theta) => {
                lambda.thetas[theta].vars.iter().for_each(|var| self.set_role(var.param, Role::Varying))
            }
            NodeKind::Gamma(_) => {}
        }
        lambda.subregions(node).for_each(|inner| descend(|| self.region(inner, false)));
        lambda.for_each_operand(node, |operand| self.note_use(operand));
        self.define(node, Role::Varying);
    }

    /// Whether control may fail to get past a node, or the outside world may see it.
    fn may_stop(&self, node: &Node) -> bool {
        let lambda = self.lambda;
        let stops = |kind: NodeKind| match kind {
            NodeKind::Simple(value) => lambda.dfg[value].effects().contains(Effects::OBSERVABLE),
            NodeKind::Gamma(_) => false,
            NodeKind::Theta(_) => true,
        };
        node.output.is_some()
            && self.with_inner(node.kind).enumerate().any(|(count, kind)| count > LARGEST_CANDIDATE || stops(kind))
    }

    /// The operands and cost of a chain of nodes, if it may leave.
    fn examine(&self, nodes: &[Node], certain: bool) -> Option<(SmallVec<[Value; 3]>, f32)> {
        let lambda = self.lambda;
        if let [Node { kind: NodeKind::Simple(value), .. }] = *nodes {
            let operands = lambda.dfg.args(value);
            let may_leave = operands.iter().all(|&operand| self.role(operand) != Role::Varying)
                && (self.may_run_early(value, certain) || certain && self.is_lone_store(value));
            return may_leave.then(|| (operands.into(), cost(&lambda.dfg, value)));
        }

        // The values inside have no role yet, so only those from the loop can stand in the way.
        let (mut operands, mut total, mut is_varying) = (SmallVec::new(), 0.0, false);
        for (count, node) in nodes.iter().flat_map(|node| self.with_inner(node.kind)).enumerate() {
            lambda.for_each_operand(node, |operand| match self.role(operand) {
                Role::Varying => is_varying = true,
                Role::Invariant(_) => operands.push(operand),
                Role::Outside | Role::Used => {}
            });
            let (may_leave, own) = match node {
                NodeKind::Simple(value) => (self.may_run_early(value, certain), cost(&lambda.dfg, value)),
                NodeKind::Theta(_) => (certain, LOOP_COST),
                NodeKind::Gamma(gamma) => {
                    let may_diverge = lambda.subregions(node).any(|arm| lambda.regions[arm].diverges);
                    ((certain || !may_diverge) && !matches!(lambda.gammas[gamma].test, Test::Goto(..)), 1.0)
                }
            };
            if is_varying || !may_leave || count > LARGEST_CANDIDATE {
                return None;
            }
            total += own;
        }
        Some((operands, total))
    }

    /// Whether a node gives the same before the loop, and cannot fail there unless it would have anyway.
    fn may_run_early(&self, value: Value, certain: bool) -> bool {
        let (dfg, inst) = (&self.lambda.dfg, &self.lambda.dfg[value]);
        let effects = inst.effects();
        if effects.is_ordered() || inst.op == Op::Result || inst.op == Op::Call && dfg.signature(inst).results.len() > 1
        {
            return false;
        }
        let (mut is_stable, mut is_safe) = (true, certain || effects.is_empty());
        self.aliasing.reads(dfg, inst, |read| {
            is_stable &= read.is_constant() || !self.writes.may_overlap(&read);
            is_safe |= inst.op == Op::Load && self.aliasing.is_always_readable(dfg, &read);
        });
        is_stable && is_safe
    }

    /// Whether a node is a plain store to bytes that nothing else in the loop reads or writes.
    fn is_lone_store(&self, store: Value) -> bool {
        let dfg = &self.lambda.dfg;
        if dfg[store].op != Op::Store || dfg[store].effects().contains(Effects::OBSERVABLE) {
            return false;
        }
        let (written, mut is_lone) = (self.aliasing.accessed_by(dfg, &dfg[store]), true);
        self.lambda.nodes_within(self.body).enumerate().all(|(count, node)| {
            if let NodeKind::Simple(other) = node
                && other != store
            {
                self.aliasing.reads(dfg, &dfg[other], |read| is_lone &= !read.may_overlap(&written));
                self.aliasing.writes(dfg, &dfg[other], |write| is_lone &= !write.may_overlap(&written));
            }
            is_lone && count <= LARGEST_CANDIDATE
        })
    }

    fn with_inner(&self, node: NodeKind) -> impl Iterator<Item = NodeKind> + use<'a> {
        let lambda = self.lambda;
        std::iter::once(node).chain(lambda.subregions(node).flat_map(|region| lambda.nodes_within(region)))
    }

    /// Notes a use by something that stays in the loop.
    pub fn note_use(&mut self, value: Value) {
        let inst = &self.lambda.dfg[value];
        if self.role(value) == Role::Outside && !inst.op.is_leaf() && !inst.ty.is_float() {
            self.set_role(value, Role::Used);
            self.pressure += 1;
        }
        self.note_inner_use(value);
    }

    /// The same for a value that is not counted as holding a register.
    fn note_inner_use(&mut self, value: Value) {
        self.candidate(value).into_iter().for_each(|index| self.candidates[index].is_used = true);
    }

    /// The index of the candidate that gives a value.
    pub fn candidate(&self, value: Value) -> Option<usize> {
        if let Role::Invariant(index) = self.role(value) { Some(index as usize) } else { None }
    }

    fn define(&mut self, node: NodeKind, role: Role) {
        match node {
            NodeKind::Simple(value) => self.set_role(value, role),
            _ => self.lambda.outputs(node).iter().for_each(|&output| self.set_role(output, role)),
        }
    }

    fn role(&self, value: Value) -> Role {
        let (number, role) = self.scratch.roles[value];
        if number == self.scratch.current { role } else { Role::Outside }
    }

    fn set_role(&mut self, value: Value, role: Role) {
        self.scratch.roles[value] = (self.scratch.current, role);
    }
}

/// Roughly the cycles that a node takes. Nothing, for one that becomes part of its user.
fn cost(dfg: &Dfg, value: Value) -> f32 {
    let inst = &dfg[value];
    match inst.op {
        Op::Trunc | Op::Bitcast | Op::Freeze | Op::Icmp | Op::Fcmp => 0.0,
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::FDiv | Op::FRem | Op::FSqrt | Op::Call => 12.0,
        Op::Mul | Op::SMulHi | Op::UMulHi => 2.0,
        _ if inst.ty.is_float() && inst.op != Op::Load => 3.0,
        _ => 1.0,
    }
}
