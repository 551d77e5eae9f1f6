//! `--emit html`: one self-contained page that follows functions through every pass.
//!
//! The page is made from the pass manager's snapshots, which are text. The pictures are drawn from that same text, so
//! a value has one name in both, and any form that prints blocks as `b1:` gets a picture.

mod blocks;
mod layout;
mod listing;
mod markup;
mod regions;

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use rivus_ir_cfg::text::Kind;
use rivus_ir_cfg::{Dfg, Op, SourceLoc, put};
use rivus_pass_manager::targets;
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use crate::compiler::Goal;
use crate::report::{BoxedLayer, Fields, listening_to, lock};
use crate::{Compiler, Error, Module};
use markup::escape;

/// Unless functions are named, a module of more instructions than this has only one of them shown.
const MAX_MODULE_SIZE: usize = 1000;
/// A function of more lines than this is not drawn.
const MAX_DRAWN_LINES: usize = 1500;

/// Collects snapshots, by function.
#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<IndexMap<String, Vec<Fields>>>>);

impl<S: Subscriber> Layer<S> for Recorder {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let snapshot = Fields::of(event);
        let mut functions = lock(&self.0);
        functions.entry(snapshot.text("function").to_owned()).or_default().push(snapshot);
    }
}

impl Recorder {
    /// The layer that has to be in the subscriber while [`page`](Self::page) runs.
    pub fn layer(&self) -> BoxedLayer {
        listening_to(&[targets::SNAPSHOT], self.clone())
    }

    /// Compiles `module`, and returns the page.
    pub fn page(&self, compiler: &Compiler, mut module: Module, title: &str) -> Result<String, Error> {
        let mut compiler = compiler.clone();
        compiler.options.run.snapshots = true;
        let functions = mark_origins(&mut module);
        let mut note = "";
        if compiler.options.run.only.is_empty() && functions.values().sum::<usize>() > MAX_MODULE_SIZE {
            let shown = functions.get_key_value("main").or(functions.first());
            compiler.options.run.only.extend(shown.map(|(name, _)| name.clone()));
            note = "The module is large; <code>--only</code> chooses other functions.";
        }
        compiler.run(module.into(), Goal::Object)?;

        let (mut choices, mut sections) = (String::new(), String::new());
        for (name, snapshots) in lock(&self.0).iter() {
            put!(choices, "<option>{}</option>", escape(name));
            put!(sections, "<main>\n{}</main>\n", columns(snapshots));
        }
        Ok(format!(
            include_str!("page.html"),
            title = escape(title),
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            choices = choices,
            note = note,
            sections = sections,
        ))
    }
}

/// Gives a source location to each instruction that has none, since that is how the page knows it again after a pass.
/// Returns the functions' names and sizes.
fn mark_origins(module: &mut Module) -> IndexMap<String, usize> {
    let code: Vec<(_, _, &mut Dfg)> = match module {
        Module::Cfg(it) => it.functions.values_mut().flatten().map(|it| (it.symbol, it.size(), &mut it.dfg)).collect(),
        Module::Rvsdg(it) => it.lambdas.values_mut().flatten().map(|it| (it.symbol, it.size(), &mut it.dfg)).collect(),
    };
    let mut last = code.iter().flat_map(|(.., dfg)| dfg.values().map(|value| dfg[value].loc.0)).max().unwrap_or(0);
    let mut sizes = Vec::new();
    for (symbol, size, dfg) in code {
        // With line information, only the rows of the function's table are locations.
        let has_lines = !dfg.locations.is_empty();
        for value in dfg.values().filter(|_| !has_lines) {
            if dfg[value].loc == SourceLoc::NONE && !dfg[value].op.is_leaf() && dfg[value].op != Op::Param {
                last = last.saturating_add(1);
                dfg[value].loc = SourceLoc(last);
            }
        }
        sizes.push((symbol, size));
    }
    sizes.into_iter().map(|(symbol, size)| (module.symbols()[symbol].name().to_owned(), size)).collect()
}

/// A column for each run that changed the text, and a narrow strip for the runs between them.
fn columns(snapshots: &[Fields]) -> String {
    let mut html = String::new();
    let mut previous = None;
    for runs in snapshots.chunk_by(|first, second| first.text("text").is_empty() && second.text("text").is_empty()) {
        let (pass, form, text) = (runs[0].text("pass"), runs[0].text("form"), runs[0].text("text").trim());
        if text.is_empty() {
            let passes: Vec<_> = runs.iter().map(|run| run.text("pass")).collect();
            put!(html, "<aside>no change: {}</aside>\n", escape(&passes.join(", ")));
            continue;
        }
        let lines: Vec<_> = text.lines().collect();
        let old = previous.replace((form, text)).filter(|&(old_form, _)| old_form == form).map(|(_, old)| old);
        let (listing, summary) = listing::render(&lines, old);
        let picture = match form {
            _ if lines.len() > MAX_DRAWN_LINES => Some("<p>Too large to draw.</p>".to_owned()),
            _ if form == Kind::Rvsdg.name() => Some(regions::draw(&lines)),
            _ => blocks::draw(&lines),
        };
        let picture = picture.map_or(String::new(), |picture| format!("<figure>{picture}</figure>"));
        let (pass, form) = (escape(if pass.is_empty() { "input" } else { pass }), escape(form));
        put!(html, "<section><h2>{pass} <small>{form}{summary}</small></h2>{picture}<pre>{listing}</pre></section>\n");
    }
    html
}
