//! What selection needs to know about each value before it starts.

use super::call::abi::{STACK_ALIGN, stack_align};
use crate::mir::{self, Reg};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Dfg, Flags, Function, Op, Passing, Type, Value};
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy)]
pub struct Fact {
    /// Its register, once something has asked for it. An instruction without effects is selected only then.
    pub reg: Reg,
    /// Where it is defined. For a leaf, the block or the loop for which `reg` was made.
    pub block: mir::Block,
    /// Instructions have the same epoch if they are in one block with no write between them.
    pub epoch: u32,
    /// The number of its uses, up to 255.
    pub uses: u8,
    /// Whether it is used as anything but an address or a step towards one.
    pub is_data: bool,
    /// Whether a block other than its own uses it.
    pub is_used_elsewhere: bool,
    /// Whether an edge passes it on.
    pub is_passed: bool,
    /// For a parameter, whether some edge leaves junk in the register above its type's bits.
    pub is_dirty: bool,
    /// For a load, whether its user does it.
    pub is_absorbed: bool,
}

pub struct Facts {
    values: Vec<Fact>,
    /// The epoch of each block's terminator.
    pub final_epochs: Vec<u32>,
    /// Whether a callee might be given an address in the frame.
    pub frame_escapes: bool,
}

impl Facts {
    pub fn gather(function: &Function, graph: &FlowGraph, optimize: bool, out: &mut mir::MachineFunction) -> Facts {
        let dfg = &function.dfg;
        let blank = Fact {
            reg: Reg::NONE,
            block: mir::Block::ENTRY,
            epoch: 0,
            uses: 0,
            is_data: false,
            is_used_elsewhere: false,
            is_passed: false,
            is_dirty: !optimize,
            is_absorbed: false,
        };
        let final_epochs = vec![0; graph.order().len()];
        let mut facts = Facts { values: vec![blank; dfg.len()], final_epochs, frame_escapes: false };
        let mut epoch = 0;
        // Backwards, so that the operands of dead instructions do not count as used.
        for (position, &block) in graph.order().iter().enumerate().rev() {
            let (data, here) = (&function.blocks[block], mir::Block::new(position));
            epoch += 1;
            facts.final_epochs[position] = epoch;
            data.terminator.operands().iter().for_each(|&operand| facts.count_use(operand, here, true));
            for &arg in data.terminator.edges().iter().flat_map(|edge| &edge.args) {
                facts.count_use(arg, here, true);
                facts[arg].is_passed = true;
            }
            for &value in data.insts.iter().rev() {
                let inst = &dfg[value];
                if inst.effects().is_ordered() {
                    // Loads from the segment all fault alike, so they may pass each other.
                    epoch += u32::from(inst.op != Op::SegmentLoad);
                    out.has_frame_pointer |=
                        matches!(inst.op, Op::Alloca | Op::StackSave | Op::StackRestore | Op::FrameAddr);
                    facts.frame_escapes |= inst.op == Op::VaStart || inst.flags.contains(Flags::RETURNS_TWICE);
                } else if facts[value].uses == 0 {
                    continue;
                }
                out.has_frame_pointer |= inst.op == Op::Call && stack_align(dfg.signature(inst)) > STACK_ALIGN;
                facts[value].is_used_elsewhere |= facts[value].block != here;
                (facts[value].block, facts[value].epoch) = (here, epoch);
                let addresses = usize::from(match inst.op {
                    Op::SegmentLoad | Op::SegmentStore => inst.offset() == 0,
                    op => matches!(op, Op::Load | Op::Store | Op::PtrAdd),
                });
                for (index, &arg) in dfg.args_of(inst).iter().enumerate() {
                    facts.count_use(arg, here, index >= addresses);
                }
                facts.frame_escapes |= inst.op == Op::PtrAdd && dfg[inst.args[0]].op == Op::SlotAddr;
            }
            data.params.iter().for_each(|&param| facts[param].block = here);
        }
        facts.frame_escapes |= out.has_frame_pointer;
        if !dfg.slots.is_empty() && !facts.frame_escapes {
            facts.frame_escapes = dfg.values().any(|value| facts[value].is_data && dfg[value].op == Op::SlotAddr);
        }
        if optimize {
            facts.find_dirty_params(function, graph);
        }
        facts
    }

    #[inline]
    fn count_use(&mut self, value: Value, block: mir::Block, as_data: bool) {
        let fact = &mut self[value];
        // Until the definition is reached, `block` is that of the latest use.
        fact.is_used_elsewhere |= fact.uses > 0 && fact.block != block;
        fact.block = block;
        fact.uses = fact.uses.saturating_add(1);
        fact.is_data |= as_data;
    }

    /// Assumes that every parameter is clean, and withdraws that until the edges agree.
    fn find_dirty_params(&mut self, function: &Function, graph: &FlowGraph) {
        const MAX_SWEEPS: usize = 6;
        let dfg = &function.dfg;
        for (&param, abi) in function.params().iter().zip(&function.signature.params) {
            self[param].is_dirty = abi.passing != Passing::ZeroExtend64;
        }
        let edges = graph.order().iter().flat_map(|&block| function.edges(block));
        let params = function.param_table();
        let passings = edges.flat_map(|edge| params.get(edge.target.index()).iter().zip(&edge.args));
        let mut open: Vec<(Value, Value)> =
            passings.filter(|(_, arg)| dfg.ty(**arg).bits() < 64).map(|(&param, &arg)| (param, arg)).collect();
        for _ in 0..MAX_SWEEPS {
            let before = open.len();
            open.retain(|&(param, arg)| {
                self[param].is_dirty |= dfg[arg].op == Op::Undef || !self.is_clean(dfg, arg);
                !self[param].is_dirty
            });
            if open.len() == before {
                return;
            }
        }
        open.iter().for_each(|&(param, _)| self[param].is_dirty = true);
    }

    /// Whether the register of a narrow integer has only zeros above it. Selection keeps the promises made here.
    pub fn is_clean(&self, dfg: &Dfg, value: Value) -> bool {
        self.is_clean_within(dfg, value, 2)
    }

    fn is_clean_within(&self, dfg: &Dfg, value: Value, depth: u32) -> bool {
        let inst = &dfg[value];
        let operand = |index: usize| depth > 0 && self.is_clean_within(dfg, inst.args[index], depth - 1);
        match inst.op {
            Op::Param => !self[value].is_dirty,
            Op::Const | Op::Load | Op::SegmentLoad | Op::ZExt | Op::LShr | Op::Icmp | Op::Fcmp => true,
            Op::Trunc => inst.ty == Type::Bool,
            Op::Undef | Op::Freeze | Op::Opaque | Op::Bitcast => false,
            Op::Call => dfg.signature(inst).results[0].passing == Passing::ZeroExtend64,
            Op::Result | Op::AtomicRmw | Op::Cmpxchg => false,
            // Writing a 32-bit register clears the rest.
            _ if inst.ty == Type::I32 => true,
            Op::And => operand(1) || operand(0),
            Op::Or | Op::Xor => operand(0) && operand(1),
            Op::Select => operand(1) && operand(2),
            _ => false,
        }
    }
}

impl Index<Value> for Facts {
    type Output = Fact;

    #[inline]
    fn index(&self, value: Value) -> &Fact {
        &self.values[value.index()]
    }
}

impl IndexMut<Value> for Facts {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Fact {
        &mut self.values[value.index()]
    }
}
