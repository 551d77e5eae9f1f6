//! Intrinsics on floats.

use super::Action;
use crate::error::{Result, refuse};
use crate::records::{Cast, Operand, Traits, TypeId};
use crate::translate::values::one;
use crate::translate::{Translator, exactly};
use rivus_ir_cfg::{Emit, Flags, FloatCond, IntCond, Op, Symbol, Type, Value, Values};

/// The function of the C library, or of the compiler's support library, that does an action for a type.
pub fn library_name(action: Action, ty: TypeId) -> Option<String> {
    let (suffix, mode) = match computed_in(action, ty) {
        TypeId::DOUBLE => ("", "df"),
        TypeId::X86_FP80 => ("l", "xf"),
        TypeId::FP128 => ("f128", "tf"),
        _ => ("f", "sf"),
    };
    match action {
        Action::Library("__powi") => Some(format!("__powi{mode}2")),
        Action::Library(name) | Action::LibraryPair(name) => Some(format!("{name}{suffix}")),
        Action::SinCos => Some(format!("sincos{suffix}")),
        _ => None,
    }
}

/// The libraries have no functions for `half`. A `float` would round the sum of `fma` once too often; a `double` has
/// enough bits for that to do no harm.
fn computed_in(action: Action, ty: TypeId) -> TypeId {
    match (ty, action) {
        (TypeId::HALF, Action::Library("fma")) => TypeId::DOUBLE,
        (TypeId::HALF, _) => TypeId::FLOAT,
        _ => ty,
    }
}

impl Translator<'_> {
    pub(super) fn float_intrinsic(
        &mut self,
        action: Action,
        library: Option<Symbol>,
        result: TypeId,
        args: &[Operand],
    ) -> Result<Values> {
        let (first, from, to) = ([&args[0]], self.types.lane(args[0].ty), self.types.lane(result));
        if let Some(lanes) = self.short_form(action, result, args)? {
            return Ok(lanes);
        }
        if let Some(symbol) = library {
            let function = self.symbol_address(symbol);
            return match action {
                Action::Library(_) => self.library_call(action, function, result, args, Flags::READ_NONE),
                _ => self.library_pair(action, function, result, &args[0]),
            };
        }
        match action {
            // The operation narrows its second operand, which may raise an exception.
            Action::Float(Op::FCopysign) if from == TypeId::X86_FP80 && self.traits.contains(Traits::STRICT_FP) => self
                .lanewise(result, exactly(args).each_ref(), |t, [magnitude, sign]| {
                    let slot = t.temporary(16);
                    t.store(slot, 0, sign, Flags::empty());
                    let (top, positive) = (t.load(Type::I16, slot, 8, Flags::empty()), t.unary(Op::FAbs, magnitude));
                    let (is_negative, negative) = (t.icmp_imm(IntCond::Slt, top, 0), t.unary(Op::FNeg, positive));
                    t.select(is_negative, negative, positive)
                }),
            Action::Float(op) if op.arity() == 1 => self.lanewise(result, first, |t, [value]| t.unary(op, value)),
            Action::Float(op) => self.lanewise(result, exactly(args).each_ref(), |t, [a, b]| t.binary(op, a, b)),
            Action::MulAdd => self.lanewise(result, exactly(args).each_ref(), |t, [a, b, addend]| {
                let product = t.binary(Op::FMul, a, b);
                t.binary(Op::FAdd, product, addend)
            }),
            // Only a signalling NaN is not canonical, and arithmetic quiets it.
            Action::Canonicalize => self.lanewise(result, first, |t, [value]| {
                let (is_nan, quiet) = (t.fcmp(FloatCond::Uno, value, value), t.binary(Op::FAdd, value, value));
                t.select(is_nan, quiet, value)
            }),
            Action::IsFpClass => {
                let classes = self.immediate(&args[1])?;
                self.lanewise(result, first, |t, [value]| {
                    let is_member = t.is_in_classes(value, from, classes);
                    t.int_resize(is_member, 1, to.bits(), false)
                })
            }
            Action::SaturatingConvert { signed } => {
                self.lanewise(result, first, |t, [value]| t.saturating_convert(value, from, to, signed))
            }
            _ => unreachable!("the table gives no other action a float"),
        }
    }

    pub(super) fn library_call(
        &mut self,
        action: Action,
        function: Value,
        result: TypeId,
        args: &[Operand],
        flags: Flags,
    ) -> Result<Values> {
        let (types, count) = (self.types, self.types[result].parts);
        if args.iter().any(|arg| types.lane(arg.ty).is_int() && types.lane(arg.ty) != TypeId::I32) {
            refuse!("unsupported exponent, which is not an `i32`");
        }
        let lanes = args.iter().map(|arg| self.lanes(arg, count)).collect::<Result<Vec<_>>>()?;
        let to = types.lane(result);
        let call = |lane: usize| {
            let mut operands = one(function);
            operands.extend(lanes.iter().map(|arg| self.promote_half(action, arg[lane])));
            let returned = if to.is_int() { Type::I64 } else { self.dfg().ty(operands[1]) };
            let value = self.call_library(&operands, &[returned], flags)[0];
            if to.is_int() { self.int_resize(value, 64, to.bits(), true) } else { self.demote(value, to) }
        };
        Ok((0..count as usize).map(call).collect())
    }

    /// The second result comes through a pointer, and for `sincos` the first does too.
    fn library_pair(&mut self, action: Action, function: Value, result: TypeId, arg: &Operand) -> Result<Values> {
        let value = self.scalar(arg)?;
        let value = self.promote_half(action, value);
        let (float, slots) = (self.dfg().ty(value), [self.temporary(16), self.temporary(16)]);
        let first = if action == Action::SinCos {
            self.call_library(&[function, value, slots[0], slots[1]], &[], Flags::empty());
            self.load(float, slots[0], 0, Flags::empty())
        } else {
            self.call_library(&[function, value, slots[1]], &[float], Flags::empty())[0]
        };
        let second_type = self.types.aggregate_member(result, 1)?.ty;
        let second = self.load(if second_type.is_int() { Type::I32 } else { float }, slots[1], 0, Flags::empty());
        Ok(Values::from_slice(&[self.demote(first, arg.ty), self.demote(second, second_type)]))
    }

    fn promote_half(&mut self, action: Action, value: Value) -> Value {
        let wider = computed_in(action, TypeId::HALF).held_in();
        if self.dfg().ty(value) == Type::F16 { self.cast(Op::FConvert, wider, value) } else { value }
    }

    fn demote(&mut self, value: Value, ty: TypeId) -> Value {
        if ty == TypeId::HALF { self.cast(Op::FConvert, Type::F16, value) } else { value }
    }

    /// The classes are ranges of the bits without the sign. From bit 0 of `classes`, they are: signalling and quiet NaN;
    /// negative infinite, normal, subnormal and zero; and the same, positive, in reverse.
    fn is_in_classes(&mut self, value: Value, ty: TypeId, classes: u128) -> Value {
        let (width, fraction_bits) = (ty.bits(), fraction_bits(ty));
        let bits = if ty == TypeId::X86_FP80 {
            let (slot, mut parts) = (self.temporary(16), Values::new());
            self.store(slot, 0, value, Flags::empty());
            self.load_parts(slot, 0, TypeId::int(width), Flags::empty(), &mut parts);
            parts[0]
        } else {
            self.as_integer(value)
        };
        let (sign, least_normal) = (1u128 << (width - 1), power_of_two(ty, 1 - bias(ty)));
        let infinity = power_of_two(ty, bias(ty) + 1);
        let quiet = infinity | 1 << (fraction_bits - 1);
        // In the order of all their bits, each range starts at the number beside the bit that asks for it.
        let positive = [(0, 6), (1, 7), (least_normal, 8), (infinity, 9), (infinity + 1, 0), (quiet, 1)];
        let negative = positive.map(|(start, class)| (start | sign, if class < 2 { class } else { 11 - class }));

        let is_asked = |class: u32| classes >> class & 1 == 1;
        let (mut asked, mut answer) = (is_asked(6), self.dfg_mut().bool(is_asked(6)));
        for (start, class) in positive.into_iter().chain(negative) {
            if std::mem::replace(&mut asked, is_asked(class)) != asked {
                let start = self.int_constant(width, start);
                let is_past = self.icmp(IntCond::Uge, bits, start);
                answer = self.binary(Op::Xor, answer, is_past);
            }
        }
        answer
    }

    /// The limits are powers of two, which a float holds exactly, or else they are beyond all its finite values.
    fn saturating_convert(&mut self, value: Value, from: TypeId, to: TypeId, signed: bool) -> Value {
        let (bits, digits) = (to.bits(), to.bits() - u32::from(signed));
        let limit = power_of_two(from, (digits as i32).min(bias(from) + 1));
        let lower_limit = if signed { limit | 1 << (from.bits() - 1) } else { 0 };
        let least = if signed { 1 << digits } else { 0 };

        let mut result = self.convert(if signed { Cast::FpToSi } else { Cast::FpToUi }, value, from, to);
        for (cond, bound, saturated) in
            [(FloatCond::Oge, limit, !least), (FloatCond::Ole, lower_limit, least), (FloatCond::Uno, 0, 0)]
        {
            let (bound, saturated) =
                (self.dfg_mut().constant(from.held_in(), bound), self.int_constant(bits, saturated));
            let is_outside = self.fcmp(cond, value, bound);
            result = self.select(is_outside, saturated, result);
        }
        result
    }
}

fn fraction_bits(ty: TypeId) -> u32 {
    match ty {
        TypeId::HALF => 10,
        TypeId::FLOAT => 23,
        TypeId::DOUBLE => 52,
        TypeId::X86_FP80 => 63,
        _ => 112,
    }
}

/// The x87 format stores the leading one.
fn significand_bits(ty: TypeId) -> u32 {
    fraction_bits(ty) + u32::from(ty == TypeId::X86_FP80)
}

fn bias(ty: TypeId) -> i32 {
    (1 << (ty.bits() - significand_bits(ty) - 2)) - 1
}

/// The bits of a normal power of two, or of infinity for one more than the greatest exponent.
fn power_of_two(ty: TypeId, exponent: i32) -> u128 {
    ((exponent + bias(ty)) as u128) << significand_bits(ty) | u128::from(ty == TypeId::X86_FP80) << fraction_bits(ty)
}
