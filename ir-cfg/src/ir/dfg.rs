//! The values of one function, apart from where they stand.

use crate::{Effects, FloatCond, Handler, Inst, Label, Locations, Op, Signature, Slot, Symbol, Type, Unwinding, Value};
use cranelift_entity::{EntityList, Keys, ListPool, PrimaryMap};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

/// A stack slot, which lives as long as its function's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    /// The size in bytes.
    pub size: u32,
    /// The alignment in bytes, a power of two.
    pub align: u32,
}

/// The data-flow graph: a flat table of every value in a function. The CFG and the RVSDG each arrange one.
///
/// Rows are only added. One that no block or region lists and nothing uses is garbage, which goes when the function is
/// next copied with an [`Importer`](crate::Importer). There are no use lists; a pass notes its replacements in a
/// [`Substitution`](crate::Substitution) and applies them as it walks.
#[derive(Clone, Debug, Default)]
pub struct Dfg {
    /// The stack slots. One that no instruction names takes no room in the frame.
    pub slots: PrimaryMap<Slot, SlotData>,
    /// The line information, if there is any.
    pub locations: Locations,
    insts: PrimaryMap<Value, Inst>,
    leaves: FxHashMap<(u64, u16), Value>,
    /// The bits of constants wider than an immediate, which holds their index here.
    wide_constants: IndexSet<u128, FxBuildHasher>,
    /// The operands of calls.
    lists: ListPool<Value>,
    /// The signatures of calls, by their immediates.
    signatures: Vec<Arc<Signature>>,
    personality: Option<Symbol>,
}

impl Dfg {
    /// The number of rows, which is the size that a side table needs.
    #[inline]
    pub fn len(&self) -> usize {
        self.insts.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.insts.is_empty()
    }

    /// Every row, garbage included.
    pub fn values(&self) -> Keys<Value> {
        self.insts.keys()
    }

    /// Makes room for this many more rows.
    pub fn reserve(&mut self, values: usize) {
        self.insts.reserve(values);
        self.leaves.reserve(values / 8);
    }

    /// Adds an instruction, which the caller then places. Leaves have their own constructors.
    #[inline]
    pub fn push(&mut self, inst: Inst) -> Value {
        debug_assert!(!inst.op.is_leaf());
        self.insts.push(inst)
    }

    /// Adds a parameter, which the caller then gives to a block or a structural node.
    #[inline]
    pub fn param(&mut self, ty: Type) -> Value {
        self.push(Inst::new(Op::Param, ty, &[]))
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    /// The operands of a value. A call's first is its callee.
    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        self.args_of(&self.insts[value])
    }

    /// The operands of an instruction, which need not have been added yet.
    #[inline]
    pub fn args_of<'a>(&'a self, inst: &'a Inst) -> &'a [Value] {
        if inst.op == Op::Call { inst.list.as_slice(&self.lists) } else { &inst.args[..inst.op.arity()] }
    }

    /// The operands of a value, for changing.
    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value];
        if inst.op == Op::Call { inst.list.as_mut_slice(&mut self.lists) } else { &mut inst.args[..inst.op.arity()] }
    }
}

/// Leaves: constants and addresses, which stand in no block or region. Equal ones are one value.
impl Dfg {
    /// The constant with these bits, cut to the width of the type.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let bits = bits & ty.mask();
        let imm = if ty.bits() > 64 { self.wide_constants.insert_full(bits).0 as u64 } else { bits as u64 };
        self.leaf(Op::Const, ty, imm)
    }

    /// The integer constant with this value, wrapped to the type.
    #[inline]
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.constant(ty, value as u128)
    }

    /// The boolean constant.
    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, value.into())
    }

    /// The undefined value of a type.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.leaf(Op::Undef, ty, 0)
    }

    /// The address of a symbol plus an offset.
    pub fn symbol_addr(&mut self, symbol: Symbol, offset: i32) -> Value {
        self.leaf(Op::SymbolAddr, Type::Ptr, Inst::pack_address(symbol.as_u32(), offset))
    }

    /// The address of a stack slot plus an offset.
    pub fn slot_addr(&mut self, slot: Slot, offset: i32) -> Value {
        self.leaf(Op::SlotAddr, Type::Ptr, Inst::pack_address(slot.as_u32(), offset))
    }

    /// The address of a label.
    pub fn label_addr(&mut self, label: Label) -> Value {
        self.leaf(Op::LabelAddr, Type::Ptr, Inst::pack_address(label.as_u32(), 0))
    }

    /// The leaf that is `offset` bytes past `address`, if that is the address of a symbol or slot and the sum fits.
    pub fn offset_leaf(&mut self, address: Value, offset: i64) -> Option<Value> {
        let mut inst = self.insts[address];
        if !matches!(inst.op, Op::SymbolAddr | Op::SlotAddr) {
            return None;
        }
        inst.set_offset(offset.checked_add(inst.offset().into())?.try_into().ok()?);
        Some(self.leaf(inst.op, inst.ty, inst.imm))
    }

    /// The bits of a constant, extended with zeros.
    #[inline]
    pub fn const_bits(&self, value: Value) -> Option<u128> {
        let inst = &self.insts[value];
        (inst.op == Op::Const)
            .then(|| if inst.ty.bits() > 64 { self.wide_constants[inst.imm as usize] } else { inst.imm.into() })
    }

    /// A constant of at most 64 bits, extended with its sign.
    #[inline]
    pub fn const_i64(&self, value: Value) -> Option<i64> {
        let inst = &self.insts[value];
        (inst.op == Op::Const && inst.ty.bits() <= 64).then(|| {
            let unused = 64 - inst.ty.bits();
            (inst.imm << unused) as i64 >> unused
        })
    }

    /// Whether a leaf is still what its constructor made.
    pub(crate) fn is_intact_leaf(&self, value: Value) -> bool {
        let inst = &self.insts[value];
        self.leaves.get(&leaf_key(inst.op, inst.ty, inst.imm)) == Some(&value)
    }

    #[inline]
    pub(crate) fn leaf(&mut self, op: Op, ty: Type, imm: u64) -> Value {
        let key = leaf_key(op, ty, imm);
        *self.leaves.entry(key).or_insert_with(|| self.insts.push(Inst::new(op, ty, &[]).with_imm(imm)))
    }
}

#[inline]
fn leaf_key(op: Op, ty: Type, imm: u64) -> (u64, u16) {
    (imm, (op as u16) << 8 | ty as u16)
}

/// Calls.
impl Dfg {
    /// Makes a call instruction, to be added once. `operands` are the callee's address and then the arguments.
    pub fn call_inst(&mut self, signature: Arc<Signature>, operands: &[Value]) -> Inst {
        let inst = Inst::new(Op::Call, signature.call_type(), &[]).with_imm(self.signatures.len() as u64);
        self.personality = self.personality.or(signature.handler().map(|handler| handler.personality));
        self.signatures.push(signature);
        Inst { list: EntityList::from_slice(operands, &mut self.lists), ..inst }
    }

    /// The signature of a call.
    #[inline]
    pub fn signature(&self, call: &Inst) -> &Arc<Signature> {
        debug_assert_eq!(call.op, Op::Call);
        &self.signatures[call.imm as usize]
    }

    /// The signature of an instruction, if it is a call that this table made.
    pub fn try_signature(&self, inst: &Inst) -> Option<&Arc<Signature>> {
        self.signatures.get(inst.imm as usize).filter(|_| inst.op == Op::Call)
    }

    /// Gives a call another signature, and the type that follows from it.
    pub fn set_signature(&mut self, call: Value, signature: Arc<Signature>) {
        let Inst { ty, imm, .. } = self.call_inst(signature, &[]);
        (self.insts[call].ty, self.insts[call].imm) = (ty, imm);
    }

    /// The handler of a value, if it is a call that catches.
    #[inline]
    pub fn handler(&self, value: Value) -> Option<&Arc<Handler>> {
        self.personality.and_then(|_| self.try_signature(&self.insts[value])?.handler())
    }

    /// The personality routine that the function's handlers share. If there is none, no call catches.
    #[inline]
    pub fn personality(&self) -> Option<Symbol> {
        self.personality
    }

    /// Whether the callers' handlers matter to an instruction. They do to a call that only cleans up, since the
    /// unwinder runs no clean-up unless some handler will take the exception.
    #[inline]
    pub fn may_unwind(&self, value: Value) -> bool {
        let inst = &self.insts[value];
        match self.try_signature(inst).map(|signature| &signature.unwinding) {
            None => inst.op == Op::Resume,
            Some(Unwinding::Never) => false,
            Some(Unwinding::Passes) => inst.effects().contains(Effects::OBSERVABLE),
            Some(Unwinding::Stops(handler)) => !handler.clauses.iter().any(|it| it.matches_all()),
        }
    }

    /// Visits the symbols that an instruction names by itself, and not through an operand.
    #[inline]
    pub fn for_each_own_reference(&self, value: Value, visit: impl FnMut(Symbol)) {
        match self.handler(value) {
            Some(handler) => handler.references().for_each(visit),
            None => self.insts[value].symbol_of(Op::ThreadAddr).into_iter().for_each(visit),
        }
    }

    /// The symbol that a value calls, if it is a direct call.
    #[inline]
    pub fn direct_callee(&self, value: Value) -> Option<Symbol> {
        self.direct_callee_of(&self.insts[value])
    }

    /// The same for an instruction.
    #[inline]
    pub fn direct_callee_of(&self, inst: &Inst) -> Option<Symbol> {
        let callee = &self.insts[inst.list.first(&self.lists)?];
        (callee.op == Op::SymbolAddr && callee.offset() == 0).then(|| callee.symbol())
    }

    /// Adds a copy of an instruction, with an operand list of its own, which the caller then places.
    pub fn duplicate(&mut self, value: Value) -> Value {
        let inst = self.insts[value];
        let list = inst.list.deep_clone(&mut self.lists);
        self.push(Inst { list, ..inst })
    }
}

/// Patterns that both the passes and a backend look for.
impl Dfg {
    /// Recognises the operands of a `select` that is `a < b ? a : b` or `a > b ? a : b` on `f32` or `f64`, which
    /// machines have an instruction for. Gives [`FloatCond::Olt`] or [`FloatCond::Ogt`], then `a` and `b`.
    pub fn float_extreme(&self, [cond, if_true, if_false]: [Value; 3]) -> Option<(FloatCond, [Value; 2])> {
        let compare = &self[cond];
        if compare.op != Op::Fcmp || !matches!(self.ty(if_true), Type::F32 | Type::F64) {
            return None;
        }
        let cond = match compare.args {
            [a, b, _] if (a, b) == (if_true, if_false) => compare.float_cond(),
            [a, b, _] if (b, a) == (if_true, if_false) => compare.float_cond().swapped(),
            _ => return None,
        };
        let ways = [(cond, [if_true, if_false]), (cond.inverse().swapped(), [if_false, if_true])];
        ways.into_iter().find(|(cond, _)| matches!(cond, FloatCond::Olt | FloatCond::Ogt))
    }

    /// Recognises a condition that can choose between values of type `f32` or `f64` without a branch: a comparison
    /// that machines can make into a mask of that width. Gives that comparison.
    pub fn float_mask(&self, cond: Value, ty: Type) -> Option<&Inst> {
        use FloatCond::*;
        let compare = Some(&self[cond]).filter(|compare| compare.op == Op::Fcmp)?;
        let is_wide_enough =
            matches!((self.ty(compare.args[0]), ty), (Type::F64, Type::F64) | (Type::F32 | Type::F64, Type::F32));
        (is_wide_enough && !matches!(compare.float_cond(), One | Ueq | True | False)).then_some(compare)
    }
}

impl Index<Value> for Dfg {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

/// Leaves are shared among their users, so they must not be changed, and nothing may be changed into one.
impl IndexMut<Value> for Dfg {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value]
    }
}
