//! Inline assembly with no instructions in it, which programs use to hide values and memory from the optimiser.

use super::Translator;
use crate::error::{Result, excerpt, refuse};
use crate::records::{Assembly, Operand, Shape, TypeId};
use rivus_ir_cfg::{Emit, Flags, Op, Values};

impl Translator<'_> {
    /// Each input passes through an `opaque`. An output is the input that shares its place, if there is one.
    pub fn assembly(&mut self, assembly: &Assembly, result: TypeId, args: &[Operand]) -> Result<Values> {
        let template = assembly.template.of(&self.body.bytes);
        let is_blank = |line: &[u8]| matches!(line.trim_ascii(), [] | [b'#', ..]);
        if !template.split(|&byte| byte == b'\n').all(is_blank) {
            refuse!("unsupported inline assembly `{}`: only empty templates are compiled", excerpt(template));
        }
        let constraints = assembly.constraints.of(&self.body.bytes).split(|&byte| byte == b',');
        let constraints: Vec<_> = constraints.filter(|constraint| !constraint.is_empty()).collect();
        let is_indirect = |constraint: &[u8]| constraint.iter().take(2).any(|&byte| byte == b'*');
        let is_returned = |constraint: &[u8]| constraint[0] == b'=' && !is_indirect(constraint);

        let outputs: Vec<_> = (0..).zip(&constraints).filter(|(_, constraint)| is_returned(constraint)).collect();
        let inputs: Vec<_> =
            constraints.iter().filter(|constraint| constraint[0] != b'~' && !is_returned(constraint)).collect();
        let output_types: Vec<_> = match self.types[result].shape {
            Shape::Struct { fields, .. } if outputs.len() > 1 => {
                self.types.fields(fields).iter().map(|field| field.ty).collect()
            }
            _ => Some(result).filter(|&ty| ty != TypeId::VOID).into_iter().collect(),
        };
        if inputs.len() != args.len() || outputs.len() != output_types.len() {
            refuse!("the constraints of this inline assembly do not match its operands");
        }

        let mut hidden = Vec::new();
        for arg in args {
            self.types.check_sized(arg.ty)?;
            hidden.push(self.parts(arg)?.iter().map(|&part| self.unary(Op::Opaque, part)).collect::<Values>());
        }
        if constraints.iter().any(|&constraint| is_indirect(constraint) || constraint == b"~{memory}")
            || args.is_empty()
        {
            self.fence(Flags::empty());
        }

        let mut parts = Values::new();
        for ((number, constraint), ty) in outputs.into_iter().zip(output_types) {
            let tie: u32 = number;
            let register = constraint.iter().position(|&byte| byte == b'{').map(|start| &constraint[start..]);
            let shares_place = |input: &&&[u8]| {
                input.split(|&byte| byte == b'|').next() == Some(tie.to_string().as_bytes())
                    || Some(**input) == register
            };
            match inputs.iter().position(shares_place) {
                Some(index) => parts.extend(self.same_register(&hidden[index], args[index].ty, ty)?),
                None => self.types.for_each_part(ty, &mut |part| parts.push(self.undefined(part))),
            }
        }
        Ok(parts)
    }

    /// An input, read back as an output of a type that may differ.
    fn same_register(&mut self, parts: &Values, from: TypeId, to: TypeId) -> Result<Values> {
        let has_bits = |ty| self.types.bits(ty).is_some() && ty != TypeId::X86_FP80;
        if from == to {
            return Ok(parts.clone());
        } else if !has_bits(from) || !has_bits(to) {
            refuse!("unsupported tie of `{}` to `{}` in inline assembly", self.types.name(from), self.types.name(to));
        }
        let bits = self.bits_of(from, parts.clone());
        Ok(self.parts_from(&bits, 0, to))
    }
}
