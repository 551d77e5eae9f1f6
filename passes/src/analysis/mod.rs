//! Facts that passes ask for.

mod alias;
mod control_flow;
mod frontiers;
mod induction;
mod natural_loop;
mod range;
mod references;

pub use alias::*;
pub use control_flow::*;
pub(crate) use frontiers::Frontiers;
pub use induction::*;
pub use natural_loop::*;
pub use range::*;
pub use references::*;

/// The item that all of these are, if there is any.
#[inline]
pub(crate) fn unanimous<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|first| items.all(|other| other == *first))
}
