//! The pending edges of the way back to a CFG, and the blocks where they meet.
//!
//! An exit or loop variable has no value in the CFG at first. Each [`Path`] carries its own for it, through any number
//! of region ends, until real code starts. Only then is a block made, with a parameter for each variable on which the
//! arriving paths differ, and the variables are *settled*: they have one value for all that the block dominates.

use super::Budget;
use super::survey::Position;
use crate::{Binding, Lambda};
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Block, Function, Importer, Terminator, Value, Values};
use smallvec::{SmallVec, smallvec};

/// An edge of the new CFG whose target is not known yet.
pub(super) struct Path {
    pub origin: Origin,
    /// The selector that is pending on it, if one is.
    pub selector: u32,
    /// Pairs of a variable that is not settled and its value in the CFG. One that is missing is undefined.
    pub carried: SmallVec<[(Value, Value); 4]>,
}

#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// The end of a block that has no terminator yet.
    Open(Block),
    Edge(EdgeRef),
}

pub(super) type Paths = SmallVec<[Path; 2]>;

impl Path {
    pub fn new(origin: Origin) -> Path {
        Path { origin, selector: 0, carried: SmallVec::new() }
    }
}

/// The function being built, and what stands in it for each value of the lambda.
pub(super) struct Output<'l> {
    pub function: Function,
    pub importer: Importer<'l>,
    /// Where each value of the lambda is last used. Paths stop carrying it after that.
    pub last_uses: Vec<Position>,
    /// For each block that has just one incoming edge, that edge.
    pub sole_entries: SecondaryMap<Block, Option<EdgeRef>>,
    pub budget: Budget,
    lambda: &'l Lambda,
    /// The settled variables, oldest first.
    settled: Vec<Value>,
    /// What one path carries, spread out for quick lookup.
    spread: Vec<Value>,
    /// Each variable's place in the tally of [`Output::settle_agreed`].
    tally_places: Vec<u32>,
}

impl<'l> Output<'l> {
    pub fn new(lambda: &'l Lambda, last_uses: Vec<Position>, budget: Budget) -> Output<'l> {
        let mut function = Function::new(lambda.symbol, lambda.signature.clone());
        function.dfg.reserve(last_uses.iter().filter(|&&position| position > 0).count() * 5 / 4);
        function.dfg.locations = lambda.dfg.locations.clone();
        let mut importer = Importer::new(&lambda.dfg);
        lambda.params.iter().zip(function.params()).for_each(|(&param, &copy)| importer.bind(param, copy));
        let (spread, tally_places) = (vec![Value::NONE; lambda.dfg.len()], vec![0; lambda.dfg.len()]);
        Output {
            function,
            importer,
            last_uses,
            sole_entries: SecondaryMap::new(),
            budget,
            lambda,
            settled: Vec::new(),
            spread,
            tally_places,
        }
    }

    /// The value of something that is settled.
    #[inline]
    pub fn value(&mut self, original: Value) -> Value {
        self.importer.value(original, &mut self.function.dfg)
    }

    /// The value of something on one path, unless it is undefined there.
    pub fn value_on(&mut self, path: &Path, original: Value) -> Option<Value> {
        let carried = || path.carried.iter().find(|(variable, _)| *variable == original).map(|&(_, value)| value);
        self.importer.get(original, &mut self.function.dfg).or_else(carried)
    }

    /// Makes the paths, of which there is at least one, meet in a block where code can go.
    #[inline]
    pub fn meet(&mut self, paths: &mut Paths) -> Block {
        match &paths[..] {
            [Path { origin: Origin::Open(block), carried, .. }] if carried.is_empty() => *block,
            _ => self.merge(paths),
        }
    }

    fn merge(&mut self, paths: &mut Paths) -> Block {
        let differing = self.settle_agreed(paths);
        let block = match paths[..] {
            [Path { origin: Origin::Open(block), .. }] => block,
            _ => {
                let block = self.add_block(&differing);
                if let [Path { origin: Origin::Edge(edge), .. }] = paths[..] {
                    self.sole_entries[block] = Some(edge);
                }
                paths.iter().for_each(|path| self.connect(path, block, &differing));
                (0..differing.len()).for_each(|at| self.settle(differing[at], self.function.blocks[block].params[at]));
                block
            }
        };
        *paths = smallvec![Path::new(Origin::Open(block))];
        block
    }

    /// Settles the variables that have one value on all the paths, and returns the others that they carry.
    pub fn settle_agreed(&mut self, paths: &[Path]) -> Values {
        struct Tally {
            variable: Value,
            first: Value,
            carriers: usize,
            agreed: bool,
        }
        let mut tallies: SmallVec<[Tally; 8]> = SmallVec::new();
        for &(variable, value) in paths.iter().flat_map(|path| &path.carried) {
            let place = &mut self.tally_places[variable.index()];
            match tallies.get_mut(*place as usize).filter(|tally| tally.variable == variable) {
                Some(tally) => {
                    (tally.carriers, tally.agreed) = (tally.carriers + 1, tally.agreed && tally.first == value)
                }
                None => {
                    *place = tallies.len() as u32;
                    tallies.push(Tally { variable, first: value, carriers: 1, agreed: true });
                }
            }
        }
        let mut differing = Values::new();
        for Tally { variable, first, carriers, agreed } in tallies {
            // Where it is undefined any value will do, but only a leaf is sure to be available there.
            if agreed && (carriers == paths.len() || self.function.dfg[first].op.is_leaf()) {
                self.settle(variable, first);
            } else {
                differing.push(variable);
            }
        }
        differing
    }

    pub fn settle(&mut self, variable: Value, value: Value) {
        self.importer.bind(variable, value);
        self.settled.push(variable);
    }

    /// Marks the variables that are settled so far, for [`Output::unsettle`].
    pub fn mark(&self) -> usize {
        self.settled.len()
    }

    /// Hands the variables that were settled since a mark back to the paths, because these are about to mix with
    /// others. Only those that are used at `from` or later are carried on.
    pub fn unsettle(&mut self, mark: usize, paths: &mut [Path], from: Position) {
        for path in paths.iter_mut() {
            path.carried.retain(|(variable, _)| self.last_uses[variable.index()] >= from);
        }
        while self.settled.len() > mark {
            let variable = self.settled.pop().expect("the list is longer than the mark");
            if self.last_uses[variable.index()] >= from && self.budget.spend(paths.len()) {
                let value = self.value(variable);
                paths.iter_mut().for_each(|path| path.carried.push((variable, value)));
            }
            self.importer.bind(variable, Value::NONE);
        }
    }

    /// Makes each path carry the exit variables that the region binds.
    pub fn bind_results(&mut self, results: &[Binding], paths: &mut [Path]) {
        if results.is_empty() {
            return;
        }
        for path in paths {
            let found = self.with_spread(path, |this| -> SmallVec<[(Value, Value); 8]> {
                results.iter().filter_map(|binding| Some((binding.output, this.spread_value(binding.value)?))).collect()
            });
            path.carried.extend_from_slice(&found);
        }
    }

    /// A block with a parameter for each variable.
    pub fn add_block(&mut self, variables: &[Value]) -> Block {
        let block = self.function.add_block();
        variables.iter().for_each(|&variable| _ = self.function.add_param(block, self.lambda.dfg.ty(variable)));
        block
    }

    /// Ends a path at a block, with the values that it has for `originals` as arguments.
    pub fn connect(&mut self, path: &Path, target: Block, originals: &[Value]) {
        if !self.budget.spend(originals.len()) {
            return;
        }
        let args = self.values_on(path, originals);
        match path.origin {
            Origin::Open(block) => self.function.blocks[block].terminator = Terminator::jump(target, &args),
            Origin::Edge(edge) => {
                let edge = self.function.edge_mut(edge);
                (edge.target, edge.args) = (target, args);
            }
        }
    }

    fn values_on(&mut self, path: &Path, originals: &[Value]) -> Values {
        self.with_spread(path, |this| {
            originals
                .iter()
                .map(|&original| this.spread_value(original).unwrap_or_else(|| this.value(original)))
                .collect()
        })
    }

    #[inline]
    fn with_spread<R>(&mut self, path: &Path, lookups: impl FnOnce(&mut Self) -> R) -> R {
        path.carried.iter().for_each(|&(variable, value)| self.spread[variable.index()] = value);
        let found = lookups(self);
        path.carried.iter().for_each(|(variable, _)| self.spread[variable.index()] = Value::NONE);
        found
    }

    #[inline]
    fn spread_value(&mut self, original: Value) -> Option<Value> {
        match self.spread[original.index()] {
            Value::NONE => self.importer.get(original, &mut self.function.dfg),
            value => Some(value),
        }
    }
}
