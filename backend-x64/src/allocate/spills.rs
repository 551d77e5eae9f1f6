//! Decides where spilled values are stored, and puts the code together.
//!
//! The walk wrote a store wherever a value lost its register. It can be cheaper to store the value once, when it is
//! defined. And it can be cheaper still to keep a whole web's slot up to date, since then its parameters need no
//! stores at all.
//!
//! A call that returns twice finds every live value in its slot. By the second return those slots may hold anything,
//! so the call keeps copies in slots of its own, and each return puts them back.

use super::Origin;
use super::assign::{Assigner, Snapshot};
use super::liveness::Span;
use super::moves::between_slots;
use super::slots::number_slots;
use crate::mir::{Block, BlockData, Class, Code, Constraint, Edge, Inst, Op, Operand, Place, Reg, Run};
use cranelift_entity::EntityRef;
use std::cmp::Reverse;

/// One store is less code than several, so it wins even if it runs this much more often.
const SINGLE_STORE_BONUS: f32 = 1.5;

#[derive(Clone, Copy, Default)]
struct Costs {
    /// How often the value is evicted, and in how many places.
    evictions: f32,
    sites: u32,
    /// For a leader, the cost of the best choice for each member, and that of keeping the slot up to date.
    separate: f32,
    together: f32,
    policy: Policy,
}

/// Where a value is stored.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Policy {
    #[default]
    AtEvictions,
    AtDefinition,
    /// A parameter whose arguments are in the slot already, apart from those that arrive from outside its web.
    OnArrival,
}

/// Gives the code, the origin of each instruction, and the size of each spill slot.
pub fn finish(assigner: Assigner) -> (Code, Vec<Origin>, Vec<u32>) {
    let input = &assigner.function.code;
    // There is room for the stores of definitions, the blocks of edges and the copies that layout makes.
    let size = assigner.out.insts.len() * 5 / 4 + 8;
    let mut code = Code { insts: Vec::with_capacity(size), ..Code::default() };
    code.blocks.reserve(input.blocks.len() * 3 / 2);
    code.blocks.extend(input.blocks.values().copied());
    code.edges.reserve(input.edges.len() * 3 / 2);
    code.edges.extend_from_slice(&input.edges);
    let mut writer = Writer {
        costs: choose_policies(&assigner),
        assigner: &assigner,
        code,
        origins: Vec::with_capacity(size),
        touched: Vec::new(),
        slot_names: assigner.function.virtuals.len(),
        sweep: Sweep::default(),
    };
    let mut joins = assigner.joins.iter().peekable();
    for block in input.blocks.keys() {
        writer.write_block(block, joins.next_if(|join| join.0 == block).map(|join| join.1));
    }
    for (index, edge) in input.edges.iter().enumerate() {
        if !assigner.edge_code[index].is_empty() && input.terminator(edge.from).op != Op::Jump {
            writer.split_edge(index, edge);
        }
    }
    let slots = number_slots(&assigner, &mut writer.code, &writer.touched, writer.slot_names);
    (writer.code, writer.origins, slots)
}

fn choose_policies(assigner: &Assigner) -> Vec<Costs> {
    let (code, webs) = (&assigner.function.code, assigner.webs);
    let mut costs = Vec::new();
    let lives = &assigner.liveness.lives;
    let has_evictions = assigner.out.origins.iter().any(|origin| matches!(origin, Origin::Eviction(_)));
    if !has_evictions && assigner.liveness.untraced.is_empty() {
        return costs;
    }
    costs.resize(assigner.function.virtuals.len(), Costs::default());
    let blocks = assigner.block_code.iter().zip(code.blocks.values().map(|block| block.frequency));
    for (run, frequency) in blocks.chain(assigner.edge_code.iter().zip(code.edges.iter().map(|edge| edge.frequency))) {
        for origin in &assigner.out.origins[run.range()] {
            match *origin {
                Origin::Eviction(value) => {
                    costs[value.index()].evictions += frequency;
                    costs[value.index()].sites += 1;
                }
                Origin::Arrival(param) => costs[webs.leader(param).index()].together += frequency,
                _ => {}
            }
        }
    }
    let is_param = |value: usize| {
        let life = &assigner.liveness.lives[value];
        life.start == code.blocks[life.block].insts.start
    };
    for value in Reg::REAL..costs.len() {
        let (own, leader) = (costs[value], webs.leader(Reg::new(value)).index());
        let definitions = code.blocks[assigner.liveness.lives[value].block].frequency;
        let evictions = own.evictions * if own.sites > 1 { SINGLE_STORE_BONUS } else { 1.01 };
        if evictions > definitions {
            costs[value].policy = Policy::AtDefinition;
        }
        costs[leader].separate += evictions.min(definitions);
        costs[leader].together += if is_param(value) { 0.0 } else { definitions };
    }
    for value in Reg::REAL..costs.len() {
        let web = costs[webs.leader(Reg::new(value)).index()];
        if lives[value].is_untraced {
            costs[value].policy = Policy::AtDefinition;
        } else if web.together < web.separate {
            costs[value].policy = if is_param(value) { Policy::OnArrival } else { Policy::AtDefinition };
        }
    }
    costs
}

struct Writer<'a> {
    assigner: &'a Assigner<'a>,
    /// Empty if nothing is evicted.
    costs: Vec<Costs>,
    code: Code,
    origins: Vec<Origin>,
    /// Each instruction that names a spill slot, with the input block in which it runs.
    touched: Vec<(u32, Block)>,
    /// The slot of a web is named by its leader. The names after those belong to calls that return twice.
    slot_names: usize,
    sweep: Sweep,
}

/// Finds the spans that cross each call of a block in one pass, since a block may have thousands of both.
#[derive(Default)]
struct Sweep {
    block: Option<Block>,
    /// Those that have not started, the earliest last.
    waiting: Vec<Span>,
    live: Vec<Span>,
}

impl Sweep {
    /// The spans that cross `at`, which only grows within a block.
    fn advance(&mut self, assigner: &Assigner, block: Block, at: u32) -> &[Span] {
        if self.block.replace(block) != Some(block) {
            let spans = assigner.spans.get(block.index()).iter();
            self.waiting = spans.map(|&span| assigner.liveness.spans[span as usize]).collect();
            self.waiting.sort_by_key(|span| Reverse(span.from));
            self.live.clear();
        }
        let not_started = self.waiting.partition_point(|span| span.from >= at);
        self.live.extend(self.waiting.drain(not_started..));
        self.live.retain(|span| at < span.to);
        &self.live
    }
}

impl Writer<'_> {
    fn write_block(&mut self, block: Block, entry: Option<Snapshot>) {
        let assigner = self.assigner;
        let (data, run) = (&assigner.function.code.blocks[block], assigner.block_code[block.index()]);
        let start = self.code.insts.len();
        if let Some(entry) = entry.filter(|_| !self.costs.is_empty()) {
            for (reg, value) in assigner.snapshots.contents(entry).filter(|&(reg, _)| !entry.saved.contains(reg)) {
                if assigner.liveness.lives[value.index()].start == data.insts.start {
                    self.store_definition(value, reg, block);
                }
            }
        }
        let terminator = Run { start: run.end - 1, ..run };
        self.copy(Run { end: terminator.start, ..run }, block);
        if assigner.out.insts[terminator.start as usize].op == Op::Jump {
            self.copy(assigner.edge_code[data.edges.start as usize], block);
        }
        self.copy(terminator, block);
        self.code.blocks[block].insts = Run::new(start, self.code.insts.len());
    }

    /// Gives the copies of an edge a block of their own, if there are any.
    fn split_edge(&mut self, index: usize, edge: &Edge) {
        let start = self.code.insts.len();
        self.copy(self.assigner.edge_code[index], edge.from);
        if self.code.insts.len() == start {
            return;
        }
        self.push(Inst::bare(Op::Jump), Origin::Copy, edge.from);
        let [from, to] = [edge.from, edge.to].map(|block| self.code.blocks[block]);
        // Inner loops have lower numbers, and an edge that enters or leaves one is outside it.
        let in_loop = from.in_loop.expand().zip(to.in_loop.expand()).map(|(a, b)| a.max(b)).into();
        let new = self.code.blocks.next_key();
        let edges = Run::append(&mut self.code.edges, [Edge { from: new, args: Run::default(), ..*edge }]);
        let insts = Run::new(start, self.code.insts.len());
        self.code.blocks.push(BlockData { insts, edges, frequency: edge.frequency, in_loop, ..BlockData::default() });
        self.code.edges[index].to = new;
    }

    fn policy(&self, value: Reg) -> Policy {
        self.costs.get(value.index()).map_or(Policy::AtEvictions, |costs| costs.policy)
    }

    /// Takes over some output of the walk, with the stores that the policies ask for.
    fn copy(&mut self, run: Run, block: Block) {
        let (function, out) = (self.assigner.function, &self.assigner.out);
        for (&inst, &origin) in out.insts[run.range()].iter().zip(&out.origins[run.range()]) {
            match origin {
                Origin::Eviction(value) if self.policy(value) != Policy::AtEvictions => {}
                Origin::Arrival(param) if self.policy(param) != Policy::OnArrival => {}
                Origin::Input(at) if function.constraint(&inst).is_some_and(Constraint::returns_twice) => {
                    let kept = self.kept_across(at, block);
                    kept.iter().for_each(|&(class, slot, copy)| self.copy_slot(class, slot, copy, block));
                    self.push_input(inst, at, block);
                    kept.iter().for_each(|&(class, slot, copy)| self.copy_slot(class, copy, slot, block));
                }
                Origin::Input(at) if !self.costs.is_empty() => self.push_input(inst, at, block),
                _ => self.push(inst, origin, block),
            }
        }
    }

    /// Writes an input instruction, and the stores of its results.
    #[inline]
    fn push_input(&mut self, inst: Inst, at: u32, block: Block) {
        let function = self.assigner.function;
        self.push(inst, Origin::Input(at), block);
        if inst.dst.is_some() {
            self.store_definition(function.code.insts[at as usize].dst, inst.dst, block);
        }
        for fixed in function.constraint(&inst).map_or(&[][..], |constraint| function.fixed(constraint.defs)) {
            self.store_definition(fixed.value, fixed.reg, block);
        }
    }

    /// For each value that outlives the call at `at`: its class, its slot, and a new slot.
    fn kept_across(&mut self, at: u32, block: Block) -> Vec<(Class, Operand, Operand)> {
        let Assigner { function, liveness, .. } = self.assigner;
        let is_traced = |value: &Reg| !liveness.lives[value.index()].is_untraced;
        let live = self.sweep.advance(self.assigner, block, at).iter().map(|span| span.value).filter(is_traced);
        // Nothing says where an untraced value is live, except that the call's own result is not yet.
        let untraced = liveness.untraced.iter().copied();
        let values = live.chain(untraced.filter(|value| liveness.lives[value.index()].start != at));
        let mut kept = Vec::new();
        for value in values.filter(|&value| !function.is_constant(value)) {
            let copy = Operand::at(Place::Spill, self.slot_names as u32, 0);
            self.slot_names += 1;
            kept.push((function.class(value), self.assigner.slot(value), copy));
        }
        kept
    }

    fn copy_slot(&mut self, class: Class, from: Operand, to: Operand, block: Block) {
        between_slots(class, from, to).into_iter().for_each(|inst| self.push(inst, Origin::Copy, block));
    }

    #[inline]
    fn store_definition(&mut self, value: Reg, reg: Reg, block: Block) {
        if self.policy(value) == Policy::AtDefinition {
            self.push(
                Inst::spill(self.assigner.function.class(value), self.assigner.slot(value), reg),
                Origin::Copy,
                block,
            );
        }
    }

    #[inline]
    fn push(&mut self, inst: Inst, origin: Origin, block: Block) {
        if inst.rm.place == Place::Spill {
            self.touched.push((self.code.insts.len() as u32, block));
        }
        self.code.insts.push(inst);
        self.origins.push(origin);
    }
}
