//! `rivus reduce`.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rivus_ir_cfg::Function;
use rivus_ir_cfg::text::Kind;

use super::args::Reduce;
use super::{Exit, reproducer, write};
use crate::report::say;
use crate::{Error, Module, Options};

pub fn reduce(args: &Reduce) -> Result<(), Exit> {
    let source = args.input.open(&Options::default())?;
    let header = reproducer::header_of(&source)?.unwrap_or_default();
    let input = source.parse()?;
    let kind = input.kind();
    let module = match input {
        Module::Cfg(module) => module,
        Module::Rvsdg(module) => module.into_cfg(),
    };
    // Candidates are in the input's IR, and stay reproducers if it is one.
    let text = |module: &rivus_ir_cfg::Module| match kind {
        Kind::Cfg => header.clone() + &rivus_ir_cfg::text::print_module(module),
        Kind::Rvsdg => header.clone() + &Module::Rvsdg(rivus_ir_rvsdg::Module::from_cfg(module.clone())).print(),
    };

    let folder = tempfile::tempdir().map_err(Error::io(std::env::temp_dir().display()))?;
    let path = folder.path().join("candidate.riv");
    let mut tests = 0;
    let mut test = |module: &rivus_ir_cfg::Module, limit| {
        tests += 1;
        std::fs::write(&path, text(module)).map_err(Error::io(path.display()))?;
        succeeds(&args.test, &path, limit).map_err(Error::io("sh"))
    };

    let given = args.timeout.map(|seconds| Duration::from_secs(seconds.into()));
    let start = Instant::now();
    if !test(&module, given.unwrap_or(Duration::MAX))? {
        let cause = "the test does not succeed on the input itself, which it gets as a .riv file".to_owned();
        return Err(Error::Input { file: source.name().to_owned(), cause }.into());
    }
    let limit = given.unwrap_or(start.elapsed() * 10 + Duration::from_secs(2));
    let before = size(&module);
    let mut last_reported = before;
    let reduced = crate::reduce(module, |candidate| {
        let is_interesting = test(candidate, limit)?;
        if is_interesting && size(candidate) < last_reported / 2 {
            last_reported = size(candidate);
            say(&format!("reduce: {last_reported} instructions\n"));
        }
        Ok::<_, Error>(is_interesting)
    })?;
    say(&format!("reduce: from {before} instructions to {}, in {tests} tests\n", size(&reduced)));
    Ok(write(args.output.as_deref(), text(&reduced).as_bytes())?)
}

fn size(module: &rivus_ir_cfg::Module) -> usize {
    module.functions().map(Function::size).sum()
}

/// Whether `command` succeeds on `file` in time. The file's name is an argument of the shell, never part of its script.
fn succeeds(command: &str, file: &Path, limit: Duration) -> std::io::Result<bool> {
    let words: Vec<_> = command.split(' ').map(|word| if word == "{}" { "\"$1\"" } else { word }).collect();
    let mut script = words.join(" ");
    if !["$1", "${1", "$@"].iter().any(|mention| script.contains(mention)) {
        script = format!("{} \"$1\"", script.trim_end());
    }
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, "sh"]).arg(file).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // What the test leaves in its temporary folder, such as a reproducer for each run, goes with the candidate.
    shell.envs(file.parent().map(|folder| ("TMPDIR", folder)));
    let mut child = shell.process_group(0).spawn()?;

    let (group, (sender, receiver)) = (child.id() as libc::pid_t, mpsc::channel());
    std::thread::spawn(move || sender.send(child.wait()));
    match receiver.recv_timeout(limit) {
        Ok(status) => Ok(status?.success()),
        Err(_) => {
            // SAFETY: `killpg` has no requirements on memory, and the group is the one that was made above.
            unsafe { libc::killpg(group, libc::SIGKILL) };
            Ok(false)
        }
    }
}
