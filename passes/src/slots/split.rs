//! Rewrites the accesses to a slot in terms of its pieces.
//!
//! Every access starts and ends where pieces do. One that covers several is put together or taken apart with shifts,
//! and a copy or fill becomes one load and store for each piece.

use super::layout::Field;
use super::{SlotPlan, place_of};
use rivus_ir_cfg::{Dfg, Emit, EmitVector, Flags, Inst, Lanes, Op, Slot, SourceLoc, Substitution, Type, Value};
use smallvec::{SmallVec, smallvec};

/// The pieces that an access covers, with offsets from its start.
type Covered = SmallVec<[(Field, Slot); 4]>;

impl SlotPlan {
    /// Appends to `out` what stands for an instruction: itself, unless it touches a slot that is split.
    pub fn split(&self, dfg: &mut Dfg, value: Value, substitution: &mut Substitution, out: &mut Vec<Value>) {
        let inst = dfg[value];
        let [first, second, third] = inst.args;
        let covered = |address: Value, length: u64| self.covered(dfg, address, inst.offset(), length);
        let length = || dfg.const_bits(third).unwrap_or(0) as u64;
        let (to, from) = match inst.op {
            Op::Load => (None, covered(first, inst.ty.bytes().into())),
            Op::Store => (covered(first, dfg.ty(second).bytes().into()), None),
            Op::MemSet => (covered(first, length()), None),
            Op::MemCopy | Op::MemMove => (covered(first, length()), covered(second, length())),
            _ => (None, None),
        };
        let mut code = Code { dfg, out, loc: inst.loc };
        match (inst.op, to, from) {
            (_, None, None) => code.out.push(value),
            (Op::Load, _, Some(from)) => {
                let parts = code.read(&from);
                substitution.replace(value, code.assemble(&parts, Field { offset: 0, ty: inst.ty }));
            }
            (Op::Store, Some(to), _) => code.write(&to, &[(Field { offset: 0, ty: code.dfg.ty(second) }, second)]),
            (Op::MemSet, Some(to), _) => code.fill(&to, second),
            (_, Some(to), Some(from)) => {
                let parts = code.read(&from);
                code.write(&to, &parts);
            }
            (_, Some(to), None) => {
                let load =
                    |&(field, _): &(Field, Slot)| (field, code.load(field.ty, second, field.offset as i32, PLAIN));
                let parts: Parts = to.iter().map(load).collect();
                code.write(&to, &parts);
            }
            (_, None, Some(from)) => {
                code.read(&from)
                    .into_iter()
                    .for_each(|(field, part)| code.store(first, field.offset as i32, part, PLAIN));
            }
        }
    }

    fn covered(&self, dfg: &Dfg, address: Value, offset: i32, length: u64) -> Option<Covered> {
        let place = place_of(dfg, address, offset, length)?;
        let pieces = Some(&self.pieces[place.slot]).filter(|pieces| !pieces.is_empty())?;
        let range = place.offset..place.offset + length as u32;
        let inside = pieces.iter().filter(|(field, _)| range.contains(&field.offset));
        Some(inside.map(|&(field, slot)| (Field { offset: field.offset - range.start, ..field }, slot)).collect())
    }
}

const PLAIN: Flags = Flags::empty();

/// Values that lie side by side.
type Parts = SmallVec<[(Field, Value); 4]>;

struct Code<'a> {
    dfg: &'a mut Dfg,
    out: &'a mut Vec<Value>,
    loc: SourceLoc,
}

impl Code<'_> {
    fn read(&mut self, pieces: &Covered) -> Parts {
        let read = |&(field, slot): &(Field, Slot)| {
            let address = self.dfg.slot_addr(slot, 0);
            (field, self.load(field.ty, address, 0, PLAIN))
        };
        pieces.iter().map(read).collect()
    }

    fn write(&mut self, pieces: &Covered, parts: &[(Field, Value)]) {
        for &(field, slot) in pieces {
            let (address, value) = (self.dfg.slot_addr(slot, 0), self.assemble(parts, field));
            self.store(address, 0, value, PLAIN);
        }
    }

    fn fill(&mut self, pieces: &Covered, byte: Value) {
        let byte = self.dfg.const_bits(byte).expect("only constant fills are split") as u8;
        let pattern = u128::from_le_bytes([byte; 16]);
        let parts: Parts = pieces.iter().map(|&(field, _)| (field, self.dfg.constant(field.ty, pattern))).collect();
        self.write(pieces, &parts);
    }

    /// The value of a field, from the parts that overlap it.
    fn assemble(&mut self, parts: &[(Field, Value)], wanted: Field) -> Value {
        let parts: Parts = parts.iter().copied().filter(|(field, _)| field.overlaps(wanted)).collect();
        match parts[..] {
            [(field, part)] if (field.offset, field.end()) == (wanted.offset, wanted.end()) => {
                self.bitcast(wanted.ty, part)
            }
            _ if wanted.ty == Type::V128 => halves(wanted).fold(self.dfg.undef(Type::V128), |vector, (lane, half)| {
                let half = self.assemble(&parts, half);
                self.insert_lane(Lanes::I64x2, vector, lane, half)
            }),
            _ => {
                let parts = parts.into_iter().flat_map(|part| self.scalars(part, wanted)).collect();
                self.shift_together(&parts, wanted)
            }
        }
    }

    /// A part itself, or the halves of a vector that overlap `wanted`.
    fn scalars(&mut self, (field, part): (Field, Value), wanted: Field) -> Parts {
        if field.ty != Type::V128 {
            return smallvec![(field, part)];
        }
        let needed = halves(field).filter(|(_, half)| half.overlaps(wanted));
        needed.map(|(lane, half)| (half, self.extract_lane(Lanes::I64x2, part, lane))).collect()
    }

    fn shift_together(&mut self, parts: &Parts, wanted: Field) -> Value {
        let mut whole = None;
        for &(field, part) in parts {
            let mut bits = self.bitcast(integer_for(field.ty), part);
            bits = self.shift(Op::LShr, bits, wanted.offset.saturating_sub(field.offset));
            bits = self.resize(Op::ZExt, integer_for(wanted.ty), bits);
            bits = self.shift(Op::Shl, bits, field.offset.saturating_sub(wanted.offset));
            whole = Some(whole.map_or(bits, |lower| self.binary(Op::Or, lower, bits)));
        }
        self.bitcast(wanted.ty, whole.expect("the parts cover the field"))
    }

    fn shift(&mut self, op: Op, value: Value, bytes: u32) -> Value {
        if bytes == 0 { value } else { self.binary_imm(op, value, i64::from(bytes) * 8) }
    }
}

/// The two lanes of a vector.
fn halves(vector: Field) -> impl Iterator<Item = (usize, Field)> {
    [0, 8].into_iter().map(move |offset| Field { offset: vector.offset + offset, ty: Type::I64 }).enumerate()
}

fn integer_for(ty: Type) -> Type {
    Type::int(ty.bits()).expect("fields without an integer of their size are never cut")
}

impl Emit for Code<'_> {
    fn dfg(&self) -> &Dfg {
        self.dfg
    }

    fn dfg_mut(&mut self) -> &mut Dfg {
        self.dfg
    }

    fn emit(&mut self, inst: Inst) -> Value {
        let value = self.dfg.push(inst.at(self.loc));
        self.out.push(value);
        value
    }
}
