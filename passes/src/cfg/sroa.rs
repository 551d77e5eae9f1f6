//! Turns stack slots into SSA values and block parameters.
//!
//! If two blocks store to a slot and jump to one that loads it, they pass their values to a new parameter instead.
//!
//! [`SlotPlan`] says which slots can go. The rest is the construction of Cytron, Ferrante, Rosen, Wegman and Zadeck
//! (1991): a parameter wherever writes of a variable meet, which is their iterated dominance frontier, and then one
//! walk down the dominator tree that gives each read the latest write. Most variables are written before anything reads
//! them, in a block that dominates all the reads, and these need no parameter outside that block's subtree.

use crate::analysis::{Dominance, Flow, Frontiers, kept_control_flow};
use crate::slots::{Access, SlotPlan};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::analysis::{Dominators, FlowGraph, Groups};
use rivus_ir_cfg::{Block, Function, Slot, Substitution, Symbols, Value};
use rivus_pass_manager::{Changed, Context, Pass, PassResult, Remark};
use smallvec::SmallVec;

/// The most entries that a block's frontier may have on average. Only hundreds of nested loops give more.
const FRONTIERS_PER_BLOCK: usize = 100;

/// The pass `sroa` on the CFG.
#[derive(Default)]
pub(crate) struct Sroa {
    plan: SlotPlan,
    substitution: Substitution,
    usages: SecondaryMap<Slot, Usage>,
}

#[derive(Clone, Default)]
struct Usage {
    /// The blocks that write it.
    writers: SmallVec<[Block; 4]>,
    /// A block that dominates every read and writes the variable first, or else the entry.
    /// `None` until a read needs a value from another block.
    scope: PackedOption<Block>,
}

/// The latest variables that a block was found to write, and to need a parameter for.
#[derive(Clone, Copy, Default)]
struct Visit {
    written: PackedOption<Slot>,
    merged: PackedOption<Slot>,
}

impl Pass<Symbols> for Sroa {
    type Form = Function;

    fn run(&mut self, function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
        if function.dfg.slots.is_empty() {
            return Ok(Changed::Nothing);
        }
        let graph = cx.analysis::<Flow>(function);
        self.plan.clear();
        for data in graph.order().iter().map(|&block| &function.blocks[block]) {
            data.insts.iter().for_each(|&inst| self.plan.note_inst(&function.dfg, inst));
            data.terminator.for_each_use(|value| self.plan.note_escape(&function.dfg, value));
        }
        let replaced = self.plan.decide(&mut function.dfg);
        if replaced == 0 {
            return Ok(Changed::Nothing);
        }
        let dominators = cx.analysis::<Dominance>(function);
        let mut frontiers = Frontiers::default();
        if !frontiers.find(&graph, &dominators, FRONTIERS_PER_BLOCK * graph.block_count().max(1000)) {
            cx.remark(Remark::Missed, "the slots stay: loops nest too deeply");
            return Ok(kept_control_flow(self.plan.splits_any()));
        }
        cx.count("slots", replaced);

        self.substitution.clear();
        self.split(function, &graph);
        self.find_usages(function, &dominators);
        let merged = self.add_params(function, &frontiers, &dominators);
        drop(frontiers);
        self.rename(function, &dominators, &merged);
        function.remove_dead_values(&graph);
        Ok(if graph.is_all_reachable() { kept_control_flow(true) } else { Changed::Yes })
    }
}

impl Sroa {
    fn split(&mut self, function: &mut Function, graph: &FlowGraph) {
        if !self.plan.splits_any() {
            return;
        }
        let mut before = Vec::new();
        for &block in graph.order() {
            let insts = &mut function.blocks[block].insts;
            before.append(insts);
            before.drain(..).for_each(|inst| self.plan.split(&mut function.dfg, inst, &mut self.substitution, insts));
        }
    }

    /// Finds the writers and the scope of each variable.
    fn find_usages(&mut self, function: &Function, dominators: &Dominators) {
        self.usages.clear();
        for &block in dominators.preorder() {
            for &inst in &function.blocks[block].insts {
                match self.plan.access(&function.dfg, inst) {
                    Some(Access::Write(slot, _)) if self.usages[slot].writers.last() != Some(&block) => {
                        self.usages[slot].writers.push(block);
                    }
                    Some(Access::Read(slot)) if self.usages[slot].writers.last() != Some(&block) => {
                        let usage = &mut self.usages[slot];
                        let scope = usage.scope.expand().or(usage.writers.first().copied());
                        let scope = scope.filter(|&scope| dominators.dominates(scope, block));
                        usage.scope = scope.unwrap_or(Block::ENTRY).into();
                    }
                    _ => {}
                }
            }
        }
    }

    /// Gives, for each block, the variables that its new parameters stand for.
    fn add_params(&mut self, function: &mut Function, frontiers: &Frontiers, dominators: &Dominators) -> Groups<Slot> {
        let mut visits = vec![Visit::default(); function.blocks.len()];
        let mut params = Vec::new();
        for (slot, usage) in self.usages.iter_mut() {
            let Some(scope) = usage.scope.expand() else { continue };
            usage.writers.iter().for_each(|writer| visits[writer.index()].written = slot.into());
            while let Some(writer) = usage.writers.pop() {
                for &join in frontiers.of(writer) {
                    let visit = &mut visits[join.index()];
                    if visit.merged != slot.into() && join != scope && dominators.dominates(scope, join) {
                        visit.merged = slot.into();
                        params.push((join, slot));
                        if visit.written != slot.into() {
                            usage.writers.push(join);
                        }
                    }
                }
            }
        }
        let merged = Groups::new(function.blocks.len(), params.iter().map(|&(join, slot)| (join.index(), slot)));
        // Made in the order in which later walks meet them, they share cache lines.
        for &block in dominators.preorder() {
            merged.get(block.index()).iter().for_each(|&slot| _ = function.add_param(block, self.plan.type_of(slot)));
        }
        merged
    }

    /// Replaces each read by the latest write, and gives the new parameters their arguments.
    fn rename(&mut self, function: &mut Function, dominators: &Dominators, merged: &Groups<Slot>) {
        let Function { dfg, blocks, .. } = function;
        let mut latest: SecondaryMap<Slot, Value> = SecondaryMap::with_default(Value::NONE);
        latest.resize(dfg.slots.len());
        // What each write hid, and the depth in the tree at which it happened.
        let mut hidden: Vec<(u32, Slot, Value)> = Vec::new();
        for &block in dominators.preorder() {
            let depth = dominators.depth(block);
            while let Some((_, slot, value)) = hidden.pop_if(|(written_at, ..)| *written_at >= depth) {
                latest[slot] = value;
            }
            let data = &mut blocks[block];
            for (&slot, &param) in merged.get(block.index()).iter().rev().zip(data.params.iter().rev()) {
                hidden.push((depth, slot, std::mem::replace(&mut latest[slot], param)));
            }
            data.insts.retain(|&inst| {
                match self.plan.access(dfg, inst) {
                    Some(Access::Read(slot)) => {
                        self.substitution.replace(inst, self.plan.or_undef(latest[slot], slot, dfg))
                    }
                    Some(Access::Write(slot, value)) => {
                        let value = self.substitution.resolve(value);
                        hidden.push((depth, slot, std::mem::replace(&mut latest[slot], value)));
                    }
                    None => {
                        self.substitution.apply(dfg, inst);
                        return true;
                    }
                }
                false
            });
            data.terminator.map_uses(|value| self.substitution.resolve(value));
            for edge in data.terminator.edges_mut() {
                for &slot in merged.get(edge.target.index()) {
                    edge.args.push(self.plan.or_undef(latest[slot], slot, dfg));
                }
            }
        }
    }
}
