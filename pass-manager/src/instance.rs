//! Passes with their types erased, so that one schedule can hold them all.

use std::marker::PhantomData;

use crate::form::{Body, typed, typed_mut};
use crate::{
    Changed, Context, Conversion, Form, ModuleContext, ModulePass, ModuleView, Pass, PassError, PassOptions,
    PassResult, Program, Registry,
};

/// A function pass or a conversion.
pub(crate) trait UnitInstance<M>: Send {
    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError>;
    fn run(&mut self, body: &mut Box<Body>, cx: &mut Context<'_, M>) -> PassResult;

    fn accepts(&mut self, _body: &Body, _cx: &mut Context<'_, M>) -> bool {
        true
    }

    fn initialize(&mut self, _shared: &M) -> Result<(), PassError> {
        Ok(())
    }

    fn verify(&mut self, _body: &Body, _cx: &mut Context<'_, M>) -> Result<(), PassError> {
        Ok(())
    }

    fn finalize(&mut self, _shared: &M) -> Result<(), PassError> {
        Ok(())
    }
}

pub(crate) struct OfPass<P>(pub P);

impl<M, P: Pass<M>> UnitInstance<M> for OfPass<P> {
    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.0.configure(options)
    }

    fn run(&mut self, body: &mut Box<Body>, cx: &mut Context<'_, M>) -> PassResult {
        self.0.run(typed_mut(&mut **body), cx)
    }

    fn initialize(&mut self, shared: &M) -> Result<(), PassError> {
        self.0.initialize(shared)
    }

    fn verify(&mut self, body: &Body, cx: &mut Context<'_, M>) -> Result<(), PassError> {
        self.0.verify(typed(body), cx)
    }

    fn finalize(&mut self, shared: &M) -> Result<(), PassError> {
        self.0.finalize(shared)
    }
}

pub(crate) struct OfConversion<C>(pub C);

impl<M, C: Conversion<M>> UnitInstance<M> for OfConversion<C> {
    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.0.configure(options)
    }

    fn run(&mut self, body: &mut Box<Body>, cx: &mut Context<'_, M>) -> PassResult {
        let from = std::mem::replace(body, Box::new(())).downcast().map_err(|_| "the unit is in another form")?;
        *body = Box::new(self.0.run(*from, cx)?);
        Ok(Changed::Yes)
    }

    fn accepts(&mut self, body: &Body, cx: &mut Context<'_, M>) -> bool {
        self.0.accepts(typed(body), cx)
    }
}

/// A module pass.
pub(crate) trait ModuleInstance<M> {
    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError>;
    fn initialize(&mut self, shared: &M) -> Result<(), PassError>;
    fn run(&mut self, name: &'static str, registry: &Registry<M>, program: &mut Program<M>) -> PassResult;
    fn verify(&mut self, name: &'static str, registry: &Registry<M>, program: &mut Program<M>)
    -> Result<(), PassError>;
    fn finalize(&mut self, shared: &M) -> Result<(), PassError>;
}

impl<M: 'static, P: ModulePass<M>> ModuleInstance<M> for P {
    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        ModulePass::configure(self, options)
    }

    fn initialize(&mut self, shared: &M) -> Result<(), PassError> {
        ModulePass::initialize(self, shared)
    }

    fn run(&mut self, name: &'static str, registry: &Registry<M>, program: &mut Program<M>) -> PassResult {
        ModulePass::run(self, &mut ModuleContext(ModuleView::new(registry, program, name)))
    }

    fn verify(
        &mut self,
        name: &'static str,
        registry: &Registry<M>,
        program: &mut Program<M>,
    ) -> Result<(), PassError> {
        ModulePass::verify(self, &mut ModuleContext(ModuleView::new(registry, program, name)))
    }

    fn finalize(&mut self, shared: &M) -> Result<(), PassError> {
        ModulePass::finalize(self, shared)
    }
}

/// A plain function in the role of a pass or a conversion. `Forms` says which forms it takes and makes.
pub(crate) struct Plain<R, Forms>(pub R, pub PhantomData<Forms>);

impl<M, F: Form, R> Pass<M> for Plain<R, F>
where
    R: Fn(&mut F, &mut Context<'_, M>) -> PassResult + Send + 'static,
{
    type Form = F;

    fn run(&mut self, unit: &mut F, cx: &mut Context<'_, M>) -> PassResult {
        self.0(unit, cx)
    }
}

impl<M, From: Form, To: Form, R> Conversion<M> for Plain<R, (From, To)>
where
    R: Fn(From, &mut Context<'_, M>) -> Result<To, PassError> + Send + 'static,
{
    type From = From;
    type To = To;

    fn run(&mut self, unit: From, cx: &mut Context<'_, M>) -> Result<To, PassError> {
        self.0(unit, cx)
    }
}

impl<M, F: Form, R> ModulePass<M> for Plain<R, F>
where
    R: Fn(&mut ModuleContext<'_, M, F>) -> PassResult + Send + 'static,
{
    type Form = F;

    fn run(&mut self, module: &mut ModuleContext<'_, M, F>) -> PassResult {
        self.0(module)
    }
}
