//! Conversions.

use super::integers::container;
use crate::error::{Result, refuse};
use crate::records::{Cast, Operand, Shape, TypeId, Types};
use crate::translate::Translator;
use crate::translate::values::one;
use rivus_ir_cfg::{Emit, Flags, Op, Type, Value, Values};

/// Refuses a cast that LLVM does not have.
#[inline]
pub fn check_cast(types: &Types, cast: Cast, from_type: TypeId, to_type: TypeId) -> Result<()> {
    let (from, to) = (types.lane(from_type), types.lane(to_type));
    let is_int = |ty: TypeId| ty.is_int() || types.is_wide_int(ty);
    let same_lanes = types.lanes(from_type) == types.lanes(to_type);
    let lanes_fit = match cast {
        Cast::Trunc => is_int(from) && is_int(to) && types.bits(from) > types.bits(to),
        Cast::ZExt | Cast::SExt => is_int(from) && is_int(to) && types.bits(from) < types.bits(to),
        Cast::FpTrunc => from.is_any_float() && to.is_any_float() && from.bits() > to.bits(),
        Cast::FpExt => from.is_any_float() && to.is_any_float() && from.bits() < to.bits(),
        Cast::FpToUi | Cast::FpToSi => from.is_any_float() && is_int(to),
        Cast::UiToFp | Cast::SiToFp => is_int(from) && to.is_any_float(),
        Cast::PtrToInt => from.is_pointer() && is_int(to),
        Cast::IntToPtr => is_int(from) && to.is_pointer(),
        Cast::Bitcast => {
            let same_size = types.bits(from_type).is_some() && types.bits(from_type) == types.bits(to_type);
            same_size && from.is_pointer() == to.is_pointer()
        }
    };
    if !lanes_fit || !(same_lanes || cast == Cast::Bitcast) {
        refuse!("this cast cannot turn `{}` into `{}`", types.name(from_type), types.name(to_type));
    }
    Ok(())
}

impl Translator<'_> {
    #[inline]
    pub fn cast_instruction(&mut self, cast: Cast, operand: &Operand, result: TypeId) -> Result<Values> {
        check_cast(self.types, cast, operand.ty, result)?;
        let (from, to) = (self.types.lane(operand.ty), self.types.lane(result));
        if cast == Cast::Bitcast {
            self.reinterpret(operand, result)
        } else if from == TypeId::BFLOAT || to == TypeId::BFLOAT {
            self.bfloat_cast(cast, operand, result)
        } else if from.is_scalar() && to.is_scalar() {
            self.lanewise(result, [operand], |t, [value]| t.convert(cast, value, from, to))
        } else if matches!(cast, Cast::Trunc | Cast::ZExt | Cast::SExt) {
            let bits = self.bits(operand)?;
            Ok(match self.types[to].shape {
                Shape::WideInt { bits: len } => self.limbs(&bits, 0, len, cast == Cast::SExt).pieces,
                _ => self.parts_from(&bits, 0, to),
            })
        } else if matches!(cast, Cast::UiToFp | Cast::SiToFp) {
            self.wide_to_float(operand, cast == Cast::SiToFp, to).map(one)
        } else if let (Cast::FpToUi | Cast::FpToSi, Shape::WideInt { bits }) = (cast, self.types[to].shape) {
            self.float_to_wide(operand, bits)
        } else {
            refuse!("unsupported conversion between a pointer and an integer wider than 128 bits");
        }
    }

    #[inline]
    pub fn convert(&mut self, cast: Cast, value: Value, from: TypeId, to: TypeId) -> Value {
        match cast {
            Cast::Trunc | Cast::ZExt | Cast::SExt => self.int_resize(value, from.bits(), to.bits(), cast == Cast::SExt),
            Cast::FpTrunc | Cast::FpExt => self.cast(Op::FConvert, to.held_in(), value),
            Cast::FpToUi | Cast::FpToSi => {
                let op = if cast == Cast::FpToSi { Op::FToS } else { Op::FToU };
                let converted = self.cast(op, container(to.bits()), value);
                self.narrow(converted, to.bits())
            }
            Cast::UiToFp | Cast::SiToFp => {
                let widened = self.widen(value, from.bits(), cast == Cast::SiToFp);
                self.cast(if cast == Cast::SiToFp { Op::SToF } else { Op::UToF }, to.held_in(), widened)
            }
            Cast::PtrToInt => {
                let address = self.bitcast(Type::I64, value);
                self.int_resize(address, 64, to.bits(), false)
            }
            Cast::IntToPtr => {
                let address = self.int_resize(value, from.bits(), 64, false);
                match self.dfg().const_bits(address) {
                    Some(known) => self.dfg_mut().constant(Type::Ptr, known),
                    None => self.bitcast(Type::Ptr, address),
                }
            }
            Cast::Bitcast => self.bitcast(to.held_in(), value),
        }
    }

    fn reinterpret(&mut self, operand: &Operand, result: TypeId) -> Result<Values> {
        let mut parts = self.parts(operand)?;
        let (from, to) = (self.types.lane(operand.ty), self.types.lane(result));
        if operand.ty == result {
            Ok(parts)
        } else if from == TypeId::X86_FP80 || to == TypeId::X86_FP80 {
            let slot = self.temporary(16);
            self.store_parts(slot, 0, operand.ty, &parts, Flags::empty());
            parts.clear();
            self.load_parts(slot, 0, result, Flags::empty(), &mut parts);
            Ok(parts)
        } else if from.is_scalar() && to.is_scalar() && from.bits() == to.bits() {
            Ok(parts.iter().map(|&part| self.bitcast(to.held_in(), part)).collect())
        } else {
            let bits = self.bits_of(operand.ty, parts);
            Ok(self.parts_from(&bits, 0, result))
        }
    }

    /// The bits of a float other than `x86_fp80`, or of a pointer.
    pub fn as_integer(&mut self, value: Value) -> Value {
        self.bitcast(container(self.dfg().ty(value).bits()), value)
    }
}
