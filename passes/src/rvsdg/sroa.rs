//! Turns stack slots into value edges, so that inlining need not leave the RVSDG to get rid of those that it exposes.
//!
//! With `x` in a slot, `x = 1; if (c) x = 2; return x;` returns an exit variable that the arms bind to 2 and 1.
//!
//! [`SlotPlan`] says which slots can go. A gamma gets an exit variable for each that one of its arms writes, and a
//! theta a loop variable and an exit variable. `dne` removes those that nothing reads.

use crate::slots::{Access, SlotPlan, has_slots};
use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::{Slot, Substitution, Symbols, Value};
use rivus_ir_rvsdg::{Binding, Gamma, Lambda, LoopVar, Node, NodeKind, Region, Theta, descend};
use rivus_pass_manager::{Changed, Context, Pass, PassResult};
use smallvec::SmallVec;

/// The pass `sroa` in the RVSDG.
#[derive(Default)]
pub(crate) struct Sroa {
    plan: SlotPlan,
    substitution: Substitution,
    /// The value of each variable at the current node, if it has been written.
    latest: SecondaryMap<Slot, Option<Value>>,
    /// What each write hid, to be brought back at the end of its arm.
    hidden: Vec<(Slot, Option<Value>)>,
    /// The variables that each loop writes.
    loop_writes: SecondaryMap<Theta, SmallVec<[Slot; 8]>>,
}

/// Variables and their values, sorted.
type Written = SmallVec<[(Slot, Value); 4]>;

impl Pass<Symbols> for Sroa {
    type Form = Lambda;

    fn run(&mut self, lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
        if !has_slots(&lambda.dfg) {
            return Ok(Changed::Nothing);
        }
        self.plan.clear();
        lambda.results.iter().for_each(|&result| self.plan.note_escape(&lambda.dfg, result));
        for node in lambda.nodes_within(Region::BODY) {
            match node {
                NodeKind::Simple(value) => self.plan.note_inst(&lambda.dfg, value),
                _ => lambda.for_each_operand(node, |operand| self.plan.note_escape(&lambda.dfg, operand)),
            }
        }
        let replaced = self.plan.decide(&mut lambda.dfg);
        if replaced == 0 {
            return Ok(Changed::Nothing);
        }
        cx.count("slots", replaced);

        self.substitution.clear();
        self.latest.clear();
        self.hidden.clear();
        if self.plan.splits_any() {
            self.split(lambda);
        }
        self.loop_writes.clear();
        self.find_loop_writes(lambda, Region::BODY, &mut Vec::new());
        self.region(lambda, Region::BODY);
        lambda.map_uses(|value| self.substitution.resolve(value));
        lambda.thread_states();
        self.plan.retire(&mut lambda.dfg);
        Ok(Changed::Yes)
    }
}

impl Sroa {
    /// Rewrites the accesses to split slots in terms of their pieces.
    fn split(&mut self, lambda: &mut Lambda) {
        let (mut work, mut values) = (vec![Region::BODY], Vec::new());
        while let Some(region) = work.pop() {
            for node in std::mem::take(&mut lambda.regions[region].nodes) {
                work.extend(lambda.subregions(node.kind));
                let nodes = &mut lambda.regions[region].nodes;
                match node.kind {
                    NodeKind::Simple(value) => {
                        self.plan.split(&mut lambda.dfg, value, &mut self.substitution, &mut values)
                    }
                    _ => nodes.push(node),
                }
                nodes.extend(values.drain(..).map(|value| Node::from(NodeKind::Simple(value))));
            }
        }
    }

    /// Appends the variables that a region writes to `written`.
    fn find_loop_writes(&mut self, lambda: &Lambda, region: Region, written: &mut Vec<Slot>) {
        for node in &lambda.regions[region].nodes {
            let start = written.len();
            lambda.subregions(node.kind).for_each(|inner| descend(|| self.find_loop_writes(lambda, inner, written)));
            match node.kind {
                NodeKind::Simple(value) => {
                    written.extend(self.plan.access(&lambda.dfg, value).and_then(Access::written))
                }
                NodeKind::Gamma(_) => {}
                NodeKind::Theta(theta) => {
                    self.loop_writes[theta] = distinct(written.drain(start..));
                    written.extend_from_slice(&self.loop_writes[theta]);
                }
            }
        }
    }

    fn region(&mut self, lambda: &mut Lambda, region: Region) {
        let mut nodes = std::mem::take(&mut lambda.regions[region].nodes);
        nodes.retain(|node| {
            match node.kind {
                NodeKind::Simple(value) => return !self.promote(lambda, value),
                NodeKind::Gamma(gamma) => descend(|| self.gamma(lambda, gamma)),
                NodeKind::Theta(theta) => descend(|| self.theta(lambda, theta)),
            }
            true
        });
        lambda.regions[region].nodes = nodes;
    }

    /// Returns whether the node was an access to a variable.
    fn promote(&mut self, lambda: &mut Lambda, value: Value) -> bool {
        match self.plan.access(&lambda.dfg, value) {
            Some(Access::Read(slot)) => {
                let latest = self.read(lambda, slot);
                self.substitution.replace(value, latest);
            }
            Some(Access::Write(slot, written)) => self.write(slot, written),
            None => return false,
        }
        true
    }

    fn gamma(&mut self, lambda: &mut Lambda, gamma: Gamma) {
        let mut returning: SmallVec<[(Region, Written); 2]> = SmallVec::new();
        for index in 0..lambda.gammas[gamma].arms.len() {
            let (arm, mark) = (lambda.gammas[gamma].arms[index].region, self.hidden.len());
            self.region(lambda, arm);
            let written = self.undo(mark);
            if !lambda.regions[arm].diverges {
                returning.push((arm, written));
            }
        }
        for slot in distinct(returning.iter().flat_map(|(_, written)| written).map(|&(slot, _)| slot)) {
            let output = lambda.dfg.param(self.plan.type_of(slot));
            lambda.gammas[gamma].outputs.push(output);
            for (arm, written) in &returning {
                let own = written.binary_search_by_key(&slot, |&(slot, _)| slot).ok().map(|found| written[found].1);
                lambda.regions[*arm].results.extend(own.or(self.latest[slot]).map(|value| Binding { output, value }));
            }
            self.write(slot, output);
        }
    }

    fn theta(&mut self, lambda: &mut Lambda, theta: Theta) {
        let body = lambda.thetas[theta].body;
        let slots = std::mem::take(&mut self.loop_writes[theta]);
        let first_var = lambda.thetas[theta].vars.len();
        for &slot in &slots {
            let (init, param) = (self.read(lambda, slot), lambda.dfg.param(self.plan.type_of(slot)));
            lambda.thetas[theta].vars.push(LoopVar { param, init, next: param });
            self.write(slot, param);
        }
        self.region(lambda, body);
        for (index, slot) in (first_var..).zip(slots) {
            let (value, output) = (self.read(lambda, slot), lambda.dfg.param(self.plan.type_of(slot)));
            if !lambda.regions[body].diverges {
                lambda.thetas[theta].vars[index].next = value;
                lambda.regions[body].results.push(Binding { output, value });
            }
            lambda.thetas[theta].outputs.push(output);
            self.write(slot, output);
        }
    }

    fn read(&self, lambda: &mut Lambda, slot: Slot) -> Value {
        self.latest[slot].unwrap_or_else(|| lambda.dfg.undef(self.plan.type_of(slot)))
    }

    fn write(&mut self, slot: Slot, value: Value) {
        self.hidden.push((slot, self.latest[slot].replace(value)));
    }

    /// Takes back the writes since a mark, and returns the last value of each variable among them.
    fn undo(&mut self, mark: usize) -> Written {
        let slots = distinct(self.hidden[mark..].iter().map(|&(slot, _)| slot));
        let written = slots.into_iter().filter_map(|slot| Some((slot, self.latest[slot]?))).collect();
        self.hidden.drain(mark..).rev().for_each(|(slot, value)| self.latest[slot] = value);
        written
    }
}

fn distinct(slots: impl Iterator<Item = Slot>) -> SmallVec<[Slot; 8]> {
    let mut slots: SmallVec<[Slot; 8]> = slots.collect();
    slots.sort_unstable();
    slots.dedup();
    slots
}
