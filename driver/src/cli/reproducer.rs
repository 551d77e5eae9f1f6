//! Reproducers: `.riv` files whose first line is a comment with the options that make a pass fail on them.

use std::io::Write;
use std::path::PathBuf;

use clap::Parser;
use rivus_ir_cfg::text::Kind;
use rivus_pass_manager::{Failure, Pipeline, RunOptions};
use tracing::subscriber::{NoSubscriber, with_default};

use super::args::Recipe;
use super::session::Session;
use crate::compiler::Goal;
use crate::{Compiler, Cpu, Error, Language, Module, Source};

const MARK: &str = "; rivus reproducer:";

/// The first line of `source` with its end, if that makes it a reproducer.
pub fn header_of(source: &Source) -> Result<Option<String>, Error> {
    if source.language() != Language::Rivus {
        return Ok(None);
    }
    let text = source.text()?;
    let line = text.split_inclusive(|&byte| byte == b'\n').next().filter(|line| line.starts_with(MARK.as_bytes()));
    Ok(line.map(|line| String::from_utf8_lossy(line).into_owned()))
}

/// The options that `source` records, if it is a reproducer.
pub fn recipe_in(source: &Source) -> Result<Option<Recipe>, Error> {
    let Some(header) = header_of(source)? else { return Ok(None) };
    Recipe::try_parse_from(["rivus"].into_iter().chain(header[MARK.len()..].split_whitespace())).map(Some).map_err(
        |error| {
            let cause = error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned();
            Error::Syntax { file: source.name().to_owned(), line: 1, column: MARK.len() as u32 + 2, cause }
        },
    )
}

/// Writes a reproducer for `failure` into the temporary folder. It holds the module just before the failing pass and
/// that pass alone, if that fails in the same way, and otherwise the input and the whole pipeline.
pub fn write(session: &Session, failure: &Failure) -> Result<PathBuf, Error> {
    let recipe = recipe_of(session)?;
    // The failure has been told of once, and is now going to happen again.
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let text = with_default(NoSubscriber::new(), || {
        let (input, _) = session.read()?;
        Ok::<_, Error>(isolated(session, &recipe, &input, failure).unwrap_or_else(|| text(&recipe, &input)))
    });
    std::panic::set_hook(hook);
    save(&text?)
}

/// Writes a reproducer with the input and the whole pipeline, without running any pass.
pub fn write_whole(session: &Session, input: &Module) -> Result<PathBuf, Error> {
    save(&text(&recipe_of(session)?, input))
}

/// Parses the input again after a crash, which may have left the usual threads and the subscriber stuck.
pub fn reread(session: &Session) -> Result<Module, Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
    let pool = pool.map_err(|error| Error::io("threads")(std::io::Error::other(error)))?;
    with_default(NoSubscriber::new(), || pool.install(|| Ok(session.read()?.0)))
}

/// Tells the user where the reproducer is.
pub fn note(written: Result<PathBuf, Error>) -> String {
    match written {
        Ok(path) => format!("note: to see this again, run: rivus build {}\n", path.display()),
        Err(error) => format!("note: no reproducer could be written: {error}\n"),
    }
}

fn recipe_of(session: &Session) -> Result<Recipe, Error> {
    let mut recipe = session.recipe.clone();
    recipe.code.fix_seed(&session.compiler.options);
    recipe.passes = Some(session.compiler.mid_end()?);
    recipe.cpu = recipe.cpu.or((session.goal == Goal::Jit).then_some(Cpu::Native));
    Ok(recipe)
}

fn save(text: &str) -> Result<PathBuf, Error> {
    let in_temp = || Error::io(std::env::temp_dir().display().to_string());
    let mut file = tempfile::Builder::new().prefix("rivus-reproducer-").suffix(".riv").tempfile().map_err(in_temp())?;
    file.write_all(text.as_bytes()).map_err(in_temp())?;
    Ok(file.keep().map_err(|error| in_temp()(error.error))?.1)
}

fn isolated(session: &Session, recipe: &Recipe, input: &Module, failure: &Failure) -> Option<String> {
    let (before, form, pass) = session.compiler.schedule(input.kind(), session.goal).ok()?.split_at(failure.step?)?;
    let with_passes = |passes: &Pipeline, bisect| {
        let mut compiler: Compiler = session.compiler.clone();
        (compiler.options.passes, compiler.options.cpu) = (Some(passes.clone()), recipe.cpu);
        compiler.options.run =
            RunOptions { threads: 1, verify_each: recipe.verify_each, bisect, ..RunOptions::default() };
        compiler
    };
    let earlier = with_passes(&before, session.compiler.options.run.bisect);
    let module: Module = match [Kind::Cfg, Kind::Rvsdg].into_iter().find(|kind| kind.name() == form)? {
        Kind::Cfg => earlier.optimize(input.clone()).ok()?.into(),
        Kind::Rvsdg => earlier.optimize_to_rvsdg(input.clone()).ok()?.into(),
    };

    let passes = Pipeline { items: vec![pass] };
    let replay = with_passes(&passes, None);
    let text = text(&Recipe { passes: Some(passes), bisect: None, ..recipe.clone() }, &module);
    let reread = Source::new("", Language::Rivus, text.as_str()).parse().ok()?;
    let Err(Error::Passes(again)) = replay.run(reread.into(), Goal::Object) else { return None };
    let signature = |it: &Failure| (it.pass, it.kind, it.unit.as_ref().map(|(_, name)| name.clone()));
    again.failures.iter().any(|other| signature(other) == signature(failure)).then_some(text)
}

fn text(recipe: &Recipe, module: &Module) -> String {
    let Recipe { level, cpu, passes, disable, code, verify_each, bisect } = recipe;
    let options = [
        Some(format!("-O{}", level.unwrap_or_default())),
        cpu.map(|cpu| format!("--cpu={cpu}")),
        passes.as_ref().map(|passes| format!("--passes={passes}")),
        (!disable.is_empty()).then(|| format!("--disable={}", disable.join(","))),
        verify_each.then(|| "--verify-each".to_owned()),
        bisect.map(|limit| format!("--bisect={limit}")),
    ];
    format!(
        "{MARK} {}\n{}",
        options.into_iter().flatten().chain(code.arguments()).collect::<Vec<_>>().join(" "),
        module.print()
    )
}
