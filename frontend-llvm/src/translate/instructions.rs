//! Sorts instructions by kind, and translates those that only compute.

use super::values::one;
use super::{Translator, exactly, require_same, require_type};
use crate::error::{Result, refuse};
use crate::records::{Field, Instruction, Opcode, Operand, TypeId};
use rivus_ir_cfg::{Emit, Op, Values};

impl Translator<'_> {
    #[inline]
    pub fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let operands = instruction.operands.of(&self.body.operands);
        if self.types.has_vectors() && self.vector_instruction(instruction, operands)? {
            return Ok(());
        }
        let parts = match instruction.opcode {
            Opcode::Load => self.load_instruction(instruction, &operands[0])?,
            Opcode::Store => return self.store_instruction(instruction, exactly(operands)),
            Opcode::Call { traits, passings } => self.call_instruction(instruction, operands, traits, passings)?,
            Opcode::Alloca { element, align } => one(self.alloca(element, align, &operands[0])?),
            Opcode::Br { weights } => return self.branch(operands, weights),
            Opcode::Switch { weights } => return self.switch(operands, weights),
            Opcode::IndirectBr => return self.indirect_branch(operands),
            Opcode::CallBr { assembly, args } => {
                let (args, blocks) = operands[1..].split_at(args as usize);
                return self.assembly_goto(&self.body.assemblies[assembly as usize], instruction, args, blocks);
            }
            Opcode::Invoke { traits, passings } => return self.invoke(instruction, operands, traits, passings),
            Opcode::LandingPad { .. } => {
                refuse!("a `landingpad` must start its block, in a function with a `personality`")
            }
            Opcode::Resume => return self.resume(&operands[0]),
            Opcode::Ret => return self.ret(operands.first()),
            Opcode::Unreachable => {
                self.flush();
                return Ok(());
            }
            Opcode::IntBinary(op @ (Op::SDiv | Op::UDiv | Op::SRem | Op::URem))
                if self.types.is_wide_int(instruction.ty) =>
            {
                self.wide_division(op, exactly(operands))?
            }
            Opcode::Phi => refuse!("a phi must come before the other instructions of its block"),
            Opcode::Fence => self.fence(instruction.flags),
            Opcode::Cmpxchg => self.cmpxchg(instruction.flags, exactly(operands))?,
            Opcode::AtomicRmw(update) => one(self.atomic_update(update, instruction.flags, exactly(operands))?),
            Opcode::VaArg => one(self.va_arg(instruction.ty, &operands[0])?),
            _ => self.compute(instruction, operands)?,
        };
        self.bind(instruction.result, instruction.ty, &parts);
        Ok(())
    }

    /// An instruction without effects, or a constant expression.
    pub fn compute(&mut self, instruction: &Instruction, operands: &[Operand]) -> Result<Values> {
        let (types, ty) = (self.types, instruction.ty);
        let lane = types.lane(operands[0].ty);
        match instruction.opcode {
            Opcode::GetElementPtr { source } => self.element_address(instruction, source, operands),
            Opcode::Cast(cast) => self.cast_instruction(cast, &operands[0], ty),
            Opcode::IntBinary(op) if lane.is_int() => {
                let (bits, flags) = (lane.bits(), instruction.flags);
                self.lanewise(ty, exactly(operands).each_ref(), |t, [a, b]| t.int_binary(op, bits, flags, a, b))
            }
            Opcode::IntBinary(op) => {
                require_type(types, types.is_wide_int(ty), "integers", ty)?;
                self.wide_binary(op, exactly(operands))
            }
            Opcode::Icmp(cond) if lane.is_int() || lane.is_pointer() => {
                self.lanewise(ty, exactly(operands).each_ref(), |t, [a, b]| t.int_compare(cond, lane.bits(), a, b))
            }
            Opcode::Icmp(cond) => {
                require_type(types, types.is_wide_int(lane), "integers or pointers", operands[0].ty)?;
                let (left, right) = (self.bits(&operands[0])?, self.bits(&operands[1])?);
                Ok(one(self.wide_compare(cond, &left, &right)))
            }
            Opcode::FloatBinary(_) | Opcode::FNeg | Opcode::Fcmp(_) if lane == TypeId::BFLOAT => {
                self.bfloat_instruction(instruction, operands)
            }
            Opcode::FloatBinary(_) | Opcode::FNeg | Opcode::Fcmp(_) if !lane.is_float() => {
                Err(super::wrong_type(types, "a floating-point type", operands[0].ty))
            }
            Opcode::FloatBinary(op) => self.lanewise(ty, exactly(operands).each_ref(), |t, [a, b]| t.binary(op, a, b)),
            Opcode::FNeg => self.lanewise(ty, [&operands[0]], |t, [a]| t.unary(Op::FNeg, a)),
            Opcode::Fcmp(cond) => self.lanewise(ty, exactly(operands).each_ref(), |t, [a, b]| t.fcmp(cond, a, b)),
            Opcode::Select => {
                let [cond, if_true, if_false] = exactly(operands);
                let fits = lane == TypeId::I1 && (cond.ty == lane || types.lanes(cond.ty) == types.lanes(ty));
                require_type(types, fits, "a condition of `i1`", cond.ty)?;
                require_same(types, ty, if_false.ty)?;
                self.lanewise(ty, [cond, if_true, if_false], |t, [cond, a, b]| t.select(cond, a, b))
            }
            Opcode::Freeze => {
                let mut parts = self.parts(&operands[0])?;
                parts.iter_mut().for_each(|part| *part = self.unary(Op::Freeze, *part));
                self.clear_spare_bits(ty, &mut parts);
                Ok(parts)
            }
            Opcode::ExtractValue => {
                let member = self.member_at(operands[0].ty, &operands[1..])?;
                let parts = self.parts(&operands[0])?;
                Ok(Values::from_slice(&parts[member.first_part as usize..][..types[ty].parts as usize]))
            }
            Opcode::InsertValue => {
                let member = self.member_at(ty, &operands[2..])?;
                require_same(types, member.ty, operands[1].ty)?;
                let (mut parts, inserted) = (self.parts(&operands[0])?, self.parts(&operands[1])?);
                parts[member.first_part as usize..][..inserted.len()].copy_from_slice(&inserted);
                Ok(parts)
            }
            Opcode::ExtractElement => self.extract_element(exactly(operands)),
            Opcode::InsertElement => self.insert_element(exactly(operands)),
            Opcode::ShuffleVector => self.shuffle(exactly(operands)),
            _ => unreachable!("`instruction` deals with effects, and a constant expression has none"),
        }
    }

    fn member_at(&self, aggregate: TypeId, path: &[Operand]) -> Result<Field> {
        path.iter().try_fold(Field { ty: aggregate, offset: 0, first_part: 0 }, |outer, index| {
            let inner = self.types.aggregate_member(outer.ty, self.body.number(index).unwrap_or(0) as u64)?;
            Ok(Field { first_part: outer.first_part + inner.first_part, ..inner })
        })
    }
}
