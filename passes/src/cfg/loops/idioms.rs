//! Replaces the one store of a loop that fills or copies an array by a `memset` or a `memcopy` before it.
//!
//! `for (i = 0; i < n; i++) a[i] = 0;` becomes `memset(a, 0, n * sizeof *a)` and a loop that only counts. What is left
//! of it is for `delete-loops`.

use super::{Job, Miss, Site, Transformation, suits};
use crate::analysis::{CountedExit, Induction, Linear};
use rivus_ir_cfg::{Attributes, Dfg, Emit, Inst, Op, Type, Value};
use smallvec::SmallVec;

/// The pass `idioms`.
pub(super) struct Idioms;

pub(super) struct Plan {
    exit: CountedExit,
    store: Value,
    /// Whether the store comes before the exit, and so also runs in the last iteration.
    runs_in_last: bool,
    target: Sweep,
    source: Source,
}

enum Source {
    Constant(u8),
    Byte(Value),
    Array(Sweep),
}

/// An access that moves on by its own size in each iteration, up or down.
struct Sweep {
    address: Linear,
    offset: i64,
    stride: i64,
}

impl Transformation for Idioms {
    type Plan = Plan;
    const DONE: &'static str = "turned into a fill or a copy";

    fn plan(site @ &Site { function, body, .. }: &Site<'_, '_>) -> Result<Plan, Miss> {
        let dfg = &function.dfg;
        let accesses: SmallVec<[Value; 3]> =
            body.insts(function).filter(|&inst| !dfg[inst].effects().is_empty()).take(3).collect();
        let is_plain = |inst: Value, op: Op| dfg[inst].op == op && dfg[inst].flags.is_plain();
        let (load, store) = match accesses[..] {
            [store] if is_plain(store, Op::Store) => (None, store),
            [load, store] if is_plain(load, Op::Load) && is_plain(store, Op::Store) => (Some(load), store),
            _ => return Err(Miss::Unsuited),
        };
        let stored = dfg[store].args[1];
        let induction = site.induction()?;
        let target = Sweep::of(&induction, &dfg[store], dfg.ty(stored)).ok_or(Miss::Unsuited)?;
        let source = match load {
            None => fill(dfg, stored).filter(|_| !body.defines(stored)),
            Some(load) if load == stored => Sweep::of(&induction, &dfg[load], dfg.ty(load)).map(Source::Array),
            Some(_) => None,
        };
        let source = source.ok_or(Miss::Unsuited)?;
        let store_place = body.spine.iter().position(|&block| function.blocks[block].insts.contains(&store));
        suits(store_place.is_some())?;

        let declaration = &site.symbols()[function.symbol];
        if declaration.attributes().contains(Attributes::NO_BUILTINS)
            || matches!(declaration.name(), "memset" | "memcpy" | "memmove")
        {
            return Err(Miss::Because("the function may be part of the C library"));
        }
        let exit = induction.sole_exit().ok_or(Miss::Because("its trip count is unknown"))?;
        if let (Source::Array(array), Some(load)) = (&source, load) {
            suits(array.stride == target.stride)?;
            let [read, written] =
                [load, store].map(|access| site.aliasing().accessed_by(dfg, &dfg[access]).whole_object());
            if read.may_overlap(&written) {
                return Err(Miss::Because("the arrays may overlap"));
            }
        }
        let runs_in_last = store_place <= body.spine.iter().position(|&block| block == exit.edge.from);
        Ok(Plan { exit, store, runs_in_last, target, source })
    }

    fn apply(job: &mut Job<'_, '_>, plan: Plan) -> Result<(), Miss> {
        let code = &mut job.cloner.at_end(job.preheader, job.cloner.function().dfg[plan.store].loc);
        let count = plan.exit.emit_count(code);
        let elements = code.binary_imm(Op::Add, count, plan.runs_in_last.into());
        let length = code.binary_imm(Op::Mul, elements, plan.target.stride.abs());
        let target = plan.target.emit_lowest(code, length);
        let (op, source) = match plan.source {
            Source::Constant(byte) => (Op::MemSet, code.int(Type::I8, byte.into())),
            Source::Byte(byte) => (Op::MemSet, byte),
            Source::Array(array) => (Op::MemCopy, array.emit_lowest(code, length)),
        };
        code.emit(Inst::new(op, Type::Void, &[target, source, length]));
        job.cloner.remove(plan.store);
        Ok(())
    }
}

impl Sweep {
    fn of(induction: &Induction<'_>, access: &Inst, ty: Type) -> Option<Sweep> {
        let address = induction.linear(access.args[0])?;
        let stride = address.constant_stride().filter(|stride| stride.unsigned_abs() == ty.bytes().into())?;
        Some(Sweep { address, offset: access.offset().into(), stride })
    }

    /// The start of the whole range. It is frozen, because an empty range may have an address that is poison.
    fn emit_lowest(&self, code: &mut impl Emit, length: Value) -> Value {
        let start = self.address.emit_start(code);
        let mut lowest = code.ptr_offset(start, self.offset);
        if self.stride < 0 {
            let size = code.int(Type::I64, -self.stride);
            let back = code.binary(Op::Sub, size, length);
            lowest = code.binary(Op::PtrAdd, lowest, back);
        }
        if code.dfg()[lowest].op.is_leaf() { lowest } else { code.unary(Op::Freeze, lowest) }
    }
}

/// The byte that a value consists of.
fn fill(dfg: &Dfg, stored: Value) -> Option<Source> {
    let ty = dfg.ty(stored);
    let Some(bits) = dfg.const_bits(stored) else { return (ty == Type::I8).then_some(Source::Byte(stored)) };
    let repeated = u128::from_le_bytes([bits as u8; 16]) & ty.mask();
    (bits == repeated && (bits == 0 || ty.bits() <= 128)).then_some(Source::Constant(bits as u8))
}
