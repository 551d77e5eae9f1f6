//! What a registry holds, with the types of passes and forms erased.

use std::any::{Any, TypeId};
use std::sync::Arc;

use crate::analysis::Key;
use crate::declaration::Declaration;
use crate::form::Body;
use crate::instance::{ModuleInstance, UnitInstance};
use crate::supply::Reach;
use crate::{Context, PassError, PassOptions, Program, Registry};

/// A pass, conversion or analysis.
pub(crate) struct Entry<M> {
    pub name: &'static str,
    pub about: &'static str,
    /// The form that it takes, or `None` for any.
    pub form: Option<TypeId>,
    pub kind: Kind<M>,
    pub declaration: Declaration,
    pub reach: Option<Reach<M>>,
}

/// What every run needs to know of its [`Entry`]. A schedule has copies, since the entries are out of the cache by then.
#[derive(Clone, Copy)]
pub(crate) struct Outline {
    pub name: &'static str,
    pub form: Option<TypeId>,
    pub is_analysis: bool,
    pub converts_to: Option<TypeId>,
}

impl<M> Entry<M> {
    pub fn outline(&self) -> Outline {
        let converts_to = if let Kind::Conversion(_, to) = self.kind { Some(to) } else { None };
        Outline { name: self.name, form: self.form, is_analysis: self.kind.key().is_some(), converts_to }
    }
}

impl<M> Clone for Entry<M> {
    fn clone(&self) -> Self {
        let kind = match &self.kind {
            Kind::Pass(make) => Kind::Pass(make.clone()),
            Kind::Conversion(make, to) => Kind::Conversion(make.clone(), *to),
            Kind::ModulePass(make) => Kind::ModulePass(make.clone()),
            Kind::Analysis(key, compute) => Kind::Analysis(*key, *compute),
            Kind::ModuleAnalysis(key, compute) => Kind::ModuleAnalysis(*key, *compute),
        };
        Self { kind, declaration: self.declaration.clone(), reach: self.reach.clone(), ..*self }
    }
}

type Make<T> = Arc<dyn Fn() -> Box<T> + Send + Sync>;
pub(crate) type Compute<M> = fn(&Body, &mut Context<'_, M>);
pub(crate) type ComputeModule<M> = fn(&Registry<M>, &mut Program<M>);

pub(crate) enum Kind<M> {
    Pass(Make<dyn UnitInstance<M>>),
    /// With the form that it makes.
    Conversion(Make<dyn UnitInstance<M>>, TypeId),
    ModulePass(Make<dyn ModuleInstance<M>>),
    Analysis(Key, Compute<M>),
    ModuleAnalysis(Key, ComputeModule<M>),
}

impl<M> Kind<M> {
    pub fn key(&self) -> Option<&Key> {
        match self {
            Kind::Analysis(key, _) | Kind::ModuleAnalysis(key, _) => Some(key),
            _ => None,
        }
    }

    pub fn is_module_level(&self) -> bool {
        matches!(self, Kind::ModulePass(_) | Kind::ModuleAnalysis(..))
    }

    /// Has a throw-away instance read `options`.
    pub fn try_options(&self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        match self {
            Kind::Pass(make) | Kind::Conversion(make, _) => make().configure(options)?,
            Kind::ModulePass(make) => make().configure(options)?,
            Kind::Analysis(..) | Kind::ModuleAnalysis(..) => {}
        }
        options.refuse_unknown()
    }
}

/// A list of parts with their type erased.
pub(crate) trait PartList {
    fn part(&self, index: usize) -> Option<&dyn Any>;
}

impl<P: Any> PartList for Vec<P> {
    fn part(&self, index: usize) -> Option<&dyn Any> {
        self.get(index).map(|part| part as &dyn Any)
    }
}

pub(crate) type Parts<M> = Arc<dyn Fn(&Body, &mut Context<'_, M>) -> Box<dyn PartList> + Send + Sync>;

/// A kind of part of a function, such as a loop, that passes can run on.
pub(crate) struct Level<M> {
    pub name: &'static str,
    pub outer: Option<&'static str>,
    pub form: TypeId,
    pub parts: Parts<M>,
}

#[derive(Clone)]
pub(crate) struct NamedPipeline {
    pub name: &'static str,
    pub about: &'static str,
    pub text: String,
}
