//! The stack frame, and the blocks that can run without it.
//!
//! ```text
//! the caller's stack arguments
//! return address
//! saved registers          `rbp` first, if it is the frame pointer
//! padding                  if the prologue aligns the stack
//! canary                   if there is one
//! saved vector registers   in the conventions that keep any
//! slots                    the largest first, but below a canary all buffers first
//! spill slots
//! arguments of calls       <- rsp
//! ```
//!
//! A frame is addressed from `rbp` if it has a frame pointer, and else from `rsp`. If the prologue aligns the stack, only
//! the caller's arguments are reached from `rbp`. A small frame of a function without calls lies in the red zone.

use crate::mir::{Block, BlockData, Edge, Inst, MachineFunction, Op, Operand, Place, Reg, RegSet, Run};
use crate::{Settings, Unsupported};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::SourceLoc;

/// No more than this lies between two places that the stack is known to have.
pub const PAGE: u32 = 4096;
/// The bytes below the stack pointer that no signal handler touches.
const RED_ZONE: u64 = 128;
/// How many copies of the prologue early exits are worth.
const MAX_PROLOGUES: usize = 3;

#[derive(Clone, Default)]
pub struct Frame {
    /// The callee-saved registers that the prologue pushes, apart from the frame pointer.
    pub saved: RegSet,
    /// The vector registers that it saves, and where.
    pub saved_vectors: Vec<(Reg, Operand)>,
    pub has_pointer: bool,
    pub is_realigned: bool,
    /// What the prologue then subtracts from the stack pointer.
    pub size: u32,
    pub outgoing_bytes: u32,
    /// The slot that holds the stack protector's value.
    pub canary: Option<Operand>,
    /// From the stack pointer after the prologue.
    slot_offsets: Vec<i32>,
    spill_offsets: Vec<i32>,
    /// By block.
    pub stages: Vec<Stage>,
}

/// Whether the frame exists in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Before,
    /// The block starts with the prologue.
    Prologue,
    Within,
}

impl Frame {
    /// Lays out the frame of an allocated function, which may get new blocks for the prologue.
    pub fn of(function: &mut MachineFunction, settings: &Settings) -> Result<Frame, Unsupported> {
        let (mut written, mut has_calls) = (RegSet::EMPTY, function.guarded_buffers.is_some());
        let mut is_slot_used = vec![false; function.slots.len()];
        let mut needs_frame = vec![false; function.code.blocks.len()];
        for (block, needs_frame) in function.code.blocks.keys().zip(&mut needs_frame) {
            for inst in function.code.insts(block) {
                written.insert(inst.dst);
                has_calls |= inst.op.is_call();
                if inst.rm.place == Place::Slot {
                    is_slot_used[inst.rm.entity as usize] = true;
                }
                *needs_frame |= inst.op.is_call()
                    || RegSet::CALLEE_SAVED.contains(inst.dst)
                    || matches!(inst.rm.place, Place::Slot | Place::Spill | Place::Outgoing);
            }
        }

        let moves_stack = |inst: &Inst| matches!(inst.op, Op::GrowStack | Op::RestoreStack);
        if function.realigns_stack
            && let Some(inst) = function.code.insts.iter().find(|inst| moves_stack(inst))
        {
            return Err(Unsupported::new("a frame that is both realigned and of a variable size", inst.loc));
        }

        let mut frame = Frame {
            saved: written & RegSet::CALLEE_SAVED | function.also_preserved & RegSet::GENERAL,
            is_realigned: function.realigns_stack,
            has_pointer: function.has_frame_pointer,
            outgoing_bytes: function.outgoing_bytes.next_multiple_of(if function.has_frame_pointer { 16 } else { 8 }),
            ..Frame::default()
        };
        frame.place_slots(function, &is_slot_used, has_calls, settings.max_frame)?;
        frame.stages = vec![Stage::Within; function.code.blocks.len()];
        frame.stages[0] = Stage::Prologue;
        // A prologue that probes or sets a canary needs a free register, which only the entry is sure to have.
        let is_simple = !frame.has_pointer
            && frame.size < PAGE
            && frame.canary.is_none()
            && function.also_preserved == RegSet::EMPTY;
        if settings.optimize && is_simple && frame.depth() > 8 && !needs_frame[0] {
            frame.delay_prologue(function, &needs_frame);
        }
        Ok(frame)
    }

    /// The distance from the stack pointer after the prologue to the caller's stack arguments.
    pub fn depth(&self) -> u32 {
        self.pushed_bytes() + self.size
    }

    /// The size of the return address and the saved registers.
    pub fn pushed_bytes(&self) -> u32 {
        8 * (1 + u32::from(self.has_pointer) + self.saved.len())
    }

    /// The base register and the displacement of a place in the frame, in a block where it exists or does not.
    #[inline]
    pub fn locate(&self, operand: &Operand, exists: bool) -> (Reg, i32) {
        let offset = match operand.place {
            Place::Outgoing => return (Reg::RSP, operand.disp),
            Place::Incoming if !exists => 8,
            Place::Incoming => self.depth() as i32,
            Place::Spill => self.spill_offsets[operand.entity as usize],
            _ => self.slot_offsets[operand.entity as usize],
        }
        .wrapping_add(operand.disp);
        let is_from_pointer = self.has_pointer && (!self.is_realigned || operand.place == Place::Incoming);
        if is_from_pointer { (Reg::RBP, offset.wrapping_sub(self.depth() as i32 - 16)) } else { (Reg::RSP, offset) }
    }

    fn place_slots(
        &mut self,
        function: &MachineFunction,
        is_used: &[bool],
        has_calls: bool,
        limit: u32,
    ) -> Result<(), Unsupported> {
        let mut end = u64::from(self.outgoing_bytes);
        let mut greatest_align = 8;
        let mut place = |size: u32, align: u32| {
            greatest_align = align.max(greatest_align);
            let offset = end.next_multiple_of(align.into());
            end = offset + u64::from(size);
            offset as i32
        };
        self.spill_offsets = function.spill_slots.iter().map(|&size| place(size, size)).collect();
        let mut order: Vec<usize> = (0..is_used.len()).filter(|&slot| is_used[slot]).collect();
        let buffers = function.guarded_buffers.as_deref().unwrap_or_default();
        order.sort_by_key(|&slot| (buffers.get(slot) == Some(&true), function.slots[slot].size));
        self.slot_offsets = vec![0; is_used.len()];
        for slot in order {
            self.slot_offsets[slot] = place(function.slots[slot].size, function.slots[slot].align);
        }
        for reg in (function.also_preserved & RegSet::XMM).iter() {
            self.saved_vectors.push((reg, Operand::at(Place::Slot, self.slot_offsets.len() as u32, 0)));
            self.slot_offsets.push(place(16, 16));
        }
        if function.guarded_buffers.is_some() {
            self.canary = Some(Operand::at(Place::Slot, self.slot_offsets.len() as u32, 0));
            self.slot_offsets.push(place(8, 8));
        }

        let align = if has_calls || self.has_pointer { 16 } else { greatest_align.into() };
        let size = (end + u64::from(self.pushed_bytes())).next_multiple_of(align) - u64::from(self.pushed_bytes());
        if size + u64::from(self.pushed_bytes()) > limit.min(Settings::MAX_FRAME).into() {
            let what = if limit < Settings::MAX_FRAME {
                "a stack frame that is larger than the limit"
            } else {
                "a stack frame of more than a gigabyte"
            };
            return Err(Unsupported::new(what, SourceLoc::NONE));
        } else if size <= RED_ZONE && !has_calls && !self.has_pointer {
            self.slot_offsets.iter_mut().chain(&mut self.spill_offsets).for_each(|offset| *offset -= size as i32);
        } else {
            self.size = size as u32;
        }
        Ok(())
    }

    /// Shrink-wrapping: puts the prologue on the edges that leave the frameless ways from the entry to a return.
    fn delay_prologue(&mut self, function: &mut MachineFunction, needs_frame: &[bool]) {
        let code = &mut function.code;
        let mut unvisited_edges = vec![0u32; code.blocks.len()];
        code.edges.iter().for_each(|edge| unvisited_edges[edge.to.index()] += 1);
        let edges_into = unvisited_edges.clone();
        // The blocks to which every way from the entry does without a frame.
        let mut candidates = vec![Block::ENTRY];
        let mut next = 0;
        while let Some(&block) = candidates.get(next) {
            next += 1;
            for edge in code.edges(block) {
                unvisited_edges[edge.to.index()] -= 1;
                if unvisited_edges[edge.to.index()] == 0 && !needs_frame[edge.to.index()] {
                    candidates.push(edge.to);
                }
            }
        }
        // Of those, only the ones on a way out gain by it.
        let mut stages = vec![Stage::Within; code.blocks.len()];
        for &block in candidates.iter().rev() {
            let leaves = matches!(code.terminator(block).op, Op::Return | Op::TailCall);
            if leaves || code.edges(block).iter().any(|edge| stages[edge.to.index()] == Stage::Before) {
                stages[block.index()] = Stage::Before;
            }
        }

        // A block where such ways end gets the prologue, or a new block before it does if other edges lead there too.
        let is_before = |block: Block| stages[block.index()] == Stage::Before;
        let outgoing =
            candidates.iter().filter(|&&block| is_before(block)).flat_map(|&block| code.blocks[block].edges.range());
        let mut borders: Vec<(Block, usize)> =
            outgoing.map(|edge| (code.edges[edge].to, edge)).filter(|&(to, _)| !is_before(to)).collect();
        borders.sort_unstable();
        let entrances = borders.chunk_by(|a, b| a.0 == b.0);
        if !is_before(Block::ENTRY) || entrances.clone().count() > MAX_PROLOGUES {
            return;
        }
        for edges in entrances {
            let target = edges[0].0;
            if edges.len() as u32 == edges_into[target.index()] {
                stages[target.index()] = Stage::Prologue;
                continue;
            }
            let (new, frequency) =
                (code.blocks.next_key(), edges.iter().map(|&(_, edge)| code.edges[edge].frequency).sum());
            edges.iter().for_each(|&(_, edge)| code.edges[edge].to = new);
            let insts = Run::append(&mut code.insts, [Inst::bare(Op::Jump)]);
            let edges = Run::append(&mut code.edges, [Edge { from: new, to: target, args: Run::default(), frequency }]);
            code.blocks.push(BlockData { insts, edges, frequency, ..BlockData::default() });
            stages.push(Stage::Prologue);
        }
        self.stages = stages;
    }
}
