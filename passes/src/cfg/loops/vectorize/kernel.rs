//! One iteration as straight scalar code, in a table of its own.
//!
//! A kernel holds only what the stores and the next iteration need: no exit tests and no arithmetic of addresses. Branches
//! become selects, and all their arms run.

use super::carried::{self, Accumulator};
use super::legality::Candidate;
use super::streams::{Access, Memory};
use crate::analysis::{Range, Step};
use crate::cfg::loops::{Miss, suits};
use rivus_ir_cfg::{Block, Dfg, Edge, Function, Inst, IntCond, Lanes, Op, Terminator, Type, Value};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Kernel {
    /// Each value comes after its operands.
    pub dfg: Dfg,
    /// What its parameters stand for.
    pub inputs: Vec<(Value, Input)>,
    /// Its loads and stores, in order.
    pub accesses: Vec<Value>,
    pub accumulators: Vec<Accumulator>,
    /// By the number of each value.
    ranges: Vec<Range>,
}

#[derive(Clone, Copy)]
pub(super) enum Input {
    /// A value of the function.
    Invariant(Value),
    /// A parameter of the header that counts.
    Counter { param: Value, step: i64 },
    /// A parameter of the header that does not.
    Accumulator(Value),
    /// The address of a stream, by its place in the candidate. The stride is a value of the kernel.
    Address { stream: usize, stride: Value, record: Option<i32> },
    /// The stride of a stream, where that is not a constant.
    Stride { stream: usize },
}

impl Kernel {
    pub fn of(function: &Function, candidate: &Candidate) -> Result<Kernel, Miss> {
        let mut copier = Copier { function, candidate, kernel: Kernel::default(), copies: FxHashMap::default() };
        let mut accumulators = copier.declare_accumulators()?;
        copier.copy_accesses()?;
        for accumulator in &mut accumulators {
            accumulator.next = copier.choice(candidate.body.header, |_, edge| edge.args[accumulator.index])?;
        }
        let mut kernel = Kernel { accumulators, ..copier.kernel };
        carried::classify(&mut kernel)?;
        suits(!kernel.accumulators.is_empty() || candidate.memory.accesses.iter().any(|access| access.is_store))?;
        Ok(kernel)
    }

    /// The lanes that can hold what it loads, stores and accumulates, from the narrowest. A sum may be wider.
    pub fn possible_lanes(&self) -> impl Iterator<Item = Lanes> {
        let accessed = self.accesses.iter().map(|&access| self.accessed_type(access));
        let is_sum = |it: &Accumulator| it.combine == Some(Op::VAdd) && !self.accesses.is_empty();
        let types = accessed.chain(self.accumulators.iter().filter(|it| !is_sum(it)).map(|it| self.dfg.ty(it.param)));
        let widest = types.map(Type::bytes).max().unwrap_or(1) as usize;
        [1, 2, 4, 8].into_iter().filter(move |&bytes| bytes >= widest).map(Lanes::int)
    }

    pub fn accessed_type(&self, access: Value) -> Type {
        let inst = &self.dfg[access];
        if inst.op == Op::Store { self.dfg.ty(inst.args[1]) } else { inst.ty }
    }

    pub fn input(&self, param: Value) -> Input {
        self.inputs.iter().find(|(known, _)| *known == param).expect("each parameter is an input").1
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.dfg[value].op == Op::Param && matches!(self.input(value), Input::Invariant(_))
    }

    /// What an integer can be.
    pub fn range(&self, value: Value) -> Range {
        self.ranges[value.as_u32() as usize]
    }

    fn add_input(&mut self, ty: Type, input: Input) -> Value {
        let param = self.dfg.param(ty);
        self.inputs.push((param, input));
        self.noted(param)
    }

    fn add_constant(&mut self, ty: Type, bits: u128) -> Value {
        let constant = self.dfg.constant(ty, bits);
        self.noted(constant)
    }

    fn add(&mut self, inst: Inst) -> Value {
        let value = self.dfg.push(inst);
        self.noted(value)
    }

    /// Finds the range of a value that may be new.
    fn noted(&mut self, value: Value) -> Value {
        if self.ranges.len() < self.dfg.len() {
            self.ranges.push(range_of(&self.dfg, value, |operand| self.range(operand)));
        }
        value
    }
}

fn range_of(dfg: &Dfg, value: Value, range: impl Fn(Value) -> Range) -> Range {
    match (dfg.ty(value), dfg.const_bits(value)) {
        (ty, _) if !Range::covers(ty) => Range::full(Type::I64),
        (ty, Some(bits)) => Range::exactly(ty, bits as u64),
        _ => Range::of(dfg, value, range),
    }
}

/// The vector operation that a select is, if it takes the lesser or the greater of two integers.
pub(super) fn extreme(dfg: &Dfg, select: &Inst) -> Option<Op> {
    let [cond, x, y] = select.args;
    let test = Some(&dfg[cond]).filter(|test| test.op == Op::Icmp)?;
    let is_swapped = [[x, y], [y, x]].iter().position(|operands| *operands == test.args[..2])? == 1;
    match if is_swapped { test.int_cond().swapped() } else { test.int_cond() } {
        IntCond::Slt | IntCond::Sle => Some(Op::VSMin),
        IntCond::Sgt | IntCond::Sge => Some(Op::VSMax),
        IntCond::Ult | IntCond::Ule => Some(Op::VUMin),
        IntCond::Ugt | IntCond::Uge => Some(Op::VUMax),
        IntCond::Eq | IntCond::Ne => None,
    }
}

struct Copier<'a> {
    function: &'a Function,
    candidate: &'a Candidate,
    kernel: Kernel,
    /// The kernel's value for each of the function's.
    copies: FxHashMap<Value, Value>,
}

impl Copier<'_> {
    fn declare_accumulators(&mut self) -> Result<Vec<Accumulator>, Miss> {
        let mut accumulators = Vec::new();
        for (index, &original) in self.function.blocks[self.candidate.body.header].params.iter().enumerate() {
            let counts = self.candidate.counters.iter().any(|counter| counter.param == original);
            if !counts && self.candidate.body.defines(original) {
                let param = self.kernel.add_input(self.lane_type(original)?, Input::Accumulator(original));
                self.copies.insert(original, param);
                accumulators.push(Accumulator { index, param, next: param, combine: None });
            }
        }
        Ok(accumulators)
    }

    fn copy_accesses(&mut self) -> Result<(), Miss> {
        let (Memory { streams, accesses }, body) = (&self.candidate.memory, &self.candidate.body);
        let addresses: Vec<Value> = (0..streams.len()).map(|stream| self.declare_address(stream)).collect();
        for access in accesses.iter().filter(|access| body.defines(access.inst)) {
            let mut inst = self.function.dfg[access.inst];
            inst.args[0] = addresses[access.stream];
            inst.set_offset(access.offset);
            if access.is_store {
                inst.args[1] = self.stored_by(access)?;
            } else {
                self.lane_type(access.inst)?;
            }
            let copy = self.kernel.add(inst);
            self.copies.insert(access.inst, copy);
            self.kernel.accesses.push(copy);
        }
        Ok(())
    }

    fn declare_address(&mut self, stream: usize) -> Value {
        let found = &self.candidate.memory.streams[stream];
        let stride = match found.stride {
            Some(stride) => self.kernel.add_constant(Type::I64, (stride as u64).into()),
            None => self.kernel.add_input(Type::I64, Input::Stride { stream }),
        };
        self.kernel.add_input(Type::Ptr, Input::Address { stream, stride, record: found.record })
    }

    fn stored_by(&mut self, store: &Access) -> Result<Value, Miss> {
        let Function { dfg, blocks, .. } = self.function;
        let Some(join) = store.join else { return self.copy(dfg[store.inst].args[1]) };
        self.choice(join, |arm, _| {
            let store = blocks[arm].insts.iter().rfind(|&&inst| dfg[inst].op == Op::Store);
            dfg[*store.expect("each arm ends in a store")].args[1]
        })
    }

    fn copy(&mut self, value: Value) -> Result<Value, Miss> {
        if let Some(&known) = self.copies.get(&value) {
            return Ok(known);
        }
        let (dfg, ty) = (&self.function.dfg, self.lane_type(value)?);
        let copy = if let Some(bits) = dfg.const_bits(value) {
            self.kernel.add_constant(ty, bits)
        } else if !self.candidate.body.defines(value) {
            let param = self.kernel.add_input(ty, Input::Invariant(value));
            self.kernel.ranges[param.as_u32() as usize] = range_of(dfg, value, |operand| Range::full(dfg.ty(operand)));
            param
        } else if dfg[value].op == Op::Param {
            self.copy_param(value)?
        } else {
            let mut inst = dfg[value];
            for operand in &mut inst.args[..inst.op.arity()] {
                *operand = self.copy(*operand)?;
            }
            self.kernel.add(inst)
        };
        self.copies.insert(value, copy);
        Ok(copy)
    }

    fn copy_param(&mut self, param: Value) -> Result<Value, Miss> {
        if let Some(counter) = self.candidate.counters.iter().find(|counter| counter.param == param) {
            let Step::Constant(step) = counter.step else { return Err(Miss::Because("a counter's step is unknown")) };
            let input = Input::Counter { param, step };
            return Ok(self.kernel.add_input(self.function.dfg.ty(param), input));
        }
        let place =
            |&block: &Block| Some((block, self.function.blocks[block].params.iter().position(|&it| it == param)?));
        let (block, index) = self.candidate.body.blocks.iter().find_map(place).expect("the loop defines it");
        self.choice(block, |_, edge| edge.args[index])
    }

    /// A value that depends on the edge by which an iteration reaches `join`, as selects in the shape of the branches.
    fn choice(&mut self, join: Block, value_on: impl Fn(Block, &Edge) -> Value) -> Result<Value, Miss> {
        let (function, body) = (self.function, &self.candidate.body);
        // For each block that leads to the join, what arrives there if the iteration passes that block.
        let mut arriving: FxHashMap<Block, Value> = FxHashMap::default();
        for &block in body.blocks.iter().rev() {
            let mut along = |edge: &Edge| match edge.target == join {
                true => self.copy(value_on(block, edge)).map(Some),
                false => Ok(arriving.get(&edge.target).copied()),
            };
            let value = match &function.blocks[block].terminator {
                Terminator::Branch { cond, edges } => match (along(&edges[0])?, along(&edges[1])?) {
                    (Some(if_true), Some(if_false)) if if_true != if_false => {
                        if self.kernel.dfg.ty(if_true) != self.kernel.dfg.ty(if_false) {
                            return Err(Miss::Because("its arms store different types"));
                        }
                        let operands = [self.copy(*cond)?, if_true, if_false];
                        Some(self.kernel.add(Inst::new(Op::Select, self.kernel.dfg.ty(if_true), &operands)))
                    }
                    (if_true, if_false) => if_true.or(if_false),
                },
                jump => along(&jump.edges()[0])?,
            };
            arriving.extend(value.map(|value| (block, value)));
        }
        Ok(arriving[&body.header])
    }

    fn lane_type(&self, value: Value) -> Result<Type, Miss> {
        let ty = self.function.dfg.ty(value);
        let fits = matches!(ty, Type::Bool | Type::Ptr) || Lanes::of(ty).is_some();
        if fits { Ok(ty) } else { Err(Miss::Because("a type does not fit a lane")) }
    }
}
