//! Copies values from one table into another, for conversion and inlining.

use crate::{Dfg, Inst, Op, Slot, Value};
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

/// Remembers which value of a target [`Dfg`] stands for each value of a source.
#[derive(Debug)]
pub struct Importer<'s> {
    source: &'s Dfg,
    values: Vec<Value>,
    slots: Vec<PackedOption<Slot>>,
}

impl<'s> Importer<'s> {
    /// An importer that has copied nothing yet.
    pub fn new(source: &'s Dfg) -> Importer<'s> {
        Importer { source, values: vec![Value::NONE; source.len()], slots: vec![None.into(); source.slots.len()] }
    }

    /// Says that `copy` stands for `original` from now on. [`Value::NONE`] forgets it.
    #[inline]
    pub fn bind(&mut self, original: Value, copy: Value) {
        self.values[original.index()] = copy;
    }

    /// What stands for `original`, if it is bound. A leaf is copied on first use, with its slot.
    #[inline]
    pub fn get(&mut self, original: Value, target: &mut Dfg) -> Option<Value> {
        match self.values[original.index()] {
            Value::NONE => self.source[original].op.is_leaf().then(|| self.copy_leaf(original, target)),
            copy => Some(copy),
        }
    }

    /// What stands for `original`. If that is neither bound nor a leaf, the undefined value.
    #[inline]
    pub fn value(&mut self, original: Value, target: &mut Dfg) -> Value {
        self.get(original, target).unwrap_or_else(|| target.undef(self.source.ty(original)))
    }

    /// The instruction `original` with imported operands, ready to be added to `target`.
    #[inline]
    pub fn inst(&mut self, original: Value, target: &mut Dfg) -> Inst {
        let mut inst = self.source[original];
        if inst.op == Op::Call {
            let operands: SmallVec<[Value; 8]> =
                self.source.args(original).iter().map(|&arg| self.value(arg, target)).collect();
            let call = target.call_inst(self.source.signature(&inst).clone(), &operands);
            return Inst { flags: inst.flags, loc: inst.loc, ..call };
        }
        for arg in &mut inst.args[..inst.op.arity()] {
            *arg = self.value(*arg, target);
        }
        inst
    }

    /// Adds a copy of an instruction or a parameter to `target`, and binds it.
    #[inline]
    pub fn copy(&mut self, original: Value, target: &mut Dfg) -> Value {
        let inst = self.inst(original, target);
        let copy = target.push(inst);
        self.bind(original, copy);
        copy
    }

    fn copy_leaf(&mut self, original: Value, target: &mut Dfg) -> Value {
        let leaf = &self.source[original];
        let copy = match self.source.const_bits(original) {
            Some(bits) => target.constant(leaf.ty, bits),
            None if leaf.op == Op::SlotAddr => {
                let known = &mut self.slots[leaf.slot().index()];
                let slot = known.expand().unwrap_or_else(|| target.slots.push(self.source.slots[leaf.slot()]));
                *known = slot.into();
                target.slot_addr(slot, leaf.offset())
            }
            None => target.leaf(leaf.op, leaf.ty, leaf.imm),
        };
        self.bind(original, copy);
        copy
    }
}
