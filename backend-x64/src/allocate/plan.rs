//! Chooses a home register for each web, from the most valuable down.
//!
//! There are only 32 registers, so one word says which are taken in a gap, and one for each block sums them up. A web
//! takes the register whose conflicts cost least. If there are any, [`region`](super::region) says which spans to
//! give up; those that still have uses get another turn with another register.
//!
//! Two things are held back. Local values get no home, but room is left for them. And a web does not carry its
//! register through a loop that does not use it, if the webs which that loop does use are going to need it.

use super::liveness::{Home, Liveness, Span};
use super::region::{Conflict, Region};
use super::webs::Webs;
use super::{Groups, Predecessors};
use crate::mir::{Block, MachineFunction, Op, Reg, RegSet, Run};
use cranelift_entity::EntityRef;
use std::collections::BinaryHeap;

/// Costs are in units of one reload. This is the cost of a copy between registers.
const COPY_COST: f32 = 0.3;
/// The cost of saving and restoring a callee-saved register.
const SAVE_COST: f32 = 1.5;
/// The cost of making a constant again.
pub const CONSTANT_COST: f32 = 0.4;
/// How many registers a web may try.
const MAX_TURNS: u32 = 3;

/// Caller-saved registers come first, and of those the ones that local values and instructions want least.
const PREFERENCE: [u8; 15] = [6, 7, 2, 8, 9, 1, 10, 11, 0, 3, 5, 14, 15, 12, 13];

#[derive(Clone, Copy, Default)]
struct Gap {
    taken: RegSet,
    /// What the instruction before it overwrites or insists on.
    clobbered: RegSet,
    /// How many more general and vector registers may be given away.
    room: [i8; 2],
}

#[derive(Clone, Copy, Default)]
struct Summary {
    /// The registers that are taken or clobbered anywhere in the block.
    busy: RegSet,
    /// The least room of its gaps.
    room: [i8; 2],
    /// How many webs without a home yet are live on entry and are used in the block's loop.
    waiting: [u16; 2],
}

/// The registers that homes take. Without planning it is empty.
#[derive(Default)]
pub struct Plan {
    gaps: Vec<Gap>,
    /// The registers that cost nothing more to use.
    pub opened: RegSet,
}

impl Plan {
    /// Those of `regs` that stay free for longest from the gap `from` on, and whether they last until `to`.
    #[inline]
    pub fn longest_free(&self, mut regs: RegSet, from: u32, to: u32) -> (RegSet, bool) {
        const MAX_LOOKAHEAD: usize = 64;
        let gaps = self.gaps.get(from as usize..to as usize).unwrap_or_default();
        for (offset, gap) in gaps.iter().take(MAX_LOOKAHEAD).enumerate() {
            let left = regs - gap.taken - if offset == 0 { RegSet::EMPTY } else { gap.clobbered };
            if left.is_empty() {
                return (regs, false);
            }
            regs = left;
        }
        (regs, true)
    }
}

struct Planner<'a> {
    function: &'a MachineFunction,
    liveness: &'a mut Liveness,
    available: RegSet,
    /// The registers that cost nothing more to use.
    opened: RegSet,
    gaps: Vec<Gap>,
    blocks: Vec<Summary>,
    /// For each loop, the last turn in which it was found to use the web.
    used_in_turn: Vec<u32>,
    turn: u32,
    /// The spans of the current web that have no home, and the registers that each cannot have throughout.
    open: Vec<(u32, RegSet)>,
}

/// Fills in the home of each span, and says which registers that takes.
pub fn plan(
    function: &MachineFunction,
    predecessors: &Predecessors,
    webs: &Webs,
    liveness: &mut Liveness,
    available: RegSet,
) -> Plan {
    let values = function.virtuals.len();
    let members = Groups::new(values, (0..values).map(|value| webs.leader(Reg::new(value)).index()));
    let mut planner = Planner {
        function,
        liveness,
        available,
        opened: available - RegSet::CALLEE_SAVED,
        gaps: Vec::new(),
        blocks: Vec::new(),
        used_in_turn: vec![0; function.loops.len()],
        turn: 0,
        open: Vec::new(),
    };
    planner.reserve_for_locals();

    let mut queue = BinaryHeap::new();
    for web in Reg::REAL..values {
        if !planner.liveness.lives[web].spans.is_empty() && !members.get(web).is_empty() {
            let worth = planner.gather(members.get(web));
            planner.count_waiting(Reg::new(web), 1);
            queue.push((worth.priority().to_bits(), std::cmp::Reverse(web), 1));
        }
    }

    let mut region = Region::new(function, predecessors, webs);
    while let Some((_, std::cmp::Reverse(web), turns)) = queue.pop() {
        let worth = planner.gather(members.get(web));
        if turns == 1 {
            planner.count_waiting(Reg::new(web), -1);
        }
        if planner.place(members.get(web), &worth, &mut region) && turns < MAX_TURNS {
            let rest = planner.gather(members.get(web));
            if rest.uses > 0.0 {
                queue.push((rest.priority().to_bits(), std::cmp::Reverse(web), turns + 1));
            }
        }
    }
    Plan { gaps: planner.gaps, opened: planner.opened }
}

/// What it is worth to keep some spans in a register.
#[derive(Default)]
struct Worth {
    /// The cost of reading them from memory.
    uses: f32,
    /// The cost of storing them after each definition.
    defs: f32,
    /// The number of gaps that they cover, each weighted by its frequency.
    area: f32,
    hottest: f32,
}

impl Worth {
    fn total(&self) -> f32 {
        self.uses + self.defs
    }

    /// Of two webs that save as much, the shorter leaves more for others.
    fn priority(&self) -> f32 {
        self.total() / (self.area / self.hottest + 16.0).sqrt()
    }
}

impl Planner<'_> {
    fn reserve_for_locals(&mut self) {
        let function = self.function;
        let mut changes = vec![[0i32; 2]; function.code.insts.len() + 1];
        for (life, data) in self.liveness.lives.iter().zip(&function.virtuals) {
            if life.spans.is_empty() && life.start < life.end {
                let start = if data.recipe.is_some() { life.end - 1 } else { life.start };
                changes[start as usize][usize::from(data.class.is_xmm())] += 1;
                changes[life.end as usize][usize::from(data.class.is_xmm())] -= 1;
            }
        }
        let limits = [RegSet::GENERAL, RegSet::XMM].map(|bank| (self.available & bank).len() as i32);
        let mut locals = [0; 2];
        self.gaps.reserve(function.code.insts.len());
        for block in function.code.blocks.values() {
            let mut summary = Summary { room: [i8::MAX; 2], ..Summary::default() };
            for (inst, change) in function.code.insts[block.insts.range()].iter().zip(&changes[block.insts.range()]) {
                let mut gap = Gap::default();
                if let Some(constraint) = function.constraint(inst).filter(|_| inst.op != Op::Return) {
                    gap.clobbered = constraint.clobbers;
                    function.fixed(constraint.uses).iter().for_each(|fixed| gap.clobbered.insert(fixed.reg));
                }
                for bank in 0..2 {
                    locals[bank] += change[bank];
                    // One register always stays free, for reloads.
                    gap.room[bank] = (limits[bank] - locals[bank].max(1)).max(0) as i8;
                    summary.room[bank] = summary.room[bank].min(gap.room[bank]);
                }
                summary.busy |= gap.clobbered;
                self.gaps.push(gap);
            }
            self.blocks.push(summary);
        }
    }

    /// Starts a turn: lists the spans of a web that have no home, and marks the loops that use them.
    fn gather(&mut self, members: &[u32]) -> Worth {
        self.turn += 1;
        self.open.clear();
        let mut worth = Worth { hottest: f32::MIN_POSITIVE, ..Worth::default() };
        for &member in members {
            let life = &self.liveness.lives[member as usize];
            for (index, span) in (life.spans.start..).zip(&self.liveness.spans[life.spans.range()]) {
                if span.home.reg().is_some() {
                    continue;
                }
                self.open.push((index, RegSet::EMPTY));
                let Some(uses) = self.liveness.uses(span) else { continue };
                let block = &self.function.code.blocks[span.block];
                worth.uses += uses.count as f32 * block.frequency;
                if span.from == life.start && span.from != block.insts.start {
                    worth.defs += block.frequency;
                }
                // An argument that joined no web is copied; the copies within a web vanish.
                if members.len() == 1 {
                    worth.uses += uses.passed;
                }
                if uses.count > 0 {
                    worth.hottest = worth.hottest.max(block.frequency);
                    let mut around = block.in_loop;
                    while let Some(outer) =
                        around.expand().filter(|outer| self.used_in_turn[outer.index()] != self.turn)
                    {
                        self.used_in_turn[outer.index()] = self.turn;
                        around = self.function.loops[outer].parent;
                    }
                }
            }
        }
        for &(index, _) in &self.open {
            let span = &self.liveness.spans[index as usize];
            worth.area +=
                (span.to - span.from) as f32 * self.function.code.blocks[span.block].frequency.min(worth.hottest);
        }
        if self.function.is_constant(Reg::new(members[0] as usize)) {
            worth.uses *= CONSTANT_COST;
        }
        worth
    }

    /// Whether a block is in a loop that does not use the current web.
    #[inline]
    fn is_passed_through(&self, block: Block) -> bool {
        self.function.code.blocks[block]
            .in_loop
            .expand()
            .is_some_and(|inner| self.used_in_turn[inner.index()] != self.turn)
    }

    fn count_waiting(&mut self, web: Reg, change: i16) {
        if self.function.loops.is_empty() || self.function.is_constant(web) {
            return;
        }
        let bank = usize::from(self.function.class(web).is_xmm());
        for &(index, _) in &self.open {
            let span = &self.liveness.spans[index as usize];
            if span.is_live_in(self.function) && !self.is_passed_through(span.block) {
                let waiting = &mut self.blocks[span.block.index()].waiting[bank];
                *waiting = waiting.wrapping_add_signed(change);
            }
        }
    }

    /// The registers that cannot hold a span in one of its gaps.
    #[inline]
    fn barred_in_gap(&self, span: &Span, gap: u32, bank: usize) -> RegSet {
        let Gap { taken, clobbered, room } = self.gaps[gap as usize];
        match room[bank] {
            ..=0 => RegSet::ALL,
            _ if gap == span.from => taken,
            _ => taken | clobbered,
        }
    }

    /// Whether a span would take a register that its loop has a better use for.
    #[inline]
    fn is_in_the_way(&self, span: &Span, candidates: RegSet, bank: usize) -> bool {
        let Summary { busy, room, waiting } = self.blocks[span.block.index()];
        waiting[bank] > 0
            && self.is_passed_through(span.block)
            && i32::from(waiting[bank]) >= i32::from(room[bank]).min((candidates - busy).len() as i32)
    }

    /// Gives the open spans a home. Says whether that helped some of them but not all.
    fn place(&mut self, members: &[u32], worth: &Worth, region: &mut Region) -> bool {
        let class = self.function.class(Reg::new(members[0] as usize));
        let (candidates, bank) = (self.available & class.bank(), usize::from(class.is_xmm()));
        let mut costs = [0.0f32; Reg::REAL];
        let mut contested = RegSet::EMPTY;
        for at in 0..self.open.len() {
            let span = &self.liveness.spans[self.open[at].0 as usize];
            let (block, summary) = (&self.function.code.blocks[span.block], &self.blocks[span.block.index()]);
            let barred = if self.is_in_the_way(span, candidates, bank) {
                RegSet::ALL
            } else if (Run { start: span.from, end: span.to }) == block.insts {
                if summary.room[bank] <= 0 { RegSet::ALL } else { summary.busy }
            } else {
                (span.from..span.to).fold(RegSet::EMPTY, |barred, gap| barred | self.barred_in_gap(span, gap, bank))
            } & candidates;
            self.open[at].1 = barred;
            contested |= barred;
            // A web can step around a loop that does not use it.
            let frequency = match block.in_loop.expand() {
                Some(inner) if self.is_passed_through(span.block) => {
                    let data = &self.function.loops[inner];
                    block.frequency.min(data.entries / data.size as f32)
                }
                _ => block.frequency,
            };
            add_to_each(&mut costs[16 * bank..][..16], barred, bank, frequency);
        }

        let reg = self.cheapest(members, worth, candidates, &mut costs);
        if !contested.contains(reg) {
            for at in 0..self.open.len() {
                let index = self.open[at].0 as usize;
                let Span { from, to, .. } = self.liveness.spans[index];
                self.liveness.spans[index].home = Home::new(reg, true, true);
                self.claim(self.liveness.spans[index].block, from, to, reg);
            }
            return false;
        }

        region.start(members);
        for &(index, barred) in &self.open {
            let span = &self.liveness.spans[index as usize];
            let conflict = barred.contains(reg).then(|| {
                let mut bad = (span.from..span.to).filter(|&gap| self.barred_in_gap(span, gap, bank).contains(reg));
                let first = bad.next().filter(|_| !self.is_in_the_way(span, candidates, bank));
                first.map_or(Conflict { first: span.from, last: span.to - 1 }, |first| Conflict {
                    first,
                    last: bad.next_back().unwrap_or(first),
                })
            });
            region.add(span, self.liveness.uses(span), conflict);
        }
        region.solve(self.open.iter().map(|&(index, _)| &self.liveness.spans[index as usize]));
        let mut housed = 0;
        for at in 0..self.open.len() {
            let index = self.open[at].0 as usize;
            let span = self.liveness.spans[index];
            let (head, tail) = region.claims(at, &span, self.liveness.uses(&span));
            if head.is_some() || tail.is_some() {
                self.liveness.spans[index].home = Home::new(reg, head.is_some(), tail.is_some());
                head.into_iter().chain(tail).for_each(|gaps| self.claim(span.block, gaps.start, gaps.end, reg));
                housed += 1;
            }
        }
        housed > 0 && housed < self.open.len()
    }

    /// The register with the least cost, given the frequency of the conflicts of each.
    fn cheapest(&self, members: &[u32], worth: &Worth, candidates: RegSet, costs: &mut [f32; Reg::REAL]) -> Reg {
        let is_constant = self.function.is_constant(Reg::new(members[0] as usize));
        for reg in candidates.iter() {
            let conflicts = costs[reg.index()];
            let detours = if is_constant { conflicts * CONSTANT_COST } else { conflicts + conflicts.min(worth.defs) };
            // No conflicts cost more than living in memory, but fewer are still better.
            let saving = if self.opened.contains(reg) { 0.0 } else { SAVE_COST };
            costs[reg.index()] = detours.min(worth.total() + detours / 64.0) + saving;
        }
        for life in members.iter().map(|&member| &self.liveness.lives[member as usize]) {
            if life.hint.is_some() {
                costs[life.hint.index()] -= life.hint_frequency * COPY_COST;
            }
        }
        let general =
            PREFERENCE.into_iter().map(|number| Reg::new(number.into())).filter(|&reg| candidates.contains(reg));
        let order = general.chain((candidates & RegSet::XMM).iter());
        order.min_by(|a, b| costs[a.index()].total_cmp(&costs[b.index()])).expect("each bank has a register")
    }

    #[inline]
    fn claim(&mut self, block: Block, from: u32, to: u32, reg: Reg) {
        let (summary, bank) = (&mut self.blocks[block.index()], usize::from(reg.is_xmm()));
        for gap in &mut self.gaps[from as usize..to as usize] {
            gap.taken.insert(reg);
            gap.room[bank] -= 1;
            summary.room[bank] = summary.room[bank].min(gap.room[bank]);
        }
        summary.busy.insert(reg);
        self.opened.insert(reg);
    }
}

/// Adds to the cost of each register of a bank that is in the set. It is written so that it needs no branch.
#[inline]
fn add_to_each(costs: &mut [f32], regs: RegSet, bank: usize, amount: f32) {
    let bits = regs.bits() >> (16 * bank);
    for (number, cost) in costs.iter_mut().enumerate() {
        *cost += if bits & (1 << number) != 0 { amount } else { 0.0 };
    }
}
