//! Printed IR, remarks and the bisection log as they happen, and the command that runs on each change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use rivus_pass_manager::targets;
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use super::{Fields, RemarkFilter, lock, place, remarks, say};
use crate::Error;
use crate::cli::write;

/// Leaves room for the rest of a file's name.
const LONGEST_STEM: usize = 150;

/// Where the messages go, and which remarks are among them.
#[derive(Default)]
pub struct Routing {
    pub remarks: RemarkFilter,
    pub colour: bool,
    pub print_dir: Option<PathBuf>,
    pub remarks_file: Option<PathBuf>,
    pub on_change: Option<String>,
}

#[derive(Clone)]
pub struct Messages {
    routing: Arc<Routing>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// By the stem of their names: the files written so far.
    files: HashMap<String, usize>,
    remarks: Vec<Fields>,
    /// The first thing that could not be written or started. A layer has no caller to tell.
    failure: Option<Error>,
}

impl Messages {
    pub fn new(routing: Routing) -> Result<Messages, Error> {
        if let Some(folder) = &routing.print_dir {
            std::fs::create_dir_all(folder).map_err(Error::io(folder.display()))?;
        }
        Ok(Messages { routing: Arc::new(routing), state: Arc::default() })
    }

    /// Writes the file of remarks, in an order that does not depend on threads.
    pub fn finish(&self) -> Result<(), Error> {
        let mut state = lock(&self.state);
        if let Some(path) = &self.routing.remarks_file {
            state.remarks.sort_by(|first, second| first.text("function").cmp(second.text("function")));
            let line = |remark: &Fields| format!("{}\n", remarks::record(remark));
            write(Some(path), state.remarks.iter().map(line).collect::<String>().as_bytes())?;
        }
        state.failure.take().map_or(Ok(()), Err)
    }

    fn print(&self, fields: &Fields) -> Result<(), Error> {
        let [when, pass, function, form, text] = ["when", "pass", "function", "form", "text"].map(|it| fields.text(it));
        let moment = match when {
            "start" => "at the start".to_owned(),
            "diff" => format!("changed by {pass}"),
            when => format!("{when} {pass}"),
        };
        let heading = format!("; *** {} {moment} ({form}) ***", place(function));
        let Some(folder) = &self.routing.print_dir else {
            let text = if when == "diff" && self.routing.colour { &coloured(text) } else { text };
            say(&format!("{heading}\n{}\n\n", text.trim()));
            return Ok(());
        };
        let stem = file_name(if function.is_empty() { "module" } else { function });
        let number = *lock(&self.state).files.entry(stem.clone()).and_modify(|files| *files += 1).or_insert(1);
        let name = format!("{stem}.{number:03}.{}.txt", file_name(&moment));
        write(Some(&folder.join(name)), format!("{heading}\n{}\n", text.trim()).as_bytes())
    }

    fn remark(&self, fields: Fields) {
        match &self.routing.remarks_file {
            _ if !self.routing.remarks.accepts(&fields) => {}
            Some(_) => lock(&self.state).remarks.push(fields),
            None => say(&remarks::line(&fields)),
        }
    }

    fn changed(&self, fields: &Fields) -> Result<(), Error> {
        let [pass, function, text] = ["pass", "function", "text"].map(|it| fields.text(it));
        let Some(command) = self.routing.on_change.as_ref().filter(|_| !text.is_empty()) else { return Ok(()) };
        let file = tempfile::NamedTempFile::new().map_err(Error::io(std::env::temp_dir().display()))?;
        std::fs::write(&file, text).map_err(Error::io(file.path().display()))?;
        say(&run(command, file.path(), pass, function).map_err(Error::io("sh"))?);
        Ok(())
    }
}

/// All that `command` says. The names are arguments of the shell, never part of its script.
fn run(command: &str, file: &Path, pass: &str, function: &str) -> std::io::Result<String> {
    let pass = if pass.is_empty() { "start" } else { pass };
    let output = Command::new("sh")
        .args(["-c", command, "sh"])
        .arg(file)
        .args([pass, function])
        .stdin(Stdio::null())
        .output()?;
    let mut said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if !output.status.success() {
        said += &format!("note: after {pass} on {}, the command ended with {}\n", place(function), output.status);
    }
    Ok(said)
}

fn file_name(text: &str) -> String {
    text.chars().take(LONGEST_STEM).map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' }).collect()
}

fn coloured(diff: &str) -> String {
    let line = |line: &str| match line.chars().next() {
        Some('-') => format!("\x1b[31m{line}\x1b[0m\n"),
        Some('+') => format!("\x1b[32m{line}\x1b[0m\n"),
        Some('@') => format!("\x1b[36m{line}\x1b[0m\n"),
        _ => format!("{line}\n"),
    };
    diff.lines().map(line).collect()
}

impl<S: Subscriber> Layer<S> for Messages {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let fields = Fields::of(event);
        let mut done = Ok(());
        match event.metadata().target() {
            targets::IR => done = self.print(&fields),
            targets::SNAPSHOT => done = self.changed(&fields),
            targets::REMARK => self.remark(fields),
            targets::BISECT => {
                let verb = if fields.number("runs") == 1 { "running" } else { "skipping" };
                let (pass, place) = (fields.text("pass"), place(fields.text("function")));
                say(&format!("bisect: {verb} {}: {pass} on {place}\n", fields.number("number")));
            }
            _ => {}
        }
        if let Err(error) = done {
            lock(&self.state).failure.get_or_insert(error);
        }
    }
}
