//! Code that makes aggregates, and reads and writes their fields.

use super::types::{CType, Shape};
use crate::{Emit, Flags, IntCond, Op, Type, Value};

impl CType {
    /// The address of a new stack slot for a value, with room for whole registers.
    pub fn slot(&self, b: &mut impl Emit) -> Value {
        b.stack_slot(self.frame_size().checked_next_multiple_of(8).unwrap_or(u32::MAX), self.align().max(8))
    }

    /// The address of a new stack slot whose first fields or elements hold these values.
    ///
    /// # Panics
    /// If there are too many.
    pub fn build(&self, b: &mut impl Emit, values: &[Value]) -> Value {
        let address = self.slot(b);
        (0..).zip(values).for_each(|(index, &value)| self.set_field(b, address, index, value));
        address
    }

    /// The value of a field or an element of the aggregate at `address`. If that is an aggregate too, it is not copied.
    ///
    /// # Panics
    /// If there is none with this index.
    pub fn field(&self, b: &mut impl Emit, address: Value, index: u64) -> Value {
        let (ty, address) = self.locate(b, address, index);
        match ty.scalar() {
            None => address,
            Some(Type::Bool) => {
                let byte = b.load(Type::I8, address, 0, Flags::empty());
                b.icmp_imm(IntCond::Ne, byte, 0)
            }
            Some(scalar) => b.load(scalar, address, 0, Flags::empty()),
        }
    }

    /// Writes a field or an element of the aggregate at `address`.
    ///
    /// # Panics
    /// If there is none with this index.
    pub fn set_field(&self, b: &mut impl Emit, address: Value, index: u64, value: Value) {
        let (ty, address) = self.locate(b, address, index);
        let value = match ty.scalar() {
            None => return b.copy_memory(address, value, ty.size()),
            Some(Type::Bool) => b.cast(Op::ZExt, Type::I8, value),
            // A store takes any type, so this is what lets the verifier see a wrong one.
            Some(scalar) if b.dfg()[value].ty != scalar => b.cast(Op::Freeze, scalar, value),
            Some(_) => value,
        };
        b.store(address, 0, value, Flags::empty());
    }

    fn locate(&self, b: &mut impl Emit, address: Value, index: u64) -> (&CType, Value) {
        let (ty, offset) = match &self.0 {
            Shape::Aggregate(it) if it.count == 1 && index < it.fields.len() as u64 => {
                (&it.fields[index as usize], it.offsets[index as usize])
            }
            Shape::Aggregate(it) if it.count > 1 && index < it.count => {
                (&it.fields[0], it.fields[0].size().saturating_mul(index))
            }
            _ => panic!("this C type has no field {index}"),
        };
        (ty, b.ptr_offset(address, offset as i64))
    }
}
