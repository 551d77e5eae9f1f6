//! Builds a lambda from nested closures, one for each region.

use crate::text::print_lambda_marked;
use crate::verify::verify_lambda;
use crate::{
    Arm, Binding, GammaData, Lambda, LoopVar, Module, NodeKind, Region, Repeat, State, Test, ThetaData, descend,
};
use rivus_ir_cfg::verify::{Fault, Place, VerifyError};
use rivus_ir_cfg::{BuildError, Case, Dfg, Emit, Inst, Signature, SourceLoc, Symbol, Symbols, Value, Values, Weight};

/// Builds one [`Lambda`] of a module. [`Emit`] has the simple nodes. State edges follow from the order of the calls.
///
/// Its methods take and give arrays; [`Builder::gamma`] and [`Builder::theta`] serve when the number of values is known
/// only at run time. None fails: the first mistake is kept, and [`Builder::finish`] reports it. The crate's front page
/// has an example.
#[derive(Debug)]
pub struct Builder<'m> {
    /// The location that new nodes are given.
    pub loc: SourceLoc,
    module: &'m mut Module,
    lambda: Lambda,
    region: Region,
    mistake: Option<(Place, Fault)>,
}

impl<'m> Builder<'m> {
    /// A builder at the start of a function that `module` declares.
    pub fn new(module: &'m mut Module, symbol: Symbol) -> Builder<'m> {
        // The verifier refuses a symbol that is not a function.
        let lambda = Lambda::new(symbol, module.symbols.signature(symbol).cloned().unwrap_or_default());
        Builder { loc: SourceLoc::NONE, module, lambda, region: Region::BODY, mistake: None }
    }

    /// The lambda's parameters.
    pub fn params(&self) -> &[Value] {
        &self.lambda.params
    }

    /// The module's symbols, to declare more while the lambda is built.
    pub fn symbols(&mut self) -> &mut Symbols {
        &mut self.module.symbols
    }

    /// Ends the lambda with its results, verifies it, and adds it to the module in place of any earlier one.
    pub fn finish(self, results: &[Value]) -> Result<(), BuildError> {
        let Builder { module, mut lambda, mistake, .. } = self;
        if !lambda.regions[Region::BODY].diverges {
            lambda.results = results.into();
        }
        lambda.thread_states();
        let error = match mistake {
            Some((place, cause)) => Some(VerifyError::new(&module.symbols, lambda.symbol, place, cause)),
            None => verify_lambda(&lambda, &module.symbols).err(),
        };
        if let Some(error) = error {
            return Err(BuildError::new(error, |place| print_lambda_marked(&lambda, &module.symbols, place)));
        }
        module.define(lambda);
        Ok(())
    }

    /// Calls a function of the module, and gives its results.
    pub fn call_function(&mut self, callee: Symbol, args: &[Value]) -> Values {
        let signature = self.module.symbols.signature(callee).cloned().unwrap_or_else(|| {
            self.mistake.get_or_insert((self.region.place(), "what is called is not a function".to_owned()));
            Signature::new(&[], &[])
        });
        self.call_symbol(callee, &signature, args)
    }

    /// Says that the end of the current region is never reached. The values that its closure gives are ignored.
    pub fn diverge(&mut self) {
        self.lambda.regions[self.region].diverges = true;
    }

    /// Runs one of two regions, and gives its values.
    pub fn if_else<const N: usize>(
        &mut self,
        cond: Value,
        if_true: impl FnOnce(&mut Self) -> [Value; N],
        if_false: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        let arms = vec![self.region(if_true), self.region(if_false)];
        array(&self.add_gamma(Test::Bool(cond), arms))
    }

    /// Runs a region if `cond` is true.
    pub fn if_then(&mut self, cond: Value, if_true: impl FnOnce(&mut Self)) {
        let [] = self.if_else(
            cond,
            |builder| {
                if_true(builder);
                []
            },
            |_| [],
        );
    }

    /// Runs the region for the one of `cases` that `value` equals. `arm` builds each, and for `None` the default.
    pub fn switch<const N: usize>(
        &mut self,
        value: Value,
        cases: &[u64],
        mut arm: impl FnMut(&mut Self, Option<u64>) -> [Value; N],
    ) -> [Value; N] {
        let mut table: Vec<Case> = (1..).zip(cases).map(|(choice, &value)| Case { value, choice }).collect();
        table.sort_unstable();
        let build = |builder: &mut Self, index: usize| arm(builder, index.checked_sub(1).map(|case| cases[case]));
        array(&self.gamma(Test::Switch(value, table.into()), cases.len() + 1, build))
    }

    /// Runs `body` on variables that start as `init`, until it gives false beside their next values. Gives the last.
    pub fn do_while<const N: usize>(
        &mut self,
        init: [Value; N],
        body: impl FnOnce(&mut Self, [Value; N]) -> (Value, [Value; N]),
    ) -> [Value; N] {
        array(&self.theta(&init, |builder, vars| body(builder, array(vars))))
    }

    /// Runs `body` on variables that start as `init`, for as long as `cond` holds of them. Gives their last values.
    pub fn while_loop<const N: usize>(
        &mut self,
        init: [Value; N],
        cond: impl Fn(&mut Self, [Value; N]) -> Value,
        body: impl FnOnce(&mut Self, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        // A theta tests at the bottom, so the first test stands before it.
        let runs = cond(self, init);
        let iteration = |builder: &mut Self, vars| {
            let next = body(builder, vars);
            (cond(builder, next), next)
        };
        self.if_else(runs, |builder| builder.do_while(init, iteration), |_| init)
    }

    /// Adds a gamma that tests a value. `arm` builds each arm, given its index, and they all give as many values.
    pub fn gamma<R: AsRef<[Value]>>(
        &mut self,
        test: Test,
        arms: usize,
        mut arm: impl FnMut(&mut Self, usize) -> R,
    ) -> Values {
        let arms = (0..arms).map(|index| self.region(|builder| arm(builder, index))).collect();
        self.add_gamma(test, arms)
    }

    /// [`Builder::do_while`] for any number of variables.
    pub fn theta<R: AsRef<[Value]>>(
        &mut self,
        init: &[Value],
        body: impl FnOnce(&mut Self, &[Value]) -> (Value, R),
    ) -> Values {
        let params = self.variables_like(init);
        let (body, (cond, next)) = self.region(|builder| body(builder, &params));
        let next = self.as_many_as(&params, next.as_ref(), body);
        let outputs = self.variables_like(init);
        self.bind(body, &outputs, &next);
        let vars = (0..init.len()).map(|index| LoopVar { param: params[index], init: init[index], next: next[index] });
        let (repeat, vars) = (Repeat::While(cond), vars.collect());
        let theta = ThetaData { body, repeat, entry: None, vars, outputs: outputs.clone(), state: State::ENTRY };
        let theta = self.lambda.thetas.push(theta);
        self.place(NodeKind::Theta(theta));
        outputs
    }

    fn add_gamma<R: AsRef<[Value]>>(&mut self, test: Test, arms: Vec<(Region, R)>) -> Values {
        let model = arms.iter().find(|&&(region, _)| !self.lambda.regions[region].diverges).or(arms.first());
        let outputs = self.variables_like(model.map_or(&[], |(_, values)| values.as_ref()));
        arms.iter().for_each(|(region, values)| self.bind(*region, &outputs, values.as_ref()));
        let arms = arms.iter().map(|&(region, _)| Arm { region, weight: Weight::default() }).collect();
        let loc = if self.lambda.dfg.locations.is_empty() { SourceLoc::NONE } else { self.loc };
        let gamma = self.lambda.gammas.push(GammaData { test, arms, outputs: outputs.clone(), loc });
        self.place(NodeKind::Gamma(gamma));
        outputs
    }

    fn region<R>(&mut self, build: impl FnOnce(&mut Self) -> R) -> (Region, R) {
        let outer = std::mem::replace(&mut self.region, self.lambda.add_region());
        let built = descend(|| build(self));
        (std::mem::replace(&mut self.region, outer), built)
    }

    fn variables_like(&mut self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.lambda.dfg.param(self.lambda.dfg.ty(value))).collect()
    }

    fn bind(&mut self, region: Region, outputs: &[Value], values: &[Value]) {
        if !self.lambda.regions[region].diverges {
            let values = self.as_many_as(outputs, values, region);
            let bindings = outputs.iter().zip(values).map(|(&output, value)| Binding { output, value });
            self.lambda.regions[region].results = bindings.collect();
        }
    }

    /// The `values` that `region` gives for some `variables`. A wrong number is a mistake, and the variables stand in.
    fn as_many_as(&mut self, variables: &[Value], values: &[Value], region: Region) -> Values {
        if values.len() == variables.len() {
            return values.into();
        }
        let cause = format!("the region gives {} values, not {}", values.len(), variables.len());
        self.mistake.get_or_insert((region.place(), cause));
        variables.into()
    }

    fn place(&mut self, node: NodeKind) {
        self.lambda.regions[self.region].nodes.push(node.into());
    }
}

impl Emit for Builder<'_> {
    fn dfg(&self) -> &Dfg {
        &self.lambda.dfg
    }

    fn dfg_mut(&mut self) -> &mut Dfg {
        &mut self.lambda.dfg
    }

    fn emit(&mut self, mut inst: Inst) -> Value {
        inst.loc = self.loc;
        let value = self.lambda.dfg.push(inst);
        self.place(NodeKind::Simple(value));
        value
    }
}

fn array<const N: usize>(values: &[Value]) -> [Value; N] {
    std::array::from_fn(|index| values[index])
}
