//! The operations of machine instructions, and what the phases need to know about each.

use super::Packed;

/// The width of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    S8,
    S16,
    S32,
    S64,
    S128,
}

impl Size {
    #[inline]
    pub const fn bytes(self) -> u32 {
        1 << self as u32
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        8 << self as u32
    }
}

/// A test of the flags. The first sixteen are numbered as the processor numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Cond {
    O, No, B, Ae, E, Ne, Be, A, S, Ns, P, Np, L, Ge, Le, G,
    /// Equal and ordered. Like its inverse, it takes two instructions.
    EAndNp,
    NeOrP,
}

impl Cond {
    pub const fn inverse(self) -> Cond {
        use Cond::*;
        [No, O, Ae, B, Ne, E, A, Be, Ns, S, Np, P, Ge, L, G, Le, NeOrP, EAndNp][self as usize]
    }
}

/// The classic arithmetic group, numbered by opcode extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
}

/// Shifts and rotations, numbered by opcode extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Rol = 0,
    Ror = 1,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

/// How an integer is read. The opcode extension of a signed multiplication or division is that much higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Unsigned = 0,
    Signed = 1,
}

impl Sign {
    #[inline]
    pub const fn signed_if(is_signed: bool) -> Sign {
        if is_signed { Sign::Signed } else { Sign::Unsigned }
    }
}

/// The direction of a rounding, numbered as the immediate of `roundsd` and its kin has it.
#[derive(Clone, Copy)]
pub enum Rounding {
    Nearest,
    Floor,
    Ceil,
    Trunc,
}

impl Rounding {
    pub const fn immediate(self) -> i32 {
        const NEVER_INEXACT: i32 = 1 << 3;
        NEVER_INEXACT | self as i32
    }
}

/// Instructions that count or find bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Bsr,
    Lzcnt,
    /// Runs as `bsf` on processors without BMI, which gives the same result unless the operand is zero.
    Tzcnt,
    Popcnt,
}

/// Scalar SSE arithmetic, numbered by opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatAlu {
    Add = 0x58,
    Mul = 0x59,
    Sub = 0x5c,
    Min = 0x5d,
    Div = 0x5e,
    Max = 0x5f,
}

/// Bitwise SSE operations, numbered by opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorLogic {
    And = 0x54,
    Or = 0x56,
    Xor = 0x57,
}

/// How the x87 unit reads or writes memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum X87Format {
    F32,
    F64,
    F80,
    I32,
    I64,
}

/// Operations on the top of the x87 stack. One with two operands has the right one on top, and pops it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum X87 {
    Add,
    Sub,
    Mul,
    Div,
    Neg,
    Abs,
    Sqrt,
    /// Sets the flags as `ucomisd` does with the top as its first operand, and pops both.
    Compare,
}

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Starts each block until allocation: the place where parameters are defined.
    Begin,
    /// Defines what arrives in registers: the arguments, or the results of the call that ended the block before.
    Arguments,

    /// `dst = rm`
    Mov,
    /// `dst =` [`Inst::wide_imm`](super::Inst::wide_imm)
    MovImm,
    /// `dst = rm`, which has this size, extended with zeros.
    Movzx(Size),
    /// `dst = rm`, which has this size, extended with its sign.
    Movsx(Size),
    /// `dst = &rm`
    Lea,
    /// `rm = src`
    Store,
    /// `rm = imm`
    StoreImm,
    /// `dst = src op rm`. An addition may become a `lea`, so nothing may read its flags.
    Alu(Alu),
    /// `dst = src op imm`
    AluImm(Alu),
    /// `rm op= src`
    Update(Alu),
    /// `rm op= imm`
    UpdateImm(Alu),
    /// `dst = !src & rm`
    AndNot,
    /// `dst = src * rm`
    Imul,
    /// `dst = rm * imm`
    ImulImm,
    /// `rdx:rax = rax * rm`
    MulWide(Sign),
    /// `rax, rdx = rax / rm, rax % rm`
    Div(Sign),
    /// `dst = -src`
    Neg,
    /// `dst = !src`
    Not,
    /// `dst = src` with its bytes reversed.
    Bswap,
    /// `dst = src shift imm`
    ShiftImm(Shift),
    /// `dst = src shift cl`
    ShiftCl(Shift),
    /// `dst = rm shift src`, with BMI2.
    ShiftX(Shift),
    /// `dst =` the CRC-32C state `src` after the register `rm`, which has this size.
    Crc32(Size),
    /// `dst = count(rm)`
    Count(Count),

    /// The flags of `src - rm`.
    Cmp,
    /// The flags of `rm - src`.
    CmpReversed,
    /// The flags of `rm - imm`.
    CmpImm,
    /// The flags of `src & rm`.
    Test,
    /// The flags of `rm & imm`.
    TestImm,
    /// The carry flag is bit `src` of `rm`, or bit `imm` without a `src`.
    BitTest,
    /// `dst = src` with the condition in its low byte.
    Set(Cond),
    /// `dst = if cond { rm } else { src }`
    Cmov(Cond),

    /// `dst, rm = rm, src`, atomically.
    Xchg,
    /// `dst, rm = rm, rm + src`, atomically.
    Xadd,
    /// `rax = rm`, and `rm = src` if that was in `rax`, atomically.
    Cmpxchg,
    Fence,
    Prefetch,
    /// Copies `rcx` bytes from `rsi` to `rdi`.
    CopyBytes,
    /// `dst =` the thread pointer.
    ThreadPointer,
    /// `rax =` the address of the thread-local symbol `rm`, by asking the dynamic linker.
    ThreadLookup,
    /// Takes `rcx` bytes from the stack, a multiple of 16, touching each page. `rax` is their address.
    GrowStack,
    /// `dst = rsp`
    SaveStack,
    /// `dst = rbp`
    FramePointer,
    /// `rsp = src`
    RestoreStack,
    /// An illegal instruction that holds the code `imm`.
    Trap,
    /// Calls `rm`, which is a function or a register that the constraint fills. Its size is [`Size::S128`] if the next
    /// block takes results from the upper halves of registers.
    Call,
    /// Right before the next call or return, the upper half of this `ymm` register is loaded from `rm`.
    FillUpper(u8),
    /// Right after the next call or [`Op::Arguments`], the upper half of this `ymm` register is stored to `rm`.
    SaveUpper(u8),

    /// `dst = rm` in vector registers.
    FloatMov,
    /// `rm = src` from a vector register.
    FloatStore,
    /// `dst = 0` in a vector register.
    FloatZero,
    /// `dst = src op rm`
    FloatAlu(FloatAlu),
    /// `dst = src op rm` on all 128 bits. Memory must be aligned.
    VectorLogic(VectorLogic),
    /// A vector instruction, whose operands are all registers.
    Packed(Packed),
    /// `dst =` the bytes of `rm` where those of `xmm0` are negative, and else those of `src`.
    Blend,
    /// `dst = sqrt(rm)`
    Sqrt,
    /// `dst = rm`, rounded as `imm` says, which is a [`Rounding::immediate`].
    Round,
    /// `dst = rm` in the other precision. The size is that of `rm`.
    FloatConvert,
    /// `dst = rm`, from a signed integer of this size.
    IntToFloat(Size),
    /// `dst = rm`, to a signed integer of this size.
    FloatToInt(Size),
    /// `dst =` the bits of `rm`, from a general register.
    ToXmm,
    /// `dst =` the bits of `src`, from a vector register.
    FromXmm,
    /// The flags of an unordered comparison of `src` with `rm`.
    FloatCmp,
    /// `dst = if cond { rm } else { src }`, by skipping a copy.
    FloatCmov(Cond),
    /// `dst =` the ten bytes at `rm`.
    LoadF80,
    /// `rm =` the low ten bytes of `src`.
    StoreF80,
    /// Pushes `rm` onto the x87 stack.
    X87Push(X87Format),
    /// Pops the x87 stack into `rm`. Integers are rounded towards zero.
    X87Pop(X87Format),
    X87(X87),

    /// Takes the only edge.
    Jump,
    /// Takes the first edge if the condition holds, else the second.
    Branch(Cond),
    /// Follows a call that catches. The unwinder takes the first edge, by the action `imm`; a return takes the second.
    Landing,
    /// Takes the edge whose address is in `src`.
    JumpIndirect,
    Return,
    /// Leaves the frame, and jumps to what a [`Op::Call`] would call.
    TailCall,
    Unreachable,
}

impl Op {
    /// Whether the hardware overwrites `src` with the result.
    #[inline]
    pub const fn is_two_address(self) -> bool {
        use Op::*;
        matches!(self, Alu(_) | AluImm(_) | Imul | Neg | Not | Bswap | ShiftImm(_) | ShiftCl(_) | Set(_) | Cmov(_))
            || matches!(self, Xchg | Xadd | FloatAlu(_) | VectorLogic(_) | FloatCmov(_) | Blend | Crc32(_))
            || matches!(self, Packed(packed) if packed.is_two_address())
    }

    /// The operation that does the same with `src` and a register `rm` swapped.
    #[inline]
    pub const fn commuted(self) -> Option<Op> {
        match self {
            Op::Alu(Alu::Add | Alu::Or | Alu::And | Alu::Xor) | Op::Imul | Op::Test => Some(self),
            Op::FloatAlu(FloatAlu::Add | FloatAlu::Mul) | Op::VectorLogic(_) => Some(self),
            Op::Packed(packed) if packed.is_commutative() => Some(self),
            Op::Cmp => Some(Op::CmpReversed),
            Op::CmpReversed => Some(Op::Cmp),
            Op::Cmov(cond) => Some(Op::Cmov(cond.inverse())),
            Op::FloatCmov(cond) => Some(Op::FloatCmov(cond.inverse())),
            _ => None,
        }
    }

    /// Whether `imm` names a [`Constraint`](super::Constraint).
    #[inline]
    pub const fn is_constrained(self) -> bool {
        use Op::*;
        self.is_call()
            || matches!(self, Arguments | MulWide(_) | Div(_) | ShiftCl(_) | Cmpxchg | CopyBytes | GrowStack)
            || matches!(self, Blend | Return | TailCall)
    }

    /// Whether other code runs and then comes back.
    #[inline]
    pub const fn is_call(self) -> bool {
        matches!(self, Op::Call | Op::ThreadLookup)
    }

    #[inline]
    pub const fn is_terminator(self) -> bool {
        matches!(
            self,
            Op::Jump | Op::Branch(_) | Op::Landing | Op::JumpIndirect | Op::Return | Op::TailCall | Op::Unreachable
        )
    }

    /// The condition that it tests.
    #[inline]
    pub const fn tested(self) -> Option<Cond> {
        match self {
            Op::Set(cond) | Op::Cmov(cond) | Op::FloatCmov(cond) | Op::Branch(cond) => Some(cond),
            _ => None,
        }
    }

    /// Whether it does nothing but set the flags.
    #[inline]
    pub const fn is_comparison(self) -> bool {
        use Op::*;
        matches!(self, Cmp | CmpReversed | CmpImm | Test | TestImm | BitTest | FloatCmp)
    }

    /// Whether it is one of the copies and constants that may stand between the setting and the testing of flags.
    #[inline]
    pub const fn is_move(self) -> bool {
        use Op::*;
        matches!(self, Mov | MovImm | Movzx(_) | Movsx(_) | Lea | Store | StoreImm)
            || matches!(self, FloatMov | FloatStore | FloatZero | ToXmm | FromXmm)
    }
}
