//! Inline assembly with no instructions in it, which programs use to hide values and memory from the optimiser.

use super::constraints::{Code, Role};
use super::registers::General;
use super::{Bound, Translator};
use crate::error::{Result, refuse};
use crate::records::TypeId;
use rivus_ir_cfg::{Emit, Flags, Op, Values};

impl Translator<'_> {
    /// Each input passes through an `opaque`. An output is the input that shares its place, if there is one.
    pub(super) fn empty_assembly(&mut self, operands: &[Bound]) -> Result<Values> {
        let mut hide = |operand: &Bound| operand.parts.iter().map(|&part| self.unary(Op::Opaque, part)).collect();
        let hidden: Vec<Values> = operands.iter().map(&mut hide).collect();
        let touches_memory = |it: &Bound| it.constraint.is_indirect || it.constraint.clobbered() == Some("memory");
        if operands.iter().any(touches_memory) || operands.iter().all(|it| !it.constraint.takes_argument()) {
            self.fence(Flags::empty());
        }

        let mut parts = Values::new();
        for (number, output) in operands.iter().enumerate().filter(|(_, it)| it.constraint.is_output()) {
            let register = output.constraint.codes(0).find(|code| matches!(code, Code::Register(_)));
            let shares_place = |input: &Bound| {
                let mut codes = input.constraint.codes(0);
                input.constraint.role == Role::Input
                    && codes.any(|code| code == Code::Tie(number) || Some(code) == register)
            };
            match (operands.iter().position(shares_place), output.constraint.is_indirect) {
                (Some(input), true) => {
                    self.store_parts(hidden[number][0], 0, operands[input].ty, &hidden[input], Flags::empty());
                }
                (Some(input), false) => {
                    parts.extend(self.same_register(&hidden[input], operands[input].ty, output.ty)?)
                }
                (None, true) => {}
                (None, false) if register.is_some_and(holds_the_frame) => {
                    refuse!("unsupported inline assembly that reads its function's stack or frame pointer")
                }
                (None, false) => self.types.for_each_part(output.ty, &mut |part| parts.push(self.undefined(part))),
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

/// An output that nothing writes is undefined, unless it is one of these registers.
fn holds_the_frame(code: Code) -> bool {
    matches!(code, Code::Register(name) if matches!(General::named(name), Some(General::SP | General::BP)))
}
