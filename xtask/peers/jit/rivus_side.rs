//! Rivus through its public API, like Cranelift without its verifier.

use anyhow::{Context, Result};
use rivus::prelude::*;

use crate::Main;
use crate::recipe::{Function, Operator, Recipe, Step, TRIPS, VARIABLES};

pub struct Rivus {
    compiler: Compiler,
    host: HostSymbols,
    loaded: Vec<Jit>,
}

impl Rivus {
    pub fn new() -> Rivus {
        let compiler = Compiler::new(Options { level: Level::O1, ..Options::default() });
        Rivus { compiler, host: HostSymbols::default(), loaded: Vec::new() }
    }

    /// # Safety
    /// The function must have the type `F`.
    unsafe fn keep<F: Copy>(&mut self, jit: Jit, name: &str) -> Result<F> {
        // SAFETY: the caller knows the type.
        let function = unsafe { jit.function(name) }.context("the function is missing");
        self.loaded.push(jit);
        function
    }
}

impl crate::Jit for Rivus {
    fn define(&mut self, recipe: &Recipe) -> Result<Function> {
        let mut module = Module::default();
        let signature = Signature::new(&[Type::I64, Type::I64, Type::Ptr], &[Type::I64]);
        let symbol = module.symbols.declare_function("f", signature)?;
        let mut b = FunctionBuilder::new(&mut module, symbol);
        let variables = std::array::from_fn(|index| b.variable(b.params()[index % 2]));
        build(&mut b, recipe, &variables);
        let result = b.get(variables[0]);
        b.ret(&[result]);
        b.finish_unverified()?;
        let jit = self.compiler.jit(module, &self.host)?;
        // SAFETY: that is the signature above.
        unsafe { self.keep(jit, "f") }
    }

    fn free(&mut self) -> Result<()> {
        self.loaded.clear();
        Ok(())
    }

    fn load(&mut self, module: Module) -> Result<Main> {
        let mut options = Options::default();
        options.run.threads = 1;
        let jit = Compiler::new(options).jit(module, &self.host)?;
        // SAFETY: Brook's programs have C's `main`.
        unsafe { self.keep(jit, "main") }
    }
}

fn build(b: &mut FunctionBuilder<'_>, recipe: &Recipe, variables: &[Variable; VARIABLES]) {
    let op = |operator| [Op::Add, Op::Sub, Op::Mul, Op::Xor][operator as usize];
    let combine = |b: &mut FunctionBuilder<'_>, operator: Operator, target: usize, value| {
        b.update(variables[target], |b, old| b.binary(op(operator), old, value));
    };
    for step in &recipe.0 {
        match *step {
            Step::Combine(operator, target, other) => {
                let value = b.get(variables[other]);
                combine(b, operator, target, value);
            }
            Step::Constant(operator, target, number) => {
                let value = b.int(Type::I64, number);
                combine(b, operator, target, value);
            }
            Step::Load(target, offset) => {
                let value = b.load(Type::I64, b.params()[2], offset, Flags::empty());
                combine(b, Operator::Add, target, value);
            }
            Step::Store(source, offset) => {
                let value = b.get(variables[source]);
                b.store(b.params()[2], offset, value, Flags::empty());
            }
            Step::If(left, right, ref body) => {
                let (left, right, inside, after) =
                    (b.get(variables[left]), b.get(variables[right]), b.block(), b.block());
                let is_less = b.icmp(IntCond::Slt, left, right);
                b.branch(is_less, inside, after);
                b.switch_to(inside);
                build(b, body, variables);
                b.jump(after, &[]);
                b.switch_to(after);
            }
            Step::Loop(ref body) => {
                let (trips, inside, after) = (b.int(Type::I64, TRIPS), b.block(), b.block());
                let counter = b.variable(trips);
                b.jump(inside, &[]);
                b.switch_to(inside);
                build(b, body, variables);
                let left = b.update(counter, |b, old| b.binary_imm(Op::Add, old, -1));
                let goes_on = b.icmp_imm(IntCond::Ne, left, 0);
                b.branch(goes_on, inside, after);
                b.switch_to(after);
            }
        }
    }
}
