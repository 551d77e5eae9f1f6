//! One compilation by `run` or `build`, from the parsed options to the reports.

use std::path::{Path, PathBuf};

use rivus_ir_cfg::text::Kind;
use rivus_pass_manager::RunOptions;
use tracing::subscriber::{NoSubscriber, with_default};

use super::args::{Compilation, Recipe};
use super::{Exit, crash, reproducer, start_threads, write};
use crate::compiler::{Goal, PRINT};
use crate::report::{BoxedLayer, Reports, say, warn};
use crate::{Compiler, Error, Language, Module, Options, Profiling, Registry, Source};

/// Fewer bytes than this compile in less time than it takes to start threads for them.
const SMALL_INPUT: u64 = 16 << 10;

pub struct Session {
    pub compiler: Compiler,
    pub source: Source,
    pub goal: Goal,
    pub recipe: Recipe,
    profiling: Option<Profiling>,
    explains: bool,
    bisect_save: Option<PathBuf>,
    pub reports: Reports,
}

impl Session {
    /// Checks the usage before it does any work. `layer` joins the subscriber.
    pub fn start(
        args: Compilation,
        registry: Registry,
        goal: Goal,
        layer: Option<BoxedLayer>,
    ) -> Result<Session, Error> {
        let Compilation { input, jobs, profile_generate, profile_use, mut recipe, mut debugging } = args;
        start_threads(jobs)?;
        let opened = debugging.resolve_only(&input, &recipe)?;
        let mut compiler = Compiler { registry, options: Options::default() };
        let (explains, bisect_save) = (debugging.explain_schedule, debugging.bisect_save.clone());
        let mut wanted = debugging.apply(&mut compiler)?;
        recipe.apply(&mut compiler)?;
        if recipe.passes.is_some() {
            compiler.schedule(Kind::Cfg, goal)?;
        }

        // A reproducer's options are needed before the reports start, but those are to cover the run of clang.
        let early = !crate::input::is_for_clang(&input.file);
        let source = opened.map(Ok).or_else(|| early.then(|| input.open(&compiler.options))).transpose()?;
        if let Some(recorded) = source.as_ref().map(reproducer::recipe_in).transpose()?.flatten() {
            recipe = recipe.or(recorded);
            recipe.apply(&mut compiler)?;
        }
        wanted.ir |= recipe.passes.as_ref().is_some_and(|passes| passes.contains(PRINT));
        wanted.bisect = recipe.bisect.is_some();
        let reports = Reports::start(wanted, &compiler.registry, layer)?;
        let source = source.map_or_else(|| input.open(&compiler.options), Ok)?;
        if jobs.is_none() && source.size().is_some_and(|size| size < SMALL_INPUT) {
            compiler.options.run.threads = 1;
        }
        if profile_generate && source.language() == Language::Wasm {
            let cause =
                "unsupported: --profile-generate for WebAssembly, whose sandbox cannot write the profile".into();
            return Err(Error::Input { file: source.name().to_owned(), cause });
        }
        let generating = profile_generate.then(|| Profiling::Generate(Profiling::DEFAULT_FILE.into()));
        let profiling = profile_use.as_deref().map(Profiling::read).transpose()?.or(generating);
        Ok(Session { compiler, source, goal, recipe, profiling, explains, bisect_save, reports })
    }

    /// The module that the passes get, and the warnings about it.
    pub fn read(&self) -> Result<(Module, Vec<String>), Error> {
        self.prepare(self.source.parse()?)
    }

    fn prepare(&self, module: Module) -> Result<(Module, Vec<String>), Error> {
        match &self.profiling {
            Some(profiling) => profiling.prepare(module),
            None => Ok((module, Vec::new())),
        }
    }

    /// Parses the input, has `work` compile it, and prints the reports.
    pub fn compile<T>(&self, work: impl FnOnce(&Compiler, crate::Input<'_>) -> Result<T, Error>) -> Result<T, Exit> {
        let lazily = self.profiling.is_none() && self.bisect_save.is_none() && self.compiler.streams(self.goal);
        let result = self.source.read(lazily, |mut input| {
            let warnings;
            (input.module, warnings) = self.prepare(input.module)?;
            warnings.iter().for_each(|warning| warn(self.source.name(), warning));
            self.look_over(&input.module)?;
            let work = || {
                self.bisect_save.iter().try_for_each(|path| self.save_at_cut(&input.module, path))?;
                work(&self.compiler, input)
            };
            Ok::<_, Error>(crash::guarded(&|crash| self.report_crash(crash), work))
        })??;
        let reported = self.reports.finish();
        match result {
            Ok(result) => Ok(reported.map(|()| result)?),
            Err(Error::Passes(error)) => Err(Exit { status: 1, message: self.describe(&error.failures) }),
            Err(Error::Output(cause)) => Err(self.input_error(cause).into()),
            Err(error @ (Error::Tool { .. } | Error::Wasm(_))) => Err(self.input_error(error).into()),
            Err(error) => Err(error.into()),
        }
    }

    /// Checks `--only`, and explains the schedule.
    fn look_over(&self, module: &Module) -> Result<(), Error> {
        let is_function = |name: &str| module.symbols().find(name).is_some_and(|it| module.symbols()[it].defined);
        if let Some(name) = self.compiler.options.run.only.iter().find(|name| !is_function(name)) {
            return Err(Error::Usage(format!("--only: {} does not define `{name}`", self.source.name())));
        }
        if self.explains {
            let mid_end = self.compiler.schedule(module.kind(), Goal::Ir(Kind::Cfg))?.to_pipeline();
            let schedule = self.compiler.schedule(module.kind(), self.goal)?.explain();
            say(&format!("{schedule}\nThe mid-end in full: --passes '{mid_end}'\n"));
        }
        Ok(())
    }

    /// With all optional runs after the cut skipped, what leaves the mid-end is what the last one left.
    fn save_at_cut(&self, module: &Module, path: &Path) -> Result<(), Error> {
        let mut quiet = self.compiler.clone();
        quiet.options.run = RunOptions { bisect: quiet.options.run.bisect, ..RunOptions::default() };
        let module = with_default(NoSubscriber::new(), || quiet.optimize(module.clone()))?;
        write(Some(path), Module::Cfg(module).print().as_bytes())
    }

    pub fn input_error(&self, cause: impl ToString) -> Error {
        Error::Input { file: self.source.name().to_owned(), cause: cause.to_string() }
    }
}
