//! Runs passes on a module.

use cranelift_entity::EntityRef;
use rivus_ir_cfg::verify::verify_module;
use rivus_ir_cfg::{Function, Module, Symbols};
use rivus_pass_manager::{Program, Registry, RunOptions, Schedule};

/// A pipeline from CFG to CFG that verifies after each pass.
pub struct Optimizer(pub Schedule<Symbols>);

impl Optimizer {
    pub fn new(pipeline: &str) -> Optimizer {
        let mut registry = Registry::new();
        rivus_passes::register(&mut registry);
        Optimizer(registry.schedule(&pipeline.parse().unwrap(), "cfg", "cfg").unwrap())
    }

    pub fn run(&self, module: &Module) -> Result<Module, String> {
        let mut program = Program::new(module.symbols.clone());
        for function in module.functions() {
            program.insert(function.symbol.index(), module.symbols[function.symbol].name(), function.clone());
        }
        let options = RunOptions { threads: 1, verify_each: true, ..RunOptions::default() };
        self.0.run(&mut program, &options).map_err(|error| error.to_string())?;

        let (symbols, functions) = program.into_parts::<Function>();
        let mut optimized = Module { symbols, ..Module::default() };
        functions.into_iter().for_each(|(_, function)| optimized.define(function));
        verify_module(&optimized).map_err(|error| error.to_string())?;
        Ok(optimized)
    }
}
