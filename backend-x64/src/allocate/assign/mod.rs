//! The walk that gives each operand a real register.
//!
//! It visits each block once, in reverse postorder, and knows at each point what the [`registers`] hold. For one
//! instruction it loads the operands that are missing, or reads them from memory; frees the registers of those that
//! die; and [chooses](choose) one for the result.

mod choose;
mod constrained;
mod edges;
mod registers;

pub use registers::Snapshot;

use super::liveness::{Home, Life, Liveness};
use super::moves::ParallelMoves;
use super::plan::Plan;
use super::webs::Webs;
use super::{Origin, Output, Predecessors, group_indices};
use crate::mir::{Alu, Block, Inst, MachineFunction, Op, Operand, Place, Reg, RegSet, Run};
use cranelift_entity::EntityRef;
use registers::{Registers, Snapshots};
use rivus_ir_cfg::analysis::Groups;

/// The state of a value in the current block.
#[derive(Clone, Copy)]
struct Var {
    /// Where it is, or [`Reg::NONE`].
    reg: Reg,
    /// Where it dies, or the end of the block.
    end: u32,
    /// The last instruction of the block that reads it.
    last_use: u32,
    /// The register that an instruction will want it in, or [`Reg::NONE`].
    hint: Reg,
    home: Home,
}

/// The [`mark`]s of the last joins to which some edge brings a value in a register, and brings it not yet stored.
#[derive(Clone, Copy, Default)]
struct Arrived {
    in_register: u32,
    unsaved: u32,
}

/// Names a block in a table whose entries start as zero and are never cleared.
#[inline]
fn mark(block: Block) -> u32 {
    block.as_u32() + 1
}

/// The state of the walk. What is public is its outcome, from which [`spills`](super::spills) makes the code.
pub struct Assigner<'a> {
    pub function: &'a MachineFunction,
    predecessors: &'a Predecessors,
    pub liveness: &'a Liveness,
    pub webs: &'a Webs,
    plan: &'a Plan,
    /// The spans of each block.
    pub spans: Groups<u32>,
    available: RegSet,
    /// The registers that cost nothing more to use.
    opened: RegSet,
    vars: Vec<Var>,
    /// For each value, the [`mark`] of the last block on entry to which it was found live. This and the next are
    /// apart from `vars`, since they are also asked about the values of distant blocks.
    live_in: Vec<u32>,
    arrived: Vec<Arrived>,
    registers: Registers,
    pub snapshots: Snapshots,
    /// The registers at the end of each block so far.
    exits: Vec<Snapshot>,
    /// The blocks whose edges need resolving, with the registers at their start.
    pub joins: Vec<(Block, Snapshot)>,
    moves: ParallelMoves,
    pub out: Output,
    /// The output of each block so far.
    pub block_code: Vec<Run>,
    /// The copies that each edge needs.
    pub edge_code: Vec<Run>,
    /// The end of the current block.
    block_end: u32,
    /// Whether the current block should leave callee-saved registers alone.
    is_early: bool,
}

impl<'a> Assigner<'a> {
    pub fn new(
        function: &'a MachineFunction,
        predecessors: &'a Predecessors,
        liveness: &'a Liveness,
        webs: &'a Webs,
        plan: &'a Plan,
        available: RegSet,
    ) -> Assigner<'a> {
        let var =
            |life: &Life| Var { reg: Reg::NONE, end: life.end, last_use: life.end, hint: life.hint, home: Home::NONE };
        let mut vars: Vec<Var> = liveness.lives.iter().map(var).collect();
        // What a result wants, so does the operand whose register it will take.
        for inst in function.code.insts.iter().rev().filter(|inst| inst.op.is_two_address()) {
            if vars[inst.src.index()].hint.is_none() {
                vars[inst.src.index()].hint = vars[inst.dst.index()].hint;
            }
        }
        let (blocks, size) = (function.code.blocks.len(), function.code.insts.len() * 5 / 4);
        Assigner {
            function,
            predecessors,
            liveness,
            webs,
            plan,
            spans: group_indices(blocks, liveness.spans.iter().map(|span| span.block.index())),
            available,
            opened: plan.opened | (available - RegSet::CALLEE_SAVED),
            live_in: vec![0; vars.len()],
            arrived: vec![Arrived::default(); vars.len()],
            vars,
            snapshots: Snapshots::default(),
            registers: Registers::EMPTY,
            exits: Vec::with_capacity(blocks),
            joins: Vec::new(),
            moves: ParallelMoves::default(),
            out: Output { insts: Vec::with_capacity(size), origins: Vec::with_capacity(size) },
            block_code: Vec::with_capacity(blocks),
            edge_code: vec![Run::default(); function.code.edges.len()],
            block_end: 0,
            is_early: false,
        }
    }

    /// Walks the blocks, and then writes the moves of the edges.
    pub fn run(&mut self) {
        self.function.code.blocks.keys().for_each(|block| self.assign_block(block));
        self.resolve_edges();
        // The code is about to be there three times, which is the peak of the backend's memory.
        (self.vars, self.live_in, self.arrived) = Default::default();
    }

    fn assign_block(&mut self, block: Block) {
        let (data, insts) = (&self.function.code.blocks[block], self.function.code.insts(block));
        let start = self.out.insts.len();
        (self.block_end, self.is_early) = (data.insts.end, data.early);
        self.enter(block);
        // Values go home before a branch, rather than on each of its edges, but not between it and its comparison.
        let departure = data.insts.end - 1 - u32::from(insts[insts.len() - 2].op.is_comparison());
        // The unwinder would skip whatever follows a call.
        let goes_home = data.edges.len() > 1 && !data.early && insts[insts.len() - 1].op != Op::Landing;
        for (at, inst) in (data.insts.start..).zip(insts).skip(1) {
            if at == departure && goes_home {
                self.go_home(at);
            }
            match self.function.constraint(inst) {
                Some(constraint) => self.assign_constrained(at, inst, constraint),
                None => self.assign(at, *inst, RegSet::EMPTY),
            }
        }
        self.block_code.push(Run::new(start, self.out.insts.len()));
        self.exits.push(self.snapshots.take(&self.registers));
        self.registers.occupied.iter().for_each(|reg| self.release(reg));
    }

    /// Moves each value that outlives the block to the register that the plan has for it.
    fn go_home(&mut self, at: u32) {
        for reg in self.registers.occupied.iter() {
            let value = self.registers.holder(reg);
            let var = self.vars[value.index()];
            let is_astray = var.reg == reg && var.home.at_end && var.home.reg() != reg && var.end == self.block_end;
            if is_astray && self.vacate(var.home.reg(), at, RegSet::EMPTY) {
                self.transfer(reg, var.home.reg());
            }
        }
    }

    /// Assigns the operands of an instruction, keeping them out of `reserved`, and writes it.
    #[inline]
    fn assign(&mut self, at: u32, mut inst: Inst, reserved: RegSet) {
        if let Some(commuted) = inst.commuted().filter(|_| self.should_commute(at, &inst)) {
            inst = commuted;
        }
        let values = inst.reads();
        let mut regs = values.map(|value| if value.is_some() { self.vars[value.index()].reg } else { Reg::NONE });
        let mut locked = regs.iter().fold(reserved, |locked, &reg| locked | RegSet::only(reg));
        let mut reload_into_result = false;
        for (index, value) in values.into_iter().enumerate().rev() {
            if value.is_none() || regs[index].is_some() {
                continue;
            }
            let is_only_mention = values.iter().filter(|&&other| other == value).count() == 1;
            if index == 1
                && is_only_mention
                && let Some(memory) = self.foldable(at, &inst, locked)
            {
                inst.rm = memory;
            } else if index == 0 && is_only_mention && inst.op.is_two_address() && !self.is_worth_copying(value, at) {
                reload_into_result = true;
            } else {
                regs[index] = self.load(value, at, locked);
                locked.insert(regs[index]);
            }
        }

        for (value, reg) in values.into_iter().zip(regs) {
            if reg.is_some() && self.vars[value.index()].end == at {
                self.release(reg);
            }
        }
        let [mut src, base, index] = regs;
        (inst.rm.base, inst.rm.index) = (base, index);
        let result = inst.dst;
        if result.is_some() {
            let (barred, tied) = self.ties_of_result(&inst, src, reload_into_result);
            inst.dst = self.choose(result, at, reserved | barred, locked, tied);
            if reload_into_result {
                src = inst.dst;
                self.write_reload(values[0], src);
            }
            self.define(result, inst.dst, at);
        }
        inst.src = src;
        if inst.dst.is_some() && inst.dst == base && inst.op.is_two_address() && src != base {
            inst = inst.commuted().expect("only a commutative result may take the second operand's register");
        }
        self.out.push(inst, Origin::Input(at));
    }

    /// The registers that the result of an instruction must not take, and those that would save it a copy. `rm` has its
    /// real registers by now, and so has the first operand in `src`, unless it is to be reloaded into the result.
    #[inline]
    fn ties_of_result(&self, inst: &Inst, src: Reg, reload_into_result: bool) -> (RegSet, RegSet) {
        if !inst.op.is_two_address() {
            return (RegSet::EMPTY, RegSet::EMPTY);
        }
        let (mut barred, mut tied) = (RegSet::EMPTY, RegSet::only(src));
        if inst.op.commuted().is_some() && inst.rm.is_reg() && !reload_into_result {
            tied.insert(inst.rm.base);
        } else {
            // The copy in front of the instruction must not destroy another operand.
            barred = (RegSet::only(inst.rm.base) | RegSet::only(inst.rm.index)) - tied;
        }
        // A `lea` needs no copy.
        if matches!(inst.op, Op::AluImm(Alu::Add)) || (inst.op == Op::Alu(Alu::Add) && inst.rm.is_reg()) {
            tied |= RegSet::only(self.vars[inst.dst.index()].hint);
        }
        (barred, tied)
    }

    /// Puts an operand that is in memory second, where it need not be loaded.
    #[inline]
    fn should_commute(&self, at: u32, inst: &Inst) -> bool {
        let (first, second) = (&self.vars[inst.src.index()], &self.vars[inst.rm.base.index()]);
        first.reg.is_none()
            && second.reg.is_some()
            && (inst.dst.is_none() || second.end == at || self.is_worth_keeping(inst.src, at))
    }

    /// Whether a value should be in a register after the instruction at `at`.
    #[inline]
    fn is_worth_keeping(&self, value: Reg, at: u32) -> bool {
        let var = &self.vars[value.index()];
        var.last_use > at || (var.home.at_end && var.end > at)
    }

    /// Whether it is better to load a value and copy it than to load it where it will be overwritten.
    fn is_worth_copying(&self, value: Reg, at: u32) -> bool {
        self.is_worth_keeping(value, at) && self.function.recipe(value).is_none_or(|recipe| recipe.op != Op::MovImm)
    }

    /// The memory that can stand for the register `rm`, if that is better than loading it.
    fn foldable(&self, at: u32, inst: &Inst, locked: RegSet) -> Option<Operand> {
        let (value, class) = (inst.rm.base, self.function.class(inst.rm.base));
        let has_room = !(self.opened & (class.bank() - self.registers.occupied - locked)).is_empty();
        if !inst.rm.is_reg() || !inst.can_read_slot(class) || (has_room && self.is_worth_keeping(value, at)) {
            return None;
        }
        match self.function.recipe(value) {
            Some(recipe) => (recipe.rm.place == Place::Pool).then_some(recipe.rm),
            None => Some(self.slot(value)),
        }
    }

    /// Brings a value into a register other than the `locked` ones.
    fn load(&mut self, value: Reg, at: u32, locked: RegSet) -> Reg {
        if self.vars[value.index()].reg.is_none() {
            let reg = self.choose(value, at - 1, locked, locked, RegSet::EMPTY);
            self.write_reload(value, reg);
            self.occupy(reg, value, true);
            self.opened.insert(reg);
        }
        self.vars[value.index()].reg
    }

    fn write_reload(&mut self, value: Reg, reg: Reg) {
        match self.function.recipe(value) {
            Some(recipe) => self.out.push(recipe.dst(reg), Origin::Constant(value)),
            None => self.out.push(Inst::copy(self.function.class(value), reg, self.slot(value)), Origin::Copy),
        }
    }

    /// Writes the pending moves. Nothing but them may change the `live` registers.
    fn flush_moves(&mut self, live: RegSet) {
        self.moves.write(self.function, (self.available & RegSet::CALLER_SAVED) - live, &mut self.out);
    }

    /// Where a move finds a value that is in `reg`, which may be absent.
    #[inline]
    fn source(&self, value: Reg, reg: Reg) -> Reg {
        if reg.is_some() { reg } else { self.webs.leader(value) }
    }

    /// Until [`slots`](super::slots) numbers them, a slot goes by the leader of its web.
    #[inline]
    pub fn slot(&self, value: Reg) -> Operand {
        Operand::at(Place::Spill, self.webs.leader(value).index() as u32, 0)
    }

    #[inline]
    fn define(&mut self, value: Reg, reg: Reg, at: u32) {
        self.opened |= RegSet::only(reg) & self.available;
        if self.vars[value.index()].end > at {
            self.occupy(reg, value, false);
        }
    }

    #[inline]
    fn occupy(&mut self, reg: Reg, value: Reg, is_saved: bool) {
        self.registers.fill(reg, value, is_saved);
        self.vars[value.index()].reg = reg;
    }

    /// Frees a register. An instruction that names a dying value twice does this twice.
    #[inline]
    fn release(&mut self, reg: Reg) {
        self.vars[self.registers.holder(reg).index()].reg = Reg::NONE;
        self.registers.clear(reg);
    }

    fn transfer(&mut self, from: Reg, to: Reg) {
        let (value, is_saved) = (self.registers.holder(from), self.registers.saved.contains(from));
        self.out.push(Inst::copy(self.function.class(value), to, from), Origin::Copy);
        self.release(from);
        self.occupy(to, value, is_saved);
    }

    fn evict(&mut self, reg: Reg) {
        if !self.registers.saved.contains(reg) {
            self.write_store(Origin::Eviction, self.registers.holder(reg), reg);
        }
        self.release(reg);
    }

    fn write_store(&mut self, origin: fn(Reg) -> Origin, value: Reg, reg: Reg) {
        self.out.push(Inst::spill(self.function.class(value), self.slot(value), reg), origin(value));
    }
}
