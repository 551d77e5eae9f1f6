//! What a compiler takes: a whole module, or one whose functions are read as the passes get to them.

use cranelift_entity::EntityRef;
use rivus_backend_x64::output::HostSymbols;
use rivus_ir_cfg::text::Kind;
use rivus_ir_cfg::{Attributes, Bodies, Function, LazyModule, Symbol, SymbolData, SymbolKind, Symbols};
use rivus_pass_manager::{PassError, Program, RunError, RunOptions, Schedule, Supply};

use crate::compiler::Goal;
use crate::{Compiler, Error, Module, Source};

/// A module to compile. It is made `from` a module of either IR, or from a [`LazyModule`].
pub struct Input<'a> {
    pub(crate) module: Module,
    pub(crate) missing: Missing<'a>,
}

impl<M: Into<Module>> From<M> for Input<'_> {
    fn from(module: M) -> Self {
        Input { module: module.into(), missing: Missing(None) }
    }
}

impl<'a> From<LazyModule<'a>> for Input<'a> {
    fn from(LazyModule { module, bodies }: LazyModule<'a>) -> Self {
        Input { module: module.into(), missing: Missing(Some(bodies)) }
    }
}

impl Input<'_> {
    /// The module for a JIT with these symbols.
    pub(crate) fn linked_to(self, host: &HostSymbols) -> Self {
        if host.is_only_the_process() { self } else { self.with_unknown_imports() }
    }

    /// The module for a program that may give any name its own meaning, even one of the C library.
    pub(crate) fn with_unknown_imports(mut self) -> Self {
        let symbols = self.module.symbols_mut();
        for symbol in (0..symbols.len()).map(Symbol::new) {
            if let SymbolData { defined: false, kind: SymbolKind::Function { attributes, .. }, .. } =
                &mut symbols[symbol]
            {
                attributes.insert(Attributes::NO_BUILTINS);
            }
        }
        self
    }
}

impl Compiler {
    /// Reads `source` for `work` to compile. If the passes take one function at a time, as at -O0 and -O1, then so does
    /// the front end, and the module's IR is never in memory at once.
    ///
    /// ```
    /// # use rivus::{Compiler, Language, Source};
    /// # let compiler = Compiler::default();
    /// # let source = Source::new("empty", Language::Rivus, "rivus cfg 1");
    /// let object = compiler.with_source(&source, |input| compiler.object(input))?;
    /// # Ok::<(), rivus::Error>(())
    /// ```
    pub fn with_source<T>(
        &self,
        source: &Source,
        work: impl FnOnce(Input<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        source.read(self.streams(Goal::Object), work)?
    }

    /// Whether a function can go all the way to `goal` without the others.
    pub(crate) fn streams(&self, goal: Goal) -> bool {
        self.options.function_levels.is_empty()
            && self.schedule(Kind::Cfg, goal).is_ok_and(|schedule| schedule.streams(&self.options.run))
    }

    /// The module with all its functions.
    pub(crate) fn whole(&self, Input { module, missing }: Input<'_>) -> Result<Module, Error> {
        if missing.0.is_none() {
            return Ok(module);
        }
        let (mut program, cfg) = (missing.program(module), Kind::Cfg.name());
        let options = RunOptions { threads: self.options.run.threads, ..RunOptions::default() };
        missing.run(&*self.registry.cached_schedule("", cfg, cfg)?, &mut program, &options)?;
        Ok(Module::cfg_of(program).into())
    }
}

/// The functions that a module lacks, if any.
#[derive(Clone, Copy, Default)]
pub(crate) struct Missing<'a>(Option<&'a dyn Bodies>);

impl Missing<'_> {
    /// The program of `module`, with a place for each of them.
    pub fn program(self, module: Module) -> Program<Symbols> {
        module.into_program_with(self.0.map(Bodies::functions).unwrap_or_default())
    }

    pub fn run(
        self,
        schedule: &Schedule<Symbols>,
        program: &mut Program<Symbols>,
        options: &RunOptions,
    ) -> Result<bool, RunError> {
        match self.0 {
            Some(bodies) => schedule.run_supplied(program, &Units(bodies), options),
            None => schedule.run(program, options),
        }
    }
}

struct Units<'a>(&'a dyn Bodies);

impl Supply<Symbols> for Units<'_> {
    type Form = Function;

    fn reader(&self) -> impl FnMut(usize) -> Option<Function> + Send {
        let mut read = self.0.reader();
        move |index| read(Symbol::new(index))
    }

    fn finish(&self, symbols: &mut Symbols) -> Result<Vec<(usize, Function)>, PassError> {
        let held_back = self.0.finish(symbols).ok_or("the front end has refused a function")?;
        Ok(held_back.into_iter().map(|function| (function.symbol.index(), function)).collect())
    }
}
