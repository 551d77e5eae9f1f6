//! `extractelement`, `insertelement` and `shufflevector` on parts, for what has no form on whole registers.

use crate::error::{Result, refuse};
use crate::records::{Operand, TypeId, Val};
use crate::translate::values::one;
use crate::translate::{Translator, require_same, require_type};
use rivus_ir_cfg::{Emit, IntCond, Type, Values};

impl Translator<'_> {
    fn vector_lanes(&mut self, vector: &Operand) -> Result<Values> {
        require_type(self.types, self.types.lanes(vector.ty).is_some(), "a vector", vector.ty)?;
        self.parts(vector)
    }

    /// An index out of range gives poison, so any lane will do.
    pub fn extract_element(&mut self, [vector, index]: &[Operand; 2]) -> Result<Values> {
        let (lanes, position) = (self.vector_lanes(vector)?, self.int64(index, false)?);
        if let Some(known) = self.body.number(index) {
            return Ok(one(lanes[known as usize % lanes.len()]));
        }
        Ok(one((1..).zip(&lanes[1..]).fold(lanes[0], |chosen, (number, &lane)| {
            let is_this = self.icmp_imm(IntCond::Eq, position, number);
            self.select(is_this, lane, chosen)
        })))
    }

    pub fn insert_element(&mut self, [vector, element, index]: &[Operand; 3]) -> Result<Values> {
        let (mut lanes, position) = (self.vector_lanes(vector)?, self.int64(index, false)?);
        require_same(self.types, self.types.lane(vector.ty), element.ty)?;
        let element = self.scalar(element)?;
        match self.body.number(index) {
            Some(known) => lanes.get_mut(known as usize).into_iter().for_each(|lane| *lane = element),
            None => {
                for (number, lane) in (0..).zip(&mut lanes) {
                    let is_this = self.icmp_imm(IntCond::Eq, position, number);
                    *lane = self.select(is_this, element, *lane);
                }
            }
        }
        Ok(lanes)
    }

    pub fn shuffle(&mut self, [first, second, mask]: &[Operand; 3]) -> Result<Values> {
        require_same(self.types, first.ty, second.ty)?;
        let is_mask = self.types.lane(mask.ty) == TypeId::I32 && !matches!(mask.value, Val::Local(_));
        require_type(self.types, is_mask, "a constant mask of `i32`", mask.ty)?;
        let mut lanes = self.vector_lanes(first)?;
        self.append_parts(second, &mut lanes)?;
        let undefined = self.undefined(self.types.lane(first.ty));
        let choices = self.vector_lanes(mask)?;
        let any = self.dfg_mut().undef(Type::I32);
        let choose = |&choice| match self.dfg().const_bits(choice).and_then(|index| lanes.get(index as usize)) {
            Some(&lane) => Ok(lane),
            None if choice == any => Ok(undefined),
            None => refuse!("the mask of a shuffle names a lane that does not exist"),
        };
        choices.iter().map(choose).collect()
    }
}
