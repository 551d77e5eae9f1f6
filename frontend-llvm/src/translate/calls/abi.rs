//! How values cross calls. Clang has classified C's structs already, so what is left is to flatten aggregates and to
//! pack vectors into the registers that LLVM would use.

use crate::error::{Result, refuse};
use crate::records::{Operand, Param, ParamTraits, Shape, Traits, TypeId, Types};
use crate::translate::numbers::bits::Bits;
use crate::translate::numbers::integers::container;
use crate::translate::vectors::{Vector, lanes_of};
use crate::translate::{Translator, require_type};
use rivus_ir_cfg::{
    AbiParam, CallingConvention, Emit, EmitVector, Flags, Lanes, Passing, Promises, Signature, Type, Unwinding, Value,
    Values,
};

/// Fills in the signature of a function or a call.
#[inline]
pub fn lower_signature(
    types: &Types,
    result: Param,
    params: impl Iterator<Item = Param>,
    traits: Traits,
    signature: &mut Signature,
) -> Result<()> {
    signature.params.clear();
    signature.results.clear();
    signature.variadic = traits.contains(Traits::VARIADIC);
    signature.unwinding = if traits.contains(Traits::NO_UNWIND) { Unwinding::Never } else { Unwinding::Passes };
    (signature.convention, signature.untracked) = (traits.convention(), false);
    let mut has_aggregates = false;
    for param in params {
        has_aggregates |= !param.ty.is_scalar();
        lower_param(types, param, traits, &mut |param| signature.params.push(param))?;
    }
    match (result.ty, result.traits.passing) {
        (_, Passing::ByValue { .. } | Passing::StructReturn) => refuse!("only a parameter can be `byval` or `sret`"),
        (TypeId::VOID, Passing::Direct) => {}
        _ => lower_param(types, result, traits, &mut |result| signature.results.push(result))?,
    }
    if signature.convention == CallingConvention::Windows
        && (has_aggregates
            || !signature.fits_convention()
            || !result.ty.is_scalar() && !types[result.ty].size.is_multiple_of(16))
    {
        refuse!("unsupported type of a parameter or a result in the calling convention `win64cc`");
    }
    Ok(())
}

/// Rivus uses C's convention in place of some others, so both sides of such a call must be in the module.
pub fn refuse_own_convention(traits: Traits) -> Result<()> {
    if traits.contains(Traits::OWN_CONVENTION) {
        refuse!("unsupported calling convention for a function that is not internal");
    }
    Ok(())
}

/// Rivus passes a 512-bit vector in pieces, so both sides of such a call must be in the module.
pub fn refuse_zmm(types: &Types, mut passed: impl Iterator<Item = TypeId>, traits: Traits) -> Result<()> {
    let is_wide = |ty: TypeId| matches!(types[ty].shape, Shape::Vector { .. }) && types[ty].size > 32;
    if traits.contains(Traits::AVX512) && passed.any(is_wide) {
        refuse!("unsupported 512-bit vector in a call to or from another module");
    }
    Ok(())
}

#[inline]
fn lower_param(
    types: &Types,
    Param { ty, traits: ParamTraits { passing, promises, .. } }: Param,
    traits: Traits,
    add: &mut impl FnMut(AbiParam),
) -> Result<()> {
    match passing {
        Passing::Direct => {}
        Passing::ZeroExtend | Passing::SignExtend => require_type(types, ty.is_int(), "an integer to extend", ty)?,
        _ => require_type(types, ty == TypeId::PTR, "a pointer to a struct", ty)?,
    }
    if ty.is_scalar() {
        add(AbiParam {
            ty: ty.held_in(),
            passing,
            promises: if ty == TypeId::PTR { promises } else { Promises::empty() },
        });
    } else {
        types.check_sized(ty)?;
        lower_aggregate(types, ty, traits, add);
    }
    Ok(())
}

fn lower_aggregate(types: &Types, ty: TypeId, traits: Traits, add: &mut impl FnMut(AbiParam)) {
    if ty.is_scalar() {
        add(ty.held_in().into());
    } else if let Some((register, count)) = vector_registers(types, ty, traits) {
        (0..count).for_each(|_| add(register.into()));
    } else {
        types.members(ty).for_each(|member| lower_aggregate(types, member.ty, traits, add));
    }
}

/// The registers that a vector is packed into, from their lowest bits. One of a single lane travels as that lane.
fn vector_registers(types: &Types, ty: TypeId, traits: Traits) -> Option<(Type, u32)> {
    let Shape::Vector { element, len: len @ 2.. } = types[ty].shape else { return None };
    let register = match element.bits() * len {
        _ if element.bits() > 64 => return None,
        _ if fills_one_register(types, ty) => Type::V128,
        ..=64 => Type::F64,
        129.. if traits.contains(Traits::AVX) => Type::V256,
        _ => Type::V128,
    };
    Some((register, (element.bits() * len).div_ceil(register.bits())))
}

/// Whether it is a vector of `i1` that LLVM passes as a register of wider lanes, of which only the low bits count.
fn fills_one_register(types: &Types, ty: TypeId) -> bool {
    matches!(types[ty].shape, Shape::Vector { element: TypeId::I1, len: 2 | 4 | 8 | 16 })
}

/// The lanes that a vector has in its registers, unless it is passed as a string of bits.
fn passed_lanes(types: &Types, ty: TypeId) -> Option<Lanes> {
    lanes_of(types, ty).filter(|_| types.lane(ty) != TypeId::I1 || fills_one_register(types, ty))
}

impl Translator<'_> {
    pub fn bind_params(&mut self) {
        let params = Values::from_slice(self.function.params());
        let mut params = params.into_iter();
        for (local, data) in (0..).zip(&self.body.locals[..self.body.param_count]) {
            let mut parts = Values::new();
            self.unpack(data.ty, self.traits, &mut params, &mut parts);
            self.bind(local, data.ty, &parts);
        }
    }

    /// Appends the values that pass an operand to a callee or a caller.
    #[inline]
    pub fn append_for_abi(
        &mut self,
        operand: &Operand,
        passing: Passing,
        traits: Traits,
        values: &mut Values,
    ) -> Result<()> {
        if operand.ty.is_scalar() {
            let value = self.scalar(operand)?;
            let extends = passing == Passing::SignExtend && operand.ty != TypeId::I1;
            values.push(if extends { self.widen(value, operand.ty.bits(), true) } else { value });
        } else {
            let parts = self.parts(operand)?;
            self.pack(operand.ty, traits, &parts, values);
        }
        Ok(())
    }

    fn pack(&mut self, ty: TypeId, traits: Traits, parts: &[Value], values: &mut Values) {
        if ty.is_scalar() {
            values.push(parts[0]);
        } else if let Some((register, count)) = vector_registers(self.types, ty, traits) {
            if register == Type::V256 {
                let slot = self.temporary((32 * count).next_power_of_two());
                self.store_parts(slot, 0, ty, parts, Flags::empty());
                return values
                    .extend((0..count as i32).map(|index| self.load(register, slot, 32 * index, Flags::empty())));
            } else if let Some(lanes) = passed_lanes(self.types, ty) {
                let vector = self.pack_lanes(lanes, &parts[..self.types[ty].parts as usize]);
                return match register {
                    Type::F64 => values.push(self.extract_lane(Lanes::F64x2, vector.registers[0], 0)),
                    _ => values.extend(vector.registers),
                };
            }
            let bits = self.bits_of(ty, Values::from_slice(&parts[..self.types[ty].parts as usize]));
            for index in 0..count {
                let field = self.bit_field(&bits, (index * register.bits()).into(), register.bits());
                values.push(self.bitcast(register, field));
            }
        } else {
            self.types
                .members(ty)
                .for_each(|member| self.pack(member.ty, traits, &parts[member.first_part as usize..], values));
        }
    }

    /// Takes the values that pass one of a type, and appends its parts.
    pub fn unpack(&mut self, ty: TypeId, traits: Traits, values: &mut impl Iterator<Item = Value>, parts: &mut Values) {
        if ty.is_scalar() {
            let value = values.next().expect("the signature has a value for each part");
            parts.push(if ty.is_int() { self.narrow(value, ty.bits()) } else { value });
        } else if let Some((register, count)) = vector_registers(self.types, ty, traits) {
            let registers = values.take(count as usize);
            if register == Type::V256 {
                let slot = self.temporary((32 * count).next_power_of_two());
                (0..).zip(registers).for_each(|(index, value)| self.store(slot, 32 * index, value, Flags::empty()));
                return self.load_parts(slot, 0, ty, Flags::empty(), parts);
            } else if passed_lanes(self.types, ty).is_some() {
                let mut vector = Vector { registers: registers.collect(), ..Vector::empty(self.types, ty) };
                if register == Type::F64 {
                    let zero = self.vector_constant(0);
                    vector.registers[0] = self.insert_lane(Lanes::F64x2, zero, 0, vector.registers[0]);
                }
                return parts.extend(self.unpack_lanes(&vector, ty));
            }
            let stride = register.bits();
            let pieces = registers.map(|value| self.bitcast(container(stride), value)).collect();
            parts.extend(self.parts_from(&Bits { pieces, stride, len: stride * count }, 0, ty));
        } else {
            self.types.members(ty).for_each(|member| self.unpack(member.ty, traits, values, parts));
        }
    }
}
