//! The three kinds of transformation, and what they report.

use crate::{Context, Form, ModuleContext, PassError, PassOptions};

/// Transforms one function in place.
///
/// Each thread has its own instance for the length of a batch, so `self` is the place for scratch buffers. Which
/// functions an instance meets depends on timing: nothing that affects the output may be kept from one to the next.
pub trait Pass<M>: Send + 'static {
    /// The form that the pass works on.
    type Form: Form;

    /// Runs on one function.
    fn run(&mut self, unit: &mut Self::Form, cx: &mut Context<'_, M>) -> PassResult;

    /// Reads the options that the pipeline gives, as in `inline{threshold=50}`.
    fn configure(&mut self, _options: &mut PassOptions<'_>) -> Result<(), PassError> {
        Ok(())
    }

    /// Called once on each instance, before its first function.
    fn initialize(&mut self, _shared: &M) -> Result<(), PassError> {
        Ok(())
    }

    /// Checks the pass's own promises after a run, when each pass is verified.
    fn verify(&mut self, _unit: &Self::Form, _cx: &mut Context<'_, M>) -> Result<(), PassError> {
        Ok(())
    }

    /// Called once on each instance, after the batch's last function.
    fn finalize(&mut self, _shared: &M) -> Result<(), PassError> {
        Ok(())
    }
}

/// Turns a function from one form into another. Instances live as those of a [`Pass`] do.
pub trait Conversion<M>: Send + 'static {
    /// The form that it consumes.
    type From: Form;
    /// The form that it makes.
    type To: Form;

    /// Converts one function. The analyses of the old form are there until it returns.
    fn run(&mut self, unit: Self::From, cx: &mut Context<'_, M>) -> Result<Self::To, PassError>;

    /// Whether to convert a function that could do without: the schedule converts back, and has only optional passes
    /// in between. One that is declined skips those, and module passes that need the form are left out. One that is
    /// accepted goes to `run` next.
    fn accepts(&mut self, _unit: &Self::From, _cx: &mut Context<'_, M>) -> bool {
        true
    }

    /// Reads the options that the pipeline gives where it names the conversion.
    fn configure(&mut self, _options: &mut PassOptions<'_>) -> Result<(), PassError> {
        Ok(())
    }
}

/// Transforms the whole program: it may change the shared data, and change, add or remove any unit.
pub trait ModulePass<M>: Send + 'static {
    /// The form that all units are brought into first, or [`AnyForm`](crate::AnyForm) to take them as they are.
    type Form: Form;

    /// Runs on the program.
    fn run(&mut self, module: &mut ModuleContext<'_, M, Self::Form>) -> PassResult;

    /// Reads the options that the pipeline gives.
    fn configure(&mut self, _options: &mut PassOptions<'_>) -> Result<(), PassError> {
        Ok(())
    }

    /// Called before the run.
    fn initialize(&mut self, _shared: &M) -> Result<(), PassError> {
        Ok(())
    }

    /// Checks the pass's own promises after the run, when each pass is verified.
    fn verify(&mut self, _module: &mut ModuleContext<'_, M, Self::Form>) -> Result<(), PassError> {
        Ok(())
    }

    /// Called last.
    fn finalize(&mut self, _shared: &M) -> Result<(), PassError> {
        Ok(())
    }
}

/// What a pass did, or why it could not.
pub type PassResult = Result<Changed, PassError>;

/// What one run of a pass changed, which decides the analyses that are kept.
///
/// The names are those of analyses, or of the *aspects* of a unit that analyses say they
/// [read](crate::Analysis::READS).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Changed {
    /// The unit is as it was. Every analysis is kept.
    Nothing,
    /// Only these aspects changed. Analyses that read other aspects alone are kept.
    Only(&'static [&'static str]),
    /// Anything may have changed, but these analyses and aspects still hold.
    AllBut(&'static [&'static str]),
    /// Anything may have changed. Only what the pass is [declared](crate::Declare) to leave alone is kept.
    Yes,
}

impl From<bool> for Changed {
    fn from(changed: bool) -> Self {
        if changed { Changed::Yes } else { Changed::Nothing }
    }
}
