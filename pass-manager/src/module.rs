//! What module passes and module analyses work on.

use std::any::{Any, TypeId};
use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use crate::analysis::{Key, Output};
use crate::form::typed;
use crate::{Activity, Analysis, Form, ModuleAnalysis, Program, Registry, Remark, Task, targets};

/// Says whether a kept result equals a fresh one.
pub(crate) type RecheckModule<M> = fn(&Output, &Registry<M>, &mut Program<M>) -> bool;

/// The whole program with its units in the form `F`, to read.
pub struct ModuleView<'a, M, F> {
    registry: &'a Registry<M>,
    program: &'a mut Program<M>,
    pass: &'static str,
    form: PhantomData<F>,
}

impl<'a, M: 'static, F: Form> ModuleView<'a, M, F> {
    pub(crate) fn new(registry: &'a Registry<M>, program: &'a mut Program<M>, pass: &'static str) -> Self {
        Self { registry, program, pass, form: PhantomData }
    }

    /// The data that all units share.
    pub fn shared(&self) -> &M {
        &self.program.shared
    }

    /// The value of type `T` that the program was [given](Program::set).
    pub fn setting<T: Any>(&self) -> Option<&T> {
        self.program.settings.get()
    }

    /// The indices that have a unit, rising.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.program.indices()
    }

    /// The name of the unit at `index`, if there is one.
    pub fn name(&self, index: usize) -> Option<&str> {
        self.program.name(index)
    }

    /// The unit at `index`.
    pub fn unit(&self, index: usize) -> Option<&F> {
        self.program.get(index)
    }

    /// All units with their indices, rising.
    pub fn units(&self) -> impl Iterator<Item = (usize, &F)> {
        self.indices().filter_map(|index| Some((index, self.unit(index)?)))
    }

    /// Appends what the unit at `index` refers to, in whichever form it is. Nothing if there is no unit.
    pub fn references(&self, index: usize, out: &mut Vec<usize>) {
        if let Some(unit) = self.program.unit(index) {
            out.extend(self.registry.references_of(unit));
        }
    }

    /// The result of `A` for the unit at `index` alone, from its cache or computed now.
    pub fn analysis<A: Analysis<M, Form = F>>(&mut self, index: usize) -> Option<Arc<A::Output>> {
        self.program.visit(self.registry, self.pass, index, |body, cx| cx.analysis::<A>(typed(body)))
    }

    /// The result of `A`, from the cache or computed now.
    ///
    /// # Panics
    /// If it has to be computed and the units are not in its form.
    pub fn module_analysis<A: ModuleAnalysis<M>>(&mut self) -> Arc<A::Output> {
        if let Some(output) = self.program.cache.fetch(TypeId::of::<A>()) {
            return output;
        }
        let _span = tracing::info_span!(target: targets::SPAN, "analysis", name = A::NAME).entered();
        assert!(self.program.is_in::<A::Form>(), "the units are not in the form that `{}` reads", A::NAME);
        self.program.cache.begin(Key::of_module::<M, A>());
        let activity = Activity { pass: self.pass, unit: None, task: Task::Analysis(A::NAME) };
        let output = activity.during(|| A::compute(&mut ModuleView::new(self.registry, self.program, self.pass)));
        self.program.cache.finish(output, recheck::<M, A>)
    }

    /// Adds to one of the pass's counters.
    pub fn count(&self, counter: &'static str, amount: usize) {
        targets::count(counter, amount);
    }

    /// Says what the pass did or why it did not. Pass `format_args!`, which formats only if somebody listens.
    pub fn remark(&self, kind: Remark, message: impl Display) {
        targets::remark(kind, self.pass, None, targets::Details::default(), &message);
    }
}

fn recheck<M: 'static, A: ModuleAnalysis<M>>(kept: &Output, registry: &Registry<M>, program: &mut Program<M>) -> bool {
    // A result about an earlier form cannot be computed again.
    !program.is_in::<A::Form>()
        || kept.downcast_ref()
            == Some(&*ModuleView::<M, A::Form>::new(registry, program, A::NAME).module_analysis::<A>())
}

/// The whole program with its units in the form `F`, to read as a [`ModuleView`] and to change.
pub struct ModuleContext<'a, M, F>(pub(crate) ModuleView<'a, M, F>);

impl<M: 'static, F: Form> ModuleContext<'_, M, F> {
    /// The data that all units share.
    pub fn shared_mut(&mut self) -> &mut M {
        &mut self.0.program.shared
    }

    /// The unit at `index`.
    pub fn unit_mut(&mut self, index: usize) -> Option<&mut F> {
        self.0.program.units.get_mut(index)?.as_mut()?.edit()
    }

    /// The shared data, and all units with their indices, rising.
    pub fn parts_mut(&mut self) -> (&mut M, impl Iterator<Item = (usize, &mut F)>) {
        let Program { shared, units, .. } = &mut *self.0.program;
        let units = units.iter_mut().enumerate();
        (shared, units.filter_map(|(index, unit)| Some((index, unit.as_mut()?.edit()?))))
    }

    /// Adds or replaces the unit at `index`. It starts without analyses.
    pub fn insert(&mut self, index: usize, name: &str, unit: F) {
        self.0.program.insert(index, name, unit);
    }

    /// Deletes the unit at `index` with its analyses, and says whether there was one.
    pub fn remove(&mut self, index: usize) -> bool {
        self.0.program.units.get_mut(index).and_then(Option::take).is_some()
    }
}

impl<'a, M, F> Deref for ModuleContext<'a, M, F> {
    type Target = ModuleView<'a, M, F>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<M, F> DerefMut for ModuleContext<'_, M, F> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
