//! Units that are read only when a run gets to them.

use crate::form::Body;
use crate::{Form, PassError};

/// Reads the units that a program has been [promised](crate::Program::promise), for
/// [`Schedule::run_supplied`](crate::Schedule::run_supplied). Each is asked for once, in any order and on any thread.
pub trait Supply<M>: Sync {
    /// The form that the units come in.
    type Form: Form;

    /// A reader for one thread. It gives the unit with an index, or `None` to hold it back until [`finish`](Self::finish).
    fn reader(&self) -> impl FnMut(usize) -> Option<Self::Form> + Send;

    /// Called when every unit has been asked for. It gives those that were held back, and may complete the shared data
    /// in ways that make no difference to function passes on the others. An error is the run's only failure.
    fn finish(&self, _shared: &mut M) -> Result<Vec<(usize, Self::Form)>, PassError> {
        Ok(Vec::new())
    }
}

pub(crate) type Reader<'a> = Box<dyn FnMut(usize) -> Option<Box<Body>> + Send + 'a>;

/// A [`Supply`] with its form erased.
pub(crate) trait AnySupply<M>: Sync {
    fn reader(&self) -> Reader<'_>;
    fn finish(&self, shared: &mut M) -> Result<Vec<(usize, Box<Body>)>, PassError>;
}

impl<M: 'static, S: Supply<M>> AnySupply<M> for S {
    fn reader(&self) -> Reader<'_> {
        let mut read = Supply::reader(self);
        Box::new(move |index| Some(Box::new(read(index)?)))
    }

    fn finish(&self, shared: &mut M) -> Result<Vec<(usize, Box<Body>)>, PassError> {
        Ok(Supply::finish(self, shared)?.into_iter().map(|(index, unit)| (index, Box::new(unit) as _)).collect())
    }
}

/// The body of a unit that is elsewhere: not read yet, or gone ahead. Being in no form, it is skipped by function passes.
pub(crate) struct Absent {
    pub size: usize,
    pub references: Vec<usize>,
}

/// What a module pass [keeps](crate::Declare::keeps_what_is_reached).
pub(crate) struct Reach<M> {
    pub roots: fn(&M) -> Vec<usize>,
    pub references: fn(&M, usize, &mut Vec<usize>),
}

impl<M> Clone for Reach<M> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}
