//! Follows a condition back to `llvm.expect`.

use crate::records::{Cast, Opcode, Operand, Val};
use crate::translate::Translator;
use crate::translate::intrinsics::Action;
use rivus_ir_cfg::{IntCond, Op};

/// Clang puts at most a few casts, comparisons and negations between the hint and its branch.
const LONGEST_CHAIN: u32 = 8;

impl Translator<'_> {
    /// The value that an integer will probably have, if a hint says so.
    #[inline]
    pub fn expected_value(&self, operand: &Operand) -> Option<u128> {
        if self.has_hints { self.follow_hint(operand, LONGEST_CHAIN) } else { None }
    }

    fn follow_hint(&self, operand: &Operand, steps: u32) -> Option<u128> {
        let body = self.body;
        let (Val::Local(local), true) = (operand.value, operand.ty.is_int()) else { return None };
        let definition = body.instructions.get(body.locals[local as usize].instruction as usize)?;
        let operands = definition.operands.of(&body.operands);
        let first = || self.follow_hint(&operands[0], steps.checked_sub(1)?);
        let value = match definition.opcode {
            Opcode::Call { .. } => match operands[0].value {
                Val::Intrinsic(index) if self.globals.intrinsics[index as usize].action == Action::Expect => {
                    // `expect.with.probability` counts only if it is clearly for the value, or clearly against it.
                    let probability = operands.get(3).and_then(|operand| body.number(operand));
                    let expected = body.number(operands.get(2)?)?;
                    match probability.map(|bits| f64::from_bits(bits as u64)) {
                        None | Some(0.8..) => expected,
                        Some(..=0.2) => (expected == 0).into(),
                        Some(_) => return None,
                    }
                }
                _ => return None,
            },
            Opcode::Cast(Cast::ZExt | Cast::Trunc) | Opcode::Freeze => first()?,
            Opcode::Cast(Cast::SExt) => first().filter(|value| value >> (operands[0].ty.bits() - 1) == 0)?,
            Opcode::IntBinary(Op::Xor) => first()? ^ body.number(&operands[1])?,
            Opcode::Icmp(IntCond::Eq) => (first()? == body.number(&operands[1])?).into(),
            Opcode::Icmp(IntCond::Ne) => (first()? != body.number(&operands[1])?).into(),
            _ => return None,
        };
        Some(operand.ty.truncate(value))
    }
}
