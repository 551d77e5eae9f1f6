//! What a function pass can see besides its own unit.

use std::any::{Any, TypeId};
use std::fmt::Display;
use std::sync::Arc;

use crate::analysis::{Cache, Key, Output, UnitCache};
use crate::declaration::Effects;
use crate::form::{Body, typed};
use crate::module::RecheckModule;
use crate::program::Settings;
use crate::run::{Callees, Probe};
use crate::{Activity, Analysis, Changed, Details, Form, ModuleAnalysis, Registry, Remark, Task, targets};

/// What stays fixed while a batch runs.
pub(crate) struct Environment<'a, M> {
    pub registry: &'a Registry<M>,
    pub shared: &'a M,
    pub settings: &'a Settings,
    pub module_cache: &'a Cache<RecheckModule<M>>,
    /// There is none outside batches.
    pub probe: Option<&'a Probe<'a>>,
}

/// The surroundings of one function, for a pass, conversion or analysis that runs on it.
///
/// References with the lifetime `'a` outlast the borrow of the context, so they can be held while it is used.
pub struct Context<'a, M> {
    pub(crate) environment: &'a Environment<'a, M>,
    pub(crate) pass: &'static str,
    pub(crate) index: usize,
    pub(crate) name: &'a str,
    pub(crate) cache: &'a mut UnitCache<M>,
    pub(crate) callees: Option<&'a Callees<'a, M>>,
    pub(crate) part: Option<&'a dyn Any>,
    pub(crate) part_removed: bool,
}

impl<'a, M: 'static> Context<'a, M> {
    /// The data that all units share.
    pub fn shared(&self) -> &'a M {
        self.environment.shared
    }

    /// The index of this unit.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The name of this unit.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The value of type `T` that the program was [given](crate::Program::set).
    pub fn setting<T: Any>(&self) -> Option<&'a T> {
        self.environment.settings.get()
    }

    /// The result of `A`, from the cache or computed now. `unit` must be the unit that the pass runs on.
    ///
    /// A pass that has changed the unit calls [`invalidate`](Self::invalidate) before it asks.
    pub fn analysis<A: Analysis<M>>(&mut self, unit: &A::Form) -> Arc<A::Output> {
        if let Some(output) = self.cached::<A>() {
            return output;
        }
        let _span = targets::may_be_heard().then(|| targets::enter_analysis(A::NAME, self.name));
        self.cache.begin(Key::of::<M, A>());
        let output =
            self.activity(Task::Analysis(A::NAME)).during(|| self.environment.registry.provider::<A>()(unit, self));
        self.cache.finish(output, recheck::<M, A>)
    }

    /// The result of `A`, only if it is in the cache.
    pub fn cached<A: Analysis<M>>(&mut self) -> Option<Arc<A::Output>> {
        self.cache.fetch(TypeId::of::<A>())
    }

    /// Replaces the result of `A` with one that the pass has kept up to date, and drops what was derived from the old
    /// one. The pass still has to say that it preserves `A`.
    pub fn update<A: Analysis<M>>(&mut self, output: A::Output) {
        self.cache.drop_stale(|key| key.id == TypeId::of::<A>(), |_| false);
        self.cache.begin(Key::of::<M, A>());
        self.cache.finish(output, recheck::<M, A>);
    }

    /// Drops the analyses that the changes so far have made stale. The pass still reports them when it returns.
    pub fn invalidate(&mut self, changed: Changed) {
        self.cache.invalidate(&Effects::default(), changed, &[]);
    }

    /// The result of `A` as it was when this batch began.
    ///
    /// # Panics
    /// Unless the pass [requires it](crate::Declare::requires_module_analysis): a function pass cannot compute it.
    pub fn module_analysis<A: ModuleAnalysis<M>>(&self) -> &'a A::Output {
        let output = self.environment.module_cache.peek(TypeId::of::<A>());
        output.unwrap_or_else(|| panic!("the module analysis `{}` was not declared as required", A::NAME))
    }

    /// In a callees-first batch, the finished unit at `index`, if this unit reaches it through references and it does
    /// not reach this one. The answer does not depend on the number of threads.
    pub fn callee<F: Form>(&self, index: usize) -> Option<&'a F> {
        self.callees?.below(index)?.body.downcast_ref()
    }

    /// Like [`callee`](Self::callee), for a unit that this one refers to directly and that shares a cycle with it.
    ///
    /// Cycles are cut where they enter large units, so the small members of a large component still come first.
    pub fn callee_in_cycle<F: Form>(&self, index: usize) -> Option<&'a F> {
        self.callees?.in_cycle(index)?.body.downcast_ref()
    }

    /// The result of `A` for a unit that [`callee`](Self::callee) or [`callee_in_cycle`](Self::callee_in_cycle) gives.
    ///
    /// # Panics
    /// Unless a pass of the batch [requires it of callees](crate::Declare::requires_of_callees).
    pub fn callee_analysis<A: Analysis<M>>(&self, index: usize) -> Option<&'a A::Output> {
        let callees = self.callees?;
        let callee = callees.below(index).or_else(|| callees.in_cycle(index)).filter(|it| it.body.is::<A::Form>())?;
        let output = callee.cache.peek(TypeId::of::<A>());
        Some(output.unwrap_or_else(|| panic!("the analysis `{}` was not declared as required of callees", A::NAME)))
    }

    /// The loop, region, block or other part that the pass is to work on.
    ///
    /// # Panics
    /// Unless the pass runs [on each](crate::Declare::on_each) part of a level whose parts are of type `P`.
    pub fn part<P: Any>(&self) -> &'a P {
        self.part.and_then(|part| part.downcast_ref()).expect("the pass does not run on parts of this type")
    }

    /// Says that the current part no longer exists, so that the rest of its batch skips it.
    pub fn remove_part(&mut self) {
        self.part_removed = true;
    }

    /// Adds to one of the pass's counters. It costs a load and a branch when nobody listens.
    pub fn count(&self, counter: &'static str, amount: usize) {
        targets::count(counter, amount);
    }

    /// Says what the pass did or why it did not. Pass `format_args!`, which formats only if somebody listens.
    pub fn remark(&self, kind: Remark, message: impl Display) {
        self.remark_with(kind, Details::default(), message);
    }

    /// [`remark`](Self::remark), with details for tools.
    pub fn remark_with(&self, kind: Remark, details: Details<'_>, message: impl Display) {
        if targets::may_be_heard() {
            targets::remark(kind, self.pass, Some(self.name), details, &message);
        }
    }

    pub(crate) fn activity(&self, task: Task) -> Activity {
        Activity { pass: self.pass, unit: Some(self.index), task }
    }

    /// The name of a unit's form and its text, if the form can be printed.
    pub(crate) fn print(&self, body: &Body) -> Option<(&'static str, String)> {
        let form = self.environment.registry.form_of(body);
        let print = form.print.as_ref()?;
        Some((form.name, self.activity(Task::Printer).during(|| print(body, self.shared(), self.index))))
    }
}

fn recheck<M: 'static, A: Analysis<M>>(kept: &Output, body: &Body, cx: &mut Context<'_, M>) -> bool {
    kept.downcast_ref() == Some(&*cx.analysis::<A>(typed(body)))
}
