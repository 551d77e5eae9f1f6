//! Runs one instruction that is not a call.

use super::calls::Activation;
use super::memory::Origin;
use super::{Code, Datum, Memory, Stop};
use crate::{Effects, Inst, Op, Outcome, Type, eval};

impl<C: Code> Activation<'_, C> {
    pub(super) fn execute(&mut self, inst: &Inst, memory: &mut Memory) -> Result<Datum, Stop> {
        let mut args = [Datum::default(); 3];
        args.iter_mut().zip(&inst.args[..inst.op.arity()]).for_each(|(arg, &value)| *arg = self.frame.get(value));
        let [a, b, c] = args;
        let type_of = |index: usize| self.frame.dfg.ty(inst.args[index]);
        let address = |datum: Datum| datum.defined("an address").map(|bits| bits as u64);
        let length = |datum: Datum| datum.defined("a length").map(|bits| bits as u64);
        let accessed = || address(a).map(|base| base.wrapping_add_signed(inst.offset().into()));

        match inst.op {
            Op::Store => memory.store_value(accessed()?, type_of(1), b)?,
            Op::MemCopy => memory.copy_apart(address(a)?, address(b)?, length(c)?)?,
            Op::MemMove => memory.copy(address(a)?, address(b)?, length(c)?)?,
            Op::MemSet => memory.fill(address(a)?, b, length(c)?)?,
            Op::Fence | Op::Prefetch => {}
            Op::Trap => return Err(Stop::Trap),
            Op::StackRestore => match address(a)? as usize {
                height if (self.fixed_height..=memory.stack_height()).contains(&height) => memory.shrink_stack(height),
                _ => return Err(Stop::undefined("`stackrestore` is not given a state of this call's stack")),
            },
            Op::VaStart => memory.write(address(a)?, &self.va_list)?,
            Op::Load => return memory.load_value(accessed()?, inst.ty),
            Op::AtomicRmw => {
                let old = memory.load_value(address(a)?, inst.ty)?;
                let poison = b.poison || old.poison && inst.rmw_op() != crate::RmwOp::Xchg;
                let new = Datum { poison, ..inst.rmw_op().apply(inst.ty, old.bits, b.bits).into() };
                return memory.store_value(address(a)?, inst.ty, new).map(|()| old);
            }
            Op::Cmpxchg => {
                let old = memory.load_value(address(a)?, inst.ty)?;
                let is_expected = old.defined("a compared value")? == b.defined("a compared value")?;
                return memory.store_value(address(a)?, inst.ty, if is_expected { c } else { old }).map(|()| old);
            }
            Op::Alloca => return Ok(u128::from(memory.allocate(length(a)?, Origin::Stack)?).into()),
            Op::FrameAddr => return Err(Stop::Unsupported("frames have no addresses".into())),
            Op::SegmentLoad | Op::SegmentStore => return Err(Stop::Unsupported("there is no segment".into())),
            Op::StackSave => return Ok((memory.stack_height() as u128).into()),
            Op::ThreadAddr => return Ok(u128::from(memory.address_of(inst.symbol())).into()),
            Op::TypeId => return Ok(super::unwind::type_id(address(a)?).into()),
            Op::Result => return Ok(self.call_results[&inst.args[0]][inst.result_index()]),
            _ => return compute(inst, type_of(0), args),
        }
        Ok(Datum::default())
    }
}

/// Adds poison, and the upper halves of vectors, to [`eval()`].
fn compute(inst: &Inst, operand_ty: Type, args: [Datum; 3]) -> Result<Datum, Stop> {
    let [a, b, c] = args;
    match inst.op {
        Op::Select => {
            let chosen = if a.bits != 0 { b } else { c };
            return Ok(Datum { poison: chosen.poison || a.poison, ..chosen });
        }
        Op::Freeze => return Ok(Datum { poison: false, ..a }),
        Op::Opaque | Op::Bitcast => return Ok(a),
        op if op.effects().contains(Effects::MAY_FAIL) => _ = b.defined("a divisor")?,
        _ => {}
    }
    let is_wide = inst.ty == Type::V256;
    let half = Inst { ty: if is_wide { Type::V128 } else { inst.ty }, ..*inst };
    let evaluate = |operands: [u128; 3]| match eval(&half, operand_ty, &operands[..inst.op.arity()]) {
        Outcome::Bits(bits) => Ok((bits, false)),
        Outcome::Poison(bits) => Ok((bits, true)),
        Outcome::Fails(failure) => Err(Stop::undefined(failure)),
        Outcome::Unknown => Err(Stop::Unsupported(format!("`{}` on {operand_ty}", inst.op))),
    };
    let (bits, poison) = evaluate(args.map(|arg| arg.bits))?;
    let upper = if is_wide { evaluate(args.map(|arg| arg.upper))?.0 } else { 0 };
    Ok(Datum { bits, upper, poison: poison || a.poison || b.poison || c.poison })
}
