//! Finds the instructions that are not legal, and replaces each by its expansion.

use rivus_ir_cfg::{
    Block, Builder, Dfg, Emit, Flags, Function, Inst, Op, Routine, Signature, Substitution, Type, Value,
};
use smallvec::SmallVec;
use std::mem::take;

/// Expands every illegal instruction, and says whether there was one.
pub(super) fn expand_operations(function: &mut Function) -> bool {
    let mut replaced = Substitution::default();
    let mut changed = false;
    for block in function.blocks.keys() {
        let is_illegal = |&value: &Value| expansion_of(&function.dfg, &function.dfg[value]).is_some();
        if let Some(first) = function.blocks[block].insts.iter().position(is_illegal) {
            expand_block(function, block, first, &mut replaced);
            changed = true;
        }
    }
    if !replaced.is_empty() {
        function.map_uses(|value| replaced.resolve(value));
    }
    changed
}

fn expand_block(function: &mut Function, block: Block, first: usize, replaced: &mut Substitution) {
    let insts = function.blocks[block].insts.split_off(first);
    let (terminator, loc) = (take(&mut function.blocks[block].terminator), function.blocks[block].loc);
    let mut expander = Expander { builder: Builder { block, ..Builder::new(function) } };
    for value in insts {
        let inst = expander.dfg()[value];
        let builder = &mut expander.builder;
        match expansion_of(&builder.function.dfg, &inst) {
            None => builder.function.blocks[builder.block].insts.push(value),
            Some(expand) => {
                builder.loc = inst.loc;
                let result = expand(&mut expander, inst);
                if inst.ty != Type::Void {
                    replaced.replace(value, result);
                }
            }
        }
    }
    // An expansion that loops has moved on to a new block.
    expander.builder.loc = loc;
    expander.builder.terminate(terminator);
}

/// Emits what stands for an instruction, and returns its result, or [`Value::NONE`] if it has none.
type Expansion<'f> = fn(&mut Expander<'f>, Inst) -> Value;

/// The definition of what is legal, apart from wide values and switches.
#[inline]
fn expansion_of<'f>(dfg: &Dfg, inst: &Inst) -> Option<Expansion<'f>> {
    use Op::*;
    use Type::*;
    let operand = |index: usize| dfg.ty(inst.args[index]);
    let is_word = |ty| matches!(ty, I32 | I64);
    let is_soft = |ty| matches!(ty, F16 | F128);
    Some(match inst.op {
        SDiv | UDiv | SRem | URem if !is_word(inst.ty) => Expander::divide,
        SDiv | UDiv | SRem | URem if dfg.const_bits(inst.args[1]).is_some_and(|bits| bits != 0) => Expander::divide,
        SMulHi | UMulHi if !is_word(inst.ty) => Expander::multiply_high,
        SMulOverflows | UMulOverflows if !is_word(operand(0)) => Expander::multiply_overflows,
        Clz | Ctz | Popcnt | Bswap if inst.ty.bits() < 32 => Expander::narrow_bit_operation,

        FAdd | FSub | FMul | FDiv | FSqrt if is_soft(inst.ty) => Expander::float_arithmetic,
        FFloor | FCeil | FTrunc if !matches!(inst.ty, F32 | F64) => Expander::float_arithmetic,
        FRem => Expander::float_arithmetic,
        FNeg | FAbs | FCopysign if is_soft(inst.ty) => Expander::soft_sign_operation,
        FCopysign if inst.ty == F80 => Expander::extended_copysign,
        Fcmp if is_soft(operand(0)) => Expander::soft_compare,

        FConvert if is_soft(inst.ty) || is_soft(operand(0)) => Expander::float_to_float,
        SToF if is_soft(inst.ty) || !is_word(operand(0)) => Expander::int_to_float,
        UToF => Expander::int_to_float,
        FToS if is_soft(operand(0)) || !is_word(inst.ty) => Expander::float_to_int,
        FToU => Expander::float_to_int,

        ObjectSize => |expander, _| expander.int(I64, -1),
        Resume => Expander::resume,
        MemCopy | MemMove => Expander::copy_memory,
        MemSet => Expander::fill_memory,
        AtomicRmw if !super::atomic::is_one_instruction(inst) => Expander::atomic_update,
        Cmpxchg if inst.ty == I128 => Expander::wide_cmpxchg,
        Load if inst.flags.ordering().is_some() && inst.ty.bits() == 128 => Expander::wide_atomic_load,
        Store if inst.flags.ordering().is_some() && operand(1).bits() == 128 => Expander::wide_atomic_store,
        op if op.is_vector() && !super::vector::is_legal(dfg, inst) => Expander::vector_operation,
        _ => return None,
    })
}

/// A builder that expands whatever illegal instruction it is given, so that expansions can build on each other.
pub(super) struct Expander<'f> {
    pub builder: Builder<'f>,
}

impl Expander<'_> {
    /// Calls a routine that takes these arguments as they are and has one result.
    pub fn call_routine(&mut self, routine: Routine, result: Type, args: &[Value]) -> Value {
        let params: SmallVec<[Type; 4]> = args.iter().map(|&arg| self.ty(arg)).collect();
        let callee = self.dfg_mut().runtime_addr(routine);
        let operands: SmallVec<[Value; 4]> = [callee].into_iter().chain(args.iter().copied()).collect();
        self.call(&Signature::new(&params, &[result]), &operands, Flags::empty())[0]
    }

    fn resume(&mut self, inst: Inst) -> Value {
        let operands = [self.dfg_mut().runtime_addr(Routine::UnwindResume), inst.args[0]];
        self.call(&Signature::new(&[Type::Ptr], &[]), &operands, Flags::COLD);
        Value::NONE
    }

    pub fn ty(&self, value: Value) -> Type {
        self.dfg().ty(value)
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.dfg_mut().constant(ty, bits)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        let zero = self.int(self.ty(value), 0);
        self.binary(Op::Sub, zero, value)
    }

    /// Shifts by a constant, which may be zero.
    pub fn shift(&mut self, op: Op, value: Value, count: u32) -> Value {
        if count == 0 { value } else { self.binary_imm(op, value, count.into()) }
    }

    /// Brings an integer to a type that is at least as wide. A constant stays one.
    pub fn widen(&mut self, signed: bool, ty: Type, value: Value) -> Value {
        match self.dfg().const_bits(value) {
            Some(bits) => self.constant(ty, if signed { self.ty(value).signed(bits) as u128 } else { bits }),
            None => self.resize(if signed { Op::SExt } else { Op::ZExt }, ty, value),
        }
    }
}

impl Emit for Expander<'_> {
    fn dfg(&self) -> &Dfg {
        self.builder.dfg()
    }

    fn dfg_mut(&mut self) -> &mut Dfg {
        self.builder.dfg_mut()
    }

    fn emit(&mut self, inst: Inst) -> Value {
        match expansion_of(self.dfg(), &inst) {
            Some(expand) => expand(self, inst),
            None => self.builder.emit(inst),
        }
    }
}
