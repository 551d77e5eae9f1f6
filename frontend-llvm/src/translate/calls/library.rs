//! What the C standard says of functions whose declarations do not say it.

use crate::records::Traits;
use crate::translate::Translator;
use rivus_ir_cfg::{Edge, Emit, Flags, FloatCond, Op, Promises, Signature, Terminator, Type, Value, Values, Weight};
use std::sync::Arc;

/// A function of the C library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Library {
    /// It only reads what its arguments point to.
    Reader,
    /// It is one instruction, except that it sets `errno` for a negative number.
    SquareRoot,
    /// The simplifier has a cheaper way for some constant arguments.
    Simplified,
}

impl Library {
    /// What a call with this signature of an undefined function of this name is.
    #[inline]
    pub fn find(name: &str, signature: &Signature) -> Option<Library> {
        use Type::*;
        let (function, result, params): (_, _, &[Type]) = match name {
            "memcmp" | "bcmp" => (Library::Reader, I32, &[Ptr, Ptr, I64]),
            "strlen" => (Library::Reader, I64, &[Ptr]),
            "sqrt" => (Library::SquareRoot, F64, &[F64]),
            "sqrtf" => (Library::SquareRoot, F32, &[F32]),
            "pow" | "powf" | "printf" | "fprintf" => return Some(Library::Simplified),
            _ => return None,
        };
        let has_types = signature.params.iter().map(|param| &param.ty).eq(params) && signature.call_type() == result;
        has_types.then_some(function)
    }

    /// Adds its promises to a call's signature, and gives its traits.
    pub fn promise(self, signature: &mut Signature) -> Traits {
        match self {
            Library::Reader => {}
            Library::SquareRoot => return Traits::NO_UNWIND,
            Library::Simplified => return Traits::empty(),
        }
        let pointers = signature.params.iter_mut().filter(|param| param.ty == Type::Ptr);
        pointers.for_each(|param| param.promises |= Promises::NO_CAPTURE | Promises::READ_ONLY);
        Traits::NO_WRITES | Traits::WILL_RETURN | Traits::NO_UNWIND
    }
}

impl Translator<'_> {
    /// Makes the call only for a negative number.
    pub fn square_root(&mut self, signature: &Arc<Signature>, operands: &[Value], flags: Flags) -> Values {
        let (number, ty) = (operands[1], signature.call_type());
        let (root, zero) = (self.unary(Op::FSqrt, number), self.dfg_mut().constant(ty, 0));
        let cond = self.fcmp(FloatCond::Olt, number, zero);
        let [negative, done] = [(); 2].map(|()| self.function.add_block());
        let edges = [negative.into(), Edge { weight: Weight::LIKELY, ..Edge::new(done, &[root]) }];
        self.terminate(Terminator::Branch { cond, edges });
        self.block = negative;
        let results = self.call(signature, operands, flags);
        self.terminate(Terminator::jump(done, &results));
        self.block = done;
        Values::from_slice(&[self.function.add_param(done, ty)])
    }
}
