//! What happens around a run only on request: printing, verifying and bisecting.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::selection::{ModuleText, Selection, UnitText};
use crate::error::Fault;
use crate::form::Body;
use crate::{Changed, Context, Failure, Program, Registry, RunOptions, Task, diff, targets};

pub(crate) struct Probe<'a> {
    pub options: &'a RunOptions,
    /// Whether `before` and `after` have anything to do.
    pub is_watching: bool,
    optional_runs: AtomicUsize,
    print_before: Selection<'a>,
    print_after: Selection<'a>,
    module_text: ModuleText,
    /// Whether the current step's prints are made for the whole module at once, so that its runs make none.
    prints_as_one: AtomicBool,
}

/// The name of a unit's form and its text, if they will be compared with those after a run.
type Before = Option<(&'static str, String)>;

impl<'a> Probe<'a> {
    pub fn new(options: &'a RunOptions) -> Self {
        let prints = options.print_changed
            || options.snapshots
            || options.inputs
            || !options.print_before.is_empty()
            || !options.print_after.is_empty();
        Probe {
            options,
            is_watching: prints || options.verify_each,
            optional_runs: 0.into(),
            print_before: Selection::new("before", &options.print_before),
            print_after: Selection::new("after", &options.print_after),
            module_text: ModuleText::default(),
            prints_as_one: false.into(),
        }
    }

    /// Whether an optional run is to be made.
    #[inline]
    pub fn allows(&self, pass: &str, function: Option<&str>) -> bool {
        self.options.bisect.is_none_or(|limit| self.is_within(limit, pass, function))
    }

    fn is_within(&self, limit: usize, pass: &str, function: Option<&str>) -> bool {
        let number = self.optional_runs.fetch_add(1, Ordering::Relaxed) + 1;
        let runs = number <= limit;
        tracing::info!(target: targets::BISECT, number, runs, pass, function);
        runs
    }

    pub fn shows(&self, function: &str) -> bool {
        self.options.only.is_empty() || self.options.only.iter().any(|name| name == function)
    }

    /// Prints a function, or the module around it, if this run is selected.
    fn print_if<M: 'static>(&self, selection: &Selection<'_>, body: &Body, cx: &Context<'_, M>) {
        if !self.prints_as_one.load(Ordering::Relaxed) && self.selects(selection, cx) {
            self.print_selected(selection.when, Some(cx.name), body, cx);
        }
    }

    fn selects<M>(&self, selection: &Selection<'_>, cx: &Context<'_, M>) -> bool {
        self.shows(cx.name) && selection.count(cx.pass, cx.index)
    }

    fn print_selected<M: 'static>(&self, when: &str, function: Option<&str>, body: &Body, cx: &Context<'_, M>) {
        let Some((form, mut text)) = cx.print(body) else { return };
        if self.options.print_module {
            text = self.module_text.in_form(form, (cx.environment.registry.print_shared)(cx.shared()));
        }
        tracing::info!(target: targets::IR, when, pass = cx.pass, function, form, text);
    }

    /// The same for a module pass: each function, or the module once.
    fn print_all_if<M: 'static>(
        &self,
        selection: &Selection<'_>,
        registry: &Registry<M>,
        program: &mut Program<M>,
        pass: &'static str,
    ) {
        let mut is_printed = false;
        for_each_unit(registry, program, pass, 0..program.units.len(), |body, cx| {
            let function = (!self.options.print_module).then_some(cx.name);
            if self.selects(selection, cx) && (function.is_some() || !std::mem::replace(&mut is_printed, true)) {
                self.print_selected(selection.when, function, body, cx);
            }
        });
    }

    /// Starts a step on all functions whose prints are made at once: a module pass, or a conversion of the module.
    pub fn before_all<M: 'static>(&self, registry: &Registry<M>, program: &mut Program<M>, pass: &'static str) {
        self.print_all_if(&self.print_before, registry, program, pass);
        self.prints_as_one.store(true, Ordering::Relaxed);
    }

    pub fn after_all<M: 'static>(&self, registry: &Registry<M>, program: &mut Program<M>, pass: &'static str) {
        self.prints_as_one.store(false, Ordering::Relaxed);
        self.print_all_if(&self.print_after, registry, program, pass);
    }

    fn remember<M: 'static>(&self, body: &Body, cx: &Context<'_, M>) {
        if self.options.print_module {
            let (form, text) = (cx.environment.registry.form_of(body).name, cx.print(body).unwrap_or_default().1);
            self.module_text.set(cx.index, UnitText { name: cx.name.to_owned(), form, text });
        }
    }

    /// Shows the units as they come in, and removes those that do not verify.
    pub fn start<M: 'static>(
        &self,
        registry: &Registry<M>,
        program: &mut Program<M>,
        units: Range<usize>,
    ) -> Vec<Failure> {
        let mut failures = Vec::new();
        if !self.is_watching {
            return failures;
        }
        for_each_unit(registry, program, "", units, |body, cx| {
            if let Err(fault) = Fault::catch(|| self.verify(body, cx)) {
                return failures.push(fault.of_input().of("", None, Some((cx.index, cx.name))));
            }
            self.remember(body, cx);
            if let Some((form, text)) = self.follows(cx.name).then(|| cx.print(body)).flatten() {
                if self.options.print_changed {
                    tracing::info!(target: targets::IR, when = "start", function = cx.name, form, text);
                }
                self.snapshot(body, cx, Some(&text));
            }
        });
        failures.iter().flat_map(|failure| &failure.unit).for_each(|&(index, _)| program.units[index] = None);
        failures
    }

    /// Whether each change to this function is shown.
    fn follows(&self, function: &str) -> bool {
        (self.options.print_changed || self.options.snapshots) && self.shows(function)
    }

    fn snapshot<M: 'static>(&self, body: &Body, cx: &Context<'_, M>, text: Option<&str>) {
        if self.options.snapshots && self.shows(cx.name) {
            let form = cx.environment.registry.form_of(body).name;
            tracing::info!(target: targets::SNAPSHOT, pass = cx.pass, function = cx.name, form, text);
        }
    }

    fn verify<M: 'static>(&self, body: &Body, cx: &Context<'_, M>) -> Result<(), Fault> {
        match &cx.environment.registry.form_of(body).verify {
            Some(verify) if self.options.verify_each => {
                cx.activity(Task::Verifier).during(|| verify(body, cx.shared(), cx.index)).map_err(Fault::verification)
            }
            _ => Ok(()),
        }
    }

    pub fn before<M: 'static>(&self, body: &Body, cx: &Context<'_, M>) -> Before {
        self.print_if(&self.print_before, body, cx);
        if self.options.inputs
            && self.shows(cx.name)
            && let Some((form, text)) = cx.print(body)
        {
            tracing::info!(target: targets::INPUT, pass = cx.pass, function = cx.name, form, text);
        }
        self.compares(cx.name).then(|| cx.print(body)).flatten()
    }

    fn compares(&self, function: &str) -> bool {
        self.options.verify_each || self.follows(function)
    }

    pub fn after<M: 'static>(
        &self,
        body: &Body,
        cx: &mut Context<'_, M>,
        before: Before,
        changed: Changed,
    ) -> Result<(), Fault> {
        self.remember(body, cx);
        self.print_if(&self.print_after, body, cx);
        self.verify(body, cx)?;
        let after = self.compares(cx.name).then(|| cx.print(body)).flatten();
        let differs = after != before;
        self.snapshot(body, cx, after.as_ref().filter(|_| differs).map(|(_, text)| text.as_str()));
        if let Some((form, new)) = &after
            && differs
            && self.options.print_changed
            && self.shows(cx.name)
        {
            let local_names = cx.environment.registry.form_of(body).local_names;
            let (when, text) = match &before {
                Some((old_form, old)) if old_form == form => ("diff", &diff::unified(old, new, local_names)),
                _ => ("after", new),
            };
            tracing::info!(target: targets::IR, when, pass = cx.pass, function = cx.name, form, text = text.as_str());
        }
        if !self.options.verify_each {
            return Ok(());
        }
        if differs && changed == Changed::Nothing {
            return Err(Fault::verification("it says that it changed nothing, but the function is different"));
        }

        // Fresh results go into an empty cache, so that none is derived from a stale one.
        let kept = std::mem::take(cx.cache);
        let stale = kept.checkable().find(|&(_, output, recheck)| !recheck(output, body, cx)).map(|(name, ..)| name);
        *cx.cache = kept;
        stale.map_or(Ok(()), |name| Err(falsely_preserved(name)))
    }

    /// By unit index, and empty if nobody is watching.
    pub fn before_module<M: 'static>(
        &self,
        registry: &Registry<M>,
        program: &mut Program<M>,
        pass: &'static str,
    ) -> Vec<Before> {
        let mut before = Vec::new();
        if self.is_watching {
            self.before_all(registry, program, pass);
            before.resize(program.units.len(), None);
            for_each_unit(registry, program, pass, 0..before.len(), |body, cx| {
                before[cx.index] = self.before(body, cx)
            });
        }
        before
    }

    pub fn after_module<M: 'static>(
        &self,
        registry: &Registry<M>,
        program: &mut Program<M>,
        pass: &'static str,
        mut before: Vec<Before>,
        changed: Changed,
    ) -> Result<(), Fault> {
        if !self.is_watching {
            return Ok(());
        }
        self.module_text.clear();
        let mut first_fault = None;
        before.resize(program.units.len(), None);
        for_each_unit(registry, program, pass, 0..before.len(), |body, cx| {
            if let Err(fault) = self.after(body, cx, before[cx.index].take(), changed) {
                first_fault.get_or_insert_with(|| fault.in_function(cx.name));
            }
        });
        self.after_all(registry, program, pass);
        first_fault.map_or(Ok(()), Err)?;
        self.check_module_analyses(registry, program)
    }

    pub fn check_module_analyses<M: 'static>(
        &self,
        registry: &Registry<M>,
        program: &mut Program<M>,
    ) -> Result<(), Fault> {
        if !self.options.verify_each {
            return Ok(());
        }
        let kept = std::mem::take(&mut program.cache);
        let stale = kept.checkable().find(|&(_, output, recheck)| !recheck(output, registry, program));
        let stale = stale.map(|(name, ..)| name);
        program.cache = kept;
        stale.map_or(Ok(()), |name| Err(falsely_preserved(name)))
    }
}

fn falsely_preserved(analysis: &str) -> Fault {
    Fault::verification(format!("it says that it preserves the analysis `{analysis}`, but a fresh result differs"))
}

fn for_each_unit<M>(
    registry: &Registry<M>,
    program: &mut Program<M>,
    pass: &'static str,
    range: Range<usize>,
    mut visit: impl FnMut(&Body, &mut Context<'_, M>),
) {
    for index in range {
        program.visit(registry, pass, index, &mut visit);
    }
}
