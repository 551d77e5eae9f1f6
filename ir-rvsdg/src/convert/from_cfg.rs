//! Builds a lambda straight from SSA, along the tree that [`Shape`] lays out.
//!
//! Each piece of code ends with a [`Flow`]: the blocks that control may be bound for, with their arguments. While
//! there are several, a selector is pending, whose value is the number of the block. A value that is used after the
//! region that defines it has closed, which only leaving a loop can cause, gets its exit variables on demand.

use super::shape::Shape;
use crate::{
    Arm, Binding, GammaData, Lambda, LoopVar, NodeKind, Region, Repeat, Selector, State, Test, ThetaData, descend,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rivus_ir_cfg::{Block, Case, Edge, Function, Importer, Terminator, Type, Value, Values, Weight};
use smallvec::{SmallVec, smallvec};

impl Lambda {
    /// Converts a function. Its unreachable blocks are left out.
    pub fn from_cfg(function: &Function) -> Lambda {
        let mut lambda = Lambda::new(function.symbol, function.signature.clone());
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
            lambda,
        };
        let mut flow = structurer.enter(Block::ENTRY, smallvec![Target { block: Block::ENTRY, args }], Region::BODY);

        let Structurer { mut lambda, returns, .. } = structurer;
        match flow.pop() {
            Some(exit) => lambda.results = exit.args,
            None => lambda.regions[Region::BODY].diverges = true,
        }
        lambda.separate_returns = returns > 1;
        lambda.thread_states();
        lambda
    }
}

/// Stands for the end of the function, since no edge leads to the entry.
const EXIT: Block = Block::ENTRY;

/// A block that control may be bound for.
struct Target {
    block: Block,
    args: Values,
}

/// Sorted by block. It is empty where control never gets.
type Flow = SmallVec<[Target; 2]>;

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
    returns: usize,
}

/// Control flow.
impl Structurer<'_> {
    /// Appends a node of the tree and all its descendants to a region. `arrivals` are the targets behind the node.
    fn enter(&mut self, node: Block, mut arrivals: Flow, region: Region) -> Flow {
        descend(|| {
            let place = self.shape.place(node);
            if place.heads_loop {
                let flow = self.theta(node, arrivals, region);
                self.followers(place.first_exit.expand(), flow, region)
            } else {
                self.block(arrivals.pop().expect("a block is entered for itself"), region)
            }
        })
    }

    fn block(&mut self, target: Target, region: Region) -> Flow {
        let data = &self.function.blocks[target.block];
        data.params.iter().zip(target.args).for_each(|(&param, arg)| self.importer.bind(param, arg));
        self.lambda.regions[region].nodes.reserve(data.insts.len());
        for &inst in &data.insts {
            self.function.dfg.args(inst).iter().for_each(|&arg| _ = self.value(arg));
            let copy = self.importer.copy(inst, &mut self.lambda.dfg);
            self.homes[copy] = region;
            self.lambda.regions[region].nodes.push(NodeKind::Simple(copy).into());
        }
        let flow = self.terminator(&data.terminator, region);
        self.followers(self.shape.place(target.block).first_join.expand(), flow, region)
    }

    fn terminator(&mut self, terminator: &Terminator, region: Region) -> Flow {
        let test = match terminator {
            Terminator::Unreachable => return Flow::new(),
            Terminator::Goto { edges, .. } if edges.is_empty() => return Flow::new(),
            Terminator::Jump(edge) => return self.edge(edge, region),
            Terminator::Return(values) => {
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
        let flow = self.gamma(test, edges.iter().map(|edge| edge.weight), region, |this, index, arm| match flat {
            Some((passing, _)) if passing == index => smallvec![Target { block: EXIT, args: Values::new() }],
            _ => this.edge(&edges[index], arm),
        });
        flat.map_or(flow, |(_, edge)| self.edge(edge, region))
    }

    fn edge(&mut self, edge: &Edge, region: Region) -> Flow {
        let flow = smallvec![self.target(edge.target, &edge.args)];
        let node = self.shape.gate(edge.target);
        if self.nests_here(node) { self.enter(node, flow, region) } else { flow }
    }

    fn nests_here(&self, node: Block) -> bool {
        self.shape.place(node).nests && !self.inside[node]
    }

    /// Appends each of a list of followers: as it is if control can be bound for nothing else, or else in an arm.
    fn followers(&mut self, mut next: Option<Block>, mut flow: Flow, region: Region) -> Flow {
        while let Some(node) = next {
            next = self.shape.place(node).next.expand();
            let mut arrivals = self.take_arrivals(node, &mut flow);
            if flow.is_empty() {
                flow = self.enter(node, arrivals, region);
                continue;
            }
            let cases = arrivals.iter().map(|target| Case { value: target.block.as_u32().into(), choice: 1 }).collect();
            flow = self.gamma(Test::Selector(cases), [Weight::default(); 2], region, |this, index, arm| match index {
                0 => std::mem::take(&mut flow),
                _ => this.enter(node, std::mem::take(&mut arrivals), arm),
            });
        }
        flow
    }

    fn take_arrivals(&self, node: Block, flow: &mut Flow) -> Flow {
        let behind = self.shape.entries(node).unwrap_or(std::slice::from_ref(&node));
        behind.iter().filter_map(|&block| Some(flow.remove(find(flow, block).ok()?))).collect()
    }

    fn gamma(
        &mut self,
        test: Test,
        weights: impl IntoIterator<Item = Weight>,
        region: Region,
        mut fill_arm: impl FnMut(&mut Self, usize, Region) -> Flow,
    ) -> Flow {
        let gamma = self.lambda.gammas.push(GammaData { test, arms: SmallVec::new(), outputs: Values::new() });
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
        arms.iter().for_each(|(arm, own)| self.end_region(*arm, own, flow.len() > 1));
        flow
    }

    fn theta(&mut self, header: Block, arrivals: Flow, region: Region) -> Flow {
        let dispatched = self.shape.entries(header);
        let entries = dispatched.unwrap_or(std::slice::from_ref(&header));
        let owner = NodeKind::Theta(self.lambda.thetas.next_key());
        let body = self.open(owner, region);
        let theta = self.lambda.thetas.push(ThetaData {
            body,
            repeat: Repeat::On(entries.iter().map(|entry| entry.as_u32()).collect()),
            entry: dispatched.and(selector_of(&arrivals)),
            vars: Vec::new(),
            outputs: Values::new(),
            state: State::ENTRY,
        });
        self.lambda.regions[region].nodes.push(owner.into());

        let mut vars = Vec::new();
        let mut starts = Flow::new();
        for &block in entries {
            let params = &self.function.blocks[block].params;
            let args: Values = params.iter().map(|&param| self.variable(self.function.dfg.ty(param), body)).collect();
            let inits = self.args_for(block, &arrivals);
            vars.extend(args.iter().zip(inits).map(|(&param, init)| LoopVar { param, init, next: init }));
            starts.push(Target { block, args });
        }

        self.inside[header] = true;
        let mut flow = self.loop_body(header, starts, body);
        self.inside[header] = false;
        self.end_region(body, &flow, true);
        let repeats = self.take_arrivals(header, &mut flow);
        let nexts: Vec<Value> = entries.iter().flat_map(|&block| self.args_for(block, &repeats)).collect();
        vars.iter_mut().zip(nexts).for_each(|(var, next)| var.next = next);
        self.lambda.thetas[theta].vars = vars;
        self.scopes[body].open = false;
        self.join(&[(body, flow)], owner, region)
    }

    fn loop_body(&mut self, header: Block, mut starts: Flow, body: Region) -> Flow {
        if self.shape.entries(header).is_none() {
            return self.block(starts.remove(0), body);
        }
        let cases =
            (0..).zip(&starts).skip(1).map(|(choice, start)| Case { value: start.block.as_u32().into(), choice });
        let (test, weights) = (Test::Selector(cases.collect()), vec![Weight::default(); starts.len()]);
        let mut starts = starts.into_iter();
        let flow = self.gamma(test, weights, body, |this, _, arm| {
            this.block(starts.next().expect("there is an arm for each entry"), arm)
        });
        self.followers(self.shape.place(header).first_join.expand(), flow, body)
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
        sources.sort_by_key(|(_, target)| target.block);
        let same_block = sources.chunk_by(|(_, a), (_, b)| a.block == b.block);
        let merged = same_block.map(|sources| {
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
            Target { block: first.block, args: args.collect() }
        });
        merged.collect()
    }

    /// What stands for a value of the function here, led out of any regions that have closed since its definition.
    #[inline]
    fn value(&mut self, original: Value) -> Value {
        let mut value = self.importer.value(original, &mut self.lambda.dfg);
        while !self.is_in_scope(value) {
            let home = self.homes[value];
            let Scope { owner, parent, .. } = self.scopes[home];
            let output = self.output(self.lambda.dfg.ty(value), owner.expect("the body never closes"), parent);
            self.lambda.regions[home].results.push(Binding { output, value });
            self.importer.bind(original, output);
            value = output;
        }
        value
    }

    fn target(&mut self, block: Block, args: &[Value]) -> Target {
        Target { block, args: args.iter().map(|&arg| self.value(arg)).collect() }
    }

    /// The arguments that a flow has for a block, or undefined ones if it is not bound there.
    fn args_for(&mut self, block: Block, flow: &Flow) -> Values {
        let params = self.function.blocks[block].params.iter();
        match find(flow, block) {
            Ok(found) => flow[found].args.clone(),
            Err(_) => params.map(|&param| self.lambda.dfg.undef(self.function.dfg.ty(param))).collect(),
        }
    }

    #[inline]
    fn is_in_scope(&self, value: Value) -> bool {
        self.scopes[self.homes[value]].open
    }

    fn variable(&mut self, ty: Type, home: Region) -> Value {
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

fn find(flow: &Flow, block: Block) -> Result<usize, usize> {
    flow.binary_search_by_key(&block, |target| target.block)
}

fn selector_of(flow: &Flow) -> Option<Selector> {
    match &flow[..] {
        [] => None,
        [only] => Some(Selector::Constant(only.block.as_u32())),
        _ => Some(Selector::Pending),
    }
}
