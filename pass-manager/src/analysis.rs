//! Analyses, and the cache that keeps their results until they are stale.

use std::any::{Any, TypeId};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::declaration::Effects;
use crate::form::Body;
use crate::{Changed, Context, Form, ModuleView};

/// Facts about one function, computed when [`Context::analysis`] first asks and kept until a pass makes them stale.
///
/// The implementing type is only a key, so that the result can be a type from another crate.
pub trait Analysis<M>: 'static {
    /// The form that it reads.
    type Form: Form;
    /// The result. When each pass is verified, one that was kept is compared with a fresh one.
    type Output: PartialEq + Send + Sync + 'static;
    /// Its name in pipelines, declarations and reports.
    const NAME: &'static str;
    /// The aspects of the unit that the result depends on, such as `control-flow`. None stands for all of the unit.
    const READS: &'static [&'static str] = &[];
    /// Whether the result holds whatever passes do, so that it is never dropped.
    const IMMUTABLE: bool = false;

    /// Computes the result. It goes stale together with any analysis that it asks `cx` for.
    fn compute(unit: &Self::Form, cx: &mut Context<'_, M>) -> Self::Output;
}

/// Facts about the whole program. Function passes that declare it see it as it was when their batch began.
pub trait ModuleAnalysis<M>: 'static {
    /// The form that all units are brought into first, or [`AnyForm`](crate::AnyForm) to take them as they are.
    type Form: Form;
    /// The result. When each pass is verified, one that was kept is compared with a fresh one.
    type Output: PartialEq + Send + Sync + 'static;
    /// Its name in pipelines, declarations and reports.
    const NAME: &'static str;
    /// The aspects of the program that the result depends on. None stands for all of it.
    const READS: &'static [&'static str] = &[];
    /// Whether the result holds whatever passes do, so that it is never dropped.
    const IMMUTABLE: bool = false;

    /// Computes the result.
    fn compute(module: &mut ModuleView<'_, M, Self::Form>) -> Self::Output;
}

/// What invalidation has to know of an analysis.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub id: TypeId,
    pub name: &'static str,
    pub form: TypeId,
    pub reads: &'static [&'static str],
    pub immutable: bool,
}

impl Key {
    pub fn of<M, A: Analysis<M>>() -> Self {
        Key {
            id: TypeId::of::<A>(),
            name: A::NAME,
            form: TypeId::of::<A::Form>(),
            reads: A::READS,
            immutable: A::IMMUTABLE,
        }
    }

    pub fn of_module<M, A: ModuleAnalysis<M>>() -> Self {
        Key {
            id: TypeId::of::<A>(),
            name: A::NAME,
            form: TypeId::of::<A::Form>(),
            reads: A::READS,
            immutable: A::IMMUTABLE,
        }
    }

    /// Whether a module analysis outlasts the conversion of units into the form `to`. One about another form does,
    /// which lets a pass read what was found out in an earlier form.
    pub fn survives_conversion(&self, to: TypeId) -> bool {
        self.immutable || (self.form != to && self.form != TypeId::of::<crate::AnyForm>())
    }
}

pub(crate) type Output = dyn Any + Send + Sync;

/// Says whether a kept result equals a fresh one.
pub(crate) type Recheck<M> = fn(&Output, &Body, &mut Context<'_, M>) -> bool;
pub(crate) type UnitCache<M> = Cache<Recheck<M>>;

/// The results for one unit or for the module. There are few, so they are searched one by one.
pub(crate) struct Cache<R> {
    /// Each after those that it used.
    entries: Vec<Cached<R>>,
    /// The analyses being computed, outermost first, with what each has used so far.
    computing: Vec<(Key, Uses)>,
}

type Uses = SmallVec<[TypeId; 2]>;

struct Cached<R> {
    key: Key,
    /// `None` once freed. The entry stays, so that what used it still goes stale with it.
    output: Option<Arc<Output>>,
    uses: Uses,
    recheck: R,
}

impl<R> Default for Cache<R> {
    fn default() -> Self {
        Self { entries: Vec::new(), computing: Vec::new() }
    }
}

impl<R: Copy> Cache<R> {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn peek<T: Any>(&self, id: TypeId) -> Option<&T> {
        self.output(id)?.downcast_ref()
    }

    /// Looks a result up on behalf of the analysis that is being computed, if any.
    pub fn fetch<T: Any + Send + Sync>(&mut self, id: TypeId) -> Option<Arc<T>> {
        let output = Arc::clone(self.output(id)?).downcast().ok()?;
        self.note_use(id);
        Some(output)
    }

    fn output(&self, id: TypeId) -> Option<&Arc<Output>> {
        self.entries.iter().find(|entry| entry.key.id == id)?.output.as_ref()
    }

    fn note_use(&mut self, id: TypeId) {
        if let Some((_, uses)) = self.computing.last_mut()
            && !uses.contains(&id)
        {
            uses.push(id);
        }
    }

    pub fn begin(&mut self, key: Key) {
        if let Some(start) = self.computing.iter().position(|(outer, _)| outer.id == key.id) {
            let chain: Vec<_> = self.computing.drain(..).skip(start).map(|(outer, _)| outer.name).collect();
            panic!("dependency cycle: {} -> {}", chain.join(" -> "), key.name);
        }
        self.computing.push((key, Uses::new()));
    }

    pub fn finish<T: Any + Send + Sync>(&mut self, output: T, recheck: R) -> Arc<T> {
        let (key, uses) = self.computing.pop().expect("`begin` comes first");
        self.note_use(key.id);
        let output = Arc::new(output);
        let entry = Cached { key, output: Some(output.clone()), uses, recheck };
        match self.entries.iter_mut().find(|freed| freed.key.id == key.id) {
            Some(freed) => *freed = entry,
            None => self.entries.push(entry),
        }
        output
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.entries.iter().map(|entry| &entry.key)
    }

    /// Drops what a run with these `effects` has made stale, and what it `spoils` besides.
    pub fn invalidate(&mut self, effects: &Effects, changed: Changed, spoils: &[TypeId]) {
        let spoiled = |key: &Key| !effects.keeps(key, changed) || spoils.contains(&key.id);
        self.drop_stale(spoiled, |key| effects.updates(key, changed));
    }

    /// Drops the results that are `spoiled`, and transitively those that used a dropped or an `updated` one.
    pub fn drop_stale(&mut self, spoiled: impl Fn(&Key) -> bool, updated: impl Fn(&Key) -> bool) {
        let mut different = SmallVec::<[TypeId; 8]>::new();
        self.entries.retain(|Cached { key, uses, .. }| {
            let stale = !key.immutable && (spoiled(key) || uses.iter().any(|used| different.contains(used)));
            if stale {
                tracing::trace!(target: crate::targets::CACHE, analysis = key.name, "invalidated");
            }
            if stale || updated(key) {
                different.push(key.id);
            }
            !stale
        });
    }

    /// Releases a result that has had its last user.
    pub fn free(&mut self, id: TypeId) {
        if let Some(entry) = self.entries.iter_mut().find(|entry| entry.key.id == id)
            && entry.output.take().is_some()
        {
            tracing::trace!(target: crate::targets::CACHE, analysis = entry.key.name, "freed");
        }
    }

    /// Drops all but the immutable results.
    pub fn clear(&mut self) {
        self.entries.retain(|entry| entry.key.immutable);
        self.computing.clear();
    }

    /// The results that a pass could have spoiled, each with the way to check it.
    pub fn checkable(&self) -> impl Iterator<Item = (&'static str, &Output, R)> {
        let mutable = self.entries.iter().filter(|entry| !entry.key.immutable);
        mutable.filter_map(|entry| Some((entry.key.name, entry.output.as_deref()?, entry.recheck)))
    }
}
