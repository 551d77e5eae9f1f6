//! What happens around a run only on request: printing, verifying and bisecting.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::context::Environment;
use crate::error::Fault;
use crate::form::Body;
use crate::program::Unit;
use crate::{Changed, Context, Failure, FailureKind, PassError, Program, Registry, RunOptions, diff, targets};

pub(crate) struct Probe<'a> {
    pub options: &'a RunOptions,
    /// Whether `before` and `after` have anything to do.
    pub is_watching: bool,
    optional_runs: AtomicUsize,
}

/// The name of a unit's form and its text, if they will be compared with those after a run.
type Before = Option<(&'static str, String)>;

impl<'a> Probe<'a> {
    pub fn new(options: &'a RunOptions) -> Self {
        let prints = options.print_changed
            || options.snapshots
            || !options.print_before.is_empty()
            || !options.print_after.is_empty();
        Probe { options, is_watching: prints || options.verify_each, optional_runs: 0.into() }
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

    fn shows(&self, function: &str) -> bool {
        self.options.only.is_empty() || self.options.only.iter().any(|name| name == function)
    }

    fn print_if<M: 'static>(&self, passes: &[String], when: &str, body: &Body, cx: &Context<'_, M>) {
        if passes.iter().any(|name| name == cx.pass || name == "all")
            && self.shows(cx.name)
            && let Some((form, text)) = print(body, cx)
        {
            tracing::info!(target: targets::IR, when, pass = cx.pass, function = cx.name, form, text);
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
            if let Err(cause) = self.verify(body, cx) {
                let unit = Some((cx.index, cx.name.to_owned()));
                return failures.push(Failure { pass: "", step: None, unit, kind: FailureKind::InvalidInput, cause });
            }
            if let Some((form, text)) = self.follows(cx.name).then(|| print(body, cx)).flatten() {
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

    fn verify<M: 'static>(&self, body: &Body, cx: &Context<'_, M>) -> Result<(), PassError> {
        match &cx.environment.registry.form_of(body).verify {
            Some(verify) if self.options.verify_each => verify(body, cx.shared(), cx.index),
            _ => Ok(()),
        }
    }

    pub fn before<M: 'static>(&self, body: &Body, cx: &Context<'_, M>) -> Before {
        self.print_if(&self.options.print_before, "before", body, cx);
        self.compares(cx.name).then(|| print(body, cx)).flatten()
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
        self.print_if(&self.options.print_after, "after", body, cx);
        self.verify(body, cx).map_err(Fault::verification)?;
        let after = self.compares(cx.name).then(|| print(body, cx)).flatten();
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
        let mut first_fault = None;
        before.resize(program.units.len(), None);
        for_each_unit(registry, program, pass, 0..before.len(), |body, cx| {
            if let Err(fault) = self.after(body, cx, before[cx.index].take(), changed) {
                first_fault.get_or_insert_with(|| fault.in_function(cx.name));
            }
        });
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

fn print<M: 'static>(body: &Body, cx: &Context<'_, M>) -> Option<(&'static str, String)> {
    let form = cx.environment.registry.form_of(body);
    Some((form.name, form.print.as_ref()?(body, cx.shared(), cx.index)))
}

fn for_each_unit<M>(
    registry: &Registry<M>,
    program: &mut Program<M>,
    pass: &'static str,
    range: Range<usize>,
    mut visit: impl FnMut(&Body, &mut Context<'_, M>),
) {
    let Program { shared, settings, units, cache: module_cache } = program;
    let environment = &Environment { registry, shared, settings, module_cache, probe: None };
    for index in range {
        let Some(Unit { name, body, cache, .. }) = &mut units[index] else { continue };
        let mut cx = Context { environment, pass, index, name, cache, callees: None, part: None, part_removed: false };
        visit(&**body, &mut cx);
    }
}
