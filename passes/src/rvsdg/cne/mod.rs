//! Common node elimination, with everything else that one walk in order can simplify.
//!
//! Simple nodes go through the [`Simplifier`]. Since a node names outer values directly, one table with a scope for
//! each region finds common nodes across region borders. Besides that, a gamma with only one possible arm gives way
//! to that arm, and exit and loop variables that only route a value, or that always equal another, are replaced.
//!
//! `x = a + b; if (c) { if (c) f(a + b); }` becomes `x = a + b; if (c) f(x);`.

mod congruence;

use super::LARGEST_LOOP_SEARCHED;
use crate::analysis::{Aliasing, Footprint, Location, unanimous};
use crate::simplify::Simplifier;
use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::{Case, Op, Symbols, Value};
use rivus_ir_rvsdg::{Gamma, Lambda, Node, NodeKind, Region, RegionData, Repeat, Selector, Test, Theta, descend};
use rivus_pass_manager::{Context, PassResult};
use smallvec::{SmallVec, smallvec};

/// The pass `cne`.
pub(crate) fn cne(lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
    let aliasing = Aliasing::of_lambda(lambda, cx.shared());
    let mut dfg = std::mem::take(&mut lambda.dfg);
    let size = dfg.len();
    let mut walk = Walk {
        simplifier: Simplifier::new(&mut dfg, aliasing, cx.shared(), size),
        lambda,
        nodes: Vec::new(),
        routed: SecondaryMap::new(),
        replaced_late: false,
    };
    if walk.region(Region::BODY, Selectors::new()).is_none() {
        walk.lambda.results.clear();
    }

    let Walk { simplifier: Simplifier { mut substitution, changed, .. }, replaced_late, .. } = walk;
    lambda.dfg = dfg;
    lambda.results.iter_mut().for_each(|result| *result = substitution.resolve(*result));
    if replaced_late {
        lambda.map_uses(|value| substitution.resolve(value));
    }
    if changed {
        lambda.thread_states();
    }
    Ok(changed.into())
}

/// The values that the pending selector can have, sorted. Empty if none is pending.
type Selectors = SmallVec<[u32; 4]>;

/// What the arms of a gamma give to one exit variable.
#[derive(Clone, Copy, Default)]
enum Routed {
    #[default]
    Nothing,
    Only(Value),
    Several,
}

struct Walk<'a> {
    /// It holds the lambda's values during the walk.
    simplifier: Simplifier<'a>,
    lambda: &'a mut Lambda,
    /// The new nodes of the regions that are being walked, outer ones first.
    nodes: Vec<Node>,
    routed: SecondaryMap<Value, Routed>,
    /// Whether a value was replaced after some of its uses had been passed.
    replaced_late: bool,
}

/// The methods for regions and nodes take the selectors that may be pending before, and return those that may be
/// afterwards, or `None` if control never gets there.
impl Walk<'_> {
    fn region(&mut self, region: Region, pending: Selectors) -> Option<Selectors> {
        let start = self.nodes.len();
        let mut nodes = std::mem::take(&mut self.lambda.regions[region].nodes);
        let end = self.append(&nodes, region, pending);
        nodes.clear();
        nodes.extend(self.nodes.drain(start..));

        let data = &mut self.lambda.regions[region];
        let Some(selectors) = &end else {
            self.simplifier.changed |= !data.diverges;
            *data = RegionData { nodes, diverges: true, ..RegionData::default() };
            return None;
        };
        data.nodes = nodes;
        self.simplifier.changed |= narrow(&mut data.selector, selectors);
        data.results.iter_mut().for_each(|binding| binding.value = self.simplifier.substitution.resolve(binding.value));
        end
    }

    /// Appends what stands for the nodes of a region, and works out the selector that it gives.
    fn append(&mut self, nodes: &[Node], region: Region, mut pending: Selectors) -> Option<Selectors> {
        for (index, node) in nodes.iter().enumerate() {
            let after = match node.kind {
                NodeKind::Simple(value) => {
                    self.simplifier.visit(value);
                    self.nodes.extend(
                        self.simplifier.placed.drain(..).map(|placed| Node { kind: NodeKind::Simple(placed), ..*node }),
                    );
                    continue;
                }
                NodeKind::Gamma(gamma) => descend(|| self.gamma(*node, gamma, pending)),
                NodeKind::Theta(theta) => descend(|| self.theta(*node, theta, pending)),
            };
            self.simplifier.changed |= after.is_none() && index + 1 < nodes.len();
            pending = after?;
        }
        let data = &self.lambda.regions[region];
        (!data.diverges).then(|| given(data.selector, pending))
    }

    fn gamma(&mut self, node: Node, gamma: Gamma, pending: Selectors) -> Option<Selectors> {
        if let Some(arm) = self.only_arm(gamma, &pending) {
            return self.dissolve(gamma, arm, pending);
        }
        let mut writes = Footprint::default();
        let mut after: Option<Selectors> = None;
        let data = &self.lambda.gammas[gamma];
        let mut arriving: SmallVec<[Selectors; 2]> = smallvec![Selectors::new(); data.arms.len()];
        if let Test::Selector(cases) = &data.test {
            pending.into_iter().for_each(|selector| arriving[Case::choose(cases, selector.into())].push(selector));
        }
        for (index, selectors) in arriving.into_iter().enumerate() {
            let scope = self.simplifier.enter();
            let end = self.arm(gamma, index, selectors);
            let written = self.simplifier.leave(scope);
            if let Some(selectors) = end {
                writes.extend(written);
                after.get_or_insert_default().extend(selectors);
            }
        }
        self.simplifier.add_writes(&writes);
        self.nodes.push(node);
        self.settle_outputs(node.kind);
        after.map(|mut selectors| {
            selectors.sort_unstable();
            selectors.dedup();
            selectors
        })
    }

    /// Simplifies the test of a gamma, and returns the arm that it always chooses, if there is one.
    fn only_arm(&mut self, gamma: Gamma, pending: &Selectors) -> Option<usize> {
        let data = &mut self.lambda.gammas[gamma];
        match &mut data.test {
            Test::Bool(cond) => {
                if self.simplifier.condition(cond) {
                    data.arms.swap(0, 1);
                }
            }
            Test::Selector(cases) => {
                return unanimous(pending.iter().map(|&selector| Case::choose(cases, selector.into())));
            }
            test => test.value_mut().into_iter().for_each(|value| *value = self.simplifier.resolve(*value)),
        }
        data.test.choose(self.simplifier.dfg.const_bits(data.test.value()?)? as u64)
    }

    /// Puts the nodes of an arm in the place of its gamma.
    fn dissolve(&mut self, gamma: Gamma, arm: usize, pending: Selectors) -> Option<Selectors> {
        self.simplifier.changed = true;
        let region = self.lambda.gammas[gamma].arms[arm].region;
        let nodes = std::mem::take(&mut self.lambda.regions[region].nodes);
        let end = self.append(&nodes, region, pending)?;
        for binding in &self.lambda.regions[region].results {
            self.simplifier.replace(binding.output, binding.value);
        }
        for &output in &self.lambda.gammas[gamma].outputs {
            if !self.simplifier.substitution.is_replaced(output) {
                let undefined = self.simplifier.dfg.undef(self.simplifier.dfg.ty(output));
                self.simplifier.replace(output, undefined);
            }
        }
        Some(end)
    }

    fn arm(&mut self, gamma: Gamma, index: usize, selectors: Selectors) -> Option<Selectors> {
        let data = &self.lambda.gammas[gamma];
        let region = data.arms[index].region;
        match &data.test {
            Test::Bool(cond) => self.simplifier.assume(*cond, (index == 0).into()),
            Test::Switch(value, cases) => self.simplifier.assume_case(*value, cases, index as u32),
            Test::Selector(_) if selectors.is_empty() => {
                let never = RegionData { diverges: true, ..RegionData::default() };
                let old = std::mem::replace(&mut self.lambda.regions[region], never);
                self.simplifier.changed |= !old.diverges || !old.nodes.is_empty();
            }
            Test::Selector(_) | Test::Goto(..) => {}
        }
        self.region(region, selectors)
    }

    fn theta(&mut self, node: Node, theta: Theta, pending: Selectors) -> Option<Selectors> {
        let data = &mut self.lambda.thetas[theta];
        let entries = given(data.entry, pending);
        self.simplifier.changed |= narrow(&mut data.entry, &entries);
        let body = data.body;
        let repeats = match &data.repeat {
            Repeat::On(repeats) => Selectors::from_slice(repeats),
            Repeat::While(_) => Selectors::new(),
        };
        let starts = if data.entry.is_some() { repeats.clone() } else { Selectors::new() };
        self.remove_invariant_vars(theta);
        self.merge_loop_variables(theta);

        // Any iteration but the first comes after all the writes of the loop, and so does what follows it.
        let writes = self.writes_within(body);
        self.simplifier.add_writes(&writes);
        let scope = self.simplifier.enter();
        self.lambda.thetas[theta].vars.iter().for_each(|var| self.simplifier.define(var.param));
        let end = self.region(body, starts);
        drop(self.simplifier.leave(scope));

        self.settle_back_edge(theta, end.is_some());
        self.replaced_late |= self.remove_invariant_vars(theta);
        self.nodes.push(node);
        self.settle_outputs(node.kind);

        let mut leaving = end?;
        leaving.retain(|selector| repeats.binary_search(selector).is_err());
        match self.lambda.thetas[theta].repeat {
            Repeat::While(_) => Some(Selectors::new()),
            Repeat::On(_) => (!leaving.is_empty()).then_some(leaving),
        }
    }

    /// Brings a theta's test up to date. If control never gets there, it must name nothing from the body.
    fn settle_back_edge(&mut self, theta: Theta, is_reached: bool) {
        let (data, simplifier) = (&mut self.lambda.thetas[theta], &mut self.simplifier);
        if !is_reached {
            data.vars.iter_mut().for_each(|var| var.next = var.param);
        }
        if let Repeat::While(cond) = &mut data.repeat {
            *cond = if is_reached { simplifier.substitution.resolve(*cond) } else { simplifier.dfg.bool(false) };
        }
    }

    /// Replaces each loop variable that never changes by its first value. Returns whether there was one.
    fn remove_invariant_vars(&mut self, theta: Theta) -> bool {
        let (vars, simplifier) = (&mut self.lambda.thetas[theta].vars, &mut self.simplifier);
        let count = vars.len();
        vars.retain_mut(|var| {
            (var.init, var.next) =
                (simplifier.substitution.resolve(var.init), simplifier.substitution.resolve(var.next));
            let changes = var.next != var.param && var.next != var.init;
            if !changes {
                simplifier.replace(var.param, var.init);
            }
            changes
        });
        vars.len() != count
    }

    fn writes_within(&mut self, body: Region) -> Footprint {
        let mut writes = Footprint::default();
        for (count, node) in self.lambda.nodes_within(body).enumerate() {
            if let NodeKind::Simple(value) = node {
                let mut inst = self.simplifier.dfg[value];
                if inst.op == Op::Store {
                    inst.args[0] = self.simplifier.substitution.resolve(inst.args[0]);
                }
                self.simplifier.aliasing.writes(self.simplifier.dfg, &inst, |write| writes.add(write));
            }
            if count > LARGEST_LOOP_SEARCHED {
                writes.add(Location::ANYWHERE);
            }
            if writes.is_everything() {
                break;
            }
        }
        writes
    }

    /// Replaces each exit variable that only ever gets one value from outside, and defines the others.
    fn settle_outputs(&mut self, node: NodeKind) {
        if self.lambda.outputs(node).is_empty() {
            return;
        }
        let regions: SmallVec<[Region; 2]> = self.lambda.subregions(node).collect();
        for binding in regions.iter().flat_map(|&region| &self.lambda.regions[region].results) {
            let value = self.simplifier.substitution.resolve(binding.value);
            self.routed[binding.output] = match self.routed[binding.output] {
                Routed::Nothing => Routed::Only(value),
                Routed::Only(only) if only == value => Routed::Only(only),
                _ => Routed::Several,
            };
        }

        self.merge_exit_variables(node, &regions);

        let (outputs, simplifier) = (self.lambda.outputs_mut(node), &mut self.simplifier);
        let count = outputs.len();
        outputs.retain(|&mut output| {
            if simplifier.substitution.is_replaced(output) {
                return false;
            }
            let replacement = match self.routed[output] {
                Routed::Nothing => Some(simplifier.dfg.undef(simplifier.dfg.ty(output))),
                Routed::Only(value) => Some(value).filter(|&value| simplifier.is_in_scope(value)),
                Routed::Several => None,
            };
            match replacement {
                Some(value) => simplifier.replace(output, value),
                None => simplifier.define(output),
            }
            replacement.is_none()
        });
        if outputs.len() != count {
            for region in regions {
                self.lambda.regions[region]
                    .results
                    .retain(|binding| !simplifier.substitution.is_replaced(binding.output));
            }
        }
    }
}

/// The values of the selector that a region gives.
fn given(selector: Option<Selector>, pending: Selectors) -> Selectors {
    match selector {
        None => Selectors::new(),
        Some(Selector::Constant(selector)) => smallvec![selector],
        Some(Selector::Pending) => pending,
    }
}

/// Names a selector that has only one value as a constant, since it may come from an arm that was dissolved.
/// Returns whether that changed it.
fn narrow(selector: &mut Option<Selector>, values: &Selectors) -> bool {
    match (*selector, &values[..]) {
        (Some(Selector::Pending), &[only]) => selector.replace(Selector::Constant(only)).is_some(),
        _ => false,
    }
}
