//! What a lambda does that its callers can see.

use crate::analysis::{Aliasing, Location, Object};
use rivus_ir_cfg::{
    Attributes, Dfg, Effects, Flags, Linkage, Passing, Promises, Signature, Symbols, Type, Unwinding, Value,
};
use rivus_ir_rvsdg::{Lambda, NodeKind, Region};
use rivus_pass_manager::{Analysis, Context};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// What every call of a lambda may promise.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Behaviour {
    flags: Flags,
    signature: Arc<Signature>,
    pub(super) never_returns: bool,
}

impl Behaviour {
    /// Writes it on a call. Returns whether the call learned anything.
    pub(super) fn tell(&self, dfg: &mut Dfg, call: Value) -> bool {
        let old = dfg[call];
        let passed = dfg.signature(&old);
        if old.flags.intersects(Flags::MUST_TAIL | Flags::RETURNS_TWICE) || !passed.agrees_with(&self.signature) {
            return false;
        }
        let signature = match (&self.signature.unwinding, &passed.unwinding) {
            (Unwinding::Never, _) | (_, Unwinding::Passes) => self.signature.clone(),
            (_, own) => self.signature.with_unwinding(own.clone()),
        };
        if old.flags.contains(self.flags) && *passed == signature {
            return false;
        }
        dfg.set_signature(call, signature);
        dfg[call].flags |= self.flags;
        true
    }
}

/// Asks for the [`Behaviour`], if there is anything to say.
pub(crate) struct Behave;

impl Analysis<Symbols> for Behave {
    type Form = Lambda;
    type Output = Option<Behaviour>;
    const NAME: &'static str = "behaviour";

    fn compute(lambda: &Lambda, cx: &mut Context<'_, Symbols>) -> Option<Behaviour> {
        // Another object's copy of a mergeable function means the same, but may have been optimised less.
        let declaration = &cx.shared()[lambda.symbol];
        if !matches!(declaration.linkage, Linkage::Internal | Linkage::External) {
            return None;
        }
        let (dfg, aliasing) = (&lambda.dfg, Aliasing::for_callers(lambda, cx.shared()));
        let mut seen = Seen::in_lambda(lambda, &aliasing);

        let mut signature = Signature::clone(&lambda.signature);
        for (&param, abi) in lambda.params.iter().zip(&mut signature.params) {
            if matches!(abi.passing, Passing::ByValue { .. }) {
                // The call reads the struct, and the callee has a copy of its own.
                seen.reads = true;
                seen.written.remove(&param);
            } else if abi.ty == Type::Ptr && !aliasing.is_captured(dfg, param) {
                abi.promises |= Promises::NO_CAPTURE;
                if !seen.writes_untraced && !seen.written.contains(&param) {
                    abi.promises |= Promises::READ_ONLY;
                }
            }
        }
        if !seen.unwinds {
            signature.unwinding = Unwinding::Never;
        }
        let flags = seen.flags(declaration.attributes());
        let never_returns = lambda.regions[Region::BODY].diverges && !seen.returns_by_call;
        let is_news = !flags.is_empty() || signature != *lambda.signature || never_returns;
        is_news.then(|| Behaviour { flags, signature: Arc::new(signature), never_returns })
    }
}

/// What the nodes of a lambda do outside its frame.
#[derive(Default)]
struct Seen {
    reads: bool,
    /// The parameters, and the new objects from calls, that it writes through.
    written: FxHashSet<Value>,
    writes_shared: bool,
    /// Whether a write may be through any parameter.
    writes_untraced: bool,
    may_not_return: bool,
    unwinds: bool,
    /// Whether it makes a guaranteed tail call, by which even a body that diverges returns.
    returns_by_call: bool,
    loops: bool,
}

impl Seen {
    fn in_lambda(lambda: &Lambda, aliasing: &Aliasing<'_>) -> Seen {
        let dfg = &lambda.dfg;
        let mut seen = Seen::default();
        for node in lambda.nodes_within(Region::BODY) {
            match node {
                NodeKind::Simple(value) => {
                    seen.may_not_return |= dfg[value].effects().contains(Effects::OBSERVABLE);
                    seen.unwinds |= dfg.may_unwind(value);
                    seen.returns_by_call |= dfg[value].flags.contains(Flags::MUST_TAIL);
                    aliasing.writes(dfg, &dfg[value], |location| seen.write(location));
                    if !seen.reads {
                        aliasing.reads(dfg, &dfg[value], |location| seen.read(location));
                    }
                }
                NodeKind::Theta(_) => seen.loops = true,
                NodeKind::Gamma(_) => {}
            }
        }
        seen
    }

    fn read(&mut self, location: Location) {
        self.reads |= !location.is_constant() && !matches!(location.object, Object::Slot(_));
    }

    fn write(&mut self, location: Location) {
        match location.object {
            Object::Slot(_) => {}
            Object::Fresh(pointer) | Object::Argument(pointer) => _ = self.written.insert(pointer),
            Object::Symbol(_) | Object::Foreign => self.writes_shared = true,
            Object::Unknown => (self.writes_shared, self.writes_untraced) = (true, true),
        }
    }

    fn flags(&self, attributes: Attributes) -> Flags {
        let returns = !self.may_not_return && (!self.loops || attributes.contains(Attributes::MUST_PROGRESS));
        if self.writes_shared {
            Flags::empty()
        } else if !self.written.is_empty() || !returns {
            Flags::WRITES_ARGUMENTS
        } else if self.reads {
            Flags::READ_ONLY
        } else {
            Flags::READ_NONE
        }
    }
}
