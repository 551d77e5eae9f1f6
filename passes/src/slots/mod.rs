//! The half of scalar replacement that both IRs share: which stack slots can become SSA variables, and in what pieces.
//!
//! A slot can if its address is only ever the target of plain accesses at known offsets. If they all have one offset
//! and type, it is a variable as it stands. Otherwise [`SlotPlan::split`] first rewrites each access in terms of new
//! slots, one for each piece. Either IR then has only whole reads and writes of variables to turn into SSA.

mod layout;
mod split;

use cranelift_entity::SecondaryMap;
use layout::{Field, Layout};
use rivus_ir_cfg::{Dfg, Inst, Op, Slot, SlotData, Type, Value};
use smallvec::SmallVec;

/// Whether a function may still name a slot that holds anything.
pub(crate) fn has_slots(dfg: &Dfg) -> bool {
    dfg.slots.values().any(|slot| slot.size > 0)
}

/// What becomes of each slot of one function.
#[derive(Default)]
pub(crate) struct SlotPlan {
    layouts: SecondaryMap<Slot, Layout>,
    /// Copies from one slot to another, along which fields are passed on.
    copies: Vec<SlotCopy>,
    /// The type of each slot that is a variable.
    variables: SecondaryMap<Slot, Option<Type>>,
    /// The pieces of each slot that is split, by rising offset.
    pieces: SecondaryMap<Slot, SmallVec<[(Field, Slot); 2]>>,
    splits: bool,
}

/// A whole read or write of a variable.
pub(crate) enum Access {
    Read(Slot),
    Write(Slot, Value),
}

impl Access {
    pub fn written(self) -> Option<Slot> {
        if let Access::Write(slot, _) = self { Some(slot) } else { None }
    }
}

/// A byte of a slot.
#[derive(Clone, Copy)]
struct Place {
    slot: Slot,
    offset: u32,
}

#[derive(Clone, Copy)]
struct SlotCopy {
    to: Place,
    from: Place,
    length: u32,
}

impl SlotPlan {
    /// Starts on a new function.
    pub fn clear(&mut self) {
        self.layouts.clear();
        self.copies.clear();
        self.variables.clear();
        self.pieces.clear();
        self.splits = false;
    }

    /// Notes what an instruction does with the addresses of slots.
    #[inline]
    pub fn note_inst(&mut self, dfg: &Dfg, value: Value) {
        let inst = &dfg[value];
        let [first, second, third] = inst.args;
        match inst.op {
            Op::Load if inst.flags.is_plain() => self.note_field(dfg, inst, inst.ty),
            Op::Store if inst.flags.is_plain() => {
                self.note_field(dfg, inst, dfg.ty(second));
                self.note_escape(dfg, second);
                if dfg[first].op == Op::SlotAddr && dfg.ty(second) == Type::V128 {
                    let is_copied =
                        matches!(dfg[second].op, Op::Load | Op::Param | Op::Const | Op::Undef | Op::InsertLane);
                    self.layouts[dfg[first].slot()].holds_vectors |= !is_copied;
                }
            }
            Op::MemCopy | Op::MemMove if inst.flags.is_plain() => {
                let (to, from) = (self.note_range(dfg, first, third), self.note_range(dfg, second, third));
                if let (Some((to, length)), Some((from, _))) = (to, from) {
                    self.copies.push(SlotCopy { to, from, length });
                }
            }
            Op::MemSet if inst.flags.is_plain() && dfg[second].op == Op::Const => {
                _ = self.note_range(dfg, first, third)
            }
            _ => dfg.args_of(inst).iter().for_each(|&operand| self.note_escape(dfg, operand)),
        }
    }

    /// Notes a use of a value by anything but an instruction.
    #[inline]
    pub fn note_escape(&mut self, dfg: &Dfg, value: Value) {
        if dfg[value].op == Op::SlotAddr {
            self.layouts[dfg[value].slot()].escapes = true;
        }
    }

    /// Decides the fate of every slot once all uses are noted, and returns how many go.
    pub fn decide(&mut self, dfg: &mut Dfg) -> usize {
        // One sweep each way carries fields along a chain of temporaries.
        for &SlotCopy { to, from, length } in self.copies.iter().chain(self.copies.iter().rev()) {
            for (source, target) in [(from, to), (to, from)] {
                for field in self.layouts[source.slot].fields_within(source.offset, length) {
                    self.layouts[target.slot].add_field(Field { offset: field.offset + target.offset, ..field });
                }
            }
        }
        // What has no integer of its size cannot be matched with the differently cut pieces of another slot.
        for &SlotCopy { to, from, .. } in &self.copies {
            if self.layouts[to.slot].has_odd_field() || self.layouts[from.slot].has_odd_field() {
                self.layouts[to.slot].escapes = true;
            }
        }
        let mut replaced = 0;
        for (slot, layout) in self.layouts.iter().filter(|(_, layout)| !layout.escapes) {
            if let Some(ty) = layout.single_type() {
                self.variables[slot] = Some(ty);
            } else if let Some(fields) = layout.pieces() {
                for field in fields {
                    let piece = dfg.slots.push(SlotData { size: field.ty.bytes(), align: 1 });
                    self.variables[piece] = Some(field.ty);
                    self.pieces[slot].push((field, piece));
                }
                self.splits = true;
            } else {
                continue;
            }
            replaced += 1;
        }
        replaced
    }

    /// Empties the slots that have been replaced, so that [`has_slots`] spares later passes a search for their uses.
    pub fn retire(&self, dfg: &mut Dfg) {
        let replaced =
            dfg.slots.iter_mut().filter(|(slot, _)| self.variables[*slot].is_some() || !self.pieces[*slot].is_empty());
        replaced.for_each(|(_, data)| data.size = 0);
    }

    /// Whether [`SlotPlan::split`] has anything to do.
    pub fn splits_any(&self) -> bool {
        self.splits
    }

    /// The type of a slot that is a variable.
    pub fn type_of(&self, variable: Slot) -> Type {
        self.variables[variable].expect("the slot is a variable")
    }

    /// The latest value of a variable, where [`Value::NONE`] means that nothing has written it.
    #[inline]
    pub fn or_undef(&self, latest: Value, variable: Slot, dfg: &mut Dfg) -> Value {
        if latest == Value::NONE { dfg.undef(self.type_of(variable)) } else { latest }
    }

    /// The variable that an instruction reads or writes.
    #[inline]
    pub fn access(&self, dfg: &Dfg, value: Value) -> Option<Access> {
        let inst = &dfg[value];
        if !matches!(inst.op, Op::Load | Op::Store) {
            return None;
        }
        let address = &dfg[inst.args[0]];
        let slot =
            (address.op == Op::SlotAddr).then(|| address.slot()).filter(|&slot| self.variables[slot].is_some())?;
        Some(if inst.op == Op::Load { Access::Read(slot) } else { Access::Write(slot, inst.args[1]) })
    }

    #[inline]
    fn note_field(&mut self, dfg: &Dfg, access: &Inst, ty: Type) {
        match place_of(dfg, access.args[0], access.offset(), ty.bytes().into()) {
            Some(Place { slot, offset }) => self.layouts[slot].add_field(Field { offset, ty }),
            None => self.note_escape(dfg, access.args[0]),
        }
    }

    fn note_range(&mut self, dfg: &Dfg, address: Value, length: Value) -> Option<(Place, u32)> {
        let range = dfg.const_bits(length).filter(|&length| length > 0);
        let range = range.and_then(|length| Some((place_of(dfg, address, 0, length as u64)?, length as u32)));
        match range {
            Some((Place { slot, offset }, length)) => self.layouts[slot].add_range(offset, length),
            None => self.note_escape(dfg, address),
        }
        range
    }
}

/// Where an access starts, if all of it lies inside one slot.
#[inline]
fn place_of(dfg: &Dfg, address: Value, offset: i32, length: u64) -> Option<Place> {
    let address = &dfg[address];
    if address.op != Op::SlotAddr {
        return None;
    }
    let (slot, offset) = (address.slot(), u32::try_from(i64::from(address.offset()) + i64::from(offset)).ok()?);
    (length.saturating_add(offset.into()) <= dfg.slots[slot].size.into()).then_some(Place { slot, offset })
}
