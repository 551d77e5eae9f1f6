//! Calls to functions.

pub mod abi;
mod library;
mod variadic;

use super::values::one;
use super::{Translator, require_same};
use crate::error::{Result, refuse};
use crate::records::{Cast, Instruction, Opcode, Operand, Param, Traits, Val};
use abi::{lower_signature, refuse_own_convention, refuse_zmm};
use cranelift_entity::EntityRef;
use library::Library;
use rivus_ir_cfg::{
    AbiParam, Attributes, Caught, Emit, Flags, Handler, Linkage, Op, Passing, Signature, Symbol, SymbolKind, Type,
    Unwinding, Value, Values,
};
use std::sync::Arc;

impl Translator<'_> {
    #[inline]
    pub fn call_instruction(
        &mut self,
        call: &Instruction,
        operands: &[Operand],
        traits: Traits,
        passings: u32,
    ) -> Result<Values> {
        match operands[0].value {
            Val::Intrinsic(index) => self.intrinsic(&self.globals.intrinsics[index as usize], call.ty, &operands[1..]),
            Val::Assembly(index) => {
                let (assembly, passings) =
                    (&self.body.assemblies[index as usize], &self.body.passings[passings as usize..]);
                self.assembly(assembly, traits, call.ty, &operands[1..], &passings[1..])
            }
            _ => self.function_call(call, operands, traits, passings, None).map(|(parts, _)| parts),
        }
    }

    /// With a handler, it catches, unless the callee never unwinds.
    pub fn function_call(
        &mut self,
        call: &Instruction,
        operands: &[Operand],
        traits: Traits,
        passings: u32,
        handler: Option<Handler>,
    ) -> Result<(Values, Option<Caught<Value>>)> {
        let (args, passings) = (&operands[1..], &self.body.passings[passings as usize..]);
        let callee = self.scalar(&operands[0])?;
        let inst = &self.dfg()[callee];
        let symbol = (inst.op == Op::SymbolAddr && inst.offset() == 0).then(|| inst.symbol());
        if symbol.is_none_or(|symbol| self.globals.symbols[symbol].linkage != Linkage::Internal) {
            refuse_own_convention(traits)?;
            refuse_zmm(self.types, args.iter().map(|arg| arg.ty).chain([call.ty]), self.traits)?;
        }
        let mut traits = traits | self.inherited_traits(symbol);

        let params = args.iter().zip(&passings[1..]).map(|(arg, &traits)| Param { ty: arg.ty, traits });
        let result = Param { ty: call.ty, traits: passings[0] };
        lower_signature(self.types, result, params, traits, &mut self.work.signature)?;
        self.work.signature.untracked = symbol.is_none() && traits.attributes().contains(Attributes::NO_LANDING_PAD);
        let library = symbol.and_then(|symbol| self.library_function(symbol, &mut traits));
        let unwinding = match handler {
            _ if traits.contains(Traits::NO_UNWIND) => Unwinding::Never,
            Some(handler) => Unwinding::Stops(handler.into()),
            None => Unwinding::Passes,
        };
        let signature =
            self.shared_signature(symbol.filter(|_| matches!(library, None | Some(Library::Simplified))), unwinding);

        let mut values = one(callee);
        for arg in args {
            let passing = signature.params.get(values.len() - 1).map(|param| param.passing);
            self.append_for_abi(arg, passing.unwrap_or_default(), traits, &mut values)?;
        }
        let results = match (library, call_flags(traits, &signature)) {
            (Some(Library::SquareRoot), flags) => self.square_root(&signature, &values, flags),
            (_, flags) => self.call(&signature, &values, flags),
        };
        let caught = signature.handler().map(|_| Caught::split(&results).1);

        let mut parts = Values::new();
        if traits.contains(Traits::MUST_TAIL) {
            self.check_tail_call(call)?;
            self.types.for_each_part(call.ty, &mut |part| parts.push(self.undefined(part)));
            self.tail_results = Some(results);
        } else {
            self.unpack(call.ty, traits, &mut results.into_iter(), &mut parts);
        }
        Ok((parts, caught))
    }

    /// What a call has from its callee and from where it stands, without saying so.
    #[inline]
    fn inherited_traits(&self, callee: Option<Symbol>) -> Traits {
        // The inliner reads a callee's `noinline` from its symbol, and the caller chooses the vector registers.
        let not_from_callee = Traits::VARIADIC | Attributes::NO_INLINE.into() | Traits::AVX | Traits::CONVENTION;
        let mut traits = callee.map_or(Traits::empty(), |callee| self.globals.traits[callee] - not_from_callee);
        if self.is_unwinding.get(self.source.index()) == Some(&true) {
            traits |= Attributes::COLD.into();
        }
        traits | self.traits & Traits::AVX
    }

    /// The signature that is being built, or the callee's own if that stands for it, since it may promise more.
    #[inline]
    fn shared_signature(&mut self, callee: Option<Symbol>, unwinding: Unwinding) -> Arc<Signature> {
        if let Some(SymbolKind::Function { signature: declared, .. }) = callee.map(|it| &self.globals.symbols[it].kind)
            && stands_for(declared, &self.work.signature)
        {
            if declared.unwinding == unwinding {
                return declared.clone();
            }
            self.work.signature.clone_from(declared);
        }
        self.work.signature.set_unwinding(unwinding);
        self.intern_signature()
    }

    /// Which function of the C library the call that is being built is of. A call that may not be taken for the
    /// library's gets `no_inline`, so that no pass takes it for that either.
    #[inline]
    fn library_function(&mut self, callee: Symbol, traits: &mut Traits) -> Option<Library> {
        let callee = Some(&self.globals.symbols[callee]).filter(|callee| !callee.defined)?;
        let library = Library::find(callee.name(), &self.work.signature)?;
        if (*traits | self.traits).intersects(Traits::STRICT_FP | Attributes::NO_BUILTINS.into())
            || traits.contains(Traits::MUST_TAIL)
        {
            *traits |= Attributes::NO_INLINE.into();
            return None;
        }
        *traits |= library.promise(&mut self.work.signature);
        Some(library)
    }

    /// Only `ret` may follow a `musttail` call, and it hands on the results untouched. With typed pointers, a cast may
    /// stand between them.
    fn check_tail_call(&self, call: &Instruction) -> Result<()> {
        require_same(self.types, self.result, call.ty)?;
        let block = self.body.instructions_of(self.source);
        let operand_of = |it: &Instruction| it.operands.of(&self.body.operands).first().map(|operand| operand.value);
        let casts_result = |it: &Instruction| {
            it.opcode == Opcode::Cast(Cast::Bitcast)
                && it.ty.is_pointer()
                && operand_of(it) == Some(Val::Local(call.result))
        };
        let (result, ret) = match block {
            [.., last, ret] if ret.opcode == Opcode::Ret && std::ptr::eq(last, call) => (call.result, ret),
            [.., last, cast, ret] if ret.opcode == Opcode::Ret && std::ptr::eq(last, call) && casts_result(cast) => {
                (cast.result, ret)
            }
            _ => refuse!("`ret` must follow a `musttail` call"),
        };
        if operand_of(ret).is_some_and(|returned| returned != Val::Local(result) && returned != Val::Undef) {
            refuse!("`ret` must return the result of a `musttail` call");
        }
        Ok(())
    }

    /// Calls a function that takes its arguments as they are.
    pub fn call_library(&mut self, operands: &[Value], results: &[Type], flags: Flags) -> Values {
        let signature = self.plain_signature(&operands[1..], results);
        self.call(&signature, operands, flags)
    }

    /// The signature of such a call, which never unwinds.
    pub fn plain_signature(&mut self, args: &[Value], results: &[Type]) -> Arc<Signature> {
        self.work.signature = Signature {
            params: args.iter().map(|&arg| self.dfg().ty(arg).into()).collect(),
            results: results.iter().map(|&ty| ty.into()).collect(),
            unwinding: Unwinding::Never,
            ..Signature::default()
        };
        self.intern_signature()
    }

    fn intern_signature(&mut self) -> Arc<Signature> {
        self.work.signatures.get(&self.work.signature).cloned().unwrap_or_else(|| {
            let signature = Arc::new(self.work.signature.clone());
            self.work.signatures.insert(signature.clone());
            signature
        })
    }
}

/// Whether a callee's signature is that of a call. As in LLVM, a call need not repeat how the arguments are passed.
fn stands_for(declared: &Signature, call: &Signature) -> bool {
    let agree = |declared: &[AbiParam], call: &[AbiParam]| {
        declared.len() == call.len()
            && declared.iter().zip(call).all(|(ours, its)| ours.bare() == its.bare() || its.bare() == ours.ty.into())
    };
    (declared.variadic, declared.convention) == (call.variadic, call.convention)
        && agree(&declared.params, &call.params)
        && agree(&declared.results, &call.results)
}

fn call_flags(traits: Traits, signature: &Signature) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::RETURNS_TWICE, traits.contains(Traits::RETURNS_TWICE));
    flags.set(Flags::MUST_TAIL, traits.contains(Traits::MUST_TAIL));
    flags.set(Flags::NO_INLINE, traits.attributes().contains(Attributes::NO_INLINE));
    flags.set(Flags::COLD, traits.attributes().contains(Attributes::COLD));
    let is_special =
        traits.intersects(Traits::RETURNS_TWICE | Traits::MUST_TAIL | Traits::STRICT_FP | Attributes::NO_RETURN.into());
    if traits.contains(Traits::NO_WRITES | Traits::WILL_RETURN | Traits::NO_UNWIND) && !is_special {
        // The call itself reads a struct that it copies.
        let copies = signature.params.iter().any(|param| matches!(param.passing, Passing::ByValue { .. }));
        flags |= if traits.contains(Traits::NO_READS) && !copies { Flags::READ_NONE } else { Flags::READ_ONLY };
    }
    flags
}
