//! Splits every `i128` into two `i64`s, and every `v256` into two `v128`s.

use super::pair::{Pair, PairBuilder};
use crate::Unsupported;
use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{
    Block, BlockData, Builder, Dfg, Emit, Flags, Function, Inst, Op, Signature, SlotData, Substitution, Terminator,
    Type, Typing, Value, Values,
};
use std::mem::take;
use std::sync::Arc;

/// Splits the wide values of a function whose other operations are legal, and says whether it had any.
pub(super) fn split_wide_values(function: &mut Function) -> Result<bool, Unsupported> {
    let dfg = &function.dfg;
    // A result that nobody reads has no value, and shows only in a signature.
    let is_wide_here = |inst: &Inst| is_wide(inst.ty) || inst.op == Op::Call && returns_wide(dfg.signature(inst));
    if !dfg.values().any(|value| is_wide_here(&dfg[value])) && !returns_wide(&function.signature) {
        return Ok(false);
    }
    function.signature = Arc::new(function.signature.in_halves());
    let graph = FlowGraph::of(function);
    let mut splitter = Splitter {
        builder: PairBuilder(Builder::new(function)),
        halves: SecondaryMap::with_default([Value::NONE; 2]),
        results: SecondaryMap::new(),
        replaced: Substitution::default(),
    };
    // In this order every value is split before its uses are.
    for &block in graph.order() {
        splitter.split_block(block)?;
    }
    for (_, data) in function.blocks.iter_mut().filter(|&(block, _)| !graph.is_reachable(block)) {
        *data = BlockData::default();
    }
    Ok(true)
}

fn is_wide(ty: Type) -> bool {
    ty.half().is_some()
}

fn returns_wide(signature: &Signature) -> bool {
    signature.results.iter().any(|result| is_wide(result.ty))
}

struct Splitter<'f> {
    builder: PairBuilder<'f>,
    halves: SecondaryMap<Value, Pair>,
    /// For each call that was replaced, the results of the new one.
    results: SecondaryMap<Value, Values>,
    /// What stands for each narrow value that was computed from wide ones.
    replaced: Substitution,
}

impl Splitter<'_> {
    fn split_block(&mut self, block: Block) -> Result<(), Unsupported> {
        self.builder.0.block = block;
        let BlockData { params, insts, mut terminator, loc } = take(&mut self.builder.0.function.blocks[block]);
        for param in params {
            let function = &mut *self.builder.0.function;
            match function.dfg.ty(param).half() {
                Some(half) => self.halves[param] = [(); 2].map(|()| function.add_param(block, half)),
                None => function.blocks[block].params.push(param),
            }
        }
        for value in insts {
            self.replaced.apply(self.builder.dfg_mut(), value);
            self.split_inst(value)?;
        }
        self.builder.0.loc = loc;
        terminator.map_uses(|value| self.replaced.resolve(value));
        for edge in terminator.edges_mut() {
            edge.args = self.flatten(&edge.args);
        }
        if let Terminator::Return(values) = &mut terminator {
            *values = self.flatten(values);
        }
        self.builder.0.terminate(terminator);
        Ok(())
    }

    fn split_inst(&mut self, value: Value) -> Result<(), Unsupported> {
        let dfg = self.builder.dfg();
        let inst = dfg[value];
        let reads_wide = dfg.args(value).iter().any(|&arg| is_wide(dfg.ty(arg)));
        let is_wide_call = inst.op == Op::Call && (reads_wide || returns_wide(dfg.signature(&inst)));
        self.builder.0.loc = inst.loc;
        if is_wide_call {
            self.split_call(value, &inst);
        } else if inst.op == Op::Result && !self.results[inst.args[0]].is_empty() {
            self.bind_result(value, inst.args[0], inst.result_index());
        } else if let Some(half) = inst.ty.half() {
            self.halves[value] = self.produce_wide(&inst, half)?;
        } else if inst.op == Op::Store && reads_wide {
            let halves = self.pair(inst.args[1]);
            let places = self.places(&inst, self.dfg().ty(halves[0]));
            for ((address, offset), half) in places.into_iter().zip(halves) {
                self.builder.store(address, offset, half, inst.flags);
            }
        } else if reads_wide {
            let result = self.consume_wide(&inst)?;
            self.replaced.replace(value, result);
        } else {
            let builder = &mut self.builder.0;
            builder.function.blocks[builder.block].insts.push(value);
        }
        Ok(())
    }

    fn split_call(&mut self, call: Value, inst: &Inst) {
        let signature = Arc::new(self.dfg().signature(inst).in_halves());
        let operands = Values::from_slice(self.dfg().args(call));
        let operands = self.flatten(&operands);
        self.results[call] = self.builder.call(&signature, &operands, inst.flags);
        if inst.ty != Type::Void {
            self.bind_result(call, call, 0);
        }
    }

    /// Makes `value` stand for a result of the replaced `call`.
    fn bind_result(&mut self, value: Value, call: Value, index: usize) {
        let earlier = &self.dfg().signature(&self.dfg()[call]).results[..index];
        let position = index + earlier.iter().filter(|result| is_wide(result.ty)).count();
        let results = &self.results[call][position..];
        if is_wide(self.dfg().ty(value)) {
            self.halves[value] = [results[0], results[1]];
        } else {
            self.replaced.replace(value, results[0]);
        }
    }

    fn produce_wide(&mut self, inst: &Inst, half: Type) -> Result<Pair, Unsupported> {
        let [first, second, third] = inst.args;
        Ok(match (inst.op, inst.op.typing()) {
            (Op::ZExt | Op::SExt, _) => self.builder.extend(inst.op, first),
            (Op::Load, _) => {
                self.places(inst, half).map(|(address, offset)| self.builder.load(half, address, offset, inst.flags))
            }
            (Op::Bitcast, _) if is_wide(self.dfg().ty(first)) => self.pair(first),
            (Op::Bitcast, _) => {
                let scratch = self.scratch();
                self.builder.store(scratch, 0, first, Flags::empty());
                [0, 8].map(|offset| self.builder.load(half, scratch, offset, Flags::empty()))
            }
            (Op::Select, _) => {
                let (if_true, if_false) = (self.pair(second), self.pair(third));
                self.builder.select_pair(first, if_true, if_false)
            }
            (op, Typing::Identity) => self.pair(first).map(|half| self.builder.unary(op, half)),
            (op, Typing::IntUnary) => {
                let operand = self.pair(first);
                self.builder.unary_pair(op, operand)
            }
            (op, Typing::IntBinary | Typing::Bitwise) => {
                let (left, right) = (self.pair(first), self.pair(second));
                self.builder.binary_pair(op, left, right)
            }
            _ => return Err(cannot_split(inst)),
        })
    }

    fn consume_wide(&mut self, inst: &Inst) -> Result<Value, Unsupported> {
        let halves = self.pair(inst.args[0]);
        Ok(match inst.op {
            Op::Trunc => self.builder.resize(Op::ZExt, inst.ty, halves[0]),
            Op::Icmp => {
                let right = self.pair(inst.args[1]);
                self.builder.compare(inst.int_cond(), halves, right)
            }
            Op::Bitcast => {
                let scratch = self.scratch();
                self.builder.store(scratch, 0, halves[0], Flags::empty());
                self.builder.store(scratch, 8, halves[1], Flags::empty());
                self.builder.load(inst.ty, scratch, 0, Flags::empty())
            }
            _ => return Err(cannot_split(inst)),
        })
    }

    /// The address and offset of each half of a load or store.
    fn places(&mut self, access: &Inst, half: Type) -> [(Value, i32); 2] {
        let (address, offset, size) = (access.args[0], access.offset(), half.bytes() as i32);
        let high = match offset.checked_add(size) {
            Some(sum) => (address, sum),
            None => (self.builder.ptr_offset(address, size.into()), offset),
        };
        [(address, offset), high]
    }

    fn scratch(&mut self) -> Value {
        let dfg = self.builder.dfg_mut();
        let slot = dfg.slots.push(SlotData { size: 16, align: 16 });
        dfg.slot_addr(slot, 0)
    }

    fn pair(&mut self, value: Value) -> Pair {
        let dfg = self.builder.dfg_mut();
        let half = dfg.ty(value).half().expect("the value is wide");
        match dfg.const_bits(value) {
            Some(bits) => [bits, bits.unbounded_shr(half.bits())].map(|bits| dfg.constant(half, bits)),
            None if dfg[value].op == Op::Undef => [dfg.undef(half); 2],
            None => self.halves[value],
        }
    }

    fn flatten(&mut self, values: &[Value]) -> Values {
        let mut flat = Values::new();
        for &value in values {
            if is_wide(self.dfg().ty(value)) { flat.extend(self.pair(value)) } else { flat.push(value) }
        }
        flat
    }

    fn dfg(&self) -> &Dfg {
        self.builder.dfg()
    }
}

fn cannot_split(inst: &Inst) -> Unsupported {
    Unsupported::new("this operation on a value that needs two registers", inst.loc)
}
