//! Puts the level's pipelines together and runs them.

use std::sync::Arc;

use rivus_backend_x64 as backend;
use rivus_backend_x64::output::{
    CompiledFunction, HostSymbols, Jit, Namespace, adopt_object, needs_assembler, write_assembly,
    write_carried_assembly, write_object,
};
use rivus_ir_cfg::Symbols;
use rivus_ir_cfg::text::Kind;
use rivus_pass_manager::{Pipeline, Program, Schedule, targets};

use crate::stream::Missing;
use crate::{Cpu, Error, Input, Level, Module, Options, assembler, phase};

/// The passes that a compiler knows.
pub type Registry = rivus_pass_manager::Registry<Symbols>;

/// The name of the pass that prints a function.
pub(crate) const PRINT: &str = "print";

/// All of Rivus's own forms, passes and pipelines.
pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.verify_shared(|symbols| Ok(rivus_ir_cfg::verify::verify_symbols(symbols)?));
    registry.print_shared(|symbols| {
        rivus_ir_cfg::text::print_module(&rivus_ir_cfg::Module { symbols: symbols.clone(), ..Default::default() })
    });
    rivus_passes::register(&mut registry);
    backend::register(&mut registry);
    registry.printer::<rivus_ir_cfg::Function>(PRINT);
    registry.printer::<rivus_ir_rvsdg::Lambda>(PRINT);
    registry.pipeline("O1", "The mid-end of -O1.", rivus_passes::pipeline(1));
    registry.pipeline("O2", "The mid-end of -O2.", rivus_passes::pipeline(2));
    registry
}

/// Compiles modules. It keeps only its schedules from one to the next, and can be shared between threads.
#[derive(Clone)]
pub struct Compiler {
    /// The passes. One that is added here can be named in [`Options::passes`], or can join the standard pipelines by
    /// [declaring](rivus_pass_manager::Declare::before) what it comes before.
    pub registry: Registry,
    /// The settings.
    pub options: Options,
}

/// -O2, with Rivus's own passes.
impl Default for Compiler {
    fn default() -> Compiler {
        Compiler::new(Options::default())
    }
}

impl Compiler {
    /// A compiler with Rivus's own passes.
    pub fn new(options: Options) -> Compiler {
        Compiler { registry: registry(), options }
    }

    /// Runs the mid-end, and gives the result as control-flow graphs.
    pub fn optimize<'a>(&self, module: impl Into<Input<'a>>) -> Result<rivus_ir_cfg::Module, Error> {
        self.run(module.into(), Goal::Ir(Kind::Cfg)).map(Module::cfg_of)
    }

    /// Runs the mid-end, and gives the result as an RVSDG.
    pub fn optimize_to_rvsdg<'a>(&self, module: impl Into<Input<'a>>) -> Result<rivus_ir_rvsdg::Module, Error> {
        self.run(module.into(), Goal::Ir(Kind::Rvsdg)).map(Module::rvsdg_of)
    }

    /// Compiles to a position-independent ELF object. A module that carries assembly needs the system's assembler.
    pub fn object<'a>(&self, module: impl Into<Input<'a>>) -> Result<Vec<u8>, Error> {
        self.compile(module.into(), Goal::Object)?.object()
    }

    /// Compiles to text for the GNU assembler.
    pub fn assembly<'a>(&self, module: impl Into<Input<'a>>) -> Result<String, Error> {
        let Compiled { symbols, functions, .. } = self.compile(module.into(), Goal::Object)?;
        let _phase = phase("disassemble");
        Ok(write_assembly(&symbols, &functions)?)
    }

    /// Compiles into this process's memory. What the module only declares is looked up in `host`.
    pub fn jit<'a>(&self, module: impl Into<Input<'a>>, host: &HostSymbols) -> Result<Jit, Error> {
        self.compile(module.into().linked_to(host), Goal::Jit)?
            .load(|symbols, functions| Jit::load(symbols, functions, host))
    }

    /// Compiles into a live program, whose other modules it can use and whose weak functions it can redefine.
    pub fn jit_into<'a>(&self, module: impl Into<Input<'a>>, namespace: &Namespace) -> Result<Jit, Error> {
        self.compile(module.into().with_unknown_imports(), Goal::Jit)?
            .load(|symbols, functions| namespace.load(symbols, functions))
    }

    /// Compiles WebAssembly, in the binary or the text form, to run in a sandbox in this process.
    #[cfg(feature = "wasm")]
    pub fn wasm(&self, bytes: &[u8]) -> Result<rivus_frontend_wasm::Module, Error> {
        match self.streams(Goal::Jit) {
            true => rivus_frontend_wasm::stream(bytes, |module| self.load_wasm(module.into()))?,
            false => self.load_wasm(rivus_frontend_wasm::translate(bytes)?.into()),
        }
    }

    /// `module` must be as the translator gave it.
    #[cfg(feature = "wasm")]
    pub(crate) fn load_wasm(&self, module: Input<'_>) -> Result<rivus_frontend_wasm::Module, Error> {
        let object = self.compile(module, Goal::Jit)?.object()?;
        let _phase = phase("load");
        // SAFETY: the object has just been made from a module that is valid.
        Ok(unsafe { rivus_frontend_wasm::Module::from_object(&object) }?)
    }

    /// The optional passes: [`Options::passes`], or else those of the level.
    pub fn mid_end(&self) -> Result<Pipeline, Error> {
        Ok(self.mid_end_text().parse()?)
    }

    fn mid_end_text(&self) -> String {
        self.options
            .passes
            .as_ref()
            .map_or_else(|| rivus_passes::pipeline(self.options.level as u8).into(), Pipeline::to_string)
    }

    pub(crate) fn schedule(&self, from: Kind, goal: Goal) -> Result<Arc<Schedule<Symbols>>, Error> {
        let mut pipeline = self.mid_end_text();
        let to = match goal {
            Goal::Ir(kind) => kind.name(),
            Goal::Object | Goal::Jit => {
                pipeline += if pipeline.is_empty() { "codegen" } else { ",codegen" };
                "code"
            }
        };
        Ok(self.registry.cached_schedule(&pipeline, from.name(), to)?)
    }

    pub(crate) fn compile(&self, module: Input<'_>, goal: Goal) -> Result<Compiled, Error> {
        Ok(self.collect(self.run(module, goal)?, goal))
    }

    /// Takes the code from a program that has been through the backend.
    pub(crate) fn collect(&self, program: Program<Symbols>, goal: Goal) -> Compiled {
        let (mut symbols, functions) = program.into_parts();
        let mut functions: Vec<_> = functions.into_iter().map(|(_, function)| function).collect();
        backend::output::keep_inline_definitions(&mut symbols, &functions);
        self.options.hardening.apply(&mut symbols);
        self.options.own_sections.assign(&mut symbols);
        if goal == Goal::Object {
            backend::output::tabulate_live_values(&mut symbols, &mut functions);
        }
        Compiled { symbols, functions, cpu: self.backend_settings(goal).cpu }
    }

    pub(crate) fn run(&self, input: Input<'_>, goal: Goal) -> Result<Program<Symbols>, Error> {
        self.run_schedule(&*self.schedule(input.module.kind(), goal)?, input, goal)
    }

    pub(crate) fn run_schedule(
        &self,
        schedule: &Schedule<Symbols>,
        input: Input<'_>,
        goal: Goal,
    ) -> Result<Program<Symbols>, Error> {
        let from = input.module.kind();
        let (mut program, missing) = self.program_for(input, goal)?;
        count("functions", || program.indices().count());
        missing.run(schedule, &mut program, &self.options.run)?;

        let skipped_rvsdg = |&index: &usize| from != Kind::Rvsdg && !program.route(index).contains(&Kind::Rvsdg.name());
        count("functions.kept", || program.indices().count());
        count("rvsdg.skipped", || program.indices().filter(skipped_rvsdg).count());
        Ok(program)
    }

    pub(crate) fn program_for<'a>(
        &self,
        input: Input<'a>,
        goal: Goal,
    ) -> Result<(Program<Symbols>, Missing<'a>), Error> {
        let (mut program, missing) = self.apply_function_options(input)?;
        program.set(self.backend_settings(goal));
        Ok((program, missing))
    }

    fn backend_settings(&self, goal: Goal) -> backend::Settings {
        let jit = goal == Goal::Jit;
        let cpu = match self.options.cpu.unwrap_or(if jit { Cpu::Native } else { Cpu::V2 }) {
            Cpu::V2 => backend::Cpu::V2,
            Cpu::V3 => backend::Cpu::V3,
            Cpu::Native => backend::Cpu::native(),
        };
        let Options { level, frame_pointers: frame_pointer, hardening, .. } = self.options;
        // With levels of their own, the functions at -O0 say so themselves.
        let optimize = level != Level::O0 || !self.options.function_levels.is_empty();
        let max_frame = self.options.max_frame.unwrap_or(backend::Settings::MAX_FRAME);
        backend::Settings { cpu, optimize, jit, frame_pointer, max_frame, hardening, ..backend::Settings::default() }
    }
}

fn count(counter: &str, amount: impl FnOnce() -> usize) {
    tracing::debug!(target: targets::COUNTER, counter, amount = amount());
}

/// How far to take a module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Through the mid-end.
    Ir(Kind),
    /// To code for a linker.
    Object,
    /// To code for this process.
    Jit,
}

pub(crate) struct Compiled {
    pub symbols: Symbols,
    pub functions: Vec<CompiledFunction>,
    #[cfg_attr(not(feature = "wasm"), expect(dead_code, reason = "only those objects record it"))]
    cpu: backend::Cpu,
}

impl Compiled {
    pub fn load(
        mut self,
        load: impl FnOnce(&Symbols, &[CompiledFunction]) -> Result<Jit, backend::output::Error>,
    ) -> Result<Jit, Error> {
        if needs_assembler(&self.symbols, &self.functions) {
            let object = assembler::assemble(&write_carried_assembly(&self.symbols, &self.functions)?)?;
            adopt_object(&object, &mut self.symbols, &mut self.functions)?;
        }
        let _phase = phase("load");
        Ok(load(&self.symbols, &self.functions)?)
    }

    pub fn object(&mut self) -> Result<Vec<u8>, Error> {
        let _phase = phase("object");
        #[cfg(feature = "wasm")]
        if rivus_frontend_wasm::is_translated(&self.symbols) {
            return Ok(rivus_frontend_wasm::write_object(&mut self.symbols, &self.functions, self.cpu)?);
        }
        if needs_assembler(&self.symbols, &self.functions) {
            return assembler::object(&mut self.symbols, &mut self.functions);
        }
        Ok(write_object(&self.symbols, &self.functions)?)
    }
}
