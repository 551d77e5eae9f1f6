//! The way of a counter round its loop.

use rivus_ir_cfg::{Dfg, Flags, Op, Value};
use smallvec::{SmallVec, smallvec};

/// The most values that one counter may pass through.
const LARGEST_CYCLE: usize = 16;

/// The values through which a parameter of a loop's header comes back: only joins, and additions of constants.
pub struct Cycle {
    /// The parameter, then the others.
    pub values: SmallVec<[Value; LARGEST_CYCLE]>,
    /// `NSW` if no addition wraps as a signed number, and `NUW` if none wraps as an unsigned one or is huge.
    pub promises: Flags,
}

impl Cycle {
    /// Follows a parameter backwards. `sources` gives what may reach a parameter from inside the loop, if it knows.
    pub fn trace<I>(dfg: &Dfg, param: Value, sources: impl Fn(Value) -> Option<I>) -> Option<Cycle>
    where
        I: IntoIterator<Item = Value>,
    {
        let mut cycle = Cycle { values: smallvec![param], promises: Flags::NSW | Flags::NUW };
        let mut next = 0;
        while let Some(&value) = cycle.values.get(next) {
            next += 1;
            let inst = &dfg[value];
            if inst.op == Op::Param {
                sources(value)?.into_iter().try_for_each(|source| cycle.add(source))?;
            } else {
                let kept = if Cycle::addend(dfg, value)? < 0 { Flags::NSW } else { Flags::NSW | Flags::NUW };
                cycle.promises &= inst.flags & kept;
                cycle.add(inst.args[0])?;
            }
        }
        Some(cycle)
    }

    /// The constant that an instruction adds to its first operand.
    pub fn addend(dfg: &Dfg, value: Value) -> Option<i64> {
        let inst = &dfg[value];
        matches!(inst.op, Op::Add | Op::PtrAdd).then(|| dfg.const_i64(inst.args[1]))?
    }

    fn add(&mut self, value: Value) -> Option<()> {
        if !self.values.contains(&value) {
            (self.values.len() < LARGEST_CYCLE).then(|| self.values.push(value))?;
        }
        Some(())
    }
}
