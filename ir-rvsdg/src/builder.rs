//! Builds a lambda from nested closures, one for each region.

use crate::{Arm, Binding, GammaData, Lambda, LoopVar, NodeKind, Region, Repeat, State, Test, ThetaData, descend};
use rivus_ir_cfg::{Case, Dfg, Emit, Inst, Signature, SourceLoc, Symbol, Value, Values, Weight};
use std::sync::Arc;

/// Builds a [`Lambda`]. [`Emit`] has the simple nodes. State edges follow from the order of the calls.
///
/// ```
/// use rivus_ir_cfg::{Emit, IntCond, Op, Signature, SymbolData, Type};
/// use rivus_ir_rvsdg::{Builder, Module, interpret};
///
/// let mut module = Module::default();
/// let signature = Signature::new(&[Type::I32, Type::I32], &[Type::I32]);
/// let symbol = module.symbols.declare(SymbolData::function("gcd", signature.clone())).unwrap();
///
/// let mut builder = Builder::new(symbol, signature);
/// let [a, b] = builder.params()[..] else { unreachable!() };
/// let [divisor, _] = builder.while_loop(
///     [a, b],
///     |builder, [_, b]| builder.icmp_imm(IntCond::Ne, b, 0),
///     |builder, [a, b]| [b, builder.binary(Op::URem, a, b)],
/// );
/// module.define(builder.finish(&[divisor]));
///
/// assert_eq!(interpret::run(&module, "gcd", &[84, 30]), Ok(vec![6]));
/// ```
///
/// Its methods take and give arrays. [`Builder::gamma`] and [`Builder::theta`] serve when the number of values is known
/// only at run time.
#[derive(Debug)]
pub struct Builder {
    /// The location that new nodes are given.
    pub loc: SourceLoc,
    lambda: Lambda,
    region: Region,
}

impl Builder {
    /// A builder at the start of an empty lambda.
    pub fn new(symbol: Symbol, signature: Arc<Signature>) -> Builder {
        Builder { loc: SourceLoc::NONE, lambda: Lambda::new(symbol, signature), region: Region::BODY }
    }

    /// The lambda's parameters.
    pub fn params(&self) -> &[Value] {
        &self.lambda.params
    }

    /// Ends the lambda with its results.
    pub fn finish(mut self, results: &[Value]) -> Lambda {
        if !self.lambda.regions[Region::BODY].diverges {
            self.lambda.results = results.into();
        }
        self.lambda.thread_states();
        self.lambda
    }

    /// Says that the end of the current region is never reached. The values that its closure gives are ignored.
    pub fn diverge(&mut self) {
        self.lambda.regions[self.region].diverges = true;
    }

    /// Runs one of two regions, and gives its values.
    pub fn if_else<const N: usize>(
        &mut self,
        cond: Value,
        if_true: impl FnOnce(&mut Builder) -> [Value; N],
        if_false: impl FnOnce(&mut Builder) -> [Value; N],
    ) -> [Value; N] {
        let arms = vec![self.region(if_true), self.region(if_false)];
        array(&self.add_gamma(Test::Bool(cond), arms))
    }

    /// Runs a region if `cond` is true.
    pub fn if_then(&mut self, cond: Value, if_true: impl FnOnce(&mut Builder)) {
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
        mut arm: impl FnMut(&mut Builder, Option<u64>) -> [Value; N],
    ) -> [Value; N] {
        let mut table: Vec<Case> = (1..).zip(cases).map(|(choice, &value)| Case { value, choice }).collect();
        table.sort_unstable();
        let build = |builder: &mut Builder, index: usize| arm(builder, index.checked_sub(1).map(|case| cases[case]));
        array(&self.gamma(Test::Switch(value, table.into()), cases.len() + 1, build))
    }

    /// Runs `body` on variables that start as `init`, until it gives false beside their next values. Gives the last.
    pub fn do_while<const N: usize>(
        &mut self,
        init: [Value; N],
        body: impl FnOnce(&mut Builder, [Value; N]) -> (Value, [Value; N]),
    ) -> [Value; N] {
        array(&self.theta(&init, |builder, vars| body(builder, array(vars))))
    }

    /// Runs `body` on variables that start as `init`, for as long as `cond` holds of them. Gives their last values.
    pub fn while_loop<const N: usize>(
        &mut self,
        init: [Value; N],
        cond: impl Fn(&mut Builder, [Value; N]) -> Value,
        body: impl FnOnce(&mut Builder, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        // A theta tests at the bottom, so the first test stands before it.
        let runs = cond(self, init);
        let iteration = |builder: &mut Builder, vars| {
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
        mut arm: impl FnMut(&mut Builder, usize) -> R,
    ) -> Values {
        let arms = (0..arms).map(|index| self.region(|builder| arm(builder, index))).collect();
        self.add_gamma(test, arms)
    }

    /// [`Builder::do_while`] for any number of variables.
    ///
    /// # Panics
    ///
    /// If `body` does not give one next value for each.
    pub fn theta<R: AsRef<[Value]>>(
        &mut self,
        init: &[Value],
        body: impl FnOnce(&mut Builder, &[Value]) -> (Value, R),
    ) -> Values {
        let params = self.variables_like(init);
        let (body, (cond, next)) = self.region(|builder| body(builder, &params));
        let next = next.as_ref();
        assert_eq!(next.len(), init.len(), "each loop variable needs a next value");
        let outputs = self.variables_like(init);
        self.bind(body, &outputs, next);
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
        let gamma = self.lambda.gammas.push(GammaData { test, arms, outputs: outputs.clone() });
        self.place(NodeKind::Gamma(gamma));
        outputs
    }

    fn region<R>(&mut self, build: impl FnOnce(&mut Builder) -> R) -> (Region, R) {
        let outer = std::mem::replace(&mut self.region, self.lambda.add_region());
        let built = descend(|| build(self));
        (std::mem::replace(&mut self.region, outer), built)
    }

    fn variables_like(&mut self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.lambda.dfg.param(self.lambda.dfg.ty(value))).collect()
    }

    fn bind(&mut self, region: Region, outputs: &[Value], values: &[Value]) {
        let region = &mut self.lambda.regions[region];
        if !region.diverges {
            assert_eq!(outputs.len(), values.len(), "every arm must give as many values");
            region.results = outputs.iter().zip(values).map(|(&output, &value)| Binding { output, value }).collect();
        }
    }

    fn place(&mut self, node: NodeKind) {
        self.lambda.regions[self.region].nodes.push(node.into());
    }
}

impl Emit for Builder {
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
