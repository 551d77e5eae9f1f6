//! The routines that lowered code calls in place of operations that a machine lacks, or of dearer functions.

use crate::{Dfg, Inst, Op, Type, Value};

macro_rules! routines {
    ($($variant:ident $name:literal)*) => {
        /// A function of the C library, the maths library or the compiler's support library.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Routine { $(#[doc = concat!("`", $name, "`")] $variant),* }

        impl Routine {
            /// Every routine, in the order of their numbers.
            pub const ALL: &[Routine] = &[$(Routine::$variant),*];

            /// The name that the linker sees.
            pub const fn name(self) -> &'static str {
                match self { $(Routine::$variant => $name),* }
            }
        }
    };
}

routines! {
    MemCopy "memcpy" MemMove "memmove" MemSet "memset"
    TlsGetAddr "__tls_get_addr" StackCheckFail "__stack_chk_fail" CmpxchgI128 "__rivus_cmpxchg16"
    UnwindResume "_Unwind_Resume"
    PutChar "putchar" PutCharToFile "fputc" WriteToFile "fwrite"
    SDivI128 "__divti3" UDivI128 "__udivti3" SRemI128 "__modti3" URemI128 "__umodti3"

    RemF32 "fmodf" RemF64 "fmod" RemF80 "fmodl" RemF128 "fmodf128"
    FloorF80 "floorl" CeilF80 "ceill" TruncF80 "truncl"
    FloorF128 "floorf128" CeilF128 "ceilf128" TruncF128 "truncf128" SqrtF128 "sqrtf128"
    AddF128 "__addtf3" SubF128 "__subtf3" MulF128 "__multf3" DivF128 "__divtf3"
    EqF128 "__eqtf2" GeF128 "__getf2" LeF128 "__letf2" UnorderedF128 "__unordtf2"

    F16ToF32 "__extendhfsf2" F32ToF16 "__truncsfhf2" F64ToF16 "__truncdfhf2"
    F80ToF16 "__truncxfhf2" F128ToF16 "__trunctfhf2"
    F32ToF128 "__extendsftf2" F64ToF128 "__extenddftf2" F80ToF128 "__extendxftf2"
    F128ToF32 "__trunctfsf2" F128ToF64 "__trunctfdf2" F128ToF80 "__trunctfxf2"

    I64ToF128 "__floatditf" U64ToF128 "__floatunditf" F128ToI64 "__fixtfdi" F128ToU64 "__fixunstfdi"
    I128ToF32 "__floattisf" I128ToF64 "__floattidf" I128ToF80 "__floattixf" I128ToF128 "__floattitf"
    U128ToF32 "__floatuntisf" U128ToF64 "__floatuntidf" U128ToF80 "__floatuntixf" U128ToF128 "__floatuntitf"
    F32ToI128 "__fixsfti" F64ToI128 "__fixdfti" F80ToI128 "__fixxfti" F128ToI128 "__fixtfti"
    F32ToU128 "__fixunssfti" F64ToU128 "__fixunsdfti" F80ToU128 "__fixunsxfti" F128ToU128 "__fixunstfti"
}

impl Routine {
    /// Whether it writes to a stream. Such a routine only stands in for a call that the program makes, and is no part
    /// of what any module may use.
    pub const fn does_output(self) -> bool {
        matches!(self, Routine::PutChar | Routine::PutCharToFile | Routine::WriteToFile)
    }
}

impl Dfg {
    /// The address of a run-time routine.
    pub fn runtime_addr(&mut self, routine: Routine) -> Value {
        self.leaf(Op::RuntimeAddr, Type::Ptr, routine as u64)
    }
}

impl Inst {
    /// The routine of a `runtimeaddr`.
    #[inline]
    pub fn routine(&self) -> Routine {
        Routine::ALL[self.imm as usize]
    }
}
