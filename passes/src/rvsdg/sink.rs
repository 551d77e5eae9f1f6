//! Moves a node into the innermost arm that holds all of its uses, so that it runs only when it is needed.
//!
//! `x = a * b; if (c) f(x);` becomes `if (c) f(a * b);`.
//!
//! A pure node can always go. One that reads a state goes only as far as that state is still the latest, and nothing
//! enters a loop. The walk is backwards, so a chain of nodes goes in one run.

use super::order::uses_selector;
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::{Op, Symbols, Value};
use rivus_ir_rvsdg::{Gamma, Lambda, Node, NodeKind, Region, RegionData, Selector, State, descend};
use rivus_pass_manager::{Context, Pass, PassResult};

/// The deepest that one run moves a node, which keeps the time linear.
const DEEPEST_MOVE: u32 = 16;

/// The pass `sink`.
#[derive(Default)]
pub(crate) struct Sink {
    /// For each value, the innermost region that holds all the uses seen so far.
    needed_in: Vec<Option<Region>>,
    places: SecondaryMap<Region, Place>,
    /// The moved nodes and where they go, last first.
    moved: Vec<(Region, Node)>,
}

/// Where a region stands, and what may enter it.
#[derive(Clone, Copy)]
struct Place {
    parent: Region,
    depth: u32,
    /// The state at its start, or `None` if nothing may enter, as for the body of a loop.
    state: Option<State>,
    /// Whether it starts by using the pending selector, which no node may come before.
    uses_selector: bool,
    /// Whether the walk has left it.
    closed: bool,
}

impl Default for Place {
    fn default() -> Place {
        Place { parent: Region::BODY, depth: 0, state: None, uses_selector: false, closed: false }
    }
}

impl Pass<Symbols> for Sink {
    type Form = Lambda;

    fn run(&mut self, lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
        self.needed_in.clear();
        self.needed_in.resize(lambda.dfg.len(), None);
        self.places.clear();
        self.places.resize(lambda.regions.len());
        lambda.results.iter().for_each(|&result| self.note_use(result, Region::BODY));
        self.region(lambda, Region::BODY);

        let count = self.moved.len();
        cx.count("nodes", count);
        self.moved.sort_by_key(|&(region, _)| region);
        for arrivals in self.moved.chunk_by(|a, b| a.0 == b.0) {
            lambda.regions[arrivals[0].0].nodes.splice(..0, arrivals.iter().rev().map(|&(_, node)| node));
        }
        self.moved.clear();
        Ok((count > 0).into())
    }
}

impl Sink {
    fn region(&mut self, lambda: &mut Lambda, region: Region) {
        lambda.regions[region].results.iter().for_each(|binding| self.note_use(binding.value, region));
        let mut nodes = std::mem::take(&mut lambda.regions[region].nodes);
        let mut kept = nodes.len();
        for index in (0..nodes.len()).rev() {
            let node = nodes[index];
            let home = match node.kind {
                NodeKind::Simple(value) => self.simple(lambda, node, value, region),
                _ => {
                    descend(|| self.structural(lambda, node, region));
                    region
                }
            };
            if home == region {
                kept -= 1;
                nodes[kept] = node;
            } else {
                self.moved.push((home, node));
            }
        }
        nodes.drain(..kept);
        lambda.regions[region].nodes = nodes;
        self.places[region].closed = true;
    }

    /// Returns where the node goes.
    #[inline]
    fn simple(&mut self, lambda: &Lambda, node: Node, value: Value, region: Region) -> Region {
        let mut home = region;
        if let Some(needed) = self.needed_in[value.index()].filter(|&needed| needed != region)
            && node.output.is_none()
            && is_movable(lambda, value)
            && self.places[needed].depth <= self.places[region].depth + DEEPEST_MOVE
        {
            // Going outwards, the home is the first arm that has room, after the last that bars the way.
            let mut inner = needed;
            while inner != region {
                let place = self.places[inner];
                if place.state.is_none_or(|state| node.input.expand().is_some_and(|input| input != state)) {
                    home = region;
                } else if home == region && !place.uses_selector {
                    home = inner;
                }
                inner = place.parent;
            }
        }
        let movable = lambda.dfg.args(value).iter().filter(|&&operand| is_movable(lambda, operand));
        movable.for_each(|&operand| self.note_use(operand, home));
        home
    }

    /// Walks the regions of a gamma or a theta, which itself stays in `region`.
    fn structural(&mut self, lambda: &mut Lambda, node: Node, region: Region) {
        let depth = self.places[region].depth + 1;
        match node.kind {
            NodeKind::Gamma(gamma) => {
                let state = node.input.expand().filter(|_| !could_be_select(lambda, gamma));
                for index in 0..lambda.gammas[gamma].arms.len() {
                    let arm = lambda.gammas[gamma].arms[index].region;
                    let uses_selector = starts_with_selector(lambda, arm);
                    self.places[arm] = Place { parent: region, depth, state, uses_selector, closed: false };
                    self.region(lambda, arm);
                }
                lambda.gammas[gamma].test.value().into_iter().for_each(|tested| self.note_use(tested, region));
            }
            NodeKind::Theta(theta) => {
                let body = lambda.thetas[theta].body;
                self.places[body] = Place { parent: region, depth, ..Place::default() };
                lambda.for_each_operand(node.kind, |operand| self.note_use(operand, body));
                self.region(lambda, body);
            }
            NodeKind::Simple(_) => {}
        }
    }

    /// Widens the region that a value is needed in to the nearest one that also holds `region`.
    #[inline]
    fn note_use(&mut self, value: Value, mut region: Region) {
        let needed = &mut self.needed_in[value.index()];
        let mut other = needed.unwrap_or(region);
        // A region that the walk is still in holds every use that is yet to come.
        while other != region && self.places[other].closed {
            let climbs = !self.places[region].closed || self.places[other].depth > self.places[region].depth;
            let deeper = if climbs { &mut other } else { &mut region };
            *deeper = self.places[*deeper].parent;
        }
        *needed = Some(other);
    }
}

#[inline]
fn is_movable(lambda: &Lambda, value: Value) -> bool {
    let op = lambda.dfg[value].op;
    !op.is_leaf() && !matches!(op, Op::Param | Op::Call | Op::Result)
}

/// Whether a gamma only chooses between cheap values. More nodes in it would keep `if-convert` from removing it.
fn could_be_select(lambda: &Lambda, gamma: Gamma) -> bool {
    let is_cheap = |region: &RegionData| {
        !region.diverges && region.nodes.len() <= 2 && region.nodes.iter().all(|node| node.input.is_none())
    };
    match lambda.gammas[gamma].arms[..] {
        [first, second] => {
            let (first, second) = (&lambda.regions[first.region], &lambda.regions[second.region]);
            first.selector == second.selector && is_cheap(first) && is_cheap(second)
        }
        _ => false,
    }
}

fn starts_with_selector(lambda: &Lambda, region: Region) -> bool {
    let data = &lambda.regions[region];
    data.nodes.first().map_or(data.selector == Some(Selector::Pending), |first| uses_selector(lambda, first.kind))
}
