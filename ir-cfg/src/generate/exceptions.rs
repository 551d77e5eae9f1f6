//! Exceptions. They are forced unwinds, which stop at every handler that cleans up, so C's personality is enough.

use super::body::{Body, SUM};
use super::{ENTRY, Plan};
use crate::{
    Data, Emit, Flags, Function, Handler, IntCond, Op, Signature, Symbol, SymbolData, SymbolKind, Terminator, Type,
    Value,
};

/// The symbols that throwing and catching need.
#[derive(Clone, Copy)]
pub(super) struct Unwinder {
    personality: Symbol,
    throw: Symbol,
    /// What the unwinder asks at each frame, which always lets it go on.
    go_on: Symbol,
    exception: Symbol,
}

impl Plan {
    pub(super) fn add_unwinder(&mut self) -> Unwinder {
        let mut import = |name, params| self.declare(SymbolData::function(name, Signature::new(params, &[Type::I32])));
        let (personality, throw) =
            (import("__gcc_personality_v0", &[]), import("_Unwind_ForcedUnwind", &[Type::Ptr; 3]));
        let signature = Signature::new(&[], &[Type::I32]);
        let go_on =
            self.declare_internal(SymbolKind::Function { signature: signature.clone(), attributes: <_>::default() });
        let mut function = Function::new(go_on, signature);
        function.blocks[crate::Block::ENTRY].terminator =
            Terminator::Return([function.dfg.int(Type::I32, 0)][..].into());
        self.module.define(function);
        let exception = self.declare_internal(SymbolKind::Data(Data { size: 32, ..Data::default() }));
        Unwinder { personality, throw, go_on, exception }
    }
}

impl Body<'_> {
    pub fn is_entry(&self) -> bool {
        self.plan.module.symbols[self.function.symbol].name() == ENTRY
    }

    /// Throws now and then, unless nothing would catch it.
    pub fn throw_statement(&mut self) {
        let Some(unwinder) = self.plan.unwinder.filter(|_| !self.is_entry()) else { return };
        let low_bits = self.binary_imm(Op::And, self.variables[SUM], 3);
        let cond = self.icmp_imm(IntCond::Eq, low_bits, 1);
        self.branch_off(cond, |body| {
            body.store_somewhere(body.variables[SUM]);
            let [throw, exception, go_on] =
                [unwinder.throw, unwinder.exception, unwinder.go_on].map(|it| body.symbol_address(it));
            body.call(
                &Signature::new(&[Type::Ptr; 3], &[Type::I32]),
                &[throw, exception, go_on, exception],
                Flags::empty(),
            );
            body.terminate(Terminator::Unreachable);
        });
    }

    /// Makes a call that catches, or returns false. The entry must catch everything.
    pub fn try_catching_call(&mut self, signature: &Signature, operands: &[Value]) -> bool {
        let Some(Unwinder { personality, .. }) = self.plan.unwinder else { return false };
        if !self.is_entry() && self.plan.rng.bool() {
            return false;
        }
        let handler = Handler { personality, clauses: Vec::new(), cleans_up: true };
        let (results, caught) = self.call_catching(signature, handler.into(), operands, Flags::empty());
        if self.plan.one_in(6) {
            self.observe(caught.unwound);
        }
        let (available, join) = (self.available.clone(), self.open_join());
        self.branch_off(caught.unwound, |body| {
            body.statements();
            if body.is_entry() || body.plan.one_in(3) {
                return body.jump_to(join);
            }
            body.store_somewhere(body.variables[SUM]);
            body.resume_unwinding(caught.exception, caught.selector);
            body.terminate(Terminator::Unreachable);
        });
        results.into_iter().for_each(|result| self.keep(result));
        self.jump_to(join);
        self.close_join();
        self.available = available;
        true
    }
}
