//! Conversions of vectors in registers.

use super::registers::Byte;
use super::{Packed, Vector, lanes_of};
use crate::error::Result;
use crate::records::{Cast, Operand, TypeId};
use crate::translate::Translator;
use crate::translate::numbers::casts::check_cast;
use rivus_ir_cfg::Lanes::{F32x4, F64x2, I32x4, I64x2};
use rivus_ir_cfg::{Emit, EmitVector, IntCond, Lanes, Op, Type, Value, Values};

impl Translator<'_> {
    pub(super) fn vector_cast(&mut self, cast: Cast, operand: &Operand, result: TypeId) -> Result<Option<Packed>> {
        let types = self.types;
        check_cast(types, cast, operand.ty, result)?;
        if cast == Cast::Bitcast {
            return self.reinterpret_vector(operand, result);
        }
        let (Some(from), Some(to)) = (lanes_of(types, operand.ty), lanes_of(types, result)) else { return Ok(None) };
        let (from_bits, to_bits) = (types.lane(operand.ty).bits(), types.lane(result).bits());
        let vector = match cast {
            Cast::Trunc if to_bits == 1 => {
                let (vector, one) = (self.vector(operand)?, self.vector_constant(from.splat(1)));
                self.map([&vector], |t, [register]| {
                    let low_bit = t.binary(Op::And, register, one);
                    t.vicmp(from, IntCond::Eq, low_bit, one)
                })
            }
            Cast::Trunc | Cast::ZExt | Cast::SExt => self.resized_operand(operand, to, cast == Cast::SExt)?,
            Cast::UiToFp if from_bits == 32 => self.unsigned_to_floats(operand, to)?,
            Cast::SiToFp | Cast::UiToFp if from_bits <= 32 => {
                let words = self.resized_operand(operand, I32x4, cast == Cast::SiToFp)?;
                self.convert_lanes(Op::VSToF, to, &words, to)
            }
            Cast::FpToSi | Cast::FpToUi if matches!((cast, to_bits), (_, 8 | 16) | (Cast::FpToSi, 32)) => {
                let floats = self.vector(operand)?;
                let words = self.convert_lanes(Op::VFToS, from, &floats, I32x4);
                self.resize_lanes(&words, to, false)
            }
            Cast::FpExt | Cast::FpTrunc => {
                let floats = self.vector(operand)?;
                self.convert_lanes(Op::VFConvert, from, &floats, to)
            }
            _ => return Ok(None),
        };
        Ok(Some(Packed::Vector(vector)))
    }

    fn reinterpret_vector(&mut self, operand: &Operand, result: TypeId) -> Result<Option<Packed>> {
        let types = self.types;
        let bits = types.bits(result).expect("the cast is valid");
        let is_mask = |ty| types.lane(ty) == TypeId::I1;
        // The lane that a whole value of one part is, or `Some(None)` if it fills a register.
        let as_lane = |ty: TypeId| {
            let part = Some(types.lane(ty).held_in()).filter(|part| types[ty].parts == 1 && part.bits() == bits)?;
            if bits == 128 { Some(None) } else { Lanes::of(part).map(Some) }
        };
        Ok(Some(match (lanes_of(types, operand.ty), lanes_of(types, result)) {
            (Some(_), None) if is_mask(operand.ty) && result.is_int() && bits <= 64 => {
                let mask = self.vector(operand)?;
                let word = self.mask_bits(mask);
                Packed::Scalar(self.resize(Op::ZExt, result.held_in(), word))
            }
            _ if is_mask(operand.ty) || is_mask(result) => return Ok(None),
            (Some(_), Some(_)) => {
                Packed::Vector(Vector { registers: self.vector(operand)?.registers, ..Vector::empty(types, result) })
            }
            (Some(_), None) if let Some(lane) = as_lane(result) => {
                let register = self.vector(operand)?.registers[0];
                Packed::Scalar(match lane {
                    Some(lanes) => self.extract_lane(lanes, register, 0),
                    None => self.bitcast(types.lane(result).held_in(), register),
                })
            }
            (None, Some(_)) if let Some(lane) = as_lane(operand.ty) => {
                let (scalar, zero) = (self.parts(operand)?[0], self.vector_constant(0));
                let register = match lane {
                    Some(lanes) => self.insert_lane(lanes, zero, 0, scalar),
                    None => self.bitcast(Type::V128, scalar),
                };
                Packed::Vector(Vector { registers: Values::from_slice(&[register]), ..Vector::empty(types, result) })
            }
            _ => return Ok(None),
        }))
    }

    /// Integers or a mask, as integers of another width.
    fn resized_operand(&mut self, operand: &Operand, to: Lanes, signed: bool) -> Result<Vector> {
        if self.types.lane(operand.ty) != TypeId::I1 {
            return self.vector(operand).map(|vector| self.resize_lanes(&vector, to, signed));
        }
        let mask = self.vector_in(operand, to)?;
        Ok(if signed { mask } else { self.map([&mask], |t, [register]| t.mask_lanes(Op::And, to, register, 1)) })
    }

    fn resize_lanes(&mut self, vector: &Vector, to: Lanes, signed: bool) -> Vector {
        let size = vector.lanes.bytes();
        if !signed || to.bytes() <= size {
            let pick = |lane, byte| if byte < size { Byte::At(lane * size + byte) } else { Byte::Zero };
            return self.gather(&vector.registers, to, vector.len, pick);
        }
        let spread = self.spread(vector, to);
        self.map([&spread], |t, [register]| {
            let steps = &Lanes::ALL[vector.lanes as usize..to as usize];
            steps.iter().fold(register, |register, &lanes| t.on_lanes(Op::VSExt, lanes, &[register]))
        })
    }

    /// Registers for a vector of wider lanes, each with the narrow lanes that belong in it at its low end.
    fn spread(&mut self, vector: &Vector, to: Lanes) -> Vector {
        let share = to.count() * vector.lanes.bytes();
        self.gather(&vector.registers, to, vector.len, |lane, byte| {
            let at = lane * to.bytes() + byte;
            let source = at / 16 * share + at % 16;
            if at % 16 < share && source < vector.bytes() { Byte::At(source) } else { Byte::Any }
        })
    }

    /// Applies a conversion that names `lanes`, and that reads or writes only the lower half of the narrower side.
    fn convert_lanes(&mut self, op: Op, lanes: Lanes, vector: &Vector, to: Lanes) -> Vector {
        let inputs = if to.bytes() > vector.lanes.bytes() { self.spread(vector, to) } else { vector.clone() };
        let outputs = self.map([&inputs], |t, [register]| t.on_lanes(op, lanes, &[register]));
        if to.bytes() >= vector.lanes.bytes() {
            return Vector { lanes: to, ..outputs };
        }
        self.gather(&outputs.registers, to, vector.len, |lane, byte| Byte::At(lane / 2 * 16 + lane % 2 * 4 + byte))
    }

    /// From `u32`. Every step but the last is exact, so the result is rounded once.
    fn unsigned_to_floats(&mut self, operand: &Operand, to: Lanes) -> Result<Vector> {
        let convert = |t: &mut Self, register: Value| {
            if to == F64x2 {
                // The low bits of 2^52 count units.
                let base = t.vector_constant(I64x2.splat(2f64.powi(52).to_bits().into()));
                let sum = t.binary(Op::Or, register, base);
                return t.on_lanes(Op::VSub, to, &[sum, base]);
            }
            let halves =
                [t.mask_lanes(Op::And, I32x4, register, 0xffff), t.shift_lanes(Op::VLShr, I32x4, register, 16)];
            let [low, high] = halves.map(|half| t.on_lanes(Op::VSToF, to, &[half]));
            let scale = t.vector_constant(F32x4.splat(65536f32.to_bits().into()));
            let high = t.on_lanes(Op::VMul, to, &[high, scale]);
            t.on_lanes(Op::VAdd, to, &[high, low])
        };
        let integers = self.resized_operand(operand, Lanes::int(to.bytes()), false)?;
        Ok(Vector { lanes: to, ..self.map([&integers], |t, [register]| convert(t, register)) })
    }
}
