//! What a schedule runs on.

use std::any::{Any, TypeId};
use std::sync::OnceLock;

use smallvec::SmallVec;

use crate::analysis::{Cache, UnitCache};
use crate::context::Environment;
use crate::form::Body;
use crate::module::RecheckModule;
use crate::supply::Absent;
use crate::{AnyForm, Context, Form, Registry};

/// Shared data, settings, and a unit for each defined function. Units are numbered densely, and may leave gaps.
pub struct Program<M> {
    /// What all units share, such as a symbol table. Only module passes can change it.
    pub shared: M,
    pub(crate) settings: Settings,
    pub(crate) units: Vec<Option<Unit<M>>>,
    pub(crate) cache: Cache<RecheckModule<M>>,
}

pub(crate) struct Unit<M> {
    pub name: Box<str>,
    pub body: Box<Body>,
    pub cache: UnitCache<M>,
    pub known: Known,
    pub optimize: bool,
    pub route: SmallVec<[&'static str; 4]>,
}

/// What the form's hooks have said of a body since it could last change. Each answer takes a walk over the body.
#[derive(Default)]
pub(crate) struct Known {
    pub references: OnceLock<Vec<usize>>,
    pub size: OnceLock<usize>,
}

impl<M> Unit<M> {
    pub fn new(name: &str, body: impl Form) -> Self {
        Unit {
            name: name.into(),
            body: Box::new(body),
            cache: Cache::default(),
            known: Known::default(),
            optimize: true,
            route: SmallVec::new(),
        }
    }

    pub fn is_absent(&self) -> bool {
        self.body.is::<Absent>()
    }

    /// The body, if it is in the form `F`, for a module pass to change.
    pub fn edit<F: Form>(&mut self) -> Option<&mut F> {
        self.known = Known::default();
        self.body.downcast_mut()
    }
}

#[derive(Default)]
pub(crate) struct Settings(Vec<Box<dyn Any + Send + Sync>>);

impl Settings {
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().find_map(|setting| setting.downcast_ref())
    }
}

impl<M> Program<M> {
    /// A program without units.
    pub fn new(shared: M) -> Self {
        Self { shared, settings: Settings::default(), units: Vec::new(), cache: Cache::default() }
    }

    /// Adds or replaces the unit at `index`. Messages and filters know it by `name`.
    pub fn insert<F: Form>(&mut self, index: usize, name: &str, unit: F) {
        if self.units.len() <= index {
            self.units.resize_with(index + 1, || None);
        }
        self.units[index] = Some(Unit::new(name, unit));
    }

    /// Like [`insert`](Self::insert), for a unit that a [`Supply`](crate::Supply) will read. Its `size` is a guess
    /// at the number of its instructions, which decides how early it is read and with how many others.
    pub fn promise(&mut self, index: usize, name: &str, size: usize) {
        self.insert(index, name, Absent { size, references: Vec::new() });
    }

    /// Gives passes an immutable value, such as the target's features, which they find by its type.
    pub fn set<T: Any + Send + Sync>(&mut self, setting: T) {
        self.settings.0.retain(|old| !old.is::<T>());
        self.settings.0.push(Box::new(setting));
    }

    /// Keeps optional function passes away from the unit at `index`.
    pub fn skip_optional_passes(&mut self, index: usize) {
        if let Some(Some(unit)) = self.units.get_mut(index) {
            unit.optimize = false;
        }
    }

    /// The indices that have a unit, rising.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.units.iter().enumerate().filter_map(|(index, unit)| unit.as_ref().map(|_| index))
    }

    /// The name of the unit at `index`.
    pub fn name(&self, index: usize) -> Option<&str> {
        Some(&self.unit(index)?.name)
    }

    /// The unit at `index`, if there is one and it is in the form `F`.
    pub fn get<F: Form>(&self, index: usize) -> Option<&F> {
        self.unit(index)?.body.downcast_ref()
    }

    /// Removes and returns the unit at `index`, if there is one and it is in the form `F`.
    pub fn take<F: Form>(&mut self, index: usize) -> Option<F> {
        let unit = self.units.get_mut(index)?.take_if(|unit| unit.body.is::<F>())?;
        unit.body.downcast().ok().map(|body| *body)
    }

    /// The shared data, and the units that are in the form `F` with their indices, rising.
    pub fn into_parts<F: Form>(mut self) -> (M, Vec<(usize, F)>) {
        let mut units = Vec::with_capacity(self.indices().count());
        units.extend((0..self.units.len()).filter_map(|index| Some((index, self.take(index)?))));
        (self.shared, units)
    }

    /// The names of the forms that the unit at `index` has been converted to, in order.
    pub fn route(&self, index: usize) -> &[&'static str] {
        self.unit(index).map_or(&[], |unit| &unit.route)
    }

    /// Whether all units are in the form `F`.
    pub fn is_in<F: Form>(&self) -> bool {
        TypeId::of::<F>() == TypeId::of::<AnyForm>() || self.has_form(TypeId::of::<F>())
    }

    /// Calls `visit` on the unit at `index` outside any batch, on behalf of `pass`.
    pub(crate) fn visit<R>(
        &mut self,
        registry: &Registry<M>,
        pass: &'static str,
        index: usize,
        visit: impl FnOnce(&Body, &mut Context<'_, M>) -> R,
    ) -> Option<R> {
        let Program { shared, settings, units, cache: module_cache } = self;
        let Unit { name, body, cache, .. } = units.get_mut(index)?.as_mut()?;
        let environment = &Environment { registry, shared, settings, module_cache, probe: None };
        let mut cx = Context { environment, pass, index, name, cache, callees: None, part: None, part_removed: false };
        Some(visit(&**body, &mut cx))
    }

    pub(crate) fn has_form(&self, form: TypeId) -> bool {
        self.units.iter().flatten().all(|unit| (*unit.body).type_id() == form)
    }

    pub(crate) fn unit(&self, index: usize) -> Option<&Unit<M>> {
        self.units.get(index)?.as_ref()
    }
}
