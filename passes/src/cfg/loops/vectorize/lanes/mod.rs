//! Turns a kernel into vector code, in which each value has one vector and all lanes have one width.
//!
//! A lane holds the *low* bits of its value: as many as both have. That is all that sums, products and stores need, so
//! the `int` arithmetic that C does on bytes can stay in narrow lanes. An operation that looks at a whole number asks
//! for a [`View`] of it: a narrower value is then extended, and a wider one must be known to fit, or these lanes will
//! not do. A `bool` is a mask of the whole lane.
//!
//! The code has no flags, so it makes no poison in lanes whose results the original would not have computed.

mod memory;
mod operations;
mod sums;

use super::carried::Accumulator;
use super::kernel::{Input, Kernel};
use crate::analysis::View;
use crate::cfg::loops::Miss;
use rivus_ir_cfg::{Dfg, Emit, EmitVector, Inst, Lanes, Op, SourceLoc, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The vector loop, not yet in the function.
pub(super) struct VectorCode {
    /// It continues the kernel's table. There, the input for a counter or an accumulator is now its first value.
    pub dfg: Dfg,
    pub lanes: Lanes,
    /// What runs before the loop.
    pub setup: Vec<Value>,
    /// What does one iteration in each lane.
    pub step: Vec<Value>,
    /// What runs after the loop.
    pub finish: Vec<Value>,
    pub carried: Vec<Carried>,
    /// The last value of each accumulator, with its place among the parameters of the header.
    pub totals: Vec<(usize, Value)>,
}

/// A vector that goes from one step to the next.
pub(super) struct Carried {
    pub param: Value,
    pub first: Value,
    pub next: Value,
}

impl VectorCode {
    pub fn of(kernel: &Kernel, lanes: Lanes) -> Result<VectorCode, Miss> {
        let addresses = kernel.inputs.iter().filter(|(_, input)| matches!(input, Input::Address { .. }));
        let mut widener = Widener {
            kernel,
            lanes,
            dfg: kernel.dfg.clone(),
            loc: SourceLoc::NONE,
            fixed_code: Vec::new(),
            varying_code: Vec::new(),
            varying: addresses.map(|&(address, _)| address).collect(),
            carried: Vec::new(),
            vectors: FxHashMap::default(),
            loaded: FxHashMap::default(),
            spread_from: FxHashMap::default(),
            records: FxHashMap::default(),
            previous: FxHashMap::default(),
        };
        widener.make_stores()?;
        let carried = kernel.accumulators.iter().map(|accumulator| widener.accumulate(accumulator));
        let carried = carried.collect::<Result<Vec<Value>, Miss>>()?;
        let step = widener.take_step();
        let totals = kernel.accumulators.iter().zip(carried).map(|(it, last)| (it.index, widener.total(it, last)));
        let totals = totals.collect();
        let Widener { dfg, fixed_code: setup, varying_code: finish, carried, .. } = widener;
        Ok(VectorCode { dfg, lanes, setup, step, finish, carried, totals })
    }
}

/// Makes each vector when it is first needed, which keeps few alive at once.
struct Widener<'k> {
    kernel: &'k Kernel,
    lanes: Lanes,
    dfg: Dfg,
    loc: SourceLoc,
    fixed_code: Vec<Value>,
    varying_code: Vec<Value>,
    /// The values that differ from step to step.
    varying: FxHashSet<Value>,
    carried: Vec<Carried>,
    /// For each value of the kernel, its vector in each view.
    vectors: FxHashMap<Value, [Option<Value>; 3]>,
    /// For each load, its elements side by side.
    loaded: FxHashMap<Value, Value>,
    /// For each vector that was spread, what it was before.
    spread_from: FxHashMap<Value, (Value, Lanes)>,
    /// For each address of records, the pieces in which they were loaded.
    records: FxHashMap<Value, Vec<memory::Piece>>,
    /// For each accumulator, the vector that comes from the step before.
    previous: FxHashMap<Value, Value>,
}

/// The values of the kernel.
impl Widener<'_> {
    fn low(&mut self, value: Value) -> Result<Value, Miss> {
        self.vector(value, View::Low)
    }

    /// The vector of a value. The view says what fills the lanes above a value that is narrower than they are.
    fn vector(&mut self, value: Value, view: View) -> Result<Value, Miss> {
        let inst = &self.kernel.dfg[value];
        let view = if inst.ty.bits() < self.lanes.bits() { view } else { View::Low };
        if let Some(known) = self.vectors.get(&value).and_then(|views| views[view as usize]) {
            return Ok(known);
        }
        let outer = std::mem::replace(&mut self.loc, inst.loc);
        let vector = match (inst.op, view) {
            _ if inst.ty.is_float() && inst.ty.bits() > self.lanes.bits() => return Err(operations::TOO_NARROW),
            (Op::Load, _) => self.load_lanes(value, view),
            (Op::Const, View::Low) => self.splat(value),
            (Op::Param, View::Low) => self.input(value)?,
            (_, View::Low) => self.operation(value)?,
            _ => {
                let low = self.low(value)?;
                self.extend(low, inst.ty, view)
            }
        };
        self.loc = outer;
        self.vectors.entry(value).or_default()[view as usize] = Some(vector);
        Ok(vector)
    }

    /// The vectors of integers of one type, with each whole number in its lane, and how those lanes are to be read.
    fn numbers<const N: usize>(&mut self, values: [Value; N], wanted: View) -> Result<([Value; N], View), Miss> {
        let fit = |extension| values.iter().all(|&value| self.kernel.range(value).fits(self.lanes.ty(), extension));
        let view = match wanted {
            _ if self.dfg.ty(values[0]).bits() <= self.lanes.bits() => wanted,
            View::Signed if fit(Op::SExt) => View::Signed,
            _ if fit(Op::ZExt) => View::Unsigned,
            _ => return Err(operations::TOO_NARROW),
        };
        let mut vectors = values;
        for vector in &mut vectors {
            *vector = self.vector(*vector, view)?;
        }
        Ok((vectors, view))
    }

    fn extend(&mut self, low: Value, ty: Type, view: View) -> Value {
        let (lanes, spare) = (self.lanes, self.lanes.bits() - ty.bits());
        match view {
            View::Signed if ty == Type::Bool => low,
            View::Signed => {
                let raised = self.shift_lanes(Op::VShl, lanes, low, spare);
                self.shift_lanes(Op::VAShr, lanes, raised, spare)
            }
            _ => self.mask_lanes(Op::And, lanes, low, ty.mask()),
        }
    }

    /// The vector of a scalar that is known before the loop.
    fn splat(&mut self, scalar: Value) -> Value {
        let (lanes, ty) = (self.lanes, self.dfg.ty(scalar));
        if let Some(bits) = self.dfg.const_bits(scalar) {
            return self.vector_constant(lanes.splat(if ty == Type::Bool { bits.wrapping_neg() } else { bits }));
        }
        // Poison that the original would not have chosen must not spoil the vector.
        let mut scalar = self.unary(Op::Freeze, scalar);
        if ty == Type::Ptr {
            scalar = self.bitcast(Type::I64, scalar);
        }
        if !ty.is_float() {
            scalar = self.resize(Op::SExt, lanes.ty(), scalar);
        }
        self.on_lanes(Op::Splat, self.lanes_of(scalar), &[scalar])
    }

    /// The lanes that have the type of a number.
    fn lanes_of(&self, value: Value) -> Lanes {
        Lanes::of(self.dfg.ty(value)).expect("it is an integer or a float")
    }
}

/// What goes from one step to the next.
impl Widener<'_> {
    fn input(&mut self, input: Value) -> Result<Value, Miss> {
        match self.kernel.input(input) {
            Input::Invariant(_) => Ok(self.splat(input)),
            Input::Counter { step, .. } => Ok(self.counter(input, step)),
            Input::Accumulator(_) => {
                let (lanes, param) = (self.lanes, self.varying_param());
                self.previous.insert(input, param);
                let mut delays = self.kernel.accumulators.iter().filter(|accumulator| accumulator.combine.is_none());
                let Some(delay) = delays.find(|delay| delay.param == input) else { return Ok(param) };
                let next = self.low(delay.next)?;
                Ok(self.shuffle_lanes(lanes, param, next, |lane| lanes.count() - 1 + lane))
            }
            Input::Address { .. } | Input::Stride { .. } => unreachable!("only accesses use an address"),
        }
    }

    fn counter(&mut self, start: Value, step: i64) -> Value {
        let (lanes, after) = (self.lanes, |iterations: usize| (step as u128).wrapping_mul(iterations as u128));
        let [head_starts, advance] =
            [lanes.build(after), lanes.splat(after(lanes.count()))].map(|bits| self.vector_constant(bits));
        let (start, param) = (self.splat(start), self.varying_param());
        let [first, next] =
            [[start, head_starts], [param, advance]].map(|terms| self.on_lanes(Op::VAdd, lanes, &terms));
        self.carried.push(Carried { param, first, next });
        param
    }

    /// The code of a step, without what turned out not to be needed.
    fn take_step(&mut self) -> Vec<Value> {
        let mut step = std::mem::take(&mut self.varying_code);
        let mut used: FxHashSet<Value> = self.carried.iter().map(|carried| carried.next).collect();
        for &value in step.iter().rev() {
            if used.contains(&value) || self.dfg[value].op == Op::Store {
                used.insert(value);
                used.extend(self.dfg.args(value));
            }
        }
        step.retain(|value| used.contains(value));
        step
    }

    fn varying_param(&mut self) -> Value {
        let param = self.dfg.param(Type::V128);
        self.varying.insert(param);
        param
    }

    /// Gives the vector that carries an accumulator.
    fn accumulate(&mut self, accumulator: &Accumulator) -> Result<Value, Miss> {
        let first = match accumulator.combine {
            Some(op) if joining_at_end(op).is_some() => self.vector_constant(self.lanes.splat((op == Op::VMul).into())),
            _ => self.splat(accumulator.param),
        };
        self.low(accumulator.param)?;
        let param = self.previous[&accumulator.param];
        let next = match self.dfg.ty(accumulator.param).bits() > self.lanes.bits() {
            true => self.wide_sum(accumulator, param)?,
            false => self.low(accumulator.next)?,
        };
        self.carried.push(Carried { param, first, next });
        Ok(param)
    }

    /// A delay ends as its last lane. A reduction combines the upper half of its shares with the lower until one is left.
    fn total(&mut self, accumulator: &Accumulator, mut vector: Value) -> Value {
        let own = self.lanes_of(accumulator.param);
        let lanes = if own.bits() > self.lanes.bits() { own } else { self.lanes };
        let Some(op) = accumulator.combine else {
            return self.extract_lane(own, vector, own.count() - lanes.bytes() / own.bytes());
        };
        for half in (0..lanes.count().ilog2()).rev() {
            let others = self.shuffle_lanes(lanes, vector, vector, |lane| lane ^ 1 << half);
            vector = match op {
                Op::And | Op::Or | Op::Xor => self.binary(op, vector, others),
                _ => self.on_lanes(op, own, &[vector, others]),
            };
        }
        let total = self.extract_lane(own, vector, 0);
        joining_at_end(op).map_or(total, |scalar| self.binary(scalar, total, accumulator.param))
    }
}

/// For a reduction in which the value from before the loop must count only once, the operation that adds it to the total.
/// Coming last, it keeps the loop from waiting for the total of an earlier one, such as that of a block's row above.
fn joining_at_end(combine: Op) -> Option<Op> {
    match combine {
        Op::VAdd => Some(Op::Add),
        Op::VMul => Some(Op::Mul),
        Op::Xor => Some(Op::Xor),
        _ => None,
    }
}

impl Emit for Widener<'_> {
    fn dfg(&self) -> &Dfg {
        &self.dfg
    }

    fn dfg_mut(&mut self) -> &mut Dfg {
        &mut self.dfg
    }

    fn emit(&mut self, inst: Inst) -> Value {
        let value = self.dfg.push(inst.at(self.loc));
        if self.dfg.args(value).iter().any(|operand| self.varying.contains(operand)) {
            self.varying.insert(value);
            self.varying_code.push(value);
        } else {
            self.fixed_code.push(value);
        }
        value
    }
}
