//! Decides whether a frame gets a canary.
//!
//! Slots have no types, so a *buffer* is one that code could write past: its address is used for more than a load or a
//! store within its bounds. An array that the optimiser has turned into values needs no guard.

use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Attributes, Function, Op, Value};

/// The least size of a buffer that [`Attributes::STACK_PROTECT`] guards.
const MIN_BUFFER: u32 = 8;

/// Which slots are buffers, if the frame must be guarded.
pub fn buffers_to_guard(function: &Function, attributes: Attributes) -> Option<Vec<bool>> {
    if !attributes.intersects(Attributes::STACK_PROTECTORS) {
        return None;
    }
    let dfg = &function.dfg;
    let (mut is_buffer, mut has_alloca) = (vec![false; dfg.slots.len()], false);
    let mut expose = |value: Value| {
        if dfg[value].op == Op::SlotAddr {
            is_buffer[dfg[value].slot().index()] = true;
        }
    };
    function.blocks.values().for_each(|block| block.terminator.for_each_use(&mut expose));
    for inst in function.insts().map(|value| &dfg[value]) {
        has_alloca |= inst.op == Op::Alloca;
        let is_in_bounds = matches!(inst.op, Op::Load | Op::Store) && dfg[inst.args[0]].op == Op::SlotAddr && {
            let (address, ty) = (&dfg[inst.args[0]], if inst.op == Op::Load { inst.ty } else { dfg.ty(inst.args[1]) });
            let start = i64::from(address.offset()) + i64::from(inst.offset());
            start >= 0 && start + i64::from(ty.bytes()) <= dfg.slots[address.slot()].size.into()
        };
        dfg.args_of(inst)[usize::from(is_in_bounds)..].iter().copied().for_each(&mut expose);
    }

    let least = if attributes.contains(Attributes::STACK_PROTECT_STRONG) { 0 } else { MIN_BUFFER };
    let has_buffer = dfg.slots.values().zip(&is_buffer).any(|(slot, &is_buffer)| is_buffer && slot.size >= least);
    (has_buffer || has_alloca || attributes.contains(Attributes::STACK_PROTECT_ALL)).then_some(is_buffer)
}
