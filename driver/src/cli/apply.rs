//! What the parsed options mean for the compiler, its threads and the reports.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::time::Duration;

use clap::ColorChoice;
use rivus_pass_manager::{RunOptions, split_run};

use super::args::{Debugging, Input, Recipe};
use crate::report::{RemarkFilter, Routing, Wanted};
use crate::{Compiler, Error, FunctionFilter, Options, Source};

/// Sizes the global pool, if a size is given. It can be called once.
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
    pub fn or(self, other: Recipe) -> Recipe {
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
    pub fn resolve_only(&mut self, input: &Input, recipe: &Recipe) -> Result<Option<Source>, Error> {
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

    /// Sets the options of the compiler's runs, and says what is to be reported of them.
    pub fn apply(self, compiler: &mut Compiler) -> Result<Wanted, Error> {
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
