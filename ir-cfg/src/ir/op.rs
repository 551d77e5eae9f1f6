//! The table of operations that both IRs share: name, typing and effects.

use std::fmt;

bitflags::bitflags! {
    /// What an instruction does besides computing its result.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u8 {
        /// Its result depends on memory.
        const READS = 1;
        /// It changes memory.
        const WRITES = 1 << 1;
        /// It is undefined for some operands, so it must not run where it would not have. It may be deleted.
        const MAY_FAIL = 1 << 2;
        /// It may trap or never return, or the outside world can see it. It is neither deleted nor reordered.
        const OBSERVABLE = 1 << 3;
    }
}

impl Effects {
    /// Whether the instruction must stay, and in order, even if its result is unused.
    /// In the RVSDG such a node consumes a state; one with any other effect only reads it.
    #[inline]
    pub const fn is_ordered(self) -> bool {
        self.intersects(Effects::WRITES.union(Effects::OBSERVABLE))
    }
}

/// How an operation's operands and result are typed. `T` is the type of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// No operands, and no place in a block or region: it is available everywhere, and equal ones are one value.
    Leaf,
    /// Defined by a block, a region or a structural node.
    Param,
    /// `T -> T` for an integer.
    IntUnary,
    /// `T, T -> T` for an integer. A shift count has the type of the shifted value.
    IntBinary,
    /// `T, T -> T` for an integer, a `bool` or a vector.
    Bitwise,
    /// `I, I -> bool` for an integer.
    IntPredicate,
    /// `I, I -> bool` for an integer, a `bool` or a pointer.
    IntCompare,
    /// `T -> T` for a float.
    FloatUnary,
    /// `T, T -> T` for a float.
    FloatBinary,
    /// `F, F -> bool` for a float.
    FloatCompare,
    /// `U -> T`, where the operation says which pairs are allowed.
    Cast,
    /// `T -> T` for any type.
    Identity,
    /// These operand types, then this result type. `None` stands for one type `T` that can be in memory.
    Fixed(&'static [Option<crate::Type>], Option<crate::Type>),
    /// `bool, T, T -> T`.
    Select,
    /// The callee's address, then the arguments of the signature.
    Call,
    /// One result of a call that has several.
    Result,
}

impl Typing {
    /// The number of operands. A call keeps its own in a list, so it counts as none.
    const fn arity(self) -> u8 {
        match self {
            Typing::Leaf | Typing::Param | Typing::Call => 0,
            Typing::IntUnary | Typing::FloatUnary | Typing::Cast | Typing::Identity | Typing::Result => 1,
            Typing::IntBinary | Typing::Bitwise | Typing::IntPredicate | Typing::IntCompare => 2,
            Typing::FloatBinary | Typing::FloatCompare => 2,
            Typing::Select => 3,
            Typing::Fixed(operands, _) => operands.len() as u8,
        }
    }
}

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $name:literal $typing:expr, $effects:expr;)*) => {
        /// What an instruction does. Where an operation has an immediate, [`Inst`](crate::Inst) has an accessor for it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op { $($(#[$doc])* $variant),* }

        impl Op {
            /// Every operation.
            pub const ALL: &[Op] = &[$(Op::$variant),*];

            /// The name in the text form.
            pub const fn name(self) -> &'static str {
                match self { $(Op::$variant => $name),* }
            }

            /// The rule for its operand and result types.
            #[inline]
            pub const fn typing(self) -> Typing {
                use Typing::*;
                match self { $(Op::$variant => $typing),* }
            }

            /// Its effects before flags are taken into account; see [`Inst::effects`](crate::Inst::effects).
            #[inline]
            pub const fn effects(self) -> Effects {
                (const { &[$($effects),*] })[self as usize]
            }

            /// The number of operands stored in the instruction itself.
            #[inline]
            pub const fn arity(self) -> usize {
                (const { &[$(Op::$variant.typing().arity()),*] })[self as usize] as usize
            }

            /// Whether its values float free of any block or region; see [`Typing::Leaf`].
            #[inline]
            pub const fn is_leaf(self) -> bool {
                (const { &[$(matches!(Op::$variant.typing(), Typing::Leaf)),*] })[self as usize]
            }
        }
    };
}

const PURE: Effects = Effects::empty();
const FAILS: Effects = Effects::MAY_FAIL;
const READS: Effects = Effects::READS.union(FAILS);
const WRITES: Effects = Effects::WRITES.union(FAILS);
const UPDATES: Effects = READS.union(WRITES);
const OBSERVABLE: Effects = Effects::OBSERVABLE;
const ANYTHING: Effects = Effects::all();

const T: Option<crate::Type> = None;
const VOID: Option<crate::Type> = Some(crate::Type::Void);
const PTR: Option<crate::Type> = Some(crate::Type::Ptr);
const I8: Option<crate::Type> = Some(crate::Type::I8);
const I32: Option<crate::Type> = Some(crate::Type::I32);
const I64: Option<crate::Type> = Some(crate::Type::I64);
const V128: Option<crate::Type> = Some(crate::Type::V128);

const VECTOR_UNARY: Typing = Typing::Fixed(&[V128], V128);
const VECTOR_BINARY: Typing = Typing::Fixed(&[V128, V128], V128);
const VECTOR_SHIFT: Typing = Typing::Fixed(&[V128, I32], V128);

operations! {
    /// A constant of any type, as its bits. A `v256` constant has a zero upper half.
    Const "const" Leaf, PURE;
    /// Some fixed value of its type.
    Undef "undef" Leaf, PURE;
    /// The address of a symbol that is not thread-local, plus an offset.
    SymbolAddr "addr" Leaf, PURE;
    /// The address of a stack slot, plus an offset.
    SlotAddr "slotaddr" Leaf, PURE;
    /// The address of a label of this function.
    LabelAddr "labeladdr" Leaf, PURE;
    /// The address of a [`Routine`](crate::Routine), which only a call may use. Lowering makes these.
    RuntimeAddr "runtimeaddr" Leaf, PURE;
    /// A parameter of a block, or a variable of a structural node.
    Param "param" Param, PURE;

    /// Wrapping addition.
    Add "add" IntBinary, PURE;
    /// Wrapping subtraction.
    Sub "sub" IntBinary, PURE;
    /// Wrapping multiplication.
    Mul "mul" IntBinary, PURE;
    /// The upper half of the signed product.
    SMulHi "smulhi" IntBinary, PURE;
    /// The upper half of the unsigned product.
    UMulHi "umulhi" IntBinary, PURE;
    /// Signed division, rounding to zero. It fails on zero and on overflow.
    SDiv "sdiv" IntBinary, FAILS;
    /// Unsigned division. It fails on zero.
    UDiv "udiv" IntBinary, FAILS;
    /// The remainder of `sdiv`, which fails in the same cases.
    SRem "srem" IntBinary, FAILS;
    /// The remainder of `udiv`. It fails on zero.
    URem "urem" IntBinary, FAILS;
    /// Bitwise and.
    And "and" Bitwise, PURE;
    /// Bitwise or.
    Or "or" Bitwise, PURE;
    /// Bitwise exclusive or.
    Xor "xor" Bitwise, PURE;
    /// Shift left. Like every shift and rotation, it takes the count modulo the width.
    Shl "shl" IntBinary, PURE;
    /// Shift right, filling with zeros.
    LShr "lshr" IntBinary, PURE;
    /// Shift right, filling with the sign.
    AShr "ashr" IntBinary, PURE;
    /// Rotate left.
    Rotl "rotl" IntBinary, PURE;
    /// Rotate right.
    Rotr "rotr" IntBinary, PURE;
    /// The number of leading zeros; the width for zero.
    Clz "clz" IntUnary, PURE;
    /// The number of trailing zeros; the width for zero.
    Ctz "ctz" IntUnary, PURE;
    /// The number of set bits.
    Popcnt "popcnt" IntUnary, PURE;
    /// The bytes in reverse order.
    Bswap "bswap" IntUnary, PURE;
    /// Feeds the bytes of an integer of at most 64 bits to the CRC-32C state in the second operand, inverting nothing.
    Crc32 "crc32c" Fixed(&[T, I32], I32), PURE;
    /// Whether the signed product does not fit.
    SMulOverflows "smul_overflows" IntPredicate, PURE;
    /// Whether the unsigned product does not fit.
    UMulOverflows "umul_overflows" IntPredicate, PURE;
    /// Compares by an [`IntCond`](crate::IntCond). Booleans compare only for equality.
    Icmp "icmp" IntCompare, PURE;

    /// Floating-point addition. All float arithmetic rounds to nearest, ties to even.
    FAdd "fadd" FloatBinary, PURE;
    /// Floating-point subtraction.
    FSub "fsub" FloatBinary, PURE;
    /// Floating-point multiplication.
    FMul "fmul" FloatBinary, PURE;
    /// Floating-point division.
    FDiv "fdiv" FloatBinary, PURE;
    /// The remainder that C's `fmod` gives.
    FRem "frem" FloatBinary, PURE;
    /// The first operand with the sign of the second.
    FCopysign "fcopysign" FloatBinary, PURE;
    /// Flips the sign bit.
    FNeg "fneg" FloatUnary, PURE;
    /// Clears the sign bit.
    FAbs "fabs" FloatUnary, PURE;
    /// The square root.
    FSqrt "fsqrt" FloatUnary, PURE;
    /// Rounds down to an integral value.
    FFloor "ffloor" FloatUnary, PURE;
    /// Rounds up to an integral value.
    FCeil "fceil" FloatUnary, PURE;
    /// Rounds towards zero to an integral value.
    FTrunc "ftrunc" FloatUnary, PURE;
    /// Compares by a [`FloatCond`](crate::FloatCond).
    Fcmp "fcmp" FloatCompare, PURE;

    /// Widens an integer or a `bool` with zeros.
    ZExt "zext" Cast, PURE;
    /// Widens an integer or a `bool` with its sign.
    SExt "sext" Cast, PURE;
    /// Narrows an integer, to a `bool` too, by dropping its upper bits.
    Trunc "trunc" Cast, PURE;
    /// Reads the same bits as another type of the same width; between `ptr` and `i64` too.
    Bitcast "bitcast" Cast, PURE;
    /// Converts a float to a wider or narrower one.
    FConvert "fconvert" Cast, PURE;
    /// Float to signed integer, rounding to zero. The result is poison if it does not fit.
    FToS "ftos" Cast, PURE;
    /// Float to unsigned integer, rounding to zero. The result is poison if it does not fit.
    FToU "ftou" Cast, PURE;
    /// Signed integer to float.
    SToF "stof" Cast, PURE;
    /// Unsigned integer to float.
    UToF "utof" Cast, PURE;

    /// Adds lanes. Integers wrap. Most vector operations name their [`Lanes`](crate::Lanes); see [`Op::lanes`].
    VAdd "vadd" VECTOR_BINARY, PURE;
    /// Subtracts lanes.
    VSub "vsub" VECTOR_BINARY, PURE;
    /// Multiplies lanes.
    VMul "vmul" VECTOR_BINARY, PURE;
    /// Divides float lanes.
    VDiv "vdiv" VECTOR_BINARY, PURE;
    /// The lesser of signed lanes.
    VSMin "vsmin" VECTOR_BINARY, PURE;
    /// The greater of signed lanes.
    VSMax "vsmax" VECTOR_BINARY, PURE;
    /// The lesser of unsigned lanes.
    VUMin "vumin" VECTOR_BINARY, PURE;
    /// The greater of unsigned lanes.
    VUMax "vumax" VECTOR_BINARY, PURE;
    /// `a < b ? a : b` on float lanes, so the second for a NaN or two zeros.
    VFMin "vfmin" VECTOR_BINARY, PURE;
    /// `a > b ? a : b` on float lanes.
    VFMax "vfmax" VECTOR_BINARY, PURE;
    /// The magnitude of integer lanes. The least integer stays itself.
    VAbs "vabs" VECTOR_UNARY, PURE;
    /// Adds signed lanes, stopping at their limits.
    VSAddSat "vsadd_sat" VECTOR_BINARY, PURE;
    /// Adds unsigned lanes, stopping at their limit.
    VUAddSat "vuadd_sat" VECTOR_BINARY, PURE;
    /// Subtracts signed lanes, stopping at their limits.
    VSSubSat "vssub_sat" VECTOR_BINARY, PURE;
    /// Subtracts unsigned lanes, stopping at zero.
    VUSubSat "vusub_sat" VECTOR_BINARY, PURE;
    /// The mean of unsigned lanes, rounded up.
    VAverage "vaverage" VECTOR_BINARY, PURE;
    /// The upper half of the product of signed lanes.
    VSMulHi "vsmulhi" VECTOR_BINARY, PURE;
    /// The upper half of the product of unsigned lanes.
    VUMulHi "vumulhi" VECTOR_BINARY, PURE;
    /// The whole product of the signed lower halves of lanes.
    VSMulHalves "vsmul_halves" VECTOR_BINARY, PURE;
    /// The whole product of the unsigned lower halves of lanes.
    VUMulHalves "vumul_halves" VECTOR_BINARY, PURE;
    /// Multiplies signed lanes and adds neighbouring products, giving lanes twice as wide.
    VDot "vdot" VECTOR_BINARY, PURE;
    /// For each half of the vectors, the sum of the absolute differences of unsigned bytes, as an `i64`.
    VDistance "vdistance" VECTOR_BINARY, PURE;
    /// Shifts every lane left by one `i32`, which is taken modulo the width of a lane.
    VShl "vshl" VECTOR_SHIFT, PURE;
    /// Shifts every lane right, filling with zeros.
    VLShr "vlshr" VECTOR_SHIFT, PURE;
    /// Shifts every lane right, filling with its sign.
    VAShr "vashr" VECTOR_SHIFT, PURE;
    /// The square root of float lanes.
    VSqrt "vsqrt" VECTOR_UNARY, PURE;
    /// Rounds float lanes down.
    VFloor "vfloor" VECTOR_UNARY, PURE;
    /// Rounds float lanes up.
    VCeil "vceil" VECTOR_UNARY, PURE;
    /// Rounds float lanes towards zero.
    VTrunc "vtrunc" VECTOR_UNARY, PURE;
    /// Rounds float lanes to the nearest integral value, ties to even.
    VNearest "vnearest" VECTOR_UNARY, PURE;
    /// All ones in the lanes where an [`IntCond`](crate::IntCond) holds, and zeros in the others.
    VIcmp "vicmp" VECTOR_BINARY, PURE;
    /// The same for a [`FloatCond`](crate::FloatCond).
    VFcmp "vfcmp" VECTOR_BINARY, PURE;
    /// The bits of the second operand where the first has ones, and of the third where it has zeros.
    VSelect "vselect" Fixed(&[V128, V128, V128], V128), PURE;
    /// The top bit of each lane, with that of lane 0 lowest.
    VSigns "vsigns" Fixed(&[V128], I32), PURE;
    /// Widens the lower half of the lanes with their signs. Widening with zeros is a `shuffle`.
    VSExt "vsext" VECTOR_UNARY, PURE;
    /// The signed lanes of both operands at half their width, stopping at the signed limits.
    VSNarrow "vsnarrow" VECTOR_BINARY, PURE;
    /// The same, stopping at the unsigned limits. Narrowing that wraps is a `shuffle`.
    VUNarrow "vunarrow" VECTOR_BINARY, PURE;
    /// The lowest signed `i32` lanes as float lanes.
    VSToF "vstof" VECTOR_UNARY, PURE;
    /// Float lanes as signed `i32` lanes, rounding to zero. One that does not fit gives the least integer.
    /// Two lanes leave the upper half zero.
    VFToS "vftos" VECTOR_UNARY, PURE;
    /// The lowest two float lanes in the other precision. From `f64x2` the upper half is zero.
    VFConvert "vfconvert" VECTOR_UNARY, PURE;
    /// A scalar in every lane.
    Splat "splat" Fixed(&[T], V128), PURE;
    /// One lane.
    ExtractLane "extractlane" Fixed(&[V128], T), PURE;
    /// A vector with one lane replaced by a scalar.
    InsertLane "insertlane" Fixed(&[V128, T], V128), PURE;
    /// Each byte of the third operand, usually a constant, picks a byte: 0 to 15 of the first operand, 16 to 31 of the
    /// second, and otherwise zero.
    Shuffle "shuffle" Fixed(&[V128, V128, V128], V128), PURE;

    /// The second operand if the first is true, else the third. Poison in the other one does not matter.
    Select "select" Select, PURE;
    /// Its operand, or some fixed value if that is poison.
    Freeze "freeze" Identity, PURE;
    /// Its operand, of which the optimiser may assume nothing.
    Opaque "opaque" Identity, OBSERVABLE;
    /// An address plus a byte offset. The result points into the same object.
    PtrAdd "ptradd" Fixed(&[PTR, I64], PTR), PURE;
    /// No less than the number of bytes from an address to the end of its object. It is all ones unless the optimiser
    /// finds the object.
    ObjectSize "objectsize" Fixed(&[PTR], I64), PURE;
    /// The address of a thread-local symbol in the running thread.
    ThreadAddr "threadaddr" Fixed(&[], PTR), PURE;

    /// Reads from an address plus an offset, at any alignment.
    Load "load" Fixed(&[PTR], T), READS;
    /// Writes its second operand to an address plus an offset, at any alignment.
    Store "store" Fixed(&[PTR, T], VOID), WRITES;
    /// Reads from the thread's *segment*, at an unsigned 32-bit index plus an offset. The embedder sets the segment,
    /// and decides which parts of it fault. A fault is no undefined behaviour but an effect: the load happens at its
    /// full width even if its result is unused, and keeps its place among the writes and traps.
    SegmentLoad "segload" Fixed(&[I32], T), READS.union(OBSERVABLE);
    /// Writes its second operand to the segment, in the same way. If it faults, it has written nothing.
    SegmentStore "segstore" Fixed(&[I32, T], VOID), WRITES.union(OBSERVABLE);
    /// Destination, source, length. The two ranges are the same or do not overlap.
    MemCopy "memcopy" Fixed(&[PTR, PTR, I64], VOID), UPDATES;
    /// Destination, source, length. The two ranges may overlap.
    MemMove "memmove" Fixed(&[PTR, PTR, I64], VOID), UPDATES;
    /// Destination, byte, length.
    MemSet "memset" Fixed(&[PTR, I8, I64], VOID), WRITES;
    /// Atomically combines an integer in memory with its second operand by an [`RmwOp`](crate::RmwOp).
    /// Gives the old value.
    AtomicRmw "atomicrmw" Fixed(&[PTR, T], T), ANYTHING;
    /// Address, expected integer, replacement. Gives the old value, and never fails spuriously.
    Cmpxchg "cmpxchg" Fixed(&[PTR, T, T], T), ANYTHING;
    /// Orders memory accesses. Without an ordering it binds only the compiler.
    Fence "fence" Fixed(&[], VOID), ANYTHING;
    /// A hint that an address will soon be read.
    Prefetch "prefetch" Fixed(&[PTR], VOID), OBSERVABLE;

    /// Takes that many bytes from the stack, aligned to the immediate, until a `stackrestore` or the return.
    Alloca "alloca" Fixed(&[I64], PTR), ANYTHING;
    /// The state of the stack, for `stackrestore`.
    StackSave "stacksave" Fixed(&[], PTR), ANYTHING;
    /// Frees what `alloca` took since the `stacksave`.
    StackRestore "stackrestore" Fixed(&[PTR], VOID), ANYTHING;
    /// The frame pointer of the running function. The caller's is stored there, and the return address after it.
    FrameAddr "frameaddr" Fixed(&[], PTR), OBSERVABLE;
    /// Fills in the `va_list` at an address with this function's variable arguments.
    VaStart "vastart" Fixed(&[PTR], VOID), ANYTHING;
    /// Stops at an illegal instruction, from which a signal handler can read the immediate: a code below 128.
    Trap "trap" Fixed(&[], VOID), ANYTHING;
    /// Lets an exception that a call has [caught](crate::Caught) go on to the callers, given it and its selector.
    Resume "resume" Fixed(&[PTR, I32], VOID), ANYTHING;
    /// The selector that this function's handlers give for a [`Clause::Catch`](crate::Clause::Catch) of the symbol
    /// that is its operand, or of any type if that is null. It is positive.
    TypeId "typeid" Fixed(&[PTR], I32), PURE;
    /// Calls a function. With one result, that is the call's value.
    Call "call" Call, ANYTHING;
    /// One result of a call that has several. It stands in the same block or region as the call.
    Result "result" Result, PURE;
}

impl Op {
    /// Whether its two operands can be swapped.
    #[inline]
    pub const fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | SMulHi | UMulHi | And | Or | Xor | SMulOverflows | UMulOverflows | FAdd | FMul)
    }

    /// Whether it is a load or a store, of either kind, and so has an [offset](crate::Inst::offset).
    #[inline]
    pub const fn is_access(self) -> bool {
        matches!(self, Op::Load | Op::Store | Op::SegmentLoad | Op::SegmentStore)
    }

    /// Whether it works only on vectors.
    #[inline]
    pub const fn is_vector(self) -> bool {
        // The table lists them in one run.
        Op::VAdd as u8 <= self as u8 && self as u8 <= Op::Shuffle as u8
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
