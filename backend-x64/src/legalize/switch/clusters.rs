//! Groups the cases of a switch by how they are best tested.

use rivus_ir_cfg::{Case, Edge, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A table has at most this many entries for each case, unless it is no longer than a bit mask.
const MAX_SPARSENESS: i128 = 10;
const MASK_BITS: i128 = 64;
/// With fewer runs than this, comparisons beat an indirect jump.
const MIN_TABLE_RUNS: usize = 4;
/// For one, two and three targets, the number of runs from which bit tests beat comparisons.
const MIN_MASK_RUNS: [usize; 3] = [3, 4, 6];

/// Consecutive values that take one edge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub low: i128,
    pub high: i128,
    pub choice: u32,
    pub weight: f64,
}

/// How a cluster is tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Test {
    /// Its one run, by a comparison.
    Range,
    /// A bit mask for each target.
    Masks,
    /// A jump table.
    Table,
}

/// Neighbouring runs that are tested together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cluster<'r> {
    pub runs: &'r [Run],
    pub test: Test,
    pub low: i128,
    pub high: i128,
    pub weight: f64,
}

/// Whether the cases lie closer together when they are read as signed numbers.
pub(super) fn is_signed(cases: &[Case], ty: Type) -> bool {
    let negatives = cases.partition_point(|case| ty.signed(case.value.into()) >= 0);
    let (Some(greatest), Some(least)) = (cases[..negatives].last(), cases.get(negatives)) else { return false };
    let signed_span = i128::from(greatest.value) - ty.signed(least.value.into());
    signed_span < i128::from(cases[cases.len() - 1].value - cases[0].value)
}

/// The sorted runs of the cases that do not lead where the default does. Equal edges count as the first of them.
pub(super) fn runs(cases: &[Case], edges: &[Edge], key: impl Fn(u64) -> i128) -> Vec<Run> {
    let mut first_equal = FxHashMap::default();
    let choices: Vec<u32> =
        (0..).zip(edges).map(|(index, edge)| *first_equal.entry((edge.target, &edge.args)).or_insert(index)).collect();
    let mut sharers = vec![0.0; edges.len()];
    cases.iter().for_each(|case| sharers[case.choice as usize] += 1.0);

    let run_of = |case: &Case| {
        let (value, edge) = (key(case.value), case.choice as usize);
        Run { low: value, high: value, choice: choices[edge], weight: weight_of(&edges[edge]) / sharers[edge] }
    };
    let mut runs: Vec<Run> = cases.iter().map(run_of).filter(|run| run.choice != 0).collect();
    runs.sort_by_key(|run| run.low);
    runs.dedup_by(|next, run| {
        let continues = next.low == run.high + 1 && next.choice == run.choice;
        if continues {
            (run.high, run.weight) = (next.high, run.weight + next.weight);
        }
        continues
    });
    runs
}

/// Never zero, so that a tree balanced by weight stays shallow.
pub(super) fn weight_of(edge: &Edge) -> f64 {
    edge.weight.0.max(1).into()
}

/// Merges each run with the groups before it for as long as the result is dense, which takes linear time.
pub(super) fn clusters(runs: &[Run]) -> Vec<Cluster<'_>> {
    let is_dense = |runs: &[Run], cases: i128| span(runs) <= MASK_BITS.max(cases * MAX_SPARSENESS);
    // The first run of each group, and its number of cases.
    let mut groups: Vec<(usize, i128)> = Vec::new();
    for (last, run) in runs.iter().enumerate() {
        let (mut first, mut cases) = (last, run.high - run.low + 1);
        while let Some((start, more)) = groups.pop_if(|&mut (start, more)| is_dense(&runs[start..=last], cases + more))
        {
            (first, cases) = (start, cases + more);
        }
        groups.push((first, cases));
    }

    let mut clusters = Vec::new();
    for (index, &(first, _)) in groups.iter().enumerate() {
        let group = &runs[first..groups.get(index + 1).map_or(runs.len(), |next| next.0)];
        let test = best_test(group);
        clusters.extend(group.chunks(if test == Test::Range { 1 } else { group.len() }).map(|runs| {
            let weight = runs.iter().map(|run| run.weight).sum();
            Cluster { runs, test, low: runs[0].low, high: runs[runs.len() - 1].high, weight }
        }));
    }
    clusters
}

/// The values that take one edge, as bits.
pub(super) struct Mask {
    pub choice: u32,
    pub bits: u64,
    pub weight: f64,
}

/// A mask for each edge of these runs, the heaviest first. Bit 0 stands for `base`.
pub(super) fn masks(runs: &[Run], base: i128) -> SmallVec<[Mask; 3]> {
    let mut masks: SmallVec<[Mask; 3]> = SmallVec::new();
    for run in runs {
        let bits = u64::MAX >> (63 - (run.high - run.low)) << (run.low - base);
        match masks.iter_mut().find(|mask| mask.choice == run.choice) {
            Some(mask) => (mask.bits, mask.weight) = (mask.bits | bits, mask.weight + run.weight),
            None => masks.push(Mask { choice: run.choice, bits, weight: run.weight }),
        }
    }
    masks.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    masks
}

fn best_test(runs: &[Run]) -> Test {
    let least_for_masks = || MIN_MASK_RUNS.get(masks(runs, runs[0].low).len() - 1);
    if span(runs) <= MASK_BITS && least_for_masks().is_some_and(|&least| runs.len() >= least) {
        Test::Masks
    } else if runs.len() >= MIN_TABLE_RUNS {
        Test::Table
    } else {
        Test::Range
    }
}

fn span(runs: &[Run]) -> i128 {
    runs[runs.len() - 1].high - runs[0].low + 1
}
