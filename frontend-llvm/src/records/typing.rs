//! The types of results that the input does not state, for both readers.

use super::{Opcode, Operand, TypeId, Types};
use crate::error::Result;

impl Types {
    /// `lane`, or a vector of it if `model` is a vector.
    #[inline]
    pub fn with_lanes_of(&mut self, model: TypeId, lane: TypeId) -> Result<TypeId> {
        self.lanes(model).map_or(Ok(lane), |len| self.vector(lane, len.into()))
    }

    /// What `getelementptr` gives: a pointer, or a vector of them if any operand is a vector.
    #[inline]
    pub fn of_address(&mut self, operands: &[Operand]) -> Result<TypeId> {
        let vector = operands.iter().find(|operand| !operand.ty.is_scalar());
        let scalar = operands.first().map(|base| base.ty).filter(|ty| ty.is_pointer()).unwrap_or(TypeId::PTR);
        vector.map_or(Ok(scalar), |vector| self.with_lanes_of(vector.ty, TypeId::PTR))
    }

    /// What a constant expression other than a cast gives, if it can take these operands.
    pub fn of_expression(&mut self, opcode: Opcode, operands: &[Operand]) -> Result<Option<TypeId>> {
        Ok(Some(match (opcode, operands) {
            (Opcode::GetElementPtr { .. }, [_, ..]) => self.of_address(operands)?,
            (Opcode::IntBinary(_) | Opcode::FloatBinary(_), [a, b]) | (Opcode::Select, [_, a, b]) if a.ty == b.ty => {
                a.ty
            }
            (Opcode::Icmp(_) | Opcode::Fcmp(_), [a, b]) if a.ty == b.ty => self.with_lanes_of(a.ty, TypeId::I1)?,
            _ => return Ok(None),
        }))
    }
}
