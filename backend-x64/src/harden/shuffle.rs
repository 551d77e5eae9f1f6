//! Random registers, and a random order of blocks and of constants.

use super::Measures;
use crate::layout::Placed;
use crate::mir::{Block, MachineFunction, Reg, RegSet};
use cranelift_entity::EntityRef;

/// Permutes the registers of an allocated function within the sets that a call treats alike. Those that an instruction
/// insists on stay, so the code keeps its copies and spills.
pub fn permute_registers(function: &mut MachineFunction, available: RegSet) {
    let Some(mut rng) = function.hardening.rng(Measures::REGS) else { return };
    let mut movable = available;
    function.fixed.iter().for_each(|fixed| movable.remove(fixed.reg));
    for inst in function.code.insts.iter().filter(|inst| !inst.op.is_call()) {
        movable -= function.constraint(inst).map_or(RegSet::EMPTY, |constraint| constraint.clobbers);
    }
    let mut renamed: [Reg; Reg::REAL] = std::array::from_fn(Reg::new);
    for set in [RegSet::CALLER_SAVED & RegSet::GENERAL, RegSet::CALLEE_SAVED, RegSet::XMM] {
        let mut order: Vec<Reg> = (set & movable).iter().collect();
        rng.shuffle(&mut order);
        (set & movable).iter().zip(order).for_each(|(old, new)| renamed[old.index()] = new);
    }
    for inst in &mut function.code.insts {
        for reg in [&mut inst.dst, &mut inst.src, &mut inst.rm.base, &mut inst.rm.index] {
            *reg = renamed.get(reg.index()).copied().unwrap_or(*reg);
        }
    }
}

/// Puts blocks in the reverse postorder of a walk that takes successors at random. The entry stays first, and most
/// blocks still follow one that leads to them.
pub fn shuffle_blocks(function: &MachineFunction, order: &mut [Placed]) {
    let Some(mut rng) = function.hardening.rng(Measures::BLOCKS) else { return };
    let code = &function.code;
    // Counts from one, and leaves zero for the blocks that nothing leads to any more.
    let (mut finished, mut count) = (vec![0; code.blocks.len()], 0);
    let mut is_seen = vec![false; code.blocks.len()];
    let mut work = vec![(Block::ENTRY, false)];
    while let Some((block, is_done)) = work.pop() {
        if is_done {
            count += 1;
            finished[block.index()] = count;
        } else if !std::mem::replace(&mut is_seen[block.index()], true) {
            work.push((block, true));
            let first = work.len();
            work.extend(code.edges(block).iter().filter(|edge| !is_seen[edge.to.index()]).map(|edge| (edge.to, false)));
            rng.shuffle(&mut work[first..]);
        }
    }
    order.sort_by_key(|placed| std::cmp::Reverse(finished[placed.block.index()]));
}

/// The indices of the pool's constants, in the order in which they follow the code.
pub fn order_of_constants(function: &MachineFunction) -> Vec<usize> {
    let mut order: Vec<_> = (0..function.pool.len()).collect();
    if let Some(mut rng) = function.hardening.rng(Measures::LAYOUT) {
        rng.shuffle(&mut order);
    }
    order
}
