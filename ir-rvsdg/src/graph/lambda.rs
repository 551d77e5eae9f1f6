//! A function as a tree of regions.

use crate::{Gamma, GammaData, Node, NodeKind, Region, RegionData, Repeat, Theta, ThetaData};
use cranelift_entity::PrimaryMap;
use rivus_ir_cfg::{Dfg, Op, Signature, SourceLoc, Symbol, Value, Values};
use smallvec::SmallVec;
use std::slice;
use std::sync::Arc;

/// The code of one symbol. Entries of its tables that [`Region::BODY`] does not lead to are garbage.
#[derive(Clone, Debug)]
pub struct Lambda {
    /// The symbol that it defines.
    pub symbol: Symbol,
    /// The same as its symbol's.
    pub signature: Arc<Signature>,
    /// Its values. Parameters, exit variables and loop variables are `param` rows.
    pub dfg: Dfg,
    /// Its parameters.
    pub params: Values,
    /// What it returns, in scope at the end of its body. Empty if that diverges.
    pub results: Values,
    /// Its regions.
    pub regions: PrimaryMap<Region, RegionData>,
    /// Its choices.
    pub gammas: PrimaryMap<Gamma, GammaData>,
    /// Its loops.
    pub thetas: PrimaryMap<Theta, ThetaData>,
    /// The number of states, which is the size that a side table needs.
    pub state_count: u32,
    /// Whether its paths each have their own `return` in the CFG, or else share one.
    pub separate_returns: bool,
    /// Where it returns, if it has line information and that is one place.
    pub return_loc: SourceLoc,
}

impl Lambda {
    /// A lambda with the signature's parameters and an empty body.
    pub fn new(symbol: Symbol, signature: Arc<Signature>) -> Lambda {
        let mut dfg = Dfg::default();
        let params = signature.params.iter().map(|param| dfg.param(param.ty)).collect();
        Lambda {
            symbol,
            signature,
            dfg,
            params,
            results: Values::new(),
            regions: [RegionData::default()].into_iter().collect(),
            gammas: PrimaryMap::new(),
            thetas: PrimaryMap::new(),
            state_count: 1,
            separate_returns: false,
            return_loc: SourceLoc::NONE,
        }
    }

    /// Adds an empty region, which the caller then gives to a structural node.
    #[inline]
    pub fn add_region(&mut self) -> Region {
        self.regions.push(RegionData::default())
    }

    /// The regions that a node owns.
    #[inline]
    pub fn subregions(&self, node: NodeKind) -> impl DoubleEndedIterator<Item = Region> + '_ {
        let (arms, body) = match node {
            NodeKind::Simple(_) => (&[][..], None),
            NodeKind::Gamma(gamma) => (&self.gammas[gamma].arms[..], None),
            NodeKind::Theta(theta) => (&[][..], Some(self.thetas[theta].body)),
        };
        arms.iter().map(|arm| arm.region).chain(body)
    }

    /// The exit variables of a structural node.
    #[inline]
    pub fn outputs(&self, node: NodeKind) -> &[Value] {
        match node {
            NodeKind::Simple(_) => &[],
            NodeKind::Gamma(gamma) => &self.gammas[gamma].outputs,
            NodeKind::Theta(theta) => &self.thetas[theta].outputs,
        }
    }

    /// The exit variables of a node that must be structural, for changing.
    #[inline]
    pub fn outputs_mut(&mut self, node: NodeKind) -> &mut Values {
        match node {
            NodeKind::Simple(_) => panic!("a simple node has no exit variables"),
            NodeKind::Gamma(gamma) => &mut self.gammas[gamma].outputs,
            NodeKind::Theta(theta) => &mut self.thetas[theta].outputs,
        }
    }

    /// Every node in a region and in those nested in it, each before the ones inside it.
    pub fn nodes_within(&self, region: Region) -> impl Iterator<Item = NodeKind> + '_ {
        NodesWithin { lambda: self, current: self.regions[region].nodes.iter(), waiting: SmallVec::new() }
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        self.nodes_within(Region::BODY).count()
    }

    /// Visits the values that a node itself uses, at the ends of its regions too, but not those that their nodes use.
    #[inline]
    pub fn for_each_operand(&self, node: NodeKind, mut visit: impl FnMut(Value)) {
        match node {
            NodeKind::Simple(value) => return self.dfg.args(value).iter().copied().for_each(visit),
            NodeKind::Gamma(gamma) => self.gammas[gamma].test.value().into_iter().for_each(&mut visit),
            NodeKind::Theta(theta) => {
                let theta = &self.thetas[theta];
                theta.vars.iter().flat_map(|var| [var.init, var.next]).for_each(&mut visit);
                if let Repeat::While(cond) = theta.repeat {
                    visit(cond);
                }
            }
        }
        for region in self.subregions(node) {
            self.regions[region].results.iter().for_each(|binding| visit(binding.value));
        }
    }

    /// Visits each use of a value in the whole lambda.
    #[inline]
    pub fn for_each_use(&self, mut visit: impl FnMut(Value)) {
        self.nodes_within(Region::BODY).for_each(|node| self.for_each_operand(node, &mut visit));
        self.results.iter().copied().for_each(visit);
    }

    /// Replaces each use of a value in the whole lambda.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut update = |value: &mut Value| *value = map(*value);
        let mut work = vec![Region::BODY];
        while let Some(region) = work.pop() {
            let data = &mut self.regions[region];
            data.results.iter_mut().for_each(|binding| update(&mut binding.value));
            for node in &data.nodes {
                match node.kind {
                    NodeKind::Simple(value) => self.dfg.args_mut(value).iter_mut().for_each(&mut update),
                    NodeKind::Gamma(gamma) => {
                        let gamma = &mut self.gammas[gamma];
                        gamma.test.value_mut().into_iter().for_each(&mut update);
                        work.extend(gamma.arms.iter().map(|arm| arm.region));
                    }
                    NodeKind::Theta(theta) => {
                        let theta = &mut self.thetas[theta];
                        theta.vars.iter_mut().flat_map(|var| [&mut var.init, &mut var.next]).for_each(&mut update);
                        if let Repeat::While(cond) = &mut theta.repeat {
                            update(cond);
                        }
                        work.push(theta.body);
                    }
                }
            }
        }
        self.results.iter_mut().for_each(update);
    }

    /// Visits the symbol of each use of an address: the lambda's context variables, with repeats.
    pub fn for_each_reference(&self, mut visit: impl FnMut(Symbol)) {
        let symbol_at = |address: Value| self.dfg[address].symbol_of(Op::SymbolAddr);
        for node in self.nodes_within(Region::BODY) {
            if let NodeKind::Simple(value) = node {
                self.dfg.for_each_own_reference(value, &mut visit);
            }
            self.for_each_operand(node, |operand| symbol_at(operand).into_iter().for_each(&mut visit));
        }
        self.results.iter().filter_map(|&result| symbol_at(result)).for_each(visit);
    }
}

struct NodesWithin<'a> {
    lambda: &'a Lambda,
    current: slice::Iter<'a, Node>,
    waiting: SmallVec<[slice::Iter<'a, Node>; 16]>,
}

impl NodesWithin<'_> {
    /// Kept apart, so that the step over a simple node is inlined into every walk.
    #[inline(never)]
    fn enter(&mut self, node: NodeKind) {
        self.waiting.push(std::mem::take(&mut self.current));
        for inner in self.lambda.subregions(node).rev() {
            let nodes = &self.lambda.regions[inner].nodes;
            if !nodes.is_empty() {
                self.waiting.push(nodes.iter());
            }
        }
    }
}

impl Iterator for NodesWithin<'_> {
    type Item = NodeKind;

    #[inline(always)]
    fn next(&mut self) -> Option<NodeKind> {
        loop {
            let Some(node) = self.current.next() else {
                self.current = self.waiting.pop()?;
                continue;
            };
            if !matches!(node.kind, NodeKind::Simple(_)) {
                self.enter(node.kind);
            }
            return Some(node.kind);
        }
    }
}
