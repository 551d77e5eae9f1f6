//! Answers "unknown" to each `objectsize` that is left, so that `fold` can remove the checks that depend on it.
//!
//! It belongs after inlining, which is what shows the C library's fortified functions their callers' buffers.

use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Function, Op, Symbols, Type};
use rivus_pass_manager::{Context, PassResult};

/// The pass `settle-sizes`.
pub(crate) fn settle_sizes(function: &mut Function, _: &mut Context<'_, Symbols>) -> PassResult {
    if !function.insts().any(|inst| function.dfg[inst].op == Op::ObjectSize) {
        return Ok(false.into());
    }
    let unknown = function.dfg.int(Type::I64, -1);
    let is_size: Vec<bool> = function.dfg.values().map(|value| function.dfg[value].op == Op::ObjectSize).collect();
    function.map_uses(|value| if is_size[value.index()] { unknown } else { value });
    function.blocks.values_mut().for_each(|block| block.insts.retain(|inst| !is_size[inst.index()]));
    Ok(true.into())
}
