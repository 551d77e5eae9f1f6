//! What happens when an exception comes out of a call.
//!
//! A call that catches is an ordinary call with three more results, which say whether it ended by an exception and by
//! which. An ordinary test of the last one leads to the handler's code. So every pass sees both ways on, and none needs
//! to know of them. The backend removes that test again.

use crate::{AbiParam, Signature, Symbol, Type};
use std::sync::Arc;

/// What a call does with an exception, or whether one can leave a function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unwinding {
    /// It passes on to the caller.
    #[default]
    Passes,
    /// There is none. Breaking this promise is undefined behaviour.
    Never,
    /// Only for calls: one that the handler asks for ends the call. Its last results are those of [`Caught`].
    Stops(Arc<Handler>),
}

/// Which exceptions stop at a call, as the unwinder of the Itanium C++ ABI reads it.
///
/// Inlining may let others stop there too, so code must [`resume`](crate::Op::Resume) one whose selector it does not
/// know.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Handler {
    /// The function that compares an exception with the clauses. The handlers of one function share it.
    pub personality: Symbol,
    /// The first that matches gives the selector.
    pub clauses: Vec<Clause>,
    /// Whether one that matches no clause also stops here, on its way to a handler further out, with selector 0.
    pub cleans_up: bool,
}

/// One kind of exception. A type is named by the symbol that describes it to the personality.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    /// This type, or any. The selector is its [`typeid`](crate::Op::TypeId).
    Catch(Option<Symbol>),
    /// Any but these types. The selector is negative.
    Filter(Box<[Symbol]>),
}

impl Handler {
    /// The handler of a call that has been inlined at one with the handler `outer`.
    #[must_use]
    pub fn within(&self, outer: &Handler) -> Handler {
        let mut clauses = self.clauses.clone();
        for clause in &outer.clauses {
            if !clauses.iter().any(|earlier| earlier == clause || earlier.matches_all()) {
                clauses.push(clause.clone());
            }
        }
        Handler { personality: outer.personality, clauses, cleans_up: self.cleans_up || outer.cleans_up }
    }

    /// The personality and the types.
    pub fn references(&self) -> impl Iterator<Item = Symbol> {
        self.clauses.iter().flat_map(Clause::types).copied().chain([self.personality])
    }
}

impl Clause {
    /// Whether no exception gets past it.
    pub fn matches_all(&self) -> bool {
        self.types().is_empty()
    }

    /// The types that it names.
    pub fn types(&self) -> &[Symbol] {
        match self {
            Clause::Catch(ty) => ty.as_slice(),
            Clause::Filter(types) => types,
        }
    }
}

/// The last three results of a call that catches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caught<T> {
    /// The unwinder's record of the exception, or poison if there is none.
    pub exception: T,
    /// Which clause it matched, or poison.
    pub selector: T,
    /// Whether there is one. If so, the call's other results are poison.
    pub unwound: T,
}

impl Caught<Type> {
    /// Their types.
    pub const TYPES: [Type; 3] = [Type::Ptr, Type::I32, Type::Bool];
}

impl<T: Copy> Caught<T> {
    /// Parts the results of a call that catches into the callee's and these.
    pub fn split(results: &[T]) -> (&[T], Caught<T>) {
        let (own, &[exception, selector, unwound]) = results.split_last_chunk().expect("the call catches");
        (own, Caught { exception, selector, unwound })
    }
}

impl Signature {
    /// The handler, if it is the signature of a call that catches.
    #[inline]
    pub fn handler(&self) -> Option<&Arc<Handler>> {
        match &self.unwinding {
            Unwinding::Stops(handler) => Some(handler),
            Unwinding::Passes | Unwinding::Never => None,
        }
    }

    /// The results but those of [`Caught`].
    #[inline]
    pub fn returned(&self) -> &[AbiParam] {
        let caught = if self.handler().is_some() { Caught::TYPES.len() } else { 0 };
        &self.results[..self.results.len().saturating_sub(caught)]
    }

    /// Changes what happens to exceptions, and adds or removes the results of [`Caught`] to match.
    pub fn set_unwinding(&mut self, unwinding: Unwinding) {
        self.results.truncate(self.returned().len());
        self.unwinding = unwinding;
        if self.handler().is_some() {
            self.results.extend(Caught::TYPES.map(AbiParam::from));
        }
    }

    /// A copy on which [`Signature::set_unwinding`] has been called.
    #[must_use]
    pub fn with_unwinding(&self, unwinding: Unwinding) -> Arc<Signature> {
        let mut copy = self.clone();
        copy.set_unwinding(unwinding);
        Arc::new(copy)
    }
}
