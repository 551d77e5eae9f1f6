//! Intrinsics that work across the lanes of a vector.

use crate::error::{Result, refuse};
use crate::records::{Operand, TypeId};
use crate::translate::Translator;
use crate::translate::values::one;
use rivus_ir_cfg::{Emit, Flags, FloatCond, IntCond, Op, Type, Value, Values};

const MISFIT: &str = "a masked access needs a vector, an address and a mask that fit each other";

/// How the lanes of a masked access lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spacing {
    /// Each has its place, whatever the mask.
    Fixed,
    /// Those that are on follow each other with no gaps.
    Packed,
}

/// A lane's bit of the mask, and its address. A lane that is off goes to a spare slot, which avoids a branch.
struct LanePlace {
    is_on: Value,
    address: Value,
}

impl Translator<'_> {
    /// Combines all lanes of all arguments, from the first to the last.
    pub(super) fn reduce(
        &mut self,
        args: &[Operand],
        mut combine: impl FnMut(&mut Self, Value, Value) -> Value,
    ) -> Result<Values> {
        let mut lanes = Values::new();
        args.iter().try_for_each(|arg| self.append_parts(arg, &mut lanes))?;
        Ok(one(lanes[1..].iter().fold(lanes[0], |so_far, &lane| combine(self, so_far, lane))))
    }

    /// `right` if `left` is a NaN or compares so with it, else `left`.
    pub fn float_extreme(&mut self, cond: FloatCond, left: Value, right: Value) -> Value {
        let (loses, is_nan) = (self.fcmp(cond, left, right), self.fcmp(FloatCond::Uno, left, left));
        let is_replaced = self.binary(Op::Or, loses, is_nan);
        self.select(is_replaced, right, left)
    }

    pub(super) fn strict_extreme(&mut self, cond: FloatCond, left: Value, right: Value) -> Value {
        let unit = self.int(Type::I32, 1);
        let unit = self.cast(Op::SToF, self.dfg().ty(left), unit);
        let signs = [left, right].map(|value| self.binary(Op::FCopysign, unit, value));
        let (loses, loses_by_sign) = (self.fcmp(cond, left, right), self.fcmp(cond, signs[0], signs[1]));
        let (loses, sum) = (self.binary(Op::Or, loses, loses_by_sign), self.binary(Op::FAdd, left, right));
        let (winner, has_nan) = (self.select(loses, right, left), self.fcmp(FloatCond::Uno, left, right));
        self.select(has_nan, sum, winner)
    }

    /// The number of the first lane that is not zero, or the number of lanes.
    pub(super) fn first_set_lane(&mut self, result: TypeId, vector: &Operand) -> Result<Values> {
        let lanes = self.parts(vector)?;
        let none = self.int_constant(result.bits(), lanes.len() as u128);
        Ok(one(lanes.iter().enumerate().rfold(none, |later, (number, &lane)| {
            let (is_set, number) =
                (self.icmp_imm(IntCond::Ne, lane, 0), self.int_constant(result.bits(), number as u128));
            self.select(is_set, number, later)
        })))
    }

    /// A masked load or gather. Before LLVM 22, an alignment follows the address.
    pub(super) fn masked_load(&mut self, args: &[Operand], spacing: Spacing) -> Result<Values> {
        let ([address, mask, fallback] | [address, _, mask, fallback]) = args else {
            refuse!("a masked load takes three operands")
        };
        let addresses = self.addresses_for(fallback.ty, address)?;
        let places = self.masked_places(fallback.ty, &addresses, mask, spacing)?;
        self.load_lanes(&places, fallback)
    }

    /// A masked store or scatter.
    pub(super) fn masked_store(&mut self, args: &[Operand], spacing: Spacing) -> Result<Values> {
        let ([stored, address, mask] | [stored, address, _, mask]) = args else {
            refuse!("a masked store takes three operands")
        };
        let addresses = self.addresses_for(stored.ty, address)?;
        let places = self.masked_places(stored.ty, &addresses, mask, spacing)?;
        self.store_lanes(&places, stored).map(|()| Values::new())
    }

    /// A packed store over a copy of `fallback`.
    pub(super) fn compress(&mut self, [vector, fallback, mask]: &[Operand; 3]) -> Result<Values> {
        let (copy, mut lanes) = (self.copy_in_memory(fallback)?, Values::new());
        let places = self.masked_places(vector.ty, &[copy], mask, Spacing::Packed)?;
        self.store_lanes(&places, vector)?;
        self.load_parts(copy, 0, vector.ty, Flags::empty(), &mut lanes);
        Ok(lanes)
    }

    /// A packed load from a copy of `vector`.
    pub(super) fn expand(&mut self, [vector, fallback, mask]: &[Operand; 3]) -> Result<Values> {
        let copy = self.copy_in_memory(vector)?;
        let places = self.masked_places(vector.ty, &[copy], mask, Spacing::Packed)?;
        self.load_lanes(&places, fallback)
    }

    fn copy_in_memory(&mut self, value: &Operand) -> Result<Value> {
        let (parts, layout) = (self.parts(value)?, self.types[value.ty]);
        let copy = self.new_slot(layout.size as u32, layout.align.min(16));
        self.store_parts(copy, 0, value.ty, &parts, Flags::empty());
        Ok(copy)
    }

    fn load_lanes(&mut self, places: &[LanePlace], fallback: &Operand) -> Result<Values> {
        let (lane, mut lanes) = (self.types.lane(fallback.ty), Values::new());
        for (place, fallback) in places.iter().zip(self.parts(fallback)?) {
            self.load_parts(place.address, 0, lane, Flags::empty(), &mut lanes);
            let loaded = lanes.last_mut().expect("a lane is one part");
            *loaded = self.select(place.is_on, *loaded, fallback);
        }
        Ok(lanes)
    }

    fn store_lanes(&mut self, places: &[LanePlace], stored: &Operand) -> Result<()> {
        for (place, lane) in places.iter().zip(self.parts(stored)?) {
            self.store_parts(place.address, 0, self.types.lane(stored.ty), &[lane], Flags::empty());
        }
        Ok(())
    }

    /// One address, or one for each lane of `ty`.
    fn addresses_for(&mut self, ty: TypeId, address: &Operand) -> Result<Values> {
        let types = self.types;
        if address.ty != TypeId::PTR
            && (types.lane(address.ty), types.lanes(address.ty)) != (TypeId::PTR, types.lanes(ty))
        {
            refuse!("{MISFIT}");
        }
        self.parts(address)
    }

    fn masked_places(
        &mut self,
        ty: TypeId,
        addresses: &[Value],
        mask: &Operand,
        spacing: Spacing,
    ) -> Result<Vec<LanePlace>> {
        let types = self.types;
        if types.lanes(ty).is_none() || (types.lane(mask.ty), types.lanes(mask.ty)) != (TypeId::I1, types.lanes(ty)) {
            refuse!("{MISFIT}");
        }
        let bits = types.lane(ty).bits();
        if !bits.is_multiple_of(8) {
            refuse!("unsupported masked access of type `{}`", types.name(ty));
        }
        let (spare, stride, mut next_packed) = (self.temporary(16), i64::from(bits / 8), addresses[0]);
        let switches = self.parts(mask)?;
        let place = |(number, is_on): (usize, Value)| {
            let address = match (addresses.get(number), spacing) {
                (_, Spacing::Packed) => {
                    let after = self.ptr_offset(next_packed, stride);
                    let next = self.select(is_on, after, next_packed);
                    std::mem::replace(&mut next_packed, next)
                }
                (Some(&own), Spacing::Fixed) => own,
                (None, Spacing::Fixed) => self.ptr_offset(addresses[0], number as i64 * stride),
            };
            LanePlace { is_on, address: self.select(is_on, address, spare) }
        };
        Ok(switches.into_iter().enumerate().map(place).collect())
    }
}
