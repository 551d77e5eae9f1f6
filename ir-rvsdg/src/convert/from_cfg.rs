//! Builds a lambda straight from SSA, along the tree that [`Shape`] lays out.
//!
//! Each piece of code ends with a [`Flow`]: the blocks that control may be bound for, with their arguments. While
//! there are several, a selector is pending, whose value is the number of the block. A value that is used after the
//! region that defines it has closed, which only leaving a loop can cause, gets its exit variables on demand.
//!
//! Here `b1` has one way in and is nested in that arm, while `b2` and `b3` are joins that follow `b0`:
//!
//! ```text
//! b0: branch c, b1, b2         gamma if c {
//! b1: branch d, b2, b3         [true]:  gamma if d { [true]: yield selector 2  [false]: yield selector 3 }
//! b2: call @x()                         yield selector pending
//!     jump b3                  [false]: yield selector 2
//! b3: call @y()                }
//!     return                   gamma selector { [default]: yield  [2]: call @x() }
//!                              call @y()
//! ```

use super::Budget;
use super::shape::Shape;
use crate::{
    Arm, Binding, GammaData, Lambda, LoopVar, NodeKind, Region, Repeat, Selector, State, Test, ThetaData, descend,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rivus_ir_cfg::{
    Block, BlockData, Case, Edge, Function, Importer, SourceLoc, Terminator, Type, Value, Values, Weight,
};
use smallvec::{SmallVec, smallvec};

impl Lambda {
    /// Converts a function. Its unreachable blocks are left out.
    pub fn from_cfg(function: &Function) -> Lambda {
        structure(function, Budget::ENDLESS).expect("the budget has no end").0
    }
}

/// Also gives what is left of the budget.
pub(super) fn structure(function: &Function, budget: Budget) -> Option<(Lambda, Budget)> {
    let mut lambda = Lambda::new(function.symbol, function.signature.clone());
    lambda.dfg.locations = function.dfg.locations.clone();
    let size = function.size();
    lambda.dfg.reserve(size + size / 2);
    lambda.regions.reserve(function.blocks.len() * 3 / 2);
    lambda.gammas.reserve(function.blocks.len() * 3 / 4);
    let args = lambda.params.clone();
    let mut homes = SecondaryMap::with_default(Region::BODY);
    homes.resize(size + size / 2);
    let mut structurer = Structurer {
        function,
        shape: &Shape::of(function),
        importer: Importer::new(&function.dfg),
        scopes: [Scope { open: true, parent: Region::BODY, owner: None }].into_iter().collect(),
        homes,
        inside: SecondaryMap::new(),
        returns: 0,
        budget,
        lambda,
    };
    let mut flow = structurer.block(Block::ENTRY, args, Region::BODY);

    let Structurer { mut lambda, returns, budget, .. } = structurer;
    if budget.is_spent() {
        return None;
    }
    match flow.pop() {
        Some(exit) => lambda.results = exit.args,
        None => lambda.regions[Region::BODY].diverges = true,
    }
    lambda.separate_returns = returns > 1;
    lambda.thread_states();
    Some((lambda, budget))
}

/// Stands for the end of the function, since no edge leads to the entry.
const EXIT: Block = Block::ENTRY;

/// The most followers that are tested for one after the other. A longer list is halved first, so that a path passes
/// only logarithmically many tests.
const LONGEST_CHAIN: usize = 4;

/// What a new exit variable costs, which is mostly memory.
const STEPS_PER_VARIABLE: usize = 10;

/// A node of the tree that control may be bound for.
struct Target {
    node: Block,
    /// The block behind the node, unless only the pending selector tells which of a dispatcher's it is.
    block: Option<Block>,
    args: Values,
}

/// Sorted by node. It is empty where control never gets.
type Flow = SmallVec<[Target; 2]>;

/// What leading a value out of a region needs to know of it.
#[derive(Clone, Copy)]
struct Scope {
    /// Whether it is still being filled, so that its values can be named.
    open: bool,
    parent: Region,
    owner: Option<NodeKind>,
}

struct Structurer<'f> {
    function: &'f Function,
    shape: &'f Shape,
    importer: Importer<'f>,
    lambda: Lambda,
    scopes: PrimaryMap<Region, Scope>,
    /// The region that defines each new value.
    homes: SecondaryMap<Value, Region>,
    /// Whether the body of the loop that each node heads is being built, so that an edge to it closes the loop.
    inside: SecondaryMap<Block, bool>,
    /// The number of `return`s so far.
    returns: usize,
    budget: Budget,
}

/// Control flow.
impl Structurer<'_> {
    /// Appends a node of the tree and all its descendants to a region.
    fn enter(&mut self, target: Target, region: Region) -> Flow {
        descend(|| {
            let node = target.node;
            if self.shape.place(node).heads_loop {
                let flow = self.theta(target, region);
                self.followers(&self.shape.exits(node), flow, region)
            } else {
                self.block(target.node, target.args, region)
            }
        })
    }

    fn block(&mut self, block: Block, args: Values, region: Region) -> Flow {
        let data = &self.function.blocks[block];
        data.params.iter().zip(args).for_each(|(&param, arg)| self.importer.bind(param, arg));
        self.lambda.regions[region].nodes.reserve(data.insts.len());
        for &inst in &data.insts {
            self.function.dfg.args(inst).iter().for_each(|&arg| _ = self.value(arg));
            let copy = self.importer.copy(inst, &mut self.lambda.dfg);
            self.homes[copy] = region;
            self.lambda.regions[region].nodes.push(NodeKind::Simple(copy).into());
        }
        let flow = self.terminator(data, region);
        self.followers(&self.shape.joins(block), flow, region)
    }

    fn terminator(&mut self, &BlockData { ref terminator, loc, .. }: &BlockData, region: Region) -> Flow {
        let test = match terminator {
            Terminator::Unreachable => return Flow::new(),
            Terminator::Goto { edges, .. } if edges.is_empty() => return Flow::new(),
            Terminator::Jump(edge) => return self.edge(edge, region),
            Terminator::Return(values) => {
                let is_one_place = self.returns == 0 || self.lambda.return_loc == loc;
                self.lambda.return_loc = if is_one_place { loc } else { SourceLoc::NONE };
                self.returns += 1;
                return smallvec![self.target(EXIT, values)];
            }
            Terminator::Branch { cond, .. } => Test::Bool(self.value(*cond)),
            Terminator::Switch { value, cases, .. } => Test::Switch(self.value(*value), cases.clone()),
            Terminator::Goto { address, labels, .. } => Test::Goto(self.value(*address), labels.clone()),
        };

        // If only one arm continues, its code goes after the gamma, which keeps a run of guards flat.
        let edges = terminator.edges();
        let mut continuing = edges.iter().enumerate().filter(|(_, edge)| {
            let node = self.shape.gate(edge.target);
            !self.nests_here(node) || self.shape.place(node).continues
        });
        let flat = continuing.next().filter(|_| continuing.next().is_none());
        let flow = self.gamma(test, loc, edges.iter().map(|edge| edge.weight), region, |this, index, arm| match flat {
            // This arm only has to come out at its end. The target is a stand-in, and is dropped with `flow` below.
            Some((passing, _)) if passing == index => smallvec![this.target(EXIT, &[])],
            _ => this.edge(&edges[index], arm),
        });
        flat.map_or(flow, |(_, edge)| self.edge(edge, region))
    }

    fn edge(&mut self, edge: &Edge, region: Region) -> Flow {
        let target = self.target(edge.target, &edge.args);
        if self.nests_here(target.node) { self.enter(target, region) } else { smallvec![target] }
    }

    fn nests_here(&self, node: Block) -> bool {
        self.shape.place(node).nests && !self.inside[node]
    }

    /// Appends a list of followers, one by one or in two halves. Each goes in an arm of a test of the selector, unless
    /// control can be bound for nothing else.
    fn followers(&mut self, nodes: &[Block], mut flow: Flow, region: Region) -> Flow {
        if nodes.is_empty() {
            return flow;
        }
        for group in nodes.chunks(if nodes.len() > LONGEST_CHAIN { nodes.len().div_ceil(2) } else { 1 }) {
            if !self.budget.spend(flow.len()) {
                return Flow::new();
            }
            let mut arrivals = take_targets(&mut flow, group);
            let append = |this: &mut Self, arrivals: &mut Flow, region: Region| match group {
                [_] => this.enter(arrivals.pop().expect("an earlier block leads to each follower"), region),
                _ => this.followers(group, std::mem::take(arrivals), region),
            };
            if flow.is_empty() {
                flow = append(self, &mut arrivals, region);
                continue;
            }
            let selectors = arrivals.iter().flat_map(|target| self.shape.blocks_behind(&target.node));
            let mut cases: SmallVec<_> =
                selectors.map(|block| Case { value: block.as_u32().into(), choice: 1 }).collect();
            cases.sort_unstable();
            flow = self.gamma(
                Test::Selector(cases),
                SourceLoc::NONE,
                [Weight::default(); 2],
                region,
                |this, index, arm| match index {
                    0 => std::mem::take(&mut flow),
                    _ => append(this, &mut arrivals, arm),
                },
            );
        }
        flow
    }

    fn gamma(
        &mut self,
        test: Test,
        loc: SourceLoc,
        weights: impl IntoIterator<Item = Weight>,
        region: Region,
        mut fill_arm: impl FnMut(&mut Self, usize, Region) -> Flow,
    ) -> Flow {
        let gamma = self.lambda.gammas.push(GammaData { test, arms: SmallVec::new(), outputs: Values::new(), loc });
        let owner = NodeKind::Gamma(gamma);
        self.lambda.regions[region].nodes.push(owner.into());
        let mut arms: SmallVec<[(Region, Flow); 2]> = SmallVec::new();
        for (index, weight) in weights.into_iter().enumerate() {
            let arm = self.open(owner, region);
            self.lambda.gammas[gamma].arms.push(Arm { region: arm, weight });
            arms.push((arm, fill_arm(self, index, arm)));
            self.scopes[arm].open = false;
        }
        let flow = self.join(&arms, owner, region);
        arms.iter().for_each(|(arm, own)| self.end_region(*arm, own, selector_of(&flow) == Some(Selector::Pending)));
        flow
    }

    fn theta(&mut self, arrival: Target, region: Region) -> Flow {
        let header = arrival.node;
        let owner = NodeKind::Theta(self.lambda.thetas.next_key());
        let body = self.open(owner, region);
        let params: Values = arrival.args.iter().map(|&init| self.variable(self.lambda.dfg.ty(init), body)).collect();
        let theta = self.lambda.thetas.push(ThetaData {
            body,
            repeat: Repeat::On(self.shape.blocks_behind(&header).iter().map(|entry| entry.as_u32()).collect()),
            entry: self.shape.dispatcher(header).and(selector_of(std::slice::from_ref(&arrival))),
            vars: Vec::new(),
            outputs: Values::new(),
            state: State::ENTRY,
        });
        self.lambda.regions[region].nodes.push(owner.into());

        self.inside[header] = true;
        let mut flow = self.loop_body(header, &params, body);
        self.inside[header] = false;
        if self.budget.is_spent() {
            return Flow::new();
        }
        self.end_region(body, &flow, true);
        let repeat = take_targets(&mut flow, &[header]).pop().expect("a loop has an edge back to its header");
        let vars = params.into_iter().zip(arrival.args).zip(repeat.args);
        self.lambda.thetas[theta].vars = vars.map(|((param, init), next)| LoopVar { param, init, next }).collect();
        self.scopes[body].open = false;
        self.join(&[(body, flow)], owner, region)
    }

    /// The body of a loop with several entries starts with a test of the selector, which says where.
    fn loop_body(&mut self, header: Block, params: &Values, body: Region) -> Flow {
        let Some(dispatcher) = self.shape.dispatcher(header) else { return self.block(header, params.clone(), body) };
        let entries = &dispatcher.entries;
        let cases = (0..).zip(entries).skip(1).map(|(choice, entry)| Case { value: entry.as_u32().into(), choice });
        let weights = entries.iter().map(|_| Weight::default());
        let flow = self.gamma(Test::Selector(cases.collect()), SourceLoc::NONE, weights, body, |this, index, arm| {
            let args = dispatcher.places(this.function, entries[index]).map(|place| params[place]).collect();
            this.block(entries[index], args, arm)
        });
        self.followers(&self.shape.joins(header), flow, body)
    }

    fn open(&mut self, owner: NodeKind, parent: Region) -> Region {
        self.scopes.push(Scope { open: true, parent, owner: Some(owner) });
        self.lambda.add_region()
    }

    fn end_region(&mut self, region: Region, flow: &Flow, gives_selector: bool) {
        let data = &mut self.lambda.regions[region];
        data.diverges = flow.is_empty();
        data.selector = selector_of(flow).filter(|_| gives_selector);
    }
}

/// Data flow.
impl Structurer<'_> {
    /// Merges the flows of a node's closed regions. An argument gets an exit variable unless all agree on one value
    /// from outside.
    fn join(&mut self, regions: &[(Region, Flow)], owner: NodeKind, parent: Region) -> Flow {
        let mut sources: SmallVec<[(Region, &Target); 8]> =
            regions.iter().flat_map(|(region, flow)| flow.iter().map(|target| (*region, target))).collect();
        if !self.budget.spend(sources.iter().map(|(_, target)| 1 + target.args.len()).sum()) {
            return Flow::new();
        }
        sources.sort_by_key(|(_, target)| target.node);
        let same_node = sources.chunk_by(|(_, a), (_, b)| a.node == b.node);
        let merged = same_node.map(|sources| {
            let first = sources[0].1;
            let args = first.args.iter().enumerate().map(|(index, &arg)| {
                if self.is_in_scope(arg) && sources.iter().all(|(_, target)| target.args[index] == arg) {
                    return arg;
                }
                let output = self.output(self.lambda.dfg.ty(arg), owner, parent);
                for (region, target) in sources {
                    self.lambda.regions[*region].results.push(Binding { output, value: target.args[index] });
                }
                output
            });
            let block = first.block.filter(|_| sources.iter().all(|(_, target)| target.block == first.block));
            Target { node: first.node, block, args: args.collect() }
        });
        merged.collect()
    }

    /// What stands for a value of the function here, led out of any regions that have closed since its definition.
    #[inline]
    fn value(&mut self, original: Value) -> Value {
        let mut value = self.importer.value(original, &mut self.lambda.dfg);
        while !self.is_in_scope(value) && !self.budget.is_spent() {
            let home = self.homes[value];
            let Scope { owner, parent, .. } = self.scopes[home];
            let output = self.output(self.lambda.dfg.ty(value), owner.expect("the body never closes"), parent);
            self.lambda.regions[home].results.push(Binding { output, value });
            self.importer.bind(original, output);
            value = output;
        }
        value
    }

    /// Where an edge leads. If that is a dispatcher, the arguments move to their places among its variables.
    fn target(&mut self, block: Block, args: &[Value]) -> Target {
        let node = self.shape.gate(block);
        let mut args: Values = args.iter().map(|&arg| self.value(arg)).collect();
        if let Some(dispatcher) = self.shape.dispatcher(node) {
            let own =
                std::mem::replace(&mut args, dispatcher.types.iter().map(|&ty| self.lambda.dfg.undef(ty)).collect());
            dispatcher.places(self.function, block).zip(own).for_each(|(place, arg)| args[place] = arg);
        }
        Target { node, block: Some(block), args }
    }

    #[inline]
    fn is_in_scope(&self, value: Value) -> bool {
        self.scopes[self.homes[value]].open
    }

    fn variable(&mut self, ty: Type, home: Region) -> Value {
        self.budget.spend(STEPS_PER_VARIABLE);
        let variable = self.lambda.dfg.param(ty);
        self.homes[variable] = home;
        variable
    }

    fn output(&mut self, ty: Type, owner: NodeKind, home: Region) -> Value {
        let output = self.variable(ty, home);
        self.lambda.outputs_mut(owner).push(output);
        output
    }
}

/// Removes the targets for some nodes from a flow, and returns them.
fn take_targets(flow: &mut Flow, nodes: &[Block]) -> Flow {
    let mut sorted: SmallVec<[Block; 8]> = nodes.into();
    sorted.sort_unstable();
    let (taken, left) = flow.drain(..).partition(|target| sorted.binary_search(&target.node).is_ok());
    *flow = left;
    taken
}

/// The selector that says where a flow goes on, unless it goes nowhere.
fn selector_of(flow: &[Target]) -> Option<Selector> {
    match flow {
        [] => None,
        [Target { block: Some(block), .. }] => Some(Selector::Constant(block.as_u32())),
        _ => Some(Selector::Pending),
    }
}
