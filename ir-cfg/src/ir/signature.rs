//! What a function takes and gives, and how the C calling convention passes it.

use crate::{Type, Unwinding};
use smallvec::SmallVec;
use std::sync::Arc;

/// How a parameter or result crosses a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Passing {
    /// As it is. The bits of a register beyond the type's are unspecified.
    #[default]
    Direct,
    /// Extended with zeros to 32 bits.
    ZeroExtend,
    /// An `i32`, extended with zeros to the whole register. C does not keep this promise.
    ZeroExtend64,
    /// Extended with its sign to 32 bits.
    SignExtend,
    /// A pointer to a struct that is copied onto the stack. The callee's pointer is to that copy.
    ByValue {
        /// The size in bytes.
        size: u32,
        /// The alignment in bytes.
        align: u32,
    },
    /// A pointer to where the callee writes a returned struct. The callee also leaves it in the result register.
    StructReturn,
    /// The low half of an `i128` or a `v256`, whose high half comes next. The two go where the whole would.
    Pair,
    /// No argument, but a value that a collector or a deoptimiser can find in the caller's frame during the call.
    /// Only calls have these, after all other parameters. The nth such *result*, if there is one, is what the place of
    /// the nth such parameter holds afterwards, so a collector may move objects.
    Live,
}

bitflags::bitflags! {
    /// What is promised of a pointer that crosses a call. Breaking a promise is undefined behaviour.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Promises: u8 {
        /// A parameter: until the function returns, bytes that are written and that it leads to are reached only through
        /// it, as with C's `restrict`. A result: it is null or leads to a new object, as from `malloc`.
        const NO_ALIAS = 1;
        /// A parameter: no copy of it outlasts the call, not even as a result.
        const NO_CAPTURE = 1 << 1;
        /// A parameter: the function writes nothing through it.
        const READ_ONLY = 1 << 2;
    }
}

/// A parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AbiParam {
    /// Its type.
    pub ty: Type,
    /// How it is passed.
    pub passing: Passing,
    /// What is promised of it, if it is a pointer.
    pub promises: Promises,
}

impl AbiParam {
    /// One of which nothing is promised.
    pub fn new(ty: Type, passing: Passing) -> AbiParam {
        AbiParam { ty, passing, promises: Promises::empty() }
    }

    /// The same without its promises: all that the calling convention sees.
    #[must_use]
    pub fn bare(self) -> AbiParam {
        AbiParam::new(self.ty, self.passing)
    }
}

impl From<Type> for AbiParam {
    fn from(ty: Type) -> AbiParam {
        AbiParam::new(ty, Passing::Direct)
    }
}

/// Which registers carry the arguments of a call, and which ones the callee must leave as they were.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CallingConvention {
    /// C's on Linux.
    #[default]
    SystemV,
    /// Microsoft's, as with `ms_abi`. Its `va_list` is one pointer.
    Windows,
    /// System V, except that the callee also keeps every general register but `r11` and its results.
    PreserveMost,
    /// The same, and the lower 128 bits of the vector registers.
    PreserveAll,
}

/// The parameters and results of a function or a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The parameters. A variadic call lists all the arguments that it passes; a variadic function only the fixed ones.
    pub params: SmallVec<[AbiParam; 4]>,
    /// The results.
    pub results: SmallVec<[AbiParam; 1]>,
    /// Whether the function takes a variable number of arguments.
    pub variadic: bool,
    /// Where they go.
    pub convention: CallingConvention,
    /// Whether an indirect call may go to code without `endbr64`, as with `nocf_check`.
    pub untracked: bool,
    /// What happens to exceptions.
    pub unwinding: Unwinding,
}

impl Signature {
    /// A signature that passes everything directly.
    pub fn new(params: &[Type], results: &[Type]) -> Arc<Signature> {
        Arc::new(Signature {
            params: params.iter().map(|&ty| ty.into()).collect(),
            results: results.iter().map(|&ty| ty.into()).collect(),
            ..Signature::default()
        })
    }

    /// The same with a [`Passing::Pair`] for each type that has [halves](Type::half).
    #[must_use]
    pub fn in_halves(&self) -> Signature {
        let split = |param: &AbiParam| match param.ty.half() {
            Some(ty) => [Some(AbiParam::new(ty, Passing::Pair)), Some(ty.into())],
            None => [Some(*param), None],
        };
        Signature {
            params: self.params.iter().flat_map(split).flatten().collect(),
            results: self.results.iter().flat_map(split).flatten().collect(),
            ..self.clone()
        }
    }

    /// Whether the two differ only in their promises, in being `untracked` and in what happens to exceptions.
    pub fn agrees_with(&self, other: &Signature) -> bool {
        let agree = |a: &[AbiParam], b: &[AbiParam]| a.iter().map(|it| it.bare()).eq(b.iter().map(|it| it.bare()));
        (self.variadic, self.convention) == (other.variadic, other.convention)
            && agree(&self.params, &other.params)
            && agree(self.returned(), other.returned())
    }

    /// Whether its convention has a place for everything. Windows passes what is wider than 64 bits by reference,
    /// which is the front end's to do, and has one result.
    pub fn fits_convention(&self) -> bool {
        let is_whole = |it: &AbiParam| !matches!(it.passing, Passing::ByValue { .. } | Passing::Pair | Passing::Live);
        let is_word = |it: &AbiParam| is_whole(it) && it.ty.bits() <= 64;
        self.convention != CallingConvention::Windows
            || self.params.iter().all(is_word)
                && self.returned().len() <= 1
                && self.returned().iter().all(|it| is_word(it) || it.ty == Type::V128)
    }

    /// Whether a `must_tail` call with this signature also hands on the variable arguments of its function.
    pub fn forwards_from(&self, function: &Signature) -> bool {
        self.variadic && function.variadic && self.params.len() == function.params.len()
    }

    /// The numbers of parameters and of results that the callee knows of. The rest are [`Passing::Live`], or
    /// [`Caught`](crate::Caught).
    pub fn passed_counts(&self) -> (usize, usize) {
        let passed = |list: &[AbiParam]| list.iter().take_while(|it| it.passing != Passing::Live).count();
        (passed(&self.params), passed(self.returned()))
    }

    /// Whether it is that of a call with [`Passing::Live`] values.
    pub fn has_live_values(&self) -> bool {
        self.params.last().is_some_and(|last| last.passing == Passing::Live)
    }

    /// The type of a call's own value: its result if it has exactly one.
    pub fn call_type(&self) -> Type {
        match self.results[..] {
            [only] => only.ty,
            _ => Type::Void,
        }
    }
}
