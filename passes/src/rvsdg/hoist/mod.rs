//! Moves what a loop computes again and again to just before it. Inner loops go first, so a node can leave several.
//!
//! `do a[i] = *p * n; while (c)` becomes `x = *p * n; do a[i] = x; while (c)`, if `a` is apart from `*p`.
//!
//! No routing is stored, so hoisting is only a move, and whole gammas and thetas go as easily as simple nodes.
//! [`invariants`] finds what may leave a loop, and [`choice`] what is worth a register. With the option `all`,
//! everything that may leave does, and [`speculate`] then empties the gammas too.

mod choice;
mod invariants;
mod speculate;

use super::order::{insert_nodes, remove_nodes};
use crate::analysis::Aliasing;
use invariants::{Invariants, Scratch};
use rivus_ir_cfg::{Inst, Op, Symbols};
use rivus_ir_rvsdg::{Frequencies, Lambda, Node, NodeKind, Region, Theta, descend};
use rivus_pass_manager::{Context, Pass, PassError, PassOptions, PassResult, Remark, targets};
use smallvec::SmallVec;

/// In a loop of more nodes, no one node runs often enough to deserve a register throughout.
const LARGEST_LOOP: usize = 1000;

/// The pass `hoist`.
#[derive(Default)]
pub(crate) struct Hoist {
    /// The option `all`.
    all: bool,
    scratch: Scratch,
}

impl Pass<Symbols> for Hoist {
    type Form = Lambda;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.all = options.get("all", false)?;
        Ok(())
    }

    fn run(&mut self, lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
        count_inputs(lambda, "inputs-before", cx);
        let mut moves = 0;
        if self.all || !lambda.thetas.is_empty() {
            self.scratch.clear();
            let (aliasing, frequencies) =
                (Aliasing::of_lambda(lambda, cx.shared()), Frequencies::new(lambda, cx.shared()));
            let mut walk = Walk { all: self.all, scratch: &mut self.scratch, aliasing, frequencies, cx, refused: 0 };
            moves = walk.region(lambda, Region::BODY);
            if self.all {
                lambda.thread_states();
                moves += speculate::leave_gammas(lambda, &walk.aliasing);
            }
        }
        if moves > 0 {
            lambda.thread_states();
            cx.count("nodes", moves);
        }
        count_inputs(lambda, "inputs-after", cx);
        Ok((moves > 0).into())
    }
}

/// Counts the value and state edges, if anybody is listening.
fn count_inputs(lambda: &Lambda, counter: &'static str, cx: &Context<'_, Symbols>) {
    if tracing::enabled!(target: targets::COUNTER, tracing::Level::DEBUG) {
        let mut inputs = 0;
        lambda.for_each_use(|_| inputs += 1);
        let regions = lambda.nodes_within(Region::BODY).flat_map(|node| lambda.subregions(node)).chain([Region::BODY]);
        let states = regions.flat_map(|region| &lambda.regions[region].nodes).filter(|node| node.input.is_some());
        cx.count(counter, inputs + states.count());
    }
}

struct Walk<'a, 'c> {
    all: bool,
    scratch: &'a mut Scratch,
    aliasing: Aliasing<'c>,
    frequencies: Frequencies,
    cx: &'a Context<'c, Symbols>,
    /// Counts the loops that were too large, as those around them are too.
    refused: usize,
}

impl Walk<'_, '_> {
    /// Hoists from the loops in a region, and returns the number of moves.
    fn region(&mut self, lambda: &mut Lambda, region: Region) -> usize {
        let mut moves = 0;
        let mut arrivals: Vec<(usize, Node)> = Vec::new();
        for index in 0..lambda.regions[region].nodes.len() {
            let kind = lambda.regions[region].nodes[index].kind;
            if matches!(kind, NodeKind::Simple(_)) {
                continue;
            }
            let refused_before = self.refused;
            let inner: SmallVec<[Region; 2]> = lambda.subregions(kind).collect();
            moves += descend(|| inner.into_iter().map(|inner| self.region(lambda, inner)).sum::<usize>());
            // Nothing may come between a loop with several entries and the node that gives its selector.
            if let NodeKind::Theta(theta) = kind
                && lambda.thetas[theta].entry.is_none()
                && self.refused == refused_before
            {
                arrivals.extend(self.take_from(lambda, theta).into_iter().map(|node| (index, node)));
            }
        }
        moves + insert_nodes(&mut lambda.regions[region].nodes, arrivals)
    }

    /// Removes the nodes that are to leave a loop, and returns them.
    fn take_from(&mut self, lambda: &mut Lambda, theta: Theta) -> Vec<Node> {
        let largest = if self.all { usize::MAX } else { LARGEST_LOOP };
        let Some(writes) = invariants::writes_within(lambda, theta, &self.aliasing, largest) else {
            self.cx.remark(Remark::Missed, format_args!("nothing leaves a loop of over {LARGEST_LOOP} nodes"));
            self.refused += 1;
            return Vec::new();
        };
        let frequencies = (!self.all).then_some(&self.frequencies);
        let mut found = Invariants::find(lambda, theta, &self.aliasing, writes, frequencies, self.scratch);
        choice::choose(&mut found, self.all, self.cx);

        let leaving = found.candidates.into_iter().filter(|candidate| candidate.leaves);
        let mut places: Vec<(Region, usize)> = Vec::new();
        let mut nodes = Vec::new();
        for candidate in leaving {
            let mut own = lambda.regions[candidate.region].nodes[candidate.nodes.clone()].to_vec();
            if !candidate.is_certain {
                freeze_tests(lambda, &mut own);
            }
            nodes.append(&mut own);
            places.extend(candidate.nodes.map(|index| (candidate.region, index)));
        }
        remove_nodes(lambda, places);
        nodes
    }
}

/// Testing poison is undefined behaviour, so a gamma that may not have run tests a frozen value.
fn freeze_tests(lambda: &mut Lambda, nodes: &mut Vec<Node>) {
    let mut freezes = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        let NodeKind::Gamma(gamma) = node.kind else { continue };
        if let Some(tested) = lambda.gammas[gamma].test.value_mut() {
            *tested = lambda.dfg.push(Inst::new(Op::Freeze, lambda.dfg.ty(*tested), &[*tested]));
            freezes.push((index, NodeKind::Simple(*tested).into()));
        }
        for arm in Vec::from_iter(lambda.subregions(node.kind)) {
            let mut inner = std::mem::take(&mut lambda.regions[arm].nodes);
            descend(|| freeze_tests(lambda, &mut inner));
            lambda.regions[arm].nodes = inner;
        }
    }
    insert_nodes(nodes, freezes);
}
