//! Turns a lambda back into a CFG without a trace of its selectors.
//!
//! The walk carries a list of [`Paths`]: edges of the new CFG that have no target yet. Every path knows its selector,
//! so testing one only sorts the list, and the end of a gamma only joins its arms' lists. A block is made only where
//! paths reach real code.
//!
//! In the example of `from_cfg`, three paths leave the first gamma, two with selector 2 and one with 3. The test of the
//! selector sends the two to `call @x()`, where they meet in a block. Its end and the third path meet at `call @y()`.
//!
//! The state edges are not needed, since the nodes are in a valid order.

use super::paths::{Origin, Output, Path, Paths};
use super::survey::{Position, Span, Spans, survey};
use super::{Budget, threading};
use crate::{Gamma, GammaData, Lambda, LoopVar, Node, NodeKind, Region, Repeat, Selector, Test, Theta, descend};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::analysis::{EdgeRef, FlowGraph};
use rivus_ir_cfg::{Block, Builder, Edge, Emit, Flags, Function, Op, SourceLoc, Terminator, Value, Values, Weight};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// Whether the way back also treats an ordinary test like a selector's, on the paths that already decide it.
///
/// This is jump threading, for nearly nothing: the paths carry what SSA repair would have to find. It never adds a
/// branch, but it may add block parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threading {
    /// Every test of a value is made on every path.
    Off,
    /// A path on which the outcome is known goes straight to its arm.
    On,
}

impl Lambda {
    /// Converts to a function. Values that nothing needs are left out.
    pub fn to_cfg(&self, threading: Threading) -> Function {
        // Paths carry a variable wherever it might be used, so some parameters turn out to be dead.
        let mut function = flatten(self, threading, Budget::ENDLESS).expect("the budget has no end");
        function.remove_dead_values(&FlowGraph::of(&function));
        function
    }
}

/// Gives nothing if the budget runs out.
pub(super) fn flatten(lambda: &Lambda, threading: Threading, budget: Budget) -> Option<Function> {
    let (last_uses, spans) = survey(lambda);
    let mut flattener = Flattener {
        lambda,
        output: Output::new(lambda, last_uses, budget),
        spans,
        threading,
        call_blocks: FxHashMap::default(),
    };
    flattener.output.function.blocks.reserve(lambda.gammas.len() * 2);
    let paths = flattener.region(Region::BODY, smallvec![Path::new(Origin::Open(Block::ENTRY))]);
    flattener.finish(paths);
    (!flattener.output.budget.is_spent()).then_some(flattener.output.function)
}

struct Flattener<'l> {
    lambda: &'l Lambda,
    output: Output<'l>,
    spans: Spans,
    threading: Threading,
    /// Where each call with several results has gone.
    call_blocks: FxHashMap<Value, Block>,
}

/// The paths that enter each arm of a gamma.
type Sorted = SmallVec<[Paths; 2]>;

impl Flattener<'_> {
    /// Leads paths through a region, and returns those that come out, with its selector and results.
    fn region(&mut self, region: Region, mut paths: Paths) -> Paths {
        let data = &self.lambda.regions[region];
        let mut nodes = &data.nodes[..];
        while !paths.is_empty() {
            if let Some((prelude, gamma)) = self.test_ahead(nodes, &paths) {
                paths = descend(|| self.gamma(gamma, &nodes[..prelude], paths));
                nodes = &nodes[prelude + 1..];
                continue;
            }
            match nodes.split_off_first().map(|node| node.kind) {
                Some(NodeKind::Simple(value)) => self.simple(value, &mut paths),
                Some(NodeKind::Gamma(gamma)) => paths = descend(|| self.gamma(gamma, &[], paths)),
                Some(NodeKind::Theta(theta)) => paths = descend(|| self.theta(theta, paths)),
                None if data.diverges => _ = self.output.meet(&mut std::mem::take(&mut paths)),
                None => break,
            }
        }
        if !self.output.budget.spend(paths.iter().map(|path| 1 + path.carried.len() + data.results.len()).sum()) {
            return Paths::new();
        }
        set_selector(data.selector, &mut paths);
        self.output.bind_results(&data.results, &mut paths);
        paths
    }

    #[inline]
    fn simple(&mut self, value: Value, paths: &mut Paths) {
        let inst = &self.lambda.dfg[value];
        // A result belongs in the block of its call, even if a structural node stands between them.
        let block = if inst.op == Op::Result { self.call_blocks[&inst.args[0]] } else { self.output.meet(paths) };
        let copy = self.output.importer.copy(value, &mut self.output.function.dfg);
        self.output.function.blocks[block].insts.push(copy);
        if inst.flags.contains(Flags::MUST_TAIL) {
            self.return_after(copy, block);
            paths.clear();
        } else if inst.op == Op::Call && self.lambda.dfg.signature(inst).results.len() > 1 {
            self.call_blocks.insert(value, block);
        }
    }

    /// Ends a block with the return of a tail call's results.
    fn return_after(&mut self, call: Value, block: Block) {
        let function = &mut self.output.function;
        let mut builder = Builder { block, loc: function.dfg[call].loc, function };
        let results = builder.results_of(call);
        builder.terminate(Terminator::Return(results));
    }

    /// Where paths are about to meet only to compute a little and make a test, the length of that prelude and the gamma.
    #[inline]
    fn test_ahead(&self, nodes: &[Node], paths: &Paths) -> Option<(usize, Gamma)> {
        if paths.len() < 2 || self.threading == Threading::Off {
            return None;
        }
        threading::prelude(self.lambda, nodes)
    }

    /// Leads paths through a gamma and the pure nodes before it, its [prelude](threading::prelude).
    fn gamma(&mut self, gamma: Gamma, prelude: &[Node], paths: Paths) -> Paths {
        let (data, span) = (&self.lambda.gammas[gamma], self.spans.gammas[gamma]);
        let sorted = self.sort_into_arms(data, span, prelude, paths);
        let mut leaving = Paths::new();
        for (arm, paths) in data.arms.iter().zip(sorted) {
            let mark = self.output.mark();
            let mut paths = self.region(arm.region, paths);
            self.output.unsettle(mark, &mut paths, span.end);
            if leaving.is_empty() {
                leaving = paths;
            } else {
                leaving.extend(paths);
            }
        }
        leaving
    }

    /// A path that knows its arm goes straight there. The others meet, run the prelude and make the test.
    #[inline]
    fn sort_into_arms(&mut self, data: &GammaData, span: Span, prelude: &[Node], mut paths: Paths) -> Sorted {
        let mut sorted: Sorted = data.arms.iter().map(|_| Paths::new()).collect();
        let arriving = paths.len();
        if matches!(data.test, Test::Selector(_)) || (arriving > 1 && self.threading == Threading::On) {
            for mut path in std::mem::take(&mut paths) {
                match threading::decide(self.lambda, &mut self.output, &data.test, span.start, prelude, &mut path) {
                    Some(arm) => sorted[arm].push(path),
                    None => paths.push(path),
                }
            }
        }
        if !paths.is_empty() {
            // If some paths have gone past the prelude, its values are not on all, so these must carry them.
            let (mark, bypassed) = (self.output.mark(), paths.len() < arriving);
            for node in prelude {
                let NodeKind::Simple(value) = node.kind else { unreachable!("a prelude has only simple nodes") };
                self.simple(value, &mut paths);
                if bypassed {
                    let copy = self.output.value(value);
                    self.output.settle(value, copy);
                }
            }
            let mut edges = self.branch(&data.test, data.loc, data.arms.iter().map(|arm| arm.weight), paths);
            if bypassed {
                self.output.unsettle(mark, &mut edges, span.start + 1);
            }
            sorted.iter_mut().zip(edges).for_each(|(paths, edge)| paths.push(edge));
        }
        sorted
    }

    /// Makes a real test where the paths meet, and returns a path for each outcome.
    fn branch(
        &mut self,
        test: &Test,
        loc: SourceLoc,
        weights: impl Iterator<Item = Weight>,
        mut paths: Paths,
    ) -> Paths {
        let from = self.output.meet(&mut paths);
        let mut edges = weights.map(|weight| Edge { target: from, weight, args: Values::new() });
        let terminator = match test {
            Test::Bool(cond) => Terminator::Branch {
                cond: self.output.value(*cond),
                edges: std::array::from_fn(|_| edges.next().expect("a test of a bool has two arms")),
            },
            Test::Switch(value, cases) => {
                Terminator::Switch { value: self.output.value(*value), cases: cases.clone(), edges: edges.collect() }
            }
            Test::Goto(address, labels) => Terminator::Goto {
                address: self.output.value(*address),
                labels: labels.clone(),
                edges: edges.collect(),
            },
            Test::Selector(_) => unreachable!("every path knows its selector"),
        };
        let count = terminator.edges().len() as u32;
        self.output.function.terminate(from, terminator, loc);
        (0..count).map(|index| Path::new(Origin::Edge(EdgeRef { from, index }))).collect()
    }

    fn theta(&mut self, theta: Theta, mut paths: Paths) -> Paths {
        let (data, span) = (&self.lambda.thetas[theta], self.spans.thetas[theta]);
        set_selector(data.entry, &mut paths);
        let passengers = self.passengers(&paths, span);
        let column = |pick: fn(&LoopVar) -> Value| -> Values {
            data.vars.iter().map(pick).chain(passengers.iter().copied()).collect()
        };
        let (variables, inits, nexts) = (column(|var| var.param), column(|var| var.init), column(|var| var.next));

        // A loop with several entries has a header for each selector.
        let entries = match (&data.repeat, data.entry) {
            (Repeat::On(selectors), Some(_)) => &selectors[..],
            _ => &[0],
        };
        if !self.output.budget.spend(entries.len() * variables.len()) {
            return Paths::new();
        }
        let headers: SmallVec<[Block; 2]> = entries.iter().map(|_| self.output.add_block(&variables)).collect();
        let header_for = |path: &Path| headers[entries.binary_search(&path.selector).unwrap_or(0)];
        paths.iter().for_each(|path| self.output.connect(path, header_for(path), &inits));
        let starts = entries.iter().zip(&headers).map(|(&selector, &header)| Path {
            origin: Origin::Open(header),
            selector,
            carried: variables
                .iter()
                .copied()
                .zip(self.output.function.blocks[header].params.iter().copied())
                .collect(),
        });

        let (starts, mark) = (starts.collect(), self.output.mark());
        let ends = self.region(data.body, starts);
        let (repeating, mut leaving) = self.split_repeating(&data.repeat, ends);
        repeating.iter().for_each(|path| self.output.connect(path, header_for(path), &nexts));
        self.output.unsettle(mark, &mut leaving, span.end);
        leaving
    }

    /// The variables on which the paths into a loop differ, and which are still needed. They go round the loop
    /// unchanged, as parameters of its header, which spares a block before it.
    fn passengers(&mut self, entering: &[Path], span: Span) -> Values {
        let mut passengers = self.output.settle_agreed(entering);
        passengers.retain(|variable| self.output.last_uses[variable.index()] > span.start);
        for variable in &passengers {
            let last_use = &mut self.output.last_uses[variable.index()];
            *last_use = (span.end - 1).max(*last_use);
        }
        passengers
    }

    /// Parts the paths at the end of a loop's body into those that repeat it and those that leave it.
    fn split_repeating(&mut self, repeat: &Repeat, ends: Paths) -> (Paths, Paths) {
        match *repeat {
            Repeat::On(ref selectors) => {
                ends.into_iter().partition(|path| selectors.binary_search(&path.selector).is_ok())
            }
            Repeat::While(_) if ends.is_empty() => (Paths::new(), ends),
            Repeat::While(cond) => {
                let (loc, weights) = (self.lambda.dfg[cond].loc, std::iter::repeat(Weight::default()));
                let mut edges = self.branch(&Test::Bool(cond), loc, weights, ends);
                (edges.drain(..1).collect(), edges)
            }
        }
    }

    fn finish(&mut self, paths: Paths) {
        if self.lambda.separate_returns {
            paths.into_iter().for_each(|path| self.return_from(smallvec![path]));
        } else if !paths.is_empty() {
            self.return_from(paths);
        }
    }

    fn return_from(&mut self, mut paths: Paths) {
        let mark = self.output.mark();
        let block = self.output.meet(&mut paths);
        let results = self.lambda.results.iter().map(|&result| self.output.value(result)).collect();
        self.output.function.terminate(block, Terminator::Return(results), self.lambda.return_loc);
        self.output.unsettle(mark, &mut [], Position::MAX);
    }
}

fn set_selector(selector: Option<Selector>, paths: &mut [Path]) {
    if let Some(Selector::Constant(selector)) = selector {
        paths.iter_mut().for_each(|path| path.selector = selector);
    }
}
