//! What the ranges of its operands allow an instruction to become.

use super::Knowledge;
use crate::analysis::Range;
use rivus_ir_cfg::{Dfg, Flags, Inst, Op, Substitution, Type, Value};

#[derive(Clone, Copy)]
pub(super) enum Rewrite {
    Constant(i64),
    /// It gives this earlier value.
    Same(Value),
    /// This cheaper operation gives the same.
    Operation(Op),
    /// It keeps these promises.
    Promise(Flags),
}

impl Rewrite {
    #[inline]
    pub fn find(dfg: &Dfg, value: Value, knowledge: &Knowledge<'_>) -> Option<Rewrite> {
        if let Some(constant) = knowledge.everywhere(value).constant() {
            return Some(Rewrite::Constant(constant));
        }
        let inst = &dfg[value];
        let &Inst { op, ty, args: [first, second, third], .. } = inst;
        let range = |operand: Value| knowledge.range(operand);
        let is_natural = |operand: Value| dfg.ty(operand) != Type::Bool && range(operand).low >= 0;
        let [source, ..] = if op.arity() == 1 { dfg[first].args } else { inst.args };
        match op {
            Op::ZExt | Op::SExt
                if dfg[first].op == Op::Trunc && dfg.ty(source) == ty && range(source).fits(dfg.ty(first), op) =>
            {
                Some(Rewrite::Same(source))
            }
            Op::SExt if is_natural(first) => Some(Rewrite::Operation(Op::ZExt)),
            Op::SDiv if is_natural(first) && is_natural(second) => Some(Rewrite::Operation(Op::UDiv)),
            Op::SRem if is_natural(first) && is_natural(second) => Some(Rewrite::Operation(Op::URem)),
            Op::URem if is_natural(first) && range(first).high < range(second).low => Some(Rewrite::Same(first)),
            Op::And => (range(first).bits & !(dfg.const_bits(second)? as u64) == 0).then_some(Rewrite::Same(first)),
            Op::Select => range(first).constant().map(|chosen| Rewrite::Same(if chosen == 0 { third } else { second })),
            Op::Add if !inst.flags.contains(Flags::NSW | Flags::NUW) => {
                let ([low, high], full) = (Range::exact_result(inst, range(first), range(second))?, Range::full(ty));
                let mut promises = Flags::empty();
                promises.set(Flags::NSW, low >= full.low.into() && high <= full.high.into());
                promises.set(Flags::NUW, ty == Type::I32 && is_natural(first) && is_natural(second));
                (!inst.flags.contains(promises)).then_some(Rewrite::Promise(promises))
            }
            _ => None,
        }
    }

    pub fn apply(self, dfg: &mut Dfg, value: Value, substitution: &mut Substitution) {
        match self {
            Rewrite::Constant(constant) => substitution.replace(value, dfg.int(dfg.ty(value), constant)),
            Rewrite::Same(earlier) => substitution.replace(value, earlier),
            Rewrite::Operation(op) => dfg[value].op = op,
            Rewrite::Promise(flags) => dfg[value].flags |= flags,
        }
    }
}
