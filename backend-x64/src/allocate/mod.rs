//! Register allocation: a plan for the whole function, then a walk that carries it out.
//!
//! 1. [`liveness`] cuts the life of each value that matters beyond one stretch of code into *spans*, one per block.
//! 2. [`webs`] joins values that would like one register, through block parameters and two-address instructions.
//! 3. [`plan`] gives the webs, hottest first, a *home* register. Where no register is free throughout, [`region`]
//!    finds the cheapest places to leave and re-enter it, by block frequency.
//! 4. [`assign`] walks the blocks in order, tracking what each register holds. It follows the plan where it can,
//!    finds registers for the short-lived values, meets the demands of instructions, and reloads on demand.
//!    Parallel [`moves`] then reconcile the two ends of each edge.
//! 5. [`spills`] decides whether each spilled value is stored once, or wherever it loses its register.
//! 6. [`slots`] lets the webs that are never in memory at the same time share a spill slot.
//!
//! The plan is only advice: the walk is correct with any plan, or none. Its one invariant is that a live value that
//! is in no register is a constant, or is in the spill slot of its web. [`check()`] verifies the result independently.

mod assign;
mod check;
mod liveness;
mod moves;
mod plan;
mod region;
mod slots;
mod spills;
#[cfg(test)]
mod tests;
mod webs;

pub use check::{Fault, check};

use crate::Settings;
use crate::harden::shuffle::permute_registers;
use crate::mir::{Block, Code, Inst, MachineFunction, Reg, RegSet};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::analysis::Groups;

/// A function on real registers, with what [`check()`] needs to compare it with its input.
#[derive(Clone)]
pub struct AllocatedFunction {
    pub(crate) function: MachineFunction,
    /// The code before allocation. Its blocks and edges kept their numbers, but an edge may now pass a new block.
    pub(crate) input: Code,
    /// Why each instruction is there.
    pub(crate) origins: Vec<Origin>,
    /// How many values were beyond the budget of liveness, and so live in memory.
    pub(crate) untraced: usize,
}

impl AllocatedFunction {
    /// The function itself.
    pub fn function(&self) -> &MachineFunction {
        &self.function
    }
}

/// Why an instruction is in the allocator's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It is the input instruction with this index.
    Input(u32),
    /// It copies a register or a spill slot, or is the jump of a new block.
    Copy,
    /// It makes this constant.
    Constant(Reg),
    /// It stores this value, which is losing its register. It goes if the value is stored when it is defined.
    Eviction(Reg),
    /// It stores this parameter as it arrives from outside its web. It goes unless the whole web is kept in memory.
    Arrival(Reg),
}

/// Gives every virtual register a real one at each use.
pub fn allocate(mut function: MachineFunction, settings: &Settings) -> AllocatedFunction {
    let available = available_registers(&function, settings);
    let predecessors = Predecessors::of(&function.code);
    let mut liveness = liveness::Liveness::compute(&function, &predecessors);
    let webs = webs::Webs::build(&function, &mut liveness, settings.optimize);
    let plan = match settings.optimize {
        true => plan::plan(&function, &predecessors, &webs, &mut liveness, available),
        false => plan::Plan::default(),
    };
    let mut assigner = assign::Assigner::new(&function, &predecessors, &liveness, &webs, &plan, available);
    assigner.run();
    let (code, origins, spill_slots) = spills::finish(assigner);
    function.spill_slots = spill_slots;
    let input = std::mem::replace(&mut function.code, code);
    permute_registers(&mut function, available);
    AllocatedFunction { function, input, origins, untraced: liveness.untraced.len() }
}

fn available_registers(function: &MachineFunction, settings: &Settings) -> RegSet {
    // Enough for an instruction with three operands beside the registers that it insists on.
    const FEW: RegSet =
        RegSet::of(&[Reg::RAX, Reg::RCX, Reg::RDX, Reg::RBX, Reg::R8, Reg::xmm(0), Reg::xmm(1), Reg::xmm(9)]);
    let mut available = if settings.few_registers { FEW } else { RegSet::ALL - RegSet::of(&[Reg::RSP, Reg::SCRATCH]) };
    if function.has_frame_pointer {
        available.remove(Reg::RBP);
    }
    available
}

/// Puts each index of `keys` in the group that it names, in order.
fn group_indices(
    groups: usize,
    keys: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone,
) -> Groups<u32> {
    Groups::new(groups, keys.enumerate().map(|(index, key)| (key, index as u32)))
}

/// The indices of the edges that enter each block, in the order of their sources.
struct Predecessors(Groups<u32>);

impl Predecessors {
    fn of(code: &Code) -> Predecessors {
        Predecessors(group_indices(code.blocks.len(), code.edges.iter().map(|edge| edge.to.index())))
    }

    #[inline]
    fn edges(&self, block: Block) -> &[u32] {
        self.0.get(block.index())
    }
}

/// The instructions that the allocator has written so far.
#[derive(Default)]
struct Output {
    insts: Vec<Inst>,
    origins: Vec<Origin>,
}

impl Output {
    #[inline]
    fn push(&mut self, inst: Inst, origin: Origin) {
        self.insts.push(inst);
        self.origins.push(origin);
    }
}
