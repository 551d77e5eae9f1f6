//! The algebraic rewrites. Each looks at one instruction whose operands are simplified already, and gives a value that
//! is at least as defined. A rule leads to a simpler or more canonical form and never back, so rewriting ends.

mod address;
mod arithmetic;
mod bitwise;
mod bytes;
mod cast;
mod compare;
mod fortify;
mod library;
mod memory;
mod printing;
mod select;
mod vector;

use super::Simplifier;
use rivus_ir_cfg::{Dfg, Effects, Emit, Flags, Inst, Op, Type, Value, eval};

/// Puts constants on the right and constant offsets into accesses. Returns whether that changed anything.
#[inline]
pub(super) fn canonicalize(dfg: &mut Dfg, inst: &mut Inst) -> bool {
    if matches!(inst.op, Op::Load | Op::Store) {
        return address::absorb_offset(dfg, inst);
    }
    if matches!(inst.op, Op::Shuffle | Op::ExtractLane) {
        return vector::trace_to_sources(dfg, inst);
    }
    let swappable = inst.op.is_commutative() || inst.op == Op::Icmp;
    let rank = |value: Value| u8::from(dfg[value].op.is_leaf()) + u8::from(dfg[value].op == Op::Const);
    if !swappable || rank(inst.args[0]) <= rank(inst.args[1]) {
        return false;
    }
    inst.args.swap(0, 1);
    if inst.op == Op::Icmp {
        inst.imm = inst.int_cond().swapped() as u64;
    }
    true
}

/// A simpler value for an instruction, if a rule knows one.
#[inline]
pub(super) fn rewrite(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    match inst.op {
        Op::Load => return memory::load(s, inst),
        Op::MemCopy | Op::MemMove | Op::MemSet => return memory::block(s, inst),
        Op::Call => return library::call(s, inst),
        Op::ObjectSize => return fortify::object_size(s, inst),
        Op::Store => return memory::store(s, inst),
        _ => {}
    }
    if let Some(constant) = fold_constants(s, inst) {
        return Some(constant);
    }
    match inst.op {
        Op::Add | Op::Sub | Op::Mul => arithmetic::ring(s, inst),
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => arithmetic::division(s, inst),
        Op::FAdd | Op::FSub | Op::FDiv | Op::FNeg => arithmetic::float(s, inst),
        Op::And | Op::Or | Op::Xor if inst.ty.is_vector() => vector::logic(s, inst),
        Op::And | Op::Or | Op::Xor => bitwise::logic(s, inst),
        Op::Shl | Op::LShr | Op::AShr | Op::Rotl | Op::Rotr => bitwise::shift(s, inst),
        Op::ZExt | Op::SExt => cast::extend(s, inst),
        Op::Trunc => cast::truncate(s, inst),
        Op::Bitcast => cast::bitcast(s, inst),
        Op::Icmp => compare::icmp(s, inst),
        Op::Select => select::select(s, inst),
        Op::PtrAdd => address::ptr_add(s, inst),
        Op::Freeze => {
            (s.dfg[inst.args[0]].op.is_leaf() || s.dfg[inst.args[0]].op == Op::Freeze).then_some(inst.args[0])
        }
        op if op.is_vector() => vector::operation(s, inst),
        _ => None,
    }
}

#[inline]
fn fold_constants(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let operands = &inst.args[..inst.op.arity()];
    let operand_ty = s.dfg.ty(*operands.first()?);
    let mut bits = [0; 3];
    for (bits, &operand) in bits.iter_mut().zip(operands) {
        *bits = s.constant(operand)?;
    }
    if !inst.effects().difference(Effects::MAY_FAIL).is_empty() {
        return None;
    }
    let result = eval(inst, operand_ty, &bits[..operands.len()]).bits()?;
    Some(s.dfg.constant(inst.ty, result))
}

/// The operand of a boolean `not`.
pub(super) fn negated(dfg: &Dfg, cond: Value) -> Option<Value> {
    let inst = &dfg[cond];
    (inst.op == Op::Xor && inst.ty == Type::Bool && dfg.const_bits(inst.args[1]) == Some(1)).then_some(inst.args[0])
}

/// The vocabulary of the rules.
impl Simplifier<'_> {
    /// The bits of a constant. For an undefined value any will do.
    #[inline]
    fn constant(&self, value: Value) -> Option<u128> {
        if self.dfg[value].op == Op::Undef { Some(0) } else { self.dfg.const_bits(value) }
    }

    /// The operands of a value that `op` defines.
    #[inline]
    fn operands(&self, op: Op, value: Value) -> Option<[Value; 3]> {
        (self.dfg[value].op == op).then(|| self.dfg[value].args)
    }

    /// For `x op constant`, those two.
    #[inline]
    fn with_constant(&self, op: Op, value: Value) -> Option<(Value, u128)> {
        let [left, right, _] = self.operands(op, value)?;
        Some((left, self.dfg.const_bits(right)?))
    }

    #[inline]
    fn has(&self, flags: Flags, value: Value) -> bool {
        self.dfg[value].flags.contains(flags)
    }

    /// Makes `left op constant` with these flags.
    fn apply(&mut self, op: Op, flags: Flags, left: Value, right: u128) -> Value {
        let ty = self.dfg.ty(left);
        let right = self.dfg.constant(ty, right);
        self.emit(Inst::new(op, ty, &[left, right]).with_flags(flags))
    }

    fn not(&mut self, value: Value) -> Value {
        self.binary_imm(Op::Xor, value, -1)
    }
}

const NO_FLAGS: Flags = Flags::empty();
