//! `rivus build`.

use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use rivus_ir_cfg::Function;
use rivus_ir_cfg::text::Kind;
use rivus_ir_rvsdg::Lambda;
use rivus_pass_manager::{RunError, split_run};

use super::args::{Build, Emit};
use super::session::Session;
use super::{Exit, is_same_file, write, write_object};
use crate::compiler::Goal;
use crate::html::Recorder;
use crate::{Compiler, Error, Module, Registry};

pub fn build(args: Build, registry: Registry) -> Result<(), Exit> {
    let output = destination(&args)?;
    let goal = match args.emit {
        Emit::Obj | Emit::Asm | Emit::Html => Goal::Object,
        Emit::Cfg => Goal::Ir(Kind::Cfg),
        Emit::Rvsdg | Emit::Dot => Goal::Ir(Kind::Rvsdg),
    };
    let recorder = Recorder::default();
    let layer = (args.emit == Emit::Html).then(|| recorder.layer());
    let session = Session::start(args.compilation, registry, goal, layer)?;
    let bytes = session.compile(|compiler, module| {
        if let Some(pass) = &args.stop_after {
            return text_after(pass, compiler, compiler.whole(module)?).map(String::into_bytes);
        }
        if args.keep_going {
            let (object, failures) = compiler.object_of_the_rest(module)?;
            if failures.is_empty() {
                return Ok(object);
            }
            write_object(output.as_deref(), &object)?;
            return Err(RunError { failures }.into());
        }
        Ok(match args.emit {
            // Freeing a large module takes time that the exit does not.
            Emit::Obj => ManuallyDrop::new(compiler.compile(module, goal)?).object()?,
            Emit::Asm => compiler.assembly(module)?.into(),
            Emit::Cfg => rivus_ir_cfg::text::print_module(&compiler.optimize(module)?).into(),
            Emit::Rvsdg => rivus_ir_rvsdg::text::print_module(&compiler.optimize_to_rvsdg(module)?).into(),
            Emit::Dot => dot(&compiler.optimize_to_rvsdg(module)?, &compiler.options.run.only).into(),
            Emit::Html => recorder.page(compiler, compiler.whole(module)?, session.source.name())?.into(),
        })
    })?;
    let save = if args.emit == Emit::Obj && args.stop_after.is_none() { write_object } else { write };
    Ok(save(output.as_deref(), &bytes)?)
}

/// The module after a pass: a `.riv` file if it is in one of the IRs, and otherwise the backend's listings.
fn text_after(name: &str, compiler: &Compiler, module: Module) -> Result<String, Error> {
    let (pass, nth) = split_run(name);
    compiler.registry.check_name(pass)?;
    let schedule = compiler.schedule(module.kind(), Goal::Object)?.up_to(pass, nth.unwrap_or(NonZeroUsize::MIN));
    let schedule = schedule.ok_or_else(|| Error::Usage(format!("--stop-after: `{name}` is not in the schedule")))?;
    let program = compiler.run_schedule(&schedule, module.into(), Goal::Object)?;
    Ok(if program.is_in::<Function>() {
        rivus_ir_cfg::text::print_module(&Module::cfg_of(program))
    } else if program.is_in::<Lambda>() {
        rivus_ir_rvsdg::text::print_module(&Module::rvsdg_of(program))
    } else {
        compiler.registry.print(&program)
    })
}

/// One graph for the whole module, or one for each of the functions that are named.
fn dot(module: &rivus_ir_rvsdg::Module, only: &[String]) -> String {
    if only.is_empty() {
        return rivus_ir_rvsdg::dot::print_module(module);
    }
    let named = only.iter().filter_map(|name| module.lambdas[module.symbols.find(name)?].as_ref());
    named.map(|lambda| rivus_ir_rvsdg::dot::print_lambda(lambda, &module.symbols)).collect()
}

/// The file to write, or `None` for standard output.
fn destination(args: &Build) -> Result<Option<PathBuf>, Error> {
    let input = &args.compilation.input.file;
    match (&args.output, args.emit) {
        (Some(output), _) if is_same_file(output, input) => {
            Err(Error::Usage(format!("{} is both the input and the output", output.display())))
        }
        (None, _) if args.stop_after.is_some() => Ok(None),
        (None, Emit::Obj) if input == Path::new("-") => {
            Err(Error::Usage("an object from standard input needs a name; give -o".to_owned()))
        }
        (None, Emit::Obj) => Ok(input.with_extension("o").file_name().map(PathBuf::from)),
        (output, _) => Ok(output.clone()),
    }
}
