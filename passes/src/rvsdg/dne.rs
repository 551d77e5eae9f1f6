//! Dead node elimination: marks what effects and results depend on, and sweeps away the rest, variables included.
//!
//! A counter that only feeds its own next value goes, and so does a gamma whose exit variables nothing uses.
//!
//! A live node keeps the gammas around it, and so their tests. A test of a selector keeps the node before it, and
//! whatever that node's arms pass on. Every theta stays, since it may not end.

use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::{Symbols, Value};
use rivus_ir_rvsdg::{Gamma, Lambda, NodeKind, Region, Repeat, Selector, Test, Theta};
use rivus_pass_manager::{Context, Pass, PassResult};

/// The pass `dne`.
#[derive(Default)]
pub(crate) struct Dne {
    values: Vec<ValueFacts>,
    gammas: SecondaryMap<Gamma, GammaFacts>,
    /// The gamma that each region is an arm of.
    owners: SecondaryMap<Region, Option<Gamma>>,
    producers: SecondaryMap<Region, Producers>,
    /// Linked lists of what each variable can be given.
    sources: Vec<Source>,
    /// Every region that the body leads to.
    regions: Vec<Region>,
    work: Vec<Need>,
}

#[derive(Clone, Copy)]
struct ValueFacts {
    live: bool,
    region: Region,
    first_source: u32,
}

#[derive(Clone, Copy, Default)]
struct GammaFacts {
    live: bool,
    selector_live: bool,
    /// The gamma directly around it.
    parent: Option<Gamma>,
    /// The gamma whose selector it tests.
    producer: Option<Gamma>,
}

/// The gammas that give the selector which a region starts with, and the one which it passes on.
#[derive(Clone, Copy, Default)]
struct Producers {
    at_start: Option<Gamma>,
    at_end: Option<Gamma>,
}

#[derive(Clone, Copy)]
struct Source {
    value: Value,
    /// The region at whose end the variable gets the value.
    region: Region,
    next: u32,
}

const NO_SOURCE: u32 = u32::MAX;

/// Something that has been found to be live.
enum Need {
    Value(Value),
    Gamma(Gamma),
    SelectorOf(Gamma),
}

impl Pass<Symbols> for Dne {
    type Form = Lambda;

    fn run(&mut self, lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
        self.survey(lambda);
        self.mark(lambda);
        let removed = self.sweep(lambda);
        if removed > 0 {
            lambda.thread_states();
            cx.count("removed", removed);
        }
        Ok((removed > 0).into())
    }
}

impl Dne {
    /// Links each value and node to what it depends on, and finds the roots.
    fn survey(&mut self, lambda: &Lambda) {
        self.values.clear();
        self.values.resize(lambda.dfg.len(), ValueFacts { live: false, region: Region::BODY, first_source: NO_SOURCE });
        self.gammas.clear();
        self.owners.clear();
        self.producers.clear();
        self.sources.clear();
        self.regions.clear();
        self.regions.push(Region::BODY);
        self.work.extend(lambda.results.iter().copied().map(Need::Value));

        let mut next = 0;
        while let Some(&region) = self.regions.get(next) {
            next += 1;
            let data = &lambda.regions[region];
            let mut pending = self.producers[region].at_start;
            for node in &data.nodes {
                let producer = pending.take();
                match node.kind {
                    NodeKind::Simple(value) => {
                        self.values[value.index()].region = region;
                        if node.output.is_some() {
                            self.work.push(Need::Value(value));
                        }
                    }
                    NodeKind::Gamma(gamma) => {
                        self.survey_gamma(lambda, gamma, region, producer);
                        pending = Some(gamma);
                    }
                    NodeKind::Theta(theta) => self.survey_theta(lambda, theta, region, producer),
                }
            }
            self.producers[region].at_end = pending.filter(|_| data.selector == Some(Selector::Pending));
            data.results.iter().for_each(|binding| self.add_source(binding.output, binding.value, region));
            // An arm that only says that it is never taken is no reason to test anything.
            if data.diverges && !data.nodes.is_empty() {
                self.need_region(region);
            }
        }
    }

    fn survey_gamma(&mut self, lambda: &Lambda, gamma: Gamma, region: Region, producer: Option<Gamma>) {
        let data = &lambda.gammas[gamma];
        let producer = producer.filter(|_| matches!(data.test, Test::Selector(_)));
        self.gammas[gamma] = GammaFacts { parent: self.owners[region], producer, ..GammaFacts::default() };
        for arm in &data.arms {
            (self.owners[arm.region], self.producers[arm.region].at_start) = (Some(gamma), producer);
            self.regions.push(arm.region);
        }
        data.outputs.iter().for_each(|output| self.values[output.index()].region = data.arms[0].region);
        if matches!(data.test, Test::Goto(..)) {
            self.work.push(Need::Gamma(gamma));
        }
    }

    fn survey_theta(&mut self, lambda: &Lambda, theta: Theta, region: Region, producer: Option<Gamma>) {
        let data = &lambda.thetas[theta];
        self.need_region(region);
        self.regions.push(data.body);
        for var in &data.vars {
            self.add_source(var.param, var.init, region);
            self.add_source(var.param, var.next, data.body);
        }
        if let Repeat::While(cond) = data.repeat {
            self.work.push(Need::Value(cond));
        }
        let body = &lambda.regions[data.body];
        let last = body.nodes.last().map(|node| node.kind).filter(|_| body.selector == Some(Selector::Pending));
        if let Some(NodeKind::Gamma(gamma)) = last {
            self.work.push(Need::SelectorOf(gamma));
        }
        self.work.extend(producer.filter(|_| data.entry == Some(Selector::Pending)).map(Need::SelectorOf));
    }

    fn add_source(&mut self, variable: Value, value: Value, region: Region) {
        let next = std::mem::replace(&mut self.values[variable.index()].first_source, self.sources.len() as u32);
        self.sources.push(Source { value, region, next });
    }

    #[inline]
    fn need_region(&mut self, region: Region) {
        self.work.extend(self.owners[region].filter(|&gamma| !self.gammas[gamma].live).map(Need::Gamma));
    }

    #[inline]
    fn need_value(&mut self, value: Value) {
        if !self.values[value.index()].live {
            self.work.push(Need::Value(value));
        }
    }

    fn mark(&mut self, lambda: &Lambda) {
        while let Some(need) = self.work.pop() {
            match need {
                Need::Value(value) if !std::mem::replace(&mut self.values[value.index()].live, true) => {
                    let ValueFacts { region, first_source: mut source, .. } = self.values[value.index()];
                    self.need_region(region);
                    lambda.dfg.args(value).iter().for_each(|&operand| self.need_value(operand));
                    while let Some(&Source { value, region, next }) = self.sources.get(source as usize) {
                        self.need_value(value);
                        self.need_region(region);
                        source = next;
                    }
                }
                Need::Gamma(gamma) if !std::mem::replace(&mut self.gammas[gamma].live, true) => {
                    let GammaFacts { parent, producer, .. } = self.gammas[gamma];
                    self.work.extend(parent.map(Need::Gamma).into_iter().chain(producer.map(Need::SelectorOf)));
                    self.work.extend(lambda.gammas[gamma].test.value().map(Need::Value));
                }
                Need::SelectorOf(gamma) if !std::mem::replace(&mut self.gammas[gamma].selector_live, true) => {
                    self.work.push(Need::Gamma(gamma));
                    let passed_on =
                        lambda.gammas[gamma].arms.iter().filter_map(|arm| self.producers[arm.region].at_end);
                    self.work.extend(passed_on.map(Need::SelectorOf));
                }
                _ => {}
            }
        }
    }

    /// Returns how many nodes, variables and selectors went.
    fn sweep(&self, lambda: &mut Lambda) -> usize {
        let is_live = |value: Value| self.values[value.index()].live;
        let mut removed = 0;
        let mut keep = |live: bool| {
            removed += usize::from(!live);
            live
        };
        for &region in &self.regions {
            let data = &mut lambda.regions[region];
            data.results.retain(|binding| is_live(binding.output));
            if let Some(owner) = self.owners[region] {
                data.selector = data.selector.filter(|_| keep(self.gammas[owner].selector_live));
            }
            data.nodes.retain(|node| match node.kind {
                NodeKind::Simple(value) => keep(is_live(value)),
                NodeKind::Gamma(gamma) => {
                    lambda.gammas[gamma].outputs.retain(|output| keep(is_live(*output)));
                    keep(self.gammas[gamma].live)
                }
                NodeKind::Theta(theta) => {
                    lambda.thetas[theta].outputs.retain(|output| keep(is_live(*output)));
                    lambda.thetas[theta].vars.retain(|var| keep(is_live(var.param)));
                    true
                }
            });
        }
        removed
    }
}
