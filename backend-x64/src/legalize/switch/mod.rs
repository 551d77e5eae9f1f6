//! Lowers each switch to a search tree, balanced by weight, whose leaves are comparisons, bit tests and jump tables.
//! One that only chooses constants needs no tree: see [`lookup`].

mod clusters;
mod lookup;

use clusters::{Cluster, Run, Test};
use rivus_ir_cfg::{Builder, Case, Edge, Emit, Function, IntCond, Op, Terminator, Type, Value, Weight};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Range, RangeInclusive};

/// Up to this many clusters are tested one after another.
const MAX_CHAIN: usize = 3;

/// A case with more than this share of a switch's weight is tested before all others.
const DOMINANT_SHARE: f64 = 0.6;

/// Lowers every switch, and says whether there was one.
pub(super) fn lower_switches(function: &mut Function) -> bool {
    let mut changed = false;
    for block in function.blocks.keys() {
        let terminator = &mut function.blocks[block].terminator;
        if matches!(terminator, Terminator::Switch { .. })
            && let Terminator::Switch { value, cases, edges } = std::mem::take(terminator)
        {
            lower(Builder::at_end(function, block), value, &cases, &edges);
            changed = true;
        }
    }
    changed
}

fn lower(mut builder: Builder<'_>, value: Value, cases: &[Case], edges: &[Edge]) {
    let ty = builder.dfg().ty(value);
    let signed = clusters::is_signed(cases, ty);
    let mut runs = clusters::runs(cases, edges, |bits| if signed { ty.signed(bits.into()) } else { bits.into() });
    if runs.is_empty() {
        return builder.jump(edges[0].target, &edges[0].args);
    }
    let word = if ty == Type::I64 { ty } else { Type::I32 };
    let value = builder.resize(if signed { Op::SExt } else { Op::ZExt }, word, value);
    let default = &builder.function.blocks[edges[0].target];
    let is_exhaustive = default.insts.is_empty()
        && default.terminator == Terminator::Unreachable
        // The switch's own block has lost its terminator for now.
        && edges[0].target != builder.block;
    let is_weighted = Weight::are_known(edges.iter().map(|edge| edge.weight));
    let least = if signed { -1 << (ty.bits() - 1) } else { 0 };
    let mut tree = Tree { builder, value, signed, edges, is_exhaustive, is_weighted };
    if tree.look_up(&runs) {
        return;
    }
    if is_weighted && runs.len() > MAX_CHAIN {
        tree.test_dominant_case(&mut runs);
    }
    tree.search(&clusters::clusters(&runs), least..=least + ty.mask() as i128);
}

struct Tree<'f, 's> {
    builder: Builder<'f>,
    /// The tested value, as a word.
    value: Value,
    signed: bool,
    edges: &'s [Edge],
    /// Whether taking the default is undefined behaviour.
    is_exhaustive: bool,
    /// Whether the switch says which edges are likely. If not, neither do the branches that replace it.
    is_weighted: bool,
}

/// One way out of a test, and how likely it is.
type Exit = (Edge, f64);

impl Tree<'_, '_> {
    /// A comparison is quicker than a jump table, and easier to predict. The case stays, so that the rest stays dense.
    fn test_dominant_case(&mut self, runs: &mut [Run]) {
        let total = runs.iter().map(|run| run.weight).sum::<f64>() + clusters::weight_of(&self.edges[0]);
        let Some(run) = runs.iter_mut().find(|run| run.weight > total * DOMINANT_SHARE) else { return };
        let (weight, rest) = (std::mem::replace(&mut run.weight, 1.0), self.builder.function.add_block());
        let cluster = Cluster { runs: &[*run], test: Test::Range, low: run.low, high: run.high, weight };
        self.test_range(&cluster, (Edge::new(rest, &[]), total - weight), false);
        self.builder.block = rest;
    }

    fn search(&mut self, clusters: &[Cluster<'_>], possible: RangeInclusive<i128>) {
        // The default is taken to be as likely beside one cluster as beside another.
        let default_share = clusters::weight_of(&self.edges[0]) / clusters.len() as f64;
        let mut weight_before = vec![0.0];
        for cluster in clusters {
            weight_before.push(weight_before[weight_before.len() - 1] + cluster.weight + default_share);
        }
        let weight = |part: &Range<usize>| weight_before[part.end] - weight_before[part.start];

        let mut work = vec![(self.builder.block, 0..clusters.len(), possible)];
        while let Some((block, part, possible)) = work.pop() {
            self.builder.block = block;
            if part.len() <= MAX_CHAIN {
                self.chain(&clusters[part.clone()], weight(&part), possible);
                continue;
            }
            let middle = weight_before[part.start] + weight(&part) / 2.0;
            let split =
                part.start + 1 + weight_before[part.start + 1..part.end - 1].partition_point(|&sum| sum < middle);
            let pivot = clusters[split].low;
            let cond = if self.signed { IntCond::Slt } else { IntCond::Ult };
            let is_below = self.builder.icmp_imm(cond, self.value, pivot as i64);
            let sides =
                [(part.start..split, *possible.start()..=pivot - 1), (split..part.end, pivot..=*possible.end())];
            let [below, above] = sides.map(|(part, possible)| {
                let exit = self.new_exit(weight(&part));
                work.push((exit.0.target, part, possible));
                exit
            });
            self.branch(is_below, below, above);
        }
    }

    /// Tests the clusters in turn, the heaviest first. `weight` includes the default's share.
    fn chain(&mut self, clusters: &[Cluster<'_>], mut weight: f64, possible: RangeInclusive<i128>) {
        let covered: i128 = clusters.iter().flat_map(|cluster| cluster.runs).map(|run| run.high - run.low + 1).sum();
        let has_no_gaps = self.is_exhaustive || covered == possible.end() - possible.start() + 1;
        let mut order: SmallVec<[&Cluster<'_>; MAX_CHAIN]> = clusters.iter().collect();
        order.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        for (index, cluster) in order.into_iter().enumerate() {
            weight -= cluster.weight;
            let is_last = index + 1 == clusters.len();
            let miss = if is_last { self.exit(0, weight) } else { self.new_exit(weight) };
            let next = miss.0.target;
            let is_inside = is_last && has_no_gaps;
            match cluster.test {
                Test::Range => self.test_range(cluster, miss, is_inside),
                Test::Masks => self.test_masks(cluster, miss, is_inside),
                Test::Table => self.jump_table(cluster, miss),
            }
            self.builder.block = next;
        }
    }

    fn test_range(&mut self, cluster: &Cluster<'_>, miss: Exit, is_inside: bool) {
        let hit = self.exit(cluster.runs[0].choice, cluster.weight);
        if is_inside {
            return self.builder.jump(hit.0.target, &hit.0.args);
        }
        let is_hit = if cluster.low == cluster.high {
            self.builder.icmp_imm(IntCond::Eq, self.value, cluster.low as i64)
        } else {
            let index = self.index_from(cluster.low);
            self.builder.icmp_imm(IntCond::Ule, index, (cluster.high - cluster.low) as i64)
        };
        self.branch(is_hit, hit, miss);
    }

    fn test_masks(&mut self, cluster: &Cluster<'_>, miss: Exit, is_inside: bool) {
        let base = if cluster.low >= 0 && cluster.high < 64 { 0 } else { cluster.low };
        let index = self.index_from(base);
        if !is_inside {
            let is_in_range = self.builder.icmp_imm(IntCond::Ule, index, (cluster.high - base) as i64);
            let inside = self.new_exit(cluster.weight);
            let next = inside.0.target;
            self.branch(is_in_range, inside, miss.clone());
            self.builder.block = next;
        }
        let ty = if cluster.high - base < 32 { Type::I32 } else { Type::I64 };
        let index = self.builder.resize(Op::ZExt, ty, index);
        let mut remaining = cluster.weight + miss.1;
        let mut masks = clusters::masks(cluster.runs, base).into_iter().peekable();
        while let Some(mask) = masks.next() {
            let bits = self.builder.int(ty, mask.bits as i64);
            let shifted = self.builder.binary(Op::LShr, bits, index);
            let bit = self.builder.binary_imm(Op::And, shifted, 1);
            let is_hit = self.builder.icmp_imm(IntCond::Ne, bit, 0);
            remaining -= mask.weight;
            let other = if masks.peek().is_some() { self.new_exit(remaining) } else { miss.clone() };
            let next = other.0.target;
            self.branch(is_hit, self.exit(mask.choice, mask.weight), other);
            self.builder.block = next;
        }
    }

    fn jump_table(&mut self, cluster: &Cluster<'_>, miss: Exit) {
        let mut exits = vec![miss];
        let mut positions = FxHashMap::default();
        let mut cases = Vec::new();
        for run in cluster.runs {
            let choice = *positions.entry(run.choice).or_insert_with(|| {
                exits.push(self.exit(run.choice, 0.0));
                exits.len() as u32 - 1
            });
            exits[choice as usize].1 += run.weight;
            cases.extend((run.low..=run.high).map(|key| Case { value: (key - cluster.low) as u64, choice }));
        }
        let value = self.index_from(cluster.low);
        let total = exits.iter().map(|exit| exit.1).sum();
        let edges = exits.into_iter().map(|exit| self.weigh(exit, total)).collect();
        self.builder.terminate(Terminator::Switch { value, cases: cases.into(), edges });
    }

    fn index_from(&mut self, base: i128) -> Value {
        if base == 0 { self.value } else { self.builder.binary_imm(Op::Sub, self.value, base as i64) }
    }

    fn exit(&self, choice: u32, weight: f64) -> Exit {
        (self.edges[choice as usize].clone(), weight)
    }

    fn new_exit(&mut self, weight: f64) -> Exit {
        let block = self.builder.function.add_block();
        (Edge::new(block, &[]), weight)
    }

    fn branch(&mut self, cond: Value, if_true: Exit, if_false: Exit) {
        let total = if_true.1 + if_false.1;
        let [if_true, if_false] = [if_true, if_false].map(|exit| self.weigh(exit, total));
        self.builder.branch(cond, if_true, if_false);
    }

    fn weigh(&self, (edge, weight): Exit, total: f64) -> Edge {
        const SCALE: f64 = 65536.0;
        let weight =
            if self.is_weighted { Weight((weight / total * SCALE).max(1.0) as u32) } else { Weight::default() };
        Edge { weight, ..edge }
    }
}
