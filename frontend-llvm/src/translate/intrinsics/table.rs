//! The intrinsics that Rivus knows: for each name, what to do and which types it takes.

use super::vector::Spacing;
use crate::records::Cast;
use crate::translate::vectors::{X86, look_up_x86};
use rivus_ir_cfg::{FloatCond, IntCond, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Unknown,
    /// Its declaration has types that the table does not allow.
    Mistyped,
    /// It is only a hint.
    Drop,
    /// It gives its first argument.
    Identity,
    Expect,
    /// It gives this number, whatever its arguments.
    Constant(i8),
    IsConstant,
    ObjectSize,
    /// The selector of a type of exception.
    TypeSelector,
    /// One operation that takes the arguments as they are.
    Effect(Op),
    /// The same for an operation on floats, lane by lane.
    Float(Op),
    /// A call to the C library. The name is the one for `double`.
    Library(&'static str),
    /// The same for a function that gives its second result through a pointer.
    LibraryPair(&'static str),
    SinCos,
    MulAdd,
    /// These two are only ever constrained.
    Convert(Cast),
    Compare {
        signals: bool,
    },
    Canonicalize,
    IsFpClass,
    SaturatingConvert {
        signed: bool,
    },
    Memory(Op),
    /// The same, without a call to the C library.
    InlineMemory(Op),
    VaCopy,
    SetJump,
    LongJump,

    PtrMask,
    LoadRelative,
    FrameAddress,
    ReturnAddress,
    /// The stack pointer before the call of this function, plus an offset.
    CallerStack,
    Rounding,

    /// The first operand if it compares so with the second, else the second.
    Extreme(IntCond),
    ThreeWayCompare {
        signed: bool,
    },
    Abs,
    Count(Op),
    Bswap,
    BitReverse,
    FunnelShift {
        left: bool,
    },
    Overflowing {
        op: Op,
        signed: bool,
    },
    Saturating {
        op: Op,
        signed: bool,
    },
    Reduce(Op),
    ReduceExtreme(IntCond),
    /// The next lane wins if the one so far compares so with it.
    ReduceFloatExtreme(FloatCond),
    /// The same, except that a NaN always wins and that zeros are ordered.
    ReduceStrictExtreme(FloatCond),
    FirstSetLane,
    MaskedLoad(Spacing),
    MaskedStore(Spacing),
    /// Moves the lanes that a mask chooses to the low end.
    Compress,
    /// The reverse.
    Expand,
    X86(X86),
    /// `bzhi`.
    LowBits,
    /// `bextr`.
    BitField,
    /// An addition or a subtraction with a carry in and out.
    Carrying(Op),
    /// An [instruction](super::instructions) for the system's assembler.
    Instruction,
}

/// Looks up a name without `llvm.` and without its type suffixes.
///
/// The pattern has a letter for the result and one for each parameter. Capitals stand for one and the same type.
///
/// | letter | type |
/// |---|---|
/// | `I`, `F` | an integer of up to 128 bits or a float, or a vector of such |
/// | `W`, `T` | as `I`, or a wider integer; any type |
/// | `i`, `e` | any integer with as many lanes as that type; one of its lanes |
/// | `f` | any float, or a vector of them |
/// | `o`, `2` | that type paired with `i1`; paired with itself or with `i32` |
/// | `R`, `c` | `i32` or `i64`; `i8` paired with that type |
/// | `n`, `p`, `a`, `v` | a scalar integer; a pointer; one into any address space; void |
/// | `b`, `h`, `w`, `q`, `s`, `d` | the vectors of [`look_up_x86`] |
/// | `*` | anything, from there on |
pub fn look_up(name: &str) -> Option<(Action, &'static str)> {
    use Action::*;
    let library = |names: &'static str| names.split(' ').find(|&known| known == name).map(Library);
    Some(match name {
        "assume"
        | "codeview.annotation"
        | "dbg"
        | "donothing"
        | "experimental.noalias.scope.decl"
        | "fake.use"
        | "invariant.end"
        | "lifetime.end"
        | "lifetime.start"
        | "sideeffect"
        | "va_end"
        | "var.annotation" => (Drop, "v*"),
        // The instruction cache of x86 follows stores by itself.
        "clear_cache" => (Drop, "v*"),
        "x86.sse2.pause" | "x86.avx.vzeroupper" | "x86.avx.vzeroall" => (Drop, "v"),
        "invariant.start" => (Constant(0), "p*"),
        "allow.runtime.check" | "allow.ubsan.check" => (Constant(1), "n*"),
        "annotation"
        | "arithmetic.fence"
        | "launder.invariant.group"
        | "ptr.annotation"
        | "ssa.copy"
        | "strip.invariant.group"
        | "threadlocal.address" => (Identity, "TT*"),
        "expect" => (Expect, "III*"),
        "is.constant" => (IsConstant, "nT"),
        "objectsize" => (ObjectSize, "npn*"),

        "trap" | "ubsantrap" => (Effect(Op::Trap), "v*"),
        "prefetch" => (Effect(Op::Prefetch), "vp*"),
        "stacksave" => (Effect(Op::StackSave), "p"),
        "stackrestore" => (Effect(Op::StackRestore), "vp"),
        "va_start" => (Effect(Op::VaStart), "vp"),
        "va_copy" => (VaCopy, "vpp"),
        "eh.typeid.for" => (TypeSelector, "np"),
        "eh.sjlj.setjmp" => (SetJump, "np"),
        "eh.sjlj.longjmp" => (LongJump, "vp"),
        "memcpy" => (Memory(Op::MemCopy), "vaann"),
        "memmove" => (Memory(Op::MemMove), "vaann"),
        "memset" => (Memory(Op::MemSet), "vannn"),
        "memcpy.inline" => (InlineMemory(Op::MemCopy), "vaann"),
        "memset.inline" => (InlineMemory(Op::MemSet), "vannn"),
        "frameaddress" => (FrameAddress, "pn"),
        "eh.dwarf.cfa" => (CallerStack, "pn"),
        "returnaddress" => (ReturnAddress, "pn"),
        "get.rounding" | "flt.rounds" => (Rounding, "n"),
        "ptrmask" => (PtrMask, "ppn"),
        "load.relative" => (LoadRelative, "ppn"),

        "smin" => (Extreme(IntCond::Slt), "WWW"),
        "smax" => (Extreme(IntCond::Sgt), "WWW"),
        "umin" => (Extreme(IntCond::Ult), "WWW"),
        "umax" => (Extreme(IntCond::Ugt), "WWW"),
        "scmp" | "ucmp" => (ThreeWayCompare { signed: name == "scmp" }, "iWW"),
        "abs" => (Abs, "WWn"),
        "ctlz" => (Count(Op::Clz), "WWn"),
        "cttz" => (Count(Op::Ctz), "WWn"),
        "ctpop" => (Count(Op::Popcnt), "WW"),
        "bswap" => (Bswap, "WW"),
        "bitreverse" => (BitReverse, "WW"),
        "fshl" | "fshr" => (FunnelShift { left: name == "fshl" }, "WWWW"),
        "sadd.with.overflow" | "uadd.with.overflow" => {
            (Overflowing { op: Op::Add, signed: name.starts_with('s') }, "oWW")
        }
        "ssub.with.overflow" | "usub.with.overflow" => {
            (Overflowing { op: Op::Sub, signed: name.starts_with('s') }, "oWW")
        }
        "smul.with.overflow" | "umul.with.overflow" => {
            (Overflowing { op: Op::Mul, signed: name.starts_with('s') }, "oWW")
        }
        "sadd.sat" | "uadd.sat" => (Saturating { op: Op::Add, signed: name.starts_with('s') }, "WWW"),
        "ssub.sat" | "usub.sat" => (Saturating { op: Op::Sub, signed: name.starts_with('s') }, "WWW"),

        "vector.reduce.add" => (Reduce(Op::Add), "eI"),
        "vector.reduce.mul" => (Reduce(Op::Mul), "eI"),
        "vector.reduce.and" => (Reduce(Op::And), "eI"),
        "vector.reduce.or" => (Reduce(Op::Or), "eI"),
        "vector.reduce.xor" => (Reduce(Op::Xor), "eI"),
        "vector.reduce.fadd" => (Reduce(Op::FAdd), "eeF"),
        "vector.reduce.fmul" => (Reduce(Op::FMul), "eeF"),
        "vector.reduce.fmin" => (ReduceFloatExtreme(FloatCond::Ogt), "eF"),
        "vector.reduce.fmax" => (ReduceFloatExtreme(FloatCond::Olt), "eF"),
        "vector.reduce.fminimum" => (ReduceStrictExtreme(FloatCond::Ogt), "eF"),
        "vector.reduce.fmaximum" => (ReduceStrictExtreme(FloatCond::Olt), "eF"),
        "vector.reduce.smin" => (ReduceExtreme(IntCond::Slt), "eI"),
        "vector.reduce.smax" => (ReduceExtreme(IntCond::Sgt), "eI"),
        "vector.reduce.umin" => (ReduceExtreme(IntCond::Ult), "eI"),
        "vector.reduce.umax" => (ReduceExtreme(IntCond::Ugt), "eI"),
        "experimental.cttz.elts" => (FirstSetLane, "nIn"),
        "masked.load" | "masked.gather" => (MaskedLoad(Spacing::Fixed), "T*"),
        "masked.store" | "masked.scatter" => (MaskedStore(Spacing::Fixed), "vT*"),
        "masked.expandload" => (MaskedLoad(Spacing::Packed), "TpiT"),
        "masked.compressstore" => (MaskedStore(Spacing::Packed), "vTpi"),
        "x86.avx512.mask.compress" => (Compress, "TTTi"),
        "x86.avx512.mask.expand" => (Expand, "TTTi"),

        "fabs" => (Float(Op::FAbs), "FF"),
        "sqrt" => (Float(Op::FSqrt), "FF"),
        "floor" => (Float(Op::FFloor), "FF"),
        "ceil" => (Float(Op::FCeil), "FF"),
        "trunc" => (Float(Op::FTrunc), "FF"),
        "copysign" => (Float(Op::FCopysign), "FFF"),
        "canonicalize" => (Canonicalize, "FF"),
        "fmuladd" => (MulAdd, "FFFF"),
        "is.fpclass" => (IsFpClass, "iFn"),
        "fptosi.sat" | "fptoui.sat" => (SaturatingConvert { signed: name == "fptosi.sat" }, "iF"),
        "minnum" => (Library("fmin"), "FFF"),
        "maxnum" => (Library("fmax"), "FFF"),
        "minimum" => (Library("fminimum"), "FFF"),
        "maximum" => (Library("fmaximum"), "FFF"),
        "minimumnum" => (Library("fminimum_num"), "FFF"),
        "maximumnum" => (Library("fmaximum_num"), "FFF"),
        "powi" => (Library("__powi"), "FFn"),
        "ldexp" => (Library("ldexp"), "FFi"),
        "fma" => (Library("fma"), "FFFF"),
        "frexp" => (LibraryPair("frexp"), "2F"),
        "modf" => (LibraryPair("modf"), "2F"),
        "sincos" => (SinCos, "2F"),
        "x86.bmi.bzhi" => (LowBits, "RRR"),
        "x86.bmi.bextr" => (BitField, "RRR"),
        "x86.addcarry" => (Carrying(Op::Add), "cnRR"),
        "x86.subborrow" => (Carrying(Op::Sub), "cnRR"),
        _ if super::instructions::look_up(name).is_some() => (Instruction, "*"),
        _ if let Some((action, pattern)) = name.strip_prefix("x86.").and_then(look_up_x86) => (X86(action), pattern),
        _ if let Some(action) = library("pow atan2") => (action, "FFF"),
        _ if let Some(action) = library("lround llround lrint llrint") => (action, "iF"),
        _ => {
            let names = "sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 rint nearbyint round roundeven";
            (library(names)?, "FF")
        }
    })
}
