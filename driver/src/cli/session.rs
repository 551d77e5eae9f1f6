//! What `run` and `build` do around the compilation itself: options, threads, reports and the wording of failures.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ColorChoice;
use rivus_backend_x64::legalize::Unsupported;
use rivus_ir_cfg::SourceLoc;
use rivus_ir_cfg::text::Kind;
use rivus_pass_manager::{Activity, Failure, RunOptions, split_run};
use tracing::subscriber::{NoSubscriber, with_default};

use super::args::{Compilation, Debugging, Input, Recipe};
use super::crash::{self, Crash};
use super::{Exit, reproducer, write};
use crate::compiler::{Goal, PRINT};
use crate::report::{BoxedLayer, RemarkFilter, Reports, Routing, Wanted, place, say};
use crate::{Compiler, Error, FunctionFilter, Language, Module, Options, Profiling, Registry, Source};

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
    reports: Reports,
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

        // Only Rivus text can be a reproducer, and opening that does not depend on the options.
        let early = input.file.extension().is_none_or(|extension| extension != "c");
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
            warnings.iter().for_each(|warning| say(&format!("warning: {}: {warning}\n", self.source.name())));
            self.look_over(&input.module)?;
            let work = || {
                self.bisect_save.iter().try_for_each(|path| self.save_at_cut(&input.module, path))?;
                work(&self.compiler, input)
            };
            Ok::<_, Error>(crash::guarded(|crash| self.report_crash(crash), work))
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

    fn report_crash(&self, crash: &Crash) {
        let input = reproducer::reread(self);
        let name = |index| Some(input.as_ref().ok()?.symbols().iter().nth(index)?.1.name());
        let (culprit, text) = match crash.activity {
            None => ("Rivus crashed outside any pass".to_owned(), String::new()),
            Some(Activity { pass, unit, task }) => {
                let function = unit.map(|index| name(index).map_or_else(|| format!("#{index}"), str::to_owned));
                let culprit = match task.helper() {
                    None => format!("pass `{pass}`"),
                    Some(helper) if pass.is_empty() => format!("{helper}, before any pass,"),
                    Some(helper) => format!("{helper}, working for pass `{pass}`,"),
                };
                let place = place(function.as_deref().unwrap_or_default());
                (format!("{culprit} crashed on {place}"), self.reports.inputs.of(pass, function.as_deref()))
            }
        };
        say(&format!("error: {}: {culprit} ({})\n", self.source.name(), crash.signal));
        if !text.is_empty() {
            say(&format!("note: the text before that pass was:\n{text}"));
        }
        say(&reproducer::note(input.and_then(|input| reproducer::write_whole(self, &input))));
    }

    pub fn input_error(&self, cause: impl ToString) -> Error {
        Error::Input { file: self.source.name().to_owned(), cause: cause.to_string() }
    }

    fn describe(&self, failures: &[Failure]) -> String {
        let file = self.source.name();
        let line = |failure: &Failure| match (failure.cause.downcast_ref::<Unsupported>(), &failure.unit) {
            (Some(cause), Some((_, function))) => {
                // Only the LLVM reader's locations are lines of the input.
                let has_line = cause.loc != SourceLoc::NONE && self.source.language() == Language::Llvm;
                let line = if has_line { format!(":{}", cause.loc.0) } else { String::new() };
                format!("error: {file}{line}: {cause}, in function `{function}`\n")
            }
            _ => format!("error: {file}: {failure}\n"),
        };
        let mut message: String = failures.iter().map(line).collect();
        if let Some(fault) = failures.iter().find(|failure| !failure.cause.is::<Unsupported>()) {
            message += &reproducer::note(reproducer::write(self, fault));
        }
        message
    }
}

pub fn start_threads(jobs: Option<NonZeroUsize>) -> Result<(), Error> {
    let Some(jobs) = jobs else { return Ok(()) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.get());
    let pool = if jobs.get() == 1 { pool.use_current_thread() } else { pool };
    pool.build_global().map_err(|error| Error::Usage(format!("cannot start {jobs} threads: {error}")))
}

impl Input {
    pub fn open(&self, options: &Options) -> Result<Source, Error> {
        let includes = self.includes.iter().flat_map(|folder| ["-I", folder]);
        let defines = self.defines.iter().flat_map(|definition| ["-D", definition]);
        let standard = self.standard.iter().flat_map(|name| ["--std", name]);
        // C++ has its namespaces only in the full information.
        let is_c = self.file.extension().is_some_and(|extension| extension == "c");
        let lines = self.lines.then_some(if is_c { "-gline-tables-only" } else { "-g" });
        let clang_args: Vec<_> = includes.chain(defines).chain(standard).chain(lines).map(str::to_owned).collect();
        Source::open(&self.file, options, &clang_args)
    }
}

impl Recipe {
    pub fn apply(&self, compiler: &mut Compiler) -> Result<(), Error> {
        let options = &mut compiler.options;
        (options.level, options.cpu, options.passes) = (self.level.unwrap_or_default(), self.cpu, self.passes.clone());
        self.code.apply(options);
        options.run.verify_each = self.verify_each;
        options.run.bisect = self.bisect.map(|limit| limit.try_into().unwrap_or(usize::MAX));
        Ok(self.disable.iter().try_for_each(|pass| compiler.registry.disable(pass))?)
    }

    /// This, with what it leaves open taken from `other`.
    fn or(self, other: Recipe) -> Recipe {
        Recipe {
            level: self.level.or(other.level),
            cpu: self.cpu.or(other.cpu),
            passes: self.passes.or(other.passes),
            disable: [self.disable, other.disable].concat(),
            code: self.code.or(other.code),
            verify_each: self.verify_each || other.verify_each,
            bisect: self.bisect.or(other.bisect),
        }
    }
}

impl Debugging {
    /// Turns the numbers and exclusions of `--only` into names. Gives the source if that has had to be read.
    fn resolve_only(&mut self, input: &Input, recipe: &Recipe) -> Result<Option<Source>, Error> {
        let filter = (!self.only.is_empty()).then(|| self.only.join(",").parse::<FunctionFilter>()).transpose()?;
        let Some(filter) = filter.filter(|filter| !filter.is_plain()) else { return Ok(None) };
        let options = Options { level: recipe.level.unwrap_or_default(), cpu: recipe.cpu, ..Options::default() };
        let source = input.open(&options)?;
        let module = source.parse()?;
        self.only = filter.select(module.symbols())?.into_iter().map(|it| module.symbols()[it].name().into()).collect();
        if self.only.is_empty() {
            return Err(Error::Usage(format!("--only: `{filter}` selects no function of {}", source.name())));
        }
        Ok(Some(source))
    }

    fn apply(self, compiler: &mut Compiler) -> Result<Wanted, Error> {
        let Debugging { print_before, print_after, print_module, print_changed, only, remarks, .. } = self;
        let printed = || print_before.iter().chain(&print_after).map(|run| split_run(run).0);
        printed().filter(|&pass| pass != "all").try_for_each(|pass| compiler.registry.check_name(pass))?;
        let prints_runs = printed().next().is_some();
        if print_module && !prints_runs {
            return Err(Error::Usage("--print-module needs --print-before or --print-after".to_owned()));
        }
        if self.print_dir.is_some() && !prints_runs && !print_changed {
            return Err(Error::Usage("--print-dir needs --print-before, --print-after or --print-changed".to_owned()));
        }

        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let colour = match self.color {
            ColorChoice::Auto => std::io::stderr().is_terminal() && variable("NO_COLOR").is_none(),
            choice => choice == ColorChoice::Always,
        };
        let (inputs, snapshots) = (self.print_on_crash, self.exec_on_change.is_some() || self.dump_json.is_some());
        let wanted = Wanted {
            time: self.time_passes,
            stats: self.stats,
            trace: self.trace,
            trace_min: Duration::from_micros(self.trace_min),
            dump: self.dump_json,
            ir: print_changed || prints_runs,
            crash: self.print_on_crash,
            bisect: false,
            remarks: remarks.is_some() || self.remarks_file.is_some() || self.remarks_hotness.is_some(),
            routing: Routing {
                remarks: RemarkFilter::new(
                    &remarks.unwrap_or_default(),
                    &only,
                    self.remarks_hotness.unwrap_or(0),
                    &compiler.registry,
                )?,
                colour,
                print_dir: self.print_dir,
                remarks_file: self.remarks_file,
                on_change: self.exec_on_change,
            },
            log: variable("RIVUS_LOG"),
        };
        compiler.options.run = RunOptions {
            print_before,
            print_after,
            print_module,
            print_changed,
            inputs,
            snapshots,
            only,
            ..RunOptions::default()
        };
        Ok(wanted)
    }
}
