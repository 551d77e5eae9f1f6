//! Intrinsics that work across the lanes of a vector.

use crate::error::{Result, refuse};
use crate::records::{Operand, TypeId};
use crate::translate::Translator;
use crate::translate::values::one;
use rivus_ir_cfg::{Emit, Flags, FloatCond, IntCond, Op, Type, Value, Values};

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
    pub(super) fn masked_load(&mut self, args: &[Operand]) -> Result<Values> {
        let ([address, mask, fallback] | [address, _, mask, fallback]) = args else {
            refuse!("a masked load takes three operands")
        };
        let (lane, mut lanes) = (self.types.lane(fallback.ty), Values::new());
        for ((is_on, address), fallback) in
            self.masked_addresses(fallback.ty, address, mask)?.into_iter().zip(self.parts(fallback)?)
        {
            self.load_parts(address, 0, lane, Flags::empty(), &mut lanes);
            let loaded = lanes.last_mut().expect("a lane is one part");
            *loaded = self.select(is_on, *loaded, fallback);
        }
        Ok(lanes)
    }

    /// A masked store or scatter.
    pub(super) fn masked_store(&mut self, args: &[Operand]) -> Result<Values> {
        let ([stored, address, mask] | [stored, address, _, mask]) = args else {
            refuse!("a masked store takes three operands")
        };
        for ((_, address), lane) in
            self.masked_addresses(stored.ty, address, mask)?.into_iter().zip(self.parts(stored)?)
        {
            self.store_parts(address, 0, self.types.lane(stored.ty), &[lane], Flags::empty());
        }
        Ok(Values::new())
    }

    /// Each lane's bit of the mask, and its address. A lane that is off goes to a spare slot, which avoids a branch.
    fn masked_addresses(&mut self, ty: TypeId, address: &Operand, mask: &Operand) -> Result<Vec<(Value, Value)>> {
        let types = self.types;
        let is_vector_of = |vector, lane| types.lane(vector) == lane && types.lanes(vector) == types.lanes(ty);
        let is_address = address.ty == TypeId::PTR || is_vector_of(address.ty, TypeId::PTR);
        let (Some(count), true) = (types.lanes(ty), is_address && is_vector_of(mask.ty, TypeId::I1)) else {
            refuse!("a masked access needs a vector, an address and a mask that fit each other");
        };
        let bits = types.lane(ty).bits();
        if !bits.is_multiple_of(8) {
            refuse!("unsupported masked access of type `{}`", types.name(ty));
        }
        let (spare, stride) = (self.temporary(16), if address.ty == TypeId::PTR { bits / 8 } else { 0 });
        let lanes = (0..).zip(self.lanes(address, count)?).zip(self.parts(mask)?);
        let choose = |((number, address), is_on)| {
            let address = self.ptr_offset(address, number * i64::from(stride));
            (is_on, self.select(is_on, address, spare))
        };
        Ok(lanes.map(choose).collect())
    }
}
