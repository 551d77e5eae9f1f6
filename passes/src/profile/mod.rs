//! Counts how often code runs, and gives the counts to the optimiser.
//!
//! [`instrument`] makes a module count its edges and add them to a file. [`Profile::parse`] reads that file, and
//! [`Profile::apply`] turns the counts into what both IRs carry through every pass: calls of functions and weights of
//! edges. Those only ever guide choices between correct programs, so no profile can make wrong code.
//!
//! Both sides must see a function in the same shape, so both come straight after the [`PREPARATION`].

mod apply;
mod format;
mod instrument;
mod plan;
mod report;

pub use apply::Fit;
pub use format::ProfileError;
pub use instrument::{NameTaken, instrument};

use indexmap::IndexMap;
use plan::{FunctionPlan, Plan};
use rustc_hash::FxBuildHasher;

/// The passes that come before counting, at every level. They remove the branches whose outcome only repeats an
/// earlier one's, and whose counts would be wrong as soon as a pass led some edges past them.
pub const PREPARATION: &str = "thread,sroa,clean";

/// The hot blocks are the most frequent ones that together make up this share of all counts.
const HOT_SHARE: f64 = 0.997;

/// The counts of a program, summed over all its modules and runs. It displays as a report.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// By [name](plan::stable_name). Functions of one name and one shape share their counts.
    functions: IndexMap<String, Vec<Counts>, FxBuildHasher>,
    hot_count: u64,
}

/// What was counted in one function.
#[derive(Clone, Debug)]
struct Counts {
    shape: u64,
    /// In reverse postorder.
    blocks: Vec<BlockCounts>,
}

#[derive(Clone, Debug, Default)]
struct BlockCounts {
    runs: u64,
    /// The position of each edge's target, and how often the edge was taken.
    edges: Vec<(u32, u64)>,
    /// For each indirect call, the functions that it was seen to call, and how often.
    callees: Vec<IndexMap<String, u64, FxBuildHasher>>,
}

impl Profile {
    /// Reads the contents of a profile's file.
    pub fn parse(bytes: &[u8]) -> Result<Profile, ProfileError> {
        let mut profile = Profile::default();
        for (plan, counters) in format::read(bytes)? {
            let mut counters = counters.into_iter();
            for function in &plan.functions {
                profile.counts_for(function).add(&plan, function, &mut counters);
            }
        }
        profile.hot_count = profile.find_hot_count();
        Ok(profile)
    }

    fn counts_for(&mut self, function: &FunctionPlan) -> &mut Counts {
        let shapes = self.functions.entry(function.name.clone()).or_default();
        let place = shapes.iter().position(|counts| counts.is_of(function)).unwrap_or_else(|| {
            let blocks = function.blocks.iter().map(|block| BlockCounts {
                runs: 0,
                edges: block.targets.iter().map(|&target| (target, 0)).collect(),
                callees: vec![IndexMap::default(); block.indirect_calls.len()],
            });
            shapes.push(Counts { shape: function.shape, blocks: blocks.collect() });
            shapes.len() - 1
        });
        &mut shapes[place]
    }

    fn find_hot_count(&self) -> u64 {
        let blocks = self.functions.values().flatten().flat_map(|counts| &counts.blocks);
        let mut runs: Vec<u64> = blocks.map(|block| block.runs).filter(|&runs| runs > 0).collect();
        runs.sort_unstable();
        let mut lukewarm = runs.iter().map(|&runs| runs as f64).sum::<f64>() * (1.0 - HOT_SHARE);
        let exceeds = |&runs: &u64| {
            lukewarm -= runs as f64;
            lukewarm < 0.0
        };
        // However short the run, code that ran once is not hot.
        runs.into_iter().find(exceeds).unwrap_or(0).max(2)
    }
}

impl Counts {
    fn is_of(&self, function: &FunctionPlan) -> bool {
        let agree = |(counts, block): (&BlockCounts, &plan::BlockPlan)| {
            counts.edges.iter().map(|(target, _)| target).eq(&block.targets)
                && counts.callees.len() == block.indirect_calls.len()
        };
        self.shape == function.shape
            && self.blocks.len() == function.blocks.len()
            && self.blocks.iter().zip(&function.blocks).all(agree)
    }

    /// Adds the function's counters, which come in the order that [`Plan`] describes.
    fn add(&mut self, plan: &Plan, function: &FunctionPlan, counters: &mut impl Iterator<Item = u64>) {
        let mut next = || counters.next().expect("a record has as many counters as its plan");
        let mut runs = vec![0; self.blocks.len()];
        runs[0] = next();
        // Only an edge that leads forward is derived, so every block's count is known before its own edges need it.
        let mut taken: Vec<Vec<u64>> = Vec::with_capacity(runs.len());
        for (block, counts) in function.blocks.iter().zip(&mut self.blocks) {
            for (&group, callees) in block.indirect_calls.iter().zip(&mut counts.callees) {
                for (name, calls) in plan.callee_groups[group as usize].iter().map(|name| (name, next())) {
                    if calls > 0 {
                        increase(callees.entry(name.clone()).or_default(), calls);
                    }
                }
            }
            let edges = (0..).zip(&block.targets).map(|(index, &target)| {
                let count = if block.derived_edge == Some(index) { 0 } else { next() };
                increase(&mut runs[target as usize], count);
                count
            });
            taken.push(edges.collect());
        }
        for (position, (block, mut taken)) in function.blocks.iter().zip(taken).enumerate() {
            if let Some(derived) = block.derived_edge.map(|index| index as usize) {
                taken[derived] = taken.iter().fold(runs[position], |rest, &other| rest.saturating_sub(other));
                increase(&mut runs[block.targets[derived] as usize], taken[derived]);
            }
            let counts = &mut self.blocks[position];
            increase(&mut counts.runs, runs[position]);
            counts.edges.iter_mut().zip(taken).for_each(|((_, sum), count)| increase(sum, count));
        }
    }

    fn calls(&self) -> u64 {
        self.blocks[0].runs
    }
}

fn increase(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}
