//! Small functions that read and write one buffer, and the ways to run them.

use rivus_backend_x64::legalize::legalize;
use rivus_backend_x64::output::{HostSymbols, Jit};
use rivus_backend_x64::{Cpu, Settings, compile};
use rivus_ir_cfg::interpret::{Interpreter, Stop};
use rivus_ir_cfg::text::print_function;
use rivus_ir_cfg::verify::verify_function;
use rivus_ir_cfg::{Builder, Function, Module, Signature, Symbol, SymbolData, Terminator, Type, Value, Values};

/// A module of functions that each take the address of a buffer.
#[derive(Default)]
pub struct Probes(pub Module);

/// What a buffer holds before and after a probe runs.
pub struct Trial {
    pub probe: Symbol,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

impl Probes {
    pub fn add(&mut self, build: impl FnOnce(&mut Builder<'_>, Value)) -> Symbol {
        let signature = Signature::new(&[Type::Ptr], &[]);
        let name = format!("probe{}", self.0.symbols.len());
        let symbol = self.0.symbols.declare(SymbolData::function(&name, signature.clone())).unwrap();
        let mut function = Function::new(symbol, signature);
        let buffer = function.params()[0];
        let mut builder = Builder::new(&mut function);
        build(&mut builder, buffer);
        builder.terminate(Terminator::Return(Values::new()));
        self.0.define(function);
        symbol
    }

    pub fn check(&self, trials: &[Trial]) {
        self.interpret(trials);
        let settings = Settings { jit: true, ..Settings::default() };
        self.execute(trials, Settings { cpu: Cpu::native(), ..settings });
        self.execute(trials, Settings { few_registers: true, ..settings });
        self.execute(trials, Settings { optimize: false, ..settings });
    }

    fn execute(&self, trials: &[Trial], settings: Settings) {
        #[repr(align(16))]
        struct Buffer([u8; 1024]);

        let Probes(module) = self;
        let functions =
            module.functions().map(|function| compile(function.clone(), &module.symbols, &settings).unwrap());
        let jit = Jit::load(&module.symbols, &functions.collect::<Vec<_>>(), &HostSymbols::empty()).unwrap();
        let (runner, mut buffer) = (format!("{settings:?}"), Buffer([0; _]));
        for trial in trials {
            let address = jit.address(module.symbols[trial.probe].name()).unwrap();
            // SAFETY: a probe has this signature, and touches only its buffer.
            let probe: extern "C" fn(&mut Buffer) = unsafe { std::mem::transmute(address) };
            buffer.0[..trial.before.len()].copy_from_slice(&trial.before);
            probe(&mut buffer);
            self.compare(&runner, trial, &buffer.0[..trial.after.len()]);
        }
    }

    fn interpret(&self, trials: &[Trial]) {
        let legal = legalized(&self.0);
        let mut interpreter = Interpreter::new(&legal).unwrap();
        let longest = trials.iter().map(|trial| trial.before.len()).max().expect("there is something to check");
        let buffer = interpreter.world.memory.allocate_on_heap(longest as u64).unwrap();
        for trial in trials {
            interpreter.world.memory.write(buffer, &trial.before).unwrap();
            match interpreter.call(trial.probe, &[u128::from(buffer).into()]) {
                // The interpreter lacks most of the run-time routines.
                Err(error) if matches!(error.stop, Stop::Unsupported(_)) => continue,
                result => drop(result.unwrap()),
            }
            let found = interpreter.world.memory.read(buffer, trial.after.len() as u64).unwrap();
            self.compare("the interpreter", trial, found);
        }
    }

    fn compare(&self, runner: &str, trial: &Trial, found: &[u8]) {
        let probe = || print_function(self.0.functions[trial.probe].as_ref().unwrap(), &self.0.symbols);
        assert!(found == trial.after, "in {runner}:\n{}wanted {:02x?}\nfound  {found:02x?}", probe(), trial.after);
    }
}

pub fn legalized(module: &Module) -> Module {
    let mut module = module.clone();
    for function in module.functions.values_mut().flatten() {
        legalize(function).unwrap();
        verify_function(function, &module.symbols).unwrap();
        function.for_each_use(|value| assert!(!matches!(function.dfg.ty(value), Type::I128 | Type::V256)));
    }
    module
}
