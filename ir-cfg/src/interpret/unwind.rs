//! Exceptions. The interpreter runs no personality, so it knows only handlers that name no types.

use super::{Datum, Interpreter, Program, Stop};
use crate::{Clause, Handler};

/// The selector of the type whose description is at this address.
pub(super) fn type_id(address: u64) -> u128 {
    u128::from(address % i32::MAX as u64) + 1
}

impl<P: Program> Interpreter<'_, P> {
    /// Ends calls up to the nearest one that stops the exception. Those of the outermost `depth` functions may.
    pub(super) fn unwind(&mut self, exception: u128, depth: usize) -> Result<(), Stop> {
        for index in (0..depth).rev() {
            if let Some(selector) = self.stack[index].handler().map(selector_at).transpose()?.flatten() {
                self.unwind_to(index + 1);
                self.stack[index].catch(exception.into(), Datum::from(selector));
                return Ok(());
            }
        }
        Err(Stop::Uncaught)
    }
}

/// The selector with which any exception stops at a handler, if it does.
fn selector_at(handler: &Handler) -> Result<Option<u128>, Stop> {
    match handler.clauses.first() {
        None => Ok(handler.cleans_up.then_some(0)),
        Some(Clause::Catch(None)) => Ok(Some(type_id(0))),
        Some(filter) if filter.matches_all() => Ok(Some(u32::MAX.into())),
        Some(_) => Err(Stop::Unsupported("only a personality can tell the type of an exception".into())),
    }
}
