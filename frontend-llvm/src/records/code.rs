//! Instructions and constants.

use super::{ParamTraits, Span, Traits, TypeId, Types};
use crate::error::{Result, refuse};
use crate::lines::Mention;
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{AtomicOrdering, Block, Flags, FloatCond, IntCond, Label, Locations, Op, RmwOp, SourceLoc, Symbol};

/// One function, or one initialiser, in flat arrays that are reused for the next.
///
/// The reader promises that each local is defined once and used at its own type, that each block ends in its only
/// terminator, that an instruction has as many operands as its opcode says, and that a constant fits its type.
#[derive(Default)]
pub struct Body {
    /// Parameters first, then results and blocks in the order of their first mention.
    pub locals: Vec<Local>,
    pub param_count: usize,
    pub personality: Option<Operand>,
    /// The instructions of each block.
    pub blocks: Vec<Span>,
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    /// How the result and each argument of each call are passed.
    pub passings: Vec<ParamTraits>,
    /// Those of `!prof`, for the branches and switches that have them.
    pub weights: Vec<u32>,
    /// The local that names the block of each [`Label`].
    pub labels: Vec<u32>,
    /// The members of aggregate constants and the operands of constant expressions.
    pub members: Vec<Operand>,
    pub expressions: Vec<Instruction>,
    /// Floats, and the integers that [`Val::Int`] cannot hold.
    pub wide_bits: Vec<u128>,
    /// Strings, and the text of inline assembly.
    pub bytes: Vec<u8>,
    pub assemblies: Vec<Assembly>,
    /// The instructions that have a location in the debug metadata, by index.
    pub mentions: Vec<(u32, Mention)>,
    /// The function's line information, and the row of each instruction. Both are empty if it has none.
    pub locations: Locations,
    pub locs: Vec<SourceLoc>,
}

impl Body {
    pub fn clear(&mut self) {
        self.personality = None;
        self.locals.clear();
        self.blocks.clear();
        self.instructions.clear();
        self.operands.clear();
        self.passings.clear();
        self.weights.clear();
        self.labels.clear();
        self.members.clear();
        self.expressions.clear();
        self.wide_bits.clear();
        self.bytes.clear();
        self.assemblies.clear();
        self.mentions.clear();
        self.locations = Locations::default();
        self.locs.clear();
    }

    /// Makes room at once, since growing would touch twice the memory.
    pub fn reserve(&mut self, instructions: usize) {
        self.locals.reserve(instructions);
        self.instructions.reserve(instructions);
        self.operands.reserve(2 * instructions);
    }

    /// The location of an instruction: a row of the function's table, or else its line in the input.
    #[inline]
    pub fn loc(&self, index: usize) -> SourceLoc {
        self.locs.get(index).copied().unwrap_or(SourceLoc(self.instructions[index].line))
    }

    /// Adds a constant number of up to 128 bits.
    pub fn add_wide(&mut self, bits: u128) -> Val {
        self.wide_bits.push(bits);
        Val::Wide(self.wide_bits.len() as u32 - 1)
    }

    /// Adds the members of a constant, or the operands of an expression.
    pub fn add_members(&mut self, members: impl IntoIterator<Item = Operand>) -> Span {
        let start = self.members.len();
        self.members.extend(members);
        Span::since(start, &self.members)
    }

    /// Adds an integer of more than 128 bits, from its words, lowest first.
    pub fn add_limbs(&mut self, types: &Types, ty: TypeId, words: impl IntoIterator<Item = i64>) -> Val {
        let limbs = types.members(ty).zip(words).map(|(limb, word)| Operand { ty: limb.ty, value: Val::Int(word) });
        Val::Aggregate(self.add_members(limbs))
    }

    /// Adds a constant expression. Its promises are of no use to the optimiser, so it has no flags.
    pub fn add_expression(&mut self, opcode: Opcode, ty: TypeId, operands: Span, position: u32) -> Val {
        let flags = Flags::empty();
        self.expressions.push(Instruction { opcode, flags, ty, result: NONE, operands, position, line: 0 });
        Val::Expression(self.expressions.len() as u32 - 1)
    }

    pub fn add_assembly(&mut self, assembly: Assembly) -> Val {
        self.assemblies.push(assembly);
        Val::Assembly(self.assemblies.len() as u32 - 1)
    }

    #[inline]
    pub fn instructions_of(&self, block: Block) -> &[Instruction] {
        self.blocks[block.index()].of(&self.instructions)
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> &Instruction {
        &self.instructions[self.blocks[block.index()].end as usize - 1]
    }

    /// The operands of a constant, if it is an expression with this opcode.
    pub fn expression_operands(&self, operand: &Operand, opcode: Opcode) -> Option<&[Operand]> {
        let Val::Expression(index) = operand.value else { return None };
        let expression = &self.expressions[index as usize];
        (expression.opcode == opcode).then(|| expression.operands.of(&self.members))
    }

    /// The opcode of a `callbr` whose operands so far, from the one at `callee` on, are those of its call.
    pub fn call_and_branch(&self, callee: usize) -> Result<Opcode> {
        let Val::Assembly(assembly) = self.operands[callee].value else {
            refuse!("unsupported `callbr` of something other than inline assembly");
        };
        Ok(Opcode::CallBr { assembly, args: (self.operands.len() - callee - 1) as u32 })
    }

    /// The bits of a constant number, extended with zeros.
    #[inline]
    pub fn number(&self, operand: &Operand) -> Option<u128> {
        let bits = match operand.value {
            _ if !operand.ty.is_scalar() => return None,
            Val::Int(value) => value as u128,
            Val::Wide(index) => self.wide_bits[index as usize],
            Val::Zero => 0,
            _ => return None,
        };
        Some(operand.ty.truncate(bits))
    }

    /// A constant integer, extended with its sign.
    #[inline]
    pub fn signed(&self, operand: &Operand) -> Option<i128> {
        self.number(operand).filter(|_| operand.ty.is_int()).map(|bits| operand.ty.sign_extend(bits))
    }

    /// Whether two operands are the same local, or constants that are spelled alike.
    pub fn same_value(&self, a: &Operand, b: &Operand) -> bool {
        let same_members = |a: Span, b: Span| {
            let (a, b) = (a.of(&self.members), b.of(&self.members));
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.same_value(a, b))
        };
        match (a.value, b.value) {
            _ if a.ty != b.ty => false,
            (Val::Aggregate(a), Val::Aggregate(b)) => same_members(a, b),
            (Val::Bytes(a), Val::Bytes(b)) => a.of(&self.bytes) == b.of(&self.bytes),
            (Val::Expression(a), Val::Expression(b)) => {
                let (a, b) = (&self.expressions[a as usize], &self.expressions[b as usize]);
                a.opcode == b.opcode && same_members(a.operands, b.operands)
            }
            _ => a.value == b.value || self.number(a).is_some_and(|bits| self.number(b) == Some(bits)),
        }
    }

    /// The block that an operand names.
    #[inline]
    pub fn block(&self, operand: &Operand) -> Option<u32> {
        match operand.value {
            Val::Local(local) if operand.ty == TypeId::LABEL => Some(self.locals[local as usize].block),
            _ => None,
        }
    }
}

/// Stands for a missing index.
pub const NONE: u32 = u32::MAX;

/// A parameter, a result or a block.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub ty: TypeId,
    /// The block that defines it, or that it names.
    pub block: u32,
    /// The instruction that defines it, if one does.
    pub instruction: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    pub ty: TypeId,
    pub value: Val,
}

impl Operand {
    /// An argument that is this string of metadata, or other metadata if it is empty. Only the condition of a
    /// constrained comparison matters, and is given by its number.
    pub fn metadata(text: &[u8]) -> Operand {
        let condition = FloatCond::ALL.iter().position(|cond| cond.name().as_bytes() == text);
        Operand { ty: TypeId::METADATA, value: condition.map_or(Val::Undef, |number| Val::Int(number as i64)) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Val {
    Local(u32),
    /// An integer or the bits of a float, to be extended with the sign and cut to the type.
    Int(i64),
    /// The same for numbers that need more bits, in [`Body::wide_bits`].
    Wide(u32),
    Zero,
    /// `undef` or `poison`, and most metadata.
    Undef,
    Global(Symbol),
    BlockAddress(Symbol, Label),
    /// The members of an aggregate, a vector or a wide integer, in [`Body::members`].
    Aggregate(Span),
    /// An array of `i8`, in [`Body::bytes`].
    Bytes(Span),
    /// In [`Body::expressions`].
    Expression(u32),
    /// Only as a callee: the module's intrinsics are numbered in the order of their declarations.
    Intrinsic(u32),
    /// Only as a callee, in [`Body::assemblies`].
    Assembly(u32),
}

/// Inline assembly, in [`Body::bytes`].
#[derive(Clone, Copy, Debug)]
pub struct Assembly {
    pub template: Span,
    pub constraints: Span,
    pub has_effects: bool,
    pub is_intel: bool,
}

/// An instruction or a constant expression.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    /// [`Flags::NSW`] also stands for `inbounds`.
    pub flags: Flags,
    /// The type of its result.
    pub ty: TypeId,
    /// The local that it defines, unless its type is void.
    pub result: u32,
    pub operands: Span,
    /// Where errors point.
    pub position: u32,
    /// Zero in bitcode, and for an expression.
    pub line: u32,
}

/// Operands are in the order of the text form, unless a variant says otherwise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opcode {
    IntBinary(Op),
    FloatBinary(Op),
    FNeg,
    Icmp(IntCond),
    Fcmp(FloatCond),
    Cast(Cast),
    Select,
    Freeze,
    /// Its operand is the number of elements. An alignment of zero is the element's own.
    Alloca {
        element: TypeId,
        align: u32,
    },
    Load,
    Store,
    GetElementPtr {
        source: TypeId,
    },
    Fence,
    Cmpxchg,
    AtomicRmw(Update),
    /// The indices of this and the next are constant operands.
    ExtractValue,
    InsertValue,
    ExtractElement,
    InsertElement,
    ShuffleVector,
    /// A value and a block, for each predecessor.
    Phi,
    VaArg,
    /// The callee, then the arguments. The passing of the result is at `passings`, and those of the arguments follow.
    Call {
        traits: Traits,
        passings: u32,
    },
    /// The operands of a call, then the block that it returns to and the one that it unwinds to.
    Invoke {
        traits: Traits,
        passings: u32,
    },
    /// Its operands are its clauses.
    LandingPad {
        cleans_up: bool,
    },
    Resume,
    Ret,
    /// A block, or a condition and two blocks.
    Br {
        weights: Span,
    },
    /// The value, the default block, then a constant and a block for each case.
    Switch {
        weights: Span,
    },
    IndirectBr,
    /// The callee, this many arguments, the block that the assembly falls into, then those that it can jump to.
    CallBr {
        assembly: u32,
        args: u32,
    },
    Unreachable,
}

impl Opcode {
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Opcode::*;
        matches!(self, Ret | Br { .. } | Switch { .. } | IndirectBr | CallBr { .. } | Unreachable)
            || matches!(self, Invoke { .. } | Resume)
    }

    /// The opcode of an `invoke` that makes this call.
    pub fn invoked(self) -> Opcode {
        let Opcode::Call { traits, passings } = self else { unreachable!("it is a call") };
        Opcode::Invoke { traits, passings }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    PtrToInt,
    IntToPtr,
    Bitcast,
}

/// What `atomicrmw` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Int(RmwOp),
    /// `fadd` or `fsub`.
    Float(Op),
    /// `fmax` or `fmin`: takes the operand if the old value is a NaN or compares so with it.
    FloatExtreme(FloatCond),
}

/// One ordering that serves for both outcomes of a `cmpxchg`.
pub fn strongest(success: Flags, failure: Flags) -> Flags {
    match (success.ordering(), failure.ordering()) {
        (Some(AtomicOrdering::Release), Some(AtomicOrdering::Acquire)) => Flags::atomic(AtomicOrdering::AcqRel),
        (on_success, on_failure) if on_failure > on_success => failure,
        _ => success,
    }
}
