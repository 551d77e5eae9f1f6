//! Vectors in `v128` registers.
//!
//! A local that is a vector of ordinary numbers or of `i1` is kept in as many registers as it fills. An instruction
//! that has no form on whole registers takes the lanes out as parts, and its result is packed again.

mod casts;
mod intrinsics;
mod lanes;
mod registers;
mod x86;

pub use registers::{Vector, lanes_of};
pub use x86::{X86, look_up_x86};

use super::values::one;
use super::{Translator, exactly};
use crate::error::Result;
use crate::records::{Instruction, Opcode, Operand, TypeId, Val};
use registers::Byte;
use rivus_ir_cfg::{Emit, EmitVector, Flags, Lanes, Op, Type, Value};

/// What an instruction on whole registers gives.
enum Packed {
    Vector(Vector),
    Scalar(Value),
    Nothing,
}

impl Translator<'_> {
    /// Translates an instruction on whole registers, or else says that it did not. Faults are left to the other way.
    pub fn vector_instruction(&mut self, instruction: &Instruction, operands: &[Operand]) -> Result<bool> {
        match self.packed_result(instruction, operands)? {
            Some(Packed::Vector(vector)) => self.bind_vector(instruction.result, vector),
            Some(Packed::Scalar(value)) => self.bind(instruction.result, instruction.ty, &one(value)),
            Some(Packed::Nothing) => {}
            None => return Ok(false),
        }
        Ok(true)
    }

    fn packed_result(&mut self, instruction: &Instruction, operands: &[Operand]) -> Result<Option<Packed>> {
        let (types, ty, flags) = (self.types, instruction.ty, instruction.flags);
        let Some(first) = operands.first() else { return Ok(None) };
        let is_plain_access = |ty, address: &Operand| {
            types.lane(ty) != TypeId::I1 && address.ty == TypeId::PTR && flags.ordering().is_none()
        };
        let vector = match (instruction.opcode, lanes_of(types, ty), lanes_of(types, first.ty)) {
            (_, None, None) => None,
            (Opcode::Cast(cast), ..) => return self.vector_cast(cast, first, ty),
            (Opcode::Load, Some(_), _) if is_plain_access(ty, first) => {
                let address = self.scalar(first)?;
                Some(self.load_vector(address, 0, ty, flags))
            }
            (Opcode::Store, _, Some(_)) if is_plain_access(first.ty, &operands[1]) => {
                let (vector, address) = (self.vector(first)?, self.scalar(&operands[1])?);
                self.store_vector(address, 0, &vector, flags);
                return Ok(Some(Packed::Nothing));
            }
            (Opcode::ExtractElement, _, Some(_)) if let Some(lane) = self.known_lane(first.ty, &operands[1]) => {
                let vector = self.vector(first)?;
                return Ok(Some(Packed::Scalar(self.lane_of(&vector, lane, ty))));
            }
            (Opcode::InsertElement, Some(_), _) => self.insert_into_vector(exactly(operands))?,
            (Opcode::ShuffleVector, Some(_), Some(_)) => self.shuffle_vectors(exactly(operands))?,
            (Opcode::Select, Some(_), _) => self.select_vectors(exactly(operands))?,
            (Opcode::Freeze, Some(_), _) => {
                let vector = self.vector(first)?;
                Some(self.map([&vector], |t, [register]| match t.dfg()[register].op {
                    Op::Undef => t.vector_constant(0),
                    _ => t.unary(Op::Freeze, register),
                }))
            }
            (opcode, _, Some(lanes)) => self.vector_arithmetic(opcode, lanes, operands)?,
            _ => None,
        };
        Ok(vector.map(Packed::Vector))
    }

    fn vector_arithmetic(&mut self, opcode: Opcode, lanes: Lanes, operands: &[Operand]) -> Result<Option<Vector>> {
        let is_mask = self.types.lane(operands[0].ty) == TypeId::I1;
        let (is_int, is_float) = (!is_mask && !lanes.is_float(), lanes.is_float());
        let op = match opcode {
            Opcode::IntBinary(op @ (Op::And | Op::Or | Op::Xor)) if !is_float => {
                let [a, b] = self.alike(exactly(operands).each_ref())?;
                return Ok(Some(self.map([&a, &b], |t, [a, b]| t.binary(op, a, b))));
            }
            Opcode::IntBinary(op @ (Op::Shl | Op::LShr | Op::AShr)) if is_int => {
                return self.shift_vector(op, exactly(operands));
            }
            Opcode::Icmp(cond) if is_int => {
                let [a, b] = self.alike(exactly(operands).each_ref())?;
                return Ok(Some(self.map([&a, &b], |t, [a, b]| t.vicmp(lanes, cond, a, b))));
            }
            Opcode::Fcmp(cond) if is_float => {
                let [a, b] = self.alike(exactly(operands).each_ref())?;
                let mask = self.map([&a, &b], |t, [a, b]| t.vfcmp(lanes, cond, a, b));
                return Ok(Some(Vector { lanes: Lanes::int(lanes.bytes()), ..mask }));
            }
            Opcode::FNeg if is_float => {
                let vector = self.vector(&operands[0])?;
                return Ok(Some(self.map([&vector], |t, [a]| t.mask_lanes(Op::Xor, lanes, a, sign_bit(lanes)))));
            }
            Opcode::IntBinary(op) if is_int => op,
            Opcode::FloatBinary(op) if is_float => op,
            _ => return Ok(None),
        };
        lane_operation(op).map(|op| self.on_vectors(op, operands)).transpose()
    }

    /// An operation on the lanes of one or two operands of the same type.
    fn on_vectors(&mut self, op: Op, operands: &[Operand]) -> Result<Vector> {
        let [a, b] = self.alike([&operands[0], &operands[op.arity() - 1]])?;
        Ok(self.map([&a, &b], |t, registers| t.on_lanes(op, a.lanes, &registers[..op.arity()])))
    }

    fn shift_vector(&mut self, op: Op, operands: &[Operand; 2]) -> Result<Option<Vector>> {
        let [vector, counts] = self.alike(operands.each_ref())?;
        let lanes = vector.lanes;
        if let Some(count) = self.shift_count(&counts) {
            let op = lane_operation(op).expect("every shift has a form for lanes");
            return Ok(Some(self.map([&vector], |t, [register]| t.on_lanes(op, lanes, &[register, count]))));
        }
        let is_product = op == Op::Shl && counts.registers.iter().all(|&counts| self.dfg()[counts].op == Op::Const);
        Ok(is_product.then(|| {
            self.map([&vector, &counts], |t, [register, counts]| {
                let counts = t.dfg().const_bits(counts).expect("the counts are constant");
                let factors = t.vector_constant(lanes.build(|at| 1 << (lanes.get(counts, at) % 64)));
                t.on_lanes(Op::VMul, lanes, &[register, factors])
            })
        }))
    }

    /// The `i32` that every lane holds, if it is plain to see that they are all the same.
    fn shift_count(&mut self, counts: &Vector) -> Option<Value> {
        let (lanes, first) = (counts.lanes, counts.registers[0]);
        let inst = self.dfg()[first];
        if inst.op == Op::Splat && inst.lanes() == lanes && counts.registers.iter().all(|&other| other == first) {
            return Some(self.resize(Op::ZExt, Type::I32, inst.args[0]));
        }
        let lane = |at: usize| {
            Some(lanes.get(self.dfg().const_bits(counts.registers[at / lanes.count()])?, at % lanes.count()))
        };
        let count = lane(0).filter(|&count| (1..counts.len).all(|at| lane(at) == Some(count)))?;
        Some(self.dfg_mut().constant(Type::I32, count))
    }

    fn select_vectors(&mut self, [cond, if_true, if_false]: &[Operand; 3]) -> Result<Option<Vector>> {
        let types = self.types;
        let is_per_lane = types.lanes(cond.ty) == types.lanes(if_true.ty);
        if types.lane(cond.ty) != TypeId::I1 || if_true.ty != if_false.ty || !(is_per_lane || cond.ty.is_scalar()) {
            return Ok(None);
        }
        let [a, b] = self.alike([if_true, if_false])?;
        Ok(Some(if is_per_lane {
            let mask = self.vector_in(cond, Lanes::int(a.lanes.bytes()))?;
            self.map([&a, &b, &mask], |t, [a, b, mask]| t.vselect(mask, a, b))
        } else {
            let cond = self.scalar(cond)?;
            self.map([&a, &b], |t, [a, b]| t.select(cond, a, b))
        }))
    }

    fn known_lane(&self, vector: TypeId, index: &Operand) -> Option<usize> {
        let len = self.types.lanes(vector)?;
        self.body.number(index).filter(|&lane| index.ty.is_int() && lane < len.into()).map(|lane| lane as usize)
    }

    fn insert_into_vector(&mut self, [vector, element, index]: &[Operand; 3]) -> Result<Option<Vector>> {
        let Some(lane) = self.known_lane(vector.ty, index).filter(|_| self.types.lane(vector.ty) == element.ty) else {
            return Ok(None);
        };
        let (mut vector, scalar) = (self.vector(vector)?, self.scalar(element)?);
        let (lanes, scalar) = (vector.lanes, self.as_lane(vector.lanes, scalar));
        let register = &mut vector.registers[lane / lanes.count()];
        *register = self.insert_lane(lanes, *register, lane % lanes.count(), scalar);
        Ok(Some(vector))
    }

    fn shuffle_vectors(&mut self, [first, second, mask]: &[Operand; 3]) -> Result<Option<Vector>> {
        let is_listed = matches!(mask.value, Val::Aggregate(_) | Val::Zero | Val::Undef);
        if first.ty != second.ty || self.types.lane(mask.ty) != TypeId::I32 || !is_listed {
            return Ok(None);
        }
        let ([a, b], listed) = (self.alike([first, second])?, self.parts(mask)?);
        let (lanes, len, size) = (a.lanes, listed.len(), a.lanes.bytes());
        // Lanes are numbered by their places in all the registers, of which each operand's last may not be full.
        let mut choices = Vec::with_capacity(len);
        for choice in listed {
            choices.push(match self.dfg().const_bits(choice).map(|lane| lane as usize) {
                Some(lane) if lane < 2 * a.len => Some(lane / a.len * a.registers.len() * lanes.count() + lane % a.len),
                None if self.dfg()[choice].op == Op::Undef => None,
                _ => return Ok(None),
            });
        }
        let sources = [&a.registers[..], &b.registers[..]].concat();
        if let Some(lane) = choices[0].filter(|&lane| choices.iter().flatten().all(|&other| other == lane))
            && let inst = self.dfg()[sources[lane / lanes.count()]]
            && (inst.op, inst.imm) == (Op::InsertLane, lanes.immediate(lane % lanes.count()))
        {
            let splat = self.on_lanes(Op::Splat, lanes, &[inst.args[1]]);
            return Ok(Some(Vector { lanes, len, registers: vec![splat; len.div_ceil(lanes.count())].into() }));
        }
        let undefined = if self.types.lane(first.ty) == TypeId::I1 { Byte::Zero } else { Byte::Any };
        let pick = |lane: usize, byte| choices[lane].map_or(undefined, |choice| Byte::At(choice * size + byte));
        Ok(Some(self.gather(&sources, lanes, len, pick)))
    }

    pub fn load_vector(&mut self, base: Value, start: u64, ty: TypeId, flags: Flags) -> Vector {
        let mut vector = Vector::empty(self.types, ty);
        for (offset, piece) in pieces(vector.bytes()) {
            let address = self.ptr_offset(base, start as i64 + offset as i64);
            let loaded = self.load(piece.map_or(Type::V128, Lanes::ty), address, 0, flags);
            let Some(lanes) = piece else {
                vector.registers.push(loaded);
                continue;
            };
            let so_far = if offset % 16 == 0 { None } else { vector.registers.pop() };
            let so_far = so_far.unwrap_or_else(|| self.vector_constant(0));
            vector.registers.push(self.insert_lane(lanes, so_far, offset % 16 / lanes.bytes(), loaded));
        }
        vector
    }

    pub fn store_vector(&mut self, base: Value, start: u64, vector: &Vector, flags: Flags) {
        for (offset, piece) in pieces(vector.bytes()) {
            let (address, register) =
                (self.ptr_offset(base, start as i64 + offset as i64), vector.registers[offset / 16]);
            let value = piece.map_or(register, |lanes| self.extract_lane(lanes, register, offset % 16 / lanes.bytes()));
            self.store(address, 0, value, flags);
        }
    }
}

/// The offsets of accesses that cover exactly so many bytes. Each is a whole register, or else one of these lanes.
/// They are floats where possible, because those go straight to and from a vector register.
fn pieces(bytes: usize) -> impl Iterator<Item = (usize, Option<Lanes>)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, power) = (end, (bytes - end).min(16).checked_ilog2()?);
        end += 1 << power;
        Some((start, [Lanes::I8x16, Lanes::I16x8, Lanes::F32x4, Lanes::F64x2].get(power as usize).copied()))
    })
}

/// The operation that does to each lane what a scalar one does.
fn lane_operation(op: Op) -> Option<Op> {
    Some(match op {
        Op::Add | Op::FAdd => Op::VAdd,
        Op::Sub | Op::FSub => Op::VSub,
        Op::Mul | Op::FMul => Op::VMul,
        Op::FDiv => Op::VDiv,
        Op::Shl => Op::VShl,
        Op::LShr => Op::VLShr,
        Op::AShr => Op::VAShr,
        Op::FSqrt => Op::VSqrt,
        Op::FFloor => Op::VFloor,
        Op::FCeil => Op::VCeil,
        Op::FTrunc => Op::VTrunc,
        _ => return None,
    })
}

fn sign_bit(lanes: Lanes) -> u128 {
    1 << (lanes.bits() - 1)
}
