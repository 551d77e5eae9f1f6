//! How often each region runs.
//!
//! Control flows through the tree as a probability for each selector that may be pending. A test of a selector only
//! sorts those, so the frequencies are those of the CFG. A theta learns from its body how likely it is to repeat.

use crate::{Arm, Gamma, Lambda, NodeKind, Region, Repeat, Selector, Test, Theta, descend};
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::analysis::{Prospect, clamp_frequency, estimate_probabilities, expected_trips};
use rivus_ir_cfg::{Case, Symbols, Weight};
use smallvec::{SmallVec, smallvec};

/// A theta without weights is expected to run its body at least this often.
const LEAST_GUESSED_TRIPS: f32 = 8.0;

/// How often the regions of a lambda run for each call of it. [`Symbols::heat`] says how much that matters.
#[derive(Clone, Debug, PartialEq)]
pub struct Frequencies(Vec<f32>);

impl Frequencies {
    /// Works them out from the weights, or from heuristics where there are none.
    pub fn new(lambda: &Lambda, symbols: &Symbols) -> Frequencies {
        let mut walk = Walk {
            lambda,
            symbols,
            visited: Vec::with_capacity(lambda.regions.len()),
            trips: SecondaryMap::with_default(1.0),
            body: Region::BODY,
            heaviest: Weight::default(),
        };
        walk.region(Region::BODY, smallvec![(0, 1.0)]);

        let mut frequencies = vec![1.0; lambda.regions.len()];
        for Visit { region, around, share } in walk.visited {
            frequencies[region.index()] = clamp_frequency(frequencies[around.index()] * share * walk.trips[region]);
        }
        Frequencies(frequencies)
    }

    /// How often a region starts. For the body of a theta that counts every iteration.
    #[inline]
    pub fn region(&self, region: Region) -> f32 {
        self.0[region.index()]
    }
}

/// Selectors that may be pending, each with how often it is for one run of the innermost theta's body.
/// Where none is pending, the whole share stands under selector 0.
type Flow = SmallVec<[(u32, f32); 2]>;

fn total(flow: &Flow) -> f32 {
    flow.iter().map(|&(_, share)| share).sum()
}

struct Visit {
    region: Region,
    /// The innermost body around it, of a theta or of the lambda.
    around: Region,
    /// How often control gets to it for one run of that.
    share: f32,
}

struct Walk<'a> {
    lambda: &'a Lambda,
    symbols: &'a Symbols,
    /// Outer regions first.
    visited: Vec<Visit>,
    trips: SecondaryMap<Region, f32>,
    body: Region,
    /// The largest weight in `body` so far.
    heaviest: Weight,
}

impl Walk<'_> {
    fn region(&mut self, region: Region, mut flow: Flow) -> Flow {
        let data = &self.lambda.regions[region];
        for node in &data.nodes {
            match node.kind {
                NodeKind::Simple(_) => {}
                NodeKind::Gamma(gamma) => flow = descend(|| self.gamma(gamma, &flow)),
                NodeKind::Theta(theta) => flow = descend(|| self.theta(theta, flow)),
            }
        }
        if data.diverges { Flow::new() } else { with_selector(data.selector, flow) }
    }

    fn gamma(&mut self, gamma: Gamma, flow: &Flow) -> Flow {
        let data = &self.lambda.gammas[gamma];
        let mut inflows: SmallVec<[Flow; 2]> = data.arms.iter().map(|_| Flow::new()).collect();
        if let Test::Selector(cases) = &data.test {
            flow.iter().for_each(|&way| inflows[Case::choose(cases, way.0.into())].push(way));
        } else {
            let mut probabilities: SmallVec<[f32; 2]> = smallvec![0.0; data.arms.len()];
            let cond = if let Test::Bool(cond) = data.test { Some(cond) } else { None };
            let (weights, arriving) = (data.arms.iter().map(|arm| arm.weight), total(flow));
            let prospect = |index: usize| self.prospect(data.arms[index].region);
            estimate_probabilities(&self.lambda.dfg, cond, weights, prospect, &mut probabilities);
            inflows.iter_mut().zip(probabilities).for_each(|(inflow, share)| inflow.push((0, arriving * share)));
        }

        let mut leaving = Flow::new();
        for (&Arm { region, weight }, inflow) in data.arms.iter().zip(inflows) {
            self.heaviest = self.heaviest.max(weight);
            self.visited.push(Visit { region, around: self.body, share: total(&inflow) });
            leaving.extend(self.region(region, inflow));
        }
        leaving.sort_by_key(|&(selector, _)| selector);
        leaving.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 += next.1).is_some());
        leaving
    }

    fn theta(&mut self, theta: Theta, flow: Flow) -> Flow {
        let (data, entries) = (&self.lambda.thetas[theta], total(&flow));
        self.visited.push(Visit { region: data.body, around: self.body, share: entries });
        let outer = (self.body, self.heaviest);
        (self.body, self.heaviest) = (data.body, Weight::default());
        // It is not known yet where later iterations of a loop with several entries start, so each entry gets a share.
        let first = match (&data.repeat, data.entry) {
            (Repeat::On(starts), Some(_)) => starts.iter().map(|&start| (start, 1.0 / starts.len() as f32)).collect(),
            _ => smallvec![(0, 1.0)],
        };
        let mut leaving = self.region(data.body, first);

        let ending = total(&leaving);
        let repeats = match &data.repeat {
            Repeat::On(selectors) => {
                leaving.retain(|(selector, _)| selectors.binary_search(selector).is_err());
                f64::from(ending) - f64::from(total(&leaving))
            }
            Repeat::While(_) => 0.0,
        };
        let is_counted = self.symbols[self.lambda.symbol].calls.is_some()
            && self.heaviest != Weight::default()
            && matches!(data.repeat, Repeat::On(_));
        let least = if is_counted { 1.0 } else { LEAST_GUESSED_TRIPS };
        self.trips[data.body] = expected_trips(repeats, is_counted.then_some(self.heaviest)).max(least);
        (self.body, self.heaviest) = (outer.0, outer.1.max(self.heaviest));
        scaled_to(entries, leaving)
    }

    fn prospect(&self, region: Region) -> Prospect {
        let data = &self.lambda.regions[region];
        let simple = data.nodes.iter().map_while(|node| match node.kind {
            NodeKind::Simple(value) => Some(Prospect::of(&self.lambda.dfg, value, self.symbols)),
            _ => None,
        });
        if data.is_dead_end() { Prospect::Rare } else { simple.max().unwrap_or_default() }
    }
}

fn with_selector(selector: Option<Selector>, flow: Flow) -> Flow {
    match selector {
        Some(Selector::Pending) => flow,
        Some(Selector::Constant(selector)) => smallvec![(selector, total(&flow))],
        None => smallvec![(0, total(&flow))],
    }
}

fn scaled_to(wanted: f32, mut flow: Flow) -> Flow {
    let sum = total(&flow).max(f32::MIN_POSITIVE);
    flow.iter_mut().for_each(|(_, share)| *share = *share / sum * wanted);
    flow
}
