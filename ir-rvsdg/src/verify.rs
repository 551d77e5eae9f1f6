//! Checks the rules of the RVSDG: types, scopes, state edges and the form of selectors.
//! A lambda that passes converts to a valid CFG.

use crate::{Gamma, GammaData, Lambda, Module, Node, NodeKind, Region, Repeat, Selector, State, Test, Theta, descend};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::verify::{
    Fault, Place, VerifyError, verify_cases, verify_definition, verify_inst, verify_label, verify_locations,
    verify_operand, verify_operands, verify_symbols,
};
use rivus_ir_cfg::{Case, Dfg, Flags, Label, Op, SymbolKind, Symbols, Type, Value, require};
use rustc_hash::FxHashSet;

/// Checks the symbols of a module, its deltas and each of its lambdas.
pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    let symbols = &module.symbols;
    verify_symbols(symbols)?;
    for (symbol, data) in symbols.iter() {
        let expected = (data.defined && matches!(data.kind, SymbolKind::Function { .. })).then_some(symbol);
        if module.lambdas[symbol].as_ref().map(|lambda| lambda.symbol) != expected {
            let cause = "a symbol has a lambda, its own, exactly if it is a defined function";
            return Err(VerifyError::new(symbols, symbol, Place::Symbol, cause));
        }
    }
    module.lambdas().try_for_each(|lambda| verify_lambda(lambda, symbols))
}

/// Checks one lambda.
pub fn verify_lambda(lambda: &Lambda, symbols: &Symbols) -> Result<(), VerifyError> {
    let mut verifier = Verifier {
        lambda,
        symbols,
        place: Place::Symbol,
        homes: vec![None; lambda.dfg.len()],
        owners: vec![None; lambda.dfg.len()],
        regions: vec![Progress::Unseen; lambda.regions.len()],
        states: vec![false; lambda.state_count as usize],
        labels: FxHashSet::default(),
    };
    verifier.run().map_err(|cause| VerifyError::new(symbols, lambda.symbol, verifier.place, cause))
}

impl Region {
    /// How errors name the end of this region.
    pub(crate) fn place(self) -> Place {
        Place::Part("region", self.as_u32())
    }
}

impl NodeKind {
    /// How errors name this node.
    pub(crate) fn place(self, dfg: &Dfg) -> Place {
        match self {
            NodeKind::Simple(value) => Place::Inst(value, dfg[value].op, dfg[value].loc),
            NodeKind::Gamma(gamma) => Place::Part("gamma", gamma.as_u32()),
            NodeKind::Theta(theta) => Place::Part("theta", theta.as_u32()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Unseen,
    Open,
    Closed,
}

/// The values that the pending selector can have, if there is one.
type Pending = Option<Vec<u32>>;

/// What comes out of a node or a region.
struct Outflow {
    state: State,
    selector: Pending,
}

struct Verifier<'a> {
    lambda: &'a Lambda,
    symbols: &'a Symbols,
    place: Place,
    /// The region that defines each value seen so far.
    homes: Vec<Option<Region>>,
    /// The node that each exit variable belongs to, and the last region that bound it.
    owners: Vec<Option<(NodeKind, Region)>>,
    regions: Vec<Progress>,
    /// Whether each state has been produced.
    states: Vec<bool>,
    labels: FxHashSet<Label>,
}

impl Verifier<'_> {
    fn run(&mut self) -> Result<(), Fault> {
        let lambda = self.lambda;
        verify_definition(lambda.symbol, &lambda.signature, self.symbols)?;
        verify_locations(&lambda.dfg, self.symbols)?;
        self.open(Region::BODY)?;
        self.produce(State::ENTRY)?;
        lambda.params.iter().try_for_each(|&param| self.define_variable(param, Region::BODY))?;
        self.expect(&lambda.params, lambda.signature.params.iter().map(|param| param.ty), "the parameters")?;
        self.region(Region::BODY, None, Outflow { state: State::ENTRY, selector: None })?;

        let body = &lambda.regions[Region::BODY];
        require!(body.selector.is_none(), "a lambda gives no selector");
        let results = if body.diverges { &[] } else { &lambda.signature.results[..] };
        self.expect(&lambda.results, results.iter().map(|result| result.ty), "the results")
    }

    /// Checks an open region, and leaves it open. Returns nothing if it diverges.
    fn region(&mut self, region: Region, owner: Option<NodeKind>, mut flow: Outflow) -> Result<Option<Outflow>, Fault> {
        let data = &self.lambda.regions[region];
        for node in &data.nodes {
            flow = descend(|| self.node(node, region, flow))?;
        }
        self.place = region.place();
        if data.diverges {
            require!(data.results.is_empty() && data.selector.is_none(), "{region} diverges, but gives results");
            return Ok(None);
        }
        require!(data.state == flow.state, "{region} must end with the state {}, not {}", flow.state, data.state);
        for binding in &data.results {
            let output = binding.output;
            match self.owners.get_mut(output.index()) {
                Some(Some((node, last))) if Some(*node) == owner && *last != region => *last = region,
                _ => return Err("a region binds a value twice, or one that is no exit variable of its owner".into()),
            }
            self.expect(&[binding.value], [self.lambda.dfg.ty(output)], "the value of an exit variable")?;
        }
        Ok(Some(Outflow { state: flow.state, selector: given(data.selector, flow.selector)? }))
    }

    fn node(&mut self, node: &Node, region: Region, before: Outflow) -> Result<Outflow, Fault> {
        let state = before.state;
        let (reads, consumes, selector) = match node.kind {
            NodeKind::Simple(value) => {
                self.simple(value, region)?;
                let effects = self.lambda.dfg[value].effects();
                (!effects.is_empty(), effects.is_ordered(), None)
            }
            NodeKind::Gamma(gamma) => {
                let (consumes, selector) = self.gamma(gamma, before)?;
                (true, consumes, selector)
            }
            NodeKind::Theta(theta) => (true, true, self.theta(theta, before.selector)?),
        };
        self.lambda.outputs(node.kind).iter().try_for_each(|&output| self.define_variable(output, region))?;

        // Only the latest state can be named: an earlier one has been consumed, and its readers come before that.
        require!(node.input.is_some() == reads, "a node has a state input exactly if it is not pure");
        require!(node.input.expand().is_none_or(|input| input == state), "a node must use the latest state, {state}");
        require!(node.output.is_some() == consumes, "a node produces a state exactly if its effects are ordered");
        let state = node.output.expand().map_or(Ok(state), |output| self.produce(output))?;
        Ok(Outflow { state, selector })
    }

    fn simple(&mut self, value: Value, region: Region) -> Result<(), Fault> {
        let dfg = &self.lambda.dfg;
        require!(value.index() < dfg.len(), "{value} does not exist");
        let inst = &dfg[value];
        self.place = NodeKind::Simple(value).place(dfg);
        verify_inst(dfg, value, &self.lambda.signature, self.symbols)?;
        dfg.args(value).iter().try_for_each(|&operand| self.check_in_scope(operand))?;
        if inst.op == Op::Result {
            require!(self.homes[inst.args[0].index()] == Some(region), "a result must be in the region of its call");
        }
        if inst.flags.contains(Flags::MUST_TAIL) {
            let [given, wanted] =
                [dfg.signature(inst), &self.lambda.signature].map(|it| it.results.iter().map(|result| result.ty));
            require!(given.eq(wanted), "a `must_tail` call must have the results of its caller");
        }
        self.define(value, region)
    }

    /// Returns whether the gamma consumes its state, and the selector that it gives.
    fn gamma(&mut self, gamma: Gamma, before: Outflow) -> Result<(bool, Pending), Fault> {
        self.place = NodeKind::Gamma(gamma).place(&self.lambda.dfg);
        let data = self.lambda.gammas.get(gamma).ok_or_else(|| format!("{gamma} does not exist"))?;
        let pending = self.test(data, before.selector)?;
        self.claim_outputs(NodeKind::Gamma(gamma))?;
        let mut consumes = false;
        let mut selectors = Some(Vec::new());
        for (arm, selector) in data.arms.iter().zip(pending) {
            self.open(arm.region)?;
            let after =
                self.region(arm.region, Some(NodeKind::Gamma(gamma)), Outflow { state: before.state, selector })?;
            self.regions[arm.region.index()] = Progress::Closed;
            consumes |= after.as_ref().is_none_or(|after| after.state != before.state);
            match (after.map(|after| after.selector), &mut selectors) {
                (Some(Some(own)), Some(all)) => all.extend(own),
                (Some(None), _) => selectors = None,
                _ => {}
            }
        }
        if let Some(all) = &mut selectors {
            all.sort_unstable();
            all.dedup();
        }
        Ok((consumes, selectors))
    }

    /// Checks what a gamma tests, and returns what is pending at the start of each arm.
    fn test(&mut self, data: &GammaData, before: Pending) -> Result<Vec<Pending>, Fault> {
        let mut pending: Vec<Pending> = vec![None; data.arms.len()];
        require!(!data.arms.is_empty(), "a gamma needs an arm");
        match &data.test {
            Test::Bool(cond) => {
                self.expect(&[*cond], [Type::Bool], "the condition")?;
                require!(data.arms.len() == 2, "a test of a bool has two arms");
            }
            Test::Switch(value, cases) => {
                verify_cases(cases, verify_operand(&self.lambda.dfg, *value, self.symbols)?, data.arms.len())?;
                self.check_in_scope(*value)?;
            }
            Test::Goto(address, labels) => {
                self.expect(&[*address], [Type::Ptr], "the address")?;
                require!(labels.len() == data.arms.len(), "a goto needs one label for each arm");
                for &label in labels {
                    verify_label(label)?;
                    require!(self.labels.insert(label), "a label belongs to two arms");
                }
            }
            Test::Selector(cases) => {
                verify_cases(cases, Type::I32, data.arms.len())?;
                pending.fill(Some(Vec::new()));
                for selector in before.ok_or("a gamma tests a selector, but none is pending")? {
                    pending[Case::choose(cases, selector.into())].get_or_insert_default().push(selector);
                }
            }
        }
        Ok(pending)
    }

    /// Returns the selector that the theta gives.
    fn theta(&mut self, theta: Theta, pending: Pending) -> Result<Pending, Fault> {
        self.place = NodeKind::Theta(theta).place(&self.lambda.dfg);
        let data = self.lambda.thetas.get(theta).ok_or_else(|| format!("{theta} does not exist"))?;
        let repeats = match &data.repeat {
            Repeat::On(selectors) => &selectors[..],
            Repeat::While(_) => &[],
        };
        require!(repeats.is_sorted_by(|a, b| a < b), "the selectors that repeat a theta must be sorted");
        let is_repeat = |selector: &u32| repeats.binary_search(selector).is_ok();
        let entries = given(data.entry, pending)?;
        require!(entries.iter().flatten().all(is_repeat), "a theta is entered with a selector that does not repeat it");
        require!(entries.is_none() || !repeats.is_empty(), "a theta with an entry selector must repeat on selectors");

        data.vars.iter().try_for_each(|var| self.check_operand(var.init))?;
        self.claim_outputs(NodeKind::Theta(theta))?;
        self.open(data.body)?;
        for var in &data.vars {
            self.define_variable(var.param, data.body)?;
            self.expect(&[var.init], [self.lambda.dfg.ty(var.param)], "the first value of a loop variable")?;
        }
        let start = Outflow { state: self.produce(data.state)?, selector: entries.map(|_| repeats.to_vec()) };
        let after = self.region(data.body, Some(NodeKind::Theta(theta)), start)?;
        for var in &data.vars {
            self.expect(&[var.next], [self.lambda.dfg.ty(var.param)], "the next value of a loop variable")?;
        }
        let mut leaving = after.map_or(Some(Vec::new()), |after| after.selector);
        match data.repeat {
            // Testing a value makes the paths meet, which drops the selector.
            Repeat::While(cond) => leaving = self.expect(&[cond], [Type::Bool], "the condition").map(|()| None)?,
            Repeat::On(_) => {
                leaving.as_mut().ok_or("a theta's body must give the selector that it tests")?.retain(|s| !is_repeat(s))
            }
        }
        self.regions[data.body.index()] = Progress::Closed;
        Ok(leaving)
    }

    fn open(&mut self, region: Region) -> Result<(), Fault> {
        let progress = self.regions.get_mut(region.index()).ok_or_else(|| format!("{region} does not exist"))?;
        require!(std::mem::replace(progress, Progress::Open) == Progress::Unseen, "{region} has two owners");
        Ok(())
    }

    fn produce(&mut self, state: State) -> Result<State, Fault> {
        let produced = self.states.get_mut(state.index()).ok_or_else(|| format!("{state} does not exist"))?;
        require!(!std::mem::replace(produced, true), "{state} is produced twice");
        Ok(state)
    }

    fn claim_outputs(&mut self, node: NodeKind) -> Result<(), Fault> {
        for &output in self.lambda.outputs(node) {
            let owner = self.owners.get_mut(output.index()).ok_or_else(|| format!("{output} does not exist"))?;
            *owner = Some((node, Region::BODY));
        }
        Ok(())
    }

    fn define(&mut self, value: Value, region: Region) -> Result<(), Fault> {
        let home = self.homes.get_mut(value.index()).ok_or_else(|| format!("{value} does not exist"))?;
        require!(home.replace(region).is_none(), "{value} is defined twice");
        Ok(())
    }

    fn define_variable(&mut self, variable: Value, region: Region) -> Result<(), Fault> {
        self.define(variable, region)?;
        let inst = &self.lambda.dfg[variable];
        require!(inst.op == Op::Param && inst.ty != Type::Void, "{variable} must be a `param` that is not void");
        Ok(())
    }

    fn expect<T>(&self, values: &[Value], types: T, what: &str) -> Result<(), Fault>
    where
        T: IntoIterator<Item = Type, IntoIter: Clone>,
    {
        verify_operands(&self.lambda.dfg, values, types.into_iter(), what, self.symbols)?;
        values.iter().try_for_each(|&value| self.check_in_scope(value))
    }

    fn check_operand(&self, value: Value) -> Result<(), Fault> {
        verify_operand(&self.lambda.dfg, value, self.symbols)?;
        self.check_in_scope(value)
    }

    fn check_in_scope(&self, value: Value) -> Result<(), Fault> {
        let op = self.lambda.dfg[value].op;
        let visible = self.homes[value.index()].is_some_and(|home| self.regions[home.index()] == Progress::Open);
        require!(visible || op.is_leaf(), "an operand (`{op}`) is not in scope");
        Ok(())
    }
}

/// The values of the selector that a region or a theta's entry gives.
fn given(selector: Option<Selector>, pending: Pending) -> Result<Pending, Fault> {
    match selector {
        None => Ok(None),
        Some(Selector::Constant(selector)) => Ok(Some(vec![selector])),
        Some(Selector::Pending) => {
            pending.map(Some).ok_or_else(|| "a selector is passed on, but none is pending".into())
        }
    }
}
