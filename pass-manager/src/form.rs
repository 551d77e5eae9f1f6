//! Forms: the IR types that a unit can be held in, and the little that the manager can do with each.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::sync::Arc;

use crate::PassError;

/// A type that can hold a function. Any thread-safe type can, so IR crates need not know of this one.
pub trait Form: Any + Send + Sync {}

impl<T: Any + Send + Sync> Form for T {}

/// The form of a module pass or module analysis that takes the units in whichever form they are.
pub enum AnyForm {}

/// A unit's contents, with the form's type erased.
pub(crate) type Body = dyn Any + Send + Sync;

pub(crate) fn typed<F: Form>(body: &Body) -> &F {
    body.downcast_ref().expect("the schedule puts each unit into the form that its pass needs")
}

pub(crate) fn typed_mut<F: Form>(body: &mut Body) -> &mut F {
    body.downcast_mut().expect("the schedule puts each unit into the form that its pass needs")
}

type Inspect<M, R> = Arc<dyn Fn(&Body, &M, usize) -> R + Send + Sync>;
type Measure = Arc<dyn Fn(&Body) -> usize + Send + Sync>;
type References = Arc<dyn Fn(&Body, &mut Vec<usize>) + Send + Sync>;

/// A registered form.
pub(crate) struct FormEntry<M> {
    pub name: &'static str,
    pub id: TypeId,
    pub print: Option<Inspect<M, String>>,
    pub local_names: &'static [&'static str],
    pub verify: Option<Inspect<M, Result<(), PassError>>>,
    pub size: Option<Measure>,
    pub references: Option<References>,
    pub calls: Option<References>,
}

impl<M> FormEntry<M> {
    pub fn new(name: &'static str, id: TypeId) -> Self {
        Self { name, id, print: None, local_names: &[], verify: None, size: None, references: None, calls: None }
    }
}

impl<M> Clone for FormEntry<M> {
    fn clone(&self) -> Self {
        let Self { print, verify, size, references, calls, .. } = self;
        Self {
            print: print.clone(),
            verify: verify.clone(),
            size: size.clone(),
            references: references.clone(),
            calls: calls.clone(),
            ..*self
        }
    }
}

/// Teaches the manager about the form `F`. Every hook is optional, and a later one replaces an earlier one.
pub struct FormHooks<'r, M, F>(pub(crate) &'r mut FormEntry<M>, pub(crate) PhantomData<F>);

impl<M, F: Form> FormHooks<'_, M, F> {
    /// How to show a unit, given the shared data and the unit's index.
    pub fn print(self, print: impl Fn(&F, &M, usize) -> String + Send + Sync + 'static) -> Self {
        self.0.print = Some(Arc::new(move |body, shared, index| print(typed(body), shared, index)));
        self
    }

    /// The prefixes of the names that printing numbers afresh each time, such as `v` for `v12`. Diffs then show
    /// what changed rather than what was renumbered.
    pub fn local_names(self, prefixes: &'static [&'static str]) -> Self {
        self.0.local_names = prefixes;
        self
    }

    /// How to check a unit, given the shared data and the unit's index.
    pub fn verify(self, verify: impl Fn(&F, &M, usize) -> Result<(), PassError> + Send + Sync + 'static) -> Self {
        self.0.verify = Some(Arc::new(move |body, shared, index| verify(typed(body), shared, index)));
        self
    }

    /// How large a unit is, say in instructions. It feeds the statistics, and lets large units start first.
    pub fn size(self, size: impl Fn(&F) -> usize + Send + Sync + 'static) -> Self {
        self.0.size = Some(Arc::new(move |body| size(typed(body))));
        self
    }

    /// How to append the index of everything that a unit calls or refers to, once for each mention. Indices that
    /// have no unit may be among them. A callees-first batch needs this.
    pub fn references(self, references: impl Fn(&F, &mut Vec<usize>) + Send + Sync + 'static) -> Self {
        self.0.references = Some(Arc::new(move |body, out| references(typed(body), out)));
        self
    }

    /// The same for direct calls alone, which `repeat{by-calls}` watches. Without it, each reference counts as a call.
    pub fn calls(self, calls: impl Fn(&F, &mut Vec<usize>) + Send + Sync + 'static) -> Self {
        self.0.calls = Some(Arc::new(move |body, out| calls(typed(body), out)));
        self
    }
}
