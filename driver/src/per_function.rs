//! Treats the functions of a module differently: each at its own level, and some left to another compiler.

use std::ffi::c_void;

use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_backend_x64::output::{CompiledFunction, HostSymbols, Jit};
use rivus_ir_cfg::text::Kind;
use rivus_ir_cfg::{Attributes, Linkage, Symbol, SymbolData, SymbolKind, Symbols, Visibility};
use rivus_pass_manager::{Failure, Program};

use crate::compiler::{Compiled, Goal};
use crate::filter::defined_functions;
use crate::stream::Missing;
use crate::{Compiler, Error, Input, Level, Module, Options};

impl Compiler {
    /// Like [`jit`](Self::jit), but where the backend refuses a function, the others are still compiled. `fallback` is told
    /// why, and gives the address of code with the same signature, to which all calls then go. So that it can, no
    /// function is removed or has its parameters changed.
    pub fn jit_with_fallback<'a>(
        &self,
        module: impl Into<Input<'a>>,
        host: &HostSymbols,
        mut fallback: impl FnMut(&SymbolData, &Failure) -> *const c_void,
    ) -> Result<Jit, Error> {
        let (mut compiled, failures) = self.compile_most(module.into().linked_to(host), Goal::Jit)?;
        for (symbol, failure) in &failures {
            let code = fallback(&compiled.symbols[*symbol], failure);
            compiled.functions.push(CompiledFunction::jumping_to(*symbol, code));
        }
        compiled.load(|symbols, functions| Jit::load(symbols, functions, host))
    }

    /// Like [`object`](Self::object), but the functions that the backend refuses are left for another object to define.
    pub fn object_of_the_rest<'a>(&self, module: impl Into<Input<'a>>) -> Result<(Vec<u8>, Vec<Failure>), Error> {
        let (mut compiled, failures) = self.compile_most(module.into(), Goal::Object)?;
        failures.iter().for_each(|&(symbol, _)| leave_undefined(&mut compiled.symbols[symbol]));
        Ok((compiled.object()?, failures.into_iter().map(|(_, failure)| failure).collect()))
    }

    /// Fails only if a failure has kept other functions from being compiled, as one in the mid-end does.
    fn compile_most(&self, mut input: Input<'_>, goal: Goal) -> Result<(Compiled, Vec<(Symbol, Failure)>), Error> {
        let module = &mut input.module;
        // Any function may turn out to need a stand-in, which has the signature that the input gave it.
        let functions: Vec<_> = defined_functions(module.symbols()).collect();
        functions.into_iter().for_each(|symbol| module.symbols_mut()[symbol].keep = true);
        let schedule = self.schedule(module.kind(), goal)?;
        let (mut program, missing) = self.program_for(input, goal)?;
        let failures = match missing.run(&schedule, &mut program, &self.options.run) {
            Ok(_) => Vec::new(),
            Err(error) if program.is_in::<CompiledFunction>() && error.failures.iter().all(|it| it.unit.is_some()) => {
                error.failures
            }
            Err(error) => return Err(error.into()),
        };
        let with_symbol = |failure: Failure| Some((Symbol::new(failure.unit.as_ref()?.0), failure));
        Ok((self.collect(program, goal), failures.into_iter().filter_map(with_symbol).collect()))
    }

    /// The program for this compiler's own level. Functions of other levels have been through their mid-ends, and its
    /// optional passes will skip them.
    pub(crate) fn apply_function_options<'a>(
        &self,
        mut input: Input<'a>,
    ) -> Result<(Program<Symbols>, Missing<'a>), Error> {
        let Options { level: usual, function_levels, compile_only, .. } = &self.options;
        if let Some(filter) = compile_only {
            let module = &mut input.module;
            let (symbols, chosen) = (module.symbols(), filter.select(module.symbols())?);
            let others: Vec<_> = defined_functions(symbols).filter(|it| chosen.binary_search(it).is_err()).collect();
            others.into_iter().for_each(|symbol| leave_undefined(&mut module.symbols_mut()[symbol]));
            chosen.into_iter().for_each(|symbol| module.symbols_mut()[symbol].keep = true);
        }
        if function_levels.is_empty() {
            return Ok((input.missing.program(input.module), input.missing));
        }

        let mut module = self.whole(input)?;
        let mut levels = SecondaryMap::with_default(*usual);
        for (level, filter) in function_levels {
            filter.select(module.symbols())?.into_iter().for_each(|symbol| levels[symbol] = *level);
        }
        let functions: Vec<_> = defined_functions(module.symbols()).collect();
        for &symbol in functions.iter().filter(|&&symbol| levels[symbol] == Level::O0) {
            if let SymbolKind::Function { attributes, .. } = &mut module.symbols_mut()[symbol].kind {
                attributes.insert(Attributes::NO_OPTIMIZE | Attributes::NO_INLINE);
            }
        }
        let only_at = |level: Level, module: Module| {
            let mut program = module.into_program();
            let others = functions.iter().filter(|&&symbol| levels[symbol] != level);
            others.for_each(|symbol| program.skip_optional_passes(symbol.index()));
            program
        };
        let is_needed = |level: &Level| level != usual && functions.iter().any(|&symbol| levels[symbol] == *level);
        for level in [Level::O1, Level::O2].into_iter().filter(is_needed) {
            let (kind, pipeline) = (module.kind(), rivus_passes::pipeline(level as u8).parse()?);
            let mut program = only_at(level, module);
            self.registry.schedule(&pipeline, kind.name(), kind.name())?.run(&mut program, &self.options.run)?;
            module = if kind == Kind::Cfg { Module::cfg_of(program).into() } else { Module::rvsdg_of(program).into() };
        }
        Ok((only_at(*usual, module), Missing::default()))
    }
}

/// Keeps a function's code out of the output, so that references to it go to another object.
fn leave_undefined(function: &mut SymbolData) {
    if function.linkage == Linkage::Internal {
        function.visibility = Visibility::Hidden;
    }
    (function.linkage, function.keep) = (Linkage::AvailableExternally, false);
}
