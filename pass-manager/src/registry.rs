//! The forms, passes, analyses, levels and named pipelines that schedules are made from.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::sync::Arc;

use crate::analysis::Key;
use crate::declaration::Declaration;
use crate::entry::{Compute, ComputeModule, Entry, Kind, Level, NamedPipeline, Parts};
use crate::form::{Body, FormEntry, typed};
use crate::instance::{OfConversion, OfPass, Plain};
use crate::program::Unit;
use crate::schedule::Schedules;
use crate::supply::Absent;
use crate::{
    Analysis, AnyForm, Context, Conversion, Declare, Form, FormHooks, ModuleAnalysis, ModuleContext, ModulePass,
    ModuleView, Pass, PassError, PassResult, ScheduleError,
};

/// Everything that a pipeline can name, for programs whose shared data is an `M`.
///
/// Things can be registered in any order. One name can stand for a pass on each of several forms; the scheduler takes
/// the one whose form the unit is in, or else the first.
pub struct Registry<M> {
    pub(crate) forms: Vec<FormEntry<M>>,
    pub(crate) entries: Vec<Entry<M>>,
    pub(crate) levels: Vec<Level<M>>,
    pub(crate) pipelines: Vec<NamedPipeline>,
    pub(crate) verify_shared: fn(&M) -> Result<(), PassError>,
    pub(crate) print_shared: fn(&M) -> String,
    pub(crate) schedules: Schedules<M>,
    providers: Vec<(TypeId, Arc<dyn Any + Send + Sync>)>,
}

type Provider<M, A> = fn(&<A as Analysis<M>>::Form, &mut Context<'_, M>) -> <A as Analysis<M>>::Output;

impl<M: Sync + 'static> Registry<M> {
    /// An empty registry.
    pub fn new() -> Self {
        Self {
            forms: Vec::new(),
            entries: Vec::new(),
            levels: Vec::new(),
            pipelines: Vec::new(),
            verify_shared: |_| Ok(()),
            print_shared: |_| String::new(),
            schedules: Schedules::default(),
            providers: Vec::new(),
        }
    }

    /// Registers `F` as the form `name`, or returns to it if it is registered already.
    ///
    /// # Panics
    /// If `F` has another name, or another form has this one.
    pub fn form<F: Form>(&mut self, name: &'static str) -> FormHooks<'_, M, F> {
        self.forget_schedules();
        let id = TypeId::of::<F>();
        let index = self.forms.iter().position(|form| form.id == id || form.name == name).unwrap_or_else(|| {
            self.forms.push(FormEntry::new(name, id));
            self.forms.len() - 1
        });
        let form = &mut self.forms[index];
        assert!(form.id == id && form.name == name, "the form `{name}` clashes with the form `{}`", form.name);
        FormHooks(form, PhantomData)
    }

    /// Says how to check the shared data after a module pass, when each pass is verified.
    pub fn verify_shared(&mut self, verify: fn(&M) -> Result<(), PassError>) {
        self.forget_schedules();
        self.verify_shared = verify;
    }

    /// Says how to show the shared data at the head of a print of the whole module.
    pub fn print_shared(&mut self, print: fn(&M) -> String) {
        self.forget_schedules();
        self.print_shared = print;
    }

    /// Registers a function pass. `about` is one sentence for listings, and `make` is called once for each thread.
    pub fn pass<P: Pass<M>>(
        &mut self,
        name: &'static str,
        about: &'static str,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Declare<'_, M> {
        self.add::<P::Form>(name, about, Kind::Pass(Arc::new(move || Box::new(OfPass(make())))))
    }

    /// Registers a plain function as a function pass.
    pub fn pass_fn<F: Form>(
        &mut self,
        name: &'static str,
        about: &'static str,
        run: impl Fn(&mut F, &mut Context<'_, M>) -> PassResult + Clone + Send + Sync + 'static,
    ) -> Declare<'_, M> {
        self.pass(name, about, move || Plain(run.clone(), PhantomData::<F>))
    }

    /// Registers a conversion. Of several between the same forms, the scheduler inserts the first.
    pub fn conversion<C: Conversion<M>>(
        &mut self,
        name: &'static str,
        about: &'static str,
        make: impl Fn() -> C + Send + Sync + 'static,
    ) -> Declare<'_, M> {
        let kind = Kind::Conversion(Arc::new(move || Box::new(OfConversion(make()))), TypeId::of::<C::To>());
        self.add::<C::From>(name, about, kind).mandatory()
    }

    /// Registers a plain function as a conversion.
    pub fn conversion_fn<From: Form, To: Form>(
        &mut self,
        name: &'static str,
        about: &'static str,
        run: impl Fn(From, &mut Context<'_, M>) -> Result<To, PassError> + Clone + Send + Sync + 'static,
    ) -> Declare<'_, M> {
        self.conversion(name, about, move || Plain(run.clone(), PhantomData::<(From, To)>))
    }

    /// Registers a module pass. `make` is called once for each run.
    pub fn module_pass<P: ModulePass<M>>(
        &mut self,
        name: &'static str,
        about: &'static str,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Declare<'_, M> {
        self.add::<P::Form>(name, about, Kind::ModulePass(Arc::new(move || Box::new(make()))))
    }

    /// Registers a plain function as a module pass.
    pub fn module_pass_fn<F: Form>(
        &mut self,
        name: &'static str,
        about: &'static str,
        run: impl Fn(&mut ModuleContext<'_, M, F>) -> PassResult + Clone + Send + Sync + 'static,
    ) -> Declare<'_, M> {
        self.module_pass(name, about, move || Plain(run.clone(), PhantomData::<F>))
    }

    /// Makes `A` known by name, to pipelines, declarations and listings. Doing so twice is harmless.
    pub fn analysis<A: Analysis<M>>(&mut self) -> Declare<'_, M> {
        let compute: Compute<M> = |body, cx| drop(cx.analysis::<A>(typed(body)));
        self.add::<A::Form>(A::NAME, "", Kind::Analysis(Key::of::<M, A>(), compute))
    }

    /// Makes `A` known by name, to pipelines, declarations and listings. Doing so twice is harmless.
    pub fn module_analysis<A: ModuleAnalysis<M>>(&mut self) -> Declare<'_, M> {
        let compute: ComputeModule<M> = |registry, program| {
            ModuleView::<M, A::Form>::new(registry, program, A::NAME).module_analysis::<A>();
        };
        self.add::<A::Form>(A::NAME, "", Kind::ModuleAnalysis(Key::of_module::<M, A>(), compute))
    }

    /// Has `compute` answer for `A` from now on, without a change to the passes that use `A`.
    pub fn provide<A: Analysis<M>>(&mut self, compute: Provider<M, A>) {
        self.forget_schedules();
        self.providers.push((TypeId::of::<A>(), Arc::new(compute)));
    }

    /// Registers a level below the function, such as `loop` or `block`. `parts` lists a function's parts in the
    /// order to visit them, once for each batch of passes that run [on each](Declare::on_each) of them.
    pub fn level<F: Form, P: Any>(
        &mut self,
        name: &'static str,
        parts: impl Fn(&F, &mut Context<'_, M>) -> Vec<P> + Send + Sync + 'static,
    ) {
        self.add_level(name, None, parts);
    }

    /// Lets the level `name` nest in the level `outer`. `parts` lists what lies in the [outer part](Context::part).
    pub fn level_within<F: Form, P: Any>(
        &mut self,
        name: &'static str,
        outer: &'static str,
        parts: impl Fn(&F, &mut Context<'_, M>) -> Vec<P> + Send + Sync + 'static,
    ) {
        self.add_level(name, Some(outer), parts);
    }

    /// Gives a name to the pipeline `text`, which other pipelines can then use like a pass.
    pub fn pipeline(&mut self, name: &'static str, about: &'static str, text: impl Into<String>) {
        self.forget_schedules();
        self.pipelines.retain(|old| old.name != name);
        self.pipelines.push(NamedPipeline { name, about, text: text.into() });
    }

    /// Leaves all passes called `name` out of every schedule from now on.
    pub fn disable(&mut self, name: &str) -> Result<(), ScheduleError> {
        self.forget_schedules();
        self.check_name(name)?;
        for entry in self.entries.iter_mut().filter(|entry| entry.name == name) {
            if entry.declaration.mandatory {
                let problem = "is mandatory, so it cannot be disabled".to_owned();
                return Err(ScheduleError::Misuse { name: name.to_owned(), problem });
            }
            entry.declaration.disabled = true;
        }
        Ok(())
    }

    /// Every change to the registry starts with this.
    fn forget_schedules(&mut self) {
        self.schedules = Schedules::default();
    }

    fn add<F: Form>(&mut self, name: &'static str, about: &'static str, kind: Kind<M>) -> Declare<'_, M> {
        self.forget_schedules();
        let form = Some(TypeId::of::<F>()).filter(|&form| form != TypeId::of::<AnyForm>());
        let known = self.entries.iter().position(|entry| entry.name == name && entry.form == form);
        if let Some(entry) = known {
            let (old, new) = (self.entries[entry].kind.key(), kind.key());
            assert!(old.zip(new).is_some_and(|(old, new)| old.id == new.id), "`{name}` is registered twice");
            return Declare { registry: self, entry };
        }
        self.entries.push(Entry { name, about, form, kind, declaration: Declaration::default(), reach: None });
        Declare { entry: self.entries.len() - 1, registry: self }
    }

    fn add_level<F: Form, P: Any>(
        &mut self,
        name: &'static str,
        outer: Option<&'static str>,
        parts: impl Fn(&F, &mut Context<'_, M>) -> Vec<P> + Send + Sync + 'static,
    ) {
        self.forget_schedules();
        let parts: Parts<M> = Arc::new(move |body, cx| Box::new(parts(typed(body), cx)));
        self.levels.push(Level { name, outer, form: TypeId::of::<F>(), parts });
    }
}

impl<M: 'static> Registry<M> {
    pub(crate) fn provider<A: Analysis<M>>(&self) -> Provider<M, A> {
        let latest = self.providers.iter().rfind(|(id, _)| *id == TypeId::of::<A>());
        latest.and_then(|(_, provider)| provider.downcast_ref().copied()).unwrap_or(A::compute)
    }

    pub(crate) fn form_by_id(&self, id: TypeId) -> Option<&FormEntry<M>> {
        self.forms.iter().find(|form| form.id == id)
    }

    pub(crate) fn references_of<'u>(&self, unit: &'u Unit<M>) -> &'u [usize] {
        if let Some(absent) = unit.body.downcast_ref::<Absent>() {
            return &absent.references;
        }
        unit.known.references.get_or_init(|| {
            let (form, mut mentions) = (self.form_of(&*unit.body), Vec::new());
            let Some(references) = &form.references else {
                panic!("the form `{}` has no `references` hook", form.name)
            };
            references(&*unit.body, &mut mentions);
            mentions
        })
    }

    /// Asks the form's hooks now, for those who need the answers later.
    pub(crate) fn survey(&self, unit: &Unit<M>) {
        if self.form_by_id((*unit.body).type_id()).is_some_and(|form| form.references.is_some()) {
            self.references_of(unit);
            self.size_of_unit(unit);
        }
    }

    pub(crate) fn size_of_unit(&self, unit: &Unit<M>) -> usize {
        *unit.known.size.get_or_init(|| self.size_of(&*unit.body))
    }

    pub(crate) fn size_of(&self, body: &Body) -> usize {
        match body.downcast_ref::<Absent>() {
            Some(absent) => absent.size,
            None => self.form_of(body).size.as_ref().map_or(0, |size| size(body)),
        }
    }

    pub(crate) fn form_of(&self, body: &Body) -> &FormEntry<M> {
        self.form_by_id(body.type_id()).expect("a schedule only makes forms that are registered")
    }
}

impl<M: Sync + 'static> Default for Registry<M> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M> Clone for Registry<M> {
    fn clone(&self) -> Self {
        Self {
            forms: self.forms.clone(),
            entries: self.entries.clone(),
            levels: self.levels.iter().map(|level| Level { parts: level.parts.clone(), ..*level }).collect(),
            pipelines: self.pipelines.clone(),
            verify_shared: self.verify_shared,
            print_shared: self.print_shared,
            schedules: Schedules::default(),
            providers: self.providers.clone(),
        }
    }
}
